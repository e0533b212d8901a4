//! Tells the user when a base branch moves under a sandbox, and nothing shows that they moved it.

use std::sync::Arc;

use futures_util::StreamExt;
use lumbridge_core::Problem;
use lumbridge_git::Git;
use lumbridge_git::refs::short_name;
use tokio::task::block_in_place;

use super::Sandboxes;
use crate::clock;
use crate::sessions::CallerEnv;
use crate::workspaces::{Entry, Moved, Record};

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
        let (record, root) = (entry.record(), self.workspaces.root_of(entry).record());
        let git = self.workspaces.git(&CallerEnv::new()).await?.at(&root.path);
        for (id, watch) in &record.sandbox.watches {
            // Asked first, so that a move in its last moment is still seen.
            let is_over = self.is_over(id, watch.run).unwrap_or_else(|| is_gone(id));
            let (mut seen, mut moved) = (watch.clone(), record.sandbox.moved.clone());
            for (full_ref, before) in &mut seen.tips {
                let now = block_in_place(|| git.commit_of(full_ref))?.unwrap_or_default();
                let is_undone = |it: &mut Moved| it.full_ref == *full_ref && it.from == now;
                if moved.take_if(is_undone).is_none()
                    && now != *before
                    && !block_in_place(|| is_from_outside(&git, &record, full_ref, before, &now))?
                {
                    // The hint goes back past every such move.
                    let earlier = moved.filter(|it| it.full_ref == *full_ref).map(|it| it.from);
                    moved = Some(report(&root, full_ref, earlier.unwrap_or(before.clone()), &now));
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

/// By something that the sandbox cannot write: the branch's reflog, or another checkout's index.
fn is_from_outside(
    git: &Git,
    record: &Record,
    full_ref: &str,
    before: &str,
    now: &str,
) -> Result<bool, Problem> {
    if now.is_empty() {
        return Ok(false);
    } else if !record.common_dir.join("reftable").is_dir() {
        return Ok(
            lumbridge_sandbox::last_logged(&record.common_dir, full_ref).as_deref() == Some(now)
        );
    }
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

fn report(root: &Record, full_ref: &str, from: String, to: &str) -> Moved {
    let short = |commit: &str| commit.chars().take(10).collect::<String>();
    let how = match to {
        "" => "was deleted".to_owned(),
        _ => format!("moved from {} to {}", short(&from), short(to)),
    };
    let message = format!("{} {how} while a sandboxed session ran", short_name(full_ref));
    let hint = format!(
        "if you did not do that, run `git update-ref {full_ref} {}` in {}",
        short(&from),
        root.path.display()
    );
    let problem = Problem::refused(message).hint(hint);
    Moved { problem, full_ref: full_ref.to_owned(), from, at: clock::now() }
}
