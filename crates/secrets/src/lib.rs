//! Secret values, the stores that keep them, and the mask that hides them. Knows nothing of
//! sessions, grants or the database.

pub mod file;
pub mod git;
pub mod keyring;
mod mask;
mod masker;
pub mod names;
mod secret;
#[cfg(test)]
mod tests;

pub use mask::{MIN_MASKED_BYTES, Mask};
pub use masker::Masker;
pub use secret::{Exposed, MAX_VALUE_BYTES, Secret};
