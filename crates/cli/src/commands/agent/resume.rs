//! `lumbridge agent resume`.

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_core::Problem;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, Tone};

/// Agents are heavy to start, and a machine that has just booted is busy.
const AT_ONCE: usize = 4;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true))]
pub struct Resume {
    /// A conversation, or the task or session that its agent works in
    #[arg(value_name = "C", group = "which")]
    conversation: Option<String>,
    /// Every agent that was lost, killed or crashed, as after a reboot
    #[arg(long, group = "which")]
    all: bool,
}

pub async fn tasks(context: &Context) -> Result<Vec<v1::Task>, Problem> {
    let request = v1::ListTasksRequest::default();
    Ok(context.client.call(request, async |api, it| api.tasks().list(it).await).await?.tasks)
}

async fn call(
    context: &Context,
    conversation: String,
    request_id: String,
) -> Result<v1::ResumeAgentResponse, Problem> {
    let caller_env = lumbridge_client::agent_env();
    let request = v1::ResumeAgentRequest { request_id, conversation, caller_env };
    context.client.call(request, async |api, it| api.conversations().resume(it).await).await
}

fn to_json(resumed: &v1::ResumeAgentResponse) -> Value {
    json!({ "id": resumed.conversation_id, "session": resumed.session_id, "continuity": resumed.continuity })
}

fn meaning(continuity: &str) -> (String, Tone) {
    let (meaning, tone) = match continuity {
        "restored" => ("the agent remembers the conversation", Tone::Good),
        "fresh" => ("there was nothing to remember", Tone::Plain),
        "unavailable" => ("the agent starts without the conversation so far", Tone::Doubtful),
        _ => ("the agent has not shown whether it remembers", Tone::Doubtful),
    };
    (format!("{continuity}: {meaning}"), tone)
}

pub async fn resume_one(context: &Context, conversation: String) -> Outcome {
    context.require_good_config()?;
    let resuming = call(context, conversation, context.request_id());
    let resumed = output::with_progress("Resuming the agent", resuming).await?;
    if context.json {
        return output::json(&to_json(&resumed));
    }
    let (text, tone) = meaning(&resumed.continuity);
    output::line(&output::tint(&text, tone))
}

/// Those that did not quit by themselves, and that the user has not put away since.
async fn cut_short(context: &Context) -> Result<Vec<v1::Conversation>, Problem> {
    let (sessions, mut conversations) = (context.sessions().await?, super::all(context).await?);
    let in_tasks = conversations.iter().any(|it| !it.task_id.is_empty());
    let tasks = if in_tasks { tasks(context).await? } else { Vec::new() };
    conversations.retain(|it| {
        let session = sessions.iter().find(|session| session.id == it.session_id);
        let ended_badly = session.is_some_and(|it| !it.is_running() && it.exit_code != Some(0));
        // A runtime that has just started may not yet have read an agent's last words.
        let ended_with_it = !it.by_hand || it.lost || it.state() != v1::AgentState::Ended;
        let has_place = it.task_id.is_empty()
            || tasks.iter().any(|task| task.id == it.task_id && !task.archived);
        ended_badly && ended_with_it && has_place
    });
    Ok(conversations)
}

impl Resume {
    pub async fn run(self, context: &Context) -> Outcome {
        if let Some(conversation) = self.conversation {
            return resume_one(context, conversation).await;
        }
        context.require_good_config()?;
        let resume = async |it: v1::Conversation| {
            let resumed =
                call(context, it.id.clone(), format!("{}#{}", context.request_id(), it.id)).await;
            (it, resumed)
        };
        let all =
            futures_util::stream::iter(cut_short(context).await?).map(resume).buffered(AT_ONCE);
        let results: Vec<_> = output::with_progress("Resuming agents", all.collect()).await;
        let (mut values, mut rows, mut failed) = (Vec::new(), Vec::new(), false);
        for (it, resumed) in results {
            match resumed {
                Ok(resumed) => {
                    values.push(to_json(&resumed));
                    rows.push(vec![
                        (it.id, Tone::Quiet),
                        (it.name, Tone::Plain),
                        meaning(&resumed.continuity),
                    ]);
                }
                Err(problem) => {
                    failed = true;
                    values
                        .push(json!({ "id": it.id, "continuity": null, "error": problem.message }));
                    output::remark("error", &format!("{}: {problem}", it.name));
                    problem.hint.inspect(|hint| output::remark("hint", hint));
                }
            }
        }
        if context.json {
            output::json(&values.into())?;
        } else if values.is_empty() {
            output::line("No agent needs resuming.")?;
        } else if !rows.is_empty() {
            output::table(&["ID", "NAME", "CONTINUITY"], rows)?;
        }
        if failed { Err(Failure::Status(1)) } else { Ok(()) }
    }
}
