//! The Workspaces service: finds the workspace that a request names, and hands it on.

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_core::{Problem, WorkspaceId, text};
use lumbridge_workspace::activation::Script;
use tonic::Request;

use super::record::{Deletion, Kind};
use super::{NewWorktree, Workspaces};
use crate::rpc::{Replies, Reply, replies, reply};
use crate::sessions::CallerEnv;
use crate::store::Receipt;
use crate::watch::Changes;

const LISTED_RISK_ITEMS: usize = 200;

pub struct WorkspaceService(pub Workspaces);

impl Workspaces {
    /// For a verb that is harmless to repeat, so that its receipt can follow it.
    async fn verb<
        Work: Future<Output = Result<Response, Problem>> + Send,
        Response: prost::Message + Default + 'static,
    >(
        &self,
        (request_id, identity): (&str, &impl prost::Name),
        work: impl FnOnce(Self, String) -> Work + Send + 'static,
    ) -> Reply<Response> {
        let workspaces = self.clone();
        let work = async move |receipt: Receipt| {
            let response = work(workspaces.clone(), receipt.request_id().to_string()).await?;
            Ok(workspaces.store.record_after(&receipt, response).await)
        };
        reply(self.store.once(request_id, identity, work).await)
    }

    /// A repeat must reach the workspace that the first attempt did, whatever has its name now.
    async fn delete_named(
        self,
        query: String,
        deletion: Deletion,
        caller: CallerEnv,
    ) -> Result<v1::WorkspaceDeletion, Problem> {
        let by_id = || self.record_of(&query).map(|record| record.id);
        let id = match self.deleted_by(&deletion.request_id).or_else(by_id) {
            Some(id) => id,
            None => self.find(&query)?.id.clone(),
        };
        self.delete(&id, deletion, &caller).await
    }
}

#[tonic::async_trait]
impl v1::workspaces_server::Workspaces for WorkspaceService {
    type WatchStream = Replies<v1::WorkspaceChanges>;

    async fn get(&self, request: Request<v1::GetWorkspaceRequest>) -> Reply<v1::Workspace> {
        let request = request.into_inner();
        self.0.settle().await;
        let found = self.0.find(&request.workspace);
        if let Some(entry) = found.as_ref().ok().filter(|_| request.refresh) {
            self.0.refresh(&entry.id).await;
        }
        reply(found.map(|entry| entry.describe()))
    }

    async fn list(
        &self,
        request: Request<v1::ListWorkspacesRequest>,
    ) -> Reply<v1::ListWorkspacesResponse> {
        if request.into_inner().refresh {
            self.0.refresh_all().await
        } else {
            self.0.settle().await
        }
        let workspaces = self.0.all().iter().map(|entry| entry.describe()).collect();
        reply(Ok(v1::ListWorkspacesResponse { workspaces }))
    }

    async fn watch(&self, _: Request<v1::WatchWorkspacesRequest>) -> Reply<Self::WatchStream> {
        replies(Ok(self.0.watch().subscribe().map(|changes| {
            let Changes { revision, snapshot, changed, removed_ids } = changes;
            Ok(v1::WorkspaceChanges { revision, snapshot, changed, removed_ids })
        })))
    }

    async fn create(&self, request: Request<v1::CreateWorkspaceRequest>) -> Reply<v1::Workspace> {
        let mut request = request.into_inner();
        let (caller, path) = (std::mem::take(&mut request.caller_env), request.path.clone());
        let work = async move |workspaces: Workspaces, _| {
            Ok(workspaces.register(&path, &caller).await?.describe())
        };
        self.0.verb((&request.request_id, &request), work).await
    }

    async fn create_worktree(
        &self,
        request: Request<v1::CreateWorktreeRequest>,
    ) -> Reply<v1::Workspace> {
        let mut request = request.into_inner();
        let (caller, asked) = (std::mem::take(&mut request.caller_env), request.clone());
        let work = async move |workspaces: Workspaces, request_id: String| {
            let repository = workspaces.root_of(&workspaces.find(&asked.workspace)?);
            if repository.read(|record| record.kind != Kind::Repository) {
                return Err(
                    Problem::refused("a plain folder has no worktrees").hint("name a repository")
                );
            }
            let begun = workspaces.those(|record| {
                record.origin.as_ref().is_some_and(|origin| origin.request_id == request_id)
            });
            let id = begun
                .first()
                .map_or_else(|| WorkspaceId::generate().to_string(), |entry| entry.id.clone());
            let (name, start) = (text::name(&asked.name)?, asked.start.unwrap_or_default());
            let new = NewWorktree { id, request_id, name, start, purpose: None };
            Ok(workspaces.create_worktree(&repository, new, &caller).await?.0.describe())
        };
        self.0.verb((&request.request_id, &request), work).await
    }

