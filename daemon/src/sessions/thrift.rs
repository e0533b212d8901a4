//! Spares a link the frames of a flood, which scroll by too fast to be read.

use std::time::Duration;

use tokio::time::Instant;

/// A flood gets one frame in this time.
const FLOOD_INTERVAL: Duration = Duration::from_millis(125);

/// Output is a flood when it comes faster than this, and a frame has left out many screens of it.
const FLOOD_BYTES_A_SECOND: f64 = 500_000.0;
const FLOOD_BYTES: u64 = 32 * 1024;

#[derive(Default)]
pub struct Thrift {
    /// The sequence from which output is being measured, and its time.
    since: Option<(u64, Instant)>,
    rest_until: Option<Instant>,
}

impl Thrift {
    pub fn sent(&mut self, sequence: u64, now: Instant) {
        let (from, at) = *self.since.get_or_insert((sequence, now));
        let (bytes, elapsed) = (sequence.saturating_sub(from), now - at);
        let is_flood =
            bytes >= FLOOD_BYTES && bytes as f64 >= FLOOD_BYTES_A_SECOND * elapsed.as_secs_f64();
        self.rest_until = is_flood.then(|| now + FLOOD_INTERVAL);
        if is_flood || elapsed >= FLOOD_INTERVAL {
            self.since = Some((sequence, now));
        }
    }

    /// The viewer has typed, and is waiting to see it.
    pub fn expect_echo(&mut self) {
        *self = Self::default();
    }

    /// Until when the next frame waits, if it does.
    pub fn rest(&self, now: Instant) -> Option<Instant> {
        self.rest_until.filter(|&until| until > now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of a second's 80 screens are sent, when each follows so much output.
    fn frames_sent(bytes: u64) -> usize {
        let (start, mut thrift) = (Instant::now(), Thrift::default());
        let is_sent = |&index: &u64| {
            let now = start + Duration::from_micros(12_500 * index);
            thrift.rest(now).is_none().then(|| thrift.sent(index * bytes, now)).is_some()
        };
        (0..80).filter(is_sent).count()
    }

    #[test]
    fn only_a_flood_loses_frames() {
        assert_eq!(frames_sent(5_000), 80, "an editor that redraws all of its screen");
        assert!(frames_sent(20_000) <= 10 && frames_sent(1_000_000) <= 10);
    }
}
