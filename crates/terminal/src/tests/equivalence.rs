//! However a stream is cut, wherever the terminal is rebuilt, and whichever short ways it takes, the
//! result is the same.

use fastrand::Rng;
use lumbridge_screen::{Row, Screen, Size};
use unicode_width::UnicodeWidthChar;

use super::streams::{self, Step};
use crate::emulator::state::State;
use crate::emulator::{Emulator, Grids};
use crate::{Event, Terminal, Transcript, fast_forward, lexer};

const CASES: u64 = 500;

/// Makes state that does not show on a screen show: the saved cursor, pen, scroll region, tab
/// stops, character sets and both screens. It does not rely on what a checkpoint says of them.
const PROBE: &[u8] =
    b"m\x07\x1b\\q\x1b[3b\x1b[6n\x1b8q\x1b[6n\r\tq\tq\x1b[6n\x1b[H\x1b[6n\x1bM\x1b[99B\nq\
    \x1b[?u\x1b[<u\x1b[?u\x1b[23t\x1b[?1049lq\x1b[?u\x1b8q\x1b]4;1;?\x07";

#[derive(Debug, Default, PartialEq)]
struct Observed {
    history: Vec<Row>,
    text: Transcript,
    events: Vec<Event>,
    screens: Vec<Screen>,
    checkpoints: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Feeding {
    /// Single bytes, each through the scanner and the parser. The others are held to this.
    Plain,
    /// Large reads, with every row kept.
    Whole,
    /// Cut anywhere and rebuilt from a checkpoint at each cut.
    Crashing,
    /// As a live session is fed: whole, with no history kept.
    Uncaptured,
    /// As a search is: whole, with only text kept.
    Text,
    /// As a page of history is: whole, with only the rows between these kept.
    Page(u64, u64),
}

fn play(size: Size, steps: &[Step], feeding: Feeding, rng: &mut Rng) -> Observed {
    let mut terminal = Terminal::new(size);
    if feeding == Feeding::Plain {
        terminal.take_no_shortcuts();
    }
    let mut observed = Observed::default();
    for step in steps.iter().chain([&Step::Output(PROBE.into())]) {
        let mut rest = match step {
            Step::Output(bytes) => &bytes[..],
            _ => &[],
        };
        loop {
            match feeding {
                Feeding::Uncaptured => {}
                Feeding::Text => terminal.capture_text(),
                Feeding::Page(first, end) => terminal.capture_rows(first..end),
                _ => terminal.capture_history(),
            }
            let length = match feeding {
                Feeding::Plain => 1,
                Feeding::Crashing => rng.usize(1..=rest.len() / 3 + 4),
                _ => rest.len(),
            };
            let piece;
            (piece, rest) = rest.split_at(length.min(rest.len()));
            match step {
                Step::Output(_) => terminal.feed(piece),
                Step::Resize(size) => terminal.resize(*size),
                Step::StartOver => terminal.start_over(),
            }
            observed.history.extend(terminal.take_history());
            observed.text.append(&terminal.take_text());
            observed.events.extend(terminal.take_events());
            if feeding == Feeding::Crashing {
                terminal = Terminal::restore(&terminal.checkpoint()).unwrap();
            } else if rng.u8(0..8) == 0 {
                // A row that changes after this must be noticed.
                terminal.screen();
            }
            if rest.is_empty() {
                break;
            }
        }
        observed.screens.push(terminal.screen());
        observed.checkpoints.push(String::from_utf8(terminal.checkpoint()).unwrap());
    }
    for (number, row) in (terminal.top_row()..).zip(terminal.overflow_rows()) {
        match feeding {
            Feeding::Text => observed.text.push(&row),
            Feeding::Page(first, end) if !(first..end).contains(&number) => {}
            _ => observed.history.push(row),
        }
    }
    observed
}

fn check(size: Size, steps: &[Step], rng: &mut Rng, case: &str) {
    let expected = play(size, steps, Feeding::Plain, rng);
    assert!(!expected.events.contains(&Event::Panicked), "{case}");
    assert_eq!(expected.screens.last().unwrap().top_row, expected.history.len() as u64, "{case}");
    let mut text = Transcript::default();
    expected.history.iter().for_each(|row| text.push(row));
    let first = rng.usize(..=expected.history.len());
    let end = rng.usize(first..=expected.history.len().min(first + 30));
    let page = Feeding::Page(first as u64, end as u64);
    for feeding in [Feeding::Whole, Feeding::Crashing, Feeding::Uncaptured, Feeding::Text, page] {
        let case = format!("{case}, {feeding:?}");
        let observed = play(size, steps, feeding, rng);
        assert_eq!(observed.checkpoints, expected.checkpoints, "{case}");
        assert_eq!(observed.screens, expected.screens, "{case}");
        assert_eq!(observed.events, expected.events, "{case}");
        match feeding {
            Feeding::Uncaptured => {}
            Feeding::Text => assert_eq!(observed.text, text, "{case}"),
            Feeding::Page(..) => {
                assert_eq!(observed.history, expected.history[first..end], "{case}")
            }
            _ => assert_eq!(observed.history, expected.history, "{case}"),
        }
    }
}

#[test]
fn generated_streams_survive_any_cut() {
    for seed in 0..CASES {
        let mut rng = Rng::with_seed(seed);
        let (size, steps) = (streams::size(&mut rng), streams::generate(&mut rng));
        check(size, &steps, &mut rng, &format!("seed {seed}"));
    }
}

#[test]
fn floods_come_out_the_same_when_they_are_skipped() {
    for seed in 0..CASES / 2 {
        let mut rng = Rng::with_seed(seed);
        let (size, steps) = (streams::size(&mut rng), streams::floods(&mut rng));
        check(size, &steps, &mut rng, &format!("seed {seed}"));
    }
}

/// Without this, the tests above would pass with no fast-forward at all.
#[test]
fn every_kind_of_flood_is_skipped() {
    let lines =
        ["plain\r\n", "a\tb\r\n", "日本語 e\u{301}\r\n", "\x1b[41mred\x1b[K\r\n", "endless"];
    for line in lines {
        let size = Size::nearest(20, 5);
        let mut emulator = Emulator::new(size, Grids::blank(size), State::new(size));
        emulator.text("\n\n\n\n");
        let flood = line.repeat(1000);
        let outcome = fast_forward::skip(&mut emulator, flood.as_bytes(), &mut Default::default());
        assert!(outcome.skipped > flood.len() - 120, "{line:?}");
    }
}

#[test]
fn the_lexer_reads_text_as_the_standard_library_does() {
    let mut rng = Rng::with_seed(1);
    let edges = b"\x00\x1f ~\x7f\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5\xff";
    for _ in 0..100_000 {
        let (plain, most) = (rng.usize(..20), rng.usize(..24));
        let mut bytes = vec![b'a'; plain];
        bytes.extend((0..rng.usize(..10)).map(|_| edges[rng.usize(..edges.len())]));
        let expected = bytes.iter().take(most).take_while(|byte| (b' '..=b'~').contains(byte));
        assert_eq!(lexer::printable(&bytes, most).len(), expected.count(), "{bytes:?}");
        let first =
            bytes[plain..].utf8_chunks().next().and_then(|part| part.valid().chars().next());
        assert_eq!(
            lexer::character(&bytes[plain..]).map(|(character, _)| character),
            first.filter(|&character| character >= '\u{a0}'),
            "{bytes:?}"
        );
    }
}

#[test]
fn the_lexer_knows_each_width() {
    for character in '\u{80}'..super::FAULT {
        let read = lexer::character(character.encode_utf8(&mut [0; 4]).as_bytes());
        assert_eq!(read, character.width().map(|width| (character, width.min(2))));
    }
}

#[test]
fn recordings_survive_any_cut() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/recordings");
    let mut played = 0;
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "raw") {
            continue;
        }
        let bytes = std::fs::read(&path).unwrap();
        let steps: Vec<Step> = bytes.chunks(1500).map(|piece| Step::Output(piece.into())).collect();
        for seed in 0..3 {
            let case = format!("{}, seed {seed}", path.display());
            check(Size::nearest(80, 24), &steps, &mut Rng::with_seed(seed), &case);
        }
        played += 1;
    }
    assert!(played >= 4, "only {played} recordings");
}

#[test]
fn a_damaged_checkpoint_is_refused_or_harmless() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let size = streams::size(&mut rng);
        let played = play(size, &streams::generate(&mut rng), Feeding::Whole, &mut rng);
        let mut bytes = played.checkpoints[0].clone().into_bytes();
        for byte in bytes.iter_mut().filter(|byte| byte.is_ascii_digit() && rng.u8(0..20) == 0) {
            *byte = b'9';
        }
        if let Ok(mut terminal) = Terminal::restore(&bytes) {
            terminal.feed(PROBE);
            assert!(!terminal.take_events().contains(&Event::Panicked), "seed {seed}");
            assert_eq!(terminal.screen().rows.len(), terminal.size().rows());
        }
    }
}
