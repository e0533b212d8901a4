//! A Plan panel's state: one project, the tab that is open, and the row that is chosen in it.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use floem::IntoView;
use floem::reactive::{Memo, RwSignal, Scope, SignalGet, SignalUpdate, SignalWith};
use lumbridge_api::v1;
use lumbridge_core::{Problem, ProblemKind};

use super::feed::{self, Jobs};
use super::pages::Pages;
use crate::app::App;
use crate::text::VisibleText;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Jobs,
    Lanes,
    Landings,
}

impl Tab {
    pub const ALL: [Self; 3] = [Self::Jobs, Self::Lanes, Self::Landings];
}

/// A handle on one panel. Disposing of its scope ends the watch.
#[derive(Clone)]
pub struct Plan(Rc<Shared>);

impl std::ops::Deref for Plan {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

pub struct Shared {
    pub(super) scope: Scope,
    pub(super) app: App,
    pub(super) project: String,
    /// Owns the watch, while the panel is visible.
    watching: Cell<Option<Scope>>,
    /// `None` until the first have come.
    pub(super) jobs: RwSignal<Option<Arc<Jobs>>>,
    pub(super) trouble: RwSignal<Option<Problem>>,
    pub(super) dispatcher: Memo<v1::Dispatcher>,
    /// The queue in order, and then those that have ended, the latest first.
    pub(super) landings: Memo<Vec<v1::Landing>>,
    pub(super) tab: RwSignal<Tab>,
    /// For each tab an id, so that the choice stays as rows come and go, and where that last was.
    chosen: RwSignal<[(String, usize); 3]>,
    pub(super) hides_done: RwSignal<bool>,
    pub(super) pages: Pages,
    /// It leaves its buttons to their keys and the palette.
    pub(super) is_short: RwSignal<bool>,
    /// How many rows a page key moves by.
    pub(super) fitting: Cell<usize>,
}

impl Plan {
    pub fn new(scope: Scope, app: App, project: String) -> Self {
        let (for_dispatcher, for_landings) = (project.clone(), project.clone());
        let dispatcher = scope.create_memo(move |_| {
            let all = app.lists.dispatchers.get();
            all.iter().find(|one| one.id == for_dispatcher).cloned().unwrap_or_default()
        });
        let landings = scope.create_memo(move |_| {
            let all = app.lists.landings.get();
            let own = all.iter().filter(|one| one.project_id == for_landings);
            let ended = own.clone().rev().filter(|one| one.has_ended());
            own.filter(|one| !one.has_ended()).chain(ended).cloned().collect()
        });
        Self(Rc::new(Shared {
            scope,
            app,
            project,
            watching: Cell::default(),
            jobs: scope.create_rw_signal(None),
            trouble: scope.create_rw_signal(None),
            dispatcher,
            landings,
            tab: scope.create_rw_signal(Tab::Jobs),
            chosen: scope.create_rw_signal(Default::default()),
            hides_done: scope.create_rw_signal(false),
            pages: Pages::new(scope),
            is_short: scope.create_rw_signal(false),
            fitting: Cell::new(1),
        }))
    }

    pub fn view(&self) -> impl IntoView + use<> {
        super::view::view(self)
    }

    /// A hidden panel does not follow its jobs.
    pub fn set_visible(&self, visible: bool) {
        if visible != self.watching.get().is_some() {
            self.watch(visible);
        }
    }

    /// Ends the watch, and if `again`, begins a new one.
    pub(super) fn watch(&self, again: bool) {
        self.watching.take().into_iter().for_each(|scope| scope.dispose());
        if !again {
            return;
        }
        let (client, hides_done) = (self.app.bridge.client(), self.hides_done.get_untracked());
        let (scope, jobs, trouble) = (self.scope.create_child(), self.jobs, self.trouble);
        self.watching.set(Some(scope));
        let followed = feed::follow(client, self.project.clone(), hides_done);
        self.app.bridge.follow(scope, followed, move |latest| match latest {
            Ok(latest) => {
                jobs.set(Some(latest));
                crate::signal::set_if_changed(trouble, None);
            }
            // The last that was known stays, and the window says that it is stale.
            Err(problem) if problem.kind == ProblemKind::Unreachable => {}
            Err(problem) => trouble.set(Some(problem)),
        });
    }

    /// Tracked, as is all that reads the panel.
    pub(super) fn jobs(&self) -> Arc<Jobs> {
        self.jobs.try_get().flatten().unwrap_or_default()
    }

