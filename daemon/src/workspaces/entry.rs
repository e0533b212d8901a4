//! One workspace in memory: its record, what is true only of this runtime, and its locks.

use std::path::PathBuf;
use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_git::IndexCopy;
use tokio::sync::{Mutex, Notify, watch};
use tokio_util::sync::CancellationToken;

use super::record::Record;
use super::view;
use super::watcher::Follower;
use crate::sessions::CallerEnv;
use crate::watch::Watch;

#[derive(Default)]
pub(super) struct Live {
    pub progress: String,
    pub progress_request_id: String,
    pub scans: u64,
    /// What the last scan found changed, and then untracked, up to a limit.
    pub uncommitted: Arc<[PathBuf]>,
    pub index_copy: Option<Arc<IndexCopy>>,
    pub scan_failure: Option<Problem>,
    /// Why its files are not watched.
    pub unwatched: Option<String>,
    pub settings_faults: Vec<Problem>,
    /// The file whose shell text is not trusted.
    pub untrusted: Option<String>,
    /// As in the API.
    pub trust: &'static str,
    /// Of whoever last activated it, for the scripts that start later.
    pub caller_env: CallerEnv,
    /// The missing secret that last kept a script from starting.
    pub lacking: Option<lumbridge_core::Problem>,
}

pub(super) struct State {
    pub record: Record,
    pub live: Live,
}

pub struct Entry {
    pub id: String,
    pub(super) state: watch::Sender<State>,
    /// Held by each verb from start to end.
    pub(super) verb: Arc<Mutex<()>>,
    /// A repository's: held while its worktrees or branches are added, removed or listed.
    pub(super) repository: Mutex<()>,
    /// A repository's: held from choosing a branch's name to recording it, with any fetch between.
    pub(super) planning: Mutex<()>,
    /// A repository's. Submodules share its configuration file, and git does not wait for that lock.
    pub(super) submodules: Mutex<()>,
    pub(super) scripts: Mutex<()>,
    pub(super) scanning: Mutex<()>,
    /// A scan has found no copy of its index that is up to date.
    pub(super) index_wanted: Notify,
    pub(super) files: Arc<Follower>,
    /// A repository's git folder.
    pub(super) git_files: Arc<Follower>,
    /// It has left the registry.
    pub(super) gone: CancellationToken,
    list: Watch<v1::Workspace>,
}

impl Entry {
    pub(super) fn new(record: Record, list: Watch<v1::Workspace>) -> Arc<Self> {
        Arc::new(Self {
            id: record.id.clone(),
            state: watch::Sender::new(State { record, live: Live::default() }),
            verb: Arc::default(),
            repository: Mutex::default(),
            planning: Mutex::default(),
            submodules: Mutex::default(),
            scripts: Mutex::default(),
            scanning: Mutex::default(),
            index_wanted: Notify::new(),
            files: Arc::default(),
            git_files: Arc::new(Follower::of_git_folder()),
            gone: CancellationToken::new(),
            list,
        })
    }

    pub fn record(&self) -> Record {
        self.read(Record::clone)
    }

    pub fn read<T>(&self, read: impl FnOnce(&Record) -> T) -> T {
        read(&self.state.borrow().record)
    }

    /// As of its last scan.
    pub fn uncommitted(&self) -> Arc<[PathBuf]> {
        self.state.borrow().live.uncommitted.clone()
    }

    pub fn describe(&self) -> v1::Workspace {
        let state = self.state.borrow();
        view::workspace(&state.record, &state.live)
    }

    /// Changes it in memory, and tells everyone.
    pub(super) fn update(&self, change: impl FnOnce(&mut State)) {
        self.state.send_modify(|state| {
            change(state);
            if !self.gone.is_cancelled() {
                self.list.put(&self.id, view::workspace(&state.record, &state.live));
            }
        });
    }

    /// Returns early if it leaves the registry.
    pub(super) async fn until(&self, holds: impl Fn(&Record) -> bool) {
        let mut state = self.state.subscribe();
        let held = async { state.wait_for(|state| holds(&state.record)).await.is_ok() };
        self.gone.run_until_cancelled(held).await;
    }

    pub(super) fn progress<'a>(&'a self, request_id: &'a str) -> Progress<'a> {
        Progress { entry: self, request_id }
    }

    pub(super) fn removed(&self) -> Problem {
        Problem::not_found(format!("{} was deleted", self.read(Record::label)))
            .hint("`lumbridge workspace ls` lists the others")
    }
}

/// Shows what a verb is doing, until it is dropped.
pub(super) struct Progress<'a> {
    entry: &'a Entry,
    request_id: &'a str,
}

impl Progress<'_> {
    pub fn say(&self, text: &str) {
        self.entry.update(|state| {
            state.live.progress = text.into();
            state.live.progress_request_id =
                if text.is_empty() { "" } else { self.request_id }.into();
        });
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.say("");
    }
}
