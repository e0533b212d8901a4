//! Finds the work that deleting a worktree would lose.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use lumbridge_core::Problem;
use lumbridge_core::text::{count, one_line};
use lumbridge_git::refs::HEADS;
use lumbridge_git::{Git, status, worktrees};
use walkdir::WalkDir;

use crate::preserve::{self, Copied, Patterns};
use crate::{files, submodules};

/// A worktree that is to be deleted.
pub struct Doomed {
    pub repository: Git,
    pub path: PathBuf,
    /// False if the folder is gone, or is no longer this worktree.
    pub present: bool,
    /// Absent if git has forgotten it too.
    pub git_dir: Option<PathBuf>,
    /// The branch that goes with it.
    pub branch: Option<String>,
    pub patterns: Patterns,
    /// The settings file cannot be read, so any ignored file may be a preserved one.
    pub patterns_unknown: bool,
    pub copied: Copied,
    /// Those that its submodules came with.
    pub submodule_commits: Vec<String>,
}

/// Paths are from the worktree's top.
#[derive(Debug, Default)]
pub struct Work {
    pub head: Option<String>,
    pub head_ref: Option<String>,
    /// Of the branch that goes with it.
    pub branch_tip: Option<String>,
    pub uncommitted: Vec<PathBuf>,
    /// Edited or not. They never go into git.
    pub preserved: Vec<PathBuf>,
    pub edited_preserved: Vec<PathBuf>,
    /// That nothing else reaches, each as its short id and subject.
    pub commits: Vec<String>,
    /// The changes that an unfinished rebase or merge has set aside.
    pub autostashes: Vec<String>,
    pub nested: Vec<Nested>,
    /// The size and time of each file at risk. They differ after any write.
    pub stamps: Vec<Option<(u64, i64, i64)>>,
}

/// A submodule, or any other repository inside the worktree.
#[derive(Debug, Default)]
pub struct Nested {
    /// Absent for a submodule that is not checked out.
    pub path: Option<PathBuf>,
    pub label: String,
    pub is_submodule: bool,
    /// The worktree does not ignore it, so it is the user's work even when clean.
    pub untracked: bool,
    pub uncommitted: Vec<PathBuf>,
    /// On none of its remotes.
    pub commits: Vec<String>,
}

impl Nested {
    pub fn is_at_risk(&self) -> bool {
        self.untracked || !self.uncommitted.is_empty() || !self.commits.is_empty()
    }
}

pub struct Risk {
    pub summary: String,
    pub items: Vec<String>,
}

impl Work {
    /// None if nothing would be lost.
    pub fn risks(&self) -> Vec<Risk> {
        let names = |paths: &[PathBuf]| {
            paths.iter().map(|path| one_line(&path.to_string_lossy())).collect()
        };
        let risk = |items: Vec<String>, noun, rest: &str| Risk {
            summary: count(items.len(), noun) + rest,
            items,
        };
        let mut risks = vec![
            risk(names(&self.uncommitted), "uncommitted file", ""),
            risk(names(&self.edited_preserved), "edited preserved file", ""),
            risk(self.commits.clone(), "commit", " that would become unreachable"),
            risk(self.autostashes.clone(), "autostash", " of an unfinished rebase or merge"),
        ];
        for Nested { label, uncommitted, commits, .. } in &self.nested {
            risks.push(risk(names(uncommitted), "uncommitted file", &format!(" in {label}")));
            risks.push(risk(commits.clone(), "unpushed commit", &format!(" in {label}")));
        }
        risks.retain(|risk| !risk.items.is_empty());
        risks
    }
}

