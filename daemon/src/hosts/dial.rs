//! One try to reach a host, and then the life of its link.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use hyper_util::rt::TokioIo;
use lumbridge_api::{API_VERSION, OLDEST_API_VERSION, status, v1};
use lumbridge_core::text::one_line;
use lumbridge_core::{ProblemKind, VERSION};
use lumbridge_remote::marker::Marker;
use lumbridge_remote::supervisor::{Event, News, Try};
use lumbridge_remote::{Cause, Fault, script};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tonic::transport::{Channel, Endpoint};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use super::carrier::{Carrier, Status};
use super::entry::Entry;
use super::inbound::{CONNECTION_WINDOW_BYTES, STREAM_WINDOW_BYTES};
use super::profile::Seen;
use super::{Hosts, Link};
use crate::clock;
use crate::messages::FarChannel;

const MAX_HELLO_BYTES: usize = 64 * 1024;
const MAX_WARNINGS: usize = 4;
const MAX_ID_BYTES: usize = 64;

/// How often the time that a ready host last answered is stored.
const SEEN_EVERY_SECONDS: i64 = 300;

/// The far side's output. It tells when that has ended, and when HTTP/2 has given up on it.
struct Incoming<R> {
    output: R,
    at_end: CancellationToken,
    _dropped: tokio_util::sync::DropGuard,
}

impl<R: AsyncRead + Unpin> AsyncRead for Incoming<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let read = std::task::ready!(Pin::new(&mut self.output).poll_read(context, buffer));
        if room > 0 && buffer.remaining() == room {
            self.at_end.cancel();
        }
        Poll::Ready(read)
    }
}

