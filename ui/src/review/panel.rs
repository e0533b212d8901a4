//! A Review panel's state: one task, followed through the runtime.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use floem::IntoView;
use floem::kurbo::Size;
use floem::reactive::{RwSignal, Scope, SignalGet, SignalUpdate, SignalWith, batch, untrack};
use futures_util::StreamExt;
use lumbridge_api::v1::{self, ReviewScope};
use lumbridge_client::{git_env, watch};
use lumbridge_core::{Problem, ProblemKind};

use super::composer::Composer;
use super::document::Document;
use super::geometry::Geometry;
use super::outbox::Errand;
use super::reader::Reader;
use crate::app::App;
use crate::signal::set_if_changed;
use crate::text::VisibleText;
use crate::theme;

/// From this many columns of code, lines are side by side unless the user has chosen.
const SIDE_BY_SIDE_COLUMNS: f64 = 170.0;

/// A handle on one panel. Disposing of its scope ends the watch.
#[derive(Clone)]
pub struct Review(Rc<Shared>);

impl std::ops::Deref for Review {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

pub struct Shared {
    pub(super) scope: Scope,
    pub(super) app: App,
    pub(super) task: String,
    /// Owns the watch, while the panel is visible.
    watching: Cell<Option<Scope>>,
    is_highlighting: Cell<bool>,
    /// Never borrowed while a signal is set.
    pub(super) reader: RefCell<Reader>,
    /// Notifies when the reader has changed.
    pub(super) drawing: RwSignal<()>,
    /// `None` until the first has come.
    pub(super) document: RwSignal<Option<Arc<Document>>>,
    /// Why there is no review.
    pub(super) trouble: RwSignal<Option<Problem>>,
    pub(super) compared: RwSignal<ReviewScope>,
    /// These two are `None` while the panel's width decides.
    pub(super) side_by_side: RwSignal<Option<bool>>,
    pub(super) lists_files: RwSignal<Option<bool>>,
    pub(super) size: RwSignal<Size>,
    pub(super) sheet_size: RwSignal<Size>,
    pub(super) is_focused: RwSignal<bool>,
    pub(super) composer: Composer,
    /// Calls that wait for the one under way.
    pub(super) outbox: RefCell<VecDeque<Errand>>,
    /// What the call under way is doing.
    pub(super) busy: RwSignal<Option<&'static str>>,
    /// What the last call did, or why it failed.
    pub(super) outcome: RwSignal<Option<Result<String, Problem>>>,
    pub(super) asked_gh_at: Cell<Option<Instant>>,
}

impl Review {
    pub fn new(scope: Scope, app: App, task: String) -> Self {
        let review = Self(Rc::new(Shared {
            scope,
            app,
            task,
            watching: Cell::default(),
            is_highlighting: Cell::default(),
            reader: RefCell::default(),
            drawing: scope.create_rw_signal(()),
            document: scope.create_rw_signal(None),
            trouble: scope.create_rw_signal(None),
            compared: scope.create_rw_signal(ReviewScope::All),
            side_by_side: scope.create_rw_signal(None),
            lists_files: scope.create_rw_signal(None),
            size: scope.create_rw_signal(Size::ZERO),
            sheet_size: scope.create_rw_signal(Size::ZERO),
            is_focused: scope.create_rw_signal(false),
            composer: Composer::new(scope),
            outbox: RefCell::default(),
            busy: scope.create_rw_signal(None),
            outcome: scope.create_rw_signal(None),
            asked_gh_at: Cell::default(),
        }));
        let own = review.clone();
        scope.create_effect(move |_| {
            let (size, chosen) = (own.sheet_size.get(), own.side_by_side.get());
            let mut geometry = Geometry::new(theme::current(), size);
            geometry.side_by_side =
                chosen.unwrap_or(size.width >= SIDE_BY_SIDE_COLUMNS * geometry.advance);
            untrack(|| own.change(|reader| reader.fit(geometry)));
        });
        review
    }

    pub fn view(&self) -> impl IntoView + use<> {
        super::view::view(self)
    }

    /// A hidden panel does not follow its task.
    pub fn set_standing(&self, visible: bool, focused: bool) {
        if visible != self.watching.get().is_some() {
            self.watch(visible);
        }
        set_if_changed(self.is_focused, focused);
        self.composer.show_cursor(focused);
        if focused {
            self.look_at_pull_request(false);
        }
    }

