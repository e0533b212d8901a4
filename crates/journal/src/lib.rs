//! A session's output and history on disk. Knows no keeper, database or client.
//!
//! A session's folder is a run of segments. Each begins with a checkpoint of the terminal and goes
//! on with what the terminal was fed. The last is the journal's open tail; the others are sealed
//! into compressed chunks. History is not stored a second time: it is what a segment scrolls off
//! the screen when it is played again. Every call here blocks.

mod find;
mod grams;
mod history;
mod output;
mod packer;
mod pattern;
#[cfg(test)]
mod power_loss_tests;
#[cfg(test)]
mod reading_tests;
mod record;
mod recorder;
mod replay;
mod retention;
mod search;
mod segment;
mod summary;
mod sweep;
#[cfg(test)]
mod tests;
mod verify;

pub use find::Target;
pub use history::{History, HistoryCache, MISSING};
pub use output::{OutputReader, Piece};
pub use packer::Packer;
pub use pattern::Pattern;
pub use recorder::{Recorder, Unsynced};
pub use regex::Error as PatternError;
pub use retention::{Limits, Retention};
pub use search::Match;
pub use segment::{Segment, is_passing, segments};
pub use verify::Soundness;
