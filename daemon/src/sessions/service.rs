//! The Sessions service: finds the session that a request names, and hands it on.

use std::sync::Arc;

use futures_util::StreamExt;
use lumbridge_api::{frames, status, v1};
use lumbridge_core::Problem;
use lumbridge_core::access::Principal;
use prost::Message;
use tonic::{Request, Status, Streaming};

use super::session::Session;
use super::{Sessions, history, output, wait};
use crate::rpc::{self, Replies, Reply, replies, reply};
use crate::store::Receipt;

pub struct SessionService(pub Sessions, pub Arc<dyn super::Placement>);

impl SessionService {
    fn open<T>(
        &self,
        request: Request<T>,
        name: fn(&T) -> &String,
    ) -> Result<(Arc<Session>, T), Status> {
        let (caller, request) = rpc::open(request)?;
        Ok((self.0.find(&caller, name(&request)).map_err(status::from_problem)?, request))
    }

    /// Looks for the session only if the request is new: a repeat of Remove must still succeed.
    async fn mutate<T: prost::Name, Response: Message + Default + 'static, Work>(
        &self,
        caller: Principal,
        (request_id, name, request): (&str, &str, &T),
        work: impl FnOnce(Sessions, Arc<Session>, Receipt) -> Work + Send + 'static,
    ) -> Reply<Response>
    where
        Work: Future<Output = Result<Response, Problem>> + Send,
    {
        let (sessions, name) = (self.0.clone(), name.to_owned());
        let work = async move |receipt| {
            work(sessions.clone(), sessions.find(&caller, &name)?, receipt).await
        };
        reply(self.0.store.once(request_id, request, work).await)
    }
}

#[tonic::async_trait]
impl v1::sessions_server::Sessions for SessionService {
    type WatchStream = Replies<v1::SessionChanges>;
    type AttachStream = Replies<v1::AttachResponse>;
    type ReadOutputStream = Replies<v1::Output>;
    type ReadHistoryStream = Replies<v1::HistoryText>;
    type SearchStream = Replies<v1::SearchResponse>;

    async fn create(
        &self,
        request: Request<v1::CreateSessionRequest>,
    ) -> Reply<v1::CreateSessionResponse> {
        let ((caller, request), sessions) = (rpc::open(request)?, self.0.clone());
        let identity =
            v1::CreateSessionRequest { caller_env: Default::default(), ..request.clone() };
        let placement = self.1.clone();
        let work = |receipt| sessions.create(caller, request, placement, receipt);
        reply(self.0.store.once(&identity.request_id, &identity, work).await)
    }

    async fn get(&self, request: Request<v1::GetSessionRequest>) -> Reply<v1::Session> {
        reply(Ok(self.open(request, |request| &request.session)?.0.describe()))
    }

    async fn list(
        &self,
        request: Request<v1::ListSessionsRequest>,
    ) -> Reply<v1::ListSessionsResponse> {
        reply(Ok(v1::ListSessionsResponse { sessions: self.0.list(&rpc::open(request)?.0) }))
    }

    async fn watch(&self, request: Request<v1::WatchSessionsRequest>) -> Reply<Self::WatchStream> {
        let (caller, _) = rpc::open(request)?;
        let changes = self.0.watch().subscribe().filter_map(move |mut changes| {
            changes.changed.retain(|session| caller.sees(&session.id));
            changes.removed_ids.retain(|id| caller.sees(id));
            let crate::watch::Changes { revision, snapshot, changed, removed_ids } = changes;
            let seen = snapshot || !(changed.is_empty() && removed_ids.is_empty());
            std::future::ready(seen.then_some(Ok(v1::SessionChanges {
                revision,
                snapshot,
                changed,
                removed_ids,
            })))
        });
        replies(Ok(changes))
    }

    async fn rename(
        &self,
        request: Request<v1::RenameSessionRequest>,
    ) -> Reply<v1::RenameSessionResponse> {
        let (caller, request) = rpc::open(request)?;
        let name = request.name.clone();
        let work = |sessions: Sessions, session, receipt| sessions.rename(session, name, receipt);
        self.mutate(caller, (&request.request_id, &request.session, &request), work).await
    }

