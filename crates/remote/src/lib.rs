//! How another host is reached, what its failures mean, and when it is tried again. Never opens a
//! file, socket or clock.

mod fault;
mod heard;
pub mod marker;
pub mod platform;
pub mod question;
mod route;
pub mod script;
pub mod ssh_config;
pub mod supervisor;
pub mod sweep;

pub use fault::{Cause, Fault};
pub use heard::{Heard, Stage, Tail};
pub use route::{Route, Way, check_name};
