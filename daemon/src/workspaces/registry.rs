//! All of the host's workspaces. Each change is committed before anyone is told.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lumbridge_api::v1;
use lumbridge_core::{Problem, WorkspaceId, environment, lookup};
use lumbridge_git::Git;
use lumbridge_home::Home;
use lumbridge_workspace::activation::Script;
use lumbridge_workspace::settings::{Choices, Key, Settings as WorkspaceSettings};
use tokio::sync::{OwnedMutexGuard, Semaphore};
use tokio::task::block_in_place;

use super::entry::Entry;
use super::record::{Kind, Link, Purpose, Record};
use super::view;
use super::watcher::Watcher;
use crate::clock;
use crate::sessions::{CallerEnv, Sessions, Variables};
use crate::settings::Settings;
use crate::store::{NO_RECEIPT, Receipt, Store};
use crate::watch::Watch;

/// More wait their turn.
const SCANS_AT_ONCE: usize = 3;
/// How long a deleted worktree can be restored, if it had no work to save. Saved work never expires.
const DELETED_KEPT_SECONDS: i64 = 30 * 24 * 60 * 60;

/// Otherwise a day of scans would start the login shell thousands of times.
const OWN_VARIABLES_KEPT: Duration = Duration::from_secs(15 * 60);

pub struct Shared {
    pub(super) home: Home,
    pub(super) store: Store,
    pub(super) config: Settings,
    pub(super) sessions: Sessions,
    pub(super) watcher: Watcher,
    pub(super) scan_slots: Semaphore,
    /// Held from reading a record to publishing its change, so that none is overwritten.
    pub(super) committing: tokio::sync::Mutex<()>,
    /// Held from looking a path up to adding it.
    pub(super) registering: tokio::sync::Mutex<()>,
    list: Watch<v1::Workspace>,
    /// Oldest first.
    entries: Mutex<Vec<Arc<Entry>>>,
    deleted: Mutex<BTreeMap<String, Record>>,
    /// What git runs with when nobody has called, and when that was worked out.
    own_variables: Mutex<Option<(Instant, Variables)>>,
}

/// Clones share everything.
#[derive(Clone)]
pub struct Workspaces(Arc<Shared>);

impl std::ops::Deref for Workspaces {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Workspaces {
    /// Goes on with the scripts, deactivations and deletions that were under way.
    pub async fn load(
        home: Home,
        store: Store,
        config: Settings,
        sessions: Sessions,
    ) -> Result<Self, Problem> {
        let records: Vec<Record> = store.load().await?;
        let _ = block_in_place(|| std::fs::remove_dir_all(super::index_copies::folder(&home)));
        let workspaces = Self(Arc::new(Shared {
            home,
            store,
            config,
            sessions,
            watcher: Watcher::default(),
            scan_slots: Semaphore::new(SCANS_AT_ONCE),
            committing: Default::default(),
            registering: Default::default(),
            list: Watch::default(),
            entries: Mutex::default(),
            deleted: Mutex::default(),
            own_variables: Mutex::default(),
        }));
        for record in records {
            let expired = record.tombstone.as_ref().is_some_and(|tombstone| {
                tombstone.deletion.files && tombstone.at < clock::now() - DELETED_KEPT_SECONDS
            });
            if !record.is_deleted() {
                workspaces.entries().push(Entry::new(record, workspaces.list.clone()));
            } else if expired && !record.has_saved_work() {
                let _ = workspaces.store.delete::<Record>(&record.id, NO_RECEIPT).await;
            } else {
                workspaces.deleted().insert(record.id.clone(), record);
            }
        }
        for entry in workspaces.all() {
            entry.update(|_| {});
            workspaces.follow(&entry);
            tokio::spawn(workspaces.clone().sweep(entry));
        }
        tokio::spawn(workspaces.clone().follow_scripts());
        Ok(workspaces)
    }

    fn entries(&self) -> MutexGuard<'_, Vec<Arc<Entry>>> {
        self.0.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn own_variables(&self) -> MutexGuard<'_, Option<(Instant, Variables)>> {
        self.0.own_variables.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn deleted(&self) -> MutexGuard<'_, BTreeMap<String, Record>> {
        self.0.deleted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The list that `Watch` calls follow, for other capabilities too.
    pub fn watch(&self) -> &Watch<v1::Workspace> {
        &self.list
    }

    pub fn all(&self) -> Vec<Arc<Entry>> {
        self.entries().clone()
    }

    pub(super) fn those(&self, wanted: impl Fn(&Record) -> bool) -> Vec<Arc<Entry>> {
        self.all().into_iter().filter(|entry| entry.read(&wanted)).collect()
    }

    /// By its whole id.
    pub fn get(&self, id: &str) -> Option<Arc<Entry>> {
        self.entries().iter().find(|entry| entry.id == id).cloned()
    }

    /// By its whole id, whether it is there or was deleted.
    pub fn record_of(&self, id: &str) -> Option<Record> {
        self.get(id).map(|entry| entry.record()).or_else(|| self.deleted().get(id).cloned())
    }

