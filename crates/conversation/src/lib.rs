//! What happens in a conversation with an agent, and the queue that runs each prompt at most once.
//! Never opens a file, socket or clock.

pub mod content;
pub mod event;

pub use content::*;
pub use event::*;
