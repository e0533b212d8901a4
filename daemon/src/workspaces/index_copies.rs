//! Keeps a refreshed copy of each large checkout's index, without which a scan of a new worktree
//! reads thousands of files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lumbridge_core::Problem;
use lumbridge_git::{IndexCopy, IndexStamp};
use lumbridge_home::{Home, private_folder};

use super::Workspaces;
use super::entry::Entry;
use crate::clock;
use crate::rpc::blocking;
use crate::sessions::CallerEnv;

/// Under about 700 files there is nothing to gain.
const COPIED_BYTES: std::ops::Range<u64> = (64 << 10)..(256 << 20);
/// The first scan of a checkout whose index is older is no sign that more will follow.
const RECENT_SECONDS: i64 = 60;

pub(super) fn folder(home: &Home) -> PathBuf {
    home.scratch().join("indexes")
}

impl Entry {
    /// Asks for one if it has none that is up to date. Blocks.
    pub(super) fn index_copy(&self, top: &Path) -> Option<Arc<IndexCopy>> {
        let stamp = IndexStamp::of(top).filter(|it| COPIED_BYTES.contains(&it.bytes))?;
        let state = self.state.borrow();
        let copy = state.live.index_copy.clone().filter(|copy| copy.stamp == stamp);
        let is_in_use = state.live.scans > 0 || clock::now() - stamp.changed_at() < RECENT_SECONDS;
        if copy.is_none() && is_in_use {
            self.index_wanted.notify_one();
        }
        copy
    }

    fn keep_index_copy(&self, copy: Option<IndexCopy>) {
        self.state.send_if_modified(|state| {
            state.live.index_copy = copy.map(Arc::new);
            false
        });
    }
}

impl Workspaces {
    pub(super) async fn follow_index(self, entry: Arc<Entry>) {
        while entry.gone.run_until_cancelled(entry.index_wanted.notified()).await.is_some() {
            if let Err(problem) = self.copy_index(&entry).await {
                tracing::debug!(workspace = entry.id, "its scans use the real index: {problem}");
            }
        }
        entry.keep_index_copy(None);
    }

    async fn copy_index(&self, entry: &Entry) -> Result<(), Problem> {
        let top = entry.read(|record| record.path.clone());
        let stamp = || {
            let top = top.clone();
            blocking(move || IndexStamp::of(&top))
        };
        let kept = entry.state.borrow().live.index_copy.as_ref().map(|copy| copy.stamp.clone());
        let Some(before) = stamp().await?.filter(|now| kept.as_ref() != Some(now)) else {
            return Ok(());
        };
        entry.keep_index_copy(None);
        tokio::time::sleep(IndexCopy::RIPE_AFTER).await;
        // If it has been written again, the scan that follows asks again.
        if stamp().await?.as_ref() != Some(&before) || entry.read(|record| record.is_in_flux()) {
            return Ok(());
        }
        let _slot = self.scan_slots.acquire().await;
        let (git, place) = (self.git(&CallerEnv::new()).await?.at(&top), folder(&self.home));
        let copy = move || {
            let failed = |error| Problem::io(format!("make {}", place.display()), &error);
            private_folder(&place).map_err(failed)?;
            IndexCopy::new(&git, before, &place)
        };
        entry.keep_index_copy(Some(blocking(copy).await??));
        Ok(())
    }
}
