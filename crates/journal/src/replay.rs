//! Rebuilds a terminal from a segment.

use std::io;
use std::path::Path;

use lumbridge_screen::Size;
use lumbridge_terminal::{Event, Reply, Terminal};

use crate::Segment;
use crate::record::Record;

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
}

/// Plays the last of `segments`, as far as it can be read.
pub fn replay(folder: &Path, segments: &[Segment], capture: bool) -> io::Result<Replayed> {
    let Some((segment, earlier)) = segments.split_last() else {
        return Ok(Replayed::blank(Size::DEFAULT, 0, 0));
    };
    let (bytes, _) = segment.read(folder)?;
    let mut rest = &bytes[..];
    let restored = match Record::decode(&mut rest) {
        Some(Record::Checkpoint(checkpoint)) => Terminal::restore(checkpoint).ok(),
        _ => None,
    };
    let mut replayed = match restored {
        Some(terminal) => Replayed { terminal, resizes: 0, replies: Vec::new(), intact: true },
        None => stand_in(folder, segment, earlier.last())?,
    };
    let terminal = &mut replayed.terminal;
    if capture {
        terminal.capture_history();
    }
    // Small reads are played together, which lets the terminal skip what scrolls straight off.
    let mut output = Vec::new();
    loop {
        let record = Record::decode(&mut rest);
        if let Some(Record::Output(bytes)) = record {
            output.extend_from_slice(bytes);
            continue;
        }
        terminal.feed(&std::mem::take(&mut output));
        // Another release may have answered other queries, and nothing may be answered late.
        let comparable = terminal.is_same_revision();
        replayed.replies.extend(
            terminal.take_events().into_iter().filter(|_| comparable).filter_map(
                |event| match event {
                    Event::Reply(reply) => Some(reply),
                    _ => None,
                },
            ),
        );
        match record {
            Some(Record::Resize { number, size }) => {
                replayed.resizes = number;
                terminal.resize(size);
            }
            Some(Record::StartOver) => {
                replayed.replies.clear();
                terminal.start_over();
            }
            Some(Record::Reply { sequence, text }) => {
                replayed.replies.push(Reply { sequence, text: text.to_owned() });
            }
            Some(_) => {}
            None => break,
        }
    }
    replayed.intact &= rest.is_empty() && !segment.is_sealed() && terminal.is_same_revision();
    Ok(replayed)
}

/// With no checkpoint: where the segment before ended, if that is where this one starts.
fn stand_in(folder: &Path, segment: &Segment, before: Option<&Segment>) -> io::Result<Replayed> {
    let before = replay(folder, before.map(std::slice::from_ref).unwrap_or_default(), false);
    let before = Replayed { intact: false, ..before? };
    let terminal = &before.terminal;
    if (terminal.sequence(), terminal.top_row()) == (segment.sequence, segment.row) {
        return Ok(before);
    }
    Ok(Replayed::blank(terminal.size(), segment.sequence, segment.row))
}
