//! Tasks on a repository of 50,000 files: making one, seeing an edit, and resting.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use lumbridge_api::v1::Workspace;

use crate::measure::{Samples, cpu, wake_ups};
use crate::repository::{file_name, large, run_git};
use crate::subjects::{Kind, Subject};

const CREATIONS: usize = 7;
const EDITS: u64 = 15;
const WORKTREES: usize = 50;
const IDLE: Duration = Duration::from_secs(20);

pub fn speed() {
    let subject = Subject::new(Kind::Lumbridge);
    let top = large(&subject);
    subject.output(&["project", "add", "large"]);
    let runtime = subject.pids()[0];
    let (mut ours, mut plain) = (Samples::default(), Samples::default());
    for round in 0..CREATIONS {
        let name = format!("task{round}");
        rest(runtime);
        ours.0
            .push(seconds(|| drop(subject.output(&["task", "new", &name, "--project", "large"]))));
        rest(runtime);
        plain.0.push(seconds(|| {
            run_git(&subject, &top, &["worktree", "add", "-q", &format!("../plain{round}")])
        }));
    }
    println!("| | Result |\n|---|---|");
    println!("| `task new` (s) | {ours} |\n| `git worktree add` (s) | {plain} |");
    println!("| Ratio | {:.2} |", ours.median() / plain.median());

    let path = PathBuf::from(subject.output(&["task", "path", "task0"]).trim());
    rest(runtime);
    println!("| From an edit to its count (ms) | {:.0} |", edits(&subject, &path, runtime));
}

pub fn idle() {
    let subject = Subject::new(Kind::Lumbridge);
    large(&subject);
    subject.output(&["project", "add", "large"]);
    let runtime = subject.pids()[0];
    println!("| | Result |\n|---|---|");
    for number in 0..WORKTREES {
        subject.output(&["task", "new", &format!("more{number}"), "--project", "large"]);
    }
    rest(runtime);
    let listed: serde_json::Value =
        serde_json::from_str(&subject.output(&["workspace", "ls", "--json"])).unwrap();
    let watched = listed
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["stale"].is_null() && row["kind"] == "worktree")
        .count();
    // Threads that have worked end some seconds later.
    std::thread::sleep(Duration::from_secs(15));
    let before = (cpu(runtime), wake_ups(runtime));
    std::thread::sleep(IDLE);
    let (spent, woken) = (cpu(runtime) - before.0, wake_ups(runtime).saturating_sub(before.1));
    println!(
        "| Idle for {} s with {watched} of {WORKTREES} worktrees watched | {} ms of CPU, {woken} wake-ups |",
        IDLE.as_secs(),
        spent.as_millis()
    );
    println!("| The runtime's PSS then (MB) | {:.0} |", crate::measure::pss(runtime));
}

fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

/// Waits until the disk is written and the runtime has no scan to run.
pub fn rest(runtime: u32) {
    rustix::fs::sync();
    loop {
        let before = cpu(runtime);
        std::thread::sleep(Duration::from_millis(500));
        if cpu(runtime) == before {
            return;
        }
    }
}

fn edits(subject: &Subject, path: &Path, runtime: u32) -> Samples {
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut lists = Box::pin(lumbridge_client::watch::workspaces(subject.client()));
    executor.block_on(lists.next());
    let edit = |edit: u64| {
        let shows = |workspace: &Workspace| {
            workspace.observation.as_ref().is_some_and(|seen| seen.added_lines == edit)
        };
        rest(runtime);
        1e3 * seconds(|| {
            std::fs::write(path.join(file_name(edit as usize * 1000)), "edited\n").unwrap();
            while !executor.block_on(lists.next()).unwrap().unwrap().iter().any(shows) {}
        })
    };
    Samples((1..=EDITS).map(edit).collect())
}
