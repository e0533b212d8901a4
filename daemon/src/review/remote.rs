//! Updates a task from its base, and pushes its branch. Every call blocks.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_git::refs::{HEADS, REMOTES, short_name};
use lumbridge_git::status::entries;
use lumbridge_git::{Base, Git};

use super::commit::some_of;
use super::reviews::Checkout;
use super::stage::require_free_index;

/// What git keeps while it waits for the user, and the command that left it.
const UNFINISHED: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

pub fn require_base(git: &Git, base_ref: &str) -> Result<Base, Problem> {
    if base_ref.is_empty() {
        return Err(Problem::refused("the task has no base").hint("use git in its folder"));
    }
    git.base(base_ref)?.ok_or_else(|| {
        Problem::not_found(format!("the task's base, {}, is gone", short_name(base_ref)))
            .hint("fetch it, or make that branch again")
    })
}

/// The remote of a remote-tracking ref, and the branch's name there.
fn on_remote(git: &Git, full_ref: &str) -> Result<Option<(String, String)>, Problem> {
    let Some(name) = full_ref.strip_prefix(REMOTES) else { return Ok(None) };
    Ok(git.remotes()?.into_iter().find_map(|remote| {
        let branch = name.strip_prefix(&remote)?.strip_prefix('/')?.to_owned();
        Some((remote, branch))
    }))
}

/// The base's name on its remote. Nothing if it is no branch.
pub fn base_branch(git: &Git, base_ref: &str) -> Result<Option<String>, Problem> {
    let followed = git.upstream_of(base_ref)?.unwrap_or(base_ref.to_owned());
    let name = on_remote(git, &followed)?.map(|(_, branch)| branch);
    Ok(name.or(base_ref.strip_prefix(HEADS).map(Into::into)))
}

pub fn update(git: &Git, base_ref: &str) -> Result<v1::UpdateFromBaseResponse, Problem> {
    for (file, command) in UNFINISHED {
        if git.git_path(file)?.exists() {
            return Err(Problem::refused(format!("a {command} is under way in the task"))
                .hint(format!("finish it, or run `git {command} --abort` there")));
        }
    }
    require_free_index(git)?;
    let followed = git.upstream_of(base_ref)?.unwrap_or(base_ref.to_owned());
    if let Some((remote, branch)) = on_remote(git, &followed)? {
        let fetch = ["fetch", "--progress", "--no-tags", "--no-write-fetch-head", "--"];
        git.call(fetch).args([remote, format!("+refs/heads/{branch}:{followed}")]).run()?;
    }
    let base = require_base(git, base_ref)?;
    let name = short_name(&base.newest).to_owned();
    let commits = git.count_beyond(&base.newest, &["HEAD"])?;
    if commits > 0 {
        require_no_conflict(git, &base.newest, &name)?;
        merge(&git.durable(), &base.newest, &name)?;
        git.sync()?;
    }
    Ok(v1::UpdateFromBaseResponse { base: name, commits })
}

/// Merges in memory first, so that a conflict never reaches the files.
fn require_no_conflict(git: &Git, base: &str, name: &str) -> Result<(), Problem> {
    let trial = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", "HEAD", base];
    let output = git.call(trial).slow().output()?;
    match (output.code, some_of(entries(&output.stdout).skip(1))) {
        (Some(1), files) if !files.is_empty() => Err(Problem::refused(format!(
            "{name} conflicts with the task in {files}, so nothing was changed"
        ))
        .hint(format!("run `git merge {name}` in the task and resolve them, or ask its agent to"))),
        _ => output.checked().map(drop),
    }
}

fn in_the_way(kind: &str, files: &str) -> Problem {
    Problem::refused(format!("{kind} changes to {files} are in the way, so nothing was changed"))
        .hint("commit or discard them first")
}

