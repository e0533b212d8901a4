//! Where a checkout's git folder is, and which worktrees a repository has.
//!
//! The list is read from the files that gitrepository-layout(5) describes, since `git worktree list`
//! does not say which git folder is whose, and that is what a moved worktree keeps.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use lumbridge_core::Problem;
use lumbridge_core::path::plain;
use lumbridge_home::shortage;

use crate::Git;

/// All three are free of links.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The checkout's top, or a bare repository's own folder.
    pub top: PathBuf,
    pub git_dir: PathBuf,
    /// The git folder of the repository, which its worktrees share.
    pub common_dir: PathBuf,
}

/// A worktree as its repository remembers it. The path may be gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linked {
    pub git_dir: PathBuf,
    pub path: PathBuf,
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| plain(path))
}

fn first_line(file: &Path) -> Option<String> {
    // Opening a pipe would wait for a writer.
    let text = file.is_file().then(|| shortage::read_to_string(file).ok())??;
    Some(text.lines().next().unwrap_or_default().to_owned())
}

/// Tells a folder from a later one of the same name, and stays the same through a rename.
pub fn stamp(folder: &Path) -> Option<String> {
    let found = folder.metadata().ok()?;
    let born =
        found.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    Some(format!("{}:{}", found.ino(), born.unwrap_or_default().as_nanos()))
}

/// What a checkout's `.git` is or points to, whether or not that exists.
pub fn git_dir_of(top: &Path) -> Option<PathBuf> {
    let entry = top.join(".git");
    if entry.is_dir() {
        return Some(resolved(&entry));
    }
    Some(resolved(&top.join(first_line(&entry)?.strip_prefix("gitdir: ")?)))
}

pub fn linked(common_dir: &Path) -> Vec<Linked> {
    let read = |git_dir: PathBuf| {
        let entry = plain(&git_dir.join(first_line(&git_dir.join("gitdir"))?));
        Some(Linked { path: resolved(entry.parent()?), git_dir })
    };
    shortage::entries(common_dir.join("worktrees")).into_iter().filter_map(read).collect()
}

/// The reason, which may be empty, if `git worktree lock` or an unfinished `add` has locked it.
pub fn lock_reason(git_dir: &Path) -> Option<String> {
    first_line(&git_dir.join("locked"))
}

/// False where refs are in a table, whose HEAD file says nothing.
pub fn is_on(git_dir: &Path, branch: &str) -> bool {
    first_line(&git_dir.join("HEAD")) == Some(format!("ref: {}{branch}", crate::refs::HEADS))
}

/// Each branch and its folder in `git worktree list --porcelain -z`.
pub fn parse_list(text: &str) -> Vec<(String, String)> {
    let worktree = |record: &str| {
        let field = |name| record.split('\0').find_map(|line| line.strip_prefix(name));
        Some((field("branch ")?.to_owned(), field("worktree ")?.to_owned()))
    };
    text.split("\0\0").filter_map(worktree).collect()
}

impl Git {
    /// Nothing if the folder is in no repository, or in a part that the repository ignores.
    pub fn locate(&self, folder: &Path) -> Result<Option<Location>, Problem> {
        let git = self.within(folder);
        let ask = ["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"];
        let output = git.call(ask).arg("--is-inside-work-tree").output()?;
        if output.stderr.contains("not a git repository (or any") {
            return Ok(None);
        }
        let text = output.checked()?.text();
        let [git_dir, common_dir, inside] = text.lines().collect::<Vec<_>>()[..] else {
            return Err(
                Problem::invalid("the repository's path has a line break").hint("rename it")
            );
        };
        let (git_dir, common_dir) = (resolved(git_dir.as_ref()), resolved(common_dir.as_ref()));
        if inside != "true" {
            return self.repository(&common_dir).map(Some);
        }
        let top = resolved(git.call(["rev-parse", "--show-toplevel"]).text()?.as_ref());
        let ignored = top != folder && git.call(["check-ignore", "-q", "."]).output()?.succeeded();
        Ok((!ignored).then_some(Location { top, git_dir, common_dir }))
    }

    /// The main checkout of the repository with this git folder.
    pub fn repository(&self, common_dir: &Path) -> Result<Location, Problem> {
        let git = self.at(common_dir).with("GIT_DIR", common_dir);
        let bare =
            git.call(["config", "--bool", "core.bare"]).answer()?.is_some_and(|is| is == "true");
        let top = match (git.config("core.worktree")?, common_dir.parent()) {
            (Some(top), _) if !bare => resolved(&common_dir.join(top)),
            (_, Some(top)) if !bare && common_dir.ends_with(".git") => top.to_owned(),
            _ => common_dir.to_owned(),
        };
        Ok(Location { top, git_dir: common_dir.to_owned(), common_dir: common_dir.to_owned() })
    }

    /// The full ref of each branch that is checked out, and where.
    pub fn checked_out(&self) -> Result<Vec<(String, String)>, Problem> {
        Ok(parse_list(&self.call(["worktree", "list", "--porcelain", "-z"]).text()?))
    }

    /// Gives a worktree that this repository has forgotten a git folder again, with HEAD at
    /// `branch` if that is free and otherwise at `commit`. None of its files changes.
    pub fn relink(&self, top: &Path, branch: Option<&str>, commit: &str) -> Result<(), Problem> {
        let failed =
            |error| Problem::io(format!("link {} to its repository", top.display()), &error);
        let scratch =
            tempfile::Builder::new().prefix(".lumbridge-").tempdir_in(top.parent().unwrap_or(top));
        let scratch = scratch.map_err(failed)?;
        let stand_in = scratch.path().join(top.file_name().unwrap_or_default());
        let taken = self.checked_out()?;
        let branch = branch.filter(|branch| taken.iter().all(|(full_ref, _)| full_ref != branch));
        let tip = branch.map(|branch| self.commit_of(branch)).transpose()?.flatten();
        let add = self.quietly(["worktree", "add", "--no-checkout", "--detach", "--"]);
        add.arg(&stand_in).arg(tip.as_deref().unwrap_or(commit)).run()?;
        let git = self.at(&stand_in);
        if let Some(branch) = branch.filter(|_| tip.is_some()) {
            git.quietly(["symbolic-ref", "HEAD", branch]).run()?;
        }
        git.quietly(["read-tree", "HEAD"]).run()?;
        let git_dir =
            git_dir_of(&stand_in).ok_or_else(|| failed(std::io::ErrorKind::NotFound.into()))?;
        join(top, &git_dir).map_err(failed)
    }
}

/// Points a worktree and its git folder at each other, as `git worktree repair` does.
pub fn join(top: &Path, git_dir: &Path) -> std::io::Result<()> {
    std::fs::write(top.join(".git"), format!("gitdir: {}\n", git_dir.display()))?;
    std::fs::write(git_dir.join("gitdir"), format!("{}\n", top.join(".git").display()))
}
