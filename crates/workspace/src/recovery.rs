//! Saves the work of a worktree that is being discarded, and puts it into a new one.
//!
//! Tracked and untracked files go into a commit under a recovery ref. Preserved files and nested
//! repositories are copied to a private folder, so that no push can publish them.

use std::path::{Path, PathBuf};

use lumbridge_core::Problem;
use lumbridge_core::path::plain;
use lumbridge_git::Git;
use lumbridge_git::refs::{Branches, HEADS};
use serde::{Deserialize, Serialize};

use crate::risk::{Doomed, Work, in_git_dir};
use crate::start::Start;
use crate::{files, submodules};

const FILES: &str = "files";
const MODULES: &str = "modules";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    pub head: String,
    /// Empty if HEAD was detached.
    pub branch: String,
    /// Empty if nothing in git was at risk.
    pub recovery_ref: String,
    /// The ref's commit is a snapshot of files, and not only a holder of commits.
    pub has_files: bool,
    /// An unfinished rebase or merge had set changes aside, and they are in the stash.
    pub stashed: bool,
    /// What is in the private folder, for display.
    pub paths: Vec<String>,
    /// Where the submodules' git folders were, if they are saved. Their own paths start from there.
    pub git_dir: Option<PathBuf>,
    pub top: PathBuf,
}

impl Saved {
    pub fn has_work(&self) -> bool {
        !self.recovery_ref.is_empty() || !self.paths.is_empty()
    }
}

/// Where one worktree's saved work goes.
pub struct Place {
    pub recovery_ref: String,
    pub folder: PathBuf,
}

impl Place {
    pub fn clear(&self, repository: &Git) -> Result<(), Problem> {
        if repository.folder().exists() && repository.commit_of(&self.recovery_ref)?.is_some() {
            repository.quietly(["update-ref", "-d", &self.recovery_ref]).run()?;
        }
        files::remove(&self.folder)
    }
}

/// Returns once all of it would survive a power cut.
pub fn save(doomed: &Doomed, work: &Work, place: &Place, name: &str) -> Result<Saved, Problem> {
    let mut saved = Saved {
        head: work.head.clone().or(work.branch_tip.clone()).unwrap_or_default(),
        branch: work
            .head_ref
            .as_deref()
            .and_then(|name| name.strip_prefix(HEADS))
            .unwrap_or_default()
            .into(),
        has_files: !work.uncommitted.is_empty(),
        top: doomed.path.clone(),
        ..Saved::default()
    };
    if saved.has_files || !work.commits.is_empty() {
        let (git, message) = (doomed.repository.durable(), format!("Discarded work of {name}"));
        let tips: Vec<String> = work.head.iter().chain(&work.branch_tip).cloned().collect();
        let is_preserved = |path: &Path| work.preserved.iter().any(|preserved| preserved == path);
        let commit = match saved.has_files {
            true if !doomed.present => {
                in_git_dir(&git, doomed.git_dir.as_deref().unwrap_or(&doomed.path))
                    .snapshot_of_index(&message, &tips)?
            }
            true => git.at(&doomed.path).snapshot(&message, is_preserved, &tips)?,
            false => git.commit_tree(&format!("{}^{{tree}}", saved.head), &message, &tips)?,
        };
        git.quietly(["update-ref", &place.recovery_ref, &commit]).run()?;
        saved.recovery_ref.clone_from(&place.recovery_ref);
        saved.head = git.commit_of(&format!("{commit}^1"))?.unwrap_or(saved.head);
    }
    for commit in &work.autostashes {
        // Where `git rebase --quit` would have put it.
        let message = format!("Autostash of {name}");
        doomed.repository.durable().quietly(["stash", "store", "-m", &message, commit]).run()?;
        saved.stashed = true;
    }
    // Also when nothing was saved: the branch's commits are about to be the only copy.
    if doomed.repository.folder().exists() {
        doomed.repository.sync()?;
    }
    // Submodules point at each other, so they are saved together.
    let modules = work.nested.iter().any(|nested| nested.is_submodule && nested.is_at_risk());
    let nested =
        work.nested.iter().filter(|nested| nested.is_at_risk() || (modules && nested.is_submodule));
    let paths: Vec<&PathBuf> = work
        .edited_preserved
        .iter()
        .chain(nested.filter_map(|nested| nested.path.as_ref()))
        .collect();
    files::remove(&place.folder)?;
    if paths.is_empty() && !modules {
        return Ok(saved);
    }
    let failed = |error| Problem::io(format!("write in {}", place.folder.display()), &error);
    lumbridge_home::durable::folder(&place.folder.join(FILES)).map_err(failed)?;
    for path in paths
        .iter()
        .filter(|path| !paths.iter().any(|outer| outer != *path && path.starts_with(outer)))
    {
        files::copy_tree(&doomed.path, path, &place.folder.join(FILES))?;
        saved.paths.push(path.to_string_lossy().into());
    }
    if let Some(git_dir) = doomed.git_dir.as_ref().filter(|_| modules) {
        files::copy_tree(git_dir, MODULES.as_ref(), &place.folder)?;
        saved.git_dir = Some(git_dir.clone());
        saved.paths.push("the submodules' commits".into());
    }
    files::sync_tree(&place.folder).map_err(failed).map(|()| saved)
}

