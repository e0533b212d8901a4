//! The Teams service.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_core::access::Principal;
use prost::{Message, Name};
use tonic::Request;

use super::Teams;
use crate::rpc::{self, Reply, reply};
use crate::store::Receipt;

impl Teams {
    /// An agent's request ids are its own, so that a repeat cannot give it another's messages.
    async fn once<T: Name + Clone + 'static, Response: Message + Default + 'static, Work>(
        &self,
        request: Request<T>,
        id: impl Fn(&T) -> &str,
        work: fn(Self, Principal, T, Receipt) -> Work,
    ) -> Reply<Response>
    where
        Work: Future<Output = Result<Response, Problem>> + Send + 'static,
    {
        let ((caller, request), teams) = (rpc::open(request)?, self.clone());
        let id = match (caller.agent_session(), id(&request)) {
            (None, id) | (_, id @ "") => id.to_owned(),
            (Some(session), id) => format!("{session}/{id}"),
        };
        let own = request.clone();
        reply(
            self.store.once(&id, &request, move |receipt| work(teams, caller, own, receipt)).await,
        )
    }
}

#[tonic::async_trait]
impl v1::teams_server::Teams for Teams {
    async fn identify(&self, request: Request<v1::IdentifyRequest>) -> Reply<v1::TeamMember> {
        reply(self.identify(&rpc::open(request)?.0).await)
    }

    async fn view(&self, request: Request<v1::ViewProjectRequest>) -> Reply<v1::ProjectView> {
        let (caller, request) = rpc::open(request)?;
        reply(self.view(&caller, &request.project).await)
    }

    async fn propose_layout(
        &self,
        request: Request<v1::ProposeLayoutRequest>,
    ) -> Reply<v1::ProposeLayoutResponse> {
        self.once(request, |it| &it.request_id, Self::propose).await
    }

    async fn send_message(
        &self,
        request: Request<v1::SendMessageRequest>,
    ) -> Reply<v1::TeamMessage> {
        self.once(request, |it| &it.request_id, Self::send).await
    }

    async fn read_messages(
        &self,
        request: Request<v1::ReadMessagesRequest>,
    ) -> Reply<v1::TeamMessageList> {
        self.once(request, |it| &it.request_id, Self::read).await
    }

    async fn list_messages(
        &self,
        request: Request<v1::ListMessagesRequest>,
    ) -> Reply<v1::TeamMessageList> {
        let (caller, request) = rpc::open(request)?;
        reply(self.list_messages(&caller, &request.project).await)
    }

    async fn add_note(&self, request: Request<v1::AddNoteRequest>) -> Reply<v1::Note> {
        self.once(request, |it| &it.request_id, Self::add_note).await
    }

    async fn list_notes(&self, request: Request<v1::ListNotesRequest>) -> Reply<v1::NoteList> {
        let (caller, request) = rpc::open(request)?;
        reply(self.list_notes(&caller, &request).await)
    }

    async fn remove_note(
        &self,
        request: Request<v1::RemoveNoteRequest>,
    ) -> Reply<v1::RemoveNoteResponse> {
        self.once(request, |it| &it.request_id, Self::remove_note).await
    }
}
