//! The tokens that views name in place of literal colours and sizes. Knows no surface.

mod colors;
mod metrics;

use std::rc::Rc;

pub use colors::{Colors, TerminalColors, contrast};
use floem::reactive::{RwSignal, Scope, SignalGet, SignalUpdate};
pub use metrics::{Spacing, Typography, line_height};

/// Colour scheme, density and typography are chosen separately.
#[derive(Clone, Debug, PartialEq)]
pub struct Theme {
    pub colors: Colors,
    pub spacing: Spacing,
    pub typography: Typography,
}

impl Default for Theme {
    fn default() -> Self {
        Self {
            colors: Colors::DARK,
            spacing: Spacing::COMFORTABLE,
            typography: Typography::default(),
        }
    }
}

impl Theme {
    /// Of a list's row, a button and the status bar.
    pub fn row_height(&self) -> f64 {
        self.typography.line() + 2.0 * self.spacing.row_padding
    }

    /// The width of one character of monospaced interface text.
    pub fn mono_advance(&self) -> f64 {
        f64::from(self.typography.small_size()) * 0.61
    }

    /// A width that suits so many ems of interface text.
    pub fn ems(&self, count: f64) -> f64 {
        (f64::from(self.typography.interface_size) * count).round()
    }
}

thread_local! {
    static THEME: RwSignal<Rc<Theme>> = Scope::new().create_rw_signal(Rc::default());
}

/// The theme in force. An effect or style that calls this runs again when it changes.
pub fn current() -> Rc<Theme> {
    THEME.with(SignalGet::get)
}

/// The theme in force, with no subscription: for painting and event handlers.
pub fn untracked() -> Rc<Theme> {
    THEME.with(SignalGet::get_untracked)
}

pub fn set(theme: Theme) {
    if *untracked() != theme {
        THEME.with(|signal| signal.set(Rc::new(theme)));
    }
}
