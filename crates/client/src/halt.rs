//! STOP on every host at once.

use std::time::Duration;

use futures_util::future::{join, join_all};
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::{Problem, ProblemKind};
use tokio::time::{Instant, timeout_at};

use crate::Client;

/// A host takes 4 s at most, and the user is promised an answer within 5.
const PATIENCE: Duration = Duration::from_millis(4600);

/// Each host's name, and what it said.
pub type Halted = Vec<(String, Result<v1::SetHaltResponse, Problem>)>;

/// Sets or lifts the halt on the client's host if it names one, and otherwise on all.
pub async fn set(client: &Client, halted: bool, request_id: String) -> Halted {
    let (request, deadline) =
        (v1::SetHaltRequest { request_id, halted }, Instant::now() + PATIENCE);
    let silent = || Problem::new(ProblemKind::DeliveryUnknown, "it did not answer in time");
    let on = |host: String| {
        let (client, request) = (client.on(&host), request.clone());
        async move {
            let call = client.call(request, async |api, it| api.halts().set(it).await);
            (host, timeout_at(deadline, call).await.unwrap_or_else(|_| Err(silent())))
        }
    };
    if let Some(host) = client.host() {
        return vec![on(host.to_owned()).await];
    }
    let others = async {
        let list = client.call(v1::ListHostsRequest {}, async |api, it| api.hosts().list(it).await);
        match timeout_at(deadline, list).await.unwrap_or_else(|_| Err(silent())) {
            Ok(list) => join_all(list.hosts.into_iter().map(|host| on(host.name))).await,
            Err(problem) => vec![("any other".to_owned(), Err(problem))],
        }
    };
    let (own, mut all) = join(on(LOCAL_HOST.to_owned()), others).await;
    all.insert(0, own);
    all
}
