//! Turns what git says when it fails into a cause and a next step.

use std::time::Duration;

use lumbridge_core::Problem;
use lumbridge_core::text::one_line;

const QUOTED_LINES: usize = 6;
const QUOTED_CHARS: usize = 600;

/// The last few lines that say something, on one line.
pub fn gist(said: &str) -> String {
    let lines = said.lines().filter_map(|line| line.trim_end().rsplit('\r').next());
    let lines: Vec<&str> = lines
        .filter(|line| !line.starts_with("hint:"))
        .map(|line| line.trim_start_matches("fatal: ").trim_start_matches("error: ").trim())
        .filter(|line| !line.is_empty())
        .collect();
    let text = one_line(&lines[lines.len().saturating_sub(QUOTED_LINES)..].join("; "));
    text.chars().take(QUOTED_CHARS).collect()
}

/// The text in quotes after `before`.
fn quoted<'a>(said: &'a str, before: &str) -> Option<&'a str> {
    let line = said.split_once(before)?.1.lines().next()?.strip_prefix('\'')?;
    Some(line.rsplit_once('\'')?.0)
}

pub fn held_lock(path: &str) -> Problem {
    Problem::refused(format!("{} is held by another git command", one_line(path)))
        .hint("wait for that command; if none is running, remove the file")
}

pub fn checked_out(branch: &str, folder: &str) -> Problem {
    Problem::refused(format!("branch \"{branch}\" is already checked out at {}", one_line(folder)))
        .hint("work there with --workspace, or start a new branch from it with --base")
}

pub fn failure(label: &str, said: &str, code: Option<i32>) -> Problem {
    let has = |words: &[&str]| words.iter().any(|word| said.contains(word));
    let refused = |cause: &str| Problem::refused(format!("{cause} ({})", gist(said)));
    if let Some(lock) = quoted(said, "Unable to create ").filter(|_| has(&["File exists"])) {
        held_lock(lock)
    } else if has(&["No space left on device", "Disk quota exceeded"]) {
        Problem::disk_full(format!("{label} failed: the disk is full"))
    } else if has(&[
        "terminal prompts disabled",
        "could not read Username",
        "Authentication failed",
    ]) {
        refused("the remote wants a password, and nothing can ask for one here")
            .hint("set up a git credential helper or an SSH key, and check with `git fetch`")
    } else if has(&["Permission denied (", "Permission denied, please try again"]) {
        refused("the remote wants a password, or a key that the SSH agent does not have")
            .hint("add the key with `ssh-add`, and check with `git fetch`")
    } else if has(&["Host key verification failed"]) {
        refused("the remote's host key is unknown or has changed")
            .hint("run `git fetch` in a terminal, where ssh can ask about it")
    } else if has(&["Could not resolve host", "Failed to connect", "Connection refused"]) {
        refused("the remote cannot be reached").hint("check the network and the remote's address")
    } else if has(&["not a git repository: "]) {
        refused("its repository has forgotten this worktree, or has moved")
            .hint("`lumbridge workspace activate` links a task's again; `lumbridge project add NEW-PATH` follows a move")
    } else if has(&["dubious ownership"]) {
        refused("the repository belongs to another user")
            .hint("if you trust it, add it to safe.directory in your git configuration")
    } else if has(&["Please tell me who you are", "unable to auto-detect email"]) {
        Problem::refused("git does not know your name and email")
            .hint("set user.name and user.email with `git config --global`")
    } else if has(&["transport 'file' not allowed"]) {
        refused("git does not clone a submodule from a local path")
            .hint("if you trust it, set protocol.file.allow to always in your git configuration")
    } else if has(&["git-lfs"]) && has(&["not found"]) {
        refused("the repository uses Git LFS, which is not installed").hint("install git-lfs")
    } else if has(&["aborted by hook"]) {
        refused("the reference-transaction hook refused").hint("mend the hook, and try again")
    } else {
        let detail = match (gist(said), code) {
            (gist, _) if !gist.is_empty() => gist,
            (_, Some(code)) => format!("it exited with status {code}"),
            (_, None) => "it was killed".into(),
        };
        Problem::refused(format!("{label} failed: {detail}")).hint("mend that, and try again")
    }
}

pub fn hang(label: &str, limit: Duration, said: &str) -> Problem {
    let last = Some(gist(said)).filter(|gist| !gist.is_empty());
    let last = last.map_or(String::new(), |gist| format!("; it last said: {gist}"));
    let seconds = limit.as_secs();
    Problem::refused(format!("{label} timed out after {seconds} s, and was stopped{last}")).hint(
        "a hook or the remote may be hanging; if it only needs longer, raise git.timeout in config.toml",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_is_named_without_gits_advice() {
        let said = "fatal: Unable to create '/a/it's/index.lock': File exists.\n\nAnother git…\n";
        let message = failure("git add", said, Some(128)).message;
        assert_eq!(message, "/a/it's/index.lock is held by another git command");
    }

    #[test]
    fn progress_hints_and_controls_are_left_out() {
        assert_eq!(
            gist("1%\r50%\rdone\r\nhint: x\n\nfatal: bad \x1b[1mthing\n"),
            "done; bad [1mthing"
        );
    }
}
