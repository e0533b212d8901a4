//! The client against messages that are written out here.

mod bad_input;
mod crashes;
mod protocol;

use agent_client_protocol_schema::v1 as schema;
use lumbridge_conversation::{Action, Event, Order, Prompt};
use lumbridge_core::AttemptId;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Client, Effects, Setup};

struct Peer {
    client: Client,
    sent: Vec<Value>,
    events: Vec<Event>,
    orders: u64,
}

fn answer(id: &str, result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "result": result })
}

fn error(id: &str, code: i32) -> Value {
    json!({ "id": id, "error": { "code": code, "message": "No", "data": { "details": "never" } } })
}

fn update(update: Value) -> Value {
    json!({ "method": "session/update", "params": { "sessionId": "s", "update": update } })
}

fn chunk(voice: &str, text: &str) -> Value {
    update(
        json!({ "sessionUpdate": format!("{voice}_chunk"), "content": { "type": "text", "text": text } }),
    )
}

fn permission(id: u64) -> Value {
    let options = json!([{ "optionId": "y", "name": "Yes", "kind": "allow_once" }]);
    let params = json!({ "sessionId": "s", "toolCall": { "toolCallId": "t" }, "options": options });
    json!({ "id": id, "method": "session/request_permission", "params": params })
}

fn initialized(capabilities: Value) -> Value {
    answer("initialize", json!({ "protocolVersion": 1, "agentCapabilities": capabilities }))
}

fn prompt(attempt: &str) -> Action {
    Action::Prompt(AttemptId::stored(attempt), Prompt { text: "Go".into(), ..Prompt::default() })
}

/// All that the client sends must be what the protocol's own types read.
fn check_against_schema(message: &Value) {
    fn reads<T: DeserializeOwned>(value: &Value) -> bool {
        serde_json::from_value::<T>(value.clone()).is_ok()
    }
    let params = &message["params"];
    let is_valid = match message["method"].as_str() {
        Some("initialize") => reads::<schema::InitializeRequest>(params),
        Some("session/new") => reads::<schema::NewSessionRequest>(params),
        Some("session/load") => reads::<schema::LoadSessionRequest>(params),
        Some("session/resume") => reads::<schema::ResumeSessionRequest>(params),
        Some("session/prompt") => reads::<schema::PromptRequest>(params),
        Some("session/cancel") => reads::<schema::CancelNotification>(params),
        Some("session/set_mode") => reads::<schema::SetSessionModeRequest>(params),
        Some("session/set_config_option") => reads::<schema::SetSessionConfigOptionRequest>(params),
        // The schema has dropped it, and agents still offer it.
        Some(other) => other == "session/set_model",
        None if message.get("error").is_some() => reads::<schema::Error>(&message["error"]),
        None => reads::<schema::RequestPermissionResponse>(&message["result"]),
    };
    assert!(is_valid && message["jsonrpc"] == "2.0", "{message}");
}

impl Peer {
    fn new(setup: Setup) -> Self {
        let mut client = Client::new(Setup { cwd: "/work".into(), ..setup });
        let effects = client.attach();
        let mut peer = Self { client, sent: Vec::new(), events: Vec::new(), orders: 0 };
        peer.take(effects);
        peer
    }

    /// In the turn of attempt `a`.
    fn working() -> Self {
        let mut peer = Self::new(Setup::default());
        peer.says([initialized(json!({})), answer("new", json!({ "sessionId": "s" }))]);
        peer.order(prompt("a"));
        peer
    }

    /// `sent` and `events` are those of the last step.
    fn take(&mut self, effects: Effects) {
        let data: Vec<u8> = effects.writes.into_iter().flat_map(|write| write.data).collect();
        let lines = str::from_utf8(&data).unwrap().lines();
        self.sent = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
        self.sent.iter().for_each(check_against_schema);
        self.events = effects.events;
    }

    fn writes(&mut self, bytes: impl AsRef<[u8]>) {
        let effects = self.client.output(bytes.as_ref());
        self.take(effects);
    }

    fn says(&mut self, messages: impl IntoIterator<Item = Value>) {
        self.writes(messages.into_iter().map(|message| format!("{message}\n")).collect::<String>());
    }

    fn order(&mut self, action: Action) {
        self.orders += 1;
        let order = Order { number: self.orders, action };
        let effects = self.client.order(&order, |file| Some(vec![b'a'; file.bytes as usize]));
        self.take(effects);
    }

    #[track_caller]
    fn assert_reported(&self, wanted: &[&str]) {
        let events = format!("{:?}", self.events);
        wanted.iter().for_each(|part| assert!(events.contains(part), "no {part} in {events}"));
    }

    fn said(&self) -> Vec<&str> {
        let chunks = self.events.iter().filter_map(|event| match event {
            Event::Chunk(_, text) => Some(&text[..]),
            _ => None,
        });
        chunks.collect()
    }
}
