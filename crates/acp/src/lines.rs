//! Cuts the agent's output into lines of bounded length.

/// A longer message is skipped.
pub const MAX_MESSAGE_BYTES: usize = 32 * 1024 * 1024;

/// Enough of a skipped message to learn its id and method.
pub const HEAD_BYTES: usize = 1024;

pub enum Line {
    Whole(Vec<u8>),
    TooLong { head: Vec<u8> },
}

/// The line that is being read. It is no part of a checkpoint, and is read again after one.
#[derive(Default)]
pub struct Lines {
    kept: Vec<u8>,
    pub length: u64,
}

impl Lines {
    /// Takes bytes up to the end of a line, and gives that line with its length if it has ended.
    pub fn take(&mut self, bytes: &mut &[u8]) -> Option<(Line, u64)> {
        let part = bytes.split_inclusive(|&byte| byte == b'\n').next()?;
        *bytes = &bytes[part.len()..];
        self.length += part.len() as u64;
        let fits = self.length <= MAX_MESSAGE_BYTES as u64;
        self.kept.extend_from_slice(part);
        if !fits {
            self.kept.truncate(HEAD_BYTES);
            self.kept.shrink_to_fit();
        }
        part.ends_with(b"\n").then(|| {
            let Self { kept, length } = std::mem::take(self);
            (if fits { Line::Whole(kept) } else { Line::TooLong { head: kept } }, length)
        })
    }
}
