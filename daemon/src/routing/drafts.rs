//! A draft stays on the user's machine, wherever its conversation is.

use std::time::Duration;

use bytes::Bytes;
use lumbridge_api::v1;
use lumbridge_core::Problem;
use prost::Message;

use super::Router;
use super::layer::Call;
use super::locate::Far;
use super::wire;
use crate::conversations::{MAX_DRAFT_BYTES, draft_is_too_long};
use crate::store::problem;

/// The draft is wanted at once, and the earlier prompts only if they come quickly.
const HISTORY_PATIENCE: Duration = Duration::from_secs(1);

pub fn keeps(method: &str) -> bool {
    matches!(method, "Prompts/GetDraft" | "Prompts/SaveDraft")
}

impl Router {
    fn conversation_id(&self, far: &Far) -> Option<String> {
        let (_, row) = far.row.as_ref()?;
        let is_it =
            |it: &&v1::Conversation| [&it.id, &it.session_id, &it.task_id].contains(&&row.id);
        self.mirror.conversations.read(|all| Some(all.filter(is_it).last()?.id.clone()))
    }

    pub(super) async fn draft(&self, call: Call, far: Far) -> Result<Bytes, Problem> {
        let id = self.conversation_id(&far).ok_or_else(|| {
            Problem::not_found("that host has no such agent")
                .hint("`lumbridge agent ls` lists them")
        })?;
        if call.method.name == "Prompts/SaveDraft" {
            let request: v1::SaveDraftRequest = wire::decode(&call.first)?;
            return self
                .save_draft(&id, request.draft.unwrap_or_default())
                .await
                .map(|()| Bytes::new());
        }
        let query = sqlx::query_scalar("SELECT content FROM far_drafts WHERE conversation_id = ?");
        let stored: Option<Vec<u8>> =
            query.bind(&id).fetch_optional(self.store.pool()).await.map_err(problem)?;
        let draft = v1::PromptContent::decode(&stored.unwrap_or_default()[..]).ok();
        let history = async {
            let mut prompts =
                v1::prompts_client::PromptsClient::new(self.hosts.link(&far.host)?.channel);
            let asked = prompts.get_draft(v1::GetDraftRequest { conversation: id });
            Some(
                tokio::time::timeout(HISTORY_PATIENCE, asked)
                    .await
                    .ok()?
                    .ok()?
                    .into_inner()
                    .history,
            )
        };
        let history = history.await.unwrap_or_default();
        Ok(v1::GetDraftResponse { draft, history }.encode_to_vec().into())
    }

    async fn save_draft(&self, id: &str, draft: v1::PromptContent) -> Result<(), Problem> {
        let content = draft.encode_to_vec();
        let query = match content.len() {
            0 => sqlx::query("DELETE FROM far_drafts WHERE conversation_id = ?").bind(id),
            1..=MAX_DRAFT_BYTES => sqlx::query("INSERT OR REPLACE INTO far_drafts VALUES (?, ?)")
                .bind(id)
                .bind(content),
            _ => return Err(draft_is_too_long()),
        };
        query.execute(self.store.pool()).await.map(drop).map_err(problem)
    }

    /// After a call that another host has carried out.
    pub(super) async fn note_draft_sent(&self, call: &Call, far: &Far) {
        let clears = match call.method.name.as_str() {
            "Prompts/Send" => {
                wire::decode::<v1::SendPromptRequest>(&call.first).is_ok_and(|it| it.clear_draft)
            }
            name => name == "Conversations/Remove",
        };
        let id = || self.conversation_id(far).or(far.row.as_ref().map(|(_, row)| row.id.clone()));
        if let Some(id) = clears.then(id).flatten()
            && let Err(problem) = self.save_draft(&id, v1::PromptContent::default()).await
        {
            tracing::warn!("a draft that was sent is still stored: {problem}");
        }
    }
}
