//! Paths as text. Never looks at the disk.

use std::path::{Component, Path, PathBuf};

/// An absolute path with no `.`, `..` or doubled slash. A symbolic link is not followed.
pub fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}
