//! Writes a backup as a stream, from files that may be changing.

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ring::digest::{Context, SHA256};
use tar::EntryType;
use walkdir::WalkDir;

use crate::listing::Listing;
use crate::{HEADER, Header, SUMS};

/// Most of a backup is chunks, which are compressed already.
const COMPRESSION_LEVEL: i32 = 1;

/// A file up to this size is read whole, so it may change its length meanwhile.
const WHOLE_BYTES: u64 = 1 << 20;

pub struct Writer<W: Write> {
    archive: tar::Builder<zstd::Encoder<'static, W>>,
    listing: Listing,
    folders: HashSet<PathBuf>,
    created_at: u64,
    progress: Box<dyn FnMut(u64)>,
}

struct Hashing<'a, R> {
    inner: R,
    hash: Context,
    bytes: u64,
    progress: &'a mut dyn FnMut(u64),
}

impl<R: Read> Read for Hashing<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.hash.update(&buffer[..count]);
        self.bytes += count as u64;
        (self.progress)(count as u64);
        Ok(count)
    }
}

/// What was removed while it was being copied is left out.
fn unless_gone(copied: io::Result<()>) -> io::Result<()> {
    copied
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

impl<W: Write> Writer<W> {
    /// `progress` hears how many more bytes have been read.
    pub fn new(out: W, header: &Header, progress: impl FnMut(u64) + 'static) -> io::Result<Self> {
        let mut encoder = zstd::Encoder::new(out, COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        let mut writer = Self {
            archive: tar::Builder::new(encoder),
            listing: Listing::default(),
            folders: HashSet::new(),
            created_at: header.created_at.max(0) as u64,
            progress: Box::new(progress),
        };
        writer.bytes(HEADER.as_ref(), &serde_json::to_vec_pretty(header)?, None).map(|()| writer)
    }

    fn entry(&self, kind: EntryType, size: u64, like: Option<&Metadata>) -> tar::Header {
        let mut entry = tar::Header::new_gnu();
        let private = if kind.is_dir() { 0o700 } else { 0o600 };
        entry.set_entry_type(kind);
        entry.set_size(size);
        entry.set_uid(0);
        entry.set_gid(0);
        entry.set_mode(like.map_or(private, |it| it.mode() & 0o777));
        entry.set_mtime(like.map_or(self.created_at, |it| it.mtime().max(0) as u64));
        entry
    }

    /// The reader takes an entry only after its folder.
    fn make_way(&mut self, name: &Path) -> io::Result<()> {
        self.listing.count(name)?;
        let parent = name.parent().filter(|parent| !parent.as_os_str().is_empty());
        parent.map_or(Ok(()), |parent| self.folder(parent))
    }

    pub fn folder(&mut self, name: &Path) -> io::Result<()> {
        if !self.folders.insert(name.to_owned()) {
            return Ok(());
        }
        self.make_way(name)?;
        let mut entry = self.entry(EntryType::Directory, 0, None);
        self.archive.append_data(&mut entry, name, io::empty())
    }

    /// With the mode and time of `like`, or else private and as old as the backup.
    pub fn bytes(&mut self, name: &Path, data: &[u8], like: Option<&Metadata>) -> io::Result<()> {
        self.stream(name, data.len() as u64, data, like)
    }

    fn stream(
        &mut self,
        name: &Path,
        size: u64,
        data: impl Read,
        like: Option<&Metadata>,
    ) -> io::Result<()> {
        self.make_way(name)?;
        let mut entry = self.entry(EntryType::Regular, size, like);
        let (inner, hash) = (data.take(size), Context::new(&SHA256));
        let mut data = Hashing { inner, hash, bytes: 0, progress: &mut *self.progress };
        self.archive.append_data(&mut entry, name, &mut data)?;
        if data.bytes < size {
            return Err(io::Error::other("it shrank while it was being read"));
        }
        self.listing.add(name, data.hash.finish());
        Ok(())
    }

    pub fn file(&mut self, name: &Path, path: &Path) -> io::Result<()> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.len() > WHOLE_BYTES {
            return self.stream(name, metadata.len(), file, Some(&metadata));
        }
        let mut data = Vec::new();
        file.read_to_end(&mut data)?;
        self.bytes(name, &data, Some(&metadata))
    }

    /// A file, or a folder and all in it, if it is there. Sockets and pipes are passed over. Links
    /// stay links where the format has them, and elsewhere stand for what they lead to.
    pub fn tree(&mut self, name: &Path, path: &Path) -> io::Result<()> {
        let keeps_links = name.starts_with(crate::RECOVERY);
        for found in WalkDir::new(path).follow_links(!keeps_links).sort_by_file_name() {
            let found = match found {
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) => {
                    unless_gone(Err(error.into()))?;
                    continue;
                }
                Ok(found) => found,
            };
            let within = found.path().strip_prefix(path).map_err(io::Error::other)?;
            let name: PathBuf = name.components().chain(within.components()).collect();
            let copied = match found.file_type() {
                _ if found.depth() == 0 && path.is_dir() => self.folder(&name),
                kind if kind.is_dir() => self.folder(&name),
                kind if kind.is_file() => self.file(&name, found.path()),
                kind if kind.is_symlink() && found.depth() > 1 => self.link(&name, found.path()),
                _ => Ok(()),
            };
            unless_gone(copied).map_err(|error| {
                io::Error::new(error.kind(), format!("{}: {error}", found.path().display()))
            })?;
        }
        Ok(())
    }

    fn link(&mut self, name: &Path, path: &Path) -> io::Result<()> {
        let target = path.read_link()?;
        self.make_way(name)?;
        let mut entry = self.entry(EntryType::Symlink, 0, None);
        self.archive.append_link(&mut entry, name, target)
    }

    /// Gives the output back, and the number of files.
    pub fn finish(mut self) -> io::Result<(W, u64)> {
        let mut entry = self.entry(EntryType::Regular, self.listing.text.len() as u64, None);
        self.archive.append_data(&mut entry, SUMS, &self.listing.text[..])?;
        Ok((self.archive.into_inner()?.finish()?, self.listing.files))
    }
}
