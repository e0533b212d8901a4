//! Decides when output is sent: an echo at once, a flood in large frames.

use std::time::{Duration, Instant};

use crate::backlog::FRAME_BYTES;

const WINDOW: Duration = Duration::from_millis(4);

/// This much within one window is a flood.
const FLOOD_BYTES: usize = 8 * 1024;

pub struct Pacing {
    window_start: Instant,
    window_bytes: usize,
    /// The window before this one was a flood.
    flooding: bool,
    held_since: Option<Instant>,
}

impl Pacing {
    pub fn new(now: Instant) -> Self {
        Self { window_start: now, window_bytes: 0, flooding: false, held_since: None }
    }

    pub fn read(&mut self, bytes: usize, now: Instant) {
        let elapsed = now - self.window_start;
        if elapsed >= WINDOW {
            self.flooding = self.window_bytes >= FLOOD_BYTES && elapsed < 2 * WINDOW;
            (self.window_start, self.window_bytes) = (now, 0);
        }
        self.window_bytes += bytes;
        if self.flooding || self.window_bytes >= FLOOD_BYTES {
            self.held_since.get_or_insert(now);
        }
    }

    /// Until when unsent output should wait for more, if at all.
    pub fn hold_until(&mut self, unsent_bytes: usize, now: Instant) -> Option<Instant> {
        self.held_since.take_if(|since| now >= *since + WINDOW || unsent_bytes >= FRAME_BYTES);
        self.held_since.map(|since| since + WINDOW)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_flood_waits() {
        let start = Instant::now();
        let mut pacing = Pacing::new(start);
        pacing.read(1, start);
        assert_eq!(pacing.hold_until(1, start), None);
        pacing.read(FLOOD_BYTES, start);
        assert_eq!(pacing.hold_until(FLOOD_BYTES, start), Some(start + WINDOW));
        assert_eq!(pacing.hold_until(FLOOD_BYTES, start + WINDOW), None);
        let later = start + 10 * WINDOW;
        pacing.read(1, later);
        assert_eq!(pacing.hold_until(1, later), None);
    }
}
