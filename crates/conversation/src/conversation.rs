//! A conversation's state, and its life across sessions.
//!
//! Each method changes the state and adds effects. The caller commits the state and the effects
//! together, and only then gives the orders among them to the driver. After an error, or a failed
//! commit, it drops the changed state.

use lumbridge_core::{AttemptId, ConversationId, Problem};
use serde::{Deserialize, Serialize};

use crate::{
    Action, AgentState, Attempt, Change, Continuity, Entry, Evidence, Offer, OpenQuestion, Order,
    Outcome, PlanItem, Prompt, Selector, Source, Usage, Voice, clean,
};

/// Since the Unix epoch.
pub type Millis = i64;

/// Requests are refused while the driver has this many orders that it has not handed over.
const MAX_ORDERS: usize = 64;
/// With more, the oldest leaves the waiting list. The transcript has them all.
const MAX_UNSEEN: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Store this version of it.
    Attempt(Attempt),
    KeepPayload(AttemptId, Prompt),
    DropPayload(AttemptId),
    /// To the entry with this index.
    Transcript(u64, Change),
    /// A waiting item is gone. Whoever answers it now is told this.
    Closed {
        item: String,
        outcome: String,
    },
    Order(Order),
}

/// What one commit holds, and its time.
#[derive(Debug, Default)]
pub struct Effects {
    pub now: Millis,
    pub list: Vec<Effect>,
}

impl Effects {
    pub fn at(now: Millis) -> Self {
        Self { now, list: Vec::new() }
    }

    pub(crate) fn push(&mut self, effect: Effect) {
        self.list.push(effect);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub summary: String,
    pub at: Millis,
}

/// A turn, or an agent, that has stopped without the user seeing it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finished {
    /// Its id in the waiting list.
    pub id: String,
    pub title: String,
    pub detail: String,
    pub at: Millis,
    /// A failure stays until the user has seen it, whatever the agent does next.
    pub stays: bool,
}

/// The message that chunks are added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OpenMessage {
    pub voice: Voice,
    pub bytes: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    /// Makes the ids of its waiting items unlike any other's.
    seed: String,
    /// Rises with each start. Events from any other are ignored.
    pub generation: u64,
    /// This generation has not ended.
    pub live: bool,
    /// A new runtime waits for the driver to say so again.
    #[serde(skip)]
    pub ready: bool,
    pub state: AgentState,
    pub evidence: Evidence,
    pub state_since: Millis,
    pub provider_session: Option<String>,
    pub continuity: Option<Continuity>,
    pub trouble: Option<Problem>,

    /// How many attempts it has accepted.
    pub(crate) accepted: u64,
    /// Those not yet dispatched, in the order that they will be.
    pub queue: Vec<Attempt>,
    /// The one that is active, or whose outcome is unknown. Nothing is dispatched past it.
    pub current: Option<Attempt>,
    orders_made: u64,
    /// Orders that the driver has not handed over. A prompt is the index of its entry.
    pub outbox: Vec<Order<u64>>,
    pub questions: Vec<OpenQuestion>,
    /// Oldest first.
    pub unseen: Vec<Finished>,
    /// How many of those there have been.
    stops: u64,

    /// The index of the last entry.
    pub entries: u64,
    /// Something was said, which a resumed agent could remember.
    pub has_messages: bool,
    pub(crate) open_message: Option<OpenMessage>,
    /// The start of the agent's last message in this turn.
    pub(crate) last_words: String,
    /// This generation's latest tool calls, and their entries.
    pub(crate) tools: Vec<(String, u64)>,
    /// Newest first.
    pub steps: Vec<Step>,
    /// The newest step is still going on.
    pub stepping: bool,
    pub plan: Vec<PlanItem>,
    pub modes: Selector,
    pub wanted_mode: Option<String>,
    pub models: Selector,
    pub efforts: Selector,
    pub commands: Vec<Offer>,
    pub usage: Usage,
    /// How often the model has called tools. Calls that it made together count once.
    pub turns: u64,
    /// Nothing has ended or been said since the newest call began.
    pub(crate) calling: bool,

    /// Set while the queue is parked.
    pub limit: Option<crate::Limit>,
    /// The user chose to have an attempt that a limit ends queued again.
    pub resends_after_limit: bool,
    /// What the provider has said in this turn.
    pub(crate) refusal: Option<crate::Refusal>,
    /// How many turns in a row it has refused.
    pub(crate) refusals: u32,
    /// The user has gone on past a full window that resets by then.
    pub(crate) passed_until: Millis,
}

