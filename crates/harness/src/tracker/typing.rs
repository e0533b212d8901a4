//! Whether it is safe to type an order's next frame now.

use std::time::{Duration, Instant};

use lumbridge_conversation::Event;
use lumbridge_core::AttemptId;

use super::Tracker;
use super::orders::{Keystrokes, Next, Purpose, Typing};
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

fn key(keys: &[String], at: usize) -> Next {
    match keys.get(at) {
        Some(key) => Next::Write(Keystrokes::Key(key.clone()), at + 1 == keys.len()),
        None => Next::Finish,
    }
}

impl Tracker {
    pub(super) fn first_pause(&self) -> Duration {
        INPUT_SETTLES.max(Duration::from_millis(self.terminal.input.first_pause_ms.into()))
    }

    pub(super) fn advance(&mut self, typing: &mut Typing, behind_prompt: bool) -> Next {
        let Typing { order, purpose, sent, keys, since } = typing;
        match purpose {
            Purpose::Prompt(_, text) if *sent == 0 => self.next_to_paste(*order, text),
            Purpose::Prompt(id, text) => self.next_to_submit(id, text, *sent, since),
            Purpose::Interrupt if behind_prompt => Next::Wait,
            Purpose::Interrupt => self.next_to_interrupt(*sent),
            Purpose::Clear => self.next_to_clear(*sent, *since),
            Purpose::Answer { key, choice } => {
                self.next_to_answer(key, choice, *sent, *since, keys)
            }
        }
    }

    fn next_to_paste(&mut self, order: u64, text: &str) -> Next {
        let typed = self.typed_at.map_or(self.now, |at| at + AFTER_TYPING);
        let settles =
            if self.orders.wrote_at.is_none() { self.first_pause() } else { INPUT_SETTLES };
        if self.obstacle().is_some()
            || self.sight.shows == Some(Shows::Draft)
            || !self.is_due(typed.max(self.sight_since + settles))
        {
            return Next::Wait;
        }
        (self.memory.pasted, self.memory.attempt) = (order, None);
        Next::Write(Keystrokes::Paste(text.to_owned()), false)
    }

    fn next_to_submit(
        &mut self,
        id: &AttemptId,
        text: &str,
        sent: usize,
        since: &mut Instant,
    ) -> Next {
        // Enter would answer a dialog, and is lost on a paste that has not been read yet.
        let in_dialog =
            self.memory.dialog.is_some() || self.sight.shows.and_then(Shows::dialog).is_some();
        let is_drawn = self.sight.shows == Some(Shows::Draft) || !self.has_rule(Shows::Draft);
        if in_dialog {
            *since = self.now;
            return Next::Wait;
        } else if sent == 1 && (!is_drawn || self.is_edited()) {
            if !self.is_due((*since).max(self.sight_since) + DRAWING) {
                return Next::Wait;
            }
            self.note_sent(id, text);
            self.doubt("it was pasted and not sent, since the input does not hold it alone");
            return Next::Finish;
        } else if sent == 1 && !self.is_due(self.sight_since + self.pause()) {
            return Next::Wait;
        }
        let next = key(&Key::names(&self.terminal.input.submit), sent - 1);
        if matches!(next, Next::Write(_, true)) {
            self.note_sent(id, text);
        }
        next
    }

    fn next_to_interrupt(&mut self, sent: usize) -> Next {
        let may_begin = self.memory.attempt.as_ref().is_some_and(|attempt| !attempt.doubted);
        match &mut self.memory.turn {
            Some(turn) => {
                turn.interrupted = true;
                key(&Key::names(&self.terminal.input.interrupt), sent)
            }
            None if may_begin => Next::Wait,
            // The key means something else to an agent at rest.
            None => Next::Finish,
        }
    }

    fn next_to_clear(&mut self, sent: usize, since: Instant) -> Next {
        let has_returned = self.memory.turn.is_none() && self.sight.shows == Some(Shows::Draft);
        if self.is_edited() {
            Next::Finish
        } else if has_returned || sent > 0 {
            key(&Key::names(&self.terminal.input.clear), sent)
        } else if self.memory.turn.is_some() {
            if self.is_due(since + DRAWING) { Next::Finish } else { Next::Wait }
        } else if self.is_due(since.max(self.sight_since) + RETURNING) {
            Next::Finish
        } else {
            Next::Wait
        }
    }

    /// `keys` are read off the screen before the first is sent.
    fn next_to_answer(
        &mut self,
        asked: &str,
        choice: &str,
        sent: usize,
        since: Instant,
        keys: &mut Vec<String>,
    ) -> Next {
        let dialog = self.memory.dialog.as_ref().filter(|dialog| dialog.question.key == *asked);
        let Some(dialog) = dialog else { return Next::Finish };
        if sent == 0 {
            let mut offers = self.sight.offered.iter().filter(|_| !dialog.left_to_user);
            let offer = offers.find(|offer| offer.choice.id == *choice).cloned();
            let due =
                if offer.is_some() { self.sight_since + DIALOG_SETTLES } else { since + DRAWING };
            if !dialog.left_to_user && !self.is_due(due) {
                return Next::Wait;
            }
            *keys = offer.map(|offer| offer.keys).unwrap_or_default();
        }
        let next = key(keys, sent);
        if keys.is_empty() {
            self.memory.dialog.iter_mut().for_each(|dialog| dialog.left_to_user = true);
            let notice = "The answer was not typed, since the dialog is not as it was.";
            self.events.push(Event::Notice(notice.to_owned()));
        }
        if !matches!(next, Next::Write(_, false)) {
            self.note_answered(asked);
        }
        next
    }
}
