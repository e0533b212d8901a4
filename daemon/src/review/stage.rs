//! Stages and unstages files and hunks. Every call blocks.

use std::time::{Duration, Instant};

use bytes::Bytes;
use lumbridge_api::v1::{self, ReviewProgress};
use lumbridge_core::Problem;
use lumbridge_diff::{Edit, quote_path, splice, split_lines};
use lumbridge_git::status::{list, path};
use lumbridge_git::{Git, explain};

use super::changes::Changes;
use super::following;
use super::objects::{Entry, index_info, read_blob, store_blob};
use super::progress::{Pending, is_indivisible};
use super::sides::is_within;

/// An agent's `git status` holds the index for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

/// Refuses before anything is changed, if the index stays locked.
pub fn require_free_index(git: &Git) -> Result<(), Problem> {
    let (lock, began) = (git.git_path("index")?.with_extension("lock"), Instant::now());
    while lock.exists() {
        if began.elapsed() > LOCK_PATIENCE {
            return Err(explain::held_lock(&lock.to_string_lossy()));
        }
        std::thread::sleep(LOCK_PATIENCE / 50);
    }
    Ok(())
}

/// The hunks that a selection names, or none if that comes to the whole file.
pub fn chosen_hunks<'a>(
    file: &'a v1::ReviewFile,
    selection: &v1::ReviewSelection,
) -> Result<Vec<&'a v1::ReviewHunk>, Problem> {
    if !selection.hunks.is_empty() && file.progress() == ReviewProgress::Conflicted {
        return Err(Problem::refused(format!("{} has conflicts", quote_path(&file.path)))
            .hint("resolve them, and stage the whole file"));
    }
    let numbered =
        file.hunks.iter().zip(1..).filter(|(_, number)| selection.hunks.contains(number));
    Ok(numbered.filter(|_| !is_indivisible(file)).map(|(hunk, _)| hunk).collect())
}

/// Stores `from` with some of the edits that lead to `to`.
pub fn edited(
    changes: &Changes,
    [from, to]: [&Option<Entry>; 2],
    edits: impl IntoIterator<Item = Edit>,
) -> Result<Entry, Problem> {
    let read = |entry: &Option<Entry>| read_blob(&changes.scratch.overlay, entry.as_ref());
    let content = splice(&read(from)?, &read(to)?, edits)
        .ok_or_else(|| Problem::internal("a hunk does not fit its file"))?;
    let mode = from.as_ref().or(to.as_ref()).map_or(0o100644, |entry| entry.mode);
    Ok(Entry { mode, id: store_blob(&changes.scratch.git, content)? })
}

/// What the index would have without these hunks. `None` if they are not staged.
pub fn without_hunks(
    changes: &Changes,
    pending: &Pending,
    hunks: &[&v1::ReviewHunk],
) -> Result<Option<Entry>, Problem> {
    let edits = pending.staged_in(hunks);
    let undo =
        || edited(changes, [&pending.index, &pending.head], edits.iter().map(Edit::reversed));
    (!edits.is_empty()).then(undo).transpose()
}

pub fn stage(
    changes: &Changes,
    selections: &[v1::ReviewSelection],
    staged: bool,
) -> Result<(), Problem> {
    let mut whole: Vec<&Bytes> = Vec::new();
    let mut entries: Vec<(&[u8], Option<Entry>)> = Vec::new();
    for selection in selections {
        let files = changes.selected(selection)?;
        let hunks = chosen_hunks(files[0], selection)?;
        if hunks.is_empty() {
            // A folder may hold more files than are listed.
            whole.extend(changes.sides.keys().filter(|name| is_within(name, &selection.path)));
            whole.extend(files.iter().flat_map(|file| [&file.path, &file.old_path]));
            continue;
        }
        let file = files[0];
        let Some(pending) = changes.pending.get(&file.path) else { continue };
        let entry = match staged {
            true => {
                Some(edited(changes, [&pending.index, &pending.work], pending.unstaged_in(&hunks))?)
            }
            false => without_hunks(changes, pending, &hunks)?,
        };
        if entry.is_some() {
            entries.push((&file.path, entry));
            // A part of a renamed file cannot be staged without the rename.
            entries.extend((!file.old_path.is_empty()).then_some((&file.old_path[..], None)));
        }
    }
    let mut added = Vec::new();
    for (name, sides) in whole.into_iter().filter_map(|name| changes.sides.get_key_value(name)) {
        match staged {
            true if sides.is_conflicted && has_markers(changes, name) => {
                return Err(Problem::refused(format!(
                    "{} still has conflict markers, so nothing was staged",
                    quote_path(name)
                ))
                .hint("resolve them first; `git add` takes the file as it is"));
            }
            true if sides.is_unstaged && sides.work.is_some() => added.push(path(name)),
            true if sides.is_unstaged => entries.push((name, None)),
            false if sides.is_staged() => entries.push((name, sides.head.clone())),
            _ => {}
        }
    }
    let git = &changes.scratch.git;
    require_free_index(git)?;
    if !added.is_empty() {
        let add = git.call(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
        add.stdin(list(added)).slow().run()?;
    }
    let entries = entries.iter().map(|(name, entry)| (*name, entry.as_ref()));
    set_index(git, index_info(entries, changes.history.head.len()))
}

fn has_markers(changes: &Changes, name: &[u8]) -> bool {
    let text = following::content(changes, name, false).unwrap_or_default();
    split_lines(&text)
        .iter()
        .any(|line| line.starts_with(b"<<<<<<<") || line.starts_with(b">>>>>>>"))
}

pub fn set_index(git: &Git, info: Vec<u8>) -> Result<(), Problem> {
    if !info.is_empty() {
        git.call(["update-index", "-z", "--index-info"]).stdin(info).run()?;
    }
    Ok(())
}
