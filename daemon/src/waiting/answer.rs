//! Passes an answer to the item's owner, which takes only the first.

use std::sync::Arc;

use lumbridge_api::agents;
use lumbridge_api::v1::answer_waiting_request::Answer;
use lumbridge_api::v1::{self, WaitingKind};
use lumbridge_conversation::Reply;
use lumbridge_core::access::Principal;
use lumbridge_core::{AttemptId, Problem, ProblemKind, lookup};

use super::{Source, Waiting, items};
use crate::conversations::{PromptChange, close_item};
use crate::store::{Receipt, problem};

pub const SCRIPT_DISMISSED: &str = "the failure was dismissed";

impl Waiting {
    pub(super) async fn answer(
        self,
        request: v1::AnswerWaitingRequest,
        receipt: Receipt,
    ) -> Result<v1::AnswerWaitingResponse, Problem> {
        let reply = match request.answer {
            Some(Answer::Allow(true)) => Reply::Allow,
            Some(Answer::Allow(false)) => Reply::Deny,
            Some(Answer::Option(option)) => Reply::Option(option),
            Some(Answer::Text(text)) => Reply::Text(text),
            None => {
                return Err(Problem::invalid("no answer is given")
                    .hint("give --allow, --deny, --option or some text"));
            }
        };
        let item = self.find(&request.item).await?;
        match self.pass_on(&item, &reply, &receipt).await {
            Ok(true) => Ok(v1::AnswerWaitingResponse {}),
            // Another answer may have got there since the item was found.
            Ok(false) => Err(self.late(&item.id).await?.unwrap_or_else(|| came_late("it is gone"))),
            Err(refusal) => Err(self.late(&item.id).await?.unwrap_or(refusal)),
        }
    }

    /// Only by its own id. An agent's name could come to mean a question that the user has not seen.
    async fn find(&self, query: &str) -> Result<v1::WaitingItem, Problem> {
        let items = self.list().items;
        match lookup::find(items.iter(), query) {
            Err(missing) if missing.kind == ProblemKind::NotFound => {
                Err(self.late(query).await?.unwrap_or(missing))
            }
            found => found.cloned(),
        }
    }

    /// What to tell someone who answers an item that has left the list.
    async fn late(&self, prefix: &str) -> Result<Option<Problem>, Problem> {
        let query = sqlx::query_scalar(
            "SELECT outcome FROM waiting_items
             WHERE id >= ?1 AND id < ?1 || '~' AND outcome IS NOT NULL LIMIT 2",
        );
        let outcomes: Vec<String> =
            query.bind(prefix).fetch_all(self.store.pool()).await.map_err(problem)?;
        Ok(<[String; 1]>::try_from(outcomes).ok().map(|[outcome]| came_late(&outcome)))
    }

    /// Returns false if the owner no longer has it.
    async fn pass_on(
        &self,
        item: &v1::WaitingItem,
        reply: &Reply,
        receipt: &Receipt,
    ) -> Result<bool, Problem> {
        let has_it = |source: &Arc<dyn Source>| source.items().iter().any(|it| it.id == item.id);
        if let Some(source) = self.sources().into_iter().find(has_it) {
            let answered = source.answer(item, super::Answer::to(item, reply)?, receipt).await?;
            if answered {
                let mut connection = self.store.pool().acquire().await.map_err(problem)?;
                // It only words the refusal of a late answer.
                let _ = close_item(&mut connection, &item.id, "it was answered").await;
            }
            return Ok(answered);
        }
        let (conversations, response) = (&self.conversations, v1::AnswerWaitingResponse {});
        let agent = || conversations.find(&Principal::OWNER, &item.conversation_id);
        let chosen =
            || reply.choose(&items::choices_of(item.kind())).map(|choice| choice.id.clone());
        let edit = match item.kind() {
            WaitingKind::Approval | WaitingKind::Question => {
                let mut edit = conversations.edit(&agent()?).await?;
                edit.apply(|it, effects| it.answer(&item.id, reply, effects))?.then_some(edit)
            }
            WaitingKind::Finished => {
                chosen()?;
                let mut edit = conversations.edit(&agent()?).await?;
                edit.apply(|it, effects| it.mark_seen(&item.id, "it was dismissed", effects))
                    .then_some(edit)
            }
            WaitingKind::OutcomeUnknown | WaitingKind::PayloadUnavailable => {
                let change = match chosen()?.as_str() {
                    agents::ABANDON => PromptChange::Abandon,
                    agents::RESEND => PromptChange::Resend(None),
                    _ => PromptChange::Withdraw,
                };
                let (attempt, agent) = (AttemptId::stored(&item.id), agent()?);
                let (edit, _) = conversations.change_attempt(&agent, &attempt, change).await?;
                // Any attempt can be resent, but as an answer only while it holds the queue.
                agent
                    .read(|it| it.conversation.holder().is_some_and(|it| it.id == attempt))
                    .then_some(edit)
            }
            WaitingKind::ScriptFailed | WaitingKind::Warning => {
                chosen()?;
                let mut transaction = self.store.pool().begin().await.map_err(problem)?;
                close_item(&mut transaction, &item.id, SCRIPT_DISMISSED).await?;
                receipt.record(&mut transaction, &response).await?;
                transaction.commit().await.map_err(problem)?;
                self.attention.send_modify(|it| _ = it.dismissed.insert(item.id.clone()));
                return Ok(true);
            }
            // It has left its source.
            _ => None,
        };
        let Some(edit) = edit else { return Ok(false) };
        edit.answer(receipt, response).await.map(|_| true)
    }
}

fn came_late(outcome: &str) -> Problem {
    Problem::refused(format!("this answer came too late: {outcome}"))
        .hint("`lumbridge waiting` lists what still waits")
}
