//! The Waiting service.

use futures_util::StreamExt;
use lumbridge_api::v1;
use tokio_stream::wrappers::WatchStream;
use tonic::Request;

use super::Waiting;
use crate::rpc::{self, Replies, Reply, replies, reply};

/// One client's report. It lasts as long as the stream that holds it.
struct Look {
    waiting: Waiting,
    number: u64,
}

impl Drop for Look {
    fn drop(&mut self) {
        let attention = &self.waiting.attention;
        attention.send_modify(|it| it.views.retain(|(number, _)| *number != self.number));
    }
}

#[tonic::async_trait]
impl v1::waiting_server::Waiting for Waiting {
    type WatchStream = Replies<v1::WaitingList>;
    type LookStream = Replies<v1::LookResponse>;

    async fn list(&self, _: Request<v1::ListWaitingRequest>) -> Reply<v1::WaitingList> {
        reply(Ok(Self::list(self)))
    }

    async fn watch(&self, _: Request<v1::ListWaitingRequest>) -> Reply<Self::WatchStream> {
        replies(Ok(WatchStream::new(self.published.subscribe()).map(Ok)))
    }

    async fn answer(
        &self,
        request: Request<v1::AnswerWaitingRequest>,
    ) -> Reply<v1::AnswerWaitingResponse> {
        let ((_, request), waiting) = (rpc::open(request)?, self.clone());
        let identity = request.clone();
        let work = |receipt| Self::answer(waiting, request, receipt);
        reply(self.store.once(&identity.request_id, &identity, work).await)
    }

    async fn look(&self, request: Request<v1::InView>) -> Reply<Self::LookStream> {
        let (view, mut number) = (rpc::open(request)?.1, 0);
        self.attention.send_modify(|attention| {
            attention.looks += 1;
            number = attention.looks;
            attention.latest.clone_from(&view);
            attention.views.push((number, view));
        });
        let look = Look { waiting: self.clone(), number };
        replies(Ok(async_stream::stream! {
            let _look = look;
            yield Ok(v1::LookResponse {});
            std::future::pending::<()>().await;
        }))
    }

    async fn get_in_view(&self, _: Request<v1::GetInViewRequest>) -> Reply<v1::InView> {
        let attention = self.attention.borrow();
        let is_open = attention.views.last().is_some_and(|(number, _)| *number == attention.looks);
        reply(Ok(v1::InView {
            focused: attention.latest.focused && is_open,
            ..attention.latest.clone()
        }))
    }
}
