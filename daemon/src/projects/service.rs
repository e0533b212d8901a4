//! The Projects service.

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_core::text;
use tonic::Request;

use super::Projects;
use crate::rpc::{Replies, Reply, replies, reply};
use crate::settings::Settings;
use crate::watch::Changes;

pub struct ProjectService(pub Projects, pub Settings);

#[tonic::async_trait]
impl v1::projects_server::Projects for ProjectService {
    type WatchStream = Replies<v1::ProjectChanges>;

    async fn add(&self, request: Request<v1::AddProjectRequest>) -> Reply<v1::Project> {
        let mut request = request.into_inner();
        let (caller, asked, projects) =
            (std::mem::take(&mut request.caller_env), request.clone(), self.0.clone());
        let work = async move |receipt| {
            let name = (!asked.name.is_empty()).then(|| text::name(&asked.name)).transpose()?;
            let repository = projects.workspaces.register_repository(&asked.path, &caller).await?;
            let project = projects.ensure(&repository, name).await?;
            projects.workspaces.refresh_repository(&repository).await;
            Ok(projects.store.record_after(&receipt, project).await)
        };
        reply(self.0.store.once(&request.request_id, &request, work).await)
    }

    async fn list(&self, _: Request<v1::ListProjectsRequest>) -> Reply<v1::ListProjectsResponse> {
        self.0.workspaces.settle().await;
        reply(Ok(v1::ListProjectsResponse { projects: self.0.list() }))
    }

    async fn watch(&self, _: Request<v1::WatchProjectsRequest>) -> Reply<Self::WatchStream> {
        replies(Ok(self.0.watch().subscribe().map(|changes| {
            let Changes { revision, snapshot, changed, removed_ids } = changes;
            Ok(v1::ProjectChanges { revision, snapshot, changed, removed_ids })
        })))
    }

    async fn rename(&self, request: Request<v1::RenameProjectRequest>) -> Reply<v1::Project> {
        let request = request.into_inner();
        let (asked, projects) = (request.clone(), self.0.clone());
        let work =
            async move |receipt| projects.rename(&asked.project, &asked.name, &receipt).await;
        reply(self.0.store.once(&request.request_id, &request, work).await)
    }

    async fn remove(
        &self,
        request: Request<v1::RemoveProjectRequest>,
    ) -> Reply<v1::RemoveProjectResponse> {
        let request = request.into_inner();
        let (query, projects) = (request.project.clone(), self.0.clone());
        let work = async move |receipt| projects.remove(&query, &receipt).await;
        reply(self.0.store.once(&request.request_id, &request, work).await)
    }

    async fn list_branches(
        &self,
        request: Request<v1::ListProjectBranchesRequest>,
    ) -> Reply<v1::ListProjectBranchesResponse> {
        let prefix = self.1.load().config.tasks.branch_prefix.clone();
        reply(self.0.branches(&request.into_inner().project, prefix).await)
    }

    async fn get_settings(
        &self,
        request: Request<v1::GetProjectSettingsRequest>,
    ) -> Reply<v1::ProjectSettings> {
        reply(self.0.settings(&request.into_inner().project).await)
    }

    async fn set(
        &self,
        request: Request<v1::SetProjectSettingRequest>,
    ) -> Reply<v1::ProjectSettings> {
        let request = request.into_inner();
        let (asked, projects) = (request.clone(), self.0.clone());
        let work = async move |receipt| {
            Ok(projects.store.record_after(&receipt, projects.set(asked).await?).await)
        };
        reply(self.0.store.once(&request.request_id, &request, work).await)
    }

    async fn trust(&self, request: Request<v1::TrustProjectRequest>) -> Reply<v1::ProjectSettings> {
        let request =
            v1::TrustProjectRequest { caller_env: Default::default(), ..request.into_inner() };
        let (asked, projects) = (request.clone(), self.0.clone());
        let work = async move |receipt| {
            Ok(projects.store.record_after(&receipt, projects.trust(asked).await?).await)
        };
        reply(self.0.store.once(&request.request_id, &request, work).await)
    }
}
