//! `lumbridge agent`.

mod explain;
mod in_task;
mod list;
mod resume;
mod start;
pub mod transcript;

use std::time::Duration;

pub use explain::obstacle;
pub use in_task::TaskAgent;
pub use list::state as state_cell;
use lumbridge_api::v1;
use lumbridge_core::Problem;
pub use resume::{resume_one, tasks};

use super::{harnesses, wait};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Agent {
    /// List the agent programs that Lumbridge knows, and which are installed
    Harnesses,
    /// Start an agent, and print its conversation's id
    Start(start::Start),
    /// List conversations
    #[command(alias = "list")]
    Ls,
    /// Print what was said and done
    Transcript(transcript::Transcript),
    /// Show the evidence for an agent's state, and what holds its queue
    Explain(Target),
    /// Run an ended agent again where it left off; no prompt is replayed
    Resume(resume::Resume),
    /// Wait until an agent is in one of some states
    Wait(Wait),
    /// Ask an agent to stop its turn
    Interrupt(Target),
    /// Let a queue that is parked at a usage limit go on before the reset
    Unpark(Target),
    /// Change a chat agent's mode, model or effort, which `explain` lists, or what a limit does
    Set(Set),
    /// Forget an ended conversation, with its transcript and its session
    Rm {
        #[command(flatten)]
        target: Target,
        /// Withdraw its queued prompts first
        #[arg(long)]
        force: bool,
    },
}

#[derive(clap::Args)]
pub struct Target {
    /// A conversation, or the task or session that its agent works in
    #[arg(value_name = "C")]
    pub conversation: String,
}

#[derive(clap::Args)]
pub struct Wait {
    #[command(flatten)]
    target: Target,
    /// Any of starting, idle, working, blocked, done, ended and unknown
    #[arg(long, required = true, value_name = "STATE", value_delimiter = ',', value_parser = state)]
    state: Vec<v1::AgentState>,
    /// Give up after this long, with status 124
    #[arg(long, value_name = "SECONDS", value_parser = wait::seconds)]
    timeout: Option<Duration>,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("setting").required(true).multiple(true))]
pub struct Set {
    #[command(flatten)]
    target: Target,
    #[arg(long, group = "setting")]
    mode: Option<String>,
    #[arg(long, group = "setting")]
    model: Option<String>,
    /// How hard the model thinks
    #[arg(long, group = "setting")]
    effort: Option<String>,
    /// Whether a prompt that a usage limit ends is queued again for after the reset
    #[arg(long, group = "setting", value_name = "on|off", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    resend_after_limit: Option<bool>,
}

fn state(text: &str) -> Result<v1::AgentState, String> {
    let all = v1::AgentState::ALL;
    let known = all.into_iter().find(|state| state.word() == text);
    known.ok_or_else(|| format!("give any of {}", all.map(v1::AgentState::word).join(", ")))
}

pub async fn find(context: &Context, name: &str) -> Result<v1::Conversation, Problem> {
    let request = v1::GetConversationRequest { conversation: name.to_owned() };
    context.client.call(request, async |api, request| api.conversations().get(request).await).await
}

pub async fn all(context: &Context) -> Result<Vec<v1::Conversation>, Problem> {
    let list = context.client.call(v1::ListConversationsRequest {}, async |api, request| {
        api.conversations().list(request).await
    });
    Ok(list.await?.conversations)
}

/// For a command that takes a session or a conversation: the conversation, unless `name` is a
/// session's own id, or the name of a shell that an agent was started in.
pub async fn meant(context: &Context, name: &str) -> Option<v1::Conversation> {
    let found = find(context, name).await.ok()?;
    let is_own = found.name == name || found.id.starts_with(name);
    let names_session = match context.session(name).await {
        Ok(session) => session.id.starts_with(name) || session.name == name && found.by_hand,
        Err(_) => false,
    };
    (is_own || !names_session).then_some(found)
}

