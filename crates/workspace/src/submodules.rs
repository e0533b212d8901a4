//! Gives a new worktree its submodules, from the repository's own copies where it has them: that is
//! quick, and needs no network or password.

use std::path::{Path, PathBuf};

use lumbridge_core::Problem;
use lumbridge_git::Git;
use walkdir::WalkDir;

use crate::files;

const MAX_DEPTH: usize = 8;

#[derive(Default)]
pub struct Initialised {
    /// The commits that they came with. These exist elsewhere, so deleting does not lose them.
    pub commits: Vec<String>,
    pub failures: Vec<Problem>,
}

/// `source` is the git folder whose `modules` may hold copies.
pub fn initialise(git: &Git, source: &Path) -> Initialised {
    let mut done = Initialised::default();
    // The worktree is new, so each submodule's configuration is one that git has just written.
    each(&git.clone().with(lumbridge_git::guard::TOP, ""), source, 0, &mut done);
    done
}

fn each(git: &Git, source: &Path, depth: usize, done: &mut Initialised) {
    if depth == MAX_DEPTH || !git.folder().join(".gitmodules").is_file() {
        return;
    }
    let listing = git.call([
        "config",
        "--file",
        ".gitmodules",
        "-z",
        "--get-regexp",
        r"^submodule\..*\.path$",
    ]);
    let listing = listing.text().unwrap_or_default();
    for (key, path) in listing.split('\0').filter_map(|entry| entry.split_once('\n')) {
        let name =
            key.strip_prefix("submodule.").and_then(|key| key.strip_suffix(".path")).unwrap_or(key);
        let top = git.folder().join(path);
        // A sparse checkout may not have it, and a link may lead anywhere.
        if !files::is_inside(name.as_ref())
            || top.canonicalize().ok().as_ref() != Some(&top)
            || !files::is_inside(path.as_ref())
        {
            continue;
        }
        let (copy, inner) = (source.join("modules").join(name), git.at(&top));
        let update = || {
            git.call(["submodule", "update", "--init", "--progress", "--", path])
                .literal_paths()
                .slow()
                .run()
        };
        if let Err(problem) = from_copy(git, name, path, &copy).or_else(|_| update().map(drop)) {
            let message = format!("submodule {path} is not checked out: {problem}");
            done.failures.push(Problem { message, ..problem });
        } else if let Ok(commits) = inner.call(["rev-parse", "HEAD", "--branches"]).text() {
            done.commits.extend(commits.lines().map(str::to_owned));
            each(&inner, &copy, depth + 1, done);
        }
    }
}

fn from_copy(git: &Git, name: &str, path: &str, copy: &Path) -> Result<(), Problem> {
    let (key, inner) = (format!("submodule.{name}.url"), git.at(&git.folder().join(path)));
    if !copy.join("HEAD").is_file() || name.contains('=') {
        return Err(Problem::not_found("there is no copy"));
    }
    git.call(["submodule", "init", "--", path]).literal_paths().run()?;
    let url = git.config(&key)?.unwrap_or_default();
    // The path is the user's own clone, and not one that the repository's files chose.
    let local = ["-c", "protocol.file.allow=always"];
    let update = git.call(local).args([
        "-c",
        &format!("{key}={}", copy.display()),
        "submodule",
        "update",
        "--no-fetch",
    ]);
    let updated = update.args(["--", path]).literal_paths().slow().run();
    if files::exists(&inner.folder().join(".git")) {
        inner.call(["config", "--", "remote.origin.url", &url]).run()?;
        let fetch = inner.call(local).args([
            "fetch",
            "--quiet",
            "--prune",
            "--no-tags",
            "--no-recurse-submodules",
            "--",
        ]);
        fetch.arg(copy).arg("+refs/remotes/origin/*:refs/remotes/origin/*").run()?;
    }
    updated.map(drop)
}

/// The git folders of a checkout's submodules, at every depth.
pub fn git_dirs(git_dir: &Path) -> Vec<PathBuf> {
    let is_git_dir =
        |folder: &Path| folder.join("HEAD").is_file() && folder.join("objects").is_dir();
    let walk =
        WalkDir::new(git_dir.join("modules")).min_depth(1).into_iter().filter_entry(|entry| {
            let in_git_dir = entry.depth() > 1 && entry.path().parent().is_some_and(is_git_dir);
            entry.file_type().is_dir() && (!in_git_dir || entry.file_name() == "modules")
        });
    walk.flatten().map(walkdir::DirEntry::into_path).filter(|folder| is_git_dir(folder)).collect()
}
