//! What the band says of the queue, and what it does to it.

use floem::reactive::{SignalGet, SignalUpdate, SignalWith, untrack};
use lumbridge_api::v1::{self, PromptChange, PromptContent, PromptState};
use lumbridge_client::request_id;

use super::Composer;
use crate::bridge::call;
use crate::text::joined;
use crate::widgets::Tone;

/// A line on the active prompt and the queue, if there is more to say than the upper band does.
pub fn standing(agent: &v1::Conversation) -> Option<(String, Tone)> {
    let active = agent.current.as_ref().filter(|attempt| attempt.state() == PromptState::Active);
    let (turn, tone) = match active {
        Some(attempt) if attempt.cancelling => ("Stopping", Tone::Muted),
        Some(attempt) if !attempt.confirmed && attempt.delayed => {
            ("Sent, and unconfirmed", Tone::Warning)
        }
        // A terminal's rows should not come and go with every prompt.
        Some(attempt) if !attempt.confirmed && !agent.queue.is_empty() => {
            ("Unconfirmed", Tone::Muted)
        }
        Some(attempt) if attempt.delayed => ("Delayed: the agent has gone quiet", Tone::Warning),
        _ => ("", Tone::Muted),
    };
    let queued = match agent.queue.len() {
        0 => String::new(),
        count if agent.state() == v1::AgentState::Ended => {
            format!("{count} queued until it resumes")
        }
        count => format!("{count} queued"),
    };
    if let Some(parked) =
        crate::usage::parked(agent).filter(|_| active.is_none() && !queued.is_empty())
    {
        return Some((joined([queued, parked], " · "), Tone::Warning));
    }
    Some((joined([&queued[..], turn], " · "), tone)).filter(|(text, _)| !text.is_empty())
}

impl Composer {
    /// Tracked.
    pub fn can_stop(self) -> bool {
        self.agent.with(|agent| {
            matches!(agent.state(), v1::AgentState::Working | v1::AgentState::Blocked)
                || agent.current.as_ref().is_some_and(|it| it.state() == PromptState::Active)
        })
    }

    pub fn stop(self) {
        let request =
            v1::InterruptAgentRequest { request_id: request_id(), conversation: self.id.clone() };
        self.app.mutate(call!(self.app, conversations.interrupt, request));
    }

    /// Where the keys are in the queue, from 0. Tracked.
    pub(super) fn chosen_index(self) -> Option<usize> {
        let id = self.chosen.get()?;
        self.agent.with(|agent| agent.queue.iter().position(|attempt| attempt.id == id))
    }

    /// The editor comes after the last.
    pub(super) fn choose(self, by: isize) {
        let agent = self.agent.get_untracked();
        let from = untrack(|| self.chosen_index()).unwrap_or(agent.queue.len());
        let to = agent.queue.get(from.saturating_add_signed(by));
        self.chosen.set(to.map(|attempt| attempt.id.clone()));
    }

    fn change(self, attempt: &str, change: PromptChange, position: u32) {
        let (app, attempt, change) = (self.app, attempt.to_owned(), change.into());
        let request = v1::ChangePromptRequest {
            request_id: request_id(),
            attempt,
            change,
            position,
            ..Default::default()
        };
        if self.can_call() {
            let report =
                move |changed: Result<_, _>| changed.err().iter().for_each(|it| app.report(it));
            self.in_turn(call!(app, prompts.change, request), report);
        }
    }

    pub fn withdraw(self, attempt: &str) {
        self.change(attempt, PromptChange::Withdraw, 0);
    }

    pub fn shift(self, attempt: &v1::PromptAttempt, by: i32) {
        self.change(
            &attempt.id,
            PromptChange::Move,
            attempt.position.saturating_add_signed(by).max(1),
        );
    }

    /// Brings a queued prompt into the editor. It keeps its place, and may run meanwhile.
    pub fn edit(self, attempt: &str) {
        let request = v1::GetPromptRequest { attempt: attempt.to_owned() };
        self.app.request(call!(self.app, prompts.get, request), move |attempt| {
            let draft = untrack(|| self.editing.get().map_or_else(|| self.content(), |(_, it)| it));
            self.editing.set(Some((attempt.id, draft)));
            self.chosen.set(None);
            self.set_content(attempt.content.unwrap_or_default());
            self.take_keys();
        });
    }

    /// Returns whether it was editing.
    pub(super) fn stop_editing(self) -> bool {
        let Some((_, draft)) = self.editing.get_untracked() else { return false };
        self.editing.set(None);
        self.set_content(draft);
        true
    }

    pub(super) fn save_edit(self, attempt: String, content: PromptContent, draft: PromptContent) {
        let request = v1::ChangePromptRequest {
            request_id: request_id(),
            attempt,
            change: PromptChange::Edit.into(),
            content: Some(content.clone()),
            ..Default::default()
        };
        self.editing.set(None);
        self.set_content(draft);
        self.in_turn(call!(self.app, prompts.change, request), move |changed| {
            if let Err(problem) = changed {
                self.put_back(content);
                self.app.report(&problem.hint("your text is back in the editor"));
            }
        });
    }
}
