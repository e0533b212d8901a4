//! A session's history and screen as one run of lines at the panel's width.

use std::ops::Range;
use std::sync::Arc;

use lumbridge_screen::{ModeFlags, Row, Screen, Size};

use super::history::History;
use super::{Fetched, Line, PAGE_ROWS, Position};

/// A clone is a snapshot that later output does not change.
#[derive(Clone, Debug)]
pub struct Transcript {
    pub(super) history: History,
    pub(super) screen: Arc<Screen>,
    pub(super) columns: usize,
}

impl Default for Transcript {
    fn default() -> Self {
        let screen = Arc::new(Screen::blank(Size::DEFAULT));
        Self { history: History::default(), screen, columns: Size::DEFAULT.columns() }
    }
}

impl Transcript {
    pub fn screen(&self) -> &Arc<Screen> {
        &self.screen
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn is_alternate(&self) -> bool {
        self.screen.modes.flags.contains(ModeFlags::ALTERNATE_SCREEN)
    }

    /// Every row that can be shown, loaded or not.
    pub fn rows(&self) -> Range<u64> {
        let top_row = self.screen.top_row;
        self.history.oldest_row().min(top_row)..top_row + self.screen.rows.len() as u64
    }

    pub fn row(&self, number: u64) -> Option<&Arc<Row>> {
        match number.checked_sub(self.screen.top_row) {
            Some(index) => self.screen.rows.get(usize::try_from(index).ok()?),
            None => self.history.row(number).filter(|_| number >= self.history.oldest_row()),
        }
    }

    pub fn load(&mut self, fetched: Fetched) {
        self.history.load(fetched);
    }

    /// What to read for the first of these rows that is not loaded.
    pub fn wanted(&self, rows: Range<u64>) -> Option<Range<u64>> {
        let mut kept = rows.start.max(self.rows().start)..rows.end.min(self.screen.top_row);
        let page = self.history.rest_of_page(kept.find(|&number| self.row(number).is_none())?);
        Some(page.start..page.end.min(self.screen.top_row))
    }

    /// The lines of the paragraph that holds a row. Never empty.
    ///
    /// A paragraph ends at the edge of a page, so that a 1 MB line costs no more than any other.
    /// The screen is wrapped by the emulator, and again only for a narrower viewer.
    fn paragraph(&self, number: u64) -> Vec<Line> {
        let Some(row) = self.row(number) else { return vec![Line::placeholder(number)] };
        if number >= self.screen.top_row {
            if self.is_alternate() || self.screen.size.columns() <= self.columns {
                return vec![Line::whole(number, row.clone())];
            }
            let goes_on = |number: &u64| {
                self.row(*number).is_some_and(|row| row.wrapped)
                    && self.row(number + 1).is_some_and(|next| !next.spans.is_empty())
            };
            let first = (self.screen.top_row..number).rev().take_while(goes_on).last();
            let last = (number..).find(|number| !goes_on(number)).unwrap_or(number);
            let rows = (first.unwrap_or(number)..=last)
                .filter_map(|number| Some((number, self.row(number)?)));
            return Line::reflow(&rows.collect::<Vec<_>>(), self.columns);
        }
        let page = number / PAGE_ROWS * PAGE_ROWS;
        let wraps = |number: &u64| self.row(*number).is_some_and(|row| row.wrapped);
        let first = (page..number).rev().take_while(wraps).last().unwrap_or(number);
        let mut rows = Vec::new();
        for number in first..(page + PAGE_ROWS).min(self.screen.top_row) {
            let Some(row) = self.row(number) else { break };
            rows.push((number, row));
            if !row.wrapped {
                break;
            }
        }
        Line::reflow(&rows, self.columns)
    }

    /// The line that holds a position, and those after it.
    pub fn lines_from(&self, position: Position) -> impl Iterator<Item = Line> {
        let mut next_row = position.row.max(self.rows().start);
        let paragraphs = std::iter::from_fn(move || {
            let mut lines = self.rows().contains(&next_row).then(|| self.paragraph(next_row))?;
            // An empty row at a paragraph's end has no line of its own.
            next_row = lines.last().map_or(next_row, Line::last_row).max(next_row) + 1;
            while self.continues_empty(next_row) {
                next_row += 1;
            }
            let holder = lines.iter().rposition(|line| line.start <= position);
            Some(lines.split_off(holder.unwrap_or(0)))
        });
        paragraphs.flatten()
    }

    fn continues_empty(&self, number: u64) -> bool {
        number < self.screen.top_row
            && !number.is_multiple_of(PAGE_ROWS)
            && self.row(number).is_some_and(|row| row.spans.is_empty())
            && self.row(number - 1).is_some_and(|row| row.wrapped)
    }

    /// The lines before the one that starts at a position, nearest first.
    pub fn lines_before(&self, start: Position) -> impl Iterator<Item = Line> {
        let mut limit = start;
        let paragraphs = std::iter::from_fn(move || {
            let row = if limit.column > 0 { limit.row } else { limit.row.checked_sub(1)? };
            let mut lines = self.rows().contains(&row).then(|| self.paragraph(row))?;
            lines.retain(|line| line.start < limit);
            limit = lines.first().map_or(Position::start_of(row), |line| line.start);
            Some(lines.into_iter().rev())
        });
        paragraphs.flatten()
    }
}
