//! Finds, and saves, the work that deleting a worktree would lose.

use std::path::PathBuf;
use std::sync::Arc;

use lumbridge_core::Problem;
use lumbridge_git::refs::HEADS;
use lumbridge_git::worktrees;
use lumbridge_workspace::recovery::{self, Saved};
use lumbridge_workspace::risk::{self, Doomed, Risk, Work};
use lumbridge_workspace::worktree;
use tokio::task::block_in_place;

use super::Workspaces;
use super::entry::Entry;
use super::record::{Kind, Link, Record};
use crate::sessions::CallerEnv;

/// How many files or commits of each kind a refusal names.
const NAMED_ITEMS: usize = 10;

pub(super) fn refusal(record: &Record, risks: &[Risk]) -> Problem {
    let described = risks.iter().map(|Risk { summary, items }| {
        let more =
            items.len().checked_sub(NAMED_ITEMS + 1).map(|more| format!("and {} more", more + 1));
        let named: Vec<String> = items.iter().take(NAMED_ITEMS).cloned().chain(more).collect();
        format!("{summary} ({})", named.join(", "))
    });
    let restore = if record.purpose.is_some() { "task" } else { "workspace" };
    Problem::refused(format!("{} has {}", record.label(), described.collect::<Vec<_>>().join("; ")))
        .hint(format!("keep that work elsewhere, or pass --discard, which saves it for `lumbridge {restore} restore`"))
}

/// A creation that was cut short before it had all its files holds no work of the user's.
fn is_hollow(record: &Record, git_dir: Option<&PathBuf>) -> bool {
    let restoring =
        record.origin.as_ref().is_some_and(|origin| origin.restoring.is_some() && !origin.restored);
    record.is_unfinished()
        && (restoring || !git_dir.is_some_and(|git_dir| worktree::has_files(git_dir)))
}

impl Workspaces {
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

    /// Brings the record up to date, and gives the worktree's own branch.
    pub(super) async fn prepare_removal(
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

    pub(super) async fn doomed(
        &self,
        entry: &Arc<Entry>,
        branch: Option<String>,
        caller: &CallerEnv,
    ) -> Result<Doomed, Problem> {
        let (record, settings) = (entry.record(), self.settings(entry).await?);
        let (patterns, patterns_unknown) = (settings.patterns, settings.unreadable);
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
            patterns_unknown,
            copied,
            submodule_commits,
        })
    }

    pub(super) async fn inspect(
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

    /// Gives the commit at which the branch may be deleted, too.
    pub(super) fn save(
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
        } else if work.head.is_none() && work.branch_tip.is_none() && work.risks().is_empty() {
            return Ok((bare, None));
        }
        let mut saved =
            recovery::save(doomed, &work, &self.recovery_place(&record.id), &record.label())?;
        if saved.head.is_empty() {
            saved.head = origin.start.commit;
        }
        Ok((saved, work.branch_tip))
    }
}
