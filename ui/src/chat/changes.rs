//! An agent's edit as the lines of a diff.
//!
//! It has no line numbers, since agents often give only the piece of a file that they replace.

use lumbridge_api::v1;
use lumbridge_diff::{Sign, changed_words, edits, pairs};

use super::lines::MAX_LINE_BYTES;
use crate::markdown::{Block, Change, Gap, Highlighter, Kind};
use crate::text;

const CONTEXT_LINES: usize = 3;
const SKIPPED: &str = "⋯";

pub struct Diff<'a> {
    pub path: &'a str,
    pub added: usize,
    pub removed: usize,
    lines: Vec<(Sign, &'a str)>,
}

impl<'a> Diff<'a> {
    pub fn new(edit: &'a v1::AgentFileEdit) -> Self {
        let [old, new] = [edit.old_text(), &edit.new_text]
            .map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let signed =
            |sign, lines: &[&'a str]| lines.iter().map(|&line| (sign, line)).collect::<Vec<_>>();
        let mut diff = Self { path: &edit.path, added: 0, removed: 0, lines: Vec::new() };
        let mut shown = 0;
        let mut edits = edits(&old, &new).into_iter().peekable();
        while let Some(edit) = edits.next() {
            let mut from = edit.new.start.saturating_sub(CONTEXT_LINES).max(shown);
            if diff.lines.is_empty() {
                from += new[from..edit.new.start]
                    .iter()
                    .take_while(|line| line.trim().is_empty())
                    .count();
            }
            if from > shown && !diff.lines.is_empty() {
                diff.lines.push((Sign::Context, SKIPPED));
            }
            shown = (edit.new.end + CONTEXT_LINES)
                .min(edits.peek().map_or(new.len(), |next| next.new.start));
            (diff.added, diff.removed) =
                (diff.added + edit.new.len(), diff.removed + edit.old.len());
            diff.lines.extend(signed(Sign::Context, &new[from..edit.new.start]));
            diff.lines.extend(signed(Sign::Removed, &old[edit.old]));
            diff.lines.extend(signed(Sign::Added, &new[edit.new.clone()]));
            diff.lines.extend(signed(Sign::Context, &new[edit.new.end..shown]));
        }
        diff
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Its first lines.
    pub fn blocks(&self, count: usize) -> Vec<Block> {
        let (signs, texts): (Vec<_>, Vec<_>) =
            self.lines[..count].iter().map(|&(sign, line)| (sign, shown(line))).unzip();
        let mut words = vec![Vec::new(); count];
        for pair in pairs(&signs) {
            if let (Some(old), Some(new)) = pair
                && old != new
            {
                [words[old], words[new]] = changed_words(&texts[old], &texts[new]);
            }
        }
        let (code, highlighter) = (texts.join("\n") + "\n", Highlighter::new());
        let language = self.path.rsplit(['.', '/']).next().unwrap_or_default();
        let lines = highlighter.lines(&code, language).zip(signs).zip(words).enumerate();
        let block = |(at, ((text, sign), words))| {
            let change = Change { sign, words, first: at == 0, last: at + 1 == count };
            Block::new(Kind::Change(change), text, if at == 0 { Gap::Tight } else { Gap::None })
        };
        lines.map(block).collect()
    }
}

fn shown(line: &str) -> String {
    let line = line.trim_end_matches(['\n', '\r']);
    let end = line.floor_char_boundary(MAX_LINE_BYTES);
    text::safe(&line[..end]).replace('\n', "\u{fffd}") + if end < line.len() { "…" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_come_with_their_context_and_no_line_twice() {
        let old: String = (1..=20).map(|number| format!("{number}\n")).collect();
        let new_text =
            old.replace("\n2\n", "\ntwo\n").replace("\n4\n", "\n").replace("18\n", "18\nnew\n");
        let edit = v1::AgentFileEdit { path: "a".into(), old_text: Some(old), new_text };
        let diff = Diff::new(&edit);
        let line = |block: Block| match block.kind {
            Kind::Change(Change { sign: Sign::Added, .. }) => format!("+{}", block.cells[0].text),
            Kind::Change(Change { sign: Sign::Removed, .. }) => format!("-{}", block.cells[0].text),
            _ => block.cells[0].text.clone(),
        };
        let lines: Vec<_> = diff.blocks(diff.len()).into_iter().map(line).collect();
        assert_eq!(lines.join(" "), "1 -2 +two 3 -4 5 6 7 ⋯ 16 17 18 +new 19 20");
        assert_eq!((diff.added, diff.removed, diff.blocks(0).len()), (2, 2, 0));
    }
}
