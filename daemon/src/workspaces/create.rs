//! Create worktree. The record comes first, marked unfinished, so that whatever a crash leaves has
//! an owner, and a retry takes the same steps again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lumbridge_api::v1::{self, worktree_start};
use lumbridge_core::{Problem, text};
use lumbridge_git::{Git, worktrees};
use lumbridge_workspace::start::{self, From, Start, Wish};
use lumbridge_workspace::{files, preserve, recovery, worktree};
use tokio::sync::OwnedMutexGuard;
use tokio::task::block_in_place;

use super::Workspaces;
use super::entry::Entry;
use super::record::{Kind, Origin, Purpose, Record};
use crate::clock;
use crate::sessions::{CallerEnv, end_survivors};

/// Marks the processes that work on a workspace, so that a later runtime can find them.
const OPERATION: &str = "LUMBRIDGE_OPERATION";
pub(super) const FIRST_STEP: &str = "Making the branch";

pub struct NewWorktree {
    pub id: String,
    pub request_id: String,
    pub name: String,
    pub start: v1::WorktreeStart,
    pub purpose: Option<Purpose>,
}

fn wish(start: v1::WorktreeStart, suggested_branch: String) -> Result<Wish, Problem> {
    let from = match start.from {
        None => From::Base(None),
        Some(worktree_start::From::Base(base)) => From::Base(Some(base)),
        Some(worktree_start::From::Checkout(branch)) => From::Checkout(branch),
        Some(worktree_start::From::PullRequest(number)) => From::PullRequest(number),
    };
    let branch = Some(start.branch).filter(|branch| !branch.is_empty());
    if matches!((&from, &branch), (From::Checkout(existing), Some(new)) if existing != new) {
        return Err(Problem::invalid("a task has one branch, and two were named")
            .hint("start a new branch from the other with --base"));
    }
    Ok(Wish {
        from,
        branch,
        suggested_branch,
        default_base: None,
        fetch: start.fetch,
        reserved: Vec::new(),
    })
}

impl Workspaces {
    /// Makes it, or finishes making the one with this id. Gives warnings too.
    pub async fn create_worktree(
        &self,
        repository: &Arc<Entry>,
        new: NewWorktree,
        caller: &CallerEnv,
    ) -> Result<(Arc<Entry>, Vec<String>), Problem> {
        if let Some(entry) = self.get(&new.id) {
            let _turn = self.take_turn(&entry).await?;
            return self
                .resume_creation(&entry, &new.request_id, caller)
                .await
                .map(|()| (entry, Vec::new()));
        }
        self.settle_one(repository).await?;
        self.store.require_space()?;
        let config = self.config.load();
        let (tasks, root) = (&config.config.tasks, repository.record());
        let slug = text::slug(&new.name);
        let mut wish = wish(new.start, format!("{}{slug}", tasks.branch_prefix))?;
        wish.default_base = root.choices.base();
        let git = self.git(caller).await?.at(&root.path);

        let planning = repository.planning.lock().await;
        // Lists and deletions must not wait for a remote.
        let is_local = !(wish.fetch || matches!(wish.from, From::PullRequest(_)));
        let listing = if is_local { Some(repository.repository.lock().await) } else { None };
        let unfinished = self
            .worktrees_of(repository)
            .into_iter()
            .filter(|entry| entry.read(Record::is_unfinished));
        wish.reserved =
            unfinished.map(|entry| entry.read(|record| record.branch().to_owned())).collect();
        let start = block_in_place(|| start::plan(&git, &wish))?;
        let registering = self.registering.lock().await;
        let path = block_in_place(|| self.free_path(&root, &slug))?;
        let record = Record {
            id: new.id,
            common_dir: root.common_dir,
            repository_id: root.id,
            base: Some(start.base.clone()),
            default_branch: start.default_branch.clone(),
            purpose: new.purpose,
            origin: Some(Origin {
                request_id: new.request_id.clone(),
                start: start.clone(),
                ..Origin::default()
            }),
            ..self.new_record(Kind::Worktree, &path)
        };
        let (entry, turn) = self.insert(record, FIRST_STEP).await?;
        drop((registering, listing, planning));

        let asked = matches!(wish.from, From::Base(_)) && !wish.fetch;
        let wait = std::time::Duration::from_millis(tasks.remote_wait_ms.into());
        let behind = tokio::task::spawn_blocking(move || {
            asked.then(|| start::behind_remote(&git, &start.base, wait))?
        });
        self.build_or_undo(&entry, turn, &new.request_id, None, caller).await?;
        Ok((entry, behind.await.ok().flatten().into_iter().collect()))
    }

