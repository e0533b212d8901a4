//! Turns orders into input: a prompt, an interrupt or an answer, each only when it is safe to type.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use lumbridge_conversation::{Action, Answer, Event, Evidence, Order, Outcome, Prompt, Source};
use lumbridge_core::AttemptId;

use super::Tracker;
use super::reports::opening;
use super::turn::Attempt;
use crate::manifest::{Key, Shows};

/// The user's last key may not be on the screen yet, or may not be their last.
const AFTER_TYPING: Duration = Duration::from_secs(1);
/// An input can be drawn just before a dialog covers it, and a new dialog ignores keys.
const INPUT_SETTLES: Duration = Duration::from_millis(150);
const DIALOG_SETTLES: Duration = Duration::from_millis(500);
/// How long a paste, or a dialog that is to be answered, may take to appear.
const DRAWING: Duration = Duration::from_secs(10);
/// An interrupted prompt that comes back to the input does so within this.
const RETURNING: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Keystrokes {
    Paste(String),
    /// A key's name.
    Key(String),
}

/// An order's frames are numbered from 1, so that the keeper knows one that it already has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub order: u64,
    pub number: u64,
    pub input: Keystrokes,
}

enum Purpose {
    Prompt(AttemptId, String),
    Interrupt,
    Answer {
        key: String,
        choice: String,
    },
    /// After an interrupt, under its order.
    Clear,
}

struct Job {
    order: u64,
    purpose: Purpose,
    /// How many of its frames the keeper has.
    sent: usize,
    /// An answer's, once they have been read off the screen.
    keys: Vec<String>,
    /// When it began to wait for what it is now waiting for.
    since: Instant,
}

#[derive(Default)]
pub(super) struct Orders {
    /// Bounded by the conversation.
    jobs: VecDeque<Job>,
    wrote_at: Option<Instant>,
    /// The input may hold something other than the last prompt.
    pub touched: bool,
}

enum Next {
    Wait,
    /// The last one finishes the job.
    Write(Keystrokes, bool),
    Finish,
}

fn as_text(prompt: Prompt, paste: bool) -> String {
    let mut text = prompt.text.trim_end().to_owned();
    for attachment in prompt.attachments {
        text += &format!("\n\nAttached ({}): {}", attachment.name, attachment.path);
    }
    if !paste {
        text = text.replace(['\n', '\t'], " ");
    }
    // Enter would choose from the list that such a word opens.
    if text.split_whitespace().next_back().is_some_and(|word| word.starts_with(['@', '$'])) {
        text.push(' ');
    }
    text
}

impl Tracker {
    /// `sent` is the number of its frames that an earlier runtime gave the keeper.
    pub fn on_order(&mut self, order: Order, sent: usize, now: Instant) {
        let purpose = match order.action {
            Action::Prompt(id, prompt) => {
                let text = as_text(prompt, self.terminal.input.paste);
                if sent > self.terminal.input.submit.len() {
                    self.note_sent(&id, &text);
                    return self.events.push(Event::Handed(order.number));
                }
                Purpose::Prompt(id, text)
            }
            Action::Cancel if self.drop_held_prompt() => {
                return self.events.push(Event::Handed(order.number));
            }
            Action::Cancel => Purpose::Interrupt,
            Action::Answer { key, answer: Answer::Choice(choice) } if sent == 0 => {
                Purpose::Answer { key, choice }
            }
            Action::Answer { key, .. } => {
                self.note_answered(&key);
                return self.events.push(Event::Handed(order.number));
            }
            Action::SetMode(_) | Action::SetModel(_) | Action::SetEffort(_) => {
                return self.events.push(Event::Handed(order.number));
            }
        };
        self.orders.jobs.push_back(Job {
            order: order.number,
            purpose,
            sent,
            keys: Vec::new(),
            since: now,
        });
    }

