//! Orders entries by how well they match, what was picked before, and what is near.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use lumbridge_api::v1::Pick;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use unicode_segmentation::UnicodeSegmentation;

use super::Entry;

/// A source that takes longer over one keystroke is left out of that keystroke's results.
const SOURCE_BUDGET: Duration = Duration::from_millis(25);

/// Bonuses, on the matcher's scale, where one more matched letter is worth about 25.
const SAME_QUERY: i32 = 80;
const MOST_RECENT: i32 = 30;
const PER_DOUBLING: i32 = 8;

/// An entry's own bias, on the same scale.
pub const FIRST: i32 = 1000;
pub const IN_PROJECT: i32 = 16;
pub const NEAR: i32 = 6;
pub const SELDOM: i32 = -12;

/// The matcher gives a run of letters about 26 each. Far below that they are only scattered.
const LEAST_PER_LETTER: u32 = 20;
const RUN_PER_LETTER: u32 = 28;
/// A shorter query has not yet said which word it means.
const LEAST_FOR_SYNONYM: u32 = 3;

pub struct Ranker<'a> {
    query: String,
    pattern: Pattern,
    matcher: Matcher,
    /// Each with its place among the recent.
    picks: HashMap<&'a str, (usize, &'a Pick)>,
    scored: Vec<(i32, Entry)>,
}

impl<'a> Ranker<'a> {
    pub fn new(query: &str, picks: &'a [Pick]) -> Self {
        let mut config = Config::DEFAULT;
        config.prefer_prefix = true;
        Self {
            query: query.to_lowercase(),
            pattern: Pattern::new(
                query,
                CaseMatching::Ignore,
                Normalization::Smart,
                AtomKind::Fuzzy,
            ),
            matcher: Matcher::new(config),
            picks: picks.iter().enumerate().map(|found| (&found.1.entry[..], found)).collect(),
            scored: Vec::new(),
        }
    }

    /// Adds a source's matches, or none of them if `elapsed` passes the budget meanwhile.
    pub fn add(&mut self, source: impl Iterator<Item = Entry>, elapsed: impl Fn() -> Duration) {
        let before = self.scored.len();
        for mut entry in source {
            if elapsed() > SOURCE_BUDGET {
                return self.scored.truncate(before);
            }
            if let Some(score) = self.matching(&mut entry) {
                self.scored.push((score + entry.bias + self.learned(&entry), entry));
            }
        }
    }

    /// The best first. Equals keep the order of their sources.
    pub fn finish(mut self) -> Vec<Entry> {
        self.scored.sort_by_key(|(score, _)| -score);
        self.scored.into_iter().map(|(_, entry)| entry).collect()
    }

    fn matching(&mut self, entry: &mut Entry) -> Option<i32> {
        let letters = self.query.chars().filter(|letter| !letter.is_whitespace()).count() as u32;
        if letters == 0 {
            return Some(0);
        }
        let is_close = |score: &u32| *score >= letters * LEAST_PER_LETTER;
        let (mut buffer, mut indices) = (Vec::new(), Vec::new());
        let title = Utf32Str::new(&entry.title, &mut buffer);
        if let Some(score) =
            self.pattern.indices(title, &mut self.matcher, &mut indices).filter(is_close)
        {
            entry.matched = byte_ranges(&entry.title, &indices);
            return Some(score as i32);
        }
        // What is not highlighted must match letter for letter, or it looks like no match at all.
        let is_within = |other: &str| {
            let both = format!("{} {other}", entry.title).to_lowercase();
            self.query.split_whitespace().all(|word| both.contains(word))
        };
        let run = (letters * RUN_PER_LETTER) as i32;
        if letters >= LEAST_FOR_SYNONYM && !entry.synonyms.is_empty() && is_within(entry.synonyms) {
            return Some(run);
        }
        is_within(&entry.detail).then_some(run / 2)
    }

