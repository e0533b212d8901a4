//! The text, cursor, selection and undo history of a field. Knows no window.

use std::ops::Range;
use std::rc::Rc;

use lumbridge_core::text::one_line;
use unicode_segmentation::UnicodeSegmentation;

/// What is typed or pasted beyond this is dropped.
const MAX_CHARS: usize = 512;
/// The same for several lines. It is more than a prompt may have, so none is sent cut short.
const MAX_CHARS_IN_LINES: usize = 256 * 1024;
/// The oldest steps are forgotten once their texts come to this.
const UNDO_BYTES: usize = 4 * 1024 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Left,
    Right,
    WordLeft,
    WordRight,
    /// Of the line.
    Start,
    End,
}

/// Positions are byte offsets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LineEditor {
    text: String,
    cursor: usize,
    anchor: usize,
    has_lines: bool,
    /// Earlier and undone texts, each with its cursor.
    past: Vec<(Rc<str>, usize)>,
    future: Vec<(Rc<str>, usize)>,
    /// Where the last edit ended, if it typed part of a word. A word is undone as one.
    typed_to: Option<usize>,
}

impl LineEditor {
    pub fn with_lines() -> Self {
        Self { has_lines: true, ..Self::default() }
    }

    pub fn has_lines(&self) -> bool {
        self.has_lines
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn cursor(&self) -> usize {
        self.cursor
    }

    pub fn selection(&self) -> Range<usize> {
        self.cursor.min(self.anchor)..self.cursor.max(self.anchor)
    }

    pub fn select_all(&mut self) {
        (self.anchor, self.cursor) = (0, self.text.len());
    }

    /// Replaces the selection.
    pub fn insert(&mut self, text: &str) {
        let selection = self.selection();
        if text.is_empty() && selection.is_empty() {
            return;
        }
        let is_letter = text.chars().count() == 1 && !text.contains(char::is_whitespace);
        if !(is_letter && selection.is_empty() && self.typed_to == Some(self.cursor)) {
            self.remember();
        }
        self.text.replace_range(selection.clone(), "");
        let most = if self.has_lines { MAX_CHARS_IN_LINES } else { MAX_CHARS };
        let text: String =
            text.chars().take(most.saturating_sub(self.text.chars().count())).collect();
        let text =
            if self.has_lines { crate::text::safe(&text).into_owned() } else { one_line(&text) };
        self.text.insert_str(selection.start, &text);
        self.place(selection.start + text.len(), false);
        self.typed_to = is_letter.then_some(self.cursor);
    }

    fn remember(&mut self) {
        self.future.clear();
        self.past.push((self.text.as_str().into(), self.cursor));
        let mut bytes = 0;
        let too_old = self.past.iter().rposition(|step| {
            bytes += step.0.len() + size_of_val(step);
            bytes > UNDO_BYTES
        });
        self.past.drain(..too_old.map_or(0, |index| index + 1));
    }

    /// Undoes a step, or does an undone one `again`.
    pub fn undo(&mut self, again: bool) {
        let (from, to) = match again {
            true => (&mut self.future, &mut self.past),
            false => (&mut self.past, &mut self.future),
        };
        if let Some((text, cursor)) = from.pop() {
            to.push((self.text.as_str().into(), self.cursor));
            (self.text, self.typed_to) = (text.to_string(), None);
            self.place(cursor, false);
        }
    }

    /// Selects the word, or the run of other characters, at an offset.
    pub fn select_word(&mut self, offset: usize) {
        let mut words = self.text.split_word_bound_indices();
        if let Some((start, word)) = words.rfind(|(start, _)| *start <= offset) {
            (self.anchor, self.cursor) = (start, start + word.len());
        }
    }

    pub fn place(&mut self, offset: usize, selecting: bool) {
        self.cursor = self.text.floor_char_boundary(offset);
        if !selecting {
            self.anchor = self.cursor;
        }
    }

    pub fn go(&mut self, motion: Motion, selecting: bool) {
        let selection = self.selection();
        let collapses = !selecting && !selection.is_empty();
        let (before, after) = self.text.split_at(self.cursor);
        let offset = match motion {
            Motion::Left if collapses => selection.start,
            Motion::Right if collapses => selection.end,
            Motion::Left => before.grapheme_indices(true).next_back().map_or(0, |(at, _)| at),
            Motion::Right => self.cursor + after.graphemes(true).next().map_or(0, str::len),
            Motion::WordLeft => before.unicode_word_indices().next_back().map_or(0, |(at, _)| at),
            Motion::WordRight => {
                let word = after.unicode_word_indices().next();
                self.cursor + word.map_or(after.len(), |(at, word)| at + word.len())
            }
            Motion::Start => before.rfind('\n').map_or(0, |at| at + 1),
            Motion::End => self.cursor + after.find('\n').unwrap_or(after.len()),
        };
        self.place(offset, selecting);
    }

    /// Deletes the selection, or else what the motion passes over.
    pub fn delete(&mut self, motion: Motion) {
        if self.selection().is_empty() {
            self.go(motion, true);
        }
        self.insert("");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(text: &str) -> LineEditor {
        let mut editor = LineEditor::default();
        editor.insert(text);
        editor
    }

    #[test]
    fn deleting_takes_whole_characters_and_words() {
        let mut editor = typed("fix the login👩‍👩‍👧");
        editor.delete(Motion::Left);
        assert_eq!(editor.text(), "fix the login");
        editor.delete(Motion::WordLeft);
        assert_eq!(editor.text(), "fix the ");
        editor.go(Motion::Start, false);
        editor.delete(Motion::WordRight);
        assert_eq!((editor.text(), editor.cursor()), (" the ", 0));
    }

    #[test]
    fn typing_replaces_the_selection() {
        let mut editor = typed("old name");
        editor.go(Motion::WordLeft, true);
        editor.insert("shell");
        assert_eq!(editor.text(), "old shell");
        editor.select_all();
        editor.go(Motion::Left, false);
        assert_eq!(editor.selection(), 0..0);
    }

    #[test]
    fn words_are_undone_and_redone_whole_across_lines() {
        let mut editor = LineEditor::with_lines();
        "fix it".chars().for_each(|letter| editor.insert(&letter.to_string()));
        editor.insert("\r\nnow");
        editor.delete(Motion::Start);
        let undone = [(); 3].map(|()| {
            editor.undo(false);
            editor.text().to_owned()
        });
        assert_eq!(undone, ["fix it\nnow", "fix it", "fix "]);
        editor.undo(true);
        assert_eq!((editor.text(), editor.cursor()), ("fix it", 6));
    }

    #[test]
    fn a_huge_paste_becomes_one_short_line() {
        let editor = typed(&"a\nb\x1b".repeat(2_500_000));
        assert!(editor.text().starts_with("a ba b"));
        assert!(editor.text().chars().count() <= MAX_CHARS);
    }
}
