//! `lumbridge job`.

mod add;
mod change;
mod diff;
mod lanes;
mod list;
mod run;

use lumbridge_api::v1;
use lumbridge_core::Problem;

pub use self::list::get;
use super::elsewhere;
use crate::context::Context;
use crate::failure::Outcome;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Job {
    /// Add a job, and print its id
    Add(add::Add),
    /// Add all of a plan's jobs or none, from TOML or a Markdown checklist, and print their ids
    Import(add::Import),
    /// List jobs
    #[command(alias = "list")]
    Ls(list::List),
    /// Print a job with its prompt, runs, feedback and notes
    Show(list::Show),
    /// Print the changes that a job has committed
    Diff(diff::Diff),
    /// Have a job follow others
    Link(change::Link),
    /// Keep a job for one lane or one agent
    Assign(change::Assign),
    /// Let jobs that a planner proposed run
    Accept(change::Accept),
    /// Give a blocked or failed job another go, from the work that it has
    Requeue(change::Requeue),
    /// Hold a job back, and end its run if it has one
    Block(change::Block),
    /// Put jobs that are done in the landing queue
    Land(change::Land),
    /// Forget jobs; their branches stay
    #[command(alias = "remove")]
    Rm(change::Remove),
    /// Give ready jobs to lanes, now and as they come; what is left out stays as it last was
    Run(run::Run),
    /// Give out no more jobs; those that are running go on
    Pause(run::Projects),
    /// Wait until nothing more will happen without you, and succeed if every job is done
    Wait(run::Wait),
    /// List lanes, or make one of an agent of your own
    Lanes(lanes::Lanes),
}

impl Job {
    pub async fn run(self, context: &Context) -> Outcome {
        context.connect().await?;
        match self {
            Self::Add(command) => command.run(context).await,
            Self::Import(command) => command.run(context).await,
            Self::Ls(command) => command.run(context).await,
            Self::Show(command) => command.run(context).await,
            Self::Diff(command) => command.run(context).await,
            Self::Link(command) => command.run(context).await,
            Self::Assign(command) => command.run(context).await,
            Self::Accept(command) => command.run(context).await,
            Self::Requeue(command) => command.run(context).await,
            Self::Block(command) => command.run(context).await,
            Self::Land(command) => command.run(context).await,
            Self::Rm(command) => command.run(context).await,
            Self::Run(command) => command.run(context).await,
            Self::Pause(projects) => projects.pause(context).await,
            Self::Wait(command) => command.run(context).await,
            Self::Lanes(command) => command.run(context).await,
        }
    }
}

/// The project that is named, or that the caller is in.
async fn project(context: &Context, given: Option<&str>) -> Result<v1::Project, Problem> {
    let name = elsewhere::project(context, given).await?;
    let request = v1::ListProjectsRequest {};
    let projects =
        context.client.call(request, async |api, it| api.projects().list(it).await).await?.projects;
    if !name.starts_with('/') {
        return lumbridge_core::lookup::find(projects.iter(), &name).cloned();
    }
    let request = v1::GetWorkspaceRequest { workspace: name.clone(), refresh: false };
    let workspace =
        context.client.call(request, async |api, it| api.workspaces().get(it).await).await;
    let workspace = workspace.unwrap_or_default();
    let found = projects
        .into_iter()
        .find(|it| [&workspace.id, &workspace.repository_id].contains(&&it.workspace_id));
    found.ok_or_else(|| {
        Problem::not_found(format!("{name:?} is in no project"))
            .hint("name one with --project; `lumbridge project ls` lists them")
    })
}

/// Of every project, or of the one with this id.
pub async fn jobs(context: &Context, project: Option<&str>) -> Result<Vec<v1::Job>, Problem> {
    let list = context
        .client
        .call(v1::ListJobsRequest::default(), async |api, it| api.jobs().list(it).await);
    let mut jobs = list.await?.jobs;
    jobs.retain(|job| project.is_none_or(|id| id == job.project_id));
    Ok(jobs)
}

async fn dispatchers(context: &Context) -> Result<Vec<v1::Dispatcher>, Problem> {
    let request = v1::ListDispatchersRequest {};
    Ok(context
        .client
        .call(request, async |api, it| api.dispatchers().list(it).await)
        .await?
        .dispatchers)
}
