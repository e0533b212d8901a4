//! Buttons that perform an action and teach its key. With no target, they act on the selected panel.

use floem::event::EventListener;
use floem::reactive::{SignalGet, SignalUpdate};
use floem::views::{Decorators, Stack};
use lumbridge_layout::Panel;

use super::Action;
use crate::app::App;
use crate::signal::set_if_changed;
use crate::widgets::{ButtonKind, Icon, button, icon_button};

fn performer(app: App, action: Action, target: Option<Panel>) -> impl Fn() {
    move || app.perform_on(action, target.clone().or(app.selected.get_untracked()))
}

pub fn action_button(app: App, title: &'static str, action: Action, kind: ButtonKind) -> Stack {
    button(title, move || app.shortcut(action), kind, performer(app, action, None))
}

/// The status bar names it while the pointer is over it.
pub fn action_icon(
    app: App,
    shape: impl Fn() -> Icon + 'static,
    action: Action,
    target: Option<Panel>,
) -> Stack {
    let perform = performer(app, action, target);
    let button = icon_button(shape, move || {
        // The button may go away under the pointer, and then never hears it leave.
        set_if_changed(app.pointed_at, None);
        perform();
    });
    button
        .on_event_cont(EventListener::PointerEnter, move |_| app.pointed_at.set(Some(action)))
        .on_event_cont(EventListener::PointerLeave, move |_| {
            if app.pointed_at.get_untracked() == Some(action) {
                app.pointed_at.set(None);
            }
        })
}
