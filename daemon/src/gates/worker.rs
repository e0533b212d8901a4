//! Takes one verification through its gates, one at a time, each in a checkout of its own: what one
//! gate's command does to the files cannot reach the next.

use std::path::PathBuf;
use std::sync::Arc;

use lumbridge_core::Problem;
use lumbridge_gates::{Check, Gate};
use lumbridge_landing::scratch;

use super::record::{Judgement, Record, Run, Verdict, Verify};
use super::{Gates, Live};
use crate::clock;
use crate::rpc::blocking;

/// A process is lost with its keeper, as at a reboot. After this many, the user is told.
const MAX_LOSSES: u32 = 2;

/// One try of one gate, as its kind's code sees it.
pub(super) struct Trial<'a> {
    pub live: &'a Live,
    pub subject: Verify,
    pub gate: Gate,
    pub run: Run,
    pub folder: PathBuf,
    /// Files to keep, by name.
    pub evidence: Vec<(String, Vec<u8>)>,
}

pub(super) enum Ended {
    Judged(Judgement),
    /// Its process went without a result.
    Lost,
    /// This reviewer could not work. Another may.
    Unable(String, Problem),
    /// By a halt or a cancellation.
    CutShort,
}

impl From<Judgement> for Ended {
    fn from(judgement: Judgement) -> Self {
        Self::Judged(judgement)
    }
}

impl Gates {
    pub(super) async fn work(self, live: Arc<Live>) {
        self.state.started.cancelled().await;
        self.state.swept.cancelled().await;
        loop {
            let run = live.record.borrow().run.clone();
            if let Some(run) = run {
                self.carry_out(&live, run).await;
            }
            if live.record.borrow().verdict.is_none() {
                let mut halted = self.state.halted.subscribe();
                live.cancelled
                    .run_until_cancelled(async { drop(halted.wait_for(|it| !it).await) })
                    .await;
            }
            self.commit(&live, |record| {
                if live.cancelled.is_cancelled() {
                    record.decide(Verdict::Cancelled);
                }
                record.run = record.next_run();
                if record.run.is_none() {
                    record.finished = true;
                    record.subject.prompt.clear();
                }
            })
            .await;
            if live.record.borrow().finished {
                break;
            }
        }
        let id = live.record.borrow().subject.id.clone();
        self.live().remove(&id);
        self.tidy().await;
    }

    /// What cannot be stored cannot be relied on, so that ends the verification as a set-up problem.
    pub(super) async fn commit(&self, live: &Live, change: impl FnOnce(&mut Record)) {
        let mut record = live.record.borrow().clone();
        change(&mut record);
        if let Err(problem) = self.store.essential(|| record.save(&self.store)).await {
            tracing::warn!(verification = record.subject.id, "{problem}");
            record.give_up(&problem);
        }
        live.record.send_modify(|old| {
            record.subject.caller_env = std::mem::take(&mut old.subject.caller_env);
            *old = record;
        });
        self.state.changed.send_replace(());
    }

    /// Resolves at a halt or a cancellation.
    async fn interruption(&self, live: &Live) {
        let mut halted = self.state.halted.subscribe();
        live.cancelled.run_until_cancelled(async { drop(halted.wait_for(|it| *it).await) }).await;
    }

    /// Nothing if it is interrupted first.
    pub(super) async fn unless_cut<T>(
        &self,
        live: &Live,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        tokio::select! {
            biased;
            () = self.interruption(live) => None,
            done = work => Some(done),
        }
    }

    async fn carry_out(&self, live: &Live, run: Run) {
        let is_wanted = || {
            let is_open = !run.is_over && live.record.borrow().verdict.is_none();
            is_open && !self.is_halted() && !live.cancelled.is_cancelled()
        };
        // A halt does not wait for git.
        let folder = match is_wanted() {
            true => Some(self.check_out(live, &run).await),
            false => None,
        };
        let working = self.state.working.read().await;
        let (ended, evidence) = match folder.filter(|_| is_wanted()) {
            Some(Ok(folder)) => self.try_gate(live, run.clone(), folder).await,
            Some(Err(problem)) => (Judgement::Setup(problem).into(), Vec::new()),
            None => (Ended::CutShort, Vec::new()),
        };
        self.commit(live, |record| {
            let Some(run) = record.run.as_mut() else { return };
            run.is_over = true;
            let run = run.clone();
            match ended {
                Ended::Judged(judgement) => record.judge(&run, judgement, evidence),
                Ended::Lost if record.losses < MAX_LOSSES => record.losses += 1,
                Ended::Lost => {
                    let message =
                        format!("its process ended {} times without a result", MAX_LOSSES + 1);
                    let problem = Problem::refused(message)
                        .hint("see its evidence, and `lumbridge runtime logs`");
                    record.judge(&run, Judgement::Setup(problem), evidence);
                }
                Ended::Unable(harness, problem) => record.unable.push((harness, problem)),
                Ended::CutShort => {}
            }
        })
        .await;
        self.checks.forget(&run.id).await;
        self.dismiss_reviewer(&run).await;
        drop(working);
        self.checks.remove(&run.checkout()).await;
    }

    async fn check_out(&self, live: &Live, run: &Run) -> Result<PathBuf, Problem> {
        let Verify { project_id, commit, base_commit, .. } = live.record.borrow().subject.clone();
        let repository = self.repository(&project_id)?;
        let folder = self.checks.checkout(&repository, &commit, &run.checkout()).await?;
        // Once the gate has run there, git is kept out.
        if run.started_at.is_none() {
            let (git, folder) = (self.git(&project_id).await?, folder.clone());
            let require = move || {
                let moved = scratch::moved_submodules(&git, &base_commit, &commit)?;
                scratch::require_submodules(&git.at(&folder), &moved)
            };
            blocking(require).await??;
        }
        Ok(folder)
    }

    /// With the names and sizes of the evidence, which is then on disk.
    async fn try_gate(
        &self,
        live: &Live,
        mut run: Run,
        folder: PathBuf,
    ) -> (Ended, Vec<(String, u64)>) {
        if run.started_at.is_none() {
            run.started_at = Some(clock::now_millis());
            self.commit(live, |record| record.run = Some(run.clone())).await;
        }
        let Record { subject, mut steps, .. } = live.record.borrow().clone();
        let gate = steps.swap_remove(run.step).gate;
        let mut trial = Trial { live, subject, gate, run, folder, evidence: Vec::new() };
        let ended = match trial.gate.check.clone() {
            Check::Command { text } => self.run_command(&mut trial, text).await,
            Check::Screenshot { paths, tolerance } => {
                self.photograph(&mut trial, paths, tolerance).await
            }
            Check::Review { focus } => self.review(&mut trial, &focus).await,
        };
        let ended = ended.unwrap_or_else(|problem| Judgement::Setup(problem).into());
        if matches!(ended, Ended::CutShort | Ended::Unable(..)) {
            return (ended, Vec::new());
        }
        match self.keep_evidence(&trial.subject.id, &trial.gate.name, trial.evidence).await {
            Ok(kept) => (ended, kept),
            Err(problem) => (Judgement::Setup(problem).into(), Vec::new()),
        }
    }
}
