//! Running gates by hand, and reading what they found.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use lumbridge_api::v1::{self, GateState, GateVerdict};
use lumbridge_core::text::{count, one_line};
use lumbridge_core::{Problem, ProblemKind};
use serde_json::{Value, json};

use crate::commands::places::task_or_here;
use crate::commands::{elsewhere, wait};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, Tone, present};

#[derive(clap::Args)]
pub struct Run {
    /// A task; `.` is the one that you are in
    #[arg(value_name = "T", default_value = ".")]
    task: String,
    /// Run only this gate [default: those that a job would have]
    #[arg(long = "gate", value_name = "G")]
    gates: Vec<String>,
    /// Stop waiting after this long, with status 124
    #[arg(long, value_name = "SECONDS", value_parser = wait::seconds)]
    timeout: Option<Duration>,
}

#[derive(clap::Args)]
pub struct Show {
    /// A job, or a task
    #[arg(value_name = "J", default_value = ".")]
    subject: String,
}

#[derive(clap::Args)]
pub struct Evidence {
    /// A job, or a task
    #[arg(value_name = "J")]
    subject: String,
    /// As `gate show` lists it, such as tests/output.txt
    name: String,
    /// [default: the latest that has the file]
    #[arg(long, value_name = "V")]
    verification: Option<String>,
    /// Save it here [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Baseline {
    /// A job, or a task
    #[arg(value_name = "J", required_unless_present = "clear")]
    subject: Option<String>,
    /// [default: the latest that has screenshots]
    #[arg(long, value_name = "V")]
    verification: Option<String>,
    /// Remove a project's baseline instead
    #[arg(long, conflicts_with_all = ["subject", "verification"])]
    clear: bool,
    /// With --clear [default: the one that you are in]
    #[arg(long, value_name = "P", requires = "clear")]
    project: Option<String>,
}

/// The job with this name, or else the task.
async fn find(context: &Context, name: &str) -> Result<v1::ListVerificationsRequest, Problem> {
    let request = v1::GetJobRequest { job: name.to_owned() };
    match context.client.call(request, async |api, it| api.jobs().get(it).await).await {
        Ok(job) => return Ok(v1::ListVerificationsRequest { job: job.id, task: String::new() }),
        Err(problem) if problem.kind == ProblemKind::Invalid && name != "." => return Err(problem),
        Err(_) => {}
    }
    let request = v1::GetTaskRequest { task: task_or_here(name)? };
    match context.client.call(request, async |api, it| api.tasks().get(it).await).await {
        Ok(task) => Ok(v1::ListVerificationsRequest { job: String::new(), task: task.id }),
        Err(problem) if problem.kind == ProblemKind::NotFound && name != "." => {
            Err(Problem::not_found(format!("no job or task is called {name:?}"))
                .hint("`lumbridge job ls` and `lumbridge task ls` list them"))
        }
        Err(problem) => Err(problem),
    }
}

pub fn verification_json(it: &v1::Verification) -> Value {
    let result = |it: &v1::GateResult| {
        json!({
            "gate": it.gate,
            "state": it.state().word(),
            "summary": it.summary,
            "session": present(&it.session_id),
            "conversation": present(&it.conversation_id),
            "evidence": it.evidence.iter().map(|file| &file.name).collect::<Vec<_>>(),
        })
    };
    json!({
        "id": it.id,
        "job": present(&it.job_id),
        "task": it.task_id,
        "commit": it.commit,
        "verdict": it.verdict().word(),
        "halted": it.halted,
        "feedback": present(&it.feedback),
        "gates": it.results.iter().map(result).collect::<Value>(),
        "started_at": it.started_at / 1000,
        "ended_at": (it.ended_at > 0).then_some(it.ended_at / 1000),
    })
}

pub fn print_verification(it: &v1::Verification) -> Outcome {
    let (verdict, tone) = match it.verdict() {
        GateVerdict::Pending if it.halted => ("waits for `lumbridge stop --clear`", Tone::Doubtful),
        GateVerdict::Pending => ("is at its gates", Tone::Plain),
        GateVerdict::Passed => ("passed", Tone::Good),
        GateVerdict::Unverified => ("is unverified: no gate applied", Tone::Doubtful),
        GateVerdict::Failed => ("failed", Tone::Bad),
        GateVerdict::Setup => ("met a set-up problem", Tone::Doubtful),
        GateVerdict::Cancelled => ("was withdrawn", Tone::Quiet),
    };
    let commit: String = it.commit.chars().take(10).collect();
    let (verdict, id) = (output::tint(verdict, tone), output::tint(&it.id, Tone::Quiet));
    output::line(&format!("Commit {commit} {verdict}  {id}"))?;
    let mut rows = Vec::new();
    for result in &it.results {
        let tone = match result.state() {
            GateState::Passed => Tone::Good,
            GateState::Failed => Tone::Bad,
            GateState::Setup | GateState::Running => Tone::Doubtful,
            GateState::Waiting | GateState::Skipped => Tone::Quiet,
        };
        rows.push(vec![
            (format!("  {}", result.gate), Tone::Plain),
            (result.state().word().to_owned(), tone),
            (result.summary.clone(), Tone::Plain),
        ]);
        rows.extend(result.evidence.iter().map(|file| {
            let text = format!("{} ({})", file.name, bytesize::ByteSize(file.bytes));
            [String::new(), String::new(), text].map(|text| (text, Tone::Quiet)).into()
        }));
    }
    output::table(&[], rows)?;
    it.feedback
        .lines()
        .try_for_each(|line| output::line(format!("  | {}", one_line(line)).trim_end()))
}

