//! Copies a selection, reading from the runtime whatever part of it is not in memory.

use std::future::pending;
use std::ops::Range;

use futures_util::FutureExt;
use lumbridge_core::Problem;

use super::Terminal;
use super::connection::read_rows;
use super::model::{Fetched, PAGE_ROWS, Selection, Transcript};
use crate::clipboard::{Turn, Which};

const MAX_COPY_BYTES: usize = 64 * 1024 * 1024;
/// As many whole pages as one read may hold.
const READ_ROWS: u64 = lumbridge_api::MAX_ROWS_PER_READ as u64 / PAGE_ROWS * PAGE_ROWS;

impl Terminal {
    pub(super) fn copy(&self, which: Which) {
        let selected = self.read(|state| {
            let selection = state.selection.clone().filter(|selection| !selection.is_empty())?;
            Some((selection, state.viewport.transcript().clone()))
        });
        let announced = which == Which::Clipboard;
        let Some((selection, transcript)) = selected else {
            return if announced {
                self.tell("Nothing is selected")
            };
        };
        let (terminal, turn) = (self.clone(), Turn::take(which));
        let done = move |result: Result<String, Problem>| match result {
            Ok(text) => match (text.lines().count(), turn.write(text) && announced) {
                (_, false) => {}
                (0 | 1, true) => terminal.tell("Copied"),
                (lines, true) => terminal.tell(format!("Copied {lines} lines")),
            },
            Err(problem) => terminal.warn(format!("Not copied: {problem}")),
        };
        // What is all in memory is copied at once, so that the next key can paste it.
        let at_hand = selected_text(selection.clone(), transcript.clone(), |_| pending());
        if let Some(result) = at_hand.now_or_never() {
            return done(result);
        }
        if announced && selection.range.end.row - selection.range.start.row > READ_ROWS {
            self.tell("Copying…");
        }
        let (client, session) = (self.0.bridge.client(), self.0.session.clone());
        let read = move |asked| read_rows(client.clone(), session.clone(), asked);
        self.0.bridge.run(self.0.scope, selected_text(selection, transcript, read), done);
    }
}

async fn selected_text<Read: Future<Output = Result<Fetched, Problem>>>(
    mut selection: Selection,
    mut transcript: Transcript,
    read: impl Fn(Range<u64>) -> Read,
) -> Result<String, Problem> {
    while let Some(row) = selection.reach_line_start(&transcript)
        && let Some(asked) = transcript.wanted(row..row + 1)
    {
        transcript.load(read(asked).await?);
    }
    let (mut text, mut from) = (String::new(), selection.range.start);
    while let Some(stopped) = selection.write_text(&transcript, from, &mut text)
        && let Some(page) = transcript.wanted(stopped.row..stopped.row + 2 * PAGE_ROWS)
    {
        if text.len() > MAX_COPY_BYTES {
            return Err(Problem::refused(
                "that is over 64 MiB; `lumbridge export` saves it to a file",
            ));
        }
        let limit = (selection.range.end.row + 1).max(page.end).min(transcript.screen().top_row);
        transcript.load(read(page.start..limit.min(page.start + READ_ROWS)).await?);
        from = stopped;
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::super::model::fixtures::{row, screen, viewport};
    use super::super::model::{Spot, Unit, Viewport};
    use super::*;

    /// Copies from a runtime that sends at most 300 rows at a time.
    fn copied(selection: Selection, viewport: &Viewport, text_of: fn(u64) -> String) -> String {
        let read = |asked: Range<u64>| {
            let rows = asked.clone().take(300).map(|number| row(&text_of(number))).collect();
            std::future::ready(Ok(Fetched { first_row: asked.start, asked, rows, oldest_row: 0 }))
        };
        let text = selected_text(selection, viewport.transcript().clone(), read);
        text.now_or_never().unwrap().unwrap()
    }

    #[test]
    fn a_selection_larger_than_memory_is_copied_whole() {
        let mut viewport = viewport(3, &[], &[""]);
        viewport.show(screen(10_000, 3, &["end"]));
        let halves = |number| format!("{number:05}{}", if number % 7 == 0 { "" } else { "\\" });
        let expected: String = (0..10_000).map(|number| halves(number) + "\n").collect();
        let text = copied(Selection::all(viewport.transcript()), &viewport, halves);
        assert!(text == expected.replace("\\\n", "") + "end");
    }

    #[test]
    fn a_triple_click_takes_all_of_a_line_that_began_far_above() {
        let mut viewport = viewport(4, &[], &[""]);
        viewport.show(screen(5_000, 4, &["end"]));
        let spot = Spot::new(&viewport.lines()[0], 0.0);
        let selection = Selection::begin(Unit::Line, spot, viewport.transcript());
        let text =
            copied(selection, &viewport, |number| if number < 10 { "no" } else { "abcd\\" }.into());
        assert!(text == "abcd".repeat(4_990) + "end");
    }

    #[test]
    fn a_copy_that_is_too_large_is_refused() {
        let mut viewport = viewport(3, &[], &[""]);
        viewport.show(screen(10_000, 3, &["end"]));
        // One huge cell is much quicker than many.
        let mut heavy = row("");
        heavy.push(&"x".repeat(MAX_COPY_BYTES / 5_000), false, true, &Default::default());
        let read = |asked: Range<u64>| {
            let rows = asked.clone().map(|_| heavy.clone()).collect();
            std::future::ready(Ok(Fetched { first_row: asked.start, asked, rows, oldest_row: 0 }))
        };
        let transcript = viewport.transcript();
        let text = selected_text(Selection::all(transcript), transcript.clone(), read);
        let refusal = text.now_or_never().unwrap().map(drop).unwrap_err();
        assert!(refusal.message.contains("over 64 MiB"));
    }
}
