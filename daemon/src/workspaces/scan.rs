//! Scans a workspace when its files change, and keeps its folders watched.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use lumbridge_core::Problem;
use lumbridge_git::Git;
use lumbridge_git::status::Status;
use lumbridge_workspace::observe::observe;
use tokio::task::block_in_place;
use walkdir::WalkDir;

use super::Workspaces;
use super::entry::Entry;
use super::record::{Kind, Link, Record};
use super::watcher::Follower;
use crate::clock;
use crate::rpc::blocking;
use crate::sessions::CallerEnv;

/// One save, or one git command, is many events.
const SETTLE: Duration = Duration::from_millis(80);
/// A list does not wait longer for a file system, or a repository's lock.
const PRESENCE_PATIENCE: Duration = Duration::from_secs(2);
/// Of those that are uncommitted, for trial merges.
const KEPT_PATHS: usize = 5000;

impl Workspaces {
    /// Starts the tasks that keep its record true until it leaves the registry.
    pub(super) fn follow(&self, entry: &Arc<Entry>) {
        let (workspaces, scanned) = (self.clone(), entry.clone());
        let scan = move || {
            let (workspaces, entry) = (workspaces.clone(), scanned.clone());
            async move { workspaces.scan(&entry, false).await }
        };
        tokio::spawn(self.clone().on_events(entry.clone(), entry.files.clone(), scan));
        tokio::spawn(self.clone().follow_repository(entry.clone()));
        tokio::spawn(self.clone().follow_index(entry.clone()));
    }

    /// Runs `work` now and after events. However many there are, it rests as long as it works.
    pub(super) async fn on_events<Work: Future<Output = ()>>(
        self,
        entry: Arc<Entry>,
        follower: Arc<Follower>,
        mut work: impl FnMut() -> Work,
    ) {
        loop {
            let started = Instant::now();
            work().await;
            let (worked, ended) = (started.elapsed(), Instant::now());
            if entry.gone.run_until_cancelled(follower.woken()).await.is_none() {
                break;
            }
            tokio::time::sleep(SETTLE.max(worked.min(SETTLE * 25).saturating_sub(ended.elapsed())))
                .await;
        }
        let _ = block_in_place(|| self.watcher.set(&follower, HashSet::new(), &[]));
    }

    /// Scans it now, and tries again to watch it if that had failed.
    pub async fn refresh(&self, id: &str) {
        if let Some(entry) = self.get(id) {
            self.scan(&entry, true).await;
        }
    }

    /// Adopts its worktrees, and scans its own checkout.
    pub async fn refresh_repository(&self, repository: &Arc<Entry>) {
        self.survey(repository).await;
        self.refresh(&repository.id).await;
    }

    pub async fn refresh_all(&self) {
        for repository in self.those(|record| record.kind == Kind::Repository) {
            self.survey(&repository).await;
            repository.git_files.wake();
        }
        self.refresh_each(self.all()).await;
    }

    async fn refresh_each(&self, entries: Vec<Arc<Entry>>) {
        let refresh = |entry: Arc<Entry>| {
            let workspaces = self.clone();
            tokio::spawn(async move { workspaces.refresh(&entry.id).await })
        };
        join_all(entries.into_iter().map(refresh)).await;
    }

    /// Scans those whose folder has come or gone unnoticed, as with the folder above it.
    pub async fn settle(&self) {
        let entries = self.those(|record| !record.is_in_flux());
        let differs = |entry: &Arc<Entry>| {
            let (path, missing) = entry.read(|record| (record.path.clone(), record.missing));
            path.is_dir() == missing
        };
        let look = blocking(move || entries.into_iter().filter(differs).collect());
        let settled = async { self.refresh_each(look.await.unwrap_or_default()).await };
        let _ = tokio::time::timeout(PRESENCE_PATIENCE, settled).await;
    }

