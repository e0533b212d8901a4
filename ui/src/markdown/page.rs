//! A document at one width: which blocks are in view, what is under a point, and the painting.
//!
//! A page has no signals or connection, so any surface can hold one.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use floem::context::PaintCx;
use floem::kurbo::{Point, Rect, Vec2};
use floem_renderer::Renderer;

use super::block::{Fill, Laid, Typesetter};
use super::document::{Document, Kind, Offset};
use super::shaping::{self, Families};
use crate::theme::Theme;
use crate::{pixels, text};

/// Beyond this many layouts, the cache starts again.
const MAX_LAID_BLOCKS: usize = 600;

/// The top of the view: a block, and how far into it.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Anchor {
    pub block: usize,
    pub depth: f64,
}

pub struct Page {
    document: Arc<Document>,
    theme: Rc<Theme>,
    families: Families,
    width: f64,
    laid: HashMap<usize, Rc<Laid>>,
    /// The estimated top of each block, and then the end.
    tops: Vec<f64>,
}

impl Page {
    pub fn new(document: Arc<Document>, width: f64, theme: Rc<Theme>) -> Self {
        text::trim_cache();
        let families = Families::new(&theme);
        let (laid, tops) = (HashMap::new(), vec![0.0]);
        let mut page = Self { document: Arc::default(), theme, families, width, laid, tops };
        page.put_back(document, 0);
        page
    }

    /// Lets go of the document, so that it can be changed without a copy. `put_back` must follow.
    pub fn lend(&mut self) {
        self.document = Arc::default();
    }

    /// Takes a document whose first `kept` blocks are as they were.
    pub fn put_back(&mut self, document: Arc<Document>, kept: usize) {
        let typesetter =
            Typesetter { theme: &self.theme, families: &self.families, width: self.width };
        self.laid.retain(|&index, _| index < kept);
        self.tops.truncate(kept + 1);
        for block in &document.blocks[kept..] {
            self.tops.push(self.tops[self.tops.len() - 1] + typesetter.estimate(block));
        }
        self.document = document;
    }

    /// Another document at the same width.
    pub fn with_document(self, document: Arc<Document>) -> Self {
        Self::new(document, self.width, self.theme)
    }

    pub fn is_for(&self, document: &Arc<Document>, width: f64, theme: &Rc<Theme>) -> bool {
        Arc::ptr_eq(&self.document, document)
            && self.width == width
            && Rc::ptr_eq(&self.theme, theme)
    }

    fn laid(&mut self, index: usize) -> Option<Rc<Laid>> {
        let blocks = &self.document.blocks;
        let block = blocks.get(index)?;
        if self.laid.len() > MAX_LAID_BLOCKS {
            self.laid.clear();
            text::trim_cache();
        }
        let typesetter =
            Typesetter { theme: &self.theme, families: &self.families, width: self.width };
        let lay =
            || Rc::new(typesetter.lay(block, index.checked_sub(1).map(|before| &blocks[before])));
        Some(self.laid.entry(index).or_insert_with(lay).clone())
    }

    /// The anchor some pixels further down, or up, without regard to the end.
    fn walk(&mut self, from: Anchor, pixels: f64) -> Anchor {
        let mut at = Anchor { depth: from.depth + pixels, ..from };
        while at.depth < 0.0 && at.block > 0 {
            at.block -= 1;
            at.depth += self.laid(at.block).map_or(0.0, |laid| laid.height);
        }
        while let Some(laid) = self.laid(at.block).filter(|laid| at.depth >= laid.height) {
            at = Anchor { block: at.block + 1, depth: at.depth - laid.height };
        }
        Anchor { depth: at.depth.max(0.0), ..at }
    }

    /// The anchor that shows the document's end at the foot of a view.
    pub fn end(&mut self, height: f64) -> Anchor {
        self.walk(Anchor { block: self.document.blocks.len(), depth: 0.0 }, -height)
    }

