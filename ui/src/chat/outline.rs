//! Which blocks of the document belong to which entry.

use std::collections::BTreeMap;

use crate::markdown::{Block, Splice};

/// Stands for the line after the last entry, which says what the agent is doing.
pub const FOOT: u64 = u64::MAX;

/// How many blocks each entry has.
#[derive(Default)]
pub struct Outline(BTreeMap<u64, usize>);

impl Outline {
    /// The oldest entry that it has, and how many it has.
    pub fn extent(&self) -> Option<(u64, u64)> {
        let (first, _) = self.0.range(..FOOT).next()?;
        Some((*first, self.0.len() as u64))
    }

    /// Takes new versions of entries, and says how `blocks` must change.
    pub fn update(
        &mut self,
        mut entries: BTreeMap<u64, Vec<Block>>,
        blocks: &[Block],
    ) -> Vec<Splice> {
        entries.keys().for_each(|&index| _ = self.0.entry(index).or_default());
        let (mut splices, mut start) = (Vec::new(), 0);
        for (index, size) in &mut self.0 {
            let mut old = start..start + *size;
            start = old.end;
            let Some(mut new) = entries.remove(index) else { continue };
            *size = new.len();
            // A message that is streaming keeps the layouts of its earlier paragraphs.
            let same =
                new.iter().zip(&blocks[old.clone()]).take_while(|(new, old)| new == old).count();
            old.start += new.drain(..same).count();
            if !old.is_empty() || !new.is_empty() {
                splices.push(Splice { old, new });
            }
        }
        splices
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::markdown::Document;

    #[test]
    fn only_what_differs_is_replaced() {
        let entries = |texts: &[(u64, &str)]| {
            texts.iter().map(|&(index, text)| (index, Document::parse(text).blocks)).collect()
        };
        let mut outline = Outline::default();
        let first = outline.update(entries(&[(5, "a\n\nb"), (FOOT, "c")]), &[]);
        let blocks: Vec<Block> = first.into_iter().flat_map(|splice| splice.new).collect();
        let splices = outline
            .update(entries(&[(4, "old"), (5, "a\n\nbb\n\nd"), (6, "e"), (FOOT, "c")]), &blocks);
        let shapes: Vec<_> =
            splices.into_iter().map(|splice| (splice.old, splice.new.len())).collect();
        assert_eq!(shapes, [(0..0, 1), (1..2, 2), (2..2, 1)]);
        assert_eq!(outline.extent(), Some((4, 4)));
    }
}
