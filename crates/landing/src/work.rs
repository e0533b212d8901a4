//! A checkout's uncommitted work, and a commit of it that is made without its index.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use lumbridge_core::Problem;
use lumbridge_git::Git;
use lumbridge_git::status::list;

/// A larger file is taken as it was committed, or left out.
const MAX_FILE_BYTES: u64 = 16 << 20;
/// Past this, the remaining files are too.
const MAX_BYTES: u64 = 128 << 20;

/// A file's inode, size and time of change.
type Stamp = (u64, u64, i64, i64);

/// Two are equal if no file in them was written in between.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub head: String,
    /// With no stamp if it is not a file.
    files: Vec<(PathBuf, Option<Stamp>)>,
}

impl Work {
    pub fn read(top: &Path, head: &str, uncommitted: &[PathBuf]) -> Self {
        let (mut work, mut budget) = (Self { head: head.to_owned(), files: Vec::new() }, MAX_BYTES);
        for path in uncommitted {
            let stamp = match top.join(path).symlink_metadata() {
                // A submodule or a nested repository.
                Ok(found) if found.is_dir() && top.join(path).join(".git").exists() => {
                    continue;
                }
                Ok(found) if found.is_file() || found.is_symlink() => {
                    if found.len() > MAX_FILE_BYTES.min(budget) {
                        continue;
                    }
                    budget -= found.len();
                    Some((found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
                }
                _ => None,
            };
            work.files.push((path.clone(), stamp));
        }
        work
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|(path, _)| path.as_path())
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().filter_map(|(_, stamp)| stamp.map(|(_, size, ..)| size)).sum()
    }

    pub fn commit(&self, git: &Git) -> Result<String, Problem> {
        if self.files.is_empty() {
            return Ok(self.head.clone());
        }
        let (git, folder) = git.without_lfs_copies()?;
        let git = git.with("GIT_INDEX_FILE", folder.path().join("index"));
        let git =
            git.configured("core.sparseCheckout", "false").configured("index.sparse", "false");
        git.quietly(["read-tree", &self.head]).run()?;
        // A file that goes meanwhile is removed, and is no error.
        let add = ["--add", "--remove", "--replace"];
        for (present, flags) in [(false, &["--force-remove"][..]), (true, &add)] {
            let files = self.files.iter().filter(|(_, stamp)| stamp.is_some() == present);
            let paths = list(files.map(|(path, _)| path));
            if !paths.is_empty() {
                git.quietly(["update-index", "-z"])
                    .args(flags)
                    .arg("--stdin")
                    .stdin(paths)
                    .run()?;
            }
        }
        let tree = git.quietly(["write-tree"]).text()?;
        git.commit_tree(&tree, "Uncommitted work", std::slice::from_ref(&self.head))
    }
}
