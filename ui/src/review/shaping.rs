//! Shapes the text that is in view, and keeps it for as long as it stays there.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use floem::peniko::Color;
use floem::text::{AttrsList, TextLayout};
use lumbridge_api::v1;
use lumbridge_diff::Sign;

use super::document::{Code, hang, wrap};
use super::geometry::Geometry;
use crate::markdown::token_color;
use crate::theme::{Theme, contrast};
use crate::widgets::Text;

/// How many texts are shaped between trims of the shaper's own cache.
const TRIM_EVERY: usize = 500;
const READABLE: f64 = 4.5;

/// One row of a wrapped line, with the left and right edges of its changed words.
pub struct Piece {
    pub layout: TextLayout,
    pub indent: f64,
    pub marks: Vec<Range<f64>>,
}

/// With its hunk.
type ShapedLine = (Arc<Code>, Vec<Piece>);

/// What this frame has used, and what the last one did.
struct Cache<K, V>([HashMap<K, Rc<V>>; 2], usize);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Default::default(), 0)
    }
}

impl<K: Hash + Eq, V> Cache<K, V> {
    fn get(&mut self, key: K, make: impl FnOnce() -> V) -> Rc<V> {
        let Self([now, before], made) = self;
        let kept = before.remove(&key);
        let make = || {
            *made += 1;
            if made.is_multiple_of(TRIM_EVERY) {
                crate::text::trim_cache();
            }
            Rc::new(make())
        };
        now.entry(key).or_insert_with(|| kept.unwrap_or_else(make)).clone()
    }

    fn turn(&mut self) {
        self.0[1] = std::mem::take(&mut self.0[0]);
    }
}

#[derive(Default)]
pub struct Shapes {
    theme: Rc<Theme>,
    labels: Cache<(Text, u32), TextLayout>,
    numbers: Cache<(String, Color), TextLayout>,
    comments: Cache<(String, u32), TextLayout>,
    /// By the hunk's address, which stays its own because the hunk is held here.
    lines: Cache<(usize, usize, usize, bool), ShapedLine>,
}

/// Behind a line, and behind its changed words.
pub fn backgrounds(sign: Sign, theme: &Theme) -> (Color, Color) {
    let colors = &theme.colors.diff;
    match sign {
        Sign::Context => (theme.colors.surface, theme.colors.surface),
        Sign::Removed => (colors.removed, colors.removed_word),
        Sign::Added => (colors.added, colors.added_word),
    }
}

impl Shapes {
    pub fn begin_frame(&mut self, theme: &Rc<Theme>) {
        if !Rc::ptr_eq(&self.theme, theme) {
            *self = Self { theme: theme.clone(), ..Self::default() };
        }
        self.labels.turn();
        self.numbers.turn();
        self.comments.turn();
        self.lines.turn();
    }

    /// With an ellipsis if it is wider than `room`.
    pub fn label(&mut self, text: Text, room: f64) -> Rc<TextLayout> {
        self.labels.get((text.clone(), room as u32), || text.within(room.floor(), &self.theme))
    }

    pub fn mono(&mut self, geometry: &Geometry, text: String, color: Color) -> Rc<TextLayout> {
        let shape = || geometry.code(&text, |plain| AttrsList::new(plain.color(color)));
        self.numbers.get((text.clone(), color), shape)
    }

    pub fn comment(&mut self, geometry: &Geometry, comment: &v1::ReviewComment) -> Rc<TextLayout> {
        self.comments.get((comment.text.clone(), geometry.card().1 as u32), || {
            geometry.comment_text(comment)
        })
    }

    pub fn line(
        &mut self,
        geometry: &Geometry,
        code: &Arc<Code>,
        index: usize,
        columns: usize,
    ) -> Rc<ShapedLine> {
        let key = (Arc::as_ptr(code).addr(), index, columns, code.tokens.get().is_some());
        self.lines.get(key, || (code.clone(), pieces(geometry, code, index, columns)))
    }
}

fn pieces(geometry: &Geometry, code: &Code, index: usize, columns: usize) -> Vec<Piece> {
    let (line, theme) = (&code.lines[index], &*geometry.theme);
    let words = code.changed_words(index);
    let tokens =
        code.tokens.get().and_then(|tokens| tokens.get(index)).map_or(&[][..], Vec::as_slice);
    let (_, behind_words) = backgrounds(line.sign, theme);
    let piece = |bytes: Range<usize>| {
        let inside = |range: &Range<usize>| {
            let [start, end] =
                [range.start, range.end].map(|at| at.clamp(bytes.start, bytes.end) - bytes.start);
            (start < end).then_some(start..end)
        };
        let layout = geometry.code(&line.text[bytes.clone()], |plain| {
            let plain = plain.color(theme.colors.text);
            let mut spans = AttrsList::new(plain);
            for (range, token) in tokens {
                let color = token_color(*token, theme);
                inside(range)
                    .into_iter()
                    .for_each(|range| spans.add_span(range, plain.color(color)));
                // A quiet colour would be lost on the stronger ground of a changed word.
                for word in words.iter().filter(|_| contrast(color, behind_words) < READABLE) {
                    let both = word.start.max(range.start)..word.end.min(range.end);
                    inside(&both).into_iter().for_each(|range| spans.add_span(range, plain));
                }
            }
            spans
        });
        let edge = |at| layout.hit_position(at).point.x.round();
        let marks =
            words.iter().filter_map(inside).map(|word| edge(word.start)..edge(word.end)).collect();
        let indent = if bytes.start == 0 { 0 } else { hang(&line.text, columns) };
        Piece { layout, indent: (indent as f64 * geometry.advance).round(), marks }
    };
    wrap(&line.text, columns).into_iter().map(piece).collect()
}
