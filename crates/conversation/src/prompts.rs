//! The queue: what users do to attempts, and the dispatch that each crosses at most once.

use lumbridge_core::{AttemptId, Problem, ProblemKind};

use crate::AttemptState::{
    Abandoned, Active, OutcomeUnknown, PayloadUnavailable, Queued, Superseded, Withdrawn,
};
use crate::guard::Guard;
use crate::{
    Action, AgentState, Attempt, AttemptState, Conversation, Effect, Effects, Entry, Evidence,
    MAX_ATTACHMENTS, MAX_PROMPT_BYTES, Prompt, Source, Voice, clean,
};

/// More prompts are refused.
pub const MAX_QUEUED: usize = 100;

/// A prompt that has been checked, and the id that its attempt will have.
#[derive(Clone, Debug)]
pub struct NewAttempt {
    id: AttemptId,
    prompt: Prompt,
}

impl NewAttempt {
    pub fn new(id: AttemptId, mut prompt: Prompt) -> Result<Self, Problem> {
        prompt.check_size()?;
        prompt.text = clean::lines(&prompt.text).trim_end().to_owned();
        if prompt.text.is_empty() && prompt.attachments.is_empty() {
            return Err(
                Problem::invalid("the prompt is empty").hint("say what the agent should do")
            );
        }
        Ok(Self { id, prompt })
    }

    pub fn id(&self) -> &AttemptId {
        &self.id
    }
}

impl Prompt {
    pub fn check_size(&self) -> Result<(), Problem> {
        if self.text.len() > MAX_PROMPT_BYTES {
            let limit = MAX_PROMPT_BYTES / 1024;
            return Err(Problem::invalid(format!("the prompt is over the limit of {limit} KiB"))
                .hint("put the text in a file, and name or attach that"));
        } else if self.attachments.len() > MAX_ATTACHMENTS {
            return Err(Problem::invalid(format!(
                "a prompt takes {MAX_ATTACHMENTS} files at most"
            ))
            .hint("name the others in its text"));
        }
        Ok(())
    }
}

impl Conversation {
    pub fn active(&self) -> Option<&Attempt> {
        self.current.as_ref().filter(|attempt| attempt.state == Active)
    }