impl Conversation {
    pub fn new(id: &ConversationId) -> Self {
        Self { seed: id.to_string(), state: AgentState::Ended, ..Self::default() }
    }

    /// Begins a generation, for an agent that is about to start.
    pub fn begin(&mut self, continuity: Continuity, effects: &mut Effects) {
        self.end(Evidence::new(Source::Process, "it was started again"), None, effects);
        (self.generation, self.live) = (self.generation + 1, true);
        (self.continuity, self.trouble) = (Some(continuity), None);
        self.outdate("its agent was started again", effects);
        self.set_state(AgentState::Starting, Evidence::new(Source::Process, "started"), effects);
    }

    /// The agent has gone. What it was running has no outcome that can be proved.
    pub fn end(&mut self, evidence: Evidence, trouble: Option<Problem>, effects: &mut Effects) {
        if !std::mem::take(&mut self.live) {
            return;
        }
        (self.ready, self.stepping) = (false, false);
        self.outbox.clear();
        self.tools.clear();
        self.close_questions("the agent ended", effects);
        if let Some(trouble) = trouble {
            self.set_trouble(Some(trouble), effects);
        }
        if let Some(id) = self.active().map(|attempt| attempt.id.clone()) {
            let reason = format!("the agent ended in mid-turn: {}", evidence.detail);
            let evidence = Evidence::new(Source::Process, reason);
            self.end_turn(Some(id), Outcome::Unknown, evidence, effects);
        } else if let Some(trouble) = self.trouble.clone() {
            self.finish("Stopped", trouble.message, false, effects);
        }
        self.set_state(AgentState::Ended, evidence, effects);
    }

    pub(crate) fn set_state(&mut self, state: AgentState, evidence: Evidence, effects: &Effects) {
        if self.state != state {
            (self.state, self.state_since) = (state, effects.now);
        }
        self.evidence = evidence.cleaned();
    }

    pub(crate) fn set_trouble(&mut self, trouble: Option<Problem>, effects: &mut Effects) {
        let short = |text: &str| clean::block(text, 2048);
        let trouble = trouble.map(|problem| Problem {
            message: short(&problem.message),
            hint: problem.hint.as_deref().map(short),
            ..problem
        });
        if let Some(problem) = trouble.as_ref().filter(|_| trouble != self.trouble) {
            let hint = problem.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
            self.add(Entry::Notice(format!("{}{hint}", problem.message)), effects);
        }
        self.trouble = trouble;
    }

    /// Puts the conversation on the waiting list.
    pub(crate) fn finish(
        &mut self,
        title: &str,
        detail: String,
        stays: bool,
        effects: &mut Effects,
    ) {
        self.outdate("a later turn has ended", effects);
        if self.unseen.len() == MAX_UNSEEN {
            self.mark_seen(&self.unseen[0].id.clone(), "there were too many", effects);
        }
        self.stops += 1;
        // Apart from the keys of questions, which count up from 1.
        let id = self.item_id(!self.stops);
        self.unseen.push(Finished { id, title: title.to_owned(), detail, at: effects.now, stays });
    }

    /// Returns false if nothing unseen has this id.
    pub fn mark_seen(&mut self, id: &str, outcome: &str, effects: &mut Effects) -> bool {
        let Some(index) = self.unseen.iter().position(|it| it.id == id) else { return false };
        let item = self.unseen.remove(index).id;
        effects.push(Effect::Closed { item, outcome: outcome.to_owned() });
        true
    }

    /// Drops what later events have made old news.
    pub(crate) fn outdate(&mut self, outcome: &str, effects: &mut Effects) {
        for Finished { id, .. } in self.unseen.extract_if(.., |it| !it.stays) {
            effects.push(Effect::Closed { item: id, outcome: outcome.to_owned() });
        }
    }

