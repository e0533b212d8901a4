//! Git LFS stores a copy of each changed file that git looks into. Reading must not fill the disk.

use lumbridge_core::Problem;
use tempfile::TempDir;

use crate::Git;

const SETTINGS: &str = "GIT_CONFIG_PARAMETERS";

impl Git {
    /// Git whose LFS copies go into the folder, and go with it. It cannot check LFS files out.
    pub fn without_lfs_copies(&self) -> Result<(Self, TempDir), Problem> {
        let folder = tempfile::Builder::new().prefix("lumbridge-").tempdir();
        let folder = folder.map_err(|error| Problem::io("make a temporary folder", &error))?;
        let storage = folder.path().join("lfs").to_string_lossy().replace('\'', r"'\''");
        let mut settings = std::ffi::OsString::from(format!("'lfs.storage={storage}' "));
        settings.extend(self.variables().get(std::ffi::OsStr::new(SETTINGS)).map(|own| &**own));
        Ok((self.clone().with(SETTINGS, settings), folder))
    }
}
