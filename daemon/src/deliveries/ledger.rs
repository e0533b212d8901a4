//! The near end: a mutation is noted before it is sent, so that a crash cannot hide that it was.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use lumbridge_api::{status, v1};
use lumbridge_core::{Problem, ProblemKind};

use crate::clock;
use crate::hosts::{Hosts, Link};
use crate::store::{Store, problem};
use crate::watch::Watch;

/// As long as its host keeps the receipt.
const KEPT_MICROS: i64 = 30 * 24 * 60 * 60 * 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(rename_all = "snake_case")]
pub(super) enum State {
    Sent,
    Unknown,
    Done,
    NotDone,
    /// The host has no receipt, but a crash may have cut the work short, or the receipt has expired.
    Unproven,
    /// The caller or the user has had the outcome.
    Closed,
}

#[derive(Clone, Debug, PartialEq, sqlx::FromRow)]
pub(super) struct Entry {
    pub request_id: String,
    pub host_id: String,
    pub sending: i64,
    pub summary: String,
    pub state: State,
    /// The pid of the runtime that it was first sent to.
    pub runtime: u32,
}

impl Entry {
    fn key(&self) -> String {
        format!("{} {}", self.host_id, self.request_id)
    }

    fn outcome(&self, has_receipt: bool, link: &Link) -> State {
        let is_old = clock::now_millis() * 1000 - self.sending > KEPT_MICROS;
        if has_receipt {
            State::Done
        } else if is_old || link.hello.pid != self.runtime {
            State::Unproven
        } else {
            State::NotDone
        }
    }
}

/// Clones share everything.
#[derive(Clone)]
pub struct Deliveries {
    pub(super) store: Store,
    pub(super) hosts: Hosts,
    /// Those whose answers were lost, until the user has seen their outcomes.
    pub(super) open: Watch<Entry>,
    last_sending: Arc<AtomicI64>,
}

impl Deliveries {
    pub async fn start(store: Store, hosts: Hosts) -> Result<Self, Problem> {
        let query = sqlx::query_as("SELECT * FROM deliveries WHERE state != 'closed'");
        let entries: Vec<Entry> = query.fetch_all(store.pool()).await.map_err(problem)?;
        let query = sqlx::query_scalar("SELECT coalesce(max(sending), 0) FROM deliveries");
        let last: i64 = query.fetch_one(store.pool()).await.map_err(problem)?;
        let last_sending = Arc::new(AtomicI64::new(last));
        let deliveries = Self { store, hosts, open: Watch::default(), last_sending };
        for entry in entries {
            let state = if entry.state == State::Sent { State::Unknown } else { entry.state };
            deliveries.open.put(&entry.key(), Entry { state, ..entry });
        }
        let settling = deliveries.clone();
        deliveries.hosts.on_link(move |link| settling.settle_all(&link));
        Ok(deliveries)
    }

    /// Where this request went before, so that a repeat goes there too.
    pub async fn host_of(&self, request_id: &str) -> Option<String> {
        let query = sqlx::query_scalar("SELECT host_id FROM deliveries WHERE request_id = ?");
        query.bind(request_id).fetch_optional(self.store.pool()).await.ok()?
    }

    async fn entry(&self, request_id: &str, host_id: &str) -> Option<Entry> {
        let query = sqlx::query_as("SELECT * FROM deliveries WHERE request_id = ? AND host_id = ?");
        query.bind(request_id).bind(host_id).fetch_optional(self.store.pool()).await.ok()?
    }

    /// What to tell a caller who repeats a request while its outcome is still unknown. `host` is a
    /// name or an id.
    pub fn doubt(&self, request_id: &str, host: &str) -> Option<Problem> {
        let host_id = self.hosts.find(host).ok()?.host_id;
        let is_it = |it: &&Entry| {
            it.request_id == request_id && it.host_id == host_id && it.state == State::Unknown
        };
        self.open.read(|all| all.filter(is_it).last().cloned()).map(|entry| self.unknown(&entry))
    }

    fn unknown(&self, entry: &Entry) -> Problem {
        let host = self.hosts.find(&entry.host_id).map(|host| host.name).unwrap_or_default();
        let message = format!("delivery unknown: the link to \"{host}\" broke before it answered");
        Problem::new(ProblemKind::DeliveryUnknown, message).hint(format!(
            "`lumbridge waiting` gives the outcome when the host is back; a repeat with \
             `--request-id {}` does nothing twice",
            entry.request_id
        ))
    }

