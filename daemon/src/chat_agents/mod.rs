//! Chat agents: programs on pipes that speak the Agent Client Protocol. Knows nothing of tasks.

mod ending;
mod follower;

use std::sync::Arc;

pub use ending::with_last_words;
use follower::Follower;
use futures_util::future::BoxFuture;
use lumbridge_acp::{Client, Setup};
use lumbridge_core::{Problem, environment};
use lumbridge_harness::Manifest;
use lumbridge_harness::manifest::OWN_MCP_SERVER;
use serde_json::json;

use crate::conversations::{AgentDriver, LaunchPlan, Launching, Link};
use crate::harnesses::{Form, Harnesses};
use crate::sessions::Sessions;
use crate::settings::Settings;

pub struct ChatAgents {
    pub sessions: Sessions,
    pub harnesses: Harnesses,
    pub settings: Settings,
}

impl AgentDriver for ChatAgents {
    fn plan<'a>(&'a self, launching: &'a Launching) -> BoxFuture<'a, Result<LaunchPlan, Problem>> {
        Box::pin(async move {
            let Launching { agent, session, caller_env, .. } = launching;
            let manifest = match &agent.command {
                Some(command) => {
                    Arc::new(Manifest { chat: Some(Default::default()), ..Manifest::bare(command) })
                }
                None => self.harnesses.get(&agent.harness).await?,
            };
            let prepared = self
                .harnesses
                .prepare(&manifest, Form::Chat, session, &agent.cwd, caller_env)
                .await?;
            let servers = manifest.with_servers(&launching.mcp_servers).mcp_servers;
            let servers = servers.iter().map(|(name, server)| {
                // This is stored, so `run` adds the token.
                let variables = server.env.iter().filter(|name| **name != environment::TOKEN);
                let variables: Vec<_> = variables
                    .filter_map(|&name| Some(json!({ "name": name, "value": prepared.user.get(name)? })))
                    .collect();
                json!({ "name": name, "command": server.command, "args": server.args, "env": variables })
            });
            let client = Client::new(Setup {
                cwd: agent.cwd.clone(),
                resume: launching.resume.clone(),
                has_transcript: launching.has_transcript,
                has_queue: launching.has_transcript && launching.has_queue,
                mcp_servers: servers.collect(),
                mode: launching.mode.clone().or_else(|| {
                    manifest.chat.as_ref()?.mode.clone().filter(|_| !prepared.is_mode_chosen)
                }),
                model: launching.model.clone(),
                effort: launching.effort.clone(),
                login: Some(manifest.login.clone()).filter(|login| !login.is_empty()),
            });
            Ok(LaunchPlan {
                command: [prepared.command, agent.arguments.clone()].concat(),
                env: prepared.env,
                pipes: true,
                cursor: client.checkpoint(),
                ..LaunchPlan::default()
            })
        })
    }

    fn run(&self, link: Link) -> BoxFuture<'static, Option<Problem>> {
        let sessions = self.sessions.clone();
        let settings = self.settings.clone();
        let token = self.harnesses.launch_token(&link.session);
        Box::pin(async move {
            let session = sessions.get(link.session.as_str())?;
            let Some(mut client) = Client::restore(&link.cursor) else {
                let _ = sessions.end(&session).await;
                let problem =
                    Problem::refused("the agent was ended, since its stored state is damaged");
                return Some(problem.hint("resume it to go on"));
            };
            if let Some(token) = token {
                client.lend_variable(OWN_MCP_SERVER, environment::TOKEN, &token);
            }
            Follower::new(sessions, session, link, client).run(settings).await
        })
    }
}
