//! The Forwards service.

use futures_util::StreamExt;
use lumbridge_api::v1;
use tonic::Request;

use super::Forwards;
use crate::rpc::{Replies, Reply, replies, reply};

impl Forwards {
    fn listing(&self) -> v1::ListForwardsResponse {
        v1::ListForwardsResponse { forwards: self.published.items() }
    }

    /// For `lumbridge doctor`: one line for each forward whose port is taken.
    pub fn findings(&self) -> Vec<v1::Finding> {
        let finding = |forward: v1::Forward| {
            let subject = format!("forward of {}:{}", forward.host, forward.port);
            v1::Finding { subject, ok: false, detail: forward.error, remedy: forward.hint }
        };
        self.published.items().into_iter().filter(|one| !one.listening).map(finding).collect()
    }
}

#[tonic::async_trait]
impl v1::forwards_server::Forwards for Forwards {
    type WatchStream = Replies<v1::ListForwardsResponse>;

    async fn start(&self, request: Request<v1::StartForwardRequest>) -> Reply<v1::Forward> {
        let (request, forwards) = (request.into_inner(), self.clone());
        let wanted = request.clone();
        let work = |receipt| forwards.start(wanted, receipt);
        reply(self.store.once(&request.request_id, &request, work).await)
    }

    async fn stop(
        &self,
        request: Request<v1::StopForwardRequest>,
    ) -> Reply<v1::StopForwardResponse> {
        let (request, forwards) = (request.into_inner(), self.clone());
        let name = request.forward.clone();
        let work = |receipt| forwards.stop(name, receipt);
        reply(self.store.once(&request.request_id, &request, work).await)
    }

    async fn list(&self, _: Request<v1::ListForwardsRequest>) -> Reply<v1::ListForwardsResponse> {
        self.reconcile().await;
        reply(Ok(self.listing()))
    }

    async fn watch(&self, _: Request<v1::ListForwardsRequest>) -> Reply<Self::WatchStream> {
        let forwards = self.clone();
        replies(Ok(self.published.subscribe().map(move |_| Ok(forwards.listing()))))
    }
}
