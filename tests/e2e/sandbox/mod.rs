//! Each rule of the sandbox, under real bubblewrap. Every key and socket is the test's own.

mod branches;
mod files;
mod git;
mod sessions;
mod settings;

use crate::support::TestHome;

/// `can` and `cannot` print a line only when they are wrong.
const CHECKS: &str = r#"
can() { said=$(eval "$1" 2>&1) || echo "could not: $1: $said"; }
cannot() { if (eval "$1") >/dev/null 2>&1; then echo "could: $1"; fi; }
"#;

impl TestHome {
    /// What a bash script prints, in a sandbox in this task.
    #[track_caller]
    fn inside(&self, task: &str, flags: &[&str], script: &str) -> String {
        let run = ["run", "--sandbox", "--wait", "--size", "400x50", "--workspace", task];
        let script = format!("{CHECKS}{script}");
        self.ok(&[&run[..], flags, &["--", "bash", "-c", &script]].concat()).replace('\r', "")
    }

    /// A sandboxed shell in this task, called `box`, that knows the checks.
    #[track_caller]
    fn sandboxed_shell(&self, task: &str) {
        self.write(".profile", format!("PS1='$ '\n{CHECKS}"));
        self.ok(&["run", "--sandbox", "--name", "box", "--size", "200x50", "--workspace", task]);
        self.wait_for_text("box", r"^\$ ?$");
    }

    /// Runs checks in `box`, which must all hold.
    #[track_caller]
    fn check_in_shell(&self, checks: &str) {
        let mark = lumbridge_client::request_id();
        self.enter("box", &format!("clear; {checks}; echo done-''{mark}"));
        self.wait_for_text("box", &format!("done-{mark}"));
        let screen = self.ok(&["screen", "box"]);
        assert!(screen.starts_with("done-"), "{screen}");
    }
}
