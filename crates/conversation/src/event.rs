//! The two directions between a conversation and its agent's driver: events in, orders out.

use lumbridge_core::{AttemptId, Problem};
use serde::{Deserialize, Serialize};

use crate::content::{
    Answer, Offer, PlanItem, Prompt, Question, Selector, ToolUpdate, Usage, Voice,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentState {
    Starting,
    Idle,
    Working,
    /// It needs the user.
    Blocked,
    /// Idle after a finished turn.
    Done,
    /// Set by the conversation when the driver returns, and never reported.
    Ended,
    #[default]
    Unknown,
}

/// Where evidence comes from, best first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// An ACP message.
    Protocol,
    /// OSC 7501.
    Status,
    Hook,
    Title,
    Screen,
    /// The process started or ended.
    Process,
    #[default]
    None,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub source: Source,
    /// What was seen, on one line: `Stop`, `state=idle`, the rule that matched.
    pub detail: String,
}

impl Evidence {
    pub fn new(source: Source, detail: impl Into<String>) -> Self {
        Self { source, detail: detail.into() }
    }

    /// It was read off the display, and not stated by the agent.
    pub fn is_inferred(&self) -> bool {
        matches!(self.source, Source::Title | Source::Screen)
    }
}

/// What one source says now, for `agent explain`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signal {
    pub evidence: Evidence,
    /// Nothing if the source is silent.
    pub state: Option<AgentState>,
}

/// Whether the agent remembers the conversation so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Continuity {
    /// There was nothing to resume.
    Fresh,
    Restored,
    /// The provider could not resume it.
    Unavailable,
    /// It was asked to resume, and has not shown whether it did.
    Ambiguous,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    Failed,
    Cancelled,
    /// The driver can no longer find out. Later proof in the same generation still settles it.
    Unknown,
}

/// What a driver has learned. Text of any length and content may be given: it is cut and cleaned.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    State(AgentState, Evidence),
    /// Whether a prompt could be handed over now. It stands until the next such event, and is
    /// false at each attachment.
    Ready(bool),
    /// The keeper has all of this order's input, or it needs none. It is not presented again.
    Handed(u64),
    /// The agent has taken the prompt. Until then the attempt is shown as unconfirmed.
    Submitted(AttemptId, Evidence),
    TurnEnded {
        /// Nothing for a turn that the user began in the agent's own interface.
        attempt: Option<AttemptId>,
        outcome: Outcome,
        /// For any outcome but completion, its detail is the reason that the user sees.
        evidence: Evidence,
    },
    /// Streamed text. It continues the last entry if that has the same voice and is still open.
    /// Dispatched prompts are already in the transcript, and must not be reported.
    Chunk(Voice, String),
    /// The next chunk begins another message.
    Break,
    /// A whole message, as an entry of its own.
    Message(Voice, String),
    /// Its title is also the current step.
    Tool(ToolUpdate),
    /// The whole plan.
    Plan(Vec<PlanItem>),
    /// What the agent is doing, where no tool call says so.
    Step(String),
    Asked(Question),
    /// The question with this key was answered in the agent's own interface, or withdrawn.
    Settled(String),
    Modes(Selector),
    Models(Selector),
    /// How hard the model thinks.
    Efforts(Selector),
    /// Changes only the mode in use.
    Mode(String),
    /// A mode that the agent is yet to confirm, which a resume must ask for again.
    WantedMode(Option<String>),
    /// Changes only the model in use.
    Model(String),
    Commands(Vec<Offer>),
    Usage(Usage),
    /// The provider has refused a request at its limit. If the turn now fails, the queue parks.
    Limit(crate::Refusal),
    /// The provider's id for the conversation, which the next resume is given. Empty forgets it.
    ProviderSession(String),
    Continuity(Continuity),
    /// A line in the transcript that is ours, such as "a 20 MB message was skipped".
    Notice(String),
    /// Why the agent cannot work and how to fix it, or nothing once it can. It is kept after the end.
    Trouble(Option<Problem>),
}

/// Something for the driver to pass on to the agent. It is committed first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order<P = Prompt> {
    /// Rises through the conversation's life, from 1.
    pub number: u64,
    pub action: Action<P>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action<P = Prompt> {
    /// The agent was ready a moment ago. If it no longer is, hold the prompt until it is.
    Prompt(AttemptId, P),
    /// Interrupt the turn. If its prompt is still held, drop that and report it cancelled.
    Cancel,
    /// The question is already closed. If the agent has stopped asking it, send nothing.
    Answer {
        key: String,
        answer: Answer,
    },
    SetMode(String),
    SetModel(String),
    SetEffort(String),
}
