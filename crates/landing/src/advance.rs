//! Moves a branch by compare-and-swap, together with the files of any checkout that has it.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lumbridge_core::Problem;
use lumbridge_core::text::one_line;
use lumbridge_diff::quote_path;
use lumbridge_git::refs::{HEADS, REMOTES, short_name};
use lumbridge_git::status::{self, entries};
use lumbridge_git::{Git, worktrees};

use crate::merge::contains;

/// Editors and shell prompts take git's locks for a moment, all the time.
const LOCK_TRIES: u32 = 25;
const LOCK_PAUSE: Duration = Duration::from_millis(200);
/// The git that holds the branch's lock is silent while the files are written.
const HOLDING_PATIENCE: Duration = Duration::from_secs(60 * 60);
const LISTED_FILES: usize = 5;

#[derive(Debug, PartialEq, Eq)]
pub enum Advanced {
    /// By this call, or by an earlier one that was cut short.
    Moved,
    /// The branch is no longer where it was, so nothing was changed.
    Overtaken,
}

/// The local branch that work measured against `base_ref` lands on.
pub fn landing_branch(git: &Git, base_ref: &str) -> Result<String, Problem> {
    let on_remote = base_ref.strip_prefix(REMOTES).and_then(|rest| rest.split_once('/'));
    let name =
        on_remote.map(|(_, name)| name).or(base_ref.strip_prefix(HEADS)).ok_or_else(|| {
            Problem::refused("it did not start from a branch, so it has none to land on")
                .hint("name one with --onto BRANCH")
        })?;
    let full_ref = format!("{HEADS}{name}");
    if git.commit_of(&full_ref)?.is_none() {
        let start = if on_remote.is_some() { short_name(base_ref) } else { "COMMIT" };
        return Err(Problem::not_found(format!("there is no local branch called \"{name}\""))
            .hint(format!(
                "make it with `git branch {name} {start}`, or name another with --onto"
            )));
    }
    Ok(full_ref)
}

/// Moves `full_ref` from `old` to its descendant `new`. It can be cut short anywhere and called again.
pub fn advance(
    repository: &Git,
    full_ref: &str,
    (old, new): (&str, &str),
    reason: &str,
) -> Result<Advanced, Problem> {
    let (mut tries, mut failure) = (0, None::<Problem>);
    loop {
        match repository.commit_of(full_ref)? {
            Some(tip) if contains(repository, &tip, new)? => return moved(repository),
            Some(tip) if tip == old => {}
            _ => return Ok(Advanced::Overtaken),
        }
        match failure {
            Some(problem) if tries == LOCK_TRIES || !problem.message.contains(" is held by ") => {
                return Err(problem);
            }
            Some(_) => std::thread::sleep(LOCK_PAUSE),
            None => {}
        }
        tries += 1;
        match swap(repository, full_ref, (old, new), reason) {
            Ok(()) => return moved(repository),
            Err(problem) => failure = Some(problem),
        }
    }
}

/// The base has moved whatever the disk says, so a failure here must not read as a failed landing.
fn moved(repository: &Git) -> Result<Advanced, Problem> {
    let _ = repository.sync();
    Ok(Advanced::Moved)
}

/// The branch stays locked at `old` while the files change, so nobody commits in between. If this
/// process dies, git sees the end of its input and lets go.
fn swap(
    repository: &Git,
    full_ref: &str,
    (old, new): (&str, &str),
    reason: &str,
) -> Result<(), Problem> {
    // A base that named an object that is not on the disk would be corrupt after a power cut.
    repository.sync()?;
    let failed = |error| Problem::io("talk to git", &error);
    let (its_input, mut orders) = std::io::pipe().map_err(failed)?;
    let (answers, its_output) = std::io::pipe().map_err(failed)?;
    // In the checkout, git locks HEAD too and writes its reflog.
    let place = checkouts_of(repository, full_ref)?.into_iter().next();
    let holder = place.unwrap_or(repository.clone()).durable();
    let holder = holder.quietly(["update-ref", "-m", &one_line(reason), "--stdin"]);
    let holder = holder.stdin_file(OwnedFd::from(its_input).into()).patience(HOLDING_PATIENCE);
    let holder = holder.stdout_file(OwnedFd::from(its_output).into());
    std::thread::scope(|scope| {
        let holder = scope.spawn(move || holder.run());
        // If git has gone, its own words say more than a broken pipe's.
        let _ = writeln!(orders, "start\nupdate {full_ref} {new} {old}\nprepare");
        let mut answers = BufReader::new(answers).lines().map_while(Result::ok);
        let mut changed = Vec::new();
        let prepared = answers.any(|line| line == "prepare: ok").then(|| {
            require_left_alone(repository, full_ref)?;
            for checkout in checkouts_of(repository, full_ref)? {
                require_room(&checkout, full_ref, (old, new))?;
                move_files(&checkout, (old, new))?;
                changed.push(checkout);
            }
            writeln!(orders, "commit").map_err(failed)
        });
        drop(orders);
        let committed = answers.any(|line| line == "commit: ok");
        let ended = holder.join().map_err(|_| Problem::internal("a thread has failed"))?;
        if committed {
            return Ok(());
        }
        changed.iter().try_for_each(|checkout| move_files(checkout, (new, old)))?;
        prepared.unwrap_or(Ok(()))?;
        ended.and(Err(Problem::internal("git did not move the branch")))
    })
}

