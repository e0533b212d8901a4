//! Opens as much of a repository's git folder as a commit needs.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use lumbridge_core::Problem;
use lumbridge_git::refs::{HEADS, short_name};
use lumbridge_git::{Git, worktrees};
use lumbridge_home::shortage;

use crate::inside::Branches;
use crate::plan::make_folder;
use crate::{Access, Plan, Platform, Policy, Request};

/// Where the real git folder is shown, read-only.
const MIRROR: &str = "/run/lumbridge/git";
const LOCKS: &str = "/run/lumbridge/locks";
/// Git follows this many links to find where a file's lock goes (`MAXDEPTH` in lockfile.c).
const LINKS_TO_A_LOCK: usize = 5;
/// In a worktree's own git folder, these say where its configuration and hooks are.
const REDIRECTS: [&str; 3] = ["commondir", "gitdir", "config.worktree"];
/// Some hundreds of a branch's latest moves.
const LOG_TAIL_BYTES: u64 = 64 << 10;

/// The top of the checkout that holds a folder. A home that is one, for dotfiles, does not count.
pub fn top_of(folder: &Path, home: &Path) -> Option<PathBuf> {
    let (folder, home) = (folder.canonicalize().ok()?, home.canonicalize().unwrap_or_default());
    let mut folders = folder.ancestors().take_while(|it| *it == folder || !home.starts_with(it));
    folders.find(|it| it.join(".git").exists()).map(Path::to_owned)
}

fn packed(common: &Path, full_ref: &str) -> Option<String> {
    let all = shortage::read(common.join("packed-refs")).ok()?;
    let of_line = |line: &str| Some(line.strip_suffix(full_ref)?.strip_suffix(' ')?.to_owned());
    String::from_utf8_lossy(&all).lines().find_map(of_line)
}

/// A branch's commit, without starting git where its file plainly says. Empty if there is none.
pub fn tip(git: &Git, common: &Path, full_ref: &str) -> Result<String, Problem> {
    let file = Some(common.join(full_ref)).filter(|file| file.is_file());
    let text = file.and_then(|file| shortage::read_to_string(file).ok()).unwrap_or_default();
    let commit = text.trim_end();
    if matches!(commit.len(), 40 | 64) && commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(commit.to_owned());
    }
    Ok(git.commit_of(full_ref)?.unwrap_or_default())
}

/// The latest move on the way from `before` to `now` that a branch's reflog lacks, in the files
/// format. Git may have built on it since.
pub fn unlogged_move(
    common: &Path,
    full_ref: &str,
    (before, now): (&str, &str),
) -> Option<(String, String)> {
    let log = tail_of(&common.join("logs").join(full_ref)).unwrap_or_default();
    let is_cut = log.len() as u64 >= LOG_TAIL_BYTES;
    let log = String::from_utf8_lossy(&log);
    let lines: Vec<&str> = log.lines().skip(is_cut.into()).collect();
    let mut reached = now;
    for line in lines.into_iter().rev() {
        let mut words = line.split(' ');
        let Some((old, new)) = words.next().zip(words.next()) else { continue };
        if new != reached {
            return Some((new.into(), reached.into()));
        } else if old == before || old.bytes().all(|digit| digit == b'0') {
            return None;
        }
        reached = old;
    }
    (!is_cut).then(|| (before.into(), reached.into()))
}

fn tail_of(path: &Path) -> Option<Vec<u8>> {
    let (mut file, mut tail) = (path.is_file().then(|| File::open(path).ok())??, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(LOG_TAIL_BYTES))).ok()?;
    file.read_to_end(&mut tail).ok().map(|_| tail)
}

