//! Which paths differ, and what each is in the base, in HEAD, in the index and on disk.

use std::collections::BTreeMap;

use bytes::Bytes;
use lumbridge_core::Problem;
use lumbridge_git::status::entries;

use super::objects::{Entry, Scratch};

#[derive(Clone, Debug, Default)]
pub struct Sides {
    /// In the commit that the review compares with.
    pub old: Option<Entry>,
    pub head: Option<Entry>,
    pub index: Option<Entry>,
    /// Of a file that `is_unstaged`, the id is empty until the file has been read.
    pub work: Option<Entry>,
    pub is_unstaged: bool,
    pub is_conflicted: bool,
}

impl Sides {
    pub fn is_staged(&self) -> bool {
        self.head != self.index
    }

    pub fn is_uncommitted(&self) -> bool {
        self.is_unstaged || self.is_staged()
    }
}

#[derive(Default)]
pub struct Uncommitted {
    pub head: String,
    /// Empty when HEAD is detached.
    pub branch: String,
    pub paths: BTreeMap<Bytes, Sides>,
}

impl Uncommitted {
    /// The one step that looks at every file. `old` is HEAD's entry.
    pub fn read(scratch: &Scratch) -> Result<Self, Problem> {
        let status = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind"];
        let all = ["--no-renames", "--untracked-files=all", "--ignore-submodules=none"];
        let output = scratch.reading.quietly(status).args(all).run()?;
        let mut found = Self::default();
        entries(&output).for_each(|entry| _ = found.take_in(entry));
        Ok(found)
    }

    fn take_in(&mut self, entry: &[u8]) -> Option<()> {
        let count = match entry[0] {
            b'#' => 2,
            b'?' => 1,
            b'1' => 8,
            b'u' => 10,
            _ => return None,
        };
        let mut parts = entry.splitn(count + 1, |&byte| byte == b' ');
        let words: Vec<&str> = parts.by_ref().take(count).flat_map(str::from_utf8).collect();
        let rest = parts.next()?;
        let text = || String::from_utf8_lossy(rest).into_owned();
        // A repository inside this one is listed as a folder.
        let path = Bytes::copy_from_slice(rest.strip_suffix(b"/").unwrap_or(rest));
        match words[..] {
            ["#", "branch.oid"] => self.head = text(),
            ["#", "branch.head"] if rest != b"(detached)" => self.branch = text(),
            ["?"] => {
                let mode = if rest.ends_with(b"/") { "160000" } else { "100644" };
                // A file that was taken out of the index is listed twice.
                let sides = self.paths.entry(path).or_default();
                (sides.work, sides.is_unstaged) = (Entry::new(mode, ""), true);
            }
            ["1", state, _, head_mode, index_mode, work_mode, head, index] => {
                let (head, index) = (Entry::new(head_mode, head), Entry::new(index_mode, index));
                let is_unstaged = !state.ends_with('.');
                let work = if is_unstaged { Entry::new(work_mode, "") } else { index.clone() };
                let old = head.clone();
                self.paths.insert(
                    path,
                    Sides { old, head, index, work, is_unstaged, is_conflicted: false },
                );
            }
            ["u", _, _, _, our_mode, _, work_mode, _, ours, _] => {
                let (head, work) = (Entry::new(our_mode, ours), Entry::new(work_mode, ""));
                let (old, index) = (head.clone(), head.clone());
                self.paths.insert(
                    path,
                    Sides { old, head, index, work, is_unstaged: true, is_conflicted: true },
                );
            }
            _ => {}
        }
        Some(())
    }

    /// Adds what the commits changed, from the output of `diff-tree -r -z`.
    pub fn add_committed(&mut self, raw: &[u8]) {
        let mut fields = entries(raw);
        while let Some((change, path)) = fields.next().zip(fields.next()) {
            let change = String::from_utf8_lossy(&change[1..]);
            if let [old_mode, mode, old, id, _] = change.split(' ').collect::<Vec<_>>()[..] {
                let head = Entry::new(mode, id);
                let clean =
                    Sides { index: head.clone(), work: head.clone(), head, ..Sides::default() };
                let sides = self.paths.entry(Bytes::copy_from_slice(path)).or_insert(clean);
                sides.old = Entry::new(old_mode, old);
            }
        }
    }
}

/// Whether a path is `folder`, or inside it. Everything is inside the empty path.
pub fn is_within(path: &[u8], folder: &[u8]) -> bool {
    let rest = path.strip_prefix(folder);
    folder.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest[0] == b'/')
}
