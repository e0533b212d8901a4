//! Whether it is safe to type an order's next frame now.

use std::time::Duration;

use lumbridge_conversation::Event;

use super::Tracker;
use super::orders::{Job, Keystrokes, Next, Purpose};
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

impl Tracker {
    pub(super) fn first_pause(&self) -> Duration {
        INPUT_SETTLES.max(Duration::from_millis(self.terminal.input.first_pause_ms.into()))
    }

    pub(super) fn advance(&mut self, job: &mut Job, behind_prompt: bool) -> Next {
        let key = |keys: &[String], at: usize| match keys.get(at) {
            Some(key) => Next::Write(Keystrokes::Key(key.clone()), at + 1 == keys.len()),
            None => Next::Finish,
        };
        match &job.purpose {
            Purpose::Prompt(_, text) if job.sent == 0 => {
                let typed = self.typed_at.map_or(self.now, |at| at + AFTER_TYPING);
                let settles =
                    if self.orders.wrote_at.is_none() { self.first_pause() } else { INPUT_SETTLES };
                if self.obstacle().is_some()
                    || self.sight.shows == Some(Shows::Draft)
                    || !self.is_due(typed.max(self.sight_since + settles))
                {
                    return Next::Wait;
                }
                (self.memory.pasted, self.memory.attempt) = (job.order, None);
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
                } else if job.sent == 1 && (!is_drawn || self.is_edited()) {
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
                let at = job.sent;
                let has_returned =
                    self.memory.turn.is_none() && self.sight.shows == Some(Shows::Draft);
                if self.is_edited() {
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
                    let mut offers = self.sight.offered.iter().filter(|_| !dialog.left_to_user);
                    let offer = offers.find(|offer| offer.choice.id == *choice).cloned();
                    let due = if offer.is_some() {
                        self.sight_since + DIALOG_SETTLES
                    } else {
                        job.since + DRAWING
                    };
                    if !dialog.left_to_user && !self.is_due(due) {
                        return Next::Wait;
                    }
                    job.keys = offer.map(|offer| offer.keys).unwrap_or_default();
                }
                let next = key(&job.keys, job.sent);
                if job.keys.is_empty() {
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
    }
}
