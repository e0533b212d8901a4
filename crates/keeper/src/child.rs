//! The child process, and its PTY or its pipes.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use portable_pty::{PtyPair, PtySize};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Resource, Rlimit};
use rustix::termios::{InputModes, OptionalActions};

use crate::error_tail::ErrorTail;
use crate::protocol::{Launch, Size};

/// None of its descriptors blocks.
pub struct Child {
    pub pid: Pid,
    /// The PTY's master side, or the pipe from standard output.
    pub output: OwnedFd,
    pub size: Size,
    wiring: Wiring,
}

enum Wiring {
    /// With no holder of the slave side, the master would report a hang-up without end.
    Terminal(PtyPair),
    Pipes {
        input: OwnedFd,
        errors: ErrorTail,
    },
}

fn pty_size(size: Size) -> PtySize {
    PtySize { rows: size.rows as u16, cols: size.columns as u16, pixel_width: 0, pixel_height: 0 }
}

impl Child {
    pub fn spawn(launch: &Launch) -> io::Result<Self> {
        let (size, pipes) = (launch.size.unwrap_or_default(), launch.pipes);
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
            .current_dir(OsStr::from_bytes(&launch.cwd));
        let (output, wiring) =
            if pipes { open_pipes(&mut command)? } else { open_terminal(&mut command, size)? };
        rustix::io::ioctl_fionbio(&output, true)?;

        rustix::process::umask(Mode::from_bits_truncate(launch.umask as _));
        if launch.open_file_limit > 0 {
            let limit = rustix::process::getrlimit(Resource::Nofile);
            let current = Some(launch.open_file_limit);
            let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current, ..limit });
        }
        // SAFETY: the keeper has one thread, and the closure makes only async-signal-safe calls.
        unsafe { command.pre_exec(move || begin_session(!pipes)) };
        Ok(Self { pid: Pid::from_child(&command.spawn()?), output, size, wiring })
    }

    pub fn is_on_pipes(&self) -> bool {
        matches!(self.wiring, Wiring::Pipes { .. })
    }

    pub fn input(&self) -> BorrowedFd<'_> {
        match &self.wiring {
            Wiring::Terminal(_) => self.output.as_fd(),
            Wiring::Pipes { input, .. } => input.as_fd(),
        }
    }

    /// On a PTY, errors are part of the output.
    pub fn errors(&self) -> Option<&ErrorTail> {
        match &self.wiring {
            Wiring::Terminal(_) => None,
            Wiring::Pipes { errors, .. } => Some(errors),
        }
    }

    pub fn read_errors(&mut self) {
        if let Wiring::Pipes { errors, .. } = &mut self.wiring {
            errors.read();
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        if let Wiring::Terminal(pair) = &self.wiring {
            // It fails only once the child has gone.
            let _ = pair.master.resize(pty_size(size));
        }
    }
}

/// portable-pty only opens the PTY. Its own spawn hides a failed exec and a missing folder,
/// and its writer types a line end when it is dropped.
fn open_terminal(command: &mut Command, size: Size) -> io::Result<(OwnedFd, Wiring)> {
    let pair =
        portable_pty::native_pty_system().openpty(pty_size(size)).map_err(io::Error::other)?;
    let (Some(raw), Some(name)) = (pair.master.as_raw_fd(), pair.master.tty_name()) else {
        return Err(io::Error::other("the PTY has no device"));
    };
    // SAFETY: `pair.master` owns the descriptor and outlives this borrow.
    let master = unsafe { BorrowedFd::borrow_raw(raw) }.try_clone_to_owned()?;
    let slave =
        rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    // Backspace then erases a whole character in programs that read lines.
    let mut settings = rustix::termios::tcgetattr(&slave)?;
    settings.input_modes |= InputModes::IUTF8;
    rustix::termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;
    command.stdin(slave.try_clone()?).stdout(slave.try_clone()?).stderr(slave);
    Ok((master, Wiring::Terminal(pair)))
}

fn open_pipes(command: &mut Command) -> io::Result<(OwnedFd, Wiring)> {
    let ((stdin, input), (output, stdout), (errors, stderr)) =
        (io::pipe()?, io::pipe()?, io::pipe()?);
    rustix::io::ioctl_fionbio(&input, true)?;
    rustix::io::ioctl_fionbio(&errors, true)?;
    command.stdin(stdin).stdout(stdout).stderr(stderr);
    let errors = ErrorTail::new(errors.into());
    Ok((output.into(), Wiring::Pipes { input: input.into(), errors }))
}

/// Runs in the child, before exec.
fn begin_session(take_terminal: bool) -> io::Result<()> {
    rustix::process::setsid()?;
    if take_terminal {
        rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
    }
    // A signal that the runtime's first caller ignored would otherwise stay ignored for ever.
    for signal in 1..32 {
        // SAFETY: restoring the default action installs no handler.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    Ok(())
}
