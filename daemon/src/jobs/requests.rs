//! What people and planners ask of the graph. A launch token has only its own project's jobs.

use std::collections::HashSet;

use lumbridge_api::v1;
use lumbridge_core::{Problem, text};
use lumbridge_jobs::{Graph, Job, NewJob, plan};
use tokio::task::block_in_place;

use super::{Jobs, find, new_id};
use crate::conversations::Member;
use crate::sessions::CallerEnv;
use crate::store::Receipt;

/// Nothing for a person.
pub type Caller = Option<Member>;

pub fn require_planner(caller: &Caller, doing: &str) -> Result<(), Problem> {
    caller.as_ref().map_or(Ok(()), |member| member.require_planner(doing))
}

impl Jobs {
    pub(super) async fn named(&self, caller: &Caller, query: &str) -> Result<Job, Problem> {
        let (graphs, project) =
            (self.0.graphs.lock().await, caller.as_ref().map(|it| &*it.project_id));
        let Some(member) = caller.as_ref().filter(|_| query.is_empty()) else {
            return find(&graphs, project, query).cloned();
        };
        let held = graphs.get(&member.project_id).and_then(|graph| {
            graph.held_by(graph.lanes().find(|it| it.conversation == member.conversation.as_str())?)
        });
        held.cloned().ok_or_else(|| {
            Problem::refused("this agent has no job")
                .hint("name one, claim one, or wait to be given one")
        })
    }

    /// The ids of jobs in one project.
    async fn ids(&self, project: &str, queries: &[String]) -> Result<Vec<String>, Problem> {
        let graphs = self.0.graphs.lock().await;
        let id = |query: &String| {
            find(&graphs, Some(project), query).map(|job| job.id.clone()).map_err(|problem| {
                match find(&graphs, None, query) {
                    Ok(_) => problem.hint("a job can follow only those of its own project"),
                    Err(_) => problem,
                }
            })
        };
        queries.iter().map(id).collect()
    }

    /// Changes one job, and answers with it.
    pub(super) async fn change(
        &self,
        job: &Job,
        receipt: &Receipt,
        change: impl FnOnce(&mut Graph, &str) -> Result<(), Problem>,
    ) -> Result<v1::Job, Problem> {
        let change = |graph: &mut Graph| {
            change(graph, &job.id)?;
            Ok(self.describe(graph.job(&job.id).unwrap_or(job)))
        };
        self.edit(&job.project, Some(receipt), change).await
    }

    async fn check_names(&self, project: &str, job: &NewJob) -> Result<(), Problem> {
        if !job.agent.is_empty() {
            self.harnesses.get(&job.agent).await?;
        }
        if job.gates.is_empty() {
            Ok(())
        } else {
            self.gates.check_names(project, &job.gates).await
        }
    }

    pub(super) async fn add(
        self,
        caller: Caller,
        (request, variables): (v1::AddJobRequest, CallerEnv),
        receipt: Receipt,
    ) -> Result<v1::Job, Problem> {
        require_planner(&caller, "create jobs")?;
        self.store.require_space()?;
        let v1::AddJobRequest { project, title, prompt, after, agent, gates, propose, .. } =
            request;
        let project = match (&caller, after.first()) {
            (Some(member), _) => member.project_id.clone(),
            (None, Some(first)) if project.is_empty() => self.named(&None, first).await?.project,
            (None, _) => self.tasks.projects().find_or_add(&project, &variables).await?.id,
        };
        let (title, prompt) = (self.masked(&caller, &title), self.masked(&caller, &prompt));
        let after = self.ids(&project, &after).await?;
        let new = NewJob { id: new_id(), title, name: String::new(), prompt, after, agent, gates };
        self.check_names(&project, &new).await?;
        let job = Job { id: new.id.clone(), project, ..Job::default() };
        let planner = caller.map(|member| member.name).unwrap_or_default();
        self.change(&job, &receipt, |graph, _| graph.add(vec![new], !propose, &planner)).await
    }

