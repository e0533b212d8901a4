//! Updates from the base, pushes, and opens and looks at the pull request.

use std::time::{Duration, Instant};

use floem::reactive::{SignalGet, SignalUpdate};
use lumbridge_api::v1;
use lumbridge_client::git_env;
use lumbridge_core::ProblemKind;
use lumbridge_core::text::count;

use super::Review;
use super::outbox::call;
use crate::dialog::{self, Question};
use crate::{bridge, open};

/// Coming back to the panel asks gh no more often than this.
const GH_PAUSE: Duration = Duration::from_secs(30);

impl Review {
    pub(super) fn update(&self) {
        let title = format!("Update from {}?", self.with(|review| review.base.clone()));
        self.confirm(
            title,
            "It is fetched and merged. A conflict changes nothing.".into(),
            "Update",
            |own| {
                let call = call!(own, update, UpdateFromBaseRequest { caller_env: git_env() });
                own.ask("Updating…", call, |updated| updated.words(), drop);
            },
        );
    }

    pub(super) fn push(&self) {
        let (branch, commits) = self.with(|review| (review.branch.clone(), review.unpushed()));
        let body = format!("The remote lacks {}.", count(commits as usize, "commit"));
        let head = self.with(|review| review.head.clone());
        self.confirm(format!("Push {branch}?"), body, "Push", move |own| {
            let expected_head = head.clone();
            let (call, after) = (
                call!(
                    own,
                    push,
                    PushBranchRequest { force: false, expected_head, caller_env: git_env() }
                ),
                own.clone(),
            );
            let words = |pushed: v1::PushBranchResponse| {
                format!("Pushed {} to {}.", pushed.branch, pushed.remote)
            };
            own.asked_gh_at.set(None);
            own.ask("Pushing…", call, words, move |_| after.look_at_pull_request(false));
        });
    }

    pub(super) fn pull_request(&self) {
        let (seen, name, ahead) =
            self.with(|it| (it.pull_request.clone(), it.task_name.clone(), it.ahead));
        match seen.filter(|seen| matches!(&seen.state[..], "open" | "draft")) {
            Some(seen) => self.open_url(&seen.url),
            None if ahead == 0 => self.refuse("a pull request needs a commit first"),
            None => {
                let (title, own) =
                    ("Push, and open a pull request with this title".into(), self.clone());
                let head = self.with(|review| review.head.clone());
                dialog::ask(
                    Question { title, answer: name, problem: None, accept: "Open" },
                    move |title| {
                        if own.busy.try_get_untracked().is_some() {
                            let call = call!(
                                own,
                                open_pull_request,
                                OpenPullRequestRequest {
                                    title,
                                    expected_head: head.clone(),
                                    caller_env: git_env(),
                                    ..Default::default()
                                }
                            );
                            own.ask("Opening the pull request…", call, |_| String::new(), drop);
                        }
                    },
                );
            }
        }
    }

    /// The answer comes through the watch. Unless the user `asked`, only a pushed branch is looked
    /// up, and a failure is not worth a word.
    pub(super) fn look_at_pull_request(&self, asked: bool) {
        let is_due = self.asked_gh_at.get().is_none_or(|then| then.elapsed() > GH_PAUSE);
        let (is_known, is_pushed) = floem::reactive::untrack(|| {
            self.with(|it| {
                (it.pull_request.is_some(), it.unpushed.is_some_and(|unpushed| unpushed < it.ahead))
            })
        });
        if !(is_known || is_pushed) || !(asked || is_due) {
            return;
        }
        self.asked_gh_at.set(Some(Instant::now()));
        let outcome = self.outcome;
        let request = v1::GetPullRequestRequest { task: self.task.clone(), caller_env: git_env() };
        let look = bridge::call!(self.app, reviews.get_pull_request, request);
        self.app.bridge.run(self.scope, look, move |found| match found {
            Err(problem) if asked && problem.kind != ProblemKind::NotFound => {
                outcome.set(Some(Err(problem)))
            }
            _ => {}
        });
    }

    pub(super) fn open_url(&self, url: &str) {
        match open::Target::from_url(url) {
            open::Target::Url(url) => open::url(&self.app.bridge, &url),
            _ => Err(open::UNSAFE_LINK.into()),
        }
        .unwrap_or_else(|why| self.refuse(&why));
    }
}
