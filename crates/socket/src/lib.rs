//! A Unix stream that asks to hear of room to write only while it is full. Knows nothing of what it
//! carries.
//!
//! Tokio's own always asks, so the system wakes a writer each time that its peer reads. That is three
//! needless wake-ups in each key's echo.

use std::io::{self, IoSlice, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tonic::transport::server::Connected;

pub struct Socket {
    /// Nothing if it could not be registered again, which closed it.
    stream: Option<AsyncFd<UnixStream>>,
    is_full: bool,
    /// Registering again forgets who was waiting to read.
    reader: Waker,
}

impl Socket {
    pub fn new(stream: tokio::net::UnixStream) -> io::Result<Self> {
        let stream = Some(register(stream.into_std()?, Interest::READABLE)?);
        Ok(Self { stream, is_full: false, reader: Waker::noop().clone() })
    }

    /// Writes what there is room for, and does not wait.
    pub fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.stream()?.get_ref().write(bytes)
    }

    /// Whether a read would return bytes at once.
    pub fn has_unread(&self) -> bool {
        let unread = |stream| rustix::io::ioctl_fionread(stream).is_ok_and(|bytes| bytes > 0);
        self.stream().is_ok_and(unread)
    }

    fn stream(&self) -> io::Result<&AsyncFd<UnixStream>> {
        self.stream.as_ref().ok_or_else(|| io::ErrorKind::NotConnected.into())
    }

    fn set_full(&mut self, is_full: bool) -> io::Result<()> {
        let changed = std::mem::replace(&mut self.is_full, is_full) != is_full;
        let Some(stream) = self.stream.take_if(|_| changed) else { return Ok(()) };
        let writing = if is_full { Interest::WRITABLE } else { Interest::READABLE };
        let stream = register(stream.into_inner(), Interest::READABLE | writing);
        self.reader.wake_by_ref();
        stream.map(|stream| self.stream = Some(stream))
    }

    fn poll_send(
        &mut self,
        context: &mut Context<'_>,
        length: usize,
        send: impl Fn(&UnixStream) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        if !self.is_full {
            match send(self.stream()?.get_ref()) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.set_full(true)?,
                sent => return Poll::Ready(sent),
            }
        }
        let sent = loop {
            let mut room = ready!(self.stream()?.poll_write_ready(context))?;
            if let Ok(sent) = room.try_io(|stream| send(stream.get_ref())) {
                break sent?;
            }
        };
        self.set_full(sent < length)?;
        Poll::Ready(Ok(sent))
    }
}

fn register(stream: UnixStream, interest: Interest) -> io::Result<AsyncFd<UnixStream>> {
    // SAFETY: the stream owns its descriptor, and is never replaced while it is registered.
    Ok(unsafe { AsyncFd::register_with_interest(stream, interest) }?)
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.reader.clone_from(context.waker());
        loop {
            let mut unread = ready!(self.stream()?.poll_read_ready(context))?;
            let room = buffer.remaining();
            // SAFETY: a read only ever initialises bytes.
            let unfilled = unsafe { buffer.unfilled_mut() };
            let read = unread.try_io(|it| Ok(rustix::io::read(it, &mut *unfilled)?.0.len()));
            let Ok(length) = read else { continue };
            let length = length?;
            // That was all there is, and more will be announced.
            if (1..room).contains(&length) {
                unread.clear_ready();
            }
            // SAFETY: the read has just written this many bytes there.
            unsafe { buffer.assume_init(length) };
            buffer.advance(length);
            return Poll::Ready(Ok(()));
        }
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_send(context, bytes.len(), |mut stream| stream.write(bytes))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let length = slices.iter().map(|slice| slice.len()).sum();
        self.poll_send(context, length, |mut stream| stream.write_vectored(slices))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.stream()?.get_ref().shutdown(Shutdown::Write))
    }
}

impl Connected for Socket {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::time::timeout;

    use super::*;

    const DEADLINE: Duration = Duration::from_secs(60);

    fn pair() -> [Socket; 2] {
        <[_; 2]>::from(tokio::net::UnixStream::pair().unwrap()).map(|it| Socket::new(it).unwrap())
    }

    /// The readers are other tasks, and wait while their sockets fill and empty many times.
    #[tokio::test]
    async fn carries_more_than_it_holds_both_ways_at_once() {
        let sent: Vec<u8> = (0..4_000_000u32).map(|index| (index % 251) as u8).collect();
        let readers = pair().map(|socket| {
            let ((mut reader, mut writer), sent) = (tokio::io::split(socket), sent.clone());
            let reader = tokio::spawn(async move {
                let mut received = Vec::new();
                reader.read_to_end(&mut received).await.map(|_| received)
            });
            tokio::spawn(async move {
                for piece in sent.chunks(70_001) {
                    writer.write_all(piece).await.unwrap();
                }
                writer.shutdown().await.unwrap();
            });
            reader
        });
        for reader in readers {
            assert!(timeout(DEADLINE, reader).await.unwrap().unwrap().unwrap() == sent);
        }
    }

    #[tokio::test]
    async fn stops_asking_for_room_once_it_has_it() {
        let [mut near, mut far] = pair();
        let mut held = 0;
        while let Ok(written) = near.try_write(&[0; 4096]) {
            held += written;
        }
        assert!(far.has_unread() && !near.has_unread());
        let mut context = Context::from_waker(Waker::noop());
        assert!(Pin::new(&mut near).poll_write(&mut context, b"x").is_pending() && near.is_full);
        far.read_exact(&mut vec![0; held]).await.unwrap();
        timeout(DEADLINE, near.write_all(b"x")).await.unwrap().unwrap();
        assert!(!near.is_full);
    }

    #[tokio::test]
    async fn a_writer_that_waits_hears_that_its_peer_has_gone() {
        let [mut near, far] = pair();
        while near.try_write(&[0; 4096]).is_ok() {}
        let both = async { tokio::join!(near.write_all(b"x"), async { drop(far) }).0 };
        assert!(timeout(DEADLINE, both).await.unwrap().is_err());
    }
}
