//! Checks and copies segments while their session goes on.

use std::fs;
use std::io;
use std::path::Path;

use crate::record::Record;
use crate::segment::sha256;
use crate::{Segment, segments};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Soundness {
    Whole,
    /// It ends in part of a record, as after a power cut or in the middle of a write.
    Torn,
    /// Its bytes are not those that were written.
    Damaged,
}

/// How many bytes at the start are whole records, and what the rest is.
fn examine(bytes: &[u8]) -> (usize, Soundness) {
    let mut rest = bytes;
    while Record::decode(&mut rest).is_some() {}
    let stated = rest.first_chunk().map(|length| u32::from_le_bytes(*length) as usize);
    let is_short = stated.is_none_or(|length| rest.len() < length + crate::record::HEADER_BYTES);
    let soundness = match rest.last() {
        None => Soundness::Whole,
        // A file's length can reach the disk before its data, which then reads as zeros.
        Some(&last) if is_short || last == 0 => Soundness::Torn,
        Some(_) => Soundness::Damaged,
    };
    (bytes.len() - rest.len(), soundness)
}

impl Segment {
    /// A chunk is checked against its hash, and a journal against its checksums.
    pub fn verify(&self, folder: &Path) -> io::Result<Soundness> {
        Ok(self.soundness_of(&fs::read(self.path(folder))?))
    }

    pub fn soundness_of(&self, bytes: &[u8]) -> Soundness {
        match &self.hash {
            Some(hash) if *hash == sha256(bytes) => Soundness::Whole,
            Some(_) => Soundness::Damaged,
            None => examine(bytes).1,
        }
    }

    /// Its file as it is now, less a record that is half written. That is the chunk if it has been
    /// sealed since it was listed, and nothing if retention has taken it.
    pub fn copy(&self, folder: &Path) -> io::Result<Option<(Self, Vec<u8>)>> {
        let mut bytes = match fs::read(self.path(folder)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let is_its_chunk = |other: &Self| {
                    other.ordinal == self.ordinal && other.is_sealed() && !self.is_sealed()
                };
                let chunk = segments(folder)?.into_iter().find(is_its_chunk);
                return chunk.map_or(Ok(None), |chunk| chunk.copy(folder));
            }
            read => read?,
        };
        if !self.is_sealed()
            && let (length, Soundness::Torn) = examine(&bytes)
        {
            bytes.truncate(length);
        }
        Ok(Some((self.clone(), bytes)))
    }
}
