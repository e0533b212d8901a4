//! Where the user is in a document, and what they have selected.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use floem::kurbo::{Point, Size};
use unicode_segmentation::UnicodeSegmentation;

use super::{Anchor, Block, Document, Offset, Page};
use crate::theme::Theme;

/// Blocks that take the place of others.
pub struct Splice {
    pub old: Range<usize>,
    pub new: Vec<Block>,
}

#[derive(Default)]
pub struct Reader {
    /// While the end is in view it stays there, however the text or the view changes.
    pub keeps_end: bool,
    has_left_end: bool,
    pub document: Arc<Document>,
    /// Made when the panel is drawn.
    pub page: Option<Page>,
    pub anchor: Anchor,
    /// Of the text in view.
    pub height: f64,
    pub selection: Range<Offset>,
    /// What the first click took, which stays selected.
    origin: Range<Offset>,
}

impl Reader {
    /// Keeps the same text at the top, or stays at the end of a file that is being added to.
    pub fn show(&mut self, document: Arc<Document>) {
        if document != self.document {
            let end = self.page.as_mut().map(|page| page.end(self.height));
            let at_end = self.anchor != Anchor::default() && end == Some(self.anchor);
            self.anchor.block = match at_end {
                true => document.blocks.len(),
                false => document.follow(&self.document, self.anchor.block),
            };
            (self.selection, self.origin) = Default::default();
            self.page = self.page.take().map(|page| page.with_document(document.clone()));
            self.document = document;
            self.scroll(0.0);
        }
    }

    /// Returns whether other text may now be in view.
    pub fn fit(&mut self, size: Size, theme: Rc<Theme>) -> bool {
        let before = (self.anchor, self.height);
        self.page.take_if(|page| !page.is_for(&self.document, size.width, &theme));
        self.page.get_or_insert_with(|| Page::new(self.document.clone(), size.width, theme));
        self.height = size.height;
        self.settle();
        before != (self.anchor, self.height)
    }

    /// Makes changes that are in order and apart, and keeps the view and the selection on their
    /// text. It costs only as much as follows the first change.
    pub fn splice(&mut self, splices: Vec<Splice>, keep_place: bool) {
        let Some(kept) = splices.first().map(|first| first.old.start) else { return };
        let moved = |block: usize| {
            let (mut added, mut removed) = (0, 0);
            for Splice { old, new } in splices.iter().take_while(|splice| splice.old.start <= block)
            {
                if block < old.end {
                    return (block.min(old.start + new.len().saturating_sub(1)) + added) - removed;
                }
                (added, removed) = (added + new.len(), removed + old.len());
            }
            block + added - removed
        };
        self.anchor.block = moved(self.anchor.block);
        for Range { start, end } in [&mut self.selection, &mut self.origin] {
            (start.block, end.block) = (moved(start.block), moved(end.block));
        }
        self.page.iter_mut().for_each(Page::lend);
        let blocks = &mut Arc::make_mut(&mut self.document).blocks;
        let (mut rest, mut at) = (blocks.split_off(kept).into_iter(), kept);
        for Splice { old, new } in splices {
            blocks.extend(rest.by_ref().take(old.start - at));
            rest.by_ref().take(old.len()).for_each(drop);
            blocks.extend(new);
            at = old.end;
        }
        blocks.extend(rest);
        self.page.iter_mut().for_each(|page| page.put_back(self.document.clone(), kept));
        self.has_left_end |= keep_place;
        self.settle();
    }

    fn settle(&mut self) {
        if self.keeps_end && !self.has_left_end {
            self.anchor = Anchor { block: self.document.blocks.len(), depth: 0.0 };
        }
        self.scroll(0.0);
    }

    pub fn has_left_end(&self) -> bool {
        self.has_left_end
    }

    pub fn scroll(&mut self, pixels: f64) {
        if let Some(page) = &mut self.page {
            self.anchor = page.scroll(self.anchor, pixels, self.height);
            self.has_left_end = self.anchor < page.end(self.height);
        }
    }

    /// A block beyond the last means the end.
    pub fn scroll_to(&mut self, block: usize) {
        self.anchor = Anchor { block, depth: 0.0 };
        self.scroll(0.0);
    }

    pub fn hit(&mut self, point: Point) -> Option<(Offset, Option<Arc<str>>)> {
        Some(self.page.as_mut()?.hit(self.anchor, point))
    }

