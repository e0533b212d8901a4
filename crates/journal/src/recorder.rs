//! Writes what a session's terminal is fed, and then feeds it.

use std::collections::VecDeque;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lumbridge_screen::{Rgb, Screen, Size};
use lumbridge_terminal::{Event, Reply, Terminal};

use crate::record::Record;
use crate::replay::{Replayed, replay};
use crate::{Segment, segments};

/// These bound the work of recovering a session and of reading one page of its history.
const SEGMENT_BYTES: u64 = 1024 * 1024;
const SEGMENT_ROWS: u64 = 50_000;
const SEGMENT_CELLS: u64 = 16_000_000;

/// Beyond this the program is not reading its replies, and the oldest are dropped.
const MAX_UNDELIVERED_REPLIES: usize = 100_000;

/// By then the system has written back by itself what an earlier runtime left unsynced.
const WRITTEN_BACK: Duration = Duration::from_secs(90);

struct Tail {
    segment: Segment,
    /// Nothing once a write has failed, or if the file was found damaged.
    file: Option<Arc<File>>,
    bytes: u64,
}

/// Writes that have reached the system but perhaps not the disk.
pub struct Unsynced {
    file: Arc<File>,
    /// Set if the file is new.
    folder: Option<PathBuf>,
    /// Segments that have ended since the last sync. Sealing syncs them too, but may be far behind.
    pub(crate) earlier: Vec<PathBuf>,
}

impl Unsynced {
    pub fn sync(self) -> io::Result<()> {
        for path in self.earlier {
            match File::open(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                file => file?.sync_data()?,
            }
        }
        self.file.sync_data()?;
        self.folder.map_or(Ok(()), |folder| File::open(folder)?.sync_all())
    }
}

/// A terminal and its journal. When the disk fails the terminal goes on, and the journal resumes
/// later with a new segment; the distance from the last one's end is the recorded gap.
pub struct Recorder {
    folder: PathBuf,
    terminal: Terminal,
    tail: Option<Tail>,
    resizes: u64,
    undelivered: VecDeque<Reply>,
    finished: Vec<Segment>,
    unsynced: Option<Unsynced>,
    failure: Option<io::Error>,
}

impl Recorder {
    /// Starts a new session's journal in a folder that exists.
    pub fn create(folder: PathBuf, size: Size) -> io::Result<Self> {
        let mut recorder = Self::blank(folder, size);
        recorder.roll().map(|()| recorder)
    }

    /// For a folder that cannot be read. It writes after whatever is there, once it can.
    pub fn blank(folder: PathBuf, size: Size) -> Self {
        Self::new(folder, Replayed::blank(size, 0, 0), None)
    }

