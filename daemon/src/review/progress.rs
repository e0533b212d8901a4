//! How far each file and hunk has come: unstaged, staged or committed.
//!
//! A hunk against the merge base can be all three. So it is matched, by its lines, with the edits
//! from HEAD to the index and from the index to the disk.

use std::collections::HashMap;

use bytes::Bytes;
use lumbridge_api::v1::{self, ReviewProgress};
use lumbridge_core::Problem;
use lumbridge_diff::{Edit, old_range};

use super::changes::Changes;
use super::objects::{Comparison, Entry};

/// One file, under whichever name each side has it.
pub struct Pending {
    pub old: Option<Entry>,
    pub head: Option<Entry>,
    pub index: Option<Entry>,
    pub work: Option<Entry>,
    staged: Vec<Edit>,
    unstaged: Vec<Edit>,
}

impl Pending {
    pub fn of(changes: &Changes, file: &v1::ReviewFile) -> Self {
        let (now, before) = (&changes.sides[&file.path], &changes.sides[file.former_path()]);
        Self {
            old: before.old.clone(),
            head: now.head.clone().or(before.head.clone()),
            index: now.index.clone().or(before.index.clone()),
            work: now.work.clone(),
            staged: Vec::new(),
            unstaged: Vec::new(),
        }
    }

    /// The edits from the index to the disk that show in these hunks.
    pub fn unstaged_in(&self, hunks: &[&v1::ReviewHunk]) -> Vec<Edit> {
        let lines: Vec<_> = hunks.iter().map(|hunk| hunk.parsed().extent().new).collect();
        let shown = self.unstaged.iter().filter(|edit| lines.iter().any(|one| edit.touches(one)));
        shown.cloned().collect()
    }

    /// The edits from HEAD to the index that show in these hunks.
    pub fn staged_in(&self, hunks: &[&v1::ReviewHunk]) -> Vec<Edit> {
        if self.staged.is_empty() {
            return Vec::new();
        }
        let in_index =
            |hunk: &&v1::ReviewHunk| old_range(&self.unstaged, &hunk.parsed().extent().new);
        let lines: Vec<_> = hunks.iter().map(in_index).collect();
        let shown = self.staged.iter().filter(|edit| lines.iter().any(|one| edit.touches(one)));
        shown.cloned().collect()
    }

    /// The two ends of the staged edits, or of the unstaged ones.
    fn ends(&self, staged: bool) -> [&Option<Entry>; 2] {
        if staged { [&self.head, &self.index] } else { [&self.index, &self.work] }
    }
}

fn progress(is_staged: bool, is_unstaged: bool) -> ReviewProgress {
    match (is_staged, is_unstaged) {
        (false, false) => ReviewProgress::Committed,
        (true, false) => ReviewProgress::Staged,
        (true, true) => ReviewProgress::PartlyStaged,
        (false, true) => ReviewProgress::Unstaged,
    }
}

pub fn fill_in(changes: &mut Changes) -> Result<(), Problem> {
    let mut files = std::mem::take(&mut changes.files);
    let mut pending = HashMap::new();
    for file in &mut files {
        let sides = [&changes.sides[&file.path], &changes.sides[file.former_path()]];
        let whole = match sides.iter().any(|one| one.is_conflicted) {
            true => ReviewProgress::Conflicted,
            false => progress(
                sides.iter().any(|one| one.is_staged()),
                sides.iter().any(|one| one.is_unstaged),
            ),
        };
        file.set_progress(whole);
        file.hunks.iter_mut().for_each(|hunk| hunk.set_progress(whole));
        let is_open = !matches!(whole, ReviewProgress::Committed | ReviewProgress::Conflicted);
        if is_open && !file.hunks.is_empty() {
            pending.insert(file.path.clone(), Pending::of(changes, file));
        }
    }
    for staged in [true, false] {
        find_edits(changes, &files, &mut pending, staged)?;
    }
    for file in files.iter_mut().filter(|file| !is_indivisible(file)) {
        let Some(pending) = pending.get(&file.path) else { continue };
        let is_uniform = pending.old == pending.head
            && (pending.staged.is_empty() || pending.unstaged.is_empty())
            && file.progress() != ReviewProgress::PartlyStaged;
        for hunk in file.hunks.iter_mut().filter(|_| !is_uniform) {
            let (staged, unstaged) = (pending.staged_in(&[hunk]), pending.unstaged_in(&[hunk]));
            hunk.set_progress(progress(!staged.is_empty(), !unstaged.is_empty()));
        }
    }
    (changes.files, changes.pending) = (files, pending);
    Ok(())
}

/// Whether its hunks stand for the whole: it is new, deleted, a link or a submodule.
pub fn is_indivisible(file: &v1::ReviewFile) -> bool {
    [file.old_mode, file.new_mode].iter().any(|mode| mode >> 12 != 0o10)
}

/// Asks git only about the files whose edits are not the very ones that are shown.
fn find_edits(
    changes: &Changes,
    files: &[v1::ReviewFile],
    pending: &mut HashMap<Bytes, Pending>,
    staged: bool,
) -> Result<(), Problem> {
    let (mut found, mut asked) = (HashMap::<Bytes, Vec<Edit>>::new(), Vec::new());
    for file in files.iter().filter(|file| !is_indivisible(file)) {
        let Some(its) = pending.get(&file.path) else { continue };
        match its.ends(staged) {
            [from, to] if from == to => {}
            [from, to] if *from == its.old && *to == its.work => {
                let shown = file.hunks.iter().flat_map(|hunk| hunk.parsed().edits());
                found.insert(file.path.clone(), shown.collect());
            }
            ends => asked.push((&file.path[..], ends)),
        }
    }
    if !asked.is_empty() {
        let index = |end: usize| {
            let files = asked.iter().filter_map(|(path, ends)| Some((*path, ends[end].as_ref()?)));
            changes.scratch.index(&changes.scratch.overlay, files)
        };
        for difference in Comparison::new(&index(0)?.tree()?, &index(1)?, false)?.differences() {
            let edits = difference.patch.hunks.iter().flat_map(|hunk| hunk.edits());
            found.insert(Bytes::copy_from_slice(difference.path), edits.collect());
        }
    }
    for (path, its) in pending {
        let edits = found.remove(path).unwrap_or_default();
        if staged { its.staged = edits } else { its.unstaged = edits }
    }
    Ok(())
}
