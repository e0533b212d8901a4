//! The layer behind the guard, and the choice of what to do with each call.

use std::convert::Infallible;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::request::Parts;
use http::{Request, Response};
use lumbridge_api::{HOST_HEADER, LOCAL_HOST, PATIENT_HEADER, status, v1};
use lumbridge_core::access::{Principal, Scope};
use lumbridge_core::{Problem, ProblemKind};
use tonic::body::Body;
use tower::ServiceExt;
use tower::util::BoxCloneSyncService;

use super::locate::Place;
use super::methods::{self, Asked, Method};
use super::wire::{self, Messages};
use super::{Router, drafts};

type Services = BoxCloneSyncService<Request<Body>, Response<Body>, Infallible>;

/// The hosts that a call is for.
#[derive(Clone)]
pub enum Among {
    All,
    Here,
    One(Box<v1::Host>),
}

/// This host's own services, with the call's headers and caller.
#[derive(Clone)]
pub struct Here(Services, Parts);

impl Here {
    pub async fn serve(self, body: Body) -> Response<Body> {
        let Ok(response) = self.0.oneshot(Request::from_parts(self.1, body)).await;
        response
    }

    pub async fn ask(self, message: &[u8]) -> Result<Messages, Problem> {
        Messages::of_response(self.serve(wire::body(message)).await)
    }
}

/// A call whose first message has been read.
pub struct Call {
    pub method: &'static Method,
    pub first: Bytes,
    pub asked: Asked,
    pub among: Among,
    pub is_patient: bool,
}

impl Router {
    fn among(&self, parts: &Parts) -> Result<Among, Problem> {
        let is_owner =
            parts.extensions.get::<Principal>().is_some_and(|it| it.scope == Scope::Owner);
        match parts.headers.get(HOST_HEADER).map(|value| value.to_str().unwrap_or_default()) {
            None if is_owner => Ok(Among::All),
            None => Ok(Among::Here),
            Some(host) if host == LOCAL_HOST || host == self.store.host_id().as_str() => {
                Ok(Among::Here)
            }
            Some(host) if is_owner => Ok(Among::One(Box::new(self.hosts.find(host)?))),
            Some(_) => Err(tokens_stay()),
        }
    }

    async fn route(self, name: &str, here: Here, body: Body) -> Result<Response<Body>, Problem> {
        let among = self.among(&here.1)?;
        let watched = name.strip_suffix("/Watch").and_then(|service| self.mirror.list(service));
        let has_hosts = self.hosts.watch().read(|hosts| hosts.next().is_some());
        match (name, &among, watched) {
            ("Waiting/List" | "Waiting/Watch", ..) => {
                return self.waiting(among, here.serve(body).await).await;
            }
            ("Waiting/Look", ..) => return self.look(among, here, body).await,
            (_, Among::Here, _) => return Ok(here.serve(body).await),
            // Even with no other host, since one may be added while it is open.
            (_, _, Some(list)) => return self.watch(list, among, here, body).await,
            (_, Among::One(_), _) if name.starts_with("Tokens/") => return Err(tokens_stay()),
            _ if !has_hosts || name.starts_with("Tokens/") => return Ok(here.serve(body).await),
            _ => {}
        }
        let Some(method) = methods::find(name) else { return Ok(here.serve(body).await) };
        let mut messages = Messages::of_request(body);
        let first = messages.next().await?.unwrap_or_default();
        let call = Call {
            asked: method.read(&first)?,
            method,
            first,
            among,
            is_patient: here.1.headers.contains_key(PATIENT_HEADER),
        };
        if self.may_need_mirror(&call) {
            self.mirror.arrived().await;
        }
        if self.covers_hosts(&call) {
            return self.gather(call, here).await;
        } else if let Some(response) = self.call_off_deletion(&call).await? {
            return Ok(response);
        }
        self.place(call, method.descriptor.is_client_streaming().then_some(messages), here).await
    }

    /// `rest` has the later messages of a stream of requests.
    async fn place(
        self,
        call: Call,
        rest: Option<Messages>,
        here: Here,
    ) -> Result<Response<Body>, Problem> {
        let place = match self.locate(&call).await? {
            Place::Unknown if rest.is_none() => match here.ask(&call.first).await {
                Err(missing) if missing.kind == ProblemKind::NotFound => {
                    self.ask_around(&call, missing).await?
                }
                served => return Ok(wire::respond(served?.into_stream())),
            },
            Place::Here | Place::Unknown => {
                return Ok(here.serve(wire::requests(&call.first, rest)).await);
            }
            Place::Far(place) => place,
        };
        if drafts::keeps(&call.method.name) {
            self.draft(call, place).await.map(wire::respond_once)
        } else if call.method.is_unary() {
            // It goes on to its end even if the caller leaves, as it would on this host.
            let answer = tokio::spawn(async move { self.forward_once(call, place).await });
            answer.await.map_err(Problem::internal)?.map(wire::respond_once)
        } else {
            self.forward_stream(call, rest, place).await.map(wire::respond)
        }
    }
}

fn tokens_stay() -> Problem {
    Problem::new(ProblemKind::Denied, "tokens never cross hosts")
        .hint("use the owner's token here, or make one on that host itself")
}

impl<S> tower::Layer<S> for Router
where
    S: tower::Service<Request<Body>, Response = Response<Body>, Error = Infallible>,
    S: Clone + Send + Sync + 'static,
    S::Future: Send + 'static,
{
    type Service = Routing;

    fn layer(&self, inner: S) -> Routing {
        Routing { router: self.clone(), services: Services::new(inner) }
    }
}

#[derive(Clone)]
pub struct Routing {
    router: Router,
    services: Services,
}

impl tower::Service<Request<Body>> for Routing {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let (parts, body) = request.into_parts();
        let uri = parts.uri.clone();
        let (router, here) = (self.router.clone(), Here(self.services.clone(), parts));
        Box::pin(async move {
            let Some(name) = methods::routed_name(uri.path()) else {
                return Ok(here.serve(body).await);
            };
            let response = router.route(name, here, body).await;
            Ok(response.unwrap_or_else(|problem| status::from_problem(problem).into_http()))
        })
    }
}
