//! The layout that every window shows, and what the palette has learned. Knows nothing of how a
//! panel is drawn.

mod picks;
mod service;
mod state;
mod things;

pub use service::LayoutService;
pub use state::Layouts;
pub use things::Things;
