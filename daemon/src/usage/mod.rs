//! Usage: the ledger of what agents spend and what is left of their quotas. Knows nothing of jobs.
//!
//! One task, the collector, reads every source and writes the ledger. It does nothing until there
//! is a conversation or someone asks, and after that only when a file or a conversation changes.

mod agents;
mod collector;
mod files;
mod ledger;
mod probe;
mod publish;
mod service;
mod steady_clock;
mod survey;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_core::ConversationId;
use lumbridge_core::access::Principal;
use lumbridge_usage::{Book, Millis, Observation, Tokens};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout};

use self::survey::Survey;
use crate::clock;
use crate::conversations::Conversations;
use crate::profiles::Profiles;
use crate::store::Store;
use crate::tasks::Tasks;
use crate::watch::Watch;

/// How long a caller waits for a backlog. After that it gets a part, marked as one.
const PATIENCE: Duration = Duration::from_secs(5);

/// What a conversation has used. Each is set only if it was reported.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Used {
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
}

/// What the collector is yet to take up.
#[derive(Default)]
struct Asked {
    /// Rises with each request for everything to be read.
    number: u64,
    survey: Option<Survey>,
    /// The last answer to each profile's probe.
    probed: BTreeMap<String, Vec<Observation>>,
}

pub struct Shared {
    store: Store,
    profiles: Profiles,
    conversations: Conversations,
    tasks: Tasks,
    list: Watch<v1::UsageRecord>,
    book: Mutex<Book>,
    asked: Mutex<Asked>,
    bell: Arc<Notify>,
    /// The number of the last request for which nothing is left to read.
    answered: watch::Sender<u64>,
    changed: watch::Sender<()>,
    /// By profile: when its probe last ran, and why it failed if it did.
    probes: Mutex<HashMap<String, (Instant, String)>>,
}

/// Clones share everything.
#[derive(Clone)]
pub struct Usage(Arc<Shared>);

impl std::ops::Deref for Usage {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Usage {
    pub fn start(
        store: Store,
        profiles: Profiles,
        conversations: Conversations,
        tasks: Tasks,
    ) -> Self {
        let usage = Self(Arc::new(Shared {
            store,
            profiles,
            conversations,
            tasks,
            list: Watch::default(),
            book: Mutex::default(),
            asked: Mutex::default(),
            bell: Arc::default(),
            answered: watch::Sender::new(0),
            changed: watch::Sender::new(()),
            probes: Mutex::default(),
        }));
        let ring = |bell: Arc<Notify>| move || bell.notify_one();
        usage.conversations.watch().on_change(ring(usage.bell.clone()));
        usage.profiles.watch().on_change(ring(usage.bell.clone()));
        tokio::spawn(collector::run(usage.clone()));
        usage
    }

    pub fn watch(&self) -> &Watch<v1::UsageRecord> {
        &self.list
    }

    /// It tells of new figures, and not of a reset's time passing.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Reads what the sources have now.
    pub async fn settle(&self) {
        let number = self.ask();
        let mut answered = self.answered.subscribe();
        let _ = timeout(PATIENCE, answered.wait_for(|&answered| answered >= number)).await;
    }

    fn ask(&self) -> u64 {
        let mut asked = lock(&self.asked);
        asked.number += 1;
        self.bell.notify_one();
        asked.number
    }

    /// When a new agent of this harness could work again, if it cannot now.
    pub fn spent_until(&self, harness: &str) -> Option<Millis> {
        let (profile, now) = (self.profiles.preferred(harness), clock::now_millis());
        let windows = lock(&self.book).latest(harness, &profile);
        let full = windows.iter().filter(|it| !it.is_scoped()).filter_map(|it| it.full_until(now));
        full.chain(self.refusal(harness, &profile).map(|limit| limit.until)).max()
    }

    /// The longest wait that the provider has given one of this profile's conversations.
    fn refusal(&self, harness: &str, profile: &str) -> Option<v1::AgentLimit> {
        let now = clock::now_millis();
        let agents = self.conversations.visible(&Principal::OWNER);
        let limits = agents.iter().filter_map(|agent| {
            agent.read(|it| {
                let limit =
                    it.conversation.limit.as_ref().filter(|it| it.refused && it.until > now)?;
                let is_ours = it.agent.harness == harness && it.agent.profile() == profile;
                is_ours.then(|| crate::conversations::describe_limit(limit))
            })
        });
        limits.max_by_key(|limit| limit.until)
    }

    pub fn used_by(&self, conversation: &ConversationId) -> Used {
        let (tokens, cost) = lock(&self.book).used_by(conversation.as_str());
        Used { tokens: tokens.map(Tokens::total), cost }
    }
}
