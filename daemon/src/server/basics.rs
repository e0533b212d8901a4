//! Sessions, hosts and the places that they work in: what every other capability builds on.

use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_home::Home;
use tonic::service::Routes;

use crate::access::{LaunchTokens, TokenService, Tokens};
use crate::backup::{BackupService, Notices, rescue};
use crate::files::FileService;
use crate::harnesses::Harnesses;
use crate::hosts::Hosts;
use crate::machine::MachineService;
use crate::projects::{ProjectService, Projects};
use crate::sandbox::Sandboxes;
use crate::secrets::Secrets;
use crate::sessions::{SessionService, Sessions};
use crate::settings::Settings;
use crate::store::Store;
use crate::tasks::{TaskService, Tasks};
use crate::workspaces::{WorkspaceService, Workspaces};

#[derive(Clone)]
pub struct Basics {
    pub home: Home,
    pub settings: Settings,
    pub store: Store,
    pub notices: Notices,
    pub tokens: Tokens,
    pub sessions: Sessions,
    pub hosts: Hosts,
    pub workspaces: Workspaces,
    pub projects: Projects,
    pub secrets: Secrets,
    pub tasks: Tasks,
    pub harnesses: Harnesses,
    pub sandboxes: Sandboxes,
}

impl Basics {
    pub async fn load(
        home: Home,
        settings: Settings,
        open_file_limit: u64,
    ) -> Result<Self, Problem> {
        rescue::if_damaged(&home).await?;
        let store = Store::open(&home).await?;
        let notices = Notices::load(&home, store.clone());
        let tokens = Tokens::load(&home, &store).await?;
        let sessions =
            Sessions::recover(home.clone(), store.clone(), settings.clone(), open_file_limit)
                .await?;
        let hosts = Hosts::load(home.clone(), store.clone(), sessions.clone()).await?;
        let workspaces =
            Workspaces::load(home.clone(), store.clone(), settings.clone(), sessions.clone())
                .await?;
        let projects = Projects::load(store.clone(), workspaces.clone()).await?;
        let secrets = Secrets::start(
            (home.clone(), store.clone(), settings.clone()),
            sessions.clone(),
            (workspaces.clone(), projects.clone()),
            hosts.clone(),
        )
        .await?;
        let tasks = Tasks::load(store.clone(), workspaces.clone(), projects.clone()).await?;
        let launch_tokens =
            LaunchTokens::start(tokens.clone(), store.clone(), sessions.clone()).await;
        let harnesses =
            Harnesses::new(&home, store.host_id().clone(), sessions.clone(), launch_tokens.clone());
        let sandboxes = Sandboxes::start(
            (home.clone(), settings.clone()),
            sessions.clone(),
            workspaces.clone(),
            (harnesses.clone(), launch_tokens),
        );
        Ok(Self {
            home,
            settings,
            store,
            notices,
            tokens,
            sessions,
            hosts,
            workspaces,
            projects,
            secrets,
            tasks,
            harnesses,
            sandboxes,
        })
    }

    pub fn offer(&self, routes: Routes) -> Routes {
        let Self { home, settings, store, tokens, sessions, workspaces, harnesses, .. } =
            self.clone();
        let backups = BackupService::new(home.clone());
        let machine =
            MachineService { home, workspaces: workspaces.clone(), harnesses: harnesses.clone() };
        let session_service = SessionService(sessions.clone(), Arc::new(workspaces.clone()));
        let project_service = ProjectService(self.projects.clone(), settings);
        routes
            .add_service(v1::backups_server::BackupsServer::new(backups))
            .add_service(v1::files_server::FilesServer::new(FileService))
            .add_service(v1::harnesses_server::HarnessesServer::new(harnesses))
            .add_service(v1::hosts_server::HostsServer::new(self.hosts.clone()))
            .add_service(v1::machine_server::MachineServer::new(machine))
            .add_service(v1::projects_server::ProjectsServer::new(project_service))
            .add_service(v1::secrets_server::SecretsServer::new(self.secrets.clone()))
            .add_service(v1::sessions_server::SessionsServer::new(session_service))
            .add_service(v1::tasks_server::TasksServer::new(TaskService(self.tasks.clone())))
            .add_service(v1::tokens_server::TokensServer::new(TokenService {
                tokens,
                store,
                sessions,
            }))
            .add_service(v1::workspaces_server::WorkspacesServer::new(WorkspaceService(workspaces)))
    }
}
