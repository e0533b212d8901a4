//! Delete workspace and delete worktree. A tombstone is committed first, and the sweep carries it
//! out: at once, and again when a runtime starts and finds it unfinished.

use std::path::PathBuf;
use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_workspace::activation::Script;
use lumbridge_workspace::risk::Work;
use lumbridge_workspace::{files, worktree};
use tokio::task::block_in_place;

use super::entry::{Entry, Progress};
use super::record::{Deletion, Link, Record, Tombstone};
use super::unsaved::refusal;
use super::{Workspaces, view};
use crate::clock;
use crate::sessions::CallerEnv;

/// Beside it, so that one rename takes the whole worktree away.
fn trash(record: &Record) -> PathBuf {
    record.path.with_file_name(format!(".lumbridge-deleting-{}", record.id))
}

impl Workspaces {
    /// The workspace that this request has deleted, or has begun to.
    pub fn deleted_by(&self, request_id: &str) -> Option<String> {
        let is_its = |record: &Record| {
            record
                .tombstone
                .as_ref()
                .is_some_and(|tombstone| tombstone.deletion.request_id == request_id)
        };
        let live = self.those(is_its).pop().map(|entry| entry.id.clone());
        live.or_else(|| {
            self.deleted().values().find(|record| is_its(record)).map(|record| record.id.clone())
        })
    }

    /// By its whole id. One that is already deleted gives what happened then.
    pub async fn delete(
        &self,
        id: &str,
        deletion: Deletion,
        caller: &CallerEnv,
    ) -> Result<v1::WorkspaceDeletion, Problem> {
        if let Some(entry) = self.get(id)
            && let Ok(_turn) = self.take_turn(&entry).await
        {
            let request_id = deletion.request_id.clone();
            let progress = entry.progress(&request_id);
            let work = self.accept(&entry, deletion, &progress, caller).await?;
            self.carry_out(&entry, work, &progress, caller).await?;
        }
        let record =
            self.record_of(id).ok_or_else(|| Problem::not_found("the workspace is gone"))?;
        Ok(view::deletion(&record))
    }

    /// Finishes what the last runtime had accepted.
    pub(super) async fn sweep(self, entry: Arc<Entry>) {
        let Ok(_turn) = self.take_turn(&entry).await else { return };
        let (record, caller) = (entry.record(), CallerEnv::new());
        let request_id =
            record.tombstone.as_ref().map_or("", |tombstone| &tombstone.deletion.request_id);
        let swept = match &record.tombstone {
            Some(_) => self.carry_out(&entry, None, &entry.progress(request_id), &caller).await,
            None if record.activation.closing => {
                self.close(&entry, &entry.progress(""), &caller).await.map(drop)
            }
            None => Ok(()),
        };
        if let Err(problem) = swept {
            let remark = Problem { message: format!("it was not deleted: {problem}"), ..problem };
            let _ = self.commit(&entry, |record| record.remarks.push((remark, clock::now()))).await;
        }
    }

    /// Refuses what cannot be done, and otherwise commits the tombstone. Gives the work that it found.
    async fn accept(
        &self,
        entry: &Arc<Entry>,
        deletion: Deletion,
        progress: &Progress<'_>,
        caller: &CallerEnv,
    ) -> Result<Option<Work>, Problem> {
        let record = entry.record();
        let (mut tombstone, mut found) = (record.tombstone.clone().unwrap_or_default(), None);
        if !deletion.files {
            let kept = self
                .worktrees_of(entry)
                .into_iter()
                .find(|worktree| !worktree.read(|record| record.adopted));
            if let Some(kept) = kept {
                return Err(Problem::refused(format!(
                    "{} still has {}",
                    record.label(),
                    kept.read(Record::label)
                ))
                .hint("delete that first"));
            }
            tombstone.branch = record.branch().into();
        } else if tombstone.saved.is_none() || block_in_place(|| record.link()) != Link::Absent {
            progress.say("Looking for unsaved work");
            tombstone.branch = self.prepare_removal(entry, deletion.branch, caller).await?;
            let (_, work) = self
                .inspect(entry, Some(tombstone.branch.clone()).filter(|_| deletion.branch), caller)
                .await?;
            if !(deletion.discard || work.risks().is_empty()) {
                return Err(refusal(&record, &work.risks()));
            }
            found = Some(work);
        }
        let tombstone = Tombstone { deletion, problem: None, at: clock::now(), ..tombstone };
        self.commit(entry, |record| record.tombstone = Some(tombstone)).await.map(|()| found)
    }

    /// If it fails before any file has gone, the tombstone is lifted. After that it stays, with the reason.
    async fn carry_out(
        &self,
        entry: &Arc<Entry>,
        work: Option<Work>,
        progress: &Progress<'_>,
        caller: &CallerEnv,
    ) -> Result<(), Problem> {
        let Err(problem) = self.take_steps_to_delete(entry, work, progress, caller).await else {
            return Ok(());
        };
        let record = entry.record();
        let untouched =
            block_in_place(|| !files::exists(&trash(&record)) && record.link() != Link::Absent);
        self.commit(entry, |record| match &mut record.tombstone {
            Some(tombstone) if tombstone.saved.is_some() && !untouched => {
                tombstone.problem = Some(problem.clone())
            }
            _ => {
                record.tombstone = None;
                if record.activation.closing {
                    record.activation.abandon_closing();
                }
            }
        })
        .await?;
        entry.files.wake();
        Err(problem)
    }

