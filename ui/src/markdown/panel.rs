//! A Markdown panel's state: one file, followed through the runtime.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use floem::IntoView;
use floem::keyboard::KeyEvent;
use floem::reactive::{RwSignal, Scope, SignalGet, SignalUpdate};
use futures_util::StreamExt;
use lumbridge_api::v1::{self, file_state};
use lumbridge_client::watch;
use lumbridge_core::{Problem, ProblemKind};
use lumbridge_screen::keys::{Key, Modifiers};

use super::is_markdown;
use super::{Document, Sheet, view};
use crate::bridge::Bridge;
use crate::hosts::OnHost;
use crate::keyboard;
use crate::open::{self, Place, Target};
use crate::text::VisibleText;

const NOTICE_TIME: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkdownAction {
    Copy,
    SelectAll,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Condition {
    #[default]
    Loading,
    Shown,
    Empty,
    /// The file cannot be shown, or the runtime is away. Any earlier text stays, dimmed.
    Failed(Problem),
}

/// A handle on one panel's document. Disposing of its scope ends the watch.
#[derive(Clone)]
pub struct Markdown(pub(super) Rc<Shared>);

pub(super) struct Shared {
    scope: Scope,
    bridge: Bridge,
    path: String,
    /// Owns the watch, while the panel is visible.
    watching: Cell<Option<Scope>>,
    pub sheet: Sheet,
    pub condition: RwSignal<Condition>,
    /// While it is not, the window says why, and the panel need not.
    pub is_connected: RwSignal<bool>,
    pub notice: RwSignal<Option<String>>,
    open_file: RefCell<Option<OpenFile>>,
    /// Where its links lead.
    host: Box<dyn Fn() -> OnHost>,
}

type OpenFile = Rc<dyn Fn(String)>;

impl Markdown {
    pub fn new(
        scope: Scope,
        bridge: &Bridge,
        path: String,
        host: impl Fn() -> OnHost + 'static,
    ) -> Self {
        Self(Rc::new(Shared {
            scope,
            bridge: bridge.clone(),
            path,
            watching: Cell::default(),
            sheet: Sheet::new(scope),
            condition: scope.create_rw_signal(Condition::Loading),
            is_connected: scope.create_rw_signal(true),
            notice: scope.create_rw_signal(None),
            open_file: RefCell::default(),
            host: Box::new(host),
        }))
    }

    pub fn view(&self) -> impl IntoView + use<> {
        view::view(self)
    }

    /// `open` shows another Markdown file, given its absolute path.
    pub fn on_open_file(&self, open: impl Fn(String) + 'static) {
        self.0.open_file.replace(Some(Rc::new(open)));
    }

    pub fn set_connected(&self, connected: bool) {
        self.0.is_connected.set(connected);
    }

    /// A hidden panel does not follow its file.
    pub fn set_visible(&self, visible: bool) {
        match (self.0.watching.get(), visible) {
            (None, true) => self.0.watching.set(Some(self.watch())),
            (Some(watching), false) => {
                self.0.watching.set(None);
                watching.dispose();
            }
            _ => {}
        }
    }

    pub fn perform(&self, action: MarkdownAction) {
        match action {
            MarkdownAction::SelectAll => self.0.sheet.select_all(),
            MarkdownAction::Copy if self.0.sheet.copy() => self.tell("Copied".into()),
            MarkdownAction::Copy => self.tell("Nothing is selected".into()),
        }
    }

    /// Takes presses only.
    pub fn key(&self, event: &KeyEvent) {
        let with_ctrl = keyboard::chord(event).filter(|chord| chord.modifiers == Modifiers::CTRL);
        match with_ctrl.map(|chord| chord.key) {
            Some(Key::Character('a')) => self.perform(MarkdownAction::SelectAll),
            Some(Key::Character('c')) => self.perform(MarkdownAction::Copy),
            _ => self.0.sheet.key(event),
        }
    }

    pub fn visible_text(&self) -> VisibleText {
        let mut lines = self.0.sheet.look(|reader| reader.visible_lines());
        if let Condition::Failed(problem) = self.condition() {
            lines.insert(0, problem.message);
        }
        VisibleText { lines, cursor: None }
    }

    pub(super) fn condition(&self) -> Condition {
        self.0.condition.try_get().unwrap_or_default()
    }

    fn tell(&self, text: String) {
        let notice = self.0.notice;
        notice.try_update(|shown| *shown = Some(text.clone()));
        let wait = async { tokio::time::sleep(NOTICE_TIME).await };
        self.0.bridge.run(self.0.scope, wait, move |()| {
            notice.update(|shown| drop(shown.take_if(|shown| *shown == text)));
        });
    }

    fn watch(&self) -> Scope {
        let request = v1::WatchFileRequest { path: self.0.path.clone() };
        let states = watch::follow(self.0.bridge.client(), move |api| {
            let request = request.clone();
            async move { api.files().watch(request).await }
        });
        let (scope, panel) = (self.0.scope.create_child(), self.clone());
        self.0.bridge.follow(scope, states.then(parse), move |parsed| {
            let condition = match parsed {
                Ok(document) => {
                    let empty = document.blocks.is_empty();
                    panel.0.sheet.change(|reader| reader.show(Arc::new(document)));
                    if empty { Condition::Empty } else { Condition::Shown }
                }
                Err(problem) => Condition::Failed(problem),
            };
            panel.0.condition.set(condition);
        });
        scope
    }

    pub(super) fn follow_link(&self, link: &str) {
        let target = match link.strip_prefix('#') {
            Some(anchor) => return self.jump_to(&Place::from_url_path(anchor).path),
            None => Target::from_link(link),
        };
        match target {
            Target::Url(url) => {
                (self.0.host)().open_url(&url).unwrap_or_else(|error| self.tell(error))
            }
            Target::Unsafe(_) => self.tell(open::UNSAFE_LINK.to_owned()),
            Target::File(place) => self.open_place(place),
        }
    }

    fn jump_to(&self, anchor: &str) {
        let heading = self.0.sheet.look(|reader| reader.document.heading(anchor));
        match heading {
            Some(block) => self.0.sheet.change(|reader| reader.scroll_to(block)),
            None => self.tell(format!("No heading is called {anchor}")),
        }
    }

    fn open_place(&self, place: Place) {
        let folder = Path::new(&self.0.path).parent().unwrap_or(Path::new("/"));
        let (client, folder) = (self.0.bridge.client(), folder.to_string_lossy().into_owned());
        let locate =
            async move { open::locate(&client, &folder, place).await.map(|place| (place, folder)) };
        let panel = self.clone();
        self.0.bridge.run(self.0.scope, locate, move |found| {
            let show = panel.0.open_file.borrow().clone();
            match (found, show) {
                (Err(problem), _) => panel.tell(format!("Not opened: {problem}")),
                (Ok((place, _)), Some(show)) if is_markdown(&place.path) => show(place.path),
                (Ok((place, folder)), _) => {
                    (panel.0.host)().edit(&place, folder).unwrap_or_else(|error| panel.tell(error));
                }
            }
        });
    }
}

async fn parse(state: Result<v1::FileState, Problem>) -> Result<Document, Problem> {
    match state?.state {
        Some(file_state::State::Text(text)) => {
            tokio::task::spawn_blocking(move || Document::parse(&text)).await.map_err(|_| {
                Problem::invalid("this file cannot be read as Markdown")
                    .hint("open it in an editor")
            })
        }
        Some(file_state::State::Unreadable(why)) => {
            Err(Problem::refused(why.message).hint(why.hint))
        }
        None => {
            Err(Problem::new(ProblemKind::Incompatible, "the runtime's answer is not understood")
                .hint("open the window again"))
        }
    }
}
