//! The child process and its PTY.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use portable_pty::{MasterPty, PtySize, SlavePty};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Resource, Rlimit};
use rustix::termios::{InputModes, OptionalActions};

use crate::protocol::{Launch, Size};

pub struct Child {
    pub pid: Pid,
    /// The PTY's master side, which never blocks.
    pub terminal: OwnedFd,
    pub size: Size,
    master: Box<dyn MasterPty + Send>,
    /// With no holder of this side, the master would report a hang-up without end.
    _slave: Box<dyn SlavePty + Send>,
}

fn pty_size(size: Size) -> PtySize {
    PtySize { rows: size.rows as u16, cols: size.columns as u16, pixel_width: 0, pixel_height: 0 }
}

impl Child {
    /// portable-pty only opens the PTY. Its own spawn hides a failed exec and a missing folder,
    /// and its writer types a line end when it is dropped.
    pub fn spawn(launch: &Launch) -> io::Result<Self> {
        let size = launch.size.unwrap_or_default();
        let pair =
            portable_pty::native_pty_system().openpty(pty_size(size)).map_err(io::Error::other)?;
        let (Some(raw), Some(name)) = (pair.master.as_raw_fd(), pair.master.tty_name()) else {
            return Err(io::Error::other("the PTY has no device"));
        };
        // SAFETY: `pair.master` owns the descriptor and outlives this borrow.
        let terminal = unsafe { BorrowedFd::borrow_raw(raw) }.try_clone_to_owned()?;
        rustix::io::ioctl_fionbio(&terminal, true)?;
        let slave =
            rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        // Backspace then erases a whole character in programs that read lines.
        let mut settings = rustix::termios::tcgetattr(&slave)?;
        settings.input_modes |= InputModes::IUTF8;
        rustix::termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;

        rustix::process::umask(Mode::from_bits_truncate(launch.umask as _));
        if launch.open_file_limit > 0 {
            let limit = rustix::process::getrlimit(Resource::Nofile);
            let current = Some(launch.open_file_limit);
            let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current, ..limit });
        }
        let mut arguments = launch.arguments.iter().map(|argument| OsStr::from_bytes(argument));
        let variables = launch.environment.iter();
        let mut command = Command::new(OsStr::from_bytes(&launch.program));
        command
            .arg0(arguments.next().unwrap_or_default())
            .args(arguments)
            .env_clear()
            .envs(
                variables
                    .map(|pair| (OsStr::from_bytes(&pair.name), OsStr::from_bytes(&pair.value))),
            )
            .current_dir(OsStr::from_bytes(&launch.cwd))
            .stdin(slave.try_clone()?)
            .stdout(slave.try_clone()?)
            .stderr(slave);
        // SAFETY: the keeper has one thread, and the closure makes only async-signal-safe calls.
        unsafe { command.pre_exec(take_terminal) };
        let child = command.spawn()?;
        Ok(Self {
            pid: Pid::from_child(&child),
            terminal,
            size,
            master: pair.master,
            _slave: pair.slave,
        })
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        // It fails only once the child has gone.
        let _ = self.master.resize(pty_size(size));
    }
}

/// Runs in the child, before exec.
fn take_terminal() -> io::Result<()> {
    rustix::process::setsid()?;
    rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
    // A signal that the runtime's first caller ignored would otherwise stay ignored for ever.
    for signal in 1..32 {
        // SAFETY: restoring the default action installs no handler.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    Ok(())
}
