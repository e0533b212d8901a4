//! Tells the user when a base branch moves under a sandbox, and nothing shows that they moved it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use lumbridge_core::Problem;
use lumbridge_git::Git;
use lumbridge_git::refs::short_name;
use tokio::task::block_in_place;

use super::Sandboxes;
use crate::clock;
use crate::sessions::CallerEnv;
use crate::workspaces::{Entry, Landed, Moved, Record};

/// Git writes a branch's reflog a moment before its file. A lock that outlasts these is not that.
const LOCK_TRIES: u32 = 20;
const LOCK_PAUSE: Duration = Duration::from_millis(100);

/// From one commit to another, which is empty for a deletion.
type Move = (String, String);

impl Sandboxes {
    /// Looks after each scan of a worktree, which a move of its base causes, and as a sandbox ends.
    pub(super) async fn follow(self) {
        let mut sessions = std::pin::pin!(self.sessions.watch().subscribe());
        let mut workspaces = std::pin::pin!(self.workspaces.watch().subscribe());
        let is_watched = |entry: &Arc<Entry>| entry.read(|it| !it.sandbox.watches.is_empty());
        loop {
            tokio::select! {
                Some(change) = sessions.next() => {
                    let ended = |it: &lumbridge_api::v1::Session| it.sandbox.is_some() && !it.is_running();
                    if change.removed_ids.is_empty() && !change.changed.iter().any(ended) {
                        continue;
                    }
                    let is_gone = |id: &str| change.removed_ids.iter().any(|gone| gone == id);
                    block_in_place(|| self.remove_folders(is_gone));
                    for entry in self.workspaces.all().into_iter().filter(is_watched) {
                        self.look_or_log(&entry, &is_gone).await;
                    }
                }
                Some(change) = workspaces.next() => {
                    let entries = change.changed.iter().filter_map(|it| self.workspaces.get(&it.id));
                    for entry in entries.filter(is_watched).collect::<Vec<_>>() {
                        self.look_or_log(&entry, &|_| false).await;
                    }
                }
                else => return,
            }
        }
    }

    async fn look_or_log(&self, entry: &Arc<Entry>, is_gone: &(dyn Fn(&str) -> bool + Sync)) {
        if let Err(problem) = self.look(entry, is_gone).await {
            tracing::warn!(workspace = entry.id, "cannot check its base branch: {problem}");
        }
    }

