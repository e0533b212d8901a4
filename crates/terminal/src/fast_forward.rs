//! Skips drawing text that would scroll off the screen in the same read.
//!
//! Text, tabs, colours and line ends that are written at the bottom of the screen only ever add
//! rows, so it is enough to measure them. The screen's rows go to history first, then the skipped
//! ones. The last screenful is drawn as usual, and the rows that it pushes off are not recorded a
//! second time. The screen, the history and every later checkpoint are exactly what full emulation
//! gives.

use std::collections::BTreeSet;

use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::Cell;

use crate::emulator::capture::Capture;
use crate::emulator::{Emulator, MAX_COMBINING_MARKS};
use crate::lexer::{self, Csi};
use crate::parser::Parser;
use crate::{Transcript, cells};

#[derive(Default)]
pub struct Outcome {
    pub skipped: usize,
    /// Trying again before this offset would find the same rows.
    pub examined: usize,
}

/// A point in the input, and what is needed to draw from there.
#[derive(Clone, Copy, Default)]
struct Place {
    offset: usize,
    /// Where the pen was last reset. Earlier colours do not matter.
    reset: usize,
    last_character: Option<char>,
}

/// Where the text of skipped rows goes.
trait Sink {
    fn text(&mut self, _: &str) {}
    fn character(&mut self, _: char) {}
    fn end_row(&mut self, _wrapped: bool) {}
    fn length(&self) -> usize {
        0
    }
}

impl Sink for () {}

impl Sink for Transcript {
    #[inline(always)]
    fn text(&mut self, text: &str) {
        self.text.push_str(text);
    }

    #[inline(always)]
    fn character(&mut self, character: char) {
        self.text.push(character);
    }

    #[inline(always)]
    fn end_row(&mut self, wrapped: bool) {
        Transcript::end_row(self, wrapped);
    }

    fn length(&self) -> usize {
        self.text.len()
    }
}

/// Follows the cursor along the bottom row.
#[derive(Clone, Copy)]
struct Walk<'a> {
    input: &'a [u8],
    columns: usize,
    tab_stops: &'a BTreeSet<usize>,
    place: Place,
    /// One past the last when the next character wraps.
    column: usize,
}

impl Walk<'_> {
    /// Goes on to the next scroll. Returns false at a token that has to be drawn.
    #[inline(always)]
    fn row(&mut self, sink: &mut impl Sink) -> bool {
        let (mut column, place) = (std::mem::take(&mut self.column), &mut self.place);
        // Those on the cell before the cursor, if it was passed on this walk.
        let mut marks = None;
        let wrapped = loop {
            let rest = &self.input[place.offset..];
            place.offset += match *rest {
                [0x20..=0x7e, ..] if column == self.columns => break true,
                [0x20..=0x7e, ..] => {
                    let run = lexer::printable(rest, self.columns - column);
                    sink.text(run);
                    (column, marks) = (column + run.len(), Some(0));
                    place.last_character = Some(rest[run.len() - 1].into());
                    run.len()
                }
                [b'\r', b'\n', ..] | [b'\r', b'\r', b'\n', ..] => {
                    place.offset += 2 + usize::from(rest[1] == b'\r');
                    break false;
                }
                [0x1b, ..] => match lexer::numeric_csi(rest) {
                    Some((length, b'm')) => {
                        if matches!(rest[2..length], [b'm'] | [b'0', b'm'] | [b'0', b'0', b'm']) {
                            place.reset = place.offset;
                        }
                        length
                    }
                    // The rest of the row is blank already.
                    Some((length, b'K')) if matches!(rest[2..length - 1], [] | [b'0']) => length,
                    _ => return false,
                },
                [0x80..=0xff, ..] => {
                    let Some((character, width)) = lexer::character(rest) else { return false };
                    if column + width > self.columns {
                        break true;
                    }
                    if width > 0 {
                        (column, marks) = (column + width, Some(0));
                        place.last_character = Some(character);
                    } else if let Some(count @ ..MAX_COMBINING_MARKS) = marks
                        && !lumbridge_core::text::is_unsafe(character)
                    {
                        marks = Some(count + 1);
                    } else {
                        return false;
                    }
                    sink.character(character);
                    character.len_utf8()
                }
                [b'\t', ..] => {
                    if column + 1 < self.columns {
                        let stop = self.tab_stops.range(column + 1..self.columns).next();
                        let stop = stop.copied().unwrap_or(self.columns - 1);
                        (column..stop).for_each(|_| sink.character(' '));
                        (column, marks) = (stop, Some(0));
                    }
                    1
                }
                _ => return false,
            };
        };
        sink.end_row(wrapped);
        true
    }

    /// Walks at most `most` rows. Returns how many it could, less the `kept` that will be on the
    /// screen, and the place and the sink's length where those begin.
    fn all_but(&mut self, kept: usize, most: u64, sink: &mut impl Sink) -> (u64, Place, usize) {
        // The last `kept + 1` scrolls, in a ring whose oldest is at `slot`.
        let (mut recent, mut slot, mut rows) = (vec![(Place::default(), 0); kept + 1], 0, 0);
        while rows < most && self.row(sink) {
            recent[slot] = (self.place, sink.length());
            slot = if slot == kept { 0 } else { slot + 1 };
            rows += 1;
        }
        let (place, length) = recent[slot];
        (rows - kept as u64, place, length)
    }
}

