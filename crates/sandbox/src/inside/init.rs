//! Process 1 of a sandbox. When it ends, the kernel ends everything else in there.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};

/// How long the rest has to end by itself once bubblewrap has gone.
const GRACE_SECONDS: u32 = 2;

/// Returns the command's status, as a shell would give it.
pub fn run(mut command: Command) -> io::Result<u8> {
    // SAFETY: the name is a C string that fits in 16 bytes. A keeper's name would be spared by `kill`.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"sandbox".as_ptr()) };
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let awaited = block(&[libc::SIGCHLD, libc::SIGTERM, libc::SIGALRM]);
    process::set_parent_process_death_signal(Some(Signal::TERM))?;
    // SAFETY: this process has one thread, and the closure makes only async-signal-safe calls.
    unsafe { command.pre_exec(take_terminal) };
    let child = Pid::from_child(&command.spawn()?);
    // With its parent in another session the command ignores Ctrl+Z, as one outside a sandbox does.
    // No shell is there to bring it back.
    let _ = process::setsid();
    let mut is_ending = false;
    loop {
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
            if pid == child {
                let signal = status.terminating_signal().map(|signal| 128 + signal);
                return Ok(signal.or(status.exit_status()).unwrap_or(1) as u8);
            }
        }
        let mut signal = 0;
        // SAFETY: both pointers are to values that outlive the call.
        unsafe { libc::sigwait(&awaited, &mut signal) };
        match signal {
            libc::SIGALRM if is_ending => return Ok(128 + libc::SIGKILL as u8),
            libc::SIGTERM if !std::mem::replace(&mut is_ending, true) => {
                // SAFETY: it takes no pointer.
                unsafe { libc::alarm(GRACE_SECONDS) };
            }
            _ => {}
        }
    }
}

/// Makes these the only blocked signals.
fn block(signals: &[libc::c_int]) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set before anything reads it.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        signals.iter().for_each(|&signal| _ = libc::sigaddset(set.as_mut_ptr(), signal));
        libc::sigprocmask(libc::SIG_SETMASK, set.as_ptr(), std::ptr::null_mut());
        set.assume_init()
    }
}

/// Runs in the child. In a group of its own it alone hears Ctrl+C, which would end bubblewrap.
fn take_terminal() -> io::Result<()> {
    block(&[libc::SIGTTOU]);
    process::setpgid(None, None)?;
    // There is no terminal on pipes.
    let _ = rustix::termios::tcsetpgrp(rustix::stdio::stdin(), process::getpid());
    block(&[]);
    Ok(())
}
