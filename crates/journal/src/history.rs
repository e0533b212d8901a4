//! A session's rows, by number or as text.

use std::io;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use lru::LruCache;
use lumbridge_screen::{Attributes, Row, Screen, Style};
use lumbridge_terminal::{Terminal, Transcript};

use crate::replay::{everything, replay_with};
use crate::summary::Summary;
use crate::{Segment, segments};

const CACHED_TAILS: NonZeroUsize = NonZeroUsize::new(4).unwrap();

/// While a page is read, playing can stop after each this much output.
const PORTION_BYTES: usize = 64 * 1024;

/// Stands where a damaged or unwritten segment's rows should be.
pub const MISSING: &str = "[history is missing here]";

/// What the last segment gives when it is played.
struct Tail {
    scrolled: Transcript,
    /// The rows between those and the screen.
    overflow: Vec<Row>,
    screen: Screen,
    hidden: Vec<Row>,
    marks_prompts: bool,
}

/// The tails played last, so that scrolling does not play one for each page.
pub struct HistoryCache(Mutex<LruCache<(PathBuf, u64), Arc<Tail>>>);

impl Default for HistoryCache {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(CACHED_TAILS)))
    }
}

impl HistoryCache {
    pub fn clear(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

/// Memory that one segment passes on to the next. Fresh pages would cost as much as decompression.
#[derive(Default)]
pub(crate) struct Spare {
    records: Vec<u8>,
    pub text: String,
}

/// A session's history as it stood when it was opened.
pub struct History {
    folder: PathBuf,
    segments: Vec<Segment>,
    tail: Arc<Tail>,
}

impl History {
    /// Give a cache to page through rows, and none to read them all once.
    pub fn open(folder: PathBuf, cache: Option<Arc<HistoryCache>>) -> io::Result<Self> {
        let segments = segments(&folder)?;
        let tail = play_tail(&folder, &segments, cache.as_deref())?;
        Ok(Self { folder, segments, tail })
    }

    pub fn screen(&self) -> &Screen {
        &self.tail.screen
    }

    pub(crate) fn has_prompts(&self) -> bool {
        self.tail.marks_prompts
    }

    /// The retained rows, the screen's included.
    pub fn bounds(&self) -> Range<u64> {
        let oldest = self.segments.get(self.first_numbered()).map_or(0, |segment| segment.row);
        oldest..self.screen().top_row + self.screen().rows.len() as u64
    }

    /// Row numbers fall only where a file's name is damaged. What came before is only text.
    fn first_numbered(&self) -> usize {
        self.segments.windows(2).rposition(|pair| pair[0].row > pair[1].row).map_or(0, |at| at + 1)
    }

    pub(crate) fn segment_count(&self) -> usize {
        self.segments.len()
    }

    /// The rows that the segment scrolled off when it was written.
    fn rows_of(&self, index: usize) -> Range<u64> {
        let next = self.segments.get(index + 1);
        self.segments[index].row..next.map_or(self.tail.scrolled.rows.end, |next| next.row)
    }

    /// The index of each segment that has rows, and one more for the rows after them all.
    pub(crate) fn parts(&self) -> impl DoubleEndedIterator<Item = usize> {
        let count = self.segments.len();
        (0..count).filter(|&index| !self.rows_of(index).is_empty()).chain([count])
    }

    /// The parts that have some of these rows.
    pub(crate) fn parts_with(&self, rows: Range<u64>) -> impl DoubleEndedIterator<Item = usize> {
        let first = self.first_numbered();
        self.parts().filter(move |&index| {
            if index == self.segments.len() {
                return rows.end > self.tail.scrolled.rows.end;
            }
            index >= first && !overlap(self.rows_of(index), &rows).is_empty()
        })
    }

    /// The rows in `range`, which must lie within `bounds`.
    pub fn rows(&self, range: Range<u64>) -> io::Result<Vec<Row>> {
        let mut rows = Vec::new();
        for index in self.parts_with(range.clone()) {
            if index < self.segments.len() {
                rows.extend(self.play_rows(index, overlap(self.rows_of(index), &range))?);
            } else {
                let numbered = (self.tail.scrolled.rows.end..).zip(self.unscrolled());
                rows.extend(numbered.filter(|row| range.contains(&row.0)).map(|row| row.1.clone()));
            }
        }
        Ok(rows)
    }

    /// Draws only the wanted rows of a segment, and stops after them.
    fn play_rows(&self, index: usize, wanted: Range<u64>) -> io::Result<Vec<Row>> {
        let prepare = |terminal: &mut Terminal| terminal.capture_rows(wanted.clone());
        let portion = |terminal: &Terminal, output: &[u8]| {
            (terminal.top_row() < wanted.end).then_some(output.len().min(PORTION_BYTES))
        };
        let mut terminal =
            replay_with(&self.folder, &self.segments[..=index], &mut Vec::new(), prepare, portion)?
                .terminal;
        let mut rows = terminal.take_history();
        // These are wanted only if what came next was not stored.
        let rest = terminal.overflow_rows().into_iter().chain([missing_row()]);
        rows.extend(rest.skip(wanted.start.saturating_sub(terminal.top_row()) as usize));
        rows.resize((wanted.end - wanted.start) as usize, Row::default());
        Ok(rows)
    }

    /// The text of the rows that the segment scrolled off.
    pub(crate) fn transcript(&self, index: usize, spare: &mut Spare) -> io::Result<Transcript> {
        if index + 1 == self.segments.len() {
            return Ok(self.tail.scrolled.clone());
        }
        let (segments, end) = (&self.segments[..=index], self.rows_of(index).end);
        let prepare =
            |terminal: &mut Terminal| terminal.capture_text_in(std::mem::take(&mut spare.text));
        let mut terminal =
            replay_with(&self.folder, segments, &mut spare.records, prepare, everything)?.terminal;
        let mut transcript = terminal.take_text();
        if transcript.rows.end < end {
            terminal
                .overflow_rows()
                .iter()
                .chain([&missing_row()])
                .for_each(|row| transcript.push(row));
        }
        transcript.split_off(transcript.offset_of(end));
        Ok(transcript)
    }

    /// A chunk's summary, if it has one that agrees with the chunks around it.
    pub(crate) fn summary(&self, index: usize) -> Option<Summary> {
        let chunk = self.segments.get(index).filter(|segment| segment.is_sealed())?;
        Summary::read(&chunk.path(&self.folder)).filter(|Summary { outline, .. }| {
            (outline.head.rows.start..outline.tail.rows.end) == self.rows_of(index)
        })
    }

    fn unscrolled(&self) -> impl Iterator<Item = &Row> {
        self.tail.overflow.iter().chain(self.screen().rows.iter().map(|row| &**row))
    }

    /// The rows after the last segment's, as a viewer has them.
    pub(crate) fn last_rows(&self) -> Transcript {
        let mut transcript = Transcript::starting_at(self.tail.scrolled.rows.end);
        self.unscrolled().for_each(|row| transcript.push(row));
        transcript
    }

    /// The same as `text` has them: with a screen that is covered, and without blank ends.
    pub(crate) fn last_lines(&self) -> Transcript {
        let mut text = join(&self.tail.overflow);
        for part in [join(&self.tail.hidden), self.screen().joined_text()] {
            let part = part.trim_end_matches('\n');
            text.extend((!part.is_empty()).then_some([part, "\n"]).into_iter().flatten());
        }
        Transcript { rows: 0..text.matches('\n').count() as u64, text, ..Transcript::default() }
    }

    /// Every retained line and then the screen, in pieces that may end in the middle of a line.
    pub fn text(&self) -> impl Iterator<Item = io::Result<String>> {
        let mut spare = Spare::default();
        self.parts().map(move |index| {
            let is_last = index == self.segments.len();
            Ok(if is_last { self.last_lines() } else { self.transcript(index, &mut spare)? }.text)
        })
    }
}

fn overlap(one: Range<u64>, other: &Range<u64>) -> Range<u64> {
    one.start.max(other.start)..one.end.min(other.end)
}

fn missing_row() -> Row {
    Row::styled(MISSING, &Style { attributes: Attributes::DIM, ..Style::default() })
}

fn join(rows: &[Row]) -> String {
    let mut text = String::new();
    rows.iter().for_each(|row| row.write_line(&mut text));
    text
}

fn play_tail(
    folder: &Path,
    segments: &[Segment],
    cache: Option<&HistoryCache>,
) -> io::Result<Arc<Tail>> {
    // The tail grows, so its length is part of what names it.
    let path = segments.last().map(|segment| segment.path(folder));
    let key = path.and_then(|path| Some((path.clone(), path.metadata().ok()?.len())));
    let entries = || cache.map(|cache| cache.0.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some(tail) = key.as_ref().and_then(|key| entries()?.get(key).cloned()) {
        return Ok(tail);
    }
    let mut terminal =
        replay_with(folder, segments, &mut Vec::new(), Terminal::capture_text, everything)?
            .terminal;
    let tail = Arc::new(Tail {
        scrolled: terminal.take_text(),
        overflow: terminal.overflow_rows(),
        screen: terminal.screen(),
        hidden: terminal.hidden_rows(),
        marks_prompts: terminal.marks_prompts(),
    });
    if let Some((key, mut entries)) = key.zip(entries()) {
        entries.put(key, tail.clone());
    }
    Ok(tail)
}
