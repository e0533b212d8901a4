//! Finds the transcripts that have grown, and reads them. Everything here blocks.
//!
//! Agents write these folders, from inside a sandbox too, so nothing but a regular file is opened.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{File, Metadata};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use lumbridge_usage::{DAY, Millis, Place, Reading};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::lock;
use super::survey::Root;
use crate::clock;

/// A file that was last written longer ago than this when it is first found is not read.
const LOOK_BACK: Millis = 90 * DAY;
/// With more, every folder is looked through instead.
const MAX_CHANGED: usize = 1024;
/// More folders are not read.
const MAX_ROOTS: usize = 128;
/// A round ends once it has this many readings, or has opened this many files.
const ROUND_READINGS: usize = 2000;
const ROUND_FILES: usize = 200;

/// The inode, the length, and the time of the last write in seconds and nanoseconds.
type Stamp = (u64, u64, i64, i64);

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.ino(), metadata.len(), metadata.mtime(), metadata.mtime_nsec())
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FileNote {
    place: Place,
    /// As it was when it had been read to its end.
    finished: Option<Stamp>,
}

/// Until it is committed and accepted, it has changed nothing.
#[derive(Default)]
pub struct Round {
    pub readings: Vec<(Arc<Root>, Reading)>,
    /// With nothing, the file has gone.
    pub notes: Vec<(String, Option<FileNote>)>,
}

pub struct Files {
    notes: HashMap<String, FileNote>,
    /// As their accounts name them.
    wanted: BTreeMap<PathBuf, Arc<Root>>,
    /// By their real paths: the inode of each that is being watched.
    watched: HashMap<PathBuf, u64>,
    watcher: Option<RecommendedWatcher>,
    /// What the watcher has seen change. The root of all paths stands for everything.
    changed: Arc<Mutex<BTreeSet<PathBuf>>>,
    /// Those with more to read.
    behind: BTreeMap<String, Arc<Root>>,
    /// By harness: the last file that could not be read.
    pub troubles: BTreeMap<String, String>,
    bell: Arc<Notify>,
}

impl Files {
    pub fn new(notes: HashMap<String, FileNote>, bell: Arc<Notify>) -> Self {
        let (wanted, watched, changed, behind, troubles) = Default::default();
        Self { notes, wanted, watched, watcher: None, changed, behind, troubles, bell }
    }

    /// `is_sure` lets it take the folder from another owner.
    pub fn want(&mut self, folder: PathBuf, root: Root, is_sure: bool) {
        let is_known = self.wanted.contains_key(&folder);
        if if is_known { is_sure } else { self.wanted.len() < MAX_ROOTS } {
            self.wanted.insert(folder, Arc::new(root));
        }
    }

    pub fn look_everywhere(&mut self) {
        self.troubles.clear();
        lock(&self.changed).insert("/".into());
    }

    /// The harnesses that have a backlog.
    pub fn behind(&self) -> BTreeSet<String> {
        self.behind.values().map(|root| root.owner.harness.clone()).collect()
    }

    fn watch(&mut self, folder: &Path) -> notify::Result<()> {
        let (changed, bell) = (self.changed.clone(), self.bell.clone());
        let note = move |event: notify::Result<notify::Event>| {
            let (mut changed, paths) =
                (lock(&changed), event.map(|it| it.paths).unwrap_or_default());
            // An event with no path means that some were lost.
            let is_lost = paths.is_empty() || changed.len() >= MAX_CHANGED;
            changed.extend(if is_lost { vec!["/".into()] } else { paths });
            bell.notify_one();
        };
        let config = notify::Config::default()
            .with_event_kinds(EventKindMask::CORE)
            .with_follow_symlinks(false);
        let watcher =
            self.watcher.take().map_or_else(|| RecommendedWatcher::new(note, config), Ok)?;
        self.watcher.insert(watcher).watch(folder, RecursiveMode::Recursive)
    }

