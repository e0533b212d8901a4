//! `lumbridge task new`.

use lumbridge_api::v1::{self, worktree_start::From};

use super::list;
use crate::commands::agent::TaskAgent;
use crate::commands::elsewhere;
use crate::commands::places::{self, name_or_path, with_steps};
use crate::context::Context;
use crate::failure::Outcome;

#[derive(clap::Args)]
pub struct New {
    /// Any one line of up to 256 characters; put `--` before one that starts with a dash
    name: String,
    /// [default: the repository that you are in, added if it is new]
    #[arg(long, value_name = "P")]
    project: Option<String>,
    /// The new branch [default: made from the name]
    #[arg(long, value_name = "B", conflicts_with_all = ["checkout", "workspace"])]
    branch: Option<String>,
    /// Start from this branch, tag or commit [default: the repository's default branch]
    #[arg(long, value_name = "REF", group = "from")]
    base: Option<String>,
    /// Work on a branch that exists, here or on a remote
    #[arg(long, value_name = "BRANCH", group = "from")]
    checkout: Option<String>,
    /// Work on a pull request
    #[arg(long, value_name = "N", group = "from")]
    pr: Option<u32>,
    /// Work in a workspace that exists, and make no worktree
    #[arg(long, value_name = "W", group = "from")]
    workspace: Option<String>,
    /// Fetch the base first, and start from the remote's if that is ahead
    #[arg(long, conflicts_with_all = ["checkout", "pr", "workspace"])]
    fetch: bool,
    #[command(flatten)]
    sandbox: crate::commands::modes::SandboxFlags,
    #[command(flatten)]
    agent: TaskAgent,
}

impl New {
    pub async fn run(self, context: &Context) -> Outcome {
        context.require_good_config()?;
        let workspace = self.workspace.map(|given| name_or_path(Some(&given))).transpose()?;
        let project = match (&workspace, self.project.as_deref()) {
            (Some(_), None) => name_or_path(None)?,
            (_, given) => elsewhere::project(context, given).await?,
        };
        let workspace = workspace.unwrap_or_default();
        self.agent.check(context, &project, &workspace).await?;
        let from = self
            .base
            .map(From::Base)
            .or(self.checkout.map(From::Checkout))
            .or(self.pr.map(From::PullRequest));
        let request_id = context.request_id();
        let request = v1::CreateTaskRequest {
            request_id: request_id.clone(),
            name: self.name,
            project,
            start: Some(v1::WorktreeStart {
                branch: self.branch.unwrap_or_default(),
                from,
                fetch: self.fetch,
            }),
            workspace,
            caller_env: lumbridge_client::git_env(),
            sandbox: self.sandbox.choice(),
        };
        let create =
            context.client.call(request, async |api, request| api.tasks().create(request).await);
        let created = with_steps(context, &request_id, create).await?;
        places::warn(&created.warnings);
        let task = created.task.unwrap_or_default();
        let started = self.agent.start(context, &task).await?;
        list::print_one(context, &task, true).await?;
        self.agent.attach(context, &task, started).await
    }
}
