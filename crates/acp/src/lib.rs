//! An Agent Client Protocol client as a pure state machine. Never opens a file, socket or clock.
//!
//! A [`Client`] takes the agent's output and the conversation's orders, and gives events to commit
//! and messages to write. Its caller writes first, and then commits the events together with
//! [`Client::checkpoint`]. After a crash the last step is taken again from that checkpoint. It
//! makes the same writes under the same numbers, and the keeper drops those that it already has.

mod attachments;
mod client;
mod doubts;
mod escapes;
mod handshake;
mod lines;
mod permissions;
mod rpc;
mod settings;
#[cfg(test)]
mod tests;
mod tools;
mod turn;
mod updates;

pub use client::{Client, Effects, Setup, Write};
pub use escapes::without_escapes;
pub use lines::MAX_MESSAGE_BYTES;
