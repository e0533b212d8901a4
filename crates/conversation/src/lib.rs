//! What happens in a conversation with an agent, and the queue that runs each prompt at most once.
//! Never opens a file, socket or clock.

mod attempt;
mod clean;
mod content;
mod conversation;
mod event;
mod evidence;
mod guard;
mod limit;
mod prompts;
mod questions;
#[cfg(test)]
mod tests;
mod transcript;

pub use attempt::{Attempt, AttemptState};
pub use content::*;
pub use conversation::{Conversation, Effect, Effects, Finished, Millis, Step};
pub use event::*;
pub use limit::{Limit, Refusal, WAIT_FOR_RESET};
pub use prompts::{MAX_QUEUED, NewAttempt};
pub use questions::{OpenQuestion, Reply};
pub use transcript::{Change, Entry};
