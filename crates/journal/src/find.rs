//! The nearest match or prompt from a row, for a viewer that is scrolling.

use std::io;
use std::ops::Range;

use crate::{History, Pattern};

const WINDOW_ROWS: u64 = 4096;

/// How far a wrapped line is followed out of a window.
const MARGIN_ROWS: u64 = 256;

pub enum Target {
    Text(Pattern),
    Prompt,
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
        let bounds = self.bounds();
        let from = from.max(bounds.start).min(bounds.end);
        let mut rest = if backward { bounds.start..from } else { from..bounds.end };
        while !rest.is_empty() && wanted() {
            let length = (rest.end - rest.start).min(WINDOW_ROWS);
            let (window, found);
            if backward {
                (rest, window) = (rest.start..rest.end - length, rest.end - length..rest.end);
                found = self.starts_in(target, window)?.pop();
            } else {
                (window, rest) = (rest.start..rest.start + length, rest.start + length..rest.end);
                found = self.starts_in(target, window)?.first().copied();
            }
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn starts_in(&self, target: &Target, window: Range<u64>) -> io::Result<Vec<u64>> {
        let bounds = self.bounds();
        let first = window.start.saturating_sub(MARGIN_ROWS).max(bounds.start);
        let rows = self.rows(first..(window.end + MARGIN_ROWS).min(bounds.end))?;
        let mut found = Vec::new();
        match target {
            Target::Prompt => {
                found.extend((first..).zip(&rows).filter(|(_, row)| row.prompt).map(|pair| pair.0));
            }
            Target::Text(pattern) => {
                let (mut text, mut starts, mut number) = (String::new(), Vec::new(), first);
                for line in rows.split_inclusive(|row| !row.wrapped) {
                    text.clear();
                    starts.clear();
                    for row in line {
                        starts.push(text.len());
                        row.write_text(&mut text);
                    }
                    let row_of =
                        |offset| starts.partition_point(|&start| start <= offset) as u64 - 1;
                    found
                        .extend(pattern.0.find_iter(&text).map(|hit| number + row_of(hit.start())));
                    number += line.len() as u64;
                }
            }
        }
        found.retain(|row| window.contains(row));
        Ok(found)
    }
}
