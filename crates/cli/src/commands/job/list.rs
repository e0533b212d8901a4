//! `lumbridge job ls` and `job show`.

use std::collections::HashMap;

use lumbridge_api::v1::{self, JobState};
use lumbridge_core::Problem;
use lumbridge_core::text::{count, one_line};
use serde_json::{Value, json};

use crate::commands::{elsewhere, note};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

const BRIEF_CHARS: usize = 72;
const STATES: [&str; 8] =
    ["proposed", "ready", "claimed", "running", "verifying", "done", "blocked", "failed"];

#[derive(clap::Args)]
pub struct List {
    /// [default: all]
    #[arg(long, value_name = "P")]
    project: Option<String>,
    /// Only jobs in these states
    #[arg(long, value_delimiter = ',', value_parser = STATES)]
    state: Vec<String>,
}

#[derive(clap::Args)]
pub struct Show {
    #[arg(value_name = "J")]
    job: String,
}

pub fn to_json(job: &v1::Job) -> Value {
    json!({
        "id": job.id,
        "title": job.title,
        "state": job.state_name(),
        "after": job.after,
        "attempts": job.attempts,
        "verified": job.verified,
        "name": present(&job.name),
        "host": job.host,
        "project": job.project_id,
        "accepted": job.accepted,
        "proposed_by": present(&job.proposed_by),
        "failures": job.failures,
        "reason": present(&job.reason),
        "agent": present(&job.agent),
        "gates": job.gates,
        "assigned": present(&job.assigned_lane_id),
        "lane": present(&job.lane_id),
        "task": present(&job.task_id),
        "conversation": present(&job.conversation_id),
        "branch": present(&job.branch),
        "base_commit": present(&job.base_commit),
        "commit": present(&job.commit),
        "landing": present(&job.landing_id),
        "landed": present(&job.landed),
        "created_at": job.created_at / 1000,
        "changed_at": job.changed_at / 1000,
    })
}

fn run_json(run: &v1::JobRun) -> Value {
    json!({
        "lane": run.lane_id,
        "agent": run.agent,
        "conversation": run.conversation_id,
        "attempt": present(&run.attempt_id),
        "started_at": run.started_at / 1000,
        "ended_at": run.ended_at.map(|at| at / 1000),
        "outcome": present(&run.outcome),
        "turns": run.turns,
        "tokens": run.tokens,
        "cost": run.cost,
    })
}

pub async fn get(context: &Context, job: &str) -> Result<v1::Job, Problem> {
    let request = v1::GetJobRequest { job: job.to_owned() };
    context.client.call(request, async |api, it| api.jobs().get(it).await).await
}

/// The start of a text, on one line.
pub fn brief(text: &str) -> String {
    let line = one_line(text);
    line.char_indices().nth(BRIEF_CHARS).map_or(line.clone(), |(at, _)| format!("{}…", &line[..at]))
}

fn state_cell(job: &v1::Job) -> (String, Tone) {
    let tone = match job.state() {
        JobState::Blocked | JobState::Failed => Tone::Bad,
        JobState::Done if job.verified => Tone::Good,
        JobState::Done => Tone::Doubtful,
        JobState::Proposed => Tone::Quiet,
        _ => Tone::Plain,
    };
    (job.state_name().into(), tone)
}

impl List {
    pub async fn run(self, context: &Context) -> Outcome {
        let project = match &self.project {
            Some(given) => Some(super::project(context, Some(given)).await?.id),
            None => None,
        };
        let all = super::jobs(context, project.as_deref()).await?;
        let is_wanted = |job: &&v1::Job| {
            self.state.is_empty() || self.state.iter().any(|it| it == job.state_name())
        };
        if context.json {
            return elsewhere::json(context, all.iter().filter(is_wanted).map(to_json)).await;
        } else if all.is_empty() {
            return output::line(
                "No jobs. `lumbridge job add TITLE` and `job import FILE` add some.",
            );
        }
        let mut dispatchers = super::dispatchers(context).await?;
        dispatchers.retain(|it| all.iter().any(|job| job.project_id == it.id));
        let lanes: HashMap<_, _> =
            dispatchers.iter().flat_map(|it| &it.lanes).map(|it| (&it.id, &it.name)).collect();
        let by_id: HashMap<_, _> = all.iter().map(|job| (&job.id, job)).collect();
        let detail = |job: &v1::Job| match job.state() {
            JobState::Claimed | JobState::Running => {
                lanes.get(&job.lane_id).map(|name| format!("in {name}")).unwrap_or_default()
            }
            JobState::Proposed if job.accepted => {
                let open = job
                    .after
                    .iter()
                    .filter_map(|id| by_id.get(id))
                    .filter(|it| it.state() != JobState::Done);
                format!("after {}", open.map(|it| it.title.as_str()).collect::<Vec<_>>().join(", "))
            }
            _ => present(&job.reason).unwrap_or(job.step()).to_owned(),
        };
        let mut headings = vec!["ID", "TITLE", "STATE", "ATTEMPTS", "DETAIL"];
        let several = dispatchers.len() > 1;
        headings.splice(2..2, several.then_some("PROJECT"));
        let rows = all.iter().filter(is_wanted).map(|job| {
            let plain = |text: String| (text, Tone::Plain);
            let mut row = vec![
                (job.id.clone(), Tone::Quiet),
                plain(brief(&job.title)),
                state_cell(job),
                plain(job.attempts.to_string()),
                plain(brief(&detail(job))),
            ];
            let project = dispatchers.iter().find(|it| several && it.id == job.project_id);
            row.splice(2..2, project.map(|it| plain(it.project_name.clone())));
            (&job.host, row)
        });
        elsewhere::table(context, &headings, rows).await?;
        for held in dispatchers.iter().filter(|it| !it.held.is_empty()) {
            output::remark(
                "note",
                &format!("the dispatcher of {} waits: {}", held.project_name, held.held),
            );
        }
        Ok(())
    }
}

