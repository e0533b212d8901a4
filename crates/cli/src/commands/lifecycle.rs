//! `lumbridge resize`, `rename`, `kill`, `rm` and `restart`.

use lumbridge_api::v1;

use super::agent;
use super::run::parse_size;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{remark, with_progress};

#[derive(clap::Args)]
pub struct Kill {
    /// Each session's id, name or id prefix
    #[arg(value_name = "S", required = true)]
    sessions: Vec<String>,
}

#[derive(clap::Args)]
pub struct Remove {
    /// Each session's id, name or id prefix
    #[arg(value_name = "S", required_unless_present = "exited")]
    sessions: Vec<String>,
    /// Forget every session that has exited; lost ones stay
    #[arg(long, conflicts_with = "sessions")]
    exited: bool,
}

#[derive(clap::Args)]
pub struct Restart {
    /// The session's id, name or id prefix
    #[arg(value_name = "S", required_unless_present = "lost")]
    session: Option<String>,
    /// After a reboot: every lost agent, shell and script, but no other command
    #[arg(long, conflicts_with = "session")]
    lost: bool,
}

#[derive(clap::Args)]
pub struct Resize {
    /// The session's id, name or id prefix
    #[arg(value_name = "S")]
    session: String,
    #[arg(value_name = "COLSxROWS")]
    size: String,
}

#[derive(clap::Args)]
pub struct Rename {
    /// The session's id, name or id prefix
    #[arg(value_name = "S")]
    session: String,
    name: String,
}

impl Kill {
    pub async fn run(self, context: &Context) -> Outcome {
        let client = context.connect().await?;
        let kill = async |(index, session)| {
            let request =
                v1::KillSessionRequest { request_id: context.nth_request_id(index), session };
            client.call(request, async |api, request| api.sessions().kill(request).await).await
        };
        let all = futures_util::future::join_all(self.sessions.into_iter().enumerate().map(kill));
        with_progress("Waiting for processes to end", all)
            .await
            .into_iter()
            .try_for_each(|killed| killed.map(drop))?;
        context.done()
    }
}

impl Remove {
    pub async fn run(mut self, context: &Context) -> Outcome {
        let client = context.connect().await?;
        if self.exited {
            let exited =
                context.sessions().await?.into_iter().filter(|session| session.exit_code.is_some());
            self.sessions.extend(exited.map(|session| session.id));
        }
        for (index, session) in self.sessions.into_iter().enumerate() {
            // The list of exited sessions differs at a repeat, so their ids name the requests.
            let request_id = if self.exited {
                format!("{}#{session}", context.request_id())
            } else {
                context.nth_request_id(index)
            };
            let request = v1::RemoveSessionRequest { request_id, session: session.clone() };
            let call =
                client.call(request, async |api, request| api.sessions().remove(request).await);
            let survivors = with_progress("Removing history", call).await?.survivors;
            if !survivors.is_empty() {
                let pids: Vec<String> = survivors.iter().map(u32::to_string).collect();
                remark(
                    "warning",
                    &format!(
                        "processes that {session} started are still running: {}",
                        pids.join(" ")
                    ),
                );
            }
        }
        context.done()
    }
}

impl Restart {
    pub async fn run(self, context: &Context) -> Outcome {
        context.require_good_config()?;
        context.connect().await?;
        let Some(name) = self.session else { return super::lost::bring_back(context).await };
        let is_shell = |session: v1::Session| {
            session.owner.is_empty() && (session.name == name || session.id.starts_with(&name))
        };
        if !context.session(&name).await.is_ok_and(is_shell)
            && agent::find(context, &name).await.is_ok()
        {
            return agent::resume_one(context, name).await;
        }
        let caller_env = lumbridge_client::caller_env();
        let request = v1::RestartSessionRequest {
            request_id: context.request_id(),
            session: name,
            caller_env,
        };
        let call = context
            .connect()
            .await?
            .call(request, async |api, request| api.sessions().restart(request).await);
        with_progress("Starting the session", call).await?;
        context.done()
    }
}

impl Resize {
    pub async fn run(self, context: &Context) -> Outcome {
        let size = Some(parse_size(&self.size)?.into());
        let request = v1::ResizeSessionRequest {
            request_id: context.request_id(),
            session: self.session,
            size,
        };
        let call = context
            .connect()
            .await?
            .call(request, async |api, request| api.sessions().resize(request).await);
        with_progress("Resizing", call).await?;
        context.done()
    }
}

impl Rename {
    pub async fn run(self, context: &Context) -> Outcome {
        let request = v1::RenameSessionRequest {
            request_id: context.request_id(),
            session: self.session,
            name: self.name,
        };
        context
            .connect()
            .await?
            .call(request, async |api, request| api.sessions().rename(request).await)
            .await?;
        context.done()
    }
}
