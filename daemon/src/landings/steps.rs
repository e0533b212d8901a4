//! Takes the landing at the head of a queue from one stage to the next.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lumbridge_core::{Problem, SessionId};
use lumbridge_git::Git;
use lumbridge_git::refs::short_name;
use lumbridge_landing::{Advanced, Candidate, Wish, advance, candidate, landing_branch, scratch};

use super::record::{Fault, Record, Round, Stage, Test};
use super::{Landings, State, push};
use crate::checks::{Check, Ending, Outcome, tail};
use crate::rpc::blocking;
use crate::store::problem;
use crate::workspaces::Entry;

/// A base that others move faster than its tests run would hold the queue for ever.
const MAX_WASTED_ROUNDS: u32 = 10;
/// Of the test command's output, for the waiting list.
const EXCERPT_LINES: usize = 20;

fn failed(record: &Record, fault: Fault) -> Record {
    Record { stage: Stage::Failed, fault: Some(fault), ..record.clone() }
}

fn queued_again(record: &Record) -> Record {
    Record { stage: Stage::Queued, ..record.clone() }
}

fn wasted(record: &Record, why: &str) -> Record {
    if record.wasted_rounds + 1 < MAX_WASTED_ROUNDS {
        return Record { wasted_rounds: record.wasted_rounds + 1, ..queued_again(record) };
    }
    let problem = Problem::refused(format!("it was tried {MAX_WASTED_ROUNDS} times, and {why}"));
    failed(record, Fault::Setup(problem.hint("land it again when things are quieter")))
}

fn overtaken(record: &Record) -> Record {
    wasted(record, &format!("{} keeps moving", short_name(&record.base_ref)))
}

fn landed(record: &Record) -> Record {
    Record { stage: if record.push { Stage::Pushing } else { Stage::Landed }, ..record.clone() }
}

impl Landings {
    /// Fails only if the next stage cannot be stored.
    pub(super) async fn step(&self, record: &Record) -> Result<(), Problem> {
        let (mut output, round) = (None, record.round.clone());
        let next = match (record.stage, round) {
            (Stage::Testing, Some(round)) => self.test(record, round, &mut output).await,
            (Stage::Moving, Some(round)) => self.move_base(record, round).await,
            (Stage::Pushing, Some(round)) => Ok(self.push(record, round).await),
            _ => self.merge(record).await,
        };
        let mut next = next.unwrap_or_else(|problem| failed(record, Fault::Setup(problem)));
        if next.stage != Stage::Moving {
            // Whoever waits for the result then finds nothing left. A crash here costs another round.
            self.clear_away(record).await;
        }
        let changing = self.changing.lock().await;
        // It may have been cancelled meanwhile.
        if self.state.borrow().get(&record.id) == Some(record) {
            if next.stage == Stage::Moving && self.state.borrow().halted {
                next = queued_again(&next);
            } else if next.stage == Stage::Moving && self.is_abandoned(record) {
                next.stage = Stage::Cancelled;
            }
            if record.stage == Stage::Testing {
                let output = output.as_deref().filter(|_| next.stage != Stage::Queued);
                let keep = sqlx::query("INSERT OR REPLACE INTO landing_outputs VALUES (?, ?)");
                let keep = keep.bind(&record.id).bind(output.unwrap_or_default());
                keep.execute(self.store.pool()).await.map_err(problem)?;
            }
            next.returned_to = self.tell_agent(&next, output).await.unwrap_or_default();
            self.put(next, None).await?;
        }
        drop(changing);
        self.clear_away(record).await;
        Ok(())
    }

    pub(super) async fn clear_away(&self, record: &Record) {
        if let Some(test) = record.test().filter(|_| record.stage == Stage::Testing) {
            self.checks.forget(&test.session).await;
            self.checks.remove(&test.checkout()).await;
        }
    }

    /// Whoever deletes a task does not want it landed. A job's work does not depend on its lane.
    fn is_abandoned(&self, record: &Record) -> bool {
        record.job_id.is_empty() && !self.tasks.find(&record.task_id).is_ok_and(|it| !it.deleting)
    }

    /// The project's repository, and git there as whoever asked would run it.
    async fn repository(&self, record: &Record) -> Result<(Arc<Entry>, Git), Problem> {
        let repository = self.projects.repository(&self.projects.find(&record.project_id)?)?;
        let root = repository.record();
        root.require_usable()?;
        let caller = self.state.borrow().callers.get(&record.id).cloned().unwrap_or_default();
        Ok((repository, self.workspaces.git(&caller).await?.at(&root.path)))
    }

    async fn merge(&self, record: &Record) -> Result<Record, Problem> {
        if self.is_abandoned(record) {
            return Ok(Record { stage: Stage::Cancelled, ..record.clone() });
        }
        let (repository, git) = self.repository(record).await?;
        // Before this work can take a run script away.
        self.workspaces.expects_dev_server(&repository).await?;
        let command = repository.read(|root| root.choices.test_command());
        let (mut record, rewritten) = (record.clone(), self.rewritten(&record.project_id));
        let root = git.clone();
        let merge = move || {
            record.base_ref = landing_branch(&git, &record.base_ref)?;
            let base = git.commit_of(&record.base_ref)?.unwrap_or_default();
            let wish = Wish {
                base_ref: &record.base_ref,
                base: &base,
                commit: &record.commit,
                strategy: record.strategy,
                title: &record.title,
                message: &record.message,
                landed: &rewritten,
            };
            let found = candidate(&git, &wish)?;
            (record.rounds, record.round) = (record.rounds + 1, None);
            Ok(match found {
                Candidate::Conflicts(files) => failed(&record, Fault::conflict(files)),
                Candidate::Present => {
                    let (result, strategy) = (base.clone(), record.strategy);
                    record.round = Some(Round { base, result, strategy, test: None });
                    landed(&record)
                }
                Candidate::Ready { commit: result, strategy } => {
                    let test =
                        command.map(|command| Test { session: SessionId::generate(), command });
                    let stage = if test.is_some() { Stage::Testing } else { Stage::Moving };
                    Record { stage, round: Some(Round { base, result, strategy, test }), ..record }
                }
            })
        };
        let merged: Result<Record, Problem> = blocking(merge).await?;
        let merged = merged?;
        if let Some(round) = merged.round.clone().filter(|round| round.result != round.base) {
            self.require_submodules(&repository, root, round).await?;
        }
        Ok(merged)
    }

