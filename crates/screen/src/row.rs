//! One row of a screen or of history.

use unicode_width::UnicodeWidthChar;

use crate::Style;

/// Neighbouring cells with one style and one width.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub text: String,
    pub style: Style,
    /// Each cell takes two columns.
    pub wide: bool,
    /// The whole text is one cell: a character and its combining marks.
    pub cluster: bool,
}

impl Span {
    pub fn cell_width(&self) -> usize {
        1 + usize::from(self.wide)
    }

    pub fn width(&self) -> usize {
        self.cell_width() * if self.cluster { 1 } else { self.text.chars().count() }
    }

    /// The text of each cell.
    pub fn cell_texts(&self) -> impl Iterator<Item = &str> {
        self.text.split_inclusive(|_| !self.cluster)
    }
}

/// One character with its combining marks, and where it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    pub column: usize,
    /// 1 or 2.
    pub width: usize,
    pub text: &'a str,
    pub style: &'a Style,
}

/// Blank cells at the end are left out, unless the row is wrapped.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Row {
    pub spans: Vec<Span>,
    /// The line goes on in the next row.
    pub wrapped: bool,
    /// A shell prompt starts here.
    pub prompt: bool,
}

impl Row {
    /// A row of Lumbridge's own text. Characters with no width are left out.
    pub fn styled(text: &str, style: &Style) -> Self {
        let mut row = Self::default();
        for character in text.chars() {
            if let Some(width @ 1..) = character.width() {
                row.push(character.encode_utf8(&mut [0; 4]), width > 1, false, style);
            }
        }
        row
    }

    /// Adds cells, extending the last span where that is possible.
    pub fn push(&mut self, text: &str, wide: bool, cluster: bool, style: &Style) {
        match self.spans.last_mut() {
            Some(last)
                if !cluster && !last.cluster && last.wide == wide && last.style == *style =>
            {
                last.text.push_str(text);
            }
            _ => {
                // Most rows have one span, and history is read by the hundred thousand.
                self.spans.reserve_exact(self.spans.is_empty().into());
                self.spans.push(Span { text: text.into(), style: style.clone(), wide, cluster });
            }
        }
    }

    pub fn push_cell(&mut self, cell: Cell<'_>) {
        self.push(cell.text, cell.width > 1, cell.text.chars().nth(1).is_some(), cell.style);
    }

    /// Drops the unstyled spaces at the end.
    pub fn trim(&mut self) {
        while let Some(last) = self.spans.last_mut() {
            if last.style != Style::default() || last.cluster || last.wide {
                break;
            }
            last.text.truncate(last.text.trim_end_matches(' ').len());
            if !last.text.is_empty() {
                break;
            }
            self.spans.pop();
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        let texts =
            self.spans.iter().flat_map(|span| span.cell_texts().map(move |text| (span, text)));
        texts.scan(0, |next, (span, text)| {
            let cell = Cell { column: *next, width: span.cell_width(), text, style: &span.style };
            *next += cell.width;
            Some(cell)
        })
    }

    pub fn width(&self) -> usize {
        self.spans.iter().map(Span::width).sum()
    }

    /// Appends the row's text, without trailing spaces unless the line goes on.
    pub fn write_text(&self, out: &mut String) {
        let start = out.len();
        self.spans.iter().for_each(|span| out.push_str(&span.text));
        if !self.wrapped {
            out.truncate(start + out[start..].trim_end_matches(' ').len());
        }
    }

    /// Appends the row's text, and a line end unless the line goes on.
    pub fn write_line(&self, out: &mut String) {
        self.write_text(out);
        out.extend((!self.wrapped).then_some('\n'));
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        self.write_text(&mut text);
        text
    }

    /// Splits a row that was written when the terminal was wider. Never empty.
    pub fn fold(&self, columns: usize) -> Vec<Row> {
        if self.width() <= columns {
            return vec![self.clone()];
        }
        let mut rows = Vec::new();
        let mut row = Row { prompt: self.prompt, ..Row::default() };
        let mut start = 0;
        for cell in self.cells() {
            if cell.column + cell.width - start > columns {
                row.wrapped = true;
                rows.push(std::mem::take(&mut row));
                start = cell.column;
            }
            row.push_cell(cell);
        }
        row.wrapped = self.wrapped;
        rows.push(row);
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_know_their_columns() {
        let mut row = Row::styled("a日b", &Style::default());
        row.push("e\u{301}", false, true, &Style::default());
        let cells: Vec<_> = row.cells().map(|cell| (cell.column, cell.text)).collect();
        assert_eq!(cells, [(0, "a"), (1, "日"), (3, "b"), (4, "e\u{301}")]);
        assert_eq!(row.width(), 5);
    }

    #[test]
    fn folding_keeps_wide_characters_whole() {
        let rows = Row::styled("ab日本c", &Style::default()).fold(3);
        let rows: Vec<_> = rows.iter().map(|row| (row.text(), row.wrapped)).collect();
        assert_eq!(rows, [("ab".into(), true), ("日".into(), true), ("本c".into(), false)]);
    }
}
