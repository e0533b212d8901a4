//! Signals and waits for the processes that a test has started.

use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, PidfdFlags, Signal};

use super::DEADLINE;

fn to_pid(pid: u32) -> Pid {
    Pid::from_raw(pid as i32).unwrap()
}

pub fn signal(pid: u32, signal: Signal) {
    rustix::process::kill_process(to_pid(pid), signal).unwrap();
}

/// Returns once every thread has stopped. They go on until one of them has taken the signal.
#[track_caller]
pub fn freeze(pid: u32) {
    signal(pid, Signal::STOP);
    let deadline = Instant::now() + DEADLINE;
    let is_running = |thread: std::io::Result<std::fs::DirEntry>| {
        let id = thread.ok().and_then(|it| it.file_name().to_str()?.parse().ok());
        id.and_then(|id| status(id, "State")).is_some_and(|state| !state.starts_with(['T', 'Z']))
    };
    // Only a parent gets an event for this.
    while std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().any(is_running) {
        assert!(Instant::now() < deadline, "process {pid} did not stop");
        std::thread::yield_now();
    }
}

fn ends_within(pid: u32, seconds: u64) -> bool {
    let Ok(handle) = rustix::process::pidfd_open(to_pid(pid), PidfdFlags::empty()) else {
        return true;
    };
    let timeout = Timespec { tv_sec: seconds as i64, tv_nsec: 0 };
    let poll = || rustix::event::poll(&mut [PollFd::new(&handle, PollFlags::IN)], Some(&timeout));
    rustix::io::retry_on_intr(poll).unwrap() > 0
}

pub fn is_alive(pid: u32) -> bool {
    !ends_within(pid, 0)
}

#[track_caller]
pub fn wait_for_end(pid: u32) {
    assert!(ends_within(pid, DEADLINE.as_secs()), "process {pid} did not end");
}

#[track_caller]
pub fn kill_9(pid: u32) {
    signal(pid, Signal::KILL);
    wait_for_end(pid);
}

pub fn parent(pid: u32) -> Option<u32> {
    status(pid, "PPid")?.parse().ok()
}

/// A field of `/proc/PID/status`.
pub fn status(pid: u32, field: &str) -> Option<String> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status
        .lines()
        .find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(':')?.trim().to_owned()))
}

/// Zombies included.
pub fn all() -> impl Iterator<Item = u32> {
    std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// The live processes that have this `NAME=value` in their environment.
pub fn with_variable(variable: &str) -> Vec<u32> {
    let has = |pid: &u32| {
        let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|&byte| byte == 0).any(|entry| entry == variable.as_bytes())
    };
    all().filter(has).collect()
}
