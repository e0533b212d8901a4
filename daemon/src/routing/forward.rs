//! Passes a call to its host, with its request id unchanged.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http::Request;
use lumbridge_core::{Problem, ProblemKind};
use tonic::body::Body;
use tower::ServiceExt;

use super::Router;
use super::layer::{Among, Call};
use super::locate::Far;
use super::methods::Method;
use super::wire::{self, Messages};
use crate::deliveries::{DELIVERY_HEADER, Delivery, REVISIONS_HEADER};
use crate::hosts::{self, Link};

/// A call whose link breaks is sent again if another comes this soon, as one does after a restart
/// of the far runtime.
const RELINK_PATIENCE: Duration = Duration::from_secs(3);
const MAX_SENDINGS: usize = 4;

impl Router {
    async fn reach(&self, host: &str, is_patient: bool) -> Result<Link, Problem> {
        match self.hosts.reach(host).await {
            Err(away) if is_patient && away.kind == ProblemKind::HostAway => {
                self.next_link(host, None).await
            }
            reached => reached,
        }
    }

    /// Fails only when the host is forgotten.
    async fn next_link(&self, host: &str, broken: Option<&Link>) -> Result<Link, Problem> {
        let mut changes = std::pin::pin!(self.hosts.watch().subscribe());
        let is_new = |link: &Link| broken.is_none_or(|it| it.generation != link.generation);
        loop {
            changes.next().await;
            self.hosts.find(host)?;
            if let Some(link) = self.hosts.link(host).filter(is_new) {
                return Ok(link);
            }
        }
    }

    fn away(&self, link: &Link) -> Problem {
        match self.hosts.find(&link.host_id) {
            Ok(host) if !host.is_ready() => hosts::away(&host),
            Ok(host) => {
                Problem::new(ProblemKind::HostAway, format!("the link to \"{}\" broke", host.name))
                    .hint("work there goes on, and the link is tried again")
            }
            Err(forgotten) => forgotten,
        }
    }

    /// Sends one request over one link.
    pub(super) async fn send(
        &self,
        link: &Link,
        method: &Method,
        body: Body,
        delivery: Option<&Delivery>,
    ) -> Result<Messages, Problem> {
        let mut request = Request::post(format!("/lumbridge.v1.{}", method.name))
            .header(http::header::CONTENT_TYPE, wire::GRPC)
            .header(http::header::TE, "trailers");
        if let Some(delivery) = delivery {
            request = request.header(DELIVERY_HEADER, delivery.header());
        }
        let response = link.channel.clone().oneshot(request.body(body).map_err(Problem::internal)?);
        let response = link.ended.run_until_cancelled(response).await;
        let response = response.and_then(Result::ok).ok_or_else(wire::broken)?;
        let revisions = response.headers().get(REVISIONS_HEADER).and_then(|it| it.to_str().ok());
        if let Some(revisions) = revisions.filter(|_| method.is_unary()) {
            // A read changes nothing, and STOP has five seconds in all.
            let is_hurried = delivery.is_none() || method.name == "Halts/Set";
            self.mirror.catch_up(link, revisions, is_hurried).await;
        }
        Messages::of_response(response).map_err(|problem| match problem.kind {
            ProblemKind::Incompatible => {
                let message = format!("Lumbridge on \"{}\" is too old for this", link.name);
                Problem::new(problem.kind, message)
                    .hint(format!("`lumbridge host install {}` upgrades it", link.name))
            }
            _ => problem,
        })
    }

    async fn begin(&self, call: &Call, far: &Far, link: &Link) -> Option<Delivery> {
        let request_id = call.asked.text("request_id")?;
        let subject =
            far.row.as_ref().map(|(_, row)| row.name.as_str()).filter(|it| !it.is_empty());
        let summary = call.method.summary(&call.asked, subject);
        Some(self.deliveries.begin(&request_id, link, summary).await)
    }

    /// A repeat must not be told that nothing was sent, when its first sending was.
    async fn reach_for(&self, call: &Call, far: &Far) -> Result<Link, Problem> {
        self.reach(&far.host, call.is_patient).await.map_err(|away| {
            let request_id = call.asked.text("request_id");
            request_id.and_then(|id| self.deliveries.doubt(&id, &far.host)).unwrap_or(away)
        })
    }

    pub(super) async fn forward_once(&self, call: Call, far: Far) -> Result<Bytes, Problem> {
        match self.deliver(&call, &far).await {
            Ok(response) => {
                self.note_draft_sent(&call, &far).await;
                self.note_added_again(&call, response).await
            }
            Err(away)
                if matches!(away.kind, ProblemKind::HostAway | ProblemKind::DeliveryUnknown) =>
            {
                match self.mirrored(&call, &far) {
                    Some(row) => Ok(row),
                    None => self.delete_later(&call, &far, away).await,
                }
            }
            Err(problem) => Err(problem),
        }
    }

    async fn deliver(&self, call: &Call, far: &Far) -> Result<Bytes, Problem> {
        let mut link = self.reach_for(call, far).await?;
        let request = call.asked.for_another_host(matches!(call.among, Among::One(_)));
        let delivery = self.begin(call, far, &link).await;
        for _ in 0..MAX_SENDINGS {
            let sent = self.send(&link, call.method, wire::body(&request), delivery.as_ref());
            match async { sent.await?.only().await }.await {
                Err(broken) if broken.kind == ProblemKind::Unreachable => {}
                answer => return answer.map(|response| call.method.name_host(response, &link)),
            }
            let next = self.next_link(&link.host_id, Some(&link));
            let Ok(Ok(next)) = tokio::time::timeout(RELINK_PATIENCE, next).await else { break };
            link = next;
        }
        Err(delivery.map_or_else(|| self.away(&link), Delivery::lost))
    }

    /// The caller resumes a stream that breaks, since it knows how far it has got.
    pub(super) async fn forward_stream(
        self,
        call: Call,
        rest: Option<Messages>,
        far: Far,
    ) -> Result<impl Stream<Item = Result<Bytes, Problem>> + use<>, Problem> {
        let link = self.reach_for(&call, &far).await?;
        let request = call.asked.for_another_host(matches!(call.among, Among::One(_)));
        let body = wire::requests(&request, rest);
        let mut delivery = self.begin(&call, &far, &link).await;
        let method = call.method;
        let sent = self.send(&link, method, body, delivery.as_ref()).await;
        let responses = sent.map_err(|problem| self.explain(problem, &link, &mut delivery))?;
        Ok(responses.into_stream().map(move |response| match response {
            Ok(response) => Ok(method.name_host(response, &link)),
            Err(problem) => Err(self.explain(problem, &link, &mut delivery)),
        }))
    }

    fn explain(&self, problem: Problem, link: &Link, delivery: &mut Option<Delivery>) -> Problem {
        match problem.kind {
            ProblemKind::Unreachable => {
                delivery.take().map_or_else(|| self.away(link), Delivery::lost)
            }
            _ => problem,
        }
    }
}
