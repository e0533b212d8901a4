//! `lumbridge job run`, `job pause` and `job wait`.

use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_client::agent_env;
use lumbridge_core::Problem;
use lumbridge_core::text::{count, one_line};
use serde_json::{Value, json};

use crate::commands::places;
use crate::commands::wait::{seconds, within};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, present};

#[derive(clap::Args)]
pub struct Projects {
    /// [default: the one that you are in, or else each that has jobs]
    #[arg(long, value_name = "P")]
    project: Option<String>,
}

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    projects: Projects,
    /// How many jobs run at once [at first: 4]
    #[arg(long, value_name = "N")]
    lanes: Option<u32>,
    /// For jobs that name none; several share the work [at first: claude or codex, if installed]
    #[arg(long, value_name = "HARNESS")]
    agent: Vec<String>,
    /// Land each job once it is verified
    #[arg(long)]
    land: bool,
    /// Leave each job on its branch [as at first]
    #[arg(long, conflicts_with = "land")]
    no_land: bool,
    /// Run agents in their own interfaces, for you to watch and answer
    #[arg(long)]
    visible: bool,
    /// Run them with nobody watching [as at first]
    #[arg(long, conflicts_with = "visible")]
    unattended: bool,
    /// Let each lane write only its worktree, and keep your keys from it [as at first]
    #[arg(long)]
    sandbox: bool,
    /// Use no sandbox; agents are then not allowed all that they ask
    #[arg(long, conflicts_with = "sandbox")]
    no_sandbox: bool,
    /// For each run, such as 90s, 45m or 2h; here and below, 0 is no limit [at first: 30m]
    #[arg(long, value_name = "TIME", value_parser = span)]
    max_time: Option<u64>,
    /// How often a run's model may call tools [at first: 60]
    #[arg(long, value_name = "N")]
    max_turns: Option<u64>,
    /// For each run, with cached ones
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// For each run, in the currency that its agent reports
    #[arg(long, value_name = "AMOUNT")]
    max_cost: Option<f64>,
    /// Then do as `job wait`
    #[arg(long)]
    wait: bool,
    /// Stop waiting after this long, with status 124; the jobs go on
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "wait")]
    timeout: Option<Duration>,
}

#[derive(clap::Args)]
pub struct Wait {
    #[command(flatten)]
    projects: Projects,
    /// Give up after this long, with status 124
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

/// In seconds.
fn span(text: &str) -> Result<u64, &'static str> {
    let units = [("s", 1), ("m", 60), ("min", 60), ("h", 3600)];
    let parse = |(unit, seconds): (&str, u64)| {
        text.strip_suffix(unit)?.trim().parse::<u64>().ok()?.checked_mul(seconds)
    };
    units
        .into_iter()
        .find_map(parse)
        .or((text == "0").then_some(0))
        .ok_or("give a whole number and its unit, as in 90s, 45m or 2h")
}

fn either(yes: bool, no: bool) -> Option<bool> {
    (yes || no).then_some(yes)
}

fn to_json(it: &v1::Dispatcher) -> Value {
    let budget = it.budget.unwrap_or_default();
    json!({
        "project": it.id,
        "host": it.host,
        "running": it.running,
        "lanes": it.max_lanes,
        "agents": it.agents,
        "visible": it.visible,
        "sandbox": it.sandbox,
        "land": it.land,
        "budget": { "seconds": budget.seconds, "turns": budget.turns, "tokens": budget.tokens, "cost": budget.cost },
        "counts": it.counts,
        "held": present(&it.held),
    })
}

fn settings(it: &v1::Dispatcher) -> String {
    let v1::JobBudget { seconds, turns, tokens, cost } = it.budget.unwrap_or_default();
    let time =
        if seconds % 60 == 0 { format!("{} min", seconds / 60) } else { format!("{seconds} s") };
    let limits = [
        (seconds > 0, time),
        (turns > 0, count(turns as usize, "turn")),
        (tokens > 0, count(tokens as usize, "token")),
        (cost > 0.0, format!("a cost of {cost}")),
    ];
    let limits: Vec<String> =
        limits.into_iter().filter_map(|(is_set, text)| is_set.then_some(text)).collect();
    format!(
        "{}: running in {} of {}, {}. A run may use {}. Verified jobs {}.",
        it.project_name,
        count(it.max_lanes as usize, if it.visible { "visible lane" } else { "unattended lane" }),
        present(&it.agents.join(" and ")).unwrap_or("the agents that jobs name"),
        if it.sandbox { "sandboxed" } else { "with no sandbox" },
        present(&limits.join(", ")).unwrap_or("any amount"),
        if it.land { "land" } else { "stay on their branches" },
    )
}

