//! The folder where `lumbridge hook` leaves reports, one file each, whether or not a runtime runs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use serde_json::Value;
use tokio::sync::Notify;

/// The rest wait for the next round.
pub const REPORTS_PER_ROUND: usize = 64;

/// The reports that are not among `taken`, oldest first. One that cannot be read is null.
pub fn read(folder: &Path, taken: &mut Vec<String>) -> Vec<Value> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    taken.retain(|name| names.contains(name));
    names.retain(|name| name.ends_with(".json") && !taken.contains(name));
    names.sort();
    names.truncate(REPORTS_PER_ROUND);
    taken.extend_from_slice(&names);
    let parse = |name| serde_json::from_slice(&read_plain(&folder.join(name))?).ok();
    names.iter().map(|name| parse(name).unwrap_or_default()).collect()
}

/// A sandboxed agent writes the folder, and may leave a link or a pipe there.
fn read_plain(path: &Path) -> Option<Vec<u8>> {
    use std::io::Read;
    use std::os::unix::fs::OpenOptionsExt;
    const MAX_BYTES: u64 = 16 << 20;
    let mut options = std::fs::File::options();
    let file =
        options.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path).ok()?;
    let mut bytes = Vec::new();
    file.take(MAX_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
}

type Bells = Arc<Mutex<HashMap<PathBuf, Arc<Notify>>>>;

/// One watcher for all the folders, since a user may have few.
#[derive(Default)]
pub struct Doorbell {
    watcher: Mutex<Option<RecommendedWatcher>>,
    bells: Bells,
}

/// Rung when a report arrives, until it is dropped.
pub struct Bell {
    doorbell: Arc<Doorbell>,
    folder: PathBuf,
    pub rung: Arc<Notify>,
}

impl Doorbell {
    /// If the system has no watch to give, reports are still read whenever the agent draws.
    pub fn listen(self: &Arc<Self>, folder: &Path) -> Bell {
        // The system may report a path with its links resolved.
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let rung = Arc::new(Notify::new());
        self.bells
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(folder.clone(), rung.clone());
        if let Err(error) = self.watch(&folder) {
            tracing::warn!("cannot watch {}: {error}", folder.display());
        }
        Bell { doorbell: self.clone(), folder, rung }
    }

    fn watch(&self, folder: &Path) -> notify::Result<()> {
        let bells = self.bells.clone();
        let ring = move |event: notify::Result<notify::Event>| {
            // An event with no path means that some were lost.
            let paths = event.map(|event| event.paths).unwrap_or_default();
            for (folder, bell) in bells.lock().unwrap_or_else(PoisonError::into_inner).iter() {
                if paths.is_empty() || paths.iter().any(|path| path.starts_with(folder)) {
                    bell.notify_one();
                }
            }
        };
        let mut watcher = self.watcher.lock().unwrap_or_else(PoisonError::into_inner);
        let config = notify::Config::default().with_event_kinds(EventKindMask::MODIFY_NAME);
        let started = watcher.take().map_or_else(|| RecommendedWatcher::new(ring, config), Ok)?;
        watcher.insert(started).watch(folder, RecursiveMode::NonRecursive)
    }
}

impl Drop for Bell {
    fn drop(&mut self) {
        self.doorbell.bells.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.folder);
        if let Some(watcher) =
            &mut *self.doorbell.watcher.lock().unwrap_or_else(PoisonError::into_inner)
        {
            let _ = watcher.unwatch(&self.folder);
        }
    }
}
