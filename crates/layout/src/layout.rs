//! A row of columns, each a stack of panels.

use lumbridge_core::{ConversationId, HostId, Problem, SessionId};
use serde::{Deserialize, Serialize};

use crate::Side;

/// A panel is known by what it shows, so nothing is shown twice and a plan can name what it opens.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Panel {
    Terminal(SessionId),
    Markdown { host: HostId, path: String },
    Review { task: String },
    Chat(ConversationId),
    Plan { project: String },
}

impl Panel {
    pub fn session(&self) -> Option<&SessionId> {
        match self {
            Self::Terminal(session) => Some(session),
            _ => None,
        }
    }
}

impl std::fmt::Display for Panel {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Terminal(session) => write!(formatter, "session {session}"),
            Self::Markdown { path, .. } => write!(formatter, "{path:?}"),
            Self::Chat(conversation) => write!(formatter, "conversation {conversation}"),
            Self::Plan { project } => write!(formatter, "the plan of project {project}"),
            Self::Review { task } => write!(formatter, "the review of task {task}"),
        }
    }
}

/// A width or a height, in thousandths of the standard one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Share(u32);

impl Share {
    pub const MIN: Self = Self(100);
    pub const STANDARD: Self = Self(1000);
    pub const MAX: Self = Self(9000);

    pub fn new(thousandths: u32) -> Result<Self, Problem> {
        let share = Self::nearest(thousandths);
        if share.0 != thousandths {
            let (min, max) = (Self::MIN.0 / 10, Self::MAX.0 / 10);
            return Err(Problem::invalid(format!("a panel's size must be {min}% to {max}%"))
                .hint("100% is the standard size"));
        }
        Ok(share)
    }

    pub fn nearest(thousandths: u32) -> Self {
        Self(thousandths).clamp(Self::MIN, Self::MAX)
    }

    pub const fn thousandths(self) -> u32 {
        self.0
    }
}

/// A panel in its column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tile {
    pub panel: Panel,
    /// A column's height is divided in proportion to these.
    pub height: Share,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub width: Share,
    /// From the top. Never empty.
    pub tiles: Vec<Tile>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub column: usize,
    pub tile: usize,
}

/// Where a detached panel was, so that it can go back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormerPlace {
    pub panel: Panel,
    pub beside: Panel,
    pub side: Side,
}

/// One panel is selected unless there are none. A session with no panel is detached.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    pub(crate) columns: Vec<Column>,
    pub(crate) selected: Option<Panel>,
    pub(crate) zoomed: bool,
    pub(crate) former_places: Vec<FormerPlace>,
}

impl Layout {
    /// A layout as the runtime reported it.
    pub fn from_parts(
        columns: Vec<Column>,
        selected: Option<Panel>,
        zoomed: bool,
        former_places: Vec<FormerPlace>,
    ) -> Result<Self, Problem> {
        let layout = Self { columns, selected, zoomed, former_places };
        if !layout.is_sound() {
            return Err(Problem::internal("the layout contradicts itself"));
        }
        Ok(layout)
    }

    /// Whether the rules hold that every command keeps.
    pub fn is_sound(&self) -> bool {
        let mut seen = std::collections::BTreeSet::new();
        self.columns.iter().all(|column| !column.tiles.is_empty())
            && self.panels().all(|panel| seen.insert(panel))
            && match &self.selected {
                Some(selected) => seen.contains(selected),
                None => self.columns.is_empty() && !self.zoomed,
            }
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn former_places(&self) -> &[FormerPlace] {
        &self.former_places
    }

    pub fn selected(&self) -> Option<&Panel> {
        self.selected.as_ref()
    }

    /// Whether the selected panel has the row to itself.
    pub fn is_zoomed(&self) -> bool {
        self.zoomed
    }

    /// Left to right, and top to bottom in each column.
    pub fn panels(&self) -> impl Iterator<Item = &Panel> {
        self.columns.iter().flat_map(|column| &column.tiles).map(|tile| &tile.panel)
    }

    pub fn position(&self, panel: &Panel) -> Option<Position> {
        self.columns.iter().enumerate().find_map(|(column, Column { tiles, .. })| {
            Some(Position { column, tile: tiles.iter().position(|tile| tile.panel == *panel)? })
        })
    }

    pub fn contains(&self, panel: &Panel) -> bool {
        self.position(panel).is_some()
    }

    /// The panel on one side of another. Across columns, the one level with its middle.
    pub fn neighbor(&self, panel: &Panel, side: Side) -> Option<&Panel> {
        let Position { column, tile } = self.position(panel)?;
        let own = &self.columns[column];
        if side.is_vertical() {
            return Some(&own.tiles.get(side.step(tile)?)?.panel);
        }
        let other = self.columns.get(side.step(column)?)?;
        let height =
            |tiles: &[Tile]| tiles.iter().map(|tile| f64::from(tile.height.0)).sum::<f64>();
        let middle = (height(&own.tiles[..tile]) + height(&own.tiles[..=tile])) / 2.0;
        let level = middle / height(&own.tiles) * height(&other.tiles);
        let found = (0..other.tiles.len()).find(|&tile| height(&other.tiles[..=tile]) >= level)?;
        Some(&other.tiles[found].panel)
    }
}
