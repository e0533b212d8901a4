//! The visible state of a terminal at one moment.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Color, Row, Size};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CursorShape {
    /// Whatever the viewer prefers.
    #[default]
    Default,
    Block,
    Underline,
    Beam,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub row: usize,
    pub column: usize,
    pub visible: bool,
    pub shape: CursorShape,
    pub blinking: bool,
}

bitflags::bitflags! {
    /// The bit values are part of the API.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ModeFlags: u32 {
        const ALTERNATE_SCREEN = 1;
        const APPLICATION_CURSOR = 1 << 1;
        const APPLICATION_KEYPAD = 1 << 2;
        const BRACKETED_PASTE = 1 << 3;
        const FOCUS_EVENTS = 1 << 4;
        const MOUSE_CLICKS = 1 << 5;
        const MOUSE_DRAGS = 1 << 6;
        const MOUSE_MOTION = 1 << 7;
        const SGR_MOUSE = 1 << 8;
        const UTF8_MOUSE = 1 << 9;
        /// The wheel sends arrow keys on the alternate screen.
        const ALTERNATE_SCROLL = 1 << 10;
    }
}

/// What the program asked of the keyboard and mouse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    pub flags: ModeFlags,
    /// The kitty keyboard protocol's flags.
    pub kitty_keyboard: u8,
    /// xterm's modifyOtherKeys level, 0 to 2.
    pub modify_other_keys: u8,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Screen {
    /// The screen shows the output before this sequence.
    pub sequence: u64,
    pub size: Size,
    /// Always `size.rows()` of them. Screens share the rows that did not change.
    pub rows: Vec<Arc<Row>>,
    pub cursor: Cursor,
    pub modes: Modes,
    pub title: String,
    /// Rows are numbered from the session's start. This is the number of `rows[0]`.
    pub top_row: u64,
    /// Rises each time that the bell rings.
    pub bells: u64,
    /// Default colours that the program has set.
    pub foreground: Color,
    pub background: Color,
}

impl Screen {
    pub fn blank(size: Size) -> Self {
        let blank = Arc::new(Row::default());
        Self {
            sequence: 0,
            size,
            rows: vec![blank; size.rows()],
            cursor: Cursor::default(),
            modes: Modes::default(),
            title: String::new(),
            top_row: 0,
            bells: 0,
            foreground: Color::Default,
            background: Color::Default,
        }
    }

    /// One line for each row.
    pub fn text(&self) -> String {
        self.rows.iter().map(|row| format!("{}\n", row.text().trim_end_matches(' '))).collect()
    }

    /// The text with wrapped rows joined.
    pub fn joined_text(&self) -> String {
        let mut text = String::new();
        self.rows.iter().for_each(|row| row.write_line(&mut text));
        text
    }
}
