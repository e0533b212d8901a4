//! `lumbridge task ls`, and a task as JSON.

use lumbridge_api::v1;
use lumbridge_core::lookup;
use lumbridge_core::text::one_line;
use serde_json::{Value, json};

use crate::commands::elsewhere;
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
    let others = task.conflicts.iter().filter_map(|conflict| output::present(&conflict.task_id));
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
        "conflicts_with": others.collect::<Vec<_>>(),
        "conflicts": task.conflicts.iter().map(conflict_json).collect::<Vec<_>>(),
        "archived": task.archived,
        "sandbox": task.sandbox,
        "state": state_cell(task, workspace).0,
        "has_saved_work": task.has_saved_work,
        "port": workspace.and_then(|workspace| workspace.port),
        "changes": workspace.map(workspace::changes_json),
        "notices": workspace.map_or(json!([]), workspace::notices_json),
    })
}

/// With no task, it is with the base.
fn conflict_json(conflict: &v1::TaskConflict) -> Value {
    let v1::TaskConflict { task_id, name, files, file_count } = conflict;
    json!({ "task": or_null(task_id), "name": name, "files": files, "file_count": file_count })
}

/// Each pair once.
fn print_conflicts(tasks: &[v1::Task]) -> Outcome {
    let mut lines = Vec::new();
    for (index, task) in tasks.iter().enumerate() {
        let is_new =
            |it: &&v1::TaskConflict| tasks[..index].iter().all(|said| said.id != it.task_id);
        let line =
            |it: &v1::TaskConflict| format!("{} conflicts with {}", task.name, it.describe());
        lines.extend(task.conflicts.iter().filter(is_new).map(line));
    }
    if lines.is_empty() {
        return Ok(());
    }
    output::line("")?;
    lines
        .iter()
        .try_for_each(|line| output::line(&output::tint(&one_line(line), Tone::Doubtful)))?;
    output::line("`lumbridge task resolve TASK` asks a task's agent to resolve them.")
}

pub fn state_cell(task: &v1::Task, workspace: Option<&v1::Workspace>) -> (String, Tone) {
    match workspace {
        Some(_) if task.archived && !task.deleting => ("archived".into(), Tone::Quiet),
        Some(_) if task.deleting => ("deleting".into(), Tone::Doubtful),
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
            let projects = elsewhere::projects(context).await?;
            let project = lookup::find(projects.iter(), query)?;
            tasks.retain(|task| task.project_id == project.id);
        }
        let workspaces = workspace::list(context, false).await?;
        if context.json {
            return elsewhere::json(context, tasks.iter().map(|task| to_json(task, &workspaces)))
                .await;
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
        elsewhere::table(
            context,
            &["ID", "NAME", "PROJECT", "BRANCH", "CHANGES", "STATE"],
            tasks.iter().map(|it| (&it.host, row(it))),
        )
        .await?;
        print_conflicts(&tasks)?;
        workspace::warn_of(&tasks.iter().filter_map(workspace_of).collect::<Vec<_>>());
        Ok(())
    }
}
