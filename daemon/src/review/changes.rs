//! Reads a task's changes. It takes no lock and writes nothing in the repository. Every call blocks.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt;

use bytes::Bytes;
use lumbridge_api::v1::{self, ReviewChange, ReviewContent, ReviewScope};
use lumbridge_core::Problem;
use lumbridge_diff::quote_path;
use lumbridge_git::Git;
use lumbridge_git::status::{list, path};

use super::history::History;
use super::objects::{Comparison, Difference, Entry, MAX_FILE_BYTES, SUBMODULE, Scratch};
use super::progress::{self, Pending};
use super::sides::{Sides, Uncommitted, is_within};

/// More are counted and not listed.
const MAX_FILES: usize = 3000;
/// Of both sides of the files that are compared. The rest are listed without their lines.
const MAX_TOTAL_BYTES: u64 = 48 << 20;
/// An agent may commit, or replace a file, in the middle of a reading.
const ATTEMPTS: usize = 3;

pub struct Changes {
    pub scratch: Scratch,
    pub history: History,
    pub branch: String,
    /// Every path that differs anywhere, listed or not.
    pub sides: BTreeMap<Bytes, Sides>,
    /// By path.
    pub files: Vec<v1::ReviewFile>,
    pub left_out: usize,
    /// For the files that have hunks and are not wholly committed.
    pub pending: HashMap<Bytes, Pending>,
}

/// A path that will be listed.
struct Candidate {
    path: Bytes,
    size: u64,
    /// Why it is not compared.
    unread: Option<ReviewContent>,
    /// Stands for its content, if that is not read.
    stamp: String,
}

fn at_once<First: Send, Second>(
    first: impl FnOnce() -> Result<First, Problem> + Send,
    second: impl FnOnce() -> Result<Second, Problem>,
) -> Result<(First, Second), Problem> {
    std::thread::scope(|threads| {
        let (first, second) = (threads.spawn(first), second());
        Ok((first.join().map_err(|_| Problem::internal("a thread panicked"))??, second?))
    })
}

impl Changes {
    /// Lists only the files within `wanted`, or all if that is empty.
    pub fn read(
        git: &Git,
        base_ref: &str,
        scope: ReviewScope,
        wanted: &[Bytes],
    ) -> Result<Self, Problem> {
        let attempt = || Self::read_once(git, base_ref, scope, wanted);
        (1..ATTEMPTS).fold(attempt(), |read, _| read.or_else(|_| attempt()))
    }

    fn read_once(
        git: &Git,
        base_ref: &str,
        scope: ReviewScope,
        wanted: &[Bytes],
    ) -> Result<Self, Problem> {
        let scratch = Scratch::new(git)?;
        let (history, mut uncommitted) =
            at_once(|| History::read(git, base_ref, scope), || Uncommitted::read(&scratch))?;
        if uncommitted.head != history.head {
            return Err(Problem::refused("the task's commits keep changing").hint("try again"));
        }
        uncommitted.add_committed(&history.committed);
        let Uncommitted { branch, paths: sides, .. } = uncommitted;
        let (files, pending) = Default::default();
        let mut changes = Self { scratch, history, branch, sides, files, left_out: 0, pending };

        let is_wanted =
            |path: &[u8]| wanted.is_empty() || wanted.iter().any(|one| is_within(path, one));
        // The others come too, as far as there is room, for a wanted file may have been one of them.
        let mut paths: Vec<&Bytes> = changes.sides.keys().collect();
        paths.sort_by_key(|path| !is_wanted(path));
        let left_out = paths.iter().skip(MAX_FILES).filter(|path| is_wanted(path)).count();
        paths.truncate(MAX_FILES);
        let candidates = changes.weigh(&paths)?;
        changes.compare(&candidates)?;
        changes.left_out = left_out;
        changes.files.retain(|file| is_wanted(&file.path) || is_wanted(file.former_path()));
        changes.files.sort_by(|one, other| one.path.cmp(&other.path));
        progress::fill_in(&mut changes)?;
        Ok(changes)
    }

