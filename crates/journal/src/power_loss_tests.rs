//! What a power cut can leave of a session's folder: every length of every kind of file.

use std::fs;
use std::path::Path;

use crate::*;

const PIECES: [&str; 3] = ["one\r\n\x1b[3", "1mtwo 語\r\n", "three\r\n"];

/// A segment for each piece, of which the first `sealed` are chunks.
fn recorded(sealed: usize) -> (tempfile::TempDir, Vec<Segment>) {
    let guard = tempfile::tempdir().unwrap();
    let mut recorder = Recorder::create(guard.path().into(), "20x3".parse().unwrap()).unwrap();
    for (index, piece) in PIECES.iter().enumerate() {
        if index > 0 {
            recorder.skip_to(recorder.terminal().sequence(), 0);
        }
        recorder.output(piece.as_bytes());
    }
    for segment in &recorder.take_finished()[..sealed] {
        segment.seal(guard.path()).unwrap();
    }
    let segments = segments(guard.path()).unwrap();
    assert_eq!(segments.len(), PIECES.len());
    (guard, segments)
}

/// Opens it in every way, and gives its output with `?` for each byte of a gap.
fn opened(folder: &Path) -> Vec<u8> {
    Recorder::recover(folder.to_owned()).unwrap();
    let history = History::open(folder.to_owned(), None).unwrap();
    history.rows(history.bounds()).unwrap();
    history.text().for_each(|text| drop(text.unwrap()));
    let (mut reader, mut bytes) = (OutputReader::new(folder.to_owned(), 0), Vec::new());
    while let Some(piece) = reader.next(PIECES.concat().len() as u64).unwrap() {
        match piece {
            Piece::Data(data) => bytes.extend(data),
            Piece::Gap(length) => bytes.resize(bytes.len() + length as usize, b'?'),
        }
    }
    bytes
}

fn without(lost: usize) -> Vec<u8> {
    let piece = |(index, piece): (usize, &&str)| match index == lost {
        true => vec![b'?'; piece.len()],
        false => piece.as_bytes().to_vec(),
    };
    PIECES.iter().enumerate().flat_map(piece).collect()
}

#[test]
fn every_truncation_of_a_chunk_or_a_journal_opens_and_costs_only_itself() {
    // A chunk, a journal that waits to be sealed, and the open one.
    let (guard, segments) = recorded(1);
    let folder = guard.path();
    for (index, segment) in segments.iter().enumerate() {
        let whole = fs::read(segment.path(folder)).unwrap();
        for length in 0..whole.len() {
            for left in [length, whole.len()] {
                let mut cut = whole[..length].to_vec();
                cut.resize(left, 0);
                if cut == whole {
                    continue;
                }
                fs::write(segment.path(folder), &cut).unwrap();
                assert_eq!(opened(folder), without(index), "{index} cut at {length}");
                let is_damaged = segment.verify(folder).unwrap() == Soundness::Damaged;
                assert_eq!(is_damaged, segment.is_sealed(), "{index} cut at {length}");
            }
        }
        fs::write(segment.path(folder), whole).unwrap();
        assert_eq!(segment.verify(folder).unwrap(), Soundness::Whole);
    }
}

#[test]
fn a_seal_that_is_cut_short_anywhere_loses_nothing() {
    let (guard, segments) = recorded(0);
    let (folder, journal) = (guard.path(), segments[1].path(guard.path()));
    let records = fs::read(&journal).unwrap();
    let chunk = segments[1].seal(folder).unwrap().path(folder);
    fs::write(&journal, records).unwrap();
    assert_eq!(opened(folder), PIECES.concat().as_bytes(), "with both");
    let compressed = fs::read(&chunk).unwrap();
    fs::remove_file(chunk).unwrap();
    for length in 0..=compressed.len() {
        fs::write(journal.with_extension("sealing"), &compressed[..length]).unwrap();
        assert_eq!(opened(folder), PIECES.concat().as_bytes(), "{length}");
    }
}

#[test]
fn a_changed_byte_in_a_journal_is_damage_and_not_a_tear() {
    let (guard, segments) = recorded(0);
    let path = segments[2].path(guard.path());
    let mut bytes = fs::read(&path).unwrap();
    bytes[20] ^= 1;
    fs::write(path, bytes).unwrap();
    assert_eq!(segments[2].verify(guard.path()).unwrap(), Soundness::Damaged);
}

#[test]
fn a_copy_follows_a_seal_and_leaves_out_half_a_record() {
    let (guard, segments) = recorded(0);
    let folder = guard.path();
    let chunk = segments[0].seal(folder).unwrap();
    let bytes = fs::read(chunk.path(folder)).unwrap();
    assert_eq!(segments[0].copy(folder).unwrap(), Some((chunk.clone(), bytes)));
    fs::remove_file(chunk.path(folder)).unwrap();
    assert_eq!(segments[0].copy(folder).unwrap(), None);

    let whole = fs::read(segments[2].path(folder)).unwrap();
    fs::write(segments[2].path(folder), [&whole[..], &whole[..30]].concat()).unwrap();
    assert_eq!(segments[2].copy(folder).unwrap().unwrap().1, whole);
}

#[test]
fn a_segment_is_owed_a_sync_until_it_has_one() {
    let guard = tempfile::tempdir().unwrap();
    let mut recorder = Recorder::create(guard.path().into(), "20x3".parse().unwrap()).unwrap();
    recorder.output(b"first");
    recorder.skip_to(5, 0);
    let finished = recorder.take_finished()[0].path(guard.path());
    let owed = recorder.take_unsynced().unwrap();
    assert_eq!(owed.earlier, std::slice::from_ref(&finished));
    owed.sync().unwrap();

    // A runtime that was killed may have synced none of it.
    let owed = Recorder::recover(guard.path().into()).unwrap().take_unsynced().unwrap();
    assert_eq!(owed.earlier, [finished]);
}
