//! Holds one session's PTY or pipes, and its process tree. Has no async runtime, emulator or database.
//!
//! The runtime starts a keeper with a listening socket as standard input and the session's lock
//! as standard output. Both exist before the process does, so there is no moment at which a
//! keeper is alive but cannot be found.

mod backlog;
mod child;
pub mod ending;
mod error_tail;
mod input;
mod keeper;
mod link;
mod pacing;
pub mod protocol;
mod revival;
pub mod tree;

use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::ExitCode;

use child::Child;
use keeper::Keeper;
use link::Link;
use protocol::{LaunchFailed, from_keeper, to_keeper};
pub use revival::shorten_back_off;
use rustix::stdio;

pub fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: lumbridge-keeper: {error}");
            eprintln!("hint: only the runtime starts keepers; use `lumbridge run`");
            ExitCode::FAILURE
        }
    }
}

fn run() -> io::Result<()> {
    let listener = UnixListener::from(stdio::stdin().try_clone_to_owned()?);
    listener.local_addr()?;
    rustix::process::setsid()?;
    tree::become_subreaper();

    // The runtime connected before it started this process.
    let mut link = Link::new(listener.accept()?.0)?;
    listener.set_nonblocking(true)?;
    link.stream.set_nonblocking(false)?;
    let launch = loop {
        match link.next()? {
            Some(to_keeper::Message::Launch(launch)) => break launch,
            Some(_) => return Err(io::Error::other("the first message was not a launch")),
            None => link.fill()?,
        }
    };

    let (child_signals, notifier) = UnixStream::pair()?;
    child_signals.set_nonblocking(true)?;
    signal_hook::low_level::pipe::register(libc::SIGCHLD, notifier)?;
    // A lock that is not empty tells a later runtime that the program may have run.
    let launched =
        rustix::fs::ftruncate(stdio::stdout(), 1).and_then(|()| rustix::fs::fsync(stdio::stdout()));
    match launched.map_err(io::Error::from).and_then(|()| Child::spawn(&launch)) {
        Ok(child) => {
            link.stream.set_nonblocking(true)?;
            Keeper::new(listener, launch, child, child_signals).run(link);
            Ok(())
        }
        Err(error) => {
            rustix::fs::ftruncate(stdio::stdout(), 0)?;
            let errno = error.raw_os_error().unwrap_or(0);
            link.queue(from_keeper::Message::LaunchFailed(LaunchFailed {
                errno,
                message: error.to_string(),
            }));
            link.flush()
        }
    }
}
