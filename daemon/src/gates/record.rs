//! What is stored of a verification.

use lumbridge_api::v1::{self, GateState, GateVerdict};
use lumbridge_core::text::one_line;
use lumbridge_core::{Problem, SessionId};
use lumbridge_gates::{Check, Gate, shorten};
use serde::{Deserialize, Serialize};

use crate::clock;
use crate::sessions::CallerEnv;
use crate::store::{Store, problem};

pub const CHECKOUT_PREFIX: &str = "gate-";

/// The agent's next prompt holds it, and the rest is among the evidence.
const MAX_FEEDBACK_BYTES: usize = 4 << 10;
const MAX_SUMMARY_BYTES: usize = 300;

/// A commit to verify.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Verify {
    /// The caller makes it, and stores it first.
    pub id: String,
    pub project_id: String,
    pub job_id: String,
    pub task_id: String,
    /// What was asked, and what the agent says that it did. Reviewers read them.
    pub title: String,
    pub prompt: String,
    pub summary: String,
    pub commit: String,
    /// Where the work began.
    pub base_commit: String,
    /// Besides the project's defaults.
    pub gates: Vec<String>,
    /// The harness that did the work.
    pub author: String,
    /// For a reviewer, which otherwise has the login shell's variables.
    #[serde(skip)]
    pub caller_env: CallerEnv,
}

impl Verify {
    /// The end of a git command that compares the work with its base.
    pub(super) fn range(&self) -> [&str; 4] {
        ["--end-of-options", &self.base_commit, &self.commit, "--"]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    /// No gate applied.
    Unverified,
    Failed {
        gate: String,
        feedback: String,
    },
    /// Through no fault of the commit. `gate` is empty if the gates could not be chosen.
    Setup {
        gate: String,
        reason: String,
    },
    Cancelled,
}

/// What one gate made of the commit.
pub enum Judgement {
    Passed(String),
    /// One line, and what more the agent is told.
    Failed(String, String),
    Setup(Problem),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub gate: Gate,
    summary: String,
    /// A `GateState`, once it is decided.
    state: Option<i32>,
    /// Each file's name and size.
    pub evidence: Vec<(String, u64)>,
    started_at: i64,
    ended_at: i64,
}

/// One try of one gate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub step: usize,
    /// Also its session's, or its reviewer's conversation's.
    pub id: SessionId,
    /// Set once its checkout is whole. Its time counts from then.
    pub started_at: Option<i64>,
    /// It has been judged or cut short, and only has to be cleared away.
    pub is_over: bool,
}

impl Run {
    pub fn checkout(&self) -> String {
        format!("{CHECKOUT_PREFIX}{}", self.id)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub subject: Verify,
    pub steps: Vec<Step>,
    pub run: Option<Run>,
    /// Runs whose processes were lost.
    pub losses: u32,
    /// The harnesses that could not review, and why, in the order that they were tried.
    pub unable: Vec<(String, Problem)>,
    pub verdict: Option<Verdict>,
    /// It is decided, and nothing of it is left but the evidence.
    pub finished: bool,
    started_at: i64,
    ended_at: i64,
}

fn reason(problem: &Problem) -> String {
    let hint = problem.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
    one_line(&format!("{}{hint}", problem.message))
}

impl Record {
    pub fn new(subject: Verify, gates: Result<Vec<Gate>, Problem>) -> Self {
        let mut record = Self { subject, started_at: clock::now_millis(), ..Self::default() };
        let step = |gate| Step {
            gate,
            summary: String::new(),
            state: None,
            evidence: Vec::new(),
            started_at: 0,
            ended_at: 0,
        };
        match gates {
            Ok(gates) if gates.is_empty() => record.decide(Verdict::Unverified),
            Ok(gates) => record.steps = gates.into_iter().map(step).collect(),
            Err(problem) => record.give_up(&problem),
        }
        record
    }

    /// The first verdict stands.
    pub fn decide(&mut self, verdict: Verdict) {
        if self.verdict.is_none() {
            (self.verdict, self.ended_at) = (Some(verdict), clock::now_millis());
        }
    }

    pub fn give_up(&mut self, problem: &Problem) {
        self.decide(Verdict::Setup { gate: String::new(), reason: reason(problem) });
    }

    /// A new run, of the first gate that is not decided.
    pub fn next_run(&self) -> Option<Run> {
        let step = self.steps.iter().position(|step| step.state.is_none());
        step.filter(|_| self.verdict.is_none()).map(|step| Run {
            step,
            id: SessionId::generate(),
            started_at: None,
            is_over: false,
        })
    }

