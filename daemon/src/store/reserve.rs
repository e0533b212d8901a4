//! Disk space that is set aside, so that work can be stopped and removed when the disk is full.

use std::io::{self, Write};
use std::path::PathBuf;

use lumbridge_core::{Problem, ProblemKind};

const SIZE_BYTES: u64 = 2 * 1024 * 1024;

/// Spent a slice at a time, because a session's output may take what is freed.
const SLICE_BYTES: u64 = 128 * 1024;

#[derive(Clone)]
pub struct Reserve(PathBuf);

impl Reserve {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    /// Returns whether the reserve is whole.
    pub fn refill(&self) -> bool {
        let fill = || -> io::Result<()> {
            let mut file = std::fs::OpenOptions::new().create(true).append(true).open(&self.0)?;
            let missing = SIZE_BYTES.saturating_sub(file.metadata()?.len());
            // Random, so that a file system that compresses still sets the space aside.
            let mut filler = vec![0; missing as usize];
            fastrand::fill(&mut filler);
            file.write_all(&filler)
        };
        fill().is_ok()
    }

    pub async fn spend_on<T, Write>(&self, write: impl Fn() -> Write) -> Result<T, Problem>
    where
        Write: Future<Output = Result<T, Problem>>,
    {
        loop {
            match write().await {
                Err(problem) if problem.kind == ProblemKind::Exhausted && self.spend_slice() => {}
                result => return result,
            }
        }
    }

    fn spend_slice(&self) -> bool {
        let spend = || -> io::Result<bool> {
            let file = std::fs::OpenOptions::new().write(true).open(&self.0)?;
            let length = file.metadata()?.len();
            file.set_len(length.saturating_sub(SLICE_BYTES))?;
            Ok(length > 0)
        };
        spend().unwrap_or(false)
    }
}
