//! Reads a backup to its end, refusing whatever the writer would not have put in it.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::{DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use bytesize::ByteSize;
use lumbridge_core::text::one_line;
use lumbridge_core::{Problem, ProblemKind};
use ring::digest::{Context, SHA256, digest};
use tar::EntryType;

use crate::listing::Listing;
use crate::{CONFIG, DATABASE, FORMAT, HALTED, HEADER, Header, RECOVERY, STORES, SUMS};

/// The most that may lie between two files' contents. The tar reader holds a long name in memory.
const FRAMING_BYTES: u64 = 64 * 1024;

/// Where the files go. The folder exists and is empty, and is the caller's to remove after an error.
pub struct Unpack<'a> {
    pub into: &'a Path,
    /// The rest is only checked, and nothing is synced.
    pub only_database: bool,
    /// A backup whose files are larger than this is refused.
    pub room: u64,
}

#[derive(Debug)]
pub struct Contents {
    pub header: Header,
    pub files: u64,
    /// Of the files, unpacked.
    pub bytes: u64,
}

/// Fails once it has given as much as it was allowed.
struct Rationed<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(count as u64);
        self.1.set(left.ok_or_else(|| io::Error::other("it has data that belongs to no file"))?);
        Ok(count)
    }
}

struct Reader<'a> {
    path: &'a Path,
    unpack: &'a Unpack<'a>,
    listing: Listing,
    /// Whether each name so far is a folder.
    seen: HashMap<PathBuf, bool>,
    bytes: u64,
}

/// What is unpacked is on the disk when this returns.
pub fn read(path: &Path, unpack: &Unpack) -> Result<Contents, Problem> {
    let failed = |error| Problem::io(format!("read {}", path.display()), &error);
    // Opening a named pipe would wait for ever.
    if !path.metadata().map_err(failed)?.is_file() {
        return Err(Problem::invalid(format!("{} is not a file", path.display()))
            .hint("name a file that `lumbridge backup` wrote"));
    }
    let decoder = File::open(path).and_then(zstd::Decoder::new).map_err(failed)?;
    Reader { path, unpack, listing: Listing::default(), seen: HashMap::new(), bytes: 0 }
        .all(decoder)
}

