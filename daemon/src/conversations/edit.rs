//! The one way that a conversation changes: on a copy, which is committed and only then shown to
//! clients and acted on by the driver.

use std::sync::Arc;

use lumbridge_conversation::{Action, Conversation, Effect, Effects, Order};
use lumbridge_core::Problem;
use prost::Message;
use sqlx::SqliteConnection;
use tokio::sync::OwnedMutexGuard;

use super::record::{self, Record};
use super::{Agent, Conversations, drafts, transcript};
use crate::clock;
use crate::store::{Receipt, problem};

/// Dropping it changes nothing.
pub struct Edit {
    pub record: Record,
    pub effects: Effects,
    pub cursor: Option<Vec<u8>>,
    pub clear_draft: bool,

    /// The request whose receipt is withdrawn.
    pub forget_request: Option<String>,
    conversations: Conversations,
    agent: Arc<Agent>,
    _editing: OwnedMutexGuard<()>,
}

impl Conversations {
    pub async fn edit(&self, agent: &Arc<Agent>) -> Result<Edit, Problem> {
        let editing = agent.editing.clone().lock_owned().await;
        let record = agent.read(Record::clone);
        if record.removed {
            return Err(agent.removed());
        }
        Ok(Edit {
            record,
            effects: Effects::at(clock::now_millis()),
            cursor: None,
            clear_draft: false,
            forget_request: None,
            conversations: self.clone(),
            agent: agent.clone(),
            _editing: editing,
        })
    }
}

impl Edit {
    pub fn apply<T>(&mut self, change: impl FnOnce(&mut Conversation, &mut Effects) -> T) -> T {
        change(&mut self.record.conversation, &mut self.effects)
    }

    /// Whether it stops work or frees space, so that on a full disk it may use the reserve.
    fn is_essential(&self) -> bool {
        let stops =
            |effect: &Effect| matches!(effect, Effect::Order(Order { action: Action::Cancel, .. }));
        let ends = self.agent.is_live() && !self.record.conversation.live;
        self.record.removed || ends || self.effects.list.iter().any(stops)
    }

    /// Goes on to its end even if the caller leaves, so that memory never falls behind the disk.
    pub async fn commit(self) -> Result<(), Problem> {
        let is_durable = self.is_durable();
        let commit = async move {
            if is_durable {
                return self.commit_with(None::<(_, &())>).await;
            }
            self.show();
            Ok(())
        };
        tokio::spawn(commit).await.map_err(Problem::internal)?
    }

    /// For the work of `Store::once`, which is never cut short.
    pub async fn answer<R: Message>(self, receipt: &Receipt, response: R) -> Result<R, Problem> {
        self.commit_with(Some((receipt, &response))).await.map(|()| response)
    }

    /// Readiness alone is not stored, and comes and goes as the user types.
    fn is_durable(&self) -> bool {
        let mut before = self.agent.read(Record::clone);
        before.conversation.ready = self.record.conversation.ready;
        before != self.record || self.cursor.is_some() || !self.effects.list.is_empty()
    }

    async fn commit_with(
        mut self,
        receipt: Option<(&Receipt, &impl Message)>,
    ) -> Result<(), Problem> {
        let changes_transcript = |effect: &Effect| matches!(effect, Effect::Transcript(..));
        self.record.revision += u64::from(self.effects.list.iter().any(changes_transcript));
        let store = &self.conversations.store;
        let write = || async {
            let mut transaction = store.pool().begin().await.map_err(problem)?;
            self.write(&mut transaction).await?;
            if let Some((receipt, response)) = receipt {
                receipt.record(&mut transaction, response).await?;
            }
            transaction.commit().await.map_err(problem)
        };
        if self.is_essential() { store.essential(write).await } else { write().await }?;
        self.show();
        Ok(())
    }

    async fn write(&self, transaction: &mut SqliteConnection) -> Result<(), Problem> {
        let id = &self.agent.id;
        if let Some(request_id) = &self.forget_request {
            Receipt::forget(transaction, request_id).await?;
        }
        if self.clear_draft {
            drafts::clear(transaction, id).await?;
        }
        if self.record.removed {
            record::delete(transaction, id.as_str()).await?;
        } else {
            self.record.save(transaction, id, self.conversations.store.host_id()).await?;
            let mask = self.conversations.sessions.mask_of(self.record.run.session.as_str());
            transcript::write(transaction, id, self.record.revision, &self.effects, &mask).await?;
        }
        if let Some(cursor) = &self.cursor {
            record::save_cursor(transaction, id, cursor).await?;
        }
        for effect in &self.effects.list {
            match effect {
                Effect::Attempt(attempt) => record::save_attempt(transaction, id, attempt).await?,
                Effect::KeepPayload(attempt, prompt) => {
                    record::save_payload(transaction, attempt, Some(prompt)).await?;
                }
                Effect::DropPayload(attempt) => {
                    record::save_payload(transaction, attempt, None).await?;
                }
                Effect::Closed { item, outcome } => {
                    record::close_item(transaction, item, outcome).await?;
                }
                Effect::Transcript(..) | Effect::Order(_) => {}
            }
        }
        Ok(())
    }

    /// Without a commit, for what a new runtime can work out again.
    pub(super) fn show(self) {
        let agent = &self.agent;
        agent.record.send_replace(self.record);
        for effect in self.effects.list {
            if let Effect::Order(order) = effect {
                agent.touch();
                // With no driver yet, the order waits in the outbox for its attachment.
                agent.passing().orders.iter().for_each(|orders| _ = orders.send(order.clone()));
            }
        }
        agent.publish();
    }
}
