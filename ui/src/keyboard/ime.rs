//! What the window tells an input method.
//!
//! With none on X11, Xlib's built-in one would swallow a dead key and show nothing for it. So it is
//! left off, and winit composes instead and reports the accent.

use std::sync::LazyLock;

use floem::action::{set_ime_allowed, set_ime_cursor_area};
use floem::kurbo::{Point, Size};

static IS_BUILT_IN: LazyLock<bool> = LazyLock::new(crate::startup::lacks_input_method);

pub fn start() {
    set_ime_allowed(!*IS_BUILT_IN);
}

/// Says where the candidates go.
pub fn place(cursor: Point, size: Size) {
    if !*IS_BUILT_IN {
        set_ime_cursor_area(cursor, size);
    }
}
