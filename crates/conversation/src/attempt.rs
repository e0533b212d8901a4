//! One accepted chance to run a prompt.

use lumbridge_core::{AttemptId, Problem};
use serde::{Deserialize, Serialize};

use crate::{Evidence, Millis, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptState {
    Queued,
    Active,
    Completed,
    Failed,
    Cancelled,
    Withdrawn,
    Superseded,
    PayloadUnavailable,
    OutcomeUnknown,
    Abandoned,
}

impl From<Outcome> for AttemptState {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Completed => Self::Completed,
            Outcome::Failed => Self::Failed,
            Outcome::Cancelled => Self::Cancelled,
            Outcome::Unknown => Self::OutcomeUnknown,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub id: AttemptId,
    /// Its place in the acceptance order, from 1.
    pub number: u64,
    pub state: AttemptState,
    pub summary: String,
    pub accepted_at: Millis,
    /// The attempt that it edits or resends.
    pub replaces: Option<AttemptId>,
    /// The attempt that took over when its outcome was unknown, or a limit ended it.
    #[serde(default)]
    pub resent_as: Option<AttemptId>,
    /// It failed at the provider's limit.
    #[serde(default)]
    pub limited: bool,
    /// Set at dispatch: the transcript's entry that has what was sent.
    pub entry: Option<u64>,
    pub confirmed: bool,
    pub cancelling: bool,
    /// What decided its state, and when.
    pub evidence: Evidence,
    pub decided_at: Millis,
}

impl Attempt {
    /// Only an attempt that was dispatched, and is not still running, can be resent.
    pub fn require_dispatched(&self) -> Result<(), Problem> {
        if let Some(next) = &self.resent_as {
            return Err(Problem::refused(format!(
                "prompt {} was already resent, as {next}",
                self.id
            ))
            .hint(format!("`lumbridge prompt resend {next}` runs it yet again")));
        }
        let is_over = self.entry.is_some() && self.state != AttemptState::Active;
        if is_over { Ok(()) } else { Err(self.cannot_be("resent")) }
    }

    /// Why it cannot be edited, cancelled or the like, as `done` says, and what can be done.
    pub(crate) fn cannot_be(&self, done: &str) -> Problem {
        let id = &self.id;
        let again = || format!("`lumbridge prompt resend {id}` makes a new attempt of it");
        let others = || "`lumbridge prompt ls` lists the conversation's attempts".to_owned();
        let (state, hint) = match self.state {
            AttemptState::Queued => {
                ("is queued", format!("`lumbridge prompt withdraw {id}` drops it"))
            }
            AttemptState::Active if self.cancelling => (
                "is being cancelled",
                "if the agent does not stop, `lumbridge kill` ends it".into(),
            ),
            AttemptState::Active => {
                ("is active", format!("`lumbridge prompt cancel {id}` stops it"))
            }
            AttemptState::PayloadUnavailable => ("cannot be read", "edit it or withdraw it".into()),
            AttemptState::OutcomeUnknown => {
                ("has an unknown outcome", "abandon it or resend it".into())
            }
            AttemptState::Completed => ("has completed", again()),
            AttemptState::Failed => ("has failed", again()),
            AttemptState::Cancelled => ("was cancelled", again()),
            AttemptState::Abandoned => ("was abandoned", again()),
            AttemptState::Withdrawn => ("was withdrawn", others()),
            AttemptState::Superseded => ("was superseded", others()),
        };
        Problem::refused(format!("prompt {id} {state}, so it cannot be {done}")).hint(hint)
    }
}
