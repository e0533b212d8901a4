//! Indexes and objects of our own, in a temporary folder. They hold only the paths in question, so
//! git can compare untracked files, and find their renames, without touching the repository.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use bytes::Bytes;
use lumbridge_core::Problem;
use lumbridge_diff::{Patch, parse_patches};
use lumbridge_git::status::entries;
use lumbridge_git::{Call, Git};

/// Larger files are listed and not compared.
pub const MAX_FILE_BYTES: u64 = 4 << 20;

pub const SYMLINK: u32 = 0o120000;
pub const SUBMODULE: u32 = 0o160000;

/// A file as git records it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: u32,
    pub id: String,
}

impl Entry {
    /// From git's words. Mode 0 means that there is no file.
    pub fn new(mode: &str, id: &str) -> Option<Self> {
        let mode = u32::from_str_radix(mode, 8).ok().filter(|mode| *mode != 0)?;
        Some(Self { mode, id: id.to_owned() })
    }

    pub fn is_file(&self) -> bool {
        !matches!(self.mode, SYMLINK | SUBMODULE)
    }
}

/// The input of `update-index -z --index-info`. Removals come first, to make way for folders.
pub fn index_info<'a>(
    changes: impl IntoIterator<Item = (&'a [u8], Option<&'a Entry>)>,
    id_length: usize,
) -> Vec<u8> {
    let (mut removals, mut additions) = (Vec::new(), Vec::new());
    for (path, entry) in changes {
        let (list, start) = match entry {
            Some(entry) => (&mut additions, format!("{:o} {}\t", entry.mode, entry.id)),
            None => (&mut removals, format!("0 {}\t", "0".repeat(id_length))),
        };
        list.extend([start.as_bytes(), path, b"\0"].concat());
    }
    [removals, additions].concat()
}

/// Reads the output of `ls-files -s -z`, or with an `id_field` of 2, of `ls-tree -r -z`.
pub fn listed(output: &[u8], id_field: usize) -> HashMap<Bytes, Entry> {
    let read = |line: &[u8]| {
        let (words, path) = line.split_at(line.iter().position(|&byte| byte == b'\t')?);
        let words: Vec<&str> = str::from_utf8(words).ok()?.split(' ').collect();
        Some((Bytes::copy_from_slice(&path[1..]), Entry::new(words[0], words.get(id_field)?)?))
    };
    entries(output).filter_map(read).collect()
}

/// Stores bytes as they are, and returns their id.
pub fn store_blob(git: &Git, content: Vec<u8>) -> Result<String, Problem> {
    git.call(["hash-object", "-w", "--no-filters", "--stdin"]).stdin(content).text()
}

/// Empty where there is no file.
pub fn read_blob(git: &Git, entry: Option<&Entry>) -> Result<Vec<u8>, Problem> {
    entry.map_or(Ok(Vec::new()), |entry| git.call(["cat-file", "blob", &entry.id]).run())
}

/// A temporary index.
pub struct Index(Git);

impl Index {
    pub fn call<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Call {
        let whole = ["-c", "core.sparseCheckout=false", "-c", "index.sparse=false"];
        self.0.quietly(whole.into_iter().chain(arguments))
    }

    /// Puts these files in it as `git add` would, filters included, and gives their entries.
    pub fn add(&self, paths: Vec<u8>) -> Result<HashMap<Bytes, Entry>, Problem> {
        if paths.is_empty() {
            return Ok(HashMap::new());
        }
        let add = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        self.call(["-c", "core.looseCompression=0"]).args(add).stdin(paths).run()?;
        Ok(listed(&self.call(["ls-files", "-s", "-z"]).run()?, 1))
    }

    pub fn tree(&self) -> Result<String, Problem> {
        self.call(["write-tree", "--missing-ok"]).text()
    }
}

pub struct Scratch {
    /// The repository itself.
    pub git: Git,
    /// The same, for looking at its files and leaving no trace.
    pub reading: Git,
    /// Reads the repository's objects and ours, and writes only ours.
    pub overlay: Git,
    folder: tempfile::TempDir,
    indexes: AtomicU32,
}

impl Scratch {
    pub fn new(git: &Git) -> Result<Self, Problem> {
        let objects = git.git_path("objects")?;
        let (reading, folder) = git.without_lfs_copies()?;
        let top = folder.path();
        // Through a link, since the list of alternates cannot hold every path.
        std::os::unix::fs::symlink(objects, top.join("shared"))
            .and_then(|()| std::fs::create_dir_all(top.join("objects/info")))
            .and_then(|()| std::fs::write(top.join("objects/info/alternates"), "../shared\n"))
            .map_err(|error| Problem::io("make a temporary folder", &error))?;
        let overlay = reading.clone().with("GIT_OBJECT_DIRECTORY", top.join("objects"));
        Ok(Self { git: git.clone(), reading, overlay, folder, indexes: AtomicU32::new(0) })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A new index with these files. `git` decides where its objects go.
    pub fn index<'a>(
        &self,
        git: &Git,
        files: impl IntoIterator<Item = (&'a [u8], &'a Entry)>,
    ) -> Result<Index, Problem> {
        let name = format!("index-{}", self.indexes.fetch_add(1, Ordering::Relaxed));
        let index = Index(git.clone().with("GIT_INDEX_FILE", self.path(name)));
        let info = index_info(files.into_iter().map(|(path, entry)| (path, Some(entry))), 0);
        if !info.is_empty() {
            index.call(["update-index", "-z", "--index-info"]).stdin(info).run()?;
        }
        Ok(index)
    }
}

/// Git's account of how an index differs from a tree. Plumbing ignores the user's diff settings.
pub struct Comparison(pub Bytes);

pub struct Difference<'a> {
    pub path: &'a [u8],
    pub renamed_from: Option<&'a [u8]>,
    pub patch: Patch<'a>,
}

impl Comparison {
    pub fn new(old_tree: &str, new: &Index, with_renames: bool) -> Result<Self, Problem> {
        let threshold = format!("core.bigFileThreshold={MAX_FILE_BYTES}");
        let call = new.call(["-c", &threshold, "-c", "diff.suppressBlankEmpty=false"]);
        let call = call.args(["diff-index", "--cached", "--raw", "-z", "--patch", "--unified=3"]);
        let call = call.args(["--indent-heuristic", "--ignore-submodules=none", "-l1000"]);
        let renames = if with_renames { "--find-renames" } else { "--no-renames" };
        Ok(Self(call.args([renames, old_tree, "--"]).run()?.into()))
    }

    pub fn differences(&self) -> Vec<Difference<'_>> {
        let (mut rest, mut names) = (&self.0[..], Vec::new());
        let mut field = || {
            let (field, after) = rest.split_at(rest.iter().position(|&byte| byte == 0)?);
            rest = &after[1..];
            Some(field).filter(|field| !field.is_empty())
        };
        while let Some(change) = field() {
            let status = change.rsplit(|&byte| byte == b' ').next().unwrap_or_default();
            let renamed_from = status.starts_with(b"R").then(&mut field).flatten();
            names.push((field().unwrap_or_default(), renamed_from, status == b"T"));
        }
        let mut patches = parse_patches(rest).into_iter();
        let difference = |(path, renamed_from, changed_type)| {
            let mut patch = patches.next().unwrap_or_default();
            // A file that became a link is written as a deletion and then a creation.
            if let Some(second) = bool::then(changed_type, || patches.next()).flatten() {
                patch.hunks.extend(second.hunks);
                patch.added = second.added;
                patch.is_binary |= second.is_binary;
            }
            Difference { path, renamed_from, patch }
        };
        names.into_iter().map(difference).collect()
    }
}