async fn until(
    context: &Context,
    id: &str,
    states: &[v1::AgentState],
) -> Result<v1::Conversation, Problem> {
    let states = states.iter().map(|&state| state.into()).collect();
    let request = v1::WaitForAgentRequest { conversation: id.to_owned(), states };
    context.client.wait(request, async |api, request| api.conversations().wait(request).await).await
}

impl Agent {
    pub async fn run(self, context: &Context) -> Outcome {
        let (client, request_id) = (context.connect().await?, context.request_id());
        match self {
            Self::Harnesses => return harnesses::run(context).await,
            Self::Start(command) => return command.run(context).await,
            Self::Ls => return list::run(context).await,
            Self::Transcript(command) => return command.run(context).await,
            Self::Explain(target) => return explain::run(context, target.conversation).await,
            Self::Resume(command) => return command.run(context).await,
            Self::Wait(command) => return command.run(context).await,
            Self::Interrupt(Target { conversation }) => {
                let request = v1::InterruptAgentRequest { request_id, conversation };
                client
                    .call(request, async |api, it| api.conversations().interrupt(it).await)
                    .await?;
            }
            Self::Unpark(Target { conversation }) => {
                let request =
                    v1::ParkRequest { request_id, conversation, unpark: true, resend: None };
                client.call(request, async |api, it| api.usage().park(it).await).await?;
            }
            Self::Set(Set {
                target: Target { conversation },
                mode,
                model,
                effort,
                resend_after_limit: resend,
            }) => {
                if resend.is_some() {
                    let (request_id, conversation) =
                        (context.nth_request_id(1), conversation.clone());
                    let request =
                        v1::ParkRequest { request_id, conversation, unpark: false, resend };
                    client.call(request, async |api, it| api.usage().park(it).await).await?;
                    if mode.is_none() && model.is_none() && effort.is_none() {
                        return context.done();
                    }
                }
                let [mode, model, effort] = [mode, model, effort].map(Option::unwrap_or_default);
                let request =
                    v1::ConfigureAgentRequest { request_id, conversation, mode, model, effort };
                client
                    .call(request, async |api, it| api.conversations().configure(it).await)
                    .await?;
            }
            Self::Rm { target: Target { conversation }, force } => {
                let found = find(context, &conversation).await.ok();
                let ended = found.iter().filter(|it| force && it.state() == v1::AgentState::Ended);
                for attempt in ended.flat_map(|it| &it.queue) {
                    let request = v1::ChangePromptRequest {
                        request_id: format!("{request_id}#{}", attempt.id),
                        attempt: attempt.id.clone(),
                        change: v1::PromptChange::Withdraw.into(),
                        ..Default::default()
                    };
                    client.call(request, async |api, it| api.prompts().change(it).await).await?;
                }
                let own = found.filter(|it| !it.by_hand);
                let request = v1::RemoveConversationRequest { request_id, conversation };
                client.call(request, async |api, it| api.conversations().remove(it).await).await?;
                // Its session's history has the same words, and could never be restarted.
                if let Some(own) = own
                    && context.session(&own.session_id).await.is_ok()
                {
                    let request = v1::RemoveSessionRequest {
                        request_id: context.nth_request_id(1),
                        session: own.session_id,
                    };
                    client.call(request, async |api, it| api.sessions().remove(it).await).await?;
                }
            }
        }
        context.done()
    }
}

impl Wait {
    async fn run(self, context: &Context) -> Outcome {
        // By its id from here on, since its task may get another agent.
        let id = find(context, &self.target.conversation).await?.id;
        let names: Vec<&str> = self.state.iter().map(|state| state.word()).collect();
        let awaited = format!("the agent to be {}", names.join(" or "));
        let waiting =
            async { Ok(output::with_progress("Waiting", until(context, &id, &self.state)).await?) };
        let hint = format!("the agent goes on; `lumbridge agent explain {id}` shows its state");
        let conversation = wait::within(self.timeout, &awaited, waiting)
            .await
            .map_err(|it| it.hint_at_timeout(&hint))?;
        if context.json { output::json(&list::to_json(&conversation)) } else { Ok(()) }
    }
}