    /// Two clicks take a word, and three a paragraph.
    pub fn begin_selection(&mut self, at: Offset, clicks: u8) {
        let cell = self.document.blocks.get(at.block).and_then(|block| block.cells.get(at.cell));
        let text = cell.map_or("", |cell| &cell.text);
        let mut words =
            text.split_word_bound_indices().map(|(start, word)| start..start + word.len());
        let bytes = match clicks {
            0 | 1 => at.byte..at.byte,
            2 => words.rfind(|word| word.start <= at.byte).unwrap_or_default(),
            _ => 0..text.len(),
        };
        self.origin = Offset { byte: bytes.start, ..at }..Offset { byte: bytes.end, ..at };
        self.selection = self.origin.clone();
    }

    pub fn extend_selection(&mut self, to: Offset) {
        self.selection = self.origin.start.min(to)..self.origin.end.max(to);
    }

    pub fn selected_text(&self) -> String {
        if self.selection.is_empty() { String::new() } else { self.document.text(&self.selection) }
    }

    /// The text of the blocks in view, or of the first ones if the panel has not been drawn yet.
    pub fn visible_lines(&mut self) -> Vec<String> {
        const UNDRAWN_BLOCKS: usize = 40;
        let shown = self.page.as_mut().map(|page| page.visible(self.anchor, self.height).len());
        let last = self.anchor.block + shown.unwrap_or(UNDRAWN_BLOCKS).saturating_sub(1);
        let start = Offset { block: self.anchor.block, ..Offset::default() };
        let text = self.document.text(&(start..Offset { block: last, cell: usize::MAX, byte: 0 }));
        text.split('\n').map(str::to_owned).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn show(reader: &mut Reader, source: &str) {
        crate::text::load_fonts();
        reader.show(Arc::new(Document::parse(source)));
        reader.fit(Size::new(400.0, 60.0), Rc::default());
    }

    #[test]
    fn the_view_stays_on_its_text_when_the_file_changes() {
        let body: String = (0..50).map(|number| format!("line {number}\n\n")).collect();
        let mut reader = Reader::default();
        show(&mut reader, &body);
        reader.scroll_to(20);
        show(&mut reader, &format!("# New\n\nintroduction\n\n{body}"));
        assert_eq!(reader.visible_lines()[0], "line 20");
        reader.scroll(1e6);
        show(&mut reader, &format!("{body}{body}appended"));
        assert_eq!(reader.visible_lines().last().unwrap(), "appended");
        show(&mut reader, "short");
        assert_eq!(reader.visible_lines(), ["short"]);
    }

    #[test]
    fn a_splice_keeps_the_place_the_selection_and_the_end() {
        let blocks = |from: usize, to| {
            (from..to).flat_map(|at: usize| Document::parse(&at.to_string()).blocks).collect()
        };
        let mut reader = Reader { keeps_end: true, ..Reader::default() };
        show(&mut reader, "");
        reader.splice(vec![Splice { old: 0..0, new: blocks(10, 40) }], false);
        assert_eq!(reader.visible_lines().last().unwrap(), "39");
        reader.scroll_to(5);
        reader.begin_selection(Offset { block: 6, ..Offset::default() }, 3);
        let splices = [(0..0, blocks(0, 10)), (1..3, blocks(0, 1)), (30..30, blocks(40, 50))];
        reader.splice(splices.map(|(old, new)| Splice { old, new }).into(), false);
        assert_eq!((&reader.visible_lines()[0][..], &reader.selected_text()[..]), ("15", "16"));
        reader.scroll(1e6);
        reader.splice(vec![Splice { old: 48..49, new: blocks(50, 60) }], false);
        assert_eq!(reader.visible_lines().last().unwrap(), "59");
    }

    #[test]
    fn clicks_take_a_word_and_then_the_paragraph() {
        let mut reader = Reader::default();
        show(&mut reader, "one **two** three\n\nfour");
        let at = Offset { byte: 5, ..Offset::default() };
        let taken = [1, 2, 3].map(|clicks| {
            reader.begin_selection(at, clicks);
            reader.selected_text()
        });
        assert_eq!(taken, ["", "two", "one two three"]);
        reader.extend_selection(Offset { block: 1, cell: 0, byte: 2 });
        assert_eq!(reader.selected_text(), "one two three\n\nfo");
    }
}
