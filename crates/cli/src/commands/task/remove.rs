//! `lumbridge task rm` and `lumbridge task prune`.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_core::text::count;
use serde_json::{Value, json};

use crate::commands::places::{self, name_or_path, with_steps};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, Tone};

#[derive(clap::Args)]
pub struct Remove {
    #[command(flatten)]
    named: super::Named,
    /// Save the work that would be lost, for `task restore`, and go on
    #[arg(long)]
    discard: bool,
    /// Delete its branch too
    #[arg(long)]
    delete_branch: bool,
    /// Only forget it, and leave its files and branch
    #[arg(long, conflicts_with_all = ["discard", "delete_branch"])]
    untrack: bool,
}

#[derive(clap::Args)]
pub struct Prune {
    /// Only this project's
    #[arg(long, value_name = "P")]
    project: Option<String>,
    /// Delete them without asking; otherwise, with no terminal, they are only listed
    #[arg(long, short)]
    yes: bool,
}

async fn remove(
    context: &Context,
    request: v1::RemoveTaskRequest,
) -> Result<v1::WorkspaceDeletion, Problem> {
    let (request_id, request) = (
        request.request_id.clone(),
        v1::RemoveTaskRequest { caller_env: lumbridge_client::git_env(), ..request },
    );
    with_steps(
        context,
        &request_id,
        context.client.call(request, async |api, request| api.tasks().remove(request).await),
    )
    .await
}

impl Remove {
    pub async fn run(self, context: &Context) -> Outcome {
        let (request_id, task) = (context.request_id(), self.named.query()?);
        let Self { discard, delete_branch, untrack, .. } = self;
        let request = v1::RemoveTaskRequest {
            request_id,
            task,
            discard,
            delete_branch,
            untrack,
            ..Default::default()
        };
        let deletion = remove(context, request).await?;
        if context.json {
            return output::json(&places::deletion_json(&deletion));
        }
        let request = v1::ListTasksRequest { deleted: deletion.waits_for_host.is_empty() };
        let can_restore = !(request.deleted
            && deletion.recovery_ref.is_empty()
            && deletion.saved_paths.is_empty());
        let tasks = match can_restore {
            true => {
                context
                    .client
                    .call(request, async |api, it| api.tasks().list(it).await)
                    .await?
                    .tasks
            }
            false => Vec::new(),
        };
        let task = tasks.into_iter().find(|task| task.workspace_id == deletion.workspace_id);
        places::report_deletion(
            &deletion,
            &format!("lumbridge task restore {}", task.unwrap_or_default().id),
        )
    }
}

impl Prune {
    pub async fn run(self, context: &Context) -> Outcome {
        let project =
            self.project.map(|given| name_or_path(Some(&given))).transpose()?.unwrap_or_default();
        if project.is_empty() {
            crate::commands::elsewhere::warn_of_left_out(context).await;
        }
        let list =
            context.client.call(v1::ListPrunableTasksRequest { project }, async |api, request| {
                api.tasks().list_prunable(request).await
            });
        let candidates =
            output::with_progress("Looking for finished tasks", list).await?.candidates;
        let tasks: Vec<(v1::Task, String)> = candidates
            .into_iter()
            .map(|found| (found.task.unwrap_or_default(), found.reason))
            .collect();
        if !context.json && tasks.is_empty() {
            return output::line("No task is merged or archived with nothing left to lose.");
        } else if !context.json {
            let row = |(task, reason): &(v1::Task, String)| {
                [&task.id, &task.name, &task.branch, reason]
                    .map(|text| (text.clone(), Tone::Plain))
                    .into()
            };
            output::table(&["ID", "NAME", "BRANCH", "WHY"], tasks.iter().map(row).collect())?;
        }
        let question = format!("Delete {}? Branches stay.", count(tasks.len(), "task"));
        let agreed =
            if self.yes || context.json { Some(self.yes) } else { places::confirm(&question) };
        let (mut rows, mut deleted) = (Vec::<Value>::new(), 0);
        for (task, reason) in &tasks {
            let mut gone = false;
            if agreed == Some(true) {
                let request_id = format!("{}#{}", context.request_id(), task.id);
                match remove(
                    context,
                    v1::RemoveTaskRequest {
                        request_id,
                        task: task.id.clone(),
                        ..Default::default()
                    },
                )
                .await
                {
                    Ok(deletion) => (gone, ()) = (true, places::warn(&deletion.warnings)),
                    Err(problem) => output::remark("error", &problem.message),
                }
            }
            deleted += usize::from(gone);
            rows.push(
                json!({ "id": task.id, "name": task.name, "reason": reason, "deleted": gone }),
            );
        }
        match agreed {
            _ if context.json => output::json(&rows.into())?,
            Some(true) => {
                output::line(&format!("Deleted {}. Branches stay.", count(deleted, "task")))?
            }
            Some(false) => {}
            None => output::remark("hint", "`lumbridge task prune --yes` deletes them"),
        }
        if agreed == Some(true) && deleted < tasks.len() { Err(Failure::Status(1)) } else { Ok(()) }
    }
}
