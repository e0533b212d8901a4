//! `lumbridge task ls`, and a task as JSON.

use lumbridge_api::v1;
use lumbridge_core::lookup;
use serde_json::{Value, json};

use crate::commands::places::or_null;
use crate::commands::workspace;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

#[derive(clap::Args)]
pub struct List {
    /// Only this project's
    #[arg(long, value_name = "P")]
    project: Option<String>,
    /// Archived tasks too
    #[arg(long, short)]
    all: bool,
    /// The deleted tasks that can be restored
    #[arg(long, conflicts_with = "all")]
    deleted: bool,
}

pub fn to_json(task: &v1::Task, workspaces: &[v1::Workspace]) -> Value {
    let workspace = workspaces.iter().find(|workspace| workspace.id == task.workspace_id);
    json!({
        "id": task.id,
        "name": task.name,
        "project": task.project_id,
        "project_name": task.project_name,
        "host": task.host,
        "workspace": task.workspace_id,
        "path": task.path,
        "branch": or_null(&task.branch),
        "base": or_null(&task.base_ref),
        "deleting": task.deleting,
        "conflicts_with": [],
        "archived": task.archived,
        "state": state_cell(task, workspace).0,
        "has_saved_work": task.has_saved_work,
        "port": workspace.and_then(|workspace| workspace.port),
        "changes": workspace.map(workspace::changes_json),
        "notices": workspace.map_or(json!([]), workspace::notices_json),
    })
}

fn state_cell(task: &v1::Task, workspace: Option<&v1::Workspace>) -> (String, Tone) {
    match workspace {
        Some(_) if task.archived && !task.deleting => ("archived".into(), Tone::Quiet),
        Some(workspace) => workspace::state_cell(workspace),
        None => ("deleted".into(), Tone::Quiet),
    }
}

/// After a command that changed it. One that made it prints its id.
pub async fn print_one(context: &Context, task: &v1::Task, is_new: bool) -> Outcome {
    match (context.json, is_new) {
        (true, _) => output::json(&to_json(task, &workspace::list(context, false).await?)),
        (false, true) => output::line(&task.id),
        (false, false) => Ok(()),
    }
}

impl List {
    pub async fn run(self, context: &Context) -> Outcome {
        let (client, request) = (&context.client, v1::ListTasksRequest { deleted: self.deleted });
        let mut tasks =
            client.call(request, async |api, request| api.tasks().list(request).await).await?.tasks;
        tasks.retain(|task| self.all || self.deleted || !task.archived || task.deleting);
        if let Some(query) = &self.project {
            let projects = client
                .call(v1::ListProjectsRequest {}, async |api, request| {
                    api.projects().list(request).await
                })
                .await?
                .projects;
            let project = lookup::find(projects.iter(), query)?;
            tasks.retain(|task| task.project_id == project.id);
        }
        let workspaces = workspace::list(context, false).await?;
        if context.json {
            return output::json(&tasks.iter().map(|task| to_json(task, &workspaces)).collect());
        } else if tasks.is_empty() {
            return output::line(if self.deleted {
                "No deleted tasks."
            } else {
                "No tasks. `lumbridge task new NAME` makes one."
            });
        }
        let workspace_of =
            |task: &v1::Task| workspaces.iter().find(|workspace| workspace.id == task.workspace_id);
        let row = |task: &v1::Task| {
            let plain =
                |text: &str| (if text.is_empty() { "-" } else { text }.to_owned(), Tone::Plain);
            let changes = workspace_of(task).map_or_else(
                || plain(if task.has_saved_work { "saved" } else { "" }),
                workspace::changes_cell,
            );
            vec![
                (task.id.clone(), Tone::Quiet),
                plain(&task.name),
                plain(&task.project_name),
                plain(&task.branch),
                changes,
                state_cell(task, workspace_of(task)),
            ]
        };
        output::table(
            &["ID", "NAME", "PROJECT", "BRANCH", "CHANGES", "STATE"],
            tasks.iter().map(row).collect(),
        )?;
        workspace::warn_of(&tasks.iter().filter_map(workspace_of).collect::<Vec<_>>());
        Ok(())
    }
}