    /// By id, name, id prefix, or the absolute path of anything in it.
    pub fn find(&self, query: &str) -> Result<Arc<Entry>, Problem> {
        let described: Vec<v1::Workspace> =
            self.all().iter().map(|entry| entry.describe()).collect();
        let by_name = lookup::find(described.iter(), query);
        match by_name.map(|found| self.get(&found.id)) {
            Ok(Some(entry)) => Ok(entry),
            Ok(None) => Err(Problem::not_found("the workspace was deleted")),
            Err(problem) if !query.starts_with('/') => Err(problem),
            Err(_) => self.holding(query.as_ref()).ok_or_else(|| {
                Problem::not_found(format!("{query:?} is in no workspace"))
                    .hint("`lumbridge workspace add` registers a folder")
            }),
        }
    }

    /// The innermost one that holds a path.
    pub fn holding(&self, path: &Path) -> Option<Arc<Entry>> {
        let entries = Some(self.all()).filter(|entries| !entries.is_empty())?;
        let path = block_in_place(|| path.canonicalize())
            .unwrap_or_else(|_| lumbridge_core::path::plain(path));
        let holders =
            entries.into_iter().filter(|entry| entry.read(|record| path.starts_with(&record.path)));
        holders.max_by_key(|entry| entry.read(|record| record.path.as_os_str().len()))
    }

    /// A worktree's repository, or else the workspace itself.
    pub fn root_of(&self, entry: &Arc<Entry>) -> Arc<Entry> {
        self.get(&entry.read(|record| record.repository_id.clone()))
            .unwrap_or_else(|| entry.clone())
    }

    pub fn worktrees_of(&self, repository: &Entry) -> Vec<Arc<Entry>> {
        self.those(|record| record.kind == Kind::Worktree && record.repository_id == repository.id)
    }

    /// Git as this caller would run it. Give it a folder with `at`.
    pub async fn git(&self, caller: &CallerEnv) -> Result<Git, Problem> {
        let kept = self
            .own_variables()
            .clone()
            .filter(|(at, _)| caller.is_empty() && at.elapsed() < OWN_VARIABLES_KEPT);
        let variables = match kept {
            Some((_, variables)) => variables,
            None => {
                let variables =
                    self.sessions.user_environment(caller, environment::is_for_git).await;
                if caller.is_empty() {
                    *self.own_variables() = Some((Instant::now(), variables.clone()));
                }
                variables
            }
        };
        let patience = Duration::from_secs(self.config.load().config.git.timeout.get().into());
        let git = Git::new(variables, patience, environment::umask(caller))?;
        if !caller.is_empty() {
            tokio::task::block_in_place(|| git.require_recent())?;
        }
        Ok(self.guarded(git))
    }

    /// Waits for the workspace's other verbs, and keeps them waiting.
    pub async fn lock(&self, id: &str) -> Result<OwnedMutexGuard<()>, Problem> {
        let entry = self.find(id)?;
        let guard = self.take_turn(&entry).await?;
        self.relink(&entry, &CallerEnv::new()).await?;
        let record = entry.record();
        record.require_usable()?;
        if record.is_unfinished()
            || (record.kind == Kind::Worktree
                && !matches!(block_in_place(|| record.link()), Link::Whole(_)))
        {
            return Err(Problem::refused(format!("{} is not a whole worktree", record.label()))
                .hint(format!("`lumbridge workspace activate {id}` finishes or links it")));
        }
        Ok(guard)
    }

    /// Links it to its repository again, if that has forgotten it.
    pub async fn mend(&self, id: &str) -> Result<(), Problem> {
        let record = self.find(id)?.record();
        match record.kind == Kind::Worktree && block_in_place(|| record.link()) == Link::Forgotten {
            true => self.lock(id).await.map(drop),
            false => Ok(()),
        }
    }

    pub(super) async fn take_turn(&self, entry: &Entry) -> Result<OwnedMutexGuard<()>, Problem> {
        let guard = entry.verb.clone().lock_owned().await;
        if entry.gone.is_cancelled() { Err(entry.removed()) } else { Ok(guard) }
    }

    /// Reads the files again, so that a changed script is never taken for a trusted one.
    pub async fn settings(&self, entry: &Arc<Entry>) -> Result<WorkspaceSettings, Problem> {
        let (root, path) = (self.root_of(entry).record(), entry.read(|record| record.path.clone()));
        let git = self.git(&CallerEnv::new()).await?.at(&root.path);
        let settings = block_in_place(|| WorkspaceSettings::load(&path, &git, &root.choices));
        entry.update(|state| {
            let untrusted = settings.shell_text.as_ref().filter(|text| !text.trusted);
            state.live.untrusted =
                untrusted.and_then(|text| Some(text.file.file_name()?.display().to_string()));
            state.live.trust = match &settings.shell_text {
                Some(text) if text.trusted => "trusted",
                Some(_) => "untrusted",
                None => "",
            };
            state.live.settings_faults.clone_from(&settings.faults);
        });
        Ok(settings)
    }

