//! Rows as plain text, which is far cheaper to make and to search than styled rows are.

use std::ops::Range;

use lumbridge_screen::Row;
use serde::{Deserialize, Serialize};

/// The text of a run of rows, as `Row::write_line` gives it, and where each row starts in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transcript {
    pub rows: Range<u64>,
    pub text: String,
    /// The offsets at which a row ends and its line goes on, in order.
    pub wraps: Vec<usize>,
    /// The rows where a shell prompt starts, in order.
    pub prompts: Vec<u64>,
}

impl Transcript {
    pub fn starting_at(row: u64) -> Self {
        Self { rows: row..row, ..Self::default() }
    }

    pub fn row_count(&self) -> u64 {
        self.rows.end.saturating_sub(self.rows.start)
    }

    /// Ends the row whose text has been added.
    #[inline]
    pub(crate) fn end_row(&mut self, wrapped: bool) {
        self.rows.end += 1;
        if wrapped {
            return self.wraps.push(self.text.len());
        }
        if self.text.ends_with(' ') {
            let start = self.wraps.last().copied().unwrap_or(0);
            self.text.truncate(start + self.text[start..].trim_end_matches(' ').len());
        }
        self.text.push('\n');
    }

    pub fn push(&mut self, row: &Row) {
        self.prompts.extend(row.prompt.then_some(self.rows.end));
        row.write_text(&mut self.text);
        self.end_row(row.wrapped);
    }

    /// Adds the rows that come next.
    pub fn append(&mut self, next: &Self) {
        if next.rows.is_empty() {
            return;
        }
        if self.rows.is_empty() {
            self.rows.start = next.rows.start;
        }
        self.rows.end = next.rows.end;
        self.wraps.extend(next.wraps.iter().map(|wrap| wrap.saturating_add(self.text.len())));
        self.prompts.extend(&next.prompts);
        self.text.push_str(&next.text);
    }

    /// The row that the text at `offset` is in.
    pub fn row_at(&self, offset: usize) -> u64 {
        let lines = memchr::memchr_iter(b'\n', &self.text.as_bytes()[..offset]).count();
        self.rows.start.saturating_add((lines + self.wraps_through(offset)) as u64)
    }

    fn wraps_through(&self, offset: usize) -> usize {
        self.wraps.partition_point(|&wrap| wrap <= offset)
    }

    /// Where `row` starts, or the nearer end of the text if it is not here.
    pub fn offset_of(&self, row: u64) -> usize {
        if row >= self.rows.end {
            return self.text.len();
        }
        let lines = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1);
        let (mut lines, mut wraps) = (lines.peekable(), self.wraps.iter().copied().peekable());
        let ends = std::iter::from_fn(|| {
            wraps
                .next_if(|wrap| lines.peek().is_none_or(|line| wrap < line))
                .or_else(|| lines.next())
        });
        ends.take(row.saturating_sub(self.rows.start) as usize).last().unwrap_or(0)
    }

    /// Takes off the rows from `offset` on, which must be where one starts.
    pub fn split_off(&mut self, offset: usize) -> Self {
        let wraps = self.wraps.split_off(self.wraps_through(offset));
        let text = self.text.split_off(offset);
        let count = memchr::memchr_iter(b'\n', text.as_bytes()).count() + wraps.len();
        let rows = self.rows.end - count as u64..self.rows.end;
        self.rows.end = rows.start;
        let prompts = self.prompts.split_off(self.prompts.partition_point(|&row| row < rows.start));
        Self { rows, text, wraps: wraps.iter().map(|wrap| wrap - offset).collect(), prompts }
    }

    /// A copy of the first line, with its end if it has one.
    pub fn first_line(&self) -> Self {
        let ended = self.text.find('\n').map(|at| at + 1);
        let length = ended.unwrap_or(self.text.len());
        let wraps = self.wraps[..self.wraps_through(length)].to_vec();
        let count = wraps.len() + usize::from(ended.is_some());
        let rows = self.rows.start..self.rows.start + count as u64;
        let prompts = self.prompts.iter().copied().take_while(|&row| row < rows.end).collect();
        Self { rows, text: self.text[..length].into(), wraps, prompts }
    }
}
