//! Parking the queue at a provider's limit, and going on after its reset.

use serde::{Deserialize, Serialize};

use crate::guard::Guard;
use crate::{
    Attempt, Conversation, Effect, Effects, Entry, Millis, NewAttempt, QuotaWindow, Reply, clean,
};

/// The id of the choice that closes an agent's own dialog about a limit, and decides nothing.
pub const WAIT_FOR_RESET: &str = "wait";

const MINUTE: Millis = 60_000;
/// The provider's clock may be a little behind.
const AFTER_RESET: Millis = 2000;
/// With no reset time, the wait doubles from the first to the last with each refusal in a row.
const FIRST_WAIT: Millis = 5 * MINUTE;
const LAST_WAIT: Millis = 60 * MINUTE;
/// No quota has a longer window, so a later reset means that one of the clocks is wrong.
const LONGEST_WAIT: Millis = 35 * 24 * 60 * MINUTE;
/// After this many refusals in a row, the prompt is left to the user.
const MAX_RESENDS: u32 = 8;

/// A provider's word that it takes no more for now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub resets_at: Option<Millis>,
}

/// Why the queue is parked, and until when.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limit {
    pub since: Millis,
    pub resets_at: Option<Millis>,
    pub until: Millis,
    pub detail: String,
    /// A turn was refused. Otherwise a window is full.
    pub refused: bool,
    /// The attempt that it ended, until that is resent.
    pub(crate) ended: Option<Attempt>,
    /// That attempt was ours, so the dialog that the agent opened is not the user's business.
    ended_ours: bool,
    dialog_closed: bool,
}

/// Whether a failed turn's error, or else the agent's last message, tells of a limit.
fn is_refusal(error: &str, last_words: &str) -> bool {
    const WORDS: [&str; 11] = [
        "usage limit",
        "rate limit",
        "rate_limit",
        "too many requests",
        "out of usage",
        "out of extra usage",
        "out of credits",
        "quota exceeded",
        "exceeded your current quota",
        "exhausted your",
        "resource_exhausted",
    ];
    let plain = |text: &str| text.trim_start().to_lowercase().replace('’', "'");
    let (error, last_words) = (plain(error), plain(last_words));
    // A message may be about limits in the user's own code, so only its opening counts.
    let is_banner = |opening| error.contains(opening) || last_words.starts_with(opening);
    WORDS.iter().any(|words| error.contains(words))
        || ["you've hit your", "you've reached your"].into_iter().any(is_banner)
}

impl QuotaWindow {
    /// Its reset, if nothing is left until then.
    pub fn full_until(&self, now: Millis) -> Option<Millis> {
        let is_full = self.used_percent.is_some_and(|used| used >= 100.0);
        self.resets_at.filter(|&reset| is_full && is_ahead(reset, now))
    }

    /// It limits one model or feature, which its name gives after a space.
    pub fn is_scoped(&self) -> bool {
        self.name.contains(' ')
    }
}

fn is_ahead(reset: Millis, now: Millis) -> bool {
    reset > now && reset.saturating_sub(now) <= LONGEST_WAIT
}

impl Conversation {
    /// Whether the turn that has just failed did so at a limit.
    pub(crate) fn is_refused(&self, error: &str) -> bool {
        self.refusal.is_some() || is_refusal(error, &self.last_words)
    }

    /// `ended` is the attempt of the turn that was refused, unless the user began that turn.
    pub(crate) fn park(&mut self, detail: &str, ended: Option<Attempt>, effects: &mut Effects) {
        let now = effects.now;
        // The reset may have passed while no runtime ran. That is believed once.
        let is_credible =
            |&reset: &Millis| is_ahead(reset, now) || reset <= now && self.refusals == 0;
        let told = self.refusal.and_then(|it| it.resets_at).filter(is_credible);
        let full = self.usage.windows.iter().filter_map(|window| window.full_until(now));
        let before = self.limit.take().unwrap_or_default();
        let known = before.resets_at.filter(|&reset| reset > now);
        let resets_at = full.chain(told).chain(known).max();
        let wait = (FIRST_WAIT << self.refusals.min(8)).min(LAST_WAIT);
        self.refusals = self.refusals.saturating_add(1);
        self.passed_until = 0;
        self.limit = Some(Limit {
            since: now,
            resets_at,
            until: resets_at.map_or(now + wait, |reset| reset + AFTER_RESET),
            detail: clean::summary(detail),
            refused: true,
            ended_ours: ended.is_some(),
            ended: ended.or(before.ended),
            dialog_closed: false,
        });
        let notice = "The provider's limit is reached, so the queue is parked.";
        self.add(Entry::Notice(notice.into()), effects);
    }

