//! The client's state, and the steps that change it.

use agent_client_protocol_schema::v1::ErrorCode;
use lumbridge_conversation::{AgentState, Event, Evidence, Source};
use lumbridge_core::{AttemptId, Problem, json, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::attachments::Accepts;
use crate::doubts::Doubt;
use crate::lines::{HEAD_BYTES, Line, Lines, MAX_MESSAGE_BYTES};
use crate::rpc::{self, Call, Message};
use crate::settings::Settings;
use crate::tools::Recent;

/// More lines that are not the protocol's get no notice.
const MAX_COMPLAINTS: u8 = 3;
const EXCERPT_BYTES: usize = 400;

/// What one run of an agent is started with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub cwd: String,
    /// The provider's id of the session to load.
    pub resume: Option<String>,
    /// If so, what a load replays is known already.
    pub has_transcript: bool,
    /// Prompts were queued before this run, and may rely on that history.
    pub has_queue: bool,
    /// As `session/new` takes them.
    pub mcp_servers: Vec<Value>,
    /// Chosen once the session is open, if the agent offers them.
    pub mode: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// How to log in, if the manifest says.
    pub login: Option<String>,
}

/// Whole messages, to be handed to the keeper as one frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// The order that they carry out. Otherwise they are the client's own.
    pub order: Option<u64>,
    /// For the client's own, the sequence that ends the line that called for them.
    pub number: u64,
    pub data: Vec<u8>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    pub writes: Vec<Write>,
    pub events: Vec<Event>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    #[default]
    Initializing,
    Loading,
    Creating,
    Open,
    /// The agent cannot be used, and is to be ended.
    Failed,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub attempt: AttemptId,
    pub confirmed: bool,
    pub cancelling: bool,
    /// The agent has said that the turn failed, whatever it ends with.
    pub failed: bool,
    /// If this is all that the agent says, it has refused the prompt, as Claude does for a hook.
    pub warning: Option<String>,
}

/// It is stored, and read by later releases: add fields, and change none.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Client {
    pub(crate) setup: Setup,
    /// How much output came before the line that is being read.
    consumed: u64,
    pub(crate) phase: Phase,
    pub(crate) session: String,
    /// The last known id may still load, so it stands until this session has had a prompt.
    pub(crate) is_provisional: bool,
    /// It resumes sessions by `session/resume`, having no `session/load`.
    pub(crate) resumes: bool,
    pub(crate) doubt: Option<Doubt>,
    pub(crate) accepts: Accepts,
    /// Updates are history, from a load until our first prompt.
    pub(crate) replaying: bool,
    pub(crate) turn: Option<Turn>,
    /// The last turn ran to its end.
    pub(crate) done: bool,
    /// A turn may still be running, whose end was perhaps in a gap.
    pub(crate) lost_turn: bool,
    /// The ids of the permission requests that are open.
    pub(crate) asking: Vec<Value>,
    pub(crate) settings: Settings,
    pub(crate) tools: Recent,
    /// The id of the message that is being streamed.
    pub(crate) message: Option<String>,
    /// The last state and readiness that were reported, and what decided the state.
    reported: Option<(AgentState, bool)>,
    cause: String,
    complaints: u8,
    /// The line that is being read lost its start.
    torn: bool,
    /// A server's name, and a variable for it that must not be stored.
    #[serde(skip)]
    pub(crate) private_variable: Option<(String, Value)>,
    #[serde(skip)]
    lines: Lines,
    #[serde(skip)]
    outgoing: Vec<u8>,
    #[serde(skip)]
    effects: Effects,
}

impl Client {
    pub fn new(setup: Setup) -> Self {
        Self { setup, ..Self::default() }
    }

