//! The generated client of each service, on a connection.

use lumbridge_api::v1;

use crate::{Connection, Transport};

/// The largest screen, with a style for each cell, fits.
pub(crate) const MAX_RESPONSE_BYTES: usize = 64 * 1024 * 1024;

macro_rules! services {
    ($($name:ident: $module:ident::$client:ident,)*) => {
        impl Connection {$(
            pub fn $name(&self) -> v1::$module::$client<Transport> {
                v1::$module::$client::new(self.transport())
                    .max_decoding_message_size(MAX_RESPONSE_BYTES)
            }
        )*}
    };
}

services! {
    conversations: conversations_client::ConversationsClient,
    dispatchers: dispatchers_client::DispatchersClient,
    files: files_client::FilesClient,
    forwards: forwards_client::ForwardsClient,
    gates: gates_client::GatesClient,
    halts: halts_client::HaltsClient,
    harnesses: harnesses_client::HarnessesClient,
    hosts: hosts_client::HostsClient,
    jobs: jobs_client::JobsClient,
    landings: landings_client::LandingsClient,
    machine: machine_client::MachineClient,
    profiles: profiles_client::ProfilesClient,
    projects: projects_client::ProjectsClient,
    prompts: prompts_client::PromptsClient,
    reviews: reviews_client::ReviewsClient,
    runtime: runtime_client::RuntimeClient,
    secrets: secrets_client::SecretsClient,
    sessions: sessions_client::SessionsClient,
    tasks: tasks_client::TasksClient,
    teams: teams_client::TeamsClient,
    tokens: tokens_client::TokensClient,
    usage: usage_client::UsageClient,
    waiting: waiting_client::WaitingClient,
    workspaces: workspaces_client::WorkspacesClient,
}
