//! Agents that work for the dispatcher or a gate, with nobody there to answer them.

use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_conversation::{Attempt, AttemptState, NewAttempt, Prompt, QuestionKind, Reply};
use lumbridge_core::access::Role;
use lumbridge_core::{AttemptId, ConversationId, Problem, RequestId};

use super::edit::Edit;
use super::{Agent, Conversations, Record, record};
use crate::sessions::CallerEnv;

/// What only the runtime can choose of a new agent.
pub struct Commission {
    pub id: ConversationId,
    /// Nothing leaves it to the request.
    pub role: Option<Role>,
    pub unattended: bool,
}

impl Commission {
    pub fn for_a_person() -> Self {
        Self { id: ConversationId::generate(), role: None, unattended: false }
    }
}

impl Conversations {
    /// Once for each request id. An unattended agent is sandboxed unless the request says
    /// otherwise, and a chat if its harness has no headless form.
    pub async fn start_for(
        &self,
        mut request: v1::StartAgentRequest,
        commission: Commission,
    ) -> Result<v1::StartAgentResponse, Problem> {
        let identity = v1::GetConversationRequest { conversation: request.request_id.clone() };
        if commission.unattended {
            request.sandbox.get_or_insert(true);
            request.chat = !self.drivers()?.headless.runs(&request.harness).await;
        }
        let conversations = self.clone();
        let work = async move |receipt| conversations.start(request, commission, receipt).await;
        self.store.once(&identity.conversation, &identity, work).await
    }

    /// Runs an agent that has ended again. An unattended one remembers nothing.
    pub async fn start_again(
        &self,
        agent: Arc<Agent>,
        caller_env: CallerEnv,
    ) -> Result<(), Problem> {
        let conversations = self.clone();
        let work = async move |receipt| conversations.relaunch(agent, caller_env, receipt).await;
        let request = v1::ResumeAgentRequest::default();
        self.store.once(RequestId::generate().as_str(), &request, work).await.map(drop)
    }

    /// By its whole id, even if its first launch is not yet confirmed.
    pub fn get(&self, id: &str) -> Option<Arc<Agent>> {
        self.all().into_iter().find(|agent| agent.id.as_str() == id)
    }

    pub async fn attempt(&self, id: &AttemptId) -> Result<Option<Attempt>, Problem> {
        let stored = record::attempts_with_prefix(self.store.pool(), id.as_str()).await?;
        Ok(stored.into_iter().map(|(_, attempt)| attempt).find(|attempt| attempt.id == *id))
    }

    /// Queues a prompt, unless there is or was an attempt with this id.
    pub async fn send_once(
        &self,
        agent: &Arc<Agent>,
        id: &AttemptId,
        text: String,
    ) -> Result<(), Problem> {
        let new = NewAttempt::new(id.clone(), Prompt { text, attachments: Vec::new() })?;
        let mut edit = self.edit(agent).await?;
        if self.attempt(id).await?.is_some() {
            return Ok(());
        }
        edit.record.hushed = false;
        edit.apply(|conversation, effects| conversation.accept(new, effects))?;
        edit.commit().await
    }

    /// Returns once it is over, or still queued for an agent that has ended.
    pub async fn attempt_ended(&self, agent: &Agent, id: &AttemptId) -> Result<Attempt, Problem> {
        let is_open = |it: &Attempt| {
            it.id == *id && matches!(it.state, AttemptState::Queued | AttemptState::Active)
        };
        let is_over = |record: &Record| {
            !record.conversation.live || !record.conversation.open_attempts().any(is_open)
        };
        // The agent holds the sender, so the wait cannot fail.
        drop(agent.record.subscribe().wait_for(is_over).await);
        self.attempt(id).await?.ok_or_else(|| agent.removed())
    }

    /// Keeps the end of the present turn off the waiting list, since its job says what came of it.
    pub async fn hush(&self, agent: &Arc<Agent>, hushed: bool) -> Result<(), Problem> {
        let mut edit = self.edit(agent).await?;
        edit.record.hushed |= hushed;
        edit.attend();
        edit.record.hushed = hushed;
        edit.commit().await
    }

    /// Ends its process tree. Its conversation ends a moment later.
    pub async fn end_agent(&self, agent: &Agent) -> Result<(), Problem> {
        match self.sessions.get(agent.read(|record| record.run.session.clone()).as_str()) {
            Some(session) => self.sessions.end(&session).await,
            None => Ok(()),
        }
    }

    pub fn live_unattended(&self) -> Vec<Arc<Agent>> {
        let is_one = |record: &Record| record.agent.unattended && record.conversation.live;
        self.all().into_iter().filter(|agent| agent.read(is_one)).collect()
    }
}

impl Agent {
    /// A person's prompt would wait for the next run, and so run in another job's tree.
    pub(super) fn require_attended(&self) -> Result<(), Problem> {
        if !self.read(|record| record.agent.unattended) {
            return Ok(());
        }
        Err(Problem::refused(format!("{} runs unattended, and takes only jobs", self.label()))
            .hint("add a job, or requeue one with --note; `job run --visible` gives agents that you can talk to"))
    }
}

impl Edit {
    /// Does for an unattended agent what its user would, before anyone is asked. Only a sandbox
    /// makes it safe to allow what it asks, so without one that is left to the waiting list.
    pub(super) fn attend(&mut self) {
        let Record { agent, conversation, hushed, run, .. } = &mut self.record;
        let effects = &mut self.effects;
        if agent.unattended || *hushed {
            for finished in conversation.unseen.clone() {
                conversation.mark_seen(&finished.id, "its job has the outcome", effects);
            }
        }
        if !agent.unattended {
            return;
        }
        // Nobody is to resume it.
        run.lost = false;
        for open in conversation.questions.clone() {
            if open.question.kind == QuestionKind::Approval && agent.sandbox == Some(true) {
                // One with no such answer stays open.
                let _ = conversation.answer(&open.id, &Reply::Allow, effects);
            }
        }
        if let Some(unknown) = conversation.current.clone().filter(|_| !conversation.live) {
            let _ = conversation.abandon(&unknown, effects);
        }
    }
}
