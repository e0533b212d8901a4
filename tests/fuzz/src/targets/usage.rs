//! Agents' counters: a file gives the same readings whether it is read at once or as it grows,
//! reading it again counts nothing twice, and no share or name is one that cannot be shown.

use std::io::Cursor;

use lumbridge_conversation::Event;
use lumbridge_usage::probe::{self, Step};
use lumbridge_usage::{Amount, Format, Place, QuotaWindow, Reading, Seen, claude, count_once};
use serde_json::{Value, json};

use super::assert_harmless;
use crate::input;

pub fn check(input: &[u8]) {
    for format in [Format::Claude, Format::Codex] {
        let readings = follow(format, [input].into_iter());
        assert_eq!(follow(format, input::pieces(input, 3)), readings);
        let mut seen = Seen::new();
        for reading in readings.iter().filter_map(|it| count_once(it.clone(), &mut seen)) {
            assert_harmless(&reading.thread);
            assert_harmless(&reading.model);
            if let Amount::Share(window) = &reading.amount {
                assert_plausible(window);
            }
        }
        assert_eq!(readings.into_iter().find_map(|it| count_once(it, &mut seen)), None);
    }
    input.split(|&byte| byte == b'\n').for_each(check_message);
}

/// The place goes through its stored form after each read.
fn follow<'a>(format: Format, pieces: impl Iterator<Item = &'a [u8]>) -> Vec<Reading> {
    let (mut place, mut file, mut readings) = (Place::default(), Vec::new(), Vec::new());
    for piece in pieces {
        file.extend_from_slice(piece);
        while place.read(format, Cursor::new(&file), &mut readings).expect("it is in memory") {}
        place = serde_json::from_value(json!(place)).expect("it was just written");
    }
    readings
}

/// As the app-server's answer, a rate limit event, a status line's input and a hook's report.
fn check_message(line: &[u8]) {
    if let Step::Answered(windows) = probe::step(line) {
        windows.iter().for_each(assert_plausible);
    }
    let Ok(message) = serde_json::from_slice::<Value>(line) else { return };
    let mut events = claude::rate_limit_events(&message);
    events.push(claude::status_event(&claude::status_report(&message)).expect("it is our own"));
    events.extend(claude::status_event(&message));
    for event in events {
        if let Event::Usage(usage) = event {
            usage.windows.iter().for_each(assert_plausible);
            assert!(usage.cost.as_ref().is_none_or(|cost| cost.amount >= 0.0));
            usage.cost.iter().for_each(|cost| assert_harmless(&cost.currency));
        }
    }
}

fn assert_plausible(window: &QuotaWindow) {
    assert_harmless(&window.name);
    assert!(window.used_percent.is_none_or(|used| (0.0..=1000.0).contains(&used)), "{window:?}");
    assert!(window.resets_at.is_none_or(|at| (0..10_000_000_000_000).contains(&at)), "{window:?}");
}
