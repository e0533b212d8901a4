//! `lumbridge agent explain`.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use serde_json::json;

use super::list;
use crate::commands::prompt::{evidence_json, evidence_text};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

fn said(signal: &v1::AgentSignal) -> Option<&'static str> {
    signal.state.map(|_| signal.state().word())
}

fn choice(selector: &Option<v1::AgentSelector>) -> String {
    let Some(v1::AgentSelector { current, offers }) = selector else { return String::new() };
    let others: Vec<&str> =
        offers.iter().map(|it| it.id.as_str()).filter(|id| id != current).collect();
    if others.is_empty() {
        current.clone()
    } else {
        format!("{current} (or {})", others.join(", "))
    }
}

async fn read(context: &Context, conversation: String) -> Result<v1::AgentExplanation, Problem> {
    let request = v1::GetConversationRequest { conversation };
    context.client.call(request, async |api, it| api.conversations().explain(it).await).await
}

/// Says what keeps its next prompt from the agent, unless that is only an earlier one's turn.
pub async fn obstacle(context: &Context, conversation: &str) -> Option<String> {
    let explained = read(context, conversation.to_owned()).await.ok()?;
    let (held, it) = (present(&explained.held)?, explained.conversation.as_ref()?);
    match it.current.as_ref().filter(|attempt| attempt.state() == v1::PromptState::Active) {
        None => Some(format!("the queue waits: {held}")),
        Some(attempt) if !attempt.confirmed && it.queue.is_empty() => {
            Some(format!("the agent has not shown that it took prompt {}: {held}", attempt.id))
        }
        Some(_) => None,
    }
}

pub async fn run(context: &Context, conversation: String) -> Outcome {
    let v1::AgentExplanation { conversation, signals, held } = read(context, conversation).await?;
    let it = conversation.unwrap_or_default();
    if context.json {
        let signal = |signal: &v1::AgentSignal| {
            let mut value = evidence_json(&signal.evidence);
            value["state"] = json!(said(signal));
            value
        };
        let mut value = list::to_json(&it);
        value["signals"] = signals.iter().map(signal).collect();
        value["held"] = json!(present(&held));
        return output::json(&value);
    }
    let steps: Vec<&str> = it.recent_steps.iter().map(|step| step.summary.as_str()).collect();
    let current =
        it.current.as_ref().map(|it| format!("{} {}: {}", it.id, it.state().word(), it.summary));
    let plain = |text: &str| (text.to_owned(), Tone::Plain);
    let facts = [
        ("State", list::state(&it)),
        ("Decided by", plain(&evidence_text(&it.evidence))),
        ("Problem", (it.trouble.clone(), Tone::Bad)),
        ("To fix it", plain(&it.trouble_hint)),
        ("Prompt", plain(&current.unwrap_or_default())),
        ("Queue waits", plain(&held)),
        ("Steps", plain(&steps.join(" ← "))),
        ("Mode", plain(&choice(&it.modes))),
        ("Model", plain(&choice(&it.models))),
        ("Effort", plain(&choice(&it.efforts))),
        ("Profile", plain(if it.profile == it.harness { "" } else { &it.profile })),
        ("Continuity", plain(&it.continuity)),
        ("Provider's id", plain(&it.provider_session_id)),
    ];
    output::facts(facts)?;
    let row = |signal: &v1::AgentSignal| {
        let evidence = signal.evidence.clone().unwrap_or_default();
        let says = said(signal).map_or(("nothing".to_owned(), Tone::Quiet), plain);
        vec![plain(&evidence.source), says, plain(&evidence.detail)]
    };
    output::line("")?;
    output::table(&["SOURCE", "SAYS", "SEEN"], signals.iter().map(row).collect())
}
