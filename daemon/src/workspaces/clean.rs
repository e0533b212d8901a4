//! Frees the ignored files of a workspace that can be made again.

use std::sync::Arc;

use lumbridge_api::v1::{self, clean_workspace_response::Artifact};
use lumbridge_core::Problem;
use lumbridge_workspace::{artifacts, files};
use tokio::task::block_in_place;

use super::Workspaces;
use super::entry::Entry;
use super::record::Kind;
use crate::sessions::CallerEnv;

/// The total counts the rest too.
const LISTED_PATHS: usize = 1000;

impl Workspaces {
    pub(super) async fn clean(
        &self,
        entry: &Arc<Entry>,
        request_id: &str,
        dry_run: bool,
    ) -> Result<v1::CleanWorkspaceResponse, Problem> {
        let _turn = self.take_turn(entry).await?;
        self.settle_one(entry).await?;
        let (record, progress) = (entry.record(), entry.progress(request_id));
        if record.kind == Kind::Directory || record.is_bare() {
            return Err(Problem::refused(format!(
                "{} is not a git checkout, so nothing in it is ignored",
                record.label()
            ))
            .hint("name a task, worktree or repository"));
        }
        progress.say("Measuring ignored files");
        let (git, settings) =
            (self.git(&CallerEnv::new()).await?.at(&record.path), self.settings(entry).await?);
        // What the file meant to preserve is unknown.
        if let Some(fault) = settings.faults.into_iter().next().filter(|_| !dry_run) {
            return Err(Problem { message: format!("nothing was removed: {fault}"), ..fault });
        }
        let others: Vec<_> =
            self.all().iter().map(|other| other.read(|other| other.path.clone())).collect();
        let mut found = block_in_place(|| artifacts::find(&git, &settings.patterns, &others))?;
        found.removable.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
        let shown = |path: &std::path::Path| {
            let is_folder =
                record.path.join(path).symlink_metadata().is_ok_and(|found| found.is_dir());
            format!("{}{}", path.display(), if is_folder { "/" } else { "" })
        };
        let listed = found.removable.iter().take(LISTED_PATHS);
        let response = block_in_place(|| v1::CleanWorkspaceResponse {
            artifacts: listed
                .map(|(path, bytes)| Artifact { path: shown(path), bytes: *bytes })
                .collect(),
            total_bytes: found.removable.iter().map(|(_, bytes)| bytes).sum(),
            spared: found.spared.iter().take(LISTED_PATHS).map(|path| shown(path)).collect(),
        });
        if !dry_run {
            progress.say("Removing ignored files");
            block_in_place(|| {
                found
                    .removable
                    .iter()
                    .try_for_each(|(path, _)| files::remove(&record.path.join(path)))
            })?;
        }
        Ok(response)
    }
}
