//! Conversations that last for one prompt, whose owner keeps what it needs of them.

use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use lumbridge_api::v1;
use lumbridge_core::Problem;

use super::{Agent, Conversations, transcript};

/// For its driver to see that its process has gone.
const END_PATIENCE: Duration = Duration::from_secs(2);

impl Conversations {
    /// The last entries of its transcript, oldest first.
    pub async fn latest(
        &self,
        agent: &Arc<Agent>,
        last: u32,
    ) -> Result<Vec<v1::TranscriptEntry>, Problem> {
        let request = v1::ReadTranscriptRequest { last, ..Default::default() };
        let pages = transcript::read(self.store.pool().clone(), agent.clone(), request);
        pages.map_ok(|page| page.entries).try_concat().await
    }

    /// Ends its process tree, and removes it with its session and whatever it has queued.
    pub async fn dispose_of(&self, agent: Arc<Agent>) -> Result<(), Problem> {
        self.end_agent(&agent).await?;
        let mut records = agent.record.subscribe();
        let ended = async { drop(records.wait_for(|record| !record.conversation.live).await) };
        let _ = tokio::time::timeout(END_PATIENCE, ended).await;
        let mut edit = self.edit(&agent).await?;
        for queued in edit.record.conversation.queue.clone() {
            edit.apply(|conversation, effects| conversation.withdraw(&queued, effects))?;
        }
        edit.commit().await?;
        let session = agent.read(|record| record.run.session.clone());
        let request = v1::GetConversationRequest { conversation: agent.id.to_string() };
        let (id, conversations) = (format!("dispose of conversation {}", agent.id), self.clone());
        self.store.once(&id, &request, |receipt| conversations.remove(agent, receipt)).await?;
        match self.sessions.get(session.as_str()) {
            Some(session) => self.sessions.dispose_of(session).await,
            None => Ok(()),
        }
    }
}
