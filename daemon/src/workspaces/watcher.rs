//! File events for every workspace, from one watcher. Each folder is watched by itself, so that an
//! ignored tree costs no watch and no event.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use notify::event::{EventKind, ModifyKind};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::Notify;

/// With more, every folder is taken to have been replaced.
const MAX_RESHAPED: usize = 256;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What has happened since it was last taken.
#[derive(Default)]
pub struct Events {
    /// The watched folders in which something changed. Kept only for a git folder.
    pub touched: HashSet<PathBuf>,
    /// Folders that came, went or moved.
    pub reshaped: Vec<PathBuf>,
}

/// One set of watched folders, and whoever waits on it.
#[derive(Default)]
pub struct Follower {
    woken: Notify,
    events: Mutex<Events>,
    /// Changes to these files wake nobody.
    ignored: Mutex<HashSet<PathBuf>>,
    folders: Mutex<HashSet<PathBuf>>,
    of_git_folder: bool,
}

impl Follower {
    pub fn of_git_folder() -> Self {
        Self { of_git_folder: true, ..Self::default() }
    }

    pub fn wake(&self) {
        self.woken.notify_one();
    }

    pub async fn woken(&self) {
        self.woken.notified().await;
    }

    pub fn take(&self) -> Events {
        std::mem::take(&mut lock(&self.events))
    }

    /// Returns whether they differ from those before.
    pub fn ignore(&self, paths: HashSet<PathBuf>) -> bool {
        std::mem::replace(&mut *lock(&self.ignored), paths.clone()) != paths
    }

    pub fn is_watching(&self, folder: &Path) -> bool {
        lock(&self.folders).contains(folder)
    }

    fn tell(&self, folder: &Path, path: &Path, reshaped: bool) {
        let is_lock = self.of_git_folder && path.extension().is_some_and(|end| end == "lock");
        if is_lock || (!reshaped && lock(&self.ignored).contains(path)) {
            return;
        }
        let mut events = lock(&self.events);
        if self.of_git_folder {
            events.touched.insert(folder.to_owned());
        }
        if reshaped && events.reshaped.len() < MAX_RESHAPED {
            events.reshaped.push(path.to_owned());
        } else if reshaped {
            events.reshaped = vec!["/".into()];
        }
        self.wake();
    }
}

type Followers = Arc<Mutex<HashMap<PathBuf, Vec<Arc<Follower>>>>>;

#[derive(Default)]
pub struct Watcher {
    /// Made with the first watch.
    system: Mutex<Option<RecommendedWatcher>>,
    followers: Followers,
}

impl Watcher {
    /// Makes `wanted` the follower's folders, and watches those at or under `reshaped` afresh.
    /// Returns whether any is new. After an error it has none. Blocks.
    pub fn set(
        &self,
        follower: &Arc<Follower>,
        wanted: HashSet<PathBuf>,
        reshaped: &[PathBuf],
    ) -> Result<bool, String> {
        let mut system = lock(&self.system);
        let system = match &mut *system {
            Some(system) => system,
            None if wanted.is_empty() => return Ok(false),
            empty => empty.insert(self.start().map_err(|error| explain(&error))?),
        };
        let mut folders = lock(&follower.folders);
        let is_stale = |folder: &PathBuf| {
            !wanted.contains(folder) || reshaped.iter().any(|top| folder.starts_with(top))
        };
        folders.extract_if(is_stale).for_each(|folder| self.release(system, follower, &folder));
        let mut added = false;
        for folder in
            wanted.into_iter().filter(|folder| !folders.contains(folder)).collect::<Vec<_>>()
        {
            lock(&self.followers).entry(folder.clone()).or_default().push(follower.clone());
            match system.watch(&folder, RecursiveMode::NonRecursive) {
                Ok(()) => added |= folders.insert(folder),
                Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                    // Half a tree is of no use, and other programs need watches too.
                    folders
                        .drain()
                        .chain([folder])
                        .for_each(|folder| self.release(system, follower, &folder));
                    return Err(explain(&error));
                }
                // It has gone, or cannot be read.
                Err(_) => self.release(system, follower, &folder),
            }
        }
        Ok(added)
    }

    fn release(&self, system: &mut RecommendedWatcher, follower: &Arc<Follower>, folder: &Path) {
        let mut followers = lock(&self.followers);
        let mut others = followers.remove(folder).unwrap_or_default();
        others.retain(|other| !Arc::ptr_eq(other, follower));
        if others.is_empty() {
            // The watcher's thread needs this lock to get to the request.
            drop(followers);
            let _ = system.unwatch(folder);
        } else {
            followers.insert(folder.to_owned(), others);
        }
    }

    fn start(&self) -> notify::Result<RecommendedWatcher> {
        let followers = self.followers.clone();
        let handler =
            move |event: notify::Result<notify::Event>| dispatch(&lock(&followers), event.ok());
        // Without the mask, a scan's own reading would be an event.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        RecommendedWatcher::new(handler, config)
    }
}

fn dispatch(followers: &HashMap<PathBuf, Vec<Arc<Follower>>>, event: Option<notify::Event>) {
    let Some(event) = event.filter(|event| !event.need_rescan()) else {
        // Events were lost.
        for (folder, follower) in
            followers.iter().flat_map(|(folder, all)| all.iter().map(move |one| (folder, one)))
        {
            follower.tell(folder, folder, true);
        }
        return;
    };
    let names = matches!(
        event.kind,
        EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))
    );
    for path in &event.paths {
        let is_folder = || {
            followers.contains_key(path)
                || path.symlink_metadata().is_ok_and(|found| found.is_dir())
        };
        let reshaped = names && is_folder();
        for folder in path.ancestors().take(2) {
            followers
                .get(folder)
                .into_iter()
                .flatten()
                .for_each(|follower| follower.tell(folder, path, reshaped));
        }
    }
}

fn explain(error: &notify::Error) -> String {
    let cause = match error.kind {
        notify::ErrorKind::MaxFilesWatch => {
            "the system is out of file watches (fs.inotify.max_user_watches)".into()
        }
        _ => format!("files cannot be watched: {error}"),
    };
    format!("{cause}, so it is scanned only on refresh")
}
