//! One host in memory: its supervisor, and the effects that it asks for.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_remote::platform::is_older;
use lumbridge_remote::supervisor::{Effect, Event, News, State, Supervisor};
use lumbridge_remote::{Cause, Fault};
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use super::profile::{Profile, describe_route};
use super::{Hosts, Link, alarm};
use crate::clock;
use crate::sessions::CallerEnv;

pub struct Entry {
    pub id: String,
    live: Mutex<Live>,
    /// After every change.
    pub changed: Notify,
    /// Held while a question is with the user, so that they come one at a time.
    pub asking: tokio::sync::Mutex<()>,
    pub forgotten: CancellationToken,
}

pub struct Live {
    pub profile: Profile,
    pub supervisor: Supervisor,
    /// Of whoever last connected it. It may hold credentials, so it is never stored.
    pub caller_env: CallerEnv,
    /// Ends the try or link that is open.
    open: Option<CancellationToken>,
    pub link: Option<Link>,
    pub question: Option<(v1::HostQuestion, oneshot::Sender<Option<String>>)>,
    /// What an install is doing.
    pub install: Option<String>,
    pub warnings: Vec<String>,
    pub offered_host_id: String,
    /// The last health check that passed. The profile has it only now and then.
    pub answered_at: i64,
    /// As clients were last told.
    latency: Duration,
}

impl Entry {
    pub fn new(profile: Profile) -> Arc<Self> {
        // From the clock, so that a client can compare generations across a restart.
        let supervisor = Supervisor::new(clock::now_millis() as u64, fastrand::u64(..));
        Arc::new(Self {
            id: profile.id.clone(),
            live: Mutex::new(Live {
                caller_env: profile.path.iter().map(|path| ("PATH".into(), path.clone())).collect(),
                profile,
                supervisor,
                open: None,
                link: None,
                question: None,
                install: None,
                warnings: Vec::new(),
                offered_host_id: String::new(),
                answered_at: 0,
                latency: Duration::ZERO,
            }),
            changed: Notify::new(),
            asking: Default::default(),
            forgotten: CancellationToken::new(),
        })
    }

    pub async fn until(&self, wanted: impl Fn(&Supervisor) -> bool) {
        loop {
            let changed = self.changed.notified();
            if wanted(&self.live().supervisor) {
                return;
            }
            changed.await;
        }
    }

    /// To read. Changes go through `Hosts::change`.
    pub fn live(&self) -> MutexGuard<'_, Live> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Live {
    /// Small changes are left out, or every health check would wake every client.
    fn settle_latency(&mut self) {
        let latency = self.supervisor.latency().unwrap_or_default();
        let least = (self.latency / 4).max(Duration::from_millis(1));
        if latency.is_zero() || self.latency.is_zero() || latency.abs_diff(self.latency) > least {
            self.latency = latency;
        }
    }

    pub fn describe(&self) -> v1::Host {
        let Self { profile, supervisor, .. } = self;
        let fault = supervisor.fault();
        let is_behind = supervisor.state() == State::Ready
            && is_older(&profile.seen.version, lumbridge_core::VERSION);
        let said = || Some(supervisor.heard()?.errors.lines().next_back()?.to_owned());
        let retry_in = supervisor.retry_at().map(|at| at.saturating_sub(alarm::now()));
        v1::Host {
            id: profile.id.clone(),
            name: profile.name.clone(),
            host_id: profile.host_id.clone(),
            route: Some(describe_route(&profile.route)),
            state: match supervisor.state() {
                State::Idle => v1::HostState::Idle,
                State::Connecting => v1::HostState::Connecting,
                State::Ready => v1::HostState::Ready,
                State::Recovering => v1::HostState::Recovering,
                State::Blocked => v1::HostState::Blocked,
                State::Disconnected => v1::HostState::Disconnected,
            }
            .into(),
            error: fault.map(|fault| v1::HostError {
                cause: fault.cause.word().into(),
                message: fault.message.clone(),
                hint: fault.next_step(&profile.name),
                said: fault.said.clone(),
            }),
            reached_at: profile.seen.at.max(if self.link.is_some() { 0 } else { self.answered_at }),
            retry_at: retry_in.map_or(0, |left| clock::now() + left.as_secs() as i64),
            latency_micros: self.latency.as_micros().try_into().unwrap_or(u32::MAX),
            version: profile.seen.version.clone(),
            api_version: profile.seen.api_version,
            platform: profile.seen.platform.clone(),
            generation: supervisor.generation(),
            settled_generation: supervisor.settled(),
            question: self.question.as_ref().map(|(question, _)| question.clone()),
            install_offered: is_behind || fault.is_some_and(Fault::wants_install),
            progress: self.install.clone().or_else(said).unwrap_or_default(),
            installing: self.install.is_some(),
            warnings: self.warnings.clone(),
            offered_host_id: fault
                .filter(|fault| fault.cause == Cause::IdentityChanged)
                .map(|_| self.offered_host_id.clone())
                .unwrap_or_default(),
        }
    }
}

