//! A new task, in a new worktree or in a workspace that exists.

use std::sync::Arc;

use lumbridge_api::v1::{self, WorkspacePhase};
use lumbridge_core::{Problem, TaskId, WorkspaceId, text};
use lumbridge_workspace::start;
use tokio::task::block_in_place;

use super::{Record, Tasks};
use crate::clock;
use crate::sessions::CallerEnv;
use crate::store::NO_RECEIPT;
use crate::workspaces::{Entry, Kind, NewWorktree};

fn task_name(given: &str) -> Result<String, Problem> {
    if given.trim().contains(['\n', '\r', '\u{2028}', '\u{2029}']) {
        return Err(Problem::invalid("a task's name must be a single line")
            .hint("choose a short name, and put the rest in a prompt"));
    }
    text::name(given)
}

impl Tasks {
    /// Any part of it can be taken again, by a repeat of the request.
    pub async fn create(
        &self,
        request: v1::CreateTaskRequest,
        caller: &CallerEnv,
    ) -> Result<v1::CreateTaskResponse, Problem> {
        let name = task_name(&request.name)?;
        if request.sandbox == Some(true) {
            self.workspaces.require_sandbox(caller).await?;
        }
        let (record, entry, mut warnings) = match request.workspace.is_empty() {
            true => self.in_new_worktree(name, &request, caller).await?,
            false => self.in_workspace(name, &request, caller).await?,
        };
        if request.sandbox.is_some() {
            self.workspaces.change_sandboxing(&entry, |it| it.chosen = request.sandbox).await?;
        }
        // The task exists by now, whatever becomes of its scripts.
        let failure = self.workspaces.activate(&entry, &request.request_id, caller).await.err();
        let notices = entry
            .describe()
            .notices
            .into_iter()
            .map(|notice| format!("{}; {}", notice.message, notice.hint));
        warnings.extend(
            failure
                .map(|problem| format!("it is not active: {problem}"))
                .into_iter()
                .chain(notices),
        );
        self.publish();
        Ok(v1::CreateTaskResponse { task: Some(self.find(&record.id)?), warnings })
    }

    /// Asking again for a task whose creation was cut short is a retry, whatever the request's id.
    async fn begin(
        &self,
        name: String,
        project: &v1::Project,
        request: &v1::CreateTaskRequest,
        workspace_id: String,
    ) -> Result<Record, Problem> {
        let _changing = self.changing.lock().await;
        let is_interrupted = |id: &str| {
            self.workspaces
                .get(id)
                .is_some_and(|entry| entry.describe().phase() == WorkspacePhase::Interrupted)
        };
        let is_plain = request.workspace.is_empty()
            && request.start.clone().unwrap_or_default() == Default::default();
        let begun =
            self.those(|record| record.request_id == request.request_id).pop().or_else(|| {
                let namesakes = self.those(|record| {
                    is_plain && record.name == name && record.project_id == project.id
                });
                namesakes.into_iter().find(|record| is_interrupted(&record.workspace_id))
            });
        let record = begun.unwrap_or_else(|| Record {
            id: TaskId::generate().to_string(),
            host_id: self.store.host_id().to_string(),
            name,
            project_id: project.id.clone(),
            workspace_id,
            created_at: clock::now(),
            ..Record::default()
        });
        let record = Record { request_id: request.request_id.clone(), ..record };
        self.put(record.clone(), None).await.map(|()| record)
    }

    async fn in_new_worktree(
        &self,
        name: String,
        request: &v1::CreateTaskRequest,
        caller: &CallerEnv,
    ) -> Result<(Record, Arc<Entry>, Vec<String>), Problem> {
        let project = self.projects.find_or_add(&request.project, caller).await?;
        let repository = self.projects.repository(&project)?;
        let record =
            self.begin(name, &project, request, WorkspaceId::generate().to_string()).await?;
        if self
            .workspaces
            .record_of(&record.workspace_id)
            .is_some_and(|workspace| workspace.is_deleted())
        {
            return Err(Problem::refused("this request's task has been deleted since")
                .hint("use a new request id"));
        }
        let new = NewWorktree {
            id: record.workspace_id.clone(),
            request_id: request.request_id.clone(),
            name: record.name.clone(),
            start: request.start.clone().unwrap_or_default(),
            purpose: Some(record.purpose()),
        };
        let created = self.workspaces.create_worktree(&repository, new, caller).await;
        if self.workspaces.record_of(&record.workspace_id).is_none() {
            self.forget(&record.id, NO_RECEIPT).await?;
        }
        created.map(|(entry, warnings)| (record, entry, warnings))
    }

    async fn in_workspace(
        &self,
        name: String,
        request: &v1::CreateTaskRequest,
        caller: &CallerEnv,
    ) -> Result<(Record, Arc<Entry>, Vec<String>), Problem> {
        let start = request.start.clone().unwrap_or_default();
        if !start.branch.is_empty() || start.from.is_some() {
            return Err(Problem::invalid("a workspace that exists has its branch already")
                .hint("give a workspace, or a branch to start from, but not both"));
        }
        let entry = match request.workspace.starts_with('/') {
            true => self.workspaces.register(&request.workspace, caller).await?,
            false => self.workspaces.find(&request.workspace)?,
        };
        self.workspaces.refresh(&entry.id).await;
        let (workspace, repository) = (entry.record(), self.workspaces.root_of(&entry));
        workspace.require_usable()?;
        let project = match workspace.kind {
            _ if workspace.is_bare() => {
                return Err(Problem::refused("a bare repository has no files to work on")
                    .hint("leave out --workspace, and the task gets a worktree"));
            }
            Kind::Directory => {
                self.projects.find_or_add(&request.project, caller).await.map_err(|problem| {
                    problem
                        .hint("a task in a plain folder needs a project: name one with --project")
                })?
            }
            _ => self.projects.ensure(&repository, None).await?,
        };
        let mut measure = None;
        if workspace.kind != Kind::Directory {
            let (root, git) = (repository.record(), self.workspaces.git(caller).await?);
            let chosen = root.choices.base();
            measure = Some(block_in_place(|| {
                start::base_of(&git.at(&root.path), &git.at(&workspace.path), chosen)
            })?);
        }
        let record = self.begin(name, &project, request, entry.id.clone()).await?;
        self.name_workspace(&entry).await?;
        if let Some((base, default_branch)) = measure {
            self.workspaces.measure_against(&entry, &base, &default_branch).await?;
        }
        Ok((record, entry, Vec::new()))
    }

    pub(super) async fn rename(
        &self,
        query: &str,
        name: &str,
        receipt: &crate::store::Receipt,
    ) -> Result<v1::Task, Problem> {
        let name = task_name(name)?;
        self.change(&self.find(query)?.id, |record| record.name = name, Some(receipt)).await
    }
}