impl Projects {
    async fn ids(&self, context: &Context) -> Result<Vec<String>, Problem> {
        let problem = match super::project(context, self.project.as_deref()).await {
            Ok(project) => return Ok(vec![project.id]),
            Err(problem) => problem,
        };
        let mut all = super::dispatchers(context).await?;
        all.retain(|it| self.project.is_none() && it.counts.values().any(|count| *count > 0));
        if all.is_empty() { Err(problem) } else { Ok(all.into_iter().map(|it| it.id).collect()) }
    }

    pub async fn pause(self, context: &Context) -> Outcome {
        for (index, project) in self.ids(context).await?.into_iter().enumerate() {
            let request =
                v1::PauseJobsRequest { request_id: context.nth_request_id(index), project };
            context.client.call(request, async |api, it| api.dispatchers().pause(it).await).await?;
        }
        context.done()
    }
}

impl Run {
    pub async fn run(self, context: &Context) -> Outcome {
        context.require_good_config()?;
        let (projects, mut started) = (self.projects.ids(context).await?, Vec::new());
        for (index, project) in projects.iter().enumerate() {
            let request = v1::RunJobsRequest {
                request_id: context.nth_request_id(index),
                project: project.clone(),
                lanes: self.lanes,
                agents: self.agent.clone(),
                visible: either(self.visible, self.unattended),
                sandbox: either(self.sandbox, self.no_sandbox),
                land: either(self.land, self.no_land),
                seconds: self.max_time,
                turns: self.max_turns,
                tokens: self.max_tokens,
                cost: self.max_cost,
                caller_env: agent_env(),
            };
            let response = context
                .client
                .call(request, async |api, it| api.dispatchers().run(it).await)
                .await?;
            let dispatcher = response.dispatcher.unwrap_or_default();
            places::warn(&response.warnings);
            present(&dispatcher.held).inspect(|held| output::remark("warning", held));
            if !context.json {
                output::line(&one_line(&settings(&dispatcher)))?;
            }
            started.push(to_json(&dispatcher));
        }
        match (self.wait, context.json) {
            (true, _) => wait(context, projects, self.timeout).await,
            (false, true) => output::json(&started.into()),
            (false, false) => Ok(()),
        }
    }
}

impl Wait {
    pub async fn run(self, context: &Context) -> Outcome {
        wait(context, self.projects.ids(context).await?, self.timeout).await
    }
}

async fn wait(context: &Context, projects: Vec<String>, timeout: Option<Duration>) -> Outcome {
    let all = async {
        let mut settled = Vec::new();
        for project in &projects {
            let request = v1::WaitForJobsRequest { project: project.clone() };
            settled.push(
                context
                    .client
                    .wait(request, async |api, it| api.dispatchers().wait(it).await)
                    .await?,
            );
        }
        Ok(settled)
    };
    let settled =
        within(timeout, "the jobs", output::with_progress("Waiting for the jobs", all)).await;
    let settled = settled
        .map_err(|failure| failure.hint_at_timeout("they go on; `lumbridge job ls` shows them"))?;
    if context.json {
        output::json(&settled.iter().map(to_json).collect())?;
    }
    for it in settled.iter().filter(|_| !context.json) {
        let counts = it
            .counts
            .iter()
            .filter(|(_, count)| **count > 0)
            .map(|(state, count)| format!("{count} {state}"));
        let counts = counts.collect::<Vec<_>>().join(", ");
        output::line(&one_line(&format!(
            "{}: {}.",
            it.project_name,
            present(&counts).unwrap_or("no jobs")
        )))?;
    }
    let mut left = super::jobs(context, None).await?;
    left.retain(|job| {
        projects.contains(&job.project_id)
            && (job.state() != v1::JobState::Done || !job.reason.is_empty())
    });
    if left.is_empty() {
        return Ok(());
    }
    let held = settled.iter().find_map(|it| present(&it.held));
    let problem =
        Problem::refused(format!("{} cannot go on without you", count(left.len(), "job")));
    Err(problem.hint(held.unwrap_or("`lumbridge job ls` says why")).into())
}
