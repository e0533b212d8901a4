//! Where the user is in a document, and what they have selected.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use floem::kurbo::{Point, Size};
use unicode_segmentation::UnicodeSegmentation;

use super::{Anchor, Document, Offset, Page};
use crate::theme::Theme;

#[derive(Default)]
pub struct Reader {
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

    pub fn fit(&mut self, size: Size, theme: Rc<Theme>) {
        self.page.take_if(|page| !page.is_for(&self.document, size.width, &theme));
        self.page.get_or_insert_with(|| Page::new(self.document.clone(), size.width, theme));
        self.height = size.height;
        self.scroll(0.0);
    }

    pub fn scroll(&mut self, pixels: f64) {
        if let Some(page) = &mut self.page {
            self.anchor = page.scroll(self.anchor, pixels, self.height);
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
