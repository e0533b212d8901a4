//! The lines in view: the screen, or a place in history that holds still while output arrives.

use std::ops::Range;
use std::sync::Arc;

use lumbridge_screen::{Screen, Size};

use super::history::History;
use super::{Fetched, Line, Position, Transcript};

#[derive(Clone, Debug)]
pub struct Viewport {
    transcript: Transcript,
    height: usize,
    /// A cell of the top line. With none, the view follows the output.
    anchor: Option<Position>,
    lines: Vec<Line>,
    /// History cannot be read now, so its rows are shown blank and not waited for.
    offline: bool,
}

impl Default for Viewport {
    fn default() -> Self {
        Self {
            transcript: Transcript::default(),
            height: Size::DEFAULT.rows(),
            anchor: None,
            lines: Vec::new(),
            offline: false,
        }
    }
}

impl Viewport {
    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub fn is_following(&self) -> bool {
        self.anchor.is_none()
    }

    pub fn show(&mut self, screen: Arc<Screen>) {
        // A resize may take rows back from the history, and after a power loss the runtime may
        // number rows again that were already read.
        let before = &self.transcript.screen;
        if screen.size != before.size || screen.top_row < before.top_row {
            self.transcript.history = History::default();
        }
        self.transcript.screen = screen;
        self.refresh();
    }

    pub fn resize(&mut self, size: Size) {
        (self.transcript.columns, self.height) = (size.columns(), size.rows());
        self.refresh();
    }

    pub fn load(&mut self, fetched: Fetched) {
        self.transcript.load(fetched);
        self.refresh();
    }

    pub fn set_offline(&mut self, offline: bool) {
        if std::mem::replace(&mut self.offline, offline) != offline {
            self.refresh();
        }
    }

    /// The rows to read next: those in view, then a screenful on each side.
    pub fn wanted(&self) -> Option<Range<u64>> {
        let (top, margin) = (self.anchor?.row, self.height as u64);
        let lines = self.transcript.lines_from(Position::start_of(top)).take(2 * self.height);
        let bottom = lines.last().map_or(top, |line| line.last_row());
        let above = || self.transcript.wanted(top.saturating_sub(margin)..top);
        self.transcript.wanted(top..bottom + 1).or_else(above)
    }

    /// The top of the view when it follows: the screen's, unless the screen does not fit.
    fn bottom(&self) -> Position {
        let screen = &self.transcript.screen;
        let top = Position::start_of(screen.top_row);
        if screen.size.rows() <= self.height && screen.size.columns() <= self.transcript.columns {
            return top;
        }
        let last_text = screen.rows.iter().rposition(|row| !row.spans.is_empty()).unwrap_or(0);
        let last = match self.transcript.is_alternate() {
            true => screen.cursor.row,
            false => screen.cursor.row.max(last_text),
        };
        let lines = self.transcript.lines_before(Position::start_of(top.row + last as u64 + 1));
        lines.take(self.height).last().map_or(top, |line| line.start.max(top))
    }

    pub fn top(&self) -> Position {
        self.anchor.unwrap_or_else(|| self.bottom())
    }

    fn refresh(&mut self) {
        let (oldest, bottom) = (Position::start_of(self.transcript.rows().start), self.bottom());
        self.anchor = self.anchor.map(|at| at.max(oldest)).filter(|&at| at < bottom);
        let lines: Vec<_> = self.transcript.lines_from(self.top()).take(self.height).collect();
        // The old lines stay until the new ones have all come, so that nothing flickers.
        if self.offline || !lines.iter().any(|line| line.missing) {
            self.lines = lines;
        }
    }

    pub fn scroll_to(&mut self, top: Option<Position>) {
        self.anchor = top;
        self.refresh();
    }

    /// Down for a positive count.
    pub fn scroll_by(&mut self, lines: isize) {
        let transcript = &self.transcript;
        let Some(top) = transcript.lines_from(self.top()).next().map(|line| line.start) else {
            return;
        };
        let anchor = match usize::try_from(lines) {
            Ok(down) => transcript.lines_from(top).nth(down).map(|line| line.start),
            Err(_) => {
                let above = transcript.lines_before(top).take(lines.unsigned_abs());
                Some(above.last().map_or(top, |line| line.start))
            }
        };
        self.scroll_to(anchor);
    }

    /// Brings a row to the middle, unless it is in view.
    pub fn reveal(&mut self, row: u64) {
        if !self.rows().contains(&row) {
            self.scroll_to(Some(Position::start_of(row)));
            let below = self.transcript.rows().end.saturating_sub(row);
            if below > self.height as u64 / 2 && self.anchor.is_some() {
                self.scroll_by(-(self.height as isize / 2));
            }
        }
    }

    /// The rows in view.
    pub fn rows(&self) -> Range<u64> {
        match (self.lines.first(), self.lines.last()) {
            (Some(first), Some(last)) => first.start.row..last.last_row() + 1,
            _ => 0..0,
        }
    }

    /// The line and column of the cursor, if it is in view.
    pub fn cursor(&self) -> Option<(usize, usize)> {
        let screen = &self.transcript.screen;
        let row = screen.top_row + screen.cursor.row as u64;
        let at = Position { row, column: screen.cursor.column };
        let index =
            self.lines.iter().rposition(|line| line.last_row() >= row && line.start <= at)?;
        let column = self.lines[index].column_from(at);
        (column < self.transcript.columns).then_some((index, column))
    }

