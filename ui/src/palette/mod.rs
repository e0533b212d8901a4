//! The palette: one searchable list for commands, sessions, files and settings.
//!
//! The overview and a panel's menu are the same list with other entries.

mod entry;
mod rank;
mod settings;
mod sources;
mod view;

use std::rc::Rc;

pub use entry::{Choice, Entry};
use floem::keyboard::{Key, KeyEvent, NamedKey};
use floem::kurbo::Point;
use floem::reactive::{
    RwSignal, Scope, SignalGet, SignalUpdate, SignalWith, batch, create_effect, create_memo,
};
use lumbridge_api::v1;
use lumbridge_client::request_id;
use lumbridge_layout::Panel;
pub use view::view;

use crate::actions::Action;
use crate::app::{App, set_if_changed};
use crate::widgets::TextField;

const PAGE: isize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    Everything,
    Overview,
    /// What can be done to one panel or session.
    Menu(Panel),
}

/// The Markdown files around the selected panel's folder, nearest first.
#[derive(Clone, Debug, Default, PartialEq)]
enum Files {
    #[default]
    Loading,
    Found(Rc<Vec<String>>),
    Failed(String),
}

pub struct Palette {
    /// `None` while it is closed.
    pub mode: RwSignal<Option<Mode>>,
    pub field: TextField,
    /// Where the click was that opened a menu.
    anchor: RwSignal<Option<Point>>,
    pub results: RwSignal<Vec<Entry>>,
    /// An index into `results`.
    pub current: RwSignal<usize>,
    /// The latest first. The runtime keeps them.
    picks: RwSignal<Vec<v1::Pick>>,
    files: RwSignal<Files>,
    /// Holds the search for files that belongs to this opening.
    search: RwSignal<Scope>,
}

impl Palette {
    pub fn new() -> Self {
        Self {
            mode: RwSignal::new(None),
            field: TextField::new(Scope::current()),
            anchor: RwSignal::new(None),
            results: RwSignal::new(Vec::new()),
            current: RwSignal::new(0),
            picks: RwSignal::new(Vec::new()),
            files: RwSignal::new(Files::Loading),
            search: RwSignal::new(Scope::new()),
        }
    }

    /// Keeps the results in step with the query and with what there is to find.
    pub fn follow(&'static self, app: App) {
        let asked = create_memo(move |_| Some((self.mode.get()?, self.field.text())));
        create_effect(move |before| {
            let asked = asked.get();
            let results = asked
                .as_ref()
                .map(|(mode, query)| sources::search(app, mode, query))
                .unwrap_or_default();
            // A list that changes by itself must not slip another entry under the Enter key.
            let moved_to = self.current.get_untracked();
            let kept = (self
                .results
                .with_untracked(|old| old.get(moved_to).map(|entry| entry.key.clone())))
            .filter(|_| before.as_ref() == Some(&asked))
            .and_then(|key| results.iter().position(|entry| entry.key == key));
            batch(|| {
                set_if_changed(self.results, results);
                set_if_changed(self.current, kept.unwrap_or(0));
            });
            asked
        });
    }

    pub fn open(&'static self, app: App, mode: Mode, query: &str) {
        batch(|| {
            if mode == Mode::Everything {
                self.find_files(app);
            }
            self.anchor.set(crate::input::click_point().filter(|_| matches!(mode, Mode::Menu(_))));
            self.field.set_text(query);
            self.mode.set(Some(mode));
        });
    }

    pub fn close(&self) {
        self.search.get_untracked().dispose();
        self.mode.set(None);
    }

    fn current_entry(&self) -> Option<Entry> {
        self.results.with_untracked(|results| results.get(self.current.get_untracked()).cloned())
    }