pub fn confine(plan: &mut Plan, top: &Path, request: &Request) -> Result<(), Problem> {
    let Some(git_dir) = worktrees::git_dir_of(top) else { return Ok(()) };
    plan.policy.protect(&top.join(".git"));
    let common = common_dir(top, &git_dir);
    for other in worktrees::linked(common.as_ref().unwrap_or(&git_dir)) {
        if !top.starts_with(&other.path) {
            plan.policy.protect(&other.path);
        }
    }
    let Some(common) = common else {
        if git_dir.join("HEAD").is_file() {
            plan.policy.reveal(&git_dir);
        }
        plan.policy.protect(&git_dir);
        let note = "this is no task's worktree, so git can read here but not commit";
        plan.notes.push(note.into());
        return Ok(());
    };
    let policy = &mut plan.policy;
    if let Some(main) = common.parent().filter(|_| common.ends_with(".git")) {
        policy.reveal(main);
        policy.protect(main);
    }
    match policy.platform {
        Platform::Linux => mirror(policy, &common)?,
        Platform::MacOs => {
            policy.set(&common, Access::Read);
            policy.set(common.join("packed-refs.lock"), Access::Write);
        }
    }
    let is_reftable = common.join("reftable").is_dir();
    let refs = if is_reftable { &["reftable"][..] } else { &["refs/heads", "logs/refs/heads"] };
    let lfs = common.join("lfs").is_dir().then_some("lfs");
    for folder in ["objects"].iter().chain(refs).chain(&lfs).map(|name| common.join(name)) {
        make_folder(&folder)?;
        policy.set(policy.resolve(&folder).unwrap_or(folder), Access::Write);
    }
    policy.set(&git_dir, Access::Write);
    // Packs hold the history, and `info` could name another store of objects.
    for folder in
        [common.join("objects/pack"), common.join("objects/info"), git_dir.join("modules")]
    {
        require_no_link(&folder, &common.join("objects"))?;
        make_folder(&folder)?;
        policy.protect(&folder);
    }
    borrowed_objects(&common).iter().for_each(|folder| policy.reveal(folder));
    REDIRECTS.iter().try_for_each(|name| hold(policy, &git_dir.join(name), &git_dir))?;

    let branches = &with_targets(&common, &request.branches);
    if let Some(folder) = branches_folder(&common).filter(|_| request.has_clerk) {
        policy.set(&folder, Access::Read);
        let names = branches.iter().filter_map(|full_ref| full_ref.strip_prefix(HEADS));
        plan.branches = Some(Branches { folder, protected: names.map(Into::into).collect() });
    } else if policy.platform == Platform::Linux && !is_reftable && !branches.is_empty() {
        let why = "this system cannot hand git's calls to the sandbox's first process";
        let what = "a base branch that has moved since the launch can be overwritten";
        plan.notes.push(format!("{why}, so {what}, which is reported"));
    }
    let head = shortage::read_to_string(git_dir.join("HEAD")).unwrap_or_default();
    let current = head.trim_end().strip_prefix("ref: ");
    if policy.platform == Platform::Linux && !is_reftable {
        let own = current.filter(|own| branches.iter().all(|name| name != own));
        make_logs_private(policy, &common, own);
    }
    for full_ref in branches.iter().filter(|name| is_reftable || name.starts_with(HEADS)) {
        let name = short_name(full_ref);
        if !is_reftable {
            pin_branch(policy, &common, full_ref, plan.branches.is_some())?;
        } else if plan.watched.is_empty() {
            let why = "git keeps all refs together here (reftable)";
            plan.notes.push(format!("{why}, so a move of {name} is reported, and not prevented"));
        }
        if current == Some(full_ref) {
            plan.notes.push(format!("{name} is protected; commit on another branch"));
        }
        plan.watched.push(full_ref.clone());
    }
    Ok(())
}

/// Where a repository keeps a file for each branch. Reftable has no such folder.
pub fn branches_folder(common: &Path) -> Option<PathBuf> {
    common.join(HEADS.trim_end_matches('/')).canonicalize().ok().filter(|it| it.is_dir())
}

/// A branch that is another name for a second one moves when that does.
fn with_targets(common: &Path, branches: &[String]) -> Vec<String> {
    let (mut all, mut next) = (branches.to_vec(), 0);
    while let Some(file) = all.get(next).map(|full_ref| common.join(full_ref)) {
        let text = file.is_file().then(|| shortage::read_to_string(file).ok()).flatten();
        let target = text.as_deref().and_then(|text| text.trim_end().strip_prefix("ref: "));
        let is_new = |it: &&str| !it.contains("..") && all.iter().all(|known| known != it);
        let target = target.filter(is_new).map(String::from);
        all.extend(target);
        next += 1;
    }
    all
}

/// Only for a worktree that its repository knows: a `.git` file can be made to point anywhere.
fn common_dir(top: &Path, git_dir: &Path) -> Option<PathBuf> {
    let common = git_dir.parent()?.parent()?;
    let is_this = |linked: &worktrees::Linked| linked.git_dir == git_dir && linked.path == top;
    (!common.starts_with(top) && worktrees::linked(common).iter().any(is_this))
        .then(|| common.to_owned())
}

fn borrowed_objects(common: &Path) -> Vec<PathBuf> {
    let listed = shortage::read_to_string(common.join("objects/info/alternates"));
    listed.unwrap_or_default().lines().map(|line| common.join("objects").join(line)).collect()
}