    /// How far down the view is, and how much of the whole it shows, each from 0 to 1.
    pub fn scrollbar(&self) -> Option<(f64, f64)> {
        let oldest = self.transcript.rows().start;
        let travel = self.bottom().row.saturating_sub(oldest) as f64;
        let idle_on_alternate = self.transcript.is_alternate() && self.is_following();
        (travel > 0.0 && !idle_on_alternate).then(|| {
            let height = self.height as f64;
            (self.top().row.saturating_sub(oldest) as f64 / travel, height / (travel + height))
        })
    }

    pub fn scroll_to_fraction(&mut self, fraction: f64) {
        let oldest = self.transcript.rows().start;
        let travel = self.bottom().row.saturating_sub(oldest) as f64;
        let row = oldest + (fraction.clamp(0.0, 1.0) * travel).round() as u64;
        self.scroll_to((fraction < 1.0).then_some(Position::start_of(row)));
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::{row, screen, shown, viewport};
    use super::*;

    /// Answers reads as a runtime would whose row N says N.
    fn serve(viewport: &mut Viewport, oldest_row: u64) -> usize {
        let mut reads = 0;
        while let Some(asked) = viewport.wanted() {
            let first_row = asked.start.max(oldest_row);
            let rows = (first_row..first_row + 256).map(|number| row(&number.to_string()));
            viewport.load(Fetched { asked, first_row, rows: rows.collect(), oldest_row });
            reads += 1;
        }
        reads
    }

    fn long_session() -> Viewport {
        let mut viewport = viewport(20, &[], &["", ""]);
        viewport.show(screen(1_000_000, 20, &["1000000", "1000001"]));
        viewport
    }

    #[test]
    fn the_view_holds_still_while_output_arrives() {
        let mut viewport = long_session();
        viewport.scroll_by(-1);
        serve(&mut viewport, 0);
        assert_eq!(shown(&viewport), ["999999", "1000000"]);
        viewport.show(screen(2_000_000, 20, &["new", "new"]));
        assert_eq!(shown(&viewport), ["999999", "1000000"], "before the rows are read again");
        serve(&mut viewport, 0);
        assert_eq!(shown(&viewport), ["999999", "1000000"]);
        viewport.scroll_to(None);
        assert_eq!(shown(&viewport), ["new", "new"]);
    }

    #[test]
    fn a_narrower_viewer_wraps_the_screen_once() {
        let mut viewport = viewport(4, &[], &["", "", "", ""]);
        let mut wide = screen(0, 6, &["abcdef\\", "ghijk", "", ""]);
        let cursor = &mut Arc::make_mut(&mut wide).cursor;
        (cursor.row, cursor.column) = (1, 1);
        viewport.show(wide);
        assert_eq!(shown(&viewport), ["abcd", "efgh", "ijk", ""]);
        assert_eq!(viewport.cursor(), Some((1, 3)));
    }

    #[test]
    fn history_is_read_again_after_a_resize() {
        let mut viewport = long_session();
        viewport.scroll_by(-1);
        serve(&mut viewport, 0);
        viewport.show(screen(1_000_000, 10, &["1000000", "1000001"]));
        assert_ne!(serve(&mut viewport, 0), 0);
    }

    #[test]
    fn the_scrollbar_reaches_any_of_a_million_rows_in_a_read_or_two() {
        let mut viewport = long_session();
        viewport.scroll_to_fraction(0.5);
        assert!(serve(&mut viewport, 0) <= 2);
        assert_eq!(shown(&viewport), ["500000", "500001"]);
        assert_eq!(viewport.scrollbar().unwrap().0, 0.5);
    }

    #[test]
    fn the_top_is_the_oldest_row_that_retention_kept() {
        let mut viewport = long_session();
        viewport.scroll_to(Some(Position::default()));
        serve(&mut viewport, 7_000);
        viewport.scroll_by(-5);
        assert_eq!(shown(&viewport), ["7000", "7001"]);
    }

    #[test]
    fn scrolling_moves_by_lines_of_the_present_width() {
        let mut viewport = viewport(3, &["abcde\\", "fg", "hi\\", ""], &["x", "y"]);
        let mut tops = Vec::new();
        for step in [-1, -1, -1, -1, -1, 1, 1, 1, 1] {
            viewport.scroll_by(step);
            tops.push(shown(&viewport).remove(0));
        }
        assert_eq!(tops, ["hi", "g", "def", "abc", "abc", "def", "g", "hi", "x"]);
        assert!(viewport.is_following());
    }

    #[test]
    fn a_screen_larger_than_the_panel_shows_its_last_text() {
        let mut viewport = viewport(3, &[], &["", ""]);
        viewport.show(screen(0, 10, &["a", "b", "cdefg", "", ""]));
        assert_eq!(shown(&viewport), ["cde", "fg"]);
        viewport.scroll_by(-2);
        assert_eq!(shown(&viewport), ["a", "b"]);
        assert_eq!(viewport.cursor(), Some((0, 0)));
    }
}
