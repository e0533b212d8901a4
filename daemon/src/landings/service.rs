//! The Landings service.

use futures_util::StreamExt;
use lumbridge_api::v1;
use tonic::Request;

use super::Landings;
use crate::rpc::{Replies, Reply, replies, reply};
use crate::watch::Changes;

#[tonic::async_trait]
impl v1::landings_server::Landings for Landings {
    type FollowStream = Replies<v1::Landing>;
    type WatchStream = Replies<v1::LandingChanges>;

    async fn land(&self, request: Request<v1::LandTaskRequest>) -> Reply<v1::Landing> {
        let mut request = request.into_inner();
        let (caller, asked, landings) =
            (std::mem::take(&mut request.caller_env), request.clone(), self.clone());
        let work = async move |receipt| landings.queue_task(asked, caller, Some(&receipt)).await;
        reply(self.store.once(&request.request_id, &request, work).await)
    }

    async fn get(&self, request: Request<v1::GetLandingRequest>) -> Reply<v1::Landing> {
        let v1::GetLandingRequest { task, landing } = request.into_inner();
        reply(async { self.with_output(self.find(&task, &landing)?).await }.await)
    }

    async fn follow(&self, request: Request<v1::GetLandingRequest>) -> Reply<Self::FollowStream> {
        let v1::GetLandingRequest { task, landing } = request.into_inner();
        let (landings, mut state) = (self.clone(), self.state.subscribe());
        replies(self.find(&task, &landing).map(|mut landing| {
            async_stream::try_stream! {
                while !landing.has_ended() {
                    yield landing.clone();
                    let shown = landing.clone();
                    while landing == shown && state.changed().await.is_ok() {
                        landing = landings.find("", &shown.id)?;
                    }
                }
                yield landings.with_output(landing).await?;
            }
        }))
    }

    async fn list(&self, _: Request<v1::ListLandingsRequest>) -> Reply<v1::ListLandingsResponse> {
        reply(Ok(v1::ListLandingsResponse { landings: self.list.items() }))
    }

    async fn watch(&self, _: Request<v1::WatchLandingsRequest>) -> Reply<Self::WatchStream> {
        replies(Ok(self.list.subscribe().map(|changes| {
            let Changes { revision, snapshot, changed, removed_ids } = changes;
            Ok(v1::LandingChanges { revision, snapshot, changed, removed_ids })
        })))
    }

    async fn cancel(&self, request: Request<v1::CancelLandingRequest>) -> Reply<v1::Landing> {
        let request = request.into_inner();
        let (asked, landings) = (request.clone(), self.clone());
        let work = async move |receipt| {
            landings.call_off(&landings.find(&asked.task, &asked.landing)?.id, Some(&receipt)).await
        };
        reply(self.store.once(&request.request_id, &request, work).await)
    }

    async fn read_patch(&self, request: Request<v1::ReadPatchRequest>) -> Reply<v1::Patch> {
        reply(self.patch(request.into_inner()).await)
    }

    async fn resolve(
        &self,
        request: Request<v1::ResolveConflictsRequest>,
    ) -> Reply<v1::ResolveConflictsResponse> {
        let request = request.into_inner();
        let (asked, landings) = (request.clone(), self.clone());
        let work = async move |receipt| landings.ask_to_resolve(asked, receipt).await;
        let accepted = self.store.once(&request.request_id, &request, work).await;
        reply(accepted.map(|v1::PromptAccepted { attempt_id, conversation_id, held }| {
            v1::ResolveConflictsResponse { attempt_id, conversation_id, held }
        }))
    }
}
