//! Pages, text, searches and finds, held to an emulator that takes no short way and to a regular
//! expression that is tried on one line at a time.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use fastrand::Rng;
use lumbridge_screen::{Row, Size};
use lumbridge_terminal::Terminal;
use regex::Regex;

use crate::summary::Summary;
use crate::*;

const CASES: u64 = 60;

const WORDS: &str =
    "alpha~Beta~gamma~ERROR~kiss~\u{212a}i\u{17f}s~日本語~né~e\u{301}~42~7~ ~  ~\t~_~-";

fn pick<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    rng.choice(words.split('~').collect::<Vec<_>>()).unwrap()
}

fn output(rng: &mut Rng) -> String {
    // Each piece has few of the words, so that summaries tell segments apart.
    let words: Vec<_> = (0..rng.usize(1..5)).map(|_| pick(rng, WORDS)).collect();
    let (words, line_ends, movements) = (words.join("~"), rng.u8(0..30), rng.u8(0..3) * 2);
    let token = |rng: &mut Rng| match rng.u8(0..100) {
        roll if roll < line_ends => "\r\n",
        roll if roll < line_ends + movements => pick(
            rng,
            "\r~\x08~\x1b[2A~\x1b[3G~\x1b[2K~\x1b[2J~\x1b]133;A\x07~\x1b[?1049h~\x1b[?1049l",
        ),
        90.. => pick(rng, "\x1b[31m~\x1b[44m~\x1b[m~\x1b[K"),
        _ => pick(rng, &words),
    };
    (0..rng.usize(..250)).map(|_| token(rng)).collect()
}

fn expression(rng: &mut Rng, depth: u8) -> String {
    let part = |rng: &mut Rng| {
        let atom = match rng.u8(0..10) {
            0 if depth > 0 => {
                format!("({}|{})", expression(rng, depth - 1), expression(rng, depth - 1))
            }
            1 if depth > 0 => format!("(?i:{})", expression(rng, depth - 1)),
            2 | 3 => pick(rng, r".~\s~\w~\d~[^a]~[a-c]~(?s:.)~\n~^~$~\A~\z~\b~\B~(?-u:\s)").into(),
            _ => pick(rng, WORDS).to_owned(),
        };
        format!("(?:{atom}){}", pick(rng, "~~~~~~~?~*~+~{2}~{0,2}~+?"))
    };
    (0..rng.usize(1..4)).map(|_| part(rng)).collect()
}

/// Records many small segments, cut anywhere. Returns the plain emulator that was fed the same.
fn record(folder: &Path, rng: &mut Rng) -> Terminal {
    let size = |rng: &mut Rng| Size::nearest(rng.u32(4..30), rng.u32(1..6));
    let mut plain = Terminal::new(size(rng));
    let mut recorder = Recorder::create(folder.into(), plain.size()).unwrap();
    plain.take_no_shortcuts();
    plain.capture_history();
    for _ in 0..rng.usize(1..9) {
        let bytes = output(rng).into_bytes();
        let (before, after) = bytes.split_at(rng.usize(..=bytes.len()));
        recorder.output(before);
        recorder.skip_to(recorder.terminal().sequence(), recorder.resizes());
        plain.feed(before);
        plain.skip_to(plain.sequence());
        recorder.output(after);
        plain.feed(after);
        if rng.u8(0..8) == 0 {
            plain.resize(size(rng));
            recorder.resize(recorder.resizes() + 1, plain.size());
        }
    }
    let mut packer = Packer::default();
    for segment in recorder.take_finished() {
        match rng.u8(0..6) {
            0 => {}
            1 => drop_summary(folder, segment.seal(folder).unwrap()),
            _ => drop(segment.seal_with(folder, &mut packer).unwrap()),
        }
    }
    plain
}

/// Leaves the chunk as a release without summaries wrote it.
fn drop_summary(folder: &Path, chunk: Segment) {
    let bytes = fs::read(chunk.path(folder)).unwrap();
    let bare = Summary::skip(&bytes);
    // Such a release reads the new chunk, too.
    assert_eq!(zstd::decode_all(&bytes[..]).unwrap(), zstd::decode_all(bare).unwrap());
    fs::remove_file(chunk.path(folder)).unwrap();
    let hash = hex::encode(ring::digest::digest(&ring::digest::SHA256, bare));
    fs::write(Segment { hash: Some(hash), ..chunk }.path(folder), bare).unwrap();
}

fn search(history: &History, pattern: &str) -> Vec<(u64, String)> {
    let mut all = Vec::new();
    let collect = |matches: Vec<Match>| {
        all.extend(matches.into_iter().map(|found| (found.line, found.text)));
        ControlFlow::Continue(())
    };
    assert!(history.search(&Pattern::new(pattern).unwrap(), collect).unwrap().is_continue());
    all
}

/// The row of each match's start.
fn starts(rows: &[Row], regex: &Regex) -> Vec<u64> {
    let (mut found, mut number) = (Vec::new(), 0);
    for line in rows.split_inclusive(|row| !row.wrapped) {
        let (mut text, mut offsets) = (String::new(), Vec::new());
        for row in line {
            offsets.push(text.len());
            row.write_text(&mut text);
        }
        let row_of = |at| number + offsets.partition_point(|&offset| offset <= at) as u64 - 1;
        found.extend(regex.find_iter(&text).map(|hit| row_of(hit.start())));
        number += line.len() as u64;
    }
    found
}

