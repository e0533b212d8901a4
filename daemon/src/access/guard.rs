//! The layer that every call passes: token, API version and capability.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use http::{HeaderMap, Request, Response};
use lumbridge_api::{API_VERSION, OLDEST_API_VERSION, VERSION_HEADER, status};
use lumbridge_core::{Problem, ProblemKind, VERSION};
use tokio_util::sync::WaitForCancellationFutureOwned;
use tonic::body::Body;

use super::launch_tokens::is_over;
use super::methods;
use super::tokens::{Grant, Tokens};
use crate::sessions::Sessions;

#[derive(Clone)]
pub struct GuardLayer {
    pub tokens: Tokens,
    pub sessions: Sessions,
}

impl GuardLayer {
    /// A launch token is revoked only a moment after its run has ended.
    fn grant(&self, secret: &str) -> Option<Grant> {
        let grant = self.tokens.grant(secret)?;
        let over = grant.launch.as_ref().and_then(|(id, run)| is_over(&self.sessions, id, *run));
        (over != Some(true)).then_some(grant)
    }

    fn admit(&self, path: &str, headers: &HeaderMap) -> Result<Grant, Problem> {
        let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let secret = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        let grant = secret.and_then(|secret| self.grant(secret)).ok_or_else(|| {
            Problem::new(ProblemKind::Unauthenticated, "the runtime does not accept this token")
                .hint("unset LUMBRIDGE_TOKEN to use the owner's, or ask the owner for a new one")
        })?;
        if let Some(version) = header(VERSION_HEADER) {
            check_version(version)?;
        }
        let (capability, reach) = methods::requirement(path).ok_or_else(|| too_old(path))?;
        grant.principal.authorize(capability, reach)?;
        Ok(grant)
    }
}

fn too_old(what: &str) -> Problem {
    Problem::new(
        ProblemKind::Incompatible,
        format!("the runtime, {VERSION}, is too old for {what}"),
    )
    .hint("upgrade it and run `lumbridge runtime restart`; sessions go on")
}

/// A newer client is let in: Hello tells it what is on offer, and it must be able to stop this
/// runtime to replace it.
fn check_version(version: &str) -> Result<(), Problem> {
    if version.parse().is_ok_and(|version: u32| version >= OLDEST_API_VERSION) {
        return Ok(());
    }
    let message = format!(
        "the client speaks API version {version:?}, and the runtime {OLDEST_API_VERSION} to {API_VERSION}"
    );
    Err(Problem::new(ProblemKind::Incompatible, message)
        .hint(format!("upgrade the client to {VERSION}")))
}

impl<S> tower::Layer<S> for GuardLayer {
    type Service = Guard<S>;

    fn layer(&self, inner: S) -> Guard<S> {
        Guard { rules: self.clone(), inner }
    }
}

#[derive(Clone)]
pub struct Guard<S> {
    rules: GuardLayer,
    inner: S,
}

impl<S> tower::Service<Request<Body>> for Guard<S>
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

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let Grant { principal, revoked, .. } =
            match self.rules.admit(request.uri().path(), request.headers()) {
                Ok(grant) => grant,
                Err(problem) => {
                    return Box::pin(async { Ok(status::from_problem(problem).into_http()) });
                }
            };
        request.extensions_mut().insert(principal);
        let response = self.inner.call(crate::messages::bounded(request));
        let Some(revoked) = revoked else { return Box::pin(response) };
        Box::pin(async move {
            let Some(response) = revoked.run_until_cancelled(response).await else {
                return Ok(revoked_status().into_http());
            };
            Ok(response?.map(|body| {
                Body::new(Revocable { body, revoked: Box::pin(revoked.cancelled_owned()) })
            }))
        })
    }
}

fn revoked_status() -> tonic::Status {
    status::from_problem(Problem::new(ProblemKind::Unauthenticated, "the token was revoked"))
}

/// A response that breaks off when its token is revoked.
struct Revocable {
    body: Body,
    revoked: Pin<Box<WaitForCancellationFutureOwned>>,
}

impl http_body::Body for Revocable {
    type Data = bytes::Bytes;
    type Error = tonic::Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<http_body::Frame<Self::Data>, Self::Error>>> {
        if self.revoked.as_mut().poll(context).is_ready() {
            return Poll::Ready(Some(Err(revoked_status())));
        }
        Pin::new(&mut self.body).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}
