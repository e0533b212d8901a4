//! Asks gates and the landing queue about a job, and records what they say.

use lumbridge_api::v1::{LandingFault, LandingState};
use lumbridge_core::Problem;
use lumbridge_jobs::{Check, Job, Verdict};

use super::runner::sentence;
use super::{Jobs, new_id};
use crate::gates::{self, Verify};
use crate::landings::NewLanding;

impl Jobs {
    pub(super) async fn check(self, job: Job, check: Check) {
        let asked = async {
            match &check {
                Check::Gates(id) => self.verify(&job, id).await,
                Check::Landing(id) => self.land(&job, id).await,
            }
        };
        let called_off = self.until(&job.project, |graph| {
            graph.job(&job.id).is_none_or(|it| it.check.as_ref() != Some(&check)).then_some(())
        });
        let verdict = tokio::select! {
            verdict = asked => verdict.unwrap_or_else(|problem| Verdict::Setup(sentence(&problem))),
            () = called_off => return self.cancel(&check).await,
        };
        if self.conversations.sessions.is_stopping() {
            // It may be what failed, so the next runtime asks again.
            return std::future::pending().await;
        }
        let _checking = self.0.checking.lock().await;
        self.record(&job.project, |graph| {
            graph.checked(&job.id, &check, verdict.clone(), new_id())
        })
        .await;
    }

    async fn verify(&self, job: &Job, id: &str) -> Result<Verdict, Problem> {
        let run = job.runs.last().cloned().unwrap_or_default();
        let verify = Verify {
            id: id.to_owned(),
            project_id: job.project.clone(),
            job_id: job.id.clone(),
            task_id: run.task,
            title: job.title.clone(),
            prompt: job.prompt.clone(),
            summary: job.summary.clone(),
            commit: job.commit.clone(),
            base_commit: job.base_commit.clone(),
            gates: job.gates.clone(),
            author: run.agent,
            caller_env: self.read(&job.project, |graph| self.variables(graph.settings())).await,
        };
        Ok(match self.gates.verify(verify).await? {
            gates::Verdict::Passed => Verdict::Passed,
            gates::Verdict::Unverified => Verdict::Unverified,
            gates::Verdict::Failed { feedback, .. } => Verdict::Failed {
                reason: feedback.lines().next().unwrap_or_default().to_owned(),
                feedback: format!("It was reported complete. {feedback}"),
            },
            gates::Verdict::Setup { gate, reason } if gate.is_empty() => Verdict::Setup(reason),
            gates::Verdict::Setup { gate, reason } => {
                Verdict::Setup(format!("the {gate} gate cannot run: {reason}"))
            }
            gates::Verdict::Cancelled => Verdict::Setup("its gates were cancelled".into()),
        })
    }

    async fn land(&self, job: &Job, id: &str) -> Result<Verdict, Problem> {
        let own = job.runs.last().and_then(|run| self.tasks.find(&run.task).ok());
        // The work is a commit, which outlives the lane that made it.
        let task =
            own.or_else(|| self.tasks.list().into_iter().find(|it| it.project_id == job.project));
        let task = task.ok_or_else(|| {
            Problem::refused("the project has no task left to land it from").hint(format!(
                "run `lumbridge task new NAME --checkout {}`, and land that",
                job.branch
            ))
        })?;
        let new = NewLanding {
            id: id.to_owned(),
            task_id: task.id,
            job_id: job.id.clone(),
            commit: job.commit.clone(),
            base_ref: job.base_ref.clone(),
            title: job.title.clone(),
        };
        let (jobs, job) = (self.clone(), job.clone());
        let enqueue = async move {
            let _checking = jobs.0.checking.lock().await;
            let is_wanted = jobs.read(&job.project, |graph| {
                graph.job(&job.id).is_some_and(|it| it.check == job.check)
            });
            if is_wanted.await { jobs.landings.enqueue(new).await } else { Ok(()) }
        };
        tokio::spawn(enqueue).await.map_err(Problem::internal)??;
        let landing = self.landings.outcome(id).await?;
        let reason = format!("it did not land: {}", landing.summary);
        Ok(match (landing.state(), landing.fault()) {
            (LandingState::Landed, _) => Verdict::Landed(landing.result),
            (LandingState::Failed, LandingFault::Conflict | LandingFault::Tests) => {
                Verdict::Failed { reason, feedback: landing.feedback() }
            }
            _ if landing.hint.is_empty() => Verdict::Setup(reason),
            _ => Verdict::Setup(format!("{reason}; {}", landing.hint)),
        })
    }

    async fn cancel(&self, check: &Check) {
        match check {
            Check::Gates(id) => self.gates.cancel(id).await,
            Check::Landing(id) => self.landings.cancel(id).await,
        }
    }

    /// Ends the job's gates or its landing, unless that has moved the base. Hold what it returns
    /// until the job has changed.
    pub(super) async fn call_off(
        &self,
        project: &str,
        job: &str,
    ) -> Result<impl Send + use<'_>, Problem> {
        let checking = self.0.checking.lock().await;
        if let Some(check) = self.read(project, |graph| graph.job(job)?.check.clone()).await {
            self.cancel(&check).await;
            let state = self
                .landings
                .watch()
                .read(|all| all.filter(|it| it.id == check.id()).last().map(|it| it.state()));
            if state.is_some_and(|it| !matches!(it, LandingState::Cancelled | LandingState::Failed))
            {
                return Err(Problem::refused("it is too late: the job is landing")
                    .hint("it will be done in a moment"));
            }
        }
        Ok(checking)
    }
}
