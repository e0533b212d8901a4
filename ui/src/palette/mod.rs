//! The palette: one searchable list for commands, tasks, agents, files and settings. Draws no
//! panel.
//!
//! The overview and the menus are the same list with other entries.

mod commands;
mod entry;
mod files;
mod hosts;
mod rank;
mod secrets;
mod settings;
mod sources;
mod view;
mod work;

pub use entry::{Choice, Entry};
use files::Files;
pub use files::{absolute, current_folder};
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
use crate::app::App;
use crate::bridge::Latest;
use crate::hosts::HostAction;
use crate::signal::set_if_changed;
use crate::tasks::TaskAction;
use crate::widgets::TextField;

const PAGE: isize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    Everything,
    Overview,
    /// What can be done to one panel or session.
    Menu(Panel),
    /// The modes or models of a panel's agent.
    Offers(Panel, crate::chat::AgentSetting),
    /// By id.
    TaskMenu(String),
    ProjectMenu(String),
    HostMenu(String),
    /// By name.
    SecretMenu(String),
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
    picks_call: Latest,
    files: RwSignal<Files>,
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
            picks_call: Latest::new(),
            files: RwSignal::new(Files::Loading),
        }
    }

    /// Keeps the results in step with the query and with what there is to find.
    pub fn follow(&'static self, app: App) {
        self.follow_files(app);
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
                app.load_deleted_tasks();
            }
            self.anchor.set(crate::input::click_point().filter(|_| mode.is_menu()));
            self.field.set_text(query);
            self.mode.set(Some(mode));
        });
    }

    pub fn close(&self) {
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
        let task = match (self.current_entry().map(|entry| entry.choice), &mode) {
            (_, Some(Mode::TaskMenu(task))) => Some(task.clone()),
            (Some(Choice::OnTask(_, task)), _) => Some(task),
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
                match (action, task) {
                    (Action::Task(action), Some(task)) => app.perform_on_task(action, &task),
                    (Action::StartAgent, Some(task)) => {
                        app.perform_on_task(TaskAction::Agent, &task)
                    }
                    _ => app.perform_on(action, target.or(app.selected.get_untracked())),
                }
            }
            (Key::Named(NamedKey::Escape), _) => self.close(),
            (Key::Named(NamedKey::Enter), _) => self.choose(app, self.current.get_untracked()),
            (Key::Named(NamedKey::Tab), _) if target.is_some() => {
                app.perform_on(Action::PanelMenu, target)
            }
            (Key::Named(NamedKey::Tab), _) if task.is_some() => {
                app.perform_on_task(TaskAction::Menu, &task.unwrap_or_default());
            }
            (Key::Named(NamedKey::Tab), _) => {
                if let Some(Choice::OnHost(_, host)) =
                    self.current_entry().map(|entry| entry.choice)
                {
                    app.perform_on_host(HostAction::Menu, &host);
                }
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
        if let Choice::Narrow(_) = entry.choice {
            return entry.choice.take(app);
        }
        let is_learned = self.mode.get_untracked() == Some(Mode::Everything);
        let query = sources::split_keyword(&self.field.text()).1.to_owned();
        self.close();
        if is_learned {
            self.record_pick(app, entry.key, query);
        }
        entry.choice.take(app);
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
        app.bridge.run(self.picks_call.renew(), listed, |listed| {
            listed.into_iter().for_each(|listed| set_if_changed(self.picks, listed.picks));
        });
    }

    /// What the list says when it is empty.
    pub fn empty_message(&self) -> String {
        use sources::Source::{Agents, Files as InFiles, Markdown, Projects, Restorable, Tasks};
        let query = self.field.text();
        let (source, rest) = sources::split_keyword(&query);
        match (source, self.files.get(), rest) {
            (Some(InFiles | Markdown), Files::Loading, _) => "Looking for files…".into(),
            (Some(InFiles | Markdown), Files::Failed(message), _) => {
                crate::widgets::sentence(&message)
            }
            (Some(Markdown), _, "") => "No Markdown files here. Type a path to open one.".into(),
            (Some(InFiles), _, "") => "No files here. Type a path to open one.".into(),
            (Some(Tasks), _, "") => "No tasks yet. New task makes one.".into(),
            (Some(Projects), _, "") => "No projects yet. Add project makes one.".into(),
            (Some(Agents), _, "") => "No agents yet. New task starts one.".into(),
            (Some(Restorable), _, "") => "No task has been archived or deleted".into(),
            (Some(sources::Source::Hosts), _, "") => "No hosts yet. Add host adds one.".into(),
            (Some(sources::Source::Secrets), _, "") => {
                "No secrets yet. Add a secret stores one.".into()
            }
            (_, _, "") => "No sessions yet".into(),
            _ => "Nothing matches".into(),
        }
    }
}
