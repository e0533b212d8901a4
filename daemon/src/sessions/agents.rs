//! What sessions need to know of the conversations that some of them carry, and do for them.

use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::access::Principal;
use lumbridge_core::{Problem, SessionId};

use super::{CallerEnv, NewSession, Sessions};
use crate::store::Receipt;

/// Goes before a conversation's id in its session's `owner`.
pub const OWNED_BY_AGENT: &str = "conversation:";

/// Knows the conversations, which sessions do not.
#[tonic::async_trait]
pub trait Agents: Send + Sync {
    /// The session of the agent that a task or conversation stands for, by its `exact` id or name
    /// or else by a prefix of its id. Nothing if none is called that.
    fn session_of(
        &self,
        caller: &Principal,
        query: &str,
        exact: bool,
    ) -> Option<Result<SessionId, Problem>>;

    /// Whether this conversation's agent is the user's, and has nothing to do.
    fn is_resting(&self, conversation: &str) -> bool;

    /// An agent's session is never simply run again: its conversation resumes.
    async fn restart(
        &self,
        conversation: &str,
        caller_env: CallerEnv,
        receipt: Receipt,
    ) -> Result<(), Problem>;
}

impl Sessions {
    pub fn know_agents(&self, agents: Arc<dyn Agents>) {
        let _ = self.agents.set(agents);
    }

    pub fn carries_resting_agent(&self, session: &v1::Session) -> bool {
        let agent = session.owner.strip_prefix(OWNED_BY_AGENT).zip(self.agents.get());
        agent.is_some_and(|(conversation, agents)| agents.is_resting(conversation))
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    pub fn name_of(&self, id: &str) -> Option<String> {
        self.get(id).map(|session| session.record.borrow().name.clone())
    }

    /// As `start`, but a session that has ended runs the new command below its history.
    pub async fn start_or_restart(&self, new: NewSession) -> Result<(), Problem> {
        let Some(session) = self.get(new.id.as_str()) else {
            return self.start(new).await.map(drop);
        };
        let request_id = format!("run {} of session {}", session.snapshot().run + 1, new.id);
        let (identity, sessions) =
            (v1::GetSessionRequest { session: new.id.to_string() }, self.clone());
        let work = async move |receipt| {
            let NewSession { spec, caller_env, private_env, .. } = new;
            sessions.run_again(&session, Some(spec), (&caller_env, private_env), receipt).await
        };
        self.store.once(&request_id, &identity, work).await.map(drop)
    }

    /// How often its program has started, once any launch that is under way is settled.
    pub async fn runs_of(&self, id: &SessionId) -> u32 {
        let Some(session) = self.all().into_iter().find(|session| session.id == *id) else {
            return 0;
        };
        let mut records = session.record.subscribe();
        let settled = records.wait_for(|record| record.launch_request.is_none() || record.removing);
        settled.await.map_or(0, |record| record.run)
    }
}
