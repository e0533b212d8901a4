use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use lumbridge_screen::{Row, Size};

use crate::*;

const SIZE: &str = "40x5";

fn numbered(lines: std::ops::Range<u64>) -> String {
    lines.map(|line| format!("line {line} {}\r\n", "ab".repeat(line as usize % 30))).collect()
}

/// About 3 MB, so three chunks and a tail.
fn recorded() -> (tempfile::TempDir, PathBuf, Recorder, String) {
    let guard = tempfile::tempdir().unwrap();
    let folder = guard.path().to_owned();
    let mut recorder = Recorder::create(folder.clone(), SIZE.parse().unwrap()).unwrap();
    let output = numbered(0..80_000);
    for piece in output.as_bytes().chunks(70_001) {
        recorder.output(piece);
    }
    for segment in recorder.take_finished() {
        segment.seal(&folder).unwrap();
    }
    assert_eq!(segments(&folder).unwrap().len(), 4);
    (guard, folder, recorder, output)
}

/// Gaps become zeros.
fn read(folder: &Path, from: u64, end: u64) -> Vec<u8> {
    let (mut reader, mut bytes) = (OutputReader::new(folder.to_owned(), from), Vec::new());
    while let Some(piece) = reader.next(end).unwrap() {
        match piece {
            Piece::Data(data) => bytes.extend(data),
            Piece::Gap(length) => bytes.resize(bytes.len() + length as usize, 0),
        }
    }
    bytes
}

fn text(folder: &Path) -> String {
    History::open(folder.to_owned(), None).unwrap().text().map(Result::unwrap).collect()
}

#[test]
fn output_and_history_come_back_whole() {
    let (_guard, folder, mut recorder, output) = recorded();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..10 {
        let from = rng.usize(..output.len());
        let end = rng.usize(from..=output.len());
        assert!(
            read(&folder, from as u64, end as u64) == output.as_bytes()[from..end],
            "{from}..{end}"
        );
    }
    assert!(text(&folder) == output.replace(" \r\n", "\n").replace('\r', ""));
    assert_eq!(Recorder::recover(folder).unwrap().screen(), recorder.screen());
}

#[test]
fn a_reader_follows_the_writer_across_a_seal() {
    let guard = tempfile::tempdir().unwrap();
    let mut recorder = Recorder::create(guard.path().into(), Size::DEFAULT).unwrap();
    let mut reader = OutputReader::new(guard.path().into(), 0);
    for round in 0..12u8 {
        let piece = vec![b'a' + round; 200_000];
        recorder.output(&piece);
        recorder
            .take_finished()
            .iter()
            .for_each(|segment| drop(segment.seal(guard.path()).unwrap()));
        let end = recorder.terminal().sequence();
        assert!(reader.next(end).unwrap() == Some(Piece::Data(piece)));
        assert_eq!(reader.next(end).unwrap(), None);
    }
}

#[test]
fn rows_are_read_and_found_by_number() {
    let (_guard, folder, ..) = recorded();
    let history = History::open(folder.clone(), Some(Default::default())).unwrap();
    let target = Target::Text(Pattern::new("^line 41234 ").unwrap());
    let row = history.find(&target, u64::MAX, true, || true).unwrap().unwrap();
    assert_eq!(history.find(&target, 0, false, || true).unwrap(), Some(row));
    assert_eq!(history.find(&target, row, true, || true).unwrap(), None);
    assert!(history.rows(row..row + 1).unwrap()[0].text().starts_with("line 41234 "));

    let mut joined = String::new();
    history
        .rows(history.bounds())
        .unwrap()
        .iter()
        .for_each(|row: &Row| row.write_line(&mut joined));
    assert!(joined.trim_end() == text(&folder).trim_end());
}

#[test]
fn search_counts_lines_across_chunks() {
    let (_guard, folder, ..) = recorded();
    let mut found = Vec::new();
    let pattern = Pattern::new(r"^line (29|79979) (ab){29}$|ab\sline").unwrap();
    let collect = |matches: Vec<Match>| {
        found.extend(matches.into_iter().map(|found| (found.line, found.text[..7].to_owned())));
        ControlFlow::Continue(())
    };
    assert!(History::open(folder, None).unwrap().search(&pattern, collect).unwrap().is_continue());
    assert_eq!(found, [(30, "line 29".into()), (79_980, "line 79".into())]);
}

#[test]
fn a_corrupt_chunk_costs_only_its_own_part() {
    let (_guard, folder, _, output) = recorded();
    let all = segments(&folder).unwrap();
    let mut bytes = fs::read(all[1].path(&folder)).unwrap();
    *bytes.iter_mut().nth_back(1000).unwrap() ^= 1;
    fs::write(all[1].path(&folder), bytes).unwrap();

    let mut expected = output.into_bytes();
    expected[all[1].sequence as usize..all[2].sequence as usize].fill(0);
    assert!(read(&folder, 0, expected.len() as u64) == expected);
    let text = text(&folder);
    assert_eq!(text.matches("[history is missing here]").count(), 1);
    assert!(text.starts_with("line 0\n") && text.contains("line 79999 "));
}

