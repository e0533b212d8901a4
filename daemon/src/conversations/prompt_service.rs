//! The Prompts service.

use lumbridge_api::v1;
use lumbridge_conversation::AttemptState;
use lumbridge_core::Problem;
use lumbridge_core::access::Principal;
use tonic::Request;

use super::prompts::describe_attempts;
use super::{Conversations, describe, drafts, record};
use crate::rpc::{self, Reply, reply};

pub struct PromptService(pub Conversations);

impl PromptService {
    /// What holds the queue is told as it is now, and not as the receipt has it.
    fn with_hold(&self, accepted: v1::PromptAccepted) -> v1::PromptAccepted {
        let agent = self.0.find(&Principal::OWNER, &accepted.conversation_id).ok();
        v1::PromptAccepted { held: agent.and_then(|it| it.held()).unwrap_or_default(), ..accepted }
    }

    async fn attempt(&self, caller: &Principal, query: &str) -> Result<v1::PromptAttempt, Problem> {
        let (agent, attempt) = self.0.find_attempt(caller, query).await?;
        let content = self.0.content(&agent, &attempt).await?.map(describe::prompt);
        let described = describe_attempts(&agent, &[attempt]).pop().unwrap_or_default();
        Ok(v1::PromptAttempt { content, ..described })
    }
}

#[tonic::async_trait]
impl v1::prompts_server::Prompts for PromptService {
    async fn send(&self, request: Request<v1::SendPromptRequest>) -> Reply<v1::PromptAccepted> {
        let ((caller, request), conversations) = (rpc::open(request)?, self.0.clone());
        let identity = request.clone();
        let work = async move |receipt| {
            let agent = conversations.find(&caller, &request.conversation)?;
            let text = request.content.as_ref().map_or("", |content| &content.text);
            conversations.refuse_secrets(&agent, text)?;
            conversations.send(agent, request, receipt).await
        };
        let accepted = self.0.store.once(&identity.request_id, &identity, work).await;
        reply(accepted.map(|accepted| self.with_hold(accepted)))
    }

    async fn list(
        &self,
        request: Request<v1::ListPromptsRequest>,
    ) -> Reply<v1::ListPromptsResponse> {
        let (caller, request) = rpc::open(request)?;
        let list = async {
            let agent = self.0.find(&caller, &request.conversation)?;
            let _consistent = agent.editing.lock().await;
            let attempts = record::load_attempts(self.0.store.pool(), &agent.id).await?;
            Ok(v1::ListPromptsResponse { attempts: describe_attempts(&agent, &attempts) })
        };
        reply(list.await)
    }

    async fn get(&self, request: Request<v1::GetPromptRequest>) -> Reply<v1::PromptAttempt> {
        let (caller, request) = rpc::open(request)?;
        reply(self.attempt(&caller, &request.attempt).await)
    }

    async fn wait(&self, request: Request<v1::GetPromptRequest>) -> Reply<v1::PromptAttempt> {
        let (caller, request) = rpc::open(request)?;
        let wait = async {
            let (agent, attempt) = self.0.find_attempt(&caller, &request.attempt).await?;
            let is_over = |record: &record::Record| {
                let open = record.conversation.open_attempts().find(|it| it.id == attempt.id);
                record.removed
                    || !open.is_some_and(|it| {
                        matches!(it.state, AttemptState::Queued | AttemptState::Active)
                    })
            };
            drop(agent.record.subscribe().wait_for(is_over).await);
            self.attempt(&caller, attempt.id.as_str()).await
        };
        reply(wait.await)
    }

    async fn change(&self, request: Request<v1::ChangePromptRequest>) -> Reply<v1::PromptAccepted> {
        let ((caller, request), conversations) = (rpc::open(request)?, self.0.clone());
        let identity = request.clone();
        let work = async move |receipt| conversations.change(caller, request, receipt).await;
        let accepted = self.0.store.once(&identity.request_id, &identity, work).await;
        reply(accepted.map(|accepted| self.with_hold(accepted)))
    }

    async fn upload(
        &self,
        request: Request<v1::UploadAttachmentRequest>,
    ) -> Reply<v1::PromptAttachment> {
        let (caller, request) = rpc::open(request)?;
        let upload = async {
            let agent = self.0.find(&caller, &request.conversation)?;
            self.0.upload(&agent.id, &request.name, request.data).await.map(describe::attachment)
        };
        reply(upload.await)
    }

    async fn get_draft(
        &self,
        request: Request<v1::GetDraftRequest>,
    ) -> Reply<v1::GetDraftResponse> {
        let ((caller, request), pool) = (rpc::open(request)?, self.0.store.pool());
        let get = async {
            let agent = self.0.find(&caller, &request.conversation)?;
            let draft = Some(describe::prompt(drafts::load(pool, &agent.id).await?));
            Ok(v1::GetDraftResponse { draft, history: drafts::history(pool, &agent.id).await? })
        };
        reply(get.await)
    }

    async fn save_draft(
        &self,
        request: Request<v1::SaveDraftRequest>,
    ) -> Reply<v1::SaveDraftResponse> {
        let (caller, request) = rpc::open(request)?;
        let save = async {
            let agent = self.0.find(&caller, &request.conversation)?;
            let draft = self.0.prompt(&agent.id, request.draft.unwrap_or_default())?;
            drafts::save(self.0.store.pool(), &agent.id, &draft).await
        };
        reply(save.await.map(|()| v1::SaveDraftResponse {}))
    }
}
