//! A run from its preparation to its close. Each event names its run, and changes nothing if that
//! has gone on since.

use lumbridge_core::{Problem, ProblemKind};

use crate::{Check, Cut, Graph, Job, Kind, Lane, PastRun, Run, Stage, State, Used, job};

/// A job whose prompt has failed to reach an agent this often is blocked.
const MAX_FALSE_STARTS: u32 = 3;
/// After this many runs in a row that came to nothing, as with an agent that is logged out, the
/// dispatcher pauses and spares the rest of the plan.
const MAX_STRIKES: u32 = 10;
const KEPT_RUNS: usize = 20;
pub(crate) const HALTED: &str = "`lumbridge stop` ended its run";

/// The tree that a run was given.
#[derive(Clone, Debug, Default)]
pub struct Start {
    pub branch: String,
    pub base_ref: String,
    /// Where the job's own work begins. Nothing if it goes on from earlier work.
    pub commit: Option<String>,
    /// As in `Run`.
    pub missing: Vec<String>,
}

impl Graph {
    pub fn lane_of(&self, run: &str) -> Option<(&Lane, &Run)> {
        self.lanes().find_map(|lane| Some((lane, lane.run.as_ref().filter(|it| it.id == run)?)))
    }

    /// Returns the lane as it then is.
    fn advance(
        &mut self,
        run: &str,
        from: impl Fn(Stage) -> bool,
        change: impl FnOnce(&mut Run),
    ) -> Option<Lane> {
        let id = self.lane_of(run).filter(|(_, run)| from(run.stage))?.0.id.clone();
        self.change_lane(&id, |lane| lane.run.as_mut().map_or((), change));
        self.lane(&id).cloned()
    }

    pub fn made_task(&mut self, lane: &str, task: &str) {
        self.change_lane(lane, |lane| lane.task = task.to_owned());
    }

    pub fn prepared(&mut self, run: &str, start: Start) {
        let (Start { branch, base_ref, commit, missing }, now) = (start, self.now);
        let prepare =
            |run: &mut Run| (run.stage, run.since, run.missing) = (Stage::Launching, now, missing);
        let Some(lane) = self.advance(run, |stage| stage == Stage::Preparing, prepare) else {
            return;
        };
        self.change(&lane.job, |job| {
            (job.branch, job.base_ref) = (branch, base_ref);
            if let Some(commit) = commit {
                job.base_commit = commit;
            }
        });
    }

    pub fn launched(&mut self, run: &str, before: Used) {
        let launch = |run: &mut Run| (run.stage, run.before) = (Stage::Prompting, before);
        let lane = self.advance(run, |stage| stage == Stage::Launching, launch);
        if lane.and_then(|lane| lane.run).is_some_and(|run| run.is_claimed) {
            self.began(run);
        }
    }

    /// Its prompt was dispatched.
    pub fn began(&mut self, run: &str) {
        let begin = |run: &mut Run| run.stage = Stage::Running;
        if let Some(lane) = self.advance(run, |stage| stage == Stage::Prompting, begin) {
            self.count_attempt(run);
            self.change(&lane.job, |job| job.state = State::Running);
        }
    }

    fn count_attempt(&mut self, id: &str) {
        let Some((lane, run)) = self.lane_of(id).filter(|(_, run)| !run.has_begun) else { return };
        let past = PastRun {
            lane: lane.id.clone(),
            task: lane.task.clone(),
            agent: lane.agent.clone(),
            conversation: lane.conversation.clone(),
            attempt: if run.is_claimed { String::new() } else { run.id.clone() },
            started_at: run.since,
            ..PastRun::default()
        };
        self.change(&lane.job.clone(), |job| {
            job.attempts += 1;
            job.runs.drain(..(job.runs.len() + 1).saturating_sub(KEPT_RUNS));
            job.runs.push(past);
        });
        self.advance(id, |_| true, |run| run.has_begun = true);
    }