    async fn take_steps_to_delete(
        &self,
        entry: &Arc<Entry>,
        mut work: Option<Work>,
        progress: &Progress<'_>,
        caller: &CallerEnv,
    ) -> Result<(), Problem> {
        let record = entry.record();
        let Tombstone { deletion, branch, saved, .. } =
            record.tombstone.clone().unwrap_or_default();
        let doomed_branch = Some(branch).filter(|_| deletion.branch);
        if record.is_unfinished() {
            self.end_strays(entry).await?;
        }
        let had_sessions = self.begin_closing(entry, progress).await?;
        let to_save =
            deletion.files && (saved.is_none() || block_in_place(|| record.link()) != Link::Absent);
        if to_save && (had_sessions || work.is_none()) {
            // Its sessions may have written more, or anyone while no runtime ran.
            let found =
                work.insert(self.inspect(entry, doomed_branch.clone(), caller).await?.1).risks();
            if !(deletion.discard || found.is_empty()) {
                return Err(refusal(&record, &found));
            }
        }
        let warnings = self.finish_closing(entry, progress, caller).await?;
        self.end_sessions(entry, None).await?;
        if to_save {
            progress.say("Saving work");
            let tore_down =
                entry.read(|record| record.activation.runs.contains_key(&Script::Teardown));
            let (doomed, work) = match work.filter(|_| !tore_down) {
                Some(work) => (self.doomed(entry, doomed_branch, caller).await?, work),
                None => self.inspect(entry, doomed_branch, caller).await?,
            };
            let (stamps, branch) = (work.stamps.clone(), doomed.branch.clone());
            let (saved, tip) = block_in_place(|| self.save(&record, &doomed, work))?;
            if !stamps.is_empty() && self.inspect(entry, branch, caller).await?.1.stamps != stamps {
                return Err(Problem::refused(format!(
                    "something is still writing in {}",
                    record.path.display()
                ))
                .hint("stop that program, and try again"));
            }
            self.amend(entry, |tombstone| {
                (tombstone.saved, tombstone.branch_tip) = (Some(saved), tip)
            })
            .await?;
        }
        self.amend(entry, |tombstone| tombstone.warnings.extend(warnings)).await?;
        let (mut branch_deleted, mut warning) = (false, None);
        if deletion.files {
            progress.say("Removing files");
            (branch_deleted, warning) = self.remove_files(entry, caller).await?;
        }
        for adopted in self.worktrees_of(entry) {
            self.withdraw(&adopted, None).await?;
        }
        self.amend(entry, |tombstone| {
            (tombstone.branch_deleted, tombstone.finished, tombstone.at) =
                (branch_deleted, true, clock::now());
            tombstone.warnings.extend(warning);
        })
        .await
    }

    async fn amend(
        &self,
        entry: &Entry,
        change: impl FnOnce(&mut Tombstone),
    ) -> Result<(), Problem> {
        self.commit(entry, |record| _ = record.tombstone.as_mut().map(change)).await
    }

    /// Returns whether the branch went, and a warning.
    async fn remove_files(
        &self,
        entry: &Arc<Entry>,
        caller: &CallerEnv,
    ) -> Result<(bool, Option<String>), Problem> {
        let (record, repository) = (entry.record(), self.root_of(entry));
        let (doomed, tombstone) =
            (self.doomed(entry, None, caller).await?, record.tombstone.clone().unwrap_or_default());
        let listing = repository.repository.lock().await;
        let branch_deleted = block_in_place(|| {
            if doomed.present {
                let renamed = std::fs::rename(&record.path, trash(&record));
                renamed.map_err(|error| {
                    Problem::io(format!("remove {}", record.path.display()), &error)
                })?;
            }
            doomed.git_dir.iter().try_for_each(|git_dir| files::remove(git_dir))?;
            if record.is_unfinished() {
                worktree::forget(&record.common_dir, &record.path)?;
                let _ = std::fs::remove_dir(&record.path);
            }
            let delete = |tip| worktree::delete_branch(&doomed.repository, &tombstone.branch, tip);
            Ok::<_, Problem>(tombstone.branch_tip.as_deref().map(delete))
        })?;
        drop(listing);
        block_in_place(|| files::remove(&trash(&record)))?;
        let warning = match &branch_deleted {
            Some(Ok(false)) => {
                Some("the branch has moved or is checked out elsewhere, so it stays".into())
            }
            Some(Err(problem)) => Some(format!("the branch stays: {problem}")),
            _ if !doomed.present && record.missing && !files::exists(&record.path) => {
                Some("its folder was already gone; a copy that was moved elsewhere is no longer a worktree".into())
            }
            _ => files::exists(&record.path).then(|| {
                format!("{} is no longer this worktree, so it stays", record.path.display())
            }),
        };
        Ok((branch_deleted == Some(Ok(true)), warning))
    }
}
