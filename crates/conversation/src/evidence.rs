//! What a driver's events do to a conversation.

use lumbridge_core::AttemptId;

use crate::conversation::OpenMessage;
use crate::guard::Guard;
use crate::transcript::MESSAGE_BYTES;
use crate::{
    Action, AgentState, AttemptState, Change, Conversation, Effect, Effects, Entry, Event,
    Evidence, Offer, Outcome, Progress, Selector, Step, ToolCall, ToolUpdate, Usage, Voice, clean,
};

const RECENT_STEPS: usize = 8;
/// An update to an older call makes a new entry.
const RECENT_TOOLS: usize = 128;
/// For plans, modes, models and commands. The rest are dropped.
const MAX_LISTED: usize = 512;
const MAX_WINDOWS: usize = 16;
const NOTICE_BYTES: usize = 4096;

impl Conversation {
    /// Returns false, and changes nothing, unless the events are from the live generation.
    pub fn observe(&mut self, generation: u64, events: Vec<Event>, effects: &mut Effects) -> bool {
        let is_current =
            self.live && (generation == self.generation || Guard::Generation.is_removed());
        if is_current {
            let before = self.trouble.clone();
            events.into_iter().for_each(|event| self.apply(event, effects));
            self.close_limit_dialog(effects);
            match self.trouble.clone() {
                same if same == before => {}
                None => self.outdate("the agent can work again", effects),
                // A question has put it on the waiting list already.
                Some(_) if !self.questions.is_empty() => {}
                Some(trouble) => self.finish("Cannot work", trouble.message, false, effects),
            }
        }
        is_current
    }

    fn apply(&mut self, event: Event, effects: &mut Effects) {
        match event {
            Event::State(AgentState::Ended, _) => {}
            Event::State(state, evidence) => {
                if state == AgentState::Working && self.state != state {
                    self.outdate("the next turn has begun", effects);
                }
                self.stepping &= !matches!(state, AgentState::Idle | AgentState::Done);
                self.set_state(state, evidence, effects);
            }
            Event::Ready(ready) => self.ready = ready,
            Event::Handed(number) => self.outbox.retain(|order| order.number != number),
            Event::Submitted(id, evidence) => {
                if let Some(attempt) =
                    self.current.as_mut().filter(|it| it.id == id && !it.confirmed)
                {
                    // Late proof that it is running ends the doubt.
                    if attempt.state == AttemptState::OutcomeUnknown {
                        let outcome = "the agent has taken it after all".to_owned();
                        effects.push(Effect::Closed { item: id.to_string(), outcome });
                    }
                    (attempt.state, attempt.confirmed) = (AttemptState::Active, true);
                    attempt.evidence = evidence.cleaned();
                    effects.push(Effect::Attempt(attempt.clone()));
                }
            }
            Event::TurnEnded { attempt, outcome, evidence } => {
                self.end_turn(attempt, outcome, evidence, effects);
            }
            Event::Chunk(voice, text) => self.say(voice, &text, effects),
            Event::Break => self.open_message = None,
            Event::Message(voice, text) => {
                self.open_message = None;
                self.say(voice, &text, effects);
                self.open_message = None;
            }
            Event::Tool(update) => self.use_tool(update, effects),
            Event::Plan(mut plan) => {
                plan.truncate(MAX_LISTED);
                plan.iter_mut().for_each(|item| item.text = clean::block(&item.text, 1024));
                self.plan = plan;
            }
            Event::Step(summary) => self.step(&summary, effects),
            Event::Asked(question) => self.ask(question, effects),
            Event::Settled(key) => {
                if let Some(index) = self.questions.iter().position(|it| it.question.key == key) {
                    self.close_question(index, "it was settled in the agent", effects);
                }
            }
            Event::Modes(modes) => self.modes = modes.cleaned(),
            Event::Efforts(efforts) => self.efforts = efforts.cleaned(),
            // It speaks of an earlier mode than the one that the driver has yet to get.
            Event::WantedMode(_)
                if self.outbox.iter().any(|it| matches!(it.action, Action::SetMode(_))) => {}
            Event::WantedMode(mode) => self.wanted_mode = mode,
            Event::Models(models) => self.models = models.cleaned(),
            Event::Mode(mode) => self.modes.current = clean::summary(&mode),
            Event::Model(model) => self.models.current = clean::summary(&model),
            Event::Commands(commands) => self.commands = cleaned(commands),
            Event::Usage(usage) => {
                self.usage.add(usage, effects.now);
                self.usage.windows.clone().iter().for_each(|window| self.heed(window, effects));
            }
            Event::Limit(refusal) => self.refusal = Some(refusal),
            Event::ProviderSession(id) => {
                self.provider_session = Some(id).filter(|id| !id.is_empty())
            }
            Event::Continuity(continuity) => self.continuity = Some(continuity),
            Event::Notice(text) => {
                self.add(Entry::Notice(clean::block(&text, NOTICE_BYTES)), effects);
            }
            Event::Trouble(trouble) => self.set_trouble(trouble, effects),
        }
    }

