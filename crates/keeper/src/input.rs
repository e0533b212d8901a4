//! Input that the child has not yet read, and the last number of each writer.

use std::collections::VecDeque;

use crate::protocol::{Input, PIPE_INPUT_BYTES, REPLY_WRITER, Writer};

const TERMINAL_INPUT_BYTES: usize = 1024 * 1024;

/// The writer that has been quiet for longest is forgotten first.
const MAX_WRITERS: usize = 4096;

pub struct InputQueue {
    pub capacity: usize,
    bytes: VecDeque<u8>,
    /// The latest to write comes last.
    writers: Vec<Writer>,
}

impl InputQueue {
    pub fn new(pipes: bool) -> Self {
        let capacity = if pipes { PIPE_INPUT_BYTES } else { TERMINAL_INPUT_BYTES };
        Self { capacity, bytes: VecDeque::new(), writers: Vec::new() }
    }

    /// Returns false if the runtime sent more than it was told would fit.
    pub fn accept(&mut self, input: &Input) -> bool {
        let known = self.writers.iter().rposition(|known| known.writer == input.writer);
        if known.is_some_and(|index| input.number <= self.writers[index].number) {
            return true;
        }
        if self.bytes.len() + input.data.len() > self.capacity {
            return false;
        }
        let oldest = self.writers.iter().position(|known| known.writer != REPLY_WRITER);
        if let Some(index) = known.or(oldest.filter(|_| self.writers.len() >= MAX_WRITERS)) {
            self.writers.remove(index);
        }
        self.writers.push(Writer { writer: input.writer, number: input.number });
        self.bytes.extend(&input.data[..]);
        true
    }

    pub fn writers(&self) -> Vec<Writer> {
        self.writers.clone()
    }

    pub fn queued(&self) -> usize {
        self.bytes.len()
    }

    pub fn front(&self) -> &[u8] {
        self.bytes.as_slices().0
    }

    pub fn consume(&mut self, count: usize) {
        self.bytes.drain(..count);
        if self.bytes.is_empty() {
            self.bytes.shrink_to(1024);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn input(writer: u64, number: u64, data: &'static str) -> Input {
        Input { writer, number, data: data.into() }
    }

    #[test]
    fn repeats_are_ignored_for_each_writer() {
        let mut queue = InputQueue::new(false);
        for frame in [input(1, 1, "a"), input(2, 1, "b"), input(1, 1, "a"), input(1, 2, "c")] {
            assert!(queue.accept(&frame));
        }
        assert_eq!(queue.front(), b"abc");
    }

    #[test]
    fn the_emulators_number_is_never_forgotten() {
        let mut queue = InputQueue::new(false);
        for writer in 0..=MAX_WRITERS as u64 {
            queue.accept(&input(writer, 9, ""));
        }
        let writers: Vec<u64> = queue.writers().iter().map(|known| known.writer).collect();
        assert_eq!((writers.len(), &writers[..2]), (MAX_WRITERS, &[REPLY_WRITER, 2][..]));
    }

    #[test]
    fn input_past_the_room_of_a_pipe_is_not_taken() {
        let mut queue = InputQueue::new(true);
        assert!(queue.accept(&Input { data: vec![0; PIPE_INPUT_BYTES].into(), ..input(1, 1, "") }));
        assert!(!queue.accept(&input(1, 2, "a")));
        queue.consume(1);
        assert!(queue.accept(&input(1, 2, "a")));
        assert_eq!(queue.queued(), PIPE_INPUT_BYTES);
    }
}
