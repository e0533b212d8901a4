//! What the window knows, as signals. Views read these and send intents; nothing here draws.

mod answer;
mod appearance;
mod arrange;
mod config;
mod desktop;
mod launch;
mod link;
mod lists;
mod marks;
mod replica;
mod sessions;
mod status;
mod summary;
mod surfaces;
mod waiting;
mod wording;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

pub use config::editor_in_shell;
use floem::action::{TimerToken, exec_after};
use floem::kurbo::{Rect, Size};
use floem::reactive::{Memo, RwSignal, Scope, SignalGet, SignalUpdate, SignalWith, create_memo};
pub use launch::{Launch, Placement};
pub use link::Link;
pub use lists::Lists;
use lumbridge_api::v1;
use lumbridge_core::{HostId, Problem, ProblemKind};
use lumbridge_layout::{Layout, Panel, Plan};
pub use status::Status;
pub use summary::Summary;
pub use surfaces::Surface;
pub use waiting::Wait;
pub use wording::age;

use crate::actions::{Action, Bindings};
use crate::bridge::Bridge;
use crate::palette::Palette;
use crate::row::{self, Arrangement};
use crate::sidebar::Sidebar;
use crate::signal::set_if_changed;
use crate::widgets::{Tone, sentence};
use crate::{dialog, form, settings};

const NOTICE_TIME: Duration = Duration::from_secs(6);

/// The state lives as long as the process, so a closure can copy a reference to it.
pub type App = &'static State;

/// Something to tell the user: what happened, and what to do about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub message: String,
    pub hint: String,
    pub tone: Tone,
}

impl Notice {
    pub fn new(problem: &Problem, tone: Tone) -> Self {
        let hint = crate::widgets::next_step(problem).unwrap_or_default();
        Self { message: sentence(&problem.message), hint: sentence(hint), tone }
    }
}

pub struct State {
    pub scope: Scope,
    pub bridge: Bridge,
    pub link: RwSignal<Link>,
    /// The host that the runtime is on.
    pub host: RwSignal<HostId>,
    pub sessions: RwSignal<Rc<Vec<v1::Session>>>,
    /// The runtime's layout, with this window's unconfirmed changes.
    pub layout: RwSignal<Rc<Layout>>,
    /// Whether the layout and the sessions have both arrived once.
    pub loaded: RwSignal<bool>,
    /// What a drag would do if it ended now.
    pub preview: RwSignal<Plan>,
    pub window_size: RwSignal<Size>,
    pub window_focused: RwSignal<bool>,
    /// Where the row of panels is in the window.
    pub row_bounds: RwSignal<Rect>,
    pub selected: Memo<Option<Panel>>,
    pub arrangement: Memo<Arrangement>,
    /// The panels in the layout's order, then the detached sessions, newest first.
    pub summaries: Memo<Vec<Summary>>,
    pub lists: Lists,
    /// What needs the user, most urgent first.
    pub waiting: Memo<Vec<Wait>>,
    /// Whether any panel in the layout shows an agent.
    pub has_agents: Memo<bool>,
    pub bindings: Memo<Bindings>,
    /// How many terminals have been asked for and have no panel yet.
    pub launching: RwSignal<usize>,
    /// The action of the icon under the pointer.
    pub pointed_at: RwSignal<Option<Action>>,
    /// The description of the sidebar's line under the pointer.
    pub pointed_text: RwSignal<String>,
    pub notice: RwSignal<Option<Notice>>,
    /// What is wrong with `config.toml`, for as long as it is.
    pub config_notice: RwSignal<Option<Notice>>,
    /// Steps of the zoom keys.
    pub font_zoom: RwSignal<i32>,
    pub desktop_is_dark: RwSignal<bool>,
    pub sidebar: Sidebar,
    pub palette: Palette,
    marks: RwSignal<marks::Marks>,
    /// The editors that this window opened and that have not ended.
    editors: RwSignal<Vec<Panel>>,
    notice_timer: Cell<Option<TimerToken>>,
    /// When the runtime was last asked whether it is there, or will be.
    checked_at: Cell<Option<Instant>>,
    /// Changes to `config.toml`. The first is being written.
    unsaved: RefCell<VecDeque<appearance::Change>>,
    arranger: arrange::Arranger,
    surfaces: RefCell<surfaces::Surfaces>,
}

