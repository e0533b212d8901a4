//! `lumbridge runtime` for another host.

use std::time::Duration;

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_client::watch;
use lumbridge_core::Problem;
use serde_json::json;

use super::connect::{self, Connect};
use super::{find, prompt};
use crate::commands::autostart;
use crate::commands::runtime::Runtime;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, with_progress};

const PATIENCE: Duration = Duration::from_secs(20);

pub async fn run(command: Runtime, context: &Context, name: &str) -> Outcome {
    let host = find(context, name).await?;
    match command {
        Runtime::Status => {
            if !is_stopped(&host) {
                connect::verdict(&host)?;
            }
            return status(context, &host, host.is_ready());
        }
        Runtime::Autostart { setting } => return autostart::run(context, setting).await,
        Runtime::Logs { lines } => {
            let hint = format!("run `lumbridge runtime logs -n {lines}` in a shell there");
            return Err(Problem::refused("a log is read on its own host").hint(hint).into());
        }
        Runtime::Stop { kill_sessions } => {
            with_progress("Stopping the runtime", stop(context, &host, kill_sessions)).await?;
            return if context.json { status(context, &host, false) } else { Ok(()) };
        }
        Runtime::Restart => {
            with_progress("Stopping the runtime", stop(context, &host, false)).await?;
        }
        Runtime::Start => {}
    }
    prompt::unless_interrupted(async {
        let host = Connect::to(&host.name).ready(context).await?;
        if context.json { status(context, &host, true) } else { Ok(()) }
    })
    .await
}

fn is_stopped(host: &v1::Host) -> bool {
    !host.is_ready() && host.error.as_ref().is_some_and(|error| error.cause == "stopped")
}

fn status(context: &Context, host: &v1::Host, is_running: bool) -> Outcome {
    let v1::Host { name, version, api_version, host_id, .. } = host;
    if context.json {
        return output::json(&json!({
            "running": is_running,
            "pid": null,
            "version": is_running.then_some(version),
            "socket": null,
            "api_version": is_running.then_some(api_version),
            "host_id": is_running.then_some(host_id),
        }));
    }
    output::line(&match is_running {
        true => format!("The runtime on {name} is running: version {version}"),
        false => format!("The runtime on {name} is not running."),
    })
}

/// Returns once it is known to have stopped, or another command has started a new one.
async fn stop(context: &Context, host: &v1::Host, kill_sessions: bool) -> Result<(), Problem> {
    if is_stopped(host) && !kill_sessions {
        return Ok(());
    }
    let request = v1::StopRequest { request_id: context.request_id(), kill_sessions };
    context.client.call(request, async |api, it| api.runtime().stop(it).await).await?;
    let changes = watch::follow(context.client.anywhere(), |api| async move {
        api.hosts().watch(v1::WatchHostsRequest::default()).await
    });
    let has_ended = |now: &v1::Host| {
        now.id == host.id && (is_stopped(now) || now.is_ready() && now.generation > host.generation)
    };
    let ended = async {
        let mut changes = std::pin::pin!(changes);
        while let Some(changes) = changes.next().await {
            if changes.is_ok_and(|changes| changes.changed.iter().any(has_ended)) {
                break;
            }
        }
    };
    tokio::time::timeout(PATIENCE, ended).await.map_err(|_| {
        Problem::refused(format!("the runtime on \"{}\" has not stopped", host.name))
            .hint("run `lumbridge runtime stop` there")
    })
}