    fn drop_held_prompt(&mut self) -> bool {
        let held = self.orders.jobs.iter().position(|job| {
            matches!(job.purpose, Purpose::Prompt(..))
                && (job.sent == 0 || self.memory.dialog.is_some())
        });
        let Some(Job { order, purpose: Purpose::Prompt(id, _), .. }) =
            held.and_then(|at| self.orders.jobs.remove(at))
        else {
            return false;
        };
        let evidence = Evidence::new(Source::Process, "it had not been sent");
        let ended = Event::TurnEnded { attempt: Some(id), outcome: Outcome::Cancelled, evidence };
        self.events.extend([Event::Handed(order), ended]);
        true
    }

    /// The user has sent what was pasted, before Enter was pressed for them.
    pub(super) fn leave_enter_to_user(&mut self) {
        let pasted = |job: &Job| matches!(job.purpose, Purpose::Prompt(..)) && job.sent == 1;
        let job =
            self.orders.jobs.iter().position(pasted).and_then(|at| self.orders.jobs.remove(at));
        if let Some(Job { order, purpose: Purpose::Prompt(id, text), .. }) = job {
            self.note_sent(&id, &text);
            self.events.push(Event::Handed(order));
        }
    }

    pub(super) fn has_prompt_in_hand(&self) -> bool {
        self.memory.attempt.as_ref().is_some_and(|attempt| !attempt.doubted)
            || self
                .orders
                .jobs
                .iter()
                .any(|job| matches!(job.purpose, Purpose::Prompt(..) | Purpose::Clear))
    }

    fn note_sent(&mut self, id: &AttemptId, text: &str) {
        self.memory.attempt = Some(Attempt {
            id: id.clone(),
            opening: Some(opening(text)),
            is_command: text.starts_with('/'),
            submitted: false,
            doubted: false,
            sent_at: None,
        });
        self.is_due(self.now + self.pause());
    }

    fn note_answered(&mut self, key: &str) {
        if let Some(dialog) =
            self.memory.dialog.as_mut().filter(|dialog| dialog.question.key == key)
        {
            dialog.answered = true;
            self.is_due(self.now + self.pause());
        }
    }

    pub(super) fn first_pause(&self) -> Duration {
        INPUT_SETTLES.max(Duration::from_millis(self.terminal.input.first_pause_ms.into()))
    }

    fn pause(&self) -> Duration {
        Duration::from_millis(self.terminal.input.pause_ms.max(1).into())
    }

    /// A prompt that waits does not keep a dialog from being answered.
    pub(super) fn next_frame(&mut self) -> Option<Frame> {
        if self.orders.jobs.is_empty()
            || self.orders.wrote_at.is_some_and(|at| !self.is_due(at + self.pause()))
        {
            return None;
        }
        let (mut waiting, mut frame) = (VecDeque::new(), None);
        while frame.is_none()
            && let Some(mut job) = self.orders.jobs.pop_front()
        {
            let behind_prompt =
                waiting.iter().any(|job: &Job| matches!(job.purpose, Purpose::Prompt(..)));
            let finished = match self.advance(&mut job, behind_prompt) {
                Next::Wait => false,
                Next::Finish => true,
                Next::Write(input, last) => {
                    (job.sent, job.since, self.orders.wrote_at) =
                        (job.sent + 1, self.now, Some(self.now));
                    frame = Some(Frame { order: job.order, number: job.sent as u64, input });
                    self.is_due(self.now + self.pause());
                    last
                }
            };
            if finished && !matches!(job.purpose, Purpose::Clear) {
                self.events.push(Event::Handed(job.order));
            }
            match job.purpose {
                _ if !finished => waiting.push_back(job),
                Purpose::Interrupt if frame.is_some() && !self.terminal.input.clear.is_empty() => {
                    waiting.push_back(Job { purpose: Purpose::Clear, ..job });
                }
                _ => {}
            }
        }
        waiting.append(&mut self.orders.jobs);
        self.orders.jobs = waiting;
        frame
    }