    /// Returns the entry's index.
    pub(crate) fn add(&mut self, entry: Entry, effects: &mut Effects) -> u64 {
        (self.entries, self.open_message) = (self.entries + 1, None);
        self.has_messages |=
            matches!(entry, Entry::Message { .. } | Entry::Tool(_) | Entry::TurnEnd(..));
        effects.push(Effect::Transcript(self.entries, Change::Put(entry)));
        self.entries
    }

    /// The same for the same history, and unlike others from its first letters on.
    pub(crate) fn item_id(&self, key: u64) -> String {
        let mix = |hash: u64, byte: u8| {
            let hash = (hash ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            hash ^ hash >> 29
        };
        let hash = key.to_le_bytes().into_iter().chain(self.seed.bytes()).fold(0, mix);
        format!("w{:015x}", hash >> 4)
    }

    /// For a request that only a live agent can carry out.
    pub(crate) fn require_agent(&self) -> Result<(), Problem> {
        if !self.live {
            return Err(Problem::refused("the agent has ended")
                .hint(format!("`lumbridge agent resume {}` brings it back", self.seed)));
        } else if self.outbox.len() >= MAX_ORDERS {
            let message =
                format!("the agent is not reading its input, and {MAX_ORDERS} orders wait");
            return Err(
                Problem::refused(message).hint("wait for it, or end it with `lumbridge kill`")
            );
        }
        Ok(())
    }

    /// `stored` is the same action, with a prompt given as its entry.
    pub(crate) fn order(&mut self, stored: Action<u64>, prompt: Prompt, effects: &mut Effects) {
        self.orders_made += 1;
        let order = Order { number: self.orders_made, action: stored };
        self.outbox.push(order.clone());
        effects.push(Effect::Order(order.with(prompt)));
    }

    pub fn set_mode(&mut self, id: &str, effects: &mut Effects) -> Result<(), Problem> {
        self.require_agent()?;
        let id = self.modes.offered(id, "mode")?;
        self.wanted_mode = Some(id.clone());
        self.order(Action::SetMode(id), Prompt::default(), effects);
        Ok(())
    }

    pub fn set_effort(&mut self, id: &str, effects: &mut Effects) -> Result<(), Problem> {
        self.require_agent()?;
        let id = self.efforts.offered(id, "effort")?;
        self.order(Action::SetEffort(id), Prompt::default(), effects);
        Ok(())
    }

    pub fn set_model(&mut self, id: &str, effects: &mut Effects) -> Result<(), Problem> {
        self.require_agent()?;
        let id = self.models.offered(id, "model")?;
        self.order(Action::SetModel(id), Prompt::default(), effects);
        Ok(())
    }
}

impl Order<u64> {
    /// `prompt` is what the order's entry holds, and is unused if it has none.
    pub fn with(self, prompt: Prompt) -> Order {
        let action = match self.action {
            Action::Prompt(attempt, _) => Action::Prompt(attempt, prompt),
            Action::Cancel => Action::Cancel,
            Action::Answer { key, answer } => Action::Answer { key, answer },
            Action::SetMode(id) => Action::SetMode(id),
            Action::SetModel(id) => Action::SetModel(id),
            Action::SetEffort(id) => Action::SetEffort(id),
        };
        Order { number: self.number, action }
    }
}

impl Selector {
    fn offered(&self, id: &str, kind: &str) -> Result<String, Problem> {
        let found = self.offers.iter().find(|offer| offer.id == id || offer.label == id);
        found.map(|offer| offer.id.clone()).ok_or_else(|| {
            let ids: Vec<&str> = self.offers.iter().map(|offer| offer.id.as_str()).collect();
            let hint = match ids.is_empty() {
                true => "change it in the agent's own interface".to_owned(),
                false => format!("choose one of: {}", ids.join(", ")),
            };
            Problem::invalid(format!("the agent offers no {kind} called {id:?}")).hint(hint)
        })
    }
}

impl Evidence {
    pub(crate) fn cleaned(self) -> Self {
        let detail = &self.detail[..self.detail.floor_char_boundary(1024)];
        Self { detail: lumbridge_core::text::one_line(detail), ..self }
    }
}
