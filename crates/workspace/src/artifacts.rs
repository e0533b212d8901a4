//! The ignored files in a checkout that can be made again, such as dependencies and build output.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use lumbridge_core::Problem;
use lumbridge_git::Git;

use crate::preserve::Patterns;
use crate::settings::DEFAULT_PRESERVE;
use crate::{files, settings_file};

/// Paths are from the checkout's top.
#[derive(Debug, Default)]
pub struct Artifacts {
    /// Each with its size in bytes. A folder is listed whole if nothing in it is spared.
    pub removable: Vec<(PathBuf, u64)>,
    pub spared: Vec<PathBuf>,
}

struct Sieve<'a> {
    top: &'a Path,
    device: u64,
    keep: [&'a Patterns; 2],
    workspaces: &'a [PathBuf],
    found: Artifacts,
}

/// Spares env files, preserved files, settings files, nested repositories, mounts and `workspaces`.
pub fn find(git: &Git, preserve: &Patterns, workspaces: &[PathBuf]) -> Result<Artifacts, Problem> {
    let top = git.folder();
    let always = DEFAULT_PRESERVE.iter().chain(&[".envrc"]).chain(&settings_file::NAMES);
    let (always, _) = Patterns::new(&always.map(|name| name.to_string()).collect::<Vec<_>>());
    let device = top
        .metadata()
        .map_err(|error| Problem::io(format!("read {}", top.display()), &error))?
        .dev();
    let mut sieve =
        Sieve { top, device, keep: [preserve, &always], workspaces, found: Artifacts::default() };
    git.status()?.ignored.iter().for_each(|path| _ = sieve.sift(path));
    Ok(sieve.found)
}

impl Sieve<'_> {
    /// Returns whether all of it can go.
    fn sift(&mut self, path: &Path) -> bool {
        let full = self.top.join(path);
        let Ok(found) = full.symlink_metadata() else { return true };
        let apart = || {
            found.dev() != self.device
                || self.workspaces.contains(&full)
                || files::exists(&full.join(".git"))
        };
        if self.keep.iter().any(|patterns| patterns.matches(path)) || (found.is_dir() && apart()) {
            self.found.spared.push(path.to_owned());
            return false;
        }
        let (start, mut whole) = (self.found.removable.len(), true);
        if found.is_dir() {
            let Ok(entries) = full.read_dir() else {
                self.found.spared.push(path.to_owned());
                return false;
            };
            for name in entries.flatten().map(|entry| entry.file_name()).collect::<Vec<_>>() {
                whole &= self.sift(&path.join(name));
            }
        }
        if whole {
            let inside: u64 = self.found.removable.drain(start..).map(|(_, bytes)| bytes).sum();
            let bytes = if found.is_dir() { inside } else { found.len() };
            self.found.removable.push((path.to_owned(), bytes));
        }
        whole
    }
}
