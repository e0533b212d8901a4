//! A socket's path holds about 100 bytes, so a deep folder is reached through a short link.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::{private_folder, user};

/// macOS allows 103 bytes, and the longest socket name takes 22.
const MAX_FOLDER_BYTES: usize = 80;

/// The folder itself, or a link to it that is made again whenever it is missing.
pub fn for_sockets(folder: PathBuf) -> io::Result<PathBuf> {
    let bytes = folder.as_os_str().as_bytes();
    if bytes.len() <= MAX_FOLDER_BYTES || !folder.exists() {
        return Ok(folder);
    }
    // Not TMPDIR, which differs between callers and may be long itself.
    let links = PathBuf::from(format!("/tmp/lumbridge-{}", user::uid()));
    private_folder(&links)?;
    let metadata = links.symlink_metadata()?;
    if !metadata.is_dir() || metadata.uid() != user::uid() || metadata.mode() & 0o077 != 0 {
        let message = format!("{} is not a private folder of yours", links.display());
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
    }
    let link = links.join(format!("{:016x}", fnv1a(bytes)));
    match std::os::unix::fs::symlink(&folder, &link) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ if link.read_link()? == folder => Ok(link),
        _ => Err(io::Error::other(format!("{} leads to another folder", link.display()))),
    }
}

/// Running sessions hold the link's name, so the hash must be the same in every release.
fn fnv1a(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}
