//! `lumbridge task`.

mod list;
mod new;
mod remove;
mod show;

use lumbridge_api::v1;
use lumbridge_client::git_env;
use lumbridge_core::Problem;

use super::places::{task_or_here, with_steps};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Task {
    /// Make a task in a worktree of its own, and print its id
    New(new::New),
    /// List tasks
    #[command(alias = "list")]
    Ls(list::List),
    /// Show a task's branch, folder, changes, agents and conflicts
    Show(Named),
    /// Print a task's folder
    Path(Named),
    #[command(flatten)]
    Review(super::review::Review),
    /// Merge a task onto its base, test the result, and only then move the base
    Land(super::landing::Land),
    /// Ask a task's agent to resolve its conflicts, and print the prompt's id
    Resolve(super::landing::Resolve),
    /// Give a task another name; its branch and folder keep theirs
    Rename {
        #[arg(value_name = "T")]
        task: String,
        name: String,
    },
    /// Put a task out of sight and end its sessions; its files stay
    Archive(Named),
    /// Delete a task and its worktree, unless that would lose work
    Rm(remove::Remove),
    /// Bring back an archived or deleted task, with the work that was discarded
    Restore(Named),
    /// Offer to delete the tasks that are merged or archived
    Prune(remove::Prune),
    /// Forget a deleted task, and destroy the work that was saved from it
    Purge(Named),
}

#[derive(clap::Args)]
pub struct Named {
    /// A task, or `.` for the one that you are in
    #[arg(value_name = "T")]
    task: String,
}

impl Named {
    fn query(&self) -> Result<String, Problem> {
        task_or_here(&self.task)
    }

    async fn find(&self, context: &Context) -> Result<v1::Task, Problem> {
        let request = v1::GetTaskRequest { task: self.query()? };
        context.client.call(request, async |api, request| api.tasks().get(request).await).await
    }
}

impl Task {
    pub async fn run(self, context: &Context) -> Outcome {
        let (client, id, caller_env) = (context.connect().await?, context.request_id(), git_env());
        let request_id = id.clone();
        match self {
            Self::New(command) => command.run(context).await,
            Self::Ls(command) => command.run(context).await,
            Self::Review(command) => command.run(context).await,
            Self::Land(command) => command.run(context).await,
            Self::Resolve(command) => command.run(context).await,
            Self::Rm(command) => command.run(context).await,
            Self::Prune(command) => command.run(context).await,
            Self::Show(named) => show::print(context, &named.find(context).await?).await,
            Self::Path(named) => {
                let task = named.find(context).await?;
                if context.json {
                    output::json(&serde_json::json!({ "path": task.path }))
                } else {
                    output::line(&task.path)
                }
            }
            Self::Rename { task, name } => {
                let request =
                    v1::RenameTaskRequest { request_id, task: task_or_here(&task)?, name };
                let task = client
                    .call(request, async |api, request| api.tasks().rename(request).await)
                    .await?;
                list::print_one(context, &task, false).await
            }
            Self::Archive(named) => {
                let request =
                    v1::ArchiveTaskRequest { request_id, task: named.query()?, caller_env };
                let archive =
                    client.call(request, async |api, request| api.tasks().archive(request).await);
                list::print_one(context, &with_steps(context, &id, archive).await?, false).await
            }
            Self::Restore(named) => {
                let request =
                    v1::RestoreTaskRequest { request_id, task: named.query()?, caller_env };
                let restore =
                    client.call(request, async |api, request| api.tasks().restore(request).await);
                let restored = with_steps(context, &id, restore).await?;
                let task = &restored.id;
                let agents = super::agent::all(context).await.unwrap_or_default();
                if !context.json && agents.iter().any(|agent| agent.task_id == *task) {
                    let hint = format!("`lumbridge agent resume {task}` brings back its agent");
                    crate::output::remark("hint", &hint);
                }
                list::print_one(context, &restored, true).await
            }
            Self::Purge(named) => {
                let request = v1::PurgeTaskRequest { request_id, task: named.task };
                client.call(request, async |api, request| api.tasks().purge(request).await).await?;
                context.done()
            }
        }
    }
}