pub fn inspect(doomed: &Doomed) -> Result<Work, Problem> {
    let mut work = Work::default();
    let of_branch = |branch| doomed.repository.commit_of(&format!("{HEADS}{branch}"));
    work.branch_tip = doomed.branch.as_ref().map(of_branch).transpose()?.flatten();
    if let Some(git_dir) = &doomed.git_dir {
        let git = in_git_dir(&doomed.repository, git_dir);
        (work.head, work.head_ref) = (git.commit_of("HEAD")?, git.head_ref()?);
        let of_rebase = |file| lumbridge_home::shortage::read_to_string(git_dir.join(file)).ok();
        let of_rebase =
            ["rebase-merge/autostash", "rebase-apply/autostash"].into_iter().filter_map(of_rebase);
        work.autostashes = of_rebase
            .map(|text| text.trim().to_owned())
            .chain(git.commit_of("MERGE_AUTOSTASH")?)
            .collect();
    }
    let tips: Vec<&String> = work.head.iter().chain(&work.branch_tip).collect();
    if !tips.is_empty() {
        let excluded = doomed.branch.iter().map(|branch| format!("--exclude={branch}"));
        let others = excluded.chain(["--branches", "--tags", "--remotes"].map(Into::into));
        work.commits = commits(&doomed.repository, tips, others)?;
    }
    let mut modules = doomed.git_dir.as_deref().map(submodules::git_dirs).unwrap_or_default();
    if let Some(git_dir) = doomed
        .git_dir
        .as_ref()
        .filter(|dir| !doomed.present && work.head.is_some() && dir.join("index").exists())
    {
        let staged =
            ["diff-index", "--cached", "--name-only", "--diff-filter=u", "-z", "HEAD", "--"];
        let staged = in_git_dir(&doomed.repository, git_dir).call(staged).run()?;
        work.uncommitted =
            status::entries(&staged).map(|entry| status::path(entry).to_owned()).collect();
    }
    if doomed.present {
        let status = doomed.repository.at(&doomed.path).scratch_index()?.git.status()?;
        let others = [&status.ignored[..], &status.untracked].concat();
        work.preserved = doomed.patterns.find(&doomed.path, &status.ignored);
        let is_file = |path: &&PathBuf| doomed.patterns_unknown && doomed.path.join(path).is_file();
        work.preserved.extend(status.ignored.iter().filter(is_file).cloned());
        // What was copied stays preserved, whatever the patterns and ignore rules say by now.
        let is_other = |path: &PathBuf| others.iter().any(|other| path.starts_with(other));
        let copied = doomed
            .copied
            .keys()
            .map(PathBuf::from)
            .filter(|path| files::exists(&doomed.path.join(path)));
        work.preserved.extend(copied.filter(is_other));
        work.preserved.sort();
        work.preserved.dedup();
        let original = doomed.repository.folder();
        work.edited_preserved =
            preserve::edited(&doomed.path, &work.preserved, &doomed.copied, original);
        for path in repositories_in(&doomed.path)? {
            let git_dir = worktrees::git_dir_of(&doomed.path.join(&path));
            let is_submodule =
                modules.extract_if(.., |module| Some(&*module) == git_dir.as_ref()).count() > 0;
            let untracked = status.untracked.contains(&path);
            work.nested.push(Nested {
                is_submodule,
                untracked,
                ..nested(doomed, path, git_dir, is_submodule)
            });
        }
        work.nested.extend(stray_files(doomed)?);
        let untracked =
            status.untracked.into_iter().filter(|path| work.preserved.binary_search(path).is_err());
        work.uncommitted = status.changed.into_iter().chain(untracked).collect();
    }
    let stamp = |path: &PathBuf| {
        doomed
            .path
            .join(path)
            .symlink_metadata()
            .ok()
            .map(|found| (found.size(), found.ctime(), found.ctime_nsec()))
    };
    work.stamps = work.uncommitted.iter().chain(&work.edited_preserved).map(stamp).collect();
    for module in modules {
        let label = format!("submodule {}", module.file_name().unwrap_or_default().display());
        let commits = unpushed(doomed, &module)?;
        work.nested.push(Nested { label, is_submodule: true, commits, ..Nested::default() });
    }
    Ok(work)
}

/// Works when the checkout that the git folder names is gone.
pub fn in_git_dir(git: &Git, git_dir: &Path) -> Git {
    git.at(git_dir).with("GIT_DIR", git_dir).with("GIT_WORK_TREE", git_dir)
}