/// Goes back to the same branch, unless that is in use or has moved from under the saved work.
pub fn plan(repository: &Git, saved: &Saved, before: &Start) -> Result<Start, Problem> {
    let branches = repository.branches()?;
    let (mut start, existing) = (before.clone(), branches.local(&saved.branch));
    (start.branch, start.commit, start.upstream) = (saved.branch.clone(), saved.head.clone(), None);
    let taken = repository.checked_out()?;
    let usable = existing.filter(|branch| {
        (branch.commit == saved.head || saved.recovery_ref.is_empty())
            && taken.iter().all(|(full_ref, _)| *full_ref != branch.full_ref)
    });
    start.new_branch = usable.is_none() && !saved.branch.is_empty();
    if let Some(branch) = usable {
        start.commit.clone_from(&branch.commit);
    } else if start.new_branch {
        start.branch = free_branch(&branches, &saved.branch);
    }
    match repository.commit_of(&start.commit)? {
        Some(_) => Ok(start),
        None => Err(Problem::refused("its last commit is no longer in the repository")
            .hint("start a new task")),
    }
}

/// Makes a deleted branch again, under another name if its own has been taken since.
pub fn revive_branch(repository: &Git, name: &str, tip: &str) -> Result<(), Problem> {
    let branches = repository.branches()?;
    if branches.0.iter().any(|branch| branch.commit == tip) || repository.commit_of(tip)?.is_none()
    {
        return Ok(());
    }
    repository
        .call(["branch", "--no-track", "--", &free_branch(&branches, name), tip])
        .run()
        .map(drop)
}

fn free_branch(branches: &Branches, name: &str) -> String {
    let is_taken = |name: &str| branches.in_the_way_of(name).is_some();
    match is_taken(name) {
        true => lumbridge_core::text::free_name(
            &format!("{}-restored", name.replace('/', "-")),
            is_taken,
        ),
        false => name.to_owned(),
    }
}

/// Puts the saved work into a worktree that has just been checked out.
pub fn restore(git: &Git, git_dir: &Path, saved: &Saved, place: &Place) -> Result<(), Problem> {
    if saved.has_files {
        git.apply_snapshot(&saved.recovery_ref)?;
    }
    if saved.paths.is_empty() {
        return Ok(());
    }
    files::copy_tree(&place.folder.join(FILES), "".as_ref(), git.folder())?;
    let Some(old_git_dir) = &saved.git_dir else { return Ok(()) };
    files::copy_tree(&place.folder, MODULES.as_ref(), git_dir)?;
    for module in submodules::git_dirs(&place.folder) {
        let name = module.strip_prefix(&place.folder).unwrap_or(&module);
        let setting = |git_dir: &Path| {
            git.call(["config", "--file"]).arg(git_dir.join("config")).arg("core.worktree")
        };
        let old_top =
            setting(&module).answer()?.map(|top| plain(&old_git_dir.join(name).join(top)));
        let Some(path) = old_top.as_ref().and_then(|top| top.strip_prefix(&saved.top).ok()) else {
            continue;
        };
        let (top, module) = (git.folder().join(path), git_dir.join(name));
        setting(&module).arg(&top).run()?;
        let link = files::make_way(git.folder(), &path.join(".git"));
        let linked =
            link.and_then(|link| std::fs::write(link, format!("gitdir: {}\n", module.display())));
        linked
            .map_err(|error| Problem::io(format!("link submodule {}", path.display()), &error))?;
    }
    Ok(())
}