    pub fn checkpoint(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    pub fn restore(checkpoint: &[u8]) -> Option<Self> {
        serde_json::from_slice(checkpoint).ok()
    }

    /// Adds a variable to one MCP server's, and to no checkpoint. Give it again after a restore.
    pub fn lend_variable(&mut self, server: &str, name: &str, value: &str) {
        let variable = serde_json::json!({ "name": name, "value": value });
        self.private_variable = Some((server.to_owned(), variable));
    }

    /// How much of the run's output it has taken.
    pub fn position(&self) -> u64 {
        self.consumed + self.lines.length
    }

    pub fn is_starting(&self) -> bool {
        !matches!(self.phase, Phase::Open | Phase::Failed)
    }

    /// Whether the agent owes an answer that should be prompt. In a turn, some answer nothing else.
    pub fn is_owed_an_answer(&self) -> bool {
        self.doubt.is_none()
            && self.turn.is_none()
            && (self.is_starting() || self.settings.unanswered > 0)
    }

    pub fn has_failed(&self) -> bool {
        self.phase == Phase::Failed
    }

    pub fn is_in_turn(&self) -> bool {
        self.turn.is_some()
    }

    /// The state, and the message that decided it.
    pub fn state(&self) -> (AgentState, Evidence) {
        let state = match self.phase {
            Phase::Failed => AgentState::Unknown,
            _ if self.doubt.is_some() || !self.asking.is_empty() => AgentState::Blocked,
            Phase::Open if self.turn.is_some() => AgentState::Working,
            Phase::Open if self.lost_turn => AgentState::Unknown,
            Phase::Open if self.done => AgentState::Done,
            Phase::Open => AgentState::Idle,
            _ => AgentState::Starting,
        };
        (state, Evidence::new(Source::Protocol, &self.cause))
    }

    /// Why a prompt could not be sent now.
    pub fn not_ready(&self) -> Option<&'static str> {
        Some(match self.phase {
            _ if self.doubt.is_some() => "a question is waiting for you",
            Phase::Initializing => "the agent has not answered initialize",
            Phase::Loading => "the agent has not answered session/load",
            Phase::Creating => "the agent has not answered session/new",
            Phase::Failed => "the agent cannot be used",
            Phase::Open if self.turn.is_some() => "the agent is in a turn",
            Phase::Open if !self.asking.is_empty() => "the agent is asking for permission",
            Phase::Open if self.settings.unanswered > 0 => "the agent is changing a setting",
            Phase::Open => return None,
        })
    }

    /// The first step of each runtime.
    pub fn attach(&mut self) -> Effects {
        self.reported = None;
        if self.phase == Phase::Initializing {
            self.initialize();
            self.cause = "initialize".into();
        }
        self.end_step(None, 1, &self.cause.clone());
        self.take_effects()
    }

    /// Takes the output that follows `position`.
    pub fn output(&mut self, mut bytes: &[u8]) -> Effects {
        while let Some((line, length)) = self.lines.take(&mut bytes) {
            self.consumed += length;
            let is_whole = !std::mem::take(&mut self.torn) && !self.has_failed();
            if let Some(message) = is_whole.then(|| self.read(line)).flatten() {
                let cause = self.handle(message);
                self.end_step(None, self.consumed, cause);
            }
        }
        self.take_effects()
    }

    /// Steps over output that was never stored.
    pub fn gap(&mut self, length: u64) -> Effects {
        self.consumed += std::mem::take(&mut self.lines).length + length;
        if !std::mem::replace(&mut self.torn, true) {
            self.notice("Some of the agent's output could not be stored, and is missing here.");
            self.lose_turn();
        }
        self.end_step(None, self.consumed, "a gap in the output");
        self.take_effects()
    }

    /// The answer to a change of its settings is overdue.
    pub fn stop_waiting(&mut self) -> Effects {
        self.settings.unanswered = 0;
        self.notice("The agent has not answered a change of its settings.");
        self.end_step(None, self.consumed, "no answer");
        self.take_effects()
    }

    /// The agent cannot be used, for a reason that the caller found.
    pub fn give_up(&mut self, problem: Problem) -> Effects {
        self.fail(problem);
        self.end_step(None, self.consumed, "no answer");
        self.take_effects()
    }

