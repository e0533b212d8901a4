//! Jobs that need the user, in the waiting list.

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use lumbridge_api::{LOCAL_HOST, agents, v1};
use lumbridge_core::Problem;
use lumbridge_jobs::{Graph, Job, State};

use super::{Jobs, new_id};
use crate::store::Receipt;
use crate::waiting::{self, Answer, Source};

/// The rest are listed as these are answered.
const LISTED: usize = 100;
const RETRY: &str = "requeue";

impl Jobs {
    pub(super) fn alert(&self, job: &Job) -> Option<v1::WaitingItem> {
        let run = job.is_alerting.then(|| job.runs.last().cloned().unwrap_or_default())?;
        let (what, retry) = match job.state {
            State::Done => ("Not landed", "Land again"),
            State::Failed => ("Failed", "Requeue"),
            _ => ("Blocked", "Requeue"),
        };
        Some(v1::WaitingItem {
            id: job.alert_id(),
            kind: v1::WaitingKind::JobBlocked.into(),
            title: format!("{what}: {}", job.reason),
            detail: format!("`lumbridge job show {}` has its runs and its branch.", job.id),
            host_id: self.store.host_id().to_string(),
            host: LOCAL_HOST.into(),
            source: job.title.clone(),
            conversation_id: run.conversation,
            task_id: run.task,
            project_id: job.project.clone(),
            at: job.changed_at,
            options: waiting::options(&[(RETRY, retry), (agents::DISMISS, "Dismiss")]),
            takes_text: job.state.is_stuck(),
            ..Default::default()
        })
    }
}

#[tonic::async_trait]
impl Source for Jobs {
    fn items(&self) -> Vec<v1::WaitingItem> {
        self.0.alerts.read(|items| items.take(LISTED).cloned().collect())
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        self.0.alerts.subscribe().map(drop).boxed()
    }

    /// Text requeues the job, with that as a note.
    async fn answer(
        &self,
        item: &v1::WaitingItem,
        answer: Answer,
        receipt: &Receipt,
    ) -> Result<bool, Problem> {
        let find = |graph: &Graph| graph.alerting().find(|job| job.alert_id() == item.id).cloned();
        let Some(job) = self.read(&item.project_id, find).await else { return Ok(false) };
        let change = |graph: &mut Graph| {
            match answer {
                Answer::Text(note) => graph.requeue(&job.id, &note, new_id())?,
                Answer::Option(option) if option != RETRY => graph.dismiss(&job.id),
                Answer::Option(_) if job.state == State::Done => graph.land(&job.id, new_id())?,
                Answer::Option(_) => graph.requeue(&job.id, "", new_id())?,
            }
            Ok(v1::AnswerWaitingResponse {})
        };
        self.edit(&job.project, Some(receipt), change).await.map(|_| true)
    }
}
