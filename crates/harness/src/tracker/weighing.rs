//! Which evidence decides the state, and whether the agent could take a prompt.

use std::time::Duration;

use lumbridge_conversation::{AgentState, Evidence, Outcome, Signal, Source};

use super::{Activity, Tracker, Word};
use crate::evidence::StatusState;
use crate::manifest::Shows;

/// An agent that has given no evidence by now is no longer said to be starting.
const START_UP: Duration = Duration::from_secs(30);
const START_UP_WITHOUT_RULES: Duration = Duration::from_secs(2);
/// An older release of an agent may send none.
const FIRST_STATUS: Duration = Duration::from_secs(10);

impl Tracker {
    fn status_word(&self) -> Option<Word> {
        let status = self.stated()?;
        let activity = match status.state {
            StatusState::Working => Activity::Working,
            StatusState::Blocked(_) => Activity::Blocked,
            _ => Activity::Resting,
        };
        Some(Word::new(activity, Source::Status, &status.summary))
    }

    fn state_of(&self, word: &Word) -> AgentState {
        match word.activity {
            Activity::Working => AgentState::Working,
            Activity::Blocked => AgentState::Blocked,
            Activity::Resting
                if self.memory.finished || self.expected_outcome == Some(Outcome::Completed) =>
            {
                AgentState::Done
            }
            Activity::Resting => AgentState::Idle,
        }
    }

    pub(super) fn weigh(&mut self) -> (AgentState, Evidence) {
        let in_turn = self.memory.turn.is_some();
        let dialog = |word: Option<Word>| word.filter(|word| word.activity == Activity::Blocked);
        let is_behind = self.is_screen_behind();
        let seen = dialog(self.screen_word().filter(|_| !is_behind));
        let word = match self.status_word() {
            Some(status) if status.activity == Activity::Resting && !in_turn && seen.is_some() => {
                seen
            }
            Some(status) => Some(status),
            // Hooks and titles speak of turns, and are silent about many a dialog.
            None => (dialog(self.memory.hook.clone()))
                .or_else(|| dialog(self.memory.title.clone()))
                .or_else(|| seen.filter(|_| !in_turn || self.memory.title.is_none()))
                .or_else(|| {
                    self.memory
                        .hook
                        .clone()
                        .filter(|hook| !in_turn || hook.activity != Activity::Resting)
                })
                .or_else(|| self.display())
                // The display has yet to show a turn that a log has announced.
                .map(|word| match word.activity {
                    Activity::Resting if in_turn && self.expected_outcome.is_none() => {
                        Word { activity: Activity::Working, ..word }
                    }
                    _ => word,
                }),
        };
        let looks_loaded = !self.memory.started
            && word
                .as_ref()
                .is_some_and(|it| it.activity == Activity::Resting && it.evidence.is_inferred());
        let is_recalling = looks_loaded
            && self.terminal.input.after_resume
            && self.memory.resuming
            && !self.is_due(self.began + START_UP);
        // It draws its input again, so the first pause starts over.
        if std::mem::replace(&mut self.is_recalling, is_recalling) && !is_recalling {
            self.sight_since = self.now;
        }
        let is_early = is_recalling
            || (looks_loaded
                && self.terminal.input.after_status
                && !self.is_due(self.began + FIRST_STATUS));
        if let Some(word) = word.filter(|_| !is_early) {
            return (self.state_of(&word), word.evidence);
        }
        let has_rules = !self.terminal.screen.is_empty()
            || !self.terminal.title.is_empty()
            || self.memory.hooked;
        let limit = self.began + if has_rules { START_UP } else { START_UP_WITHOUT_RULES };
        if !self.memory.started && !self.is_due(limit) {
            return (AgentState::Starting, Evidence::new(Source::Process, "it has started"));
        }
        (
            AgentState::Unknown,
            Evidence::new(Source::None, "no status, hook, title or screen rule says"),
        )
    }

    /// Why a prompt cannot go in now.
    pub fn obstacle(&self) -> Option<&'static str> {
        let drafted = "its input holds text that has not been sent";
        Some(match (self.memory.state(), self.sight.shows) {
            _ if self.memory.logged_out => "it is not logged in",
            (Some(AgentState::Blocked), _) => "it is waiting for an answer",
            (Some(AgentState::Working), _) | (_, Some(Shows::Working)) => "it is working",
            _ if self.memory.turn.is_some() => "it is working",
            (Some(AgentState::Starting) | None, _) => "it is starting",
            (Some(AgentState::Unknown), _) => "nothing shows that it is ready",
            (_, Some(Shows::Approval | Shows::Question | Shows::Login)) => "a dialog is open",
            (_, Some(Shows::Draft)) if !self.has_leftover() => drafted,
            (_, None) if self.has_rule(Shows::Ready) => "no screen rule finds its empty input",
            (_, None) if self.memory.drafting => drafted,
            _ if self.terminal.input.paste && !self.sight.takes_paste => {
                "it has not turned on bracketed paste"
            }
            _ => return None,
        })
    }

    /// What each source says now, best first.
    pub fn signals(&self) -> Vec<Signal> {
        let hook = self.memory.hook.clone().filter(|hook| hook.evidence.source == Source::Hook);
        let words = [
            (Source::Status, self.status_word()),
            (Source::Hook, hook),
            (Source::Title, self.memory.title.clone()),
            (Source::Screen, self.screen_word()),
        ];
        let signal = |(source, word): (Source, Option<Word>)| Signal {
            state: word.as_ref().map(|word| self.state_of(word)),
            evidence: word.map_or_else(|| Evidence::new(source, ""), |word| word.evidence),
        };
        words.map(signal).into()
    }
}
