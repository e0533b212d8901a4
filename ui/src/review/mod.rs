//! The Review panel: a task's changes, and their way to a commit and a pull request. Opens no
//! repository.

mod action;
mod composer;
mod controls;
mod document;
mod files;
mod footer;
mod geometry;
mod intents;
mod keys;
mod outbox;
mod painter;
mod panel;
mod reader;
mod remote;
mod shaping;
mod sheet;
#[cfg(test)]
mod tests;
mod view;
mod writing;

pub use action::ReviewAction;
pub use panel::Review;
