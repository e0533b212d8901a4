//! A session's rows, by number or as text.

use std::io;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use lru::LruCache;
use lumbridge_screen::{Attributes, Row, Screen, Style};

use crate::replay::replay;
use crate::{Segment, segments};

const CACHED_SEGMENTS: NonZeroUsize = NonZeroUsize::new(4).unwrap();

/// Stands where a damaged or unwritten segment's rows should be.
const MISSING: &str = "[history is missing here]";

/// What a segment gives when it is played.
struct Played {
    scrolled: Vec<Row>,
    screen: Screen,
    hidden: Vec<Row>,
    marks_prompts: bool,
}

/// The segments played last, so that scrolling does not play one for each page.
pub struct HistoryCache(Mutex<LruCache<(PathBuf, u64), Arc<Played>>>);

impl Default for HistoryCache {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(CACHED_SEGMENTS)))
    }
}

impl HistoryCache {
    pub fn clear(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

/// A session's history as it stood when it was opened.
pub struct History {
    folder: PathBuf,
    segments: Vec<Segment>,
    tail: Arc<Played>,
    cache: Option<Arc<HistoryCache>>,
}

impl History {
    /// Give a cache to page through rows, and none to read them all once.
    pub fn open(folder: PathBuf, cache: Option<Arc<HistoryCache>>) -> io::Result<Self> {
        let segments = segments(&folder)?;
        let tail = play(&folder, &segments, cache.as_deref())?;
        Ok(Self { folder, segments, tail, cache })
    }

    pub fn screen(&self) -> &Screen {
        &self.tail.screen
    }

    pub(crate) fn has_prompts(&self) -> bool {
        self.tail.marks_prompts
    }

    /// The retained rows, the screen's included.
    pub fn bounds(&self) -> Range<u64> {
        let oldest = self.segments.first().map_or(0, |segment| segment.row);
        oldest..self.screen().top_row + self.screen().rows.len() as u64
    }

    /// How many rows the segment scrolled off when it was written.
    fn row_count(&self, index: usize) -> u64 {
        let end = self.segments.get(index + 1).map_or(self.screen().top_row, |next| next.row);
        end.saturating_sub(self.segments[index].row)
    }

    fn played(&self, index: usize) -> io::Result<Arc<Played>> {
        if index + 1 == self.segments.len() {
            return Ok(self.tail.clone());
        }
        play(&self.folder, &self.segments[..=index], self.cache.as_deref())
    }

    /// The rows in `range`, which must lie within `bounds`.
    pub fn rows(&self, range: Range<u64>) -> io::Result<Vec<Row>> {
        let mut rows = Vec::new();
        let mut next = range.start;
        let top_row = self.screen().top_row;
        while next < range.end.min(top_row) {
            let Some(index) = self.segments.iter().rposition(|segment| segment.row <= next) else {
                break;
            };
            let (first, played) = (self.segments[index].row, self.played(index)?);
            let end = (first + self.row_count(index)).min(range.end).max(next + 1);
            rows.extend((next - first..end - first).map(
                |at| match played.scrolled.get(at as usize) {
                    Some(row) => row.clone(),
                    None if at as usize == played.scrolled.len() => missing_row(),
                    None => Row::default(),
                },
            ));
            next = end;
        }
        let on_screen = (next.max(top_row)..range.end).map(|row| (row - top_row) as usize);
        rows.extend(
            on_screen.filter_map(|at| self.screen().rows.get(at)).map(|row| (**row).clone()),
        );
        Ok(rows)
    }

    /// Every retained line and then the screen, in pieces that may end in the middle of a line.
    pub fn text(&self) -> impl Iterator<Item = io::Result<String>> {
        let scrolling = (0..self.segments.len()).filter(|&index| self.row_count(index) > 0);
        let scrolled = scrolling.map(|index| {
            let (played, count) = (self.played(index)?, self.row_count(index) as usize);
            let missing = (played.scrolled.len() < count).then(missing_row);
            Ok(join(played.scrolled.iter().take(count).chain(&missing)))
        });
        scrolled.chain(std::iter::once_with(|| {
            let mut text = String::new();
            for part in [join(self.tail.hidden.iter()), self.screen().joined_text()] {
                let part = part.trim_end_matches('\n');
                text.extend((!part.is_empty()).then_some([part, "\n"]).into_iter().flatten());
            }
            Ok(text)
        }))
    }
}

fn missing_row() -> Row {
    Row::styled(MISSING, &Style { attributes: Attributes::DIM, ..Style::default() })
}

fn join<'a>(rows: impl Iterator<Item = &'a Row>) -> String {
    let mut text = String::new();
    rows.for_each(|row| row.write_line(&mut text));
    text
}

/// Plays the last of `segments`.
fn play(
    folder: &std::path::Path,
    segments: &[Segment],
    cache: Option<&HistoryCache>,
) -> io::Result<Arc<Played>> {
    // The tail grows, so its length is part of what names it.
    let path = segments.last().map(|segment| segment.path(folder));
    let key = path.and_then(|path| Some((path.clone(), path.metadata().ok()?.len())));
    let entries = || cache.map(|cache| cache.0.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some(played) = key.as_ref().and_then(|key| entries()?.get(key).cloned()) {
        return Ok(played);
    }
    let mut terminal = replay(folder, segments, true)?.terminal;
    let (mut scrolled, hidden) = (terminal.take_history(), terminal.hidden_rows());
    // Only the tail's are ever read: the next segment begins with the others'.
    scrolled.append(&mut terminal.overflow_rows());
    let marks_prompts = terminal.marks_prompts();
    let played = Arc::new(Played { scrolled, hidden, marks_prompts, screen: terminal.screen() });
    if let Some((key, mut entries)) = key.zip(entries()) {
        entries.put(key, played.clone());
    }
    Ok(played)
}