    /// Whether a page has taken the place of the rows.
    pub fn is_reading(&self) -> bool {
        self.pages.title().is_some()
    }

    pub fn tab(&self) -> Tab {
        self.tab.try_get().unwrap_or(Tab::Jobs)
    }

    pub(super) fn count_in(&self, tab: Tab) -> usize {
        match tab {
            Tab::Jobs => self.jobs().rows.len(),
            Tab::Lanes => self.dispatcher.with(|it| it.lanes.len()),
            Tab::Landings => self.landings.with(Vec::len),
        }
    }

    pub fn count(&self) -> usize {
        self.count_in(self.tab())
    }

    /// The chosen row. If that has gone, the one that has taken its place.
    pub fn cursor(&self) -> Option<usize> {
        let (id, was_at) = self.chosen.try_get()?[self.tab() as usize].clone();
        let found = match self.tab() {
            Tab::Jobs => self.jobs().row_of(&id),
            Tab::Lanes => self.dispatcher.with(|it| it.lanes.iter().position(|one| one.id == id)),
            Tab::Landings => self.landings.with(|all| all.iter().position(|one| one.id == id)),
        };
        found.or(Some(was_at.min(self.count().checked_sub(1)?)))
    }

    pub fn go_to(&self, index: usize) {
        let index = index.min(self.count().saturating_sub(1));
        let (id, tab) = (self.row(index).id, self.tab());
        self.chosen.update(|chosen| chosen[tab as usize] = (id, index));
    }

    /// It may be yet to arrive.
    pub(super) fn go_to_job(&self, id: String) {
        self.pages.close_all();
        self.tab.set(Tab::Jobs);
        self.chosen.update(|chosen| chosen[Tab::Jobs as usize].0 = id);
    }

    pub(super) fn lane(&self) -> Option<v1::Lane> {
        let index = self.cursor().filter(|_| self.tab() == Tab::Lanes)?;
        self.dispatcher.with(|it| it.lanes.get(index).cloned())
    }

    pub(super) fn landing(&self) -> Option<v1::Landing> {
        let index = self.cursor().filter(|_| self.tab() == Tab::Landings)?;
        self.landings.with(|all| all.get(index).cloned())
    }

    /// The chosen job, or the chosen lane's or landing's.
    pub(super) fn job(&self) -> Option<Arc<v1::Job>> {
        let jobs = self.jobs();
        match self.tab() {
            Tab::Jobs => jobs.all.get(jobs.rows.get(self.cursor()?)?.0).cloned(),
            Tab::Lanes => jobs.get(&self.lane()?.job_id).cloned(),
            Tab::Landings => jobs.get(&self.landing()?.job_id).cloned(),
        }
    }

    /// Calls go to the project's host.
    pub(super) fn host(&self) -> crate::hosts::OnHost {
        self.app.on(&self.app.lists.project(&self.project).unwrap_or_default().host_id)
    }

    /// Why there are no rows, and what to do about it.
    pub(super) fn explanation(&self) -> Option<(String, &'static str)> {
        if self.count() > 0 || self.pages.title().is_some() {
            return None;
        }
        let (cause, step) = match (self.tab(), self.jobs.try_get().flatten()) {
            (Tab::Lanes, _) => {
                ("No lanes yet", "Press Shift+R, and agents start as jobs are ready.")
            }
            (Tab::Landings, _) => {
                ("Nothing has been queued", "Land a task from its menu or Review.")
            }
            (Tab::Jobs, None) => match self.trouble.try_get().flatten() {
                Some(problem) => return Some((problem.message, "")),
                None => ("Reading the plan…", ""),
            },
            (Tab::Jobs, Some(jobs)) if jobs.all.is_empty() => {
                ("No jobs yet", "Press A to add one, or I to import a plan.")
            }
            (Tab::Jobs, _) => ("Every job is done", "Press H to show them."),
        };
        Some((cause.into(), step))
    }

    /// A page's lines around its cursor, or else what the foot says of the chosen row.
    pub fn visible_text(&self) -> VisibleText {
        self.pages.visible_text().unwrap_or_else(|| {
            let lines = match self.explanation() {
                Some((cause, step)) => vec![cause, step.into()],
                None => self.details().iter().map(|text| text.as_str().into()).collect(),
            };
            VisibleText { lines, cursor: None }
        })
    }
}
