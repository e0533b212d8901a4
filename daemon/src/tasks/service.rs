//! The Tasks service.

use futures_util::StreamExt;
use lumbridge_api::v1;
use tonic::Request;

use super::Tasks;
use crate::rpc::{Replies, Reply, replies, reply};
use crate::watch::Changes;

pub struct TaskService(pub Tasks);

#[tonic::async_trait]
impl v1::tasks_server::Tasks for TaskService {
    type WatchStream = Replies<v1::TaskChanges>;

    async fn create(
        &self,
        request: Request<v1::CreateTaskRequest>,
    ) -> Reply<v1::CreateTaskResponse> {
        let mut request = request.into_inner();
        let (caller, asked, tasks) =
            (std::mem::take(&mut request.caller_env), request.clone(), self.0.clone());
        let work = async move |receipt| {
            Ok(tasks.store.record_after(&receipt, tasks.create(asked, &caller).await?).await)
        };
        reply(self.0.store.once(&request.request_id, &request, work).await)
    }

    async fn get(&self, request: Request<v1::GetTaskRequest>) -> Reply<v1::Task> {
        self.0.workspaces.settle().await;
        reply(self.0.find(&request.into_inner().task))
    }

    async fn list(&self, request: Request<v1::ListTasksRequest>) -> Reply<v1::ListTasksResponse> {
        self.0.workspaces.settle().await;
        let tasks = if request.into_inner().deleted { self.0.deleted() } else { self.0.list() };
        reply(Ok(v1::ListTasksResponse { tasks }))
    }

    async fn watch(&self, _: Request<v1::WatchTasksRequest>) -> Reply<Self::WatchStream> {
        replies(Ok(self.0.watch().subscribe().map(|changes| {
            let Changes { revision, snapshot, changed, removed_ids } = changes;
            Ok(v1::TaskChanges { revision, snapshot, changed, removed_ids })
        })))
    }

    async fn rename(&self, request: Request<v1::RenameTaskRequest>) -> Reply<v1::Task> {
        let request = request.into_inner();
        let (asked, tasks) = (request.clone(), self.0.clone());
        let work = async move |receipt| tasks.rename(&asked.task, &asked.name, &receipt).await;
        reply(self.0.store.once(&request.request_id, &request, work).await)
    }

    async fn archive(&self, request: Request<v1::ArchiveTaskRequest>) -> Reply<v1::Task> {
        let mut request = request.into_inner();
        let (caller, query, tasks) =
            (std::mem::take(&mut request.caller_env), request.task.clone(), self.0.clone());
        let work = async move |receipt| tasks.archive(&query, &caller, &receipt).await;
        reply(self.0.store.once(&request.request_id, &request, work).await)
    }

    async fn remove(
        &self,
        request: Request<v1::RemoveTaskRequest>,
    ) -> Reply<v1::WorkspaceDeletion> {
        let mut request = request.into_inner();
        let (caller, asked, tasks) =
            (std::mem::take(&mut request.caller_env), request.clone(), self.0.clone());
        let work = async move |receipt| tasks.remove(asked, &caller, &receipt).await;
        reply(self.0.store.once(&request.request_id, &request, work).await)
    }

    async fn restore(&self, request: Request<v1::RestoreTaskRequest>) -> Reply<v1::Task> {
        let mut request = request.into_inner();
        let (caller, query, tasks) =
            (std::mem::take(&mut request.caller_env), request.task.clone(), self.0.clone());
        let work = async move |receipt| tasks.restore(&query, &caller, &receipt).await;
        reply(self.0.store.once(&request.request_id, &request, work).await)
    }

    async fn purge(&self, request: Request<v1::PurgeTaskRequest>) -> Reply<v1::PurgeTaskResponse> {
        let request = request.into_inner();
        let (query, tasks) = (request.task.clone(), self.0.clone());
        let work = async move |receipt| tasks.purge(&query, &receipt).await;
        reply(self.0.store.once(&request.request_id, &request, work).await)
    }

    async fn list_prunable(
        &self,
        request: Request<v1::ListPrunableTasksRequest>,
    ) -> Reply<v1::ListPrunableTasksResponse> {
        let candidates = self.0.prunable(&request.into_inner().project).await;
        reply(candidates.map(|candidates| v1::ListPrunableTasksResponse { candidates }))
    }
}
