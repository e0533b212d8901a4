#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod parsers;
mod projections;

use crate::{Amount, Millis, Observation, Provenance, QuotaWindow, Tokens};

/// Noon in UTC.
const NOON: Millis = 1_798_200_000_000;

fn observed(at: Millis, thread: &str, amount: Amount) -> Observation {
    Observation {
        at,
        profile: "claude".into(),
        provider: "anthropic".into(),
        harness: "claude".into(),
        model: "opus".into(),
        thread: thread.into(),
        amount,
        provenance: Provenance::Transcript,
        era: 0,
        rolled: None,
    }
}

fn spent(at: Millis, thread: &str, input: u64) -> Observation {
    observed(at, thread, Amount::Tokens(Tokens { input, ..Tokens::default() }))
}

fn share(
    at: Millis,
    used: impl Into<Option<f64>>,
    reset: impl Into<Option<Millis>>,
) -> Observation {
    let window = QuotaWindow {
        name: "5h".into(),
        minutes: 300,
        used_percent: used.into(),
        resets_at: reset.into(),
    };
    observed(at, "", Amount::Share(window))
}
