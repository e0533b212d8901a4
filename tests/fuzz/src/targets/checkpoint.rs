//! A checkpoint is refused, or gives a terminal like any other: one that can be fed, resized, drawn
//! and saved again.
//!
//! The checkpoint comes first. After it step `r` resizes, `s` starts over, and any other is output.

use lumbridge_screen::{Screen, Size};
use lumbridge_terminal::{Event, Terminal};

use super::{assert_drawable, assert_harmless, assert_whole};
use crate::input;

/// Larger screens are only slower.
const MOST_CELLS: usize = 2000;

/// Brings out what does not show on a screen: the pens, the saved cursor, the stacks, the tab
/// stops, what REP repeats and the hidden screen.
const PROBE: &str =
    "m\x07\x1b\\\x1b[b字\u{301}\x1b8q\tq\x1b[Z\x1b[6n\x1b[23t\x1b[?u\x1b[?1049l字\n\n";

pub fn check(input: &[u8]) {
    let steps = input::steps(input);
    let Ok(mut terminal) = Terminal::restore(steps[0].1) else { return };
    if terminal.size().columns() * terminal.size().rows() > MOST_CELLS {
        return;
    }
    let saved = terminal.checkpoint();
    let mut twin = Terminal::restore(&saved).expect("it was just written");
    assert_eq!(String::from_utf8_lossy(&twin.checkpoint()), String::from_utf8_lossy(&saved));
    assert_eq!(draw(&mut twin), draw(&mut terminal));
    for &(letter, body) in steps[1..].iter().chain(&[(b'o', PROBE.as_bytes())]) {
        for terminal in [&mut terminal, &mut twin] {
            match letter {
                b'r' => terminal.resize(input::size(body)),
                b's' => terminal.start_over(),
                _ => terminal.feed(body),
            }
        }
        assert_eq!(draw(&mut twin), draw(&mut terminal));
    }
    terminal.resize(Size::nearest(3, 2));
    draw(&mut terminal);
    assert!(!terminal.take_events().contains(&Event::Panicked));
}

fn draw(terminal: &mut Terminal) -> Screen {
    let screen = terminal.screen();
    assert_whole(&screen);
    terminal.overflow_rows().iter().chain(&terminal.hidden_rows()).for_each(assert_drawable);
    assert_harmless(terminal.program_status().unwrap_or_default());
    assert!(terminal.folder().is_none_or(|folder| !folder.path.contains(char::is_control)));
    screen
}
