//! A lane's worktree: giving it a job's tree, and taking the commit that the job is reported at.
//!
//! In a lane of the dispatcher's own each job has a branch, and whatever is left uncommitted is
//! committed to it. A person's task keeps its branch, and nothing is committed for it.

use std::fs::File;

use lumbridge_core::{Problem, text};
use lumbridge_git::refs::{self, HEADS, short_name};
use lumbridge_git::{Call, Git, worktrees};
use lumbridge_home::private_file;
use lumbridge_jobs::{Job, Lane, Start};
use lumbridge_landing::{Merged, combine, contains, landing_branch};
use lumbridge_workspace::start;
use tokio::task::block_in_place;

use super::{Jobs, submodules};
use crate::rpc::blocking;
use crate::sessions::CallerEnv;

/// In a lane's git folder, from before its files are changed for a job until they are all in place.
const SWITCHING: &str = "LUMBRIDGE_SWITCHING";

pub struct Tree {
    git: Git,
    repository: Git,
    /// The project's choice of base.
    chosen_base: Option<String>,
    is_own: bool,
    /// What the names of jobs' branches begin with.
    prefix: String,
    /// The base and its like. An agent can put HEAD on one, for a commit of ours to move it.
    protected: Vec<String>,
    /// The folders of the project's other lanes.
    others: Vec<String>,
    /// One lane of a project moves at a time. Each git holds the lock too, since it outlives a
    /// runtime that is killed.
    lock: File,
}

impl Jobs {
    pub(super) async fn tree(&self, lane: &Lane, variables: &CallerEnv) -> Result<Tree, Problem> {
        let (projects, task) = (self.tasks.projects(), self.tasks.find(&lane.task)?);
        let root = projects.repository(&projects.find(&lane.project)?)?.record();
        // It waits for whatever is being done to the worktree, and refuses one that is not whole.
        drop(self.workspaces.lock(&task.workspace_id).await?);
        let git = self.workspaces.git(variables).await?.durable();
        let path = self.home.run().join(format!("lanes-{}.lock", lane.project));
        let lock =
            blocking(move || private_file(&path).and_then(|file| file.lock().map(|()| file)));
        let lock = lock.await?.map_err(|error| Problem::io("lock the project's lanes", &error))?;
        let others = self.read(&lane.project, |graph| {
            let others = graph.lanes().filter(|other| other.kind.is_own() && other.id != lane.id);
            others.filter_map(|other| Some(self.usable_task(&other.task)?.path)).collect()
        });
        let record = self.workspaces.get(&task.workspace_id).map(|it| it.record());
        Ok(Tree {
            protected: record.map(|it| self.workspaces.protected_branches(&it)).unwrap_or_default(),
            others: others.await,
            git: git.at(task.path.as_ref()),
            repository: git.at(&root.path),
            chosen_base: root.choices.base(),
            is_own: lane.kind.is_own(),
            prefix: format!(
                "{}job-",
                self.conversations.settings.load().config.tasks.branch_prefix
            ),
            lock,
        })
    }
}

