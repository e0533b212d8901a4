//! Saves a checkout's work as a commit, and puts it back. Saving touches no file, index or branch.

use std::path::{Path, PathBuf};

use lumbridge_core::Problem;

use crate::Git;
use crate::status::{self, entries, list};

/// A copy of a checkout's index, which can be changed and refreshed freely.
pub struct ScratchIndex {
    /// Git, using the copy.
    pub git: Git,
    _folder: tempfile::TempDir,
}

impl Git {
    /// Files that the user told git not to look at are looked at in the copy.
    pub fn scratch_index(&self) -> Result<ScratchIndex, Problem> {
        let failed = |error| Problem::io("copy git's index", &error);
        let folder = tempfile::Builder::new().prefix("lumbridge-").tempdir().map_err(failed)?;
        let copy = folder.path().join("index");
        copy_index(&self.git_path("index")?, &copy).map_err(failed)?;
        let git = self.clone().with("GIT_INDEX_FILE", &copy);
        let listing = git.call(["ls-files", "-v", "-z"]).run()?;
        let hidden: Vec<&Path> = entries(&listing)
            .filter(|entry| entry[0] == b'S' || entry[0].is_ascii_lowercase())
            .filter_map(|entry| entry.get(2..).map(status::path))
            // A sparse checkout's absent files are not deleted ones.
            .filter(|path| self.folder().join(path).symlink_metadata().is_ok())
            .collect();
        for flag in
            ["--no-assume-unchanged", "--no-skip-worktree"].iter().filter(|_| !hidden.is_empty())
        {
            git.quietly(["update-index", flag, "-z", "--stdin"]).stdin(list(&hidden)).run()?;
        }
        Ok(ScratchIndex { git, _folder: folder })
    }

    /// A call that runs no hook, signs nothing and writes no shared index.
    pub fn quietly<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> crate::Call {
        let settings = [
            "core.hooksPath=/dev/null",
            "core.splitIndex=false",
            "core.fsmonitor=false",
            "core.safecrlf=false",
        ];
        self.call(settings.into_iter().flat_map(|setting| ["-c", setting])).args(arguments)
    }

    /// A commit of the tracked and untracked files as they are now, less the untracked ones for
    /// which `leave_out` is true. Its parents are HEAD, a commit of the index, and `also`.
    pub fn snapshot(
        &self,
        message: &str,
        leave_out: impl Fn(&Path) -> bool,
        also: &[String],
    ) -> Result<String, Problem> {
        let scratch = self.scratch_index()?;
        let git = &scratch.git;
        let head = self.commit_of("HEAD")?.ok_or_else(crate::refs::no_commits)?;
        // An index with conflicts has no tree.
        let staged = git.quietly(["write-tree"]).text().unwrap_or(format!("{head}^{{tree}}"));
        let staged = self.commit_tree(&staged, "The index", std::slice::from_ref(&head))?;
        let status = git.status()?;
        let is_repository = |path: &PathBuf| self.folder().join(path).join(".git").exists();
        let untracked =
            status.untracked.iter().filter(|path| !leave_out(path) && !is_repository(path));
        let is_folder = |path: &&PathBuf| {
            self.folder().join(path).symlink_metadata().is_ok_and(|found| found.is_dir())
                && !is_repository(path)
        };
        let (replaced, changed): (Vec<_>, Vec<_>) = status.changed.iter().partition(is_folder);
        git.quietly(["update-index", "--force-remove", "-z", "--stdin"])
            .stdin(list(replaced))
            .run()?;
        let update =
            git.quietly(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
        update.stdin(list(changed.into_iter().chain(untracked))).slow().run()?;
        let tree = git.quietly(["write-tree"]).text()?;
        let mut parents = vec![head, staged];
        parents.extend(
            also.iter().filter(|commit| !parents.contains(commit)).cloned().collect::<Vec<_>>(),
        );
        self.commit_tree(&tree, message, &parents)
    }

    /// Makes the files and the index those of a snapshot. HEAD must be at its first parent.
    pub fn apply_snapshot(&self, snapshot: &str) -> Result<(), Problem> {
        self.quietly(["read-tree", "--reset", "-u", "--no-recurse-submodules", snapshot])
            .slow()
            .run()?;
        // Files outside a sparse checkout were passed over.
        let differing =
            ["diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", "--ignore-submodules"];
        let paths = self.call(differing).args([&format!("{snapshot}^1"), snapshot]).run()?;
        let write = ["checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin"];
        self.quietly(write).stdin(paths).slow().run()?;
        self.quietly(["read-tree", "--reset", &format!("{snapshot}^2")]).run().map(drop)
    }

    /// A commit in Lumbridge's own name, which works where the user has set none.
    pub fn commit_tree(
        &self,
        tree: &str,
        message: &str,
        parents: &[String],
    ) -> Result<String, Problem> {
        let mut call = self.quietly(["commit-tree", "--no-gpg-sign", "-m", message, tree]);
        for role in ["AUTHOR", "COMMITTER"] {
            call = call.env(&format!("GIT_{role}_NAME"), "Lumbridge");
            call = call.env(&format!("GIT_{role}_EMAIL"), "lumbridge@localhost");
        }
        call.args(parents.iter().flat_map(|parent| ["-p", parent])).text()
    }
}

/// Keeps its time, by which git tells which entries it cannot trust.
fn copy_index(index: &Path, copy: &Path) -> std::io::Result<()> {
    let mut source = match std::fs::File::open(index) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
        source => source?,
    };
    let mut target = std::fs::File::create(copy)?;
    std::io::copy(&mut source, &mut target)?;
    target.set_modified(source.metadata()?.modified()?)
}