    pub async fn begin(&self, request_id: &str, link: &Link, summary: String) -> Delivery {
        let earlier = self.entry(request_id, &link.host_id).await;
        let earlier = earlier.filter(|it| !matches!(it.state, State::NotDone | State::Closed));
        let now = clock::now_millis() * 1000;
        let before = self.last_sending.fetch_max(now, Ordering::Relaxed).max(now);
        self.last_sending.store(before + 1, Ordering::Relaxed);
        let entry = Entry {
            request_id: request_id.to_owned(),
            host_id: link.host_id.clone(),
            sending: before + 1,
            summary,
            state: State::Sent,
            runtime: earlier.map_or(link.hello.pid, |it| it.runtime),
        };
        // A full disk here must not stop work on another host.
        if let Err(problem) = self.store.essential(|| self.insert(&entry)).await {
            tracing::warn!("a delivery was not noted: {problem}");
        }
        self.open.remove(&entry.key());
        Delivery { deliveries: self.clone(), entry }
    }

    async fn insert(&self, entry: &Entry) -> Result<(), Problem> {
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        let old = sqlx::query("DELETE FROM deliveries WHERE sending < ? AND state = 'closed'");
        old.bind(entry.sending - KEPT_MICROS).execute(&mut *transaction).await.map_err(problem)?;
        let query = sqlx::query("INSERT OR REPLACE INTO deliveries VALUES (?, ?, ?, ?, ?, ?)");
        let query = query.bind(&entry.request_id).bind(&entry.host_id).bind(entry.sending);
        let query = query.bind(&entry.summary).bind(entry.state).bind(entry.runtime);
        query.execute(&mut *transaction).await.map_err(problem)?;
        transaction.commit().await.map_err(problem)
    }

    /// Does nothing if the request has been sent again since.
    pub(super) fn change(&self, entry: Entry) -> impl Future<Output = ()> + use<> {
        let key = entry.key();
        let listed =
            self.open.read(|all| all.filter(|it| it.key() == key).last().map(|it| it.sending));
        match (listed == Some(entry.sending), entry.state) {
            _ if listed > Some(entry.sending) => {}
            (true, State::Closed) => self.open.remove(&key),
            (true, _) | (false, State::Unknown) => self.open.put(&key, entry.clone()),
            (false, _) => {}
        }
        let store = self.store.clone();
        async move {
            let query =
                sqlx::query("UPDATE deliveries SET state = ? WHERE request_id = ? AND sending = ?");
            let query = query.bind(entry.state).bind(&entry.request_id).bind(entry.sending);
            if let Err(error) = query.execute(store.pool()).await {
                tracing::warn!("a delivery's outcome was not noted: {error}");
            }
        }
    }

    fn settle_all(&self, link: &Link) {
        let is_due = |it: &Entry| it.host_id == link.host_id && it.state == State::Unknown;
        for entry in self.open.items().into_iter().filter(is_due) {
            let (deliveries, link) = (self.clone(), link.clone());
            tokio::spawn(async move {
                // If this link breaks too, the next one asks again.
                if let Ok(has_receipt) = settle(&link, &entry).await {
                    let state = entry.outcome(has_receipt, &link);
                    deliveries.change(Entry { state, ..entry }).await;
                }
            });
        }
    }

    /// Whether a request that was sent to this host took effect. Once false, it stays so.
    pub async fn took_effect(&self, link: &Link, request_id: &str) -> Result<bool, Problem> {
        match self.entry(request_id, &link.host_id).await {
            Some(entry) => settle(link, &entry).await,
            None => Ok(false),
        }
    }

    /// For a request whose outcome is now someone else's to find out.
    pub async fn close(&self, request_id: &str, host_id: &str) {
        if let Some(entry) = self.entry(request_id, host_id).await {
            self.change(Entry { state: State::Closed, ..entry }).await;
        }
    }
}

async fn settle(link: &Link, entry: &Entry) -> Result<bool, Problem> {
    let request = v1::SettleDeliveryRequest {
        delivered_request_id: entry.request_id.clone(),
        sending: entry.sending.unsigned_abs(),
    };
    let mut client = v1::deliveries_client::DeliveriesClient::new(link.channel.clone());
    Ok(client.settle(request).await.map_err(status::to_problem)?.into_inner().has_receipt)
}

/// A mutation on its way. Dropping it means that it was answered, or that its caller left.
pub struct Delivery {
    deliveries: Deliveries,
    entry: Entry,
}

impl Delivery {
    /// The value of `DELIVERY_HEADER`.
    pub fn header(&self) -> String {
        format!("{}:{}", self.entry.sending, hex::encode(&self.entry.request_id))
    }

    /// Its answer will not come. Returns what to tell the caller.
    pub fn lost(mut self) -> Problem {
        self.entry.state = State::Unknown;
        self.deliveries.unknown(&self.entry)
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        let is_lost = self.entry.state == State::Unknown;
        let state = if is_lost { State::Unknown } else { State::Closed };
        tokio::spawn(self.deliveries.change(Entry { state, ..self.entry.clone() }));
        if is_lost && let Some(link) = self.deliveries.hosts.link(&self.entry.host_id) {
            self.deliveries.settle_all(&link);
        }
    }
}
