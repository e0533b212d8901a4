//! The nearest match or prompt from a row, for a viewer that is scrolling.

use std::io;
use std::ops::ControlFlow;

use lumbridge_terminal::Transcript;

use crate::summary::Summary;
use crate::sweep::{MAX_LINE_BYTES, Quest};
use crate::{History, Pattern};

/// How far the line that the search starts in is followed the other way.
const MARGIN_ROWS: u64 = 256;

pub enum Target {
    Text(Pattern),
    Prompt,
}

struct Nearest<'a> {
    target: &'a Target,
    from: u64,
    backward: bool,
}

impl Nearest<'_> {
    /// The nearest of some rows or offsets, in order, on the wanted side of `from`.
    fn among<T: PartialOrd>(&self, mut all: impl Iterator<Item = T>, from: T) -> Option<T> {
        if self.backward {
            all.take_while(|at| *at < from).last()
        } else {
            all.find(|at| *at >= from)
        }
    }

    fn stop_at(&self, line: &Transcript) -> ControlFlow<Option<u64>> {
        stop_at(self.look(line, 0))
    }
}

fn stop_at(row: Option<u64>) -> ControlFlow<Option<u64>> {
    if row.is_some() { ControlFlow::Break(row) } else { ControlFlow::Continue(()) }
}

impl Quest for Nearest<'_> {
    type Found = Option<u64>;

    fn may_find(&self, summary: &Summary) -> bool {
        match self.target {
            Target::Text(pattern) => pattern.may_find(summary),
            Target::Prompt => summary.has_prompts,
        }
    }

    fn look(&self, transcript: &Transcript, start: usize) -> Option<u64> {
        match self.target {
            Target::Text(pattern) => self
                .among(pattern.starts(&transcript.text, start), transcript.offset_of(self.from))
                .map(|offset| transcript.row_at(offset)),
            Target::Prompt => self.among(transcript.prompts.iter().copied(), self.from),
        }
    }
}

impl History {
    /// The first row at or after `from` where the target starts, or going backward the last
    /// before it. Gives up as soon as `wanted` turns false.
    pub fn find(
        &self,
        target: &Target,
        from: u64,
        backward: bool,
        wanted: impl Fn() -> bool,
    ) -> io::Result<Option<u64>> {
        if matches!(target, Target::Prompt) && !self.has_prompts() {
            return Ok(None);
        }
        let (nearest, bounds) = (Nearest { target, from, backward }, self.bounds());
        let order: Vec<_> = if backward {
            self.parts_with(bounds.start..from.saturating_add(MARGIN_ROWS)).rev().collect()
        } else {
            self.parts_with(from.saturating_sub(MARGIN_ROWS)..bounds.end).collect()
        };
        // The part of a line that has been met so far.
        let mut line = Transcript::default();
        let swept = self.sweep(&order, &self.last_rows(), &nearest, |outline, inside| {
            if !wanted() {
                return ControlFlow::Break(None);
            }
            let ends = outline.has_line_end();
            let (mut near, far) = match (ends, backward) {
                (true, true) => (outline.tail, outline.head),
                _ => (outline.head, outline.tail),
            };
            if backward {
                std::mem::swap(&mut line, &mut near);
            }
            line.append(&near);
            if ends || line.text.len() > MAX_LINE_BYTES {
                nearest.stop_at(&std::mem::replace(&mut line, far))?;
                stop_at(inside)?;
            }
            ControlFlow::Continue(())
        })?;
        Ok(swept.break_value().unwrap_or_else(|| nearest.look(&line, 0)))
    }
}
