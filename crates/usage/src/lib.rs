//! What agents spend. Parsers turn their reports into observations, a book sums those into one
//! host's records, and a report merges every host's. Never opens a file, socket or clock.

mod book;
pub mod claude;
pub mod codex;
mod follow;
mod observation;
pub mod probe;
pub mod report;
mod roll_up;
#[cfg(test)]
mod tests;
pub mod words;

pub use book::{Book, Thread};
pub use follow::{Format, Place, Reading, Seen, count_once};
pub use lumbridge_conversation::{Millis, QuotaWindow};
pub use observation::{Amount, Observation, Provenance, Tokens};
pub use roll_up::roll_up;

pub const MINUTE: Millis = 60_000;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;