impl Show {
    pub async fn run(self, context: &Context) -> Outcome {
        let job = get(context, &self.job).await?;
        let request = v1::ListNotesRequest { project: job.project_id.clone(), job: job.id.clone() };
        let notes =
            context.client.call(request, async |api, it| api.teams().list_notes(it).await).await;
        let notes = notes.map(|list| list.notes).unwrap_or_default();
        if context.json {
            let mut value = to_json(&job);
            value["prompt"] = job.prompt.as_str().into();
            value["feedback"] = present(&job.feedback).into();
            value["summary"] = present(&job.summary).into();
            value["runs"] = job.runs.iter().map(run_json).collect();
            value["notes"] = notes.iter().map(note::to_json).collect();
            return output::json(&value);
        }
        let mut facts = vec![
            ("Job", job.id.clone()),
            ("Title", job.title.clone()),
            (
                "State",
                [job.state_name(), job.step()]
                    .into_iter()
                    .filter_map(present)
                    .collect::<Vec<_>>()
                    .join(", "),
            ),
            ("Reason", job.reason.clone()),
            ("Planner", job.proposed_by.clone()),
            ("Agent", job.agent.clone()),
            ("Gates", job.gates.join(", ")),
        ];
        if !job.after.is_empty() {
            let others = super::jobs(context, Some(&job.project_id)).await?;
            let before = others.iter().filter(|it| job.after.contains(&it.id));
            facts.extend(
                before
                    .map(|it| ("After", format!("{}  {} ({})", it.id, it.title, it.state_name()))),
            );
        }
        facts.push(("Branch", job.branch.clone()));
        facts.extend(
            present(&job.commit)
                .map(|commit| ("Work", format!("{:.12}..{commit:.12}", job.base_commit))),
        );
        facts.push(("Landed", format!("{:.12}", job.landed)));
        facts.extend(job.runs.iter().map(|run| ("Run", describe_run(run))));
        facts.extend(
            present(&job.conversation_id)
                .map(|id| ("Transcript", format!("lumbridge agent transcript {id}"))),
        );
        facts.extend(
            present(&job.commit).map(|_| ("Evidence", format!("lumbridge gate show {}", job.id))),
        );
        facts.extend(
            job.is_stuck()
                .then(|| ("Next", format!("lumbridge job requeue {} [--note TEXT]", job.id))),
        );
        output::facts(facts.into_iter().map(|(label, text)| (label, (text, Tone::Plain))))?;
        for (heading, text) in
            [("Prompt", &job.prompt), ("Feedback", &job.feedback), ("Report", &job.summary)]
        {
            if !text.is_empty() {
                let lines: String =
                    text.lines().map(|line| format!("\n  {}", one_line(line))).collect();
                output::line(&format!("\n{}{lines}", output::tint(heading, Tone::Strong)))?;
            }
        }
        notes.iter().try_for_each(|it| output::line("").and_then(|()| note::print(it)))
    }
}

fn describe_run(run: &v1::JobRun) -> String {
    let Some(ended_at) = run.ended_at else { return format!("{}: under way", run.agent) };
    let mut used = vec![
        format!("{} s", (ended_at - run.started_at) / 1000),
        count(run.turns as usize, "turn"),
    ];
    used.extend((run.tokens > 0).then(|| count(run.tokens as usize, "token")));
    used.extend((run.cost > 0.0).then(|| format!("cost {:.2}", run.cost)));
    format!("{} ({}): {}", run.agent, used.join(", "), run.outcome)
}
