//! Jobs, lanes and dispatchers as clients see them.

use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_jobs::{Budget, Check, Conditions, Graph, Job, Kind, Lane, PastRun, State};

use super::Jobs;

fn state(state: State) -> v1::JobState {
    match state {
        State::Proposed => v1::JobState::Proposed,
        State::Ready => v1::JobState::Ready,
        State::Claimed => v1::JobState::Claimed,
        State::Running => v1::JobState::Running,
        State::Verifying => v1::JobState::Verifying,
        State::Done => v1::JobState::Done,
        State::Blocked => v1::JobState::Blocked,
        State::Failed => v1::JobState::Failed,
    }
}

fn run(run: &PastRun) -> v1::JobRun {
    v1::JobRun {
        lane_id: run.lane.clone(),
        agent: run.agent.clone(),
        conversation_id: run.conversation.clone(),
        attempt_id: run.attempt.clone(),
        started_at: run.started_at,
        ended_at: run.ended_at,
        outcome: run.outcome.clone(),
        turns: run.used.turns,
        tokens: run.used.tokens,
        cost: run.used.cost,
    }
}

pub fn lane(graph: &Graph, lane: &Lane) -> v1::Lane {
    v1::Lane {
        id: lane.id.clone(),
        name: lane.name.clone(),
        project_id: lane.project.clone(),
        task_id: lane.task.clone(),
        conversation_id: lane.conversation.clone(),
        agent: lane.agent.clone(),
        kind: lane.kind.name().into(),
        job_id: if graph.is_idle(lane) { String::new() } else { lane.job.clone() },
        load: lane.load,
    }
}

pub fn lanes(graph: &Graph) -> Vec<v1::Lane> {
    let mut lanes: Vec<_> = graph.lanes().map(|it| lane(graph, it)).collect();
    // So that lane-10 follows lane-9.
    lanes.sort_by_key(|lane| (lane.name.len(), lane.name.clone()));
    lanes
}

impl Jobs {
    pub(super) fn describe(&self, job: &Job) -> v1::Job {
        let last = job.runs.last();
        v1::Job {
            id: job.id.clone(),
            host_id: self.store.host_id().to_string(),
            host: LOCAL_HOST.into(),
            project_id: job.project.clone(),
            title: job.title.clone(),
            name: job.name.clone(),
            state: state(job.state).into(),
            after: job.after.clone(),
            accepted: job.accepted,
            attempts: job.attempts,
            verified: job.verified,
            reason: job.reason.clone(),
            agent: job.agent.clone(),
            gates: job.gates.clone(),
            assigned_lane_id: job.assigned.clone(),
            lane_id: job.lane.clone(),
            task_id: last.map(|run| run.task.clone()).unwrap_or_default(),
            conversation_id: last.map(|run| run.conversation.clone()).unwrap_or_default(),
            branch: job.branch.clone(),
            base_commit: job.base_commit.clone(),
            commit: job.commit.clone(),
            landing_id: match &job.check {
                Some(Check::Landing(id)) => id.clone(),
                _ => String::new(),
            },
            landed: job.landed.clone(),
            proposed_by: job.proposed_by.clone(),
            created_at: job.created_at,
            changed_at: job.changed_at,
            failures: job.failures,
            ..Default::default()
        }
    }

    pub(super) fn in_full(&self, job: &Job) -> v1::Job {
        v1::Job {
            prompt: job.prompt.clone(),
            feedback: job.feedback.clone(),
            summary: job.summary.clone(),
            runs: job.runs.iter().map(run).collect(),
            ..self.describe(job)
        }
    }

    pub(super) fn describe_dispatcher(&self, graph: &Graph) -> v1::Dispatcher {
        let settings = graph.settings();
        let (held, goes_on) = self.hold(graph);
        let is_busy = graph.lanes().any(|lane| lane.run.is_some())
            || (graph.checking().next().is_some() && !self.is_halted());
        let Budget { seconds, turns, tokens, cost } = settings.budget;
        v1::Dispatcher {
            id: settings.project.clone(),
            host_id: self.store.host_id().to_string(),
            host: LOCAL_HOST.into(),
            project_name: self.tasks.projects().name_of(&settings.project).unwrap_or_default(),
            running: settings.running,
            max_lanes: settings.lanes,
            agents: settings.agents.clone(),
            visible: settings.visible,
            sandbox: settings.sandbox,
            land: settings.land,
            budget: Some(v1::JobBudget { seconds, turns, tokens, cost }),
            lanes: lanes(graph),
            counts: State::ALL.into_iter().map(|it| (it.name().into(), graph.count(it))).collect(),
            held,
            settled: !is_busy && !goes_on,
        }
    }

    /// Why ready jobs wait, and whether they will be dispatched with no help.
    fn hold(&self, graph: &Graph) -> (String, bool) {
        let settings = graph.settings();
        let mut spent = graph.wanted_agents();
        spent.retain(|agent| self.is_spent(agent));
        let is_in_use = |lane: &&Lane| {
            let is_live = self.conversations.get(&lane.conversation).is_some_and(|it| it.is_live());
            !graph.is_idle(lane)
                || (lane.kind != Kind::Claiming && is_live && !self.is_available(lane))
        };
        let (held, goes_on) = if self.is_halted() {
            ("all unattended work is halted; `lumbridge stop --clear` lifts that", false)
        } else if !settings.trouble.is_empty() {
            return (format!("it paused itself, since {}", settings.trouble), false);
        } else if graph.count(State::Ready) == 0 {
            ("", false)
        } else if !settings.running {
            ("it is not running; `lumbridge job run` starts it", false)
        } else if graph.can_dispatch(self) {
            ("", true)
        } else if let Some(agent) = spent.first() {
            return (format!("the quota of {agent} is spent, and it waits for the reset"), true);
        } else if graph.lanes().any(|lane| is_in_use(&lane)) {
            ("", true)
        } else if settings.agents.is_empty() && settings.lanes > 0 {
            ("no agent is installed; `lumbridge job run --agent HARNESS` names one", false)
        } else {
            ("no lane can take the jobs that are ready; `lumbridge job lanes` lists them", false)
        };
        (held.into(), goes_on)
    }
}