    /// Adds the files in or at `path` that have changed, and returns those that have gone.
    fn look(&mut self, path: &Path, root: &Arc<Root>) -> Vec<String> {
        let (mut present, oldest) = (BTreeSet::new(), (clock::now_millis() - LOOK_BACK) / 1000);
        for entry in
            walkdir::WalkDir::new(path).follow_root_links(false).max_depth(8).into_iter().flatten()
        {
            let name = entry.path().to_str().filter(|name| name.ends_with(".jsonl"));
            let metadata = name.and_then(|_| entry.metadata().ok()).filter(Metadata::is_file);
            let Some((name, metadata)) = name.zip(metadata) else { continue };
            let has_news = match self.notes.get(name) {
                Some(note) => note.finished != Some(stamp(&metadata)),
                None => metadata.mtime() >= oldest,
            };
            if has_news {
                self.behind.insert(name.to_owned(), root.clone());
            }
            present.insert(name.to_owned());
        }
        if path.is_file() {
            return Vec::new();
        }
        let is_gone =
            |name: &&String| Path::new(name).starts_with(path) && !present.contains(*name);
        self.notes.keys().filter(is_gone).cloned().collect()
    }

    fn look_for_changes(&mut self) -> Vec<String> {
        let (changed, mut gone) = (std::mem::take(&mut *lock(&self.changed)), Vec::new());
        for (folder, root) in self.wanted.clone() {
            let found = folder.canonicalize().and_then(|real| Ok((real.metadata()?.ino(), real)));
            let Ok((inode, folder)) = found else { continue };
            let is_watched = self.watched.get(&folder) == Some(&inode);
            if !is_watched {
                // If the system has no watch to give, it is looked through whenever an agent acts.
                match self.watch(&folder) {
                    Ok(()) => _ = self.watched.insert(folder.clone(), inode),
                    Err(error) => tracing::debug!("cannot watch {}: {error}", folder.display()),
                }
            }
            if !is_watched || changed.iter().any(|path| folder.starts_with(path)) {
                gone.extend(self.look(&folder, &root));
                continue;
            }
            for path in changed.iter().filter(|path| path.starts_with(&folder)) {
                gone.extend(self.look(path, &root));
            }
        }
        gone
    }

    pub fn read(&mut self) -> Round {
        let notes = self.look_for_changes().into_iter().map(|name| (name, None)).collect();
        let mut round = Round { notes, readings: Vec::new() };
        // Codex names its files by date, so this gives its newest windows first.
        let next: Vec<_> = self
            .behind
            .iter()
            .rev()
            .take(ROUND_FILES)
            .map(|(name, root)| (name.clone(), root.clone()))
            .collect();
        for (name, root) in next {
            let note = self.notes.get(&name).cloned().unwrap_or_default();
            match read_on(Path::new(&name), &root, note) {
                Ok((note, readings)) => {
                    let is_long = note.finished.is_none();
                    round.readings.extend(readings.into_iter().map(|it| (root.clone(), it)));
                    round.notes.push((name, Some(note)));
                    if is_long || round.readings.len() >= ROUND_READINGS {
                        break;
                    }
                }
                Err(error) => {
                    if error.kind() != std::io::ErrorKind::NotFound {
                        let trouble =
                            lumbridge_core::text::one_line(&format!("cannot read {name}: {error}"));
                        self.troubles.insert(root.owner.harness.clone(), trouble);
                    }
                    self.behind.remove(&name);
                }
            }
        }
        round
    }

    pub fn accept(&mut self, notes: Vec<(String, Option<FileNote>)>) {
        for (name, note) in notes {
            if note.as_ref().is_none_or(|note| note.finished.is_some()) {
                self.behind.remove(&name);
            }
            match note {
                Some(note) => self.notes.insert(name, note),
                None => self.notes.remove(&name),
            };
        }
    }
}

fn read_on(
    path: &Path,
    root: &Root,
    mut note: FileNote,
) -> std::io::Result<(FileNote, Vec<Reading>)> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    let (metadata, mut readings) = (file.metadata()?, Vec::new());
    let is_behind = metadata.is_file() && note.place.read(root.format, &file, &mut readings)?;
    note.finished = (!is_behind).then(|| stamp(&metadata));
    for reading in &mut readings {
        reading.at.get_or_insert(metadata.mtime().saturating_mul(1000));
        if reading.thread.is_empty() {
            reading.thread = lumbridge_core::text::one_line(
                &path.file_stem().unwrap_or_default().to_string_lossy(),
            );
        }
    }
    Ok((note, readings))
}
