//! The Jobs, Dispatchers and Halts services.

use futures_util::StreamExt;
use lumbridge_api::{status, v1};
use lumbridge_core::Problem;
use prost::{Message, Name};
use tonic::{Request, Status};

use super::Jobs;
use super::requests::{Caller, require_planner};
use crate::rpc::{self, Replies, Reply, replies, reply};
use crate::sessions::CallerEnv;
use crate::store::Receipt;
use crate::watch::Changes;

/// A request that changes something.
trait Mutation: Name + Clone + 'static {
    /// What its handler takes: the request, and apart from it any variables of its caller.
    type Asked: Send;

    /// Returns its id too. What is left is its identity.
    fn split(&mut self) -> (String, Self::Asked);
}

macro_rules! mutations {
    ($($plain:ident),*; $($with_variables:ident),*) => {
        $(impl Mutation for v1::$plain {
            type Asked = Self;

            fn split(&mut self) -> (String, Self) {
                (self.request_id.clone(), self.clone())
            }
        })*
        $(impl Mutation for v1::$with_variables {
            type Asked = (Self, CallerEnv);

            fn split(&mut self) -> (String, Self::Asked) {
                let variables = std::mem::take(&mut self.caller_env);
                (self.request_id.clone(), (self.clone(), variables))
            }
        })*
    };
}

mutations!(
    LinkJobRequest, AssignJobRequest, AcceptJobsRequest, RequeueJobRequest, RemoveJobRequest,
    LandJobRequest, ClaimJobRequest, CompleteJobRequest, BlockJobRequest, AddLaneRequest,
    RemoveLaneRequest, PauseJobsRequest, SetHaltRequest;
    AddJobRequest, ImportJobsRequest, RunJobsRequest
);

macro_rules! changes {
    ($watch:expr, $message:ident) => {
        replies(Ok($watch.subscribe().map(
            |Changes { revision, snapshot, changed, removed_ids }| {
                Ok(v1::$message { revision, snapshot, changed, removed_ids })
            },
        )))
    };
}

impl Jobs {
    fn open<T>(&self, request: Request<T>) -> Result<(Caller, T), Status> {
        let (principal, request) = rpc::open(request)?;
        Ok((self.conversations.member(&principal).map_err(status::from_problem)?, request))
    }

    async fn once<T: Mutation, Response, Work>(
        &self,
        request: Request<T>,
        work: impl FnOnce(Self, Caller, T::Asked, Receipt) -> Work + Send + 'static,
    ) -> Reply<Response>
    where
        Response: Message + Default + 'static,
        Work: Future<Output = Result<Response, Problem>> + Send,
    {
        let (caller, mut request) = self.open(request)?;
        let ((mut id, asked), jobs) = (request.split(), self.clone());
        // One agent's ids are not another's.
        if let Some(member) = caller.as_ref().filter(|_| !id.is_empty()) {
            id = format!("{} {id}", member.conversation);
        }
        reply(
            self.store.once(&id, &request, move |receipt| work(jobs, caller, asked, receipt)).await,
        )
    }

    /// The one project that a list is narrowed to.
    fn scope(&self, caller: Caller, project: &str) -> Result<Option<String>, Status> {
        match caller {
            Some(member) => Ok(Some(member.project_id)),
            None if project.is_empty() => Ok(None),
            None => Ok(Some(self.tasks.projects().find(project).map_err(status::from_problem)?.id)),
        }
    }
}

#[tonic::async_trait]
impl v1::jobs_server::Jobs for Jobs {
    type WatchStream = Replies<v1::JobChanges>;

    async fn list(&self, request: Request<v1::ListJobsRequest>) -> Reply<v1::ListJobsResponse> {
        let (caller, request) = self.open(request)?;
        let only = self.scope(caller, &request.project)?;
        let is_wanted = |job: &&v1::Job| only.as_ref().is_none_or(|id| *id == job.project_id);
        let jobs = self.0.list.read(|jobs| jobs.filter(is_wanted).cloned().collect());
        reply(Ok(v1::ListJobsResponse { jobs }))
    }

    async fn watch(&self, _: Request<v1::WatchJobsRequest>) -> Reply<Self::WatchStream> {
        changes!(self.0.list, JobChanges)
    }

    async fn get(&self, request: Request<v1::GetJobRequest>) -> Reply<v1::Job> {
        let (caller, request) = self.open(request)?;
        reply(self.named(&caller, &request.job).await.map(|job| self.in_full(&job)))
    }

    async fn add(&self, request: Request<v1::AddJobRequest>) -> Reply<v1::Job> {
        self.once(request, Jobs::add).await
    }

