//! Manifests of agent programs, and the evidence of their state. Never opens a file or a clock.

mod catalog;
mod evidence;
pub mod headless;
pub mod launch;
pub mod manifest;
mod tracker;

pub use catalog::{BUILT_IN, built_in, parse};
pub use manifest::{Manifest, TranscriptFormat};
pub use tracker::{Frame, Keystrokes, Memory, Step, Tracker};
