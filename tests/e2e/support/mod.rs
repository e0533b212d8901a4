//! Drives the real executables in a sealed environment. Every wait is for an event, with a deadline.

mod agents;
mod far;
mod home;
mod members;
pub mod model;
mod network;
pub mod processes;
pub mod real_agents;
mod shop;
mod terminal;

use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

pub use far::Far;
pub use home::{Ran, TestHome, finish};
use notify::Watcher;
pub use terminal::Terminal;

/// Only a failing test waits this long.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Asks `probe` now, and again whenever something in `folder` changes, until it has an answer.
#[track_caller]
pub fn on_change<T>(folder: &Path, what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let (sender, changes) = mpsc::channel();
    let report = move |event: notify::Result<notify::Event>| {
        if !event.is_ok_and(|event| event.kind.is_access()) {
            let _ = sender.send(());
        }
    };
    let mut watcher = notify::recommended_watcher(report).unwrap();
    watcher.watch(folder, notify::RecursiveMode::Recursive).unwrap();
    let deadline = Instant::now() + DEADLINE;
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        // The runtime serves a change only once it is synced, which no event announces.
        let _ = changes.recv_timeout(Duration::from_secs(1));
        changes.try_iter().for_each(drop);
    }
}

/// For a test that this machine cannot run. The test harness does not hide this line.
pub fn skip_loudly(test: &str, reason: &str) {
    use std::io::Write;
    std::io::stderr().write_all(format!("\nSKIPPED {test}: {reason}\n").as_bytes()).unwrap();
}

/// Runs a test's calls to the API, under the deadline.
pub fn block_on<T>(calls: impl Future<Output = T>) -> T {
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    executor.block_on(async { tokio::time::timeout(DEADLINE, calls).await.expect("timed out") })
}

/// Shows where two long streams part, instead of printing both.
#[track_caller]
pub fn assert_same_bytes(actual: &[u8], expected: &[u8], what: &str) {
    let at = actual.iter().zip(expected).take_while(|(one, other)| one == other).count();
    let near = |bytes: &[u8]| {
        bytes[at.saturating_sub(30)..bytes.len().min(at + 30)].escape_ascii().to_string()
    };
    let (got, wanted) = (actual.len(), expected.len());
    assert!(
        actual == expected,
        "{what}: {got} bytes for {wanted}; at {at}, {} for {}",
        near(actual),
        near(expected)
    );
}
