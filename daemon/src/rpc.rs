//! What every gRPC service here shares.

use std::pin::Pin;

use futures_util::{Stream, TryStreamExt};
use lumbridge_api::status;
use lumbridge_core::Problem;
use lumbridge_core::access::Principal;
use tonic::{Request, Response, Status};

/// On every call that came over another machine's link.
pub const LINK_HEADER: &str = "lumbridge-link";

pub type Reply<T> = Result<Response<T>, Status>;
pub type Replies<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

pub fn reply<T>(result: Result<T, Problem>) -> Reply<T> {
    result.map(Response::new).map_err(status::from_problem)
}

pub fn replies<T: 'static>(
    result: Result<impl Stream<Item = Result<T, Problem>> + Send + 'static, Problem>,
) -> Reply<Replies<T>> {
    reply(result.map(|stream| Box::pin(stream.map_err(status::from_problem)) as Replies<T>))
}

/// The caller, whose capability the guard has checked, and the message.
pub fn open<T>(request: Request<T>) -> Result<(Principal, T), Status> {
    let (_, mut extensions, message) = request.into_parts();
    let unchecked = || status::from_problem(Problem::internal("a call did not pass the guard"));
    Ok((extensions.remove().ok_or_else(unchecked)?, message))
}

/// Runs work that blocks on a thread of its own.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.map_err(Problem::internal)
}
