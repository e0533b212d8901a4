//! Applies commands to a layout.

use lumbridge_core::Problem;

use crate::layout::FormerPlace;
use crate::{Column, Command, Layout, Panel, Position, Share, Side, Tile};

pub const MAX_PANELS: usize = 256;

impl Layout {
    /// The layout after the whole plan, or why one of its commands cannot apply.
    pub fn after(&self, plan: &[Command]) -> Result<Self, Problem> {
        let mut layout = self.clone();
        for (index, command) in plan.iter().enumerate() {
            layout.apply(command).map_err(|problem| Command::blame(problem, index, plan.len()))?;
        }
        Ok(layout)
    }

    /// The layout without the panels whose subjects no longer exist.
    pub fn retaining(&self, is_kept: impl Fn(&Panel) -> bool) -> Self {
        let mut layout = self.clone();
        for panel in self.panels().filter(|panel| !is_kept(panel)) {
            if let Some(position) = layout.position(panel) {
                layout.detach(position);
            }
        }
        layout.former_places.retain(|place| is_kept(&place.panel) && is_kept(&place.beside));
        layout
    }

    fn apply(&mut self, command: &Command) -> Result<(), Problem> {
        match command {
            Command::Open { panel } => self.open(panel, None)?,
            Command::Reattach { panel } => {
                let place = self.former_places.iter().find(|place| place.panel == *panel);
                let place =
                    place.and_then(|place| Some((self.position(&place.beside)?, place.side)));
                self.open(panel, place)?;
            }
            Command::Split { panel, beside, side } => self.split(panel, beside.as_ref(), *side)?,
            Command::Move { panel, beside, side } => {
                let from = self.locate(panel.as_ref())?;
                match beside {
                    Some(beside) => self.move_beside(from, beside, *side)?,
                    None => self.step(from, *side),
                }
            }
            Command::Resize { panel, width, height } => {
                let Position { column, tile } = self.locate(panel.as_ref())?;
                let column = &mut self.columns[column];
                column.width = width.unwrap_or(column.width);
                column.tiles[tile].height = height.unwrap_or(column.tiles[tile].height);
            }
            Command::Balance => {
                for column in &mut self.columns {
                    column.width = Share::STANDARD;
                    column.tiles.iter_mut().for_each(|tile| tile.height = Share::STANDARD);
                }
            }
            Command::Select { panel } => {
                self.locate(Some(panel))?;
                self.selected = Some(panel.clone());
            }
            Command::Zoom { panel, zoomed } => {
                let position = self.locate(panel.as_ref())?;
                if *zoomed {
                    self.selected = Some(self.panel_at(position).clone());
                }
                self.zoomed = *zoomed;
            }
            Command::Detach { panel } => self.detach(self.locate(panel.as_ref())?),
        }
        Ok(())
    }

    fn locate(&self, panel: Option<&Panel>) -> Result<Position, Problem> {
        let hint = "`lumbridge layout open` opens one";
        let panel = (panel.or(self.selected.as_ref()))
            .ok_or_else(|| Problem::refused("the layout has no panels").hint(hint))?;
        (self.position(panel))
            .ok_or_else(|| Problem::not_found(format!("{panel} has no panel")).hint(hint))
    }

    fn panel_at(&self, position: Position) -> &Panel {
        &self.columns[position.column].tiles[position.tile].panel
    }

    fn open(&mut self, panel: &Panel, place: Option<(Position, Side)>) -> Result<(), Problem> {
        if !self.contains(panel) {
            self.admit(panel)?;
            let selection = self.locate(None).ok().map(|position| (position, Side::Right));
            match place.or(selection) {
                Some((beside, side)) => self.insert(panel.clone(), beside, side, Share::STANDARD),
                None => self.columns.push(lone(panel.clone(), Share::STANDARD)),
            }
        }
        self.selected = Some(panel.clone());
        Ok(())
    }

    fn split(&mut self, panel: &Panel, beside: Option<&Panel>, side: Side) -> Result<(), Problem> {
        if self.contains(panel) {
            return Err(Problem::refused(format!("{panel} already has a panel"))
                .hint("`lumbridge layout move` moves it"));
        }
        let beside = self.locate(beside)?;
        self.admit(panel)?;
        let width = &mut self.columns[beside.column].width;
        let half = Share::nearest(width.thousandths() / 2);
        if !side.is_vertical() {
            *width = Share::nearest(width.thousandths() - width.thousandths() / 2);
        }
        self.insert(panel.clone(), beside, side, half);
        self.selected = Some(panel.clone());
        Ok(())
    }

    /// Makes ready for one more panel.
    fn admit(&mut self, panel: &Panel) -> Result<(), Problem> {
        if self.panels().count() >= MAX_PANELS {
            return Err(Problem::refused(format!(
                "the layout has its limit of {MAX_PANELS} panels"
            ))
            .hint("detach one; its session goes on"));
        }
        self.former_places.retain(|place| place.panel != *panel);
        self.zoomed = false;
        Ok(())
    }