    pub fn scroll(&mut self, from: Anchor, pixels: f64, height: f64) -> Anchor {
        let end = self.end(height);
        let wanted = if from < end { self.walk(from, pixels) } else { self.walk(end, pixels) };
        if wanted < end { wanted } else { end }
    }

    /// The blocks from an anchor down to a height, each with its top.
    pub fn visible(&mut self, from: Anchor, height: f64) -> Vec<(usize, f64, Rc<Laid>)> {
        let (mut blocks, mut top) = (Vec::new(), -from.depth.round());
        while top < height
            && let Some(laid) = self.laid(from.block + blocks.len())
        {
            let next = top + laid.height;
            blocks.push((from.block + blocks.len(), top, laid));
            top = next;
        }
        blocks
    }

    fn estimated_top(&mut self, anchor: Anchor) -> f64 {
        let Some(laid) = self.laid(anchor.block) else { return 0.0 };
        let (top, next) = (self.tops[anchor.block], self.tops[anchor.block + 1]);
        top + (next - top) * anchor.depth / laid.height.max(1.0)
    }

    /// How far down the view is, and how much of the whole it shows, each from 0 to 1.
    pub fn scrollbar(&mut self, anchor: Anchor, height: f64) -> Option<(f64, f64)> {
        let end = self.end(height);
        let travel = self.estimated_top(end);
        (travel > 0.0)
            .then(|| ((self.estimated_top(anchor) / travel).min(1.0), height / (travel + height)))
    }

    pub fn anchor_at(&mut self, fraction: f64, height: f64) -> Anchor {
        let end = self.end(height);
        let wanted = fraction.clamp(0.0, 1.0) * self.estimated_top(end);
        let block = self.tops.partition_point(|&top| top <= wanted).saturating_sub(1);
        let Some(laid) = self.laid(block) else { return end };
        let part = (wanted - self.tops[block]) / (self.tops[block + 1] - self.tops[block]);
        self.scroll(Anchor { block, depth: 0.0 }, part * laid.height, height)
    }

    /// The nearest place in the text to a point, and the link there, if the point is on one.
    pub fn hit(&mut self, from: Anchor, point: Point) -> (Offset, Option<Arc<str>>) {
        let at = self.walk(from, point.y);
        let mut offset = Offset { block: at.block, ..Offset::default() };
        let Some(laid) = self.laid(at.block) else { return (offset, None) };
        offset.cell = laid.cells.iter().rposition(|(corner, _)| corner.x <= point.x).unwrap_or(0);
        let Some((corner, layout)) = laid.cells.get(offset.cell) else { return (offset, None) };
        let inside = Point::new(point.x, at.depth) - corner.to_vec2();
        let inline = &self.document.blocks[at.block].cells[offset.cell];
        offset.byte = inline.text.floor_char_boundary(shaping::byte_near(layout, inside));
        if let Kind::Caption(caption) = &self.document.blocks[at.block].kind
            && inside.y >= 0.0
            && caption.link.is_some()
        {
            return (offset, caption.link.clone());
        }
        (offset, shaping::byte_under(layout, inside).and_then(|byte| inline.link_at(byte)).cloned())
    }

