//! Accepts a forward's connections, on the loopback address only.

use std::io::ErrorKind;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use lumbridge_core::Problem;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Forwards, Record, tunnel};

/// More wait in the system's queue until one ends.
const MAX_CONNECTIONS: usize = 128;

/// After a failed accept, which usually means that descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Dropping the last clone frees the port and ends its connections.
#[derive(Clone)]
pub struct Listener {
    pub port: u16,
    open: Arc<DropGuard>,
    closed: CancellationToken,
}

impl Listener {
    /// Returns once the port is free.
    pub async fn close(self) {
        self.open.token().cancel();
        self.closed.cancelled().await;
    }
}

fn bind(port: u16) -> std::io::Result<(u16, TcpListener)> {
    let socket = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    socket.set_nonblocking(true)?;
    Ok((socket.local_addr()?.port(), TcpListener::from_std(socket)?))
}

impl Forwards {
    /// On any free port if the record's is 0.
    pub(super) fn listen(&self, record: &Record) -> Result<Listener, Problem> {
        let wanted = record.local_port;
        let (port, socket) = bind(wanted).map_err(|error| {
            let why = match error.kind() {
                ErrorKind::AddrInUse => "it is in use".to_owned(),
                _ => error.to_string(),
            };
            Problem::refused(format!("cannot listen on this machine's port {wanted}: {why}")).hint(
                "start the forward again with another local port, or with none for any free one",
            )
        })?;
        let (open, closed) = (CancellationToken::new(), CancellationToken::new());
        let accepting =
            open.clone().run_until_cancelled_owned(self.clone().accept(socket, record.clone()));
        let ending = closed.clone().drop_guard();
        tokio::spawn(async move {
            accepting.await;
            drop(ending);
        });
        Ok(Listener { port, open: Arc::new(open.drop_guard()), closed })
    }

    async fn accept(self, socket: TcpListener, record: Record) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = socket.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((stream, _)) => drop(connections.spawn(self.clone().serve(stream, record.clone()))),
                    Err(error) => {
                        tracing::warn!("a forward cannot accept a connection: {error}");
                        tokio::time::sleep(ACCEPT_PAUSE).await;
                    }
                },
                Some(_) = connections.join_next() => {}
            }
        }
    }

    /// While the host is away a connection is closed at once, and the forward says why.
    async fn serve(self, stream: TcpStream, record: Record) {
        match self.hosts.reach(&record.host_id).await {
            Ok(link) => {
                let opened = |failure| self.note_connection(&record.id, failure);
                tunnel::carry(stream, link.channel, record.port, opened).await;
            }
            Err(away) => self.note_connection(&record.id, Some(away)).await,
        }
    }
}