    pub(super) async fn import(
        self,
        _: Caller,
        (request, variables): (v1::ImportJobsRequest, CallerEnv),
        receipt: Receipt,
    ) -> Result<v1::ImportJobsResponse, Problem> {
        self.store.require_space()?;
        let (projects, file) = (self.tasks.projects(), &request.file_name);
        let known = projects.find(&request.project).map(|project| project.id).unwrap_or_default();
        let plan = {
            let graphs = self.0.graphs.lock().await;
            let existing = |name: &str| find(&graphs, Some(&known), name).map(|job| job.id.clone());
            block_in_place(|| plan::read(file, &request.plan, new_id, existing))?
        };
        // Only now, so that a bad plan adds no project either.
        let project = match request.dry_run {
            true => known,
            false => projects.find_or_add(&request.project, &variables).await?.id,
        };
        let mut checked = HashSet::new();
        for (line, job) in &plan.jobs {
            if !project.is_empty() && checked.insert((&job.agent, &job.gates)) {
                self.check_names(&project, job)
                    .await
                    .map_err(|it| plan::at_line(file, *line, it))?;
            }
        }
        let new: Vec<NewJob> = plan.jobs.into_iter().map(|(_, job)| job).collect();
        let is_known = |graph: &Graph, job: &NewJob| !graph.candidates(&job.title)[1].is_empty();
        let known = self
            .read(&project, |graph| new.iter().filter(|job| is_known(graph, job)).count())
            .await;
        let warnings = [
            (
                plan.skipped,
                format!("it skipped {} marked as done", text::count(plan.skipped, "item")),
            ),
            (
                known,
                format!("the project already had {} of the same title", text::count(known, "job")),
            ),
        ];
        let response = v1::ImportJobsResponse {
            job_ids: new.iter().map(|job| job.id.clone()).collect(),
            warnings: warnings.into_iter().filter(|(count, _)| *count > 0).map(|it| it.1).collect(),
            jobs: Vec::new(),
        };
        if request.dry_run {
            let describe = |NewJob { id, title, name, prompt, after, agent, gates }| v1::Job {
                id,
                title,
                name,
                prompt,
                after,
                agent,
                gates,
                ..Default::default()
            };
            return Ok(v1::ImportJobsResponse {
                jobs: new.into_iter().map(describe).collect(),
                ..response
            });
        }
        let add = |graph: &mut Graph| {
            block_in_place(|| graph.add(new, !request.propose, "")).map(|()| response)
        };
        self.edit(&project, Some(&receipt), add).await
    }

    pub(super) async fn link(
        self,
        caller: Caller,
        request: v1::LinkJobRequest,
        receipt: Receipt,
    ) -> Result<v1::Job, Problem> {
        require_planner(&caller, "link jobs")?;
        let job = self.named(&caller, &request.job).await?;
        let after = self.ids(&job.project, &request.after).await?;
        let link = if request.remove { Graph::unlink } else { Graph::link };
        self.change(&job, &receipt, |graph, id| link(graph, id, &after)).await
    }

    pub(super) async fn assign(
        self,
        caller: Caller,
        request: v1::AssignJobRequest,
        receipt: Receipt,
    ) -> Result<v1::Job, Problem> {
        require_planner(&caller, "assign jobs")?;
        let v1::AssignJobRequest { job, lane: query, agent, .. } = request;
        let job = self.named(&caller, &job).await?;
        if !agent.is_empty() {
            self.harnesses.get(&agent).await?;
        }
        let task = self.tasks.find(&query).map(|task| task.id).ok();
        self.change(&job, &receipt, |graph, id| {
            let named = graph.lanes().find(|lane| lane.id == query || lane.name == query);
            let lane =
                named.or_else(|| graph.lanes().find(|lane| Some(&lane.task) == task.as_ref()));
            let lane = lane.map(|lane| lane.id.clone()).or(query.is_empty().then(String::new));
            let lane = lane.ok_or_else(|| {
                Problem::not_found(format!(
                    "its project has no lane called \"{}\"",
                    text::one_line(&query)
                ))
                .hint("`lumbridge job lanes` lists them")
            })?;
            graph.assign(id, &lane, &agent)
        })
        .await
    }

    pub(super) async fn accept(
        self,
        _: Caller,
        request: v1::AcceptJobsRequest,
        receipt: Receipt,
    ) -> Result<v1::AcceptJobsResponse, Problem> {
        let (project, one) = match request.job.is_empty() {
            true => (self.tasks.projects().find(&request.project)?.id, None),
            false => self
                .named(&None, &request.job)
                .await
                .map(|job| (job.project, Some(vec![job.id])))?,
        };
        self.edit(&project, Some(&receipt), |graph| {
            let job_ids =
                one.unwrap_or_else(|| graph.unaccepted().map(|job| job.id.clone()).collect());
            job_ids.iter().try_for_each(|id| graph.accept(id))?;
            Ok(v1::AcceptJobsResponse { job_ids })
        })
        .await
    }

    pub(super) async fn requeue(
        self,
        caller: Caller,
        request: v1::RequeueJobRequest,
        receipt: Receipt,
    ) -> Result<v1::Job, Problem> {
        require_planner(&caller, "requeue jobs")?;
        let (job, note) =
            (self.named(&caller, &request.job).await?, self.masked(&caller, &request.note));
        self.change(&job, &receipt, |graph, id| graph.requeue(id, &note, new_id())).await
    }

    pub(super) async fn remove(
        self,
        _: Caller,
        request: v1::RemoveJobRequest,
        receipt: Receipt,
    ) -> Result<v1::RemoveJobResponse, Problem> {
        let Job { id, project, .. } = self.named(&None, &request.job).await?;
        self.read(&project, |graph| graph.may_remove(&id, request.force)).await?;
        let _checking = self.call_off(&project, &id).await?;
        self.edit(&project, Some(&receipt), |graph| {
            graph.may_remove(&id, request.force)?;
            graph.remove(&id).map(|()| v1::RemoveJobResponse {})
        })
        .await
    }

    pub(super) async fn queue_landing(
        self,
        _: Caller,
        request: v1::LandJobRequest,
        receipt: Receipt,
    ) -> Result<v1::Job, Problem> {
        let job = self.named(&None, &request.job).await?;
        self.change(&job, &receipt, |graph, id| graph.land(id, new_id())).await
    }
}
