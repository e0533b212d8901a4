//! When a turn begins, how it ends, and whether it is the one that was asked for.

use std::time::{Duration, Instant};

use lumbridge_conversation::{Event, Evidence, Outcome, Source};
use lumbridge_core::AttemptId;
use serde::{Deserialize, Serialize};

use super::{Activity, Tracker, Word};
use crate::evidence::{Status, StatusState};
use crate::manifest::{DialogKind, Ending, Shows};

/// A display may look idle between two parts of a turn, for less than this.
const FLICKER: Duration = Duration::from_millis(300);
/// A hook or a title that is expected gets this long to arrive.
const LATE_EVIDENCE: Duration = Duration::from_secs(2);
/// A prompt that shows no sign of having been taken is then put before the user.
const CONFIRMATION: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Turn {
    /// The status, and the display, have shown it under way. Only then is their rest its end.
    status_busy: bool,
    display_busy: bool,
    /// A prompt or a reply was reported, so it is more than the agent starting up.
    pub announced: bool,
    pub replied: bool,
    /// How a hook or the log says that it ended, while a better source has not said that it has.
    pub verdict: Option<(Outcome, Evidence)>,
    /// It was interrupted from here.
    pub interrupted: bool,
    /// Its end may have been in output that was never stored.
    pub has_gap: bool,
    /// How its status ended it, with no hook to agree. The screen may say that it was refused.
    unexplained: Option<(Outcome, Evidence)>,
    #[serde(skip)]
    at_rest_since: Option<Instant>,
}

/// A prompt that has been typed and sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Attempt {
    pub id: AttemptId,
    /// Its start, to know it by when the agent reports it. Taken then.
    pub opening: Option<String>,
    /// The agent may act on it without a turn.
    pub is_command: bool,
    /// The present turn is this prompt's.
    pub submitted: bool,
    /// Its outcome has been reported as unknown.
    pub doubted: bool,
    #[serde(skip)]
    pub sent_at: Option<Instant>,
}

impl Tracker {
    /// Returns the turn under way, which any evidence of work begins.
    pub(super) fn begin_turn(&mut self, evidence: &Evidence) -> &mut Turn {
        if self.memory.turn.is_none() {
            (self.memory.finished, self.memory.drafting) = (false, false);
            // The user may have sent something else, which only its text can tell.
            if !self.is_edited() {
                self.confirm(evidence);
            }
        }
        self.memory.turn.get_or_insert_default()
    }

    pub(super) fn confirm(&mut self, evidence: &Evidence) {
        if let Some(attempt) = self.memory.attempt.as_mut().filter(|attempt| !attempt.submitted) {
            attempt.submitted = true;
            self.events.push(Event::Submitted(attempt.id.clone(), evidence.clone()));
            self.tell_provider_id();
        }
    }

    pub(super) fn end_turn(&mut self, outcome: Outcome, evidence: Evidence) {
        let Some(turn) = self.memory.turn.take() else { return };
        self.close_dialog();
        (self.memory.asks, self.memory.asks_overlap) = (Vec::new(), false);
        self.memory.finished = outcome == Outcome::Completed;
        if let Some(hook) =
            self.memory.hook.as_mut().filter(|hook| hook.activity != Activity::Resting)
        {
            *hook = Word { activity: Activity::Resting, evidence: evidence.clone() };
        }
        let attempt =
            self.memory.attempt.take_if(|attempt| attempt.submitted).map(|attempt| attempt.id);
        if attempt.is_some() || turn.announced || outcome != Outcome::Cancelled {
            self.tell_provider_id();
            self.events.push(Event::TurnEnded { attempt, outcome, evidence });
        }
    }

    pub(super) fn end_turn_by_verdict(&mut self) {
        if let Some((outcome, evidence)) =
            self.memory.turn.as_mut().and_then(|turn| turn.verdict.take())
        {
            self.end_turn(outcome, evidence);
        }
    }