/// Whether the cursor is on the bottom row with nothing after it, and scrolling makes history.
fn is_possible(emulator: &Emulator) -> bool {
    let (rows, state, (row, column)) = (emulator.size().rows(), &emulator.state, emulator.cursor());
    let is_blank = |cell: &Cell| cell.c == ' ' && cell.flags.is_empty() && cell.extra.is_none();
    row == rows - 1
        && state.scroll_region == (0..rows)
        && emulator.hidden_grid().is_none()
        && emulator.stale_rows == 0
        && !(state.overflowing || emulator.grid().cursor.input_needs_wrap)
        && emulator.prints_plainly()
        && cells::line(emulator.grid(), row)[column..].iter().all(is_blank)
}

/// Cheap enough to try after every scroll.
pub fn skip(emulator: &mut Emulator, input: &[u8], parser: &mut Parser) -> Outcome {
    let (above, column) = (emulator.size().rows() - 1, emulator.cursor().1);
    let most = emulator.capture.unwanted_from(emulator.state.top_row);
    if input.len() <= above || most <= above as u64 || !is_possible(emulator) {
        return Outcome::default();
    }
    let (columns, tab_stops) = (emulator.size().columns(), &emulator.state.tab_stops);
    let mut trial = Walk { input, columns, tab_stops, place: Place::default(), column };
    if !(0..=above).all(|_| trial.row(&mut ())) {
        return Outcome { skipped: 0, examined: trial.place.offset };
    }

    emulator.retire_rows(above);
    let mut capture = std::mem::replace(&mut emulator.capture, Capture::Nothing);
    let tab_stops = &emulator.state.tab_stops;
    let mut walk = Walk { input, columns, tab_stops, place: Place::default(), column };
    let (rows, resume, _) = if let Capture::Text(transcript) = &mut capture {
        cells::transcribe(&cells::line(emulator.grid(), above)[..column], transcript);
        let (rows, resume, length) = walk.all_but(above, most, transcript);
        transcript.text.truncate(length);
        transcript.wraps.truncate(transcript.wraps.partition_point(|&wrap| wrap <= length));
        transcript.rows.end -= above as u64;
        (rows, resume, length)
    } else {
        walk.all_but(above, most, &mut ())
    };
    let examined = walk.place.offset;
    (emulator.capture, emulator.stale_rows) = (capture, above);
    emulator.state.top_row += rows;
    emulator.state.last_character = resume.last_character.or(emulator.state.last_character);
    apply_colors(emulator, &input[resume.reset..resume.offset], parser);

    // As the last skipped scroll would have left it.
    let (pen, grid) = (emulator.pen().clone(), emulator.grid_mut());
    grid[Line(above as i32)].reset(&pen);
    grid.cursor.point.column = Column(0);
    Outcome { skipped: resume.offset, examined }
}

fn apply_colors(emulator: &mut Emulator, skipped: &[u8], parser: &mut Parser) {
    for rest in memchr::memchr_iter(0x1b, skipped).map(|at| &skipped[at..]) {
        if !Csi::read(rest).is_some_and(|csi| csi.action != b'm' || emulator.common_sequence(&csi))
            && let Some((length, b'm')) = lexer::numeric_csi(rest)
        {
            parser.advance(emulator, &rest[..length]);
        }
    }
}
