//! Finds every line of history that a regular expression matches.

use std::io;
use std::ops::ControlFlow;

use lumbridge_terminal::Transcript;

use crate::summary::Summary;
use crate::sweep::{MAX_LINE_BYTES, Quest};
use crate::{History, Pattern};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    /// From 1, in the history's text.
    pub line: u64,
    pub text: String,
}

fn matches(pattern: &Pattern, text: &str, first_line: u64) -> Vec<Match> {
    let lines = pattern.matching_lines(text);
    lines.map(|(index, text)| Match { line: first_line + index, text: text.into() }).collect()
}

impl Quest for Pattern {
    /// Numbered from 0 in each segment.
    type Found = Vec<Match>;

    fn may_find(&self, summary: &Summary) -> bool {
        self.need.may_be_in(&summary.filter)
    }

    fn look(&self, transcript: &Transcript, start: usize) -> Vec<Match> {
        matches(self, &transcript.text[start..], 0)
    }
}

impl History {
    /// Gives `found` each segment's matches, oldest first. It hears of segments with none too, so
    /// that it can stop a search that nobody waits for.
    pub fn search(
        &self,
        pattern: &Pattern,
        mut found: impl FnMut(Vec<Match>) -> ControlFlow<()>,
    ) -> io::Result<ControlFlow<()>> {
        let (mut open_line, mut number) = (String::new(), 1u64);
        let order: Vec<_> = self.parts().collect();
        let swept = self.sweep(&order, &self.last_lines(), pattern, |outline, inside| {
            open_line.push_str(&outline.head.text);
            if !outline.has_line_end() && open_line.len() <= MAX_LINE_BYTES {
                return found(Vec::new());
            }
            let mut all = matches(pattern, &open_line, number);
            number += u64::from(outline.has_line_end());
            all.extend(
                inside.into_iter().map(|found| Match { line: number + found.line, ..found }),
            );
            (open_line, number) = (outline.tail.text, number + outline.lines);
            found(all)
        })?;
        Ok(if swept.is_break() { swept } else { found(matches(pattern, &open_line, number)) })
    }
}
