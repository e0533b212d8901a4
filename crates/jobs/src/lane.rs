//! A task whose agent takes jobs, and its one run.

use serde::{Deserialize, Serialize};

use crate::{Budget, Millis, Used};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The dispatcher's own, with a fresh process for each run.
    #[default]
    Unattended,
    /// The dispatcher's own, with one agent that a person can watch and answer.
    Visible,
    /// A person's agent, which the dispatcher gives jobs to.
    Added,
    /// A person's agent, which takes its jobs itself.
    Claiming,
}

impl Kind {
    /// Whether the dispatcher made it, and may change its branch and its agent.
    pub fn is_own(self) -> bool {
        matches!(self, Self::Unattended | Self::Visible)
    }

    pub fn name(self) -> &'static str {
        ["unattended", "visible", "added", "claiming"][self as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lane {
    pub id: String,
    pub project: String,
    pub name: String,
    pub kind: Kind,
    pub sandbox: bool,
    /// Empty until it is made.
    pub task: String,
    pub agent: String,
    /// For one of the dispatcher's own, it is chosen before the agent is started.
    pub conversation: String,
    /// The one that it had before, whose agent is to be ended.
    pub retired: String,
    /// Its present or latest.
    pub job: String,
    /// How many runs it has had.
    pub load: u32,
    pub run: Option<Run>,
}

/// Each names the work that is to be done next, which can be done again after a crash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Make the task, and give it the job's tree.
    #[default]
    Preparing,
    /// See that the agent is running.
    Launching,
    /// Queue the prompt under the run's id, and wait for its dispatch.
    Prompting,
    /// Wait for a report, the end of the turn or the end of the budget.
    Running,
    /// Withdraw the prompt or end the turn, and learn which of the two it was.
    Closing,
}

/// Why a run is over with no report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cut {
    Halted,
    /// Its agent or its task has gone.
    Lost(String),
    /// It could not begin, through no fault of the work.
    Setup(String),
    /// Its turn ended, or it went over its budget.
    Unreported(String),
    /// Its turn failed because its agent's quota is spent.
    Quota,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// Also that of its prompt's attempt, so that there is only ever one.
    pub id: String,
    /// The agent claimed the job, and gets no prompt.
    pub is_claimed: bool,
    pub stage: Stage,
    pub budget: Budget,
    /// When its budget's time began.
    pub since: Millis,
    /// What its conversation had used before it.
    pub before: Used,
    /// Commits that the job must hold, which the agent has to merge since they conflict.
    pub missing: Vec<String>,
    /// It has been counted as an attempt.
    pub has_begun: bool,
    /// Closing without one means that the job has gone on: it was reported, blocked or removed.
    pub cut: Option<Cut>,
    /// The agent has reported, and may finish what it is saying.
    pub has_reported: bool,
}
