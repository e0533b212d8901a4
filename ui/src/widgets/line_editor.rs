//! The text, cursor and selection of a one-line field. Knows no window.

use std::ops::Range;

use lumbridge_core::text::one_line;
use unicode_segmentation::UnicodeSegmentation;

/// What is typed or pasted beyond this is dropped.
const MAX_CHARS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Left,
    Right,
    WordLeft,
    WordRight,
    Start,
    End,
}

/// Positions are byte offsets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LineEditor {
    text: String,
    cursor: usize,
    anchor: usize,
}

impl LineEditor {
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
        self.text.replace_range(selection.clone(), "");
        let room = MAX_CHARS.saturating_sub(self.text.chars().count());
        let text = one_line(&text.chars().take(room).collect::<String>());
        self.text.insert_str(selection.start, &text);
        self.place(selection.start + text.len(), false);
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
            Motion::Start => 0,
            Motion::End => self.text.len(),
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
    fn a_huge_paste_becomes_one_short_line() {
        let editor = typed(&"a\nb\x1b".repeat(2_500_000));
        assert!(editor.text().starts_with("a ba b"));
        assert!(editor.text().chars().count() <= MAX_CHARS);
    }
}
