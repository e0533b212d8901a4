//! The terminal emulator and its checkpoints. Never opens a file, socket or clock.

mod cells;
mod checkpoint;
mod emulator;
mod fast_forward;
mod lexer;
mod parser;
mod plain_text;
mod reflow;
mod scanner;
mod signs;
mod terminal;
#[cfg(test)]
mod tests;
mod transcript;

pub use checkpoint::{BadCheckpoint, MAX_COUNT, REVISION};
pub use emulator::state::Folder;
pub use plain_text::PlainText;
pub use signs::{Sign, Signs};
pub use terminal::Terminal;
pub use transcript::Transcript;

/// The answer to a program's query.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Reply {
    /// Where the query ended. A replay gives the same number, so a repeat can be told from a new one.
    pub sequence: u64,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Reply(Reply),
    /// The program wants this text on the clipboard (OSC 52).
    Clipboard(String),
    /// The emulator panicked and the screen is blank. The program should be asked to draw again.
    Panicked,
}
