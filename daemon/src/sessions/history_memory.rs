//! Reading history takes far more memory than recording it. This gives it back afterwards.

use std::sync::Arc;
use std::time::Duration;

use lumbridge_journal::HistoryCache;
use tokio::sync::mpsc;

const KEPT_FOR: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct HistoryMemory {
    pub cache: Arc<HistoryCache>,
    reads: mpsc::Sender<()>,
}

impl HistoryMemory {
    pub fn start() -> Self {
        let (cache, (reads, mut read)) = (Arc::<HistoryCache>::default(), mpsc::channel(1));
        let memory = Self { cache: cache.clone(), reads };
        tokio::spawn(async move {
            while read.recv().await.is_some() {
                while let Ok(Some(())) = tokio::time::timeout(KEPT_FOR, read.recv()).await {}
                tokio::task::block_in_place(|| release(&cache));
            }
        });
        memory
    }

    /// Call it after each read.
    pub fn used(&self) {
        let _ = self.reads.try_send(());
    }
}

fn release(cache: &HistoryCache) {
    cache.clear();
    // glibc otherwise keeps what is freed.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and may be called from any thread.
    unsafe {
        libc::malloc_trim(0)
    };
}
