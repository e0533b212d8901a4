//! Decides which sealed chunks must go. Touches no file.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::Segment;

/// Counting small chunks as this much bounds the number of files too.
const MIN_CHUNK_BYTES: u64 = 16 * 1024;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub session_bytes: u64,
    pub total_bytes: u64,
}

struct Chunk {
    segment: Segment,
    bytes: u64,
    written: SystemTime,
}

#[derive(Default)]
struct Chunks {
    by_ordinal: BTreeMap<u64, Chunk>,
    bytes: u64,
}

impl Chunks {
    fn pop_oldest(&mut self) -> Option<Chunk> {
        let (_, chunk) = self.by_ordinal.pop_first()?;
        self.bytes -= chunk.bytes;
        Some(chunk)
    }
}

/// Every session's chunks, by the session's folder.
#[derive(Default)]
pub struct Retention(HashMap<PathBuf, Chunks>);

impl Retention {
    pub fn add(&mut self, folder: &Path, segment: Segment, bytes: u64, written: SystemTime) {
        let chunks = self.0.entry(folder.to_owned()).or_default();
        let chunk = Chunk { bytes: bytes.max(MIN_CHUNK_BYTES), segment, written };
        chunks.bytes += chunk.bytes;
        chunks.bytes -=
            chunks.by_ordinal.insert(chunk.segment.ordinal, chunk).map_or(0, |old| old.bytes);
    }

    pub fn forget(&mut self, folder: &Path) {
        self.0.remove(folder);
    }

    /// Takes out the chunks that are over a limit, oldest first, and returns their files.
    pub fn expire(&mut self, limits: Limits) -> Vec<PathBuf> {
        let mut expired = Vec::new();
        for (folder, chunks) in &mut self.0 {
            while chunks.bytes > limits.session_bytes {
                expired.extend(chunks.pop_oldest().map(|chunk| chunk.segment.path(folder)));
            }
        }
        while self.0.values().map(|chunks| chunks.bytes).sum::<u64>() > limits.total_bytes {
            let held = self.0.iter_mut().filter(|(_, chunks)| chunks.bytes > 0);
            let age =
                |chunks: &Chunks| chunks.by_ordinal.values().next().map(|chunk| chunk.written);
            if let Some((folder, chunks)) = held.min_by_key(|(_, chunks)| age(chunks)) {
                expired.extend(chunks.pop_oldest().map(|chunk| chunk.segment.path(folder)));
            }
        }
        expired
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn the_oldest_chunks_go_first() {
        const MB: u64 = 1 << 20;
        let mut retention = Retention::default();
        for (time, (folder, ordinal)) in
            (0..).zip([("a", 0), ("b", 0), ("b", 1), ("a", 1), ("b", 2)])
        {
            let segment = Segment { ordinal, sequence: 0, row: 0, hash: Some("h".into()) };
            retention.add(folder.as_ref(), segment, MB, UNIX_EPOCH + Duration::from_secs(time));
        }
        let expired = retention.expire(Limits { session_bytes: 2 * MB, total_bytes: 2 * MB });
        let expired: Vec<_> = expired.iter().map(|path| &path.to_str().unwrap()[..10]).collect();
        assert_eq!(expired, ["b/00000000", "a/00000000", "b/00000001"]);
    }
}
