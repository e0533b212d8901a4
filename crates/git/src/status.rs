//! `git status`, read without taking a lock.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lumbridge_core::Problem;

use crate::Git;

/// Paths are from the checkout's top.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// Tracked paths that differ from HEAD, staged or not.
    pub changed: Vec<PathBuf>,
    /// How many of `changed` have conflicts.
    pub conflicted: usize,
    /// Each file, and the folder of each nested repository.
    pub untracked: Vec<PathBuf>,
    /// What an ignore rule matches. Nothing inside an ignored folder is listed.
    pub ignored: Vec<PathBuf>,
}

pub fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes.strip_suffix(b"/").unwrap_or(bytes)))
}

/// The entries of output made with `-z`.
pub fn entries(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|entry| !entry.is_empty())
}

/// Paths as `-z --stdin` takes them.
pub fn list(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<u8> {
    paths
        .into_iter()
        .flat_map(|path| [path.as_ref().as_os_str().as_bytes(), b"\0"].concat())
        .collect()
}

impl Git {
    pub fn status(&self) -> Result<Status, Problem> {
        // A file system monitor is a daemon, and a scan starts none.
        let call = self.call(["-c", "core.fsmonitor=false", "status", "--porcelain", "-z"]).args([
            "--no-renames",
            "--untracked-files=all",
            "--ignored=matching",
            "--ignore-submodules=none",
        ]);
        Ok(parse(&call.run()?))
    }

    /// As in `status`, but quicker: it reads folders, and looks at no tracked file.
    pub fn ignored(&self) -> Result<Vec<PathBuf>, Problem> {
        let list_all =
            ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listed = self.quietly(list_all).run()?;
        let listed: Vec<&Path> = entries(&listed).map(path).collect();
        // A folder that no rule matches is listed if all that it holds is ignored, and so is all that.
        let is_leaf = |(index, folder): &(usize, &&Path)| {
            listed.get(index + 1).is_none_or(|next| !next.starts_with(folder))
        };
        Ok(listed.iter().enumerate().filter(is_leaf).map(|(_, path)| path.to_path_buf()).collect())
    }
}

/// Reads `git status --porcelain -z --no-renames`.
pub fn parse(output: &[u8]) -> Status {
    let mut status = Status::default();
    for (code, name) in entries(output).filter_map(|entry| entry.split_at_checked(3)) {
        let list = match code {
            b"?? " => &mut status.untracked,
            b"!! " => &mut status.ignored,
            _ => &mut status.changed,
        };
        list.push(path(name).to_owned());
        status.conflicted += usize::from(code.contains(&b'U') || matches!(code, b"AA " | b"DD "));
    }
    status
}
