//! `make bench`: the release executables beside tmux, on the same input. Name parts to run only those.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

#[cfg(feature = "window")]
mod agents;
#[cfg(feature = "window")]
mod chat;
mod conflicts;
mod jobs;
mod masking;
mod measure;
mod remote;
mod repository;
mod review;
mod sandbox;
mod subjects;
#[allow(dead_code, unused_imports, reason = "only its sshd is used here")]
#[path = "../e2e/support/mod.rs"]
mod support;
mod tasks;
mod terminals;
mod usage;
mod viewer;
#[cfg(feature = "window")]
mod window;

const PARTS: &[(&str, fn())] = &[
    ("flood", terminals::flood),
    ("masking", masking::flood),
    ("echo", terminals::echo),
    ("idle", terminals::idle),
    ("revival", terminals::revival),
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
];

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
    for (name, part) in
        PARTS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        println!("\n## {name}\n");
        part();
    }
}
