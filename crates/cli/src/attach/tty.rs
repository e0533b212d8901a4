//! The user's terminal: raw while attached, and given back in order whatever happens.

use std::io;
use std::os::fd::BorrowedFd;

use lumbridge_screen::Size;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, OptionalActions, Termios};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::painter::{Painter, Picture};

/// A read that returns less has emptied the terminal's queue, on any system.
const TTY_QUEUE_BYTES: usize = 256;

pub fn is_possible() -> bool {
    termios::isatty(stdin()) && termios::isatty(stdout())
}

/// A serial line or a bare PTY may have no size.
pub fn terminal_size() -> Size {
    let size =
        termios::tcgetwinsize(stdout()).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
    size.map_or(Size::nearest(80, 24), |size| Size::nearest(size.ws_col.into(), size.ws_row.into()))
}

pub struct Tty {
    input: AsyncFd<BorrowedFd<'static>>,
    original: Termios,
    painter: Painter,
}

impl Tty {
    pub fn take() -> io::Result<Self> {
        // SAFETY: nothing in this process closes or replaces standard input.
        let input = unsafe { AsyncFd::register_with_interest(stdin(), Interest::READABLE) }?;
        let original = termios::tcgetattr(stdin())?;
        let mut raw = original.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        let tty = Self { input, original, painter: Painter::new(terminal_size()) };
        write(Painter::ENTER)?;
        Ok(tty)
    }

    pub fn size(&self) -> Size {
        self.painter.size()
    }

    /// Everything is drawn again, since terminals differ in what a resize keeps.
    pub fn resized(&mut self) {
        self.painter.invalidate(terminal_size());
    }

    pub fn paint(&mut self, picture: &Picture) -> io::Result<()> {
        write(&self.painter.paint(picture))
    }

    /// Waits for keys. Safe to cancel. The end of input is an error.
    pub async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let mut readiness = self.input.readable().await?;
            // The descriptor is shared with the user's shell, so it stays blocking, and is asked first.
            if rustix::event::poll(
                &mut [PollFd::new(&stdin(), PollFlags::IN)],
                Some(&Timespec::default()),
            ) == Ok(0)
            {
                readiness.clear_ready();
                continue;
            }
            match rustix::io::read(stdin(), &mut *buffer) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Err(Errno::INTR | Errno::AGAIN) => {}
                Err(error) => return Err(error.into()),
                Ok(length) => {
                    // That was all there is, and more will be announced.
                    if length < TTY_QUEUE_BYTES {
                        readiness.clear_ready();
                    }
                    return Ok(length);
                }
            }
        }
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        // Both fail only if the terminal has gone.
        let _ = write(&self.painter.leave());
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.original);
    }
}

/// Straight to the descriptor: a buffer or a helper thread would slow every echo.
pub fn write(text: &str) -> io::Result<()> {
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        match rustix::io::write(stdout(), rest) {
            Ok(written) => rest = &rest[written..],
            // Another program has left the terminal non-blocking.
            Err(Errno::AGAIN) => {
                _ = rustix::event::poll(&mut [PollFd::new(&stdout(), PollFlags::OUT)], None)
            }
            Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
