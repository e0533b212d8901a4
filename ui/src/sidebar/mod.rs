//! The list at the window's left: what waits, projects with their tasks, and other sessions. Calls
//! the runtime only through actions.

mod hosts;
mod landing;
mod lines;
mod view;

use floem::kurbo::Size;
use floem::reactive::{Memo, RwSignal, SignalGet, SignalUpdate, create_memo};
pub use lines::{Kind, Line, lines};
pub use view::view;

/// A narrower window starts without its sidebar.
const SHOWN_FROM: f64 = 700.0;

pub struct Sidebar {
    pub is_shown: RwSignal<bool>,
    /// Whether the window is wide enough to show it unasked.
    pub has_room: Memo<bool>,
    /// The keys of headings.
    folded: RwSignal<Vec<String>>,
}

impl Sidebar {
    pub fn new(window_size: RwSignal<Size>) -> Self {
        Self {
            is_shown: RwSignal::new(false),
            has_room: create_memo(move |_| window_size.get().width >= SHOWN_FROM),
            folded: RwSignal::new(Vec::new()),
        }
    }

    pub fn fold(&self, heading: String) {
        self.folded.update(|folded| match folded.iter().position(|one| *one == heading) {
            Some(index) => drop(folded.remove(index)),
            None => folded.push(heading),
        });
    }
}
