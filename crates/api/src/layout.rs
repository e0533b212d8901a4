//! Layouts and their commands, to and from the wire.

use lumbridge_core::{ConversationId, HostId, Problem, SessionId};
use lumbridge_layout::{Column, Command, FormerPlace, Layout, Panel, Share, Side, Tile};

use crate::v1;
use crate::v1::layout_command as wire;
use crate::v1::panel::Shows;

const SIDES: [(Side, v1::Side); 4] = [
    (Side::Left, v1::Side::Left),
    (Side::Right, v1::Side::Right),
    (Side::Above, v1::Side::Above),
    (Side::Below, v1::Side::Below),
];

fn missing(what: &str) -> Problem {
    Problem::invalid(format!("the layout command has no {what}"))
        .hint("`lumbridge layout --help` describes the commands")
}

fn side_number(side: Side) -> i32 {
    SIDES.iter().find(|pair| pair.0 == side).map_or(0, |pair| pair.1.into())
}

fn side(number: i32) -> Result<Side, Problem> {
    let pair = SIDES.iter().find(|pair| i32::from(pair.1) == number);
    pair.map(|pair| pair.0).ok_or_else(|| missing("side"))
}

impl From<Panel> for v1::Panel {
    fn from(panel: Panel) -> Self {
        let shows = match panel {
            Panel::Terminal(session) => Shows::Session(session.to_string()),
            Panel::Chat(conversation) => Shows::Chat(conversation.to_string()),
            Panel::Plan { project } => Shows::Plan(project),
            Panel::Review { task } => Shows::Review(task),
            Panel::Markdown { host, path } => {
                Shows::Markdown(v1::MarkdownFile { host_id: host.to_string(), path })
            }
        };
        Self { shows: Some(shows) }
    }
}

/// Takes what a panel shows at its word.
pub fn as_written(shows: Shows) -> Result<Panel, Problem> {
    Ok(match shows {
        Shows::Session(session) => Panel::Terminal(SessionId::stored(session)),
        Shows::Chat(conversation) => Panel::Chat(ConversationId::stored(conversation)),
        Shows::Plan(project) => Panel::Plan { project },
        Shows::Review(task) => Panel::Review { task },
        Shows::Markdown(file) => {
            Panel::Markdown { host: HostId::stored(file.host_id), path: file.path }
        }
    })
}

impl From<Command> for v1::LayoutCommand {
    fn from(command: Command) -> Self {
        let some = |panel: Panel| Some(panel.into());
        let maybe = |panel: Option<Panel>| panel.map(Into::into);
        let command = match command {
            Command::Open { panel } => wire::Command::Open(wire::Open { panel: some(panel) }),
            Command::Split { panel, beside, side } => wire::Command::Split(wire::Split {
                panel: some(panel),
                beside: maybe(beside),
                side: side_number(side),
            }),
            Command::Move { panel, beside, side } => wire::Command::Move(wire::Move {
                panel: maybe(panel),
                beside: maybe(beside),
                side: side_number(side),
            }),
            Command::Resize { panel, width, height } => wire::Command::Resize(wire::Resize {
                panel: maybe(panel),
                width: width.map(Share::thousandths),
                height: height.map(Share::thousandths),
            }),
            Command::Balance => wire::Command::Balance(wire::Balance {}),
            Command::Select { panel } => wire::Command::Select(wire::Select { panel: some(panel) }),
            Command::Zoom { panel, zoomed } => {
                wire::Command::Zoom(wire::Zoom { panel: maybe(panel), zoomed })
            }
            Command::Detach { panel } => {
                wire::Command::Detach(wire::Detach { panel: maybe(panel) })
            }
            Command::Reattach { panel } => {
                wire::Command::Reattach(wire::Reattach { panel: some(panel) })
            }
        };
        Self { command: Some(command) }
    }
}

