//! Workspaces, projects and tasks, on real repositories.

mod crashes;
mod creation;
mod deletion;
mod kinds;
mod registry;
mod scripts;

use crate::support::TestHome;

/// The repository has one worktree and these branches, and Lumbridge has no task and no folder for one.
#[track_caller]
fn assert_no_trace(home: &TestHome, branches: &str) {
    assert_eq!(home.rows(&["task", "ls"]), Vec::<serde_json::Value>::new());
    let left = "git worktree list --porcelain | grep -c ^worktree; git branch --format='%(refname:short)' | xargs
                find $LUMBRIDGE_HOME -path '*/worktrees/*/*'; ls .git/worktrees 2>/dev/null || true";
    assert_eq!(home.sh(&home.shop(), left), format!("1\n{branches}").trim_end());
    assert!(home.rows(&["workspace", "ls"]).iter().all(|row| row["kind"] == "repository"));
}
