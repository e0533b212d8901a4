//! A review made ready to draw. Built off the window's thread.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use lumbridge_api::v1;
use lumbridge_core::text::is_unsafe;
use lumbridge_diff::{Sign, changed_words, counterpart, pairs, without_ending};
use unicode_width::UnicodeWidthChar;

use crate::markdown::{Highlighter, Token};

/// A longer line ends in an ellipsis.
const MAX_COLUMNS: usize = 2000;
const TAB: usize = 4;
/// A file with more changed lines starts folded.
const LONG_FILE_LINES: u32 = 3000;

pub struct Line {
    pub sign: Sign,
    pub old: u32,
    pub new: u32,
    /// Safe to shape, with spaces for tabs.
    pub text: String,
    pub columns: usize,
}

impl AsRef<str> for Line {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

impl Line {
    /// Whether it is on the old side, and its number there or on the new one.
    pub fn place(&self) -> (bool, u32) {
        if self.sign == Sign::Removed { (true, self.old) } else { (false, self.new) }
    }
}

pub type Tokens = Vec<(Range<usize>, Token)>;

/// A hunk's lines. It is kept, with its colours, for as long as the hunk stays the same.
pub struct Code {
    pub lines: Vec<Line>,
    pub pairs: Vec<(Option<usize>, Option<usize>)>,
    /// For each line, once `highlight` has run.
    pub tokens: OnceLock<Vec<Tokens>>,
    language: String,
}

impl Code {
    fn new(path: &[u8], hunk: &v1::ReviewHunk) -> Self {
        let raw: Vec<_> = hunk.parsed().lines().collect();
        let pairs = pairs(&raw.iter().map(|line| line.sign).collect::<Vec<_>>());
        let line = |line: &lumbridge_diff::Line<'_>| {
            let (text, columns) = displayed(without_ending(line.text));
            Line { sign: line.sign, old: line.old, new: line.new, text, columns }
        };
        let mut lines: Vec<Line> = raw.iter().map(line).collect();
        for (old, new) in pairs.iter().filter_map(|pair| pair.0.zip(pair.1)) {
            if old == new {
                continue;
            }
            // Without a mark, lines that differ only in how they end would look the same.
            if lines[old].text == lines[new].text {
                for index in [old, new] {
                    let mark = match raw[index] {
                        line if line.is_unended => " (no newline)",
                        line if line.text.ends_with(b"\r") => " (CRLF)",
                        _ => "",
                    };
                    lines[index].text.push_str(mark);
                    lines[index].columns += mark.len();
                }
            }
        }
        let ending = path.rsplit(|byte| b"./".contains(byte)).next().unwrap_or_default();
        let language = String::from_utf8_lossy(ending).into_owned();
        Self { lines, pairs, tokens: OnceLock::new(), language }
    }

    /// The bytes in which a line differs from the one that it replaces, or that replaces it.
    pub fn changed_words(&self, index: usize) -> Vec<Range<usize>> {
        let lines = &self.lines;
        let back = |from: usize, sign| {
            from - lines[..from].iter().rev().take_while(|line| line.sign == sign).count()
        };
        let on = |from: usize, sign| {
            from + lines[from..].iter().take_while(|line| line.sign == sign).count()
        };
        let middle = match lines[index].sign {
            Sign::Context => return Vec::new(),
            Sign::Removed => on(index, Sign::Removed),
            Sign::Added => back(index, Sign::Added),
        };
        let (old, new) = (back(middle, Sign::Removed)..middle, middle..on(middle, Sign::Added));
        let (own, others) = if index < middle { (old, new) } else { (new, old) };
        let (place, others) = (index - own.start, &lines[others]);
        // As many lines for as many are nearly always line for line, and cost no search.
        let other = if own.len() == others.len() {
            Some(place)
        } else {
            counterpart(&lines[own], place, others)
        };
        match other.map(|other| (&lines[index].text, &others[other].text)) {
            Some((old, new)) if index < middle => changed_words(old, new)[0].clone(),
            Some((new, old)) => changed_words(old, new)[1].clone(),
            None => Vec::new(),
        }
    }

    /// Slow. Each side is read as a text of its own.
    pub fn highlight(&self) {
        let highlighter = Highlighter::new();
        let mut tokens = vec![Tokens::new(); self.lines.len()];
        for own in [Sign::Removed, Sign::Added] {
            let is_on_side = |line: &Line| line.sign == own || line.sign == Sign::Context;
            let side = || self.lines.iter().enumerate().filter(|(_, line)| is_on_side(line));
            if own == Sign::Removed && side().all(|(_, line)| line.sign != own) {
                continue;
            }
            let code: String = side().flat_map(|(_, line)| [&line.text[..], "\n"]).collect();
            for ((index, _), inline) in side().zip(highlighter.lines(&code, &self.language)) {
                let runs = inline.runs.into_iter();
                tokens[index] =
                    runs.filter_map(|(bytes, format)| Some((bytes, format.token?))).collect();
            }
        }
        let _ = self.tokens.set(tokens);
    }
}

