//! What the panel's foot says and offers, for its view and for a screen reader alike.

use floem::reactive::SignalGet;
use lumbridge_api::v1;
use lumbridge_core::text::count;

use super::{Review, ReviewAction};
use crate::tasks::TaskAction;
use crate::widgets::{Icon, TextField, Tone, sentence};

/// The next steps, in the order that they are taken.
pub const STEPS: [ReviewAction; 8] = {
    use ReviewAction::*;
    [UndoDiscard, SendComments, StageAll, Resolve, Update, Push, PullRequest, Land]
};

pub fn check_mark(state: &str) -> (Icon, Tone) {
    match state {
        "failed" => (Icon::Failure, Tone::Danger),
        "pending" => (Icon::Ring, Tone::Warning),
        "passed" => (Icon::Check, Tone::Success),
        _ => (Icon::Dashes, Tone::Muted),
    }
}

/// A time of today by the clock, which cannot go stale as an age would.
pub fn when(time: i64) -> String {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    // SAFETY: `tm` is plain data, for which zeroes are valid, and both pointers are to live values.
    let local = unsafe {
        let mut local: libc::tm = std::mem::zeroed();
        libc::localtime_r(&time, &mut local);
        local
    };
    match now.saturating_sub(time as u64) {
        ..43_200 => format!("at {:02}:{:02}", local.tm_hour, local.tm_min),
        seconds => format!("{} ago", crate::app::age(seconds)),
    }
}

impl Review {
    /// The title of a step's button, while there is that to do. Tracked.
    pub(super) fn step(&self, action: ReviewAction) -> Option<String> {
        let is_open = |seen: &v1::PullRequest| matches!(&seen.state[..], "open" | "draft");
        self.with(|review| match action {
            ReviewAction::Resolve if self.can_resolve() => Some("Ask to resolve".into()),
            ReviewAction::Land
                if review.ahead > 0 && self.app.lists.landing_of(&self.task).is_none() =>
            {
                Some("Land".into())
            }
            ReviewAction::UndoDiscard if !review.discards.is_empty() => Some("Undo discard".into()),
            ReviewAction::SendComments if self.unsent_comments() > 0 => {
                Some(format!("Send {}", count(self.unsent_comments(), "comment")))
            }
            ReviewAction::StageAll if self.is_all_staged() => Some("Unstage all".into()),
            ReviewAction::StageAll if review.staged_files > 0 => Some("Stage all".into()),
            ReviewAction::Update if review.behind > 0 => {
                Some(format!("Update, {} behind", review.behind))
            }
            ReviewAction::Push if review.unpushed() > 0 && review.ahead > 0 => {
                Some(format!("Push {}", count(review.unpushed() as usize, "commit")))
            }
            ReviewAction::PullRequest
                if review.ahead > 0
                    && review.unpushed.is_some()
                    && !review.pull_request.as_ref().is_some_and(is_open) =>
            {
                Some("Open pull request".into())
            }
            ReviewAction::Commit if review.staged_files > 0 => {
                Some(format!("Commit {} staged", review.staged_files))
            }
            ReviewAction::Commit if review.uncommitted_files > 0 => Some("Commit all".into()),
            _ => None,
        })
    }

    /// Tracked.
    fn can_resolve(&self) -> bool {
        self.app.lists.task(&self.task).is_some_and(|task| TaskAction::Resolve.suits(&task))
    }

    /// Who it collides with, and where. Tracked.
    pub fn conflicts(&self) -> Option<String> {
        Some(self.app.lists.task(&self.task)?.conflict_words()).filter(|words| !words.is_empty())
    }

    /// For a screen reader.
    pub fn buttons(&self) -> Vec<(String, ReviewAction)> {
        let steps = STEPS.into_iter().chain([ReviewAction::Commit]);
        steps.filter_map(|action| Some((self.step(action)?, action))).collect()
    }

    /// The field that has the keys, with its name.
    pub fn field(&self) -> Option<(&'static str, TextField)> {
        self.composer.field()
    }

    /// What is under way, how the last call ended, or what is wrong; and the next step.
    pub fn news(&self) -> Option<(Tone, String, String)> {
        if let Some(doing) = self.busy.try_get()?.filter(|doing| !doing.is_empty()) {
            return Some((Tone::Muted, doing.into(), String::new()));
        }
        let landing = self.app.lists.landing_of(&self.task);
        let (tone, what, step) = match self.outcome.get() {
            Some(Ok(done)) => (Tone::Success, done, String::new()),
            Some(Err(problem)) => (Tone::Danger, problem.message, problem.hint.unwrap_or_default()),
            None if landing.is_some() => landing.map(|it| (Tone::Muted, it.summary, it.hint))?,
            None => self.with(|review| match review.files_left_out as usize {
                0 if review.warning.is_empty() || review.head.is_empty() => None,
                0 => Some((Tone::Warning, review.warning.clone(), String::new())),
                more => Some((
                    Tone::Warning,
                    format!("{} left out", count(more, "more file")),
                    "add generated files to .gitignore".into(),
                )),
            })?,
        };
        Some((tone, sentence(&what), sentence(&step)))
    }

    /// For a screen reader.
    pub fn pull_request_words(&self) -> Option<String> {
        let seen = self.with(|review| review.pull_request.clone())?;
        let checks = seen.checks.iter().map(|check| format!(", {} {}", check.name, check.state));
        Some(format!("Pull request {}{}", seen.words(), checks.collect::<String>()))
    }
}
