//! A parsed document: a flat list of small blocks, so that only those in view need a layout.

use std::ops::Range;
use std::sync::Arc;

pub use pulldown_cmark::Alignment;
use pulldown_cmark::BlockQuoteKind;

use super::{Caption, Change};

/// What a stretch of code is, for its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Comment,
    Keyword,
    String,
    Constant,
    Function,
    Type,
    Inserted,
    Deleted,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Format {
    pub bold: bool,
    pub italic: bool,
    pub struck: bool,
    pub code: bool,
    pub token: Option<Token>,
    /// Set on the word that opens an alert.
    pub alert: Option<BlockQuoteKind>,
    pub link: Option<Arc<str>>,
}

/// Text that is safe to shape, with the parts that are not plain.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inline {
    pub text: String,
    pub runs: Vec<(Range<usize>, Format)>,
}

impl Inline {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), runs: Vec::new() }
    }

    pub fn push(&mut self, text: &str, format: &Format) {
        let range = self.text.len()..self.text.len() + text.len();
        self.text.push_str(text);
        match self.runs.last_mut() {
            Some((last, same)) if last.end == range.start && same == format => last.end = range.end,
            _ if *format == Format::default() || range.is_empty() => {}
            _ => self.runs.push((range, format.clone())),
        }
    }

    pub fn slice(&self, part: Range<usize>) -> Self {
        let first = self.runs.partition_point(|(range, _)| range.end <= part.start);
        let inside = self.runs[first..].iter().take_while(|(range, _)| range.start < part.end);
        let shift = |offset: usize| offset.clamp(part.start, part.end) - part.start;
        let runs =
            inside.map(|(range, format)| (shift(range.start)..shift(range.end), format.clone()));
        Self { text: self.text[part.clone()].to_owned(), runs: runs.collect() }
    }

    pub fn link_at(&self, offset: usize) -> Option<&Arc<str>> {
        self.runs.iter().find(|(range, _)| range.contains(&offset))?.1.link.as_ref()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub alignments: Vec<Alignment>,
    /// For each column, its header and its longest cells, from which its width is judged.
    pub samples: Vec<Vec<Inline>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Paragraph,
    Heading(u8),
    /// One line of a code block.
    Code {
        first: bool,
        last: bool,
    },
    Rule,
    Row {
        table: Arc<Table>,
        header: bool,
    },
    /// One line of what the user wrote.
    Bubble {
        first: bool,
        last: bool,
    },
    Caption(Caption),
    /// One line of a diff.
    Change(Change),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nest {
    Quote,
    Alert(BlockQuoteKind),
    /// With the digits of its numbers, or 0 for bullets.
    List(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Bullet,
    Number(u64),
    Task(bool),
}

/// What separates a block from the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// It is the rest of a line that was too long for one block.
    Continues,
    None,
    Tight,
    Normal,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub kind: Kind,
    /// One, except in a table's row or a rule.
    pub cells: Vec<Inline>,
    /// Outermost first.
    pub nests: Vec<Nest>,
    pub marker: Option<Marker>,
    pub gap: Gap,
}

/// A place between two bytes of a document's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Offset {
    pub block: usize,
    pub cell: usize,
    pub byte: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub blocks: Vec<Block>,
}

impl Block {
    pub fn new(kind: Kind, text: Inline, gap: Gap) -> Self {
        Self { kind, cells: vec![text], nests: Vec::new(), marker: None, gap }
    }

    /// The bytes of a cell that lie in a range of the document.
    pub fn part(&self, block: usize, cell: usize, range: &Range<Offset>) -> Range<usize> {
        let length = self.cells[cell].text.len();
        let byte = |offset: Offset| match (offset.block, offset.cell).cmp(&(block, cell)) {
            std::cmp::Ordering::Less => 0,
            std::cmp::Ordering::Equal => offset.byte.min(length),
            std::cmp::Ordering::Greater => length,
        };
        byte(range.start)..byte(range.end)
    }
}

