//! A journal gives back what was recorded. Once damaged it still opens, accounts for every byte and
//! row, and keeps what is recorded next.
//!
//! Steps in lower case are what a recorder does: `r` resizes, `s` starts over, `g` steps over a
//! gap, `z` seals, and any other is output. Then the capitals damage the last file: `F` adds a
//! record of any kind with a true checksum, `B` adds bytes and `T` cuts some off. `N` begins a file
//! with any numbers in its name, `D` deletes one, and `S` changes a value in a chunk's summary.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use lumbridge_journal::{History, OutputReader, Pattern, Piece, Recorder, Target, segments};
use lumbridge_screen::Size;
use lumbridge_terminal::Transcript;

use super::{assert_drawable, assert_whole};
use crate::{input, mutate};

const MOST_STEPS: usize = 24;
const MOST_ROWS: u64 = 1000;
const RESIZE: u8 = 3;

/// Long enough for a summary to rule a chunk out.
const WORD: &str = "word";

static PATTERN: LazyLock<Pattern> = LazyLock::new(|| Pattern::new(WORD).expect("it is fixed"));

/// Runs of output, each with its sequence.
type Runs = Vec<(u64, Vec<u8>)>;

pub fn check(input: &[u8]) {
    try_check(input).expect("a journal in a sound folder gives no error");
}

fn try_check(input: &[u8]) -> io::Result<()> {
    let guard = tempfile::tempdir()?;
    let folder = guard.path();
    let (damage, deeds): (Vec<_>, Vec<_>) = (input::steps(input).into_iter().take(MOST_STEPS))
        .partition(|(letter, _)| b"FBTNDS".contains(letter));

    let (mut recorder, mut written) =
        (Recorder::create(folder.into(), Size::nearest(10, 3))?, Runs::new());
    for (letter, body) in deeds {
        record(folder, &mut recorder, &mut written, letter, body)?;
    }
    if recorder.terminal().top_row() > MOST_ROWS {
        return Ok(());
    }
    let mut recovered = Recorder::recover(folder.into())?;
    assert_eq!(recovered.screen(), recorder.screen());
    assert_eq!(recovered.resizes(), recorder.resizes());
    assert!(recovered.replies_after(0).eq(recorder.replies_after(0)));
    assert_eq!(read(folder, 0..recorder.terminal().sequence())?, written);
    if damage.is_empty() {
        return compare_readers(folder);
    }

    for (letter, body) in damage {
        harm(folder, letter, body)?;
    }
    let mut recovered = Recorder::recover(folder.into())?;
    assert_whole(&recovered.screen());
    let end = recovered.terminal().sequence();
    read(folder, 0..end)?;
    browse(folder)?;
    recovered.output(b"ab\r\n");
    assert!(recovered.failure().is_none());
    assert_eq!(read(folder, end..end + 4)?, [(end, b"ab\r\n".to_vec())]);
    assert_eq!(Recorder::recover(folder.into())?.screen(), recovered.screen());
    Ok(())
}

fn record(
    folder: &Path,
    recorder: &mut Recorder,
    written: &mut Runs,
    letter: u8,
    body: &[u8],
) -> io::Result<()> {
    let (sequence, resizes) = (recorder.terminal().sequence(), recorder.resizes());
    match letter {
        b'r' => recorder.resize(resizes + 1, input::size(body)),
        b's' => recorder.start_over(),
        b'g' => recorder.skip_to(sequence + input::numbers::<1>(body)[0] % 100, resizes),
        b'z' => {
            for segment in recorder.take_finished() {
                segment.seal(folder)?;
            }
        }
        _ if body.is_empty() => {}
        _ => {
            recorder.output(body);
            add(written, sequence, body);
        }
    }
    Ok(())
}

fn add(runs: &mut Runs, sequence: u64, bytes: &[u8]) {
    match runs.last_mut() {
        Some((start, run)) if *start + run.len() as u64 == sequence => run.extend_from_slice(bytes),
        _ => runs.push((sequence, bytes.to_vec())),
    }
}

