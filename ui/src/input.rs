//! Routes every key: to a dialog, else the palette, else a shortcut, else the selected panel.

use std::cell::RefCell;
use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use floem::action::{TimerToken, exec_after};
use floem::event::Event;
use floem::keyboard::{KeyEvent, PhysicalKey};
use floem::kurbo::Point;
use floem::reactive::{SignalGet, SignalWith, create_effect, untrack};
use lumbridge_client::attachment;
use lumbridge_core::Problem;
use lumbridge_screen::keys::Modifiers;

use crate::actions::Action;
use crate::app::{App, Link, Surface};
use crate::surface_action::SurfaceAction;
use crate::widgets::TextField;
use crate::{clipboard, dialog, form, keyboard, prompt};

/// Keys that have waited this long for a terminal, or that are this many, are refused.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_HELD: usize = 8192;

#[derive(Default)]
struct Router {
    /// They must not land in the terminal before the one that is opening, or overtake a paste.
    held: VecDeque<Event>,
    deadline: Option<TimerToken>,
    /// The wait ran out, so keys go their usual way until the terminal has opened.
    gave_up: bool,
    /// Keys that a panel saw go down. It hears of no other key coming up.
    down: HashSet<PhysicalKey>,
    /// Where the pointer last was in the window.
    pointer: Option<Point>,
    is_in_key: bool,
}

thread_local! {
    static ROUTER: RefCell<Router> = RefCell::default();
}

/// Whether the terminal that keys are meant for is about to be there, or a paste is ahead of them.
fn must_wait(app: App) -> bool {
    match app.link.get() {
        Link::Connecting => true,
        _ if clipboard::is_reading() => true,
        // Even across a crash of the runtime: the panel before it may reconnect first.
        _ if app.launching.get() > 0 => true,
        Link::Live if !app.loaded.get() => true,
        Link::Live if !app.has_overlay() => matches!(
            app.selected_surface(),
            Some(Surface::Terminal(terminal)) if terminal.link() == attachment::Link::Connecting
        ),
        _ => false,
    }
}

pub fn start(app: App) {
    create_effect(move |_| {
        let is_waited_for = !must_wait(app)
            && ROUTER.with_borrow_mut(|router| {
                router.gave_up = false;
                !router.held.is_empty()
            });
        if is_waited_for {
            // Outside this effect, since a held key may open another terminal.
            exec_after(Duration::ZERO, move |_| release(app));
        }
    });
}

pub fn route(app: App, event: &Event) {
    // STOP waits behind no other key, and no dialog takes it.
    if let Event::KeyDown(key) = event
        && bound_action(app, key) == Some(Action::Halt)
    {
        if !key.key.repeat {
            app.perform(Action::Halt);
        }
        return;
    }
    app.check_link();
    let must_wait = untrack(|| must_wait(app));
    let held = ROUTER.with_borrow_mut(|router| {
        if (must_wait && !router.gave_up) || !router.held.is_empty() {
            router.held.push_back(event.clone());
            router.deadline.get_or_insert_with(|| exec_after(PATIENCE, move |_| give_up(app)));
        }
        router.held.len()
    });
    match held {
        0 => dispatch(app, event),
        MAX_HELD.. => give_up(app),
        _ => {}
    }
}

pub fn point_at(point: Option<Point>) {
    ROUTER.with_borrow_mut(|router| router.pointer = point);
}

/// Where the click is that is being acted on. `None` for a key.
pub fn click_point() -> Option<Point> {
    ROUTER.with_borrow(|router| router.pointer.filter(|_| !router.is_in_key))
}

/// For when the terminal that they were meant for will not come.
pub fn drop_held_keys() {
    ROUTER.with_borrow_mut(|router| {
        router.held.clear();
        router.deadline.take().into_iter().for_each(TimerToken::cancel);
    });
}

fn give_up(app: App) {
    drop_held_keys();
    ROUTER.with_borrow_mut(|router| router.gave_up = true);
    app.report(&Problem::refused("not sent: the terminal did not open in time"));
}

