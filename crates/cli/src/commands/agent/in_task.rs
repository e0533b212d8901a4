//! The flags of `task new` that start an agent in the new task.

use lumbridge_api::v1;
use lumbridge_core::{Problem, text};

use super::start;
use crate::attach;
use crate::commands::{elsewhere, run};
use crate::context::Context;
use crate::failure::Outcome;

#[derive(clap::Args)]
pub struct TaskAgent {
    /// Start this agent in it; `lumbridge agent harnesses` lists them
    #[arg(long, value_name = "HARNESS")]
    agent: Option<String>,
    /// Speak to the agent over ACP, instead of running its own interface
    #[arg(long, requires = "agent")]
    chat: bool,
    /// The agent's first prompt
    #[arg(long, value_name = "TEXT", requires = "agent", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Use the agent, or else a new shell, from this terminal; a chat's transcript is followed
    #[arg(long)]
    attach: bool,
    #[command(flatten)]
    account: crate::commands::profile::Choice,
}

impl TaskAgent {
    fn needs_terminal(&self) -> bool {
        self.attach && !self.chat
    }

    /// Refuses what is sure to fail, before there is a task to leave behind.
    pub async fn check(
        &self,
        context: &Context,
        project: &str,
        workspace: &str,
    ) -> Result<(), Problem> {
        start::check(self.prompt.as_deref(), self.needs_terminal())?;
        let Some(name) = &self.agent else {
            return self.account.check(&context.client, None).await;
        };
        let request =
            v1::ListHarnessesRequest { caller_env: lumbridge_client::agent_env(), versions: false };
        let host = elsewhere::host_of(context, project, workspace).await;
        let client = host.map_or(context.client.clone(), |host| context.client.on(&host));
        let listed = client.call(request, async |api, it| api.harnesses().list(it).await);
        let others = "`lumbridge agent harnesses` lists them";
        let Some(harness) = listed.await?.harnesses.into_iter().find(|it| it.name == *name) else {
            let message = format!("no harness is called \"{}\"", text::one_line(name));
            return Err(Problem::not_found(message).hint(others));
        };
        self.account.check(&client, Some(name)).await?;
        let message = match (self.chat, &harness.label) {
            (true, _) if harness.chat => return Ok(()),
            (false, _) if harness.terminal => return Ok(()),
            _ if !harness.error.is_empty() => harness.error,
            (_, label) if !harness.found => format!("{label} is not installed"),
            (true, label) => format!("{label} cannot be started as a chat"),
            (false, label) => format!("{label} can be started only with --chat"),
        };
        Err(Problem::refused(message).hint(if harness.hint.is_empty() {
            others
        } else {
            &harness.hint
        }))
    }

    pub async fn start(
        &self,
        context: &Context,
        task: &v1::Task,
    ) -> Result<Option<v1::StartAgentResponse>, Problem> {
        let Some(harness) = self.agent.clone() else { return Ok(None) };
        let request = v1::StartAgentRequest {
            request_id: context.nth_request_id(1),
            harness,
            chat: self.chat,
            task: task.id.clone(),
            prompt: self.prompt.clone().unwrap_or_default(),
            ..self.account.request()
        };
        let started = start::start(context, request, self.needs_terminal()).await;
        started.map(Some).map_err(|problem| Problem {
            message: format!("task {} was made, but its agent did not start: {problem}", task.id),
            ..problem
        })
    }

    pub async fn attach(
        &self,
        context: &Context,
        task: &v1::Task,
        started: Option<v1::StartAgentResponse>,
    ) -> Outcome {
        match started {
            _ if !self.attach => Ok(()),
            Some(started) => start::join(context, started, self.chat).await,
            None => {
                let request = v1::CreateSessionRequest {
                    request_id: context.nth_request_id(1),
                    workspace: task.workspace_id.clone(),
                    size: Some(attach::terminal_size().into()),
                    ..Default::default()
                };
                let session = run::create(&context.client, request).await?;
                attach::to_session(context, session, v1::InputClaim::Request, None).await.map(drop)
            }
        }
    }
}
