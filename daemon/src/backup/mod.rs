//! Backups, restores, and what is done about damaged stores. Knows nothing of links to
//! other hosts.
//!
//! A restore and the rescue of a damaged database both build their files apart, and then go through
//! `swap`, which deletes nothing.

mod notices;
pub mod rescue;
pub mod restore;
mod scrub;
mod service;
pub mod swap;
mod take;
pub mod verify;

pub use notices::Notices;
pub use service::BackupService;
