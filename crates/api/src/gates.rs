//! The words for what gates found.

use crate::v1::{GateState, GateVerdict};

impl GateVerdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Passed => "passed",
            Self::Unverified => "unverified",
            Self::Failed => "failed",
            Self::Setup => "setup",
            Self::Cancelled => "cancelled",
        }
    }
}

impl GateState {
    pub fn word(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Running => "running",
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Setup => "setup",
            Self::Skipped => "skipped",
        }
    }
}
