//! A line of the panel, and the rows of the session that its cells come from.

use std::ops::Range;
use std::sync::Arc;

use lumbridge_screen::Row;

/// A cell as the session numbers it. Scrolling and output do not move it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub row: u64,
    pub column: usize,
}

impl Position {
    pub const fn start_of(row: u64) -> Self {
        Self { row, column: 0 }
    }

    /// After every cell of the row, and before the next row.
    pub const fn end_of(row: u64) -> Self {
        Self { row, column: usize::MAX / 2 }
    }
}

/// History keeps the width that it was written at, so a line may hold parts of several rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub cells: Arc<Row>,
    pub start: Position,
    /// The later rows in this line, each with the column where its first cell stands.
    joined: Vec<(usize, u64)>,
    /// The row has not been read from the runtime yet.
    pub missing: bool,
}

impl Line {
    pub fn whole(number: u64, cells: Arc<Row>) -> Self {
        Self { cells, start: Position::start_of(number), joined: Vec::new(), missing: false }
    }

    pub fn placeholder(number: u64) -> Self {
        Self { missing: true, ..Self::whole(number, Arc::default()) }
    }

    /// Wraps the rows of one paragraph afresh. Never empty, given a row.
    pub fn reflow(rows: &[(u64, &Arc<Row>)], columns: usize) -> Vec<Self> {
        let Some(((_, last), earlier)) = rows.split_last() else { return Vec::new() };
        if last.width() <= columns && earlier.iter().all(|(_, row)| row.width() == columns) {
            return rows.iter().map(|&(number, row)| Self::whole(number, row.clone())).collect();
        }
        let mut lines = Vec::new();
        let mut line = Self::whole(rows[0].0, Arc::default());
        let mut cells = Row { prompt: rows[0].1.prompt, ..Row::default() };
        let mut width = 0;
        for &(number, row) in rows {
            for cell in row.cells() {
                if width + cell.width > columns {
                    let start = Position { row: number, column: cell.column };
                    let next = Self { start, ..Self::whole(number, Arc::default()) };
                    let full = Arc::new(Row { wrapped: true, ..std::mem::take(&mut cells) });
                    lines.push(Self { cells: full, ..std::mem::replace(&mut line, next) });
                    width = 0;
                } else if cell.column == 0 && number != line.start.row {
                    line.joined.push((width, number));
                }
                cells.push_cell(cell);
                width += cell.width;
            }
        }
        lines.push(Self { cells: Arc::new(Row { wrapped: last.wrapped, ..cells }), ..line });
        lines
    }

    pub fn last_row(&self) -> u64 {
        self.joined.last().map_or(self.start.row, |&(_, row)| row)
    }

    /// What stands at a column. Beyond the text, the last row goes on.
    pub fn position_at(&self, column: usize) -> Position {
        match self.joined.iter().rfind(|&&(begins, _)| begins <= column) {
            Some(&(begins, row)) => Position { row, column: column - begins },
            None => Position { row: self.start.row, column: self.start.column + column },
        }
    }

    /// The first column at or after a position. It may be far beyond the line's end.
    pub fn column_from(&self, position: Position) -> usize {
        let next = self.joined.iter().find(|&&(_, row)| row > position.row);
        let limit = next.map_or(usize::MAX, |&(begins, _)| begins);
        let column = match self.joined.iter().find(|&&(_, row)| row == position.row) {
            Some(&(begins, _)) => begins + position.column,
            None if position.row < self.start.row => 0,
            None if position.row == self.start.row => {
                position.column.saturating_sub(self.start.column)
            }
            None => usize::MAX,
        };
        column.min(limit)
    }

    /// The columns that a range covers, up to `columns`, or to the text's end if the line wraps.
    pub fn columns_of(&self, range: &Range<Position>, columns: usize) -> Option<Range<usize>> {
        let limit = if self.cells.wrapped { self.cells.width().min(columns) } else { columns };
        let covered = self.column_from(range.start)..self.column_from(range.end).min(limit);
        (!covered.is_empty()).then_some(covered)
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::row;
    use super::*;

    fn reflowed(texts: &[&str], columns: usize) -> Vec<Line> {
        let rows: Vec<_> = texts.iter().map(|text| Arc::new(row(text))).collect();
        Line::reflow(&(10..).zip(&rows).collect::<Vec<_>>(), columns)
    }

    #[test]
    fn old_rows_are_wrapped_to_the_present_width() {
        let texts = |columns| -> Vec<_> {
            reflowed(&["abcd\\", "e日f\\", "g"], columns).iter().map(|l| l.cells.text()).collect()
        };
        assert_eq!(texts(3), ["abc", "de", "日f", "g"]);
        assert_eq!(texts(4), ["abcd", "e日f", "g"]);
        assert_eq!(texts(80), ["abcde日fg"]);
    }

    #[test]
    fn every_cell_is_found_where_it_is_drawn() {
        for columns in 2..12 {
            let lines = reflowed(&["abcd\\", "efgh\\", "ij"], columns);
            for line in &lines {
                for cell in line.cells.cells() {
                    let at = line.position_at(cell.column);
                    let index = (at.row - 10) as usize * 4 + at.column;
                    assert_eq!(cell.text, &"abcdefghij"[index..=index]);
                    let range = at..Position { column: at.column + 1, ..at };
                    let found: Vec<_> =
                        lines.iter().filter_map(|line| line.columns_of(&range, columns)).collect();
                    assert_eq!(found.len(), 1, "{columns} columns, {at:?}");
                    assert_eq!(found[0], cell.column..cell.column + 1);
                }
            }
        }
    }
}
