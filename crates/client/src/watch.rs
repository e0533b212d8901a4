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
        let (mut reported, mut host_is_away) = (None, false);
        loop {
            let problem = match client.connection(Start::UnlessStopped).await {
                Err(problem) => problem,
                Ok(connection) => {
                    let connection = if host_is_away { connection.patient() } else { connection };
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
            host_is_away = problem.kind == ProblemKind::HostAway;
            let lasting = repeated || !(host_is_away || problem.kind == ProblemKind::Unreachable);
            if !repeated {
                reported = Some(problem.clone());
                yield Err(problem);
            }
            tokio::time::sleep(if lasting { SLOW_RETRY_PAUSE } else { RETRY_PAUSE }).await;
        }
    }
}

/// Brings a list up to date with one message of its watch.
fn apply<T>(
    list: &mut Vec<T>,
    (snapshot, changed, removed_ids): (bool, Vec<T>, Vec<String>),
    id: fn(&T) -> &String,
) {
    if snapshot {
        *list = changed;
        return;
    }
    list.retain(|item| !removed_ids.contains(id(item)));
    for item in changed {
        match list.iter_mut().find(|known| id(known) == id(&item)) {
            Some(known) => *known = item,
            None => list.push(item),
        }
    }
}

macro_rules! whole_list {
    ($service:ident, $request:ident, $item:ident) => {
        whole_list!($service, $request, $item, id);
    };
    ($service:ident, $request:ident, $item:ident, $key:ident) => {
        /// The whole list, oldest first, each time that it changes.
        pub fn $service(client: Client) -> impl Stream<Item = Result<Vec<v1::$item>, Problem>> {
            let changes = follow(client, |connection| async move {
                connection.$service().watch(v1::$request {}).await
            });
            let mut list: Vec<v1::$item> = Vec::new();
            futures_util::TryStreamExt::map_ok(changes, move |changes| {
                let parts = (changes.snapshot, changes.changed, changes.removed_ids);
                apply(&mut list, parts, |item| &item.$key);
                list.clone()
            })
        }
    };
}

whole_list!(sessions, WatchSessionsRequest, Session);
whole_list!(workspaces, WatchWorkspacesRequest, Workspace);
whole_list!(projects, WatchProjectsRequest, Project);
whole_list!(secrets, WatchSecretsRequest, Secret, name);
whole_list!(landings, WatchLandingsRequest, Landing);
whole_list!(halts, WatchHaltsRequest, Halt);
whole_list!(dispatchers, WatchDispatchersRequest, Dispatcher);
whole_list!(usage, WatchUsageRequest, UsageRecord);
whole_list!(profiles, WatchProfilesRequest, Profile);
whole_list!(tasks, WatchTasksRequest, Task);
whole_list!(conversations, WatchConversationsRequest, Conversation);

/// The hosts in the same way, for a client that shows ssh's questions to the user.
pub fn hosts_answering(client: Client) -> impl Stream<Item = Result<Vec<v1::Host>, Problem>> {
    let changes = follow(client, |connection| async move {
        let request = v1::WatchHostsRequest { answers_questions: true, ..Default::default() };
        connection.hosts().watch(request).await
    });
    let mut list: Vec<v1::Host> = Vec::new();
    futures_util::TryStreamExt::map_ok(changes, move |changes| {
        apply(&mut list, (changes.snapshot, changes.changed, changes.removed_ids), |host| &host.id);
        list.clone()
    })
}
