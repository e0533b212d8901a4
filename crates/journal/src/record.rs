//! The records in a segment: length, CRC-32 of the rest, kind and payload. Numbers are little-endian.

use lumbridge_screen::Size;

pub const HEADER_BYTES: usize = 8;

const CHECKPOINT: u8 = 1;
const OUTPUT: u8 = 2;
const RESIZE: u8 = 3;
const START_OVER: u8 = 4;
const REPLY: u8 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record<'a> {
    Checkpoint(&'a [u8]),
    Output(&'a [u8]),
    /// Resizes are numbered, so that one is not applied again after a crash.
    Resize {
        number: u64,
        size: Size,
    },
    /// A new run of the session begins.
    StartOver,
    /// A reply that the keeper had not acknowledged when the checkpoint was taken.
    Reply {
        sequence: u64,
        text: &'a str,
    },
    /// From a later release.
    Unknown,
}

impl<'a> Record<'a> {
    pub fn encode(self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([0; HEADER_BYTES]);
        let mut put = |kind: u8, parts: &[&[u8]]| {
            out.push(kind);
            parts.iter().for_each(|part| out.extend_from_slice(part));
        };
        match self {
            Self::Checkpoint(bytes) => put(CHECKPOINT, &[bytes]),
            Self::Output(bytes) => put(OUTPUT, &[bytes]),
            Self::Resize { number, size } => {
                let (columns, rows): (u32, u32) = size.into();
                put(RESIZE, &[&number.to_le_bytes(), &columns.to_le_bytes(), &rows.to_le_bytes()]);
            }
            Self::StartOver => put(START_OVER, &[]),
            Self::Reply { sequence, text } => {
                put(REPLY, &[&sequence.to_le_bytes(), text.as_bytes()])
            }
            Self::Unknown => put(0, &[]),
        }
        let (header, body) = out[start..].split_at_mut(HEADER_BYTES);
        header[..4].copy_from_slice(&(body.len() as u32).to_le_bytes());
        header[4..].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
    }

    /// Takes a record from the front of `bytes`, unless it is cut short or damaged.
    pub fn decode(bytes: &mut &'a [u8]) -> Option<Self> {
        let (length, rest) = bytes.split_first_chunk()?;
        let (checksum, rest) = rest.split_first_chunk()?;
        let (body, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        if crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
            return None;
        }
        let (&kind, payload) = body.split_first()?;
        let record = match kind {
            CHECKPOINT => Self::Checkpoint(payload),
            OUTPUT => Self::Output(payload),
            RESIZE => {
                let (number, size) = payload.split_first_chunk()?;
                let [columns, rows, ..] = size.as_chunks().0 else { return None };
                let size = Size::nearest(u32::from_le_bytes(*columns), u32::from_le_bytes(*rows));
                Self::Resize { number: u64::from_le_bytes(*number), size }
            }
            START_OVER => Self::StartOver,
            REPLY => {
                let (sequence, text) = payload.split_first_chunk()?;
                Self::Reply {
                    sequence: u64::from_le_bytes(*sequence),
                    text: str::from_utf8(text).ok()?,
                }
            }
            _ => Self::Unknown,
        };
        *bytes = rest;
        Some(record)
    }
}
