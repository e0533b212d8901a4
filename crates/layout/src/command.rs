//! What can be asked of a layout. No command names a program: a panel shows a session that exists.

use serde::{Deserialize, Serialize};

use crate::{Panel, Share};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Left,
    Right,
    Above,
    Below,
}

impl Side {
    pub const ALL: [Self; 4] = [Self::Left, Self::Right, Self::Above, Self::Below];

    pub fn is_vertical(self) -> bool {
        matches!(self, Self::Above | Self::Below)
    }

    pub(crate) fn is_after(self) -> bool {
        matches!(self, Self::Right | Self::Below)
    }

    pub(crate) fn step(self, index: usize) -> Option<usize> {
        if self.is_after() { index.checked_add(1) } else { index.checked_sub(1) }
    }
}

/// Where a panel is optional, the default is the selected one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// Selects the panel, first giving it a column to the right of the selection if it has no place.
    Open {
        panel: Panel,
    },
    /// Gives a new panel half of another's room.
    Split {
        panel: Panel,
        beside: Option<Panel>,
        side: Side,
    },
    /// Puts a panel on one side of another. With no other, it takes one step that way.
    Move {
        panel: Option<Panel>,
        beside: Option<Panel>,
        side: Side,
    },
    Resize {
        panel: Option<Panel>,
        width: Option<Share>,
        height: Option<Share>,
    },
    /// Returns every panel to the standard size.
    Balance,
    Select {
        panel: Panel,
    },
    /// Zooming selects the panel.
    Zoom {
        panel: Option<Panel>,
        zoomed: bool,
    },
    /// Takes the panel away. Its session goes on.
    Detach {
        panel: Option<Panel>,
    },
    /// Like `Open`, but returns the panel to where it was, if its neighbour is still there.
    Reattach {
        panel: Panel,
    },
}

/// Commands that apply in order, whole or not at all.
pub type Plan = Vec<Command>;
