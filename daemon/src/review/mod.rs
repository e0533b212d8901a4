//! Review: a task's changes, and their way to a commit and a pull request. Knows nothing of landings.

mod changes;
mod comments;
mod commit;
mod discard;
mod discards;
mod following;
mod history;
mod objects;
mod progress;
mod pull_request;
mod records;
mod recovery;
mod remote;
mod reviews;
mod service;
mod sides;
mod stage;

pub use reviews::Reviews;
