//! A disk, a runtime that crashes, a keeper, an agent and clients, around the real `Conversation`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use lumbridge_core::{AttemptId, ConversationId, Problem};

use crate::guard::Guard;
use crate::*;

/// What the machine asks of the runtime and the keeper, for a test to take away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    CommitBeforeDispatch,
    CommitBeforeAcknowledging,
    NumberedInput,
    Receipts,
}

pub const HOUR: Millis = 3_600_000;

/// The runtime died here.
pub struct Crash;

#[derive(Clone, Debug)]
pub enum Request {
    Send,
    Edit(AttemptId),
    Move(AttemptId, usize),
    Withdraw(AttemptId),
    Cancel(AttemptId),
    Abandon(AttemptId),
    Resend(AttemptId),
    /// To the question with this id.
    Answer(String),
    /// Whether to resend what a limit ends.
    Choose(bool),
}

#[derive(Default)]
pub struct Disk {
    pub conversation: Conversation,
    pub attempts: BTreeMap<AttemptId, Attempt>,
    pub payloads: BTreeMap<AttemptId, Prompt>,
    pub transcript: BTreeMap<u64, Entry>,
    receipts: BTreeMap<u64, Option<AttemptId>>,
    pub cursor: usize,
}

/// A keeper with its agent. It outlives runtimes.
#[derive(Default)]
pub struct Agent {
    pub alive: bool,
    writers: BTreeSet<u64>,
    pub running: Option<AttemptId>,
    asked_to_stop: bool,
    /// The key of the question that its turn cannot end without.
    asking: Option<String>,
    pub journal: Vec<Event>,
}

/// What really happened, which the runtime never sees.
#[derive(Default)]
pub struct Truth {
    pub runs: Vec<(AttemptId, String)>,
    pub outcomes: BTreeMap<AttemptId, Outcome>,
    /// Each attempt that a client was told is accepted, with its text.
    pub acknowledged: BTreeMap<AttemptId, String>,
    /// The request that each committed attempt came from.
    pub requests: BTreeMap<AttemptId, u64>,
    /// Dispatched to an agent that died, or whose driver gave up.
    pub excused: BTreeSet<AttemptId>,
    pub renumbered: bool,
    /// The key of each answer that reached an agent.
    pub answers: Vec<String>,
    /// The reset that the provider gave with each attempt that it refused.
    pub refused: BTreeMap<AttemptId, Millis>,
    pub dispatched_before_reset: bool,
    pub resent_unasked: bool,
    /// The attempts that the runtime resent by itself.
    pub resent: Vec<AttemptId>,
}

pub struct World {
    pub random: fastrand::Rng,
    without: Option<Duty>,
    /// Decides at each point where a crash could happen, given how many came before.
    pub crashes: Box<dyn FnMut(u64) -> bool>,
    pub crash_points: u64,
    pub now: Millis,
    pub disk: Disk,
    pub memory: Conversation,
    orders: VecDeque<Order>,
    pub agent: Agent,
    pub truth: Truth,
    ids_made: u64,
}

impl World {
    pub fn new(seed: u64, without: Option<Duty>, crashes: Box<dyn FnMut(u64) -> bool>) -> Self {
        let memory = Conversation::new(&ConversationId::stored("c"));
        Self {
            random: fastrand::Rng::with_seed(seed),
            without,
            crashes,
            crash_points: 0,
            now: 0,
            disk: Disk { conversation: memory.clone(), ..Disk::default() },
            memory,
            orders: VecDeque::new(),
            agent: Agent::default(),
            truth: Truth::default(),
            ids_made: 0,
        }
    }

    fn has(&self, guard: Duty) -> bool {
        self.without != Some(guard)
    }

    fn crash_point(&mut self) -> Result<(), Crash> {
        self.crash_points += 1;
        if (self.crashes)(self.crash_points) { Err(Crash) } else { Ok(()) }
    }

    /// A new runtime has only what the disk does.
    pub fn restart(&mut self) {
        let json = serde_json::to_string(&self.disk.conversation).unwrap();
        self.memory = serde_json::from_str(&json).unwrap();
        let unfinished = self.memory.outbox.iter().cloned().map(|order| {
            let prompt = match &order.action {
                Action::Prompt(_, entry) => self.sent(*entry),
                _ => Prompt::default(),
            };
            order.with(prompt)
        });
        self.orders = unfinished.collect();
    }

    pub fn sent(&self, entry: u64) -> Prompt {
        let Entry::Message { text, .. } = &self.disk.transcript[&entry] else {
            panic!("no prompt")
        };
        Prompt { text: text.clone(), attachments: Vec::new() }
    }

