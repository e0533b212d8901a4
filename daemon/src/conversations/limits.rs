//! A conversation's account: launching under its profile, and tending a queue that is parked at its
//! limit. The decisions are the conversation's own.

use std::sync::Arc;
use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_conversation::{Conversation, Limit, NewAttempt, QuotaWindow};
use lumbridge_core::{AttemptId, Problem};

use super::edit::Edit;
use super::{Agent, Conversations, LaunchPlan, Launching};
use crate::clock;
use crate::store::Receipt;

/// Timers stand still while the machine sleeps, so a parked queue looks at the clock this often.
const LOOK_AT_CLOCK: Duration = Duration::from_secs(30);

/// How long until there may be something to do. Nothing unless the queue is parked.
pub(super) fn next_look(conversation: &Conversation) -> Option<Duration> {
    let left = conversation.limit.as_ref()?.until.saturating_sub(clock::now_millis());
    let left = if conversation.due_again().is_some() { 0 } else { left.max(0) };
    Some(Duration::from_millis(left as u64).min(LOOK_AT_CLOCK))
}

pub fn describe_limit(limit: &Limit) -> v1::AgentLimit {
    let Limit { since, resets_at, until, refused, .. } = *limit;
    v1::AgentLimit { since, resets_at, until, refused, detail: limit.detail.clone() }
}

impl Conversations {
    pub(super) async fn plan_under_profile(
        &self,
        launching: &mut Launching,
    ) -> Result<LaunchPlan, Problem> {
        let (agent, driver) = (&launching.agent, self.driver(&launching.agent)?);
        if agent.command.is_some() && !agent.profile.is_empty() {
            return Err(Problem::invalid("a profile belongs to a harness, and a command is none")
                .hint("leave out --profile, or write a manifest for the command"));
        } else if agent.command.is_some() {
            return driver.plan(launching).await;
        }
        let (profile, manifest, folder) = self
            .profiles
            .for_launch(&agent.harness, agent.profile(), &launching.caller_env)
            .await?;
        launching.agent.account_folder = folder;
        // The agent's own settings are then looked for in the profile's folder.
        launching.caller_env.extend(profile.variables(&manifest));
        let mut plan = driver.plan(launching).await?;
        profile.apply(&manifest, &mut plan.env);
        Ok(plan)
    }

    async fn resend_if_chosen(&self, agent: &Agent, edit: &mut Edit) -> Result<(), Problem> {
        if let Some(old) = edit.record.conversation.due_again() {
            let prompt = self.content(agent, old).await?;
            let new = prompt.and_then(|it| NewAttempt::new(AttemptId::generate(), it).ok());
            edit.apply(|conversation, effects| conversation.resend_after_limit(new, effects));
        }
        Ok(())
    }

    pub(super) async fn tend_limit(&self, agent: &Arc<Agent>) -> Result<(), Problem> {
        let mut edit = self.edit(agent).await?;
        self.resend_if_chosen(agent, &mut edit).await?;
        edit.apply(Conversation::wake);
        edit.commit().await
    }

    /// Parks the queue if one of its account's windows is full.
    pub async fn heed(&self, agent: &Arc<Agent>, windows: &[QuotaWindow]) -> Result<(), Problem> {
        let now = clock::now_millis();
        let is_news =
            |window| agent.read(|it| it.conversation.would_wait_for(window, now)).is_some();
        if !windows.iter().any(is_news) {
            return Ok(());
        }
        let mut edit = self.edit(agent).await?;
        edit.apply(|it, effects| windows.iter().for_each(|window| it.heed(window, effects)));
        edit.commit().await
    }

    pub async fn park(
        &self,
        agent: Arc<Agent>,
        request: v1::ParkRequest,
        receipt: Receipt,
    ) -> Result<v1::ParkResponse, Problem> {
        let mut edit = self.edit(&agent).await?;
        let conversation = &mut edit.record.conversation;
        if request.unpark && conversation.limit.is_none() {
            return Err(Problem::refused(format!("the queue of {} is not parked", agent.label()))
                .hint(format!("`lumbridge agent explain {}` says what it waits for", agent.id)));
        }
        conversation.resends_after_limit =
            request.resend.unwrap_or(conversation.resends_after_limit);
        self.resend_if_chosen(&agent, &mut edit).await?;
        if request.unpark {
            edit.record.conversation.unpark();
        }
        edit.answer(&receipt, v1::ParkResponse {}).await
    }
}
