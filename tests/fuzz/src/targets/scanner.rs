//! The escape scanner and the terminal behind it: the same whether output comes byte by byte with no
//! shortcuts, whole, or in pieces with a checkpoint restored between them, and whatever is kept.
//!
//! Step `r` resizes and `s` starts over. Any other is output.

use lumbridge_screen::{Row, Screen, Size};
use lumbridge_terminal::{Event, PlainText, Sign, Signs, Terminal, Transcript};

use super::{assert_drawable, assert_harmless, assert_whole};
use crate::input;

/// Seven bytes can scroll 500 rows, and an input that is made of them teaches nothing.
const MOST_ROWS: u64 = 1000;

#[derive(Default)]
struct Seen {
    history: Vec<Row>,
    transcript: Transcript,
    events: Vec<Event>,
    screens: Vec<Screen>,
    checkpoint: String,
    text: String,
    signs: Vec<Sign>,
}

#[derive(Clone, Copy, PartialEq)]
enum Feeding {
    Whole,
    /// As a live session is fed: whole, with no history kept.
    Uncaptured,
    /// As a search is: whole, with only text kept.
    Text,
    /// As a page of history is: whole, with only the rows between these kept.
    Page(u64, u64),
    Bytewise,
    Crashing,
}

pub fn check(input: &[u8]) {
    let steps = input::steps(input);
    let live = play(&steps, Feeding::Uncaptured);
    if live.screens.iter().any(|screen| screen.top_row > MOST_ROWS) {
        return;
    }
    let plain = play(&steps, Feeding::Bytewise);
    plain.screens.iter().for_each(assert_whole);
    plain.history.iter().for_each(assert_drawable);
    assert_eq!(plain.screens.last().map(|last| last.top_row), Some(plain.history.len() as u64));
    for Sign::Status(text) | Sign::Title(text) in &plain.signs {
        assert_harmless(text);
    }
    for event in &plain.events {
        assert_ne!(*event, Event::Panicked);
        // A reply arrives as if it were typed.
        assert!(!matches!(event, Event::Reply(reply) if reply.text.contains(['\r', '\n'])));
    }
    let (whole, crashing) = (play(&steps, Feeding::Whole), play(&steps, Feeding::Crashing));
    assert_eq!(whole.history, plain.history);
    assert_eq!(crashing.history, plain.history);
    let (text, mut transcript) = (play(&steps, Feeding::Text), Transcript::default());
    plain.history.iter().for_each(|row| transcript.push(row));
    assert_eq!(text.transcript, transcript);
    let (first, end) = (plain.history.len() / 3, plain.history.len() * 2 / 3);
    let page = play(&steps, Feeding::Page(first as u64, end as u64));
    assert_eq!(page.history, plain.history[first..end]);
    for seen in [live, whole, crashing, text, page] {
        assert_eq!(seen.screens, plain.screens);
        assert_eq!(seen.events, plain.events);
        assert_eq!(seen.checkpoint, plain.checkpoint);
        assert_eq!((&seen.text, &seen.signs), (&plain.text, &plain.signs));
    }
}

fn play(steps: &[(u8, &[u8])], feeding: Feeding) -> Seen {
    let (mut terminal, mut seen) = (Terminal::new(Size::nearest(10, 3)), Seen::default());
    let (mut text, mut signs) = (PlainText::default(), Signs::default());
    if feeding == Feeding::Bytewise {
        terminal.take_no_shortcuts();
    }
    for &(letter, body) in steps {
        let pieces = match feeding {
            _ if matches!(letter, b'r' | b's') => vec![body],
            Feeding::Bytewise => body.chunks(1).collect(),
            Feeding::Crashing => input::pieces(body, 2).collect(),
            _ => vec![body],
        };
        for piece in pieces {
            match feeding {
                Feeding::Uncaptured => {}
                Feeding::Text => terminal.capture_text(),
                Feeding::Page(first, end) => terminal.capture_rows(first..end),
                _ => terminal.capture_history(),
            }
            match letter {
                b'r' => terminal.resize(input::size(piece)),
                b's' => terminal.start_over(),
                _ => {
                    terminal.feed(piece);
                    text.push(piece, &mut seen.text);
                    signs.push(piece, &mut seen.signs);
                }
            }
            seen.history.extend(terminal.take_history());
            seen.transcript.append(&terminal.take_text());
            seen.events.extend(terminal.take_events());
            if feeding == Feeding::Crashing {
                terminal = Terminal::restore(&terminal.checkpoint()).expect("it was just written");
            }
        }
        seen.screens.push(terminal.screen());
    }
    for (number, row) in (terminal.top_row()..).zip(terminal.overflow_rows()) {
        match feeding {
            Feeding::Text => seen.transcript.push(&row),
            Feeding::Page(first, end) if !(first..end).contains(&number) => {}
            _ => seen.history.push(row),
        }
    }
    seen.checkpoint = String::from_utf8_lossy(&terminal.checkpoint()).into();
    seen
}