    pub(super) fn follow_status(&mut self, status: &Status) {
        let evidence = Evidence::new(Source::Status, &status.summary);
        let verdict = self.memory.turn.as_ref().and_then(|turn| turn.verdict.clone());
        let failure = || match (&verdict, status.message.as_str()) {
            (Some((Outcome::Failed, told)), "") => told.clone(),
            (_, "") => Evidence::new(
                Source::Status,
                "the agent reported an error; its terminal says which",
            ),
            (_, message) => Evidence::new(Source::Status, message),
        };
        match status.state {
            StatusState::Working => {
                self.end_unexplained_turn();
                self.begin_turn(&evidence).status_busy = true;
                // Hooks give the same steps, with more to them.
                if !status.message.is_empty() && !self.memory.hooks_begin_turns {
                    self.events.push(Event::Step(status.message.clone()));
                }
            }
            // The screen may yet say that it was the provider's limit, which parks the queue.
            StatusState::Error if status.message.is_empty() => {
                self.end_by_status(Outcome::Failed, failure());
            }
            StatusState::Blocked(DialogKind::Login) | StatusState::Error => {
                self.end_turn(Outcome::Failed, failure());
            }
            StatusState::Blocked(_) => {
                self.memory.turn.iter_mut().for_each(|turn| turn.status_busy = true)
            }
            StatusState::Done => self.end_by_status(Outcome::Completed, evidence),
            // A turn that stops without being done was interrupted, or its dialog dismissed.
            StatusState::Idle if self.memory.turn.as_ref().is_some_and(|turn| turn.status_busy) => {
                let (outcome, evidence) = verdict.unwrap_or((Outcome::Cancelled, evidence));
                self.end_by_status(outcome, evidence);
            }
            // Only a screen spoke of that turn, such as the one that the last run left.
            StatusState::Idle if self.memory.attempt.as_ref().is_none_or(|it| !it.submitted) => {
                self.memory.turn.take_if(|turn| turn.display_busy && !turn.announced);
            }
            StatusState::Idle | StatusState::Clear => {}
        }
    }

    fn end_by_status(&mut self, outcome: Outcome, evidence: Evidence) {
        let can_tell = self.memory.hooks_begin_turns
            && self.terminal.screen.iter().any(|rule| rule.ended == Some(Ending::Failed));
        match &mut self.memory.turn {
            Some(turn) if can_tell && turn.verdict.is_none() && !turn.interrupted => {
                turn.unexplained.get_or_insert((outcome, evidence));
            }
            _ => self.end_turn(outcome, evidence),
        }
    }

    pub(super) fn end_unexplained_turn(&mut self) {
        if let Some(ending) = self.memory.turn.as_mut().and_then(|turn| turn.unexplained.take()) {
            let (outcome, evidence) = self.ending_on_screen().unwrap_or(ending);
            self.end_turn(outcome, evidence);
        }
    }

    fn ending_on_screen(&self) -> Option<(Outcome, Evidence)> {
        let outcome = match self.sight.ended? {
            Ending::Cancelled => Outcome::Cancelled,
            Ending::Failed => Outcome::Failed,
        };
        let reason = if self.sight.title.is_empty() { &self.sight.rule } else { &self.sight.title };
        Some((outcome, Evidence::new(Source::Screen, reason)))
    }

    pub(super) fn follow_display(&mut self, before: Option<Word>) {
        let (before, now) = (before.map(|word| word.activity), self.display());
        let Some(now) = now.filter(|now| Some(now.activity) != before) else { return };
        if self.memory.status.is_some() {
            return;
        }
        if before == Some(Activity::Blocked) {
            // No hook says that a dialog was answered, or dismissed.
            self.close_dialog();
            if let Some(hook) =
                self.memory.hook.as_mut().filter(|hook| hook.activity == Activity::Blocked)
            {
                *hook = Word { activity: Activity::Working, evidence: now.evidence.clone() };
            }
        }
        // A turn can reach its first dialog between two looks at the display.
        let is_expected =
            self.memory.attempt.as_ref().is_some_and(|it| !it.doubted && !it.is_command);
        let asks = now.activity == Activity::Blocked
            && is_expected
            && self.sight.shows != Some(Shows::Login);
        if (now.activity == Activity::Working || asks) && !self.memory.hooks_begin_turns {
            self.begin_turn(&now.evidence);
        }
        if let Some(turn) = self.memory.turn.as_mut().filter(|_| now.activity != Activity::Resting)
        {
            (turn.display_busy, turn.at_rest_since) = (true, None);
        }
    }

