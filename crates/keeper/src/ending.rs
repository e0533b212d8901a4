//! Ends a session's process tree: politely first, then by force, until none of it is left.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::tree::{self, Process};

/// Only a keeper's own children announce their end, so the tree is looked at again this often.
pub const CHECK_INTERVAL: Duration = Duration::from_millis(20);

/// After this, what is left cannot be signalled: it is another user's, or stuck in the kernel.
const GIVE_UP_AFTER: Duration = Duration::from_secs(7);

pub struct Ending {
    began: Instant,
    asked: bool,
}

impl Ending {
    pub fn new(now: Instant) -> Self {
        Self { began: now, asked: false }
    }

    /// Signals `remaining` as the time calls for. Returns whether there is nothing more to do.
    pub fn step(&mut self, remaining: &[Process], now: Instant) -> bool {
        let signals: &[Signal] = if !std::mem::replace(&mut self.asked, true) {
            &tree::POLITE_SIGNALS
        } else if now >= self.began + tree::GRACE {
            &[Signal::KILL]
        } else {
            &[]
        };
        for process in remaining {
            signals.iter().for_each(|&signal| process.signal(signal));
        }
        remaining.is_empty() || now >= self.began + GIVE_UP_AFTER
    }
}
