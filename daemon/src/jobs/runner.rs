//! Takes one run through its stages. Each can be done again after a crash.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_conversation::{Attempt, AttemptState};
use lumbridge_core::access::Role;
use lumbridge_core::{AttemptId, ConversationId, Problem, text};
use lumbridge_jobs::{Budget, Cut, Graph, Job, Kind, Lane, Run, Stage, Used};
use lumbridge_workspace::activation::Script;
use tokio::time::{sleep, timeout};

use super::dispatcher::nap_until;
use super::{Jobs, STORAGE_PAUSE, new_id};
use crate::clock;
use crate::conversations::{Agent, Commission, PromptChange, Record};
use crate::sessions::CallerEnv;

/// How long an agent that has reported may go on to finish its turn.
const LAST_WORDS: Duration = Duration::from_secs(30);
/// How long an agent has to stop its turn, or to exit once that is over.
const STOP_PATIENCE: Duration = Duration::from_secs(3);
/// How long a lane's `prepare` script may hold back a run that has no time budget.
const PREPARE_SECONDS: u64 = 30 * 60;
const TASK_GONE: &str = "its lane's task was deleted or archived";

/// A run as it stood when its stage began.
pub struct Underway {
    pub lane: Lane,
    pub run: Run,
    /// A default one, once the job has been removed.
    pub job: Job,
    pub variables: CallerEnv,
}

impl Underway {
    fn attempt(&self) -> AttemptId {
        AttemptId::stored(&self.run.id)
    }
}

/// A problem on one line, with its next step.
pub fn sentence(problem: &Problem) -> String {
    problem.hint.as_ref().map_or(problem.message.clone(), |hint| format!("{problem}; {hint}"))
}

impl Jobs {
    pub(super) fn underway(&self, graph: &Graph, run: &str) -> Option<Underway> {
        let (lane, run) = graph.lane_of(run)?;
        let job = graph.job(&lane.job).cloned().unwrap_or_default();
        Some(Underway {
            lane: lane.clone(),
            run: run.clone(),
            job,
            variables: self.variables(graph.settings()),
        })
    }

    pub(super) async fn run(self, project: String, id: String) {
        while let Some(it) = self.read(&project, |graph| self.underway(graph, &id)).await {
            let is_halted = || self.is_halted() && !it.run.is_claimed;
            let step = match it.run.stage {
                Stage::Closing => {
                    if self.is_halted() && !it.run.has_begun {
                        tokio::spawn(self.clone().hold_late_scripts());
                    }
                    if let Err(problem) = self.close(&it).await {
                        tracing::error!(job = it.job.id, "cannot close its run: {problem}");
                        sleep(STORAGE_PAUSE).await;
                    }
                    continue;
                }
                _ if is_halted() => Ok(Some(Cut::Halted)),
                Stage::Preparing => self.prepare(&it).await.map(|()| None),
                Stage::Launching => self.launch(&it).await.map(|()| None),
                Stage::Prompting | Stage::Running => self.attend(&it).await,
            };
            let cut = match step {
                // The next runtime takes this step.
                _ if self.conversations.sessions.is_stopping() => {
                    return std::future::pending().await;
                }
                Ok(None) => continue,
                _ if is_halted() => Cut::Halted,
                _ if self.has_lost_task(&it.lane) => Cut::Lost(TASK_GONE.into()),
                Ok(Some(cut)) => cut,
                Err(problem) => Cut::Setup(sentence(&problem)),
            };
            self.record(&project, |graph| graph.cut(&id, cut.clone())).await;
        }
    }

