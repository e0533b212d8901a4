//! What a workspace holds on disk: making a worktree, observing it, and saving its work. Every call
//! blocks. Knows nothing of the database, sessions or the API.

pub mod activation;
pub mod artifacts;
pub mod files;
mod gate_settings;
pub mod git_credentials;
mod landing_settings;
pub mod observe;
pub mod preserve;
pub mod recovery;
pub mod risk;
pub mod sandbox_settings;
pub mod settings;
mod settings_file;
pub mod start;
mod submodules;
pub mod worktree;