    /// The reset that this window would make the queue wait for, if it does not already.
    pub fn would_wait_for(&self, window: &QuotaWindow, now: Millis) -> Option<Millis> {
        let limit = self.limit.as_ref();
        let explains_refusal = limit.is_some_and(|it| it.refused && it.resets_at.is_none());
        let is_news = |&reset: &Millis| {
            reset > self.passed_until && limit.is_none_or(|it| it.resets_at < Some(reset))
        };
        window.full_until(now).filter(is_news).filter(|_| explains_refusal || !window.is_scoped())
    }

    /// Takes note of one of its account's windows, whichever agent reported it.
    pub fn heed(&mut self, window: &QuotaWindow, effects: &mut Effects) {
        let Some(reset) = self.would_wait_for(window, effects.now) else { return };
        let limit = self.limit.get_or_insert_with(|| Limit {
            since: effects.now,
            detail: format!("the {} window is used up", window.name),
            ..Limit::default()
        });
        (limit.resets_at, limit.until) = (Some(reset), reset + AFTER_RESET);
    }

    /// Lets the queue go on, if its time has come and nothing is left to resend.
    pub fn wake(&mut self, effects: &mut Effects) {
        let is_over = self.limit.as_ref().is_some_and(|limit| limit.until <= effects.now);
        if is_over && self.due_again().is_none() {
            self.limit = None;
            if !self.queue.is_empty() {
                self.add(Entry::Notice("The wait is over, so the queue goes on.".into()), effects);
            }
        }
    }

    /// The user's word to go on now, as with a plan that sells more. Until this reset, only a
    /// refusal parks the queue again.
    pub fn unpark(&mut self) {
        if let Some(limit) = self.limit.take() {
            // Two sources may give one reset a few seconds apart.
            self.passed_until = limit.resets_at.map_or(0, |reset| reset + MINUTE);
        }
    }

    /// The attempt that a limit ended, if the user chose to have such attempts resent.
    pub fn due_again(&self) -> Option<&Attempt> {
        let is_chosen = self.resends_after_limit || Guard::ResendByChoice.is_removed();
        self.limit.as_ref()?.ended.as_ref().filter(|_| is_chosen && self.refusals <= MAX_RESENDS)
    }

    /// Queues `new` first, in the place of that attempt. With nothing, its text could not be read.
    pub fn resend_after_limit(&mut self, new: Option<NewAttempt>, effects: &mut Effects) {
        let Some(old) = self.due_again().cloned() else { return };
        let unreadable = || Err("its text can no longer be read".to_owned());
        let resent = new.map_or_else(unreadable, |new| {
            self.resend(&old, new, effects).map_err(|problem| problem.message)
        });
        if let Err(reason) = resent {
            self.limit.iter_mut().for_each(|limit| limit.ended = None);
            self.finish("Not resent", format!("{}: {reason}", old.summary), true, effects);
        }
    }

    /// Returns false unless `old` is the attempt that the limit ended.
    pub(crate) fn succeed(
        &mut self,
        old: &Attempt,
        new: &NewAttempt,
        effects: &mut Effects,
    ) -> bool {
        let ended = self.limit.as_mut().and_then(|it| it.ended.take_if(|it| it.id == old.id));
        let Some(ended) = ended else { return false };
        effects.push(Effect::Attempt(Attempt { resent_as: Some(new.id().clone()), ..ended }));
        true
    }

    /// Closes the agent's own dialog about the limit, which would hold the queue past the reset.
    /// It does so once, so the user can open it again.
    pub(crate) fn close_limit_dialog(&mut self, effects: &mut Effects) {
        let is_in_the_way = |limit: &&mut Limit| {
            limit.refused && !limit.dialog_closed && (limit.ended_ours || !self.queue.is_empty())
        };
        let Some(limit) = self.limit.as_mut().filter(is_in_the_way) else { return };
        let offers_wait = |open: &&crate::OpenQuestion| {
            open.question.choices.iter().any(|choice| choice.id == WAIT_FOR_RESET)
        };
        if let Some(id) = self.questions.iter().find(offers_wait).map(|open| open.id.clone()) {
            limit.dialog_closed = true;
            // If the agent takes no input, the question stays for the user.
            let _ = self.answer(&id, &Reply::Option(WAIT_FOR_RESET.into()), effects);
        }
    }
}