    /// What becomes of its job is decided when it has closed.
    pub fn cut(&mut self, run: &str, cut: Cut) {
        let end = |run: &mut Run| (run.stage, run.cut) = (Stage::Closing, Some(cut));
        self.advance(run, |stage| stage != Stage::Closing, end);
    }

    /// Cuts every run but those that agents claimed for themselves.
    pub fn halt(&mut self) {
        let runs = self.lanes().filter_map(|lane| lane.run.as_ref()).filter(|run| !run.is_claimed);
        for run in runs.map(|run| run.id.clone()).collect::<Vec<_>>() {
            self.cut(&run, Cut::Halted);
        }
    }

    /// For a graph whose work may have been done elsewhere: pauses it, and blocks each job that is
    /// under way. Gives their number.
    pub fn hold_all(&mut self, why: &str) -> usize {
        if self.settings().running {
            let settings = self.settings_mut();
            (settings.running, settings.trouble) = (false, why.to_owned());
        }
        let runs = self.lanes().filter_map(|lane| lane.run.as_ref());
        let runs = runs.filter(|run| run.stage != Stage::Closing).map(|run| run.id.clone());
        let runs: Vec<String> = runs.collect();
        let checks = self.checking().filter_map(|job| Some((job.id.clone(), job.check.clone()?)));
        let checks: Vec<(String, Check)> = checks.collect();
        runs.iter().for_each(|run| self.cut(run, Cut::Setup(why.into())));
        for (job, check) in &checks {
            self.checked(job, check, crate::Verdict::Setup(why.into()), String::new());
        }
        runs.len() + checks.len()
    }

    /// Closes the job's run, which then has no more say in it.
    pub(crate) fn let_go(&mut self, job: &str, outcome: &str) {
        let lane = self.job(job).and_then(|job| self.lane(&job.lane)).filter(|it| it.job == job);
        let Some(run) = lane.and_then(|lane| lane.run.clone()) else { return };
        self.advance(&run.id, |_| true, |run| (run.stage, run.cut) = (Stage::Closing, None));
        self.change(job, |job| {
            let open = job.runs.last_mut().filter(|it| run.has_begun && it.outcome.is_empty());
            open.into_iter().for_each(|past| past.outcome = outcome.to_owned());
        });
    }

    /// The job that this conversation may report on, which is `wanted` if that is given.
    pub fn reportable(
        &self,
        conversation: &str,
        wanted: Option<&str>,
    ) -> Result<(&Lane, &Run, &Job), Problem> {
        let lane = self.lanes().find(|lane| lane.conversation == conversation);
        let held = lane.and_then(|lane| self.held_by(lane));
        if let Some(other) = wanted.filter(|id| held.is_none_or(|job| job.id != *id)) {
            let job = self.require(other)?;
            let message = format!("{} is {}, and not this lane's", job.label(), job.state.name());
            return Err(Problem::new(ProblemKind::Denied, message)
                .hint("a lane reports only on the job that it has"));
        }
        let (lane, job) = lane.zip(held).ok_or_else(|| {
            Problem::refused("this agent has no job").hint("claim one, or wait to be given one")
        })?;
        match lane.run.as_ref().filter(|it| matches!(it.stage, Stage::Prompting | Stage::Running)) {
            Some(run) => Ok((lane, run, job)),
            None => Err(job.cannot_be("reported on now").hint("end your turn")),
        }
    }

    fn report(&mut self, conversation: &str, job: &str, outcome: &str) -> Result<(), Problem> {
        let run = self.reportable(conversation, Some(job))?.1.id.clone();
        self.began(&run);
        self.let_go(job, outcome);
        self.advance(&run, |_| true, |run| run.has_reported = true);
        if self.settings().strikes > 0 {
            self.settings_mut().strikes = 0;
        }
        Ok(())
    }

