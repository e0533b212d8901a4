//! Create workspace: registers a folder that exists.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lumbridge_core::Problem;
use lumbridge_git::worktrees::{self, Location};
use tokio::task::block_in_place;

use super::Workspaces;
use super::entry::Entry;
use super::record::{Kind, Record};
use crate::sessions::CallerEnv;

fn resolve(given: &str) -> Result<PathBuf, Problem> {
    if !Path::new(given).is_absolute() {
        return Err(Problem::invalid(format!("{given:?} is not an absolute path"))
            .hint("give the whole path"));
    }
    let path = Path::new(given)
        .canonicalize()
        .map_err(|error| Problem::io(format!("open {given:?}"), &error))?;
    if !path.is_dir() {
        Err(Problem::invalid(format!("{given:?} is not a folder")).hint("give a folder"))
    } else if path.to_str().is_none_or(|path| path.contains('\n')) {
        Err(Problem::invalid(format!("{path:?} is not UTF-8, or has a line break"))
            .hint("rename it"))
    } else {
        Ok(path)
    }
}

impl Workspaces {
    /// A worktree's repository is registered with it.
    pub async fn register(&self, given: &str, caller: &CallerEnv) -> Result<Arc<Entry>, Problem> {
        let (path, location) = self.locate(given, caller).await?;
        let Some(location) = location else {
            let _registering = self.registering.lock().await;
            let stamp = worktrees::stamp(&path).unwrap_or_default();
            return self.know(Record { stamp, ..self.new_record(Kind::Directory, &path) }).await;
        };
        let repository = self.know_repository(&location, caller).await?;
        let entry = if location.git_dir == location.common_dir {
            repository.clone()
        } else {
            let _listing = repository.repository.lock().await;
            let _registering = self.registering.lock().await;
            self.know(Record {
                repository_id: repository.id.clone(),
                ..self.located(Kind::Worktree, &location)
            })
            .await?
        };
        self.survey(&repository).await;
        self.refresh(&entry.id).await;
        Ok(entry)
    }

    /// The repository that a folder is in, from its main checkout or any worktree.
    pub async fn register_repository(
        &self,
        given: &str,
        caller: &CallerEnv,
    ) -> Result<Arc<Entry>, Problem> {
        match self.locate(given, caller).await? {
            (_, Some(location)) => self.know_repository(&location, caller).await,
            (path, None) => {
                Err(Problem::refused(format!("{} is not in a git repository", path.display()))
                    .hint("go to a repository or name a project; `git init` makes one here"))
            }
        }
    }

    async fn locate(
        &self,
        given: &str,
        caller: &CallerEnv,
    ) -> Result<(PathBuf, Option<Location>), Problem> {
        let git = self.git(caller).await?;
        block_in_place(|| {
            let path = resolve(given)?;
            git.locate(&path).map(|location| (path, location))
        })
    }

    async fn know_repository(
        &self,
        inside: &Location,
        caller: &CallerEnv,
    ) -> Result<Arc<Entry>, Problem> {
        let git = self.git(caller).await?;
        let _registering = self.registering.lock().await;
        if inside.git_dir == inside.common_dir {
            return self.know(self.located(Kind::Repository, inside)).await;
        }
        let known = self
            .those(|record| record.kind == Kind::Repository && record.git_dir == inside.common_dir);
        if let Some(entry) = known.into_iter().next() {
            return Ok(entry);
        }
        let location = block_in_place(|| git.repository(&inside.common_dir))?;
        self.know(self.located(Kind::Repository, &location)).await
    }

    pub(super) fn located(&self, kind: Kind, location: &Location) -> Record {
        Record {
            git_dir: location.git_dir.clone(),
            common_dir: location.common_dir.clone(),
            stamp: worktrees::stamp(&location.git_dir).unwrap_or_default(),
            ..self.new_record(kind, &location.top)
        }
    }

    /// The entry at this path, or the one that has moved here, or a new one.
    async fn know(&self, found: Record) -> Result<Arc<Entry>, Problem> {
        let has_moved = |record: &Record| {
            let same = record.kind == found.kind && record.stamp == found.stamp;
            same && (!record.path.exists()
                || (found.kind == Kind::Repository && record.git_dir == found.git_dir))
        };
        let known = self.those(|record| record.path == found.path).pop();
        let Some(entry) = known.or_else(|| block_in_place(|| self.those(has_moved).pop())) else {
            self.store.require_space()?;
            return Ok(self.insert(found, "").await?.0);
        };
        let before = entry.record();
        if before.is_in_flux() {
            return Ok(entry);
        }
        self.commit(&entry, |record| {
            let Record { kind, path, git_dir, common_dir, stamp, repository_id, .. } = found;
            (record.kind, record.path, record.stamp, record.repository_id) =
                (kind, path, stamp, repository_id);
            (record.git_dir, record.common_dir) = (git_dir, common_dir);
            (record.adopted, record.missing) = (false, false);
        })
        .await?;
        if entry.read(|record| *record != before) {
            self.rejoin_worktrees(&entry, &before);
            entry.files.wake();
            entry.git_files.wake();
        }
        Ok(entry)
    }

    /// The worktrees that Lumbridge made still point to where a moved repository was.
    fn rejoin_worktrees(&self, repository: &Entry, before: &Record) {
        let common_dir = repository.read(|record| record.common_dir.clone());
        for record in self.worktrees_of(repository).iter().map(|entry| entry.record()) {
            let moved =
                record.git_dir.strip_prefix(&before.common_dir).map(|name| common_dir.join(name));
            if let Ok(git_dir) = moved
                && record.origin.is_some()
                && worktrees::git_dir_of(&record.path).is_some_and(|old| !old.exists())
                && worktrees::stamp(&git_dir).as_ref() == Some(&record.stamp)
                && let Err(error) = worktrees::join(&record.path, &git_dir)
            {
                tracing::warn!("cannot link {} to its repository: {error}", record.path.display());
            }
        }
    }
}
