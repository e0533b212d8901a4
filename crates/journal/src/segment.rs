//! The files in a session's folder. Their names are the only index.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use lumbridge_terminal::MAX_COUNT;

use crate::Packer;
use crate::summary::Summary;

/// Far above any segment that is written, so that a damaged file cannot exhaust memory.
const MAX_SEGMENT_BYTES: u64 = 256 * 1024 * 1024;

/// `ORDINAL-SEQUENCE-ROW.journal` until it is sealed, and then `ORDINAL-SEQUENCE-ROW-SHA256.zst`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    pub ordinal: u64,
    /// Where its output starts.
    pub sequence: u64,
    /// The first row that it scrolls into history.
    pub row: u64,
    pub(crate) hash: Option<String>,
}

impl Segment {
    fn parse(name: &str) -> Option<Self> {
        let (stem, extension) = name.split_once('.')?;
        let mut fields = stem.split('-');
        let mut number = || fields.next()?.parse().ok().filter(|&it: &u64| it <= MAX_COUNT);
        let (ordinal, sequence, row) = (number()?, number()?, number()?);
        let hash = fields.next().map(str::to_owned);
        let segment = Self { ordinal, sequence, row, hash };
        (extension == if segment.is_sealed() { "zst" } else { "journal" }).then_some(segment)
    }

    pub fn is_sealed(&self) -> bool {
        self.hash.is_some()
    }

    pub fn path(&self, folder: &Path) -> PathBuf {
        let stem = format!("{:08}-{}-{}", self.ordinal, self.sequence, self.row);
        folder.join(match &self.hash {
            Some(hash) => format!("{stem}-{hash}.zst"),
            None => format!("{stem}.journal"),
        })
    }

    /// The records so far, and the file if more may be added. A segment that is damaged, missing or
    /// unreadable reads as empty.
    pub(crate) fn read(&self, folder: &Path) -> io::Result<(Vec<u8>, Option<File>)> {
        self.read_reusing(folder, Vec::new())
    }

    /// The same, in the memory of `spare` if it is a chunk.
    pub(crate) fn read_reusing(
        &self,
        folder: &Path,
        spare: Vec<u8>,
    ) -> io::Result<(Vec<u8>, Option<File>)> {
        self.try_read(folder, spare)
            .or_else(|error| if is_passing(&error) { Err(error) } else { Ok((Vec::new(), None)) })
    }

    fn try_read(&self, folder: &Path, spare: Vec<u8>) -> io::Result<(Vec<u8>, Option<File>)> {
        let mut file = match File::open(self.path(folder)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                // It may have been sealed since it was listed.
                let sealed =
                    |other: &Self| other.ordinal == self.ordinal && other.hash != self.hash;
                return match segments(folder)?.into_iter().find(sealed) {
                    Some(segment) => segment.read(folder),
                    None => Ok((Vec::new(), None)),
                };
            }
            file => file?,
        };
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(MAX_SEGMENT_BYTES) as usize);
        (&mut file).take(MAX_SEGMENT_BYTES).read_to_end(&mut bytes)?;
        let Some(hash) = &self.hash else { return Ok((bytes, Some(file))) };
        // The hash covers the summary too. Where that is at fault, the records' own checksums decide.
        let is_usable = *hash == sha256(&bytes) || Summary::is_damaged(&bytes);
        Ok((if is_usable { decompress(&bytes, spare)? } else { Vec::new() }, None))
    }

    /// Compresses a finished segment. At every step one whole copy is on disk.
    pub fn seal(&self, folder: &Path) -> io::Result<Self> {
        self.seal_with(folder, &mut Packer::default())
    }

    pub fn seal_with(&self, folder: &Path, packer: &mut Packer) -> io::Result<Self> {
        let compressed = packer.pack(self, folder)?;
        let sealed = Self { hash: Some(sha256(compressed)), ..self.clone() };
        let temporary = self.path(folder).with_extension("sealing");
        let written = File::create(&temporary).and_then(|mut file| {
            file.write_all(compressed)?;
            file.sync_data()?;
            fs::rename(&temporary, sealed.path(folder))
        });
        if let Err(error) = written {
            let _ = fs::remove_file(temporary);
            return Err(error);
        }
        File::open(folder)?.sync_all()?;
        fs::remove_file(self.path(folder))?;
        Ok(sealed)
    }
}

fn decompress(chunk: &[u8], mut records: Vec<u8>) -> io::Result<Vec<u8>> {
    let frame = Summary::skip(chunk);
    records.clear();
    // With its size known, it is written once and in place.
    if let Ok(Some(size @ 1..=MAX_SEGMENT_BYTES)) = zstd::zstd_safe::get_frame_content_size(frame) {
        records.reserve(size as usize);
        zstd::bulk::Decompressor::new()?.decompress_to_buffer(frame, &mut records)?;
    } else {
        zstd::Decoder::with_buffer(frame)?.take(MAX_SEGMENT_BYTES).read_to_end(&mut records)?;
    }
    Ok(records)
}

/// Whether the process lacked descriptors or memory, which says nothing about the file.
pub fn is_passing(error: &io::Error) -> bool {
    use rustix::io::Errno;
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM))
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}

/// A folder's segments, in order. One whose sealing was cut short is listed as not sealed.
pub fn segments(folder: &Path) -> io::Result<Vec<Segment>> {
    let mut found = BTreeMap::new();
    // A segment that is sealed during a listing can be missed under both its names.
    for _ in 0..2 {
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => break,
            entries => entries?,
        };
        for entry in entries {
            if let Some(segment) = entry?.file_name().to_str().and_then(Segment::parse)
                && (!segment.is_sealed() || !found.contains_key(&segment.ordinal))
            {
                found.insert(segment.ordinal, segment);
            }
        }
        if found.keys().zip(found.keys().skip(1)).all(|(one, next)| next - one == 1) {
            break;
        }
    }
    Ok(found.into_values().collect())
}
