//! Who is told of a failed landing or a conflict: the task's agent, or else the waiting list. A job
//! deals with its own failures.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use lumbridge_api::v1::{self, LandingFault, WaitingKind};
use lumbridge_core::Problem;
use lumbridge_core::access::Principal;

use super::Landings;
use super::record::{Fault, Record};
use crate::conversations::{Agent, close_item};
use crate::store::{Receipt, problem};
use crate::waiting::{self, Answer};

const RETRY: &str = "retry";

impl Landings {
    /// Gives the conversation that took it.
    pub(super) async fn tell_agent(
        &self,
        record: &Record,
        output: Option<String>,
    ) -> Option<String> {
        let is_its_doing =
            matches!(record.fault, Some(Fault::Conflict { .. } | Fault::Tests { .. }));
        if !is_its_doing || !record.job_id.is_empty() {
            return None;
        }
        let agent = self.conversations.find(&Principal::OWNER, &record.task_id).ok();
        let agent = agent.filter(|agent| agent.is_live())?;
        let landing = v1::Landing { output: output.unwrap_or_default(), ..record.describe(false) };
        let identity = v1::GetLandingRequest { landing: record.id.clone(), ..Default::default() };
        let landings = self.clone();
        let send = async move |receipt| landings.prompt(agent, landing.feedback(), receipt).await;
        let sent = self.store.once(&format!("return landing {}", record.id), &identity, send).await;
        sent.ok().map(|accepted| accepted.conversation_id)
    }

    async fn prompt(
        &self,
        agent: Arc<Agent>,
        text: String,
        receipt: Receipt,
    ) -> Result<v1::PromptAccepted, Problem> {
        let content = Some(v1::PromptContent { text, ..Default::default() });
        let request = v1::SendPromptRequest { content, ..Default::default() };
        self.conversations.send(agent, request, receipt).await
    }

    /// Its receipt is the prompt's own.
    pub(super) async fn ask_to_resolve(
        &self,
        request: v1::ResolveConflictsRequest,
        receipt: Receipt,
    ) -> Result<v1::PromptAccepted, Problem> {
        let task = self.tasks.find(&request.task)?;
        let text = super::resolving::request_to_resolve(&task, &self.tasks.list())?;
        let named = Some(&request.conversation).filter(|it| !it.is_empty()).unwrap_or(&task.id);
        self.prompt(self.conversations.find(&Principal::OWNER, named)?, text, receipt).await
    }
}

fn item(record: &Record, task: &v1::Task) -> v1::WaitingItem {
    let landing = record.describe(false);
    let title = match landing.fault() {
        LandingFault::Push => format!("Not pushed: {}", landing.summary),
        _ => format!("Not landed: {}", landing.summary),
    };
    let detail = match &record.fault {
        Some(Fault::Tests { excerpt, .. }) => {
            format!("{excerpt}\n\n`lumbridge landing show {}` has more", record.id)
        }
        _ => landing.hint,
    };
    v1::WaitingItem {
        id: landing.id,
        kind: WaitingKind::LandingFailed.into(),
        title,
        detail,
        host_id: landing.host_id,
        host: landing.host,
        source: task.name.clone(),
        task_id: landing.task_id,
        project_id: landing.project_id,
        workspace_id: task.workspace_id.clone(),
        at: landing.ended_at.unwrap_or_default() * 1000,
        options: waiting::options(&[
            (RETRY, "Land again"),
            (lumbridge_api::agents::DISMISS, "Dismiss"),
        ]),
        ..Default::default()
    }
}

#[tonic::async_trait]
impl waiting::Source for Landings {
    /// A task's next landing takes the place of its last.
    fn items(&self) -> Vec<v1::WaitingItem> {
        let (tasks, mut seen) = (self.tasks.watch().items(), HashSet::new());
        let needs_user = |record: &&Record| match record.fault {
            _ if record.dismissed || !record.returned_to.is_empty() => false,
            Some(Fault::Push(_)) => true,
            Some(_) => record.job_id.is_empty(),
            None => false,
        };
        let with_task = |record: &Record| {
            let task = tasks.iter().find(|task| task.id == record.task_id && !task.archived)?;
            Some(item(record, task))
        };
        let state = self.state.borrow();
        let latest = state.records.iter().rev().filter(|it| seen.insert(it.task_id.clone()));
        latest.filter(needs_user).filter_map(with_task).collect()
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        let next = async |mut state: tokio::sync::watch::Receiver<_>| {
            state.changed().await.ok().map(|()| ((), state))
        };
        futures_util::stream::unfold(self.state.subscribe(), next).boxed()
    }

    async fn answer(
        &self,
        item: &v1::WaitingItem,
        answer: Answer,
        receipt: &Receipt,
    ) -> Result<bool, Problem> {
        let retries = matches!(answer, Answer::Option(option) if option == RETRY);
        let Some(record) = self.state.borrow().get(&item.id).cloned() else { return Ok(false) };
        if retries {
            let request = v1::LandTaskRequest {
                task: record.task_id.clone(),
                strategy: record.describe(false).strategy,
                push: Some(record.push),
                onto: record.base_ref.clone(),
                message: record.message.clone(),
                committed_only: record.committed_only,
                ..Default::default()
            };
            self.queue_task(request, Default::default(), None).await?;
        }
        let _changing = self.changing.lock().await;
        self.put(Record { dismissed: true, ..record }, None).await?;
        let outcome = if retries { "it was queued again" } else { "it was dismissed" };
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        close_item(&mut transaction, &item.id, outcome).await?;
        receipt.record(&mut transaction, &v1::AnswerWaitingResponse {}).await?;
        transaction.commit().await.map_err(problem).map(|()| true)
    }
}