    /// Whether its project has a dev server, or had one that the user has not turned off. Reading
    /// this remembers the file's run script, so that a commit that takes it away takes no gate away.
    pub async fn expects_dev_server(&self, repository: &Arc<Entry>) -> Result<bool, Problem> {
        let (settings, run) = (self.settings(repository).await?, Key::Script(Script::Run));
        let had = repository.read(|record| record.choices.had_run_script);
        if !had && settings.is_from_file(run) {
            self.commit(repository, |record| record.choices.had_run_script = true).await?;
        }
        Ok(settings.has(run) || (had && !settings.values.contains_key(&run)))
    }

    /// Changes a repository's settings or trust, and starts the scripts that were waiting for that.
    pub async fn choose(
        &self,
        repository: &Arc<Entry>,
        change: impl Fn(&mut Choices) + Sync,
    ) -> Result<(), Problem> {
        self.commit(repository, |record| change(&mut record.choices)).await?;
        for entry in self.worktrees_of(repository).iter().chain([repository]) {
            self.advance(entry).await;
        }
        Ok(())
    }

    /// Gives it a task, or with `None` takes its last one away.
    pub async fn assign(&self, entry: &Entry, purpose: Option<Purpose>) -> Result<(), Problem> {
        self.commit(entry, |record| {
            record.purpose.clone_from(&purpose);
            record.adopted = false;
            record.base.take_if(|_| purpose.is_none() && record.origin.is_none());
        })
        .await
    }

    /// Sets what its work is measured against, unless that is set.
    pub async fn measure_against(
        &self,
        entry: &Entry,
        base: &str,
        default_branch: &str,
    ) -> Result<(), Problem> {
        self.commit(entry, |record| {
            if record.base.is_none() {
                (record.base, record.default_branch) = (Some(base.into()), default_branch.into());
            }
        })
        .await?;
        entry.files.wake();
        Ok(())
    }

    pub(super) fn new_record(&self, kind: Kind, path: &Path) -> Record {
        let (id, host_id) = (WorkspaceId::generate().to_string(), self.store.host_id().to_string());
        Record {
            id,
            host_id,
            kind,
            path: path.to_owned(),
            created_at: clock::now(),
            ..Record::default()
        }
    }

    /// Stores it, or brings back the deleted one with its id. The caller has the first turn.
    pub(super) async fn insert(
        &self,
        record: Record,
        progress: &str,
    ) -> Result<(Arc<Entry>, OwnedMutexGuard<()>), Problem> {
        let _committing = self.committing.lock().await;
        self.store.put(&record, NO_RECEIPT).await?;
        let entry = Entry::new(record, self.list.clone());
        let turn = entry.verb.clone().lock_owned().await;
        self.entries().push(entry.clone());
        self.deleted().remove(&entry.id);
        entry.update(|state| state.live.progress = progress.into());
        self.follow(&entry);
        Ok((entry, turn))
    }

    pub(super) async fn commit(
        &self,
        entry: &Entry,
        change: impl FnOnce(&mut Record),
    ) -> Result<(), Problem> {
        self.commit_for(entry, change, None).await
    }

    /// With the receipt of the request that asked for it. A finished tombstone ends the entry.
    pub(super) async fn commit_for(
        &self,
        entry: &Entry,
        change: impl FnOnce(&mut Record),
        receipt: Option<&Receipt>,
    ) -> Result<(), Problem> {
        let _committing = self.committing.lock().await;
        if entry.gone.is_cancelled() {
            return Err(entry.removed());
        }
        let mut record = entry.record();
        change(&mut record);
        if receipt.is_none() && entry.read(|known| *known == record) {
            return Ok(());
        }
        let response = view::workspace(&record, &entry.state.borrow().live);
        let write = || self.store.put(&record, receipt.map(|receipt| (receipt, &response)));
        // Stopping and deleting are what free a full disk.
        match record.tombstone.is_some()
            || entry.read(|known| known.activation.closing)
            || record.activation.closing
        {
            true => self.store.essential(write).await?,
            false => write().await?,
        }
        if record.is_deleted() {
            self.deleted().insert(record.id.clone(), record.clone());
            self.leave(entry);
        }
        entry.update(|state| state.record = record);
        Ok(())
    }

    /// Leaves no trace of it, or puts back the deleted record that it was made from.
    pub(super) async fn withdraw(
        &self,
        entry: &Entry,
        deleted: Option<Record>,
    ) -> Result<(), Problem> {
        if let Some(deleted) = deleted {
            return self.commit(entry, |record| *record = deleted).await;
        }
        let _committing = self.committing.lock().await;
        self.store.essential(|| self.store.delete::<Record>(&entry.id, NO_RECEIPT)).await?;
        self.leave(entry);
        Ok(())
    }

    fn leave(&self, entry: &Entry) {
        entry.gone.cancel();
        self.entries().retain(|other| other.id != entry.id);
        self.list.remove(&entry.id);
    }
}
