//! The first program in a sandbox. It finishes the confinement, and starts the session's command.

#[cfg(target_os = "linux")]
mod filters;
#[cfg(target_os = "linux")]
mod init;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// The first argument. The program's path follows, and then its arguments from number 0.
pub const FLAG: &str = "--in-sandbox";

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
    let mut words = std::env::args_os().skip(1);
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
    let outcome = filters::apply().and_then(|()| init::run(command));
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
