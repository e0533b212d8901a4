//! Wires the capabilities together and serves them. The only place that knows them all.

use std::time::Duration;

use futures_util::Stream;
use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_home::{Home, user};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::access::{GateLayer, LaunchTokens, TokenService, Tokens};
use crate::chat_agents::ChatAgents;
use crate::control::ControlService;
use crate::conversations::{
    AgentDrivers, ConversationService, Conversations, MAX_REQUEST_BYTES, PromptService,
};
use crate::files::FileService;
use crate::harnesses::Harnesses;
use crate::layout::{LayoutService, Layouts};
use crate::projects::{ProjectService, Projects};
use crate::review::Reviews;
use crate::sessions::{SessionService, Sessions};
use crate::settings::Settings;
use crate::store::Store;
use crate::tasks::{TaskService, Tasks};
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
    let workspaces =
        Workspaces::load(home.clone(), store.clone(), settings.clone(), sessions.clone()).await?;
    let placement = std::sync::Arc::new(workspaces.clone());
    let projects = Projects::load(store.clone(), workspaces.clone()).await?;
    let tasks = Tasks::load(store.clone(), workspaces.clone(), projects.clone()).await?;
    let launch_tokens = LaunchTokens::start(tokens.clone(), store.clone(), sessions.clone()).await;
    let harnesses = Harnesses::new(&home, store.host_id().clone(), sessions.clone(), launch_tokens);
    let basics = (home.clone(), store.clone(), settings.clone());
    let conversations =
        Conversations::load(basics, sessions.clone(), placement.clone(), tasks.clone()).await?;
    let waiting =
        Waiting::start(store.clone(), conversations.clone(), workspaces.watch().clone()).await?;
    let chat = std::sync::Arc::new(ChatAgents {
        sessions: sessions.clone(),
        harnesses: harnesses.clone(),
        settings: settings.clone(),
    });
    let terminal = TerminalAgents::new(home.clone(), sessions.clone(), harnesses.clone());
    conversations
        .drive_with(AgentDrivers { terminal: std::sync::Arc::new(terminal.clone()), chat })
        .await;
    tokio::spawn(terminal.recognise(conversations.clone()));
    let layouts =
        Layouts::load(store.clone(), sessions.clone(), conversations.clone(), tasks.clone())
            .await?;
    let reviews =
        Reviews::new(store.clone(), tasks.clone(), workspaces.clone(), conversations.clone());

    let control = ControlService {
        home: home.clone(),
        store: store.clone(),
        sessions: sessions.clone(),
        workspaces: workspaces.clone(),
        harnesses: harnesses.clone(),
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
    let router = tonic::transport::Server::builder()
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .layer(GateLayer { tokens, host_id: store.host_id().clone() })
        .add_service(health_service)
        .add_service(reflection().build_v1().map_err(Problem::internal)?)
        .add_service(reflection().build_v1alpha().map_err(Problem::internal)?)
        .add_service(v1::runtime_server::RuntimeServer::new(control))
        .add_service(v1::tokens_server::TokensServer::new(token_service))
        .add_service(v1::harnesses_server::HarnessesServer::new(harnesses))
        .add_service(v1::conversations_server::ConversationsServer::new(ConversationService(
            conversations.clone(),
        )))
        .add_service(
            v1::prompts_server::PromptsServer::new(PromptService(conversations))
                .max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .add_service(v1::waiting_server::WaitingServer::new(waiting))
        .add_service(v1::workspaces_server::WorkspacesServer::new(WorkspaceService(workspaces)))
        .add_service(v1::projects_server::ProjectsServer::new(ProjectService(
            projects,
            settings.clone(),
        )))
        .add_service(v1::tasks_server::TasksServer::new(TaskService(tasks)))
        .add_service(v1::reviews_server::ReviewsServer::new(reviews))
        .add_service(v1::files_server::FilesServer::new(FileService))
        .add_service(v1::layouts_server::LayoutsServer::new(LayoutService { layouts, store }))
        .add_service(v1::sessions_server::SessionsServer::new(SessionService(
            sessions.clone(),
            placement,
        )));

    let listen = |kind| signal(kind).map_err(Problem::internal);
    let (mut terminate, mut interrupt) =
        (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    let socket =
        home.runtime_socket().map_err(|error| Problem::io("make a path for the socket", &error))?;
    // This runtime holds the lock, so a socket that is there is stale.
    let _ = std::fs::remove_file(&socket);
    let listener = UnixListener::bind(&socket)
        .map_err(|error| Problem::io(format!("listen on {}", socket.display()), &error))?;
    ready();
    tokio::select! {
        served = router.serve_with_incoming(own_connections(listener)) => served.map_err(Problem::internal)?,
        () = stopping.cancelled() => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    let _ = std::fs::remove_file(&socket);
    tokio::join!(sessions.let_go(), tokio::time::sleep(LAST_WORDS));
    Ok(())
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
