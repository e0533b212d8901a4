//! One scan of a checkout. It takes no git lock and changes nothing.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use lumbridge_core::Problem;
use lumbridge_git::Git;
use lumbridge_git::status::{self, Status, entries};
use serde::{Deserialize, Serialize};

use crate::files;

/// With more untracked files than this, none is looked at as the end of a move.
const PAIRED_FILES: usize = 200;
/// An untracked file that is larger counts as a file with no lines, as a binary one does.
const COUNTED_FILE_BYTES: u64 = 4 << 20;
/// Lines are counted in this much untracked text, and no more.
const COUNTED_BYTES: u64 = 128 << 20;
/// Git calls a file binary if it has a NUL this early.
const BINARY_PROBE_BYTES: usize = 8000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observation {
    /// Empty when HEAD is detached.
    pub full_ref: String,
    /// Empty before the first commit.
    pub head: String,
    pub upstream: Option<Upstream>,
    pub base_is_gone: bool,
    pub ahead_of_base: u32,
    pub behind_base: u32,
    pub changed_files: u32,
    pub added_lines: u64,
    pub removed_lines: u64,
    pub uncommitted_files: u32,
    pub conflicted_files: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Upstream {
    pub full_ref: String,
    /// Empty for a local branch.
    pub remote: String,
    /// Ahead and behind, if the ref is there.
    pub divergence: Option<(u32, u32)>,
}

/// Measures against the merge base with `base`, or against HEAD if there is none. Gives the status
/// too, whose ignored paths need no watching.
pub fn observe(
    git: &Git,
    base: Option<&str>,
    bare: bool,
) -> Result<(Observation, Status), Problem> {
    let (git, _copies) = &git.without_lfs_copies()?;
    let status = if bare { Status::default() } else { git.status()? };
    let mut seen = Observation {
        full_ref: git.head_ref()?.unwrap_or_default(),
        head: git.commit_of("HEAD")?.unwrap_or_default(),
        uncommitted_files: (status.changed.len() + status.untracked.len()) as u32,
        conflicted_files: status.conflicted as u32,
        ..Observation::default()
    };
    seen.upstream = upstream(git, &seen)?;
    if bare {
        return Ok((seen, status));
    }
    let (mut since, found) = (seen.head.clone(), base.map(|base| git.base(base)).transpose()?);
    seen.base_is_gone = matches!(found, Some(None));
    if seen.head.is_empty() {
        since = git.call(["hash-object", "-t", "tree", "/dev/null"]).text()?;
    } else if let Some(base) = found.flatten()
        && base.commits != [seen.head.clone()]
    {
        seen.ahead_of_base = git.count_beyond(&seen.head, &base.commits)?;
        seen.behind_base = git.count_beyond(&base.newest, &[&seen.head])?;
        since = git.fork_point(&seen.head, &base)?.unwrap_or(since);
    }
    // A file that has left the disk or the index may be among the untracked ones now.
    let has_left = |path: &PathBuf| {
        !files::exists(&git.folder().join(path)) || status.untracked.contains(path)
    };
    let pairs =
        (1..=PAIRED_FILES).contains(&status.untracked.len()) && status.changed.iter().any(has_left);
    let is_paired = |path: &&PathBuf| {
        pairs
            && git
                .folder()
                .join(path)
                .symlink_metadata()
                .is_ok_and(|found| found.is_file() && found.len() <= COUNTED_FILE_BYTES)
    };
    let (paired, untracked): (Vec<_>, Vec<_>) = status.untracked.iter().partition(is_paired);
    let scratch = (!paired.is_empty()).then(|| git.scratch_index()).transpose()?;
    scratch.iter().try_for_each(|scratch| scratch.git.intend_to_add(&paired))?;
    let paths = status.changed.iter().chain(paired).cloned().collect();
    count_tracked(scratch.as_ref().map_or(git, |scratch| &scratch.git), &since, paths, &mut seen)?;
    let mut budget = COUNTED_BYTES;
    seen.changed_files += untracked.len() as u32;
    for path in untracked {
        seen.added_lines += lines_of(&git.folder().join(path), &mut budget).unwrap_or(0);
    }
    Ok((seen, status))
}

fn upstream(git: &Git, seen: &Observation) -> Result<Option<Upstream>, Problem> {
    let Some(branch) = seen.full_ref.strip_prefix(lumbridge_git::refs::HEADS) else {
        return Ok(None);
    };
    let Some(merge) = git.config(&format!("branch.{branch}.merge"))? else { return Ok(None) };
    let remote = git.config(&format!("branch.{branch}.remote"))?.filter(|remote| remote != ".");
    let tracking = git.upstream_of(&seen.full_ref)?.unwrap_or_default();
    // With no ref here that tracks it, it has only its name on the remote.
    let tip = if tracking.is_empty() { None } else { git.commit_of(&tracking)? };
    Ok(Some(Upstream {
        divergence: tip.map(|tip| git.divergence(&seen.head, &tip)).transpose()?,
        full_ref: if tracking.is_empty() { merge } else { tracking },
        remote: remote.unwrap_or_default(),
    }))
}

/// With plumbing: `git diff` refreshes the index, and takes its lock to do so.
fn count_tracked(
    git: &Git,
    since: &str,
    mut paths: BTreeSet<PathBuf>,
    seen: &mut Observation,
) -> Result<(), Problem> {
    if since != seen.head && !seen.head.is_empty() {
        let committed =
            git.call(["diff-tree", "-r", "-z", "--name-only", since, &seen.head]).run()?;
        paths.extend(entries(&committed).map(|path| status::path(path).to_owned()));
    }
    if paths.is_empty() {
        return Ok(());
    }
    // Naming the paths would be slower: in a large tree, git then takes ten times as long.
    let output =
        git.quietly(["diff-index", "--numstat", "-z", "--find-renames", since, "--"]).run()?;
    let mut entries = entries(&output);
    while let Some(entry) = entries.next() {
        let mut fields = entry.splitn(3, |&byte| byte == b'\t');
        let mut number =
            || fields.next().and_then(|field| str::from_utf8(field).ok()?.parse::<u64>().ok());
        let (added, removed) = (number().unwrap_or(0), number().unwrap_or(0));
        // A rename's two paths follow as entries of their own.
        let path = fields.next().filter(|path| !path.is_empty()).or_else(|| entries.nth(1));
        // Git lists a binary file that was only touched, too.
        if path.is_some_and(|path| paths.contains(status::path(path))) {
            seen.added_lines += added;
            seen.removed_lines += removed;
            seen.changed_files += 1;
        }
    }
    Ok(())
}

fn lines_of(path: &Path, budget: &mut u64) -> Option<u64> {
    let found = path.symlink_metadata().ok()?;
    if found.is_symlink() {
        return Some(1);
    }
    *budget = budget
        .checked_sub(found.len())
        .filter(|_| found.is_file() && found.len() <= COUNTED_FILE_BYTES)?;
    let mut bytes = Vec::with_capacity(found.len() as usize);
    std::fs::File::open(path).ok()?.take(COUNTED_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    let binary = bytes[..bytes.len().min(BINARY_PROBE_BYTES)].contains(&0);
    (!binary).then(|| bytes.split_inclusive(|&byte| byte == b'\n').count() as u64)
}
