//! The driver's first step: secrets are masked before the journal or the emulator sees anything.
//!
//! The keeper is told to forget a little less than is stored. So a new runtime can ask it for the raw
//! bytes before the journal's end, and knows whether that end lies inside a value.

use std::sync::Arc;
use std::time::Duration;

use lumbridge_keeper::protocol::{Output, Position, Status, to_keeper};
use lumbridge_secrets::{Masker, Secret};
use tokio::time::Instant;

use super::Driver;
use crate::sessions::Given;
use crate::sessions::record::Record;

/// The most that what may be the start of a value waits. With the timer's slack it is under 20 ms.
const HOLD: Duration = Duration::from_millis(16);

/// After this much with no pause, it was a buffer that cut a value and a busy machine that is late.
const BURST_BYTES: usize = 1024;

/// A tail of standard error this long may have been cut inside a value.
const CUT_ERRORS_BYTES: usize = 16 * 1024;

impl Driver {
    /// What the keeper may forget. Before it has said which secrets there are, that is no output.
    pub(super) fn forgettable(&self) -> Position {
        let position = self.position();
        let reach = self.session.given.borrow().as_ref().map(|given| given.mask().reach() as u64);
        let sequence = reach.map_or(0, |reach| position.sequence.saturating_sub(reach));
        Position { sequence, ..position }
    }

    /// Returns where the output that the journal lacks starts.
    pub(super) fn resume_masking(&mut self, status: &Status) -> Position {
        let kept = Record::given_from_keeper(&status.record);
        if self.session.given.borrow().is_none() {
            self.session.given.send_replace(Some(Arc::new(kept.with([]))));
        } else if kept.git.is_some() {
            // A credential may have been hidden while there was no link.
            self.tell_keeper_of_secrets();
        }
        (self.masker, self.release_at) = (Masker::new(self.session.given().mask()), None);
        let (stored, start) = (self.position().sequence, status.start.unwrap_or_default());
        let is_replayed = (start.sequence..=status.end.unwrap_or(start).sequence).contains(&stored);
        Position { sequence: if is_replayed { stored } else { start.sequence }, ..start }
    }

    fn received(&self) -> u64 {
        self.position().sequence + self.masker.held() as u64
    }

    pub(super) async fn take_output(&mut self, Output { sequence, mut data }: Output) {
        let known = self.received().saturating_sub(sequence).min(data.len() as u64);
        if known > 0 {
            self.masker.recall(&data.split_to(known as usize));
        }
        let (length, now) = (data.len(), Instant::now());
        let (last_at, burst) = self.burst;
        self.burst = (now, length + if now < last_at + HOLD { burst } else { 0 });
        self.unrecorded = self.masker.push(data);
        match self.masker.held() {
            0 => self.release_at = None,
            held if held <= length => self.release_at = Some(now + HOLD),
            _ => {}
        }
        if !self.unrecorded.is_empty() {
            self.record_slice(self.waits_for_room()).await;
        }
    }

    /// Output that is already on its way decides, however late this process is to read it.
    pub(super) async fn stop_holding(&mut self) {
        let is_coming = self.link.as_ref().is_some_and(|link| link.has_incoming())
            || self.catch_up_to.is_some_and(|(end, _)| end.sequence > self.received());
        if is_coming {
            self.release_at = Some(Instant::now() + HOLD);
        } else {
            self.release().await;
        }
    }

    pub(super) async fn release(&mut self) {
        (self.unrecorded, self.release_at) =
            (self.masker.release(self.burst.1 >= BURST_BYTES), None);
        while !self.unrecorded.is_empty() {
            self.record_slice(false).await;
            if let Some(at) = self.store_at.take() {
                tokio::time::sleep_until(at).await;
            }
        }
    }

    pub(super) fn hide(&mut self, name: String, value: Secret) {
        let given = Given::clone(&self.session.given()).with([(name, value)]);
        self.masker.widen(given.mask());
        self.session.given.send_replace(Some(Arc::new(given)));
        self.tell_keeper_of_secrets();
    }

    fn tell_keeper_of_secrets(&mut self) {
        let record = self.session.snapshot().for_keeper(&self.session.given());
        self.send(to_keeper::Message::Record(record.into()));
    }

    pub(super) fn keep_errors(&self, tail: &[u8]) {
        let (mask, mut tail) = (self.session.given().mask(), tail.to_vec());
        mask.bytes(&mut tail);
        let doubtful = if tail.len() >= CUT_ERRORS_BYTES { mask.reach() } else { 0 };
        self.session.keep_errors(&tail[doubtful.min(tail.len())..]);
    }
}