/// Puts a read-only folder of links in the git folder's place. A mount on each file would not do:
/// git replaces files, and that takes a mount off.
fn mirror(policy: &mut Policy, common: &Path) -> Result<(), Problem> {
    let failed = |error| Problem::io(format!("read {}", common.display()), &error);
    policy.set(MIRROR, Access::ReadFrom(common.to_owned()));
    policy.set(common, Access::Hidden);
    let names = common.read_dir().map_err(failed)?.flatten().map(|entry| entry.file_name());
    for name in names.chain(["logs".into(), "shallow".into()]) {
        let path = common.join(&name);
        let access = match name.to_str().unwrap_or_default() {
            _ if path.is_symlink() => Access::Link(path.read_link().map_err(failed)?),
            "logs" if common.join("reftable").is_dir() => continue,
            // Git does not take a link for HEAD, and the rest hold what is to be written.
            "HEAD" | "refs" | "logs" | "worktrees" | "objects" | "reftable" | "lfs" => Access::Read,
            _ => Access::Link(Path::new(MIRROR).join(&name)),
        };
        policy.set(path, access);
    }
    // Git locks packed-refs at the end of each commit. These links lead the lock to a private
    // folder, where a folder in the way of the new file stops any real change.
    policy.set(LOCKS, Access::Scratch);
    let mut link = common.join("packed-refs");
    for next in (1..=LINKS_TO_A_LOCK).map(|number| Path::new(LOCKS).join(format!("refs{number}"))) {
        policy.set(std::mem::replace(&mut link, next.clone()), Access::Link(next));
    }
    policy.set(link.with_extension("new"), Access::Scratch);
    policy.set(link, Access::Link(Path::new(MIRROR).join("packed-refs")));
    Ok(())
}

/// `git gc` replaces each reflog, which would take a mount off it in the real folder. Here only the
/// worktree's own branch has its real log, so the others' can be trusted.
fn make_logs_private(policy: &mut Policy, common: &Path, own: Option<&str>) {
    let Some(logs) = policy.resolve(&common.join("logs").join(HEADS)) else { return };
    // An earlier sandbox may have written HEAD.
    let own = own.and_then(|own| own.strip_prefix(HEADS)).map(|name| logs.join(name));
    let own = own.filter(|log| log.starts_with(&logs) && log.is_file());
    if let Some(log) = own.filter(|log| policy.resolve(log).as_ref() == Some(log)) {
        policy.set(log, Access::Write);
    }
    policy.set(logs, Access::Scratch);
}

/// With no clerk, a mount on the branch's file lasts until the branch is next moved from outside.
/// The one on its reflog outlasts that, and git moves no branch that it cannot log.
fn pin_branch(
    policy: &mut Policy,
    common: &Path,
    full_ref: &str,
    has_clerk: bool,
) -> Result<(), Problem> {
    let (file, log) = (common.join(full_ref), common.join("logs").join(full_ref));
    require_no_link(&file, &common.join(HEADS))?;
    if policy.platform == Platform::Linux && !has_clerk && !file.exists() {
        unpack(common, full_ref)
            .map_err(|error| Problem::io(format!("write {}", file.display()), &error))?;
    }
    policy.protect(&file);
    if file.is_file() || policy.platform == Platform::MacOs || packed(common, full_ref).is_some() {
        hold(policy, &log, &common.join("logs").join(HEADS))?;
        policy.reveal(&log);
    }
    Ok(())
}

/// Gives a packed branch a file of its own, under git's lock.
fn unpack(common: &Path, full_ref: &str) -> io::Result<()> {
    let packed = || packed(common, full_ref);
    if packed().is_none() {
        return Ok(());
    }
    let (file, lock) = (common.join(full_ref), common.join(format!("{full_ref}.lock")));
    file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let mut locked = File::create_new(&lock)?;
    let Some(commit) = packed().filter(|_| !file.exists()) else {
        return std::fs::remove_file(&lock);
    };
    writeln!(locked, "{commit}")
        .and_then(|()| locked.sync_all())
        .and_then(|()| std::fs::rename(&lock, &file))
        .inspect_err(|_| drop(std::fs::remove_file(&lock)))
}

/// Makes a file read-only, first making an empty one, which git takes for none.
fn hold(policy: &mut Policy, file: &Path, within: &Path) -> Result<(), Problem> {
    require_no_link(file, within)?;
    if policy.platform == Platform::Linux && !file.exists() {
        file.parent().map_or(Ok(()), make_folder)?;
        (OpenOptions::new().append(true).create(true).open(file))
            .map_err(|error| Problem::io(format!("make {}", file.display()), &error))?;
    }
    policy.protect(file);
    Ok(())
}

/// An earlier sandbox could have left a link there, and the rule would go to its target.
fn require_no_link(path: &Path, within: &Path) -> Result<(), Problem> {
    let inside =
        path.ancestors().take_while(|it| *it == path || it.starts_with(within) && *it != within);
    match inside.into_iter().find(|it| it.is_symlink()) {
        Some(link) => Err(Problem::refused(format!(
            "{} is a link, so no sandbox can hold it",
            link.display()
        ))
        .hint("git makes no such link; remove it")),
        None => Ok(()),
    }
}