fn check_find(history: &History, target: &Target, starts: &[u64], rng: &mut Rng, case: &str) {
    let from = rng.u64(..=history.bounds().end);
    let (before, after) = starts.split_at(starts.partition_point(|&row| row < from));
    for (backward, expected) in [(true, before.last()), (false, after.first())] {
        let found = history.find(target, from, backward, || true).unwrap();
        assert_eq!(found.as_ref(), expected, "{case}, from {from}, backward {backward}");
    }
}

#[test]
fn every_way_of_reading_agrees_with_plain_emulation() {
    for seed in 0..CASES {
        let (mut rng, folder) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let mut plain = record(folder.path(), &mut rng);
        let history = History::open(folder.path().into(), None).unwrap();
        let mut rows = [plain.take_history(), plain.overflow_rows()].concat();
        let mut text = String::new();
        rows.iter().for_each(|row| row.write_line(&mut text));
        rows.extend(plain.screen().rows.iter().map(|row| (**row).clone()));

        assert_eq!(history.rows(history.bounds()).unwrap(), rows, "seed {seed}");
        for _ in 0..4 {
            let first = rng.usize(..=rows.len());
            let end = rng.usize(first..=rows.len().min(first + 20));
            let page = history.rows(first as u64..end as u64).unwrap();
            assert_eq!(page, rows[first..end], "seed {seed}");
        }
        let all: String = history.text().map(Result::unwrap).collect();
        assert!(all.starts_with(&text), "seed {seed}");

        let prompts: Vec<_> =
            (0..).zip(&rows).filter(|row| row.1.prompt).map(|row| row.0).collect();
        check_find(&history, &Target::Prompt, &prompts, &mut rng, &format!("seed {seed}"));
        for _ in 0..8 {
            let pattern = expression(&mut rng, 2);
            let (regex, case) = (Regex::new(&pattern).unwrap(), format!("seed {seed}, {pattern}"));
            let lines = (1..).zip(all.lines().map(String::from));
            let expected: Vec<_> = lines.filter(|(_, line)| regex.is_match(line)).collect();
            assert_eq!(search(&history, &pattern), expected, "{case}");
            let target = Target::Text(Pattern::new(&pattern).unwrap());
            check_find(&history, &target, &starts(&rows, &regex), &mut rng, &case);
        }
    }
}

#[test]
fn a_filter_never_hides_a_match_and_mostly_tells_when_there_is_none() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..400 {
        let pattern = expression(&mut rng, 2);
        let (regex, need) = (Regex::new(&pattern).unwrap(), Pattern::new(&pattern).unwrap().need);
        let lines = (0..200).map(|_| (0..6).map(|_| pick(&mut rng, WORDS)).collect::<String>());
        for line in lines.filter(|line| regex.is_match(line)).take(2) {
            assert!(need.may_be_in(&grams::filter(&line)), "{pattern} in {line}");
        }
    }
    let filter = grams::filter("compiling src/auth.rs took 42 ms");
    for pattern in ["panicked", "(?i)segmentation", r"^\w+ (refused|denied)\b", r"\d+ warnings?"] {
        assert!(!Pattern::new(pattern).unwrap().need.may_be_in(&filter), "{pattern}");
    }
}

/// Eight chunks of a hundred lines, each with a word of its own.
fn chunks(folder: &Path) -> Vec<Segment> {
    let mut recorder = Recorder::create(folder.into(), Size::nearest(20, 1)).unwrap();
    for word in ["zero", "first", "second", "third", "fourth", "fifth", "sixth", "seventh"] {
        recorder.output(format!("{word}\r\n").repeat(100).as_bytes());
        recorder.skip_to(recorder.terminal().sequence(), 0);
    }
    recorder.take_finished().iter().map(|segment| segment.seal(folder).unwrap()).collect()
}

#[test]
fn a_chunk_is_passed_by_on_its_summary_and_played_if_that_is_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let path = chunks(folder.path())[2].path(folder.path());
    let history = History::open(folder.path().into(), None).unwrap();
    let whole = fs::read(&path).unwrap();
    let summary = whole.len() - Summary::skip(&whole).len();
    for length in 0..whole.len() {
        fs::write(&path, &whole[..length]).unwrap();
        // Played, the damaged chunk is one line. Passed by, it is still its hundred.
        let line = if length < summary { 202 } else { 301 };
        assert_eq!(search(&history, "third")[0].0, line, "{length}");
    }
}

#[test]
fn a_flipped_bit_in_a_summary_costs_no_line() {
    let folder = tempfile::tempdir().unwrap();
    let path = chunks(folder.path())[2].path(folder.path());
    let history = History::open(folder.path().into(), None).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    bytes[20] ^= 1;
    fs::write(&path, bytes).unwrap();
    assert_eq!(search(&history, "second").len(), 100);
}

#[test]
fn a_search_stops_when_it_is_told_to() {
    let folder = tempfile::tempdir().unwrap();
    chunks(folder.path());
    let history = History::open(folder.path().into(), None).unwrap();
    let (pattern, mut calls) = (Pattern::new("seventh").unwrap(), 0);
    let stop = |_| {
        calls += 1;
        ControlFlow::Break(())
    };
    assert!(history.search(&pattern, stop).unwrap().is_break());
    assert_eq!(calls, 1);
    assert_eq!(history.find(&Target::Text(pattern), 0, false, || false).unwrap(), None);
}
