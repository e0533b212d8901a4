//! Processes on Linux, through `/proc`.

use std::fs;
use std::path::PathBuf;

use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, Signal};

use super::Process;

/// Orphans below this process become its children, so none can leave the tree.
pub fn become_subreaper() {
    let _ = process::set_child_subreaper(Some(process::getpid()));
}

/// Never touches the folder itself, whose file system may have hung.
pub fn working_folder(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd"))
        .ok()
        .filter(|path| !path.as_os_str().as_encoded_bytes().ends_with(b" (deleted)"))
}

/// The process that has the terminal of `pid`.
fn foreground(pid: u32) -> Option<i32> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(5)?.parse().ok()
}

pub fn foreground_program(pid: u32) -> Option<String> {
    Some(read(foreground(pid)?)?.name)
}

pub fn foreground_arguments(pid: u32) -> Option<Vec<String>> {
    arguments(foreground(pid)?)
}

/// The arguments of each process below `pid` that is stopped, as by Ctrl+Z.
pub fn suspended_below(pid: u32) -> Vec<Vec<String>> {
    let is_stopped = |process: &Process| {
        let stat = fs::read(format!("/proc/{}/stat", process.pid)).unwrap_or_default();
        String::from_utf8_lossy(&stat)
            .rsplit_once(") ")
            .is_some_and(|(_, rest)| rest.starts_with('T'))
    };
    super::descendants(pid as i32)
        .into_iter()
        .filter(is_stopped)
        .filter_map(|process| arguments(process.pid))
        .collect()
}

fn arguments(pid: i32) -> Option<Vec<String>> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(&line).split_terminator('\0').map(str::to_owned).collect())
}

fn read(pid: i32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name may hold anything, parentheses included.
    let (head, rest) = stat.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').collect();
    // A process whose first thread has ended shows as a zombie while the others run.
    let dead = matches!(*fields.first()?, "Z" | "X") && *fields.get(17)? == "1";
    (!dead).then_some(Process {
        pid,
        parent: fields.get(1)?.parse().ok()?,
        started: (*fields.get(19)?).to_owned(),
        name: head.split_once('(')?.1.to_owned(),
    })
}

pub fn processes() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| read(entry.file_name().to_str()?.parse().ok()?)).collect()
}

pub fn has_variable(process: &Process, variables: &[String]) -> bool {
    let environment = fs::read(format!("/proc/{}/environ", process.pid)).unwrap_or_default();
    environment
        .split(|&byte| byte == 0)
        .any(|entry| variables.iter().any(|variable| entry == variable.as_bytes()))
}

pub fn signal(process: &Process, signal: Signal) {
    let Some(pid) = Pid::from_raw(process.pid) else { return };
    // The handle pins the process; the start time then shows that it is the one that was listed.
    let handle = process::pidfd_open(pid, PidfdFlags::empty());
    if read(process.pid).is_none_or(|now| now.started != process.started) {
        return;
    }
    let _ = match handle {
        Ok(handle) => process::pidfd_send_signal(handle, signal),
        // Kernels before 5.3, and containers that filter the call.
        Err(Errno::NOSYS | Errno::PERM) => process::kill_process(pid, signal),
        Err(error) => Err(error),
    };
}
