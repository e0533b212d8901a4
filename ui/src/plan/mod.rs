//! The Plan panel: a project's jobs as a graph, its lanes, and its landing queue. Decides nothing
//! about a job.

mod action;
mod feed;
mod footer;
mod forms;
mod graph;
mod gutter;
mod intents;
mod pages;
mod panel;
mod rows;
mod view;

pub use action::PlanAction;
pub use panel::{Plan, Tab};
pub use rows::{landing_looks, tally};
