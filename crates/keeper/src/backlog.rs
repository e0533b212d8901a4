//! Output and resizes that the runtime has not yet stored.

use std::collections::VecDeque;

use crate::protocol::from_keeper::Message;
use crate::protocol::{Output, Position, Resized, Size};

/// When this much waits, the keeper stops reading and the child waits.
const CAPACITY_BYTES: usize = 4 * 1024 * 1024;
pub const FRAME_BYTES: usize = 256 * 1024;

/// What an idle session keeps allocated.
const IDLE_BYTES: usize = 4096;

pub struct Backlog {
    bytes: VecDeque<u8>,
    /// The sequence of the first of `bytes`.
    start: u64,
    /// Each with the sequence at which it happened.
    resizes: VecDeque<(u64, Resized)>,
    last_resize: u64,
    sent: Position,
}

impl Backlog {
    pub fn new(start: Position) -> Self {
        Self {
            bytes: VecDeque::new(),
            start: start.sequence,
            resizes: VecDeque::new(),
            last_resize: start.resizes,
            sent: start,
        }
    }

    pub fn end_position(&self) -> Position {
        Position { sequence: self.end(), resizes: self.last_resize }
    }

    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub fn room(&self) -> usize {
        CAPACITY_BYTES.saturating_sub(self.bytes.len())
    }

    pub fn unsent_bytes(&self) -> usize {
        (self.end() - self.sent.sequence) as usize
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    pub fn push_resize(&mut self, size: Size) {
        self.last_resize += 1;
        self.resizes
            .push_back((self.end(), Resized { number: self.last_resize, size: Some(size) }));
    }

    pub fn forget(&mut self, stored: Position) {
        let sequence = stored.sequence.clamp(self.start, self.end());
        self.bytes.drain(..(sequence - self.start) as usize);
        self.start = sequence;
        self.sent.sequence = self.sent.sequence.max(sequence);
        self.resizes.retain(|(_, resize)| resize.number > stored.resizes);
        if self.bytes.is_empty() {
            self.bytes.shrink_to(IDLE_BYTES);
        }
    }

    /// Starts again for a new runtime, and returns where sending resumes from.
    pub fn rewind(&mut self, stored: Position) -> Position {
        self.forget(stored);
        let resizes = self.last_resize - self.resizes.len() as u64;
        self.sent = Position { sequence: self.start, resizes };
        self.sent
    }

    /// The next thing to send, in the order that it happened.
    pub fn next(&mut self) -> Option<Message> {
        let resize = self.resizes.iter().find(|(_, resize)| resize.number > self.sent.resizes);
        if let Some((_, resize)) = resize.filter(|(at, _)| *at <= self.sent.sequence) {
            self.sent.resizes = resize.number;
            return Some(Message::Resized(*resize));
        }
        let sequence = self.sent.sequence;
        let length =
            ((resize.map_or(self.end(), |(at, _)| *at) - sequence) as usize).min(FRAME_BYTES);
        let (front, back) = self.bytes.as_slices();
        let offset = (sequence - self.start) as usize;
        let rest =
            if offset < front.len() { &front[offset..] } else { &back[offset - front.len()..] };
        let data = bytes::Bytes::copy_from_slice(&rest[..length.min(rest.len())]);
        self.sent.sequence += data.len() as u64;
        (!data.is_empty()).then_some(Message::Output(Output { sequence, data }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drain(backlog: &mut Backlog) -> Vec<String> {
        let describe = |message| match message {
            Message::Output(output) => {
                format!("{}:{}", output.sequence, output.data.escape_ascii())
            }
            Message::Resized(resize) => format!("resize {}", resize.number),
            other => panic!("{other:?}"),
        };
        std::iter::from_fn(|| backlog.next()).map(describe).collect()
    }

    #[test]
    fn a_new_runtime_gets_exactly_what_it_lacks() {
        let mut backlog = Backlog::new(Position { sequence: 10, resizes: 4 });
        backlog.push(b"abc");
        backlog.push_resize(Size::default());
        backlog.push_resize(Size::default());
        backlog.push(b"de");
        assert_eq!(drain(&mut backlog), ["10:abc", "resize 5", "resize 6", "13:de"]);
        assert_eq!(backlog.rewind(Position { sequence: 11, resizes: 4 }).sequence, 11);
        assert_eq!(drain(&mut backlog), ["11:bc", "resize 5", "resize 6", "13:de"]);
        backlog.rewind(Position { sequence: 13, resizes: 5 });
        assert_eq!(drain(&mut backlog), ["resize 6", "13:de"]);
        // A journal that lost its tail resumes after a gap.
        assert_eq!(backlog.rewind(Position::default()), Position { sequence: 13, resizes: 5 });
    }
}
