mod behavior;
mod checkpoints;
mod equivalence;
mod streams;

/// Printing this panics, as a bug in the emulator would.
pub const FAULT: char = '\u{10fffd}';