#[test]
fn every_truncation_of_the_tail_recovers_a_prefix() {
    let guard = tempfile::tempdir().unwrap();
    let folder = guard.path().to_owned();
    let mut recorder = Recorder::create(folder.clone(), SIZE.parse().unwrap()).unwrap();
    recorder.output(b"one\r\n\x1b[3");
    recorder.resize(1, Size::nearest(20, 3));
    recorder.output(b"1mtwo");
    let tail = segments(&folder).unwrap()[0].path(&folder);
    let whole = fs::read(&tail).unwrap();
    for length in 0..=whole.len() {
        segments(&folder)
            .unwrap()
            .iter()
            .for_each(|segment| fs::remove_file(segment.path(&folder)).unwrap());
        fs::write(&tail, &whole[..length]).unwrap();
        let mut recovered = Recorder::recover(folder.clone()).unwrap();
        let kept = recovered.terminal().sequence() as usize;
        assert!([0, 8, 13].contains(&kept), "{length}");
        // The keeper sends the rest again.
        let rest = &b"one\r\n\x1b[31mtwo"[kept..];
        recovered.output(rest);
        assert_eq!(read(&folder, 0, 13), b"one\r\n\x1b[31mtwo", "{length}");
        assert_eq!(text(&folder), "one\ntwo\n", "{length}");
    }
}

#[test]
fn an_unacknowledged_reply_outlives_a_checkpoint() {
    let guard = tempfile::tempdir().unwrap();
    let mut recorder = Recorder::create(guard.path().into(), Size::DEFAULT).unwrap();
    recorder.output(b"\x1b[5n\x1b[6n");
    recorder.acknowledge_replies(4);
    recorder.output(&vec![b'x'; 1 << 20]);
    recorder.output(b"x");
    assert_eq!(recorder.take_finished().len(), 1);
    let recovered = Recorder::recover(guard.path().into()).unwrap();
    let replies: Vec<_> =
        recovered.replies_after(0).map(|reply| (reply.sequence, &*reply.text)).collect();
    assert_eq!(replies, [(8, "\x1b[1;1R")]);
}

#[test]
fn failed_writes_become_a_gap_and_the_screen_goes_on() {
    let guard = tempfile::tempdir().unwrap();
    let (folder, away) = (guard.path().join("here"), guard.path().join("away"));
    fs::create_dir(&folder).unwrap();
    let mut recorder = Recorder::create(folder.clone(), Size::DEFAULT).unwrap();
    recorder.output(&vec![b'\r'; 1 << 20]);
    fs::rename(&folder, &away).unwrap();
    recorder.output(b"unstored ");
    assert!(recorder.failure().is_some());
    fs::rename(&away, &folder).unwrap();
    recorder.output(b"stored");
    assert!(recorder.failure().is_none());
    assert_eq!(read(&folder, 1 << 20, (1 << 20) + 15), b"\0\0\0\0\0\0\0\0\0stored");
    assert_eq!(text(&folder), "unstored stored\n");
}

#[test]
fn a_file_whose_name_cannot_be_counted_on_from_is_not_a_segment() {
    let most = u64::MAX;
    for name in [format!("{most}-0-0"), format!("00000001-{most}-0"), format!("00000001-0-{most}")]
    {
        let guard = tempfile::tempdir().unwrap();
        Recorder::create(guard.path().into(), Size::DEFAULT).unwrap().output(b"one ");
        fs::write(guard.path().join(name + ".journal"), "").unwrap();
        Recorder::recover(guard.path().into()).unwrap().output(b"two");
        assert_eq!(text(guard.path()), "one two\n");
    }
}

#[test]
fn a_segments_name_outranks_its_checkpoint() {
    let guard = tempfile::tempdir().unwrap();
    let folder = guard.path();
    Recorder::create(folder.into(), Size::DEFAULT).unwrap().output(b"one");
    let path = segments(folder).unwrap()[0].path(folder);
    fs::rename(path, folder.join("00000000-40-7.journal")).unwrap();
    assert_eq!(Recorder::recover(folder.into()).unwrap().terminal().sequence(), 43);
    assert_eq!(History::open(folder.into(), None).unwrap().bounds(), 7..47);
}

#[test]
fn history_from_before_an_unreadable_folder_is_still_read() {
    let guard = tempfile::tempdir().unwrap();
    let (folder, size) = (guard.path(), SIZE.parse().unwrap());
    Recorder::create(folder.into(), size).unwrap().output(b"first\r\n\n\n\n\n");
    let mut recorder = Recorder::blank(folder.into(), size);
    recorder.skip_to(11, 0);
    recorder.output(b"again");
    let history = History::open(folder.into(), None).unwrap();
    let text: String = history.text().map(Result::unwrap).collect();
    assert_eq!(text, "first\n[history is missing here]\nagain\n");
    assert_eq!(history.bounds(), 0..7);
}

#[test]
fn the_screen_is_within_bounds_when_row_numbers_start_again() {
    let guard = tempfile::tempdir().unwrap();
    let folder = guard.path();
    Recorder::blank(folder.into(), SIZE.parse().unwrap()).output(b"again");
    fs::rename(folder.join("00000000-0-0.journal"), folder.join("00000010-0-0.journal")).unwrap();
    fs::write(folder.join("00000009-500-100.journal"), "").unwrap();
    let history = History::open(folder.into(), None).unwrap();
    assert_eq!(history.bounds(), 0..5);
    assert_eq!(history.rows(0..1).unwrap()[0].text(), "again");
}
