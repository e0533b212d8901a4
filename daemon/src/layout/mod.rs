//! The layout that every window shows, and what the palette has learned.

mod picks;
mod service;
mod state;

pub use service::LayoutService;
pub use state::Layouts;