    /// Refuses a workspace whose folder has gone.
    pub(super) async fn settle_one(&self, entry: &Entry) -> Result<(), Problem> {
        let record = entry.record();
        if block_in_place(|| record.path.is_dir()) == record.missing {
            self.refresh(&entry.id).await;
        }
        entry.read(Record::require_usable)
    }

    /// A path that no folder has, and that neither git nor the registry remembers.
    pub(super) fn free_path(&self, root: &Record, name: &str) -> Result<PathBuf, Problem> {
        let top = self.config.load().config.tasks.folder(&self.home)?;
        let folder = top.join(text::slug(&root.folder_name()));
        let made = std::fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
        let folder =
            made.map_err(|error| Problem::io(format!("make {}", folder.display()), &error))?;
        if folder.to_str().is_none() {
            return Err(Problem::invalid(format!("{folder:?} is not UTF-8"))
                .hint("set tasks.folder in config.toml"));
        }
        Ok(folder.join(text::free_name(name, |name| !self.is_free(root, &folder.join(name)))))
    }

    pub(super) fn is_free(&self, root: &Record, path: &Path) -> bool {
        !files::exists(path)
            && self.those(|record| record.path == path).is_empty()
            && worktrees::linked(&root.common_dir).iter().all(|linked| linked.path != path)
    }

    /// The first attempt. If it fails, the registry and the disk are as they were before it.
    pub(super) async fn build_or_undo(
        &self,
        entry: &Arc<Entry>,
        _turn: OwnedMutexGuard<()>,
        request_id: &str,
        made_from: Option<Record>,
        caller: &CallerEnv,
    ) -> Result<(), Problem> {
        let progress = entry.progress(request_id);
        let Err(problem) = self.build(entry, &|step| progress.say(step), caller).await else {
            return Ok(());
        };
        progress.say("Undoing");
        let (repository, record) = (self.root_of(entry), entry.record());
        let undone = async {
            let git = self.git(caller).await?.at(&repository.record().path);
            self.end_strays(entry).await?;
            let _listing = repository.repository.lock().await;
            block_in_place(|| undo(&git, &record))?;
            self.withdraw(entry, made_from).await
        };
        if let Err(second) = undone.await {
            tracing::warn!("cannot undo the creation of {}: {second}", record.path.display());
        }
        Err(problem)
    }

    /// Does nothing unless it is unfinished. The user may have been in it, so nothing is undone.
    pub(super) async fn resume_creation(
        &self,
        entry: &Arc<Entry>,
        request_id: &str,
        caller: &CallerEnv,
    ) -> Result<(), Problem> {
        if !entry.read(Record::is_unfinished) {
            return Ok(());
        }
        entry.read(Record::require_usable)?;
        let progress = entry.progress(request_id);
        progress.say(FIRST_STEP);
        self.end_strays(entry).await?;
        self.build(entry, &|step| progress.say(step), caller).await
    }

    /// Git and its hooks go on when the runtime that started them is killed.
    pub(super) async fn end_strays(&self, entry: &Entry) -> Result<(), Problem> {
        end_survivors(vec![format!("{OPERATION}={}", entry.id)]).await
    }