    /// One transaction, which `also` is part of.
    fn commit(
        &mut self,
        changed: Conversation,
        effects: Effects,
        also: impl FnOnce(&mut Disk, &mut Truth),
    ) -> Result<(), Crash> {
        for effect in &effects.list {
            if let Effect::Order(order) = effect
                && !self.has(Duty::CommitBeforeDispatch)
            {
                self.type_in(order);
            }
        }
        self.crash_point()?;
        for effect in effects.list {
            match effect {
                Effect::Attempt(new) => {
                    let number = new.number;
                    let old = self.disk.attempts.insert(new.id.clone(), new);
                    self.truth.renumbered |= old.is_some_and(|old| old.number != number);
                }
                Effect::KeepPayload(id, prompt) => _ = self.disk.payloads.insert(id, prompt),
                Effect::DropPayload(id) => _ = self.disk.payloads.remove(&id),
                Effect::Transcript(index, change) => {
                    let entry = self.disk.transcript.entry(index);
                    entry.or_insert(Entry::Notice(String::new())).apply(change);
                }
                Effect::Closed { .. } => {}
                Effect::Order(order) => self.orders.push_back(order),
            }
        }
        also(&mut self.disk, &mut self.truth);
        self.disk.conversation = changed.clone();
        self.memory = changed;
        self.crash_point()
    }

    fn change(
        &mut self,
        change: impl FnOnce(&mut Conversation, &mut Effects),
    ) -> Result<(), Crash> {
        let (mut changed, mut effects) = (self.memory.clone(), Effects::at(self.now));
        change(&mut changed, &mut effects);
        self.commit(changed, effects, |_, _| {})
    }

    pub fn serve(&mut self, request_id: u64, request: &Request) -> Result<(), Crash> {
        let text = format!("prompt {request_id}");
        if let Some(first) =
            self.disk.receipts.get(&request_id).filter(|_| self.has(Duty::Receipts))
        {
            self.truth.acknowledged.extend(first.clone().map(|id| (id, text)));
            return Ok(());
        }
        self.ids_made += 1;
        let id = AttemptId::stored(format!("a{}", self.ids_made));
        let prompt = Prompt { text: text.clone(), attachments: Vec::new() };
        let new = NewAttempt::new(id.clone(), prompt).unwrap();
        let (mut changed, mut effects) = (self.memory.clone(), Effects::at(self.now));
        if self.carry_out(request, new, &mut changed, &mut effects).is_err() {
            return Ok(());
        }
        let made = changed.queue.iter().any(|attempt| attempt.id == id).then_some(id);
        let acknowledgement = made.clone().map(|id| (id, text));
        if !self.has(Duty::CommitBeforeAcknowledging) {
            self.truth.acknowledged.extend(acknowledgement.clone());
        }
        self.commit(changed, effects, |disk, truth| {
            truth.requests.extend(made.clone().map(|id| (id, request_id)));
            disk.receipts.insert(request_id, made);
        })?;
        self.truth.acknowledged.extend(acknowledgement);
        Ok(())
    }

    fn carry_out(
        &self,
        request: &Request,
        new: NewAttempt,
        conversation: &mut Conversation,
        effects: &mut Effects,
    ) -> Result<(), Problem> {
        let attempts = &self.disk.attempts;
        match request {
            Request::Send => conversation.accept(new, effects),
            Request::Edit(id) => conversation.edit(&attempts[id], new, effects),
            Request::Move(id, position) => conversation.move_to(&attempts[id], *position),
            Request::Withdraw(id) => conversation.withdraw(&attempts[id], effects),
            Request::Cancel(id) => conversation.cancel(&attempts[id], effects),
            Request::Abandon(id) => conversation.abandon(&attempts[id], effects),
            Request::Resend(id) => conversation.resend(&attempts[id], new, effects),
            Request::Answer(id) => conversation.answer(id, &Reply::Allow, effects).map(drop),
            Request::Choose(resend) => {
                conversation.resends_after_limit = *resend;
                Ok(())
            }
        }
    }

    /// What the runtime does for a parked queue.
    fn tend_limit(&mut self) -> Result<(), Crash> {
        if let Some(old) = self.memory.due_again().cloned() {
            self.ids_made += 1;
            let id = AttemptId::stored(format!("a{}", self.ids_made));
            let prompt = self.sent(old.entry.unwrap());
            let new = NewAttempt::new(id.clone(), prompt.clone()).unwrap();
            let (mut changed, mut effects) = (self.memory.clone(), Effects::at(self.now));
            changed.resend_after_limit(Some(new), &mut effects);
            self.commit(changed, effects, |disk, truth| {
                truth.resent_unasked |= !disk.conversation.resends_after_limit;
                truth.resent.push(old.id);
                truth.acknowledged.insert(id, prompt.text);
            })?;
        }
        if self.memory.limit.is_some() { self.change(Conversation::wake) } else { Ok(()) }
    }

