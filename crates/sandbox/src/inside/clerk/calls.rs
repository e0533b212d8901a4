//! The system calls that git changes a branch with, held by seccomp until they are answered.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use rustix::io::Errno;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

/// How git takes a lock. Other ways of opening a file are not held up.
const EXCLUSIVE: u64 = (libc::O_CREAT | libc::O_EXCL) as u64;
/// From linux/seccomp.h: wake the other side on the same processor. Linux 6.6.
const SYNC_WAKE_UP: libc::c_ulong = 1;

/// Each has a folder's descriptor and then a path, and is held only if that is `AT_FDCWD`. So a walk
/// of a tree is not slowed, and the clerk's own calls pass.
const RELATIVE: &[i64] = &[
    libc::SYS_openat,
    libc::SYS_unlinkat,
    libc::SYS_mkdirat,
    libc::SYS_fchmodat,
    libc::SYS_renameat2,
    RENAMEAT,
];
/// RISC-V lacks this call, so the libc crate has no name for it there.
const RENAMEAT: i64 = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

/// The older calls that C libraries still use there, each with its newer form.
#[cfg(target_arch = "x86_64")]
const PLAIN: &[(i64, i64)] = &[
    (libc::SYS_open, libc::SYS_openat),
    (libc::SYS_unlink, libc::SYS_unlinkat),
    (libc::SYS_rmdir, libc::SYS_unlinkat),
    (libc::SYS_mkdir, libc::SYS_mkdirat),
    (libc::SYS_chmod, libc::SYS_fchmodat),
    (libc::SYS_rename, RENAMEAT),
];
#[cfg(not(target_arch = "x86_64"))]
const PLAIN: &[(i64, i64)] = &[];

#[derive(Clone, Copy)]
pub enum Change {
    Create { mode: u32 },
    Rename { to: u64 },
    Remove,
    MakeFolder { mode: u32 },
    RemoveFolder,
    SetMode { mode: u32 },
}

/// Paths are addresses in the caller's memory.
pub struct Call {
    id: u64,
    pub pid: u32,
    pub path: u64,
    /// Nothing for a form that git does not use.
    pub change: Option<Change>,
}

pub enum Answer {
    /// The kernel carries the call out as it would have.
    GoOn,
    Done,
    Opened(OwnedFd),
    Failed(Errno),
}

pub struct Listener(OwnedFd);

impl Listener {
    /// Needs Linux 5.19, from which a signal cannot restart a call that is being carried out.
    pub fn install() -> io::Result<Self> {
        let mut program = program().map_err(io::Error::other)?;
        let program =
            libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr().cast() };
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: `program` and its instructions, which have the kernel's layout, outlive the call.
        let made = unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
        };
        if made < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the call returned a new descriptor that nothing else owns.
        let listener = unsafe { OwnedFd::from_raw_fd(made as _) };
        // SAFETY: the argument is a number. An older kernel refuses, and is only slower.
        unsafe {
            libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP)
        };
        Ok(Self(listener))
    }

    pub fn next(&self) -> Result<Call, Errno> {
        // SAFETY: it holds only numbers, and the kernel asks for zeroes.
        let mut held: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request is for this type.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut held) }?;
        let (path, change) = read(held.data.nr.into(), held.data.args);
        Ok(Call { id: held.id, pid: held.pid, path, change })
    }

    /// An answer to a caller that has been killed is dropped.
    pub fn answer(&self, call: &Call, answer: Answer) {
        let (error, flags) = match answer {
            Answer::GoOn => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Done => (0, 0),
            Answer::Failed(errno) => (-errno.raw_os_error(), 0),
            Answer::Opened(file) => {
                let mut given = libc::seccomp_notif_addfd {
                    id: call.id,
                    flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
                    srcfd: file.as_raw_fd() as u32,
                    newfd: 0,
                    newfd_flags: libc::O_CLOEXEC as u32,
                };
                // SAFETY: the request is for this type.
                match unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut given) } {
                    Ok(()) => return,
                    Err(errno) => (-errno.raw_os_error(), 0),
                }
            }
        };
        let mut response = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
        // SAFETY: the request is for this type.
        let _ = unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }

    /// # Safety
    /// The request must be one that takes a pointer to a `T`.
    unsafe fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<(), Errno> {
        // SAFETY: the caller vouches for the type, and the reference outlives the call.
        match unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) } {
            0.. => Ok(()),
            _ => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
        }
    }
}

/// A call's path, and what it does there.
fn read(number: i64, arguments: [u64; 6]) -> (u64, Option<Change>) {
    let here = libc::AT_FDCWD as u64;
    let [first, second, third, ..] = arguments;
    let (number, [_, path, a, b, c, _]) = match PLAIN.iter().find(|it| it.0 == number) {
        None => (number, arguments),
        #[cfg(target_arch = "x86_64")]
        Some(&(libc::SYS_rmdir, newer)) => {
            (newer, [here, first, libc::AT_REMOVEDIR as u64, 0, 0, 0])
        }
        Some(&(_, libc::SYS_unlinkat)) => (libc::SYS_unlinkat, [here, first, 0, 0, 0, 0]),
        Some(&(_, RENAMEAT)) => (RENAMEAT, [here, first, here, second, 0, 0]),
        Some(&(_, newer)) => (newer, [here, first, second, third, 0, 0]),
    };
    let is_plain_rename = number == RENAMEAT || (number == libc::SYS_renameat2 && c as u32 == 0);
    let change = match number {
        libc::SYS_openat => Some(Change::Create { mode: b as u32 }),
        libc::SYS_unlinkat if a as i32 == libc::AT_REMOVEDIR => Some(Change::RemoveFolder),
        libc::SYS_unlinkat => Some(Change::Remove),
        libc::SYS_mkdirat => Some(Change::MakeFolder { mode: a as u32 }),
        libc::SYS_fchmodat => Some(Change::SetMode { mode: a as u32 }),
        _ if is_plain_rename && a as i32 == libc::AT_FDCWD => Some(Change::Rename { to: b }),
        _ => None,
    };
    (path, change)
}

fn program() -> Result<BpfProgram, BackendError> {
    let when = |argument, test, value| {
        SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value)
    };
    let locks = |argument| when(argument, SeccompCmpOp::MaskedEq(EXCLUSIVE), EXCLUSIVE);
    let mut held = BTreeMap::new();
    for &number in RELATIVE {
        let mut conditions = vec![when(0, SeccompCmpOp::Eq, (libc::AT_FDCWD as u32).into())?];
        if number == libc::SYS_openat {
            conditions.push(locks(2)?);
        }
        held.insert(number, vec![SeccompRule::new(conditions)?]);
    }
    for &(number, newer) in PLAIN {
        let only = if newer == libc::SYS_openat { Some(vec![locks(1)?]) } else { None };
        held.insert(number, only.into_iter().map(SeccompRule::new).collect::<Result<_, _>>()?);
    }
    // seccompiler has no name for this action, so another stands in for it.
    let (allow, stand_in) = (SeccompAction::Allow, SeccompAction::Trace(0));
    let filter = SeccompFilter::new(held, allow, stand_in, std::env::consts::ARCH.try_into()?)?;
    let mut program: BpfProgram = filter.try_into()?;
    for step in &mut program {
        if u32::from(step.code) == libc::BPF_RET && step.k == libc::SECCOMP_RET_TRACE {
            step.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(program)
}
