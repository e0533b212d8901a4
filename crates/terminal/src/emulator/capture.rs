//! What is kept of the rows that go to history.

use std::ops::Range;

use alacritty_terminal::term::cell::Cell;
use lumbridge_screen::Row;

use crate::Transcript;
use crate::cells::{self, Palette};

pub enum Capture {
    /// A live session only counts them.
    Nothing,
    Rows {
        wanted: Range<u64>,
        rows: Vec<Row>,
    },
    Text(Transcript),
}

impl Capture {
    pub fn keep(&mut self, number: u64, line: &[Cell], palette: &Palette) {
        match self {
            Self::Rows { wanted, rows } if wanted.contains(&number) => {
                rows.push(cells::row(line, palette));
            }
            Self::Text(transcript) => {
                cells::transcribe(cells::content(line), transcript);
                transcript.end_row(cells::is_wrapped(line));
            }
            _ => {}
        }
    }

    /// How many rows from `number` on can do without cells.
    pub fn unwanted_from(&self, number: u64) -> u64 {
        match self {
            Self::Rows { wanted, .. } if number < wanted.end => wanted.start.saturating_sub(number),
            _ => u64::MAX,
        }
    }
}
