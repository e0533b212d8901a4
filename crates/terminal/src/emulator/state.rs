//! All the terminal's state apart from its grids.
//!
//! The emulator keeps these private or not at all, so they are kept here and told to it. This is
//! part of the checkpoint format: a field may be added, with a default, but never renamed.

use std::collections::BTreeSet;
use std::ops::Range;

use lumbridge_screen::{CursorShape, Size};
use serde::{Deserialize, Serialize};

use crate::cells::Palette;

const TAB_WIDTH: usize = 8;

/// A folder that the shell reported with OSC 7.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folder {
    /// Empty if the shell did not say.
    pub host: String,
    pub path: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// How many rows have scrolled into history.
    pub top_row: u64,
    /// Rows that leave the screen are being kept to come back.
    pub overflowing: bool,
    pub bells: u64,
    pub scroll_region: Range<usize>,
    pub tab_stops: BTreeSet<usize>,
    /// The DEC private modes that are set, by number.
    pub modes: BTreeSet<u16>,
    pub insert: bool,
    pub line_feed_returns: bool,
    pub application_keypad: bool,
    /// G1 is the active character set.
    pub shifted_out: bool,
    /// What REP repeats.
    pub last_character: Option<char>,
    pub cursor_shape: CursorShape,
    /// The flags in force come last.
    pub kitty_keyboard: Vec<u8>,
    /// The primary screen's stack, while the alternate screen shows.
    pub hidden_kitty_keyboard: Vec<u8>,
    pub modify_other_keys: u8,
    pub palette: Palette,
    pub title: String,
    pub title_stack: Vec<String>,
    pub folder: Option<Folder>,
    /// The next character starts a shell prompt.
    pub prompt_pending: bool,
    /// A prompt has been marked at some time.
    pub prompts_marked: bool,
    /// The body of the latest OSC 7501 report.
    pub program_status: Option<String>,
    /// Where the open synchronized update began.
    pub synchronized_since: Option<u64>,
}

impl State {
    pub fn new(size: Size) -> Self {
        let mut state = Self { modes: super::modes::DEFAULTS.into(), ..Self::default() };
        state.fit(0, size);
        state
    }

    /// Follows a change of size. Columns from `old_columns` on get the usual tab stops.
    pub fn fit(&mut self, old_columns: usize, size: Size) {
        self.scroll_region = 0..size.rows();
        self.tab_stops.retain(|&column| column < size.columns());
        self.tab_stops
            .extend((old_columns..size.columns()).filter(|column| column % TAB_WIDTH == 0));
    }

    /// What a full reset leaves: the counters, and what the shell said about itself.
    pub fn after_reset(&self, size: Size) -> Self {
        let folder = self.folder.clone();
        Self {
            top_row: self.top_row,
            bells: self.bells,
            prompts_marked: self.prompts_marked,
            folder,
            ..Self::new(size)
        }
    }
}
