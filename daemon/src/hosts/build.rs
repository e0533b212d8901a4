//! The executables that an install sends: this installation's, a folder's or an archive's.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use lumbridge_core::Problem;
use lumbridge_home::executables;
use lumbridge_remote::platform::Platform;
use lumbridge_remote::script::Parcel;
use ring::digest;

const NAMES: [&str; 3] = [executables::CLI, executables::RUNTIME, executables::KEEPER];

/// Of an archive's contents.
const MAX_UNPACKED_BYTES: u64 = 4 << 30;
/// The most that may lie between two files' contents. The tar reader holds a long name in memory.
const FRAMING_BYTES: u64 = 1 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub const HOW_TO_BUILD: &str = "give --from the server archive for such a machine; or run \
    `cargo build --release -p lumbridge --no-default-features` on one, and give it target/release";

pub struct Executable {
    pub parcel: Parcel,
    /// Open, so that what is sent is what was hashed, even if this machine is upgraded meanwhile.
    pub file: File,
    pub built_for: Option<Platform>,
}

/// It blocks. An archive is unpacked into nameless files in `scratch`.
pub fn gather(from: &Path, scratch: &Path) -> Result<Vec<Executable>, Problem> {
    let failed = |error: io::Error| Problem::io(format!("read {}", from.display()), &error);
    let metadata = from.metadata().map_err(failed)?;
    let files = if metadata.is_dir() {
        let open = |name| {
            let places = [from.join(name), from.join("bin").join(name)];
            places.iter().find(|path| path.is_file()).map(File::open).transpose()
        };
        NAMES.into_iter().map(open).collect::<io::Result<_>>().map_err(failed)?
    } else if metadata.is_file() {
        check_published_hash(from)?;
        unpack(File::open(from).map_err(failed)?, scratch).map_err(|error| match error.kind() {
            io::ErrorKind::StorageFull => failed(error),
            io::ErrorKind::FileTooLarge => {
                let message = format!(
                    "{} unpacks to more than {} GiB",
                    from.display(),
                    MAX_UNPACKED_BYTES >> 30
                );
                Problem::invalid(message).hint("pack only the executables")
            }
            // The tar crate's errors quote the bytes that it could not read.
            _ => Problem::invalid(format!(
                "{} is damaged, or is not a .tar or .tar.gz archive of at most 4 GiB",
                from.display()
            ))
            .hint("fetch or make it again"),
        })?
    } else {
        return Err(Problem::invalid(format!("{} is not a file", from.display()))
            .hint("name an archive or a folder"));
    };
    let describe = |(name, file): (&'static str, Option<File>)| {
        let missing =
            || Problem::invalid(format!("{} has no {name}", from.display())).hint(HOW_TO_BUILD);
        describe(name, file.ok_or_else(missing)?).map_err(failed)
    };
    NAMES.into_iter().zip(files).map(describe).collect()
}

/// `ARCHIVE.sha256`, as `sha256sum` writes it.
fn check_published_hash(archive: &Path) -> Result<(), Problem> {
    let path = archive.with_added_extension("sha256");
    if !path.is_file() {
        return Ok(());
    }
    let failed = |error: io::Error| Problem::io(format!("check {}", path.display()), &error);
    let mut text = Vec::new();
    File::open(&path)
        .and_then(|file| file.take(64 * 1024).read_to_end(&mut text))
        .map_err(failed)?;
    let (_, actual) = File::open(archive).and_then(|mut file| hash(&mut file)).map_err(failed)?;
    if String::from_utf8_lossy(&text).to_lowercase().contains(&actual) {
        return Ok(());
    }
    Err(Problem::invalid(format!(
        "{} does not match the hash in {}",
        archive.display(),
        path.display()
    ))
    .hint("fetch it again"))
}

/// Fails once it has given as much as it was allowed.
struct Rationed<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.set(self.1.get().checked_sub(count as u64).ok_or(io::ErrorKind::InvalidData)?);
        Ok(count)
    }
}

/// Takes the executables from any folder of the archive. No name in it is ever written to.
fn unpack(archive: File, scratch: &Path) -> io::Result<Vec<Option<File>>> {
    let mut archive = BufReader::new(archive);
    let contents: Box<dyn Read> = match archive.fill_buf()?.starts_with(&GZIP_MAGIC) {
        true => Box::new(flate2::bufread::MultiGzDecoder::new(archive)),
        false => Box::new(archive),
    };
    let (ration, mut room) = (Cell::new(FRAMING_BYTES), MAX_UNPACKED_BYTES);
    let mut archive = tar::Archive::new(Rationed(contents, &ration));
    let mut files: Vec<Option<File>> = NAMES.iter().map(|_| None).collect();
    for entry in archive.entries()? {
        let mut entry = entry?;
        let taken = entry.size().saturating_add(FRAMING_BYTES - ration.get());
        room = room.checked_sub(taken).ok_or(io::ErrorKind::FileTooLarge)?;
        ration.set(entry.size());
        let path = entry.path()?.into_owned();
        let index = NAMES.iter().position(|name| path.ends_with(name));
        // A shell's completion script may have the same name, and is not executable.
        let is_program = entry.header().mode()? & 0o111 != 0;
        let is_wanted = |&index: &usize| {
            entry.header().entry_type().is_file() && (is_program || files[index].is_none())
        };
        if let Some(index) = index.filter(is_wanted) {
            let file = files[index].insert(tempfile::tempfile_in(scratch)?);
            if io::copy(&mut entry, file)? != entry.size() {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        io::copy(&mut entry, &mut io::sink())?;
        ration.set(FRAMING_BYTES);
    }
    // gzip's checksum comes last.
    ration.set(room);
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    Ok(files)
}

fn hash(file: &mut File) -> io::Result<(u64, String)> {
    let (mut context, mut buffer) = (digest::Context::new(&digest::SHA256), vec![0; 256 * 1024]);
    file.rewind()?;
    while let length @ 1.. = file.read(&mut buffer)? {
        context.update(&buffer[..length]);
    }
    Ok((file.stream_position()?, hex::encode(context.finish())))
}

fn describe(name: &'static str, mut file: File) -> io::Result<Executable> {
    let (bytes, sha256) = hash(&mut file)?;
    let mut header = Vec::new();
    file.rewind()?;
    (&file).take(20).read_to_end(&mut header)?;
    file.rewind()?;
    Ok(Executable {
        parcel: Parcel { name, bytes, sha256 },
        file,
        built_for: Platform::of_executable(&header),
    })
}
