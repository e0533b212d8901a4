//! However a stream is cut, and wherever the terminal is rebuilt, the result is the same.

use fastrand::Rng;
use lumbridge_screen::{Row, Screen, Size};

use super::streams::{self, Step};
use crate::{Event, Terminal};

const CASES: u64 = 500;

/// Makes state that does not show on a screen show: the saved cursor, pen, scroll region, tab
/// stops, character sets and both screens. It does not rely on what a checkpoint says of them.
const PROBE: &[u8] =
    b"m\x07\x1b\\q\x1b[3b\x1b[6n\x1b8q\x1b[6n\r\tq\tq\x1b[6n\x1b[H\x1b[6n\x1bM\x1b[99B\nq\
    \x1b[?u\x1b[<u\x1b[?u\x1b[23t\x1b[?1049lq\x1b[?u\x1b8q\x1b]4;1;?\x07";

#[derive(Debug, Default, PartialEq)]
struct Observed {
    history: Vec<Row>,
    events: Vec<Event>,
    screens: Vec<Screen>,
    checkpoints: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Feeding {
    /// Large reads, which let fast-forward work.
    Whole,
    /// Single bytes, which never do.
    Bytewise,
    /// Cut anywhere and rebuilt from a checkpoint at each cut.
    Crashing,
    /// As a live session is fed: whole, with no history kept.
    Uncaptured,
}

fn play(size: Size, steps: &[Step], feeding: Feeding, rng: &mut Rng) -> Observed {
    let mut terminal = Terminal::new(size);
    let mut observed = Observed::default();
    for step in steps.iter().chain([&Step::Output(PROBE.into())]) {
        let mut rest = match step {
            Step::Output(bytes) => &bytes[..],
            _ => &[],
        };
        loop {
            if feeding != Feeding::Uncaptured {
                terminal.capture_history();
            }
            let length = match feeding {
                Feeding::Whole | Feeding::Uncaptured => rest.len(),
                Feeding::Bytewise => 1,
                Feeding::Crashing => rng.usize(1..=rest.len() / 3 + 4),
            };
            let piece;
            (piece, rest) = rest.split_at(length.min(rest.len()));
            match step {
                Step::Output(_) => terminal.feed(piece),
                Step::Resize(size) => terminal.resize(*size),
                Step::StartOver => terminal.start_over(),
            }
            observed.history.extend(terminal.take_history());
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
    observed.history.extend(terminal.overflow_rows());
    observed
}

fn check(size: Size, steps: &[Step], rng: &mut Rng, case: &str) {
    let expected = play(size, steps, Feeding::Bytewise, rng);
    assert!(!expected.events.contains(&Event::Panicked), "{case}");
    assert_eq!(expected.screens.last().unwrap().top_row, expected.history.len() as u64, "{case}");
    for feeding in [Feeding::Whole, Feeding::Crashing, Feeding::Uncaptured] {
        let observed = play(size, steps, feeding, rng);
        assert_eq!(observed.checkpoints, expected.checkpoints, "{case}");
        assert_eq!(observed.screens, expected.screens, "{case}");
        assert_eq!(observed.events, expected.events, "{case}");
        if feeding != Feeding::Uncaptured {
            assert_eq!(observed.history, expected.history, "{case}");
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
