//! The Layouts service.

use futures_util::StreamExt;
use lumbridge_api::v1;
use tonic::Request;

use super::{Layouts, picks};
use crate::rpc::{Replies, Reply, replies, reply};
use crate::store::Store;

pub struct LayoutService {
    pub layouts: Layouts,
    pub store: Store,
}

#[tonic::async_trait]
impl v1::layouts_server::Layouts for LayoutService {
    type WatchStream = Replies<v1::Layout>;

    async fn get(&self, _: Request<v1::GetLayoutRequest>) -> Reply<v1::Layout> {
        reply(Ok(self.layouts.get().await))
    }

    async fn watch(&self, _: Request<v1::WatchLayoutRequest>) -> Reply<Self::WatchStream> {
        replies(Ok(self.layouts.watch().await.map(Ok)))
    }

    async fn apply(
        &self,
        request: Request<v1::ApplyLayoutRequest>,
    ) -> Reply<v1::ApplyLayoutResponse> {
        let (request, layouts) = (request.into_inner(), self.layouts.clone());
        let commands = request.commands.clone();
        let work = |receipt| layouts.apply(commands, receipt);
        reply(self.store.once(&request.request_id, &request, work).await)
    }

    async fn list_picks(&self, _: Request<v1::ListPicksRequest>) -> Reply<v1::ListPicksResponse> {
        reply(picks::list(&self.store).await)
    }

    async fn record_pick(
        &self,
        request: Request<v1::RecordPickRequest>,
    ) -> Reply<v1::RecordPickResponse> {
        let (request, store) = (request.into_inner(), self.store.clone());
        let pick = request.clone();
        let work = |receipt| picks::record(store, pick, receipt);
        reply(self.store.once(&request.request_id, &request, work).await)
    }
}