fn harm(folder: &Path, letter: u8, body: &[u8]) -> io::Result<()> {
    let paths: Vec<PathBuf> = segments(folder)?.iter().map(|it| it.path(folder)).collect();
    let [first, second, third] = input::numbers(body);
    if letter == b'N' {
        return fs::write(folder.join(format!("{first:08}-{second}-{third}.journal")), "");
    }
    let Some(last) = paths.last() else { return Ok(()) };
    let mut file = File::options().append(true).open(last)?;
    match (letter, body) {
        (b'D', _) => fs::remove_file(&paths[first as usize % paths.len()]),
        (b'S', _) => {
            let path = &paths[first as usize % paths.len()];
            forge_summary(&fs::read(path)?, second as u32).map_or(Ok(()), |it| fs::write(path, it))
        }
        (b'T', _) => file.set_len(file.metadata()?.len().saturating_sub(first)),
        (b'F', [kind, payload @ ..]) => {
            let mut record = [&[kind % 8], payload].concat();
            // Large screens are only slower.
            if let [RESIZE, _, _, _, _, _, _, _, _, size @ ..] = &mut record[..] {
                size.iter_mut().enumerate().for_each(|(at, byte)| *byte &= [15, 0, 0, 0][at % 4]);
            }
            let header = [record.len() as u32, crc32fast::hash(&record)].map(u32::to_le_bytes);
            file.write_all(&[header.as_flattened(), &record[..]].concat())
        }
        _ => file.write_all(body),
    }
}

/// Its frame is a magic number, a length, a checksum, a line of JSON and a filter.
fn forge_summary(chunk: &[u8], seed: u32) -> Option<Vec<u8>> {
    let (length, rest) = chunk.strip_prefix(b"P*M\x18")?.split_first_chunk()?;
    let (payload, records) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    let body = payload.get(4..)?;
    let (json, filter) = body.split_at(body.iter().position(|&byte| byte == b'\n')?);
    let body = [&mutate::json_line(json, seed)?[..], filter].concat();
    let numbers = [body.len() as u32 + 4, crc32fast::hash(&body)].map(u32::to_le_bytes);
    Some([&chunk[..4], numbers.as_flattened(), &body[..], records].concat())
}

/// Every byte is either given or said to be missing.
fn read(folder: &Path, range: Range<u64>) -> io::Result<Runs> {
    let (mut reader, mut runs) = (OutputReader::new(folder.into(), range.start), Runs::new());
    let mut sequence = range.start;
    while let Some(piece) = reader.next(range.end)? {
        let length = match piece {
            Piece::Data(bytes) => {
                add(&mut runs, sequence, &bytes);
                bytes.len() as u64
            }
            Piece::Gap(length) => length,
        };
        assert_ne!(length, 0);
        sequence += length;
    }
    assert_eq!(sequence, range.end);
    Ok(runs)
}

/// As a viewer does: a page at each end, a search, and a jump to a match.
fn browse(folder: &Path) -> io::Result<()> {
    let history = History::open(folder.into(), Some(Default::default()))?;
    let bounds = history.bounds();
    assert!(bounds.start <= history.screen().top_row, "{bounds:?} lacks the screen");
    let page = (bounds.end - bounds.start).min(50);
    for start in [bounds.start, bounds.end - page] {
        let rows = history.rows(start..start + page)?;
        assert_eq!(rows.len() as u64, page);
        rows.iter().for_each(assert_drawable);
    }
    history.text().try_for_each(|piece| piece.map(drop))?;
    search(&history)?;
    for (from, backward) in [(0, false), (u64::MAX, true)] {
        history.find(&Target::Text(PATTERN.clone()), from, backward, || true)?;
    }
    Ok(())
}

fn search(history: &History) -> io::Result<Vec<u64>> {
    let mut lines = Vec::new();
    let _ = history.search(&PATTERN, |matches| {
        lines.extend(matches.iter().map(|found| found.line));
        ControlFlow::Continue(())
    })?;
    Ok(lines)
}

/// Pages, searches and jumps each have a short way, and must agree with reading everything.
fn compare_readers(folder: &Path) -> io::Result<()> {
    let history = History::open(folder.into(), None)?;
    let rows = history.rows(history.bounds())?;
    assert_eq!(0..rows.len() as u64, history.bounds());
    let (first, end) = (rows.len() / 3, rows.len() * 2 / 3);
    assert_eq!(history.rows(first as u64..end as u64)?, rows[first..end]);

    let text = history.text().collect::<io::Result<String>>()?;
    let matching = (1..).zip(text.split('\n')).filter(|(_, line)| line.contains(WORD));
    assert_eq!(search(&history)?, matching.map(|(number, _)| number).collect::<Vec<u64>>());

    let mut all = Transcript::default();
    rows.iter().for_each(|row| all.push(row));
    let words: Vec<u64> = all.text.match_indices(WORD).map(|(at, _)| all.row_at(at)).collect();
    let from = end as u64;
    for (target, rows) in [(Target::Text(PATTERN.clone()), words), (Target::Prompt, all.prompts)] {
        let (before, after) = rows.split_at(rows.partition_point(|&row| row < from));
        assert_eq!(history.find(&target, from, true, || true)?, before.last().copied());
        assert_eq!(history.find(&target, from, false, || true)?, after.first().copied());
    }
    Ok(())
}