impl Hosts {
    /// Changes what is known of a host, and tells everyone.
    pub(super) fn change<T>(&self, entry: &Entry, change: impl FnOnce(&mut Live) -> T) -> T {
        let mut live = entry.live();
        let result = change(&mut live);
        live.settle_latency();
        if !entry.forgotten.is_cancelled() {
            self.watch.put(&entry.id, live.describe());
        }
        entry.changed.notify_waiters();
        result
    }

    pub(super) fn step(&self, entry: &Arc<Entry>, event: Event) -> v1::Host {
        self.change(entry, |live| {
            self.apply(entry, live, event);
            live.describe()
        })
    }

    pub(super) fn report(&self, entry: &Arc<Entry>, generation: u64, news: News) {
        self.change(entry, |live| self.apply(entry, live, Event::News(generation, news)));
    }

    /// The handshake has passed. A link whose try was given up meanwhile is dropped.
    pub(super) fn open_link(&self, entry: &Arc<Entry>, link: Link) {
        self.change(entry, |live| {
            if !link.ended.is_cancelled() {
                let opened = Event::News(link.generation, News::Opened);
                tracing::info!("host {} is ready", link.name);
                self.links.send_modify(|links| links.push(link.clone()));
                live.link = Some(link);
                self.apply(entry, live, opened);
            }
        });
    }

    fn apply(&self, entry: &Arc<Entry>, live: &mut Live, event: Event) {
        let event = if entry.forgotten.is_cancelled() { Event::Disconnect } else { event };
        let before = live.supervisor.fault().map(|fault| fault.cause);
        for effect in live.supervisor.step(event, alarm::now()) {
            match effect {
                Effect::Open(attempt) => {
                    let ended = live.open.insert(self.stopping.child_token()).clone();
                    tokio::spawn(self.clone().dial(entry.clone(), attempt, ended));
                }
                Effect::Close => {
                    live.open.take().inspect(|open| open.cancel());
                    if live.link.take().is_some() {
                        self.store_answered_at(entry, live);
                        self.links
                            .send_modify(|links| links.retain(|link| !link.ended.is_cancelled()));
                    }
                }
                Effect::Check(_) => {
                    if let Some(link) = live.link.clone() {
                        tokio::spawn(self.clone().check(entry.clone(), link));
                    }
                }
            }
        }
        // Once for each outage, and not for each retry.
        if let Some(fault) = live.supervisor.fault().filter(|fault| Some(fault.cause) != before) {
            tracing::warn!("host {}: {}", live.profile.name, fault.message);
        }
    }

    pub(super) fn store_answered_at(&self, entry: &Arc<Entry>, live: &Live) {
        let at = live.answered_at;
        self.note(entry, move |profile| profile.seen.at = profile.seen.at.max(at));
    }

    /// Gives the supervisor its ticks, until the host is forgotten.
    pub(super) async fn keep_time(self, entry: Arc<Entry>) {
        while !entry.forgotten.is_cancelled() {
            let changed = entry.changed.notified();
            let Some(due) = entry.live().supervisor.due() else {
                changed.await;
                continue;
            };
            tokio::select! {
                () = alarm::until(due) => self.change(&entry, |live| self.apply(&entry, live, Event::Tick)),
                () = changed => {}
            }
        }
    }
}
