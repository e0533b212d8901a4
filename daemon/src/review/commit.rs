//! Commits with the user's hooks and signing, and at most once for a request. Every call blocks.

use std::fs::{File, TryLockError};
use std::io::{Seek, Write};
use std::time::{Duration, Instant};

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_diff::quote_path;
use lumbridge_git::Git;

use super::objects::Scratch;
use super::reviews::require_head;
use super::sides::Uncommitted;
use super::stage::require_free_index;

const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// How long to wait for a commit that an earlier runtime began.
const EARLIER_PATIENCE: Duration = Duration::from_secs(60);
const NAMED_FILES: usize = 8;

/// Such as "a.rs, b.rs and 3 more".
pub fn some_of<'a>(paths: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut paths = paths.into_iter();
    let named: Vec<String> = paths.by_ref().take(NAMED_FILES).map(quote_path).collect();
    match paths.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// `token` is the same for a repeat of the request, and for no other.
pub fn commit(
    git: &Git,
    request: &v1::CommitChangesRequest,
    token: &str,
) -> Result<v1::CommitChangesResponse, Problem> {
    let v1::CommitChangesRequest { message, all, expected_head, .. } = request;
    if message.trim().is_empty() || message.len() > MAX_MESSAGE_BYTES || message.contains('\0') {
        return Err(Problem::invalid("a commit needs a message, of at most 64 KiB of text")
            .hint("say what the change does"));
    }
    // Git writes this in the reflog in the same step as it moves the branch.
    let action = format!("commit (lumbridge {token})");
    let git = &git.durable();
    let file = message_file(git, message)?;
    let made = match made_by(git, &action)? {
        Some(commit) => Ok(commit),
        None => require_head(git, expected_head).and_then(|()| run(git, &file, *all, &action)),
    };
    // Something that a hook left running may still have the file open.
    let _ = file.unlock();
    let commit = made?;
    git.sync()?;
    let subject = git.call(["rev-list", "-1", "--no-commit-header", "--format=%s", &commit, "--"]);
    Ok(v1::CommitChangesResponse { subject: subject.text()?, commit })
}

/// Git reads the message from this file, and so holds its lock even if the runtime dies.
fn message_file(git: &Git, message: &str) -> Result<File, Problem> {
    let path = git.git_path("LUMBRIDGE_COMMIT_MSG")?;
    let failed = |error| Problem::io(format!("write {}", path.display()), &error);
    let mut options = File::options();
    let mut file =
        options.read(true).write(true).create(true).truncate(false).open(&path).map_err(failed)?;
    let began = Instant::now();
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if began.elapsed() > EARLIER_PATIENCE {
            return Err(Problem::refused("an earlier `git commit` is still running in this task")
                .hint("its hook may be hanging; end it, and try again"));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    file.set_len(0).and_then(|()| file.write_all(message.as_bytes())).map_err(failed)?;
    file.rewind().map_err(failed)?;
    Ok(file)
}

fn made_by(git: &Git, action: &str) -> Result<Option<String>, Problem> {
    let search = ["rev-list", "--walk-reflogs", "--fixed-strings", "--grep-reflog", action];
    // The oldest: a commit that a hook makes inherits the action.
    Ok(git.call(search).args(["HEAD", "--"]).text()?.lines().last().map(Into::into))
}

fn run(git: &Git, message: &File, all: bool, action: &str) -> Result<String, Problem> {
    require_free_index(git)?;
    let Uncommitted { head, paths, .. } = Uncommitted::read(&Scratch::new(git)?)?;
    let conflicted =
        some_of(paths.iter().filter(|(_, its)| its.is_conflicted).map(|(path, _)| &path[..]));
    if !conflicted.is_empty() {
        return Err(Problem::refused(format!("there are conflicts in {conflicted}"))
            .hint("resolve them, and stage those files"));
    }
    if paths.is_empty() && !git.git_path("MERGE_HEAD")?.exists() {
        return Err(Problem::refused("there is nothing to commit")
            .hint("`lumbridge task diff TASK` shows what has been committed"));
    }
    let stages_all = all || !paths.values().any(|sides| sides.is_staged());
    let staged_before = stages_all.then(|| git.call(["write-tree"]).text()).transpose()?;
    let attempt = || {
        if stages_all {
            git.call(["add", "--all", "--sparse"]).slow().run()?;
        }
        let message =
            message.try_clone().map_err(|error| Problem::io("read the message", &error))?;
        let call = git.call(["-c", "core.logAllRefUpdates=true", "commit", "--quiet", "--file=-"]);
        call.env("GIT_REFLOG_ACTION", action).stdin_file(message).naming_hooks()?.checked()
    };
    let outcome = attempt();
    // A post-commit hook that hangs has not stopped the commit.
    if let Some(commit) = made_by(git, action)? {
        return Ok(commit);
    }
    let now = git.commit_of("HEAD")?.unwrap_or_default();
    if let Some(tree) = staged_before.filter(|_| outcome.is_err() && now == head)
        && let Err(problem) = git.call(["reset", "--quiet", &tree, "--", "."]).run()
    {
        tracing::warn!("the files of a failed commit stay staged: {problem}");
    }
    outcome.map(|_| now)
}
