//! Writes comments and commit messages, and hands them over.

use floem::reactive::SignalGet;
use lumbridge_api::v1;
use lumbridge_api::v1::change_review_comment_request::Change;
use lumbridge_client::git_env;
use lumbridge_core::text::count;

use super::Review;
use super::composer::Subject;
use super::outbox::call;
use super::reader::Item;
use crate::signal::set_if_changed;

impl Review {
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
        let (kept, again) = (text.clone(), subject.clone());
        let give_back = move |is_done: bool| {
            if !is_done && field.text().is_empty() {
                // Enter tries again, unless the user has gone on to write something else.
                if composer.field().is_none() {
                    composer.turn_to(again.is_none(), again);
                }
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
                // A commit that did arrive has moved the head, so a retry is known by its message.
                let expected_head = self.with(|review| review.head.clone());
                let call = call!(
                    self,
                    commit,
                    CommitChangesRequest {
                        message: text.clone(),
                        all: false,
                        expected_head,
                        caller_env: git_env()
                    },
                    text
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
}