impl Reader<'_> {
    fn all(mut self, stream: impl Read) -> Result<Contents, Problem> {
        let ration = Cell::new(FRAMING_BYTES);
        let mut archive = tar::Archive::new(Rationed(stream, &ration));
        let mut entries = archive.entries().map_err(|error| self.unreadable(error))?;
        let header = self.header(entries.next())?;
        loop {
            ration.set(FRAMING_BYTES);
            let entry = entries.next().ok_or_else(|| self.damaged("it is cut short"))?;
            let entry = entry.map_err(|error| self.unreadable(error))?;
            ration.set(entry.size());
            if *entry.path_bytes() == *SUMS.as_bytes() {
                self.compare(entry)?;
                break;
            }
            self.take(entry)?;
        }
        // The frame's own checksum is at its very end.
        ration.set(FRAMING_BYTES);
        if let Some(extra) = entries.next() {
            extra.map_err(|error| self.unreadable(error))?;
            return Err(self.damaged("it goes on after its list of hashes"));
        }
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(|it| self.unreadable(it))?;
        if !self.seen.contains_key(Path::new(DATABASE)) {
            return Err(self.damaged("it has no database"));
        }
        if !self.unpack.only_database {
            self.sync_folders().map_err(|error| self.unwritable(&error))?;
        }
        Ok(Contents { header, files: self.listing.files, bytes: self.bytes })
    }

    fn damaged(&self, why: impl Display) -> Problem {
        let why = one_line(&why.to_string());
        let why = &why[..why.floor_char_boundary(300)];
        Problem::refused(format!("{} is damaged: {why}", self.path.display()))
            .hint("nothing was changed; use another copy, or an earlier backup")
    }

    fn unreadable(&self, error: io::Error) -> Problem {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => self.damaged("it is cut short"),
            _ => self.damaged(error),
        }
    }

    fn unwritable(&self, error: &io::Error) -> Problem {
        Problem::io(format!("write in {}", self.unpack.into.display()), error)
    }

    fn header(
        &mut self,
        first: Option<io::Result<tar::Entry<impl Read>>>,
    ) -> Result<Header, Problem> {
        let mut text = Vec::new();
        let header = (first.and_then(Result::ok))
            .filter(|entry| *entry.path_bytes() == *HEADER.as_bytes())
            .and_then(|mut entry| entry.read_to_end(&mut text).ok())
            .and_then(|_| serde_json::from_slice::<Header>(&text).ok());
        let header = header.filter(|header| header.format > 0).ok_or_else(|| {
            let path = self.path.display();
            Problem::invalid(format!("{path} is not a Lumbridge backup, or its start is damaged"))
                .hint("nothing was changed; name a file that `lumbridge backup` wrote")
        })?;
        if header.format > FORMAT {
            let (path, version) = (self.path.display(), one_line(&header.version));
            let message = format!("{path} was written by a newer release of Lumbridge, {version}");
            return Err(Problem::new(ProblemKind::Incompatible, message)
                .hint("upgrade Lumbridge; nothing was changed"));
        }
        self.listing.add(HEADER.as_ref(), digest(&SHA256, &text));
        Ok(header)
    }

    /// An entry comes after its folder, and no name comes twice. So nothing is written through a
    /// link, or outside the folder.
    fn admit(&mut self, name: &[u8], kind: EntryType) -> Result<PathBuf, Problem> {
        let name = name.strip_suffix(b"/").filter(|_| kind.is_dir()).unwrap_or(name);
        let parts: Vec<&[u8]> = name.split(|&byte| byte == b'/').collect();
        let path = PathBuf::from(OsStr::from_bytes(name));
        let is = |names: &[&str]| names.iter().any(|it| it.as_bytes() == parts[0]);
        let is_in_folder = path.parent().is_some_and(|it| self.seen.get(it) == Some(&true));
        let belongs = match (kind, parts.len()) {
            (EntryType::Regular, 1) => is(&[DATABASE, HALTED]),
            (EntryType::Directory, 1) => is(&STORES) || is(&[CONFIG]),
            (EntryType::Regular | EntryType::Directory, _) => is_in_folder,
            (EntryType::Symlink, 3..) => is_in_folder && is(&[RECOVERY]),
            _ => false,
        };
        let is_plain = |part: &&[u8]| !matches!(*part, b"" | b"." | b"..") && !part.contains(&0);
        if !(belongs && parts.iter().all(is_plain)) || self.seen.contains_key(&path) {
            return Err(self.damaged(format!("{path:?} has no place in a backup")));
        }
        self.listing.count(&path).map_err(|error| self.damaged(error))?;
        self.seen.insert(path.clone(), kind.is_dir());
        Ok(path)
    }

    fn take(&mut self, entry: tar::Entry<impl Read>) -> Result<(), Problem> {
        let kind = entry.header().entry_type();
        let name = self.admit(&entry.path_bytes(), kind)?;
        let is_wanted = !self.unpack.only_database || name == Path::new(DATABASE);
        let target = is_wanted.then(|| self.unpack.into.join(&name));
        let made = match (kind, target) {
            (EntryType::Regular, target) => return self.file(&name, entry, target),
            (_, None) => Ok(()),
            (EntryType::Directory, Some(target)) => DirBuilder::new().mode(0o700).create(target),
            (_, Some(target)) => {
                let to = entry.link_name_bytes().unwrap_or_default();
                std::os::unix::fs::symlink(OsStr::from_bytes(&to), target)
            }
        };
        made.map_err(|error| self.unwritable(&error))
    }

    fn file(
        &mut self,
        name: &Path,
        mut entry: tar::Entry<impl Read>,
        target: Option<PathBuf>,
    ) -> Result<(), Problem> {
        let mut left = entry.size();
        self.bytes = self.bytes.saturating_add(left);
        if self.bytes > self.unpack.room {
            let (path, room) = (self.path.display(), ByteSize::b(self.unpack.room));
            let message = format!("{path} unpacks to more than the {room} that is free");
            return Err(Problem::new(ProblemKind::Exhausted, message)
                .hint("free some disk space; nothing was changed"));
        }
        let create = |path| File::options().write(true).create_new(true).mode(0o600).open(path);
        let mut file = target.map(create).transpose().map_err(|error| self.unwritable(&error))?;
        let (mut hash, mut buffer) = (Context::new(&SHA256), vec![0; left.min(128 << 10) as usize]);
        while left > 0 {
            let count = left.min(buffer.len() as u64) as usize;
            let piece = &mut buffer[..count];
            entry.read_exact(piece).map_err(|error| self.unreadable(error))?;
            hash.update(piece);
            if let Some(file) = &mut file {
                file.write_all(piece).map_err(|error| self.unwritable(&error))?;
            }
            left -= count as u64;
        }
        self.listing.add(name, hash.finish());
        let Some(file) = file.filter(|_| !self.unpack.only_database) else { return Ok(()) };
        // Only the user's own files keep their modes. Retention goes by a chunk's time.
        let mode = entry.header().mode().ok().filter(|_| name.starts_with(RECOVERY));
        let time = Duration::from_secs(entry.header().mtime().unwrap_or_default());
        (file.set_permissions(PermissionsExt::from_mode(mode.unwrap_or(0o600) & 0o777)))
            .and_then(|()| file.set_modified(UNIX_EPOCH.checked_add(time).unwrap_or(UNIX_EPOCH)))
            .and_then(|()| file.sync_all())
            .map_err(|error| self.unwritable(&error))
    }

    fn compare(&self, entry: impl Read) -> Result<(), Problem> {
        let (mut stated, limit) = (Vec::new(), self.listing.text.len() as u64 + FRAMING_BYTES);
        entry.take(limit).read_to_end(&mut stated).map_err(|error| self.unreadable(error))?;
        if stated == self.listing.text {
            return Ok(());
        }
        let name = self.listing.first_difference(&stated).unwrap_or(SUMS.into());
        Err(self.damaged(format!("{name} does not match its list of hashes")))
    }

    fn sync_folders(&self) -> io::Result<()> {
        let made = self.seen.iter().filter(|(_, is_dir)| **is_dir);
        (made.map(|(name, _)| self.unpack.into.join(name)))
            .chain([self.unpack.into.to_owned()])
            .try_for_each(|folder| File::open(folder)?.sync_all())
    }
}

/// Whether its first entry is a backup's. The rest may be damaged.
pub fn begins_like_one(file: File) -> bool {
    let mut name = [0; HEADER.len()];
    let read = zstd::Decoder::new(file).and_then(|mut archive| archive.read_exact(&mut name));
    read.is_ok() && name == HEADER.as_bytes()
}