    /// `action` is what the key is bound to. It applies to the session that is highlighted, if one is.
    pub fn key(&'static self, app: App, event: &KeyEvent, action: Option<Action>) {
        let mode = self.mode.get_untracked();
        let target = match (self.current_entry().map(|entry| entry.choice), &mode) {
            (_, Some(Mode::Menu(panel))) => Some(panel.clone()),
            (Some(Choice::Show(panel)), _) if app.summary(&panel).is_some() => Some(panel),
            _ => None,
        };
        let is_control =
            |letter| event.modifiers.control() && event.key.logical_key == Key::Character(letter);
        match (&event.key.logical_key, action) {
            (_, Some(Action::Palette)) if mode == Some(Mode::Everything) => self.close(),
            (_, Some(Action::Overview)) if mode == Some(Mode::Overview) => self.close(),
            // Ctrl+Shift with these keys selects text in the field.
            (
                Key::Named(
                    NamedKey::ArrowLeft | NamedKey::ArrowRight | NamedKey::Home | NamedKey::End,
                ),
                _,
            ) => {
                self.field.key(event);
            }
            (_, Some(action)) => {
                self.close();
                app.perform_on(action, target.or(app.selected.get_untracked()));
            }
            (Key::Named(NamedKey::Escape), _) => self.close(),
            (Key::Named(NamedKey::Enter), _) => self.choose(app, self.current.get_untracked()),
            (Key::Named(NamedKey::Tab), _) if target.is_some() => {
                app.perform_on(Action::PanelMenu, target)
            }
            (Key::Named(NamedKey::ArrowDown), _) => self.step(1),
            (Key::Named(NamedKey::ArrowUp), _) => self.step(-1),
            (Key::Named(NamedKey::PageDown), _) => self.step(PAGE),
            (Key::Named(NamedKey::PageUp), _) => self.step(-PAGE),
            _ if is_control("n".into()) => self.step(1),
            _ if is_control("p".into()) => self.step(-1),
            _ => drop(self.field.key(event)),
        }
    }

    /// One step wraps around, and a page stops at the end.
    fn step(&self, by: isize) {
        let count = self.results.with_untracked(Vec::len).max(1) as isize;
        let to = self.current.get_untracked() as isize + by;
        let to = if by.abs() == 1 { to.rem_euclid(count) } else { to.clamp(0, count - 1) };
        self.current.set(to as usize);
    }

    pub fn choose(&'static self, app: App, index: usize) {
        let Some(entry) = self.results.with_untracked(|results| results.get(index).cloned()) else {
            return;
        };
        if let Choice::Narrow(keyword) = entry.choice {
            return self.field.set_text(&format!("{keyword} "));
        }
        let is_learned = self.mode.get_untracked() == Some(Mode::Everything);
        let query = sources::split_keyword(&self.field.text()).1.to_owned();
        self.close();
        if is_learned {
            self.record_pick(app, entry.key, query);
        }
        match entry.choice {
            Choice::Perform(action, target) => app.perform_on(action, target),
            Choice::Show(panel) => app.show(panel),
            Choice::Set(key, value) => app.set_appearance(key, value.into()),
            Choice::Narrow(_) | Choice::Nothing => {}
        }
    }

    fn record_pick(&'static self, app: App, entry: String, query: String) {
        let request = v1::RecordPickRequest { request_id: request_id(), entry, query };
        let client = app.bridge.client();
        let recorded = async move {
            client
                .call(request, async |api, request| api.layouts().record_pick(request).await)
                .await
        };
        // A pick that is not recorded costs only its rank, which is no reason to interrupt.
        app.bridge.run(app.scope, recorded, move |_| self.load_picks(app));
    }

    pub fn load_picks(&'static self, app: App) {
        let client = app.bridge.client();
        let request = v1::ListPicksRequest {};
        let listed = async move {
            client.call(request, async |api, request| api.layouts().list_picks(request).await).await
        };
        app.bridge.run(app.scope, listed, |listed| {
            listed.into_iter().for_each(|listed| set_if_changed(self.picks, listed.picks));
        });
    }

    fn find_files(&'static self, app: App) {
        let request = v1::FindFilesRequest {
            folder: sources::current_folder(app),
            extensions: crate::markdown::EXTENSIONS.map(Into::into).into(),
            limit: 0,
        };
        let client = app.bridge.client();
        let found = async move {
            client.call(request, async |api, request| api.files().find(request).await).await
        };
        self.search.get_untracked().dispose();
        self.search.set(Scope::new());
        self.files.set(Files::Loading);
        app.bridge.run(self.search.get_untracked(), found, |found| {
            self.files.set(match found {
                Ok(found) => Files::Found(Rc::new(found.paths)),
                Err(problem) => Files::Failed(problem.message),
            });
        });
    }

    /// What the list says when it is empty.
    pub fn empty_message(&self) -> String {
        let query = self.field.text();
        let (source, rest) = sources::split_keyword(&query);
        match (source, self.files.get(), rest) {
            (Some(sources::Source::Files), Files::Loading, _) => "Looking for files…".into(),
            (Some(sources::Source::Files), Files::Failed(message), _) => {
                crate::widgets::sentence(&message)
            }
            (Some(sources::Source::Files), _, "") => {
                "No Markdown files here. Type a path to open one.".into()
            }
            (_, _, "") => "No sessions yet".into(),
            _ => "Nothing matches".into(),
        }
    }
}