    /// Decides which files can be compared, before any is read.
    fn weigh(&self, paths: &[&Bytes]) -> Result<Vec<Candidate>, Problem> {
        let stored =
            paths.iter().flat_map(|path| [&self.sides[*path].old, &self.sides[*path].work]);
        let stored =
            stored.flatten().filter(|entry| !entry.id.is_empty() && entry.mode != SUBMODULE);
        let ids: String = stored.flat_map(|entry| [&entry.id[..], "\n"]).collect();
        // In a partial clone this fetches what is missing, as `git diff` would.
        let check =
            self.scratch.git.quietly(["cat-file", "--batch-check=%(objectname) %(objectsize)"]);
        let listing = if ids.is_empty() { String::new() } else { check.stdin(ids).text()? };
        let sizes: HashMap<&str, &str> =
            listing.lines().filter_map(|line| line.split_once(' ')).collect();
        let size_of = |entry: &Option<Entry>| -> u64 {
            entry.as_ref().and_then(|entry| sizes.get(&entry.id[..])?.parse().ok()).unwrap_or(0)
        };
        let mut total = 0;
        let candidate = |name: &&Bytes| {
            let sides = &self.sides[*name];
            let (old, mut new) = (size_of(&sides.old), size_of(&sides.work));
            let (mut unread, mut stamp) = (None, String::new());
            let on_disk = self.scratch.git.folder().join(path(name));
            if let Some(work) = sides.work.as_ref().filter(|_| sides.is_unstaged)
                && let Ok(found) = on_disk.symlink_metadata()
            {
                new = if found.is_dir() { 0 } else { found.len() };
                stamp = format!("{new}-{}-{}", found.mtime(), found.mtime_nsec());
                if work.mode == SUBMODULE
                    && sides.index.as_ref().is_none_or(|its| its.mode != SUBMODULE)
                {
                    unread = Some(ReviewContent::Repository);
                } else if new > MAX_FILE_BYTES {
                    unread = Some(ReviewContent::Huge);
                } else if !found.is_symlink()
                    && !found.is_dir()
                    && (!found.is_file() || std::fs::File::open(&on_disk).is_err())
                {
                    unread = Some(ReviewContent::Binary);
                }
            }
            let cost = if old.max(new) > MAX_FILE_BYTES { 0 } else { old + new };
            if total + cost > MAX_TOTAL_BYTES {
                unread = unread.or(Some(ReviewContent::LeftOut));
            }
            total += if unread.is_none() { cost } else { 0 };
            Candidate { path: (*name).clone(), size: old.max(new), unread, stamp }
        };
        Ok(paths.iter().map(candidate).collect())
    }

    fn compare(&mut self, candidates: &[Candidate]) -> Result<(), Problem> {
        let read = || candidates.iter().filter(|one| one.unread.is_none()).map(|one| &one.path);
        let mut comparison = Comparison(Bytes::new());
        if read().next().is_some() {
            let (scratch, sides) = (&self.scratch, &self.sides);
            let old = read().filter_map(|name| Some((&name[..], sides[name].old.as_ref()?)));
            // What the index has decides a file's mode and line endings, as it does for `git add`.
            let present = || read().filter(|name| sides[*name].work.is_some());
            let staged =
                present().filter_map(|name| Some((&name[..], sides[name].index.as_ref()?)));
            let unstaged: Vec<&Bytes> = present().filter(|name| sides[*name].is_unstaged).collect();
            let (old, (mut added, new)) = at_once(
                || scratch.index(&scratch.overlay, old)?.tree(),
                || {
                    let new = scratch.index(&scratch.overlay, staged)?;
                    Ok((new.add(list(unstaged.iter().map(|name| path(name))))?, new))
                },
            )?;
            for name in unstaged {
                self.sides.entry(name.clone()).or_default().work = added.remove(name);
            }
            comparison = Comparison::new(&old, &new, true)?;
        }
        let differences = comparison.differences();
        let by_path: HashMap<&[u8], &Difference<'_>> = (differences.iter())
            .flat_map(|one| [Some(one.path), one.renamed_from].map(|name| Some((name?, one))))
            .flatten()
            .collect();
        for candidate in candidates {
            let difference = by_path.get(&candidate.path[..]).copied();
            if difference.is_none_or(|difference| difference.path == candidate.path) {
                self.files.push(self.describe(candidate, difference, &comparison.0));
            }
        }
        Ok(())
    }

