//! One host's connection as a state machine. It owns every retry, deadline and health check.
//!
//! Times are from any fixed start, on a clock that runs on while the machine sleeps.

#[cfg(test)]
mod simulation;

use std::time::Duration;

use crate::{Cause, Fault, Heard, Stage};

/// For the login, and again for each later step of a try.
pub const TRY_LIMIT: Duration = Duration::from_secs(15);
/// The far runtime may have much to recover.
pub const START_LIMIT: Duration = Duration::from_secs(45);
/// sshd waits as long for a login.
pub const ANSWER_LIMIT: Duration = Duration::from_secs(120);

/// Together under 20 s, which is how soon a half-open link is noticed.
const CHECK_EVERY: Duration = Duration::from_secs(5);
const CHECK_LIMIT: Duration = Duration::from_secs(10);
/// After sleep the link is probably gone, and the user is waiting.
const WAKING_CHECK_LIMIT: Duration = Duration::from_secs(3);
/// A tick that is later than this means that this machine was asleep.
const OVERSLEPT: Duration = Duration::from_secs(2);

const FIRST_DELAY: Duration = Duration::from_millis(250);
pub const MAX_DELAY: Duration = Duration::from_secs(15);
/// A link that lasted this long was not part of a run of failures.
const LASTED: Duration = Duration::from_secs(2);
/// However often the host is wanted, tries are this far apart.
const HURRIED_DELAY: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Idle,
    Connecting,
    Ready,
    Recovering,
    Blocked,
    Disconnected,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The runtime has started, and the host was connected before.
    Resume,
    Connect,
    /// As `Connect`, but whatever link there is has been made useless.
    Renew,
    Disconnect,
    /// A user's call needs the host.
    Wanted,
    /// Someone can now answer ssh's questions.
    Attended,
    /// The time from `due` has come.
    Tick,
    /// From the try or link of this generation.
    News(u64, News),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum News {
    Heard(Heard),
    /// Whether a question is now with the user.
    Asking(bool),
    /// The handshake passed.
    Opened,
    Healthy,
    Failed(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Open(Try),
    /// End whatever is open. It comes before any further `Open`.
    Close,
    /// Ask for a sign of life on the link itself.
    Check(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Try {
    pub generation: u64,
    /// It may start a far runtime that was stopped.
    pub by_user: bool,
    /// The last try hung, as it would on a shared ssh connection that is dead.
    pub alone: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Phase {
    Idle,
    Trying {
        by_user: bool,
        is_retry: bool,
        asking: bool,
        limit: Duration,
        until: Duration,
    },
    Ready {
        since: Duration,
        next_check: Duration,
    },
    /// Ready, with a check under way.
    Checking {
        since: Duration,
        sent: Duration,
        until: Duration,
        after_sleep: bool,
    },
    Waiting {
        since: Duration,
        until: Duration,
    },
    Blocked,
    Disconnected,
}

#[derive(Clone, Debug)]
pub struct Supervisor {
    phase: Phase,
    generation: u64,
    settled: u64,
    /// In a row.
    failures: u32,
    fault: Option<Fault>,
    heard: Heard,
    alone: bool,
    latency: Option<Duration>,
    jitter: fastrand::Rng,
}

impl Supervisor {
    /// Idle. Its generations follow `generation`.
    pub fn new(generation: u64, seed: u64) -> Self {
        Self {
            phase: Phase::Idle,
            generation,
            settled: generation,
            failures: 0,
            fault: None,
            heard: Heard::default(),
            alone: false,
            latency: None,
            jitter: fastrand::Rng::with_seed(seed),
        }
    }

    pub fn state(&self) -> State {
        match self.phase {
            Phase::Idle => State::Idle,
            Phase::Trying { is_retry: false, .. } => State::Connecting,
            Phase::Trying { .. } | Phase::Waiting { .. } => State::Recovering,
            Phase::Ready { .. } | Phase::Checking { .. } => State::Ready,
            Phase::Blocked => State::Blocked,
            Phase::Disconnected => State::Disconnected,
        }
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// The last generation whose try has an outcome.
    pub fn settled(&self) -> u64 {
        self.settled
    }

    /// It is ready, and a health check has not yet been answered.
    pub fn is_checking(&self) -> bool {
        matches!(self.phase, Phase::Checking { .. })
    }

    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }

    pub fn latency(&self) -> Option<Duration> {
        self.latency
    }

    /// What the try that is under way has shown.
    pub fn heard(&self) -> Option<&Heard> {
        matches!(self.phase, Phase::Trying { .. }).then_some(&self.heard)
    }

    pub fn retry_at(&self) -> Option<Duration> {
        self.due().filter(|_| matches!(self.phase, Phase::Waiting { .. }))
    }

    /// When it needs a `Tick`.
    pub fn due(&self) -> Option<Duration> {
        match self.phase {
            Phase::Trying { until, .. }
            | Phase::Checking { until, .. }
            | Phase::Waiting { until, .. } => Some(until),
            Phase::Ready { next_check, .. } => Some(next_check),
            Phase::Idle | Phase::Blocked | Phase::Disconnected => None,
        }
    }

    fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Trying { .. } | Phase::Ready { .. } | Phase::Checking { .. })
    }

    pub fn step(&mut self, event: Event, now: Duration) -> Vec<Effect> {
        let waits_for_answer =
            self.fault.as_ref().is_some_and(|fault| fault.cause == Cause::Question);
        match (event, &mut self.phase) {
            (Event::News(generation, news), _) if generation == self.generation => {
                self.hear(news, now)
            }
            (Event::Tick, _) => self.tick(now),
            (Event::Disconnect, _) => {
                self.fault = None;
                self.leave(Phase::Disconnected)
            }
            (Event::Connect, Phase::Trying { by_user, is_retry, asking, .. })
                if *by_user || *asking =>
            {
                *is_retry = false;
                self.fault = None;
                Vec::new()
            }
            (Event::Connect, &mut Phase::Ready { since, .. }) => self.check(since, now, false),
            (Event::Connect, Phase::Checking { .. }) => Vec::new(),
            (Event::Connect | Event::Renew, _) | (Event::Wanted, Phase::Idle) => {
                self.begin(true, now)
            }
            (Event::Resume, Phase::Idle) => self.begin(false, now),
            (Event::Attended, Phase::Blocked) if waits_for_answer => self.begin(false, now),
            (Event::Wanted, Phase::Waiting { since, until }) => {
                *until = (*since + HURRIED_DELAY).max(now).min(*until);
                Vec::new()
            }
            _ => Vec::new(),
        }
    }

    fn hear(&mut self, news: News, now: Duration) -> Vec<Effect> {
        let is_open = self.is_open();
        match (news, &mut self.phase) {
            (News::Heard(heard), Phase::Trying { asking, limit, until, .. }) => {
                if heard.stage > self.heard.stage && !*asking {
                    *limit = if heard.stage == Stage::Starting { START_LIMIT } else { TRY_LIMIT };
                    *until = now + *limit;
                }
                self.heard = heard;
            }
            (News::Asking(asks), Phase::Trying { asking, limit, until, .. }) => {
                *limit = if asks { ANSWER_LIMIT } else { TRY_LIMIT };
                (*asking, *until) = (asks, now + *limit);
            }
            (News::Opened, Phase::Trying { .. }) => {
                (self.settled, self.fault) = (self.generation, None);
                return self.check(now, now, false);
            }
            (News::Healthy, &mut Phase::Checking { since, sent, .. }) => {
                self.latency = Some(now - sent);
                self.phase = Phase::Ready { since, next_check: now + CHECK_EVERY };
            }
            (News::Failed(fault), _) if is_open => return self.fail(fault, now),
            _ => {}
        }
        Vec::new()
    }

    fn tick(&mut self, now: Duration) -> Vec<Effect> {
        let Some(late) = self.due().and_then(|due| now.checked_sub(due)) else { return Vec::new() };
        let slept = late > OVERSLEPT;
        if slept {
            self.failures = 0;
        }
        match self.phase {
            Phase::Ready { since, .. } => self.check(since, now, slept),
            // Its answer had no chance to come.
            Phase::Checking { since, after_sleep: false, .. } if slept => {
                self.check(since, now, true)
            }
            Phase::Checking { sent, until, .. } => {
                let message =
                    format!("the link has been silent for {} s", (until - sent).as_secs());
                self.fail(Fault::new(Cause::Timeout, message), now)
            }
            Phase::Trying { asking: true, .. } => {
                self.fail(Fault::new(Cause::Question, "ssh's question went unanswered"), now)
            }
            Phase::Trying { limit, .. } => self.fail(self.heard.silent(limit.as_secs()), now),
            _ => self.open(false, true, now),
        }
    }

    fn check(&mut self, since: Duration, now: Duration, after_sleep: bool) -> Vec<Effect> {
        let until = now + if after_sleep { WAKING_CHECK_LIMIT } else { CHECK_LIMIT };
        self.phase = Phase::Checking { since, sent: now, until, after_sleep };
        vec![Effect::Check(self.generation)]
    }

    fn begin(&mut self, by_user: bool, now: Duration) -> Vec<Effect> {
        (self.failures, self.fault) = (0, None);
        self.open(by_user, false, now)
    }

    fn open(&mut self, by_user: bool, is_retry: bool, now: Duration) -> Vec<Effect> {
        let (limit, until, settled) = (TRY_LIMIT, now + TRY_LIMIT, self.settled);
        let mut effects =
            self.leave(Phase::Trying { by_user, is_retry, asking: false, limit, until });
        // Whoever waits for a try that this one replaces, waits for this one.
        self.settled = settled;
        self.generation += 1;
        self.heard = Heard::default();
        effects.push(Effect::Open(Try { generation: self.generation, by_user, alone: self.alone }));
        effects
    }

    fn fail(&mut self, fault: Fault, now: Duration) -> Vec<Effect> {
        if let Phase::Ready { since, .. } | Phase::Checking { since, .. } = self.phase {
            self.failures = if now - since >= LASTED { 0 } else { self.failures };
        } else {
            self.failures = self.failures.max(1);
        }
        let delay = match self.failures.checked_sub(1) {
            None => Duration::ZERO,
            Some(doublings) => (FIRST_DELAY * (1 << doublings.min(16))).min(MAX_DELAY),
        };
        let until = now + delay.mul_f64(0.5 + self.jitter.f64() / 2.0);
        let next = if fault.cause.blocks() {
            Phase::Blocked
        } else {
            Phase::Waiting { since: now, until }
        };
        self.failures = self.failures.saturating_add(1);
        self.alone = fault.cause == Cause::Timeout;
        self.fault = Some(fault);
        self.leave(next)
    }

    fn leave(&mut self, next: Phase) -> Vec<Effect> {
        let effects = self.is_open().then_some(Effect::Close).into_iter().collect();
        (self.phase, self.settled, self.latency) = (next, self.generation, None);
        effects
    }
}