    async fn prepare(
        &self,
        Underway { lane, run, job, variables }: &Underway,
    ) -> Result<(), Problem> {
        if lane.task.is_empty() {
            let request = v1::CreateTaskRequest {
                request_id: format!("lane {}", lane.id),
                name: text::free_name(&lane.name, |name| {
                    self.tasks.list().iter().any(|it| it.name == name)
                }),
                project: lane.project.clone(),
                sandbox: Some(lane.sandbox),
                ..Default::default()
            };
            let task = self.tasks.create(request, variables).await?.task.unwrap_or_default();
            self.record(&lane.project, |graph| graph.made_task(&lane.id, &task.id)).await;
            return Ok(());
        }
        let follows = |graph: &Graph| {
            let before = job.after.iter().filter_map(|id| graph.job(id));
            before.map(|it| (it.label(), it.work().to_owned())).collect::<Vec<_>>()
        };
        let follows = self.read(&lane.project, follows).await;
        let start = self.tree(lane, variables).await?.prepare(job, &follows)?;
        self.record(&lane.project, |graph| graph.prepared(&run.id, start.clone())).await;
        Ok(())
    }

    /// No agent can start while its lane's `prepare` script runs. False if the run has moved on
    /// meanwhile. A script that outlasts the run's time is ended, so that it costs no other job.
    async fn await_prepare_script(&self, it: &Underway) -> Result<bool, Problem> {
        let Underway { lane, run, variables, .. } = it;
        let seconds = Some(run.budget.seconds).filter(|it| *it > 0).unwrap_or(PREPARE_SECONDS);
        let deadline = Budget { seconds, ..run.budget }.deadline(run.since);
        let is_late = async {
            let has_moved_on = |graph: &Graph| {
                graph.lane_of(&run.id).is_none_or(|(_, now)| now.stage != run.stage).then_some(())
            };
            while deadline.is_none_or(|deadline| clock::now_millis() < deadline) {
                tokio::select! {
                    () = self.until(&lane.project, has_moved_on) => return false,
                    () = nap_until(deadline) => {}
                }
            }
            true
        };
        let workspace = self.tasks.find(&lane.task)?.workspace_id;
        match self.workspaces.until_prepared(&workspace, variables, is_late).await? {
            None => Ok(true),
            Some(false) => Ok(false),
            Some(true) => {
                self.workspaces.end_script(&workspace, Script::Prepare).await?;
                let message = format!("its lane's prepare script did not end within {seconds} s");
                Err(Problem::refused(message)
                    .hint("`lumbridge ls` has its session, and `job run --max-time` allows more"))
            }
        }
    }

    async fn launch(&self, it: &Underway) -> Result<(), Problem> {
        let Underway { lane, run, variables, .. } = it;
        let has_agent = self.conversations.get(&lane.conversation).is_some_and(|it| it.is_live());
        if lane.kind.is_own() && !has_agent && !self.await_prepare_script(it).await? {
            return Ok(());
        }
        if let Some(retired) = self.conversations.get(&lane.retired).filter(|it| it.is_live()) {
            self.conversations.end_agent(&retired).await?;
        }
        match self.conversations.get(&lane.conversation) {
            _ if !lane.kind.is_own() => {}
            Some(agent) if agent.is_live() => {}
            Some(agent) => self.conversations.start_again(agent, variables.clone()).await?,
            None => {
                let request = v1::StartAgentRequest {
                    request_id: new_id(),
                    harness: lane.agent.clone(),
                    chat: self.harnesses.get(&lane.agent).await?.terminal.is_none(),
                    task: lane.task.clone(),
                    sandbox: Some(lane.sandbox),
                    resend_after_limit: Some(false),
                    caller_env: variables.clone(),
                    ..Default::default()
                };
                let (id, unattended) =
                    (ConversationId::stored(&lane.conversation), lane.kind == Kind::Unattended);
                self.conversations
                    .start_for(request, Commission { id, role: Some(Role::Lane), unattended })
                    .await?;
            }
        }
        let before = self.used(lane);
        self.record(&lane.project, |graph| graph.launched(&run.id, before)).await;
        Ok(())
    }

