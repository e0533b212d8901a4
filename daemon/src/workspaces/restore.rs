//! Brings a deleted workspace back under its old id, or forgets it for good.

use std::sync::Arc;

use lumbridge_core::Problem;
use lumbridge_workspace::recovery::{self, Place};
use tokio::task::block_in_place;

use super::Workspaces;
use super::create::FIRST_STEP;
use super::entry::Entry;
use super::record::{Kind, Origin, Record};
use crate::sessions::CallerEnv;
use crate::store::NO_RECEIPT;

impl Workspaces {
    pub(super) fn recovery_place(&self, id: &str) -> Place {
        Place {
            recovery_ref: format!("refs/lumbridge/recovery/{id}"),
            folder: self.home.recovery().join(id),
        }
    }

    /// By its whole id. If it is there, this finishes a restore that was cut short, or does nothing.
    pub async fn restore(
        &self,
        id: &str,
        request_id: &str,
        caller: &CallerEnv,
    ) -> Result<Arc<Entry>, Problem> {
        if let Some(entry) = self.get(id) {
            // A deletion that is under way goes first.
            if let Ok(_turn) = self.take_turn(&entry).await {
                self.resume_creation(&entry, request_id, caller).await?;
                return entry.read(Record::require_usable).map(|()| entry.clone());
            }
        }
        let deleted = self.record_of(id).ok_or_else(|| {
            Problem::not_found(format!("no deleted workspace has the id {id:?}"))
                .hint("give the whole id that `rm` printed")
        })?;
        let tombstone = deleted.tombstone.clone().unwrap_or_default();
        let mut record = Record {
            tombstone: None,
            port: None,
            activation: Default::default(),
            missing: false,
            adopted: false,
            ..deleted.clone()
        };
        if deleted.kind != Kind::Worktree {
            return self.track_again(record).await;
        }
        let repository = match self.get(&deleted.repository_id) {
            Some(repository) => repository,
            None => self.register_repository(&deleted.common_dir.to_string_lossy(), caller).await?,
        };
        self.settle_one(&repository).await?;
        let root = repository.record();
        (record.repository_id, record.common_dir) = (root.id.clone(), root.common_dir.clone());
        let listing = repository.repository.lock().await;
        let Some(saved) = tombstone.saved else { return self.track_again(record).await };

        self.store.require_space()?;
        let (git, before) =
            (self.git(caller).await?.at(&root.path), deleted.origin.clone().unwrap_or_default());
        let registering = self.registering.lock().await;
        if self.get(id).is_some() {
            return Err(Problem::refused(format!("{} is already being restored", deleted.label()))
                .hint("wait for that"));
        }
        let start = block_in_place(|| {
            // The recovery ref is about to go, and may be all that holds this branch's commits.
            if let Some(tip) =
                tombstone.branch_tip.as_ref().filter(|_| tombstone.branch != saved.branch)
            {
                recovery::revive_branch(&git, &tombstone.branch, tip)?;
            }
            if !(self.is_free(&root, &record.path)
                && record.path.parent().is_some_and(|parent| parent.is_dir()))
            {
                record.path =
                    self.free_path(&root, &lumbridge_core::text::slug(&deleted.name()))?;
            }
            recovery::plan(&git, &saved, &before.start)
        })?;
        let (request, restoring) = (request_id.to_owned(), Some(saved));
        record.origin = Some(Origin {
            request_id: request,
            start,
            restoring,
            submodule_commits: before.submodule_commits,
            ..Origin::default()
        });
        (record.observation, record.observed_at) = (None, None);
        let (entry, turn) = self.insert(record, FIRST_STEP).await?;
        drop((registering, listing));
        self.build_or_undo(&entry, turn, request_id, Some(deleted), caller).await.map(|()| entry)
    }

    /// For one that was forgotten, and whose files stayed.
    async fn track_again(&self, record: Record) -> Result<Arc<Entry>, Problem> {
        let _registering = self.registering.lock().await;
        if let Some(other) = self.those(|other| other.path == record.path).pop() {
            return Err(Problem::refused(format!(
                "{} is registered again as {}",
                record.path.display(),
                other.id
            ))
            .hint(format!("`lumbridge task new NAME --workspace {}` gives it a task", other.id)));
        }
        Ok(self.insert(record, "").await?.0)
    }

    /// Destroys the work that was saved from a deleted workspace, and the refs under `more_refs`.
    pub async fn purge(&self, id: &str, more_refs: &str) -> Result<(), Problem> {
        let git = self.git(&CallerEnv::new()).await?;
        let _registering = self.registering.lock().await;
        let Some(record) = self.deleted().get(id).cloned() else { return Ok(()) };
        let root = self
            .get(&record.repository_id)
            .map_or(record.common_dir, |repository| repository.record().path);
        if record.kind == Kind::Worktree {
            let git = git.at(&root);
            block_in_place(|| {
                if root.is_dir() {
                    let commands = git
                        .call(["for-each-ref", "--format=delete %(refname)", more_refs])
                        .run()?;
                    git.quietly(["update-ref", "--stdin"]).stdin(commands).run()?;
                }
                self.recovery_place(id).clear(&git)
            })?;
        }
        self.store.essential(|| self.store.delete::<Record>(id, NO_RECEIPT)).await?;
        self.deleted().remove(id);
        Ok(())
    }
}
