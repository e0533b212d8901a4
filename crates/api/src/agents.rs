//! The words for agents, prompts and waiting items, which the command line and the window share.

use lumbridge_core::lookup::Named;

use crate::v1;

/// The ids of the options of waiting items that no agent asked.
pub const DISMISS: &str = "dismiss";
pub const ABANDON: &str = "abandon";
pub const RESEND: &str = "resend";
pub const WITHDRAW: &str = "withdraw";

impl v1::AgentState {
    pub const ALL: [Self; 7] = [
        Self::Starting,
        Self::Idle,
        Self::Working,
        Self::Blocked,
        Self::Done,
        Self::Ended,
        Self::Unknown,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Idle => "idle",
            Self::Working => "working",
            Self::Blocked => "blocked",
            Self::Done => "done",
            Self::Ended => "ended",
            Self::Unknown => "unknown",
        }
    }
}

impl v1::PromptState {
    pub fn word(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Active => "active",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Withdrawn => "withdrawn",
            Self::Superseded => "superseded",
            Self::PayloadUnavailable => "payload_unavailable",
            Self::OutcomeUnknown | Self::Unspecified => "outcome_unknown",
            Self::Abandoned => "abandoned",
        }
    }
}

impl v1::PromptAttempt {
    /// What its state alone does not say.
    pub fn caveat(&self) -> Option<&'static str> {
        let inferred = self.evidence.as_ref().is_some_and(|evidence| evidence.inferred);
        match self.state() {
            v1::PromptState::Active if self.cancelling => Some("cancelling"),
            v1::PromptState::Active if !self.confirmed && self.delayed => {
                Some("unconfirmed, delayed")
            }
            v1::PromptState::Active if !self.confirmed => Some("unconfirmed"),
            v1::PromptState::Active => self.delayed.then_some("delayed"),
            _ => inferred.then_some("inferred"),
        }
    }
}

impl v1::WaitingKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Approval => "approval",
            Self::Question | Self::Unspecified => "question",
            Self::Finished => "finished",
            Self::OutcomeUnknown => "outcome_unknown",
            Self::PayloadUnavailable => "payload_unavailable",
            Self::ScriptFailed => "script_failed",
            Self::DeletionFailed => "deletion_failed",
            Self::Delivery => "delivery",
            Self::JobBlocked => "job_blocked",
            Self::LandingFailed => "landing_failed",
            Self::Warning => "warning",
            Self::Proposal => "proposal",
            Self::Message => "message",
        }
    }
}

impl Named for v1::WaitingItem {
    const KIND: &'static str = "waiting item";
    const LIST_COMMAND: &'static str = "lumbridge waiting";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.title
    }
}
