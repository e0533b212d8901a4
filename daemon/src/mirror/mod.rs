//! This machine's copy of other hosts' lists, which stays readable while they are away. It changes
//! nothing on them, and knows a row only by its id.

mod follow;
mod held;
mod list;
mod pace;
mod row;
mod waiting;
mod writer;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use list::{AnyList, Match, RawChanges, Rule};
use lumbridge_api::v1;
use lumbridge_core::Problem;
pub use row::{Marks, Row};
use tokio::sync::watch;
pub use waiting::{FarWaiting, is_about};

use self::list::List;
use self::writer::Writer;
use crate::hosts::Hosts;
use crate::store::Store;
use crate::watch::Watch;

/// This host's own lists, whose names compete with other hosts'.
pub struct OwnLists {
    pub sessions: Watch<v1::Session>,
    pub conversations: Watch<v1::Conversation>,
    pub tasks: Watch<v1::Task>,
    pub workspaces: Watch<v1::Workspace>,
    pub projects: Watch<v1::Project>,
}

/// Each watch has the rows of other hosts alone. Clones share everything.
#[derive(Clone)]
pub struct Mirror {
    pub sessions: Watch<v1::Session>,
    pub conversations: Watch<v1::Conversation>,
    pub tasks: Watch<v1::Task>,
    pub workspaces: Watch<v1::Workspace>,
    pub projects: Watch<v1::Project>,
    waiting: Watch<v1::WaitingItem>,
    shared: Arc<Shared>,
}

struct Shared {
    store: Store,
    hosts: Hosts,
    writer: Writer,
    lists: Mutex<Vec<Arc<dyn AnyList>>>,
    marks: Arc<Mutex<Marks>>,
    /// Changes whenever a host has said something, and counts the first snapshots still to come.
    awaited: watch::Sender<usize>,
    /// What each host could not read for its waiting list, by its id.
    unreadable: watch::Sender<HashMap<String, Vec<String>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    async fn add<T: Row>(&self, own: Watch<T>) -> Result<Watch<T>, Problem> {
        let list = List::new(own, self.marks.clone(), self.writer.clone());
        list.restore(writer::load(&self.store, T::SERVICE).await?, &follow::names(&self.hosts));
        let far = list.far.clone();
        lock(&self.lists).push(Arc::new(list));
        Ok(far)
    }
}

impl Mirror {
    pub async fn load(store: Store, hosts: Hosts, own: OwnLists) -> Result<Self, Problem> {
        let shared = Arc::new(Shared {
            writer: Writer::start(store.clone()),
            store,
            hosts,
            lists: Mutex::default(),
            marks: Arc::default(),
            awaited: watch::Sender::new(0),
            unreadable: watch::Sender::default(),
        });
        Ok(Self {
            projects: shared.add(own.projects).await?,
            sessions: shared.add(own.sessions).await?,
            conversations: shared.add(own.conversations).await?,
            tasks: shared.add(own.tasks).await?,
            workspaces: shared.add(own.workspaces).await?,
            waiting: shared.add(Watch::default()).await?,
            shared,
        })
    }

    /// Mirrors one more list. Call it before `start`.
    pub async fn add<T: Row>(&self, own: &Watch<T>) -> Result<(), Problem> {
        self.shared.add(own.clone()).await.map(drop)
    }

    pub fn lists(&self) -> Vec<Arc<dyn AnyList>> {
        lock(&self.shared.lists).clone()
    }

    /// By the short name of its service, such as "Tasks".
    pub fn list(&self, service: &str) -> Option<Arc<dyn AnyList>> {
        lock(&self.shared.lists).iter().find(|list| list.service() == service).cloned()
    }

    /// Shows the rows as these marks say, from now on.
    pub fn mark(&self, marks: Marks) {
        *lock(&self.shared.marks) = marks;
        self.lists().iter().for_each(|list| list.publish());
    }

    /// Changes whenever a host has said something.
    pub fn news(&self) -> watch::Receiver<usize> {
        self.shared.awaited.subscribe()
    }
}
