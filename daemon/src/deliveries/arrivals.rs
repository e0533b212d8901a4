//! The far end: it answers from its receipts, and refuses what arrives after it has answered.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use http::{HeaderValue, Request, Response};
use lumbridge_api::{status, v1};
use lumbridge_core::{Problem, ProblemKind};
use tokio::sync::watch;
use tonic::body::Body;

use super::DELIVERY_HEADER;
use crate::mirror::Mirror;
use crate::rpc::{Reply, reply};
use crate::store::Store;

/// In a response over a link: how far this host's lists had got by then.
pub const REVISIONS_HEADER: &str = "lumbridge-revisions";

/// Older ones are forgotten. Their links have ended long before.
const MAX_FENCES: usize = 4096;

/// A layer for calls that come over a link, and the Deliveries service.
#[derive(Clone)]
pub struct Arrivals {
    store: Store,
    mirror: Mirror,
    /// Each settled request's id in hex, and its last sending. A restart ends the links that they
    /// guard against, so they need no storing.
    fences: Arc<watch::Sender<VecDeque<(String, u64)>>>,
}

impl Arrivals {
    pub fn new(store: Store, mirror: Mirror) -> Self {
        Self { store, mirror, fences: Arc::default() }
    }

    async fn fenced(&self, delivery: Option<(String, u64)>) {
        let Some((id, sending)) = delivery else { return std::future::pending().await };
        let stops = |(settled, last): &(String, u64)| *settled == id && sending <= *last;
        let _ = self.fences.subscribe().wait_for(|fences| fences.iter().any(stops)).await;
    }
}

#[tonic::async_trait]
impl v1::deliveries_server::Deliveries for Arrivals {
    async fn settle(
        &self,
        request: tonic::Request<v1::SettleDeliveryRequest>,
    ) -> Reply<v1::SettleDeliveryResponse> {
        let v1::SettleDeliveryRequest { delivered_request_id: id, sending } = request.into_inner();
        if let Err(problem) = lumbridge_core::RequestId::parse(&id) {
            return reply(Err(problem));
        }
        self.fences.send_modify(|fences| {
            fences.push_front((hex::encode(&id), sending));
            fences.truncate(MAX_FENCES);
        });
        // A call that got past the fence a moment ago takes its request's lock first.
        tokio::task::yield_now().await;
        let has_receipt = self.store.has_receipt(&id).await;
        reply(has_receipt.map(|has_receipt| v1::SettleDeliveryResponse { has_receipt }))
    }
}

impl<S> tower::Layer<S> for Arrivals {
    type Service = Arrival<S>;

    fn layer(&self, inner: S) -> Arrival<S> {
        Arrival { arrivals: self.clone(), inner }
    }
}

#[derive(Clone)]
pub struct Arrival<S> {
    arrivals: Arrivals,
    inner: S,
}

impl<S> tower::Service<Request<Body>> for Arrival<S>
where
    S: tower::Service<Request<Body>, Response = Response<Body>>,
    S::Future: Send + 'static,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let delivery = request.headers().get(DELIVERY_HEADER).and_then(|value| {
            let (sending, id) = value.to_str().ok()?.split_once(':')?;
            Some((id.to_owned(), sending.parse().ok()?))
        });
        let (arrivals, response) = (self.arrivals.clone(), self.inner.call(request));
        Box::pin(async move {
            let mut response = tokio::select! {
                biased;
                () = arrivals.fenced(delivery) => {
                    let late = Problem::new(ProblemKind::Unreachable, "this request came too late");
                    return Ok(status::from_problem(late).into_http());
                }
                response = response => response?,
            };
            if let Ok(revisions) = HeaderValue::try_from(arrivals.mirror.revisions()) {
                response.headers_mut().insert(REVISIONS_HEADER, revisions);
            }
            Ok(response)
        })
    }
}
