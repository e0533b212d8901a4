//! Publishes the window to screen readers over AT-SPI. It costs nothing until one is listening.
//! Changes nothing but through actions.

mod form;
mod plan;
mod prompt;
mod review;
mod tree;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use accesskit::{ActionHandler, ActionRequest, ActivationHandler, DeactivationHandler, TreeUpdate};
use accesskit_unix::Adapter;
use floem::WindowIdExt;
use floem::action::exec_after;
use floem::kurbo::{Point, Rect};
use floem::reactive::{RwSignal, SignalGet, SignalWith, Trigger, create_effect};
use floem::window::WindowId;
use tokio::sync::watch;

use crate::app::App;
use crate::bridge::changes;

/// A busy terminal changes every frame, and nobody listens that fast.
const PAUSE: Duration = Duration::from_millis(80);

#[derive(Clone)]
struct Listening(watch::Sender<bool>);

impl ActivationHandler for Listening {
    fn request_initial_tree(&mut self) -> Option<TreeUpdate> {
        // This is another thread. The window's own sends the tree in a moment.
        self.0.send_replace(true);
        None
    }
}

impl DeactivationHandler for Listening {
    fn deactivate_accessibility(&mut self) {
        self.0.send_replace(false);
    }
}

struct Requests(watch::Sender<Option<ActionRequest>>);

impl ActionHandler for Requests {
    fn do_action(&mut self, request: ActionRequest) {
        self.0.send_replace(Some(request));
    }
}

pub fn publish(app: App, window: WindowId, position: RwSignal<Point>) {
    let (listening, is_listening) = watch::channel(false);
    let (requests, requested) = watch::channel(None);
    let is_listening = app.bridge.watch(app.scope, is_listening);
    let listening = Listening(listening);
    let adapter =
        Rc::new(RefCell::new(Adapter::new(listening.clone(), Requests(requests), listening)));
    let clicks = Rc::new(RefCell::new(tree::Clicks::new()));

    let offered = clicks.clone();
    app.bridge.follow(app.scope, changes(requested), move |request: Option<ActionRequest>| {
        let wanted = request.filter(|one| {
            matches!(one.action, accesskit::Action::Click | accesskit::Action::Focus)
        });
        let click = wanted.and_then(|request| {
            offered.borrow().get(&(request.target_node, request.action)).cloned()
        });
        click.into_iter().for_each(|click| click());
    });

    let placed = adapter.clone();
    create_effect(move |_| {
        let bounds = Rect::from_origin_size(position.get(), app.window_size.get());
        let Rect { x0, y0, x1, y1 } = bounds.scale_from_origin(window.scale());
        let bounds = accesskit::Rect { x0, y0, x1, y1 };
        placed.borrow_mut().set_root_window_bounds(bounds, bounds);
        placed.borrow_mut().update_window_focus_state(app.window_focused.get());
    });

    let (due, is_due) = (Trigger::new(), Rc::new(Cell::new(false)));
    create_effect(move |_| {
        due.track();
        if !is_due.take() {
            // Something changed. Reading nothing more leaves this effect deaf until the pause ends.
            let is_due = is_due.clone();
            exec_after(PAUSE, move |_| {
                is_due.set(true);
                due.notify();
            });
        } else if is_listening.with(|is_listening| *is_listening) {
            let (update, offered) = tree::build(app, window.scale());
            clicks.replace(offered);
            adapter.borrow_mut().update_if_active(|| update);
        }
    });
}
