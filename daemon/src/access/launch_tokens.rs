//! The token that an agent is launched with. It reads its own session, and ends with that run.
//!
//! It cannot type there, or the agent could answer its own approvals.

use futures_util::StreamExt;
use lumbridge_core::access::Capability;
use lumbridge_core::{Problem, SessionId};

use super::tokens::{Token, Tokens};
use crate::sessions::Sessions;
use crate::store::{Store, problem};

#[derive(Clone)]
pub struct LaunchTokens {
    tokens: Tokens,
    store: Store,
    sessions: Sessions,
}

impl LaunchTokens {
    pub async fn start(tokens: Tokens, store: Store, sessions: Sessions) -> Self {
        let this = Self { tokens, store, sessions };
        // No launch is under way yet, so a token with no session is from one that failed.
        this.sweep(|_| true).await;
        let sweeper = this.clone();
        tokio::spawn(async move {
            let mut changes = std::pin::pin!(sweeper.sessions.watch().subscribe());
            while let Some(change) = changes.next().await {
                let removed = &change.removed_ids;
                if !removed.is_empty() || change.changed.iter().any(|session| !session.is_running())
                {
                    sweeper.sweep(|id| removed.iter().any(|gone| gone == id)).await;
                }
            }
        });
        this
    }

    /// Returns the secret, for the session's next run.
    pub async fn issue(&self, session: &SessionId, agent: &str) -> Result<String, Problem> {
        let runs =
            self.sessions.get(session.as_str()).map_or(0, |session| session.record.borrow().run);
        let name = format!("{agent} in {session}");
        let mut token = self.tokens.mint(name, Capability::Observe, Some(session.to_string()));
        token.launch_run = Some(runs + 1);
        token.insert(&mut *self.store.pool().acquire().await.map_err(problem)?).await?;
        let secret = self.tokens.secret_of(&token.id);
        self.tokens.admit(token);
        Ok(secret)
    }

    /// Derives again the secret of the session's latest run.
    pub fn secret_for(&self, session: &SessionId) -> Option<String> {
        let tokens = self.tokens.list().into_iter().filter(|token| {
            token.launch_run.is_some() && token.session_id.as_deref() == Some(session.as_str())
        });
        tokens.max_by_key(|token| token.launch_run).map(|token| self.tokens.secret_of(&token.id))
    }

    /// `is_gone` says whether a session that cannot be found never will be.
    async fn sweep(&self, is_gone: impl Fn(&str) -> bool) {
        for token in self.tokens.list() {
            let Token { launch_run: Some(run), session_id: Some(id), .. } = &token else {
                continue;
            };
            if is_over(&self.sessions, id, *run).unwrap_or_else(|| is_gone(id)) {
                self.tokens.revoke(&token);
                let delete = async {
                    token.delete(&mut *self.store.pool().acquire().await.map_err(problem)?).await
                };
                if let Err(problem) = delete.await {
                    tracing::warn!("cannot forget the token of session {id}: {problem}");
                }
            }
        }
    }
}

/// Whether a session's run has ended. Nothing if the session cannot be found.
pub(super) fn is_over(sessions: &Sessions, id: &str, run: u32) -> Option<bool> {
    let session = sessions.get(id)?;
    let record = session.record.borrow();
    Some(record.run > run || (record.run == run && !record.is_running()))
}
