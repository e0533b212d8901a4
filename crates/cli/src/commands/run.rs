//! `lumbridge run`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_client::Client;
use lumbridge_core::Problem;
use lumbridge_screen::{BadSize, Size};
use tokio::signal::unix::{SignalKind, signal};

use super::{elsewhere, list, raw_output, wait};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::{attach, output};

#[derive(clap::Args)]
pub struct Run {
    /// [default: the program's name]
    #[arg(long, value_name = "N")]
    name: Option<String>,
    /// The folder to start in [default: this one]
    #[arg(long, value_name = "D", value_hint = clap::ValueHint::DirPath)]
    cwd: Option<PathBuf>,
    /// Start in a task or workspace, with its ports and variables, activating it first
    #[arg(long, value_name = "W", visible_alias = "task", conflicts_with = "cwd")]
    workspace: Option<String>,
    /// [default: this terminal's when attaching, otherwise 120x40]
    #[arg(long, value_name = "COLSxROWS")]
    size: Option<String>,
    /// Add a variable to the session's environment
    #[arg(long, value_name = "K=V", value_parser = variable)]
    env: Vec<(String, String)>,
    #[command(flatten)]
    secrets: super::secret::Wanted,
    #[command(flatten)]
    sandbox: super::modes::SandboxFlags,
    /// Use a sandbox with no network
    #[arg(long, conflicts_with = "no_sandbox")]
    offline: bool,
    /// Print the session's id and leave it running, as happens when not on a terminal
    #[arg(long, short, conflicts_with = "wait")]
    detach: bool,
    /// Stream the output, and exit with the program's status; input comes only from `send`
    #[arg(long)]
    wait: bool,
    /// Stop waiting after this long, with status 124; the session goes on
    #[arg(long, value_name = "SECONDS", requires = "wait", value_parser = wait::seconds)]
    timeout: Option<Duration>,
    /// The program and its arguments; no shell reads them [default: your login shell]
    #[arg(value_name = "CMD", trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<String>,
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("give NAME=VALUE")
}

pub fn parse_size(text: &str) -> Result<Size, Problem> {
    text.parse().map_err(|error| Problem::invalid(error).hint(BadSize::HINT))
}

/// An absolute path, from this process's folder.
pub fn folder(given: Option<&Path>) -> Result<String, Problem> {
    let unusable = |reason: String| Problem::invalid(reason).hint("give a folder that exists");
    let path = given.map_or_else(std::env::current_dir, std::path::absolute);
    let mut path =
        path.map_err(|error| unusable(format!("cannot find the current folder: {error}")))?;
    if path.components().any(|part| part == std::path::Component::ParentDir) {
        path = path.canonicalize().unwrap_or(path);
    }
    let path: PathBuf = path.components().collect();
    path.into_os_string().into_string().map_err(|path| unusable(format!("{path:?} is not UTF-8")))
}

pub async fn create(client: &Client, request: v1::CreateSessionRequest) -> Result<String, Problem> {
    let request =
        v1::CreateSessionRequest { caller_env: lumbridge_client::caller_env(), ..request };
    Ok(client
        .call(request, async |api, request| api.sessions().create(request).await)
        .await?
        .session_id)
}

impl Run {
    pub async fn run(mut self, context: &Context) -> Outcome {
        let attaching = !(self.detach || self.wait || context.json) && attach::is_possible();
        let size = self.size.as_deref().map(parse_size).transpose()?;
        context.require_good_config()?;
        let client = context.connect().await?;
        let is_far = match &self.workspace {
            Some(workspace) => elsewhere::host_of(context, "", workspace).await.is_some(),
            None => elsewhere::is_named(context).await?,
        };
        // The program that the user's shell would run, which the login PATH may not lead to.
        if let Some(program) = self.command.first_mut().filter(|it| !(is_far || it.contains('/')))
            && !self.env.iter().any(|(name, _)| name == "PATH")
            && let Some(found) = which::which(&*program)
                .ok()
                .and_then(|path| path.into_os_string().into_string().ok())
        {
            *program = found;
        }
        let request = v1::CreateSessionRequest {
            request_id: context.request_id(),
            name: self
                .name
                .as_deref()
                .map(lumbridge_core::text::name)
                .transpose()?
                .unwrap_or_default(),
            command: self.command,
            cwd: if self.workspace.is_some() {
                String::new()
            } else {
                elsewhere::folder(context, self.cwd.as_deref()).await?
            },
            workspace: self
                .workspace
                .map(|given| super::places::name_or_path(Some(&given)))
                .transpose()?
                .unwrap_or_default(),
            size: size.or(attaching.then(attach::terminal_size)).map(Into::into),
            env: self.env.into_iter().collect(),
            sandbox: self.sandbox.choice(),
            offline: self.offline,
            secrets: self.secrets.by_variable(),
            ..Default::default()
        };
        let id = output::with_progress("Starting the session", create(client, request)).await?;
        super::modes::print_notes(context, &id).await;
        if attaching {
            status(
                attach::to_session(context, id, v1::InputClaim::Request, size).await?.unwrap_or(0),
            )
        } else if self.wait {
            let outcome =
                wait::within(self.timeout, "the session to end", stream_to_end(context, &id)).await;
            tidy_terminal(context, &id).await;
            outcome
        } else if context.json {
            output::json(&list::to_json(&context.session(&id).await?))
        } else {
            output::line(&id)
        }
    }
}

async fn stream_to_end(context: &Context, id: &str) -> Outcome {
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Problem::internal)?;
    let ended = async {
        if !context.json {
            raw_output::copy(&context.client, id, 0, true, raw_output::print_raw).await?;
        }
        Ok::<_, Failure>(wait::for_exit(&context.client, id).await?)
    };
    let session = tokio::select! {
        session = ended => session?,
        _ = interrupt.recv() => {
            output::remark("hint", &format!("the session goes on; `lumbridge kill {id}` ends it"));
            return Err(Failure::Status(130));
        }
    };
    if context.json {
        output::json(&list::to_json(&session))?;
    }
    status(session.exit_code.ok_or_else(|| lost(&session))?)
}

fn status(exit_code: i32) -> Outcome {
    if exit_code == 0 { Ok(()) } else { Err(Failure::Status(exit_code as u8)) }
}

/// The program may have been left, or have died, with the mouse on or the cursor hidden.
async fn tidy_terminal(context: &Context, id: &str) {
    if std::io::stdout().is_terminal()
        && !context.json
        && let Ok(Ok(screen)) =
            tokio::time::timeout(Duration::from_secs(1), context.screen(id)).await
    {
        let _ = output::bytes(attach::undo_modes(&screen).as_bytes());
    }
}

pub fn lost(session: &v1::Session) -> Problem {
    Problem::refused(format!("session \"{}\" is lost, and how it ended is unknown", session.name))
        .hint(format!("`lumbridge restart {}` runs it again, below its history", session.id))
}
