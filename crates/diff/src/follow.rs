//! Finds where a line of a text has gone in a later one.

use crate::{Edit, counterpart, edits, split_lines, without_ending};

/// Each holds a line of the new text, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Same(usize),
    Edited(usize),
    /// With the line nearest to where it was.
    Gone(usize),
}

pub struct Follower<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    edits: Vec<Edit>,
}

impl<'a> Follower<'a> {
    /// Indentation and line endings do not count as edits.
    pub fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let bare = |line| without_ending(line).trim_ascii_start();
        let [old, new] =
            [old, new].map(|text| split_lines(text).into_iter().map(bare).collect::<Vec<_>>());
        Self { edits: edits(&old, &new), old, new }
    }

    /// `line` counts from 0 in the old text.
    pub fn follow(&self, line: usize) -> Fate {
        let Some(edit) = self.edits.iter().rfind(|edit| edit.old.start <= line) else {
            return Fate::Same(line);
        };
        if line >= edit.old.end {
            return Fate::Same(edit.new.end + line - edit.old.end);
        }
        let level = (edit.new.start + line - edit.old.start).min(edit.new.end);
        (self.moved(line).map(Fate::Same))
            .or_else(|| self.edited(line, edit).map(Fate::Edited))
            .unwrap_or(Fate::Gone(level.min(self.new.len().saturating_sub(1))))
    }

    /// The one place where the same line was added, if it is more than a brace or a blank.
    fn moved(&self, line: usize) -> Option<usize> {
        let text =
            Some(self.old[line]).filter(|text| text.iter().any(u8::is_ascii_alphanumeric))?;
        let added = self.edits.iter().flat_map(|edit| edit.new.clone());
        let mut same = added.filter(|&at| self.new[at] == text);
        same.next().filter(|_| same.next().is_none())
    }

    fn edited(&self, line: usize, edit: &Edit) -> Option<usize> {
        let texts = |lines: &[&'a [u8]]| -> Vec<_> {
            lines.iter().map(|line| String::from_utf8_lossy(line)).collect()
        };
        let (old, new) = (texts(&self.old[edit.old.clone()]), texts(&self.new[edit.new.clone()]));
        Some(edit.new.start + counterpart(&old, line - edit.old.start, &new)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "fn login() {\n    check(user, password);\n    log();\n    done();\n}\n";

    fn fate(new: &str) -> Fate {
        Follower::new(OLD.as_bytes(), new.as_bytes()).follow(1)
    }

    #[test]
    fn a_line_is_followed_when_it_shifts_is_indented_or_moves() {
        assert_eq!(fate(&format!("use a;\n\n{OLD}")), Fate::Same(3));
        assert_eq!(fate(&OLD.replace("    ", "\t").replace('\n', "\r\n")), Fate::Same(1));
        let moved = "fn login() {\n    log();\n    done();\n    check(user, password);\n}\n";
        assert_eq!(fate(moved), Fate::Same(3));
    }

    #[test]
    fn an_edited_line_is_found_among_new_ones() {
        let new = OLD.replace("check(user, password);", "let a = 1;\n check(user, password)?;");
        assert_eq!(fate(&new), Fate::Edited(2));
    }

    #[test]
    fn a_removed_line_leaves_its_place() {
        assert_eq!(fate(&OLD.replace("    check(user, password);\n", "")), Fate::Gone(1));
        assert_eq!(fate(""), Fate::Gone(0));
    }
}
