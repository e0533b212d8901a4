//! The settings in force, as a signal.

use std::rc::Rc;

use floem::reactive::{RwSignal, Scope, SignalGet, SignalUpdate};
use lumbridge_home::config::Config;

thread_local! {
    static CONFIG: RwSignal<Rc<Config>> = Scope::new().create_rw_signal(Rc::default());
}

/// An effect that calls this runs again when `config.toml` is saved with a change.
pub fn current() -> Rc<Config> {
    CONFIG.with(SignalGet::get)
}

pub fn set(config: Config) {
    if *CONFIG.with(SignalGet::get_untracked) != config {
        CONFIG.with(|signal| signal.set(Rc::new(config)));
    }
}
