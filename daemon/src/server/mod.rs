//! Wires the capabilities together and serves them. The only place that knows them all. Each part
//! builds on those before it: basics, agents, elsewhere, plans.

mod agents;
mod basics;
mod elsewhere;
mod plans;

use std::path::PathBuf;
use std::time::Duration;

use futures_util::Stream;
use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_home::{Home, user};
use lumbridge_socket::Socket;
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;

use self::agents::Agents;
use self::basics::Basics;
use self::elsewhere::Elsewhere;
use self::plans::Plans;
use crate::access::GuardLayer;
use crate::control::ControlService;
use crate::hosts::inbound;
use crate::settings::Settings;

/// Far above a stream's, so that input that a child is not reading cannot starve other calls.
const CONNECTION_WINDOW_BYTES: u32 = 1 << 30;
const STREAM_WINDOW_BYTES: u32 = 1 << 20;

/// After a failed accept, which usually means that descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Long enough for the answer to Stop to leave. Streams never end, so they are not waited for.
const LAST_WORDS: Duration = Duration::from_millis(20);

/// Serves until stopped. `ready` is called once clients can connect.
pub async fn serve(
    home: Home,
    settings: Settings,
    open_file_limit: u64,
    ready: impl FnOnce(),
) -> Result<(), Problem> {
    let stopping = CancellationToken::new();
    let basics = Basics::load(home, settings, open_file_limit).await?;
    let agents = Agents::load(&basics).await?;
    let elsewhere = Elsewhere::load(&basics, &agents).await?;
    let plans = Plans::load(&basics, &agents, &elsewhere).await?;
    let routes = agents.offer(&basics, basics.offer(standard_services().await?));
    let routes = plans.offer(elsewhere.offer(&basics, routes));

    let Basics { home, tokens, sessions, hosts, sandboxes, .. } = basics.clone();
    let routes = routes.add_service(v1::runtime_server::RuntimeServer::new(ControlService {
        home: basics.home,
        store: basics.store,
        notices: basics.notices,
        sessions: basics.sessions,
        workspaces: basics.workspaces,
        harnesses: basics.harnesses,
        hosts: basics.hosts,
        secrets: basics.secrets,
        sandboxes: basics.sandboxes,
        usage: agents.usage,
        forwards: elsewhere.forwards.clone(),
        gates: plans.gates.clone(),
        stopping: stopping.clone(),
    }));
    let guard = GuardLayer { tokens, sessions: sessions.clone() };
    let router = tonic::transport::Server::builder()
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .layer(guard.clone())
        .layer(elsewhere.router)
        .add_routes(routes.clone());
    // What comes over a link is served here, and never sent on.
    let for_links = inbound::server()
        .layer(tower::util::MapRequestLayer::new(inbound::identify))
        .layer(guard)
        .layer(elsewhere.arrivals)
        .add_routes(routes);

    let listen = |kind| signal(kind).map_err(Problem::internal);
    let (mut terminate, mut interrupt) =
        (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    // First, so that whoever finds the runtime answering finds both.
    let (link_socket, links) = bind(home.link_socket())?;
    let (socket, listener) = bind(home.runtime_socket())?;
    elsewhere.mirror.start();
    hosts.start();
    plans.start();
    let door = sandboxes.listen().map_err(|error| Problem::io("listen for sandboxes", &error))?;
    let connections =
        futures_util::stream::select(own_connections(listener), own_connections(door));
    ready();
    tokio::select! {
        served = router.serve_with_incoming(connections) => served.map_err(Problem::internal)?,
        served = for_links.serve_with_incoming(inbound::arrivals(own_connections(links))) => served.map_err(Problem::internal)?,
        () = stopping.cancelled() => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    [socket, link_socket].iter().for_each(|socket| drop(std::fs::remove_file(socket)));
    hosts.let_go();
    tokio::join!(
        sessions.let_go(),
        elsewhere.forwards.let_go(),
        elsewhere.mirror.let_go(),
        tokio::time::sleep(LAST_WORDS)
    );
    Ok(())
}

/// gRPC's own health checks and reflection.
async fn standard_services() -> Result<Routes, Problem> {
    let (health, health_service) = tonic_health::server::health_reporter();
    for service in crate::access::services() {
        health.set_service_status(service, tonic_health::ServingStatus::Serving).await;
    }
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(lumbridge_api::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    Ok(Routes::new(health_service)
        .add_service(reflection().build_v1().map_err(Problem::internal)?)
        .add_service(reflection().build_v1alpha().map_err(Problem::internal)?))
}

fn bind(socket: std::io::Result<PathBuf>) -> Result<(PathBuf, UnixListener), Problem> {
    let socket = socket.map_err(|error| Problem::io("make a path for the socket", &error))?;
    // This runtime holds the lock, so a socket that is there is stale.
    let _ = std::fs::remove_file(&socket);
    let listener = UnixListener::bind(&socket)
        .map_err(|error| Problem::io(format!("listen on {}", socket.display()), &error))?;
    Ok((socket, listener))
}

/// The connections from this user's processes. Others are closed unread.
fn own_connections(listener: UnixListener) -> impl Stream<Item = std::io::Result<Socket>> {
    async_stream::stream! {
        loop {
            match listener.accept().await.and_then(|(stream, _)| Ok((stream.peer_cred()?.uid(), Socket::new(stream)?))) {
                Ok((uid, stream)) if uid == user::uid() => yield Ok(stream),
                Ok((uid, _)) => tracing::warn!("refused a connection from uid {uid}"),
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }
}
