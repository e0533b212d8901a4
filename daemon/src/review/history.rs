//! Where a task's commits stand against its base and its remotes.

use lumbridge_api::v1::ReviewScope;
use lumbridge_core::Problem;
use lumbridge_git::Git;
use lumbridge_git::refs::{no_commits, short_name};

#[derive(Default)]
pub struct History {
    pub head: String,
    /// The commit that the files are compared with.
    pub from: String,
    /// What the commits since then changed, as `diff-tree -r -z` gives it.
    pub committed: Vec<u8>,
    pub ahead: u32,
    pub behind: u32,
    pub unpushed: Option<u32>,
    pub warning: String,
}

impl History {
    pub fn read(git: &Git, base_ref: &str, scope: ReviewScope) -> Result<Self, Problem> {
        let head = git.commit_of("HEAD")?.ok_or_else(no_commits)?;
        let mut history = Self { from: head.clone(), head: head.clone(), ..Self::default() };
        if !git.remotes()?.is_empty() {
            history.unpushed = Some(git.count_beyond(&head, &["--remotes"])?);
        }
        if base_ref.is_empty() {
            return Ok(history);
        }
        let only = "so only uncommitted changes are shown";
        let Some(base) = git.base(base_ref)? else {
            history.warning = format!("the base, {}, is gone, {only}", short_name(base_ref));
            return Ok(history);
        };
        let Some(fork) = git.fork_point(&head, &base)? else {
            let name = short_name(base_ref);
            history.warning = format!(
                "the task shares no commit with {name}, {only}; in a shallow clone, `git fetch --unshallow` finds one"
            );
            return Ok(history);
        };
        if base.commits.iter().any(|commit| *commit != fork) {
            history.behind = git.count_beyond(&base.newest, &[&head])?;
        }
        if fork != head {
            history.ahead = git.count_beyond(&head, &base.commits)?;
        }
        if fork != head && scope == ReviewScope::All {
            let raw = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"];
            history.committed = git.quietly(raw).args([&fork, &head, "--"]).run()?;
            history.from = fork;
        }
        Ok(history)
    }
}