    pub fn visible_text(&self) -> VisibleText {
        self.drawing.try_with(|_| ());
        if let Some((cause, step)) = self.explanation() {
            return VisibleText { lines: vec![cause, step], cursor: None };
        }
        let reader = self.reader.borrow();
        let visible = reader.visible();
        let cursor = visible.contains(&reader.cursor).then(|| (reader.cursor - visible.start, 0));
        let mut lines: Vec<_> =
            reader.rows[visible].iter().map(|row| reader.describe(row)).collect();
        lines.resize(lines.len().max(1), String::new());
        VisibleText { lines, cursor }
    }

    /// Tracked. Before the first review it sees an empty one.
    pub(super) fn with<T>(&self, read: impl FnOnce(&v1::Review) -> T) -> T {
        read(&self.document.try_get().flatten().unwrap_or_default().review)
    }

    /// Tracked.
    pub(super) fn read<T>(&self, read: impl FnOnce(&Reader) -> T) -> T {
        self.drawing.try_with(|_| ());
        read(&self.reader.borrow())
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut Reader)) {
        change(&mut self.reader.borrow_mut());
        self.drawing.try_update(|_| ());
        self.highlight();
    }

    /// Why there are no rows, and what to do about it.
    pub(super) fn explanation(&self) -> Option<(String, String)> {
        if let Some(problem) = self.trouble.try_get().flatten() {
            return Some((problem.message, problem.hint.unwrap_or_default()));
        }
        let Some(document) = self.document.try_get().flatten() else {
            return Some(("Reading the changes…".into(), String::new()));
        };
        let review = &document.review;
        let (cause, step) = match review.scope() {
            _ if review.head.is_empty() => ("The changes cannot be read", &review.warning[..]),
            _ if !review.files.is_empty() => return None,
            ReviewScope::Uncommitted if review.ahead > 0 => {
                ("Everything is committed", "Press A to see all of the task's changes.")
            }
            _ => ("No changes yet", "What is edited in this task will show here."),
        };
        Some((cause.into(), step.into()))
    }

    /// Ends the watch, and if `again`, begins a new one.
    pub(super) fn watch(&self, again: bool) {
        self.watching.take().into_iter().for_each(|scope| scope.dispose());
        if !again {
            return;
        }
        let (task, scope) = (self.task.clone(), self.compared.get_untracked().into());
        let request =
            v1::GetReviewRequest { task, scope, paths: Vec::new(), caller_env: git_env() };
        let reviews = watch::follow(self.app.bridge.client(), move |api| {
            let request = request.clone();
            async move { api.reviews().watch(request).await }
        });
        let mut before = self.reader.borrow().document.clone();
        let documents = reviews.map(move |review| {
            before = Arc::new(Document::new(review?.after(&before.review), &before));
            Ok::<_, Problem>(before.clone())
        });
        let (scope, own) = (self.scope.create_child(), self.clone());
        self.watching.set(Some(scope));
        self.app.bridge.follow(scope, documents, move |document| match document {
            Ok(document) => {
                let is_first = own.document.with_untracked(Option::is_none);
                batch(|| {
                    own.change(|reader| reader.show(document.clone()));
                    own.document.set(Some(document));
                    set_if_changed(own.trouble, None);
                });
                if is_first {
                    own.look_at_pull_request(false);
                }
            }
            // The window says so, and the last review stays, dimmed.
            Err(problem) if problem.kind == ProblemKind::Unreachable => {}
            Err(problem)
                if problem.kind == ProblemKind::HostAway
                    && own.document.with_untracked(Option::is_some) => {}
            Err(problem) => own.trouble.set(Some(problem)),
        });
    }

    /// Colours the hunks in view, one at a time, off the window's thread.
    fn highlight(&self) {
        let plain = {
            let reader = self.reader.borrow();
            let shown = reader.rows[reader.visible()].iter();
            let mut shown = shown.filter_map(|row| Some(reader.code(row.file, row.hunk()?)));
            shown.find(|code| code.tokens.get().is_none()).cloned()
        };
        let Some(code) = plain.filter(|_| !self.is_highlighting.replace(true)) else { return };
        let work = async move {
            let colored = code.clone();
            // A grammar that panics costs only its colours.
            if tokio::task::spawn_blocking(move || colored.highlight()).await.is_err() {
                let _ = code.tokens.set(Vec::new());
            }
        };
        let own = self.clone();
        self.app.bridge.run(self.scope, work, move |()| {
            own.is_highlighting.set(false);
            own.change(|_| ());
        });
    }
}
