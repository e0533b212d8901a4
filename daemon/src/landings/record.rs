//! What is stored of a landing, and how it is put in words.

use lumbridge_api::LOCAL_HOST;
use lumbridge_api::landings::some_files;
use lumbridge_api::v1::{self, LandingFault, LandingState, LandingStrategy};
use lumbridge_core::{Problem, SessionId};
use lumbridge_git::refs::short_name;
use lumbridge_landing::Strategy;
use serde::{Deserialize, Serialize};

use crate::store::Stored;

const LISTED_FILES: usize = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    #[default]
    Queued,
    Testing,
    /// Stored before the base is touched. From here nothing but another's move of it turns back.
    Moving,
    Pushing,
    Landed,
    Failed,
    Cancelled,
}

/// One merge onto the base as it then was.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Round {
    pub base: String,
    /// The base itself if that has the work already.
    pub result: String,
    pub strategy: Strategy,
    /// Absent if there is nothing to run.
    pub test: Option<Test>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Test {
    pub session: SessionId,
    pub command: String,
}

impl Test {
    pub const CHECKOUT_PREFIX: &str = "landing-";

    pub fn checkout(&self) -> String {
        format!("{}{}", Self::CHECKOUT_PREFIX, self.session)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fault {
    Conflict {
        files: Vec<String>,
        count: usize,
    },
    /// `ending` completes "the test command …".
    Tests {
        ending: String,
        excerpt: String,
    },
    Setup(Problem),
    Push(Problem),
}

impl Fault {
    pub fn conflict(mut files: Vec<String>) -> Self {
        let count = files.len();
        files.truncate(LISTED_FILES);
        Self::Conflict { files, count }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub id: String,
    pub host_id: String,
    pub project_id: String,
    pub task_id: String,
    pub task_name: String,
    pub job_id: String,
    pub commit: String,
    pub base_ref: String,
    pub strategy: Strategy,
    pub push: bool,
    pub title: String,
    pub message: String,
    pub committed_only: bool,
    pub stage: Stage,
    pub round: Option<Round>,
    pub rounds: u32,
    /// The rounds that came to nothing because the base moved or their session was lost.
    pub wasted_rounds: u32,
    pub fault: Option<Fault>,
    /// Where it was pushed.
    pub remote: String,
    pub returned_to: String,
    pub dismissed: bool,
    pub created_at: i64,
    pub ended_at: Option<i64>,
}

impl Stored for Record {
    const TABLE: &'static str = "landings";

    fn key(&self) -> &str {
        &self.id
    }
}

impl Record {
    pub fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Landed | Stage::Failed | Stage::Cancelled)
    }

    pub fn test(&self) -> Option<&Test> {
        self.round.as_ref()?.test.as_ref()
    }

    /// The round whose result the base has, or is being given.
    pub fn winning_round(&self) -> Option<&Round> {
        let has_won = matches!(self.stage, Stage::Moving | Stage::Pushing | Stage::Landed);
        self.round.as_ref().filter(|_| has_won)
    }

    pub fn describe(&self, halted: bool) -> v1::Landing {
        let state = match self.stage {
            Stage::Queued | Stage::Testing | Stage::Pushing if halted => LandingState::Halted,
            Stage::Queued => LandingState::Queued,
            Stage::Testing => LandingState::Testing,
            Stage::Moving => LandingState::Moving,
            Stage::Pushing => LandingState::Pushing,
            Stage::Landed => LandingState::Landed,
            Stage::Failed => LandingState::Failed,
            Stage::Cancelled => LandingState::Cancelled,
        };
        let (fault, files) = match &self.fault {
            None => (LandingFault::Unspecified, Vec::new()),
            Some(Fault::Conflict { files, .. }) => (LandingFault::Conflict, files.clone()),
            Some(Fault::Tests { .. }) => (LandingFault::Tests, Vec::new()),
            Some(Fault::Setup(_)) => (LandingFault::Setup, Vec::new()),
            Some(Fault::Push(_)) => (LandingFault::Push, Vec::new()),
        };
        let strategy = match self.winning_round().map_or(self.strategy, |round| round.strategy) {
            Strategy::Merge => LandingStrategy::Merge,
            Strategy::Squash => LandingStrategy::Squash,
            Strategy::Rebase => LandingStrategy::Rebase,
        };
        let running = self.test().filter(|_| state == LandingState::Testing);
        v1::Landing {
            id: self.id.clone(),
            host_id: self.host_id.clone(),
            host: LOCAL_HOST.into(),
            project_id: self.project_id.clone(),
            task_id: self.task_id.clone(),
            task_name: self.task_name.clone(),
            job_id: self.job_id.clone(),
            commit: self.commit.clone(),
            base_ref: self.base_ref.clone(),
            strategy: strategy.into(),
            push: self.push,
            state: state.into(),
            rounds: self.rounds,
            result: self.round.as_ref().map(|round| round.result.clone()).unwrap_or_default(),
            onto: self.round.as_ref().map(|round| round.base.clone()).unwrap_or_default(),
            tested: self.winning_round().is_some_and(|round| round.test.is_some()),
            session_id: running.map(|test| test.session.to_string()).unwrap_or_default(),
            fault: fault.into(),
            summary: self.summary(state),
            hint: self.hint(state),
            files,
            output: String::new(),
            returned_to: self.returned_to.clone(),
            created_at: self.created_at,
            ended_at: self.ended_at,
        }
    }

    fn summary(&self, state: LandingState) -> String {
        let base = short_name(&self.base_ref);
        match (state, &self.fault) {
            (_, Some(Fault::Conflict { files, count })) => {
                format!("it conflicts with {base} in {}", some_files(files, *count))
            }
            (_, Some(Fault::Tests { ending, .. })) => {
                format!("merged onto {base}, the test command {ending}")
            }
            (_, Some(Fault::Setup(problem))) => problem.message.clone(),
            (_, Some(Fault::Push(problem))) => {
                format!("{}, but the push failed: {problem}", self.achievement())
            }
            (LandingState::Landed, _) if self.remote.is_empty() => self.achievement(),
            (LandingState::Landed, _) => {
                format!("{}, and pushed to {}", self.achievement(), self.remote)
            }
            (LandingState::Cancelled, _) => "it was cancelled".into(),
            (LandingState::Halted, _) => "halted by STOP".into(),
            (LandingState::Testing, _) if self.rounds > 1 => format!("testing on {base} again"),
            (LandingState::Testing, _) => format!("testing on {base}"),
            (LandingState::Moving, _) => format!("moving {base}"),
            (LandingState::Pushing, _) => format!("pushing {base}"),
            _ => format!("queued for {base}"),
        }
    }

    fn achievement(&self) -> String {
        let base = short_name(&self.base_ref);
        let Some(round) = self.round.as_ref().filter(|round| round.result != round.base) else {
            return format!("{base} has this work already");
        };
        let squashed = match round.strategy == self.strategy {
            true => "",
            false => ", squashed because its commits do not apply one by one",
        };
        let untested = if round.test.is_some() { "" } else { ", untested" };
        format!("landed on {base} as {:.8}{squashed}{untested}", round.result)
    }

    fn hint(&self, state: LandingState) -> String {
        let base = short_name(&self.base_ref);
        let is_untested = |round: &Round| round.test.is_none() && round.result != round.base;
        match &self.fault {
            Some(Fault::Setup(problem) | Fault::Push(problem)) => {
                problem.hint.clone().unwrap_or_default()
            }
            Some(_) if !self.returned_to.is_empty() => {
                "its agent has been asked to mend that; land it again afterwards".into()
            }
            Some(Fault::Conflict { .. }) => {
                format!("run `git merge {base}` in the task, resolve them, and land it again")
            }
            Some(Fault::Tests { .. }) => {
                format!("run `git merge {base}` in the task, make them pass, and land it again")
            }
            None if state == LandingState::Halted => {
                "`lumbridge stop --clear` lets it go on".into()
            }
            None if self.winning_round().is_some_and(is_untested) => {
                "`lumbridge project set . test-command CMD` has each landing tested".into()
            }
            None => String::new(),
        }
    }
}
