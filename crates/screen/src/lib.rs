//! What a terminal shows, and the bytes that keys send. Knows no emulator, socket or window.

pub mod ansi;
pub mod keys;
pub mod mouse;
pub mod paste;
mod row;
mod screen;
mod size;
mod style;

pub use row::{Cell, Row, Span};
pub use screen::{Cursor, CursorShape, ModeFlags, Modes, Screen};
pub use size::{BadSize, Size};
pub use style::{Attributes, Color, Rgb, Style};