    async fn resize(
        &self,
        request: Request<v1::ResizeSessionRequest>,
    ) -> Reply<v1::ResizeSessionResponse> {
        let (caller, request) = rpc::open(request)?;
        let size = request.size;
        let work =
            move |sessions: Sessions, session, receipt| sessions.resize(session, size, receipt);
        self.mutate(caller, (&request.request_id, &request.session, &request), work).await
    }

    async fn kill(
        &self,
        request: Request<v1::KillSessionRequest>,
    ) -> Reply<v1::KillSessionResponse> {
        let (caller, request) = rpc::open(request)?;
        self.mutate(caller, (&request.request_id, &request.session, &request), Sessions::kill).await
    }

    async fn restart(
        &self,
        request: Request<v1::RestartSessionRequest>,
    ) -> Reply<v1::RestartSessionResponse> {
        let (caller, mut request) = rpc::open(request)?;
        let caller_env = std::mem::take(&mut request.caller_env);
        let work =
            |sessions: Sessions, session, receipt| sessions.restart(session, caller_env, receipt);
        self.mutate(caller, (&request.request_id, &request.session, &request), work).await
    }

    async fn remove(
        &self,
        request: Request<v1::RemoveSessionRequest>,
    ) -> Reply<v1::RemoveSessionResponse> {
        let (caller, request) = rpc::open(request)?;
        self.mutate(caller, (&request.request_id, &request.session, &request), Sessions::remove)
            .await
    }

    async fn send(&self, request: Request<v1::SendRequest>) -> Reply<v1::SendResponse> {
        let (caller, request) = rpc::open(request)?;
        let parts = request.parts.clone();
        let work = |sessions: Sessions, session, receipt| sessions.send(session, parts, receipt);
        self.mutate(caller, (&request.request_id, &request.session, &request), work).await
    }

    async fn attach(
        &self,
        request: Request<Streaming<v1::AttachRequest>>,
    ) -> Reply<Self::AttachStream> {
        let is_far = request.metadata().contains_key(rpc::LINK_HEADER);
        let (caller, requests) = rpc::open(request)?;
        replies(self.0.attach(caller, is_far, requests).await)
    }

    async fn get_screen(&self, request: Request<v1::GetScreenRequest>) -> Reply<v1::Frame> {
        let (session, _) = self.open(request, |request| &request.session)?;
        reply(session.screen().await.map(|screen| frames::between(None, &screen)))
    }

    async fn read_output(
        &self,
        request: Request<v1::ReadOutputRequest>,
    ) -> Reply<Self::ReadOutputStream> {
        let (session, request) = self.open(request, |request| &request.session)?;
        replies(Ok(output::read(session, request.from, request.follow)))
    }

    async fn wait(&self, request: Request<v1::WaitRequest>) -> Reply<v1::WaitResponse> {
        let (session, request) = self.open(request, |request| &request.session)?;
        reply(wait::wait(session, request).await)
    }

    async fn read_rows(
        &self,
        request: Request<v1::ReadRowsRequest>,
    ) -> Reply<v1::ReadRowsResponse> {
        let (session, request) = self.open(request, |request| &request.session)?;
        reply(self.0.read_rows(&session, request.first_row, request.count).await)
    }

    async fn find(&self, request: Request<v1::FindRequest>) -> Reply<v1::FindResponse> {
        let (session, request) = self.open(request, |request| &request.session)?;
        reply(self.0.find_row(&session, request).await)
    }

    async fn read_history(
        &self,
        request: Request<v1::ReadHistoryRequest>,
    ) -> Reply<Self::ReadHistoryStream> {
        replies(Ok(history::text(
            self.0.history_memory.clone(),
            self.open(request, |request| &request.session)?.0,
        )))
    }

    async fn search(&self, request: Request<v1::SearchRequest>) -> Reply<Self::SearchStream> {
        let (caller, request) = rpc::open(request)?;
        replies(history::pattern(&request.pattern).await.and_then(|pattern| {
            let named =
                (!request.session.is_empty()).then(|| self.0.find(&caller, &request.session));
            let sessions =
                named.transpose()?.map_or_else(|| self.0.visible(&caller), |session| vec![session]);
            Ok(history::search(self.0.history_memory.clone(), sessions, pattern))
        }))
    }
}