    async fn build(
        &self,
        entry: &Arc<Entry>,
        say: &(dyn Fn(&str) + Sync),
        caller: &CallerEnv,
    ) -> Result<(), Problem> {
        let (repository, record) = (self.root_of(entry), entry.record());
        let (root, mut origin) = (repository.record(), record.origin.clone().unwrap_or_default());
        let base = self.git(caller).await?.with(OPERATION, &entry.id);
        let (main, git) = (base.at(&root.path), base.at(&record.path));
        say(FIRST_STEP);
        let listing = repository.repository.lock().await;
        let git_dir =
            block_in_place(|| worktree::add(&main, &root.common_dir, &record.path, &origin.start))?;
        drop(listing);

        say("Checking out files");
        let (source, bare) = (main.clone(), root.is_bare());
        let ignored =
            tokio::task::spawn_blocking(
                move || if bare { Ok(Vec::new()) } else { source.ignored() },
            );
        // A relative core.hooksPath would find the hooks of whatever branch this is, a stranger's too.
        let hooked = git.configured("core.hooksPath", block_in_place(|| main.git_path("hooks"))?);
        block_in_place(|| worktree::check_out(&hooked, &git_dir))?;

        say("Copying preserved files");
        let (ignored, patterns) =
            (ignored.await.map_err(Problem::internal)??, self.settings(entry).await?.patterns);
        let (mut copied, mut remarks) = block_in_place(|| {
            preserve::copy(&root.path, &patterns.find(&root.path, &ignored), &record.path)
        })?;
        let is_strangers = origin.start.pull_request.is_some();
        remarks
            .extend(block_in_place(|| preserve::check_ignored(&git, &mut copied, is_strangers))?);
        origin.copied.extend(copied);

        let place = self.recovery_place(&entry.id);
        if let Some(saved) = origin.restoring.as_ref().filter(|_| !origin.restored) {
            say("Restoring the saved work");
            block_in_place(|| recovery::restore(&git, &git_dir, saved, &place))?;
            // The saved copy is deleted once this is committed.
            block_in_place(|| {
                lumbridge_git::sync_file_system(&record.path).and_then(|()| git.sync())
            })?;
            origin.restored = true;
            self.commit(entry, |record| record.origin = Some(origin.clone())).await?;
        }
        if origin.restoring.as_ref().is_none_or(|saved| saved.git_dir.is_none())
            && record.path.join(".gitmodules").exists()
        {
            say("Initialising submodules");
            let _one_at_a_time = repository.submodules.lock().await;
            let done = block_in_place(|| worktree::initialise_submodules(&git, &root.common_dir));
            origin.submodule_commits.extend(done.commits);
            remarks.extend(done.failures);
        }
        say("Running the post-checkout hook");
        match block_in_place(|| worktree::run_hook(&hooked, &origin.start.commit)) {
            // No hook stands between the user and their work.
            Err(problem) if origin.restoring.is_some() => remarks.push(problem),
            ran => ran?,
        }
        let restored = origin.restoring.take().is_some();
        self.commit(entry, |record| {
            record.stamp = worktrees::stamp(&git_dir).unwrap_or_default();
            (record.git_dir, record.origin) = (git_dir, Some(Origin { finished: true, ..origin }));
            record.remarks = remarks.into_iter().map(|problem| (problem, clock::now())).collect();
        })
        .await?;
        entry.files.wake();
        if restored && let Err(problem) = block_in_place(|| place.clear(&main)) {
            tracing::warn!("cannot remove work that has been restored: {problem}");
        }
        Ok(())
    }
}

fn undo(repository: &Git, record: &Record) -> Result<(), Problem> {
    if worktrees::git_dir_of(&record.path)
        .is_some_and(|git_dir| git_dir.starts_with(&record.common_dir))
    {
        files::remove(&record.path)?;
    }
    worktree::forget(&record.common_dir, &record.path)?;
    match record.origin.as_ref().map(|origin| &origin.start) {
        Some(Start { new_branch: true, branch, commit, .. }) => {
            worktree::delete_branch(repository, branch, commit).map(drop)
        }
        _ => Ok(()),
    }
}
