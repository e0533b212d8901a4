//! Lays out the blocks that no Markdown makes: a bubble, a caption and a line of a diff.

use std::ops::Range;
use std::sync::Arc;

use floem::kurbo::{Point, Rect, Vec2};
use lumbridge_diff::Sign;

use super::block::{Fill, Laid, Typesetter};
use super::document::{Block, Inline};
use super::shaping::{self, Setting};
use crate::widgets::{Icon, Tone};

/// A quiet line with an icon.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Caption {
    pub mark: (Icon, Tone),
    pub tone: Tone,
    /// At its right end, if there is something under it to fold.
    pub chevron: Icon,
    /// What a click anywhere on it follows.
    pub link: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub sign: Sign,
    /// The bytes that differ from the line on the other side.
    pub words: Vec<Range<usize>>,
    pub first: bool,
    pub last: bool,
}

impl Typesetter<'_> {
    pub(super) fn add_bubble(
        &self,
        laid: &mut Laid,
        block: &Block,
        area: Rect,
        ends: (bool, bool),
    ) -> f64 {
        self.add_boxed(laid, block, area, ends, (self.ems(0.8), self.theme.colors.selected))
    }

    pub(super) fn add_caption(
        &self,
        laid: &mut Laid,
        block: &Block,
        area: Rect,
        caption: &Caption,
    ) -> f64 {
        let setting = Setting { color: caption.tone.color(self.theme), ..self.setting(block) };
        let (side, padding) = (self.theme.typography.icon_size(), self.ems(0.2));
        let step = side + self.ems(0.5);
        let inside =
            Rect::new(area.x0 + step, area.y0 + padding, area.x1 - step, area.y0 + padding);
        let top = (inside.y0 + (f64::from(setting.line_height) - side) / 2.0).round();
        laid.icons.push((Point::new(area.x0, top), caption.mark));
        laid.icons.push((Point::new(area.x1 - side, top), (caption.chevron, Tone::Muted)));
        self.add_cell(laid, &block.cells[0], setting, inside) + padding
    }

    pub(super) fn add_change(
        &self,
        laid: &mut Laid,
        block: &Block,
        area: Rect,
        change: &Change,
    ) -> f64 {
        let colors = &self.theme.colors;
        let ends = (change.first, change.last);
        let bottom = self.add_boxed(laid, block, area, ends, (self.ems(1.7), colors.chrome));
        let diff = &colors.diff;
        let (sign, color, behind_line, behind_word) = match change.sign {
            Sign::Added => ("+", colors.syntax.inserted, diff.added, diff.added_word),
            Sign::Removed => ("−", colors.syntax.deleted, diff.removed, diff.removed_word),
            Sign::Context => return bottom,
        };
        let tint = |area: Rect, color| Fill { area, color, radius: 0.0 };
        let (corner, layout) = &laid.cells[0];
        let line = Rect::new(area.x0, corner.y, area.x1, corner.y + layout.size().height.ceil());
        laid.tints.push(tint(line, behind_line));
        let words = change.words.iter().flat_map(|bytes| shaping::areas(layout, bytes));
        laid.tints.extend(words.map(|word| tint((word + corner.to_vec2()).round(), behind_word)));
        let setting = Setting { color, ..self.setting(block) };
        let sign =
            shaping::shape(&Inline::plain(sign), setting, self.width, self.families, self.theme);
        laid.marker = Some((line.origin() + Vec2::new(self.ems(0.6), 0.0), sign));
        bottom
    }
}
