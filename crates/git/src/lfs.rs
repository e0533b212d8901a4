//! Git LFS stores a copy of each changed file that git looks into. Reading must not fill the disk.

use lumbridge_core::Problem;
use tempfile::TempDir;

use crate::Git;

impl Git {
    /// Git whose LFS copies go into the folder, and go with it. It cannot check LFS files out.
    pub fn without_lfs_copies(&self) -> Result<(Self, TempDir), Problem> {
        let folder = tempfile::Builder::new().prefix("lumbridge-").tempdir();
        let folder = folder.map_err(|error| Problem::io("make a temporary folder", &error))?;
        Ok((self.configured("lfs.storage", folder.path().join("lfs")), folder))
    }
}
