//! Carries out a discard from its recovery commit, forwards or backwards. Doing so again changes
//! nothing, so a crash midway is finished by a repeat. Every call blocks.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use lumbridge_core::Problem;
use lumbridge_diff::quote_path;
use lumbridge_git::Git;
use lumbridge_git::status::path;
use lumbridge_home::durable::sync_entry;

use super::objects::{Entry, SYMLINK, Scratch, index_info, listed, read_blob, store_blob};
use super::stage::{require_free_index, set_index};

const EXECUTABLE: u32 = 0o100755;

/// The commit's folders, for the disk and the index, before and after.
const FOLDERS: [&str; 4] = ["work/", "after/work/", "index/", "after/index/"];

/// One path, before and after.
#[derive(Default)]
pub struct Move {
    pub path: Bytes,
    pub work: [Option<Entry>; 2],
    pub index: [Option<Entry>; 2],
}

pub type Plan = Vec<Move>;

pub fn commit(scratch: &Scratch, plan: &Plan, message: &str) -> Result<String, Problem> {
    let mut files = Vec::new();
    for step in plan {
        for (folder, entry) in FOLDERS.iter().zip(step.work.iter().chain(&step.index)) {
            files.extend(
                entry.iter().map(|entry| ([folder.as_bytes(), &step.path].concat(), entry)),
            );
        }
    }
    let index =
        scratch.index(&scratch.git, files.iter().map(|(name, entry)| (&name[..], *entry)))?;
    scratch.git.commit_tree(&index.tree()?, message, &[])
}

fn read(git: &Git, commit: &str) -> Result<Plan, Problem> {
    let mut moves = BTreeMap::<Bytes, Move>::new();
    for (name, entry) in listed(&git.call(["ls-tree", "-r", "-z", commit]).run()?, 2) {
        let Some(slot) = FOLDERS.iter().position(|folder| name.starts_with(folder.as_bytes()))
        else {
            continue;
        };
        let path = name.slice(FOLDERS[slot].len()..);
        let step = moves.entry(path.clone()).or_insert(Move { path, ..Move::default() });
        let ends = if slot < 2 { &mut step.work } else { &mut step.index };
        ends[slot % 2] = Some(entry);
    }
    Ok(moves.into_values().collect())
}

/// The first of a path's folders that is something else, such as a link that leads outside.
pub fn obstacle<'a>(top: &Path, name: &'a Path) -> Option<&'a Path> {
    let folders = name.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    folders.filter(|one| top.join(one).symlink_metadata().is_ok_and(|found| !found.is_dir())).last()
}

/// Stores the files under `top` as they are, with no filter. `None` where there is no file.
pub fn store_files<'a>(
    scratch: &Scratch,
    top: &Path,
    names: impl Iterator<Item = &'a Path>,
) -> Result<Vec<Option<Entry>>, Problem> {
    let (mut entries, mut paths) = (Vec::new(), String::new());
    for name in names {
        let file = top.join(name);
        let found = file.symlink_metadata().ok().filter(|_| obstacle(top, name).is_none());
        entries.push(match found {
            Some(found) if found.is_symlink() => {
                let target = fs::read_link(&file).map_err(|error| failed("read", name, &error))?;
                let id = store_blob(&scratch.git, target.as_os_str().as_bytes().to_vec())?;
                Some(Entry { mode: SYMLINK, id })
            }
            Some(found) if found.is_file() => {
                paths += &(quote_path(file.as_os_str().as_bytes()) + "\n");
                let mode = if found.mode() & 0o100 == 0 { 0o100644 } else { EXECUTABLE };
                Some(Entry { mode, id: String::new() })
            }
            _ => None,
        });
    }
    let store = scratch.git.call(["hash-object", "-w", "--no-filters", "--stdin-paths"]);
    let ids = store.stdin(paths).slow().text()?;
    let unnamed = entries.iter_mut().flatten().filter(|entry| entry.id.is_empty());
    unnamed.zip(ids.lines()).for_each(|(entry, id)| entry.id = id.to_owned());
    Ok(entries)
}

fn failed(doing: &str, name: &Path, error: &io::Error) -> Problem {
    Problem::io(format!("{doing} {}", quote_path(name.as_os_str().as_bytes())), error)
}

/// What is left to do, with nothing in its way.
pub struct Checked {
    index_info: Vec<u8>,
    removals: Vec<PathBuf>,
    writes: Vec<(PathBuf, Entry)>,
}

