//! The end of what a child on pipes has written to standard error.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use bytes::Bytes;
use rustix::buffer::spare_capacity;
use rustix::io::Errno;

/// Anything older is dropped, so the child never waits on standard error.
const KEPT_BYTES: usize = 16 * 1024;

/// What a pipe holds, so that one read finds the last words of a child that has ended.
const READ_BYTES: usize = 64 * 1024;

pub struct ErrorTail {
    /// Nothing once it has closed.
    pipe: Option<OwnedFd>,
    bytes: VecDeque<u8>,
}

impl ErrorTail {
    pub fn new(pipe: OwnedFd) -> Self {
        Self { pipe: Some(pipe), bytes: VecDeque::new() }
    }

    pub fn pipe(&self) -> Option<BorrowedFd<'_>> {
        self.pipe.as_ref().map(AsFd::as_fd)
    }

    pub fn read(&mut self) {
        let Some(pipe) = &self.pipe else { return };
        let mut read = Vec::with_capacity(READ_BYTES);
        match rustix::io::read(pipe, spare_capacity(&mut read)) {
            Ok(1..) | Err(Errno::AGAIN | Errno::INTR) => {}
            Ok(0) | Err(_) => self.pipe = None,
        }
        let read = &read[read.len().saturating_sub(KEPT_BYTES)..];
        self.bytes.drain(..(self.bytes.len() + read.len()).saturating_sub(KEPT_BYTES));
        self.bytes.extend(read);
    }

    pub fn bytes(&self) -> Bytes {
        self.bytes.iter().copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn only_the_end_is_kept() {
        let (reader, mut writer) = std::io::pipe().unwrap();
        let mut tail = ErrorTail::new(reader.into());
        for piece in [&[b'x'; 12_000][..], &[b'y'; 12_000], b"last words"] {
            writer.write_all(piece).unwrap();
            tail.read();
        }
        drop(writer);
        tail.read();
        assert!(tail.pipe().is_none());
        assert_eq!(tail.bytes().len(), KEPT_BYTES);
        assert!(tail.bytes().starts_with(b"xx") && tail.bytes().ends_with(b"ylast words"));
    }
}