    /// `width` is for a new column. In a stack the panel gets the average height.
    fn insert(&mut self, panel: Panel, beside: Position, side: Side, width: Share) {
        let after = usize::from(side.is_after());
        if side.is_vertical() {
            let tiles = &mut self.columns[beside.column].tiles;
            let total: u32 = tiles.iter().map(|tile| tile.height.thousandths()).sum();
            let height = Share::nearest(total / tiles.len() as u32);
            tiles.insert(beside.tile + after, Tile { panel, height });
        } else {
            self.columns.insert(beside.column + after, lone(panel, width));
        }
    }

    /// Takes a panel out, with its column if that is left empty.
    fn take(&mut self, position: Position) -> Panel {
        let tiles = &mut self.columns[position.column].tiles;
        let panel = tiles.remove(position.tile).panel;
        match &mut tiles[..] {
            [] => drop(self.columns.remove(position.column)),
            [last] => last.height = Share::STANDARD,
            _ => {}
        }
        panel
    }

    /// The width that a panel takes with it when it moves.
    fn carried_width(&self, position: Position) -> Share {
        let column = &self.columns[position.column];
        if column.tiles.len() == 1 { column.width } else { Share::STANDARD }
    }

    fn move_beside(&mut self, from: Position, beside: &Panel, side: Side) -> Result<(), Problem> {
        if self.locate(Some(beside))? == from {
            return Err(Problem::invalid("a panel cannot be moved beside itself")
                .hint("name another panel, or none to move it one step"));
        }
        let width = self.carried_width(from);
        if side.is_vertical() {
            self.hand_back_width(from.column);
        }
        let panel = self.take(from);
        self.insert(panel, self.locate(Some(beside))?, side, width);
        self.zoomed = false;
        Ok(())
    }

    /// A step sideways first leaves a stack. A step past the edge does nothing.
    fn step(&mut self, from: Position, side: Side) {
        let tiles = &mut self.columns[from.column].tiles;
        if side.is_vertical() {
            if let Some(to) = side.step(from.tile).filter(|&to| to < tiles.len()) {
                tiles.swap(from.tile, to);
            }
        } else if tiles.len() > 1 {
            let panel = self.take(from);
            self.insert(panel, from, side, Share::STANDARD);
        } else if let Some(to) = side.step(from.column).filter(|&to| to < self.columns.len()) {
            self.columns.swap(from.column, to);
        }
        self.zoomed = false;
    }

    fn detach(&mut self, position: Position) {
        let panel = self.panel_at(position).clone();
        // Each pair is where to look for a neighbour, and which side of it this panel is on.
        let place = [
            (Side::Above, Side::Below),
            (Side::Below, Side::Above),
            (Side::Left, Side::Right),
            (Side::Right, Side::Left),
        ]
        .into_iter()
        .find_map(|(toward, side)| Some((self.neighbor(&panel, toward)?.clone(), side)));
        self.hand_back_width(position.column);
        self.take(position);
        if self.selected.as_ref() == Some(&panel) {
            self.selected = place.as_ref().map(|(neighbor, _)| neighbor.clone());
            self.zoomed = false;
        }
        if let (Some((beside, side)), Some(_)) = (place, panel.session()) {
            self.former_places.push(FormerPlace { panel, beside, side });
            let excess = self.former_places.len().saturating_sub(MAX_PANELS);
            self.former_places.drain(..excess);
        }
    }

    /// Undoes a split or a drag: when a column's last panel leaves, its neighbour moves back toward
    /// the standard width.
    fn hand_back_width(&mut self, leaving: usize) {
        if self.columns[leaving].tiles.len() > 1 {
            return;
        }
        let standard = Share::STANDARD.thousandths();
        let width = self.columns[leaving].width.thousandths();
        let neighbors = [Side::Left, Side::Right].map(|side| side.step(leaving));
        for index in neighbors.into_iter().flatten() {
            let Some(neighbor) = self.columns.get_mut(index) else { continue };
            let own = neighbor.width.thousandths();
            let restored = match own.cmp(&standard) {
                std::cmp::Ordering::Less => (own + width).min(standard),
                _ => own.saturating_sub(standard.saturating_sub(width)).max(standard),
            };
            if width != standard && restored != own {
                neighbor.width = Share::nearest(restored);
                return;
            }
        }
    }
}

impl Command {
    /// Says which command of a plan a problem is about.
    pub fn blame(mut problem: Problem, index: usize, count: usize) -> Problem {
        if count > 1 {
            problem.message = format!(
                "command {} of {count}: {}; nothing was changed",
                index + 1,
                problem.message
            );
        }
        problem
    }
}

fn lone(panel: Panel, width: Share) -> Column {
    Column { width, tiles: vec![Tile { panel, height: Share::STANDARD }] }
}