    /// By its conversation, in all.
    fn used(&self, lane: &Lane) -> Used {
        let Some(agent) = self.conversations.get(&lane.conversation) else {
            return Used::default();
        };
        let (turns, usage, is_on_pipes) = agent.read(|it| {
            (
                it.conversation.turns,
                it.conversation.usage.clone(),
                it.agent.chat || it.agent.unattended,
            )
        });
        if !is_on_pipes {
            let logged = self.usage.used_by(&agent.id);
            return Used {
                turns,
                tokens: logged.tokens.unwrap_or(0),
                cost: logged.cost.unwrap_or(0.0),
            };
        }
        let tokens = usage
            .input_tokens
            .saturating_add(usage.output_tokens)
            .saturating_add(usage.cached_tokens);
        Used { turns, tokens, cost: usage.cost.map_or(0.0, |cost| cost.amount) }
    }

    async fn attempt(&self, agent: &Agent, id: &AttemptId) -> Result<Option<Attempt>, Problem> {
        match agent.read(|it| it.conversation.open_attempts().find(|it| it.id == *id).cloned()) {
            Some(open) => Ok(Some(open)),
            None => self.conversations.attempt(id).await,
        }
    }

    /// Returns when the stage has changed, or with the reason to cut the run.
    async fn attend(&self, it: &Underway) -> Result<Option<Cut>, Problem> {
        let Underway { lane, run, job, .. } = it;
        let Some(agent) = self.conversations.get(&lane.conversation) else {
            return Ok(Some(Cut::Lost("its agent was removed".into())));
        };
        if run.stage == Stage::Prompting && agent.is_live() {
            let role = self.gates.role_prompt(&lane.project, Role::Lane).await;
            let briefing = self.read(&lane.project, |graph| graph.briefing(job, lane, &role)).await;
            self.conversations.send_once(&agent, &it.attempt(), briefing).await?;
        }
        let (mut records, mut changed) = (agent.record.subscribe(), self.0.changed.subscribe());
        let (mut tasks, mut usage) = (self.tasks.watch().subscribe().boxed(), self.usage.changes());
        loop {
            // Before the attempt, so that an end is never seen without the outcome that came before it.
            let gone = why_gone(&records.borrow_and_update());
            let attempt = self.attempt(&agent, &it.attempt()).await?;
            let stage =
                self.read(&lane.project, |graph| Some(graph.lane_of(&run.id)?.1.stage)).await;
            if stage != Some(run.stage) || (self.is_halted() && !run.is_claimed) {
                return Ok(None);
            } else if run.stage == Stage::Prompting
                && attempt.as_ref().is_some_and(|it| it.entry.is_some())
            {
                self.record(&lane.project, |graph| graph.began(&run.id)).await;
                return Ok(None);
            }
            let lost = gone.or(self.has_lost_task(lane).then(|| TASK_GONE.into())).map(Cut::Lost);
            let used = self.used(lane).since(run.before);
            let spent =
                run.budget.passed(used, run.since, clock::now_millis()).map(Cut::Unreported);
            let cut = match attempt {
                // A person drives it, and so decides how long it takes.
                _ if run.is_claimed => lost,
                Some(attempt) if attempt.limited => Some(Cut::Quota),
                attempt => spent.or(attempt.and_then(|it| ending(&it, lane.kind))).or(lost),
            };
            if cut.is_some() {
                return Ok(cut);
            }
            tokio::select! {
                _ = records.changed() => {}
                _ = changed.changed() => {}
                _ = tasks.next() => {}
                Ok(()) = usage.changed() => {}
                () = nap_until(run.budget.deadline(run.since)), if !run.is_claimed => {}
            }
        }
    }

