//! A refreshed copy of a checkout's index, for a reader that may not write the real one.
//!
//! Git cannot trust the times of files that were written in the same second as the index, which after
//! a checkout is thousands. Each status reads them all, until something writes the index again.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lumbridge_core::Problem;
use tempfile::TempDir;

use crate::snapshot::copy_index;
use crate::{Git, worktrees};

/// Two are equal if the index was not written in between.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexStamp {
    file: PathBuf,
    inode: u64,
    changed: (i64, i64),
    pub bytes: u64,
}

impl IndexStamp {
    /// Nothing if the checkout has no index.
    pub fn of(top: &Path) -> Option<Self> {
        let file = worktrees::git_dir_of(top)?.join("index");
        let found = file.symlink_metadata().ok().filter(|found| found.is_file())?;
        let changed = (found.ctime(), found.ctime_nsec());
        Some(Self { file, inode: found.ino(), changed, bytes: found.len() })
    }

    /// In seconds since 1970.
    pub fn changed_at(&self) -> i64 {
        self.changed.0
    }
}

/// It stands in for the index for as long as that has this stamp.
pub struct IndexCopy {
    pub stamp: IndexStamp,
    folder: TempDir,
}

impl IndexCopy {
    /// A copy is of use only if it is made this long after the index was written.
    pub const RIPE_AFTER: Duration = Duration::from_millis(1050);

    /// In a new folder inside `place`, until it is dropped.
    pub fn new(git: &Git, stamp: IndexStamp, place: &Path) -> Result<Self, Problem> {
        let failed = |error| Problem::io("copy git's index", &error);
        let copy = Self { stamp, folder: tempfile::tempdir_in(place).map_err(failed)? };
        copy_index(&copy.stamp.file, &copy.folder.path().join("index")).map_err(failed)?;
        let (git, _copies) = copy.read_by(git).without_lfs_copies()?;
        let refresh = ["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"];
        git.quietly(refresh).run()?;
        Ok(copy)
    }

    pub fn read_by(&self, git: &Git) -> Git {
        git.clone().with("GIT_INDEX_FILE", self.folder.path().join("index"))
    }
}
