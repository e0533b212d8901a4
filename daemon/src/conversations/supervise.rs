//! One generation from its driver's attachment to its end: dispatching, timing silences, and
//! committing what the driver reports.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use lumbridge_conversation::{Action, AgentState, Event, Evidence, Outcome, Prompt, Source};
use lumbridge_core::Problem;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::agent::Passing;
use super::record::{self, Record};
use super::{Agent, AgentDrivers, Conversations, Link, Reporter, attachments, transcript};

/// Between tries of a write that failed, as on a full disk.
const STORAGE_PAUSE: Duration = Duration::from_secs(1);
/// An agent is often not ready for a moment between turns.
const STALL_PATIENCE: Duration = Duration::from_secs(5);
/// How long a driver and its session may be apart in noticing the end.
const ENDING_PATIENCE: Duration = Duration::from_secs(3);
/// Clients are served after this even if it is not yet known which agents have gone.
const RECOVERY_PATIENCE: Duration = Duration::from_secs(1);

/// Tries until the database takes it. The agent waits meanwhile, as its keeper stops reading.
async fn stored<T, Try>(agent: &Agent, mut work: impl FnMut() -> Try) -> Option<T>
where
    Try: Future<Output = Result<T, Problem>>,
{
    let mut last = None;
    while !agent.read(|record| record.removed) {
        match work().await {
            Ok(value) => return Some(value),
            Err(problem) if last.as_ref() == Some(&problem) => {}
            Err(problem) => tracing::error!(conversation = %agent.id, "{}", last.insert(problem)),
        }
        sleep(STORAGE_PAUSE).await;
    }
    None
}

impl Conversations {
    /// Attaches a driver to each agent that an earlier runtime left running. Starts nothing.
    pub async fn drive_with(&self, drivers: AgentDrivers) {
        let _ = self.drivers.set(drivers);
        let recoveries = self.all().into_iter().filter(|agent| agent.is_live()).map(|agent| {
            let unconfirmed = agent.read(|record| record.run.unconfirmed.clone());
            // A repeat of the request must not be told that it worked before that is known.
            let held = unconfirmed.and_then(|launch| self.store.hold(&launch.request_id));
            let conversations = self.clone();
            tokio::spawn(async move {
                conversations.settle_launch(&agent).await;
                drop(held);
                conversations.catch_up_with_session(&agent).await;
            })
        });
        let _ = timeout(RECOVERY_PATIENCE, join_all(recoveries.collect::<Vec<_>>())).await;
    }

    /// Supervises the agent if its program started, and withdraws the launch if it did not.
    pub(super) async fn settle_launch(&self, agent: &Arc<Agent>) {
        let run = agent.read(|record| record.run.clone());
        let Some(launch) = run.unconfirmed else { return self.supervise(agent.clone()) };
        let started = self.sessions.runs_of(&run.session).await > launch.runs;
        if self.sessions.is_stopping() {
            return;
        } else if started {
            if let Ok(mut edit) = self.edit(agent).await {
                edit.record.run.unconfirmed = None;
                edit.show();
            }
            return self.supervise(agent.clone());
        }
        let withdraw = async || {
            let mut edit = self.edit(agent).await?;
            let evidence = Evidence::new(Source::Process, "it did not start");
            edit.apply(|conversation, effects| conversation.end(evidence, None, effects));
            match launch.previous.clone() {
                Some(previous) => edit.record.run = *previous,
                None => edit.record.removed = true,
            }
            edit.forget_request = Some(launch.request_id.clone());
            edit.commit().await
        };
        stored(agent, withdraw).await;
        if launch.previous.is_none() {
            self.forget(agent);
        }
    }

    pub(super) fn supervise(&self, agent: Arc<Agent>) {
        let conversations = self.clone();
        tokio::spawn(async move { conversations.follow(&agent).await });
    }

