//! Writes branches' files for a sandbox, to which the folder that holds them is read-only.
//!
//! No mount can protect one file in a writable folder for long, since git replaces it from outside.
//! So process 1 alone holds the folder writable. The kernel shows it each call that git could be
//! changing a branch with, and it makes the change itself unless the branch is protected. Any other
//! call goes on untouched: one that is misread, or altered meanwhile, meets the read-only mount.

mod calls;
mod folder;

use std::ffi::{CStr, OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use lumbridge_git::refs::HEADS;
use rustix::fs::Access;
use rustix::io::{Errno, FdFlags};

use super::{HOLD_BRANCHES, TRY_BRANCHES};
use calls::{Answer, Call, Change, Listener};
use folder::Folder;

/// The descriptor that carries the folder through bubblewrap.
const HELD: RawFd = 9;

/// Outside the sandbox: leaves the folder open for the program that replaces this one.
fn hold(folder: &Path) -> io::Result<()> {
    let opened = File::open(folder)?.into_raw_fd();
    // SAFETY: neither call takes a pointer, and nothing in this process uses `HELD`.
    let failed = unsafe { libc::dup2(opened, HELD) < 0 || libc::fcntl(HELD, libc::F_SETFD, 0) < 0 };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// The steps that come before and after process 1. Nothing if this process is neither.
pub fn main(mut words: impl Iterator<Item = OsString>) -> Option<ExitCode> {
    let (flag, folder) = words.next().zip(words.next())?;
    if flag == TRY_BRANCHES {
        return Some(if answers(folder.as_ref()) { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    let mut command = Command::new(words.next().filter(|_| flag == HOLD_BRANCHES)?);
    let error = hold(folder.as_ref()).err().unwrap_or_else(|| command.args(words).exec());
    eprintln!("error: cannot start a sandbox with the branches in {folder:?}: {error}");
    Some(ExitCode::from(127))
}

/// Whether a clerk answers for this folder. Without one, the error is the read-only mount's.
fn answers(folder: &Path) -> bool {
    let removed = std::fs::remove_file(folder.join("lumbridge-trial.lock"));
    removed.is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

pub struct Clerk {
    folder: Folder,
    /// The folder's device and inode.
    identity: (u64, u64),
    listener: Listener,
}

impl Clerk {
    /// From now on, the calls of this process's children wait for `serve`.
    pub fn new(protected: &str) -> io::Result<Self> {
        // SAFETY: the call takes no pointer.
        if unsafe { libc::fcntl(HELD, libc::F_GETFD) } < 0 {
            return Err(io::Error::other("the folder of branches was not passed in"));
        }
        // SAFETY: it is open, and was inherited, so nothing else here owns it.
        let held = File::from(unsafe { OwnedFd::from_raw_fd(HELD) });
        // It leads to every writable file outside, so no child may have it.
        rustix::io::fcntl_setfd(&held, FdFlags::CLOEXEC)?;
        let identity = held.metadata().map(|it| (it.dev(), it.ino()))?;
        let folder = Folder::new(held.into(), protected.split(' '));
        Ok(Self { folder, identity, listener: Listener::install()? })
    }

    /// One call at a time. The kernel queues the others, one for each waiting thread.
    pub fn serve(self) {
        loop {
            match self.listener.next() {
                Ok(call) => {
                    let answer = self
                        .carry_out(&call)
                        .map_or(Answer::GoOn, |outcome| outcome.unwrap_or_else(Answer::Failed));
                    self.listener.answer(&call, answer);
                }
                // The caller was interrupted, or has gone.
                Err(Errno::NOENT | Errno::INTR) => {}
                Err(_) => return,
            }
        }
    }

    /// Nothing if the call is not for a branch, or is for a protected one.
    fn carry_out(&self, call: &Call) -> Option<Result<Answer, Errno>> {
        let name = self.name_at(call.pid, call.path)?;
        let outcome = match call.change? {
            Change::Create { mode } => {
                return Some(self.folder.lock(&name, mode)?.map(Answer::Opened));
            }
            Change::Rename { to } => self.folder.commit(&name, &self.name_at(call.pid, to)?),
            Change::Remove => self.folder.remove(&name),
            Change::MakeFolder { mode } => self.folder.make_folder(&name, mode),
            Change::RemoveFolder => self.folder.remove_folder(&name),
            Change::SetMode { mode } => self.folder.set_mode(&name, mode),
        };
        Some(outcome?.map(|()| Answer::Done))
    }

    /// The name in the folder that a path in a process's memory stands for.
    fn name_at(&self, pid: u32, address: u64) -> Option<Vec<u8>> {
        let mut buffer = [0; libc::PATH_MAX as usize];
        let memory = File::open(format!("/proc/{pid}/mem")).ok()?;
        let length = memory.read_at(&mut buffer, address).ok()?;
        let path = CStr::from_bytes_until_nul(&buffer[..length]).ok()?.to_bytes();
        let start = if path.starts_with(b"/") { "root" } else { "cwd/" };
        let is_repository = |at: &usize| {
            let mut git_dir = OsString::from(format!("/proc/{pid}/{start}"));
            git_dir.push(OsStr::from_bytes(&path[..*at]));
            let git_dir = PathBuf::from(git_dir);
            git_dir.join(HEADS).metadata().is_ok_and(|it| (it.dev(), it.ino()) == self.identity)
                // An agent's own sandbox, within this one, may have made the repository read-only.
                && rustix::fs::access(git_dir.join("objects"), Access::WRITE_OK).is_ok()
        };
        let mut places = (0..path.len()).filter(|&at| path[at..].starts_with(HEADS.as_bytes()));
        places.find(is_repository).map(|at| path[at + HEADS.len()..].to_vec())
    }
}
