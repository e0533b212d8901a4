//! The folder where `lumbridge hook` leaves reports, one file each, whether or not a runtime runs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use lumbridge_core::json;
use lumbridge_home::shortage;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use serde_json::Value;
use tokio::sync::Notify;

/// The rest wait for the next round.
const REPORTS_PER_ROUND: usize = 64;

/// Of one report. A round also ends with the report that takes it past this.
const MAX_BYTES: usize = 16 << 20;

/// The reports that are not among `taken`, oldest first, and whether more are waiting. One that
/// cannot be read is null.
pub fn read(folder: &Path, taken: &mut Vec<String>) -> (Vec<Value>, bool) {
    let entries = shortage::outlast(|| folder.read_dir()).into_iter().flatten().flatten();
    let mut names: Vec<String> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    taken.retain(|name| names.contains(name));
    names.retain(|name| name.ends_with(".json") && !taken.contains(name));
    names.sort();
    let (mut reports, mut bytes, mut values) = (Vec::new(), 0, 0);
    for name in names {
        if reports.len() == REPORTS_PER_ROUND || bytes >= MAX_BYTES || values >= json::MAX_VALUES {
            return (reports, true);
        }
        let text = read_plain(&folder.join(&name)).unwrap_or_default();
        let own = json::count_values(&text);
        let report = (own <= json::MAX_VALUES).then(|| serde_json::from_slice(&text).ok());
        reports.push(report.flatten().unwrap_or_default());
        (bytes, values) = (bytes + text.len(), values + own);
        taken.push(name);
    }
    (reports, false)
}

/// A sandboxed agent writes the folder, and may leave a link or a pipe there.
fn read_plain(path: &Path) -> Option<Vec<u8>> {
    use std::io::Read;
    use std::os::unix::fs::OpenOptionsExt;
    let mut options = std::fs::File::options();
    options.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let file = shortage::outlast(|| options.open(path)).ok()?;
    let mut bytes = Vec::new();
    file.take(MAX_BYTES as u64).read_to_end(&mut bytes).ok().map(|_| bytes)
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
