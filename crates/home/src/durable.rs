//! Makes names survive a power cut. A file's own sync does not cover its entry in its folder.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::private_folder;

/// Call it after making, renaming or removing `path`.
pub fn sync_entry(path: &Path) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    File::open(folder.unwrap_or(Path::new(".")))?.sync_all()
}

/// As `private_folder`, and syncs the entry of each folder that it makes.
pub fn folder(path: &Path) -> io::Result<()> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
    let missing: Vec<&Path> = path.ancestors().take_while(is_missing).collect();
    private_folder(path)?;
    missing.into_iter().try_for_each(sync_entry)
}

/// Puts a private file in place, whole or not at all.
pub fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    sync_entry(path)
}
