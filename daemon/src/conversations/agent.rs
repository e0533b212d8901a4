//! One conversation in memory: its committed record, and the way to its driver.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lumbridge_api::v1;
use lumbridge_conversation::{AttemptState, Order, Signal};
use lumbridge_core::{ConversationId, HostId, Problem};
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use super::describe;
use super::record::Record;
use crate::watch::Watch;

pub struct Agent {
    pub id: ConversationId,
    /// Changed only by an `Edit`, after its commit.
    pub record: watch::Sender<Record>,
    /// Held by an `Edit`, so that no change is overwritten.
    pub(super) editing: Arc<tokio::sync::Mutex<()>>,
    /// Held by resume and remove, so that they happen one at a time.
    pub(super) verb: tokio::sync::Mutex<()>,
    passing: Mutex<Passing>,
    host: HostId,
    list: Watch<v1::Conversation>,
}

/// What is known of the live generation, and is not worth storing.
pub(super) struct Passing {
    pub orders: Option<mpsc::UnboundedSender<Order>>,
    pub signals: Vec<Signal>,
    pub not_ready: Option<String>,
    pub last_active: Instant,
    pub delayed: bool,
}

impl Passing {
    pub fn new(orders: Option<mpsc::UnboundedSender<Order>>) -> Self {
        let last_active = Instant::now();
        Self { orders, signals: Vec::new(), not_ready: None, last_active, delayed: false }
    }
}

impl Agent {
    pub(super) fn new(
        id: ConversationId,
        record: Record,
        host: HostId,
        list: Watch<v1::Conversation>,
    ) -> Self {
        Self {
            id,
            record: watch::Sender::new(record),
            editing: Arc::default(),
            verb: Default::default(),
            passing: Mutex::new(Passing::new(None)),
            host,
            list,
        }
    }

    pub(super) fn passing(&self) -> MutexGuard<'_, Passing> {
        self.passing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn read<T>(&self, read: impl FnOnce(&Record) -> T) -> T {
        read(&self.record.borrow())
    }

    pub fn is_live(&self) -> bool {
        self.read(|record| record.conversation.live)
    }

    pub fn describe(&self) -> v1::Conversation {
        let delayed = self.passing().delayed;
        self.read(|record| describe::conversation(&self.id, &self.host, record, delayed))
    }

    /// Tells those who watch the list.
    pub(super) fn publish(&self) {
        if self.read(Record::is_visible) {
            self.list.put(self.id.as_str(), self.describe());
        } else {
            self.list.remove(self.id.as_str());
        }
    }

    pub(super) fn explain(&self, generation: u64, signals: Vec<Signal>, not_ready: Option<String>) {
        if self.read(|record| record.conversation.generation) == generation {
            let mut passing = self.passing();
            (passing.signals, passing.not_ready) = (signals, not_ready);
        }
    }

    pub(super) fn touch(&self) {
        let was_delayed = {
            let mut passing = self.passing();
            passing.last_active = Instant::now();
            std::mem::take(&mut passing.delayed)
        };
        if was_delayed {
            // Wakes the task that times the next silence.
            self.record.send_modify(|_| {});
            self.publish();
        }
    }

    /// Why queued prompts will not run until the user does something.
    pub(super) fn held(&self) -> Option<String> {
        let record = self.record.borrow();
        let conversation = &record.conversation;
        conversation.queue.first()?;
        match conversation.holder() {
            Some(attempt) if attempt.state == AttemptState::OutcomeUnknown => Some(format!(
                "the outcome of prompt {0} is unknown; `lumbridge prompt abandon {0}` or `resend` \
                 lets the queue go on",
                attempt.id
            )),
            Some(attempt) => Some(format!(
                "prompt {0} cannot be read; `lumbridge prompt withdraw {0}` or `edit` lets the \
                 queue go on",
                attempt.id
            )),
            None if conversation.live && conversation.limit.is_some() => {
                let limit = super::describe_limit(conversation.limit.as_ref()?);
                let (now, zone) = (crate::clock::now_millis(), jiff::tz::TimeZone::system());
                let wait = lumbridge_usage::report::Clock { now, zone }.wait(&limit);
                Some(format!(
                    "it is parked {wait}; `lumbridge agent unpark {}` goes on now",
                    self.id
                ))
            }
            None if conversation.live => conversation.trouble.as_ref().map(|trouble| {
                let hint = trouble.hint.as_ref().map(|hint| format!("; {hint}"));
                format!("{trouble}{}", hint.unwrap_or_default())
            }),
            None => Some(format!(
                "the agent has ended; `lumbridge agent resume {}` brings it back",
                self.id
            )),
        }
    }

    /// How messages name it.
    pub fn label(&self) -> String {
        format!("agent \"{}\"", self.record.borrow().name)
    }

    pub(super) fn removed(&self) -> Problem {
        Problem::not_found(format!("{} was removed", self.label()))
            .hint("`lumbridge agent ls` lists the others")
    }
}
