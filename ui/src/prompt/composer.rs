//! One conversation's prompt editor: its draft, its history, and sending it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use floem::action::exec_after;
use floem::reactive::{
    Memo, RwSignal, Scope, SignalGet, SignalUpdate, SignalWith, batch, create_effect, create_memo,
    untrack,
};
use lumbridge_api::v1::answer_waiting_request::Answer;
use lumbridge_api::v1::{self, PromptContent};
use lumbridge_client::request_id;
use lumbridge_core::{Problem, ProblemKind};
use tokio::sync::oneshot;

use super::suggest::Suggestions;
use super::{Ask, WRITING};
use crate::app::{App, Link};
use crate::bridge::call;
use crate::signal::set_if_changed;
use crate::widgets::{Icon, TextField};

/// A draft is saved at most this often, and so a crash loses no more than this.
const SAVE_PAUSE: Duration = Duration::from_millis(250);

/// It lives as long as the window.
#[derive(Clone, Copy)]
pub struct Composer(&'static State);

impl PartialEq for Composer {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl std::ops::Deref for Composer {
    type Target = State;

    fn deref(&self) -> &State {
        self.0
    }
}

pub struct State {
    pub(super) app: App,
    pub(super) scope: Scope,
    pub id: String,
    pub agent: Memo<Rc<v1::Conversation>>,
    pub ask: Memo<Option<Ask>>,
    /// Its panel is selected, and its keys are not a terminal's.
    pub has_keys: Memo<bool>,
    pub field: TextField,
    pub attachments: RwSignal<Vec<v1::PromptAttachment>>,
    /// How many files are on their way to the runtime.
    pub(super) uploading: RwSignal<usize>,
    /// The queued attempt that the keys are on.
    pub chosen: RwSignal<Option<String>>,
    /// The queued attempt in the editor, and the draft that has made room for it.
    pub(super) editing: RwSignal<Option<(String, PromptContent)>>,
    pub suggestions: Suggestions,
    /// Newest first.
    history: RefCell<Vec<String>>,
    /// Which of the history is in the editor.
    recalled: Cell<Option<usize>>,
    /// The draft that the runtime has. Nothing until it has said.
    saved: RefCell<Option<PromptContent>>,
    is_save_due: Cell<bool>,
    /// A prompt whose answer was lost. Sending the same again repeats its request.
    unsure: RefCell<Option<(String, PromptContent)>>,
    /// Ends when the last call has.
    last_call: Cell<Option<oneshot::Receiver<()>>>,
}

impl Composer {
    pub(super) fn new(app: App, scope: Scope, id: String) -> Self {
        let (own, mine) = (id.clone(), id.clone());
        let agent = create_memo(move |_| {
            let find =
                |all: &Rc<Vec<v1::Conversation>>| all.iter().find(|it| it.id == own).cloned();
            Rc::new(app.lists.conversations.with(find).unwrap_or_default())
        });
        let has_keys = create_memo(move |_| {
            let selected = app.selected_summary().and_then(|summary| summary.agent);
            let is_writing = WRITING.with(SignalGet::get).as_ref() == Some(&mine);
            selected.is_some_and(|it| it.id == mine && (it.chat || is_writing))
        });
        let field = TextField::lines(scope);
        let composer = Self(Box::leak(Box::new(State {
            app,
            scope,
            id,
            agent,
            ask: create_memo(move |_| Ask::of(&agent.get())),
            has_keys,
            field,
            attachments: RwSignal::new(Vec::new()),
            uploading: RwSignal::new(0),
            chosen: RwSignal::new(None),
            editing: RwSignal::new(None),
            suggestions: Suggestions::new(app, scope, field, agent),
            history: RefCell::default(),
            recalled: Cell::default(),
            saved: RefCell::default(),
            is_save_due: Cell::default(),
            unsure: RefCell::default(),
            last_call: Cell::default(),
        })));
        create_effect(move |_| {
            let is_typing = has_keys.get() && composer.chosen.with(Option::is_none);
            field.set_active(is_typing && app.window_focused.get() && !app.has_overlay());
        });
        create_effect(move |_| {
            let agent = agent.get();
            let is_gone = |id: &String| agent.queue.iter().all(|attempt| attempt.id != *id);
            if composer.chosen.get_untracked().as_ref().is_some_and(is_gone) {
                composer.chosen.set(None);
            }
        });
        create_effect(move |_| {
            composer.content();
            if app.link.get() == Link::Live && !composer.is_save_due.replace(true) {
                let pause =
                    if composer.saved.borrow().is_some() { SAVE_PAUSE } else { Duration::ZERO };
                exec_after(pause, move |_| composer.keep_draft());
            }
        });
        composer
    }

    /// A runtime that is on its way back is waited for: a request with an id is safe to hold.
    pub(super) fn can_call(self) -> bool {
        matches!(self.app.link.get_untracked(), Link::Reconnecting { .. })
            || self.app.require_link()
    }

    /// Calls happen in the order that they are made, so a late save cannot bring back a sent draft.
    pub(super) fn in_turn<T: Send + 'static>(
        self,
        call: impl Future<Output = Result<T, Problem>> + Send + 'static,
        done: impl FnOnce(Result<T, Problem>) + 'static,
    ) {
        let (ending, ended) = oneshot::channel();
        let before = self.last_call.replace(Some(ended));
        let work = async move {
            let _ending = ending;
            if let Some(before) = before {
                let _ = before.await;
            }
            call.await
        };
        self.app.bridge.run(self.scope, work, done);
    }

    /// Tracked.
    pub(super) fn content(self) -> PromptContent {
        PromptContent { text: self.field.text(), attachments: self.attachments.get() }
    }

    pub(super) fn set_content(self, content: PromptContent) {
        self.recalled.set(None);
        self.field.set_text(&content.text);
        self.attachments.set(content.attachments);
    }

    /// Puts text back ahead of whatever has been typed since.
    pub(super) fn put_back(self, mut content: PromptContent) {
        let since = untrack(|| self.content());
        content.text = crate::text::joined([&content.text, &since.text], "\n");
        content.attachments.extend(since.attachments);
        self.set_content(content);
    }

    /// Loads the draft the first time, and from then on saves it.
    fn keep_draft(self) {
        let (app, conversation) = (self.app, self.id.clone());
        if self.saved.borrow().is_none() {
            let load = call!(app, prompts.get_draft, v1::GetDraftRequest { conversation });
            return self.in_turn(load, move |loaded| {
                self.is_save_due.set(false);
                let Ok(v1::GetDraftResponse { draft, history }) = loaded else { return };
                self.history.replace(history);
                let draft = draft.unwrap_or_default();
                self.saved.replace(Some(draft.clone()));
                // Putting nothing back would still move the cursor in what has been typed since.
                if draft == Default::default() { self.keep_draft() } else { self.put_back(draft) }
            });
        }
        self.is_save_due.set(false);
        let draft =
            untrack(|| self.editing.get().map_or_else(|| self.content(), |(_, draft)| draft));
        if self.saved.replace(Some(draft.clone())).as_ref() != Some(&draft) {
            let request = v1::SaveDraftRequest { conversation, draft: Some(draft) };
            self.in_turn(call!(app, prompts.save_draft, request), move |saved| {
                if let Err(problem) = saved {
                    // Unlike any draft, so that the next chance saves it.
                    self.saved.replace(Some(PromptContent {
                        text: "\0".into(),
                        attachments: Vec::new(),
                    }));
                    if problem.kind != ProblemKind::Unreachable {
                        app.report(&problem);
                    }
                }
            });
        }
    }

    pub fn take_keys(self) {
        if !self.agent.get_untracked().chat {
            WRITING.with(|&writing| set_if_changed(writing, Some(self.id.clone())));
        }
    }

    /// Tracked.
    pub fn placeholder(self) -> String {
        let agent = self.agent.get();
        let key = self.app.shortcut(crate::actions::Action::InPrompt(super::PromptAction::Write));
        match agent.state() {
            _ if self.ask.with(|ask| ask.as_ref().is_some_and(|ask| ask.takes_text)) => {
                "Answer".into()
            }
            _ if !agent.chat && !self.has_keys.get() => {
                crate::text::joined(["Queue a prompt", &key], "  ·  ")
            }
            v1::AgentState::Ended => "Queue a prompt for when it resumes".into(),
            v1::AgentState::Working | v1::AgentState::Blocked => "Queue the next prompt".into(),
            _ if agent.commands.is_empty() => "Prompt, with @ for files".into(),
            _ => "Prompt, with @ for files and / for commands".into(),
        }
    }

    /// What Enter does: sends the prompt, saves the edit, or answers a question that takes text.
    pub fn submit(self) {
        let (app, content) = (self.app, untrack(|| self.content()));
        if self.uploading.get_untracked() > 0 {
            return app.remark("A file is still being attached");
        } else if content.text.trim().is_empty() && content.attachments.is_empty()
            || !self.can_call()
        {
            return;
        } else if let Some((attempt, draft)) = self.editing.get_untracked() {
            return self.save_edit(attempt, content, draft);
        }
        self.set_content(PromptContent::default());
        if let Some(ask) = self.ask.get_untracked().filter(|ask| ask.takes_text) {
            self.attachments.set(content.attachments);
            return self.answer(&ask, Answer::Text(content.text));
        }
        let repeated = self.unsure.take().filter(|(_, unsure)| *unsure == content);
        let id = repeated.map_or_else(request_id, |(id, _)| id);
        let request = v1::SendPromptRequest {
            request_id: id.clone(),
            conversation: self.id.clone(),
            content: Some(content.clone()),
            clear_draft: true,
        };
        self.history.borrow_mut().insert(0, content.text.clone());
        self.in_turn(call!(app, prompts.send, request), move |sent| {
            if let Err(problem) = sent {
                self.unsure.replace(Some((id, content.clone())));
                self.put_back(content);
                app.report(&problem);
            }
        });
    }

    pub fn answer(self, ask: &Ask, answer: Answer) {
        let (app, item) = (self.app, ask.id.clone());
        let request = v1::AnswerWaitingRequest {
            request_id: request_id(),
            item,
            answer: Some(answer.clone()),
        };
        if self.can_call() {
            self.in_turn(call!(app, waiting.answer, request), move |answered| {
                let Err(problem) = answered else { return };
                if let Answer::Text(text) = answer {
                    self.put_back(PromptContent { text, attachments: Vec::new() });
                }
                app.report(&problem);
            });
        }
    }

    /// Opens all that a question says, which a band has no room for.
    pub fn show_whole(self, ask: &Ask) {
        use crate::form::{self, Content, Control, Field};
        let lines = [ask.title.as_str()].into_iter().chain(ask.lines());
        let lines = lines.map(crate::widgets::Text::verbatim).collect();
        let title = if ask.icon == Icon::Alert { "What the agent asks to do" } else { "Details" };
        let fields = || vec![Field::new("Details", Control::listing(lines))];
        form::open(|_| Content::new(title, fields(), "Close", |form| form.close()));
    }

    /// Goes through earlier prompts, unless that would replace something typed. Returns whether it did.
    pub(super) fn recall(self, older: bool) -> bool {
        let (history, text) = (self.history.borrow().clone(), untrack(|| self.field.text()));
        let at = self.recalled.get().filter(|&at| history.get(at) == Some(&text));
        let to = match (at, older) {
            (None, true) if text.is_empty() => Some(0),
            (None, _) => return false,
            (Some(at), true) => Some(at + 1),
            (Some(at), false) => at.checked_sub(1),
        };
        let Some(text) = to.map_or(Some(""), |to| history.get(to).map(String::as_str)) else {
            return false;
        };
        self.recalled.set(to);
        batch(|| {
            self.field.set_text(text);
            self.suggestions.dismiss();
        });
        true
    }
}