    async fn trust(&self, request: Request<v1::TrustWorkspaceRequest>) -> Reply<v1::Workspace> {
        let request = request.into_inner();
        let query = request.workspace.clone();
        let work = async move |workspaces: Workspaces, _| {
            let entry = workspaces.find(&query)?;
            workspaces.vouch_for(&entry).await.map(|()| entry.describe())
        };
        self.0.verb((&request.request_id, &request), work).await
    }

    async fn activate(
        &self,
        request: Request<v1::ActivateWorkspaceRequest>,
    ) -> Reply<v1::Workspace> {
        let mut request = request.into_inner();
        let (caller, query) = (std::mem::take(&mut request.caller_env), request.workspace.clone());
        let work = async move |workspaces: Workspaces, request_id: String| {
            let entry = workspaces.find(&query)?;
            workspaces.activate(&entry, &request_id, &caller).await.map(|()| entry.describe())
        };
        self.0.verb((&request.request_id, &request), work).await
    }

    async fn deactivate(
        &self,
        request: Request<v1::DeactivateWorkspaceRequest>,
    ) -> Reply<v1::DeactivateWorkspaceResponse> {
        let mut request = request.into_inner();
        let (caller, query) = (std::mem::take(&mut request.caller_env), request.workspace.clone());
        let work = async move |workspaces: Workspaces, request_id: String| {
            let entry = workspaces.find(&query)?;
            let warnings = workspaces.deactivate(&entry, &request_id, &caller).await?;
            Ok(v1::DeactivateWorkspaceResponse { workspace: Some(entry.describe()), warnings })
        };
        self.0.verb((&request.request_id, &request), work).await
    }

    async fn delete(
        &self,
        request: Request<v1::DeleteWorkspaceRequest>,
    ) -> Reply<v1::WorkspaceDeletion> {
        let mut request = request.into_inner();
        let (caller, query) = (std::mem::take(&mut request.caller_env), request.workspace.clone());
        let work = |workspaces: Workspaces, request_id| {
            workspaces.delete_named(query, Deletion { request_id, ..Deletion::default() }, caller)
        };
        self.0.verb((&request.request_id, &request), work).await
    }

    async fn delete_worktree(
        &self,
        request: Request<v1::DeleteWorktreeRequest>,
    ) -> Reply<v1::WorkspaceDeletion> {
        let mut request = request.into_inner();
        let (caller, query) = (std::mem::take(&mut request.caller_env), request.workspace.clone());
        let (discard, branch) = (request.discard, request.delete_branch);
        let work = move |workspaces: Workspaces, request_id| {
            workspaces.delete_named(
                query,
                Deletion { request_id, files: true, discard, branch },
                caller,
            )
        };
        self.0.verb((&request.request_id, &request), work).await
    }

    async fn list_risks(
        &self,
        request: Request<v1::ListWorkspaceRisksRequest>,
    ) -> Reply<v1::ListWorkspaceRisksResponse> {
        let request = request.into_inner();
        let found = async {
            self.0
                .risks(&self.0.find(&request.workspace)?, request.delete_branch, &CallerEnv::new())
                .await
        };
        reply(found.await.map(|risks| {
            let risks = risks.into_iter().map(|risk| v1::WorkspaceRisk {
                summary: risk.summary,
                count: risk.items.len() as u32,
                items: risk.items.into_iter().take(LISTED_RISK_ITEMS).collect(),
            });
            v1::ListWorkspaceRisksResponse { risks: risks.collect() }
        }))
    }

    async fn restore(&self, request: Request<v1::RestoreWorkspaceRequest>) -> Reply<v1::Workspace> {
        let mut request = request.into_inner();
        let (caller, id) = (std::mem::take(&mut request.caller_env), request.workspace_id.clone());
        let work = async move |workspaces: Workspaces, request_id: String| {
            Ok(workspaces.restore(&id, &request_id, &caller).await?.describe())
        };
        self.0.verb((&request.request_id, &request), work).await
    }

    async fn run_script(
        &self,
        request: Request<v1::RunWorkspaceScriptRequest>,
    ) -> Reply<v1::Workspace> {
        let mut request = request.into_inner();
        let (caller, asked, workspaces) =
            (std::mem::take(&mut request.caller_env), request.clone(), self.0.clone());
        let work = async move |receipt| {
            let (entry, script) =
                (workspaces.find(&asked.workspace)?, Script::parse(&asked.script)?);
            workspaces
                .run_script(&entry, script, &caller, &receipt)
                .await
                .map(|()| entry.describe())
        };
        reply(self.0.store.once(&request.request_id, &request, work).await)
    }

    async fn clean(
        &self,
        request: Request<v1::CleanWorkspaceRequest>,
    ) -> Reply<v1::CleanWorkspaceResponse> {
        let request = request.into_inner();
        let (query, dry_run) = (request.workspace.clone(), request.dry_run);
        let work = async move |workspaces: Workspaces, request_id: String| {
            workspaces.clean(&workspaces.find(&query)?, &request_id, dry_run).await
        };
        self.0.verb((&request.request_id, &request), work).await
    }
}
