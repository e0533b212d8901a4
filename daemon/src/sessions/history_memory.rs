//! Reading and sealing history take far more memory than recording it. This gives it back afterwards.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use lumbridge_journal::{HistoryCache, Packer, Segment};
use tokio::sync::mpsc;

const KEPT_FOR: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct HistoryMemory {
    pub cache: Arc<HistoryCache>,
    packer: Arc<Mutex<Packer>>,
    reads: mpsc::Sender<()>,
}

impl HistoryMemory {
    pub fn start() -> Self {
        let (cache, (reads, mut read)) = (Arc::<HistoryCache>::default(), mpsc::channel(1));
        let packer = Arc::<Mutex<Packer>>::default();
        let memory = Self { cache: cache.clone(), packer: packer.clone(), reads };
        tokio::spawn(async move {
            while read.recv().await.is_some() {
                while let Ok(Some(())) = tokio::time::timeout(KEPT_FOR, read.recv()).await {}
                tokio::task::block_in_place(|| release(&cache, &packer));
            }
        });
        memory
    }

    pub fn seal(&self, segment: &Segment, folder: &Path) -> io::Result<Segment> {
        let mut packer = self.packer.lock().unwrap_or_else(PoisonError::into_inner);
        self.used();
        segment.seal_with(folder, &mut packer)
    }

    /// Call it after each read.
    pub fn used(&self) {
        let _ = self.reads.try_send(());
    }
}

fn release(cache: &HistoryCache, packer: &Mutex<Packer>) {
    *packer.lock().unwrap_or_else(PoisonError::into_inner) = Packer::default();
    cache.clear();
    // glibc otherwise keeps what is freed.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and may be called from any thread.
    unsafe {
        libc::malloc_trim(0)
    };
}
