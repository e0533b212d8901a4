//! `lumbridge forward`.

use std::process::{Command, Stdio};

use lumbridge_api::v1;
use lumbridge_core::Problem;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

fn port() -> clap::builder::RangedI64ValueParser<u16> {
    clap::value_parser!(u16).range(1..)
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Forward {
    /// Listen on 127.0.0.1 for a port of a task's host, and print the forward's id
    Start {
        /// Without one, give --host and --port
        #[arg(value_name = "T", required_unless_present = "port")]
        task: Option<String>,
        /// The port on the host [default: the task's LUMBRIDGE_PORT]
        #[arg(long, value_name = "N", value_parser = port())]
        port: Option<u16>,
        /// The port on this machine [default: the same, or any free one if that is taken]
        #[arg(long, value_name = "N", value_parser = port())]
        local_port: Option<u16>,
        /// Open it in the browser
        #[arg(long)]
        open: bool,
    },
    /// List forwards
    #[command(alias = "list")]
    Ls,
    /// Stop a forward, and end its connections
    Stop {
        /// Its id or local port, or a task for all of its forwards
        forward: String,
    },
}

fn to_json(forward: &v1::Forward) -> Value {
    json!({
        "id": forward.id,
        "host": forward.host,
        "task": present(&forward.task_id),
        "port": forward.port,
        "local_port": forward.local_port,
        "url": forward.url(),
        "listening": forward.listening,
        "error": present(&forward.error),
    })
}

fn row(forward: &v1::Forward) -> Vec<(String, Tone)> {
    let state = match (forward.listening, present(&forward.error)) {
        (true, None) => ("listening".into(), Tone::Good),
        (true, Some(error)) => (format!("listening; last time, {error}"), Tone::Doubtful),
        (false, _) => (forward.error.clone(), Tone::Bad),
    };
    vec![
        (forward.id.clone(), Tone::Quiet),
        (forward.url(), Tone::Plain),
        (format!("{}:{}", forward.host, forward.port), Tone::Plain),
        (forward.task_name.clone(), Tone::Plain),
        state,
    ]
}

/// The browser outlives this command, and must not hold its output open.
fn open_in_browser(url: &str) -> Result<(), Problem> {
    let mut opener = Command::new(OPENER);
    opener.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    opener.spawn().map(drop).map_err(|error| {
        Problem::refused(format!("cannot run {OPENER}: {error}"))
            .hint(format!("open {url} yourself"))
    })
}

impl Forward {
    pub async fn run(self, context: &Context) -> Outcome {
        let host = context.client.host().unwrap_or_default();
        let (client, request_id) = (context.connect().await?.anywhere(), context.request_id());
        match self {
            Self::Start { task, port, local_port, open } => {
                let request = v1::StartForwardRequest {
                    request_id,
                    for_task: task.unwrap_or_default(),
                    on_host: host.into(),
                    port: port.unwrap_or(0).into(),
                    local_port: local_port.unwrap_or(0).into(),
                };
                let start =
                    client.call(request, async |api, request| api.forwards().start(request).await);
                let forward = start.await?;
                if context.json {
                    output::json(&to_json(&forward))?;
                } else {
                    output::line(&forward.id)?;
                    let (url, v1::Forward { host, port, .. }) = (forward.url(), &forward);
                    output::remark("note", &format!("port {port} of {host} is at {url}"));
                }
                if open {
                    open_in_browser(&forward.url())?;
                }
                Ok(())
            }
            Self::Ls => {
                let list = client.call(v1::ListForwardsRequest {}, async |api, request| {
                    api.forwards().list(request).await
                });
                let mut all = list.await?.forwards;
                all.retain(|one| [&one.host[..], &one.host_id, ""].contains(&host));
                match (context.json, all.is_empty()) {
                    (true, _) => output::json(&all.iter().map(to_json).collect()),
                    (false, true) => {
                        output::line("No forwards. `lumbridge forward start TASK` makes one.")
                    }
                    (false, false) => output::table(
                        &["ID", "HERE", "THERE", "TASK", "STATE"],
                        all.iter().map(row).collect(),
                    ),
                }
            }
            Self::Stop { forward } => {
                let request = v1::StopForwardRequest { request_id, forward };
                client
                    .call(request, async |api, request| api.forwards().stop(request).await)
                    .await?;
                context.done()
            }
        }
    }
}
