//! Matches a regular expression against history, line by line.

use std::io;
use std::ops::{ControlFlow, Range};

use regex::{Regex, RegexBuilder};

use crate::History;

/// A longer line is searched in parts.
const MAX_LINE_BYTES: usize = 4 * 1024 * 1024;

/// Of a longer line, only this much around the match is reported.
const MAX_REPORTED_BYTES: usize = 16 * 1024;

/// A regular expression in which `^` and `$` match at each line's ends.
#[derive(Clone, Debug)]
pub struct Pattern(pub(crate) Regex);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    /// From 1, in the history's text.
    pub line: u64,
    pub text: String,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, regex::Error> {
        RegexBuilder::new(pattern).multi_line(true).build().map(Self)
    }

    /// The lines that the first match touches.
    pub fn first_match<'a>(&self, text: &'a str) -> Option<&'a str> {
        let found = self.0.find(text)?;
        Some(excerpt(
            text,
            line_at(text, found.start()).start..line_at(text, found.end()).end,
            found.start(),
        ))
    }

    /// Each line with a match, as its index and its text.
    fn matching_lines<'a>(&self, text: &'a str) -> impl Iterator<Item = (u64, &'a str)> {
        let (mut at, mut index) = (0, 0);
        std::iter::from_fn(move || {
            while at < text.len() {
                // Searching the whole text is quicker, but a match may run over a line's end.
                let line = line_at(text, self.0.find_at(text, at)?.start());
                index += count_lines(&text[at..line.start]) + 1;
                at = line.end + 1;
                if let Some(found) =
                    self.0.find(&text[line.clone()]).filter(|_| line.start < text.len())
                {
                    return Some((
                        index - 1,
                        excerpt(text, line.clone(), line.start + found.start()),
                    ));
                }
            }
            None
        })
    }
}

fn count_lines(text: &str) -> u64 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64
}

fn line_at(text: &str, offset: usize) -> Range<usize> {
    let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    start..text[offset..].find('\n').map_or(text.len(), |at| offset + at)
}

fn excerpt(text: &str, line: Range<usize>, around: usize) -> &str {
    if line.len() <= MAX_REPORTED_BYTES {
        return &text[line];
    }
    let start =
        text.floor_char_boundary(around.saturating_sub(MAX_REPORTED_BYTES / 2).max(line.start));
    &text[start..text.floor_char_boundary((start + MAX_REPORTED_BYTES).min(line.end))]
}

impl History {
    /// Gives `found` each piece's matches, oldest first. It hears of pieces with none too, so that
    /// it can stop a search that nobody waits for.
    pub fn search(
        &self,
        pattern: &Pattern,
        mut found: impl FnMut(Vec<Match>) -> ControlFlow<()>,
    ) -> io::Result<ControlFlow<()>> {
        let (mut text, mut first_line) = (String::new(), 1);
        for piece in self.text().map(|piece| piece.map(Some)).chain([Ok(None)]) {
            let piece = piece?;
            text.push_str(piece.as_deref().unwrap_or_default());
            let flush = piece.is_none() || text.len() > MAX_LINE_BYTES;
            let end = text.rfind('\n').filter(|_| piece.is_some()).map(|at| at + 1);
            let whole = &text[..end.unwrap_or(if flush { text.len() } else { 0 })];
            let matches = pattern.matching_lines(whole);
            let matches =
                matches.map(|(index, text)| Match { line: first_line + index, text: text.into() });
            if found(matches.collect()).is_break() {
                return Ok(ControlFlow::Break(()));
            }
            first_line += count_lines(whole);
            text.drain(..whole.len());
        }
        Ok(ControlFlow::Continue(()))
    }
}
