//! Makes a flood give way while someone types in another session.
//!
//! A flood keeps its program, its keeper, the emulator and the compressor busy at once, and an echo
//! queues behind them for a processor. Reading it more slowly makes all four wait.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use lumbridge_core::SessionId;
use tokio::time::Instant;

/// Longer input is a paste.
const KEY_BYTES: usize = 32;
/// Time for a key's echo to be drawn.
const ECHO: Duration = Duration::from_millis(50);
/// Someone is typing until this long after a key.
const TYPING: Duration = Duration::from_secs(1);
/// A flood then works one part of the time, and rests this many.
const REST_PARTS: u32 = 7;
/// It moves on at least this often, even while a key is held down.
const LONGEST_REST: Duration = Duration::from_millis(100);

/// The latest key, and the session that it went to.
#[derive(Default)]
pub struct Typist(Mutex<Option<(Instant, SessionId)>>);

/// When a session last worked on a flood.
#[derive(Clone, Copy)]
pub struct Stint {
    pub began: Instant,
    pub ended: Instant,
}

impl Typist {
    pub fn sent(&self, session: &SessionId, bytes: usize, now: Instant) {
        if bytes <= KEY_BYTES {
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some((now, session.clone()));
        }
    }

    /// When the flood may go on, if not now. The session that is typed in never waits.
    pub fn rest_until(&self, session: &SessionId, stint: Stint, now: Instant) -> Option<Instant> {
        let latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (key, _) = latest.as_ref().filter(|(at, to)| to != session && now < *at + TYPING)?;
        let rested = stint.ended + (stint.ended - stint.began) * REST_PARTS;
        Some(rested.max(*key + ECHO).min(stint.ended + LONGEST_REST)).filter(|&until| until > now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_rests_only_while_another_session_is_typed_in() {
        let (typist, start) = (Typist::default(), Instant::now());
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        let (flood, shell) = (SessionId::stored("flood"), SessionId::stored("shell"));
        let rest = |began, ended| {
            typist.rest_until(&flood, Stint { began: at(began), ended: at(ended) }, at(ended))
        };
        typist.sent(&shell, 4096, start);
        assert_eq!(rest(0, 2), None);
        typist.sent(&shell, 1, start);
        assert_eq!(rest(0, 2), Some(at(50)));
        assert_eq!(rest(200, 202), Some(at(216)));
        assert_eq!(rest(200, 300), Some(at(400)));
        assert_eq!(rest(1000, 1002), None);
        typist.sent(&flood, 1, start);
        assert_eq!(rest(0, 2), None);
    }
}
