//! Text of many lines, wrapped to a width, and where each of its offsets is drawn.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use floem::kurbo::{Point, Rect};
use floem::text::{Attrs, AttrsList, FamilyOwned, LineHeightValue, TextLayout};

use super::interface_family;
use crate::theme::Theme;

/// A longer line is broken here, since each key shapes its piece again.
const PIECE_BYTES: usize = 2048;

pub struct Piece {
    range: Range<usize>,
    pub rows: Range<usize>,
    pub layout: Rc<TextLayout>,
}

#[derive(Default)]
pub struct Wrapped {
    text: String,
    style: Option<(f64, Rc<Theme>)>,
    line: f64,
    /// Never empty once it has been set.
    pub pieces: Vec<Piece>,
}

fn split(text: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut start) = (Vec::new(), 0);
    for line in text.split('\n') {
        let end = start + line.len();
        while end - start > PIECE_BYTES {
            let most = text.floor_char_boundary(start + PIECE_BYTES);
            let cut = text[start..most].rfind(' ').map_or(most, |space| start + space + 1);
            ranges.push(start..cut);
            start = cut;
        }
        ranges.push(start..end);
        start = end + 1;
    }
    ranges
}

impl Wrapped {
    /// Shapes only the pieces that have changed.
    pub fn set(&mut self, text: &str, width: f64, theme: Rc<Theme>) {
        let style = Some((width, theme.clone()));
        if self.style == style && self.text == text {
            return;
        }
        let before = std::mem::replace(&mut self.text, text.to_owned());
        let kept = std::mem::take(&mut self.pieces).into_iter().filter(|_| self.style == style);
        let known: HashMap<_, _> = kept.map(|piece| (&before[piece.range], piece.layout)).collect();
        (self.style, self.line) = (style, theme.typography.line());
        let (family, mono) =
            ([interface_family(&theme)], [FamilyOwned::Name(crate::text::MONO.into())]);
        let attributes = Attrs::new()
            .family(&family)
            .font_size(theme.typography.interface_size)
            .line_height(LineHeightValue::Px(self.line as f32))
            .color(theme.colors.text);
        for range in split(text) {
            let layout = known.get(&text[range.clone()]).cloned().unwrap_or_else(|| {
                let mut layout = TextLayout::new();
                layout.set_size(if width > 0.0 { width as f32 } else { f32::MAX }, f32::MAX);
                let (piece, mut spans) = (&text[range.clone()], AttrsList::new(attributes));
                // The bundled sans draws a backtick as an accent on its neighbour.
                for (at, _) in piece.match_indices('`') {
                    spans.add_span(at..at + 1, attributes.family(&mono));
                }
                layout.set_text(piece, spans);
                Rc::new(layout)
            });
            let rows = self.rows()..self.rows() + layout.layout_runs().count().max(1);
            self.pieces.push(Piece { range, rows, layout });
        }
    }

    pub fn rows(&self) -> usize {
        self.pieces.last().map_or(0, |piece| piece.rows.end)
    }

    /// The row that a cursor at this offset is in, and how far along.
    pub fn place(&self, offset: usize) -> (usize, f64) {
        let Some(piece) = self.pieces.iter().rfind(|piece| piece.range.start <= offset) else {
            return (0, 0.0);
        };
        let (offset, mut found) = (offset - piece.range.start, (piece.rows.start, 0.0));
        let mut nearest = 0;
        for (row, run) in piece.rows.clone().zip(piece.layout.layout_runs()) {
            for glyph in run.glyphs {
                let edges = (f64::from(glyph.x), f64::from(glyph.x + glyph.w));
                let (leading, trailing) =
                    if glyph.level.is_rtl() { (edges.1, edges.0) } else { edges };
                if (glyph.start..glyph.end).contains(&offset) {
                    // A ligature is one glyph of several letters.
                    let part = (offset - glyph.start) as f64 / (glyph.end - glyph.start) as f64;
                    return (row, leading + (trailing - leading) * part);
                } else if (nearest..=offset).contains(&glyph.end) {
                    (nearest, found) = (glyph.end, (row, trailing));
                }
            }
        }
        found
    }

    /// The offset nearest to a place. Rows past the last give the end.
    pub fn offset(&self, row: usize, x: f64) -> usize {
        let Some(piece) = self.pieces.iter().find(|piece| piece.rows.contains(&row)) else {
            return self.text.len();
        };
        let y = ((row - piece.rows.start) as f64 + 0.5) * self.line;
        (piece.range.start + piece.layout.hit_point(Point::new(x, y)).index).min(piece.range.end)
    }

    /// What a range covers in these rows, measured from the first of them.
    pub fn cover(&self, range: &Range<usize>, rows: &Range<usize>) -> Vec<Rect> {
        let mut rectangles = Vec::new();
        for piece in
            self.pieces.iter().filter(|it| it.rows.start < rows.end && rows.start < it.rows.end)
        {
            let runs = piece.rows.clone().zip(piece.layout.layout_runs());
            for (row, run) in runs.filter(|(row, _)| rows.contains(row)) {
                let top = (row - rows.start) as f64 * self.line;
                let covered = (run.glyphs.iter())
                    .filter(|glyph| range.contains(&(piece.range.start + glyph.start)))
                    .map(|glyph| {
                        Rect::new(glyph.x.into(), top, (glyph.x + glyph.w).into(), top + self.line)
                    });
                rectangles.extend(covered.reduce(|all, one| all.union(one)));
            }
        }
        rectangles
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_offset_is_found_where_it_is_drawn() {
        crate::text::load_fonts();
        let (text, mut wrapped) = ("one two three seven ten\n\né end\n", Wrapped::default());
        wrapped.set(text, 70.0, Rc::default());
        assert!(wrapped.rows() > 4, "the first line did not wrap");
        for offset in (0..=text.len()).filter(|&offset| text.is_char_boundary(offset)) {
            let (row, x) = wrapped.place(offset);
            assert_eq!(wrapped.offset(row, x), offset, "row {row}");
        }
    }

    #[test]
    fn a_long_line_is_cut_into_pieces_with_nothing_lost() {
        let text = format!("{}\n{}", "word ".repeat(1000), "é".repeat(3000));
        let pieces: Vec<&str> = split(&text).into_iter().map(|range| &text[range]).collect();
        assert!(pieces.iter().all(|piece| piece.len() <= PIECE_BYTES));
        assert_eq!(pieces.concat(), text.replace('\n', ""));
    }
}
