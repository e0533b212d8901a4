//! Process 1 of a sandbox. When it ends, the kernel ends everything else in there.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};

use super::clerk::Clerk;

/// How long the rest has to end by itself once the command or bubblewrap has gone.
const GRACE_SECONDS: u32 = 2;

/// Returns the command's status, as a shell would give it.
pub fn run(mut command: Command, clerk: Option<Clerk>) -> io::Result<u8> {
    // SAFETY: the name is a C string that fits in 16 bytes. A keeper's name would be spared by `kill`.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"sandbox".as_ptr()) };
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let awaited = block(&[libc::SIGCHLD, libc::SIGTERM, libc::SIGALRM]);
    process::set_parent_process_death_signal(Some(Signal::TERM))?;
    // SAFETY: this process has one thread, and the closure makes only async-signal-safe calls.
    unsafe { command.pre_exec(take_terminal) };
    let child = Pid::from_child(&command.spawn()?);
    if let Some(clerk) = clerk {
        std::thread::Builder::new().spawn(|| clerk.serve())?;
    }
    // With its parent in another session the command ignores Ctrl+Z, as one outside a sandbox does.
    // No shell is there to bring it back.
    let _ = process::setsid();
    // In case one came sooner.
    let _ = process::kill_process_group(child, Signal::CONT);
    let (mut is_ending, mut code) = (false, None);
    loop {
        let mut signal = 0;
        // SAFETY: both pointers are to values that outlive the call.
        unsafe { libc::sigwait(&awaited, &mut signal) };
        let is_empty = loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == child => {
                    let signal = status.terminating_signal().map(|signal| 128 + signal);
                    code = signal.or(status.exit_status());
                }
                Ok(Some(_)) => {}
                outcome => break outcome.is_err(),
            }
        };
        if is_empty || (is_ending && signal == libc::SIGALRM) {
            return Ok(code.unwrap_or(128 + libc::SIGKILL) as u8);
        }
        if (code.is_some() || signal == libc::SIGTERM) && !std::mem::replace(&mut is_ending, true) {
            // SAFETY: neither takes a pointer. As process 1, it signals only the sandbox's others.
            unsafe {
                libc::alarm(GRACE_SECONDS);
                if signal != libc::SIGTERM && process::getpid().is_init() {
                    libc::kill(-1, libc::SIGTERM);
                }
            }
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
