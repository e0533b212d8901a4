//! `lumbridge agent start`.

use std::path::{Path, PathBuf};

use lumbridge_api::v1;
use lumbridge_core::Problem;

use super::{list, transcript};
use crate::commands::places::name_or_path;
use crate::commands::{elsewhere, prompt};
use crate::context::Context;
use crate::failure::Outcome;
use crate::{attach, output};

#[derive(clap::Args)]
pub struct Start {
    /// `lumbridge agent harnesses` lists them
    #[arg(required_unless_present = "command")]
    harness: Option<String>,
    /// Work in this task's folder
    #[arg(long, value_name = "T", conflicts_with = "cwd")]
    task: Option<String>,
    /// The folder to work in [default: this one]
    #[arg(long, value_name = "D", value_hint = clap::ValueHint::DirPath)]
    cwd: Option<PathBuf>,
    /// Speak to it over ACP, instead of running its own interface
    #[arg(long)]
    chat: bool,
    /// Any ACP agent's program, in place of a harness
    #[arg(long, value_name = "CMD", requires = "chat", conflicts_with = "harness", value_hint = clap::ValueHint::CommandName)]
    command: Option<String>,
    /// [default: the harness's]
    #[arg(long, value_name = "N")]
    name: Option<String>,
    /// Go on with one of the provider's own sessions
    #[arg(long, value_name = "PROVIDER_ID")]
    resume: Option<String>,
    /// Let it propose jobs for the project that holds its folder, and direct the lanes
    #[arg(long)]
    planner: bool,
    #[command(flatten)]
    account: crate::commands::profile::Choice,
    #[command(flatten)]
    secrets: crate::commands::secret::Wanted,
    #[command(flatten)]
    sandbox: crate::commands::modes::SandboxFlags,
    /// Queue a first prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Use it from this terminal; a chat's transcript is followed
    #[arg(long)]
    attach: bool,
    /// More arguments for the agent's program
    #[arg(value_name = "ARG", last = true)]
    arguments: Vec<String>,
}

/// The program that the user's shell would run, and any arguments that came in the same word.
fn locate(command: &str, is_far: bool) -> (String, Vec<String>) {
    let found = |program: &str| {
        let path = std::path::absolute(which::which(program).ok().filter(|_| !is_far)?).ok()?;
        path.into_os_string().into_string().ok()
    };
    let words = shell_words::split(command).ok().filter(|_| !Path::new(command).exists());
    match words.as_deref().and_then(<[String]>::split_first) {
        Some((program, rest)) => (found(program).unwrap_or(program.clone()), rest.to_vec()),
        None => (found(command).unwrap_or(command.to_owned()), Vec::new()),
    }
}

/// Fills in the request's variables and size.
pub async fn start(
    context: &Context,
    request: v1::StartAgentRequest,
    attaching: bool,
) -> Result<v1::StartAgentResponse, Problem> {
    let size = attaching.then(|| attach::terminal_size().into());
    let request =
        v1::StartAgentRequest { caller_env: lumbridge_client::agent_env(), size, ..request };
    let call = context.client.call(request, async |api, it| api.conversations().start(it).await);
    let started = output::with_progress("Starting the agent", call).await?;
    crate::commands::modes::print_notes(context, &started.session_id).await;
    Ok(started)
}

/// Refuses before anything is made.
pub fn check(prompt: Option<&str>, needs_terminal: bool) -> Result<(), Problem> {
    if needs_terminal && !attach::is_possible() {
        return Err(Problem::refused("--attach needs a terminal").hint("leave it out"));
    }
    prompt.map_or(Ok(()), prompt::check)
}

pub async fn join(context: &Context, started: v1::StartAgentResponse, chat: bool) -> Outcome {
    if chat {
        return transcript::follow(context, &started.conversation_id).await;
    }
    attach::to_session(context, started.session_id, v1::InputClaim::Request, None).await.map(drop)
}

impl Start {
    pub async fn run(self, context: &Context) -> Outcome {
        context.require_good_config()?;
        let attaching = self.attach && !self.chat;
        check(self.prompt.as_deref(), attaching)?;
        let is_far = match (&self.command, &self.task) {
            (None, _) => false,
            (_, Some(task)) => elsewhere::has_task(context, task).await,
            (_, None) => elsewhere::is_named(context).await?,
        };
        let located = self.command.as_deref().map(|command| locate(command, is_far));
        let (command, mut arguments) = located.unwrap_or_default();
        arguments.extend(self.arguments);
        let request = v1::StartAgentRequest {
            request_id: context.request_id(),
            harness: self.harness.unwrap_or_default(),
            chat: self.chat,
            planner: self.planner,
            command,
            arguments,
            cwd: if self.task.is_some() {
                String::new()
            } else {
                elsewhere::folder(context, self.cwd.as_deref()).await?
            },
            task: self.task.map(|task| name_or_path(Some(&task))).transpose()?.unwrap_or_default(),
            name: self
                .name
                .as_deref()
                .map(lumbridge_core::text::name)
                .transpose()?
                .unwrap_or_default(),
            resume: self.resume.unwrap_or_default(),
            sandbox: self.sandbox.choice(),
            secrets: self.secrets.by_variable(),
            prompt: self.prompt.unwrap_or_default(),
            ..self.account.request()
        };
        let started = start(context, request, attaching).await?;
        if self.attach {
            join(context, started, self.chat).await
        } else if context.json {
            let mut value = list::to_json(&super::find(context, &started.conversation_id).await?);
            value["attempt"] = output::present(&started.attempt_id).into();
            output::json(&value)
        } else {
            output::line(&started.conversation_id)
        }
    }
}