/// The text, and its width in columns. What would hide or reorder text shows as U+FFFD.
fn displayed(bytes: &[u8]) -> (String, usize) {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(4 * MAX_COLUMNS + 4)]);
    if text.len() <= MAX_COLUMNS && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return (text.to_string(), text.len());
    }
    let (mut shown, mut columns) = (String::new(), 0);
    for character in text.chars() {
        let (character, count) = match character {
            _ if columns >= MAX_COLUMNS => return (shown + "…", columns + 1),
            '\t' => (' ', TAB - columns % TAB),
            _ if is_unsafe(character) => (char::REPLACEMENT_CHARACTER, 1),
            _ => (character, 1),
        };
        shown.extend(std::iter::repeat_n(character, count));
        columns += count * character.width().unwrap_or(1);
    }
    (shown, columns)
}

/// By how many columns the later rows of a wrapped line are set in.
pub fn hang(text: &str, columns: usize) -> usize {
    (text.len() - text.trim_start_matches(' ').len() + 2).min(columns / 3)
}

/// The bytes of each row of a line that is wrapped at `columns`, after a space if one is near.
pub fn wrap(text: &str, columns: usize) -> Vec<Range<usize>> {
    let (mut rows, mut start, mut used, mut gap) = (Vec::new(), 0, 0, None);
    let later = columns - hang(text, columns);
    for (at, character) in text.char_indices() {
        let width = character.width().unwrap_or(1);
        let room = if rows.is_empty() { columns } else { later };
        if used + width > room && at > start {
            let (end, taken) = gap.take().unwrap_or((at, used));
            rows.push(start..end);
            (start, used) = (end, used - taken);
        }
        used += width;
        if matches!(character, ' ' | ',' | '.') && used * 2 > room {
            gap = Some((at + 1, used));
        }
    }
    rows.push(start..text.len());
    rows
}

#[derive(Default)]
pub struct Document {
    pub review: v1::Review,
    /// For each hunk of each file.
    pub code: Vec<Vec<Arc<Code>>>,
}

impl Document {
    pub fn new(review: v1::Review, before: &Self) -> Self {
        let mut known = HashMap::new();
        for (file, code) in before.review.files.iter().zip(&before.code) {
            for (hunk, code) in file.hunks.iter().zip(code) {
                known.insert((&file.path, hunk.old_start, hunk.new_start), (&hunk.body, code));
            }
        }
        let code = |file: &v1::ReviewFile, hunk: &v1::ReviewHunk| match known.get(&(
            &file.path,
            hunk.old_start,
            hunk.new_start,
        )) {
            Some((body, code)) if **body == hunk.body => Arc::clone(code),
            _ => Arc::new(Code::new(&file.path, hunk)),
        };
        let of_file =
            |file: &v1::ReviewFile| file.hunks.iter().map(|hunk| code(file, hunk)).collect();
        Self { code: review.files.iter().map(of_file).collect(), review }
    }
}

pub fn is_long(file: &v1::ReviewFile) -> bool {
    file.added + file.removed > LONG_FILE_LINES
}

/// A path's last part, and the folder before it.
pub fn name_and_folder(path: &[u8]) -> (String, String) {
    let path = crate::text::line(&String::from_utf8_lossy(path));
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
    (name.to_owned(), folder.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_show_and_a_huge_line_is_cut() {
        let (text, columns) = displayed("a\tb\u{202e}日\x1b".as_bytes());
        assert_eq!((&text[..], columns), ("a   b\u{fffd}日\u{fffd}", 9));
        assert!(displayed(&[b'x'; 100_000]).0.ends_with("x…"));
    }

    #[test]
    fn wrapping_loses_nothing_and_prefers_a_space() {
        let rows = |text: &'static str, columns| -> Vec<&str> {
            wrap(text, columns).into_iter().map(|bytes| &text[bytes]).collect()
        };
        assert_eq!(rows("let total = price;", 14), ["let total = ", "price;"]);
        assert_eq!(rows("日本語です", 5), ["日本", "語で", "す"]);
        assert_eq!(rows("日本", 1), ["日", "本"]);
        assert_eq!(rows("", 10), [""]);
    }
}
