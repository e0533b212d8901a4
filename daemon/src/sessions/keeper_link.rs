//! Starts a keeper, finds it again, and exchanges frames with it.

use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::pin::{Pin, pin};
use std::process::Stdio;
use std::task::{Context, Poll};

use bytes::{Buf, Bytes, BytesMut};
use lumbridge_core::{Problem, SessionId};
use lumbridge_home::{Home, executables, private_file};
use lumbridge_keeper::protocol::{self, FromKeeper, Revival, ToKeeper, from_keeper, to_keeper};
use lumbridge_socket::Socket;
use tokio::io::{AsyncReadExt, AsyncWrite};
use tokio::net::UnixStream;

/// Small, since every idle session holds one. A larger frame gets room once its length is known.
const READ_BYTES: usize = 2048;

pub enum Presence {
    Alive,
    /// `launched` says whether it got as far as starting the program.
    Gone {
        launched: bool,
    },
}

/// Asks the lock, not a pid, which may have been reused.
pub fn presence(home: &Home, id: &SessionId) -> io::Result<Presence> {
    let lock = match File::open(home.keeper_lock(id)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Ok(Presence::Gone { launched: false });
        }
        lock => lock?,
    };
    match lock.try_lock_shared() {
        Ok(()) => {
            // Unlocked by hand: a process that is being forked may hold a copy for a moment.
            lock.unlock()?;
            Ok(Presence::Gone { launched: lock.metadata()?.len() > 0 })
        }
        Err(TryLockError::WouldBlock) => Ok(Presence::Alive),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Removes the socket and lock of a keeper that has gone.
pub fn clean_up(home: &Home, id: &SessionId) {
    for path in home.keeper_socket(id).into_iter().chain([home.keeper_lock(id)]) {
        let _ = std::fs::remove_file(path);
    }
}

/// How keepers start this runtime's successor.
pub fn revival(home: &Home) -> Revival {
    let bytes = |path: PathBuf| Bytes::from(path.into_os_string().into_vec());
    Revival {
        program: bytes(executables::folder().unwrap_or_default().join(executables::RUNTIME)),
        arguments: vec!["--detach".into(), "--revive".into()],
        lock: bytes(home.revival_lock()),
        stop_marker: bytes(home.stop_marker()),
    }
}

pub struct KeeperLink {
    stream: Socket,
    incoming: BytesMut,
    /// Bounded by the keeper's input capacity. A frozen keeper never blocks the driver.
    outgoing: BytesMut,
}

impl KeeperLink {
    pub async fn connect(home: &Home, id: &SessionId) -> io::Result<Self> {
        let stream = Socket::new(UnixStream::connect(home.keeper_socket(id)?).await?)?;
        Ok(Self { stream, incoming: BytesMut::new(), outgoing: BytesMut::new() })
    }

    /// Starts a keeper, which waits for a Launch on the link that is returned.
    pub async fn spawn(home: &Home, id: &SessionId) -> Result<Self, Problem> {
        let program = executables::find(executables::KEEPER)?;
        let failed = |error| Problem::io("start a keeper", &error);
        let lock = private_file(&home.keeper_lock(id)).map_err(failed)?;
        lock.try_lock().map_err(|error| failed(error.into()))?;
        // The lock is the evidence of a launch, after a power cut too.
        tokio::task::block_in_place(|| File::open(home.run())?.sync_all()).map_err(failed)?;
        let socket = home.keeper_socket(id).map_err(failed)?;
        let listener = std::os::unix::net::UnixListener::bind(socket).map_err(failed)?;
        let link = Self::connect(home, id).await.map_err(failed)?;
        let mut child = tokio::process::Command::new(program)
            // Only so that `ps` shows whose it is.
            .arg(id.as_str())
            .env_clear()
            .envs(home.environment())
            .current_dir("/")
            .stdin(OwnedFd::from(listener))
            .stdout(lock)
            .stderr(Stdio::null())
            .spawn()
            .map_err(failed)?;
        tokio::spawn(async move { child.wait().await });
        Ok(link)
    }

    /// Writes now if the socket has room. `receive` writes the rest and reports any failure.
    pub fn send(&mut self, message: to_keeper::Message) {
        self.queue(message);
        self.wrote(self.stream.try_write(&self.outgoing));
    }

    /// Leaves the message to go in one write with the next.
    pub fn queue(&mut self, message: to_keeper::Message) {
        protocol::encode(&ToKeeper { message: Some(message) }, &mut self.outgoing);
    }

    /// A keeper that has closed may have left last words, so only reading ends the link.
    fn wrote(&mut self, written: io::Result<usize>) {
        match written {
            Ok(written) if written < self.outgoing.len() => self.outgoing.advance(written),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.outgoing = BytesMut::new(),
        }
    }

    /// A message that has already been read, if there is one.
    pub fn buffered(&mut self) -> io::Result<Option<from_keeper::Message>> {
        while let Some(FromKeeper { message }) = protocol::decode(&mut self.incoming)? {
            if message.is_some() {
                return Ok(message);
            }
        }
        Ok(None)
    }

    /// Whether any of a message has arrived.
    pub fn has_incoming(&self) -> bool {
        !self.incoming.is_empty() || self.stream.has_unread()
    }

    /// Safe to cancel.
    pub async fn receive(&mut self) -> io::Result<from_keeper::Message> {
        loop {
            if let Some(message) = self.buffered()? {
                return Ok(message);
            }
            self.incoming.reserve(READ_BYTES);
            if std::future::poll_fn(|context| self.poll_exchange(context)).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }

    /// Writes what it can, and is ready with the number of bytes read.
    fn poll_exchange(&mut self, context: &mut Context<'_>) -> Poll<io::Result<usize>> {
        while !self.outgoing.is_empty()
            && let Poll::Ready(written) =
                Pin::new(&mut self.stream).poll_write(context, &self.outgoing)
        {
            self.wrote(written);
        }
        pin!(self.stream.read_buf(&mut self.incoming)).poll(context)
    }

    /// Gives back the memory that a flood needed.
    pub fn shrink(&mut self) {
        self.incoming = BytesMut::from(&self.incoming[..]);
    }
}