impl Hosts {
    pub(super) async fn dial(self, entry: Arc<Entry>, attempt: Try, ended: CancellationToken) {
        let (status, mut changes) = watch::channel(Status::default());
        let tell = async {
            let mut asking = false;
            while changes.changed().await.is_ok() {
                let status = changes.borrow_and_update().clone();
                if std::mem::replace(&mut asking, status.asking) != status.asking {
                    self.report(&entry, attempt.generation, News::Asking(asking));
                }
                self.report(&entry, attempt.generation, News::Heard(status.heard));
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = ended.cancelled() => {}
            Err(fault) = self.hold(&entry, attempt, status, &ended) => {
                self.report(&entry, attempt.generation, News::Failed(fault));
                // The window may have opened since ssh asked.
                if self.attendants.attends_all() {
                    self.step(&entry, Event::Attended);
                }
            }
            () = tell => {}
        }
    }

    /// Returns only when the try or the link has failed.
    async fn hold(
        &self,
        entry: &Arc<Entry>,
        attempt: Try,
        status: watch::Sender<Status>,
        ended: &CancellationToken,
    ) -> Result<std::convert::Infallible, Fault> {
        let purpose = ["remote", "connect", "--stdio"];
        let mut carrier = self.carry(entry, (&purpose, attempt.alone), status).await?;
        let script = script::connect(&entry.live().profile.route, !attempt.by_user);
        carrier.send(script.as_bytes()).await;
        let (platform, warnings) = preamble(&mut carrier).await?;

        let Carrier { input, output, mut process, .. } = carrier;
        let (at_end, dropped) = (CancellationToken::new(), CancellationToken::new());
        let output =
            Incoming { output, at_end: at_end.clone(), _dropped: dropped.clone().drop_guard() };
        let channel = FarChannel(channel(tokio::io::join(output, input)));
        let runtime = v1::runtime_client::RuntimeClient::new(channel.clone());
        let hello = match runtime
            .max_decoding_message_size(MAX_HELLO_BYTES)
            .hello(v1::HelloRequest::default())
            .await
        {
            Ok(hello) => hello.into_inner(),
            Err(_) if at_end.is_cancelled() => return Err(process.ending().await),
            Err(failure) => return Err(failed_hello(failure)),
        };
        let seen = Seen {
            at: clock::now(),
            version: one_line(&hello.version).chars().take(MAX_ID_BYTES).collect(),
            api_version: hello.api_version,
            platform,
        };
        negotiate(&hello, &seen.version)?;
        // In a task of its own, so that ending this try cannot part the stored profile from the shown one.
        let recognised =
            self.clone().recognise(entry.clone(), hello.host_id.clone(), seen, ended.clone());
        tokio::spawn(recognised).await.map_err(|error| Fault::new(Cause::Lost, error))??;

        let name = self.change(entry, |live| {
            live.warnings = warnings;
            live.profile.name.clone()
        });
        let (host_id, generation, ended) =
            (hello.host_id.clone(), attempt.generation, ended.clone());
        self.open_link(
            entry,
            Link { host_id, name, generation, channel, ended, hello: Arc::new(hello) },
        );
        dropped.cancelled().await;
        Err(process.ending().await)
    }

    /// Checks that it is the host that it was, and no other that is known.
    async fn recognise(
        self,
        entry: Arc<Entry>,
        host_id: String,
        seen: Seen,
        ended: CancellationToken,
    ) -> Result<(), Fault> {
        let _editing = self.editing.lock().await;
        if ended.is_cancelled() {
            return Ok(());
        }
        if host_id.is_empty()
            || host_id.len() > MAX_ID_BYTES
            || !host_id.bytes().all(|byte| byte.is_ascii_alphanumeric())
        {
            return Err(Fault::new(Cause::Garbage, "its runtime gave no valid id"));
        }
        self.refuse_duplicate(&entry, &host_id)?;
        let known = entry.live().profile.host_id.clone();
        if !known.is_empty() && known != host_id {
            let message = format!(
                "its identity has changed: it was host {known}, and host {host_id} answers"
            );
            self.change(&entry, |live| live.offered_host_id = host_id);
            return Err(Fault::new(Cause::IdentityChanged, message));
        }
        match self.edit(&entry, |profile| (profile.host_id, profile.seen) = (host_id, seen)).await {
            Err(problem) if known.is_empty() => {
                Err(Fault::new(Cause::Lost, &problem).hint(problem.hint.unwrap_or_default()))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn refuse_duplicate(&self, entry: &Entry, host_id: &str) -> Result<(), Fault> {
        if host_id == self.store.host_id().as_str() {
            return Err(Fault::new(
                Cause::Duplicate,
                "it is this machine's own runtime, or a copy of its data",
            ));
        }
        match self
            .watch
            .items()
            .into_iter()
            .find(|host| host.host_id == host_id && host.id != entry.id)
        {
            Some(host) => Err(Fault::new(
                Cause::Duplicate,
                format!("it is already added, as \"{}\"", host.name),
            )),
            None => Ok(()),
        }
    }

    /// The supervisor keeps the deadline, and a link that breaks reports that itself.
    pub(super) async fn check(self, entry: Arc<Entry>, link: Link) {
        let mut health = HealthClient::new(link.channel).max_decoding_message_size(MAX_HELLO_BYTES);
        let answer = link.ended.run_until_cancelled(health.check(HealthCheckRequest::default()));
        if let Some(Ok(_)) = answer.await {
            self.report(&entry, link.generation, News::Healthy);
            let mut live = entry.live();
            live.answered_at = clock::now();
            if live.answered_at - live.profile.seen.at > SEEN_EVERY_SECONDS {
                self.store_answered_at(&entry, &live);
            }
        }
    }
}

/// Reads up to the start marker. Returns the far system, and its warnings.
async fn preamble(carrier: &mut Carrier) -> Result<(String, Vec<String>), Fault> {
    let (mut platform, mut warnings) = (String::new(), Vec::new());
    loop {
        match carrier.marker().await? {
            Marker::Shell(system) => platform = system,
            Marker::Warning(text) if warnings.len() < MAX_WARNINGS => warnings.push(text),
            Marker::Missing(path) if path.is_empty() => {
                return Err(Fault::new(Cause::NotInstalled, "Lumbridge is not installed there"));
            }
            Marker::Missing(path) => {
                return Err(Fault::new(
                    Cause::NotInstalled,
                    format!("Lumbridge is not installed there: {path} is missing"),
                ));
            }
            Marker::Stopped => return Err(Fault::new(Cause::Stopped, "its runtime was stopped")),
            Marker::Ready => return Ok((platform, warnings)),
            _ => {}
        }
    }
}

/// A client, and no server: the far side can only answer.
fn channel(pipe: impl AsyncRead + tokio::io::AsyncWrite + Send + Unpin + 'static) -> Channel {
    let mut pipe = Some(pipe);
    let connector = tower::service_fn(move |_| {
        std::future::ready(
            pipe.take().map(TokioIo::new).ok_or(io::Error::from(io::ErrorKind::NotConnected)),
        )
    });
    Endpoint::from_static("http://lumbridge")
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .connect_with_connector_lazy(connector)
}

fn failed_hello(failure: tonic::Status) -> Fault {
    if failure.code() == tonic::Code::OutOfRange {
        let message = format!("its handshake is over {} KiB", MAX_HELLO_BYTES >> 10);
        return Fault::new(Cause::FarRuntime, message)
            .hint("`lumbridge doctor` on that host checks it");
    }
    let mut sources =
        std::iter::successors(std::error::Error::source(&failure), |error| error.source());
    // HTTP/2 names the frame that it could not read, and otherwise the pipe broke as it wrote.
    let is_unreadable =
        sources.any(|error| error.to_string().contains("connection error detected"));
    let problem = status::to_problem(failure);
    match problem.kind {
        ProblemKind::Unreachable if is_unreadable => {
            Fault::new(Cause::Garbage, "the link carries garbage after its start marker")
        }
        ProblemKind::Unreachable => {
            Fault::new(Cause::Lost, "the link was lost during the handshake")
        }
        _ => Fault::reported(&problem),
    }
}

/// Two releases work together if they have an API version in common.
fn negotiate(hello: &v1::HelloResponse, version: &str) -> Result<(), Fault> {
    if hello.api_version < OLDEST_API_VERSION {
        let message = format!("its Lumbridge, {version}, is too old for this one, {VERSION}");
        return Err(Fault::new(Cause::Version, message));
    }
    if hello.oldest_api_version > API_VERSION {
        let message = format!("its Lumbridge, {version}, is too new for this one, {VERSION}");
        return Err(Fault::new(Cause::Version, message).hint("upgrade Lumbridge on this machine"));
    }
    Ok(())
}
