//! Reads raw output from any sequence, and goes on as more is written.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use crate::record::Record;
use crate::segments;

const PIECE_BYTES: usize = 256 * 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Data(Vec<u8>),
    /// This many bytes are past retention, damaged, or were never stored.
    Gap(u64),
}

struct Open {
    ordinal: u64,
    records: Vec<u8>,
    offset: usize,
    /// The sequence of the record at `offset`.
    sequence: u64,
    file: Option<File>,
}

impl Open {
    /// Takes the output between two sequences from the records read so far.
    fn take(&mut self, from: u64, end: u64) -> Vec<u8> {
        let mut data = Vec::new();
        let mut rest = &self.records[self.offset..];
        while data.len() < PIECE_BYTES
            && let Some(record) = Record::decode(&mut rest)
        {
            if let Record::Output(bytes) = record {
                let within =
                    |sequence: u64| sequence.saturating_sub(self.sequence).min(bytes.len() as u64);
                data.extend_from_slice(&bytes[within(from) as usize..within(end) as usize]);
                if within(end) < bytes.len() as u64 {
                    break;
                }
                self.sequence += bytes.len() as u64;
            }
            self.offset = self.records.len() - rest.len();
        }
        data
    }

    fn read_more(&mut self) -> io::Result<bool> {
        let Some(file) = &mut self.file else { return Ok(false) };
        self.records.drain(..std::mem::take(&mut self.offset));
        Ok(file.read_to_end(&mut self.records)? > 0)
    }
}

pub struct OutputReader {
    folder: PathBuf,
    position: u64,
    open: Option<Open>,
}

impl OutputReader {
    pub fn new(folder: PathBuf, from: u64) -> Self {
        Self { folder, position: from, open: None }
    }

    /// Where the next piece starts.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The next piece before `end`, which the recorder must have passed: what is not on disk by
    /// then never will be.
    pub fn next(&mut self, end: u64) -> io::Result<Option<Piece>> {
        while self.position < end {
            if let Some(open) = &mut self.open {
                let data = open.take(self.position, end);
                if !data.is_empty() {
                    self.position += data.len() as u64;
                    return Ok(Some(Piece::Data(data)));
                }
                if open.read_more()? {
                    continue;
                }
            }
            let mut later = segments(&self.folder)?;
            later.retain(|segment| {
                self.open.as_ref().is_none_or(|open| segment.ordinal > open.ordinal)
            });
            let Some(segment) = later.iter().rfind(|segment| segment.sequence <= self.position)
            else {
                let resumes = later.first().map_or(end, |segment| segment.sequence.min(end));
                let gap = resumes - std::mem::replace(&mut self.position, resumes);
                return Ok(Some(Piece::Gap(gap)));
            };
            let (records, file) = segment.read(&self.folder)?;
            let (ordinal, sequence) = (segment.ordinal, segment.sequence);
            self.open = Some(Open { ordinal, records, offset: 0, sequence, file });
        }
        Ok(None)
    }
}