impl State {
    /// Call within the window's scope. It follows the settings at once, and the runtime after `connect`.
    pub fn start(bridge: Bridge, size: Size) -> App {
        let app: App = Box::leak(Box::new(Self::new(bridge, size)));
        app.follow_config();
        app.follow_appearance();
        app.follow_desktop();
        app.keep_surfaces();
        app.keep_marks();
        app.keep_ages();
        app.remove_finished_editors();
        app
    }

    fn new(bridge: Bridge, size: Size) -> Self {
        let sessions = RwSignal::new(Rc::<Vec<v1::Session>>::default());
        let layout = RwSignal::new(Rc::<Layout>::default());
        let preview = RwSignal::new(Plan::new());
        let window_size = RwSignal::new(size);
        let row_bounds = RwSignal::new(Rect::ZERO);
        let marks = RwSignal::new(marks::Marks::default());
        let arrangement = create_memo(move |before: Option<&Arrangement>| {
            let layout = layout.get();
            let previewed = preview.with(|plan| layout.after(plan));
            let room = row::Room::new(window_size.get().width, row_bounds.get().size());
            let first = before.map_or(0, |before| before.first_column);
            row::arrange(previewed.as_ref().unwrap_or(&layout), room, first)
        });
        let lists = Lists::new();
        let summaries = create_memo(move |_| {
            let sources = summary::Sources {
                sessions: &sessions.get(),
                conversations: &lists.conversations.get(),
                tasks: &lists.work.get(),
                marks: &marks.get(),
                projects: &lists.projects.get(),
                dispatchers: &lists.dispatchers.get(),
                peers: &lists.hosts.peers.get(),
            };
            summary::summarize(&layout.get(), sources)
        });
        let is_agent = |summary: &Summary| summary.attached && summary.agent.is_some();
        Self {
            scope: Scope::current(),
            arranger: arrange::Arranger::default(),
            bridge,
            link: RwSignal::new(Link::Connecting),
            host: RwSignal::new(HostId::stored("")),
            sessions,
            layout,
            loaded: RwSignal::new(false),
            preview,
            window_size,
            window_focused: RwSignal::new(false),
            row_bounds,
            selected: create_memo(move |_| layout.get().selected().cloned()),
            arrangement,
            summaries,
            lists,
            waiting: create_memo(move |_| {
                summaries
                    .with(|all| waiting::gather(&lists.waiting.get(), &lists.hosts.all.get(), all))
            }),
            has_agents: create_memo(move |_| summaries.with(|all| all.iter().any(is_agent))),
            pointed_text: RwSignal::new(String::new()),
            bindings: create_memo(|_| Bindings::new(&settings::current().keys)),
            launching: RwSignal::new(0),
            pointed_at: RwSignal::new(None),
            notice: RwSignal::new(None),
            config_notice: RwSignal::new(None),
            font_zoom: RwSignal::new(0),
            desktop_is_dark: RwSignal::new(true),
            sidebar: Sidebar::new(window_size),
            palette: Palette::new(),
            marks,
            editors: RwSignal::new(Vec::new()),
            notice_timer: Cell::default(),
            checked_at: Cell::default(),
            unsaved: RefCell::default(),
            surfaces: RefCell::default(),
        }
    }

    pub fn summary(&self, panel: &Panel) -> Option<Summary> {
        self.summaries.with(|all| all.iter().find(|summary| summary.panel == *panel).cloned())
    }

    /// Whether the palette or a dialog has the keyboard.
    pub fn has_overlay(&self) -> bool {
        self.palette.mode.with(Option::is_some)
            || dialog::current().is_some()
            || form::current().is_some()
    }

    /// Shows a notice for a few seconds.
    pub fn tell(&self, notice: Notice) {
        let signal = self.notice;
        signal.set(Some(notice));
        let timer = exec_after(NOTICE_TIME, move |_| set_if_changed(signal, None));
        self.notice_timer.replace(Some(timer)).into_iter().for_each(TimerToken::cancel);
    }

    pub fn report(&self, problem: &Problem) {
        // Neither says that anything is wrong with what was asked.
        let is_passing =
            matches!(problem.kind, ProblemKind::HostAway | ProblemKind::DeliveryUnknown);
        self.tell(Notice::new(problem, if is_passing { Tone::Warning } else { Tone::Danger }));
    }
}
