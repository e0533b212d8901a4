//! The row of panels: where each goes, and dragging them about. Knows nothing of what a panel
//! shows.

mod drag;
mod empty;
mod geometry;
mod view;

pub use geometry::{Arrangement, Axis, Room, arrange};
pub use view::view;