    async fn close(&self, it: &Underway) -> Result<(), Problem> {
        let Underway { lane, run, .. } = it;
        let mut dispatched = run.has_begun;
        if let Some(agent) = self.conversations.get(&lane.conversation).filter(|_| !run.is_claimed)
        {
            let (id, is_unattended) = (it.attempt(), lane.kind == Kind::Unattended);
            self.change_attempt(&agent, &id, PromptChange::Withdraw).await?;
            dispatched |= self.attempt(&agent, &id).await?.is_some_and(|it| it.entry.is_some());
            if run.has_reported {
                tokio::select! {
                    _ = timeout(LAST_WORDS, self.conversations.attempt_ended(&agent, &id)) => {}
                    () = self.until(&lane.project, |_| self.is_halted().then_some(())) => {}
                }
            }
            let is_active =
                agent.read(|record| record.conversation.active().is_some_and(|it| it.id == id));
            if is_unattended {
                self.end(&agent, !is_active && dispatched).await?;
            } else if is_active {
                self.change_attempt(&agent, &id, PromptChange::Cancel).await?;
                let _ = timeout(STOP_PATIENCE, self.conversations.attempt_ended(&agent, &id)).await;
            }
            self.change_attempt(&agent, &id, PromptChange::Abandon).await?;
            if !is_unattended && dispatched {
                self.conversations.hush(&agent, true).await?;
                self.conversations.hush(&agent, false).await?;
            }
        }
        let used = self.used(lane);
        self.record(&lane.project, |graph| graph.closed(&run.id, dispatched, used)).await;
        Ok(())
    }

    /// Does nothing to an attempt that is in no state for it.
    async fn change_attempt(
        &self,
        agent: &Arc<Agent>,
        id: &AttemptId,
        change: PromptChange,
    ) -> Result<(), Problem> {
        let mut edit = self.conversations.edit(agent).await?;
        let open = edit.record.conversation.open_attempts().find(|it| it.id == *id).cloned();
        let Some(open) = open else { return Ok(()) };
        let changed = edit.apply(|conversation, effects| match change {
            PromptChange::Withdraw => conversation.withdraw(&open, effects),
            PromptChange::Cancel => conversation.cancel(&open, effects),
            _ => conversation.abandon(&open, effects),
        });
        if changed.is_ok() { edit.commit().await } else { Ok(()) }
    }

    /// A headless agent whose turn is over has logs to finish, and exits by itself.
    async fn end(&self, agent: &Agent, is_over: bool) -> Result<(), Problem> {
        let mut records = agent.record.subscribe();
        let has_ended = |record: &Record| !record.conversation.live;
        if is_over && !agent.read(|record| record.agent.chat) {
            drop(timeout(STOP_PATIENCE, records.wait_for(has_ended)).await);
        }
        self.conversations.end_agent(agent).await?;
        // The agent holds the sender, so the wait cannot fail.
        drop(records.wait_for(has_ended).await);
        Ok(())
    }
}

fn why_gone(record: &Record) -> Option<String> {
    let it = &record.conversation;
    let ended = || format!("its agent ended: {}", it.evidence.detail);
    (!it.live).then(|| it.trouble.as_ref().map_or_else(ended, |it| it.message.clone()))
}

/// What the state of its prompt means for a run that has not reported.
fn ending(attempt: &Attempt, kind: Kind) -> Option<Cut> {
    let detail = &attempt.evidence.detail;
    Some(match attempt.state {
        // An unknown outcome may yet be settled, for as long as the agent lives.
        AttemptState::Queued | AttemptState::Active | AttemptState::OutcomeUnknown => return None,
        // Someone has stepped in to steer it.
        AttemptState::Cancelled if kind != Kind::Unattended => return None,
        AttemptState::Cancelled => Cut::Lost("its turn was cancelled".into()),
        AttemptState::Completed => Cut::Unreported("its run ended without a report".into()),
        AttemptState::Failed => {
            Cut::Unreported(format!("its run failed without a report: {detail}"))
        }
        AttemptState::Abandoned => Cut::Lost(format!("its outcome is unknown, since {detail}")),
        AttemptState::Withdrawn | AttemptState::Superseded | AttemptState::PayloadUnavailable => {
            Cut::Lost("its prompt was withdrawn or lost".into())
        }
    })
}