    async fn look(
        &self,
        entry: &Arc<Entry>,
        is_gone: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<(), Problem> {
        let repository = self.workspaces.root_of(entry);
        let (record, root) = (entry.record(), repository.record());
        let git = self.workspaces.git(&CallerEnv::new()).await?.at(&root.path);
        for (id, watch) in &record.sandbox.watches {
            // Asked first, so that a move in its last moment is still seen.
            let is_over = self.is_over(id, watch.run).unwrap_or_else(|| is_gone(id));
            let (mut seen, mut moved) = (watch.clone(), record.sandbox.moved.clone());
            for (full_ref, before) in &mut seen.tips {
                let (now, stray) = settled(&git, (&repository, &record), full_ref, before).await?;
                let is_undone = |it: &mut Moved| it.full_ref == *full_ref && it.from == now;
                if moved.take_if(is_undone).is_none()
                    && let Some((from, to)) = stray
                {
                    // The hint goes back past every such move, and past nothing else.
                    let earlier = moved.filter(|it| it.full_ref == *full_ref && it.to == *before);
                    moved = Some(report(&root, full_ref, earlier.map_or(from, |it| it.from), to));
                }
                *before = now;
            }
            let is_news = moved != record.sandbox.moved;
            let change = |sandbox: &mut crate::workspaces::Sandboxing| {
                if is_news {
                    sandbox.moved = moved;
                }
                match sandbox.watches.get_mut(id).filter(|known| known.run == watch.run) {
                    Some(_) if is_over => drop(sandbox.watches.remove(id)),
                    Some(known) => *known = seen,
                    None => {}
                }
            };
            self.workspaces.change_sandboxing(entry, change).await?;
        }
        Ok(())
    }
}

/// A branch's commit, and the move since `before` that may be a sandbox's.
async fn settled(
    git: &Git,
    (repository, record): (&Entry, &Record),
    full_ref: &str,
    before: &str,
) -> Result<(String, Option<Move>), Problem> {
    let tip = || block_in_place(|| lumbridge_sandbox::tip(git, &record.common_dir, full_ref));
    let (lock, mut tries) = (record.common_dir.join(format!("{full_ref}.lock")), 0);
    loop {
        let now = tip()?;
        let stray =
            block_in_place(|| stray_move(git, (repository, record), full_ref, (before, &now)))?;
        if stray.is_none() || tries == LOCK_TRIES || (!lock.exists() && tip()? == now) {
            return Ok((now, stray));
        }
        tries += 1;
        tokio::time::sleep(LOCK_PAUSE).await;
    }
}

/// Goes by what a sandbox cannot write: the record of landings, the branch's reflog, or another
/// checkout's index.
fn stray_move(
    git: &Git,
    (repository, record): (&Entry, &Record),
    full_ref: &str,
    (before, now): (&str, &str),
) -> Result<Option<Move>, Problem> {
    let mut landed = repository.read(|it| it.sandbox.landed.clone());
    landed.retain(|it| it.full_ref == full_ref);
    let mut unlanded = now;
    for landing in landed.iter().rev().take_while(|it| it.to != before) {
        if landing.to == unlanded {
            unlanded = &landing.from;
        }
    }
    Ok(if unlanded == before {
        None
    } else if now.is_empty() {
        Some((before.into(), String::new()))
    } else if !record.common_dir.join("reftable").is_dir() {
        lumbridge_sandbox::unlogged_move(&record.common_dir, full_ref, (before, now))
    } else if moved_its_checkout(git, record, full_ref, (before, now))? {
        None
    } else {
        Some((past_landings(git, &landed, full_ref, before), unlanded.into()))
    })
}

/// Where the landings straight after `before` took the branch, so that a hint does not undo them.
/// The reflog tells those that happened from those that were only set out on.
fn past_landings(git: &Git, landed: &[Landed], full_ref: &str, before: &str) -> String {
    let log = git.call(["rev-list", "--walk-reflogs", "--max-count=100", full_ref, "--"]).run();
    let log = String::from_utf8_lossy(&log.unwrap_or_default()).into_owned();
    let since: Vec<&str> = log.lines().take_while(|commit| *commit != before).collect();
    let mut reached = before;
    for commit in since.into_iter().rev() {
        if !landed.iter().any(|it| it.from == reached && it.to == commit) {
            break;
        }
        reached = commit;
    }
    reached.to_owned()
}

fn moved_its_checkout(
    git: &Git,
    record: &Record,
    full_ref: &str,
    (before, now): (&str, &str),
) -> Result<bool, Problem> {
    let is_other = |(branch, path): &(String, String)| {
        short_name(branch) == short_name(full_ref) && *path != record.path_text()
    };
    let Some((_, path)) = git.checked_out()?.into_iter().find(is_other) else { return Ok(false) };
    let has = |commit: &str| {
        let compare = ["diff-index", "--cached", "--quiet", commit, "--"];
        git.at(path.as_ref()).call(compare).output().map(|output| output.succeeded())
    };
    Ok(has(now)? && !has(before)?)
}

fn report(root: &Record, full_ref: &str, from: String, to: String) -> Moved {
    let short = |commit: &str| commit.chars().take(10).collect::<String>();
    let how = match to.as_str() {
        "" => "was deleted".to_owned(),
        _ => format!("moved from {} to {}", short(&from), short(&to)),
    };
    let message = format!("{} {how} while a sandboxed session ran", short_name(full_ref));
    // With the commit that it replaces, git refuses once later work is on top.
    let command = format!("git update-ref {full_ref} {} {}", short(&from), short(&to));
    let hint = format!(
        "if you did not do that, run `{}` in {}, or revert it if the branch has moved on",
        command.trim_end(),
        root.path.display()
    );
    let problem = Problem::refused(message).hint(hint);
    Moved { problem, full_ref: full_ref.to_owned(), from, to, at: clock::now() }
}
