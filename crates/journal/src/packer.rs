//! Turns a segment's records into the bytes of its chunk.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use zstd::bulk::Compressor;

use crate::Segment;
use crate::record::Record;
use crate::summary::Summary;

/// Fast enough to keep up with a flood; higher levels save little on terminal output.
const COMPRESSION_LEVEL: i32 = 1;

/// A few megabytes of working memory. Keeping it through a flood saves a fifth of the cost of
/// sealing, which would go on fresh pages.
#[derive(Default)]
pub struct Packer {
    records: Vec<u8>,
    text: String,
    chunk: Vec<u8>,
    compressor: Option<Compressor<'static>>,
}

impl Packer {
    pub(crate) fn pack(&mut self, segment: &Segment, folder: &Path) -> io::Result<&[u8]> {
        let Self { records, text, chunk, compressor } = self;
        records.clear();
        File::open(segment.path(folder))?.read_to_end(records)?;
        chunk.clear();
        if !is_known_to_have_no_rows(segment, folder, records) {
            chunk.extend(Summary::frame(records, text).unwrap_or_default());
        }
        let compressor = match compressor {
            Some(compressor) => compressor,
            None => compressor.insert(Compressor::new(COMPRESSION_LEVEL)?),
        };
        chunk.reserve(zstd::zstd_safe::compress_bound(records.len()));
        let (summary, mut end) = (chunk.len() as u64, Cursor::new(&mut *chunk));
        end.set_position(summary);
        compressor.compress_to_buffer(records, &mut end)?;
        Ok(chunk)
    }
}

/// A full-screen program scrolls nothing off, and the next segment's name shows it.
fn is_known_to_have_no_rows(segment: &Segment, folder: &Path, mut records: &[u8]) -> bool {
    let lengths = std::iter::from_fn(|| Record::decode(&mut records))
        .map(|record| if let Record::Output(bytes) = record { bytes.len() as u64 } else { 0 });
    let (ordinal, sequence) = (segment.ordinal + 1, segment.sequence + lengths.sum::<u64>());
    Segment { ordinal, sequence, ..segment.clone() }.path(folder).exists()
}
