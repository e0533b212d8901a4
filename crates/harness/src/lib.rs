//! Manifests of agent programs, and the evidence of their state. Never opens a file or a clock.

mod catalog;
pub mod launch;
pub mod manifest;

pub use catalog::{BUILT_IN, built_in, parse};
pub use manifest::Manifest;