    fn describe(
        &self,
        candidate: &Candidate,
        difference: Option<&Difference<'_>>,
        output: &Bytes,
    ) -> v1::ReviewFile {
        let renamed_from = difference.and_then(|difference| difference.renamed_from);
        let new = self.sides[&candidate.path].work.as_ref();
        let old = self
            .sides
            .get(renamed_from.unwrap_or(&candidate.path))
            .and_then(|its| its.old.as_ref());
        let change = match (old, new) {
            _ if renamed_from.is_some() => ReviewChange::Renamed,
            _ if old == new => ReviewChange::None,
            (None, _) => ReviewChange::Added,
            (_, None) => ReviewChange::Deleted,
            _ => ReviewChange::Modified,
        };
        let patch = difference.map(|difference| difference.patch.clone()).unwrap_or_default();
        let content = candidate.unread.unwrap_or(match patch.is_binary {
            _ if old.into_iter().chain(new).any(|one| one.mode == SUBMODULE) => {
                ReviewContent::Repository
            }
            true if candidate.size > MAX_FILE_BYTES => ReviewContent::Huge,
            true => ReviewContent::Binary,
            false => ReviewContent::Text,
        });
        let hunk = |hunk: &lumbridge_diff::Hunk<'_>| v1::ReviewHunk {
            old_start: hunk.old_start,
            new_start: hunk.new_start,
            heading: String::from_utf8_lossy(hunk.heading).into_owned(),
            body: output.slice_ref(hunk.body),
            progress: 0,
        };
        let mode = |entry: Option<&Entry>| entry.map_or(0, |entry| entry.mode);
        let id = |entry: Option<&Entry>| match entry.map(|entry| &entry.id[..]) {
            Some("") => candidate.stamp.clone(),
            id => id.unwrap_or_default().chars().take(16).collect(),
        };
        v1::ReviewFile {
            path: candidate.path.clone(),
            old_path: Bytes::copy_from_slice(renamed_from.unwrap_or_default()),
            change: change.into(),
            content: content.into(),
            old_mode: mode(old),
            new_mode: mode(new),
            added: patch.added,
            removed: patch.removed,
            size: candidate.size,
            version: format!("{:o}-{}.{}", mode(new), id(new), id(old)),
            hunks: patch.hunks.iter().map(hunk).collect(),
            ..Default::default()
        }
    }

    /// The file at a path, or the one that was renamed from it.
    pub fn file(&self, path: &[u8]) -> Option<&v1::ReviewFile> {
        let at = self.files.binary_search_by(|file| file.path[..].cmp(path)).ok();
        at.map(|at| &self.files[at])
            .or_else(|| self.files.iter().find(|file| file.old_path == path))
    }

    /// The files that a selection names, once it is known to mean what its maker saw.
    pub fn selected(&self, wanted: &v1::ReviewSelection) -> Result<Vec<&v1::ReviewFile>, Problem> {
        let name = quote_path(&wanted.path);
        let look = "`lumbridge task diff TASK` shows the changes as they are now";
        let Some(file) = self.file(&wanted.path).filter(|_| !wanted.path.is_empty()) else {
            let inside = self.files.iter().filter(|file| is_within(&file.path, &wanted.path));
            return match inside.collect::<Vec<_>>() {
                inside if inside.is_empty() && wanted.path.is_empty() => {
                    Err(Problem::not_found("the task has no such changes").hint(look))
                }
                inside if inside.is_empty() || !wanted.version.is_empty() => {
                    Err(Problem::not_found(format!("{name} has no such changes")).hint(look))
                }
                _ if !wanted.hunks.is_empty() => {
                    Err(Problem::invalid("hunks belong to one file").hint("name the file"))
                }
                inside => Ok(inside),
            };
        };
        if !wanted.version.is_empty() && wanted.version != file.version {
            let message = format!("{name} has changed since it was shown, so nothing was done");
            return Err(Problem::refused(message).hint("look at it again"));
        }
        match wanted.hunks.iter().find(|&&hunk| hunk == 0 || hunk as usize > file.hunks.len()) {
            Some(hunk) => Err(Problem::not_found(format!("{name} has no hunk {hunk}"))
                .hint(format!("it has {}, numbered from 1", file.hunks.len()))),
            None => Ok(vec![file]),
        }
    }
}

/// The part of a version that is the file on disk, which a commit or an update leaves alone.
pub fn content_version(file: &v1::ReviewFile) -> &str {
    file.version.split('.').next().unwrap_or_default()
}
