//! What gates and landings make of a job that was reported complete.

use lumbridge_core::Problem;

use crate::{Check, Graph, State};

/// The failed gate or landing that blocks a job.
pub const MAX_FAILURES: u32 = 3;
const FEEDBACK_BYTES: usize = 16 * 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    /// There is no gate.
    Unverified,
    /// The base was moved to this commit.
    Landed(String),
    /// The work's fault. `feedback` is for its next run.
    Failed {
        reason: String,
        feedback: String,
    },
    /// Not the work's fault.
    Setup(String),
}

impl Graph {
    /// Changes nothing unless the job still waits for this check. `landing` is the id for the
    /// landing that may follow.
    pub fn checked(&mut self, id: &str, check: &Check, verdict: Verdict, landing: String) {
        if self.job(id).is_none_or(|job| job.check.as_ref() != Some(check)) {
            return;
        }
        let lands = self.settings().land;
        self.change(id, |job| {
            job.check = None;
            match verdict {
                Verdict::Passed if lands => {
                    (job.verified, job.check) = (true, Some(Check::Landing(landing)));
                }
                Verdict::Passed => (job.state, job.verified) = (State::Done, true),
                Verdict::Unverified => job.state = State::Done,
                Verdict::Landed(commit) => (job.state, job.landed) = (State::Done, commit),
                // Others may have built on it, so it stays done.
                Verdict::Failed { reason, .. } | Verdict::Setup(reason)
                    if job.state == State::Done =>
                {
                    job.alert(State::Done, &reason);
                }
                Verdict::Failed { reason, feedback } => {
                    (job.state, job.verified, job.failures) =
                        (State::Proposed, false, job.failures + 1);
                    job.feedback =
                        feedback[..feedback.floor_char_boundary(FEEDBACK_BYTES)].to_owned();
                    job.explain(&reason);
                    if job.failures >= MAX_FAILURES {
                        job.alert(
                            State::Blocked,
                            &format!("it failed {MAX_FAILURES} times; the last: {reason}"),
                        );
                    }
                }
                Verdict::Setup(reason) => {
                    (job.verified, job.attempts) = (false, job.attempts.saturating_sub(1));
                    job.is_unchecked = true;
                    job.alert(State::Blocked, &reason);
                }
            }
        });
        if self.job(id).is_some_and(|job| job.state == State::Done) {
            for follower in self.followers(id).map(|job| job.id.clone()).collect::<Vec<_>>() {
                self.change(&follower, |_| {});
            }
        }
    }

    /// For a job that is done. One that has landed, or is about to, is left as it is.
    pub fn land(&mut self, id: &str, landing: String) -> Result<(), Problem> {
        let job = self.require(id)?;
        if job.state != State::Done {
            return Err(job.cannot_be("landed"));
        } else if job.landed.is_empty() && job.check.is_none() {
            self.change(id, |job| {
                job.check = Some(Check::Landing(landing));
                (job.reason, job.is_alerting) = (String::new(), false);
            });
        }
        Ok(())
    }
}