    /// With or without tests, the base must not point at a commit that nobody else can get.
    async fn require_submodules(
        &self,
        repository: &Arc<Entry>,
        git: Git,
        Round { base, result, .. }: Round,
    ) -> Result<(), Problem> {
        let (root, commit) = (git.clone(), result.clone());
        let moved = blocking(move || scratch::moved_submodules(&root, &base, &commit)).await??;
        if moved.is_empty() {
            return Ok(());
        }
        let id = format!("{}{}", Test::CHECKOUT_PREFIX, SessionId::generate());
        let folder = self.checks.checkout(repository, &result, &id).await?;
        let found = blocking(move || scratch::require_submodules(&git.at(&folder), &moved)).await;
        self.checks.remove(&id).await;
        found?
    }

    async fn test(
        &self,
        record: &Record,
        round: Round,
        output: &mut Option<String>,
    ) -> Result<Record, Problem> {
        let Some(test) = &round.test else { return Ok(queued_again(record)) };
        let (repository, git) = self.repository(record).await?;
        let folder = match self.checks.has(&test.session) {
            true => self.checks.folder(&test.checkout()),
            false => self.checks.checkout(&repository, &round.result, &test.checkout()).await?,
        };
        let limit = repository.read(|root| root.choices.test_timeout());
        let env = [
            ("LUMBRIDGE_TASK_ID", &*record.task_id),
            ("LUMBRIDGE_TASK_NAME", &record.task_name),
            ("LUMBRIDGE_BASE", short_name(&record.base_ref)),
        ];
        let check = Check {
            session: test.session.clone(),
            name: format!("{:.80}: landing", record.task_name),
            repository,
            folder,
            command: test.command.clone(),
            env: env.map(|(name, value)| (name.into(), value.into())).into(),
            limit,
        };
        let Some(outcome) = self.run_unless_called_off(record, &check).await? else {
            return Ok(queued_again(record));
        };
        let excerpt = tail(&outcome.output, EXCERPT_LINES).to_owned();
        *output = Some(outcome.output);
        let base_ref = record.base_ref.clone();
        Ok(match outcome.ending {
            Ending::Passed => Record { stage: Stage::Moving, ..record.clone() },
            Ending::Lost => wasted(record, "its tests were lost each time"),
            // What has moved the base may also have mended it.
            _ if blocking(move || git.commit_of(&base_ref)).await?? != Some(round.base) => {
                overtaken(record)
            }
            ending => failed(record, Fault::Tests { ending: ending.describe(limit), excerpt }),
        })
    }

    /// Nothing after STOP or a cancellation, and by then its process tree is gone.
    async fn run_unless_called_off(
        &self,
        record: &Record,
        check: &Check,
    ) -> Result<Option<Outcome>, Problem> {
        let (_running, mut state) = (self.running.read().await, self.state.subscribe());
        let is_off = |state: &State| state.halted || state.get(&record.id) != Some(record);
        let outcome = tokio::select! {
            biased;
            () = async { _ = state.wait_for(is_off).await } => None,
            outcome = self.checks.run(check) => Some(outcome?),
        };
        if outcome.is_none() {
            self.checks.forget(&check.session).await;
        }
        Ok(outcome)
    }

    async fn move_base(&self, record: &Record, round: Round) -> Result<Record, Problem> {
        let (repository, git) = self.repository(record).await?;
        let (base_ref, reason) = (record.base_ref.clone(), format!("land: {}", record.title));
        let (from, to) = (round.base.clone(), round.result.clone());
        let expected = crate::workspaces::Landed { full_ref: base_ref.clone(), from, to };
        self.workspaces.expect_landing(&repository, expected).await?;
        let moved = move || advance(&git, &base_ref, (&round.base, &round.result), &reason);
        if blocking(moved).await?? == Advanced::Overtaken {
            return Ok(overtaken(record));
        }
        let workspaces = self.workspaces.clone();
        tokio::spawn(async move { workspaces.refresh(&repository.id).await });
        Ok(landed(record))
    }

    /// After STOP it stays as it is, and by then git and its hooks are gone.
    async fn push(&self, record: &Record, round: Round) -> Record {
        let (_running, mut state) = (self.running.read().await, self.state.subscribe());
        if state.borrow().halted {
            return record.clone();
        }
        let called_off = Arc::new(AtomicBool::new(false));
        let mut pushed = std::pin::pin!(async {
            let (git, base_ref) = (self.repository(record).await?.1, record.base_ref.clone());
            let called_off = called_off.clone();
            blocking(move || push::push(&git, &base_ref, &round.result, called_off)).await?
        });
        let pushed = tokio::select! {
            pushed = &mut pushed => pushed,
            () = async { _ = state.wait_for(|state| state.halted).await } => {
                called_off.store(true, Ordering::Relaxed);
                let Ok(remote) = pushed.await else { return record.clone() };
                Ok(remote)
            }
        };
        let record = Record { stage: Stage::Landed, ..record.clone() };
        match pushed {
            Ok(remote) => Record { remote, ..record },
            Err(problem) => Record { fault: Some(Fault::Push(problem)), ..record },
        }
    }
}
