//! The panel's calls to the runtime. They go one at a time, in the order that they were asked for.

use std::pin::Pin;

use floem::reactive::{SignalGet, SignalUpdate};
use lumbridge_core::Problem;

use super::Review;
use crate::dialog::{self, Confirmation, Preview};

/// With this many calls waiting, more are refused.
const BACKLOG: usize = 64;

pub struct Errand {
    doing: &'static str,
    /// Gives what to tell the user, if anything.
    call: Pin<Box<dyn Future<Output = Result<String, Problem>> + Send>>,
    after: Box<dyn FnOnce(bool)>,
}

/// What a method changes, as `Deed::subject` means it.
pub(super) fn subject(method: &str) -> &str {
    match method {
        "stage" | "discard" | "undo_discard" | "commit" => "files",
        "add_comment" | "change_comment" | "send_comments" => "comments",
        other => other,
    }
}

/// A call of the Reviews service for this panel's task, as a future of its own. See `call_once!`.
macro_rules! call {
    ($review:expr, $method:ident, $request:ident { $($field:tt)* } $(, $content:expr)?) => {{
        let request = v1::$request { request_id: String::new(), task: $review.task.clone(), $($field)* };
        let subject = format!("{} {}", $review.task, $crate::review::outbox::subject(stringify!($method)));
        $crate::retry::call_once!($review.app, reviews.$method, subject, request $(, $content)?)
    }};
}
pub(super) use call;

impl Review {
    pub(super) fn ask<T>(
        &self,
        doing: &'static str,
        call: impl Future<Output = Result<T, Problem>> + Send + 'static,
        words: impl FnOnce(T) -> String + Send + 'static,
        after: impl FnOnce(bool) + 'static,
    ) {
        if !self.app.require_link() || self.outbox.borrow().len() >= BACKLOG {
            self.refuse("not done: the runtime is not answering");
            return after(false);
        }
        let call = Box::pin(async move { call.await.map(words) });
        self.outbox.borrow_mut().push_back(Errand { doing, call, after: Box::new(after) });
        if self.busy.get_untracked().is_none() {
            self.outcome.set(None);
            self.run_next();
        }
    }

    fn run_next(&self) {
        let errand = self.outbox.borrow_mut().pop_front();
        self.busy.set(errand.as_ref().map(|errand| errand.doing));
        let Some(Errand { call, after, .. }) = errand else { return };
        let own = self.clone();
        self.app.bridge.run(self.scope, call, move |outcome| {
            after(outcome.is_ok());
            if outcome.is_err() {
                // What was asked for next counted on this.
                own.outbox.take().into_iter().for_each(|errand| (errand.after)(false));
            }
            own.outcome.set(Some(outcome).filter(|outcome| outcome != &Ok(String::new())));
            own.run_next();
        });
    }

    pub(super) fn refuse(&self, why: &str) {
        self.outcome.set(Some(Err(Problem::refused(why))));
    }

    pub(super) fn confirm(
        &self,
        title: String,
        body: String,
        accept: &'static str,
        then: impl Fn(&Self) + 'static,
    ) {
        let content = Confirmation {
            title,
            body,
            preview: Preview::default(),
            accept,
            dangerous: accept == "Discard",
        };
        let own = self.clone();
        dialog::confirm(content, move || {
            // The panel may have been closed from elsewhere meanwhile.
            if own.busy.try_get_untracked().is_some() {
                then(&own);
            }
        });
    }
}
