//! Wires the capabilities together and serves them. The only place that knows them all.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::Stream;
use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_home::{Home, user};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::access::{GuardLayer, LaunchTokens, TokenService, Tokens};
use crate::chat_agents::ChatAgents;
use crate::checks::Checks;
use crate::conflicts::Conflicts;
use crate::control::ControlService;
use crate::conversations::{
    AgentDrivers, ConversationService, Conversations, MAX_REQUEST_BYTES, PromptService,
};
use crate::deliveries::Arrivals;
use crate::mirror::{Mirror, OwnLists};
use crate::routing::Router;
use crate::files::FileService;
use crate::forwards::{Forwards, TunnelService};
use crate::gates::{self, Gates};
use crate::harnesses::Harnesses;
use crate::hosts::{Hosts, inbound};
use crate::jobs::{self, Jobs};
use crate::landings::Landings;
use crate::layout::{LayoutService, Layouts, Things};
use crate::machine::MachineService;
use crate::projects::{ProjectService, Projects};
use crate::review::Reviews;
use crate::secrets::Secrets;
use crate::sessions::{SessionService, Sessions};
use crate::settings::Settings;
use crate::store::Store;
use crate::tasks::{TaskService, Tasks};
use crate::teams::Teams;
use crate::terminal_agents::TerminalAgents;
use crate::waiting::Waiting;
use crate::workspaces::{WorkspaceService, Workspaces};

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
    let store = Store::open(&home).await?;
    let tokens = Tokens::load(&home, &store).await?;
    let sessions =
        Sessions::recover(home.clone(), store.clone(), settings.clone(), open_file_limit).await?;
    let hosts = Hosts::load(home.clone(), store.clone(), sessions.clone()).await?;
    let workspaces =
        Workspaces::load(home.clone(), store.clone(), settings.clone(), sessions.clone()).await?;
    let placement = std::sync::Arc::new(workspaces.clone());
    let projects = Projects::load(store.clone(), workspaces.clone()).await?;
    let secrets = Secrets::start(
        (home.clone(), store.clone(), settings.clone()),
        sessions.clone(),
        (workspaces.clone(), projects.clone()),
        hosts.clone(),
    )
    .await?;
    let tasks = Tasks::load(store.clone(), workspaces.clone(), projects.clone()).await?;
    let launch_tokens = LaunchTokens::start(tokens.clone(), store.clone(), sessions.clone()).await;
    let harnesses =
        Harnesses::new(&home, store.host_id().clone(), sessions.clone(), launch_tokens.clone());
    let sandboxes = crate::sandbox::Sandboxes::start(
        (home.clone(), settings.clone()),
        sessions.clone(),
        workspaces.clone(),
        (harnesses.clone(), launch_tokens),
    );
    let basics = (home.clone(), store.clone(), settings.clone());
    let profiles = crate::profiles::Profiles::load(store.clone(), harnesses.clone()).await?;
    secrets.know_profiles(profiles.clone());
    let conversations = Conversations::load(basics, sessions.clone(), placement.clone(), tasks.clone(), profiles.clone()).await?;
    let usage = crate::usage::Usage::start(store.clone(), profiles.clone(), conversations.clone(), tasks.clone());
    let waiting =
        Waiting::start(store.clone(), conversations.clone(), workspaces.watch().clone()).await?;
    let chat = std::sync::Arc::new(ChatAgents {
        sessions: sessions.clone(),
        harnesses: harnesses.clone(),
        settings: settings.clone(),
    });
    let headless = std::sync::Arc::new(crate::headless_agents::HeadlessAgents {
        home: home.clone(),
        sessions: sessions.clone(),
        harnesses: harnesses.clone(),
    });
    let terminal = TerminalAgents::new(home.clone(), sessions.clone(), harnesses.clone());
    conversations
        .drive_with(AgentDrivers { terminal: std::sync::Arc::new(terminal.clone()), chat, headless })
        .await;
    tokio::spawn(terminal.recognise(conversations.clone()));
    let own_lists = OwnLists {
        sessions: sessions.watch().clone(),
        conversations: conversations.watch().clone(),
        tasks: tasks.watch().clone(),
        workspaces: workspaces.watch().clone(),
        projects: projects.watch().clone(),
    };
    let mirror = Mirror::load(store.clone(), hosts.clone(), own_lists).await?;
    let arrivals = Arrivals::new(store.clone(), mirror.clone());
    let routing = Router::start(store.clone(), hosts.clone(), mirror.clone(), &waiting).await?;
    let things = Things {
        projects: projects.clone(),
        host_id: store.host_id().clone(),
        sessions: sessions.clone(),
        conversations: conversations.clone(),
        tasks: tasks.clone(),
        hosts: hosts.clone(),
        mirror: mirror.clone(),
    };
    let layouts = Layouts::load(store.clone(), things).await?;
    let forwards = Forwards::load(store.clone(), hosts.clone(), mirror.clone(), tasks.clone()).await?;
    let checks = Checks::new(home.clone(), sessions.clone(), workspaces.clone());
    let places = (workspaces.clone(), projects.clone(), tasks.clone());
    let landings =
        Landings::load(store.clone(), places, conversations.clone(), checks.clone()).await?;
    waiting.add_source(std::sync::Arc::new(landings.clone()));
    mirror.add(landings.watch()).await?;
    mirror.add(usage.watch()).await?;
    mirror.add(profiles.watch()).await?;
    let gates = Gates::load(gates::Parts {
        home: home.clone(),
        store: store.clone(),
        settings: settings.clone(),
        workspaces: workspaces.clone(),
        tasks: tasks.clone(),
        harnesses: harnesses.clone(),
        conversations: conversations.clone(),
        checks: checks.clone(),
    })
    .await?;
    let members = (conversations.clone(), tasks.clone());
    let teams = Teams::load(store.clone(), members, layouts.clone(), gates.clone()).await;
    waiting.add_source(std::sync::Arc::new(teams.clone()));
    let jobs = Jobs::load(jobs::Parts {
        home: home.clone(),
        store: store.clone(),
        workspaces: workspaces.clone(),
        tasks: tasks.clone(),
        harnesses: harnesses.clone(),
        conversations: conversations.clone(),
        sandboxes: sandboxes.clone(),
        usage: usage.clone(),
        gates: gates.clone(),
        landings: landings.clone(),
    })
    .await?;
    waiting.add_source(std::sync::Arc::new(jobs.clone()));
    mirror.add(jobs.watch()).await?;
    mirror.add(jobs.dispatchers()).await?;
    mirror.add(jobs.halts()).await?;
    let conflicts = Conflicts {
        workspaces: workspaces.clone(),
        tasks: tasks.clone(),
        landings: landings.clone(),
        checks: checks.clone(),
    };
    tokio::spawn(conflicts.follow());
    let reviews =
        Reviews::new(store.clone(), tasks.clone(), workspaces.clone(), conversations.clone());

    let machine = MachineService {
        home: home.clone(),
        workspaces: workspaces.clone(),
        harnesses: harnesses.clone(),
    };
    let control = ControlService {
        usage: usage.clone(),
        secrets: secrets.clone(),
        forwards: forwards.clone(),
        sandboxes: sandboxes.clone(),
        gates: gates.clone(),
        home: home.clone(),
        store: store.clone(),
        sessions: sessions.clone(),
        workspaces: workspaces.clone(),
        harnesses: harnesses.clone(),
        hosts: hosts.clone(),
        stopping: stopping.clone(),
    };
    let token_service =
        TokenService { tokens: tokens.clone(), store: store.clone(), sessions: sessions.clone() };
    let (health, health_service) = tonic_health::server::health_reporter();
    for service in crate::access::services() {
        health.set_service_status(service, tonic_health::ServingStatus::Serving).await;
    }
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(lumbridge_api::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let guard = GuardLayer { tokens };
    let routes = tonic::service::Routes::new(health_service)
        .add_service(v1::deliveries_server::DeliveriesServer::new(arrivals.clone()))
        .add_service(v1::hosts_server::HostsServer::new(hosts.clone()))
        .add_service(reflection().build_v1().map_err(Problem::internal)?)
        .add_service(reflection().build_v1alpha().map_err(Problem::internal)?)
        .add_service(v1::runtime_server::RuntimeServer::new(control))
        .add_service(v1::secrets_server::SecretsServer::new(secrets))
        .add_service(v1::tokens_server::TokensServer::new(token_service))
        .add_service(v1::harnesses_server::HarnessesServer::new(harnesses))
        .add_service(v1::conversations_server::ConversationsServer::new(ConversationService(
            conversations.clone(),
        )))
        .add_service(
            v1::prompts_server::PromptsServer::new(PromptService(conversations))
                .max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .add_service(v1::usage_server::UsageServer::new(usage))
        .add_service(v1::profiles_server::ProfilesServer::new(profiles))
        .add_service(v1::waiting_server::WaitingServer::new(waiting))
        .add_service(v1::workspaces_server::WorkspacesServer::new(WorkspaceService(workspaces)))
        .add_service(v1::projects_server::ProjectsServer::new(ProjectService(
            projects,
            settings.clone(),
        )))
        .add_service(v1::tasks_server::TasksServer::new(TaskService(tasks)))
        .add_service(v1::landings_server::LandingsServer::new(landings.clone()))
        .add_service(v1::jobs_server::JobsServer::new(jobs.clone()))
        .add_service(v1::dispatchers_server::DispatchersServer::new(jobs.clone()))
        .add_service(v1::halts_server::HaltsServer::new(jobs.clone()))
        .add_service(v1::gates_server::GatesServer::new(gates.clone()))
        .add_service(v1::teams_server::TeamsServer::new(teams))
        .add_service(v1::reviews_server::ReviewsServer::new(reviews))
        .add_service(v1::machine_server::MachineServer::new(machine))
        .add_service(v1::forwards_server::ForwardsServer::new(forwards))
        .add_service(v1::tunnels_server::TunnelsServer::new(TunnelService))
        .add_service(v1::files_server::FilesServer::new(FileService))
        .add_service(v1::layouts_server::LayoutsServer::new(LayoutService { layouts, store }))
        .add_service(v1::sessions_server::SessionsServer::new(SessionService(
            sessions.clone(),
            placement,
        )));
    let router = tonic::transport::Server::builder()
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .layer(guard.clone())
        .layer(routing)
        .add_routes(routes.clone());
    // What comes over a link is served here, and never sent on.
    let for_links = inbound::server()
        .layer(tower::util::MapRequestLayer::new(inbound::identify))
        .layer(guard)
        .layer(arrivals)
        .add_routes(routes);

    let listen = |kind| signal(kind).map_err(Problem::internal);
    let (mut terminate, mut interrupt) =
        (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    // First, so that whoever finds the runtime answering finds both.
    let (link_socket, links) = bind(home.link_socket())?;
    let (socket, listener) = bind(home.runtime_socket())?;
    mirror.start();
    hosts.start();
    gates.start();
    landings.start();
    jobs.start();
    let door = sandboxes.listen().map_err(|error| Problem::io("listen for sandboxes", &error))?;
    let connections = futures_util::stream::select(own_connections(listener), own_connections(door));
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
    tokio::join!(sessions.let_go(), tokio::time::sleep(LAST_WORDS));
    Ok(())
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
fn own_connections(listener: UnixListener) -> impl Stream<Item = std::io::Result<UnixStream>> {
    async_stream::stream! {
        loop {
            match listener.accept().await.and_then(|(stream, _)| Ok((stream.peer_cred()?.uid(), stream))) {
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
