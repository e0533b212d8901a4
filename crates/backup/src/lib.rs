//! The backup file: a tar archive in one zstd frame, with a header first and every file's hash last.
//! Knows nothing of what the files mean. Every call here blocks.

mod listing;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use read::{Contents, Unpack, begins_like_one, read};
use serde::{Deserialize, Serialize};
pub use write::Writer;

/// Rises when an earlier release could no longer restore the file.
pub const FORMAT: u32 = 1;

const HEADER: &str = "lumbridge-backup.json";
const SUMS: &str = "SHA256SUMS";

pub const DATABASE: &str = "state.db";
pub const HALTED: &str = "halted";
pub const CONFIG: &str = "config";
pub const SESSIONS: &str = "sessions";
/// The only one that may hold links, since it has the user's own files.
const RECOVERY: &str = "recovery";
/// The folders that are named as they are in the data folder.
pub const STORES: [&str; 5] = [SESSIONS, "attachments", "evidence", "baselines", RECOVERY];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    pub format: u32,
    /// The release that wrote it.
    pub version: String,
    pub host_id: String,
    /// Seconds since the Unix epoch.
    pub created_at: i64,
    /// The data folder that it was taken from.
    pub folder: String,
}
