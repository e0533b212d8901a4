//! Masks a stream, however its reads are cut. Knows no clock: its owner says when to stop waiting.

use bytes::{Bytes, BytesMut};
use zeroize::Zeroizing;

use crate::mask::{Mask, blot};

/// What comes out is as long as what went in. Its state is only the stream's last raw bytes, so
/// another one can take over with `recall`.
#[derive(Default)]
pub struct Masker {
    mask: Mask,
    /// Raw: what has gone out and a value could start in, and then what is held.
    tail: Zeroizing<Vec<u8>>,
    held: usize,
}

impl Masker {
    pub fn new(mask: Mask) -> Self {
        Self { mask, ..Self::default() }
    }

    /// `mask` must have all the values of the present one.
    pub fn widen(&mut self, mask: Mask) {
        self.mask = mask;
    }

    /// How many bytes that have gone out a successor must `recall`.
    pub fn reach(&self) -> usize {
        self.mask.reach()
    }

    /// How many bytes wait to see whether they start a value.
    pub fn held(&self) -> usize {
        self.held
    }

    /// Takes raw bytes that have already gone out, before any that have not.
    pub fn recall(&mut self, raw: &[u8]) {
        let reach = self.reach();
        let known = Zeroizing::new([&self.tail, &raw[raw.len().saturating_sub(reach)..]].concat());
        self.tail = Zeroizing::new(known[known.len().saturating_sub(reach)..].to_vec());
    }

    /// Returns what can go out now.
    pub fn push(&mut self, raw: Bytes) -> Bytes {
        if self.mask.is_empty() {
            return raw;
        }
        let mut window = BytesMut::with_capacity(self.tail.len() + raw.len());
        window.extend_from_slice(&self.tail);
        window.extend_from_slice(&raw);
        let from = self.tail.len() - self.held;
        let opening = self.mask.openings(&window).map(|opening| opening.start).min();
        let until = opening.map_or(window.len(), |start| start.max(from));
        self.cover(&mut window, until);
        window.freeze().slice(from..until)
    }

    /// Gives up waiting. What is held goes out as it is, unless it carries on a value that was given
    /// up on before: one that is typed would otherwise be shown to its last byte but one. `is_cut`
    /// says that more is expected, and so treats even the first piece that way.
    pub fn release(&mut self, is_cut: bool) -> Bytes {
        let mut window = BytesMut::from(&self.tail[..]);
        let (from, end) = (window.len() - self.held, window.len());
        let doubtful = self.mask.openings(&window).filter(|opening| is_cut || opening.start < from);
        let telling = doubtful.map(|opening| opening.telling).min();
        self.cover(&mut window, end);
        blot(&mut window[telling.unwrap_or(end).min(end)..]);
        window.freeze().slice(from..)
    }

    fn cover(&mut self, window: &mut [u8], until: usize) {
        self.tail = Zeroizing::new(window[until.saturating_sub(self.reach())..].to_vec());
        self.held = window.len() - until;
        self.mask.bytes(window);
    }
}
