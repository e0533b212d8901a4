//! Each gate, run by hand on a task's commit. `mcp.rs` has them run for a job.

mod commands;
mod packs;
mod removal;
mod reviews;
mod screenshots;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{TestHome, on_change};

/// Until a test makes `go` in the folder that it runs in.
const HOLD: &str = "echo holding; until [ -e go ]; do sleep 0.05; done";

/// A project with one task, `fix`.
struct Shop {
    home: TestHome,
    task: PathBuf,
}

impl Shop {
    fn new() -> Self {
        let home = TestHome::with_shop("SHOP");
        let task = home.new_task(&["fix"]);
        Self { home, task }
    }

    fn set(&self, key: &str, value: &str) {
        self.home.ok(&["project", "set", "shop", key, value]);
    }

    /// Commits whatever the script leaves.
    fn commit(&self, script: &str) {
        self.home.sh(&self.task, &format!("{script}\ngit add -A && git commit -qm Change"));
    }

    /// Runs these gates, or else the defaults.
    #[track_caller]
    fn verify(&self, gates: &[&str], verdict: &str) -> Value {
        let named = gates.iter().flat_map(|gate| ["--gate", gate]);
        let arguments: Vec<&str> =
            ["gate", "run", "fix", "--json"].into_iter().chain(named).collect();
        let ran = self.home.ran(&arguments);
        let verified: Value = serde_json::from_slice(&ran.stdout).expect(&ran.stderr);
        assert_eq!(verified["verdict"], verdict, "{verified:#}");
        assert_eq!(ran.status, i32::from(!matches!(verdict, "passed" | "unverified")));
        verified
    }

    /// The feedback must hold each of `words`.
    #[track_caller]
    fn expect(&self, gates: &[&str], verdict: &str, words: &[&str]) -> Value {
        let verified = self.verify(gates, verdict);
        let feedback = verified["feedback"].as_str().unwrap();
        words.iter().for_each(|word| assert!(feedback.contains(word), "no {word:?} in {feedback}"));
        verified
    }

    /// Begins the default gates, and leaves them running.
    fn begin(&self) {
        assert_eq!(self.home.ran(&["gate", "run", "fix", "--timeout", "0"]).status, 124);
    }

    #[track_caller]
    fn until<T>(&self, what: &str, probe: impl Fn(&Value) -> Option<T>) -> T {
        on_change(&self.home.data, what, || probe(self.home.rows(&["gate", "show", "fix"]).last()?))
    }

    fn verdict(&self) -> Value {
        self.until("a verdict", |it| (it["verdict"] != "pending").then(|| it.clone()))
    }

    /// Waits for a gate's process, other than `not`, to reach `HOLD`. Gives its session's row.
    fn holding(&self, not: &Value) -> Value {
        let session = on_change(&self.home.data, "a gate's session", || {
            let mut sessions = self.home.rows(&["ls"]).into_iter();
            sessions.find(|it| it["state"] == "running" && it["id"] != not["id"])
        });
        self.home.wait_for_text(session["id"].as_str().unwrap(), "holding");
        session
    }

    fn evidence(&self, name: &str) -> String {
        self.home.ok(&["gate", "evidence", "fix", name])
    }

    #[track_caller]
    fn assert_nothing_is_left(&self) {
        assert_eq!(self.home.rows(&["ls"]), Vec::<Value>::new());
        assert_eq!(self.home.rows(&["agent", "ls"]), Vec::<Value>::new());
        let scratch = self.home.data.join("scratch").read_dir().unwrap().flatten();
        let names: Vec<String> = scratch.map(|it| it.file_name().into_string().unwrap()).collect();
        assert!(!names.iter().any(|name| name.starts_with("gate-")), "{names:?}");
    }
}

fn release(session: &Value) {
    std::fs::write(Path::new(session["cwd"].as_str().unwrap()).join("go"), "").unwrap();
}

/// Such as "tests passed, lint failed".
fn states(verification: &Value) -> String {
    let state =
        |it: &Value| format!("{} {}", it["gate"].as_str().unwrap(), it["state"].as_str().unwrap());
    verification["gates"].as_array().unwrap().iter().map(state).collect::<Vec<_>>().join(", ")
}
