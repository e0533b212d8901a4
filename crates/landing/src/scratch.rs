//! A throw-away checkout. It is a repository of its own that borrows the real one's objects, so the
//! real one does not list it, and nothing that runs in it can move a real branch.

use std::path::{Path, PathBuf};

use lumbridge_core::Problem;
use lumbridge_diff::quote_path;
use lumbridge_git::Git;
use lumbridge_git::status::{self, entries};

/// `folder` is empty. `common_dir` is the git folder of `repository`.
pub fn check_out(
    repository: &Git,
    common_dir: &Path,
    commit: &str,
    folder: &Path,
) -> Result<(), Problem> {
    let format = repository.call(["rev-parse", "--show-object-format"]).text()?;
    let init = repository.at(folder).call(["init", "--quiet", "--template="]);
    init.arg(format!("--object-format={format}")).env("GIT_DEFAULT_REF_FORMAT", "files").run()?;
    // Builds ask for tags, and linters for the branch to compare with.
    let refs = repository.call(["for-each-ref", "--format=%(objectname) %(refname)"]);
    let refs = refs.args(["refs/heads", "refs/tags", "refs/remotes"]).run()?;
    let git_dir = folder.join(".git");
    let write = || {
        borrow_objects(&git_dir.join("objects"), common_dir)?;
        std::fs::write(git_dir.join("packed-refs"), refs)?;
        if common_dir.join("shallow").is_file() {
            std::fs::copy(common_dir.join("shallow"), git_dir.join("shallow"))?;
        }
        std::fs::write(git_dir.join("HEAD"), format!("{commit}\n"))
    };
    write().map_err(|error| Problem::io(format!("write in {}", folder.display()), &error))?;
    // The real repository writes the files, since it has the filters and the LFS store.
    let writer = (repository.at(folder).with("GIT_DIR", common_dir).with("GIT_WORK_TREE", folder))
        .with("GIT_INDEX_FILE", git_dir.join("index"))
        .configured("core.sparseCheckout", "false")
        .configured("index.sparse", "false")
        .configured("checkout.workers", "0");
    let write = writer.quietly(["read-tree", "--reset", "-u", "--no-recurse-submodules", commit]);
    write.label("the checkout").slow().run().map(drop)
}

/// The submodules that `to` adds or moves, each with its commit.
pub fn moved_submodules(
    git: &Git,
    from: &str,
    to: &str,
) -> Result<Vec<(PathBuf, String)>, Problem> {
    let list = git.call(["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"]);
    let listed = list.args(["--end-of-options", from, to, "--"]).run()?;
    let moved = |&[change, path]: &[&[u8]; 2]| match String::from_utf8_lossy(change)
        .split(' ')
        .collect::<Vec<_>>()[..]
    {
        [_, "160000", _, commit, _] => Some((status::path(path).into(), commit.into())),
        _ => None,
    };
    Ok(entries(&listed).collect::<Vec<_>>().as_chunks().0.iter().filter_map(moved).collect())
}

/// `checkout` is a fresh one. A commit that it could not get is only in the worktree that made it.
pub fn require_submodules(checkout: &Git, moved: &[(PathBuf, String)]) -> Result<(), Problem> {
    let is_absent = |(path, commit): &&(PathBuf, String)| {
        !matches!(checkout.at(&checkout.folder().join(path)).commit_of(commit), Ok(Some(_)))
    };
    let Some((path, commit)) = moved.iter().find(is_absent) else { return Ok(()) };
    // Git leaves some out on purpose.
    let left_out = ["config", "--file", ".gitmodules", "--get-regexp", r"\.update$", "^none$"];
    if checkout.call(left_out).output()?.succeeded() {
        return Ok(());
    }
    let path = quote_path(path.as_os_str().as_encoded_bytes());
    Err(Problem::refused(format!("a fresh checkout cannot get {commit:.8} of submodule {path}"))
        .hint("push that commit to the submodule's remote, and try again"))
}

pub(crate) fn borrow_objects(objects: &Path, common_dir: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(objects.join("info"))?;
    let line = [common_dir.join("objects").as_os_str().as_encoded_bytes(), b"\n"].concat();
    std::fs::write(objects.join("info/alternates"), line)
}
