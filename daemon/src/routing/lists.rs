//! Lists that cover all hosts. They come from the mirror, so a hung host slows none of them.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use http::Response;
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::{Problem, ProblemKind};
use prost::Message;
use tonic::body::Body;

use super::Router;
use super::layer::{Among, Call, Here};
use super::locate::Far;
use super::wire::{self, Messages};
use crate::hosts::Link;
use crate::mirror::{AnyList, RawChanges, is_about};

/// Beside each mirrored list's own List, these cover all hosts when they name nothing.
const ASKED_OF_ALL: &[&str] = &["Sessions/Search", "Tasks/ListPrunable"];

/// For an answer that the mirror cannot give. A host that takes longer is left out.
const PATIENCE: Duration = Duration::from_secs(5);

/// The response of any standard List.
#[derive(prost::Message)]
struct Rows {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    rows: Vec<Bytes>,
}

fn encoded(list: &dyn AnyList, host_id: Option<&str>) -> Vec<u8> {
    Rows { rows: list.rows(host_id).into_iter().map(|(_, row)| row).collect() }.encode_to_vec()
}

impl Among {
    pub(super) fn only(&self) -> Option<&str> {
        if let Self::One(host) = self { Some(&host.host_id) } else { None }
    }
}

impl Router {
    fn listed_by(&self, call: &Call) -> Option<Arc<dyn AnyList>> {
        self.mirror.list(call.method.name.strip_suffix("/List")?)
    }

    pub(super) fn covers_hosts(&self, call: &Call) -> bool {
        let is_list = self.listed_by(call).is_some();
        let names_nothing = call.asked.references().is_empty() && !call.asked.names_a_path();
        match call.among {
            Among::One(_) => is_list && call.first.is_empty(),
            _ => names_nothing && (is_list || ASKED_OF_ALL.contains(&&*call.method.name)),
        }
    }

    /// Encoded messages that follow one another read as one, with their lists joined.
    pub(super) async fn gather(self, call: Call, here: Here) -> Result<Response<Body>, Problem> {
        let list = self.listed_by(&call);
        if let (Some(list), Among::One(host)) = (&list, &call.among) {
            return Ok(wire::respond_once(encoded(
                &**list,
                Some(&self.first_contact(host).await?),
            )));
        }
        let own = here.ask(&call.first).await?;
        if !call.method.is_unary() {
            return Ok(wire::respond(own.into_stream().chain(self.streams_of_all(call))));
        }
        let mut response = own.only().await?.to_vec();
        match list {
            Some(list) if call.first.is_empty() => response.extend(encoded(&*list, None)),
            // Once their hosts have looked again, the mirror has the same rows, with its marks.
            Some(list) if list.service() == "Workspaces" => {
                self.answers_of_all(&call).await;
                response.extend(encoded(&*list, None));
            }
            _ => response.extend(self.answers_of_all(&call).await.concat()),
        }
        Ok(wire::respond_once(response))
    }

    /// The host's id. One that has never been reached has no rows to show in its place.
    async fn first_contact(&self, host: &v1::Host) -> Result<String, Problem> {
        if !host.host_id.is_empty() {
            return Ok(host.host_id.clone());
        }
        let link = self.hosts.reach(&host.id).await?;
        tokio::task::yield_now().await;
        self.mirror.arrived().await;
        Ok(link.host_id)
    }

    async fn answers_of_all(&self, call: &Call) -> Vec<Bytes> {
        let request = call.asked.for_another_host(false);
        let ask = async |link: Link| {
            let sent = self.send(&link, call.method, wire::body(&request), None);
            let answer = tokio::time::timeout(PATIENCE, async { sent.await?.only().await });
            Some(call.method.name_host(answer.await.ok()?.ok()?, &link))
        };
        let links = self.hosts.links().borrow().clone();
        let answers = futures_util::future::join_all(links.into_iter().map(ask)).await;
        answers.into_iter().flatten().collect()
    }

