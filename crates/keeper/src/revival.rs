//! Starts the runtime again after a crash. All keepers share one lock and one back-off.

use std::ffi::OsStr;
use std::fs::OpenOptions;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use crate::protocol::Revival;

/// After the runtime is lost. It gives a dying runtime time to let go of its lock.
pub const FIRST_PAUSE: Duration = Duration::from_millis(50);
const MIN_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(30);

fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn pause_after(attempts: u64) -> Duration {
    (MIN_PAUSE * (1 << attempts.saturating_sub(1).min(10))).min(MAX_PAUSE)
}

/// Starts the runtime if it is time to. Returns how long to wait for it before calling again, or
/// nothing if the user has stopped it.
pub fn attempt(revival: &Revival) -> Option<Duration> {
    if path(&revival.stop_marker).exists() {
        return None;
    }
    Some(attempt_under_lock(revival).unwrap_or(MAX_PAUSE))
}

/// For a runtime that has started. A crash is then mended within a second, and no faster than twice
/// a second if it keeps happening.
pub fn shorten_back_off(lock: &Path) -> io::Result<()> {
    const ATTEMPTS: u64 = 2;
    let file = OpenOptions::new().write(true).open(lock)?;
    if file.metadata()?.len() > ATTEMPTS { file.set_len(ATTEMPTS) } else { Ok(()) }
}

/// The lock file's length counts the attempts and its time is the last one's, which works on a
/// full disk too. A runtime that has started lowers the count.
fn attempt_under_lock(revival: &Revival) -> io::Result<Duration> {
    let file =
        OpenOptions::new().write(true).create(true).truncate(false).open(path(&revival.lock))?;
    if file.try_lock().is_err() {
        return Ok(MIN_PAUSE);
    }
    let metadata = file.metadata()?;
    let waited = metadata.modified()?.elapsed().unwrap_or(MAX_PAUSE);
    // A runtime that lasted is not in a crash loop.
    let attempts = if waited > 2 * MAX_PAUSE { 0 } else { metadata.len() };
    let due = if attempts == 0 { FIRST_PAUSE } else { pause_after(attempts) };
    if waited < due {
        // Look again soon: the runtime may start, reset the count and crash before this is due.
        return Ok((due - waited).min(4 * MIN_PAUSE));
    }
    file.set_len(attempts + 1)?;
    file.set_modified(SystemTime::now())?;
    // The keeper's loop reaps it. A missing program may be an upgrade in progress.
    let _ = Command::new(path(&revival.program))
        .args(revival.arguments.iter().map(|argument| OsStr::from_bytes(argument)))
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    Ok(pause_after(attempts + 1).min(4 * MIN_PAUSE))
}
