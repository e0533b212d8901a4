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
    /// It was asked ahead of the rest, and is not asked again.
    first: Option<Process>,
}

impl Ending {
    pub fn new(now: Instant) -> Self {
        Self { began: now, asked: false, first: None }
    }

    /// Asks one process alone. Most trees end with their first process, and finding the rest means
    /// reading about every process on the machine.
    pub fn starting_with(first: Process, now: Instant) -> Self {
        tree::POLITE_SIGNALS.iter().for_each(|&signal| first.signal(signal));
        Self { first: Some(first), ..Self::new(now) }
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
        let first = self.first.take();
        let is_due = |process: &&Process| first.as_ref().is_none_or(|it| it.pid != process.pid);
        for process in remaining.iter().filter(is_due) {
            signals.iter().for_each(|&signal| process.signal(signal));
        }
        remaining.is_empty() || now >= self.began + GIVE_UP_AFTER
    }
}
