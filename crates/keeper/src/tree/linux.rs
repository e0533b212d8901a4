//! Processes on Linux, through `/proc`.

use std::fs;
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, Signal, WaitId, WaitIdOptions};

use super::Process;

const SHORTAGE_PAUSE: Duration = Duration::from_millis(20);

/// Waits out a lack of descriptors. A process that was missed for that would be left running.
fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> Option<T> {
    loop {
        match attempt().map_err(|error| Errno::from_io_error(&error)) {
            Err(Some(Errno::MFILE | Errno::NFILE)) => std::thread::sleep(SHORTAGE_PAUSE),
            outcome => return outcome.ok(),
        }
    }
}

/// Orphans below this process become its children, so none can leave the tree.
pub fn become_subreaper() {
    let _ = process::set_child_subreaper(Some(process::getpid()));
}

/// Whether it is certain that nothing is below this process. For a subreaper, having no child shows it.
pub fn is_alone() -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    matches!(process::waitid(WaitId::All, options), Err(Errno::CHILD))
}

pub fn first_to_end(child: i32) -> Option<Process> {
    read(child)
}

/// Never touches the folder itself, whose file system may have hung.
pub fn working_folder(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd"))
        .ok()
        .filter(|path| !path.as_os_str().as_encoded_bytes().ends_with(b" (deleted)"))
}

/// One read, which holds every field that is used here. Lists and scans make thousands of these.
fn stat(pid: i32) -> io::Result<String> {
    let mut bytes = [0; 1024];
    let length = fs::File::open(format!("/proc/{pid}/stat"))?.read(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes[..length]).into_owned())
}

/// The process that has the terminal of the one that `stat` describes.
fn foreground(stat: &str) -> Option<i32> {
    stat.rsplit_once(") ")?.1.split(' ').nth(5)?.parse().ok()
}

pub fn foreground_program(pid: u32) -> Option<String> {
    let own = stat(pid as i32).ok()?;
    let leader = foreground(&own)?;
    Some(parse(leader, &if leader == pid as i32 { own } else { stat(leader).ok()? })?.name)
}

pub fn foreground_arguments(pid: u32) -> Option<Vec<String>> {
    arguments(foreground(&stat(pid as i32).ok()?)?)
}

/// The arguments of each process below `pid` that is stopped, as by Ctrl+Z.
pub fn suspended_below(pid: u32) -> Vec<Vec<String>> {
    let is_stopped = |process: &Process| {
        stat(process.pid)
            .unwrap_or_default()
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
    parse(pid, &patiently(|| stat(pid))?)
}

fn parse(pid: i32, stat: &str) -> Option<Process> {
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
    let entries = patiently(|| fs::read_dir("/proc")).into_iter().flatten().flatten();
    // The listing is closed first, so that one descriptor is enough.
    let pids: Vec<i32> = entries.filter_map(|it| it.file_name().to_str()?.parse().ok()).collect();
    pids.into_iter().filter_map(read).collect()
}

pub fn has_variable(process: &Process, variables: &[String]) -> bool {
    let environment =
        patiently(|| fs::read(format!("/proc/{}/environ", process.pid))).unwrap_or_default();
    environment
        .split(|&byte| byte == 0)
        .any(|entry| variables.iter().any(|variable| entry == variable.as_bytes()))
}

pub fn signal(process: &Process, signal: Signal) {
    let Some(pid) = Pid::from_raw(process.pid) else { return };
    // The handle pins the process; the start time then shows that it is the one that was listed.
    let pin = || match process::pidfd_open(pid, PidfdFlags::empty()) {
        Err(errno @ (Errno::MFILE | Errno::NFILE)) => Err(errno.into()),
        handle => Ok((handle, stat(process.pid)?)),
    };
    let Some((handle, stat)) = patiently(pin) else { return };
    if parse(process.pid, &stat).is_none_or(|now| now.started != process.started) {
        return;
    }
    let _ = match handle {
        Ok(handle) => process::pidfd_send_signal(handle, signal),
        // Kernels before 5.3, and containers that filter the call.
        Err(Errno::NOSYS | Errno::PERM) => process::kill_process(pid, signal),
        Err(error) => Err(error),
    };
}
