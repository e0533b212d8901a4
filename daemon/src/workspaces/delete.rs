//! Delete workspace and delete worktree. A tombstone is committed first, and the sweep carries it
//! out: at once, and again when a runtime starts and finds it unfinished.

use std::path::PathBuf;
use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_git::refs::HEADS;
use lumbridge_git::worktrees;
use lumbridge_workspace::recovery::{self, Saved};
use lumbridge_workspace::risk::{self, Doomed, Risk, Work};
use lumbridge_workspace::{files, worktree};
use tokio::task::block_in_place;

use super::entry::{Entry, Progress};
use super::record::{Deletion, Kind, Link, Record, Tombstone};
use super::{Workspaces, view};
use crate::clock;
use crate::sessions::CallerEnv;

/// How many files or commits of each kind a refusal names.
const NAMED_ITEMS: usize = 10;

fn refusal(record: &Record, risks: &[Risk]) -> Problem {
    let described = risks.iter().map(|Risk { summary, items }| {
        let more =
            items.len().checked_sub(NAMED_ITEMS + 1).map(|more| format!("and {} more", more + 1));
        let named: Vec<String> = items.iter().take(NAMED_ITEMS).cloned().chain(more).collect();
        format!("{summary} ({})", named.join(", "))
    });
    let restore = if record.purpose.is_some() { "task" } else { "workspace" };
    Problem::refused(format!("{} has {}", record.label(), described.collect::<Vec<_>>().join("; ")))
        .hint(format!("commit or push that work, or pass --discard, which saves it for `lumbridge {restore} restore`"))
}

/// Beside it, so that one rename takes the whole worktree away.
fn trash(record: &Record) -> PathBuf {
    record.path.with_file_name(format!(".lumbridge-deleting-{}", record.id))
}

