//! The processes of one site, as `/proc` shows them. No other process is ever signalled.

use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, PidfdFlags, Signal};

use crate::support::processes;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Runtime,
    /// With its session's id.
    Keeper(String),
    /// A command that the load has started.
    Client,
    /// ssh, or the `remote connect` at its far end.
    Link,
    Other,
}

/// Pinned by a handle, so a signal cannot reach a later process with the same pid.
pub struct Process {
    pub pid: u32,
    pub role: Role,
    pub command: String,
    handle: OwnedFd,
}

impl Process {
    /// Nothing unless its `HOME` or `LUMBRIDGE_HOME` is inside `root`, the site's scratch folder.
    pub fn inside(root: &Path, pid: u32) -> Option<Self> {
        // A quick look first, since most processes are others'. The one that counts follows the handle.
        let environment = std::fs::read(format!("/proc/{pid}/environ")).ok()?;
        String::from_utf8_lossy(&environment).contains(root.to_str()?).then_some(())?;
        let handle = Pid::from_raw(pid as i32)?;
        let handle = rustix::process::pidfd_open(handle, PidfdFlags::empty()).ok()?;
        let is_mark = |variable: &String| {
            variable.split_once('=').is_some_and(|(name, value)| {
                ["HOME", "LUMBRIDGE_HOME"].contains(&name) && Path::new(value).starts_with(root)
            })
        };
        words(pid, "environ").iter().any(is_mark).then(|| {
            let arguments = words(pid, "cmdline");
            Self { pid, role: role(pid, &arguments), command: arguments.join(" "), handle }
        })
    }

    pub fn signal(&self, signal: Signal) -> bool {
        rustix::process::pidfd_send_signal(&self.handle, signal).is_ok()
    }

    pub fn is_alive(&self) -> bool {
        let (mut handle, now) = ([PollFd::new(&self.handle, PollFlags::IN)], Timespec::default());
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut handle, Some(&now))).unwrap() == 0
    }

    /// Each one's number and what it leads to.
    pub fn descriptors(&self) -> Vec<(u64, String)> {
        let entries = std::fs::read_dir(format!("/proc/{}/fd", self.pid)).into_iter().flatten();
        let read = |entry: std::fs::DirEntry| {
            let target = std::fs::read_link(entry.path()).ok()?.display().to_string();
            Some((entry.file_name().to_str()?.parse().ok()?, target))
        };
        entries.flatten().filter_map(read).collect()
    }
}

fn words(pid: u32, file: &str) -> Vec<String> {
    let bytes = std::fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

fn role(pid: u32, arguments: &[String]) -> Role {
    let parent = processes::parent(pid).unwrap_or(0);
    let program = arguments.first().and_then(|path| path.rsplit('/').next());
    match program.unwrap_or_default() {
        // A fork that is about to become something else.
        _ if words(parent, "cmdline") == arguments => Role::Other,
        "lumbridge-runtime" => Role::Runtime,
        "lumbridge-keeper" if arguments.len() == 2 => Role::Keeper(arguments[1].clone()),
        "lumbridge" if parent == std::process::id() => Role::Client,
        "lumbridge" if arguments.iter().any(|word| word == "--stdio") => Role::Link,
        "ssh" => Role::Link,
        _ => Role::Other,
    }
}