    /// Paints from an anchor, whose place is `corner`, as much as lies in `clip`.
    pub fn paint(
        &mut self,
        cx: &mut PaintCx,
        from: Anchor,
        corner: Point,
        clip: Rect,
        selection: &Range<Offset>,
    ) {
        // The blocks above the anchor show in the margin.
        let first = self.walk(from, clip.y0 - corner.y);
        let above = self.visible(first, corner.y - clip.y0 + from.depth + 1.0);
        let anchored = above.iter().find(|(index, ..)| *index == from.block);
        let shift = corner.y - from.depth.round() - anchored.map_or(0.0, |&(_, top, _)| top);
        let blocks = self.visible(first, clip.y1 - shift);
        let origin = |top: f64| Vec2::new(corner.x, shift + top);
        cx.save();
        cx.clip(&clip);
        for (_, top, laid) in &blocks {
            laid.behind.iter().for_each(|behind| fill(cx, behind, origin(*top), clip));
        }
        for (index, top, laid) in &blocks {
            laid.tints.iter().for_each(|tint| fill(cx, tint, origin(*top), clip));
            for &(at, (icon, tone)) in &laid.icons {
                icon.paint(cx, at + origin(*top), tone.color(&self.theme), &self.theme);
            }
            for (cell, (at, layout)) in laid.cells.iter().enumerate() {
                let selected = self.document.blocks[*index].part(*index, cell, selection);
                for area in shaping::areas(layout, &selected) {
                    let area = Fill {
                        area: area.round(),
                        color: self.theme.colors.terminal.selection,
                        radius: 0.0,
                    };
                    fill(cx, &area, origin(*top) + at.to_vec2(), clip);
                }
            }
            for (at, layout) in laid.cells.iter().chain(&laid.marker) {
                cx.draw_text(layout, *at + origin(*top));
            }
            laid.over.iter().for_each(|over| fill(cx, over, origin(*top), clip));
        }
        cx.restore();
    }
}

fn fill(cx: &mut PaintCx, fill: &Fill, origin: Vec2, clip: Rect) {
    let area = fill.area + origin;
    if fill.radius > 0.0 {
        cx.fill(&area.to_rounded_rect(fill.radius), fill.color, 0.0);
    } else {
        pixels::fill(cx, area, fill.color, clip);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(source: &str, width: f64) -> Page {
        text::load_fonts();
        Page::new(Arc::new(Document::parse(source)), width, Rc::default())
    }

    #[test]
    fn only_the_blocks_in_view_are_laid_out() {
        let mut page = page(&"A paragraph.\n\n".repeat(20_000), 400.0);
        let middle = page.anchor_at(0.5, 300.0);
        assert!((9_900..10_100).contains(&middle.block));
        assert!((page.scrollbar(middle, 300.0).unwrap().0 - 0.5).abs() < 0.001);
        assert!(!page.visible(middle, 300.0).is_empty() && page.laid.len() < 40);
    }

    #[test]
    fn scrolling_stops_at_both_ends() {
        let mut page = page(&"line\n\n".repeat(30), 400.0);
        let end = page.scroll(Anchor::default(), 1e6, 300.0);
        let (last, top, laid) = page.visible(end, 300.0).pop().unwrap();
        assert_eq!((last, top + laid.height), (29, 300.0));
        assert_eq!(page.scroll(end, -1e6, 300.0), Anchor::default());
        assert_eq!(page.scrollbar(Anchor::default(), 5000.0), None);
    }

    #[test]
    fn a_link_is_hit_only_on_its_text() {
        let mut page = page("[link](a.md) text", 400.0);
        let mut link = |x| page.hit(Anchor::default(), Point::new(x, 10.0)).1;
        assert_eq!([link(5.0), link(40.0), link(300.0)], [Some("a.md".into()), None, None]);
    }

    #[test]
    fn hostile_text_stays_within_the_page_at_any_width() {
        let source = format!(
            "# {0}\n\n{1}a\n\n|{0}|ש *日本* 😀|\n|-:|:-:|\n|a&#x85;ש|\n\n```\n\t{0}\n```\n\nשלום abc&#x1c;ש  \nb",
            "W".repeat(300),
            "> - ".repeat(40),
        );
        for width in [0.0, 120.0, 900.0] {
            let mut page = page(&source, width);
            for (index, _, laid) in page.visible(Anchor::default(), 1e9) {
                for (at, layout) in laid.cells.iter().filter(|_| width > 0.0) {
                    assert!(at.x + layout.size().width <= width + 1.0, "block {index} at {width}");
                }
            }
        }
    }
}
