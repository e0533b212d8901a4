//! The input that a viewer has sent and the keeper has not yet acknowledged.

use std::collections::VecDeque;

use bytes::Bytes;
use lumbridge_api::v1::NumberedInput;

/// More is refused until the program reads what it was sent.
pub const MAX_PENDING_BYTES: usize = 32 * 1024 * 1024;
const FRAME_BYTES: usize = 64 * 1024;

#[derive(Debug, Default)]
pub struct InputLog {
    frames: VecDeque<NumberedInput>,
    last_number: u64,
    bytes: usize,
}

impl InputLog {
    /// Numbers the input and returns its frames, or nothing if there is no room for all of it.
    pub fn push(&mut self, mut data: Bytes) -> Option<Vec<NumberedInput>> {
        if self.bytes + data.len() > MAX_PENDING_BYTES {
            return None;
        }
        self.bytes += data.len();
        let mut frames = Vec::new();
        while !data.is_empty() {
            self.last_number += 1;
            let data = data.split_to(data.len().min(FRAME_BYTES));
            frames.push(NumberedInput { number: self.last_number, data });
        }
        self.frames.extend(frames.iter().cloned());
        Some(frames)
    }

    pub fn acknowledge(&mut self, number: u64) {
        while let Some(frame) = self.frames.pop_front_if(|frame| frame.number <= number) {
            self.bytes -= frame.data.len();
        }
    }

    /// Forgets input that was meant for a run or a hold that has ended.
    pub fn clear(&mut self) {
        self.acknowledge(u64::MAX);
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn pending(&self) -> impl Iterator<Item = NumberedInput> {
        self.frames.iter().cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unacknowledged_frames_are_sent_again() {
        let mut log = InputLog::default();
        log.push(vec![b'x'; FRAME_BYTES + 1].into()).unwrap();
        log.push("y".into()).unwrap();
        log.acknowledge(1);
        let pending: Vec<_> = log.pending().map(|frame| (frame.number, frame.data)).collect();
        assert_eq!(pending, [(2, "x".into()), (3, "y".into())]);
    }

    #[test]
    fn input_that_does_not_fit_is_refused_whole() {
        let mut log = InputLog::default();
        log.push("a".into()).unwrap();
        assert!(log.push(vec![0; MAX_PENDING_BYTES].into()).is_none());
        assert_eq!(log.pending().count(), 1);
    }
}
