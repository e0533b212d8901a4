//! Trial merges, and the steps in git that land work on a branch. Merges are made in the object
//! store, so only `advance` touches anything of the user's. Every call blocks. Knows nothing of
//! sessions or the database.

mod advance;
mod candidate;
mod merge;
pub mod scratch;
mod trials;
mod work;

pub use advance::{Advanced, advance, landing_branch};
pub use candidate::{Candidate, Strategy, Wish, candidate};
pub use merge::{Landed, Merged, combine, contains, parse_merges};
pub use trials::{Collision, Subject, Trials};

#[cfg(test)]
mod tests;
