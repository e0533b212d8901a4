//! Finds values in bytes and text, and puts a star in place of each byte.

use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, packed};
use serde_json::Value;
use zeroize::Zeroizing;

use crate::Secret;

/// A shorter value would blot out ordinary words, and so give itself away.
pub const MIN_MASKED_BYTES: usize = 6;

/// Each line of a value that is this long is masked by itself too.
const MIN_LINE_BYTES: usize = 16;

/// Of a value that comes in many slow pieces, at most this much is shown, and never over half. It
/// is more than `https://`, which a value may share with innocent text.
const MAX_SHOWN_BYTES: usize = 12;

const STAR: u8 = b'*';

/// Clones share everything. The default one hides nothing.
#[derive(Clone, Default)]
pub struct Mask(Option<Arc<Patterns>>);

struct Patterns {
    forms: Vec<Zeroizing<String>>,
    reach: usize,
    /// Skips to the next value with vector instructions, but takes only so many patterns.
    next: Option<packed::Searcher>,
    /// Finds overlaps too, a byte at a time.
    every: AhoCorasick,
}

/// The end of some bytes, which is the start of a value.
#[derive(Clone, Copy)]
pub(crate) struct Opening {
    pub start: usize,
    /// From here on, it is more likely the value than not.
    pub telling: usize,
}

/// As it is, as a terminal sends it, and as it is inside a JSON string.
fn forms(value: &str) -> Vec<Zeroizing<String>> {
    let value = value.trim();
    let lines = value.lines().map(str::trim).filter(|line| line.len() >= MIN_LINE_BYTES);
    let mut forms = vec![Zeroizing::new(value.replace('\n', "\r\n"))];
    for text in std::iter::once(value).chain(lines) {
        let quoted = Zeroizing::new(serde_json::to_string(text).unwrap_or_default());
        let escaped = quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default();
        let ascii = escaped.encode_utf16().map(|unit| match u8::try_from(unit) {
            Ok(byte @ ..0x80) => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        });
        forms.extend([text.to_owned(), escaped.to_owned(), ascii.collect()].map(Zeroizing::new));
    }
    forms
}

fn shown_bytes(form: &str) -> usize {
    form.floor_char_boundary((form.len() / 2).min(MAX_SHOWN_BYTES))
}

/// Line ends stay, so that the rows below stay where the program thinks they are.
pub(crate) fn blot(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| !matches!(**byte, b'\r' | b'\n')).for_each(|byte| *byte = STAR);
}

/// Only whole characters are ever blotted, so nothing is lost.
fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
}

impl Patterns {
    /// Ranges that overlap are joined, so that a flood of one letter costs no more than its length.
    fn cover(&self, bytes: &[u8], within: Range<usize>) -> Vec<Range<usize>> {
        let mut covered: Vec<Range<usize>> = Vec::new();
        for found in self.every.find_overlapping_iter(Input::new(bytes).range(within)) {
            let mut range = found.range();
            while let Some(earlier) = covered.pop_if(|earlier| earlier.end >= range.start) {
                range.start = range.start.min(earlier.start);
            }
            covered.push(range);
        }
        covered
    }
}

impl Mask {
    /// Values that are too short are left out.
    pub fn new<'a>(values: impl IntoIterator<Item = &'a Secret>) -> Self {
        let values = values.into_iter().filter(|value| value.can_be_masked());
        let mut forms: Vec<_> = values.flat_map(|value| forms(value.expose())).collect();
        forms.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        forms.dedup();
        if forms.is_empty() {
            return Self(None);
        }
        let patterns = || forms.iter().map(|form| form.as_bytes());
        let reach = patterns().map(|form| form.len() - 1).max().unwrap_or(0);
        let mut next = packed::Config::new().heuristic_pattern_limits(false).builder();
        let next = next.extend(patterns()).build();
        // A DFA for a long value would take tens of megabytes.
        let every = (AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)))
            .build(patterns())
            .expect("only gigabytes of patterns overflow it");
        Self(Some(Arc::new(Patterns { forms, reach, next, every })))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn forms(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|patterns| &patterns.forms).map(|form| form.as_str())
    }

    /// How far before a byte a value that covers it can start.
    pub fn reach(&self) -> usize {
        self.0.as_ref().map_or(0, |patterns| patterns.reach)
    }

    /// Covers every value, also where they overlap.
    pub fn bytes(&self, bytes: &mut [u8]) {
        let Some(patterns) = &self.0 else { return };
        let mut covered = Vec::new();
        if let Some(next) = &patterns.next {
            let mut from = 0;
            while let Some(found) = next.find_in(&*bytes, (from..bytes.len()).into()) {
                from = bytes.len().min(found.start() + patterns.reach + 1);
                let near = found.start()..bytes.len().min(from + patterns.reach);
                covered.extend(patterns.cover(bytes, near));
            }
        } else {
            covered = patterns.cover(bytes, 0..bytes.len());
        }
        covered.into_iter().for_each(|range| blot(&mut bytes[range]));
    }

    pub(crate) fn openings<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = Opening> + 'a {
        self.forms().filter_map(|form| {
            let from = bytes.len().saturating_sub(form.len() - 1);
            let mut starts =
                memchr::memchr_iter(form.as_bytes()[0], &bytes[from..]).map(|at| from + at);
            let start = starts.find(|&start| form.as_bytes().starts_with(&bytes[start..]))?;
            Some(Opening { start, telling: start + shown_bytes(form) })
        })
    }

    /// It also covers the start of a value whose rest `continuation` has covered.
    pub fn text(&self, text: &str) -> String {
        let mut bytes = text.as_bytes().to_vec();
        self.bytes(&mut bytes);
        let mut from = 0;
        while let Some(stars) = memchr::memchr(STAR, &bytes[from..]).map(|at| from + at) {
            let count = bytes[stars..].iter().take_while(|&&byte| byte == STAR).count();
            for form in self.forms() {
                let shown = form.len().saturating_sub(count);
                if shown <= shown_bytes(form)
                    && form.get(..shown).is_some_and(|it| bytes[..stars].ends_with(it.as_bytes()))
                {
                    blot(&mut bytes[stars - shown..stars]);
                }
            }
            from = stars + count;
        }
        into_text(bytes)
    }

    /// Masks each string in it.
    pub fn json(&self, value: &mut Value) {
        match value {
            _ if self.is_empty() => {}
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.json(field)),
            _ => {}
        }
    }

    /// Masks the next piece of a streamed message. `before` is the message so far, as it was masked,
    /// so this needs no memory and a crash between two pieces changes nothing.
    pub fn continuation(&self, before: &str, more: &str) -> String {
        let before = &before.as_bytes()[before.len().saturating_sub(self.reach())..];
        let mut masked = more.as_bytes().to_vec();
        self.bytes(&mut masked);
        for form in self.forms() {
            let (shown, form) = (shown_bytes(form), form.as_bytes());
            let fits = |(index, (&seen, &wanted)): (usize, (&u8, &u8))| {
                seen == wanted || (seen == STAR && index >= shown)
            };
            for length in 1..form.len().min(before.len() + 1) {
                if !before[before.len() - length..].iter().zip(form).enumerate().all(fits) {
                    continue;
                }
                let rest = &form[length..];
                if more.as_bytes().starts_with(rest) {
                    blot(&mut masked[..rest.len()]);
                } else if rest.starts_with(more.as_bytes()) {
                    blot(&mut masked[shown.saturating_sub(length).min(more.len())..]);
                }
            }
        }
        for Opening { telling, .. } in self.openings(more.as_bytes()) {
            blot(&mut masked[telling.min(more.len())..]);
        }
        into_text(masked)
    }
}
