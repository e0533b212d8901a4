//! What a lane's agent asks under its launch token: to claim a job, and to report on it.

use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_core::access::Role;
use lumbridge_jobs::{Graph, Kind, Lane, Newcomer, State};
use tokio::time::timeout;

use super::requests::Caller;
use super::{Jobs, new_id};
use crate::conversations::Member;
use crate::store::Receipt;
use crate::workspaces;

/// How long a claim waits for the gates of the lane's last job. Agents give a tool a minute.
const CLAIM_PATIENCE: Duration = Duration::from_secs(45);

fn agent<'a>(caller: &'a Caller, doing: &str) -> Result<&'a Member, Problem> {
    caller.as_ref().ok_or_else(|| {
        Problem::refused(format!("only an agent can {doing}, under its launch token"))
            .hint("agents in a task have `lumbridge mcp`; `lumbridge job run` gives jobs out")
    })
}

fn lane_of<'a>(graph: &'a Graph, member: &Member) -> Option<&'a Lane> {
    graph.lanes().find(|lane| lane.conversation == member.conversation.as_str())
}

impl Jobs {
    /// An agent's text, without the secrets that its session has.
    pub(super) fn masked(&self, caller: &Caller, text: &str) -> String {
        let agent = caller.as_ref().and_then(|it| self.conversations.get(it.conversation.as_str()));
        let session = agent.map(|agent| agent.read(|record| record.run.session.clone()));
        session.map_or(text.to_owned(), |it| {
            self.conversations.sessions.mask_of(it.as_str()).text(text)
        })
    }

    /// A person's agent, if it can be a lane. Returns its project too.
    pub(super) fn newcomer(&self, conversation: &str) -> Result<(String, Newcomer), Problem> {
        let agent =
            self.conversations.get(conversation).map(|agent| agent.describe()).unwrap_or_default();
        let has_worktree = |task: &v1::Task| {
            self.workspaces
                .record_of(&task.workspace_id)
                .is_some_and(|it| it.kind == workspaces::Kind::Worktree)
        };
        let task = self.usable_task(&agent.task_id).filter(has_worktree).ok_or_else(|| {
            Problem::refused(
                "a lane needs a task with a worktree of its own, and this agent has none",
            )
            .hint("start one with `lumbridge task new NAME --agent HARNESS`")
        })?;
        let new = Newcomer {
            id: new_id(),
            name: task.name,
            task: task.id,
            conversation: agent.id,
            agent: agent.harness,
        };
        Ok((task.project_id, new))
    }

    pub(super) async fn claim(
        self,
        caller: Caller,
        request: v1::ClaimJobRequest,
        receipt: Receipt,
    ) -> Result<v1::Job, Problem> {
        let member = agent(&caller, "claim a job")?;
        let project = &member.project_id;
        let wanted = match request.job.is_empty() {
            true => None,
            false => Some(self.named(&caller, &request.job).await?.id),
        };
        let is_checked = |graph: &Graph| {
            let lane =
                lane_of(graph, member).filter(|lane| !lane.kind.is_own() && !graph.is_idle(lane));
            let state = lane.map(|lane| graph.held_by(lane).map(|job| job.state));
            matches!(state, None | Some(Some(State::Claimed | State::Running))).then_some(())
        };
        let _ = timeout(CLAIM_PATIENCE, self.until(project, is_checked)).await;
        self.edit(project, Some(&receipt), |graph| {
            let lane = lane_of(graph, member);
            let held = lane
                .and_then(|lane| graph.held_by(lane))
                .filter(|job| job.state != State::Verifying);
            if let Some(job) = held {
                return match wanted.is_none_or(|wanted| wanted == job.id) {
                    true => Ok(self.describe(job)),
                    false => {
                        Err(Problem::refused(format!("this lane has {} already", job.label()))
                            .hint("complete or block that first"))
                    }
                };
            } else if lane.is_some_and(|lane| lane.kind.is_own()) {
                return Err(Problem::refused("the dispatcher gives this lane its jobs")
                    .hint("end your turn"));
            } else if self.is_halted() {
                return Err(Problem::refused("all jobs are halted")
                    .hint("`lumbridge stop --clear` lifts that"));
            }
            let lane =
                graph.join(self.newcomer(member.conversation.as_str())?.1, Kind::Claiming)?;
            graph.claim(&lane, wanted.as_deref(), new_id())?;
            let job = graph.lane(&lane).and_then(|lane| graph.held_by(lane));
            Ok(job.map(|job| self.describe(job)).unwrap_or_default())
        })
        .await
    }

