//! Works out what a discard would do, and saves both ends of it in a commit. Every call blocks.

use std::collections::BTreeMap;

use bytes::Bytes;
use lumbridge_api::v1::{self, ReviewContent, ReviewProgress};
use lumbridge_core::Problem;
use lumbridge_core::text::count;
use lumbridge_diff::{Edit, quote_path};
use lumbridge_git::status::path;

use super::changes::Changes;
use super::objects::Entry;
use super::progress::Pending;
use super::recovery::{self, Move, Plan, store_files};
use super::stage::{chosen_hunks, edited, without_hunks};

/// What is brought back passes through memory.
const MAX_BYTES: u64 = 128 << 20;

fn require_discardable(file: &v1::ReviewFile) -> Result<(), Problem> {
    let (why, hint) = match (file.progress(), file.content()) {
        (ReviewProgress::Conflicted, _) => ("has conflicts", "resolve them, or abort the merge"),
        (_, ReviewContent::Repository) => ("is a repository of its own", "use git inside it"),
        _ if file.size > MAX_BYTES => ("is over 128 MiB, too large to save", "remove it by hand"),
        _ => return Ok(()),
    };
    let message = format!("{} {why}, so nothing was discarded", quote_path(&file.path));
    Err(Problem::refused(message).hint(hint))
}

/// Returns the recovery commit, and a few words for what it takes away. No file is changed.
pub fn save(
    changes: &Changes,
    selections: &[v1::ReviewSelection],
) -> Result<(String, String), Problem> {
    if changes.left_out > 0 {
        return Err(Problem::refused("that is more files than can be discarded at once")
            .hint("discard one folder at a time"));
    }
    // For each path, what the disk and the index should have, as git would record it.
    let mut targets = BTreeMap::<Bytes, [Option<Entry>; 2]>::new();
    let mut parts = Vec::new();
    for selection in selections {
        for file in changes.selected(selection)? {
            require_discardable(file)?;
            let (hunks, name) = (chosen_hunks(file, selection)?, quote_path(&file.path));
            let is_all = hunks.len() == file.hunks.len()
                && file.old_path.is_empty()
                && file.old_mode == file.new_mode;
            if hunks.is_empty() || is_all {
                let names = [&file.path, &file.old_path];
                for (name, sides) in
                    names.iter().filter_map(|name| changes.sides.get_key_value(*name))
                {
                    targets.insert(name.clone(), [sides.old.clone(), sides.head.clone()]);
                }
                parts.push(name);
                continue;
            }
            let sides = Pending::of(changes, file);
            let edits: Vec<Edit> = hunks.iter().flat_map(|hunk| hunk.parsed().edits()).collect();
            let work =
                edited(changes, [&sides.work, &sides.old], edits.iter().map(Edit::reversed))?;
            let staged = changes.sides[&file.path].index.clone();
            let unstaged = match changes.pending.get(&file.path).filter(|_| staged.is_some()) {
                Some(pending) => without_hunks(changes, pending, &hunks)?,
                None => None,
            };
            targets.insert(file.path.clone(), [Some(work), unstaged.or(staged)]);
            parts.push(format!("{} of {name}", count(hunks.len(), "hunk")));
        }
    }
    let summary = match &parts[..] {
        [only] => only.clone(),
        parts => count(parts.len(), "file"),
    };
    let plan = plan(changes, targets)?;
    Ok((recovery::commit(&changes.scratch, &plan, &format!("Discarded {summary}"))?, summary))
}

/// Files on disk are saved byte for byte, so that no filter or line ending stands in their way back.
fn plan(changes: &Changes, targets: BTreeMap<Bytes, [Option<Entry>; 2]>) -> Result<Plan, Problem> {
    let (scratch, git) = (&changes.scratch, &changes.scratch.git);
    let wanted = targets.iter().filter_map(|(name, [work, _])| Some((&name[..], work.as_ref()?)));
    let after = scratch.path("after");
    let prefix = format!("--prefix={}/", after.display());
    scratch.index(git, wanted)?.call(["checkout-index", "--all", &prefix]).slow().run()?;
    let names = || targets.keys().map(|name| path(name));
    let before = store_files(scratch, git.folder(), names())?;
    let after = store_files(scratch, &after, names())?;
    let ends = targets.iter().zip(before.into_iter().zip(after));
    Ok(ends
        .map(|((name, [_, index]), (before, after))| Move {
            path: name.clone(),
            work: [before, after],
            index: [changes.sides[name].index.clone(), index.clone()],
        })
        .collect())
}
