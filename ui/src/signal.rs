//! What Floem's signals lack.

use floem::reactive::{RwSignal, SignalUpdate, SignalWith};

/// Setting a signal runs its effects even when nothing has changed.
pub fn set_if_changed<T: PartialEq + 'static>(signal: RwSignal<T>, value: T) {
    if signal.with_untracked(|present| *present != value) {
        signal.set(value);
    }
}
