//! The one task that gives ready jobs to lanes, and sees that each run and check is followed.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::select_all;
use lumbridge_conversation::AgentState;
use lumbridge_jobs::{Conditions, Graph, Kind, Lane};

use super::{Jobs, new_id, records};
use crate::clock;

/// A timer does not count the time that the machine is asleep, so a long wait is made of short ones.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

/// Returns no later than this time, and never if there is none.
pub async fn nap_until(time: Option<i64>) {
    let Some(time) = time else { return std::future::pending().await };
    let left = u64::try_from(time - clock::now_millis()).unwrap_or_default();
    tokio::time::sleep(Duration::from_millis(left + 1).min(LONGEST_SLEEP)).await;
}

impl Conditions for Jobs {
    fn is_spent(&self, agent: &str) -> bool {
        self.usage.spent_until(agent).is_some()
    }

    fn is_available(&self, lane: &Lane) -> bool {
        let agent = self.conversations.get(&lane.conversation).filter(|agent| agent.is_live());
        let is_free = agent.map_or(lane.kind.is_own(), |agent| {
            agent.read(|record| {
                let it = &record.conversation;
                let is_at_rest = matches!(it.state, AgentState::Idle | AgentState::Done);
                lane.kind == Kind::Unattended || (is_at_rest && it.open_attempts().next().is_none())
            })
        });
        is_free && !self.has_lost_task(lane)
    }

    fn runs_unattended(&self, agent: &str) -> bool {
        !self.memory().terminal_only.contains(agent)
    }

    fn new_id(&self) -> String {
        new_id()
    }
}

impl Jobs {
    pub(super) fn has_lost_task(&self, lane: &Lane) -> bool {
        !lane.task.is_empty() && self.usable_task(&lane.task).is_none()
    }

    pub(super) async fn dispatch(self) {
        let outside = select_all([
            self.conversations.watch().subscribe().map(drop).boxed(),
            self.tasks.watch().subscribe().map(drop).boxed(),
            self.tasks.projects().watch().subscribe().map(drop).boxed(),
        ]);
        // A burst of changes is one pass.
        let mut outside = outside.ready_chunks(1024);
        let (mut changed, mut quotas) = (self.0.changed.subscribe(), self.usage.changes());
        loop {
            let projects: Vec<String> = self.0.graphs.lock().await.keys().cloned().collect();
            let mut resets = Vec::new();
            for project in &projects {
                resets.extend(self.tend(project).await);
            }
            tokio::select! {
                _ = changed.changed() => {}
                _ = outside.next(), if !projects.is_empty() => {}
                Ok(()) = quotas.changed() => {}
                () = nap_until(resets.into_iter().min()) => {}
            }
        }
    }

    /// Returns when a quota that its jobs wait for is reset.
    async fn tend(&self, project: &str) -> Option<i64> {
        if self.tasks.projects().name_of(project).is_none() {
            self.forget(project).await;
            return None;
        }
        let is_due = |graph: &Graph| !self.is_halted() && graph.can_dispatch(self);
        let is_due = self.read(project, is_due).await;
        if is_due {
            let manifests = self.harnesses.all().await;
            let terminal_only =
                manifests.iter().filter(|it| it.headless.is_none() && it.chat.is_none());
            self.memory().terminal_only = terminal_only.map(|it| it.name.clone()).collect();
        }
        self.record(project, |graph| {
            let lost = graph.lanes().filter(|lane| self.has_lost_task(lane));
            for id in lost.map(|lane| lane.id.clone()).collect::<Vec<_>>() {
                // One that has a job goes once its run or its check is over.
                let _ = graph.remove_lane(&id);
            }
            graph.free_stranded(|lane| {
                self.conversations.get(&lane.conversation).is_some_and(|agent| agent.is_live())
            });
            if is_due && !self.is_halted() {
                graph.dispatch(self);
            }
        })
        .await;
        self.read(project, |graph| {
            for run in graph.lanes().filter_map(|lane| lane.run.as_ref()) {
                self.follow(&run.id, || self.clone().run(project.to_owned(), run.id.clone()));
            }
            for (job, check) in graph.checking().filter_map(|job| Some((job, job.check.as_ref()?)))
            {
                self.follow(check.id(), || self.clone().check(job.clone(), check.clone()));
            }
            self.publish_dispatcher(graph);
            graph.wanted_agents().into_iter().filter_map(|it| self.usage.spent_until(it)).min()
        })
        .await
    }

    /// Unless that run or check has a task already.
    fn follow<Work>(&self, id: &str, work: impl FnOnce() -> Work)
    where
        Work: Future<Output = ()> + Send + 'static,
    {
        if self.memory().followed.insert(id.to_owned()) {
            let (jobs, id, work) = (self.clone(), id.to_owned(), work());
            tokio::spawn(async move {
                work.await;
                jobs.memory().followed.remove(&id);
            });
        }
    }

    /// A project can be removed only when it has no task, and so no lane.
    async fn forget(&self, project: &str) {
        let Some(graph) = self.0.graphs.lock().await.remove(project) else { return };
        self.0.list.put_all(graph.jobs().map(|job| (&*job.id, None)));
        self.0.alerts.put_all(graph.alerting().map(|job| (&*job.id, None)));
        self.0.dispatchers.remove(project);
        self.0.changed.send_replace(());
        if let Err(problem) = records::forget(&self.store, project).await {
            tracing::warn!(project, "cannot forget its jobs: {problem}");
        }
    }
}
