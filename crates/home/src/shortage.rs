//! Reading while descriptors or memory are short. Such a failure says nothing about the file, so
//! whoever takes a failed read for "there is none" reads through here. Every call may block.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::io::Errno;

/// Then the error is given after all. By that time no git or other program can be started either.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(20);

/// The rest of a text is not read.
const MAX_TEXT_BYTES: u64 = 4 << 20;

pub fn is_passing(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM))
}

/// Tries again for as long as the failure is a shortage.
pub fn outlast<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(error) if is_passing(&error) && began.elapsed() < PATIENCE => {
                std::thread::sleep(PAUSE);
            }
            outcome => return outcome,
        }
    }
}

pub fn read(file: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    outlast(|| std::fs::read(&file))
}

/// For small files such as git's HEAD, which a sandbox can make as long as it likes.
pub fn read_to_string(file: impl AsRef<Path>) -> io::Result<String> {
    outlast(|| io::read_to_string(io::Read::take(std::fs::File::open(&file)?, MAX_TEXT_BYTES)))
}

/// What is in a folder, or nothing if it cannot be read. It is closed again, so that reading what it
/// holds needs only one descriptor.
pub fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = outlast(|| std::fs::read_dir(&folder)).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_shortage_is_waited_out() {
        let mut failures = vec![Errno::MFILE, Errno::NOENT, Errno::NOMEM, Errno::NFILE];
        let outcome = outlast(|| failures.pop().map_or(Ok(()), |errno| Err(errno.into())));
        assert_eq!((outcome.unwrap_err().kind(), failures.len()), (io::ErrorKind::NotFound, 1));
    }
}