    fn read(&mut self, line: Line) -> Option<Message> {
        match line {
            Line::TooLong { head } => {
                let limit = MAX_MESSAGE_BYTES >> 20;
                self.notice(format!(
                    "The agent sent a message over {limit} MiB, which was skipped."
                ));
                Message::parse_head(&head).filter(|it| !matches!(it, Message::Notification { .. }))
            }
            Line::Whole(line) if json::has_too_many_values(&line) => {
                let limit = json::MAX_VALUES;
                self.notice(format!(
                    "The agent sent a message of over {limit} values, which was skipped."
                ));
                let head = Message::parse_head(&line[..HEAD_BYTES]);
                head.filter(|it| !matches!(it, Message::Notification { .. }))
            }
            Line::Whole(line) => {
                let message = Message::parse(&line);
                if message.is_none() && !line.trim_ascii().is_empty() {
                    self.complain("a line that is not ACP", &String::from_utf8_lossy(&line));
                }
                message
            }
        }
    }

    /// Returns what the message was, as evidence.
    fn handle(&mut self, message: Message) -> &'static str {
        match message {
            Message::Notification { method, params } => match &method[..] {
                "session/update" => self.update(params),
                "$/cancel_request" => return self.withdraw(&params["requestId"]),
                _ => {}
            },
            Message::Request { id, method, params } if method == "session/request_permission" => {
                return self.ask(id, params);
            }
            Message::Request { id, .. } => self.send(&rpc::refusal(&id, ErrorCode::MethodNotFound)),
            Message::Response { to: Some(Call::Prompt(attempt)), result } => {
                return self.end_turn(attempt, result);
            }
            Message::Response { to: Some(Call::Set(setting, _, value)), result } => {
                self.was_set(setting, value, result);
            }
            Message::Response { to: Some(call), result } => return self.shake(&call, result),
            Message::Response { to: None, result: Err(error) } => {
                self.complain("an error that answers no request", &rpc::explain(&error));
            }
            Message::Response { to: None, .. } => {}
        }
        "session/update"
    }

    pub(crate) fn complain(&mut self, what: &str, text: &str) {
        if self.complaints < MAX_COMPLAINTS {
            self.complaints += 1;
            let last = if self.complaints == MAX_COMPLAINTS { " (no more are shown)" } else { "" };
            self.notice(format!("Skipped {what}{last}: {}", excerpt(text)));
        }
    }

    pub(crate) fn fail(&mut self, problem: Problem) {
        self.phase = Phase::Failed;
        self.emit(Event::Trouble(Some(problem)));
    }

    pub(crate) fn notice(&mut self, text: impl Into<String>) {
        self.emit(Event::Notice(text.into()));
    }

    pub(crate) fn emit(&mut self, event: Event) {
        self.effects.events.push(event);
    }

    pub(crate) fn send(&mut self, message: &Value) {
        self.outgoing.extend(message.to_string().into_bytes());
        self.outgoing.push(b'\n');
    }

    /// Each line and each order makes one frame at most, however the output was cut into reads.
    pub(crate) fn end_step(&mut self, order: Option<u64>, number: u64, cause: &str) {
        self.check_mode();
        if !self.outgoing.is_empty() {
            let data = std::mem::take(&mut self.outgoing);
            self.effects.writes.push(Write { order, number, data });
        }
        let (state, ready) = (self.state().0, self.not_ready().is_none());
        let before = self.reported.replace((state, ready));
        if before.is_none_or(|before| before.0 != state) {
            cause.clone_into(&mut self.cause);
            self.emit(Event::State(state, self.state().1));
        }
        if before.is_none_or(|before| before.1 != ready) {
            self.emit(Event::Ready(ready));
        }
    }

    pub(crate) fn take_effects(&mut self) -> Effects {
        std::mem::take(&mut self.effects)
    }
}

/// The start of outside text, on one line.
pub(crate) fn excerpt(text: &str) -> String {
    let end = text.floor_char_boundary(EXCERPT_BYTES);
    text::one_line(crate::without_escapes(&text[..end]).trim())
        + if end < text.len() { "…" } else { "" }
}
