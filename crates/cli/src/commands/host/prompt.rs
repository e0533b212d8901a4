//! Reads one line from the terminal, in a way that can be given up when the question goes.

use std::io::{self, Write};
use std::os::fd::AsFd;

use lumbridge_core::Problem;
use rustix::event::{PollFd, PollFlags};
use rustix::termios::{self, LocalModes, OptionalActions, Termios};
use tokio::signal::unix::{SignalKind, signal};

use crate::failure::Failure;

/// The status of a command that ended at Ctrl-C.
const INTERRUPTED: u8 = 130;
/// A terminal holds no longer line.
const MAX_LINE_BYTES: usize = 4096;

/// Turns echo on again, and drops whatever was typed and not entered.
struct Hidden(Termios);

impl Hidden {
    fn begin() -> io::Result<Self> {
        let before = termios::tcgetattr(io::stdin())?;
        let mut hidden = before.clone();
        hidden.local_modes.remove(LocalModes::ECHO);
        termios::tcsetattr(io::stdin(), OptionalActions::Flush, &hidden)?;
        Ok(Self(before))
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Flush, &self.0);
        let _ = writeln!(io::stderr());
    }
}

/// Nothing at the end of input.
pub async fn line(question: &str, hide: bool) -> Result<Option<String>, Failure> {
    let failed = |error| Failure::from(Problem::io("read the terminal", &error));
    let _hidden = hide.then(Hidden::begin).transpose().map_err(failed)?;
    let _ = write!(io::stderr(), "{question} ");
    // The reader leaves when this closes, and so cannot take the next question's answer.
    let (wanted, _while_wanted) = io::pipe().map_err(failed)?;
    let read = tokio::task::spawn_blocking(move || {
        let stdin = io::stdin();
        let mut both =
            [stdin.as_fd(), wanted.as_fd()].map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut both, None))?;
        let mut line = [0; MAX_LINE_BYTES];
        let length =
            if both[1].revents().is_empty() { rustix::io::read(&stdin, &mut line)? } else { 0 };
        io::Result::Ok(
            line[..length]
                .strip_suffix(b"\n")
                .map(|line| String::from_utf8_lossy(line).into_owned()),
        )
    });
    read.await.map_err(io::Error::other).flatten().map_err(failed)
}

/// Drops `work` at Ctrl-C, so that the terminal is put right.
pub async fn unless_interrupted<T>(
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let listen = |kind| signal(kind).map_err(|error| Problem::io("listen for signals", &error));
    let (mut interrupt, mut terminate) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    tokio::select! {
        outcome = work => outcome,
        _ = interrupt.recv() => Err(Failure::Status(INTERRUPTED)),
        _ = terminate.recv() => Err(Failure::Status(INTERRUPTED)),
    }
}
