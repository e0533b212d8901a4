//! From a fresh process to the one runtime of a home. Knows no capability.

pub mod detach;
pub mod logging;

use std::fs::{File, TryLockError};
use std::io::Write;
use std::time::Duration;

use lumbridge_core::Problem;
use lumbridge_home::{Home, private_file};
use rustix::process::{Resource, Rlimit};

/// A client that is checking for a runtime holds the lock for a moment too.
const LOCK_TRIES: u32 = 10;
const LOCK_PAUSE: Duration = Duration::from_millis(5);

/// Takes the home's lock, or finds that another runtime has it. The lock goes with the process.
pub fn lock(home: &Home) -> Result<Option<File>, Problem> {
    let path = home.runtime_lock();
    let failed = |error| Problem::io(format!("lock {}", path.display()), &error);
    let mut file = private_file(&path).map_err(failed)?;
    for _ in 0..LOCK_TRIES {
        match file.try_lock() {
            Ok(()) => {
                // Only for people who look. On a full disk it may be missing.
                let _ = file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id()));
                return Ok(Some(file));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PAUSE),
            Err(TryLockError::Error(error)) => return Err(failed(error)),
        }
    }
    Ok(None)
}

/// Sessions inherit from this process, so it must not keep what its first caller was held to. What
/// the system does not let it undo, such as a hard limit, stays.
pub fn shed_callers_limits() {
    rustix::process::umask(rustix::fs::Mode::WGRP | rustix::fs::Mode::WOTH);
    if rustix::process::getpriority_process(None).is_ok_and(|niceness| niceness > 0) {
        let _ = rustix::process::setpriority_process(None, 0);
    }
    for resource in [Resource::Cpu, Resource::Fsize, Resource::Data, Resource::As] {
        let maximum = rustix::process::getrlimit(resource).maximum;
        let _ = rustix::process::setrlimit(resource, Rlimit { current: maximum, maximum });
    }
}

/// glibc gives threads heaps of their own, and each keeps the most that its thread ever used.
pub fn share_heaps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and no other thread has started.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2)
    };
}

/// Each session costs a few descriptors. Returns the limit as it was, for the sessions' programs.
pub fn raise_open_file_limit() -> u64 {
    /// macOS refuses an unlimited one.
    const WANTED: u64 = if cfg!(target_os = "macos") { 10_240 } else { 65_536 };
    let limit = rustix::process::getrlimit(Resource::Nofile);
    let raised = limit.maximum.map_or(WANTED, |maximum| maximum.min(WANTED));
    if limit.current.is_some_and(|current| current < raised) {
        let _ =
            rustix::process::setrlimit(Resource::Nofile, Rlimit { current: Some(raised), ..limit });
    }
    limit.current.unwrap_or(0)
}