fn nested(doomed: &Doomed, path: PathBuf, git_dir: Option<PathBuf>, is_submodule: bool) -> Nested {
    let kind = if is_submodule { "submodule" } else { "the repository at" };
    let label = format!("{kind} {}", one_line(&path.to_string_lossy()));
    let mut nested = Nested { label, ..Nested::default() };
    let top = doomed.path.join(&path);
    // One that git cannot read is a folder like any other, which the worktree's own status covers.
    let status = doomed.repository.at(&top).status();
    let refusal =
        status.as_ref().err().filter(|problem| problem.kind == lumbridge_core::ProblemKind::Denied);
    nested.commits.extend(refusal.map(|problem| format!("unknown: {problem}")));
    if let Ok(status) = status {
        nested.uncommitted = [status.changed, status.untracked].concat();
        let goes_too = git_dir.filter(|git_dir| is_submodule || git_dir.starts_with(&doomed.path));
        let unknown = |problem: Problem| vec![format!("unknown: {problem}")];
        nested.commits = goes_too
            .map_or(Vec::new(), |git_dir| unpushed(doomed, &git_dir).unwrap_or_else(unknown));
    }
    Nested { path: Some(path), ..nested }
}

/// Git does not look in the folder of a submodule that is not checked out.
fn stray_files(doomed: &Doomed) -> Result<Vec<Nested>, Problem> {
    let listing = doomed.repository.at(&doomed.path).call(["ls-files", "--stage", "-z"]).run()?;
    let links = status::entries(&listing).filter(|entry| entry.starts_with(b"160000 "));
    let strays = |entry: &[u8]| {
        let path = status::path(entry.splitn(2, |&byte| byte == b'\t').nth(1)?);
        let folder =
            Some(doomed.path.join(path)).filter(|folder| !files::exists(&folder.join(".git")))?;
        let found =
            WalkDir::new(&folder).follow_root_links(false).min_depth(1).into_iter().flatten();
        let found = found.filter(|entry| !entry.file_type().is_dir());
        let uncommitted = found
            .filter_map(|entry| Some(entry.path().strip_prefix(&folder).ok()?.to_owned()))
            .collect();
        let label = format!("submodule {}", one_line(&path.to_string_lossy()));
        Some(Nested { path: Some(path.to_owned()), label, uncommitted, ..Nested::default() })
    };
    Ok(links.filter_map(strays).collect())
}

fn unpushed(doomed: &Doomed, git_dir: &Path) -> Result<Vec<String>, Problem> {
    let git = in_git_dir(&doomed.repository, git_dir);
    let known = doomed.submodule_commits.iter().cloned().chain(["--remotes".into()]);
    commits(&git, ["HEAD", "--branches", "refs/stash"], known)
}

fn commits(
    git: &Git,
    tips: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>,
    others: impl Iterator<Item = String>,
) -> Result<Vec<String>, Problem> {
    let list = git.call(["rev-list", "--ignore-missing", "--no-commit-header", "--format=%h %s"]);
    Ok(list.args(tips).arg("--not").args(others).arg("--").text()?.lines().map(one_line).collect())
}

/// Refuses a worktree with another file system inside it, whose files are not the worktree's.
fn repositories_in(top: &Path) -> Result<Vec<PathBuf>, Problem> {
    let device = top
        .metadata()
        .map_err(|error| Problem::io(format!("read {}", top.display()), &error))?
        .dev();
    let (mut found, mut walk) =
        (Vec::new(), WalkDir::new(top).min_depth(1).sort_by_file_name().into_iter());
    while let Some(entry) = walk.next() {
        let Ok(entry) = entry else { continue };
        if entry.file_name() == ".git" {
            let folder = entry.path().parent().and_then(|folder| folder.strip_prefix(top).ok());
            found.extend(folder.filter(|_| entry.depth() > 1).map(Path::to_owned));
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
        } else if entry.file_type().is_dir()
            && entry.metadata().is_ok_and(|folder| folder.dev() != device)
        {
            return Err(Problem::refused(format!(
                "another file system is mounted at {}",
                entry.path().display()
            ))
            .hint("unmount it first"));
        }
    }
    Ok(found)
}
