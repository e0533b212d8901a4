//! Deletions that wait for another host, and rows that the user untracked. A deletion on this host
//! has its tombstone in its workspace's record. Knows nothing of conversations.

mod record;
mod restored;
mod sweep;
mod waiting;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_remote::sweep::{Event, Sweep};
pub use record::{Deletion, Tombstone};
pub use restored::hold_restored;
use tokio::sync::watch;

use self::record::Fate;
use crate::deliveries::Deliveries;
use crate::hosts::Hosts;
use crate::mirror::{Marks, Mirror};
use crate::store::{Receipt, Store};

/// Clones share everything.
#[derive(Clone)]
pub struct Tombstones {
    store: Store,
    hosts: Hosts,
    mirror: Mirror,
    deliveries: Deliveries,
    /// By the target's id.
    all: Arc<watch::Sender<BTreeMap<String, Tombstone>>>,
    /// Held from reading a tombstone to storing its change.
    changing: Arc<tokio::sync::Mutex<()>>,
    sweep: Arc<Mutex<Sweep>>,
    started: tokio::time::Instant,
}

impl Tombstones {
    pub async fn start(
        store: Store,
        hosts: Hosts,
        mirror: Mirror,
        deliveries: Deliveries,
    ) -> Result<Self, Problem> {
        let stored: Vec<Tombstone> = store.load().await?;
        let tombstones = Self {
            store,
            hosts,
            mirror,
            deliveries,
            all: Arc::default(),
            changing: Arc::default(),
            sweep: Arc::default(),
            started: tokio::time::Instant::now(),
        };
        stored.into_iter().for_each(|tombstone| tombstones.take_in(tombstone));
        tokio::spawn(tombstones.clone().keep_sweeping());
        Ok(tombstones)
    }

    /// Takes the place of an earlier one for the same target.
    pub async fn record(
        &self,
        tombstone: Tombstone,
        receipt: (&Receipt, &v1::WorkspaceDeletion),
    ) -> Result<(), Problem> {
        let _changing = self.changing.lock().await;
        let was_sent = self.all.borrow().get(&tombstone.id).is_some_and(Tombstone::is_under_way);
        self.save(Tombstone { was_sent, ..tombstone }, Some(receipt)).await
    }

    /// Takes away whatever marks or hides this row.
    pub async fn lift(&self, id: &str) -> Result<(), Problem> {
        let _changing = self.changing.lock().await;
        let covers = |it: &&Tombstone| it.id == id || it.along.iter().any(|along| along == id);
        let targets: Vec<_> =
            self.all.borrow().values().filter(covers).map(|it| it.id.clone()).collect();
        for target in targets {
            self.remove(&target, None).await?;
        }
        Ok(())
    }

    /// For a tombstone whose target or host has gone.
    async fn drop_one(&self, id: &str) -> Result<(), Problem> {
        let _changing = self.changing.lock().await;
        self.remove(id, None).await
    }

    /// Calls off the deletion of the one row of `list` that has this name or id, or shows it again
    /// if it is untracked. Returns its id.
    pub async fn call_off(
        &self,
        list: &str,
        query: &str,
        host_id: Option<&str>,
    ) -> Result<Option<String>, Problem> {
        let _changing = self.changing.lock().await;
        let is_named = |it: &&Tombstone| {
            it.list() == list
                && host_id.is_none_or(|host_id| it.host_id == host_id)
                && (it.name == query || it.id.starts_with(query))
        };
        let named: Vec<_> = self.all.borrow().values().filter(is_named).cloned().collect();
        let [tombstone] = &named[..] else { return Ok(None) };
        if tombstone.is_under_way() {
            return Err(Problem::refused("its deletion has already been sent to its host")
                .hint("restore it once the host has carried that out, or refused it"));
        }
        self.remove(&tombstone.id, None).await.map(|()| Some(tombstone.id.clone()))
    }

    async fn save(
        &self,
        tombstone: Tombstone,
        receipt: Option<(&Receipt, &impl prost::Message)>,
    ) -> Result<(), Problem> {
        self.store.essential(|| self.store.put(&tombstone, receipt)).await?;
        self.take_in(tombstone);
        Ok(())
    }

    fn take_in(&self, tombstone: Tombstone) {
        let (id, host) = (tombstone.id.clone(), tombstone.host_id.clone());
        let event = match tombstone.fate {
            Fate::Untracked => Event::Lifted(id.clone()),
            Fate::Pending => Event::Recorded { id: id.clone(), host, stuck: false },
            Fate::Stuck { .. } => Event::Recorded { id: id.clone(), host, stuck: true },
        };
        self.all.send_modify(|all| _ = all.insert(id, tombstone));
        self.mark();
        self.step(event);
    }

    async fn remove(&self, id: &str, answer: Option<&Receipt>) -> Result<(), Problem> {
        let receipt = answer.map(|receipt| (receipt, &()));
        self.store.essential(|| self.store.delete::<Tombstone>(id, receipt)).await?;
        self.all.send_modify(|all| _ = all.remove(id));
        self.mark();
        self.step(Event::Lifted(id.to_owned()));
        Ok(())
    }

    fn mark(&self) {
        let mut marks = Marks::default();
        for tombstone in self.all.borrow().values() {
            let ids = tombstone.along.iter().chain([&tombstone.id]).cloned();
            match &tombstone.fate {
                Fate::Untracked => marks.untracked.extend(ids),
                Fate::Pending => marks.deleting.extend(ids.map(|id| (id, None))),
                Fate::Stuck { refusal, .. } => {
                    marks.deleting.extend(ids.map(|id| (id, Some(refusal.clone()))));
                }
            }
        }
        self.mirror.mark(marks);
    }
}