fn release(app: App) {
    while !must_wait(app) {
        match ROUTER.with_borrow_mut(|router| router.held.pop_front()) {
            Some(event) => dispatch(app, &event),
            None => return drop_held_keys(),
        }
    }
}

fn dispatch(app: App, event: &Event) {
    ROUTER.with_borrow_mut(|router| router.is_in_key = true);
    deliver(app, event);
    ROUTER.with_borrow_mut(|router| router.is_in_key = false);
}

fn deliver(app: App, event: &Event) {
    if let (Some(form), None) = (form::current(), dialog::current()) {
        let is_edit = match event {
            Event::KeyDown(key) => match (bound_action(app, key), form.focused()) {
                (Some(Action::Surface(action)), Some(control)) => control.edit(action),
                _ => false,
            },
            _ => false,
        };
        if !is_edit {
            form.input(event);
        }
        return;
    }
    let to_panel = || app.selected_surface().into_iter().for_each(|surface| surface.input(event));
    match event {
        Event::KeyDown(key) => {
            if !frame_takes(app, key) && !prompt::takes(app, event) {
                ROUTER.with_borrow_mut(|router| router.down.insert(key.key.physical_key));
                to_panel();
            }
        }
        Event::KeyUp(key) => {
            if ROUTER.with_borrow_mut(|router| router.down.remove(&key.key.physical_key)) {
                to_panel();
            }
        }
        _ if app.has_overlay() => drop(overlay_field(app).map(|field| field.ime(event))),
        _ if prompt::takes(app, event) => {}
        _ => to_panel(),
    }
}

fn overlay_field(app: App) -> Option<TextField> {
    match dialog::current() {
        Some(dialog) => dialog.field,
        None => app.palette.mode.with(Option::is_some).then_some(app.palette.field),
    }
}

fn bound_action(app: App, key: &KeyEvent) -> Option<Action> {
    keyboard::chord(key).and_then(|chord| app.bindings.with(|bindings| bindings.action(chord)))
}

fn frame_takes(app: App, key: &KeyEvent) -> bool {
    let action = bound_action(app, key).filter(|&action| {
        !matches!(action, Action::Jump(_)) || app.offers(action, None) && !is_programs(app, key)
    });
    // A held key goes on moving and scrolling, but does not open or close panel after panel.
    if key.key.repeat && action.is_some_and(|action| !repeats(action)) {
        return true;
    }
    match (action, overlay_field(app), dialog::current()) {
        (Some(Action::Surface(SurfaceAction::Paste)), Some(field), _) => field.paste(),
        (Some(Action::Surface(SurfaceAction::Copy)), Some(field), _) => field.copy(),
        (Some(Action::Surface(SurfaceAction::SelectAll)), Some(field), _) => field.select_all(),
        (_, _, Some(dialog)) => dialog.key(key),
        (_, Some(_), None) => app.palette.key(app, key, action),
        (Some(Action::Surface(action)), None, None) if prompt::edits(app, action) => {}
        (Some(action), None, None) => app.perform(action),
        (None, None, None) => return false,
    }
    true
}

/// Ctrl+Shift+2 and 6 are also Ctrl+@ and Ctrl+^, which an editor in the selected panel keeps.
fn is_programs(app: App, key: &KeyEvent) -> bool {
    let keyboard::Typed::Key(key) = keyboard::typed(key) else { return false };
    matches!(key.typed, Some('@' | '^'))
        && key.chord.modifiers == Modifiers::CTRL | Modifiers::SHIFT
        && !app.has_overlay()
        && app.selected_summary().is_some_and(|selected| selected.agent.is_none())
        && matches!(app.selected_surface(), Some(Surface::Terminal(one)) if one.is_full_screen())
}

fn repeats(action: Action) -> bool {
    use Action::*;
    matches!(action, Select(_) | Move(_) | Surface(_) | ZoomFont(_))
        || matches!(action, Wider | Narrower | Taller | Shorter)
}