    async fn follow(&self, agent: &Arc<Agent>) {
        let Record { agent: spec, run, conversation, .. } = agent.read(Record::clone);
        let mut trouble = None;
        if let (Some(_), Ok(driver)) = (self.sessions.get(run.session.as_str()), self.driver(&spec))
            && let Some(link) = stored(agent, || self.link(agent)).await
        {
            let driven = tokio::select! {
                driven = tokio::spawn(driver.run(link)) => driven,
                never = self.tend(agent) => match never {},
            };
            let session = self.sessions.get(run.session.as_str());
            match (driven, session) {
                _ if self.sessions.is_stopping() => return,
                // The agent is not at fault, so it goes on, and the next runtime tries again.
                (Err(error), Some(session)) => {
                    let problem =
                        Problem::internal(format!("the agent is no longer followed: {error}"))
                            .hint("`lumbridge runtime restart` takes it up again");
                    let unknown = Event::State(AgentState::Unknown, Evidence::default());
                    let events = vec![Event::Ready(false), unknown, Event::Trouble(Some(problem))];
                    self.report(agent, conversation.generation, events, None).await;
                    session.ended().await;
                }
                (Ok(reason), Some(session)) if !run.by_hand => {
                    trouble = reason;
                    if timeout(ENDING_PATIENCE, session.ended()).await.is_err() {
                        let _ = self.sessions.end(&session).await;
                    }
                }
                (driven, _) => trouble = driven.ok().flatten(),
            }
        }
        if !self.sessions.is_stopping() {
            stored(agent, || self.end(agent, trouble.clone())).await;
        }
    }

    async fn link(&self, agent: &Arc<Agent>) -> Result<Link, Problem> {
        // No order can be made between reading the outbox and opening the channel.
        let mut edit = self.edit(agent).await?;
        let (pool, mut unfinished) = (self.store.pool(), Vec::new());
        let generation = edit.record.conversation.generation;
        for order in edit.record.conversation.outbox.clone() {
            let Action::Prompt(attempt, entry) = &order.action else {
                unfinished.push(order.with(Prompt::default()));
                continue;
            };
            if let Some(prompt) = transcript::sent(pool, &agent.id, *entry).await? {
                unfinished.push(order.with(prompt));
                continue;
            }
            let evidence = Evidence::new(Source::None, "what it sent can no longer be read");
            let (attempt, outcome) = (Some(attempt.clone()), Outcome::Unknown);
            let doubt = vec![Event::TurnEnded { attempt, outcome, evidence }];
            edit.apply(|conversation, effects| conversation.observe(generation, doubt, effects));
        }
        let (sender, orders) = mpsc::unbounded_channel();
        let Record { agent: spec, run, .. } = edit.record.clone();
        let link = Link {
            conversation: agent.id.clone(),
            session: run.session,
            agent: spec,
            by_hand: run.by_hand,
            resume: run.resume,
            first_sequence: run.first_sequence,
            cursor: record::load_cursor(pool, &agent.id).await?,
            unfinished,
            orders,
            reporter: Reporter { conversations: self.clone(), agent: agent.clone(), generation },
        };
        *agent.passing() = Passing::new(Some(sender));
        edit.commit().await.map(|()| link)
    }

    /// Dispatches each prompt as it falls due, and shows a turn that has gone quiet or a queue that
    /// has stalled. Wakes a parked one.
    async fn tend(&self, agent: &Arc<Agent>) -> std::convert::Infallible {
        let (mut records, mut stalled_since) = (agent.record.subscribe(), None);
        loop {
            let (is_due, is_running, is_stalled, shows_stall) = {
                let it = &records.borrow_and_update().conversation;
                // An agent that waits for the user has a reason to be quiet.
                let is_running = it.active().is_some() && it.state != AgentState::Blocked;
                (it.due().is_some(), is_running, it.is_stalled(), it.shows_stall())
            };
            let parked = super::limits::next_look(&records.borrow().conversation);
            stalled_since = is_stalled.then(|| stalled_since.unwrap_or_else(Instant::now));
            if shows_stall && !is_stalled {
                stored(agent, || self.show_stall(agent)).await;
                continue;
            } else if is_due && self.has_session(agent) {
                stored(agent, || self.dispatch(agent)).await;
                continue;
            }
            let patience = self.settings.load().config.prompts.delayed_after();
            let (last_active, delayed) = {
                let passing = agent.passing();
                (passing.last_active, passing.delayed)
            };
            let stall_at = stalled_since.unwrap_or(last_active) + STALL_PATIENCE;
            tokio::select! {
                _ = records.changed() => {}
                () = sleep(parked.unwrap_or_default()), if parked.is_some() => {
                    stored(agent, || self.tend_limit(agent)).await;
                }
                () = sleep_until(stall_at), if is_stalled && !shows_stall => {
                    stored(agent, || self.show_stall(agent)).await;
                }
                () = sleep_until(last_active + patience), if is_running && !delayed => {
                    if agent.passing().last_active == last_active {
                        agent.passing().delayed = true;
                        agent.publish();
                    }
                }
            }
        }
    }

