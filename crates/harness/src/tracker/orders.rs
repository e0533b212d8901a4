//! The orders that are being carried out: prompts, interrupts and answers.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use lumbridge_conversation::{Action, Answer, Event, Evidence, Order, Outcome, Prompt, Source};
use lumbridge_core::AttemptId;

use super::Tracker;
use super::reports::opening;
use super::turn::Attempt;
use crate::manifest::{Ending, Shows};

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

pub(super) enum Purpose {
    Prompt(AttemptId, String),
    Interrupt,
    Answer {
        key: String,
        choice: String,
    },
    /// Takes a prompt of ours out of the input. It is no order, and has a writer of its own.
    Clear,
}

pub(super) struct Typing {
    pub order: u64,
    pub purpose: Purpose,
    /// How many of its frames the keeper has.
    pub sent: usize,
    /// An answer's, once they have been read off the screen.
    pub keys: Vec<String>,
    /// When it began to wait for what it is now waiting for.
    pub since: Instant,
}

impl Typing {
    fn clear(for_order: u64, now: Instant) -> Self {
        Self { order: !for_order, purpose: Purpose::Clear, sent: 0, keys: Vec::new(), since: now }
    }
}

#[derive(Default)]
pub(super) struct Orders {
    /// Bounded by the conversation.
    queue: VecDeque<Typing>,
    pub wrote_at: Option<Instant>,
}

pub(super) enum Next {
    Wait,
    /// The last one finishes the typing.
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
    // Enter would choose from the list that such a word opens, or begin a new line.
    if text
        .split_whitespace()
        .next_back()
        .is_some_and(|word| word.starts_with(['@', '$']) || word.ends_with('\\'))
    {
        text.push(' ');
    }
    text
}

/// `/clear` is one, and `/etc/hosts` is not.
fn is_command(text: &str) -> bool {
    let name = text.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
    name.is_some_and(|name| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_:-".contains(c))
    })
}

impl Tracker {
    /// The input holds only a prompt of ours that was refused or never taken, and can be emptied.
    pub(super) fn has_leftover(&self) -> bool {
        let untaken = self
            .memory
            .attempt
            .as_ref()
            .map_or(self.sight.ended == Some(Ending::Failed), |it| it.doubted && !it.submitted);
        untaken
            && self.sight.shows == Some(Shows::Draft)
            && !self.is_edited()
            && !self.terminal.input.clear.is_empty()
    }

    /// `sent` is the number of its frames that an earlier runtime gave the keeper.
    pub fn on_order(&mut self, order: Order, sent: usize, now: Instant) {
        let purpose = match order.action {
            Action::Prompt(id, prompt) => {
                let text = as_text(prompt, self.terminal.input.paste);
                if sent > 0 {
                    self.memory.pasted = order.number;
                }
                if sent == 0 && self.has_leftover() {
                    self.orders.queue.push_back(Typing::clear(order.number, now));
                }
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
        self.orders.queue.push_back(Typing {
            order: order.number,
            purpose,
            sent,
            keys: Vec::new(),
            since: now,
        });
    }

    fn drop_held_prompt(&mut self) -> bool {
        let held = self.orders.queue.iter().position(|typing| {
            matches!(typing.purpose, Purpose::Prompt(..))
                && (typing.sent == 0 || self.memory.dialog.is_some())
        });
        let Some(Typing { order, purpose: Purpose::Prompt(id, _), .. }) =
            held.and_then(|at| self.orders.queue.remove(at))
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
        let pasted =
            |typing: &Typing| matches!(typing.purpose, Purpose::Prompt(..)) && typing.sent == 1;
        let typing =
            self.orders.queue.iter().position(pasted).and_then(|at| self.orders.queue.remove(at));
        if let Some(Typing { order, purpose: Purpose::Prompt(id, text), .. }) = typing {
            self.note_sent(&id, &text);
            self.events.push(Event::Handed(order));
        }
    }

    pub(super) fn has_prompt_in_hand(&self) -> bool {
        self.memory.attempt.as_ref().is_some_and(|attempt| !attempt.doubted)
            || self
                .orders
                .queue
                .iter()
                .any(|typing| matches!(typing.purpose, Purpose::Prompt(..) | Purpose::Clear))
    }

    pub(super) fn note_sent(&mut self, id: &AttemptId, text: &str) {
        self.memory.attempt = Some(Attempt {
            id: id.clone(),
            opening: Some(opening(text)),
            is_command: is_command(text),
            submitted: false,
            doubted: false,
            sent_at: None,
        });
        self.is_due(self.now + self.pause());
    }

    pub(super) fn note_answered(&mut self, key: &str) {
        if let Some(dialog) =
            self.memory.dialog.as_mut().filter(|dialog| dialog.question.key == key)
        {
            dialog.answered = true;
            self.is_due(self.now + self.pause());
        }
    }

    pub(super) fn pause(&self) -> Duration {
        Duration::from_millis(self.terminal.input.pause_ms.max(1).into())
    }

    /// A prompt that waits does not keep a dialog from being answered.
    pub(super) fn next_frame(&mut self) -> Option<Frame> {
        if self.orders.queue.is_empty()
            || self.orders.wrote_at.is_some_and(|at| !self.is_due(at + self.pause()))
        {
            return None;
        }
        let (mut waiting, mut frame) = (VecDeque::new(), None);
        while frame.is_none()
            && let Some(mut typing) = self.orders.queue.pop_front()
        {
            let behind_prompt =
                waiting.iter().any(|typing: &Typing| matches!(typing.purpose, Purpose::Prompt(..)));
            let finished = match self.advance(&mut typing, behind_prompt) {
                Next::Wait => false,
                Next::Finish => true,
                Next::Write(input, last) => {
                    (typing.sent, typing.since, self.orders.wrote_at) =
                        (typing.sent + 1, self.now, Some(self.now));
                    frame = Some(Frame { order: typing.order, number: typing.sent as u64, input });
                    self.is_due(self.now + self.pause());
                    last
                }
            };
            if finished && !matches!(typing.purpose, Purpose::Clear) {
                self.events.push(Event::Handed(typing.order));
            }
            match typing.purpose {
                _ if !finished => waiting.push_back(typing),
                Purpose::Interrupt if frame.is_some() && !self.terminal.input.clear.is_empty() => {
                    waiting.push_back(Typing::clear(typing.order, self.now));
                }
                _ => {}
            }
        }
        waiting.append(&mut self.orders.queue);
        self.orders.queue = waiting;
        frame
    }
}