impl Tree {
    /// `follows` has the name and the commit of each job that it follows.
    pub fn prepare(self, job: &Job, follows: &[(String, String)]) -> Result<Start, Problem> {
        block_in_place(|| {
            let git = &self.git;
            let (_, base_ref) = start::base_of(&self.repository, git, self.chosen_base.clone())?;
            let base_ref = landing_branch(git, &base_ref).unwrap_or(base_ref);
            let base = git.commit_of(&base_ref)?.ok_or_else(refs::no_commits)?;
            let own = format!("{}{}-{}", self.prefix, text::slug(&job.title), &job.id[..6]);
            let before = git.head_ref()?.unwrap_or_default();
            if self.is_own {
                self.keep_leftovers(git)?;
                self.take_from_others(&own)?;
            }
            let earlier = match git.commit_of(&format!("{HEADS}{own}"))? {
                None if !job.commit.is_empty() => git.commit_of(&job.commit)?,
                earlier => earlier,
            };
            // A branch with no work of its own starts again from the base as it is now.
            let earlier =
                earlier.filter(|tip| !job.base_commit.is_empty() && *tip != job.base_commit);
            let mut needed = Vec::new();
            for (label, commit) in follows {
                needed.push(git.commit_of(commit)?.ok_or_else(|| {
                    Problem::refused(format!(
                        "the work of {label}, {commit}, is no longer in the repository"
                    ))
                    .hint("take the link away with `lumbridge job link --remove`")
                })?);
            }
            let first = match self.is_own {
                true => earlier.clone().unwrap_or(base.clone()),
                false => {
                    needed.extend(earlier.clone());
                    self.head()?
                }
            };
            let (mut tip, mut missing) = gather(git, first.clone(), &needed, &job.title)?;
            if self.is_own {
                self.switch(&own, &tip)?;
                submodules::follow(git, self.repository.folder())?;
                self.drop_if_landed(&before, &own, &base)?;
            } else if (tip != first && self.protected.contains(&before))
                || self.locked(git, ["merge", "--quiet", "--ff-only", &tip])?.run().is_err()
            {
                // Its own changes are in the way, and it knows best what to do with them.
                missing.insert(0, std::mem::replace(&mut tip, first));
            }
            let branch = git.head_ref()?.map_or("HEAD".to_owned(), |it| short_name(&it).to_owned());
            Ok(Start { branch, base_ref, commit: earlier.is_none().then_some(tip), missing })
        })
    }

    /// Returns where the job's own work begins, and where it ends.
    pub fn finish(self, job: &Job, missing: &[String]) -> Result<(String, String), Problem> {
        block_in_place(|| {
            let (git, status) = (&self.git, self.git.status()?);
            let uncommitted = status.changed.len() + status.untracked.len();
            if status.conflicted > 0 {
                return Err(Problem::refused(format!(
                    "there are conflicts in {}",
                    text::count(status.conflicted, "file")
                ))
                .hint("resolve them, commit, and report again"));
            } else if self.is_own {
                self.commit_all(git, &job.title)?;
            } else if uncommitted > 0 {
                return Err(Problem::refused(format!(
                    "there are uncommitted changes in {}",
                    text::count(uncommitted, "file")
                ))
                .hint("commit or remove them, and report again; only a commit is checked"));
            }
            let head = self.head()?;
            for commit in missing {
                if !contains(git, &head, commit)? {
                    return Err(Problem::refused("the commit lacks work that the job builds on")
                        .hint(format!("run `git merge {commit}`, resolve the conflicts, commit, and report again")));
                }
            }
            if self.is_own && git.head_ref()? != Some(format!("{HEADS}{}", job.branch)) {
                self.locked(git, ["checkout", "--quiet", "-B", &job.branch, "--"])?.run()?;
            }
            // What it has merged from the base since is not its own work.
            let fork = match git.merge_base(&head, &job.base_ref).ok().flatten() {
                Some(fork) if contains(git, &fork, &job.base_commit)? => fork,
                _ => job.base_commit.clone(),
            };
            Ok((fork, head))
        })
    }

    /// Files that a switch has failed to write look like work that deletes them.
    fn switch(&self, branch: &str, commit: &str) -> Result<(), Problem> {
        let mark = self.git.git_path(SWITCHING)?;
        let failed = |error| Problem::io(format!("write {}", mark.display()), &error);
        File::create(&mark).map_err(failed)?;
        let checkout =
            self.locked(&self.git, ["checkout", "--quiet", "-B", branch, commit, "--"])?;
        checkout.output()?.checked_for_errors()?;
        std::fs::remove_file(&mark).map_err(failed)
    }

    fn head(&self) -> Result<String, Problem> {
        self.git.commit_of("HEAD")?.ok_or_else(refs::no_commits)
    }

