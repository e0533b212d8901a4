//! How soon a conflict is flagged while twenty tasks are being edited, and what that costs at rest.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use lumbridge_api::v1::Task;
use lumbridge_client::{Client, Options};
use lumbridge_home::Home;

use crate::measure::{Samples, cpu, wake_ups};
use crate::repository::{file_name, source, with_files};
use crate::subjects::{Kind, Subject};
use crate::tasks::rest;

const FILES: usize = 5000;
const TASKS: usize = 20;
const ROUNDS: usize = 15;
/// Each task saves a file this often.
const PACE: Duration = Duration::from_secs(2);
const IDLE: Duration = Duration::from_secs(10);

/// Every task changes its own line of one file, so all 190 pairs must be tried, and none conflicts.
fn edit(task: &Path, number: usize, version: usize) {
    let mut lines: Vec<String> = source(0, "OLD").lines().map(|it| format!("{it}\n")).collect();
    lines[2 * number] = format!("// task {number}, version {version}\n");
    // As an editor saves, so that no scan sees half of it.
    let saved = task.with_extension("saved");
    std::fs::write(&saved, lines.concat()).unwrap();
    std::fs::rename(saved, task.join(file_name(0))).unwrap();
}

pub fn flagging() {
    let subject = Subject::new(Kind::Lumbridge);
    with_files(&subject, FILES);
    subject.output(&["project", "add", "large"]);
    let runtime = subject.pids()[0];
    let make = |number: usize| {
        let id = subject.output(&["task", "new", &format!("task{number}"), "--project", "large"]);
        let path = PathBuf::from(subject.output(&["task", "path", id.trim()]).trim());
        edit(&path, number, 0);
        path
    };
    let tasks: Vec<PathBuf> = (0..TASKS).map(make).collect();
    rest(runtime);

    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let client = Client::new(Options::new(Home::at(subject.folder().join("data"))));
    let mut lists = Box::pin(lumbridge_client::watch::tasks(client));
    let flag = |round: usize| {
        let (one, other, file) = (round, (round + 7) % TASKS, file_name(round + 1));
        let shows = |task: &Task| task.conflicts.iter().any(|it| it.files.contains(&file));
        std::fs::write(tasks[one].join(&file), "one\n").unwrap();
        std::thread::sleep(PACE / 3);
        let started = Instant::now();
        std::fs::write(tasks[other].join(&file), "other\n").unwrap();
        while !executor.block_on(lists.next()).unwrap().unwrap().iter().any(shows) {}
        started.elapsed().as_secs_f64() * 1e3
    };
    let is_over = AtomicBool::new(false);
    let samples = std::thread::scope(|threads| {
        threads.spawn(|| {
            for step in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
                edit(&tasks[step % TASKS], step % TASKS, step + 1);
                std::thread::sleep(PACE / TASKS as u32);
            }
        });
        let samples = Samples((0..ROUNDS).map(flag).collect());
        is_over.store(true, Ordering::Relaxed);
        samples
    });
    println!("| | Result |\n|---|---|");
    println!("| From an edit to its conflict, with {TASKS} active tasks (ms) | {samples:.0} |");

    rest(runtime);
    // Threads that have worked end some seconds later.
    std::thread::sleep(Duration::from_secs(15));
    let before = (cpu(runtime), wake_ups(runtime));
    std::thread::sleep(IDLE);
    let (spent, woken) = (cpu(runtime) - before.0, wake_ups(runtime).saturating_sub(before.1));
    let (seconds, spent) = (IDLE.as_secs(), spent.as_millis());
    println!("| Then idle for {seconds} s | {spent} ms of CPU, {woken} wake-ups |");
}
