//! What an agent asks, and the one answer that each question gets.

use lumbridge_core::Problem;
use serde::{Deserialize, Serialize};

use crate::guard::Guard;
use crate::{
    Action, AgentState, Answer, Change, Choice, ChoiceKind, Conversation, Effect, Effects, Entry,
    Millis, Prompt, Question, QuestionKind, clean,
};

/// With more open, the oldest is closed unanswered.
const MAX_OPEN: usize = 64;
/// The key of the one question that is the conversation's own. No driver's has a line break.
const STALL: &str = "\nstalled";
const MAX_CHOICES: usize = 32;
const DETAIL_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenQuestion {
    /// Its id in the waiting list.
    pub id: String,
    pub question: Question,
    pub at: Millis,
    entry: u64,
}

/// An answer as the user gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Allow,
    Deny,
    /// A choice's id or label.
    Option(String),
    Text(String),
}

impl Reply {
    /// Allowing never picks a choice that allows for good, nor denying one that denies for good.
    pub fn choose<'a>(&self, choices: &'a [Choice]) -> Result<&'a Choice, Problem> {
        let of_kind = |kind| choices.iter().find(|choice| choice.kind == kind);
        let found = match self {
            Self::Allow => of_kind(ChoiceKind::Allow),
            Self::Deny => of_kind(ChoiceKind::Deny),
            Self::Option(name) | Self::Text(name) => (choices.iter().find(|it| it.id == *name))
                .or_else(|| choices.iter().find(|it| it.label.eq_ignore_ascii_case(name))),
        };
        found.ok_or_else(|| {
            if choices.is_empty() {
                return Problem::refused("this has no options to choose from")
                    .hint("answer it in the agent's own terminal, with `lumbridge attach`");
            }
            let ids: Vec<&str> = choices.iter().map(|choice| choice.id.as_str()).collect();
            Problem::invalid("that is not one of its answers")
                .hint(format!("give --option with one of: {}", ids.join(", ")))
        })
    }
}

impl OpenQuestion {
    fn to_entry(&self, outcome: &str) -> Entry {
        let (id, question) = (self.id.clone(), self.question.clone());
        Entry::Question { id, question, outcome: outcome.to_owned() }
    }
}

impl Conversation {
    pub(crate) fn ask(&mut self, mut question: Question, effects: &mut Effects) {
        question.title = clean::summary(&question.title);
        question.detail = clean::block(&question.detail, DETAIL_BYTES);
        question.choices.truncate(MAX_CHOICES);
        question.choices.iter_mut().for_each(|it| it.label = clean::summary(&it.label));
        if let Some(open) = self.questions.iter_mut().find(|it| it.question.key == question.key) {
            open.question = question;
            return effects.push(Effect::Transcript(open.entry, Change::Put(open.to_entry(""))));
        }
        if self.questions.len() == MAX_OPEN {
            self.close_question(0, "too many were open", effects);
        }
        let entry = self.entries + 1;
        let open = OpenQuestion { id: self.item_id(entry), question, at: effects.now, entry };
        self.add(open.to_entry(""), effects);
        self.questions.push(open);
    }

    pub(crate) fn close_question(&mut self, index: usize, outcome: &str, effects: &mut Effects) {
        let open = self.questions.remove(index);
        effects.push(Effect::Transcript(open.entry, Change::Put(open.to_entry(outcome))));
        effects.push(Effect::Closed { item: open.id, outcome: outcome.to_owned() });
    }

    pub(crate) fn close_questions(&mut self, outcome: &str, effects: &mut Effects) {
        while !self.questions.is_empty() {
            self.close_question(0, outcome, effects);
        }
    }

    /// The next prompt waits for an agent that is neither busy nor ready, as when there is text in
    /// its input, and nothing on the waiting list says so already.
    pub fn is_stalled(&self) -> bool {
        let is_busy = matches!(self.state, AgentState::Starting | AgentState::Working);
        let has_next = self.current.is_none() && !self.queue.is_empty() && self.holder().is_none();
        let is_told =
            self.trouble.is_some() || self.questions.iter().any(|it| it.question.key != STALL);
        self.live && !self.ready && has_next && !is_busy && !is_told && self.limit.is_none()
    }

    pub fn shows_stall(&self) -> bool {
        self.questions.iter().any(|open| open.question.key == STALL)
    }

    /// Asks the user to clear the way while it is stalled, and stops asking once it is not.
    pub fn show_stall(&mut self, reason: &str, effects: &mut Effects) {
        if self.is_stalled() {
            let title = format!("The queue waits: {reason}");
            self.ask(
                Question {
                    key: STALL.into(),
                    kind: QuestionKind::Question,
                    title,
                    ..Question::default()
                },
                effects,
            );
        } else if let Some(index) = self.questions.iter().position(|it| it.question.key == STALL) {
            self.close_question(index, "it no longer does", effects);
        }
    }

    /// Returns false if no open question has this id.
    pub fn answer(
        &mut self,
        id: &str,
        reply: &Reply,
        effects: &mut Effects,
    ) -> Result<bool, Problem> {
        let Some(index) = self.questions.iter().position(|open| open.id == id) else {
            return Ok(false);
        };
        self.require_agent()?;
        let question = &self.questions[index].question;
        let (answer, shown) = match reply {
            Reply::Text(text) if question.takes_text => {
                Prompt { text: text.clone(), attachments: Vec::new() }.check_size()?;
                (Answer::Text(clean::lines(text)), clean::summary(text))
            }
            _ => {
                let choice = reply.choose(&question.choices)?;
                (Answer::Choice(choice.id.clone()), choice.label.clone())
            }
        };
        let key = question.key.clone();
        if !Guard::OneAnswer.is_removed() {
            self.close_question(index, &format!("it was answered \"{shown}\""), effects);
        }
        self.order(Action::Answer { key, answer }, Prompt::default(), effects);
        Ok(true)
    }
}
