//! Archive, remove, restore and purge.

use lumbridge_api::v1;
use lumbridge_core::{Problem, ProblemKind, lookup};

use super::Tasks;
use crate::sessions::CallerEnv;
use crate::store::Receipt;
use crate::workspaces::{Deletion, Kind};

impl Tasks {
    fn has_company(&self, task: &v1::Task, counts: impl Fn(&super::Record) -> bool) -> bool {
        !self
            .those(|other| {
                other.workspace_id == task.workspace_id && other.id != task.id && counts(other)
            })
            .is_empty()
    }

    pub(super) async fn archive(
        &self,
        query: &str,
        caller: &CallerEnv,
        receipt: &Receipt,
    ) -> Result<v1::Task, Problem> {
        let task = self.find(query)?;
        if !self.has_company(&task, |other| !other.archived) {
            let entry = self.workspaces.find(&task.workspace_id)?;
            self.workspaces.deactivate(&entry, receipt.request_id().as_str(), caller).await?;
        }
        self.change(&task.id, |record| record.archived = true, Some(receipt)).await
    }

    pub(super) async fn remove(
        &self,
        request: v1::RemoveTaskRequest,
        caller: &CallerEnv,
        receipt: &Receipt,
    ) -> Result<v1::WorkspaceDeletion, Problem> {
        let v1::RemoveTaskRequest {
            request_id,
            task: query,
            discard,
            delete_branch: branch,
            untrack,
            ..
        } = request;
        if untrack && (discard || branch) {
            return Err(Problem::invalid("untracking leaves the files and the branch")
                .hint("give --untrack alone"));
        }
        // A repeat must reach the task that the first attempt did, whatever has its name now.
        let by_id = || {
            self.deleted().into_iter().find(|task| task.id == query).map(|task| task.workspace_id)
        };
        let workspace_id = match self.workspaces.deleted_by(&request_id).or_else(by_id) {
            Some(id) => id,
            None => {
                let task = self.find(&query)?;
                let entry = self.workspaces.find(&task.workspace_id)?;
                self.workspaces.find_folder(&entry).await;
                let workspace = entry.record();
                let own = workspace.origin.is_some() || workspace.tombstone.is_some();
                if self.has_company(&task, |_| true)
                    || !(own || (untrack && workspace.kind != Kind::Repository))
                {
                    return self.remove_alone(&task, branch, caller, receipt).await;
                }
                task.workspace_id
            }
        };
        let deletion = Deletion { request_id, files: !untrack, discard, branch };
        let outcome = self.workspaces.delete(&workspace_id, deletion, caller).await?;
        self.publish();
        Ok(self.store.record_after(receipt, outcome).await)
    }

    /// For a task whose folder is not its own to delete.
    async fn remove_alone(
        &self,
        task: &v1::Task,
        branch: bool,
        caller: &CallerEnv,
        receipt: &Receipt,
    ) -> Result<v1::WorkspaceDeletion, Problem> {
        let (entry, shared) =
            (self.workspaces.find(&task.workspace_id)?, self.has_company(task, |_| true));
        if branch {
            let why = if shared { "another task uses" } else { "Lumbridge did not make" };
            let message = format!("the branch stays checked out in {}, which {why}", task.path);
            return Err(Problem::refused(message).hint("leave out --delete-branch"));
        }
        let (workspace_id, path, branch) =
            (task.workspace_id.clone(), task.path.clone(), task.branch.clone());
        let mut outcome =
            v1::WorkspaceDeletion { workspace_id, path, branch, ..Default::default() };
        if !shared {
            outcome.warnings =
                self.workspaces.deactivate(&entry, receipt.request_id().as_str(), caller).await?;
        }
        let _changing = self.changing.lock().await;
        self.forget(&task.id, Some((receipt, &outcome))).await?;
        self.name_workspace(&entry).await.map(|()| outcome)
    }

    /// Of several with the name, the one that was deleted last.
    fn find_deleted(&self, query: &str) -> Result<v1::Task, Problem> {
        let deleted = self.deleted();
        let last = deleted.iter().rfind(|task| task.name == query);
        last.map_or_else(|| lookup::find(deleted.iter(), query), Ok).cloned().map_err(|problem| {
            match problem.kind {
                ProblemKind::NotFound => {
                    Problem::not_found(format!("no deleted task is called {query:?}"))
                        .hint("`lumbridge task ls --deleted` lists them")
                }
                _ => problem,
            }
        })
    }

    pub(super) async fn restore(
        &self,
        query: &str,
        caller: &CallerEnv,
        receipt: &Receipt,
    ) -> Result<v1::Task, Problem> {
        let request_id = receipt.request_id().as_str();
        let is_begun = |task: &v1::Task| {
            let origin = self
                .workspaces
                .record_of(&task.workspace_id)
                .and_then(|workspace| workspace.origin);
            origin.is_some_and(|origin| origin.request_id == request_id)
        };
        let task = match (self.list().into_iter().find(is_begun), self.find(query)) {
            (Some(begun), _) => begun,
            (None, Ok(task)) if task.archived || task.id == query => task,
            (None, live) => {
                self.find_deleted(query).or_else(|problem| live.map_err(|_| problem))?
            }
        };
        let entry = self.workspaces.restore(&task.workspace_id, request_id, caller).await?;
        let project_id = match entry.read(|workspace| workspace.kind) {
            Kind::Directory => task.project_id.clone(),
            _ => self.projects.ensure(&self.workspaces.root_of(&entry), None).await?.id,
        };
        self.workspaces.activate(&entry, request_id, caller).await?;
        self.change(
            &task.id,
            |record| (record.archived, record.project_id) = (false, project_id),
            Some(receipt),
        )
        .await
    }

    pub(super) async fn purge(
        &self,
        query: &str,
        receipt: &Receipt,
    ) -> Result<v1::PurgeTaskResponse, Problem> {
        // With a name that several have, a repeat could reach the next of them.
        let deleted = self.deleted();
        let task = lookup::find(deleted.iter(), self.find_deleted(query).map(|_| query)?)?;
        let discards = format!("refs/lumbridge/discarded/{}/", task.id);
        self.workspaces.purge(&task.workspace_id, &discards).await?;
        let response = v1::PurgeTaskResponse {};
        self.forget(&task.id, Some((receipt, &response))).await.map(|()| response)
    }
}