/// A creation that was cut short before it had all its files holds no work of the user's.
fn is_hollow(record: &Record, git_dir: Option<&PathBuf>) -> bool {
    let restoring = record.origin.as_ref().is_some_and(|origin| origin.restoring.is_some());
    record.is_unfinished()
        && (restoring || !git_dir.is_some_and(|git_dir| worktree::has_files(git_dir)))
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

    /// What deleting the worktree would lose.
    pub async fn risks(
        &self,
        entry: &Arc<Entry>,
        with_branch: bool,
        caller: &CallerEnv,
    ) -> Result<Vec<Risk>, Problem> {
        let _turn = self.take_turn(entry).await?;
        let branch = self.prepare_removal(entry, with_branch, caller).await?;
        Ok(self.inspect(entry, Some(branch).filter(|_| with_branch), caller).await?.1.risks())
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

    /// Brings the record up to date, and gives the worktree's own branch.
    async fn prepare_removal(
        &self,
        entry: &Arc<Entry>,
        with_branch: bool,
        caller: &CallerEnv,
    ) -> Result<String, Problem> {
        if entry.read(|record| record.kind != Kind::Worktree) {
            let message = format!(
                "{} is not a worktree, and Lumbridge deletes no other folder",
                entry.read(Record::label)
            );
            return Err(
                Problem::refused(message).hint("without --delete-worktree it is only forgotten")
            );
        }
        let repository = self.root_of(entry);
        self.survey(&repository).await;
        self.relink(entry, caller).await?;
        let (record, root) = (entry.record(), repository.record());
        if !block_in_place(|| root.path.is_dir()) {
            return Ok(record.branch().into());
        }
        let git = self.git(caller).await?.at(&root.path);
        let branches = block_in_place(|| git.branches())?;
        let own = record
            .origin
            .as_ref()
            .map(|origin| &*origin.start.branch)
            .filter(|name| branches.local(name).is_some());
        let branch = own.unwrap_or(record.branch());
        let full_ref = Some(format!("{HEADS}{branch}"));
        if with_branch
            && [record.base.clone(), block_in_place(|| git.default_branch(&branches))?]
                .contains(&full_ref)
        {
            return Err(Problem::refused(format!("{branch:?} is a base branch"))
                .hint("leave out --delete-branch"));
        }
        Ok(branch.into())
    }

    async fn doomed(
        &self,
        entry: &Arc<Entry>,
        branch: Option<String>,
        caller: &CallerEnv,
    ) -> Result<Doomed, Problem> {
        let (record, patterns) = (entry.record(), self.settings(entry).await?.patterns);
        let repository = self.git(caller).await?.at(&self.root_of(entry).record().path);
        let (link, stamp) = block_in_place(|| (record.link(), worktrees::stamp(&record.git_dir)));
        let (present, git_dir) = match link {
            Link::Whole(git_dir) => (true, Some(git_dir)),
            _ => (
                false,
                stamp.filter(|stamp| *stamp == record.stamp).map(|_| record.git_dir.clone()),
            ),
        };
        let origin = record.origin.unwrap_or_default();
        let (path, copied, submodule_commits) =
            (record.path, origin.copied, origin.submodule_commits);
        let branch = branch.filter(|branch| !branch.is_empty());
        Ok(Doomed {
            repository,
            path,
            present,
            git_dir,
            branch,
            patterns,
            copied,
            submodule_commits,
        })
    }

    async fn inspect(
        &self,
        entry: &Arc<Entry>,
        branch: Option<String>,
        caller: &CallerEnv,
    ) -> Result<(Doomed, Work), Problem> {
        let (record, doomed) = (entry.record(), self.doomed(entry, branch, caller).await?);
        let inside = self.those(|other| {
            other.id != record.id && !other.missing && other.path.starts_with(&record.path)
        });
        if let Some(inner) = inside.first().filter(|_| doomed.present) {
            return Err(Problem::refused(format!(
                "{} holds {}",
                record.label(),
                inner.read(Record::label)
            ))
            .hint("delete or move that first"));
        }
        let work = block_in_place(|| {
            let no_repository = !doomed.repository.folder().is_dir();
            if no_repository && doomed.present {
                return Err(Problem::refused("its repository is missing, so its work cannot be checked")
                    .hint("put the repository back, or leave the files with `lumbridge task rm --untrack`"));
            } else if no_repository || is_hollow(&record, doomed.git_dir.as_ref()) {
                return Ok(Work::default());
            }
            doomed
                .git_dir
                .iter()
                .try_for_each(|git_dir| worktree::require_removable(&record.path, git_dir))?;
            risk::inspect(&doomed)
        })?;
        Ok((doomed, work))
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
            let tore_down = entry.read(|record| {
                record
                    .activation
                    .runs
                    .contains_key(&lumbridge_workspace::activation::Script::Teardown)
            });
            let (doomed, work) = match work.filter(|_| !tore_down) {
                Some(work) => (self.doomed(entry, doomed_branch, caller).await?, work),
                None => self.inspect(entry, doomed_branch, caller).await?,
            };
            let (saved, tip) = block_in_place(|| self.save(&record, &doomed, work))?;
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

    /// Gives the commit at which the branch may be deleted, too.
    fn save(
        &self,
        record: &Record,
        doomed: &Doomed,
        work: Work,
    ) -> Result<(Saved, Option<String>), Problem> {
        let origin = record.origin.clone().unwrap_or_default();
        let head = record
            .observation
            .as_ref()
            .map_or(origin.start.commit.clone(), |seen| seen.head.clone());
        let bare = Saved { head, branch: record.branch().into(), ..Saved::default() };
        if is_hollow(record, doomed.git_dir.as_ref()) {
            let tip = origin.start.new_branch.then_some(origin.start.commit);
            return Ok((origin.restoring.unwrap_or(bare), tip));
        } else if work.head.is_none() && work.branch_tip.is_none() {
            return Ok((bare, None));
        }
        let saved =
            recovery::save(doomed, &work, &self.recovery_place(&record.id), &record.label())?;
        Ok((saved, work.branch_tip))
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
            _ => files::exists(&record.path).then(|| {
                format!("{} is no longer this worktree, so it stays", record.path.display())
            }),
        };
        Ok((branch_deleted == Some(Ok(true)), warning))
    }
}
