//! Follows a watch across restarts of the runtime.

use std::time::Duration;

use futures_util::Stream;
use lumbridge_api::v1;
use lumbridge_core::{Problem, ProblemKind};
use tonic::{Response, Status, Streaming};

use crate::{Client, Connection, Start};

const RETRY_PAUSE: Duration = Duration::from_millis(100);
const SLOW_RETRY_PAUSE: Duration = Duration::from_secs(1);

/// The messages of a server stream that begins with a snapshot, opened again whenever it breaks.
/// Never ends. An error means that what came before is stale until the next message.
pub fn follow<T, Open>(
    client: Client,
    open: impl Fn(Connection) -> Open,
) -> impl Stream<Item = Result<T, Problem>>
where
    Open: Future<Output = Result<Response<Streaming<T>>, Status>>,
{
    async_stream::stream! {
        let mut reported = None;
        loop {
            let problem = match client.connection(Start::UnlessStopped).await {
                Err(problem) => problem,
                Ok(connection) => {
                    let status = match open(connection.clone()).await.map(Response::into_inner) {
                        Err(status) => status,
                        Ok(mut stream) => loop {
                            match stream.message().await {
                                Ok(Some(message)) => {
                                    reported = None;
                                    yield Ok(message);
                                }
                                Ok(None) => break Status::unavailable("the watch ended"),
                                Err(status) => break status,
                            }
                        },
                    };
                    client.failure(&connection, status).await
                }
            };
            let repeated = reported.as_ref() == Some(&problem);
            let lasting = repeated || problem.kind != ProblemKind::Unreachable;
            if !repeated {
                reported = Some(problem.clone());
                yield Err(problem);
            }
            tokio::time::sleep(if lasting { SLOW_RETRY_PAUSE } else { RETRY_PAUSE }).await;
        }
    }
}

/// The whole list of sessions, oldest first, each time that it changes.
pub fn sessions(client: Client) -> impl Stream<Item = Result<Vec<v1::Session>, Problem>> {
    let changes = follow(client, |connection| async move {
        connection.sessions().watch(v1::WatchSessionsRequest {}).await
    });
    let mut sessions: Vec<v1::Session> = Vec::new();
    futures_util::TryStreamExt::map_ok(changes, move |changes| {
        sessions.retain(|session| !changes.snapshot && !changes.removed_ids.contains(&session.id));
        for session in changes.changed {
            let known = if changes.snapshot { &mut [] } else { &mut sessions[..] };
            match known.iter_mut().find(|known| known.id == session.id) {
                Some(known) => *known = session,
                None => sessions.push(session),
            }
        }
        sessions.clone()
    })
}
