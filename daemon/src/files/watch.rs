//! Follows one file with no polling. Its folder is what is watched, since editors replace files.

use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::Stream;
use lumbridge_api::v1::{self, file_state::State};
use lumbridge_core::Problem;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use crate::rpc::blocking;

const MAX_FILE_BYTES: u64 = 2 * 1024 * 1024;
/// An editor empties or removes the file just before it writes the new one.
const SAVE_SETTLES: Duration = Duration::from_millis(60);
const MAX_LINKS: usize = 16;

pub fn states(path: PathBuf) -> impl Stream<Item = Result<v1::FileState, Problem>> {
    async_stream::try_stream! {
        let mut sent = None;
        loop {
            let changed = Arc::new(Notify::new());
            let (file, notify) = (path.clone(), changed.clone());
            // Watching starts before each read, and afresh: folders and links may have changed.
            let (watcher, content) = blocking(move || (start_watching(&file, notify), read(&file))).await?;
            let state = match (content, &watcher) {
                (Ok(text), Ok(_)) => State::Text(text),
                (Err(problem), _) => unreadable(problem),
                (Ok(_), Err(error)) => Err(Problem::refused(format!("cannot watch {}: {error}", path.display()))
                    .hint("on Linux, raise fs.inotify.max_user_instances and max_user_watches"))?,
            };
            if sent.as_ref() != Some(&state) {
                sent = Some(state.clone());
                yield v1::FileState { state: Some(state) };
            }
            changed.notified().await;
            tokio::time::sleep(SAVE_SETTLES).await;
        }
    }
}

fn unreadable(problem: Problem) -> State {
    State::Unreadable(v1::Unreadable {
        message: problem.message,
        hint: problem.hint.unwrap_or_default(),
    })
}

/// The path, and each path that its links lead to, whether or not that exists.
fn link_chain(path: &Path) -> impl Iterator<Item = PathBuf> {
    let target = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), target).take(MAX_LINKS)
}

fn start_watching(path: &Path, changed: Arc<Notify>) -> notify::Result<RecommendedWatcher> {
    loop {
        // The nearest folder that exists, and the entry in it that leads to the file.
        let entry_of = |path: PathBuf| {
            let entry = path.ancestors().find(|entry| entry.parent().is_some_and(Path::is_dir))?;
            Some(entry.parent()?.canonicalize().ok()?.join(entry.file_name()?))
        };
        let entries = || link_chain(path).filter_map(entry_of).collect::<Vec<_>>();
        let (watched, changed) = (entries(), changed.clone());
        let wanted = watched.clone();
        let handler = move |event: notify::Result<notify::Event>| {
            let concerns = |path: &PathBuf| wanted.iter().any(|entry| entry.starts_with(path));
            if event.map_or(true, |event| event.need_rescan() || event.paths.iter().any(concerns)) {
                changed.notify_one();
            }
        };
        // Without the mask, reading the file would be an event.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(handler, config)?;
        let mut folders = watched.iter().filter_map(|entry| entry.parent());
        let started =
            folders.try_for_each(|folder| watcher.watch(folder, RecursiveMode::NonRecursive));
        // A folder that came or went just now would have gone unnoticed.
        if entries() == watched {
            return started.map(|()| watcher);
        }
    }
}

fn read(path: &Path) -> Result<String, Problem> {
    let name = path.display();
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => Problem::not_found(format!("{name} does not exist"))
            .hint("it will show here when it does"),
        _ => Problem::io(format!("read {name}"), &error),
    };
    // Opening a device may act on it, and opening a pipe waits for a writer.
    if !path.metadata().map_err(failed)?.is_file() {
        return Err(Problem::refused(format!("{name} is not a regular file")).hint("choose a file"));
    }
    let file = std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path);
    let mut bytes = Vec::new();
    file.and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)).map_err(failed)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Problem::refused(format!("{name} is over 2 MiB")).hint("open it in an editor"));
    } else if bytes.contains(&0) {
        return Err(Problem::refused(format!("{name} is not text")).hint("save it as UTF-8"));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