    /// Waits until the job that was claimed has its tree.
    pub(super) async fn brief(&self, claimed: v1::Job) -> Result<v1::Job, Problem> {
        let role = self.gates.role_prompt(&claimed.project_id, Role::Lane).await;
        let brief = |graph: &Graph| match (graph.job(&claimed.id), graph.lane(&claimed.lane_id)) {
            (Some(job), Some(lane)) if job.lane == lane.id && job.state == State::Claimed => None,
            (Some(job), Some(lane)) if job.lane == lane.id && job.state == State::Running => {
                Some(Ok(v1::Job {
                    briefing: graph.briefing(job, lane, &role),
                    ..self.in_full(job)
                }))
            }
            (job, _) => {
                let reason = job.map_or("it was removed", |job| &job.reason);
                Some(Err(Problem::refused(format!("the job is no longer this lane's: {reason}"))
                    .hint("claim another")))
            }
        };
        self.until(&claimed.project_id, brief).await
    }

    pub(super) async fn complete(
        self,
        caller: Caller,
        request: v1::CompleteJobRequest,
        receipt: Receipt,
    ) -> Result<v1::Job, Problem> {
        let conversation = agent(&caller, "complete a job")?.conversation.as_str();
        let job = self.named(&caller, &request.job).await?;
        let summary = lumbridge_jobs::note(&self.masked(&caller, &request.summary))?;
        let underway = self.read(&job.project, |graph| {
            let (_, run, _) = graph.reportable(conversation, Some(&job.id))?;
            self.underway(graph, &run.id).ok_or_else(|| Problem::internal("a run has no lane"))
        });
        let it = underway.await?;
        let work = self.tree(&it.lane, &it.variables).await?.finish(&it.job, &it.run.missing)?;
        let complete = |graph: &mut Graph, id: &str| {
            graph.complete((conversation, id), work, &summary, new_id())
        };
        let job = self.change(&job, &receipt, complete).await?;
        self.hush(&job).await;
        Ok(job)
    }

    pub(super) async fn block(
        self,
        caller: Caller,
        request: v1::BlockJobRequest,
        receipt: Receipt,
    ) -> Result<v1::Job, Problem> {
        let job = self.named(&caller, &request.job).await?;
        let reason = lumbridge_jobs::note(&self.masked(&caller, &request.reason))?;
        let Some(member) = caller else {
            let _checking = match job.state {
                State::Done => None,
                _ => Some(self.call_off(&job.project, &job.id).await?),
            };
            return self.change(&job, &receipt, |graph, id| graph.block(id, &reason)).await;
        };
        let give_up =
            |graph: &mut Graph, id: &str| graph.give_up(member.conversation.as_str(), id, &reason);
        let job = self.change(&job, &receipt, give_up).await?;
        self.hush(&job).await;
        Ok(job)
    }

    /// A visible lane's turn ends soon after its report, and that is no news.
    async fn hush(&self, job: &v1::Job) {
        let prompted = self.read(&job.project_id, |graph| {
            let lane = graph.lane(&job.lane_id).filter(|lane| lane.kind != Kind::Unattended)?;
            lane.run.as_ref().filter(|run| !run.is_claimed).map(|_| lane.conversation.clone())
        });
        if let Some(agent) = prompted.await.and_then(|id| self.conversations.get(&id))
            && let Err(problem) = self.conversations.hush(&agent, true).await
        {
            tracing::warn!(job = job.id, "its turn will be listed as finished: {problem}");
        }
    }
}
