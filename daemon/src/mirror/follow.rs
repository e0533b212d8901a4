//! Follows each list of each host for as long as its link lasts.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use lumbridge_api::v1;
use lumbridge_core::text::one_line;
use tonic::{Code, Request, Status};

use super::pace::Pace;
use super::{AnyList, Mirror, RawChanges, Row};
use crate::hosts::{Hosts, Link};
use crate::messages::MAX_RESPONSE_BYTES;

const RETRY_PAUSE: Duration = Duration::from_secs(5);

/// How long a caller waits for rows that are known to be on their way.
const PATIENCE: Duration = Duration::from_secs(1);
/// The same for its own change, from a host that has just answered.
const OWN_PATIENCE: Duration = Duration::from_secs(3);
const STOP_PATIENCE: Duration = Duration::from_secs(5);

/// The name of each host that has been reached, by its id.
pub fn names(hosts: &Hosts) -> HashMap<String, String> {
    hosts.watch().read(|hosts| {
        let reached = hosts.filter(|host| !host.host_id.is_empty());
        reached.map(|host| (host.host_id.clone(), host.name.clone())).collect()
    })
}

impl Mirror {
    pub fn start(&self) {
        let mirror = self.clone();
        self.shared.hosts.watch().on_change(move || {
            let mut names = names(&mirror.shared.hosts);
            let links = mirror.shared.hosts.links();
            // A first link is there a moment before its host's row has the id.
            names.extend(links.borrow().iter().map(|it| (it.host_id.clone(), it.name.clone())));
            mirror.lists().iter().for_each(|list| list.keep_hosts(&names));
        });
        let mirror = self.clone();
        self.shared.hosts.on_link(move |link| {
            let pace = Pace::new();
            for list in mirror.lists() {
                let following = mirror.clone().follow(link.clone(), list, pace.clone());
                tokio::spawn(link.ended.clone().run_until_cancelled_owned(following));
            }
        });
    }

    /// Stores what has been heard, for a next runtime that may not reach the hosts.
    pub async fn let_go(&self) {
        let _ = tokio::time::timeout(STOP_PATIENCE, self.shared.writer.flush()).await;
    }

    fn follow(self, link: Link, list: Arc<dyn AnyList>, pace: Pace) -> impl Future<Output = ()> {
        if list.expect(&link) {
            self.shared.awaited.send_modify(|count| *count += 1);
            let (mirror, link, list) = (self.clone(), link.clone(), list.clone());
            tokio::spawn(async move {
                let first = mirror.until(PATIENCE, || list.revision(&link).is_some());
                link.ended.run_until_cancelled(first).await;
                mirror.shared.awaited.send_modify(|count| *count -= 1);
            });
        }
        async move {
            loop {
                let apply = |changes| {
                    let began = Instant::now();
                    list.apply(&link, changes);
                    self.shared.awaited.send_modify(|_| {});
                    let (pace, work) = (pace.clone(), began.elapsed());
                    async move {
                        pace.pay(work).await;
                        Ok(())
                    }
                };
                let followed =
                    async { self.open(&link, list.service()).await?.try_for_each(apply).await };
                match followed.await {
                    // An older release has none of these.
                    Err(status) if status.code() == Code::Unimplemented => {
                        return list
                            .apply(&link, RawChanges { snapshot: true, ..Default::default() });
                    }
                    Err(status) if status.code() == Code::InvalidArgument => {
                        let (host, list) = (&link.name, list.service());
                        tracing::warn!(host, list, "not mirrored: {}", one_line(status.message()));
                        tokio::time::sleep(RETRY_PAUSE).await;
                    }
                    // Usually the link is ending, and this with it.
                    _ => tokio::time::sleep(RETRY_PAUSE).await,
                }
            }
        }
    }

    async fn until(&self, patience: Duration, is_done: impl Fn() -> bool) {
        let mut news = self.news();
        let done = async { while !is_done() && news.changed().await.is_ok() {} };
        let _ = tokio::time::timeout(patience, done).await;
    }

    /// Waits a moment for hosts that have only just been reached to give their lists.
    pub async fn arrived(&self) {
        self.until(PATIENCE, || *self.shared.awaited.borrow() == 0).await;
    }

    /// This host's own lists' revisions, for `catch_up` on another.
    pub fn revisions(&self) -> String {
        let pair = |list: &Arc<dyn AnyList>| format!("{}={}", list.service(), list.own_revision());
        self.lists().iter().map(pair).collect::<Vec<_>>().join(",")
    }

    /// Waits until the lists are as new as a host's answer, so that a caller sees its own change.
    pub async fn catch_up(&self, link: &Link, revisions: &str, is_hurried: bool) {
        let read = |pair: &str| {
            let (service, revision) = pair.split_once('=')?;
            Some((self.list(service)?, revision.parse::<u64>().ok()?))
        };
        let wanted: Vec<_> = revisions.split(',').filter_map(read).collect();
        let is_there = || wanted.iter().all(|(list, wanted)| list.revision(link) >= Some(*wanted));
        let patience = if is_hurried { PATIENCE } else { OWN_PATIENCE };
        link.ended.run_until_cancelled(self.until(patience, is_there)).await;
    }

    async fn open(&self, link: &Link, service: &str) -> Result<Stream<RawChanges>, Status> {
        if service != v1::WaitingItem::SERVICE {
            return watch(link, service).await;
        }
        let (mirror, host_id) = (self.clone(), link.host_id.clone());
        let snapshot = move |list: RawWaiting| {
            mirror.note_unreadable(&host_id, &list.unreadable);
            RawChanges { snapshot: true, changed: list.items, ..Default::default() }
        };
        Ok(watch(link, service).await?.map_ok(snapshot).boxed())
    }
}

/// A whole `WaitingList`, with its items left encoded.
#[derive(prost::Message)]
struct RawWaiting {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    items: Vec<Bytes>,
    #[prost(string, repeated, tag = "2")]
    unreadable: Vec<String>,
}

type Stream<T> = BoxStream<'static, Result<T, Status>>;

async fn watch<T>(link: &Link, service: &str) -> Result<Stream<T>, Status>
where
    T: prost::Message + Default + 'static,
{
    let mut client = tonic::client::Grpc::new(link.channel.clone())
        .max_decoding_message_size(MAX_RESPONSE_BYTES);
    client.ready().await.map_err(|error| Status::unavailable(error.to_string()))?;
    let path = format!("/lumbridge.v1.{service}/Watch").try_into();
    let path = path.map_err(|_| Status::unimplemented(service))?;
    let codec = tonic_prost::ProstCodec::<(), T>::default();
    Ok(client.server_streaming(Request::new(()), path, codec).await?.into_inner().boxed())
}
