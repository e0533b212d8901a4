//! The states of a panel, each with a shape and a word.

use lumbridge_api::v1::{self, AgentState, PromptState};

use crate::widgets::{Icon, Tone};

/// The state of an agent that has not ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doing {
    Starting,
    Idle,
    Working,
    Approval,
    Question,
    /// Its turn has ended, and the user has not seen that.
    Finished,
    Done,
    /// A prompt may or may not have run, or cannot be read, and the queue waits for a decision.
    Held,
    /// Its queue waits for a usage limit to reset.
    Parked,
    /// It is logged out, or cannot start its work.
    Trouble,
    Unknown,
}

impl Doing {
    pub fn of(agent: &v1::Conversation) -> Option<Self> {
        let holds = |attempt: &v1::PromptAttempt| {
            matches!(attempt.state(), PromptState::OutcomeUnknown | PromptState::PayloadUnavailable)
        };
        Some(match (agent.state(), agent.questions.first()) {
            (AgentState::Ended, _) => return None,
            (_, Some(question)) if question.approval => Self::Approval,
            (_, Some(_)) => Self::Question,
            (AgentState::Working, _) => Self::Working,
            _ if !agent.trouble.is_empty() => Self::Trouble,
            (AgentState::Blocked, _) => Self::Question,
            _ if agent.current.iter().chain(agent.queue.first()).any(holds) => Self::Held,
            (AgentState::Starting, _) => Self::Starting,
            _ if agent.limit.is_some() => Self::Parked,
            _ if agent.unseen => Self::Finished,
            (AgentState::Done, _) => Self::Done,
            (AgentState::Idle, _) => Self::Idle,
            (AgentState::Unknown, _) => Self::Unknown,
        })
    }

    fn looks(self) -> (Icon, Tone, &'static str) {
        match self {
            Self::Starting => (Icon::Dashes, Tone::Muted, "Starting"),
            Self::Idle => (Icon::Ring, Tone::Muted, "Idle"),
            Self::Working => (Icon::Spark, Tone::Success, "Working"),
            Self::Approval => (Icon::Alert, Tone::Warning, "Needs approval"),
            Self::Question => (Icon::Question, Tone::Warning, "Needs you"),
            Self::Finished => (Icon::Dot, Tone::Accent, "Finished"),
            Self::Done => (Icon::Check, Tone::Muted, "Done"),
            Self::Held => (Icon::Dashes, Tone::Warning, "Queue held"),
            Self::Parked => (Icon::Dashes, Tone::Warning, "Parked"),
            Self::Trouble => (Icon::Failure, Tone::Danger, "Cannot work"),
            Self::Unknown => (Icon::Question, Tone::Muted, "Unknown"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// In the layout, and not yet in the list of sessions.
    Starting,
    Running,
    Unseen,
    Bell,
    Exited(i32),
    Signalled(i32),
    Lost,
    /// An agent whose session has been removed.
    Gone,
    Document,
    Review,
    Plan,
    Agent(Doing),
}

impl Status {
    pub fn is_running(self) -> bool {
        matches!(self, Self::Running | Self::Unseen | Self::Bell | Self::Agent(_))
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Exited(_) | Self::Signalled(_) | Self::Lost | Self::Gone)
    }

    /// States differ in shape, not only in colour.
    pub fn mark(self) -> (Icon, Tone) {
        match self {
            Self::Starting => (Icon::Ring, Tone::Muted),
            Self::Running => (Icon::Ring, Tone::Success),
            Self::Unseen => (Icon::Dot, Tone::Accent),
            Self::Bell => (Icon::Alert, Tone::Warning),
            Self::Exited(0) => (Icon::Check, Tone::Muted),
            // A program that tidies up after SIGHUP or SIGTERM, as agents do, has not failed.
            Self::Exited(129 | 143) => (Icon::Stop, Tone::Muted),
            Self::Exited(_) => (Icon::Failure, Tone::Danger),
            Self::Signalled(_) | Self::Gone => (Icon::Stop, Tone::Muted),
            Self::Lost => (Icon::Dashes, Tone::Warning),
            Self::Document => (Icon::Document, Tone::Muted),
            Self::Plan => (Icon::Graph, Tone::Muted),
            Self::Review => (Icon::Changes, Tone::Muted),
            Self::Agent(doing) => (doing.looks().0, doing.looks().1),
        }
    }

    pub fn word(self) -> String {
        match self {
            Self::Starting => "Starting".into(),
            Self::Running => "Running".into(),
            Self::Unseen => "New output".into(),
            Self::Bell => "Bell".into(),
            Self::Exited(0) => "Exited".into(),
            Self::Exited(code) => format!("Exited {code}"),
            Self::Signalled(_) | Self::Gone => "Ended".into(),
            Self::Lost => "Lost".into(),
            Self::Document => "Markdown".into(),
            Self::Plan => "Plan".into(),
            Self::Review => "Review".into(),
            Self::Agent(doing) => doing.looks().2.into(),
        }
    }

    /// Whether a list should spend room on the word.
    pub fn is_notable(self) -> bool {
        !matches!(self, Self::Starting | Self::Running | Self::Document | Self::Review | Self::Plan)
    }

    /// How the session ended, in full.
    pub fn ending(self) -> Option<String> {
        match self {
            Self::Exited(code) => Some(format!("Exited with status {code}")),
            Self::Signalled(signal) => Some(match signal_name(signal) {
                Some(name) => format!("Ended by signal {signal} ({name})"),
                None => format!("Ended by signal {signal}"),
            }),
            Self::Gone => Some("The agent has ended".into()),
            Self::Lost => Some("Lost: its keeper died or the machine restarted".into()),
            _ => None,
        }
    }
}

/// Only those that have one number on every system, since the session may be on another.
fn signal_name(signal: i32) -> Option<&'static str> {
    Some(match signal {
        1 => "SIGHUP",
        2 => "SIGINT",
        3 => "SIGQUIT",
        6 => "SIGABRT",
        9 => "SIGKILL",
        11 => "SIGSEGV",
        13 => "SIGPIPE",
        15 => "SIGTERM",
        _ => return None,
    })
}
