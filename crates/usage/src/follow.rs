//! Follows a growing file of JSON lines by offset, and counts each thing in it once.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use crate::{Amount, Millis, Provenance, Tokens, claude, codex};

/// A longer line is skipped.
const MAX_LINE_BYTES: u64 = 16 * 1024 * 1024;
/// One round reads about this much, so that a long backlog is committed as it goes.
const ROUND_BYTES: u64 = 32 * 1024 * 1024;
const ROUND_READINGS: usize = 2000;
/// How much is compared, at the start and before the offset, to know the file again.
const PRINT_BYTES: u64 = 512;
/// No single response comes near this, so a line that claims more is damaged.
const MAX_RESPONSE_TOKENS: u64 = 100_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Claude,
    Codex,
}

impl Format {
    pub fn provenance(self) -> Provenance {
        match self {
            Self::Claude => Provenance::Transcript,
            Self::Codex => Provenance::SessionFile,
        }
    }
}

/// What one line says. No field could hold a word of the conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// The same wherever it is repeated: on the next line, in a fork or in a copy of the file.
    pub key: i64,
    pub at: Option<Millis>,
    pub thread: String,
    pub cwd: String,
    pub model: String,
    pub amount: Amount,
}

pub(crate) fn key(name: impl AsRef<[u8]>) -> i64 {
    i64::from_le_bytes(digest(&SHA256, name.as_ref()).as_ref().as_chunks().0[0])
}

/// How far a file has been read. It is committed with what was read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub offset: u64,
    print: i64,
    /// The offset is inside a line that is too long.
    skipping: bool,
    codex: codex::Context,
}

fn print(file: &mut (impl Read + Seek), offset: u64) -> io::Result<i64> {
    let (length, mut bytes) = (offset.min(PRINT_BYTES), Vec::new());
    for start in [0, offset - length] {
        file.seek(SeekFrom::Start(start))?;
        file.by_ref().take(length).read_to_end(&mut bytes)?;
    }
    Ok(key(bytes))
}

impl Place {
    /// Adds what the next whole lines say, and returns whether there are more. A file that was
    /// truncated or replaced is read again from its start, and its repeats keep their keys.
    pub fn read(
        &mut self,
        format: Format,
        mut file: impl Read + Seek,
        readings: &mut Vec<Reading>,
    ) -> io::Result<bool> {
        if self.offset > 0 && print(&mut file, self.offset)? != self.print {
            *self = Self::default();
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let (mut lines, mut line) = (BufReader::with_capacity(256 * 1024, &mut file), Vec::new());
        let (stop, enough) = (self.offset + ROUND_BYTES, readings.len() + ROUND_READINGS);
        let is_behind = loop {
            if self.offset >= stop || readings.len() >= enough {
                break true;
            }
            line.clear();
            let length = lines.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            let is_whole = line.ends_with(b"\n");
            if !is_whole && length < MAX_LINE_BYTES {
                break false;
            }
            self.offset += length;
            if !std::mem::replace(&mut self.skipping, !is_whole) && is_whole {
                match format {
                    Format::Claude => readings.extend(claude::transcript_line(&line)),
                    Format::Codex => readings.extend(self.codex.session_line(&line)),
                }
            }
        };
        self.print = print(&mut file, self.offset)?;
        Ok(is_behind)
    }
}

/// What has been counted under each key.
pub type Seen = HashMap<i64, Tokens>;

/// Keeps of each reading only what `seen` lacks, and adds that to it. A response's lines each
/// repeat its counts, and a later one may have more output.
pub fn count_once(mut reading: Reading, seen: &mut Seen) -> Option<Reading> {
    let Amount::Tokens(tokens) = &mut reading.amount else {
        return seen.insert(reading.key, Tokens::default()).is_none().then_some(reading);
    };
    if tokens.total() > MAX_RESPONSE_TOKENS {
        return None;
    }
    let counted = seen.entry(reading.key).or_default();
    *tokens = tokens.beyond(*counted);
    *counted = counted.plus(*tokens);
    (tokens.total() > 0).then_some(reading)
}
