//! Conversations as the API shows them.

use lumbridge_api::v1::transcript_entry::Content;
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_conversation::{
    AgentState, Attachment, Attempt, AttemptState, Choice, ChoiceKind, Continuity, Entry, Evidence,
    Millis, Offer, Progress, Prompt, Question, QuestionKind, Selector, Source, ToolCall, Usage,
    Voice,
};
use lumbridge_core::{ConversationId, HostId};

use super::record::Record;

pub fn conversation(
    id: &ConversationId,
    host: &HostId,
    record: &Record,
    delayed: bool,
) -> v1::Conversation {
    let it = &record.conversation;
    let trouble = it.trouble.clone();
    let step = it.steps.first().filter(|_| it.stepping);
    let queued = |(index, queued)| v1::PromptAttempt { position: index, ..attempt(id, queued) };
    v1::Conversation {
        id: id.to_string(),
        name: record.name.clone(),
        host_id: host.to_string(),
        host: LOCAL_HOST.to_owned(),
        harness: record.agent.harness.clone(),
        // A headless agent has no terminal to show either.
        chat: record.agent.chat || record.agent.unattended,
        task_id: record.task_id.clone(),
        project_id: record.project_id.clone(),
        session_id: record.run.session.to_string(),
        cwd: record.agent.cwd.clone(),
        state: state(it.state).into(),
        evidence: evidence(&it.evidence),
        state_since: it.state_since,
        generation: it.generation,
        provider_session_id: it.provider_session.clone().unwrap_or_default(),
        continuity: it.continuity.map(continuity).unwrap_or_default().to_owned(),
        step: step.map(|step| step.summary.clone()).unwrap_or_default(),
        recent_steps: (it.steps.iter())
            .map(|step| v1::AgentStep { summary: step.summary.clone(), at: step.at })
            .collect(),
        current: it.current.as_ref().map(|current| v1::PromptAttempt {
            delayed: delayed && current.state == AttemptState::Active,
            ..attempt(id, current)
        }),
        queue: (1..).zip(&it.queue).map(queued).collect(),
        questions: (it.questions.iter())
            .map(|open| question(open.id.clone(), open.question.clone(), open.at, String::new()))
            .collect(),
        plan: (it.plan.iter())
            .map(|item| v1::AgentPlanItem {
                text: item.text.clone(),
                progress: progress(item.progress).into(),
            })
            .collect(),
        modes: Some(selector(&it.modes)),
        models: Some(selector(&it.models)),
        efforts: Some(selector(&it.efforts)),
        commands: offers(&it.commands),
        usage: Some(usage(&it.usage)),
        trouble_hint: trouble.as_ref().and_then(|problem| problem.hint.clone()).unwrap_or_default(),
        trouble: trouble.map(|problem| problem.message).unwrap_or_default(),
        unseen: !it.unseen.is_empty(),
        by_hand: record.run.by_hand,
        unattended: record.agent.unattended,
        created_at: record.created_at,
        lost: record.run.lost,
        profile: record.agent.profile().to_owned(),
        limit: it.limit.as_ref().map(super::describe_limit),
        resends_after_limit: it.resends_after_limit,
        role: record.agent.role.to_string(),
    }
}

pub fn state(state: AgentState) -> v1::AgentState {
    match state {
        AgentState::Starting => v1::AgentState::Starting,
        AgentState::Idle => v1::AgentState::Idle,
        AgentState::Working => v1::AgentState::Working,
        AgentState::Blocked => v1::AgentState::Blocked,
        AgentState::Done => v1::AgentState::Done,
        AgentState::Ended => v1::AgentState::Ended,
        AgentState::Unknown => v1::AgentState::Unknown,
    }
}

pub fn continuity(continuity: Continuity) -> &'static str {
    match continuity {
        Continuity::Fresh => "fresh",
        Continuity::Restored => "restored",
        Continuity::Unavailable => "unavailable",
        Continuity::Ambiguous => "ambiguous",
    }
}

pub fn evidence(evidence: &Evidence) -> Option<v1::AgentEvidence> {
    let source = match evidence.source {
        Source::Protocol => "protocol",
        Source::Status => "status",
        Source::Hook => "hook",
        Source::Title => "title",
        Source::Screen => "screen",
        Source::Process => "process",
        Source::None => "none",
    };
    let (detail, inferred) = (evidence.detail.clone(), evidence.is_inferred());
    Some(v1::AgentEvidence { source: source.to_owned(), detail, inferred })
}

pub fn attempt(conversation: &ConversationId, attempt: &Attempt) -> v1::PromptAttempt {
    v1::PromptAttempt {
        id: attempt.id.to_string(),
        conversation_id: conversation.to_string(),
        state: attempt_state(attempt.state).into(),
        number: attempt.number,
        summary: attempt.summary.clone(),
        accepted_at: attempt.accepted_at,
        confirmed: attempt.confirmed,
        cancelling: attempt.cancelling,
        evidence: evidence(&attempt.evidence),
        replaces: attempt.replaces.as_ref().map(ToString::to_string).unwrap_or_default(),
        ..Default::default()
    }
}

