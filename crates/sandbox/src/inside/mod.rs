//! The first program in a sandbox. It finishes the confinement, and starts the session's command.

#[cfg(target_os = "linux")]
mod clerk;
#[cfg(target_os = "linux")]
mod filters;
#[cfg(target_os = "linux")]
mod init;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use lumbridge_git::refs::HEADS;

use crate::bubblewrap;
use crate::checkout::branches_folder;

/// The program's path follows, and then its arguments from number 0.
const FLAG: &str = "--in-sandbox";

/// Outside: a folder and then a command follow.
const HOLD_BRANCHES: &str = "--hold-branches";
/// Before `FLAG`: one word follows, with the protected branches. No ref's name has a space.
const PROTECT_BRANCHES: &str = "--protect-branches";
/// As the command: a folder follows.
const TRY_BRANCHES: &str = "--try-branches";

/// A repository's `refs/heads`, which the sandbox can write only through its first process.
#[derive(Clone, Debug, Default)]
pub struct Branches {
    pub folder: PathBuf,
    /// Names in the folder.
    pub protected: Vec<String>,
}

/// A command that changes nothing, and succeeds if this system lets a first process write a
/// repository's branches. Nothing for one that has no folder of them.
pub fn clerk_trial(bwrap: &Path, first: &Path, common: &Path) -> Option<Vec<OsString>> {
    let branches = Branches { folder: branches_folder(common)?, protected: Vec::new() };
    let objects = OsString::from(common.join("objects").canonicalize().ok()?);
    let rules = vec!["--bind".into(), objects.clone(), objects];
    let sandbox = [vec![bwrap.into()], bubblewrap::trial(true), rules].concat();
    let mut words = command(sandbox, first, Some(&branches));
    words.extend([first.into(), first.into(), TRY_BRANCHES.into(), common.join(HEADS).into()]);
    Some(words)
}

/// `sandbox` is the program that makes one, with its arguments, and `first` the executable that
/// calls `main`. The program to run follows, and then its arguments from number 0.
pub fn command(sandbox: Vec<OsString>, first: &Path, branches: Option<&Branches>) -> Vec<OsString> {
    let outer = branches.map(|it| [first.into(), HOLD_BRANCHES.into(), (&it.folder).into()]);
    let inner = branches.map(|it| [PROTECT_BRANCHES.into(), it.protected.join(" ").into()]);
    let words = outer.into_iter().flatten().chain(sandbox).chain([first.into()]);
    words.chain(inner.into_iter().flatten()).chain([FLAG.into()]).collect()
}

/// Goes before the name of a variable that must not act on the programs that make the sandbox.
pub const HELD_PREFIX: &str = "LUMBRIDGE_INSIDE_";

/// Whether this system can keep abstract sockets from a sandbox that shares its network.
pub fn can_scope_sockets() -> bool {
    #[cfg(target_os = "linux")]
    return filters::can_scope_sockets();
    #[cfg(not(target_os = "linux"))]
    true
}

/// The command's process, from bubblewrap's: its first child's first child.
pub fn command_pid(outer: u32) -> u32 {
    let child = |pid: u32| {
        let listed = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).ok()?;
        listed.split(' ').next()?.parse().ok()
    };
    child(outer).and_then(child).unwrap_or(outer)
}

/// Nothing if this process was not started as such.
pub fn main() -> Option<ExitCode> {
    #[cfg(target_os = "linux")]
    if let Some(code) = clerk::main(std::env::args_os().skip(1)) {
        return Some(code);
    }
    let mut words = std::env::args_os().skip(1).peekable();
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    let protected = words.next_if(|flag| flag == PROTECT_BRANCHES).and_then(|_| words.next());
    words.next().filter(|flag| flag == FLAG)?;
    let (program, name): (OsString, OsString) = words.next().zip(words.next())?;
    let mut command = Command::new(&program);
    command.arg0(name).args(words);
    for (held, value) in std::env::vars_os() {
        if let Some(name) = held.to_str().and_then(|held| held.strip_prefix(HELD_PREFIX)) {
            command.env_remove(&held).env(name, value);
        }
    }
    #[cfg(target_os = "linux")]
    let outcome = filters::apply().and_then(|()| {
        let clerk = protected.map(|names| clerk::Clerk::new(&names.to_string_lossy()));
        init::run(command, clerk.transpose()?)
    });
    #[cfg(not(target_os = "linux"))]
    let outcome: std::io::Result<u8> = {
        for name in crate::Plan::UNSET_VARIABLES {
            command.env_remove(name);
        }
        Err(command.exec())
    };
    Some(ExitCode::from(outcome.unwrap_or_else(|error| {
        eprintln!("error: cannot run {program:?} in the sandbox: {error}");
        eprintln!(
            "hint: if it needs files under /tmp or a hidden folder, add them to sandbox.readable"
        );
        127
    })))
}
