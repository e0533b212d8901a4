//! Makes and removes a worktree in steps. Each reads from the disk how far it had got, so any of
//! them can be cut short and taken again.

use std::path::{Path, PathBuf};

use lumbridge_core::Problem;
use lumbridge_git::refs::HEADS;
use lumbridge_git::{Git, explain, worktrees};

use crate::files;
use crate::start::Start;
pub use crate::submodules::initialise as initialise_submodules;

/// Its git folder, if `path` is a whole worktree of the repository with this git folder.
pub fn git_dir_of(path: &Path, common_dir: &Path) -> Option<PathBuf> {
    worktrees::git_dir_of(path).filter(|git_dir| {
        git_dir.parent() == Some(&common_dir.join("worktrees"))
            && git_dir.join("commondir").is_file()
    })
}

/// Makes the branch and an empty worktree, and gives its git folder. Git cannot do this twice at
/// once in one repository.
pub fn add(
    repository: &Git,
    common_dir: &Path,
    path: &Path,
    start: &Start,
) -> Result<PathBuf, Problem> {
    // Git keeps it locked until it is whole.
    if let Some(git_dir) = git_dir_of(path, common_dir)
        .filter(|dir| has_files(dir) || worktrees::lock_reason(dir).is_none())
    {
        return Ok(git_dir);
    }
    forget(common_dir, path)?;
    files::remove(&path.join(".git"))?;
    let full_ref = format!("{HEADS}{}", start.branch);
    if start.new_branch && repository.commit_of(&full_ref)?.is_none() {
        repository.call(["branch", "--no-track", "--", &start.branch, &start.commit]).run()?;
    }
    for (key, value) in
        start.upstream.iter().flat_map(|(remote, merge)| [("remote", remote), ("merge", merge)])
    {
        repository
            .call(["config", "--", &format!("branch.{}.{key}", start.branch), value])
            .run()?;
    }
    let add = repository.call(["worktree", "add", "--no-checkout"]);
    match start.branch.is_empty() {
        true => add.args(["--detach", "--"]).arg(path).arg(&start.commit).run()?,
        false => add.arg("--").arg(path).arg(&start.branch).run()?,
    };
    git_dir_of(path, common_dir).ok_or_else(|| Problem::internal("git made no worktree"))
}

/// The index is the last thing that a checkout writes.
pub fn has_files(git_dir: &Path) -> bool {
    git_dir.join("index").exists()
}

pub fn check_out(git: &Git, git_dir: &Path) -> Result<(), Problem> {
    if has_files(git_dir) {
        return Ok(());
    }
    // Only a checkout that was killed can have left it.
    files::remove(&git_dir.join("index.lock"))?;
    let workers = git.config("checkout.workers")?.unwrap_or("0".into());
    let reset = git.call(["-c", &format!("checkout.workers={workers}"), "reset", "--hard"]);
    reset.args(["--quiet", "--no-recurse-submodules"]).label("the checkout").slow().run().map(drop)
}

/// As `git worktree add` runs it.
pub fn run_hook(git: &Git, commit: &str) -> Result<(), Problem> {
    let call = git.call(["hook", "run", "--ignore-missing", "post-checkout", "--"]);
    call.args([&"0".repeat(commit.len()), commit, "1"])
        .label("the post-checkout hook")
        .run()
        .map(drop)
}

/// Removes the git folders that the repository has for a worktree at `path`.
pub fn forget(common_dir: &Path, path: &Path) -> Result<(), Problem> {
    let mut linked = worktrees::linked(common_dir).into_iter().filter(|linked| linked.path == path);
    linked.try_for_each(|linked| files::remove(&linked.git_dir))
}

/// Refuses a worktree that git has been told to keep, or is working in.
pub fn require_removable(path: &Path, git_dir: &Path) -> Result<(), Problem> {
    if let Some(reason) = worktrees::lock_reason(git_dir) {
        let reason = Some(reason).filter(|reason| !reason.is_empty());
        let reason =
            reason.map_or(String::new(), |reason| format!(" ({})", explain::gist(&reason)));
        return Err(Problem::refused(format!("the worktree at {} is locked{reason}", path.display()))
            .hint("unlock it with `git worktree unlock`, or leave its files with `lumbridge task rm --untrack`"));
    }
    let lock = git_dir.join("index.lock");
    if lock.exists() { Err(explain::held_lock(&lock.to_string_lossy())) } else { Ok(()) }
}

/// Deletes a branch if it is still at `commit` and nowhere checked out. Returns whether it is gone.
pub fn delete_branch(repository: &Git, branch: &str, commit: &str) -> Result<bool, Problem> {
    let full_ref = format!("{HEADS}{branch}");
    let Some(tip) = repository.commit_of(&full_ref)? else { return Ok(true) };
    if tip != commit || repository.checked_out()?.iter().any(|(taken, _)| *taken == full_ref) {
        return Ok(false);
    }
    repository.call(["update-ref", "-d", &full_ref, commit]).run()?;
    // Most branches have no section.
    repository.call(["config", "--remove-section", &format!("branch.{branch}")]).output()?;
    Ok(true)
}
