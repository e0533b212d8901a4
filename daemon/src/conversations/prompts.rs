//! Sending prompts, and finding and changing their attempts.

use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_conversation::{Attempt, AttemptState, NewAttempt, Prompt};
use lumbridge_core::access::Principal;
use lumbridge_core::{AttemptId, Problem, lookup};

use super::edit::Edit;
use super::{Agent, Conversations, describe, record, transcript};
use crate::store::Receipt;

/// What can be done to an attempt.
pub enum PromptChange {
    Edit(Prompt),
    Move(usize),
    Withdraw,
    Cancel,
    Abandon,
    /// With nothing, the same prompt.
    Resend(Option<Prompt>),
}

impl Conversations {
    pub async fn send(
        &self,
        agent: Arc<Agent>,
        request: v1::SendPromptRequest,
        receipt: Receipt,
    ) -> Result<v1::PromptAccepted, Problem> {
        agent.require_attended()?;
        let prompt = self.prompt(&agent.id, request.content.unwrap_or_default())?;
        let new = NewAttempt::new(AttemptId::generate(), prompt)?;
        self.store.require_space()?;
        let accepted = accepted(&agent, new.id());
        let mut edit = self.edit(&agent).await?;
        edit.apply(|conversation, effects| conversation.accept(new, effects))?;
        edit.clear_draft = request.clear_draft;
        edit.answer(&receipt, accepted).await
    }

    /// Returns the edit to commit, and the new attempt if there is one, or else the same.
    pub async fn change_attempt(
        &self,
        agent: &Arc<Agent>,
        id: &AttemptId,
        change: PromptChange,
    ) -> Result<(Edit, AttemptId), Problem> {
        let mut edit = self.edit(agent).await?;
        // Read under the lock, since it may have been dispatched since it was found.
        let (_, old) = self.find_attempt(&Principal::OWNER, id.as_str()).await?;
        let (new_id, conversation) = (AttemptId::generate(), &mut edit.record.conversation);
        let (effects, new) = (&mut edit.effects, |prompt| NewAttempt::new(new_id.clone(), prompt));
        let makes_one = matches!(change, PromptChange::Edit(_) | PromptChange::Resend(_));
        if makes_one {
            agent.require_attended()?;
        }
        match change {
            PromptChange::Edit(prompt) => conversation.edit(&old, new(prompt)?, effects),
            PromptChange::Move(position) => conversation.move_to(&old, position),
            PromptChange::Withdraw => conversation.withdraw(&old, effects),
            PromptChange::Cancel => conversation.cancel(&old, effects),
            PromptChange::Abandon => conversation.abandon(&old, effects),
            PromptChange::Resend(Some(prompt)) => conversation.resend(&old, new(prompt)?, effects),
            PromptChange::Resend(None) => {
                old.require_dispatched()?;
                let prompt = self.content(agent, &old).await?.ok_or_else(|| {
                    Problem::refused(format!("the text of prompt {id} can no longer be read"))
                        .hint(format!("give it again: `lumbridge prompt resend {id} TEXT`"))
                })?;
                conversation.resend(&old, new(prompt)?, effects)
            }
        }?;
        Ok((edit, if makes_one { new_id } else { old.id }))
    }

    pub(super) async fn change(
        &self,
        caller: Principal,
        request: v1::ChangePromptRequest,
        receipt: Receipt,
    ) -> Result<v1::PromptAccepted, Problem> {
        let (agent, old) = self.find_attempt(&caller, &request.attempt).await?;
        let given = request.content.clone().map(|content| self.prompt(&agent.id, content));
        let mut given = given.transpose()?;
        self.refuse_secrets(&agent, given.as_ref().map_or("", |prompt| &prompt.text))?;
        if let Some(prompt) = given.as_mut().filter(|_| request.keep_attachments) {
            let before = self.content(&agent, &old).await?.unwrap_or_default();
            // Those of a prompt that holds the queue are what is wrong with it.
            let is_sound = old.state != AttemptState::PayloadUnavailable;
            prompt.attachments.extend(before.attachments.into_iter().filter(|_| is_sound));
        }
        let change = match request.change() {
            v1::PromptChange::Edit => PromptChange::Edit(given.unwrap_or_default()),
            v1::PromptChange::Move => PromptChange::Move(request.position as usize),
            v1::PromptChange::Withdraw => PromptChange::Withdraw,
            v1::PromptChange::Cancel => PromptChange::Cancel,
            v1::PromptChange::Abandon => PromptChange::Abandon,
            v1::PromptChange::Resend => PromptChange::Resend(given),
            v1::PromptChange::Unspecified => {
                return Err(Problem::invalid("no change is named").hint("set `change`"));
            }
        };
        let (edit, id) = self.change_attempt(&agent, &old.id, change).await?;
        edit.answer(&receipt, accepted(&agent, &id)).await
    }

    /// By id or id prefix.
    pub(super) async fn find_attempt(
        &self,
        caller: &Principal,
        query: &str,
    ) -> Result<(Arc<Agent>, Attempt), Problem> {
        let agents = self.visible(caller);
        let stored = record::attempts_with_prefix(self.store.pool(), query).await?;
        let with_agent = |(conversation, attempt): (String, Attempt)| {
            let agent = agents.iter().find(|agent| agent.id.as_str() == conversation)?;
            Some(Candidate(agent.clone(), attempt))
        };
        let candidates: Vec<Candidate> = stored.into_iter().filter_map(with_agent).collect();
        let Candidate(agent, attempt) = lookup::find(candidates.iter(), query)?;
        Ok((agent.clone(), attempt.clone()))
    }

    /// From the queue before its dispatch, and from the transcript after.
    pub(super) async fn content(
        &self,
        agent: &Agent,
        attempt: &Attempt,
    ) -> Result<Option<Prompt>, Problem> {
        match attempt.entry {
            Some(entry) => transcript::sent(self.store.pool(), &agent.id, entry).await,
            None => record::load_payload(self.store.pool(), &attempt.id).await,
        }
    }
}

fn accepted(agent: &Agent, attempt: &AttemptId) -> v1::PromptAccepted {
    let (attempt_id, conversation_id) = (attempt.to_string(), agent.id.to_string());
    v1::PromptAccepted { attempt_id, conversation_id, held: String::new() }
}

/// With the place in the queue and the delay of those that are still open.
pub fn describe_attempts(agent: &Agent, attempts: &[Attempt]) -> Vec<v1::PromptAttempt> {
    let v1::Conversation { current, queue, .. } = agent.describe();
    let describe = |attempt: &Attempt| {
        let open = current.iter().chain(&queue).find(|open| open.id == attempt.id.as_str());
        open.cloned().unwrap_or_else(|| describe::attempt(&agent.id, attempt))
    };
    attempts.iter().map(describe).collect()
}

struct Candidate(Arc<Agent>, Attempt);

impl lookup::Named for Candidate {
    const KIND: &'static str = "prompt";
    const LIST_COMMAND: &'static str = "lumbridge prompt ls C";

    fn id(&self) -> &str {
        self.1.id.as_str()
    }

    fn name(&self) -> &str {
        &self.1.summary
    }
}
