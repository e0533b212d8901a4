//! What a search needs to know of a chunk in order to pass it by.
//!
//! A summary is a skippable frame at the front of the chunk, so any zstd decoder steps over it.
//! It holds nothing that the records do not, and a chunk that has none is simply played.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use lumbridge_terminal::{REVISION, Terminal, Transcript};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use crate::grams;
use crate::replay::Replayed;

/// The first of the numbers that zstd sets aside for such frames. Another format takes the next.
const MAGIC: [u8; 4] = 0x184d_2a50_u32.to_le_bytes();

/// A chunk that begins or ends in a line so long that it does not fit has no summary.
const MAX_BYTES: usize = 64 * 1024;

/// All sessions' chunks are sealed on one thread, so one that takes longer to play has no summary.
const PATIENCE: Duration = Duration::from_millis(250);
const SLICE_CELLS: usize = 16_000_000;

/// The edges of a segment's text, whose lines may go on in its neighbours.
#[derive(Debug, Serialize, Deserialize)]
pub struct Outline {
    /// Through the first line end, or all of the text if it has none.
    pub head: Transcript,
    /// How many whole lines come next.
    pub lines: u64,
    /// What follows the last line end.
    pub tail: Transcript,
}

impl Outline {
    /// Leaves the head and the whole lines in `transcript`.
    pub fn cut_from(transcript: &mut Transcript) -> Self {
        let (head, text) = (transcript.first_line(), &transcript.text);
        let tail = transcript.split_off(text.rfind('\n').map_or(text.len(), |at| at + 1));
        let ends = transcript.row_count() - transcript.wraps.len() as u64;
        Self { head, lines: ends.saturating_sub(1), tail }
    }

    pub fn has_line_end(&self) -> bool {
        self.head.text.ends_with('\n')
    }
}

#[derive(Serialize, Deserialize)]
pub struct Summary {
    revision: u32,
    pub outline: Outline,
    pub has_prompts: bool,
    #[serde(skip)]
    pub filter: Vec<u8>,
}

impl Summary {
    /// The frame that goes before these records in their chunk. `spare` lends its memory.
    pub fn frame(mut records: &[u8], spare: &mut String) -> Option<Vec<u8>> {
        let spent =
            || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
        let deadline = spent() + PATIENCE;
        let mut replayed = Replayed::from_checkpoint(&mut records)?;
        replayed.terminal.capture_text_in(std::mem::take(spare));
        let portion = |terminal: &Terminal, bytes: &[u8]| {
            (spent() < deadline).then(|| terminal.affordable(bytes, SLICE_CELLS))
        };
        replayed.play(records, portion).then_some(())?;

        let mut transcript = replayed.terminal.take_text();
        let (filter, has_prompts) =
            (grams::filter(&transcript.text), !transcript.prompts.is_empty());
        let outline = Outline::cut_from(&mut transcript);
        *spare = transcript.text;
        let summary = Self { revision: REVISION, outline, has_prompts, filter };
        let body = [&serde_json::to_vec(&summary).ok()?, &b"\n"[..], &summary.filter].concat();
        let numbers = [body.len() as u32 + 4, crc32fast::hash(&body)].map(u32::to_le_bytes);
        (body.len() + 4 <= MAX_BYTES).then(|| [&MAGIC, numbers.as_flattened(), &body].concat())
    }

    /// Nothing if it is absent or damaged, or was made by an emulator that gave other rows.
    pub fn read(chunk: &Path) -> Option<Self> {
        let (mut file, mut header) = (File::open(chunk).ok()?, [0; 8]);
        file.read_exact(&mut header).ok()?;
        let mut payload = vec![0; payload_length(&header).filter(|&length| length <= MAX_BYTES)?];
        file.read_exact(&mut payload).ok()?;
        let body = checked_body(&payload)?;
        let (json, filter) = body.split_at(memchr::memchr(b'\n', body)? + 1);
        let summary = Self { filter: filter.to_vec(), ..serde_json::from_slice(json).ok()? };
        (summary.revision == REVISION).then_some(summary)
    }

    /// Whether the chunk has one that fails its checksum.
    pub fn is_damaged(chunk: &[u8]) -> bool {
        let payload = payload_length(chunk).and_then(|length| chunk[8..].get(..length));
        payload.is_some_and(|payload| checked_body(payload).is_none())
    }

    /// What comes after the summary, if the chunk has one.
    pub fn skip(chunk: &[u8]) -> &[u8] {
        payload_length(chunk).and_then(|length| chunk[8..].get(length..)).unwrap_or(chunk)
    }
}

fn checked_body(payload: &[u8]) -> Option<&[u8]> {
    let (checksum, body) = payload.split_first_chunk()?;
    (crc32fast::hash(body) == u32::from_le_bytes(*checksum)).then_some(body)
}

fn payload_length(chunk: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*chunk.strip_prefix(&MAGIC)?.first_chunk()?) as usize)
}