    /// The attempts that can still change.
    pub fn open_attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.current.iter().chain(&self.queue)
    }

    /// The attempt that keeps the queue from moving until the user acts.
    pub fn holder(&self) -> Option<&Attempt> {
        let first = self.open_attempts().next();
        first.filter(|attempt| matches!(attempt.state, OutcomeUnknown | PayloadUnavailable))
    }

    pub fn accept(&mut self, new: NewAttempt, effects: &mut Effects) -> Result<(), Problem> {
        self.insert(self.queue.len(), new, None, effects)?;
        self.close_limit_dialog(effects);
        Ok(())
    }

    fn require_room(&self) -> Result<(), Problem> {
        if self.queue.len() >= MAX_QUEUED {
            let message = format!("the queue already has {MAX_QUEUED} prompts");
            return Err(Problem::new(ProblemKind::Exhausted, message)
                .hint("withdraw some, or wait for the agent"));
        }
        Ok(())
    }

    fn insert(
        &mut self,
        index: usize,
        NewAttempt { id, prompt }: NewAttempt,
        replaces: Option<&Attempt>,
        effects: &mut Effects,
    ) -> Result<(), Problem> {
        self.require_room()?;
        self.accepted += 1;
        let named = prompt.attachments.first().filter(|_| prompt.text.is_empty());
        let attempt = Attempt {
            id: id.clone(),
            number: self.accepted,
            state: Queued,
            summary: clean::summary(named.map_or(&prompt.text, |file| &file.name)),
            accepted_at: effects.now,
            replaces: replaces.map(|old| old.id.clone()),
            resent_as: None,
            limited: false,
            entry: None,
            confirmed: false,
            cancelling: false,
            evidence: Evidence::default(),
            decided_at: effects.now,
        };
        effects.push(Effect::Attempt(attempt.clone()));
        effects.push(Effect::KeepPayload(id, prompt));
        self.queue.insert(index, attempt);
        Ok(())
    }

    fn place(&self, attempt: &Attempt, done: &str) -> Result<usize, Problem> {
        let index = self.queue.iter().position(|queued| queued.id == attempt.id);
        index.ok_or_else(|| attempt.cannot_be(done))
    }

    fn take_out(&mut self, index: usize, state: AttemptState, effects: &mut Effects) {
        let mut attempt = self.queue.remove(index);
        if attempt.state == PayloadUnavailable {
            let outcome = if state == Withdrawn { "it was withdrawn" } else { "it was edited" };
            effects.push(Effect::Closed { item: attempt.id.to_string(), outcome: outcome.into() });
        }
        (attempt.state, attempt.decided_at) = (state, effects.now);
        effects.push(Effect::DropPayload(attempt.id.clone()));
        effects.push(Effect::Attempt(attempt));
    }

    /// Supersedes a queued attempt with a new one in its place.
    pub fn edit(
        &mut self,
        old: &Attempt,
        new: NewAttempt,
        effects: &mut Effects,
    ) -> Result<(), Problem> {
        let index = self.place(old, "edited")?;
        self.take_out(index, Superseded, effects);
        self.insert(index, new, Some(old), effects)
    }

    /// `position` counts from 1. Past the end means last.
    pub fn move_to(&mut self, attempt: &Attempt, position: usize) -> Result<(), Problem> {
        let from = self.place(attempt, "moved")?;
        let to = position.checked_sub(1).ok_or_else(|| {
            Problem::invalid("places in the queue count from 1").hint("1 runs next")
        })?;
        let attempt = self.queue.remove(from);
        self.queue.insert(to.min(self.queue.len()), attempt);
        Ok(())
    }

    pub fn withdraw(&mut self, attempt: &Attempt, effects: &mut Effects) -> Result<(), Problem> {
        let index = self.place(attempt, "withdrawn")?;
        self.take_out(index, Withdrawn, effects);
        Ok(())
    }

    /// An attempt that has not been dispatched is withdrawn.
    pub fn cancel(&mut self, attempt: &Attempt, effects: &mut Effects) -> Result<(), Problem> {
        if self.active().is_some_and(|active| active.id == attempt.id) {
            return self.interrupt(effects);
        }
        let index = self.place(attempt, "cancelled")?;
        self.take_out(index, Withdrawn, effects);
        Ok(())
    }

    /// Asks the agent to stop its turn. Only its evidence says whether it did.
    pub fn interrupt(&mut self, effects: &mut Effects) -> Result<(), Problem> {
        self.require_agent()?;
        match self.current.as_mut().filter(|attempt| attempt.state == Active) {
            Some(attempt) => {
                attempt.cancelling = true;
                effects.push(Effect::Attempt(attempt.clone()));
            }
            None if matches!(
                self.state,
                AgentState::Working | AgentState::Blocked | AgentState::Unknown
            ) => {}
            None => {
                return Err(Problem::refused("the agent is not in a turn")
                    .hint("`lumbridge agent explain` shows its state"));
            }
        }
        self.order(Action::Cancel, Prompt::default(), effects);
        Ok(())
    }

    pub fn abandon(&mut self, attempt: &Attempt, effects: &mut Effects) -> Result<(), Problem> {
        self.give_up(attempt, None, effects)
    }

    /// For a queue that may have run elsewhere. Each prompt goes to the transcript, unsent, so that
    /// it can be resent.
    pub fn abandon_queue(
        &mut self,
        mut payload: impl FnMut(&AttemptId) -> Option<Prompt>,
        why: &str,
        effects: &mut Effects,
    ) {
        let has_messages = self.has_messages;
        for mut attempt in std::mem::take(&mut self.queue) {
            let id = attempt.id.clone();
            let notice = format!("Prompt {id} was queued, and is abandoned: {why}.");
            self.add(Entry::Notice(notice), effects);
            attempt.entry = payload(&id).map(|Prompt { text, attachments }| {
                let (voice, attempt) = (Voice::User, Some(id.clone()));
                self.add(Entry::Message { voice, text, attachments, attempt }, effects)
            });
            (attempt.state, attempt.decided_at) = (Abandoned, effects.now);
            attempt.evidence = Evidence::new(Source::None, why).cleaned();
            effects.push(Effect::DropPayload(id));
            effects.push(Effect::Attempt(attempt));
        }
        self.has_messages = has_messages;
    }

    fn give_up(
        &mut self,
        old: &Attempt,
        resent_as: Option<AttemptId>,
        effects: &mut Effects,
    ) -> Result<(), Problem> {
        let done = if resent_as.is_some() { "resent" } else { "abandoned" };
        let unknown = self.current.take_if(|it| it.id == old.id && it.state == OutcomeUnknown);
        let mut attempt = unknown.ok_or_else(|| old.cannot_be(done))?;
        (attempt.state, attempt.decided_at, attempt.resent_as) =
            (Abandoned, effects.now, resent_as);
        effects
            .push(Effect::Closed { item: old.id.to_string(), outcome: format!("it was {done}") });
        effects.push(Effect::Attempt(attempt));
        Ok(())
    }

    /// A new attempt of one that was dispatched. If that one held or parked the queue, this one
    /// goes first.
    pub fn resend(
        &mut self,
        old: &Attempt,
        new: NewAttempt,
        effects: &mut Effects,
    ) -> Result<(), Problem> {
        old.require_dispatched()?;
        self.require_room()?;
        if old.state != OutcomeUnknown {
            let index = if self.succeed(old, &new, effects) { 0 } else { self.queue.len() };
            return self.insert(index, new, Some(old), effects);
        }
        self.give_up(old, Some(new.id.clone()), effects)?;
        self.insert(0, new, Some(old), effects)
    }

    /// The attempt to read the payload of, and then to `dispatch`.
    pub fn due(&self) -> Option<&AttemptId> {
        let free =
            self.live && self.ready && (self.current.is_none() || Guard::OneAtATime.is_removed());
        // Only once it has had a change of setting does the driver say that it is not ready.
        let is_setting = |action: &Action<u64>| {
            matches!(action, Action::SetMode(_) | Action::SetModel(_) | Action::SetEffort(_))
        };
        let free = free && !self.outbox.iter().any(|order| is_setting(&order.action));
        let free = free && (self.limit.is_none() || Guard::Parking.is_removed());
        self.queue.first().filter(|first| free && first.state == Queued).map(|first| &first.id)
    }

    /// Takes the due attempt out of the queue for good, or holds the queue if it could not be read.
    pub fn dispatch(&mut self, payload: Result<Prompt, String>, effects: &mut Effects) {
        if self.due().is_none() {
            return;
        }
        let prompt = match payload {
            Ok(prompt) => prompt,
            Err(reason) => {
                let attempt = &mut self.queue[0];
                (attempt.state, attempt.decided_at) = (PayloadUnavailable, effects.now);
                attempt.evidence = Evidence::new(Source::None, reason).cleaned();
                return effects.push(Effect::Attempt(attempt.clone()));
            }
        };
        let mut attempt =
            if Guard::Dequeue.is_removed() { self.queue[0].clone() } else { self.queue.remove(0) };
        let Prompt { text, attachments } = prompt.clone();
        let sent = Some(attempt.id.clone());
        let entry = Entry::Message { voice: Voice::User, text, attachments, attempt: sent };
        let index = self.add(entry, effects);
        (attempt.state, attempt.entry, attempt.decided_at) = (Active, Some(index), effects.now);
        effects.push(Effect::DropPayload(attempt.id.clone()));
        effects.push(Effect::Attempt(attempt.clone()));
        self.last_words.clear();
        self.refusal = None;
        self.outdate("the next turn has begun", effects);
        self.order(Action::Prompt(attempt.id.clone(), index), prompt, effects);
        self.current = Some(attempt);
    }
}