    async fn scan(&self, entry: &Arc<Entry>, asked: bool) {
        let _scanning = entry.scanning.lock().await;
        if entry.read(Record::is_in_flux) || entry.gone.is_cancelled() {
            return;
        }
        let was_there = block_in_place(|| entry.read(|record| record.path.clone()).is_dir());
        self.find_folder(entry).await;
        let (record, reshaped) = (entry.record(), entry.files.take().reshaped);
        let _slot = self.scan_slots.acquire().await;
        let git = self.git(&CallerEnv::new()).await.map(|git| git.at(&record.path));
        let observed = match (record.kind, &git) {
            _ if record.missing => {
                let _ = block_in_place(|| self.watcher.set(&entry.files, HashSet::new(), &[]));
                return;
            }
            (Kind::Directory, _) => Ok(None),
            (_, Err(problem)) => Err(problem.clone()),
            (_, Ok(git)) => block_in_place(|| {
                require_linked(&record)?;
                let copy = entry.index_copy(&record.path);
                let git = copy.as_ref().map_or(git.clone(), |copy| copy.read_by(git));
                observe(&git, record.base.as_deref(), record.is_bare()).map(Some)
            }),
        };
        let status = observed.as_ref().ok().and_then(Option::as_ref).map(|(_, status)| status);
        let tree = git.as_ref().ok().zip(status).filter(|_| !record.is_bare());
        let was_watched = entry.state.borrow().live.unwatched.is_none();
        let (failure, seen) = match &observed {
            Ok(observed) => (None, observed.as_ref().map(|(seen, _)| seen.clone())),
            Err(problem) => (Some(problem.clone()), None),
        };
        if failure.is_none() {
            let differs = record.observation != seen;
            let note = |record: &mut Record| {
                (record.observation, record.observed_at) = (seen.clone(), Some(clock::now()))
            };
            if !differs || self.commit(entry, note).await.is_err() {
                let _committing = self.committing.lock().await;
                entry.update(|state| note(&mut state.record));
            }
        }
        entry.update(|state| {
            state.live.scans += u64::from(failure.is_none());
            state.live.scan_failure = failure;
            let paths = status.iter().flat_map(|it| it.changed.iter().chain(&it.untracked));
            state.live.uncommitted = paths.take(KEPT_PATHS).cloned().collect();
        });
        if was_watched || asked {
            let unwatched =
                block_in_place(|| self.watch_folders(entry, &record.path, tree, &reshaped)).err();
            entry.update(|state| state.live.unwatched = unwatched);
        }
        // If it went before its first watch began, no event will say so.
        if was_there && !block_in_place(|| record.path.is_dir()) {
            entry.files.wake();
        }
        // Its settings file may be what changed.
        if record.activation.active && !record.is_in_flux() {
            let _ = self.settings(entry).await;
        }
    }

    /// Marks it missing or present. A worktree may have moved instead.
    pub async fn find_folder(&self, entry: &Arc<Entry>) {
        let record = entry.record();
        let present = block_in_place(|| record.path.is_dir());
        if record.kind == Kind::Worktree {
            if present == record.missing
                || block_in_place(|| present && !matches!(record.link(), Link::Whole(_)))
            {
                self.survey(&self.root_of(entry)).await;
            }
        } else if present == record.missing {
            let _ = self.commit(entry, |record| record.missing = !present).await;
            entry.git_files.wake();
        }
    }

    fn watch_folders(
        &self,
        entry: &Entry,
        top: &Path,
        tree: Option<(&Git, &Status)>,
        reshaped: &[PathBuf],
    ) -> Result<(), String> {
        let is_new = !entry.files.is_watching(top);
        let mut wanted = HashSet::from([top.to_owned()]);
        match tree {
            Some((git, status)) => {
                let rules_changed =
                    entry.files.ignore(status.ignored.iter().map(|path| top.join(path)).collect());
                if !(is_new || rules_changed || !reshaped.is_empty()) {
                    return Ok(());
                }
                add_folders(git, status, &mut wanted);
            }
            None if !is_new && reshaped.is_empty() => return Ok(()),
            // After a failed scan, the next good one walks the tree.
            None => _ = entry.files.ignore(HashSet::from([PathBuf::new()])),
        }
        // Something may have been written in a folder before its watch began.
        if self.watcher.set(&entry.files, wanted, reshaped)? && tree.is_some() {
            entry.files.wake();
        }
        Ok(())
    }
}

fn require_linked(record: &Record) -> Result<(), Problem> {
    match (record.kind, record.link()) {
        (Kind::Worktree, Link::Forgotten) => {
            Err(Problem::refused("git has forgotten this worktree; activating it links it again"))
        }
        (Kind::Worktree, Link::Absent) => {
            Err(Problem::refused("its folder is no longer a worktree of the repository"))
        }
        _ => Ok(()),
    }
}

/// The folders in which a change can matter: not the ignored ones, and not those of a nested
/// repository unless it is a submodule.
fn add_folders(git: &Git, status: &Status, folders: &mut HashSet<PathBuf>) {
    let top = git.folder();
    let apart: HashSet<PathBuf> =
        status.ignored.iter().chain(&status.untracked).map(|path| top.join(path)).collect();
    let mut submodules = Vec::new();
    let walk = WalkDir::new(top).into_iter().filter_entry(|entry| {
        let wanted = entry.file_type().is_dir()
            && entry.file_name() != ".git"
            && !apart.contains(entry.path());
        let is_submodule = wanted && entry.depth() > 0 && entry.path().join(".git").exists();
        submodules.extend(is_submodule.then(|| git.at(entry.path())));
        wanted && !is_submodule
    });
    folders.extend(walk.flatten().map(walkdir::DirEntry::into_path));
    for git in submodules {
        add_folders(&git, &git.status().unwrap_or_default(), folders);
    }
}
