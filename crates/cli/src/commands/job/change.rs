//! The commands that change jobs that exist.

use lumbridge_api::v1::{self, JobState};
use lumbridge_core::Problem;
use lumbridge_core::text::count;
use serde_json::json;

use super::list;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

#[derive(clap::Args)]
pub struct Link {
    #[arg(value_name = "J")]
    job: String,
    /// A job that must be done first
    #[arg(long, value_name = "J", required = true)]
    after: Vec<String>,
    /// Take these links away instead
    #[arg(long)]
    remove: bool,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("to").required(true).multiple(true))]
pub struct Assign {
    #[arg(value_name = "J")]
    job: String,
    /// A lane, or its task
    #[arg(long, value_name = "L", group = "to")]
    lane: Option<String>,
    #[arg(long, value_name = "HARNESS", group = "to")]
    agent: Option<String>,
    /// Let any lane have it
    #[arg(long, group = "to", conflicts_with_all = ["lane", "agent"])]
    any: bool,
}

// Some jobs by name, or all of a project's that a command applies to.
#[derive(clap::Args)]
pub struct Several {
    #[arg(value_name = "J", required_unless_present = "all", conflicts_with = "all")]
    jobs: Vec<String>,
    /// Where no job is named [default: the one that you are in]
    #[arg(long, value_name = "P", requires = "all")]
    project: Option<String>,
}

#[derive(clap::Args)]
pub struct Accept {
    #[command(flatten)]
    which: Several,
    /// Every one that is proposed
    #[arg(long)]
    all: bool,
}

#[derive(clap::Args)]
pub struct Requeue {
    #[command(flatten)]
    which: Several,
    /// Every one that is blocked or failed
    #[arg(long)]
    all: bool,
    /// Tell its next run this
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
}

#[derive(clap::Args)]
pub struct Land {
    #[command(flatten)]
    which: Several,
    /// Every one that is verified and has not landed, in the order that they were done
    #[arg(long)]
    all: bool,
}

#[derive(clap::Args)]
pub struct Remove {
    #[command(flatten)]
    which: Several,
    /// Every one that is done, unless one that is not follows it
    #[arg(long = "done")]
    all: bool,
    /// Even one that is under way, or that others follow
    #[arg(long, conflicts_with = "all")]
    force: bool,
}

#[derive(clap::Args)]
pub struct Block {
    #[arg(value_name = "J")]
    job: String,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
}

fn changed(context: &Context, job: &v1::Job) -> Outcome {
    if context.json { output::json(&list::to_json(job)) } else { Ok(()) }
}

impl Several {
    /// `choose` narrows the project's jobs when none is named. `done` says what became of them.
    async fn each(
        self,
        context: &Context,
        (choose, done): (impl FnOnce(&mut Vec<v1::Job>), &str),
        change: impl AsyncFn(String, String) -> Result<(), Problem>,
    ) -> Outcome {
        let (mut names, is_all) = (self.jobs.clone(), self.jobs.is_empty());
        if is_all {
            let project = super::project(context, self.project.as_deref()).await?;
            let mut jobs = super::jobs(context, Some(&project.id)).await?;
            choose(&mut jobs);
            names = jobs.into_iter().map(|job| job.id).collect();
        }
        let all = async {
            for (index, name) in names.iter().enumerate() {
                // A repeat finds fewer, so each has an id that does not depend on its place.
                let id = if is_all {
                    format!("{} {name}", context.request_id())
                } else {
                    context.nth_request_id(index)
                };
                change(id, name.clone()).await?;
            }
            Ok::<(), Problem>(())
        };
        output::with_progress("Working", all).await?;
        match (context.json, is_all) {
            (true, _) => output::json(&json!({ "ok": true, "count": names.len() })),
            (false, true) => output::line(&format!("{done} {}.", count(names.len(), "job"))),
            (false, false) => Ok(()),
        }
    }
}

impl Link {
    pub async fn run(self, context: &Context) -> Outcome {
        let Self { job, after, remove } = self;
        let request = v1::LinkJobRequest { request_id: context.request_id(), job, after, remove };
        changed(
            context,
            &context.client.call(request, async |api, it| api.jobs().link(it).await).await?,
        )
    }
}

impl Assign {
    pub async fn run(self, context: &Context) -> Outcome {
        let (lane, agent) = (self.lane.unwrap_or_default(), self.agent.unwrap_or_default());
        let request =
            v1::AssignJobRequest { request_id: context.request_id(), job: self.job, lane, agent };
        changed(
            context,
            &context.client.call(request, async |api, it| api.jobs().assign(it).await).await?,
        )
    }
}

impl Block {
    pub async fn run(self, context: &Context) -> Outcome {
        let (job, reason) = (self.job, self.reason.unwrap_or_default());
        let request = v1::BlockJobRequest { request_id: context.request_id(), job, reason };
        changed(
            context,
            &context.client.call(request, async |api, it| api.jobs().block(it).await).await?,
        )
    }
}

impl Accept {
    pub async fn run(self, context: &Context) -> Outcome {
        let accept = async |request_id, job| {
            let request = v1::AcceptJobsRequest { request_id, job, project: String::new() };
            context
                .client
                .call(request, async |api, it| api.jobs().accept(it).await)
                .await
                .map(drop)
        };
        let choose = |jobs: &mut Vec<v1::Job>| jobs.retain(|job| !job.accepted);
        self.which.each(context, (choose, "Accepted"), accept).await
    }
}

impl Requeue {
    pub async fn run(self, context: &Context) -> Outcome {
        let note = self.note.unwrap_or_default();
        let requeue = async |request_id, job| {
            let request = v1::RequeueJobRequest { request_id, job, note: note.clone() };
            context
                .client
                .call(request, async |api, it| api.jobs().requeue(it).await)
                .await
                .map(drop)
        };
        let choose = |jobs: &mut Vec<v1::Job>| jobs.retain(v1::Job::is_stuck);
        self.which.each(context, (choose, "Requeued"), requeue).await
    }
}

impl Land {
    pub async fn run(self, context: &Context) -> Outcome {
        let land = async |request_id, job| {
            let request = v1::LandJobRequest { request_id, job };
            context.client.call(request, async |api, it| api.jobs().land(it).await).await.map(drop)
        };
        let choose = |jobs: &mut Vec<v1::Job>| {
            jobs.retain(|job| {
                job.state() == JobState::Done && job.verified && job.landed.is_empty()
            });
            jobs.sort_by_key(|job| job.changed_at);
        };
        self.which.each(context, (choose, "Queued"), land).await?;
        output::remark(
            "hint",
            "`lumbridge job wait` waits for the queue, and `lumbridge landing ls` shows it",
        );
        Ok(())
    }
}

impl Remove {
    pub async fn run(self, context: &Context) -> Outcome {
        let remove = async |request_id, job| {
            let request = v1::RemoveJobRequest { request_id, job, force: self.force };
            context
                .client
                .call(request, async |api, it| api.jobs().remove(it).await)
                .await
                .map(drop)
        };
        let choose = |jobs: &mut Vec<v1::Job>| {
            let open = jobs.iter().filter(|job| job.state() != JobState::Done);
            let needed: std::collections::HashSet<_> =
                open.flat_map(|job| job.after.clone()).collect();
            jobs.retain(|job| {
                job.state() == JobState::Done
                    && job.landing_id.is_empty()
                    && !needed.contains(&job.id)
            });
        };
        self.which.each(context, (choose, "Removed"), remove).await
    }
}
