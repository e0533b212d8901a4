//! One line of the session's text with its wrapped rows joined, for matching words and patterns.

use std::ops::Range;

use super::{Position, Transcript};

/// A passage stops this many rows from where it was asked for, however long its line.
const REACH_ROWS: u64 = 64;

pub struct Passage {
    pub text: String,
    pub rows: Range<u64>,
    /// Each cell's offset in the text, its position and its width.
    cells: Vec<(usize, Position, usize)>,
}

impl Passage {
    pub fn around(transcript: &Transcript, row: u64) -> Self {
        let wraps = |number: &u64| transcript.row(*number).is_some_and(|row| row.wrapped);
        let first = (row.saturating_sub(REACH_ROWS)..row).rev().take_while(wraps).last();
        let last = (row..row + REACH_ROWS).take_while(wraps).last().map_or(row, |last| last + 1);
        let rows = first.unwrap_or(row)..last + 1;
        let (mut text, mut cells) = (String::new(), Vec::new());
        for number in rows.clone() {
            for cell in transcript.row(number).into_iter().flat_map(|row| row.cells()) {
                cells.push((text.len(), Position { row: number, column: cell.column }, cell.width));
                text.push_str(cell.text);
            }
        }
        Self { text, rows, cells }
    }

    /// Where in the text the cell at a position starts. None beyond the text.
    pub fn offset_of(&self, position: Position) -> Option<usize> {
        let index = self.cells.partition_point(|&(_, at, _)| at <= position).checked_sub(1)?;
        let (offset, at, width) = self.cells[index];
        (at.row == position.row && position.column < at.column + width).then_some(offset)
    }

    /// The cells that hold a part of the text. None if it is empty.
    pub fn cells_of(&self, bytes: Range<usize>) -> Option<Range<Position>> {
        let holder = |byte| {
            let index = self.cells.partition_point(|&(offset, ..)| offset <= byte);
            self.cells.get(index.checked_sub(1)?)
        };
        let (_, start, _) = *holder(bytes.start).filter(|_| !bytes.is_empty())?;
        let (_, last, width) = *holder(bytes.end - 1)?;
        Some(start..Position { column: last.column + width, ..last })
    }
}
