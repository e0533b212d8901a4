//! Finds the tasks that are done with, and that can be deleted without losing anything.

use lumbridge_api::v1::{self, list_prunable_tasks_response::Candidate};
use lumbridge_core::Problem;
use lumbridge_git::Git;
use lumbridge_git::refs::{HEADS, short_name};
use tokio::task::block_in_place;

use super::Tasks;
use crate::sessions::CallerEnv;
use crate::workspaces::Record;

impl Tasks {
    pub(super) async fn prunable(&self, project: &str) -> Result<Vec<Candidate>, Problem> {
        let project = (!project.is_empty()).then(|| self.projects.find(project)).transpose()?;
        let (caller, mut candidates) = (CallerEnv::new(), Vec::new());
        let git = self.workspaces.git(&caller).await?;
        self.workspaces.settle().await;
        let tasks = self.list();
        for task in tasks
            .iter()
            .filter(|task| project.as_ref().is_none_or(|project| project.id == task.project_id))
        {
            let Some(entry) = self.workspaces.get(&task.workspace_id) else { continue };
            let workspace = entry.record();
            let shared = tasks
                .iter()
                .any(|other| other.workspace_id == task.workspace_id && other.id != task.id);
            if shared
                || workspace.origin.is_none()
                || workspace.is_in_flux()
                || self.workspaces.is_busy(&entry)
            {
                continue;
            }
            // A task that cannot be read is simply not offered.
            let Ok(Some(reason)) =
                block_in_place(|| reason(&git.at(&workspace.path), task, &workspace))
            else {
                continue;
            };
            if self
                .workspaces
                .risks(&entry, false, &caller)
                .await
                .is_ok_and(|risks| risks.is_empty())
            {
                candidates.push(Candidate { task: Some(task.clone()), reason });
            }
        }
        Ok(candidates)
    }
}

fn reason(git: &Git, task: &v1::Task, workspace: &Record) -> Result<Option<String>, Problem> {
    if workspace.missing {
        return Ok(Some("its folder is gone".into()));
    }
    let archived = task.archived.then(|| "archived".to_owned());
    let (Some(head), Some(base)) = (git.commit_of("HEAD")?, git.base(&task.base_ref)?) else {
        return Ok(archived);
    };
    // A task that has made no commit is in its base, and has only just begun.
    let start = workspace.origin.as_ref().map(|origin| &origin.start);
    if start.is_some_and(|start| start.new_branch && start.upstream.is_none())
        && !has_committed(git, &task.branch)?
    {
        return Ok(archived);
    }
    for commit in &base.commits {
        if git.count_beyond(&head, &[commit])? == 0 || adds_nothing(git, commit, &head)? {
            return Ok(Some(format!("merged into {}", short_name(&base.newest))));
        }
    }
    Ok(archived)
}

/// Only the reflog tells a branch that was merged from one that has caught up with its base.
fn has_committed(git: &Git, branch: &str) -> Result<bool, Problem> {
    let log = git.call(["log", "--walk-reflogs", "--format=%gs", "--ignore-missing", "HEAD"]);
    let log = log.args([&format!("{HEADS}{branch}"), "--"]).text()?;
    let makes_commits = ["commit", "cherry-pick", "revert", "am:"];
    Ok(log.lines().any(|line| makes_commits.iter().any(|verb| line.starts_with(verb))))
}

/// As after a squash or a rebase: merging it would change no file.
fn adds_nothing(git: &Git, base: &str, head: &str) -> Result<bool, Problem> {
    let merged =
        git.quietly(["merge-tree", "--write-tree", "--no-messages", base, head]).output()?;
    Ok(merged.succeeded()
        && merged.text() == git.call(["rev-parse", &format!("{base}^{{tree}}")]).text()?)
}
