//! `lumbridge status-line`: Claude Code's status line. It leaves the counters for the runtime, as a
//! hook would, and then runs the user's own status line on the same input.

use std::io::{self, Read, Write};
use std::process::{Command, ExitCode, Stdio};
use std::time::SystemTime;

use lumbridge_usage::claude::{OWN_STATUS_LINE, status_report};

use super::hook;

const MAX_INPUT_BYTES: u64 = 4 * 1024 * 1024;
/// Beside the reports. The line may be drawn every second, and each report costs a commit.
const LAST_REPORT: &str = ".status";

fn report(input: &[u8]) -> Option<()> {
    let (folder, report) = (hook::reports()?, status_report(&serde_json::from_slice(input).ok()?));
    let (last, text) = (folder.join(LAST_REPORT), report.to_string());
    if std::fs::read_to_string(&last).is_ok_and(|last| last == text) {
        return None;
    }
    hook::leave(&folder, &report, SystemTime::now()).ok()?;
    std::fs::write(last, text).ok()
}

fn run_own(command: &std::ffi::OsStr, input: &[u8]) -> io::Result<ExitCode> {
    let mut own = Command::new("/bin/sh");
    let mut child =
        own.arg("-c").arg(command).env_remove(OWN_STATUS_LINE).stdin(Stdio::piped()).spawn()?;
    // It need not read its input.
    let _ = child.stdin.take().map(|mut pipe| pipe.write_all(input));
    Ok(ExitCode::from(child.wait()?.code().unwrap_or(1) as u8))
}

pub fn run() -> ExitCode {
    let mut input = Vec::new();
    let _ = io::stdin().lock().take(MAX_INPUT_BYTES).read_to_end(&mut input);
    report(&input);
    match std::env::var_os(OWN_STATUS_LINE) {
        Some(command) => run_own(&command, &input).unwrap_or(ExitCode::FAILURE),
        None => ExitCode::SUCCESS,
    }
}
