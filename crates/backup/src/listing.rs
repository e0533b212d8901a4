//! `SHA256SUMS`, as `sha256sum` writes it. The writer and the reader each build one.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ring::digest::Digest;

/// About a million entries. It bounds the memory of both sides.
const MAX_BYTES: usize = 160 << 20;
/// The hash, two spaces and a line end.
const LINE_BYTES: usize = 67;

#[derive(Default)]
pub struct Listing {
    pub text: Vec<u8>,
    pub files: u64,
    spent: usize,
}

impl Listing {
    /// For every entry, with a hash or without.
    pub fn count(&mut self, name: &Path) -> io::Result<()> {
        self.spent += name.as_os_str().len() + LINE_BYTES;
        if self.spent > MAX_BYTES {
            let most = MAX_BYTES >> 20;
            return Err(io::Error::other(format!(
                "its list of files is over the limit of {most} MiB"
            )));
        }
        Ok(())
    }

    pub fn add(&mut self, name: &Path, hash: Digest) {
        let name = name.as_os_str().as_bytes();
        if name.iter().any(|byte| b"\\\n\r".contains(byte)) {
            self.text.push(b'\\');
        }
        self.text.extend(format!("{}  ", hex::encode(hash)).as_bytes());
        for &byte in name {
            match byte {
                b'\\' => self.text.extend(br"\\"),
                b'\n' => self.text.extend(br"\n"),
                b'\r' => self.text.extend(br"\r"),
                _ => self.text.push(byte),
            }
        }
        self.text.push(b'\n');
        self.files += 1;
    }

    /// The name in the first line that `stated` does not share.
    pub fn first_difference(&self, stated: &[u8]) -> Option<String> {
        let lines = |text| <[u8]>::split(text, |&byte| byte == b'\n');
        let (ours, theirs) = lines(&self.text).zip(lines(stated)).find(|(a, b)| a != b)?;
        let line = String::from_utf8_lossy(if ours.is_empty() { theirs } else { ours });
        Some(line.split_once("  ").map_or(crate::SUMS, |(_, name)| name).to_owned())
    }
}
