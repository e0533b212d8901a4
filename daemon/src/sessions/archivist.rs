//! Seals finished segments and applies retention, on one thread for all sessions.

use std::io;
use std::path::{Path, PathBuf};

use lumbridge_journal::{Limits, Retention, Segment};
use tokio::sync::{mpsc, oneshot};

use super::history_memory::HistoryMemory;
use crate::settings::Settings;

/// With more waiting, a session that has filled a segment waits too, and so does its program.
const WAITING_CHORES: usize = 8;

enum Chore {
    Seal(PathBuf, Segment),
    Delete(PathBuf, oneshot::Sender<io::Result<()>>),
}

pub struct Archivist(mpsc::Sender<Chore>);

impl Archivist {
    /// Begins by counting what is in `folders`, and finishing what a crash cut short.
    pub fn start(settings: Settings, memory: HistoryMemory, folders: Vec<PathBuf>) -> Self {
        let (chores, mut waiting) = mpsc::channel(WAITING_CHORES);
        std::thread::spawn(move || {
            let mut archive =
                Archive { settings, memory, retention: Retention::default(), unsealed: Vec::new() };
            folders.iter().for_each(|folder| archive.take_stock(folder));
            archive.work();
            while let Some(chore) = waiting.blocking_recv() {
                match chore {
                    Chore::Seal(folder, segment) => archive.unsealed.push((folder, segment)),
                    Chore::Delete(folder, done) => drop(done.send(archive.delete(&folder))),
                }
                archive.work();
            }
        });
        Self(chores)
    }

    pub async fn seal(&self, folder: &Path, segments: Vec<Segment>) {
        for segment in segments {
            let _ = self.0.send(Chore::Seal(folder.to_owned(), segment)).await;
        }
    }

    /// Done here, so that no chunk is being written into the folder meanwhile.
    pub async fn delete(&self, folder: &Path) -> io::Result<()> {
        let (done, deleted) = oneshot::channel();
        let _ = self.0.send(Chore::Delete(folder.to_owned(), done)).await;
        deleted.await.map_err(io::Error::other)?
    }
}

struct Archive {
    settings: Settings,
    memory: HistoryMemory,
    retention: Retention,
    /// Those that could not be sealed are tried again with the next chore.
    unsealed: Vec<(PathBuf, Segment)>,
}

impl Archive {
    fn take_stock(&mut self, folder: &Path) {
        let mut segments = lumbridge_journal::segments(folder).unwrap_or_default();
        segments.pop_if(|tail| !tail.is_sealed());
        for segment in segments {
            if segment.is_sealed() {
                self.count(folder, segment);
            } else {
                self.unsealed.push((folder.to_owned(), segment));
            }
        }
    }

    fn count(&mut self, folder: &Path, segment: Segment) {
        if let Ok(metadata) = segment.path(folder).metadata() {
            let written = metadata.modified().unwrap_or(std::time::UNIX_EPOCH);
            self.retention.add(folder, segment, metadata.len(), written);
        }
    }

    fn work(&mut self) {
        for (folder, segment) in std::mem::take(&mut self.unsealed) {
            match self.memory.seal(&segment, &folder) {
                Ok(sealed) => self.count(&folder, sealed),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => {
                    tracing::warn!("cannot seal {}: {error}", segment.path(&folder).display());
                    self.unsealed.push((folder, segment));
                }
            }
        }
        let history = &self.settings.load().config.history;
        let limits = Limits {
            session_bytes: history.session_limit.as_u64(),
            total_bytes: history.total_limit.as_u64(),
        };
        for path in self.retention.expire(limits) {
            if let Err(error) = std::fs::remove_file(&path) {
                tracing::warn!("cannot remove {}: {error}", path.display());
            }
        }
    }

    fn delete(&mut self, folder: &Path) -> io::Result<()> {
        self.retention.forget(folder);
        match lumbridge_home::shortage::outlast(|| std::fs::remove_dir_all(folder)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}
