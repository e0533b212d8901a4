//! The link's preamble: the same markers, noise and refusal however it is cut, none past its limit,
//! and nothing that could harm a terminal.

use lumbridge_remote::marker::{MAX_PREAMBLE_BYTES, Marker, Scanner};
use lumbridge_remote::platform::Platform;
use lumbridge_remote::{Cause, Heard};

use super::assert_harmless;
use crate::input;

#[derive(Debug, Default, PartialEq)]
struct Seen {
    /// Each with where it ends.
    markers: Vec<(Marker, usize)>,
    refusal: Option<Cause>,
    noise: String,
}

pub fn check(input: &[u8]) {
    let whole = scan([input].into_iter());
    assert_eq!(scan(input::pieces(input, 40)), whole);
    if input.len() < 8192 {
        assert_eq!(scan(input.chunks(1)), whole);
    }
    assert!(whole.markers.last().is_none_or(|(_, end)| *end <= MAX_PREAMBLE_BYTES));
    for (marker, _) in whole.markers.iter().take(50) {
        match marker {
            Marker::Failed(problem) => {
                problem.message.split('\n').for_each(assert_harmless);
                problem.hint.iter().flat_map(|it| it.split('\n')).for_each(assert_harmless);
            }
            Marker::Shell(system) => assert_harmless(&Platform::from_uname(system).to_string()),
            _ => {}
        }
        // A longer line is cut short.
        let line = marker.line();
        if line.len() < 4096 {
            assert_eq!(scan([line.as_bytes()].into_iter()).markers, [(marker.clone(), line.len())]);
        }
    }
    whole.noise.split('\n').for_each(assert_harmless);
    let heard = Heard { errors: whole.noise, ..Heard::default() };
    for status in [Some(1), Some(255), None] {
        assert_harmless(&heard.ended(status).message);
    }
}

fn scan<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> Seen {
    let (mut scanner, mut seen, mut position) = (Scanner::default(), Seen::default(), 0);
    for mut piece in pieces {
        while !piece.is_empty() {
            let (marker, used) = match scanner.scan(piece) {
                Ok(scanned) => scanned,
                Err(fault) => return Seen { refusal: Some(fault.cause), ..seen },
            };
            assert_ne!(used, 0);
            (piece, position) = (&piece[used..], position + used);
            seen.markers.extend(marker.map(|marker| (marker, position)));
        }
    }
    Seen { noise: scanner.noise(), ..seen }
}
