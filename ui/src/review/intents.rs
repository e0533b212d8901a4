//! The panel's calls to the runtime. They go one at a time, in the order that they were asked for.

use std::pin::Pin;
use std::time::{Duration, Instant};

use floem::reactive::{SignalGet, SignalUpdate};
use lumbridge_api::v1::change_review_comment_request::Change;
use lumbridge_api::v1::{self, ReviewProgress};
use lumbridge_client::{git_env, request_id};
use lumbridge_core::text::count;
use lumbridge_core::{Problem, ProblemKind};

use super::Review;
use super::composer::Subject;
use super::reader::{Item, Row};
use crate::app::{Launch, set_if_changed};
use crate::bridge;
use crate::dialog::{self, Confirmation, Preview, Question};
use crate::open::{self, Place};

/// With this many calls waiting, more are refused.
const BACKLOG: usize = 64;
/// Coming back to the panel asks gh no more often than this.
const GH_PAUSE: Duration = Duration::from_secs(30);

pub struct Job {
    doing: &'static str,
    /// Gives what to tell the user, if anything.
    call: Pin<Box<dyn Future<Output = Result<String, Problem>> + Send>>,
    after: Box<dyn FnOnce(bool)>,
}

/// A call of the Reviews service for this panel's task, as a future of its own.
macro_rules! call {
    ($review:expr, $method:ident, $request:ident { $($field:tt)* }) => {{
        let request = v1::$request { request_id: request_id(), task: $review.task.clone(), $($field)* };
        bridge::call!($review.app, reviews.$method, request)
    }};
}

impl Review {
    fn ask<T>(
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
        self.outbox.borrow_mut().push_back(Job { doing, call, after: Box::new(after) });
        if self.busy.get_untracked().is_none() {
            self.outcome.set(None);
            self.run_next();
        }
    }

    fn run_next(&self) {
        let job = self.outbox.borrow_mut().pop_front();
        self.busy.set(job.as_ref().map(|job| job.doing));
        let Some(Job { call, after, .. }) = job else { return };
        let own = self.clone();
        self.app.bridge.run(self.scope, call, move |outcome| {
            after(outcome.is_ok());
            if outcome.is_err() {
                // What was asked for next counted on this.
                own.outbox.take().into_iter().for_each(|job| (job.after)(false));
            }
            own.outcome.set(Some(outcome).filter(|outcome| outcome != &Ok(String::new())));
            own.run_next();
        });
    }

    fn refuse(&self, why: &str) {
        self.outcome.set(Some(Err(Problem::refused(why))));
    }