    pub fn dispatch(&mut self) -> Result<(), Crash> {
        self.tend_limit()?;
        let Some(id) = self.memory.due() else { return Ok(()) };
        let is_known = |refused| self.disk.attempts[refused].state == AttemptState::Failed;
        self.truth.dispatched_before_reset |=
            self.truth.refused.iter().any(|(id, &reset)| is_known(id) && self.now < reset);
        let payload = self.disk.payloads.get(id).cloned();
        // Without this guard, the text would be there to send again.
        let again = self.disk.attempts[id].entry.filter(|_| Guard::Dequeue.is_removed());
        let payload =
            payload.or(again.map(|entry| self.sent(entry))).ok_or("unreadable".to_owned());
        self.change(|conversation, effects| conversation.dispatch(payload, effects))
    }

    /// The driver writes its next order to the keeper, and then says that it has.
    pub fn hand_over(&mut self) -> Result<(), Crash> {
        let Some(order) = self.orders.pop_front_if(|_| self.agent.alive) else { return Ok(()) };
        self.crash_point()?;
        self.type_in(&order);
        self.report(self.memory.generation, vec![Event::Handed(order.number)])
    }

    fn type_in(&mut self, order: &Order) {
        let is_repeat = !self.agent.writers.insert(order.number);
        if !self.agent.alive || is_repeat && self.has(Duty::NumberedInput) {
            return;
        }
        match &order.action {
            Action::Prompt(id, prompt) => {
                self.truth.runs.push((id.clone(), prompt.text.clone()));
                // A turn that was abandoned gives way to the next.
                (self.agent.running, self.agent.asked_to_stop) = (Some(id.clone()), false);
                let evidence = Evidence::new(Source::Protocol, "taken");
                self.agent.journal.push(Event::Submitted(id.clone(), evidence));
            }
            Action::Cancel => self.agent.asked_to_stop = true,
            Action::Answer { key, .. } => {
                self.truth.answers.push(key.clone());
                self.agent.asking.take_if(|asking| asking == key);
            }
            _ => {}
        }
    }

    pub fn report(&mut self, generation: u64, events: Vec<Event>) -> Result<(), Crash> {
        self.change(|conversation, effects| _ = conversation.observe(generation, events, effects))
    }

    /// The driver reads on from its cursor, and ends the generation after a dead agent's last word.
    pub fn read_output(&mut self) -> Result<(), Crash> {
        let (mut changed, mut effects) = (self.memory.clone(), Effects::at(self.now));
        let end = self.random.usize(self.disk.cursor..=self.agent.journal.len());
        let mut events = self.agent.journal[self.disk.cursor..end].to_vec();
        events.push(Event::Ready(self.agent.running.is_none()));
        changed.observe(changed.generation, events, &mut effects);
        if !self.agent.alive && end == self.agent.journal.len() {
            self.truth.excused.extend(changed.active().map(|attempt| attempt.id.clone()));
            changed.end(Evidence::default(), None, &mut effects);
        }
        self.commit(changed, effects, |disk, _| disk.cursor = end)
    }

    pub fn ask(&mut self) {
        if self.agent.alive && self.agent.running.is_some() && self.agent.asking.is_none() {
            self.ids_made += 1;
            let key = self.agent.asking.insert(format!("q{}", self.ids_made)).clone();
            let choices = vec![Choice { kind: ChoiceKind::Allow, ..Choice::default() }];
            self.agent.journal.push(Event::Asked(Question { key, choices, ..Question::default() }));
        }
    }

    /// A cancellation can lose its race with the end of the turn.
    pub fn finish_turn(&mut self) {
        let Some(id) =
            self.agent.running.take_if(|_| self.agent.alive && self.agent.asking.is_none())
        else {
            return;
        };
        let outcome = match self.random.u8(..10) {
            0 => Outcome::Failed,
            8 | 9 => {
                let reset = self.now + self.random.i64(1..=5) * HOUR;
                self.truth.refused.insert(id.clone(), reset);
                self.agent.journal.push(Event::Limit(Refusal { resets_at: Some(reset) }));
                Outcome::Failed
            }
            1..6 if self.agent.asked_to_stop => Outcome::Cancelled,
            _ => Outcome::Completed,
        };
        self.truth.outcomes.insert(id.clone(), outcome);
        self.agent.journal.extend([Event::Chunk(Voice::Agent, "words".into()), ended(id, outcome)]);
    }

    pub fn resume(&mut self) -> Result<(), Crash> {
        if self.memory.live {
            return Ok(());
        }
        let (mut changed, mut effects) = (self.memory.clone(), Effects::at(self.now));
        changed.begin(Continuity::Restored, &mut effects);
        self.orders.clear();
        // A crash after the commit leaves a generation whose agent never ran.
        self.agent = Agent::default();
        self.disk.cursor = 0;
        self.commit(changed, effects, |_, _| {})?;
        self.agent.alive = true;
        Ok(())
    }
}

pub fn ended(attempt: AttemptId, outcome: Outcome) -> Event {
    let evidence = Evidence::new(Source::Protocol, "ended");
    Event::TurnEnded { attempt: Some(attempt), outcome, evidence }
}
