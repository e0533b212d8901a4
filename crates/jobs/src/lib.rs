//! A project's graph of jobs, and every decision about it. Never opens a file, socket or clock.
//!
//! Each method changes the graph in place. The caller stores `Graph::unsaved` in one transaction,
//! and then calls `saved`, or `roll_back` after any error. What is to be done next is always read
//! from the stored state: a lane's `Run::stage`, and a job's `check`.

mod briefing;
mod budget;
mod checks;
mod dispatch;
mod edits;
mod graph;
mod index;
mod job;
mod lane;
pub mod plan;
mod runs;
#[cfg(test)]
mod tests;

pub use budget::{Budget, Used};
pub use checks::{MAX_FAILURES, Verdict};
pub use dispatch::{Conditions, MAX_LANES, Newcomer, Settings};
pub use edits::NewJob;
pub use graph::{Graph, Unsaved};
pub use job::{Check, Job, PastRun, State, note};
pub use lane::{Cut, Kind, Lane, Run, Stage};
pub use runs::Start;

/// Since the Unix epoch.
pub type Millis = i64;

/// For each project. More are refused.
pub const MAX_JOBS: usize = 20_000;
