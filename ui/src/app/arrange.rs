//! Sends plans to the runtime, one at a time and in order.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use floem::reactive::{SignalGet, SignalUpdate, batch};
use lumbridge_api::v1;
use lumbridge_client::layout::{self, Revised};
use lumbridge_client::request_id;
use lumbridge_core::{Problem, SessionId};
use lumbridge_layout::{Command, Panel, Plan, Side};

use super::replica::Replica;
use super::{Launch, State};
use crate::row::Room;
use crate::signal::set_if_changed;

/// With this many plans unanswered, more are refused.
const BACKLOG: usize = 256;

#[derive(Default)]
pub struct Arranger {
    replica: RefCell<Replica>,
    /// The first is on its way.
    outbox: RefCell<VecDeque<Plan>>,
}

impl State {
    /// While the runtime is away, only a plan that selects or zooms is taken.
    pub fn arrange(&'static self, plan: Plan) {
        if plan.is_empty() {
            return;
        }
        if !self.is_live() && self.arranger.replica.borrow_mut().browse(&plan) {
            self.show_replica();
        } else if self.require_link() {
            self.propose(plan);
        }
    }

    pub(super) fn end_browsing(&'static self) {
        let plan = self.arranger.replica.borrow_mut().end_browsing();
        self.arrange(plan);
        self.show_replica();
    }

    fn propose(&'static self, plan: Plan) {
        let Arranger { replica, outbox } = &self.arranger;
        let waiting = outbox.borrow().len();
        let proposed = match waiting {
            BACKLOG.. => Err(Problem::refused("not done: the runtime is not answering")),
            _ => replica.borrow_mut().propose(&plan),
        };
        if let Err(problem) = proposed {
            return self.report(&problem);
        }
        outbox.borrow_mut().push_back(plan);
        if waiting == 0 {
            self.send_next_plan();
        }
        self.show_replica();
    }

    /// Selects a panel, first bringing it back or opening it if need be.
    pub fn show(&'static self, panel: Panel) {
        if self.selected.get_untracked().as_ref() != Some(&panel) {
            self.arrange(vec![Command::Reattach { panel }]);
        }
    }

    /// Puts a panel where another is.
    pub fn replace(&'static self, old: Panel, new: Panel) {
        if old == new || !self.layout.get_untracked().contains(&old) {
            return self.show(new);
        }
        let split = Command::Split { panel: new, beside: Some(old.clone()), side: Side::Below };
        self.arrange(vec![split, Command::Detach { panel: Some(old) }]);
    }

    fn send_next_plan(&'static self) {
        let Some(plan) = self.arranger.outbox.borrow().front().cloned() else { return };
        let client = self.bridge.client();
        let applied = async move { layout::apply(&client, request_id(), plan).await };
        self.bridge.run(self.scope, applied, |revision| {
            self.arranger.outbox.borrow_mut().pop_front();
            self.arranger.replica.borrow_mut().answer(revision.as_ref().ok().copied());
            self.send_next_plan();
            self.show_replica();
            if let Err(problem) = revision {
                self.report(&problem);
            }
        });
    }

    pub(super) fn confirm_layout(&self, layout: Revised) {
        self.arranger.replica.borrow_mut().confirm(layout);
        self.show_replica();
    }

    fn show_replica(&self) {
        let shown = self.arranger.replica.borrow().shown();
        set_if_changed(self.layout, Rc::new(shown));
    }

    /// A layout that nobody has touched yet is given what is
    /// running, or else a shell, so that a newcomer can type at once.
    pub(super) fn finish_loading(&'static self) {
        let Some(revision) = self.arranger.replica.borrow().revision() else { return };
        let sessions = self.sessions.get_untracked();
        let is_wanted = |session: &&v1::Session| {
            session.is_running()
                && !session.owner.starts_with("script:")
                && session.owner != "check"
        };
        let running: Vec<_> = sessions.iter().filter(is_wanted).collect();
        let room = Room::new(self.window_size.get_untracked().width, Default::default());
        let newest = &running[running.len().saturating_sub(room.columns as usize)..];
        let open = |id: &str| Command::Open { panel: Panel::Terminal(SessionId::stored(id)) };
        batch(|| {
            match (revision, newest) {
                (0, []) => self.launch(Launch::first_shell()),
                (0, _) => self.arrange(newest.iter().map(|session| open(&session.id)).collect()),
                _ => {}
            }
            self.loaded.set(true);
        });
    }
}