fn merge(git: &Git, base: &str, name: &str) -> Result<(), Problem> {
    // A merge that fails is undone by resetting the index, which would lose these.
    let staged = git.call(["diff-index", "--cached", "--name-only", "-z", "HEAD", "--"]).run()?;
    if !staged.is_empty() {
        return Err(in_the_way("staged", &some_of(entries(&staged))));
    }
    let merge = git.call(["merge", "--no-edit", "--ff", "--commit", "--no-squash", "--no-stat"]);
    let message = format!("--message=Merge {name}");
    let call = merge.args(["--no-autostash", "--no-overwrite-ignore", &message, base]);
    let problem = match call.naming_hooks() {
        Ok(output) if output.succeeded() => return Ok(()),
        Ok(output) if output.stderr.contains("would be overwritten by merge") => {
            let listed = output.stderr.lines().filter(|line| line.starts_with(['\t', ' ']));
            in_the_way("uncommitted", &some_of(listed.map(|line| line.trim().as_bytes())))
        }
        Ok(output) => output.problem(),
        Err(problem) => problem,
    };
    // A post-merge hook that hangs has not stopped the merge.
    if git.count_beyond(base, &["HEAD"])? == 0 {
        return Ok(());
    }
    // Unlike `merge --abort`, this needs no MERGE_HEAD, which a merge that was stopped lacks.
    if problem.message.contains(" hook ") || git.git_path("MERGE_HEAD")?.exists() {
        git.quietly(["reset", "--merge"]).slow().run()?;
    }
    Err(problem)
}

/// The remote and the full ref to push to: the branch of the same name, and never a base that it
/// merely follows. A task that started from a pull request pushes to that one's branch.
fn destination(checkout: &Checkout, full_ref: &str) -> Result<(String, String), Problem> {
    let git = &checkout.git;
    let setting = |key| git.config(&format!("branch.{}.{key}", short_name(full_ref)));
    if let Some(number) = checkout.pull_request()?
        && let Some((remote, followed)) = setting("remote")?.zip(setting("merge")?)
        && base_branch(git, &checkout.task.base_ref)?.as_deref() != Some(short_name(&followed))
    {
        if !followed.starts_with(HEADS) {
            return Err(Problem::refused(format!(
                "the branch of pull request {number} is not on {remote}"
            ))
            .hint("add its fork as a remote, and run `git push -u FORK HEAD:BRANCH` in the task"));
        }
        return Ok((remote, followed));
    }
    let chosen = git.call(["for-each-ref", "--format=%(push:remotename)", full_ref]).text()?;
    let chosen = Some(chosen).filter(|remote| !matches!(&remote[..], "" | "."));
    let remote = chosen.or(git.remotes()?.into_iter().next()).ok_or_else(|| {
        Problem::refused("the repository has no remote")
            .hint("add one with `git remote add origin URL`")
    })?;
    Ok((remote, full_ref.to_owned()))
}

pub fn push(checkout: &Checkout, force: bool) -> Result<v1::PushBranchResponse, Problem> {
    let git = &checkout.git;
    let full_ref = git.head_ref()?.ok_or_else(|| {
        Problem::refused("the task is on no branch")
            .hint("make one there with `git switch -c NAME`")
    })?;
    let (remote, target) = destination(checkout, &full_ref)?;
    let branch = short_name(&target).to_owned();
    let lease = if force { &["--force-with-lease", "--force-if-includes"][..] } else { &[] };
    let call = git.call(["push", "--porcelain", "--progress", "--set-upstream"]).args(lease);
    let output = call.args(["--", &remote, &format!("{full_ref}:{target}")]).naming_hooks()?;
    if output.text().contains("\t[rejected]") {
        let hint = match force {
            true => "they came from elsewhere: `git pull` in the task first",
            false => "`git pull` in the task; or, if you rewrote them, push with --force",
        };
        return Err(Problem::refused(format!("{remote}/{branch} has commits that the task lacks"))
            .hint(hint));
    }
    if let Some((_, reason)) = output.text().split_once("\t[remote rejected] ") {
        let said =
            output.stderr.lines().filter(|line| line.starts_with("remote:") && !line.contains('%'));
        let said = lumbridge_git::explain::gist(&said.collect::<Vec<_>>().join("\n"));
        let reason = reason.lines().next().unwrap_or_default();
        return Err(Problem::refused(
            format!("{remote} refused the push {reason} {said}").trim_end(),
        )
        .hint("mend that, and try again"));
    }
    output.checked().map(|_| v1::PushBranchResponse { remote, branch })
}
