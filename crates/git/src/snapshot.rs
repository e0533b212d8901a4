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

    /// A commit of the tracked and untracked files as they are now, byte for byte, less the untracked ones for
    /// which `leave_out` is true. Its parents are HEAD, a commit of the index, and `also`. An
    /// empty commit stands in for a HEAD that has none.
    pub fn snapshot(
        &self,
        message: &str,
        leave_out: impl Fn(&Path) -> bool,
        also: &[String],
    ) -> Result<String, Problem> {
        let scratch = self.scratch_index()?;
        let git = &scratch.git;
        let head = match self.commit_of("HEAD")? {
            Some(head) => head,
            None => self.commit_tree(&self.call(["mktree"]).text()?, "Start", &[])?,
        };
        // An index with conflicts has no tree.
        let staged = git.quietly(["write-tree"]).text().unwrap_or(format!("{head}^{{tree}}"));
        let staged = self.commit_tree(&staged, "The index", std::slice::from_ref(&head))?;
        let status = git.status()?;
        let untracked = status.untracked.iter().filter(|path| !leave_out(path));
        let paths: Vec<&Path> =
            status.changed.iter().chain(untracked).map(PathBuf::as_path).collect();
        git.stage_raw(&paths, &"0".repeat(head.len()))?;
        let tree = git.quietly(["write-tree"]).text()?;
        let mut parents = vec![head, staged];
        parents.extend(
            also.iter().filter(|commit| !parents.contains(commit)).cloned().collect::<Vec<_>>(),
        );
        self.commit_tree(&tree, message, &parents)
    }

    /// Makes the files and the index those of a snapshot. HEAD must be at its first parent.
    pub fn apply_snapshot(&self, snapshot: &str) -> Result<(), Problem> {
        let staged = format!("{snapshot}^2");
        self.quietly(["read-tree", "--reset", "-u", "--no-recurse-submodules", &staged])
            .slow()
            .run()?;
        self.write_raw(&staged, snapshot)
    }

    /// A snapshot of a checkout whose files are gone, and whose index is all that is left.
    pub fn snapshot_of_index(&self, message: &str, parents: &[String]) -> Result<String, Problem> {
        let (tree, (head, rest)) =
            (self.quietly(["write-tree"]).text()?, parents.split_at(1.min(parents.len())));
        let staged = self.commit_tree(&tree, "The index", head)?;
        self.commit_tree(&tree, message, &[head, &[staged], rest].concat())
    }

    /// In a scratch index, makes git compare these untracked files too. It stores nothing.
    pub fn intend_to_add(&self, paths: &[&PathBuf]) -> Result<(), Problem> {
        let empty = self.call(["hash-object", "/dev/null"]).text()?;
        let lines: Vec<u8> =
            paths.iter().flat_map(|path| crate::raw::index_line("100644", &empty, path)).collect();
        self.quietly(["update-index", "-z", "--index-info"]).stdin(lines).run().map(drop)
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
pub(crate) fn copy_index(index: &Path, copy: &Path) -> std::io::Result<()> {
    let mut source = match std::fs::File::open(index) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
        source => source?,
    };
    let mut target = std::fs::File::create(copy)?;
    std::io::copy(&mut source, &mut target)?;
    target.set_modified(source.metadata()?.modified()?)
}
