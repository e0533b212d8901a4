//! The commit message and the comment that are being written. Each stays until it is accepted.

use floem::reactive::{RwSignal, Scope, SignalGet, SignalUpdate};
use lumbridge_api::v1;

use crate::widgets::TextField;

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// A new comment, with all but its text.
    Line(v1::AddReviewCommentRequest),
    /// The comment with this id.
    Comment(String),
}

#[derive(Clone, Copy)]
pub struct Composer {
    pub message: TextField,
    pub comment: TextField,
    /// Whether keys go to the commit message, when no comment is being written.
    pub is_in_message: RwSignal<bool>,
    pub subject: RwSignal<Option<Subject>>,
}

impl Composer {
    pub fn new(scope: Scope) -> Self {
        let composer = Self {
            message: TextField::lines(scope),
            comment: TextField::lines(scope),
            is_in_message: scope.create_rw_signal(false),
            subject: scope.create_rw_signal(None),
        };
        composer.show_cursor(false);
        composer
    }

    /// The field that has the keys, with its name. Tracked.
    pub fn field(&self) -> Option<(&'static str, TextField)> {
        match self.subject.try_get()? {
            Some(_) => Some(("Comment", self.comment)),
            None => self.is_in_message.get().then_some(("Commit message", self.message)),
        }
    }

    pub fn show_cursor(&self, is_focused: bool) {
        let is_commenting = self.subject.get_untracked().is_some();
        self.comment.set_active(is_focused && is_commenting);
        self.message.set_active(is_focused && !is_commenting && self.is_in_message.get_untracked());
    }

    /// With neither, the keys go back to the changes.
    pub fn turn_to(&self, message: bool, subject: Option<Subject>) {
        // An edit that is left is no draft of the next comment.
        if matches!(self.subject.get_untracked(), Some(Subject::Comment(_))) {
            self.comment.set_text("");
        }
        self.is_in_message.set(message);
        self.subject.set(subject);
        self.show_cursor(true);
    }
}