    /// Rebuilds the terminal from the last checkpoint and what follows it. Writes nothing.
    pub fn recover(folder: PathBuf) -> io::Result<Self> {
        let mut segments = segments(&folder)?;
        let replayed = replay(&folder, &segments)?;
        let tail = segments.pop().map(|segment| {
            let open = || OpenOptions::new().append(true).open(segment.path(&folder)).ok();
            let file = replayed.intact.then(open).flatten();
            let bytes =
                file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |data| data.len());
            Tail { segment, file: file.map(Arc::new), bytes }
        });
        let unsynced = tail.as_ref().and_then(|tail| {
            let file = tail.file.clone()?;
            let age = file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
            let earlier = segments.iter().filter(|segment| !segment.is_sealed());
            let earlier = earlier.map(|segment| segment.path(&folder)).collect();
            (age < WRITTEN_BACK).then(|| Unsynced { file, folder: Some(folder.clone()), earlier })
        });
        Ok(Self { unsynced, ..Self::new(folder, replayed, tail) })
    }

    fn new(folder: PathBuf, replayed: Replayed, tail: Option<Tail>) -> Self {
        Self {
            folder,
            terminal: replayed.terminal,
            tail,
            resizes: replayed.resizes,
            undelivered: replayed.replies.into(),
            finished: Vec::new(),
            unsynced: None,
            failure: None,
        }
    }

    /// Returns the events other than replies, which wait in `replies_after`.
    pub fn output(&mut self, bytes: &[u8]) -> Vec<Event> {
        self.append(Record::Output(bytes));
        self.feed(bytes)
    }

    /// As `output`, but if it cannot be stored for a reason that is `worth_waiting` for, the output
    /// is not taken. It leaves no gap, and must be offered again.
    pub fn offer(
        &mut self,
        bytes: &[u8],
        worth_waiting: impl FnOnce(&io::Error) -> bool,
    ) -> Option<Vec<Event>> {
        self.append(Record::Output(bytes));
        (!self.failure.as_ref().is_some_and(worth_waiting)).then(|| self.feed(bytes))
    }

    fn feed(&mut self, bytes: &[u8]) -> Vec<Event> {
        self.terminal.feed(bytes);
        let mut others = Vec::new();
        for event in self.terminal.take_events() {
            match event {
                Event::Reply(reply) => self.undelivered.push_back(reply),
                other => others.push(other),
            }
        }
        self.undelivered.drain(..self.undelivered.len().saturating_sub(MAX_UNDELIVERED_REPLIES));
        others
    }

    /// Ignores a resize that it has already recorded.
    pub fn resize(&mut self, number: u64, size: Size) {
        if number > self.resizes {
            self.append(Record::Resize { number, size });
            self.resizes = number;
            self.terminal.resize(size);
        }
    }

    /// Readies the terminal for the session's next run.
    pub fn start_over(&mut self) {
        self.append(Record::StartOver);
        self.undelivered.clear();
        self.terminal.start_over();
    }

    /// Steps over output and resizes that are gone from both the keeper and the disk.
    pub fn skip_to(&mut self, sequence: u64, resizes: u64) {
        self.resizes = resizes;
        // A row that no segment has is shown as missing history.
        if sequence > self.terminal.sequence() && self.terminal.overflow_rows().is_empty() {
            self.terminal.skip_to_row(self.terminal.top_row() + 1);
        }
        self.terminal.skip_to(sequence);
        self.end_segment();
    }

    /// Records where the stream ends, if a failure has kept that from the disk.
    pub fn catch_up(&mut self) {
        if self.failure.is_some() {
            self.end_segment();
        }
    }

    fn end_segment(&mut self) {
        self.tail.iter_mut().for_each(|tail| tail.file = None);
        self.failure = self.roll().err();
    }

    fn append(&mut self, record: Record<'_>) {
        self.failure = self.try_append(record).err();
        if self.failure.is_some() {
            self.tail.iter_mut().for_each(|tail| tail.file = None);
        }
    }

    fn try_append(&mut self, record: Record<'_>) -> io::Result<()> {
        let has_room = |tail: &Tail| {
            let rows = self.terminal.top_row().saturating_sub(tail.segment.row);
            let cells = rows * self.terminal.size().columns() as u64;
            tail.file.is_some()
                && tail.bytes < SEGMENT_BYTES
                && rows < SEGMENT_ROWS
                && cells < SEGMENT_CELLS
        };
        if !self.tail.as_ref().is_some_and(has_room) {
            self.roll()?;
        }
        if let Some(Tail { file: Some(file), bytes, .. }) = &mut self.tail {
            let mut encoded = Vec::new();
            record.encode(&mut encoded);
            file.write_all(&encoded)?;
            *bytes += encoded.len() as u64;
            self.unsynced.get_or_insert_with(|| Unsynced {
                file: file.clone(),
                folder: None,
                earlier: Vec::new(),
            });
        }
        Ok(())
    }

    /// Starts a segment with a checkpoint of the terminal as it is now.
    fn roll(&mut self) -> io::Result<()> {
        let last = match &self.tail {
            Some(tail) => Some(tail.segment.ordinal),
            None => self.follow_what_is_there()?,
        };
        let segment = Segment {
            ordinal: last.map_or(0, |last| last + 1),
            sequence: self.terminal.sequence(),
            row: self.terminal.top_row(),
            hash: None,
        };
        let mut header = Vec::new();
        Record::Checkpoint(&self.terminal.checkpoint()).encode(&mut header);
        Record::Resize { number: self.resizes, size: self.terminal.size() }.encode(&mut header);
        for reply in &self.undelivered {
            Record::Reply { sequence: reply.sequence, text: &reply.text }.encode(&mut header);
        }
        let path = segment.path(&self.folder);
        let mut file = File::create(&path)?;
        if let Err(error) = file.write_all(&header) {
            let _ = fs::remove_file(path);
            return Err(error);
        }
        let file = Arc::new(file);
        let earlier = self.unsynced.take().map_or(Vec::new(), |mut owed| {
            owed.earlier.extend(self.tail.as_ref().map(|tail| tail.segment.path(&self.folder)));
            owed.earlier
        });
        let folder = Some(self.folder.clone());
        self.unsynced = Some(Unsynced { file: file.clone(), folder, earlier });
        let previous = self.tail.replace(Tail { segment, file: Some(file), bytes: 0 });
        self.finished
            .extend(previous.map(|tail| tail.segment).filter(|segment| !segment.is_sealed()));
        Ok(())
    }

    /// Numbers rows on from a folder that could not be read before. Returns its last ordinal.
    fn follow_what_is_there(&mut self) -> io::Result<Option<u64>> {
        let segments = segments(&self.folder)?;
        let Some(last) = segments.last() else { return Ok(None) };
        let before = replay(&self.folder, &segments)?.terminal;
        // With one more row, for the note that something is missing.
        self.terminal.skip_to_row(before.top_row() + before.overflow_rows().len() as u64 + 1);
        Ok(Some(last.ordinal))
    }

    /// The replies to queries that ended after `sequence`, in order.
    pub fn replies_after(&self, sequence: u64) -> impl Iterator<Item = &Reply> {
        self.undelivered
            .range(self.undelivered.partition_point(|reply| reply.sequence <= sequence)..)
    }

    /// The keeper has the replies up to `sequence`.
    pub fn acknowledge_replies(&mut self, sequence: u64) {
        while self.undelivered.pop_front_if(|reply| reply.sequence <= sequence).is_some() {}
        self.undelivered.shrink_to(self.undelivered.len().max(16) * 2);
    }

    /// Segments that are ready to be sealed, which also syncs them.
    pub fn take_finished(&mut self) -> Vec<Segment> {
        std::mem::take(&mut self.finished)
    }

    pub fn take_unsynced(&mut self) -> Option<Unsynced> {
        self.unsynced.take()
    }

    /// Why the last write failed, if it did.
    pub fn failure(&self) -> Option<&io::Error> {
        self.failure.as_ref()
    }

    /// The number of the last resize.
    pub fn resizes(&self) -> u64 {
        self.resizes
    }

    pub fn terminal(&self) -> &Terminal {
        &self.terminal
    }

    pub fn screen(&mut self) -> Screen {
        self.terminal.screen()
    }

    pub fn set_default_colors(&mut self, colors: (Rgb, Rgb)) {
        self.terminal.set_default_colors(colors);
    }
}
