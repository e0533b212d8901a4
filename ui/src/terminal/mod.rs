//! A terminal panel's work area: one session's screen and history, and the input to it. Parses no
//! escape sequence.

mod connection;
mod copy;
mod count;
mod draw;
mod find;
mod grid;
mod model;
mod navigate;
mod overlays;
mod pointer;
mod state;
mod typing;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use floem::IntoView;
use floem::reactive::{RwSignal, Scope, SignalGet, SignalUpdate, SignalWith};
pub use grid::size_for;
use lumbridge_client::attachment::{Attachment, Link};
use lumbridge_screen::mouse;
use model::{Position, Selection};
use state::{State, Status};

use crate::bridge::Bridge;
use crate::clipboard::Which;
use crate::hosts::OnHost;
use crate::surface_action::SurfaceAction;
use crate::text::VisibleText;
use crate::widgets::TextField;

const NOTICE_TIME: Duration = Duration::from_secs(3);

/// A handle on one panel's terminal. Disposing of its scope detaches from the session.
#[derive(Clone)]
pub struct Terminal(Rc<Shared>);

struct Shared {
    scope: Scope,
    bridge: Bridge,
    session: String,
    /// In a signal so that the scope owns it. Opened when the panel is first visible.
    attachment: RwSignal<Option<Arc<Attachment>>>,
    /// Never borrowed while a signal is set: effects run at once, and may read it.
    state: RefCell<State>,
    status: RwSignal<Status>,
    /// Notifies when what is drawn has changed.
    drawing: RwSignal<()>,
    query: TextField,
    /// Where its paths and links lead.
    host: Box<dyn Fn() -> OnHost>,
}

impl Terminal {
    pub fn new(
        scope: Scope,
        bridge: &Bridge,
        session_id: String,
        host: impl Fn() -> OnHost + 'static,
    ) -> Self {
        let terminal = Self(Rc::new(Shared {
            scope,
            bridge: bridge.clone(),
            session: session_id,
            attachment: scope.create_rw_signal(None),
            state: RefCell::default(),
            status: scope.create_rw_signal(Status::default()),
            drawing: scope.create_rw_signal(()),
            query: TextField::new(scope),
            host: Box::new(host),
        }));
        terminal.follow_theme();
        terminal.follow_query();
        terminal
    }

    pub fn view(&self) -> impl IntoView + use<> {
        overlays::view(self)
    }

    pub fn perform(&self, action: SurfaceAction) {
        let page = self.read(|state| state.viewport.height().saturating_sub(1).max(1) as isize);
        let (finding, selected) =
            self.read(|state| (state.find.is_some(), state.selection.is_some()));
        match action {
            SurfaceAction::Copy if finding && !selected => self.0.query.copy(),
            SurfaceAction::Copy => self.copy(Which::Clipboard),
            SurfaceAction::Paste if finding => self.0.query.paste(),
            SurfaceAction::Paste => self.paste_from(Which::Clipboard),
            SurfaceAction::PastePrimary => self.paste_from(Which::Primary),
            SurfaceAction::SelectAll => self.change(|state| {
                state.selection = Some(Selection::all(state.viewport.transcript()));
            }),
            SurfaceAction::Find => self.open_find(),
            SurfaceAction::FindNext => self.step_find(true),
            SurfaceAction::FindPrevious => self.step_find(false),
            SurfaceAction::ScrollLineUp => self.scroll_by(-1),
            SurfaceAction::ScrollLineDown => self.scroll_by(1),
            SurfaceAction::ScrollPageUp => self.scroll_by(-page),
            SurfaceAction::ScrollPageDown => self.scroll_by(page),
            SurfaceAction::ScrollToTop => self.scroll_to(Some(Position::default())),
            SurfaceAction::ScrollToBottom => self.scroll_to(None),
            SurfaceAction::PreviousPrompt => self.jump_to_prompt(true),
            SurfaceAction::NextPrompt => self.jump_to_prompt(false),
            SurfaceAction::TakeOver => self.take_over(),
        }
    }

    /// A selected terminal that lacks the keys shows its cursor's outline more strongly.
    pub fn set_selected(&self, selected: bool) {
        if self.read(|state| state.selected) != selected {
            self.change(|state| state.selected = selected);
        }
    }

    pub fn link(&self) -> Link {
        self.status().link
    }

    /// Whether the program is on the alternate screen, as an editor is. Not tracked.
    pub fn is_full_screen(&self) -> bool {
        self.read(|state| state.viewport.transcript().is_alternate())
    }

    /// What the find bar says of its matches, such as "3 matches".
    pub fn match_count(&self) -> Option<String> {
        self.status().find?.count.map(|count| count.to_string())
    }

    pub fn holds_input(&self) -> bool {
        self.status().holds_input
    }

    /// What the panel is telling the user, such as why a key was not sent.
    pub fn notice(&self) -> Option<String> {
        let status = self.status();
        let standing = status.find.and_then(|find| find.outcome.complaint());
        let standing = standing.or(status.held_elsewhere.then_some(overlays::HELD_ELSEWHERE));
        status.notice.map(|notice| notice.text).or(standing.map(str::to_owned))
    }

    /// The text in the find bar, while that is open.
    pub fn query(&self) -> Option<String> {
        self.status().find.map(|_| self.0.query.text())
    }

    /// The sequence of the last screen received. Not tracked.
    pub fn sequence(&self) -> u64 {
        self.read(|state| state.viewport.transcript().screen().sequence)
    }

    /// When the program last had cause to redraw. One that follows the focus has it on leaving the view.
    pub fn prompted_at(&self) -> Option<Instant> {
        self.read(|state| {
            match state.focused && !mouse::encode_focus(false, state.modes()).is_empty() {
                true => Some(Instant::now()),
                false => state.prompted_at,
            }
        })
    }

    pub fn visible_text(&self) -> VisibleText {
        self.0.drawing.try_with(|_| ());
        self.read(State::visible_text)
    }

    fn status(&self) -> Status {
        self.0.status.try_get().unwrap_or_default()
    }

    fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.0.state.borrow())
    }

    /// Changes what is not drawn.
    fn note<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(&mut self.0.state.borrow_mut())
    }

    /// Changes what is drawn, and shows it at once.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = self.note(change);
        self.redraw();
        result
    }

    fn redraw(&self) {
        self.note(|state| {
            state.revision += 1;
            state.has_output_below &= !state.viewport.is_following();
        });
        self.publish();
        self.0.drawing.try_update(|_| ());
        self.fetch();
    }

    fn publish(&self) {
        let status = self.read(State::status);
        if self.0.status.try_with_untracked(|shown| shown.is_some_and(|shown| *shown != status)) {
            self.0.status.set(status);
        }
    }

    fn after(&self, delay: Duration, then: impl FnOnce(&Self) + 'static) {
        let terminal = self.clone();
        let wait = async move { tokio::time::sleep(delay).await };
        self.0.bridge.run(self.0.scope, wait, move |()| then(&terminal));
    }

    fn tell(&self, text: impl ToString) {
        self.show_notice(state::Notice { text: text.to_string(), is_failure: false });
    }

    fn warn(&self, text: impl ToString) {
        self.show_notice(state::Notice { text: text.to_string(), is_failure: true });
    }

    fn show_notice(&self, notice: state::Notice) {
        let number = self.note(|state| {
            (state.notice, state.notices) = (Some(notice), state.notices + 1);
            state.notices
        });
        self.publish();
        self.after(NOTICE_TIME, move |terminal| {
            terminal.note(|state| state.notice.take_if(|_| state.notices == number));
            terminal.publish();
        });
    }
}
