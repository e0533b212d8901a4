//! `lumbridge runtime`.

use std::time::{Duration, Instant};

use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_client::{Connection, Start, launcher};
use lumbridge_core::{Problem, ProblemKind};
use serde_json::json;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, with_progress};

const PATIENCE: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(10);

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Runtime {
    /// Say whether the runtime is running, without starting it
    Status,
    /// Start the runtime, unless it is running
    Start,
    /// Replace the runtime with the installed one; sessions go on
    Restart,
    /// Stop the runtime until your next command; sessions go on
    Stop {
        /// End every session first
        #[arg(long)]
        kill_sessions: bool,
    },
    /// Start the runtime at login, or stop doing so; with no word, say which
    Autostart { setting: Option<super::autostart::Setting> },
    /// Print the end of the runtime's log
    Logs {
        /// How many lines
        #[arg(long, short = 'n', default_value_t = 200)]
        lines: usize,
    },
}

impl Runtime {
    pub async fn run(self, context: &Context) -> Outcome {
        if let Some(host) = context.client.host().filter(|host| *host != LOCAL_HOST) {
            return super::host::runtime::run(self, context, host).await;
        }
        match self {
            Self::Status => status(context).await,
            Self::Start | Self::Restart => {
                context.require_good_config()?;
                if matches!(self, Self::Restart) {
                    // Stopping a runtime that cannot be replaced would help nobody.
                    lumbridge_home::executables::find(lumbridge_home::executables::RUNTIME)?;
                    with_progress("Stopping the runtime", stop(context, false)).await?;
                }
                context.connect().await?;
                if context.json { status(context).await } else { Ok(()) }
            }
            Self::Stop { kill_sessions } => {
                with_progress("Stopping the runtime", stop(context, kill_sessions)).await?;
                if context.json { status(context).await } else { Ok(()) }
            }
            Self::Autostart { setting } => super::autostart::run(context, setting).await,
            Self::Logs { lines } => logs(context, lines),
        }
    }
}

/// Waits out a runtime that is on its way up or down, and starts none.
async fn running(context: &Context) -> Result<Option<Connection>, Problem> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match context.client.connect(Start::Never).await {
            Ok(connection) => return Ok(Some(connection)),
            Err(problem) if problem.kind != ProblemKind::Unreachable => return Err(problem),
            Err(_) if !launcher::is_running(context.home()) => return Ok(None),
            Err(_) if Instant::now() > deadline => return Err(stuck(context)),
            Err(_) => tokio::time::sleep(PAUSE).await,
        }
    }
}

fn stuck(context: &Context) -> Problem {
    Problem::refused("the runtime holds its lock but does not answer").hint(format!(
        "`kill -9` the pid in {}; sessions go on",
        context.home().runtime_lock().display()
    ))
}

async fn status(context: &Context) -> Outcome {
    let connection = running(context).await?;
    let hello = connection.as_ref().map(Connection::hello);
    let own_socket = || context.home().runtime_socket().unwrap_or_default().display().to_string();
    let socket = hello.map_or_else(own_socket, |hello| hello.socket.clone());
    if context.json {
        return output::json(&json!({
            "running": hello.is_some(),
            "pid": hello.map(|hello| hello.pid),
            "version": hello.map(|hello| &hello.version),
            "socket": socket,
            "api_version": hello.map(|hello| hello.api_version),
            "host_id": hello.map(|hello| &hello.host_id),
        }));
    }
    output::line(&match hello {
        Some(hello) => format!(
            "The runtime is running: version {}, pid {}, socket {socket}",
            hello.version, hello.pid
        ),
        None => "The runtime is not running.".to_owned(),
    })
}

pub(super) async fn stop(context: &Context, kill_sessions: bool) -> Result<(), Problem> {
    let (home, request) =
        (context.home(), v1::StopRequest { request_id: context.request_id(), kill_sessions });
    let (marker, mut deadline) = (home.stop_marker(), Instant::now() + PATIENCE);
    let mut stopping = None;
    while Instant::now() < deadline {
        match running(context).await? {
            Some(connection) if stopping == Some(connection.hello().pid) => {
                tokio::time::sleep(PAUSE).await
            }
            // Another command has started a new one since.
            Some(_) if stopping.is_some() => return Ok(()),
            Some(connection) => match connection.runtime().stop(request.clone()).await {
                Ok(response) => {
                    stopping = Some(response.into_inner().pid);
                    // Ending many sessions may have taken all of it.
                    deadline = Instant::now() + PATIENCE;
                }
                Err(status) => {
                    let problem = context.client.failure(&connection, status).await;
                    if problem.kind != ProblemKind::Unreachable {
                        return Err(problem);
                    }
                }
            },
            // Only a runtime can end sessions and store how they ended.
            None if kill_sessions && stopping.is_none() && home.has_keepers() => {
                let _ = std::fs::remove_file(&marker);
                context.client.connect(Start::UnlessStopped).await?;
            }
            None if marker.exists() || !home.run().exists() => return Ok(()),
            // It has crashed, and keepers are about to revive it. Look again once they cannot.
            None => {
                let marked = lumbridge_home::private_file(&marker);
                marked
                    .map_err(|error| Problem::io(format!("write {}", marker.display()), &error))?;
            }
        }
    }
    Err(stuck(context))
}

fn logs(context: &Context, count: usize) -> Outcome {
    let path = context.home().runtime_log();
    let mut text = String::new();
    for path in [path.with_extension("log.1"), path] {
        match std::fs::read(&path) {
            Ok(bytes) => text.push_str(&String::from_utf8_lossy(&bytes)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(error) => {
                return Err(Problem::io(format!("read {}", path.display()), &error).into());
            }
        }
    }
    let lines = text.lines().skip(text.lines().count().saturating_sub(count));
    if context.json {
        return output::json(&lines.collect());
    }
    output::bytes(lines.flat_map(|line| [line, "\n"]).collect::<String>().as_bytes())
}