fn attempt_state(state: AttemptState) -> v1::PromptState {
    match state {
        AttemptState::Queued => v1::PromptState::Queued,
        AttemptState::Active => v1::PromptState::Active,
        AttemptState::Completed => v1::PromptState::Completed,
        AttemptState::Failed => v1::PromptState::Failed,
        AttemptState::Cancelled => v1::PromptState::Cancelled,
        AttemptState::Withdrawn => v1::PromptState::Withdrawn,
        AttemptState::Superseded => v1::PromptState::Superseded,
        AttemptState::PayloadUnavailable => v1::PromptState::PayloadUnavailable,
        AttemptState::OutcomeUnknown => v1::PromptState::OutcomeUnknown,
        AttemptState::Abandoned => v1::PromptState::Abandoned,
    }
}

pub fn prompt(Prompt { text, attachments }: Prompt) -> v1::PromptContent {
    v1::PromptContent { text, attachments: attachments.into_iter().map(attachment).collect() }
}

pub fn attachment(
    Attachment { name, media_type, path, bytes }: Attachment,
) -> v1::PromptAttachment {
    v1::PromptAttachment { name, media_type, path, bytes }
}

fn question(id: String, question: Question, at: Millis, outcome: String) -> v1::AgentQuestion {
    v1::AgentQuestion {
        id,
        approval: question.kind == QuestionKind::Approval,
        choices: choices(&question.choices),
        title: question.title,
        detail: question.detail,
        tool_call_id: question.tool_call.unwrap_or_default(),
        takes_text: question.takes_text,
        at,
        outcome,
    }
}

pub fn choices(choices: &[Choice]) -> Vec<v1::AgentChoice> {
    let describe = |choice: &Choice| {
        let kind = match choice.kind {
            ChoiceKind::Allow => v1::AgentChoiceKind::Allow,
            ChoiceKind::AllowAlways => v1::AgentChoiceKind::AllowAlways,
            ChoiceKind::Deny => v1::AgentChoiceKind::Deny,
            ChoiceKind::DenyAlways => v1::AgentChoiceKind::DenyAlways,
            ChoiceKind::Other => v1::AgentChoiceKind::Other,
        };
        v1::AgentChoice { id: choice.id.clone(), label: choice.label.clone(), kind: kind.into() }
    };
    choices.iter().map(describe).collect()
}

fn progress(progress: Progress) -> v1::AgentProgress {
    match progress {
        Progress::Pending => v1::AgentProgress::Pending,
        Progress::Running => v1::AgentProgress::Running,
        Progress::Completed => v1::AgentProgress::Completed,
        Progress::Failed => v1::AgentProgress::Failed,
    }
}

fn offers(offers: &[Offer]) -> Vec<v1::AgentOffer> {
    let describe = |Offer { id, label, description }| v1::AgentOffer { id, label, description };
    offers.iter().cloned().map(describe).collect()
}

fn selector(selector: &Selector) -> v1::AgentSelector {
    v1::AgentSelector { current: selector.current.clone(), offers: offers(&selector.offers) }
}

fn usage(usage: &Usage) -> v1::AgentUsage {
    v1::AgentUsage {
        input_tokens: usage.input_tokens,
        output_tokens: usage.output_tokens,
        cached_tokens: usage.cached_tokens,
        context_used: usage.context_used,
        context_size: usage.context_size,
        cost: usage.cost.as_ref().map(|cost| cost.amount),
        currency: usage.cost.as_ref().map(|cost| cost.currency.clone()).unwrap_or_default(),
        cache_write_tokens: usage.cache_write_tokens,
        windows: (usage.windows.iter().cloned())
            .map(
                |lumbridge_conversation::QuotaWindow { name, minutes, used_percent, resets_at }| {
                    v1::AgentWindow { name, minutes, used_percent, resets_at }
                },
            )
            .collect(),
        windows_at: usage.windows_at,
    }
}

fn tool_call(call: ToolCall) -> v1::AgentToolCall {
    let diffs = call.diffs.into_iter().map(|edit| v1::AgentFileEdit {
        path: edit.path,
        old_text: edit.old_text,
        new_text: edit.new_text,
    });
    v1::AgentToolCall {
        id: call.id,
        title: call.title,
        kind: call.kind,
        progress: progress(call.progress).into(),
        input: call.input,
        output: call.output,
        diffs: diffs.collect(),
        paths: call.paths,
    }
}

pub fn entry(index: u64, at: Millis, entry: Entry) -> v1::TranscriptEntry {
    let content = match entry {
        Entry::Message { voice, text, attachments, attempt } => {
            let message = v1::TranscriptMessage {
                text,
                attachments: attachments.into_iter().map(attachment).collect(),
                attempt_id: attempt.map(|id| id.to_string()).unwrap_or_default(),
            };
            match voice {
                Voice::User => Content::User(message),
                Voice::Agent => Content::Agent(message),
                Voice::Thought => Content::Thought(message),
            }
        }
        Entry::Tool(call) => Content::ToolCall(tool_call(call)),
        Entry::Question { id, question: asked, outcome } => {
            Content::Question(question(id, asked, at, outcome))
        }
        Entry::TurnEnd(outcome, proof) => Content::TurnEnd(v1::TranscriptTurnEnd {
            outcome: attempt_state(outcome.into()).into(),
            evidence: evidence(&proof),
        }),
        Entry::Notice(text) => Content::Notice(text),
    };
    v1::TranscriptEntry { index, at, content: Some(content) }
}
