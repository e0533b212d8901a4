//! A lane's submodules. Git leaves them where they were when the lane changes branch, and a commit
//! of everything would then undo the base's updates to them.

use std::path::Path;

use lumbridge_core::Problem;
use lumbridge_git::{Git, worktrees};

/// The path of each submodule in the index, and its commit.
fn recorded(git: &Git) -> Result<Vec<(String, String)>, Problem> {
    let listing = git.call(["ls-files", "--stage", "-z"]).text()?;
    let parse = |entry: &str| {
        let (commit, path) = entry.strip_prefix("160000 ")?.split_once(" 0\t")?;
        Some((path.to_owned(), commit.to_owned()))
    };
    Ok(listing.split('\0').filter_map(parse).collect())
}

/// Pathspecs that leave out the submodules, and any that an earlier branch has left behind.
pub fn exclusions(git: &Git) -> Result<Vec<String>, Problem> {
    let untracked = git.call(["ls-files", "--others", "--exclude-standard", "-z"]).text()?;
    let nested = untracked.split('\0').filter_map(|path| path.strip_suffix('/')).map(str::to_owned);
    let paths = recorded(git)?.into_iter().map(|(path, _)| path).chain(nested);
    Ok(paths.map(|path| format!(":(exclude,literal){path}")).collect())
}

/// Moves each submodule that is checked out to its commit, fetching that from its twin in `source`.
pub fn follow(git: &Git, source: &Path) -> Result<(), Problem> {
    let git_dir = |folder: &Path| worktrees::git_dir_of(folder)?.canonicalize().ok();
    let Some(modules) = git_dir(git.folder()).map(|it| it.join("modules")) else { return Ok(()) };
    for (path, commit) in recorded(git)? {
        let (top, twin) = (git.folder().join(&path), source.join(&path));
        // An agent may have pointed it at some other repository.
        if !git_dir(&top).is_some_and(|folder| folder.starts_with(&modules)) {
            continue;
        }
        let inner = git.at(&top);
        let update = || {
            if inner.commit_of(&commit)?.is_none() {
                let fetch = inner.quietly(["-c", "protocol.file.allow=always", "fetch", "--quiet"]);
                let fetch = fetch.args(["--no-tags", "--no-recurse-submodules", "--"]);
                fetch.arg(&twin).arg(&commit).slow().run()?;
            }
            let checkout = ["checkout", "--quiet", "--no-recurse-submodules", "--detach", &commit];
            inner.quietly(checkout).slow().output()?.checked_for_errors()
        };
        if inner.commit_of("HEAD")?.as_ref() != Some(&commit) {
            update().map_err(|problem: Problem| {
                Problem::refused(format!("submodule {path} cannot move to {commit:.8}: {problem}"))
                    .hint(format!("run `git submodule update` in {}", git.folder().display()))
            })?;
        }
        follow(&inner, &twin)?;
    }
    Ok(())
}