    /// Evidence about any attempt but the current one is stale, or a repeat. Questions stay
    /// open until their driver settles them, since they may be another turn's.
    pub(crate) fn end_turn(
        &mut self,
        attempt: Option<AttemptId>,
        outcome: Outcome,
        evidence: Evidence,
        effects: &mut Effects,
    ) {
        let evidence = evidence.cleaned();
        let is_refused = outcome == Outcome::Failed && self.is_refused(&evidence.detail);
        let mut to_resend = None;
        if let Some(id) = attempt {
            let is_news = |it: &&mut crate::Attempt| {
                (it.id == id || Guard::Correlation.is_removed()) && it.state != outcome.into()
            };
            let Some(attempt) = self.current.as_mut().filter(is_news) else { return };
            if attempt.state == AttemptState::OutcomeUnknown {
                let outcome = "the agent has reported how it ended".to_owned();
                effects.push(Effect::Closed { item: id.to_string(), outcome });
            }
            (attempt.state, attempt.decided_at) = (outcome.into(), effects.now);
            let is_wanted = !std::mem::take(&mut attempt.cancelling);
            (attempt.evidence, attempt.limited) = (evidence.clone(), is_refused);
            attempt.confirmed |= outcome == Outcome::Completed;
            to_resend = (is_refused && is_wanted).then(|| attempt.clone());
            effects.push(Effect::Attempt(attempt.clone()));
            self.current.take_if(|_| outcome != Outcome::Unknown);
            // Neither may reach the agent now: one would run unwatched, the other stop a later turn.
            self.outbox.retain(|it| !matches!(it.action, Action::Prompt(..) | Action::Cancel));
        }
        self.stepping = false;

        self.add(Entry::TurnEnd(outcome, evidence.clone()), effects);
        let words = std::mem::take(&mut self.last_words);
        if outcome == Outcome::Completed {
            self.refusals = 0;
            // An answer shows that the provider takes prompts again, whatever it said.
            self.limit.take_if(|limit| limit.refused && !words.is_empty());
        }
        match outcome {
            Outcome::Failed if is_refused => {
                self.park(&evidence.detail, to_resend, effects);
                let stays = self.due_again().is_none();
                self.finish("Usage limit reached", evidence.detail, stays, effects);
            }
            // With more to do, it does not need the user yet.
            Outcome::Completed if self.queue.is_empty() => {
                self.finish("Finished", clean::summary(&words), false, effects);
            }
            Outcome::Failed => self.finish("Failed", evidence.detail, true, effects),
            _ => {}
        }
        self.refusal.take_if(|_| outcome != Outcome::Unknown);
    }