impl Run {
    pub async fn run(self, context: &Context) -> Outcome {
        let (client, task) = (&context.client, task_or_here(&self.task)?);
        let request = v1::RunGatesRequest {
            request_id: context.request_id(),
            task,
            gates: self.gates,
            caller_env: lumbridge_client::agent_env(),
        };
        let begun = client.call(request, async |api, it| api.gates().run(it).await).await?;
        let (id, task) = (&begun.id, &begun.task_id);
        let decided = client.enduring(async |api| {
            let request = v1::ListVerificationsRequest { job: String::new(), task: task.clone() };
            let mut lists = api.gates().watch(request).await?.into_inner();
            while let Some(list) = lists.message().await? {
                match list.verifications.into_iter().find(|it| it.id == *id) {
                    Some(it) if it.verdict() == GateVerdict::Pending => {}
                    found => return Ok(found),
                }
            }
            Err(tonic::Status::unavailable("the watch ended"))
        });
        let decided = async { Ok(output::with_progress("Running the gates", decided).await?) };
        let decided = wait::within(self.timeout, "the gates", decided).await;
        let decided =
            decided.map_err(|it| it.hint_at_timeout("they go on; see `lumbridge gate show`"))?;
        let decided = decided.ok_or_else(|| {
            Problem::not_found("the verification is gone").hint("its project may have been removed")
        })?;
        if context.json {
            output::json(&verification_json(&decided))
        } else {
            print_verification(&decided)
        }?;
        match decided.verdict() {
            GateVerdict::Passed | GateVerdict::Unverified => Ok(()),
            _ => Err(Failure::Status(1)),
        }
    }
}

impl Show {
    pub async fn run(self, context: &Context) -> Outcome {
        let request = find(context, &self.subject).await?;
        let list = context.client.call(request, async |api, it| api.gates().list(it).await);
        match list.await?.verifications {
            all if context.json => output::json(&all.iter().map(verification_json).collect()),
            all if all.is_empty() => output::line("It has not been to its gates yet."),
            all => all.iter().try_for_each(print_verification),
        }
    }
}

impl Evidence {
    pub async fn run(self, context: &Context) -> Outcome {
        let v1::ListVerificationsRequest { job, task } = find(context, &self.subject).await?;
        let verification = self.verification.unwrap_or_default();
        let request = v1::ReadEvidenceRequest { job, task, verification, name: self.name };
        let file =
            context.client.call(request, async |api, it| api.gates().read_evidence(it).await);
        let file = file.await?;
        let is_picture = file.media_type.starts_with("image/");
        match self.output {
            Some(path) => {
                let written = std::fs::write(&path, &file.data);
                written
                    .map_err(|error| Problem::io(format!("write {}", path.display()), &error))?;
                context.done()
            }
            None if is_picture && (context.json || std::io::stdout().is_terminal()) => {
                Err(Problem::refused("this is a picture").hint("save it with --output FILE").into())
            }
            None if context.json => {
                output::json(&json!({ "text": String::from_utf8_lossy(&file.data) }))
            }
            None => output::bytes(&file.data),
        }
    }
}

impl Baseline {
    pub async fn run(self, context: &Context) -> Outcome {
        let (client, request_id) = (&context.client, context.request_id());
        let Some(subject) = self.subject else {
            let project = elsewhere::project(context, self.project.as_deref()).await?;
            let request = v1::ClearBaselineRequest { request_id, project };
            client.call(request, async |api, it| api.gates().clear_baseline(it).await).await?;
            return context.done();
        };
        let v1::ListVerificationsRequest { job, task } = find(context, &subject).await?;
        let verification = self.verification.unwrap_or_default();
        let request = v1::SetBaselineRequest { request_id, job, task, verification };
        let set = client.call(request, async |api, it| api.gates().set_baseline(it).await).await?;
        if context.json {
            return output::json(&json!({ "baselines": set.baselines }));
        }
        output::line(&format!("The baseline has {}.", count(set.baselines.len(), "screenshot")))
    }
}