    pub fn complete(
        &mut self,
        (conversation, job): (&str, &str),
        (base_commit, commit): (String, String),
        summary: &str,
        verification: String,
    ) -> Result<(), Problem> {
        let summary = job::note(summary)?;
        self.report(conversation, job, "reported complete")?;
        self.change(job, |job| {
            (job.state, job.check) = (State::Verifying, Some(Check::Gates(verification)));
            (job.commit, job.summary, job.verified) = (commit, summary, false);
            (job.base_commit, job.reason) = (base_commit, String::new());
        });
        Ok(())
    }

    /// The lane's agent cannot go on.
    pub fn give_up(&mut self, conversation: &str, job: &str, reason: &str) -> Result<(), Problem> {
        let reason = job::note(reason)?;
        if reason.is_empty() {
            return Err(Problem::invalid("a reason is needed").hint("say what the user must do"));
        }
        self.report(conversation, job, "reported blocked")?;
        self.change(job, |job| {
            job.alert(State::Blocked, &reason);
            job.summary = reason;
        });
        Ok(())
    }

    /// Its prompt can no longer reach the agent. `dispatched` says whether it ever did, and `used`
    /// is what the conversation has used in all.
    pub fn closed(&mut self, id: &str, dispatched: bool, used: Used) {
        if self.lane_of(id).is_none_or(|(_, run)| run.stage != Stage::Closing) {
            return;
        } else if dispatched {
            self.count_attempt(id);
        }
        let Some((lane, run)) = self.lane_of(id).map(|(lane, run)| (lane.clone(), run.clone()))
        else {
            return;
        };
        let now = self.now;
        self.change_lane(&lane.id, |lane| lane.run = None);
        self.change(&lane.job, |job| {
            if let Some(cut) = &run.cut {
                settle(job, cut, run.has_begun);
            }
            if let Some(past) = job.runs.last_mut().filter(|_| run.has_begun) {
                (past.ended_at, past.used) = (Some(now), used.since(run.before));
                if past.outcome.is_empty() {
                    past.outcome.clone_from(&job.reason);
                }
            }
        });
        if let Some(Cut::Lost(why) | Cut::Setup(why) | Cut::Unreported(why)) = &run.cut
            && lane.kind != Kind::Claiming
            && self.job(&lane.job).is_some_and(|job| job.state.is_stuck())
        {
            let settings = self.settings_mut();
            settings.strikes += 1;
            if settings.strikes >= MAX_STRIKES {
                settings.running = false;
                settings.trouble =
                    format!("{MAX_STRIKES} runs in a row came to nothing; the last: {why}");
            }
        }
    }
}

/// A job is freed if its prompt was never dispatched. Otherwise nobody knows how much of it was
/// done, so only a person or a planner can have it run again.
fn settle(job: &mut Job, cut: &Cut, has_begun: bool) {
    match (cut, has_begun) {
        (Cut::Setup(why), _) => {
            job.attempts -= u32::from(has_begun);
            job.alert(State::Blocked, why);
        }
        (Cut::Quota, _) => {
            job.attempts -= u32::from(has_begun);
            job.state = State::Proposed;
            job.explain("its agent's quota was spent");
        }
        (Cut::Halted, false) => job.state = State::Proposed,
        (Cut::Halted, true) => job.alert(State::Blocked, HALTED),
        (Cut::Lost(why), true) => job.alert(State::Blocked, why),
        (Cut::Unreported(why), true) => job.alert(State::Failed, why),
        (Cut::Lost(why) | Cut::Unreported(why), false) => {
            job.false_starts += 1;
            job.state = State::Proposed;
            if job.false_starts >= MAX_FALSE_STARTS {
                let reason =
                    format!("its prompt never reached an agent in {MAX_FALSE_STARTS} tries: {why}");
                job.alert(State::Blocked, &reason);
            }
        }
    }
}

impl Job {
    pub fn was_halted(&self) -> bool {
        self.state == State::Blocked && self.reason == HALTED
    }
}