    async fn import(
        &self,
        request: Request<v1::ImportJobsRequest>,
    ) -> Reply<v1::ImportJobsResponse> {
        self.once(request, Jobs::import).await
    }

    async fn link(&self, request: Request<v1::LinkJobRequest>) -> Reply<v1::Job> {
        self.once(request, Jobs::link).await
    }

    async fn assign(&self, request: Request<v1::AssignJobRequest>) -> Reply<v1::Job> {
        self.once(request, Jobs::assign).await
    }

    async fn accept(
        &self,
        request: Request<v1::AcceptJobsRequest>,
    ) -> Reply<v1::AcceptJobsResponse> {
        self.once(request, Jobs::accept).await
    }

    async fn requeue(&self, request: Request<v1::RequeueJobRequest>) -> Reply<v1::Job> {
        self.once(request, Jobs::requeue).await
    }

    async fn remove(&self, request: Request<v1::RemoveJobRequest>) -> Reply<v1::RemoveJobResponse> {
        self.once(request, Jobs::remove).await
    }

    async fn land(&self, request: Request<v1::LandJobRequest>) -> Reply<v1::Job> {
        self.once(request, Jobs::queue_landing).await
    }

    async fn claim(&self, request: Request<v1::ClaimJobRequest>) -> Reply<v1::Job> {
        let claimed = self.once(request, Jobs::claim).await?.into_inner();
        reply(self.brief(claimed).await)
    }

    async fn complete(&self, request: Request<v1::CompleteJobRequest>) -> Reply<v1::Job> {
        self.once(request, Jobs::complete).await
    }

    async fn block(&self, request: Request<v1::BlockJobRequest>) -> Reply<v1::Job> {
        self.once(request, Jobs::block).await
    }

    async fn list_lanes(
        &self,
        request: Request<v1::ListLanesRequest>,
    ) -> Reply<v1::ListLanesResponse> {
        let (caller, request) = self.open(request)?;
        require_planner(&caller, "list lanes").map_err(status::from_problem)?;
        let only = self.scope(caller, &request.project)?;
        reply(Ok(v1::ListLanesResponse { lanes: self.lanes(only.as_deref()).await }))
    }

    async fn add_lane(&self, request: Request<v1::AddLaneRequest>) -> Reply<v1::Lane> {
        self.once(request, Jobs::add_lane).await
    }

    async fn remove_lane(
        &self,
        request: Request<v1::RemoveLaneRequest>,
    ) -> Reply<v1::RemoveLaneResponse> {
        self.once(request, Jobs::remove_lane).await
    }
}

#[tonic::async_trait]
impl v1::dispatchers_server::Dispatchers for Jobs {
    type WatchStream = Replies<v1::DispatcherChanges>;

    async fn list(
        &self,
        _: Request<v1::ListDispatchersRequest>,
    ) -> Reply<v1::ListDispatchersResponse> {
        reply(Ok(v1::ListDispatchersResponse { dispatchers: self.0.dispatchers.items() }))
    }

    async fn watch(&self, _: Request<v1::WatchDispatchersRequest>) -> Reply<Self::WatchStream> {
        changes!(self.0.dispatchers, DispatcherChanges)
    }

    async fn run(&self, request: Request<v1::RunJobsRequest>) -> Reply<v1::RunJobsResponse> {
        self.once(request, Jobs::run_dispatcher).await
    }

    async fn pause(&self, request: Request<v1::PauseJobsRequest>) -> Reply<v1::Dispatcher> {
        self.once(request, Jobs::pause).await
    }

    async fn wait(&self, request: Request<v1::WaitForJobsRequest>) -> Reply<v1::Dispatcher> {
        reply(self.settled(&request.into_inner().project).await)
    }
}

#[tonic::async_trait]
impl v1::halts_server::Halts for Jobs {
    type WatchStream = Replies<v1::HaltChanges>;

    async fn list(&self, _: Request<v1::ListHaltsRequest>) -> Reply<v1::ListHaltsResponse> {
        reply(Ok(v1::ListHaltsResponse { halts: self.0.halts.items() }))
    }

    async fn watch(&self, _: Request<v1::WatchHaltsRequest>) -> Reply<Self::WatchStream> {
        changes!(self.0.halts, HaltChanges)
    }

    async fn set(&self, request: Request<v1::SetHaltRequest>) -> Reply<v1::SetHaltResponse> {
        let set = async |jobs: Jobs, _: Caller, request: v1::SetHaltRequest, receipt: Receipt| {
            Ok(jobs.store.record_after(&receipt, jobs.set_halt(request.halted).await?).await)
        };
        self.once(request, set).await
    }
}
