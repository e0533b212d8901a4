//! Which gates a commit must pass, and what a reviewer is asked and answers. Never opens a file or
//! starts a process.

mod catalog;
mod gate;
pub mod pack;
pub mod review;
mod rigour;

pub use catalog::{Catalog, Project};
pub use gate::{Check, Gate, Runs, shorten};
pub use pack::Pack;
pub use rigour::{Rigour, is_sensitive};