impl v1::LayoutCommand {
    /// `resolve` turns each name that the caller wrote into a panel.
    pub fn read(
        self,
        resolve: impl Fn(Shows) -> Result<Panel, Problem>,
    ) -> Result<Command, Problem> {
        let needed = |panel: Option<v1::Panel>| {
            resolve(panel.and_then(|panel| panel.shows).ok_or_else(|| missing("panel"))?)
        };
        let maybe = |panel: Option<v1::Panel>| panel.map(|panel| needed(Some(panel))).transpose();
        Ok(match self.command.ok_or_else(|| missing("verb that this runtime knows"))? {
            wire::Command::Open(open) => Command::Open { panel: needed(open.panel)? },
            wire::Command::Split(split) => Command::Split {
                panel: needed(split.panel)?,
                beside: maybe(split.beside)?,
                side: side(split.side)?,
            },
            wire::Command::Move(moved) => Command::Move {
                panel: maybe(moved.panel)?,
                beside: maybe(moved.beside)?,
                side: side(moved.side)?,
            },
            wire::Command::Resize(wire::Resize { width: None, height: None, .. }) => {
                return Err(missing("width or height"));
            }
            wire::Command::Resize(resize) => Command::Resize {
                panel: maybe(resize.panel)?,
                width: resize.width.map(Share::new).transpose()?,
                height: resize.height.map(Share::new).transpose()?,
            },
            wire::Command::Balance(_) => Command::Balance,
            wire::Command::Select(select) => Command::Select { panel: needed(select.panel)? },
            wire::Command::Zoom(zoom) => {
                Command::Zoom { panel: maybe(zoom.panel)?, zoomed: zoom.zoomed }
            }
            wire::Command::Detach(detach) => Command::Detach { panel: maybe(detach.panel)? },
            wire::Command::Reattach(back) => Command::Reattach { panel: needed(back.panel)? },
        })
    }
}

impl v1::Layout {
    pub fn new(revision: u64, layout: &Layout) -> Self {
        let tile = |tile: &Tile| v1::LayoutTile {
            panel: Some(tile.panel.clone().into()),
            height: tile.height.thousandths(),
        };
        let column = |column: &Column| v1::LayoutColumn {
            width: column.width.thousandths(),
            tiles: column.tiles.iter().map(tile).collect(),
        };
        let former = |place: &FormerPlace| v1::LayoutFormerPlace {
            panel: Some(place.panel.clone().into()),
            beside: Some(place.beside.clone().into()),
            side: side_number(place.side),
        };
        Self {
            revision,
            former_places: layout.former_places().iter().map(former).collect(),
            columns: layout.columns().iter().map(column).collect(),
            selected: layout.selected().cloned().map(Into::into),
            zoomed: layout.is_zoomed(),
        }
    }
}

/// Leaves out kinds of panel that only a later release knows.
impl TryFrom<v1::Layout> for Layout {
    type Error = Problem;

    fn try_from(layout: v1::Layout) -> Result<Self, Problem> {
        let panel = |panel: Option<v1::Panel>| as_written(panel?.shows?).ok();
        let tile = |tile: v1::LayoutTile| {
            Some(Tile { panel: panel(tile.panel)?, height: Share::nearest(tile.height) })
        };
        let column = |column: v1::LayoutColumn| Column {
            width: Share::nearest(column.width),
            tiles: column.tiles.into_iter().filter_map(tile).collect(),
        };
        let columns: Vec<Column> =
            layout.columns.into_iter().map(column).filter(|kept| !kept.tiles.is_empty()).collect();
        let selected = panel(layout.selected);
        let zoomed = layout.zoomed && selected.is_some();
        let first = columns.first().map(|column| column.tiles[0].panel.clone());
        let former = |place: v1::LayoutFormerPlace| {
            let side = side(place.side).ok()?;
            Some(FormerPlace { panel: panel(place.panel)?, beside: panel(place.beside)?, side })
        };
        let former_places = layout.former_places.into_iter().filter_map(former).collect();
        Self::from_parts(columns, selected.or(first), zoomed, former_places)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_and_layouts_cross_unchanged() {
        let shell = Panel::Terminal(SessionId::stored("shell"));
        let notes = Panel::Markdown { host: HostId::stored("host"), path: "/notes.md".into() };
        let plan = [
            Command::Open { panel: shell.clone() },
            Command::Detach { panel: None },
            Command::Reattach { panel: shell.clone() },
            Command::Split { panel: notes.clone(), beside: None, side: Side::Left },
            Command::Move { panel: Some(notes), beside: Some(shell.clone()), side: Side::Below },
            Command::Balance,
            Command::Resize { panel: None, width: Some(Share::MAX), height: Some(Share::MIN) },
            Command::Select { panel: shell },
            Command::Zoom { panel: None, zoomed: true },
        ];
        for command in &plan {
            assert_eq!(
                v1::LayoutCommand::from(command.clone()).read(as_written).unwrap(),
                *command
            );
        }
        let layout = Layout::default().after(&plan).unwrap();
        assert_eq!(Layout::try_from(v1::Layout::new(1, &layout)).unwrap(), layout);
        let layout = layout.after(&[Command::Detach { panel: None }]).unwrap();
        assert_eq!(layout.former_places().len(), 1);
        assert_eq!(Layout::try_from(v1::Layout::new(1, &layout)).unwrap(), layout);
    }
}