    fn advance(&mut self, job: &mut Job, behind_prompt: bool) -> Next {
        let key = |keys: &[String], at: usize| match keys.get(at) {
            Some(key) => Next::Write(Keystrokes::Key(key.clone()), at + 1 == keys.len()),
            None => Next::Finish,
        };
        match &job.purpose {
            Purpose::Prompt(_, text) if job.sent == 0 => {
                let typed = self.typed_at.map_or(self.now, |at| at + AFTER_TYPING);
                let settles =
                    if self.orders.wrote_at.is_none() { self.first_pause() } else { INPUT_SETTLES };
                if self.obstacle().is_some() || !self.is_due(typed.max(self.sight_since + settles))
                {
                    return Next::Wait;
                }
                (self.orders.touched, self.memory.drafting, self.memory.attempt) =
                    (false, false, None);
                Next::Write(Keystrokes::Paste(text.clone()), false)
            }
            Purpose::Prompt(id, text) => {
                // Enter would answer a dialog, and is lost on a paste that has not been read yet.
                let in_dialog = self.memory.dialog.is_some()
                    || self.sight.shows.and_then(Shows::dialog).is_some();
                let is_drawn =
                    self.sight.shows == Some(Shows::Draft) || !self.has_rule(Shows::Draft);
                if in_dialog {
                    job.since = self.now;
                    return Next::Wait;
                } else if job.sent == 1 && (!is_drawn || self.memory.drafting) {
                    if !self.is_due(job.since.max(self.sight_since) + DRAWING) {
                        return Next::Wait;
                    }
                    self.note_sent(id, text);
                    self.doubt(
                        "it was pasted and not sent, since the input does not hold it alone",
                    );
                    return Next::Finish;
                } else if job.sent == 1 && !self.is_due(self.sight_since + self.pause()) {
                    return Next::Wait;
                }
                let next = key(&Key::names(&self.terminal.input.submit), job.sent - 1);
                if matches!(next, Next::Write(_, true)) {
                    self.note_sent(id, text);
                }
                next
            }
            Purpose::Interrupt => {
                let may_begin =
                    self.memory.attempt.as_ref().is_some_and(|attempt| !attempt.doubted);
                match &mut self.memory.turn {
                    _ if behind_prompt => Next::Wait,
                    Some(turn) => {
                        turn.interrupted = true;
                        key(&Key::names(&self.terminal.input.interrupt), job.sent)
                    }
                    None if may_begin => Next::Wait,
                    // The key means something else to an agent at rest.
                    None => Next::Finish,
                }
            }
            Purpose::Clear => {
                let at = job.sent - self.terminal.input.interrupt.len();
                let has_returned =
                    self.memory.turn.is_none() && self.sight.shows == Some(Shows::Draft);
                if self.orders.touched {
                    Next::Finish
                } else if has_returned || at > 0 {
                    key(&Key::names(&self.terminal.input.clear), at)
                } else if self.memory.turn.is_some() {
                    if self.is_due(job.since + DRAWING) { Next::Finish } else { Next::Wait }
                } else if self.is_due(job.since.max(self.sight_since) + RETURNING) {
                    Next::Finish
                } else {
                    Next::Wait
                }
            }
            Purpose::Answer { key: asked, choice } => {
                let dialog =
                    self.memory.dialog.as_ref().filter(|dialog| dialog.question.key == *asked);
                let Some(dialog) = dialog else { return Next::Finish };
                if job.sent == 0 {
                    let offer =
                        self.offered(dialog).into_iter().find(|offer| offer.choice.id == *choice);
                    let due = if offer.is_some() {
                        self.sight_since + DIALOG_SETTLES
                    } else {
                        job.since + DRAWING
                    };
                    if !self.is_due(due) {
                        return Next::Wait;
                    }
                    job.keys = offer.map(|offer| offer.keys).unwrap_or_default();
                }
                let next = key(&job.keys, job.sent);
                if job.keys.is_empty() {
                    self.memory.dialog.iter_mut().for_each(|dialog| dialog.unreadable = true);
                    let notice = "The answer was not typed, since the screen does not offer it.";
                    self.events.push(Event::Notice(notice.to_owned()));
                }
                if !matches!(next, Next::Write(_, false)) {
                    self.note_answered(asked);
                }
                next
            }
        }
    }
}
