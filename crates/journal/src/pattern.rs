//! A regular expression, made ready to search many lines at once.

use std::ops::Range;

use regex::{Regex, RegexBuilder};
use regex_automata::{Input, meta};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{
    Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look,
    Repetition,
};

use crate::grams::Need;

/// Of a longer line, only this much around the match is reported.
const MAX_REPORTED_BYTES: usize = 16 * 1024;

/// A regular expression in which `^` and `$` match at each line's ends.
#[derive(Clone, Debug)]
pub struct Pattern {
    across_lines: Regex,
    /// Finds in a whole text just what the other finds in each line alone.
    within_lines: meta::Regex,
    pub(crate) need: Need,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, regex::Error> {
        let across_lines = RegexBuilder::new(pattern).multi_line(true).build()?;
        let invalid = |error: &dyn ToString| regex::Error::Syntax(error.to_string());
        let parsed = ParserBuilder::new().multi_line(true).build().parse(pattern);
        let expression = confine(parsed.map_err(|error| invalid(&error))?);
        let built = meta::Builder::new().build_from_hir(&expression);
        let within_lines = built.map_err(|error| invalid(&error))?;
        Ok(Self { across_lines, within_lines, need: Need::of(&expression) })
    }

    /// The lines that the first match touches.
    pub fn first_match<'a>(&self, text: &'a str) -> Option<&'a str> {
        let found = self.across_lines.find(text)?;
        let lines = line_at(text, found.start()).start..line_at(text, found.end()).end;
        Some(excerpt(text, lines, found.start()))
    }

    /// Where each match starts, from the line that begins at `start`.
    pub(crate) fn starts(&self, text: &str, start: usize) -> impl Iterator<Item = usize> {
        let found = self.within_lines.find_iter(Input::new(text).range(start..));
        // After the last line end there is no line.
        found.map(|found| found.start()).filter(move |&at| at < text.len())
    }

    /// Each line with a match, as its index and its text.
    pub(crate) fn matching_lines<'a>(&self, text: &'a str) -> impl Iterator<Item = (u64, &'a str)> {
        let (mut at, mut lines) = (0, 0);
        std::iter::from_fn(move || {
            let rest = (at < text.len()).then(|| Input::new(text).range(at..))?;
            let start = self.within_lines.find(rest)?.start();
            let line = Some(line_at(text, start)).filter(|line| line.start < text.len())?;
            lines +=
                memchr::memchr_iter(b'\n', &text.as_bytes()[at..line.start]).count() as u64 + 1;
            at = line.end + 1;
            Some((lines - 1, excerpt(text, line, start)))
        })
    }
}

/// Makes an expression unable to match a line end, and take each line for the whole text.
fn confine(expression: Hir) -> Hir {
    match expression.into_kind() {
        HirKind::Empty => Hir::empty(),
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => Hir::fail(),
        HirKind::Literal(literal) => Hir::literal(literal.0),
        HirKind::Class(mut class) => {
            match &mut class {
                Class::Unicode(class) => {
                    class.difference(&ClassUnicode::new([ClassUnicodeRange::new('\n', '\n')]));
                }
                Class::Bytes(class) => {
                    class.difference(&ClassBytes::new([ClassBytesRange::new(b'\n', b'\n')]));
                }
            }
            Hir::class(class)
        }
        HirKind::Look(Look::Start) => Hir::look(Look::StartLF),
        HirKind::Look(Look::End) => Hir::look(Look::EndLF),
        HirKind::Look(look) => Hir::look(look),
        HirKind::Repetition(repeated) => {
            Hir::repetition(Repetition { sub: Box::new(confine(*repeated.sub)), ..repeated })
        }
        HirKind::Capture(group) => confine(*group.sub),
        HirKind::Concat(parts) => Hir::concat(parts.into_iter().map(confine).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.into_iter().map(confine).collect()),
    }
}

fn line_at(text: &str, offset: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(offset);
    let start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
    start..offset + memchr::memchr(b'\n', after).unwrap_or(after.len())
}

fn excerpt(text: &str, line: Range<usize>, around: usize) -> &str {
    if line.len() <= MAX_REPORTED_BYTES {
        return &text[line];
    }
    let start =
        text.floor_char_boundary(around.saturating_sub(MAX_REPORTED_BYTES / 2).max(line.start));
    &text[start..text.floor_char_boundary((start + MAX_REPORTED_BYTES).min(line.end))]
}
