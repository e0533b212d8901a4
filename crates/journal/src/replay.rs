//! Rebuilds a terminal from a segment.

use std::io;
use std::path::Path;

use lumbridge_screen::Size;
use lumbridge_terminal::{Event, Reply, Terminal};

use crate::Segment;
use crate::record::Record;

/// Small reads are played together, which lets the terminal skip what scrolls straight off.
const GATHERED_BYTES: usize = 120 * 1024;

pub struct Replayed {
    pub terminal: Terminal,
    /// The number of the last resize.
    pub resizes: u64,
    /// Every reply that the keeper may not have had.
    pub replies: Vec<Reply>,
    /// The segment is whole, so more can be added to it.
    pub intact: bool,
}

impl Replayed {
    pub fn blank(size: Size, sequence: u64, row: u64) -> Self {
        let terminal = Terminal::blank_at(size, sequence, row);
        Self { terminal, resizes: 0, replies: Vec::new(), intact: false }
    }

    /// Takes the first record, which should be a checkpoint.
    pub fn from_checkpoint(records: &mut &[u8]) -> Option<Self> {
        let Record::Checkpoint(checkpoint) = Record::decode(records)? else { return None };
        let terminal = Terminal::restore(checkpoint).ok()?;
        Some(Self { terminal, resizes: 0, replies: Vec::new(), intact: true })
    }

    fn is_at_start_of(&self, segment: &Segment) -> bool {
        (self.terminal.sequence(), self.terminal.top_row()) == (segment.sequence, segment.row)
    }

    /// Returns whether all of `records` was played.
    pub fn play(&mut self, mut records: &[u8], mut portion: impl Portion) -> bool {
        let mut gathered = Vec::new();
        loop {
            let record = Record::decode(&mut records);
            let bytes = if let Some(Record::Output(bytes)) = record { bytes } else { &[] };
            if !bytes.is_empty() && gathered.len() + bytes.len() <= GATHERED_BYTES {
                gathered.extend_from_slice(bytes);
                continue;
            }
            if !(self.feed(&gathered, &mut portion) && self.feed(bytes, &mut portion)) {
                return false;
            }
            gathered.clear();
            match record {
                Some(Record::Resize { number, size }) => {
                    self.resizes = number;
                    self.terminal.resize(size);
                }
                Some(Record::StartOver) => {
                    self.replies.clear();
                    self.terminal.start_over();
                }
                Some(Record::Reply { sequence, text }) => {
                    self.replies.push(Reply { sequence, text: text.to_owned() });
                }
                Some(_) => {}
                None => return records.is_empty(),
            }
        }
    }

    /// Returns false if `portion` stopped it. It is asked even if there is no output.
    fn feed(&mut self, mut output: &[u8], portion: &mut impl Portion) -> bool {
        while let Some(length) = portion(&self.terminal, output) {
            self.terminal.feed(&output[..length]);
            for event in self.terminal.take_events() {
                // Another release may have answered other queries, and nothing may be answered late.
                if let (Event::Reply(reply), true) = (event, self.terminal.is_same_revision()) {
                    self.replies.push(reply);
                }
            }
            output = &output[length..];
            if output.is_empty() {
                return true;
            }
        }
        false
    }
}

/// Says how much of some output to feed next, or nothing to stop.
pub trait Portion: FnMut(&Terminal, &[u8]) -> Option<usize> {}

impl<F: FnMut(&Terminal, &[u8]) -> Option<usize>> Portion for F {}

pub fn everything(_: &Terminal, output: &[u8]) -> Option<usize> {
    Some(output.len())
}

/// Plays the last of `segments`, as far as it can be read.
pub fn replay(folder: &Path, segments: &[Segment]) -> io::Result<Replayed> {
    replay_with(folder, segments, &mut Vec::new(), |_| {}, everything)
}

/// The same, after `prepare` has said what the terminal should keep. The records are read into
/// `buffer`.
pub fn replay_with(
    folder: &Path,
    segments: &[Segment],
    buffer: &mut Vec<u8>,
    prepare: impl FnOnce(&mut Terminal),
    portion: impl Portion,
) -> io::Result<Replayed> {
    let Some((segment, earlier)) = segments.split_last() else {
        return Ok(Replayed::blank(Size::DEFAULT, 0, 0));
    };
    (*buffer, _) = segment.read_reusing(folder, std::mem::take(buffer))?;
    let mut records = &buffer[..];
    let restored = Replayed::from_checkpoint(&mut records);
    let mut replayed = match restored.filter(|replayed| replayed.is_at_start_of(segment)) {
        Some(replayed) => replayed,
        None => stand_in(folder, segment, earlier.last())?,
    };
    prepare(&mut replayed.terminal);
    let whole = replayed.play(records, portion);
    replayed.intact &= whole && !segment.is_sealed() && replayed.terminal.is_same_revision();
    Ok(replayed)
}

/// With no checkpoint: where the segment before ended, if that is where this one starts.
fn stand_in(folder: &Path, segment: &Segment, before: Option<&Segment>) -> io::Result<Replayed> {
    let before = replay(folder, before.map(std::slice::from_ref).unwrap_or_default());
    let before = Replayed { intact: false, ..before? };
    if before.is_at_start_of(segment) {
        return Ok(before);
    }
    Ok(Replayed::blank(before.terminal.size(), segment.sequence, segment.row))
}
