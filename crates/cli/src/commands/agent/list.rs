//! `lumbridge agent ls`, and how a conversation is shown.

use lumbridge_api::v1::{self, AgentState};
use lumbridge_home::user::short_path;
use serde_json::{Value, json};

use crate::commands::elsewhere;
use crate::commands::{prompt, usage};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

pub fn to_json(it: &v1::Conversation) -> Value {
    let usage = it.usage.clone().unwrap_or_default();
    let chosen = |selector: &Option<v1::AgentSelector>| {
        json!(selector.as_ref().and_then(|it| present(&it.current)))
    };
    json!({
        "id": it.id,
        "name": it.name,
        "harness": it.harness,
        "host": it.host,
        "task": present(&it.task_id),
        "session": it.session_id,
        "state": it.state().word(),
        "evidence": prompt::evidence_json(&it.evidence),
        "chat": it.chat,
        "by_hand": it.by_hand,
        "role": present(&it.role),
        "cwd": it.cwd,
        "step": present(&it.step),
        "recent_steps": it.recent_steps.iter().map(|step| &step.summary).collect::<Vec<_>>(),
        "current": it.current.as_ref().map(prompt::to_json),
        "queued": it.queue.len(),
        "generation": it.generation,
        "provider_session": present(&it.provider_session_id),
        "continuity": present(&it.continuity),
        "mode": chosen(&it.modes),
        "model": chosen(&it.models),
        "effort": chosen(&it.efforts),
        "usage": {
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "cached_tokens": usage.cached_tokens,
            "context_used": usage.context_used,
            "context_size": usage.context_size,
            "cost": usage.cost,
            "currency": present(&usage.currency),
        },
        "profile": present(&it.profile),
        "limit": usage::limit_json(it.limit.as_ref()),
        "resend_after_limit": it.resends_after_limit,
        "error": present(&it.trouble),
        "hint": present(&it.trouble_hint),
        "state_since": it.state_since / 1000,
        "created_at": it.created_at / 1000,
        "host_id": it.host_id,
    })
}

pub fn state(conversation: &v1::Conversation) -> (String, Tone) {
    let state = conversation.state();
    let tone = match state {
        AgentState::Working => Tone::Good,
        AgentState::Blocked | AgentState::Unknown => Tone::Doubtful,
        AgentState::Ended => Tone::Quiet,
        AgentState::Starting | AgentState::Idle | AgentState::Done => Tone::Plain,
    };
    match conversation.current.as_ref().and_then(v1::PromptAttempt::caveat) {
        Some(caveat) => (format!("{} ({caveat})", state.word()), Tone::Doubtful),
        None => (state.word().to_owned(), tone),
    }
}

/// The one thing that is most worth knowing about it.
fn news(it: &v1::Conversation) -> (String, Tone) {
    let is_unknown =
        |attempt: &v1::PromptAttempt| attempt.state() == v1::PromptState::OutcomeUnknown;
    let clock = usage::clock();
    let limit = it.limit.as_ref().filter(|limit| limit.until > clock.now && it.step.is_empty());
    let parked = limit.map(|limit| (format!("parked {}", clock.wait(limit)), Tone::Doubtful));
    match it.questions.first() {
        Some(question) => (question.title.clone(), Tone::Doubtful),
        None if !it.trouble.is_empty() => (it.trouble.chars().take(80).collect(), Tone::Bad),
        None if it.current.as_ref().is_some_and(is_unknown) => {
            ("a prompt's outcome is unknown".to_owned(), Tone::Doubtful)
        }
        None => parked.unwrap_or((it.step.clone(), Tone::Plain)),
    }
}

pub async fn run(context: &Context) -> Outcome {
    let conversations = super::all(context).await?;
    if context.json {
        return elsewhere::json(context, conversations.iter().map(to_json)).await;
    } else if conversations.is_empty() {
        return output::line("No agents. `lumbridge agent start` starts one.");
    }
    // A token for one session cannot list tasks, and gets the folder instead.
    let tasks = super::resume::tasks(context).await.unwrap_or_default();
    let row = |it: &v1::Conversation| {
        let task = tasks.iter().find(|task| task.id == it.task_id);
        vec![
            (it.id.clone(), Tone::Quiet),
            (it.name.clone(), Tone::Plain),
            (format!("{}{}", it.harness, if it.chat { " chat" } else { "" }), Tone::Plain),
            (task.map_or_else(|| short_path(&it.cwd), |task| task.name.clone()), Tone::Plain),
            state(it),
            (
                if it.queue.is_empty() { String::new() } else { it.queue.len().to_string() },
                Tone::Plain,
            ),
            news(it),
        ]
    };
    let headings = ["ID", "NAME", "HARNESS", "WHERE", "STATE", "QUEUED", "STEP"];
    elsewhere::table(context, &headings, conversations.iter().map(|it| (&it.host, row(it))))
        .await?;
    if conversations.iter().any(|it| it.lost) {
        output::remark(
            "hint",
            "`lumbridge agent resume --all` brings back the agents that were lost",
        );
    }
    Ok(())
}