/// Changes no file.
pub fn check(git: &Git, recovery_ref: &str, undo: bool) -> Result<Checked, Problem> {
    let Some(commit) = git.commit_of(recovery_ref)? else {
        return Err(Problem::not_found(format!("{recovery_ref} has been deleted"))
            .hint("`git fsck --lost-found` may still find its commit"));
    };
    let (scratch, plan, top) = (Scratch::new(git)?, read(git, &commit)?, git.folder());
    let (from, to) = (usize::from(undo), usize::from(!undo));
    require_free_index(git)?;
    let now = store_files(&scratch, top, plan.iter().map(|step| path(&step.path)))?;
    let (mut removals, mut writes) = (Vec::new(), Vec::new());
    for (step, now) in plan.iter().zip(now) {
        let wanted = match [&now, &step.work[from], &step.work[to]] {
            [now, from, to] if now == to || from == to => continue,
            [now, from, to] if now == from => to.clone(),
            sides => Some(merge(&scratch, sides)?.ok_or_else(|| {
                let name = quote_path(&step.path);
                Problem::refused(format!(
                    "{name} has since been changed in the same place, so nothing was done"
                ))
                .hint(format!("`git show {recovery_ref}:work/{name}` prints it as it was"))
            })?),
        };
        match wanted {
            Some(entry) => writes.push((path(&step.path).to_owned(), entry)),
            None => removals.push(path(&step.path).to_owned()),
        }
    }
    for (name, _) in &writes {
        let is_kept = |found: &Path| !removals.iter().any(|gone| top.join(gone) == found);
        let inside = walkdir::WalkDir::new(top.join(name)).follow_root_links(false).min_depth(1);
        let mut inside = inside.into_iter().flatten().filter(|one| !one.file_type().is_dir());
        let blocked = match obstacle(top, name) {
            Some(folder) => Some(top.join(folder)).filter(|folder| is_kept(folder)),
            None => inside.find(|one| is_kept(one.path())).map(|one| one.into_path()),
        };
        if let Some(blocked) = blocked {
            let (blocked, name) = (blocked.display(), name.display());
            return Err(Problem::refused(format!(
                "{blocked} is in the way of {name}, so nothing was done"
            ))
            .hint("move it, or discard it too"));
        }
    }

    let staged = listed(&git.quietly(["ls-files", "-s", "-z"]).run()?, 1);
    // What has been staged or committed since is left alone.
    let untouched = plan.iter().filter(|step| {
        step.index[from] != step.index[to] && staged.get(&step.path) == step.index[from].as_ref()
    });
    let changes = untouched.map(|step| (&step.path[..], step.index[to].as_ref()));
    Ok(Checked { index_info: index_info(changes, commit.len()), removals, writes })
}

impl Checked {
    pub fn carry_out(self, git: &Git) -> Result<(), Problem> {
        let top = git.folder();
        set_index(git, self.index_info)?;
        for name in &self.removals {
            fs::remove_file(top.join(name)).map_err(|error| failed("remove", name, &error))?;
            let folders = name.ancestors().skip(1).filter(|one| !one.as_os_str().is_empty());
            folders.take_while(|folder| fs::remove_dir(top.join(folder)).is_ok()).for_each(drop);
        }
        for (name, entry) in &self.writes {
            let content = read_blob(git, Some(entry))?;
            write(git, &top.join(name), entry.mode, &content)
                .map_err(|error| failed("write", name, &error))?;
        }
        Ok(())
    }
}

/// The file as it is now, with the change from the second to the third. `None` on a conflict.
fn merge(scratch: &Scratch, sides: [&Option<Entry>; 3]) -> Result<Option<Entry>, Problem> {
    let mut call = scratch.git.call(["merge-file", "--stdout", "--quiet"]);
    for (side, name) in sides.iter().zip(["now", "from", "to"]) {
        let Some(entry) = side.as_ref().filter(|entry| entry.is_file()) else { return Ok(None) };
        let copy = scratch.path(name);
        fs::write(&copy, read_blob(&scratch.git, Some(entry))?)
            .map_err(|error| failed("write", &copy, &error))?;
        call = call.arg(copy);
    }
    let [now, from, to] = sides.map(|side| side.as_ref().map_or(0, |entry| entry.mode));
    let (merged, mode) = (call.output()?, if now == from { to } else { now });
    if !merged.succeeded() {
        return Ok(None);
    }
    Ok(Some(Entry { mode, id: store_blob(&scratch.git, merged.stdout)? }))
}

/// Replaces the file in one step. It keeps its permissions, but for being executable.
fn write(git: &Git, file: &Path, mode: u32, content: &[u8]) -> io::Result<()> {
    let folder = file.parent().unwrap_or(git.folder());
    let missing: Vec<&Path> = folder.ancestors().take_while(|one| !one.exists()).collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir(folder)?;
        fs::set_permissions(folder, PermissionsExt::from_mode(0o777 & !git.umask()))?;
        sync_entry(folder)?;
    }
    let before = file.symlink_metadata().ok();
    if before.as_ref().is_some_and(fs::Metadata::is_dir) {
        fs::remove_dir(file)?;
    }
    let mut temporary = tempfile::Builder::new();
    temporary.prefix(".lumbridge-");
    if mode == SYMLINK {
        let target = std::ffi::OsStr::from_bytes(content);
        let link = temporary.make_in(folder, |link| std::os::unix::fs::symlink(target, link))?;
        link.persist(file).map_err(|error| error.error)?;
        return sync_entry(file);
    }
    let kept = before.filter(fs::Metadata::is_file).map(|found| found.mode());
    let plain = kept.unwrap_or(!git.umask()) & 0o666;
    let permissions = if mode == EXECUTABLE { plain | (plain & 0o444) >> 2 } else { plain };
    let mut temporary = temporary.tempfile_in(folder)?;
    temporary.write_all(content)?;
    temporary.as_file().set_permissions(PermissionsExt::from_mode(permissions))?;
    // The ref that saves it may be deleted next.
    temporary.as_file().sync_all()?;
    temporary.persist(file)?;
    sync_entry(file)
}
