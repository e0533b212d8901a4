//! Hunks, word highlights and lines followed through edits. Never opens a file or runs git.

mod edit;
mod follow;
mod hunk;
mod quote;
mod words;

pub use edit::{Edit, edits, old_range, splice};
pub use follow::{Fate, Follower};
pub use hunk::{Hunk, Line, Patch, Sign, pairs, parse_patches};
pub use quote::quote_path;
pub use words::{changed_words, counterpart};

/// Each line with its newline, as git counts them: a carriage return ends none.
pub fn split_lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

/// A line without its newline, or a carriage return before that.
pub fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}