impl Document {
    pub fn whole(&self) -> Range<Offset> {
        Offset::default()..Offset { block: self.blocks.len(), ..Offset::default() }
    }

    /// Plain text, with list markers, and tabs between a table's cells.
    pub fn text(&self, range: &Range<Offset>) -> String {
        let mut text = String::new();
        let blocks = self.blocks.iter().enumerate().take(range.end.block + 1);
        for (index, block) in blocks.skip(range.start.block) {
            if index > range.start.block {
                text.push_str(match block.gap {
                    Gap::Continues => "",
                    Gap::None | Gap::Tight => "\n",
                    Gap::Normal => "\n\n",
                });
            }
            let start_of = |cell| Offset { block: index, cell, byte: 0 };
            if let Some(marker) = block.marker.filter(|_| range.start <= start_of(0)) {
                text.push_str(&"  ".repeat(block.nests.len().saturating_sub(1)));
                text.push_str(&match marker {
                    Marker::Bullet => "- ".to_owned(),
                    Marker::Number(number) => format!("{number}. "),
                    Marker::Task(done) => format!("- [{}] ", if done { 'x' } else { ' ' }),
                });
            }
            for (cell, inline) in block.cells.iter().enumerate() {
                if cell > 0 && range.start < start_of(cell) && start_of(cell) <= range.end {
                    text.push('\t');
                }
                text.push_str(inline.text.get(block.part(index, cell, range)).unwrap_or_default());
            }
        }
        text
    }

    /// The heading that `#some-anchor` names.
    pub fn heading(&self, anchor: &str) -> Option<usize> {
        let slug = |text: &str| {
            let kept =
                text.chars().filter(|&c| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_'));
            kept.collect::<String>().to_lowercase().replace(' ', "-")
        };
        self.blocks.iter().position(|block| {
            matches!(block.kind, Kind::Heading(_)) && slug(&block.cells[0].text) == slug(anchor)
        })
    }

    /// Where a block of an earlier version is now, so that an edit above does not move the view.
    pub fn follow(&self, earlier: &Self, block: usize) -> usize {
        let same = |(new, old): &(&Block, &Block)| new.cells == old.cells;
        let head = self.blocks.iter().zip(&earlier.blocks).take_while(same).count();
        let tail =
            self.blocks.iter().rev().zip(earlier.blocks.iter().rev()).take_while(same).count();
        match earlier.blocks.len().saturating_sub(block) {
            from_end if block > 0 && block >= head && from_end <= tail => {
                self.blocks.len() - from_end
            }
            _ => block,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selection_is_copied_as_plain_text() {
        let document = Document::parse("# A *b*\n\n1. c\n   - [x] d\n\n|e|f|\n|-|-|\n|g|h|\n");
        assert_eq!(document.text(&document.whole()), "A b\n\n1. c\n  - [x] d\n\ne\tf\ng\th");
        let part = Offset { block: 3, cell: 1, byte: 0 }..Offset { block: 4, cell: 0, byte: 1 };
        assert_eq!(document.text(&part), "f\ng");
    }

    #[test]
    fn anchors_name_headings_as_on_the_web() {
        let document = Document::parse("text\n\n## What's `new` here?\n");
        assert_eq!(document.heading("whats-new-here"), Some(1));
        assert_eq!(document.heading("text"), None);
    }

    #[test]
    fn a_block_is_followed_through_an_edit_above_or_below() {
        let earlier = Document::parse("a\n\nb\n\nc");
        assert_eq!(Document::parse("a\n\nnew\n\nb\n\nc").follow(&earlier, 1), 2);
        assert_eq!(Document::parse("a\n\nb\n\nnew\n\nc").follow(&earlier, 1), 1);
        assert_eq!(Document::parse("new\n\na\n\nb\n\nc").follow(&earlier, 0), 0);
    }
}