    fn streams_of_all(self, call: Call) -> BoxStream<'static, Result<Bytes, Problem>> {
        let (request, method) = (call.asked.for_another_host(false), call.method);
        let links = self.hosts.links().borrow().clone();
        let of_host = move |link: Link| {
            let (router, body) = (self.clone(), wire::body(&request));
            let opened = async move {
                let sent = tokio::time::timeout(PATIENCE, router.send(&link, method, body, None));
                let responses = sent.await.map_err(|_| wire::broken())??.into_stream();
                Ok::<_, Problem>(responses.map_ok(move |it| method.name_host(it, &link)))
            };
            // A client would take a broken link for its own, and start again.
            let is_whole = |item: &Result<Bytes, Problem>| {
                std::future::ready(!matches!(item, Err(it) if it.kind == ProblemKind::Unreachable))
            };
            stream::once(opened).try_flatten().take_while(is_whole).boxed()
        };
        stream::iter(links).flat_map(of_host).boxed()
    }

    /// The answer to a Get, for when its host is away.
    pub(super) fn mirrored(&self, call: &Call, far: &Far) -> Option<Bytes> {
        let list = self.mirror.list(call.method.name.strip_suffix("/Get")?)?;
        let (_, named) = far.row.as_ref().filter(|(field, _)| *field == list.field())?;
        let rows = list.rows(named.host_id.as_deref());
        rows.into_iter().find_map(|(id, row)| (id == named.id).then_some(row))
    }

    pub(super) async fn watch(
        &self,
        list: Arc<dyn AnyList>,
        among: Among,
        here: Here,
        body: Body,
    ) -> Result<Response<Body>, Problem> {
        let (own, only) = match &among {
            Among::One(host) => {
                let nothing = RawChanges { snapshot: true, ..Default::default() }.encode_to_vec();
                let own = stream::iter([Ok(nothing.into())]).chain(stream::pending());
                (own.boxed(), Some(self.first_contact(host).await?))
            }
            _ => (Messages::of_response(here.serve(body).await)?.into_stream().boxed(), None),
        };
        Ok(wire::respond(merged(own, list, only)))
    }

    /// This machine's list has every host's items already, so it only needs narrowing.
    pub(super) async fn waiting(
        &self,
        among: Among,
        whole: Response<Body>,
    ) -> Result<Response<Body>, Problem> {
        if matches!(among, Among::All) {
            return Ok(whole);
        }
        let narrow = move |message: Result<Bytes, Problem>| {
            let mut list: v1::WaitingList = wire::decode(&message?)?;
            list.items.retain(|item| {
                among.only().map_or(item.host == LOCAL_HOST, |it| item.host_id == it)
            });
            let host = if let Among::One(host) = &among { Some(host.name.as_str()) } else { None };
            list.unreadable.retain(|sentence| is_about(sentence, host));
            Ok(list.encode_to_vec().into())
        };
        Ok(wire::respond(Messages::of_response(whole)?.into_stream().map(narrow)))
    }
}

/// One watch, with this host's rows and the mirror's.
fn merged(
    mut own: BoxStream<'static, Result<Bytes, Problem>>,
    list: Arc<dyn AnyList>,
    only: Option<String>,
) -> impl futures_util::Stream<Item = Result<Bytes, Problem>> {
    async_stream::try_stream! {
        let mut far = stream::pending().boxed();
        let (mut shown, mut revision) = (HashSet::<String>::new(), 0);
        loop {
            let next = tokio::select! {
                own = own.next() => Ok(own),
                Some(far) = far.next() => Err(far),
            };
            let changes = match next {
                Ok(None) => break,
                Ok(Some(message)) => {
                    let mut changes: RawChanges = wire::decode(&message?)?;
                    if changes.snapshot {
                        far = list.changes(only.clone());
                        let (rows, ids) = far.next().await.unwrap_or_default();
                        changes.changed.extend(rows.changed);
                        shown = ids.into_iter().collect();
                    }
                    changes
                }
                Err((mut changes, ids)) => {
                    // To the client, a fresh snapshot of the mirror is only a change.
                    if std::mem::take(&mut changes.snapshot) {
                        let now: HashSet<&String> = ids.iter().collect();
                        changes.removed_ids = shown.iter().filter(|id| !now.contains(id)).cloned().collect();
                    }
                    changes.removed_ids.retain(|id| shown.remove(id));
                    shown.extend(ids);
                    if changes.changed.is_empty() && changes.removed_ids.is_empty() {
                        continue;
                    }
                    changes
                }
            };
            revision = changes.revision.max(revision + 1);
            yield RawChanges { revision, ..changes }.encode_to_vec().into();
        }
    }
}
