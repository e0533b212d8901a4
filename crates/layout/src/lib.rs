//! The arrangement of panels, and the one reducer that changes it.
//!
//! Knows no pixel, process, file or clock. The runtime stores what it returns; the window runs it
//! too, to show a change before the runtime has confirmed it.

mod command;
mod layout;
mod reduce;
#[cfg(test)]
mod tests;

pub use command::{Command, Plan, Side};
pub use layout::{Column, FormerPlace, Layout, Panel, Position, Share, Tile};
pub use reduce::MAX_PANELS;
