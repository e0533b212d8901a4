//! The emulator's parser. It holds nothing between whole sequences, so each thread shares one.

use std::cell::Cell;
use std::time::Duration;

use alacritty_terminal::vte::ansi::{Processor, Timeout};

/// Keeps the parser from buffering synchronized updates. They are applied at once, and the runtime
/// holds back frames instead, so that the state depends on the bytes alone and never on time.
#[derive(Default)]
pub struct NeverBuffer;

impl Timeout for NeverBuffer {
    fn set_timeout(&mut self, _: Duration) {}

    fn clear_timeout(&mut self) {}

    fn pending_timeout(&self) -> bool {
        false
    }
}

pub type Parser = Processor<NeverBuffer>;

thread_local! {
    /// Each parser reserves 2 MiB for the buffering that is switched off.
    static SPARE: Cell<Option<Box<Parser>>> = const { Cell::new(None) };
}

/// A parser that a panic has left in mid-sequence is dropped, not lent again.
pub fn with_parser(work: impl FnOnce(&mut Parser)) {
    let mut parser = SPARE.take().unwrap_or_default();
    work(&mut parser);
    SPARE.set(Some(parser));
}
