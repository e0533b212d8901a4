//! Runs the git executable and reads what it says. Every call blocks. Knows nothing of tasks or
//! the database.

mod base;
pub mod explain;
pub mod guard;
mod hooks;
mod index_copy;
mod lfs;
mod raw;
pub mod refs;
mod run;
mod snapshot;
pub mod status;
mod sync;
mod version;
pub mod worktrees;

pub use base::Base;
pub use index_copy::{IndexCopy, IndexStamp};
pub use run::{Call, Git, Output, Variables};
pub use snapshot::ScratchIndex;
pub use sync::sync_file_system;
