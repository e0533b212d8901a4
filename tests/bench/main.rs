//! `make bench`: the release executables beside their peers, on the same input. Name parts to run only
//! those.
//!
//! | Variable | Sets |
//! |---|---|
//! | `BENCH_RUNS` | How many times each comparison is run |
//! | `BENCH_EXECUTABLES` | The folder of the executables to measure, instead of this build's |
//! | `BENCH_SEARCH_MB` | How much history is searched, instead of 1,000 MB |

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

#[cfg(feature = "window")]
mod agents;
#[cfg(feature = "window")]
mod chat;
mod conflicts;
mod crowd;
mod echo;
mod floods;
mod growth;
mod history;
mod inputs;
mod jobs;
mod masking;
mod measure;
mod remote;
mod report;
mod repository;
mod review;
mod sandbox;
mod search;
mod sessions;
mod soak;
mod subjects;
#[allow(dead_code, unused_imports, reason = "only its sshd is used here")]
#[path = "../e2e/support/mod.rs"]
mod support;
mod tasks;
mod usage;
mod viewer;
#[cfg(feature = "window")]
mod window;

const PARTS: &[(&str, fn())] = &[
    ("flood", floods::logs),
    ("redraws", floods::detached),
    ("attached", floods::attached),
    ("masking", masking::flood),
    ("echo", echo::idle),
    ("echo-flood", echo::beside_floods),
    ("memory", sessions::memory),
    ("idle", sessions::idle),
    ("revival", sessions::revival),
    ("thousand", crowd::thousand),
    ("history", history::million_lines),
    ("search", search::plain),
    ("search-colour", search::colored),
    ("cli", sessions::command),
    ("growth", growth::all),
    ("tasks", tasks::speed),
    ("worktrees", tasks::idle),
    ("review", review::all),
    ("conflicts", conflicts::flagging),
    ("jobs", jobs::dispatch),
    ("usage", usage::backlog),
    ("remote", remote::all),
    ("sandbox", sandbox::launches),
    #[cfg(feature = "window")]
    ("window", window::all),
    #[cfg(feature = "window")]
    ("chat", chat::opening),
    #[cfg(feature = "window")]
    ("agents", agents::all),
    (SOAK, soak::hour),
];

/// It takes an hour, so it runs only when it is named.
const SOAK: &str = "soak";

fn main() {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(unknown) = wanted.iter().find(|word| !PARTS.iter().any(|(name, _)| name == word)) {
        let names: Vec<_> = PARTS.iter().map(|(name, _)| *name).collect();
        eprintln!(
            "error: there is no benchmark called {unknown}\nhint: choose from {}",
            names.join(", ")
        );
        std::process::exit(2);
    }
    let is_wanted =
        |name: &str| wanted.iter().any(|word| word == name) || (wanted.is_empty() && name != SOAK);
    for (name, part) in PARTS.iter().filter(|(name, _)| is_wanted(name)) {
        println!("\n## {name}\n");
        let seconds = measure::time(part) / 1e3;
        println!("\nThis part took {seconds:.0} s.");
    }
}