    pub fn judge(&mut self, run: &Run, judgement: Judgement, evidence: Vec<(String, u64)>) {
        let is_last = run.step + 1 == self.steps.len();
        let Some(step) = self.steps.get_mut(run.step) else { return };
        let gate = step.gate.name.clone();
        let (state, summary, verdict) = match judgement {
            Judgement::Passed(summary) => {
                (GateState::Passed, summary, is_last.then_some(Verdict::Passed))
            }
            Judgement::Failed(summary, more) => {
                let first = shorten(&one_line(&summary), MAX_SUMMARY_BYTES);
                let more =
                    &more[more.ceil_char_boundary(more.len().saturating_sub(MAX_FEEDBACK_BYTES))..];
                let feedback =
                    format!("The {gate} gate failed: {first}\n{more}").trim_end().to_owned();
                (GateState::Failed, summary, Some(Verdict::Failed { gate, feedback }))
            }
            Judgement::Setup(problem) => {
                let reason = reason(&problem);
                (GateState::Setup, problem.message, Some(Verdict::Setup { gate, reason }))
            }
        };
        (step.state, step.evidence) = (Some(state.into()), evidence);
        step.summary = shorten(&one_line(&summary), MAX_SUMMARY_BYTES);
        step.ended_at = clock::now_millis();
        step.started_at = run.started_at.unwrap_or(step.ended_at);
        verdict.into_iter().for_each(|verdict| self.decide(verdict));
    }

    pub fn evidence(&self) -> impl Iterator<Item = &(String, u64)> {
        self.steps.iter().flat_map(|step| &step.evidence)
    }

    pub fn describe(&self, halted: bool) -> v1::Verification {
        let (verdict, feedback) = match self.verdict.clone().filter(|_| self.finished) {
            None => (GateVerdict::Pending, String::new()),
            Some(Verdict::Passed) => (GateVerdict::Passed, String::new()),
            Some(Verdict::Unverified) => (GateVerdict::Unverified, String::new()),
            Some(Verdict::Failed { feedback, .. }) => (GateVerdict::Failed, feedback),
            Some(Verdict::Setup { reason, .. }) => (GateVerdict::Setup, reason),
            Some(Verdict::Cancelled) => (GateVerdict::Cancelled, String::new()),
        };
        let result = |(index, step): (usize, &Step)| {
            let run = self.run.as_ref().filter(|run| run.step == index && !run.is_over);
            let undecided = match (run, &self.verdict) {
                (_, Some(_)) => GateState::Skipped,
                (Some(_), _) => GateState::Running,
                _ => GateState::Waiting,
            };
            let file = |(name, bytes): &(String, u64)| v1::EvidenceFile {
                name: name.clone(),
                media_type: super::evidence::media_type(name).into(),
                bytes: *bytes,
            };
            let process = run.filter(|run| run.started_at.is_some()).map(|run| run.id.to_string());
            let (session_id, conversation_id) = match step.gate.check {
                Check::Review { .. } => (String::new(), process.unwrap_or_default()),
                _ => (process.unwrap_or_default(), String::new()),
            };
            v1::GateResult {
                gate: step.gate.name.clone(),
                state: step.state.unwrap_or(undecided.into()),
                summary: step.summary.clone(),
                session_id,
                conversation_id,
                evidence: step.evidence.iter().map(file).collect(),
                started_at: run.and_then(|run| run.started_at).unwrap_or(step.started_at),
                ended_at: step.ended_at,
            }
        };
        let Verify { id, project_id, task_id, job_id, commit, .. } = self.subject.clone();
        v1::Verification {
            id,
            project_id,
            task_id,
            job_id,
            commit,
            verdict: verdict.into(),
            feedback,
            results: self.steps.iter().enumerate().map(result).collect(),
            started_at: self.started_at,
            ended_at: if self.finished { self.ended_at } else { 0 },
            halted: halted && self.verdict.is_none(),
        }
    }

    pub async fn save(&self, store: &Store) -> Result<(), Problem> {
        let Verify { id, project_id, task_id, job_id, .. } = &self.subject;
        sqlx::query(
            "INSERT INTO verifications VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT DO UPDATE SET finished = ?5, evidence_bytes = ?6, record = ?7",
        )
        .bind(id)
        .bind(project_id)
        .bind(task_id)
        .bind(job_id)
        .bind(self.finished)
        .bind(self.evidence().map(|(_, bytes)| *bytes as i64).sum::<i64>())
        .bind(serde_json::to_string(self).map_err(Problem::internal)?)
        .execute(store.pool())
        .await
        .map(drop)
        .map_err(problem)
    }
}

/// A record that cannot be read costs only itself.
async fn select(store: &Store, sql: &'static str, key: &str) -> Result<Vec<Record>, Problem> {
    let rows: Vec<String> =
        sqlx::query_scalar(sql).bind(key).fetch_all(store.pool()).await.map_err(problem)?;
    let read = |json: &String| {
        let unreadable = |error| tracing::error!("cannot read a verification: {error}");
        serde_json::from_str(json).map_err(unreadable).ok()
    };
    Ok(rows.iter().filter_map(read).collect())
}

pub async fn unfinished(store: &Store) -> Result<Vec<Record>, Problem> {
    select(store, "SELECT record FROM verifications WHERE finished = 0 AND id != ?", "").await
}

pub async fn get(store: &Store, id: &str) -> Result<Option<Record>, Problem> {
    Ok(select(store, "SELECT record FROM verifications WHERE id = ?", id).await?.pop())
}

/// The latest 100 of a job or a task, by its id, oldest first.
pub async fn of(store: &Store, id: &str) -> Result<Vec<Record>, Problem> {
    let sql = "SELECT record FROM verifications WHERE job_id = ?1 OR task_id = ?1
               ORDER BY rowid DESC LIMIT 100";
    Ok(select(store, sql, id).await?.into_iter().rev().collect())
}
