//! Workspaces: the host's registry of folders, the scans that keep it true, and the verbs. Knows
//! a task only by its id and name.
//!
//! Locks are taken in this order: a workspace's verb lock, its repository's planning lock and then
//! its repository lock, the registry's lock on paths, the workspace's lock on scripts, and the commit lock.

mod activate;
mod clean;
mod create;
mod delete;
mod entry;
mod findings;
mod index_copies;
mod record;
mod register;
mod registry;
mod restore;
mod restored;
mod sandboxing;
mod scan;
mod scripts;
mod service;
mod survey;
mod unsaved;
mod variables;
mod view;
mod watcher;

pub use create::NewWorktree;
pub use entry::Entry;
pub use record::{Deletion, Kind, Purpose, Record};
pub use registry::Workspaces;
pub use restored::hold_restored;
pub use sandboxing::{BranchWatch, Landed, Moved, Sandboxing};
pub use scripts::OWNER_PREFIX as OWNED_BY_SCRIPT;
pub use service::WorkspaceService;
pub use variables::PORTS;
