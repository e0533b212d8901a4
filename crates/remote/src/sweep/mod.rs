//! Decides when a deletion that waited for its host is sent, and when its tombstone may go.

#[cfg(test)]
mod simulation;

use std::collections::{BTreeMap, BTreeSet};

pub const INTERVAL_SECONDS: u64 = 10 * 60;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A tombstone was made, read at start, or is to be tried again.
    Recorded {
        id: String,
        host: String,
        stuck: bool,
    },
    /// The user untracked the target, kept it, or forgot its host.
    Lifted(String),
    /// The mirror has this host's present lists.
    Reached(String),
    Away(String),
    /// The host's present list lacks the target.
    Absent(String),
    Answered {
        id: String,
        sending: u64,
        outcome: Outcome,
    },
    /// The time that `Sweep::due` gave has come.
    Due,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The host says that it is gone. Only the mirror can confirm that.
    Deleted,
    /// The link broke, or the host cannot do it just now.
    Passing,
    Refused,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Always under the tombstone's own request id, so that a repeat deletes nothing more.
    Send {
        id: String,
        sending: u64,
    },
    /// Only the user can decide what happens to it.
    Stick(String),
    Drop(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Pending,
    Sending(u64),
    Stuck,
}

#[derive(Debug)]
struct Tombstone {
    host: String,
    state: State,
    was_reported_deleted: bool,
}

#[derive(Debug, Default)]
pub struct Sweep {
    tombstones: BTreeMap<String, Tombstone>,
    reached: BTreeSet<String>,
    sendings: u64,
    due: Option<u64>,
}

impl Sweep {
    /// When to send `Event::Due`. None while nothing is pending.
    pub fn due(&self) -> Option<u64> {
        self.due
    }

    /// `now` is in seconds, from any start.
    pub fn step(&mut self, event: Event, now: u64) -> Vec<Effect> {
        let effects = match event {
            Event::Recorded { id, host, stuck } => {
                let state = if stuck { State::Stuck } else { State::Pending };
                self.tombstones.insert(id, Tombstone { host, state, was_reported_deleted: false });
                self.send_pending(|tombstone| !tombstone.was_reported_deleted)
            }
            Event::Lifted(id) => {
                self.tombstones.remove(&id);
                Vec::new()
            }
            Event::Reached(host) if self.reached.contains(&host) => Vec::new(),
            Event::Reached(host) => {
                self.reached.insert(host.clone());
                self.send_pending(|tombstone| tombstone.host == host)
            }
            Event::Away(host) => {
                self.reached.remove(&host);
                // An answer over the link that ended no longer counts.
                for tombstone in self.tombstones.values_mut().filter(|it| it.host == host) {
                    if let State::Sending(_) = tombstone.state {
                        tombstone.state = State::Pending;
                    }
                }
                Vec::new()
            }
            Event::Absent(id) => {
                self.tombstones.remove(&id).map(|_| Effect::Drop(id)).into_iter().collect()
            }
            Event::Answered { id, sending, outcome } => {
                self.answered(id, sending, outcome).into_iter().collect()
            }
            Event::Due => {
                self.due = None;
                self.send_pending(|_| true)
            }
        };
        let is_pending = self.tombstones.values().any(|tombstone| tombstone.state != State::Stuck);
        self.due = is_pending.then(|| self.due.unwrap_or(now + INTERVAL_SECONDS));
        effects
    }

    fn send_pending(&mut self, wanted: impl Fn(&Tombstone) -> bool) -> Vec<Effect> {
        let mut effects = Vec::new();
        for (id, tombstone) in &mut self.tombstones {
            let can_go =
                tombstone.state == State::Pending && self.reached.contains(&tombstone.host);
            if can_go && wanted(tombstone) {
                self.sendings += 1;
                tombstone.state = State::Sending(self.sendings);
                effects.push(Effect::Send { id: id.clone(), sending: self.sendings });
            }
        }
        effects
    }

    fn answered(&mut self, id: String, sending: u64, outcome: Outcome) -> Option<Effect> {
        let tombstone = self.tombstones.get_mut(&id)?;
        if tombstone.state != State::Sending(sending) {
            return None;
        }
        let is_stuck = match outcome {
            Outcome::Passing => false,
            Outcome::Refused => true,
            // Once may be a mirror that lags. Twice means that someone restored it.
            Outcome::Deleted => std::mem::replace(&mut tombstone.was_reported_deleted, true),
        };
        tombstone.state = if is_stuck { State::Stuck } else { State::Pending };
        is_stuck.then_some(Effect::Stick(id))
    }
}
