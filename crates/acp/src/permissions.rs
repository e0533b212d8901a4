//! The agent's requests for permission. Each is answered exactly once.

use agent_client_protocol_schema::v1::{
    ErrorCode, PermissionOption, PermissionOptionKind, RequestPermissionRequest,
};
use lumbridge_conversation::{Answer, Choice, ChoiceKind, Event, Question, QuestionKind};
use serde_json::{Value, json};

use crate::client::Client;
use crate::{rpc, tools};

/// Further requests are answered as cancelled.
const MAX_OPEN: usize = 32;
const MAX_KEY_BYTES: usize = 128;

fn cancelled(id: &Value) -> Value {
    rpc::response(id, json!({ "outcome": { "outcome": "cancelled" } }))
}

fn key(id: &Value) -> String {
    id.to_string()
}

impl Client {
    pub(crate) fn ask(&mut self, id: Value, params: Value) -> &'static str {
        const METHOD: &str = "session/request_permission";
        let request = serde_json::from_value::<RequestPermissionRequest>(params).ok();
        let usable = |request: &RequestPermissionRequest| {
            !request.options.is_empty() && key(&id).len() <= MAX_KEY_BYTES
        };
        let Some(request) = request.filter(usable) else {
            self.complain("a request that cannot be read", METHOD);
            self.send(&rpc::refusal(&id, ErrorCode::InvalidParams));
            return METHOD;
        };
        self.confirm(METHOD);
        if self.asking.len() >= MAX_OPEN || self.turn.as_ref().is_some_and(|turn| turn.cancelling) {
            self.send(&cancelled(&id));
            return METHOD;
        }
        let update = tools::changed(request.tool_call);
        let (title, detail) = self.tools.note(&update, &self.setup.cwd);
        let question = Question {
            key: key(&id),
            kind: QuestionKind::Approval,
            title: if title.is_empty() { "Use a tool".into() } else { title },
            detail,
            tool_call: Some(update.id.clone()),
            choices: request.options.into_iter().map(choice).collect(),
            takes_text: false,
        };
        self.emit(Event::Tool(update));
        self.emit(Event::Asked(question));
        if !self.asking.contains(&id) {
            self.asking.push(id);
        }
        METHOD
    }

    fn close(&mut self, closed: &str) -> Option<Value> {
        self.asking.extract_if(.., |id| key(id) == closed).next()
    }

    pub(crate) fn answer(&mut self, key: &str, answer: &Answer) {
        let Some(id) = self.close(key) else { return };
        self.send(&match answer {
            Answer::Choice(option) => rpc::response(
                &id,
                json!({ "outcome": { "outcome": "selected", "optionId": option } }),
            ),
            Answer::Text(_) => cancelled(&id),
        });
    }

    /// The agent no longer wants an answer.
    pub(crate) fn withdraw(&mut self, id: &Value) -> &'static str {
        if let Some(id) = self.close(&key(id)) {
            self.send(&rpc::refusal(&id, ErrorCode::RequestCancelled));
            self.emit(Event::Settled(key(&id)));
        }
        "$/cancel_request"
    }

    pub(crate) fn dismiss_questions(&mut self) {
        for id in std::mem::take(&mut self.asking) {
            self.send(&cancelled(&id));
            self.emit(Event::Settled(key(&id)));
        }
    }
}

fn choice(option: PermissionOption) -> Choice {
    let kind = match option.kind {
        PermissionOptionKind::AllowOnce => ChoiceKind::Allow,
        PermissionOptionKind::AllowAlways => ChoiceKind::AllowAlways,
        PermissionOptionKind::RejectOnce => ChoiceKind::Deny,
        PermissionOptionKind::RejectAlways => ChoiceKind::DenyAlways,
        _ => ChoiceKind::Other,
    };
    Choice { id: option.option_id.to_string(), label: option.name, kind }
}