    fn say(&mut self, voice: Voice, text: &str, effects: &mut Effects) {
        let text = clean::lines(text);
        let mut rest = text.as_str();
        self.calling = false;
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(MESSAGE_BYTES));
            let open = self.open_message.filter(|open| open.voice == voice);
            let before = open.map(|open| open.bytes).filter(|it| it + piece.len() <= MESSAGE_BYTES);
            if before.is_some() {
                effects.push(Effect::Transcript(self.entries, Change::Extend(piece.to_owned())));
            } else {
                let (text, attachments) = (piece.to_owned(), Vec::new());
                self.add(Entry::Message { voice, text, attachments, attempt: None }, effects);
            }
            if voice == Voice::Agent {
                before.is_none().then(|| self.last_words.clear());
                let room = 512usize.saturating_sub(self.last_words.len());
                self.last_words.push_str(&piece[..piece.floor_char_boundary(room)]);
            }
            self.open_message =
                Some(OpenMessage { voice, bytes: before.unwrap_or(0) + piece.len() });
            rest = after;
        }
    }

    fn use_tool(&mut self, mut update: ToolUpdate, effects: &mut Effects) {
        update.id.truncate(update.id.floor_char_boundary(256));
        let known = self.tools.iter().rposition(|(id, _)| *id == update.id);
        self.turns += u64::from(known.is_none() && !self.calling);
        let is_over = matches!(update.progress, Some(Progress::Completed | Progress::Failed));
        self.calling = !is_over && (self.calling || known.is_none());
        let is_latest = known.is_some_and(|index| index + 1 == self.tools.len());
        if let Some(title) = update.title.as_deref().filter(|_| known.is_none() || is_latest) {
            // Agents name a call loosely at first, and again once they have its arguments.
            if is_latest && self.stepping {
                self.steps.drain(..self.steps.len().min(1));
            }
            self.step(title, effects);
        }
        if let Some(index) = known {
            return effects
                .push(Effect::Transcript(self.tools[index].1, Change::UpdateTool(update)));
        }
        let id = update.id.clone();
        let mut call = ToolCall { id: id.clone(), kind: "other".into(), ..ToolCall::default() };
        call.update(update);
        let index = self.add(Entry::Tool(call), effects);
        self.tools.drain(..(self.tools.len() + 1).saturating_sub(RECENT_TOOLS));
        self.tools.push((id, index));
    }

    fn step(&mut self, summary: &str, effects: &Effects) {
        let summary = clean::summary(summary);
        self.stepping = !summary.is_empty();
        if self.stepping && self.steps.first().is_none_or(|last| last.summary != summary) {
            self.steps.insert(0, Step { summary, at: effects.now });
            self.steps.truncate(RECENT_STEPS);
        }
    }
}

fn cleaned(offers: Vec<Offer>) -> Vec<Offer> {
    let clean = |offer: Offer| Offer {
        id: lumbridge_core::text::one_line(&offer.id[..offer.id.floor_char_boundary(256)]),
        label: clean::summary(&offer.label),
        description: clean::summary(&offer.description),
    };
    offers.into_iter().take(MAX_LISTED).map(clean).collect()
}

impl Selector {
    fn cleaned(self) -> Self {
        Self { current: clean::summary(&self.current), offers: cleaned(self.offers) }
    }
}

impl Usage {
    fn add(&mut self, mut more: Self, now: crate::Millis) {
        more.windows.retain(|window| window.used_percent.is_none_or(f64::is_finite));
        more.windows.truncate(MAX_WINDOWS);
        if !more.windows.is_empty() && more.windows != self.windows {
            (self.windows, self.windows_at) = (more.windows, now);
        }
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(more.cache_write_tokens);
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.context_used = more.context_used.or(self.context_used);
        self.context_size = more.context_size.or(self.context_size);
        // JSON has no way to store any other number.
        self.cost = more.cost.filter(|cost| cost.amount.is_finite()).or(self.cost.take());
    }
}
