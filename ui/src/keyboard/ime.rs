//! What the window tells an input method.
//!
//! With none on X11, Xlib's built-in one swallows a dead key and shows nothing for it. It hears of
//! no key while its context is unfocused, and then winit composes instead and reports the accent.

use std::cell::Cell;
use std::sync::LazyLock;

use floem::action::{set_ime_allowed, set_ime_cursor_area};
use floem::kurbo::{Point, Size};

static IS_BUILT_IN: LazyLock<bool> = LazyLock::new(crate::startup::lacks_input_method);

thread_local! {
    static IS_ALLOWED: Cell<bool> = const { Cell::new(false) };
}

pub fn start() {
    if !*IS_BUILT_IN {
        set_ime_allowed(true);
    }
}

/// Winit has just focused the context. Any change makes a new one, which it does not focus.
pub fn gained_focus() {
    if *IS_BUILT_IN {
        IS_ALLOWED.set(!IS_ALLOWED.get());
        set_ime_allowed(IS_ALLOWED.get());
    }
}

/// Where the candidates go. Winit takes one request for each X event, so none is made in vain.
pub fn place(cursor: Point, size: Size) {
    if !*IS_BUILT_IN {
        set_ime_cursor_area(cursor, size);
    }
}
