//! `lumbridge task land`, `task resolve` and `lumbridge landing`.

use std::collections::HashMap;
use std::time::Duration;

use lumbridge_api::landings::tail;
use lumbridge_api::v1::{self, LandingState, LandingStrategy};
use lumbridge_client::git_env;
use lumbridge_core::text::{is_unsafe, one_line};
use lumbridge_core::{Problem, ProblemKind, lookup};
use serde_json::{Value, json};

use super::places::task_or_here;
use super::wait::{seconds, within};
use super::{elsewhere, job};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

/// Of the test command's output, after it has failed.
const SHOWN_LINES: usize = 30;

#[derive(clap::Args)]
pub struct Land {
    /// A task, or `.` for the one that you are in
    #[arg(value_name = "T")]
    task: String,
    /// Default: the project's land-strategy, or else merge
    #[arg(long, value_parser = ["merge", "squash", "rebase"])]
    strategy: Option<String>,
    /// Push the base afterwards
    #[arg(long)]
    push: bool,
    /// Do not, whatever the project's land-push says
    #[arg(long, conflicts_with = "push")]
    no_push: bool,
    /// A local branch [default: the task's base]
    #[arg(long, value_name = "BRANCH")]
    onto: Option<String>,
    /// The message of the merge or squash commit
    #[arg(long, short, allow_hyphen_values = true)]
    message: Option<String>,
    /// Land its commits, and leave its uncommitted work where it is
    #[arg(long)]
    committed: bool,
    /// Print the landing's id, and do not wait for it
    #[arg(long, conflicts_with = "timeout")]
    detach: bool,
    /// Stop waiting after this long, with status 124; the landing goes on
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

#[derive(clap::Args)]
pub struct Resolve {
    /// A task, or `.` for the one that you are in
    #[arg(value_name = "T")]
    task: String,
    /// Which of its agents, if it has several
    #[arg(long, value_name = "C")]
    agent: Option<String>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Landing {
    /// List each project's queue in order, after the landings that have ended
    #[command(alias = "list")]
    Ls {
        /// Only those that have not ended
        #[arg(long)]
        open: bool,
    },
    /// Print how a landing stands, and what its tests wrote
    Show(Named),
    /// Print what a landing brought to its base, or would bring
    Diff(Named),
    /// Wait for a landing, and succeed if it lands
    Wait {
        #[command(flatten)]
        named: Named,
        /// Give up after this long, with status 124
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        timeout: Option<Duration>,
    },
    /// Take a landing out of its queue, and end its tests
    Cancel(Named),
}

#[derive(clap::Args)]
pub struct Named {
    /// A landing, or a task or a job for its latest
    #[arg(value_name = "L")]
    landing: String,
}

fn to_json(landing: &v1::Landing) -> Value {
    json!({
        "id": landing.id,
        "host": landing.host,
        "project": landing.project_id,
        "task": landing.task_id,
        "task_name": landing.task_name,
        "job": present(&landing.job_id),
        "state": landing.state_name(),
        "commit": landing.commit,
        "base": landing.base_ref,
        "strategy": landing.strategy_name(),
        "push": landing.push,
        "rounds": landing.rounds,
        "result": present(&landing.result),
        "tested": landing.tested,
        "session": present(&landing.session_id),
        "fault": landing.fault_name(),
        "summary": landing.summary,
        "files": landing.files,
        "output": present(&landing.output),
        "returned_to": present(&landing.returned_to),
        "created_at": landing.created_at,
        "ended_at": landing.ended_at,
    })
}

fn state_cell(landing: &v1::Landing) -> (String, Tone) {
    let tone = match landing.state() {
        LandingState::Failed => Tone::Bad,
        _ if landing.fault_name().is_some() => Tone::Doubtful,
        LandingState::Landed => Tone::Good,
        LandingState::Halted => Tone::Doubtful,
        LandingState::Cancelled => Tone::Quiet,
        _ => Tone::Plain,
    };
    (landing.state_name(), tone)
}

fn by_id(landing: &v1::Landing) -> v1::GetLandingRequest {
    v1::GetLandingRequest { landing: landing.id.clone(), ..Default::default() }
}

pub async fn list(context: &Context) -> Result<Vec<v1::Landing>, Problem> {
    let list = (context.client)
        .call(v1::ListLandingsRequest {}, async |api, request| api.landings().list(request).await);
    Ok(list.await?.landings)
}

impl Named {
    async fn find(&self, context: &Context) -> Result<v1::Landing, Problem> {
        let get = async |client: &lumbridge_client::Client, request| {
            client.call(request, async |api, request| api.landings().get(request).await).await
        };
        let task = task_or_here(&self.landing)?;
        match get(&context.client, v1::GetLandingRequest { task, ..Default::default() }).await {
            Err(missing) if missing.kind == ProblemKind::NotFound => {
                let all = list(context).await?;
                let found = match lookup::find(all.iter(), &self.landing) {
                    Ok(found) => found,
                    Err(_) if missing.message.ends_with("no landing") => return Err(missing),
                    Err(problem) => {
                        let job = job::get(context, &self.landing).await.map_err(|_| problem)?;
                        let own = all.iter().filter(|landing| landing.job_id == job.id);
                        own.max_by_key(|landing| landing.created_at).ok_or_else(|| {
                            Problem::not_found(format!("job {:?} has no landing", job.title))
                                .hint(format!("`lumbridge job show {}` says how it stands", job.id))
                        })?
                    }
                };
                get(&context.client.on(&found.host_id), by_id(found)).await
            }
            found => found,
        }
    }
}

/// Shows its steps on a terminal, and then its result.
async fn wait_for(context: &Context, queued: v1::Landing, timeout: Option<Duration>) -> Outcome {
    let (said, mut saying) = tokio::sync::watch::channel(String::new());
    let follow = async |api: lumbridge_client::Connection| {
        let mut changes = api.landings().follow(by_id(&queued)).await?.into_inner();
        while let Some(landing) = changes.message().await? {
            if landing.has_ended() {
                return Ok(landing);
            }
            said.send_replace(format!("{}: {}", landing.task_name, landing.summary));
        }
        Err(tonic::Status::unavailable("the runtime has gone"))
    };
    let steps = futures_util::stream::unfold(&mut saying, async |saying| {
        saying.changed().await.ok()?;
        let step = saying.borrow_and_update().clone();
        Some((step, saying))
    });
    let client = context.client.on(&queued.host_id);
    let ended = output::with_steps("Landing", steps, client.enduring(follow));
    let goes_on = format!("it goes on; `lumbridge landing cancel {}` ends it", queued.id);
    let landing = within(timeout, "the landing", async { Ok(ended.await?) }).await;
    report(context, &landing.map_err(|failure| failure.hint_at_timeout(&goes_on))?)
}

fn report(context: &Context, landing: &v1::Landing) -> Outcome {
    let v1::Landing { task_name, summary, hint, .. } = landing;
    let has_landed = landing.state() == LandingState::Landed;
    if context.json {
        output::json(&to_json(landing))?;
    }
    if has_landed && landing.fault_name().is_none() {
        if !context.json {
            output::line(&one_line(&format!("{task_name}: {summary}.")))?;
        }
        present(hint).inspect(|hint| output::remark("hint", hint));
        return Ok(());
    }
    let evidence = tail(&landing.output, SHOWN_LINES);
    if landing.fault() == v1::LandingFault::Tests && !evidence.is_empty() {
        use std::io::Write;
        // With standard error closed there is nobody to tell.
        let _ = writeln!(std::io::stderr(), "{evidence}");
    }
    let problem = Problem::refused(match has_landed {
        true => format!("task \"{task_name}\": {summary}"),
        false => format!("task \"{task_name}\" did not land: {summary}"),
    });
    Err(Problem { hint: present(hint).map(Into::into), ..problem }.into())
}

impl Land {
    pub async fn run(self, context: &Context) -> Outcome {
        let strategy = match self.strategy.as_deref() {
            Some("merge") => LandingStrategy::Merge,
            Some("squash") => LandingStrategy::Squash,
            Some(_) => LandingStrategy::Rebase,
            None => LandingStrategy::Unspecified,
        };
        let request = v1::LandTaskRequest {
            request_id: context.request_id(),
            task: task_or_here(&self.task)?,
            strategy: strategy.into(),
            push: (self.push || self.no_push).then_some(self.push),
            onto: self.onto.unwrap_or_default(),
            message: self.message.unwrap_or_default(),
            committed_only: self.committed,
            caller_env: git_env(),
        };
        let queue =
            context.client.call(request, async |api, request| api.landings().land(request).await);
        let queued = output::with_progress("Queueing", queue).await?;
        match (self.detach, context.json) {
            (false, _) => wait_for(context, queued, self.timeout).await,
            (true, true) => output::json(&to_json(&queued)),
            (true, false) => output::line(&queued.id),
        }
    }
}

impl Resolve {
    pub async fn run(self, context: &Context) -> Outcome {
        let request = v1::ResolveConflictsRequest {
            request_id: context.request_id(),
            task: task_or_here(&self.task)?,
            conversation: self.agent.unwrap_or_default(),
        };
        let ask = context.client.call(request, async |api, it| api.landings().resolve(it).await);
        let v1::ResolveConflictsResponse { attempt_id, conversation_id, held } = ask.await?;
        present(&held).inspect(|held| output::remark("warning", held));
        match context.json {
            true => output::json(&json!({ "id": attempt_id, "conversation": conversation_id })),
            false => output::line(&attempt_id),
        }
    }
}

impl Landing {
    pub async fn run(self, context: &Context) -> Outcome {
        let client = context.connect().await?;
        match self {
            Self::Ls { open } => {
                let mut landings = list(context).await?;
                landings.retain(|landing| !open || !landing.has_ended());
                landings.sort_by_key(|landing| !landing.has_ended());
                print_list(context, &landings).await
            }
            Self::Show(named) => show(context, &named.find(context).await?),
            Self::Diff(named) => {
                print_patch(context, named.find(context).await?.patch_request()).await
            }
            Self::Wait { named, timeout } => {
                wait_for(context, named.find(context).await?, timeout).await
            }
            Self::Cancel(named) => {
                let v1::Landing { id: landing, host_id, .. } = named.find(context).await?;
                let (request_id, task) = (context.request_id(), String::new());
                let request = v1::CancelLandingRequest { request_id, task, landing };
                let client = client.on(&host_id);
                client.call(request, async |api, it| api.landings().cancel(it).await).await?;
                context.done()
            }
        }
    }
}

pub async fn print_patch(context: &Context, request: v1::ReadPatchRequest) -> Outcome {
    let read = context.client.call(request, async |api, it| api.landings().read_patch(it).await);
    let v1::Patch { patch, truncated } = read.await?;
    if context.json {
        return output::json(
            &json!({ "patch": String::from_utf8_lossy(&patch), "truncated": truncated }),
        );
    } else if truncated {
        output::remark("warning", "only the first 2 MiB are shown; `git diff` has the rest");
    }
    if !std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        return output::bytes(&patch);
    }
    String::from_utf8_lossy(&patch).lines().try_for_each(|line| {
        let tone = match line.bytes().next() {
            Some(b'+') => Tone::Good,
            Some(b'-') => Tone::Bad,
            Some(b' ') => Tone::Plain,
            _ => Tone::Quiet,
        };
        let safe: String = line.chars().filter(|&it| it == '\t' || !is_unsafe(it)).collect();
        output::line(&output::tint(&safe, tone))
    })
}

async fn print_list(context: &Context, landings: &[v1::Landing]) -> Outcome {
    if context.json {
        return elsewhere::json(context, landings.iter().map(to_json)).await;
    } else if landings.is_empty() {
        return output::line("No landings. `lumbridge task land TASK` starts one.");
    }
    let mut titles = HashMap::new();
    if landings.iter().any(|landing| !landing.job_id.is_empty()) {
        titles.extend(job::jobs(context, None).await?.into_iter().map(|job| (job.id, job.title)));
    }
    let row = |landing: &v1::Landing| {
        let name = match titles.get(&landing.job_id) {
            Some(title) => format!("{}: {title}", landing.task_name),
            None => landing.task_name.clone(),
        };
        vec![
            (landing.id.clone(), Tone::Quiet),
            (name, Tone::Plain),
            state_cell(landing),
            (landing.summary.clone(), Tone::Plain),
        ]
    };
    let rows = landings.iter().map(|landing| (&landing.host, row(landing)));
    elsewhere::table(context, &["ID", "TASK", "STATE", "DETAIL"], rows).await
}

fn show(context: &Context, landing: &v1::Landing) -> Outcome {
    if context.json {
        return output::json(&to_json(landing));
    }
    let plain = |text: &str| (text.to_owned(), Tone::Plain);
    let mut facts = vec![
        ("Landing", plain(&landing.id)),
        ("Task", plain(&landing.task_name)),
        ("Job", plain(&landing.job_id)),
        ("Work", plain(&format!("{:.8}, by {}", landing.commit, landing.strategy_name()))),
        ("State", state_cell(landing)),
        ("Detail", plain(&landing.summary)),
        ("Session", plain(&landing.session_id)),
        ("Next", plain(&landing.hint)),
    ];
    facts.extend(landing.files.iter().map(|file| ("Conflict", plain(file))));
    output::facts(facts)?;
    present(landing.output.trim_end()).map_or(Ok(()), |text| output::line(&format!("\n{text}")))
}
