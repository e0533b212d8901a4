//! Words for jobs, which every client uses.

use crate::v1::{self, JobState};

impl v1::Job {
    /// The state as one word.
    pub fn state_name(&self) -> &'static str {
        match self.state() {
            JobState::Proposed => "proposed",
            JobState::Ready => "ready",
            JobState::Claimed => "claimed",
            JobState::Running => "running",
            JobState::Verifying => "verifying",
            JobState::Done => "done",
            JobState::Blocked => "blocked",
            JobState::Failed => "failed",
            JobState::Unspecified => "unknown",
        }
    }

    /// What its state leaves unsaid, in a few words. It may be empty.
    pub fn step(&self) -> &'static str {
        match self.state() {
            _ if !self.landing_id.is_empty() => "landing",
            JobState::Proposed if !self.accepted => "not accepted",
            JobState::Proposed => "follows others",
            JobState::Verifying => "at its gates",
            JobState::Done => match (self.verified, self.landed.is_empty()) {
                (true, true) => "verified",
                (true, false) => "verified, landed",
                (false, true) => "unverified",
                (false, false) => "unverified, landed",
            },
            _ => "",
        }
    }

    pub fn is_stuck(&self) -> bool {
        matches!(self.state(), JobState::Blocked | JobState::Failed)
    }
}
