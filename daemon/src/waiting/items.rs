//! What each source has waiting, as rows of the list.

use lumbridge_api::v1::workspace_notice::Kind as NoticeKind;
use lumbridge_api::v1::{self, WaitingKind};
use lumbridge_api::{LOCAL_HOST, agents};
use lumbridge_conversation::{AttemptState, Choice, ChoiceKind, QuestionKind};

use super::id_for;
use crate::conversations::{Agent, Record, choices};

/// The ways to answer an item that no agent asked.
pub fn choices_of(kind: WaitingKind) -> Vec<Choice> {
    let choice = |id: &str, label: &str| Choice {
        id: id.into(),
        label: label.into(),
        kind: ChoiceKind::Other,
    };
    match kind {
        WaitingKind::OutcomeUnknown => {
            vec![choice(agents::ABANDON, "Abandon"), choice(agents::RESEND, "Resend")]
        }
        WaitingKind::PayloadUnavailable => vec![choice(agents::WITHDRAW, "Withdraw")],
        _ => vec![choice(agents::DISMISS, "Dismiss")],
    }
}

/// `base` has the fields that all of the conversation's items share.
fn of_record(record: &Record, base: &v1::WaitingItem) -> Vec<v1::WaitingItem> {
    let item = |id: &str, kind: WaitingKind, title: String, detail: &str, at| v1::WaitingItem {
        id: id.to_owned(),
        kind: kind.into(),
        title,
        detail: detail.to_owned(),
        at,
        options: choices(&choices_of(kind)),
        ..base.clone()
    };
    let conversation = &record.conversation;
    let questions = conversation.questions.iter().map(|open| {
        let question = &open.question;
        let kind = match question.kind {
            QuestionKind::Approval => WaitingKind::Approval,
            QuestionKind::Question => WaitingKind::Question,
        };
        v1::WaitingItem {
            options: choices(&question.choices),
            takes_text: question.takes_text,
            ..item(&open.id, kind, question.title.clone(), &question.detail, open.at)
        }
    });
    let held = conversation.holder().map(|attempt| {
        let (kind, title) = match attempt.state {
            AttemptState::OutcomeUnknown => (WaitingKind::OutcomeUnknown, "Outcome unknown"),
            _ => (WaitingKind::PayloadUnavailable, "Cannot be read"),
        };
        let title = format!("{title}: {}", attempt.summary);
        item(attempt.id.as_str(), kind, title, &attempt.evidence.detail, attempt.decided_at)
    });
    let finished = conversation.unseen.iter().map(|finished| {
        let title = match finished.detail.as_str() {
            "" => finished.title.clone(),
            detail => format!("{}: {}", finished.title, detail.lines().next().unwrap_or_default()),
        };
        item(&finished.id, WaitingKind::Finished, title, "", finished.at)
    });
    questions.chain(held).chain(finished).collect()
}

/// An agent whose task is deleted or archived has nothing waiting until that is restored.
pub fn of_agent(agent: &Agent, tasks: &[v1::Task], host_id: &str) -> Vec<v1::WaitingItem> {
    agent.read(|record| {
        let task = tasks.iter().find(|task| task.id == record.task_id && !task.archived);
        if task.is_none() && !record.task_id.is_empty() && !record.conversation.live {
            return Vec::new();
        }
        let base = v1::WaitingItem {
            host_id: host_id.to_owned(),
            host: LOCAL_HOST.to_owned(),
            source: task.map_or(&record.name, |task| &task.name).clone(),
            conversation_id: agent.id.to_string(),
            session_id: record.run.session.to_string(),
            task_id: record.task_id.clone(),
            project_id: record.project_id.clone(),
            workspace_id: task.map(|task| task.workspace_id.clone()).unwrap_or_default(),
            ..Default::default()
        };
        of_record(record, &base)
    })
}

pub fn of_workspace(workspace: &v1::Workspace, tasks: &[v1::Task]) -> Vec<v1::WaitingItem> {
    let task = tasks.iter().find(|task| task.workspace_id == workspace.id);
    let failed = workspace
        .notices
        .iter()
        .filter(|notice| matches!(notice.kind(), NoticeKind::ScriptFailed | NoticeKind::BaseMoved));
    let item = |notice: &v1::WorkspaceNotice| {
        // Each failure has its own id, so that dismissing one does not hide the next.
        let failure =
            format!("{} {} {} {}", workspace.id, notice.script, notice.session_id, notice.at);
        v1::WaitingItem {
            id: id_for('w', &failure),
            kind: match notice.kind() {
                NoticeKind::BaseMoved => WaitingKind::Warning.into(),
                _ => WaitingKind::ScriptFailed.into(),
            },
            title: notice.message.clone(),
            detail: notice.hint.clone(),
            host_id: workspace.host_id.clone(),
            host: workspace.host.clone(),
            source: workspace.name.clone(),
            session_id: notice.session_id.clone(),
            task_id: task.map(|task| task.id.clone()).unwrap_or_default(),
            project_id: task.map(|task| task.project_id.clone()).unwrap_or_default(),
            workspace_id: workspace.id.clone(),
            at: notice.at * 1000,
            options: choices(&choices_of(WaitingKind::ScriptFailed)),
            ..Default::default()
        }
    };
    failed.map(item).collect()
}
