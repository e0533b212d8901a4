//! The dialog that a blocked agent shows, as a question that can be answered from elsewhere.

use std::time::{Duration, Instant};

use lumbridge_conversation::{Event, Question, QuestionKind};
use serde::{Deserialize, Serialize};

use super::Tracker;
use crate::evidence::{Offered, StatusState};
use crate::manifest::{DialogKind, Shows};

/// A dialog that is still there this long after its answer is listed again, with no choices.
const ANSWER_TAKES: Duration = Duration::from_secs(5);
const MAX_ASK_CHARS: usize = 2000;

/// What a hook says that the agent is about to ask.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ask {
    kind: DialogKind,
    title: String,
    detail: String,
}

impl Ask {
    pub fn new(kind: DialogKind, title: &str, detail: &str) -> Self {
        let [title, detail] =
            [title, detail].map(|text| text.chars().take(MAX_ASK_CHARS).collect());
        Self { kind, title, detail }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Dialog {
    pub question: Question,
    /// What the screen showed of it. Other words there are another dialog.
    words: Option<String>,
    /// Nothing more is typed into it from here. Either no rule finds it, or a key has gone to it
    /// already: if the agent has yet to read that key, another would answer the next dialog.
    pub left_to_user: bool,
    pub answered: bool,
    #[serde(skip)]
    pub answered_at: Option<Instant>,
}

/// The screen still shows a dialog that another source has said is over.
#[derive(Default)]
pub(super) struct Closed {
    since: Option<Instant>,
}

impl Tracker {
    /// For evidence that may be ahead of the screen.
    pub(super) fn close_dialog(&mut self) {
        if self.memory.dialog.is_some() && self.sight.shows.and_then(Shows::dialog).is_some() {
            self.closed = Some(Closed::default());
        }
        self.settle_dialog();
    }

    /// A dialog that stays is believed in the end: it may be another with the same words.
    pub(super) fn is_screen_behind(&mut self) -> bool {
        let Some(closed) = &mut self.closed else { return false };
        let since = *closed.since.get_or_insert(self.now);
        !self.is_due(since + ANSWER_TAKES)
    }

    fn settle_dialog(&mut self) {
        if let Some(dialog) = self.memory.dialog.take() {
            self.memory.asks.clear();
            self.events.push(Event::Settled(dialog.question.key));
        }
    }

    pub(super) fn keep_dialog(&mut self, blocked: bool) {
        let kind = blocked.then(|| self.dialog_kind());
        let logged_out = kind == Some(DialogKind::Login);
        if std::mem::replace(&mut self.memory.logged_out, logged_out) != logged_out {
            self.events.push(Event::Trouble(logged_out.then(|| self.manifest.logged_out())));
        }
        let Some(kind) = kind else { return self.settle_dialog() };
        let words = self.sight.shows.and_then(Shows::dialog).map(|_| {
            self.sight
                .title
                .split_whitespace()
                .chain(self.sight.detail.split_whitespace())
                .collect()
        });
        let known = self.memory.dialog.as_ref().and_then(|dialog| dialog.words.as_ref());
        let differ = |(known, words): (&String, &String)| {
            known != words && !known.is_empty() && !words.is_empty()
        };
        if known.zip(words.as_ref()).is_some_and(differ) {
            self.settle_dialog();
        }
        let mut dialog = self.memory.dialog.take().unwrap_or_default();
        dialog.words = dialog.words.filter(|known| !known.is_empty() || words.is_none()).or(words);
        if dialog.answered
            && self.is_due(*dialog.answered_at.get_or_insert(self.now) + ANSWER_TAKES)
        {
            (dialog.answered, dialog.answered_at, dialog.left_to_user) = (false, None, true);
            dialog.question.key.clear();
        }
        if !dialog.answered {
            let mut question = self.question(kind, &dialog);
            if question.key.is_empty() {
                self.memory.dialogs += 1;
                question.key = format!("dialog-{}", self.memory.dialogs);
            }
            if question != dialog.question {
                self.events.push(Event::Asked(question.clone()));
                dialog.question = question;
            }
        }
        self.memory.dialog = Some(dialog);
    }

    fn dialog_kind(&self) -> DialogKind {
        let stated = self.stated().and_then(|status| match status.state {
            StatusState::Blocked(kind) => Some(kind),
            _ => None,
        });
        let seen = self.sight.shows.and_then(Shows::dialog);
        let login = seen.filter(|&kind| kind == DialogKind::Login);
        // A title says no more than that the agent needs something.
        let usual = if self.has_rule(Shows::Approval) {
            DialogKind::Approval
        } else {
            DialogKind::Question
        };
        login.or(stated).or(self.memory.asks.first().map(|ask| ask.kind)).or(seen).unwrap_or(usual)
    }

    fn question(&self, kind: DialogKind, dialog: &Dialog) -> Question {
        let ask = self.memory.asks.first().filter(|_| !self.memory.asks_overlap);
        let status = self.stated().map(|status| &status.message);
        let first = |texts: [Option<&String>; 3]| {
            texts.into_iter().flatten().find(|text| !text.is_empty()).cloned()
        };
        // A status words an approval more exactly than the screen does, and a question less.
        let (asked, seen) = (ask.map(|ask| &ask.title), Some(&self.sight.title));
        let mut title = first(if kind == DialogKind::Approval {
            [asked, status, seen]
        } else {
            [asked, seen, status]
        });
        let mut detail = first([Some(&self.sight.detail), ask.map(|ask| &ask.detail), None]);
        if kind == DialogKind::Login {
            let problem = self.manifest.logged_out();
            (title, detail) = (Some(problem.message), problem.hint);
        }
        let mut offered = self.sight.offered.clone();
        // The state can come before the dialog is drawn. The answer's keys wait until it is.
        if dialog.left_to_user {
            offered.clear();
        } else if kind == DialogKind::Approval && dialog.words.is_none() {
            let mut rules = self.terminal.screen.iter();
            offered = rules
                .find(|rule| rule.shows == Shows::Approval)
                .map(Offered::fixed)
                .unwrap_or_default();
        } else if self.sight.shows.is_none() && !dialog.question.key.is_empty() {
            // It is being drawn again.
            return dialog.question.clone();
        }
        Question {
            key: dialog.question.key.clone(),
            kind: if kind == DialogKind::Approval {
                QuestionKind::Approval
            } else {
                QuestionKind::Question
            },
            title: title.unwrap_or_else(|| format!("{} is asking something", self.manifest.label)),
            detail: detail.unwrap_or_default(),
            choices: offered.into_iter().map(|offer| offer.choice).collect(),
            ..Question::default()
        }
    }
}
