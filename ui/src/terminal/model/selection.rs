//! A selection by character, word, line or block, and its text.

use std::ops::Range;

use super::passage::Passage;
use super::{Line, Position, Transcript, links};
use crate::open::Target;

/// Quotes and brackets end a word. Slashes, dots and colons do not, so a path or URL is one word.
const WORD_BREAKS: &str = "\"'`()[]{}<>,;|│";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Character,
    Word,
    Line,
    Block,
}

/// Where the pointer is among the lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spot {
    line_start: Position,
    /// The cell under the pointer.
    pub cell: Position,
    /// The nearer edge of that cell, in the session's terms and as a column of the panel.
    edge: Position,
    edge_column: usize,
}

impl Spot {
    /// `column` counts cells, and its fraction says which half of one.
    pub fn new(line: &Line, column: f64) -> Self {
        let mut edge_column = column.round().max(0.0) as usize;
        let split =
            |cell: &lumbridge_screen::Cell<'_>| cell.width > 1 && cell.column + 1 == edge_column;
        if let Some(wide) = line.cells.cells().find(split) {
            edge_column = wide.column + if column < edge_column as f64 { 0 } else { 2 };
        }
        Self {
            line_start: line.start,
            cell: line.position_at(column.max(0.0) as usize),
            edge: line.position_at(edge_column),
            edge_column,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    pub unit: Unit,
    /// What the first click took, which stays selected.
    origin: Range<Position>,
    origin_column: usize,
    pub range: Range<Position>,
    /// The panel's columns, for a block.
    block: Range<usize>,
}

impl Selection {
    pub fn begin(unit: Unit, spot: Spot, transcript: &Transcript) -> Self {
        let (origin, column) = (extent(unit, spot, transcript), spot.edge_column);
        Self { unit, range: origin.clone(), origin, origin_column: column, block: column..column }
    }

    /// All of the history, and the screen down to its last text.
    pub fn all(transcript: &Transcript) -> Self {
        let screen = transcript.screen();
        let used = screen.rows.iter().rposition(|row| !row.spans.is_empty()).unwrap_or(0);
        let range = Position::default()..Position::end_of(screen.top_row + used as u64);
        Self { unit: Unit::Character, origin: range.clone(), origin_column: 0, range, block: 0..0 }
    }

    pub fn extend(&mut self, spot: Spot, transcript: &Transcript) {
        let reached = extent(self.unit, spot, transcript);
        self.range = self.origin.start.min(reached.start)..self.origin.end.max(reached.end);
        let columns = (self.origin_column, spot.edge_column);
        self.block = columns.0.min(columns.1)..columns.0.max(columns.1);
    }

    /// Follows a selected line up beyond what was loaded. Returns a row that it needs.
    pub fn reach_line_start(&mut self, transcript: &Transcript) -> Option<u64> {
        let rows = transcript.rows();
        while self.unit == Unit::Line && self.range.start.row > rows.start {
            let above = self.range.start.row - 1;
            match transcript.row(above) {
                Some(row) if row.wrapped => self.range.start = Position::start_of(above),
                None if rows.contains(&above) => return Some(above),
                _ => break,
            }
        }
        None
    }

    pub fn is_empty(&self) -> bool {
        if self.unit == Unit::Block { self.block.is_empty() } else { self.range.is_empty() }
    }

    /// The selected columns of a line.
    pub fn columns(&self, line: &Line, columns: usize) -> Option<Range<usize>> {
        if self.unit != Unit::Block {
            return line.columns_of(&self.range, columns);
        }
        let inside = (self.range.start..=self.range.end).contains(&line.start);
        (inside && !self.is_empty()).then(|| self.block.clone())
    }

    /// Appends the selected text from a position on, until a row is missing.
    ///
    /// Returns where to go on once that row is loaded.
    pub fn write_text(
        &self,
        transcript: &Transcript,
        from: Position,
        out: &mut String,
    ) -> Option<Position> {
        let mut lines = transcript.lines_from(from).peekable();
        while let Some(line) = lines.next() {
            let page_is_partial = transcript.wanted(line.last_row()..line.last_row() + 2).is_some();
            if line.missing || line.cells.wrapped && page_is_partial {
                return Some(line.start);
            }
            let columns = match self.unit {
                Unit::Line => 0..usize::MAX,
                _ => self.columns(&line, usize::MAX).unwrap_or_default(),
            };
            let start = out.len();
            let selected = line.cells.cells().filter(|cell| {
                cell.column + cell.width > columns.start && cell.column < columns.end
            });
            selected.for_each(|cell| out.push_str(cell.text));
            let goes_on = line.cells.wrapped && self.unit != Unit::Block;
            if !goes_on && (columns.end >= line.cells.width() || self.unit == Unit::Block) {
                out.truncate(start + out[start..].trim_end_matches(' ').len());
            }
            match lines.peek() {
                Some(next) if next.start <= self.range.end => {
                    out.extend((!goes_on).then_some('\n'))
                }
                // The line goes on beyond what was loaded when it was selected.
                Some(_) if goes_on && self.unit == Unit::Line => {}
                _ => break,
            }
        }
        None
    }
}

fn extent(unit: Unit, spot: Spot, transcript: &Transcript) -> Range<Position> {
    match unit {
        Unit::Character => spot.edge..spot.edge,
        Unit::Block => spot.line_start..spot.line_start,
        Unit::Word => word_at(transcript, spot.cell).unwrap_or(spot.edge..spot.edge),
        Unit::Line => {
            let wraps = |row: &u64| transcript.row(*row).is_some_and(|row| row.wrapped);
            let row = spot.cell.row;
            let first = (0..row).rev().take_while(wraps).last().unwrap_or(row);
            let last = (row..).take_while(wraps).last().map_or(row, |last| last + 1);
            Position::start_of(first)..Position::end_of(last)
        }
    }
}

fn word_at(transcript: &Transcript, position: Position) -> Option<Range<Position>> {
    let url =
        links::link_at(transcript, position).filter(|link| matches!(link.target, Target::Url(_)));
    if let Some(url) = url {
        return Some(url.cells);
    }
    let passage = Passage::around(transcript, position.row);
    let offset = passage.offset_of(position)?;
    let (before, after) = passage.text.split_at(offset);
    let clicked = after.chars().next()?;
    if WORD_BREAKS.contains(clicked) {
        return passage.cells_of(offset..offset + 1);
    }
    let alike = |other: char| {
        other.is_whitespace() == clicked.is_whitespace() && !WORD_BREAKS.contains(other)
    };
    let start = before.trim_end_matches(alike).len();
    let end = passage.text.len() - after.trim_start_matches(alike).len();
    // In "see src/main.rs:" the colon is the sentence's.
    let word = passage.text[start..end].trim_end_matches([':', '.']);
    passage.cells_of(start..if start + word.len() > offset { start + word.len() } else { end })
}

#[cfg(test)]
mod tests {
    use super::super::Viewport;
    use super::super::fixtures::viewport;
    use super::*;

    fn copied(viewport: &Viewport, unit: Unit, from: (usize, f64), to: (usize, f64)) -> String {
        let spot = |(line, column): (usize, f64)| Spot::new(&viewport.lines()[line], column);
        let mut selection = Selection::begin(unit, spot(from), viewport.transcript());
        selection.extend(spot(to), viewport.transcript());
        text(&selection, viewport)
    }

    fn text(selection: &Selection, viewport: &Viewport) -> String {
        let mut text = String::new();
        let stopped = selection.write_text(viewport.transcript(), selection.range.start, &mut text);
        assert_eq!(stopped, None);
        text
    }

    #[test]
    fn wrapped_rows_are_copied_as_one_line_in_either_direction() {
        let viewport = viewport(6, &[], &["one tw\\", "o", "three"]);
        assert_eq!(copied(&viewport, Unit::Character, (0, 3.6), (2, 2.4)), "two\nth");
        assert_eq!(copied(&viewport, Unit::Character, (2, 2.4), (0, 3.6)), "two\nth");
        assert_eq!(copied(&viewport, Unit::Line, (1, 0.0), (1, 0.0)), "one two");
        assert_eq!(copied(&viewport, Unit::Character, (1, 0.0), (2, 0.0)), "o\n");
    }

    #[test]
    fn a_word_is_a_whole_path_even_across_a_wrap() {
        let viewport = viewport(10, &[], &["at (src/ma\\", "in.rs:7): ", "see a.rs."]);
        assert_eq!(copied(&viewport, Unit::Word, (1, 1.0), (1, 1.0)), "src/main.rs:7");
        assert_eq!(copied(&viewport, Unit::Word, (2, 5.0), (2, 5.0)), "a.rs");
        assert_eq!(copied(&viewport, Unit::Word, (2, 5.0), (2, 1.0)), "see a.rs");
    }

    #[test]
    fn a_url_is_one_word_with_its_brackets() {
        let viewport = viewport(40, &[], &["(https://example.org/a_(b)) c"]);
        assert_eq!(copied(&viewport, Unit::Word, (0, 5.0), (0, 5.0)), "https://example.org/a_(b)");
    }

    #[test]
    fn a_wide_character_is_taken_whole_or_not_at_all() {
        let viewport = viewport(10, &[], &["a日本b"]);
        assert_eq!(copied(&viewport, Unit::Character, (0, 1.8), (0, 3.9)), "日");
        assert_eq!(copied(&viewport, Unit::Character, (0, 2.2), (0, 4.1)), "本");
    }

    #[test]
    fn a_block_takes_the_columns_as_they_are_drawn() {
        let mut viewport = viewport(4, &["abcdefgh", "i"], &["jklm", "", "", ""]);
        viewport.scroll_by(-3);
        assert_eq!(copied(&viewport, Unit::Block, (0, 3.0), (3, 1.0)), "bc\nfg\n\nkl");
    }

    #[test]
    fn select_all_spans_history_and_stops_at_the_last_text() {
        let viewport = viewport(4, &["abcdef\\", "gh", "ij\\"], &["k", "", ""]);
        assert_eq!(text(&Selection::all(viewport.transcript()), &viewport), "abcdefgh\nijk");
    }
}