    fn locked<'a>(
        &self,
        git: &Git,
        arguments: impl IntoIterator<Item = &'a str>,
    ) -> Result<Call, Problem> {
        let lock = self.lock.try_clone().map_err(|error| Problem::io("share a lock", &error))?;
        Ok(git.quietly(arguments).stdin_file(lock).slow())
    }

    fn commit_all(&self, git: &Git, message: &str) -> Result<(), Problem> {
        if git.head_ref()?.is_some_and(|it| self.protected.contains(&it)) {
            self.locked(git, ["update-ref", "--no-deref", "HEAD", "HEAD"])?.run()?;
        }
        self.locked(git, ["add", "--all", "--", "."])?.args(submodules::exclusions(git)?).run()?;
        let is_same = git.call(["diff", "--cached", "--quiet"]).answer()?.is_some();
        if is_same && git.commit_of("MERGE_HEAD")?.is_none() {
            return Ok(());
        }
        let git = match git.call(["var", "GIT_COMMITTER_IDENT"]).run() {
            Ok(_) => git.clone(),
            Err(_) => git
                .configured("user.name", "Lumbridge")
                .configured("user.email", "lumbridge@localhost"),
        };
        self.locked(&git, ["commit", "--quiet", "--no-gpg-sign", "--message", message])?
            .run()
            .map(drop)
    }

    /// So that the worktree can be given to another job, and nothing is lost.
    fn keep_leftovers(&self, git: &Git) -> Result<(), Problem> {
        let folder = worktrees::git_dir_of(git.folder()).unwrap_or_default();
        let operations =
            [("rebase", "rebase-merge"), ("am", "rebase-apply"), ("cherry-pick", "sequencer")];
        for (operation, _) in
            operations.into_iter().filter(|(_, state)| folder.join(state).exists())
        {
            self.locked(git, [operation, "--quit"])?.run()?;
        }
        if folder.join(SWITCHING).exists() {
            // It is kept, since someone may have worked here since, but on no job's branch.
            self.locked(git, ["update-ref", "--no-deref", "HEAD", "HEAD"])?.run()?;
        }
        self.commit_all(git, "Unfinished work")?;
        let is_unreachable = || git.call(["rev-list", "-1", "HEAD", "--not", "--branches"]).text();
        if git.head_ref()?.is_none()
            && let Some(commit) = is_unreachable()?.get(..12)
        {
            self.locked(git, ["branch", &format!("{}unfinished-{commit}", self.prefix)])?.run()?;
        }
        Ok(())
    }

    /// The lane that last had the job may still have its branch.
    fn take_from_others(&self, branch: &str) -> Result<(), Problem> {
        for (full_ref, folder) in self.git.checked_out()? {
            if full_ref.strip_prefix(HEADS) == Some(branch) && self.others.contains(&folder) {
                let other = self.git.at(folder.as_ref());
                self.keep_leftovers(&other)?;
                self.locked(&other, ["checkout", "--quiet", "--detach"])?.run()?;
            }
        }
        Ok(())
    }

    /// A job's branch that the base holds whole has served its purpose.
    fn drop_if_landed(&self, full_ref: &str, present: &str, base: &str) -> Result<(), Problem> {
        let name = short_name(full_ref);
        if name.starts_with(&self.prefix) && name != present && contains(&self.git, base, full_ref)?
        {
            self.locked(&self.git, ["update-ref", "-d", full_ref])?.run()?;
        }
        Ok(())
    }
}

/// A commit with `first` and as many of `needed` as merge cleanly, and those that do not.
fn gather(
    git: &Git,
    first: String,
    needed: &[String],
    title: &str,
) -> Result<(String, Vec<String>), Problem> {
    let message = format!("Merge the work that \"{title}\" follows");
    let (mut tip, mut missing) = (first, Vec::new());
    if needed.is_empty() {
        return Ok((tip, missing));
    } else if let Merged::Clean(all) =
        combine(git, &[std::slice::from_ref(&tip), needed].concat(), &message)?
    {
        return Ok((all, missing));
    }
    for commit in needed {
        match combine(git, &[tip.clone(), commit.clone()], &message)? {
            Merged::Clean(both) => tip = both,
            Merged::Conflicts(_) => missing.push(commit.clone()),
        }
    }
    Ok((tip, missing))
}
