//! What mounts cannot keep out: abstract sockets, the kernel's keyring and faked keystrokes.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

/// From linux/landlock.h. Scopes came with version 6, in Linux 6.12.
const ASK_VERSION: u32 = 1;
const FIRST_WITH_SCOPES: libc::c_long = 6;
const SCOPE_ABSTRACT_SOCKETS: u64 = 1;

/// The numbers of the same calls in the x32 ABI, which shares its architecture's name with x86-64.
#[cfg(target_arch = "x86_64")]
const X32: (i64, i64) = (0x4000_0000, 0x4000_0000 + 514);

pub fn can_scope_sockets() -> bool {
    // SAFETY: with this flag, the call reads no memory.
    let version = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            std::ptr::null::<u8>(),
            0usize,
            ASK_VERSION,
        )
    };
    version >= FIRST_WITH_SCOPES
}

pub fn apply() -> io::Result<()> {
    // This also sets no_new_privs, which Landlock asks for.
    seccompiler::apply_filter(&program().map_err(io::Error::other)?).map_err(io::Error::other)?;
    // The runtime has refused the launch if that is needed and cannot be had.
    if can_scope_sockets() { scope_sockets() } else { Ok(()) }
}

fn program() -> Result<BpfProgram, BackendError> {
    let request = |number| {
        let is_it = SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, number)?;
        SeccompRule::new(vec![is_it])
    };
    // With these, a tool that the agent runs could type the answer to the agent's own question.
    let typing = vec![request(libc::TIOCSTI as _)?, request(libc::TIOCLINUX as _)?];
    let keyring = [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];
    let mut refused = std::collections::BTreeMap::from(keyring.map(|call| (call, Vec::new())));
    #[cfg(target_arch = "x86_64")]
    refused.extend(
        keyring.map(|call| X32.0 + call).into_iter().chain([X32.1]).map(|it| (it, Vec::new())),
    );
    refused.insert(libc::SYS_ioctl, typing);
    let (allow, refuse) = (SeccompAction::Allow, SeccompAction::Errno(libc::EPERM as u32));
    SeccompFilter::new(refused, allow, refuse, std::env::consts::ARCH.try_into()?)?.try_into()
}

fn scope_sockets() -> io::Result<()> {
    // `landlock_ruleset_attr`: the rights on files and on ports that it handles, and its scopes.
    let ruleset: [u64; 3] = [0, 0, SCOPE_ABSTRACT_SOCKETS];
    // SAFETY: the pointer and the size are those of `ruleset`, which outlives the call.
    let made = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            ruleset.as_ptr(),
            size_of_val(&ruleset),
            0u32,
        )
    };
    if made < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the call returned a new descriptor that nothing else owns.
    let ruleset = unsafe { OwnedFd::from_raw_fd(made as _) };
    // SAFETY: the call takes no pointer.
    match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0u32) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
