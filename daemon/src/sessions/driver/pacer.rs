//! Decides when viewers get a new screen.

use std::time::Duration;

use tokio::time::Instant;

/// In the long run, at most one frame in this time.
const FRAME_INTERVAL: Duration = Duration::from_millis(12);

/// This many may come at once, so that an echo never waits behind the one before.
const BURST_FRAMES: u32 = 4;

/// A program that never ends its synchronized update is shown after this.
const SYNCHRONIZED_PATIENCE: Duration = Duration::from_millis(150);

pub struct Pacer {
    /// When the frames sent so far would have been paid for at the steady rate.
    paid_until: Instant,
    held_since: Option<Instant>,
    /// The update that was shown unfinished, and is not waited for again.
    abandoned_update: Option<u64>,
    /// When the screen last changed, if the viewers have yet to get that.
    pub changed_at: Option<Instant>,
}

impl Pacer {
    pub fn new(now: Instant) -> Self {
        Self { paid_until: now, held_since: None, abandoned_update: None, changed_at: Some(now) }
    }

    /// Someone has typed, and is waiting to see it.
    pub fn expect_echo(&mut self, now: Instant) {
        self.paid_until = self.paid_until.min(now);
    }

    /// When the next frame may go. `update` is the open synchronized update, if there is one.
    pub fn due(&mut self, update: Option<u64>, now: Instant) -> Instant {
        let paced = self.paid_until.checked_sub(FRAME_INTERVAL * (BURST_FRAMES - 1)).unwrap_or(now);
        if update.is_none() || update == self.abandoned_update {
            return paced;
        }
        paced.max(*self.held_since.get_or_insert(now) + SYNCHRONIZED_PATIENCE)
    }

    /// When to wake for a frame that is `due`. While output keeps coming, it carries the frame instead.
    pub fn alarm(&self, due: Instant) -> Instant {
        self.changed_at.map_or(due, |at| due.max(at + FRAME_INTERVAL))
    }

    pub fn sent(&mut self, update: Option<u64>, now: Instant) {
        self.paid_until = self.paid_until.max(now) + FRAME_INTERVAL;
        (self.held_since, self.abandoned_update, self.changed_at) = (None, update, None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_goes_at_once_and_a_flood_is_paced() {
        let now = Instant::now();
        let mut pacer = Pacer::new(now);
        for _ in 0..BURST_FRAMES {
            assert!(pacer.due(None, now) <= now);
            pacer.sent(None, now);
        }
        assert_eq!(pacer.due(None, now), now + FRAME_INTERVAL);
        pacer.expect_echo(now);
        assert!(pacer.due(None, now) <= now);
    }

    #[test]
    fn a_frame_that_waits_goes_once_output_pauses() {
        let now = Instant::now();
        let pacer = Pacer::new(now);
        assert_eq!(pacer.alarm(now + FRAME_INTERVAL / 3), now + FRAME_INTERVAL);
        assert_eq!(pacer.alarm(now + SYNCHRONIZED_PATIENCE), now + SYNCHRONIZED_PATIENCE);
    }

    #[test]
    fn an_unfinished_update_is_held_once() {
        let now = Instant::now();
        let later = now + SYNCHRONIZED_PATIENCE;
        let mut pacer = Pacer::new(now);
        assert_eq!(pacer.due(Some(5), now), later);
        assert!(pacer.due(None, now) <= now);
        pacer.sent(Some(5), later);
        assert!(pacer.due(Some(5), later) <= later);
        assert!(pacer.due(Some(9), later) > later);
    }
}
