//! Makes what git has written survive a power cut. Git syncs no folder, so a ref that it has renamed
//! into place can be lost, and by default it syncs no loose object, such as those of an agent's commit.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lumbridge_core::Problem;

use crate::Git;

/// The system writes back by itself whatever is older. Linux starts to after 30 s.
const RECENT: Duration = Duration::from_secs(90);

/// With more files than this, one sync of the whole file system is quicker.
const MAX_SYNCED: usize = 512;

impl Git {
    /// Syncs the objects and refs that anyone has written lately. Call it before acting on them
    /// for good, as by deleting what they save.
    pub fn sync(&self) -> Result<(), Problem> {
        let paths = ["--git-path", "objects", "--git-common-dir", "--git-dir"];
        let output = self.call(["rev-parse", "--path-format=absolute"]).args(paths).run()?;
        let paths: Vec<&Path> =
            output.trim_ascii_end().split(|&it| it == b'\n').map(crate::status::path).collect();
        // A path with a line end in it cannot be told from two.
        let [objects, common, own] = paths[..] else { return sync_file_system(self.folder()) };
        let mut recent = Vec::new();
        for folder in [objects, &common.join("refs"), &common.join("reftable")] {
            gather(folder, usize::MAX, &mut recent);
        }
        gather(common, 0, &mut recent);
        if own != common {
            gather(own, 1, &mut recent);
        }
        if recent.len() > MAX_SYNCED {
            return sync_file_system(objects);
        }
        recent.iter().try_for_each(|path| match File::open(path).and_then(|it| it.sync_all()) {
            Err(error) if !is_beyond_us(&error) => {
                Err(Problem::io(format!("sync {}", path.display()), &error))
            }
            _ => Ok(()),
        })
    }
}

/// Git may have packed it since, and some file systems cannot sync a folder.
fn is_beyond_us(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidInput, NotFound, PermissionDenied, Unsupported};
    matches!(error.kind(), NotFound | PermissionDenied | InvalidInput | Unsupported)
}

/// Git replaces files and never changes them, so only a recent folder can have a recent one.
fn gather(folder: &Path, depth: usize, recent: &mut Vec<PathBuf>) {
    let is_recent = |path: &Path| {
        let changed = path.metadata().and_then(|it| it.modified());
        changed.is_ok_and(|at| at.elapsed().unwrap_or_default() < RECENT)
    };
    let has_changed = is_recent(folder);
    // An object's folder, such as `objects/4b`, has none inside it and may have thousands of files.
    let is_fanned = folder.file_name().is_some_and(|name| name.len() == 2)
        && folder.parent().is_some_and(|parent| parent.ends_with("objects"));
    if is_fanned && !has_changed {
        return;
    }
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.file_type() {
            _ if recent.len() > MAX_SYNCED => return,
            Ok(kind) if kind.is_dir() && depth > 0 => gather(&entry.path(), depth - 1, recent),
            Ok(kind) if kind.is_file() && has_changed && is_recent(&entry.path()) => {
                recent.push(entry.path());
            }
            _ => {}
        }
    }
    recent.extend(has_changed.then(|| folder.to_owned()));
}

/// Syncs everything on the file system that holds `path`.
pub fn sync_file_system(path: &Path) -> Result<(), Problem> {
    #[cfg(target_os = "linux")]
    let sync = |file: File| Ok(rustix::fs::syncfs(file)?);
    // The second call empties the drive's own cache.
    #[cfg(not(target_os = "linux"))]
    let sync = |file: File| {
        rustix::fs::sync();
        file.sync_all()
    };
    let synced: io::Result<()> = File::open(path).and_then(sync);
    synced.map_err(|error| Problem::io(format!("sync {}", path.display()), &error))
}