fn checkouts_of(repository: &Git, full_ref: &str) -> Result<Vec<Git>, Problem> {
    let all = repository.checked_out()?.into_iter();
    let its = all.filter(|(branch, top)| branch == full_ref && Path::new(top).is_dir());
    Ok(its.map(|(_, top)| repository.at(top.as_ref())).collect())
}

/// A rebase has HEAD detached, and will set the branch when it ends.
fn require_left_alone(repository: &Git, full_ref: &str) -> Result<(), Problem> {
    let common = repository.git_path("objects")?.parent().map(Path::to_owned).unwrap_or_default();
    let linked = worktrees::linked(&common).into_iter().map(|linked| linked.git_dir);
    let is_rebasing = |git_dir: PathBuf| {
        let files = ["rebase-merge", "rebase-apply"].map(|it| git_dir.join(it).join("head-name"));
        let mut names = files
            .iter()
            .filter(|file| file.is_file())
            .flat_map(lumbridge_home::shortage::read_to_string);
        names.any(|name| name.trim_end() == full_ref)
    };
    if linked.chain([common.clone()]).any(is_rebasing) {
        return Err(Problem::refused(format!("a rebase of {} is under way", short_name(full_ref)))
            .hint("finish or abort it, and land again"));
    }
    Ok(())
}

/// Git refuses most of this by itself, but overwrites ignored files and names only the first.
fn require_room(git: &Git, full_ref: &str, (old, new): (&str, &str)) -> Result<(), Problem> {
    let top = git.folder();
    let place = format!("{} is checked out at {}", short_name(full_ref), top.display());
    for (file, command) in
        [("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")]
    {
        if git.commit_of(file)?.is_some() {
            return Err(Problem::refused(format!("{place}, where a {command} is under way"))
                .hint("finish or abort it, and land again"));
        }
    }
    // A file that was only touched is no change. Its failure shows again below.
    git.quietly(["update-index", "-q", "--ignore-submodules", "--refresh"]).slow().output()?;
    let names = |arguments: &[&str]| {
        let call = git.quietly(arguments.iter().copied().take(1));
        let call = call.args(["-z", "--name-only", "--no-renames", "--ignore-submodules"]);
        let listed = call.args(&arguments[1..]).run()?;
        let paths = entries(&listed).map(|path| status::path(path).to_owned());
        Ok::<std::collections::BTreeSet<PathBuf>, Problem>(paths.collect())
    };
    let arriving = names(&["diff-tree", "-r", old, new])?;
    let unlike = |commit| names(&["diff-index", "--cached", commit, "--"]);
    // What is staged as it will be has come from an earlier try.
    let (staged, pending) = (unlike(old)?, unlike(new)?);
    let edited = &names(&["diff-files"])? | &staged;
    let mut in_the_way: Vec<PathBuf> = (&(&edited & &pending) & &arriving).into_iter().collect();
    let is_file = |path: &&Path| top.join(path).symlink_metadata().is_ok_and(|it| !it.is_dir());
    let added = names(&["diff-tree", "-r", "--diff-filter=A", old, new])?;
    let occupied: Vec<&Path> = (added.iter())
        .filter_map(|path| {
            path.ancestors().find(is_file).or(top.join(path).is_dir().then_some(path))
        })
        .collect();
    for paths in occupied.chunks(256) {
        let others = git.quietly(["ls-files", "-z", "--others", "--"]).literal_paths().args(paths);
        in_the_way.extend(entries(&others.run()?).map(|path| status::path(path).to_owned()));
    }
    in_the_way.dedup();
    if in_the_way.is_empty() {
        return Ok(());
    }
    let listed = in_the_way.iter().take(LISTED_FILES);
    let mut listed: Vec<String> =
        listed.map(|path| quote_path(path.as_os_str().as_encoded_bytes())).collect();
    let more = in_the_way.len() - listed.len();
    listed.extend((more > 0).then(|| format!("and {more} more")));
    let message = format!("{place}, where it would overwrite your {}", listed.join(", "));
    Err(Problem::refused(message).hint("commit, stash or move that work, and land again"))
}

/// As a fast-forward does: changes to other files stay, staged or not.
fn move_files(git: &Git, (from, to): (&str, &str)) -> Result<(), Problem> {
    let call = git.quietly(["read-tree", "-m", "-u", "--no-recurse-submodules", from, to]);
    call.label(format!("updating {}", git.folder().display())).slow().run().map(drop)
}
