//! One unit of planned work.

use lumbridge_core::{Problem, text};
use serde::{Deserialize, Serialize};

use crate::{Millis, Used};

const MAX_PROMPT_BYTES: usize = 64 * 1024;
const MAX_NOTE_BYTES: usize = 8 * 1024;
const MAX_TITLE_BYTES: usize = 1024;
const REASON_BYTES: usize = 400;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It is not accepted, or follows a job that is not done.
    #[default]
    Proposed,
    Ready,
    /// A lane has it, and its prompt is not known to have been dispatched.
    Claimed,
    Running,
    Verifying,
    Done,
    Blocked,
    /// Its run ended without a report.
    Failed,
}

impl State {
    pub const ALL: [Self; 8] = [
        Self::Proposed,
        Self::Ready,
        Self::Claimed,
        Self::Running,
        Self::Verifying,
        Self::Done,
        Self::Blocked,
        Self::Failed,
    ];

    pub fn name(self) -> &'static str {
        ["proposed", "ready", "claimed", "running", "verifying", "done", "blocked", "failed"]
            [self as usize]
    }

    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Claimed | Self::Running | Self::Verifying)
    }

    pub fn is_stuck(self) -> bool {
        matches!(self, Self::Blocked | Self::Failed)
    }
}

/// What a job waits for, by the id under which it is asked. Asking again is harmless.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Gates(String),
    Landing(String),
}

impl Check {
    pub fn id(&self) -> &str {
        let (Self::Gates(id) | Self::Landing(id)) = self;
        id
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PastRun {
    pub lane: String,
    pub task: String,
    pub agent: String,
    pub conversation: String,
    /// Empty if the agent claimed the job itself.
    pub attempt: String,
    pub started_at: Millis,
    pub ended_at: Option<Millis>,
    pub outcome: String,
    pub used: Used,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    pub id: String,
    pub project: String,
    /// Its place in the order of creation.
    pub number: u64,
    pub title: String,
    /// What its plan calls it, if anything.
    pub name: String,
    pub prompt: String,
    pub after: Vec<String>,
    /// A harness. Empty for any.
    pub agent: String,
    pub gates: Vec<String>,
    /// The only lane that may have it, for as long as that exists.
    pub assigned: String,
    /// The planner's name. Empty for a person.
    pub proposed_by: String,
    pub accepted: bool,
    pub state: State,
    pub created_at: Millis,
    pub changed_at: Millis,

    /// Of its present or latest run.
    pub lane: String,
    pub attempts: u32,
    /// These two count from its last requeue.
    pub failures: u32,
    pub false_starts: u32,
    /// Oldest first.
    pub runs: Vec<PastRun>,
    pub reason: String,
    pub feedback: String,
    pub summary: String,

    pub branch: String,
    /// The full ref that it is to land on.
    pub base_ref: String,
    pub base_commit: String,
    /// The one last reported complete.
    pub commit: String,
    pub check: Option<Check>,
    pub verified: bool,
    /// A set-up problem kept `commit` from being checked, so it needs no other run.
    pub is_unchecked: bool,
    /// The commit that the base was moved to.
    pub landed: String,

    /// How often it has needed the user, and whether it does now.
    pub alerts: u32,
    pub is_alerting: bool,
}

impl Job {
    /// How messages name it.
    pub fn label(&self) -> String {
        format!("job \"{}\"", self.title)
    }

    /// The commit that a job which follows it must start from.
    pub fn work(&self) -> &str {
        if self.landed.is_empty() { &self.commit } else { &self.landed }
    }

    /// Its id in the waiting list, which is new each time.
    pub fn alert_id(&self) -> String {
        format!("w{:.12}{:03}", self.id, self.alerts)
    }

    pub(crate) fn explain(&mut self, reason: &str) {
        let reason = text::one_line(reason.trim());
        self.reason = reason[..reason.floor_char_boundary(REASON_BYTES)].to_owned();
    }

    pub(crate) fn alert(&mut self, state: State, reason: &str) {
        (self.state, self.alerts, self.is_alerting) = (state, self.alerts + 1, true);
        self.explain(reason);
    }

    pub(crate) fn cannot_be(&self, done: &str) -> Problem {
        let message = format!("{} is {}, so it cannot be {done}", self.label(), self.state.name());
        Problem::refused(message).hint(match self.state {
            State::Done => "add a job that follows it".to_owned(),
            state if state.is_under_way() => {
                format!("wait for it, or stop it with `lumbridge job block {}`", self.id)
            }
            _ => format!("`lumbridge job show {}` says what it waits for", self.id),
        })
    }
}

pub(crate) fn title(given: &str) -> Result<String, Problem> {
    let is_one_line = !given.trim().contains(['\n', '\r']);
    text::name(given).ok().filter(|it| is_one_line && it.len() <= MAX_TITLE_BYTES).ok_or_else(
        || {
            let most = text::MAX_NAME_CHARS;
            let message =
                format!("a job's title must be one line of 1 to {most} characters, in 1 KiB");
            Problem::invalid(message).hint("choose a short title, and put the rest in its prompt")
        },
    )
}

pub(crate) fn prompt(given: &str) -> Result<String, Problem> {
    lines(given, "a job's prompt", MAX_PROMPT_BYTES)
}

/// Checks a summary, a reason or a note.
pub fn note(given: &str) -> Result<String, Problem> {
    lines(given, "this text", MAX_NOTE_BYTES)
}

fn lines(given: &str, what: &str, most: usize) -> Result<String, Problem> {
    if given.len() > most {
        return Err(Problem::invalid(format!("{what} is over the limit of {} KiB", most / 1024))
            .hint("put the details in a file in the repository, and name that"));
    }
    let is_kept = |character: &char| "\n\t".contains(*character) || !text::is_unsafe(*character);
    Ok(given.chars().filter(is_kept).collect::<String>().trim().to_owned())
}