    /// Without a status, a display that has come to rest ends the turn. Silence never does.
    pub(super) fn end_turn_if_at_rest(&mut self) {
        let awaits_hook = self.memory.hooks_begin_turns;
        let has_gap = self.memory.turn.as_ref().is_some_and(|turn| turn.has_gap);
        let is_told = self.memory.status.is_some()
            || (awaits_hook && self.terminal.hooks_end_every_turn && !has_gap);
        let (display, on_screen) = (self.display().filter(|_| !is_told), self.ending_on_screen());
        let Some(turn) = &mut self.memory.turn else { return };
        if let Some((outcome, _)) = turn.unexplained {
            let due = *turn.at_rest_since.get_or_insert(self.now) + FLICKER * 2;
            return if self.is_due(due) {
                self.end_unexplained_turn()
            } else {
                self.expected_outcome = Some(outcome)
            };
        }
        turn.display_busy |=
            display.as_ref().is_some_and(|word| word.activity != Activity::Resting);
        // Typing can hide the signs of work.
        let hidden = self.memory.title.is_none()
            && self.sight.shows == Some(Shows::Draft)
            && !turn.interrupted;
        let was_under_way = turn.display_busy
            || has_gap
            || (!awaits_hook && (turn.replied || turn.verdict.is_some()));
        let Some(rest) =
            display.filter(|word| word.activity == Activity::Resting && was_under_way && !hidden)
        else {
            turn.at_rest_since = None;
            return;
        };
        let patience = if self.memory.hooked || awaits_hook || !turn.display_busy {
            LATE_EVIDENCE
        } else {
            FLICKER
        };
        let due = *turn.at_rest_since.get_or_insert(self.now) + patience;
        let (outcome, evidence) = match turn.verdict.clone().or(on_screen) {
            Some(ending) => ending,
            None if has_gap => {
                (Outcome::Unknown, Evidence::new(Source::None, "its end could not be stored"))
            }
            // The hook for a finished turn has not come, and there is none for an interrupt.
            None if awaits_hook || turn.interrupted => (Outcome::Cancelled, rest.evidence),
            None => (Outcome::Completed, rest.evidence),
        };
        if self.is_due(due) {
            self.end_turn(outcome, evidence);
        } else if patience == FLICKER {
            self.expected_outcome = Some(outcome);
        }
    }

    pub(super) fn doubt_submission(&mut self) {
        let waiting = |attempt: &&mut Attempt| !attempt.submitted && !attempt.doubted;
        let Some(attempt) = self.memory.attempt.as_mut().filter(waiting) else { return };
        let (sent_at, id) = (*attempt.sent_at.get_or_insert(self.now), Some(attempt.id.clone()));
        // A command was taken if one rule saw it in the input, and another sees that it has left.
        let has_left = self.has_rule(Shows::Draft)
            && self
                .sight
                .shows
                .is_some_and(|shows| shows != Shows::Draft || self.sight.ended.is_some())
            && !self.is_edited();
        let is_command = self.memory.attempt.as_ref().is_some_and(|attempt| attempt.is_command);
        if is_command && has_left && self.is_due(sent_at.max(self.sight_since) + LATE_EVIDENCE) {
            let taken = (
                Outcome::Completed,
                Evidence::new(Source::Screen, "the command has left the input"),
            );
            let (outcome, evidence) = self.ending_on_screen().unwrap_or(taken);
            self.confirm(&evidence);
            self.memory.attempt = None;
            self.events.push(Event::TurnEnded { attempt: id, outcome, evidence });
        } else if self.is_due(sent_at + CONFIRMATION) {
            self.doubt("it was typed, and nothing shows that the agent took it");
        }
    }

    /// Later evidence still settles the attempt.
    pub(super) fn doubt(&mut self, reason: &str) {
        if let Some(attempt) = &mut self.memory.attempt {
            attempt.doubted = true;
            let (attempt, evidence) =
                (Some(attempt.id.clone()), Evidence::new(Source::None, reason));
            self.events.push(Event::TurnEnded { attempt, outcome: Outcome::Unknown, evidence });
        }
    }
}
