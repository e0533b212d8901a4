//! The Backups service: one thread writes the file, and the caller's pace holds it back.

use std::cell::Cell;
use std::io::{self, BufWriter, Write};
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use lumbridge_api::v1;
use lumbridge_core::{Problem, ProblemKind};
use lumbridge_home::Home;
use tokio::sync::{Semaphore, mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Request;

use super::take::Snapshot;
use crate::rpc::{Replies, Reply, replies};

const PIECE_BYTES: usize = 256 * 1024;
/// With more waiting, the thread waits too.
const WAITING_PIECES: usize = 4;
/// Each holds a copy of the database. More are refused.
const AT_ONCE: usize = 4;

type Pieces = mpsc::Sender<Result<v1::BackupPiece, Problem>>;

pub struct BackupService {
    home: Home,
    slots: Arc<Semaphore>,
}

struct Outlet {
    pieces: Pieces,
    read: Rc<Cell<u64>>,
    total_bytes: u64,
    sent: u64,
}

impl Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let data = Bytes::copy_from_slice(&bytes[..bytes.len().min(PIECE_BYTES)]);
        let (count, read_bytes, total_bytes) = (data.len(), self.read.get(), self.total_bytes);
        let piece = v1::BackupPiece { data, read_bytes, total_bytes, summary: None };
        self.pieces.blocking_send(Ok(piece)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        self.sent += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives the last piece.
fn send(snapshot: Snapshot, pieces: Pieces) -> io::Result<v1::BackupPiece> {
    let (read, total_bytes) = (Rc::new(Cell::new(0)), snapshot.size());
    let mut outlet = Outlet { pieces, read: read.clone(), total_bytes, sent: 0 };
    let progress = move |more: u64| read.update(|bytes| bytes + more);
    let summary = snapshot.write(BufWriter::with_capacity(PIECE_BYTES, &mut outlet), progress)?;
    Ok(v1::BackupPiece {
        data: Bytes::new(),
        read_bytes: total_bytes,
        total_bytes,
        summary: Some(v1::BackupSummary { bytes: outlet.sent, ..summary }),
    })
}

impl BackupService {
    /// Removes the copies that a crash has left.
    pub fn new(home: Home) -> Self {
        let _ = std::fs::remove_dir_all(Snapshot::scratch(&home));
        Self { home, slots: Arc::new(Semaphore::new(AT_ONCE)) }
    }

    async fn begin(&self) -> Result<ReceiverStream<Result<v1::BackupPiece, Problem>>, Problem> {
        let slot = self.slots.clone().try_acquire_owned().map_err(|_| {
            Problem::new(ProblemKind::Exhausted, format!("{AT_ONCE} backups are being taken"))
                .hint("wait for one to end")
        })?;
        let snapshot = Snapshot::take(self.home.clone()).await?;
        let (pieces, waiting) = mpsc::channel(WAITING_PIECES);
        tokio::task::spawn_blocking(move || {
            let last = send(snapshot, pieces.clone());
            drop(slot);
            let _ = pieces.blocking_send(last.map_err(|it| Problem::io("take a backup", &it)));
        });
        Ok(ReceiverStream::new(waiting))
    }
}

#[tonic::async_trait]
impl v1::backups_server::Backups for BackupService {
    type TakeStream = Replies<v1::BackupPiece>;

    async fn take(&self, _: Request<v1::TakeBackupRequest>) -> Reply<Self::TakeStream> {
        replies(self.begin().await)
    }
}