    fn learned(&self, entry: &Entry) -> i32 {
        let Some(&(place, pick)) = self.picks.get(&entry.key[..]) else { return 0 };
        let is_same_query =
            !self.query.is_empty() && pick.query.to_lowercase().starts_with(&self.query);
        MOST_RECENT * 3 / (3 + place as i32)
            + PER_DOUBLING * (pick.count.min(63) + 1).ilog2() as i32
            + if is_same_query { SAME_QUERY } else { 0 }
    }
}

/// The matcher counts in graphemes.
fn byte_ranges(text: &str, indices: &[u32]) -> Vec<Range<usize>> {
    (text.grapheme_indices(true).zip(0..))
        .filter(|(_, index)| indices.contains(index))
        .map(|((start, grapheme), _)| start..start + grapheme.len())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(titles: &[&str]) -> std::vec::IntoIter<Entry> {
        let entry = |title: &&str| Entry {
            key: (*title).into(),
            title: (*title).into(),
            ..Entry::default()
        };
        titles.iter().map(entry).collect::<Vec<_>>().into_iter()
    }

    fn ranked(query: &str, picks: &[Pick]) -> Vec<String> {
        let mut ranker = Ranker::new(query, picks);
        ranker.add(
            entries(&["Split right", "Split down", "Scroll to top", "Copy"]),
            Duration::default,
        );
        ranker.finish().into_iter().map(|entry| entry.title).collect()
    }

    fn pick(entry: &str, count: u32, query: &str) -> Pick {
        Pick { entry: entry.into(), count, query: query.into() }
    }

    #[test]
    fn words_match_in_any_order_and_case() {
        assert_eq!(ranked("DOWN spl", &[]), ["Split down"]);
        assert_eq!(ranked("zzz", &[]), [""; 0]);
        assert_eq!(ranked("", &[]).len(), 4);
    }

    #[test]
    fn what_was_picked_rises_but_must_still_match() {
        assert_eq!(ranked("split", &[])[0], "Split right");
        assert_eq!(ranked("split", &[pick("Split down", 1, "")])[0], "Split down");
        assert_eq!(
            ranked("", &[pick("Split down", 1, ""), pick("Copy", 9, "")])[..2],
            ["Copy", "Split down"]
        );
        let picks =
            [pick("Split down", 50, "down"), pick("Scroll to top", 1, "sc"), pick("Copy", 99, "s")];
        assert_eq!(ranked("s", &picks), ["Scroll to top", "Split down", "Split right"]);
    }

    #[test]
    fn a_synonym_finds_its_command_and_scattered_letters_do_not() {
        let found = |query| {
            let mut ranker = Ranker::new(query, &[]);
            let new = Entry { title: "New terminal".into(), synonyms: "tab", ..Entry::default() };
            let others = entries(&["Select panel below", "Colour scheme: dark"]);
            ranker.add(others.chain([new]), Duration::default);
            ranker.finish().into_iter().map(|entry| entry.title).collect::<Vec<_>>()
        };
        assert_eq!(found("new tab"), ["New terminal"]);
        assert_eq!(found("nwterm"), ["New terminal"]);
        assert_eq!(found("clear"), [""; 0]);
    }

    #[test]
    fn a_slow_source_is_dropped_whole_and_costs_no_other() {
        let mut ranker = Ranker::new("", &[]);
        let ticks = std::cell::Cell::new(0);
        let clock = || Duration::from_millis(10 * ticks.replace(ticks.get() + 1));
        ranker.add(entries(&["quick"]), Duration::default);
        ranker.add(entries(&["a", "b", "c", "d"]), clock);
        assert_eq!(ranker.finish().len(), 1);
    }

    #[test]
    fn matches_are_marked_in_bytes() {
        let mut ranker = Ranker::new("log", &[]);
        ranker.add(entries(&["日本 log"]), Duration::default);
        assert_eq!(ranker.finish()[0].matched, [7..8, 8..9, 9..10]);
    }
}