    /// A conversation ends a moment after its session. A prompt that comes between stays queued.
    fn has_session(&self, agent: &Agent) -> bool {
        let session = agent.read(|record| record.run.session.clone());
        self.sessions.get(session.as_str()).is_some_and(|it| it.record.borrow().is_running())
    }

    async fn show_stall(&self, agent: &Arc<Agent>) -> Result<(), Problem> {
        let mut edit = self.edit(agent).await?;
        let reason = agent.passing().not_ready.clone().unwrap_or("the agent is not ready".into());
        edit.apply(|conversation, effects| conversation.show_stall(&reason, effects));
        edit.commit().await
    }

    async fn dispatch(&self, agent: &Arc<Agent>) -> Result<(), Problem> {
        let mask = self.mask_for(agent).await.unwrap_or_default();
        let mut edit = self.edit(agent).await?;
        let Some(id) = edit.record.conversation.due() else { return Ok(()) };
        let payload = match record::load_payload(self.store.pool(), id).await? {
            // It gets what the transcript keeps, which is what it would get again after a crash.
            Some(prompt) => {
                let text = mask.text(&prompt.text);
                let due = edit.record.conversation.queue.first_mut();
                if let Some(due) = due.filter(|_| text != prompt.text) {
                    // It may be cut short inside a value.
                    due.summary = mask.continuation("", due.summary.trim_end_matches('…'));
                }
                attachments::verify(Prompt { text, ..prompt }).await?
            }
            None => Err("its text is missing or damaged".to_owned()),
        };
        edit.apply(|conversation, effects| conversation.dispatch(payload, effects));
        edit.commit().await
    }

    pub(super) async fn report(
        &self,
        agent: &Arc<Agent>,
        generation: u64,
        events: Vec<Event>,
        cursor: Option<Vec<u8>>,
    ) -> bool {
        let commit = async || {
            let masked = self.mask_chunks(agent, events.clone()).await?;
            let mut edit = self.edit(agent).await?;
            if !edit.apply(|it, effects| it.observe(generation, masked, effects)) {
                return Ok(false);
            }
            if !events.is_empty() {
                agent.touch();
            }
            edit.cursor.clone_from(&cursor);
            edit.attend();
            edit.commit().await.map(|()| true)
        };
        stored(agent, commit).await.unwrap_or(false)
    }

    async fn end(&self, agent: &Arc<Agent>, trouble: Option<Problem>) -> Result<(), Problem> {
        let mut edit = self.edit(agent).await?;
        let session = self.sessions.get(edit.record.run.session.as_str()).map(|it| it.describe());
        let detail = match &session {
            None => "its session was removed".to_owned(),
            Some(session) if session.is_running() => "it has left the shell".to_owned(),
            Some(session) => match (session.signal, session.exit_code) {
                (Some(signal), _) => format!("it was ended by signal {signal}"),
                (_, Some(status)) => format!("it exited with status {status}"),
                _ => "it was lost with its keeper".to_owned(),
            },
        };
        edit.record.run.lost = session.is_some_and(|it| !it.is_running() && it.exit_code.is_none());
        let evidence = Evidence::new(Source::Process, detail);
        edit.apply(|conversation, effects| conversation.end(evidence, trouble, effects));
        edit.attend();
        *agent.passing() = Passing::new(None);
        edit.commit().await
    }

    /// Waits for a driver that has yet to read the last of an ended session's output.
    async fn catch_up_with_session(&self, agent: &Agent) {
        let session = agent.read(|record| record.run.session.clone());
        if !self.sessions.get(session.as_str()).is_some_and(|it| it.describe().is_running()) {
            let mut records = agent.record.subscribe();
            let ended = async { drop(records.wait_for(|record| !record.conversation.live).await) };
            let _ = timeout(ENDING_PATIENCE * 3, ended).await;
        }
    }

    pub(super) async fn require_ended(&self, agent: &Agent) -> Result<(), Problem> {
        self.catch_up_with_session(agent).await;
        if agent.is_live() {
            return Err(Problem::refused(format!("{} is still running", agent.label()))
                .hint(format!("end it first with `lumbridge kill {}`", agent.id)));
        }
        Ok(())
    }
}
