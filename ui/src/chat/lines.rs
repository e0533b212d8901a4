//! Makes the blocks that a transcript has besides Markdown.

use crate::markdown::{Block, Caption, Gap, Inline, Kind};
use crate::text;
use crate::widgets::{Icon, Tone};

/// A longer line goes on in another block, so that no one layout takes long.
pub const MAX_LINE_BYTES: usize = 4096;

pub fn caption(caption: Caption, text: Inline) -> Block {
    Block::new(Kind::Caption(caption), text, Gap::Normal)
}

/// A caption that does nothing.
pub fn marked(mark: (Icon, Tone), tone: Tone, words: &str) -> Block {
    caption(Caption { mark, tone, ..Caption::default() }, Inline::plain(text::safe(words)))
}

/// Lines in one box. `kind` is told whether a block is the box's first, and whether its last.
pub fn boxed(lines: impl Iterator<Item = Inline>, kind: fn(bool, bool) -> Kind) -> Vec<Block> {
    let mut pieces = Vec::new();
    for line in lines {
        let (mut start, mut gap) = (0, if pieces.is_empty() { Gap::Tight } else { Gap::None });
        while start < line.text.len() || gap != Gap::Continues {
            let end = line.text.floor_char_boundary(start + MAX_LINE_BYTES);
            pieces.push((line.slice(start..end), gap));
            (start, gap) = (end, Gap::Continues);
        }
    }
    let count = pieces.len();
    let block = |(at, (text, gap))| Block::new(kind(at == 0, at + 1 == count), text, gap);
    pieces.into_iter().enumerate().map(block).collect()
}