    fn confirm(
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

    /// The row at the cursor and its file.
    fn here(&self) -> Option<(Row, v1::ReviewFile)> {
        let reader = self.reader.borrow();
        reader.row().map(|row| (row, reader.file(row.file).clone()))
    }

    /// The hunk at the cursor, or else its file, with how far it has come.
    fn chosen(&self) -> Option<(v1::ReviewSelection, ReviewProgress)> {
        let (row, file) = self.here()?;
        let progress = row.hunk().map_or(file.progress(), |hunk| file.hunks[hunk].progress());
        let hunks = row.hunk().map(|hunk| hunk as u32 + 1).into_iter().collect();
        Some((v1::ReviewSelection { path: file.path, hunks, version: file.version }, progress))
    }

    pub(super) fn mark_viewed(&self) {
        let Some((row, file)) = self.here().filter(|(_, file)| !file.version.is_empty()) else {
            return;
        };
        let viewed = !self.reader.borrow().is_viewed(&file);
        self.change(|reader| {
            reader.set_viewed(&file, Some(viewed));
            let mut later = (row.file..reader.document.review.files.len()).filter(|_| viewed);
            let next = later.find(|index| !reader.is_viewed(reader.file(*index)));
            reader.jump(reader.header_of(next.unwrap_or(row.file)));
        });
        let (path, version) = (file.path.clone(), file.version.clone());
        let files = vec![v1::ReviewSelection { path, version, hunks: Vec::new() }];
        let (call, own) = (
            call!(self, mark_viewed, MarkViewedRequest { files, viewed, caller_env: git_env() }),
            self.clone(),
        );
        self.ask(
            "",
            call,
            |_| String::new(),
            move |is_done| {
                if !is_done {
                    own.change(|reader| reader.set_viewed(&file, None));
                }
            },
        );
    }

    pub(super) fn is_all_staged(&self) -> bool {
        let is_ready = |file: &v1::ReviewFile| {
            matches!(file.progress(), ReviewProgress::Staged | ReviewProgress::Committed)
        };
        self.with(|review| review.staged_files > 0 && review.files.iter().all(is_ready))
    }

    pub(super) fn stage(&self, everything: bool) {
        let (selection, staged) = match self.chosen() {
            Some(_) if everything => (v1::ReviewSelection::default(), !self.is_all_staged()),
            Some((_, ReviewProgress::Committed)) => {
                return self.refuse("that is committed already");
            }
            Some((selection, progress)) => (selection, progress != ReviewProgress::Staged),
            None => return,
        };
        let (scope, changes) = (self.with(|review| review.scope), vec![selection]);
        let call = call!(
            self,
            stage,
            StageChangesRequest { scope, changes, staged, caller_env: git_env() }
        );
        self.ask("", call, |_| String::new(), drop);
    }

    pub(super) fn discard(&self) {
        let Some(((row, file), (selection, progress))) = self.here().zip(self.chosen()) else {
            return;
        };
        if let Item::Comment(index) = row.item {
            let comment = self.with(|review| review.comments[index].clone());
            return self.confirm(
                "Remove this comment?".into(),
                comment.text,
                "Remove",
                move |own| {
                    let (comment, change) = (comment.id.clone(), Some(Change::Remove(true)));
                    own.ask(
                        "",
                        call!(own, change_comment, ChangeReviewCommentRequest { comment, change }),
                        |_| String::new(),
                        drop,
                    );
                },
            );
        }
        let name = super::document::name_and_folder(&file.path).0;
        let what = if selection.hunks.is_empty() { "the changes to" } else { "this hunk of" };
        let body = match progress {
            ReviewProgress::Committed => "The commits stay, and the file goes back. Z undoes this.",
            _ => "They are saved first, and Z brings them back.",
        };
        let scope = self.with(|review| review.scope);
        self.confirm(format!("Discard {what} {name}?"), body.into(), "Discard", move |own| {
            let changes = vec![selection.clone()];
            let call = call!(
                own,
                discard,
                DiscardChangesRequest { scope, changes, caller_env: git_env() }
            );
            own.ask("Discarding…", call, |discard| format!("Discarded {}.", discard.summary), drop);
        });
    }

    pub(super) fn undo_discard(&self) {
        let call = call!(
            self,
            undo_discard,
            UndoDiscardRequest { discard: String::new(), caller_env: git_env() }
        );
        self.ask(
            "Bringing it back…",
            call,
            |discard| format!("Brought back {}.", discard.summary),
            drop,
        );
    }

    pub(super) fn begin_comment(&self) {
        let Some((row, file)) = self.here() else { return };
        let subject = self.read(|reader| match row.item {
            Item::Comment(index) => {
                let comment = &reader.document.review.comments[index];
                Some((Subject::Comment(comment.id.clone()), Some(comment.text.clone())))
            }
            _ => {
                let (on_old_side, line) = reader.line(row)?.1.place();
                let (scope, seen) = (
                    reader.document.review.scope,
                    reader.raw_line(row).map(|line| line.to_vec().into()),
                );
                let place = v1::AddReviewCommentRequest {
                    scope,
                    path: file.path,
                    line,
                    on_old_side,
                    seen,
                    ..Default::default()
                };
                Some((Subject::Line(place), None))
            }
        });
        let Some((subject, text)) = subject else {
            return self.refuse("choose a line to comment on");
        };
        set_if_changed(self.outcome, None);
        self.composer.turn_to(false, Some(subject));
        text.inspect(|text| self.composer.comment.set_text(text));
    }

    pub(super) fn begin_commit(&self) {
        self.composer.turn_to(true, None);
    }

    /// Accepts the comment that is being written, or else the commit message.
    pub(super) fn submit(&self) {
        let (composer, subject) = (self.composer, self.composer.subject.get_untracked());
        let field = if subject.is_some() { composer.comment } else { composer.message };
        let text = field.text();
        if text.trim().is_empty() {
            return composer.turn_to(subject.is_none(), subject);
        }
        composer.turn_to(false, None);
        field.set_text("");
        let kept = text.clone();
        let give_back = move |is_done: bool| {
            if !is_done && field.text().is_empty() {
                field.set_text(&kept);
            }
        };
        match subject {
            Some(Subject::Line(place)) => {
                let call = call!(
                    self,
                    add_comment,
                    AddReviewCommentRequest { text, caller_env: git_env(), ..place }
                );
                self.ask("", call, |_| String::new(), give_back);
            }
            Some(Subject::Comment(comment)) => {
                let change = Some(Change::Text(text));
                self.ask(
                    "",
                    call!(self, change_comment, ChangeReviewCommentRequest { comment, change }),
                    |_| String::new(),
                    give_back,
                );
            }
            None => {
                let call = call!(
                    self,
                    commit,
                    CommitChangesRequest { message: text, all: false, caller_env: git_env() }
                );
                let words = |made: v1::CommitChangesResponse| {
                    format!("Committed {:.7}: {}", made.commit, made.subject)
                };
                self.ask("Committing…", call, words, give_back);
            }
        }
    }

    pub(super) fn unsent_comments(&self) -> usize {
        self.with(|review| {
            review.comments.iter().filter(|comment| comment.sent_at.is_none()).count()
        })
    }

    pub(super) fn send_comments(&self) {
        let comments = match self.unsent_comments() {
            0 => return self.refuse("there are no comments that have not been sent"),
            unsent => count(unsent, "comment"),
        };
        let body = "They go as one prompt, with their files and lines.".into();
        self.confirm(format!("Send {comments} to the agent?"), body, "Send", |own| {
            let call = call!(
                own,
                send_comments,
                SendReviewCommentsRequest { conversation: String::new(), caller_env: git_env() }
            );
            let words = |sent: v1::SendReviewCommentsResponse| {
                format!(
                    "Sent {}. {}",
                    count(sent.comments as usize, "comment"),
                    crate::widgets::sentence(&sent.held)
                )
            };
            own.ask("Sending…", call, words, drop);
        });
    }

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
        self.confirm(format!("Push {branch}?"), body, "Push", |own| {
            let (call, after) = (
                call!(own, push, PushBranchRequest { force: false, caller_env: git_env() }),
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
                dialog::ask(
                    Question { title, answer: name, problem: None, accept: "Open" },
                    move |title| {
                        if own.busy.try_get_untracked().is_some() {
                            let call = call!(
                                own,
                                open_pull_request,
                                OpenPullRequestRequest {
                                    title,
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

    pub(super) fn edit_file(&self) {
        let Some((row, file)) = self.here() else { return };
        let Some(name) =
            str::from_utf8(&file.path).ok().filter(|_| file.change() != v1::ReviewChange::Deleted)
        else {
            return self.refuse("the file is deleted, or its name is not UTF-8");
        };
        let line = self.read(|reader| reader.line(row).map(|(_, line)| line.new));
        let line = line.or(file.hunks.get(row.hunk().unwrap_or(0)).map(|hunk| hunk.new_start));
        let (app, folder) = (self.app, self.with(|review| review.path.clone()));
        let place = Place { path: format!("{folder}/{name}"), line, column: None };
        let run = move |command, folder| {
            app.launch(Launch { command, folder, is_editor: true, ..Launch::default() })
        };
        open::edit(&app.bridge, &place, folder, Some(std::rc::Rc::new(run)))
            .unwrap_or_else(|why| self.refuse(&why));
    }
}
