//! Leaves the caller's process tree, terminal, folder and descriptors behind.

use std::io;

/// Goes on in a new process; the one that was started exits. Standard error stays open, so that
/// the caller can read why a start failed. Call it before any thread starts or any file is opened.
pub fn detach() -> io::Result<()> {
    close_inherited_descriptors();
    // SAFETY: the process has one thread, so the child's memory is consistent.
    match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => {}
        _ => std::process::exit(0),
    }
    rustix::process::setsid()?;
    std::env::set_current_dir("/")
}

/// A pipe that the caller's own caller is reading would otherwise never close.
fn close_inherited_descriptors() {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // SAFETY: nothing in this process owns a descriptor yet. The listing's own is closed
        // already, and closing it again only fails.
        unsafe { libc::close(descriptor) };
    }
}

/// Tells the caller that the runtime is ready, by closing what it waits on.
pub fn release_caller() -> io::Result<()> {
    let null = std::fs::OpenOptions::new().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok(rustix::stdio::dup2_stderr(&null)?)
}
