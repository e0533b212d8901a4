//! All that a terminal panel remembers, and what follows from it for drawing.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use floem::keyboard::PhysicalKey;
use lumbridge_client::attachment::{self, Link};
use lumbridge_screen::{CursorShape, Modes, Row, Screen, Size, Style};

use super::draw::{Caret, Mark, Palette, Scene, Typeface};
use super::find::{Find, FindStatus};
use super::model::{Position, Selection, Viewport, search};
use super::pointer::{Pointer, PointerShape};
use crate::text::VisibleText;

/// An answer to a key may come in several pieces, for about this long.
const ECHO_TIME: Duration = Duration::from_millis(100);

pub const BLINK_PHASE: Duration = Duration::from_millis(600);
/// A cursor blinks only this long after a key, so that an idle window draws nothing.
const BLINK_PHASES: u32 = 10;
const FIND_BAR_LINES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub text: String,
    pub is_failure: bool,
}

/// What the views over the grid show.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    pub link: Link,
    pub has_screen: bool,
    pub holds_input: bool,
    /// The session runs, and another viewer holds its input.
    pub held_elsewhere: bool,
    pub notice: Option<Notice>,
    pub find: Option<FindStatus>,
    /// The current match is among the lines that the find bar usually covers.
    pub match_is_high: bool,
    pub has_output_below: bool,
    pub hovered_link: Option<String>,
    pub pointer: PointerShape,
}

#[derive(Default)]
pub struct State {
    /// Rises with each change to what is drawn.
    pub revision: u64,
    pub view: attachment::View,
    pub viewport: Viewport,
    /// The cells that fit the panel, once it has been drawn.
    pub size: Option<Size>,
    pub selection: Option<Selection>,
    pub find: Option<Find>,
    pub pointer: Pointer,
    /// What an input method or a dead key is composing.
    pub preedit: String,
    /// Keys whose press the program was sent.
    pub pressed: Vec<PhysicalKey>,
    /// Rows where Enter was pressed, oldest first, for shells that do not mark their prompts.
    pub entered: VecDeque<u64>,
    /// Whether each jump to a prompt goes backward. The first is being looked for.
    pub jumps: VecDeque<bool>,
    pub typed_at: Option<Instant>,
    /// No output has come since the last key.
    pub awaits_echo: bool,
    /// When the program was last resized or told of the focus.
    pub prompted_at: Option<Instant>,
    pub blink_is_timed: bool,
    pub visible: bool,
    pub selected: bool,
    pub focused: bool,
    pub fetching: bool,
    /// Output has come since the view was scrolled back.
    pub has_output_below: bool,
    /// New output waits for its turn to be drawn.
    pub queued: bool,
    pub notice: Option<Notice>,
    pub notices: u64,
}

impl State {
    pub fn screen(&self) -> &Arc<Screen> {
        self.viewport.transcript().screen()
    }

    pub fn modes(&self) -> Modes {
        self.screen().modes
    }

    pub fn is_running(&self) -> bool {
        self.view.session.as_ref().is_some_and(|session| session.is_running())
    }

    pub fn takes_input(&self) -> bool {
        self.view.link == Link::Live && self.view.holds_input && self.is_running()
    }

    /// Whether a view holds the first output since a key, however late, or output soon after one.
    pub fn is_echo(&mut self, view: &attachment::View, now: Instant) -> bool {
        let is_new = view.screen.as_ref().is_some_and(|new| !Arc::ptr_eq(new, self.screen()));
        let is_soon = self.typed_at.is_some_and(|typed| now.duration_since(typed) < ECHO_TIME);
        is_new && (std::mem::take(&mut self.awaits_echo) || is_soon)
    }

    /// Returns text that the program has newly put on the clipboard.
    pub fn receive(&mut self, view: attachment::View) -> Option<Arc<str>> {
        if let Some(screen) = view.screen.as_ref().filter(|new| !Arc::ptr_eq(new, self.screen())) {
            let shape = |viewport: &Viewport| {
                (viewport.transcript().is_alternate(), viewport.transcript().screen().size)
            };
            let (before, top_row) =
                (shape(&self.viewport), self.screen().top_row.min(screen.top_row));
            self.has_output_below |=
                !self.viewport.is_following() && screen.sequence > self.screen().sequence;
            self.viewport.show(screen.clone());
            // The same positions now hold other text.
            if shape(&self.viewport) != before {
                self.selection.take_if(|selection| selection.range.end.row >= top_row);
            }
        }
        self.viewport.set_offline(view.link != Link::Live);
        let is_new = |text: &Arc<str>| {
            !self.view.clipboard.as_ref().is_some_and(|before| Arc::ptr_eq(before, text))
        };
        let clipboard = view.clipboard.clone().filter(is_new);
        self.view = view;
        self.revision += 1;
        clipboard
    }

    pub fn status(&self) -> Status {
        let live = self.view.link == Link::Live;
        Status {
            link: self.view.link.clone(),
            has_screen: self.view.screen.is_some(),
            holds_input: self.view.holds_input,
            held_elsewhere: live && self.is_running() && !self.view.holds_input,
            notice: self.notice.clone(),
            find: self.find.as_ref().map(Find::status),
            match_is_high: self.match_is_high(),
            has_output_below: self.has_output_below,
            hovered_link: self.pointer.link.as_ref().map(|link| link.target.to_string()),
            pointer: self.pointer.shape,
        }
    }

    fn match_is_high(&self) -> bool {
        let current = self.find.as_ref().and_then(|find| find.current(self.viewport.transcript()));
        let mut high = self.viewport.lines().iter().take(FIND_BAR_LINES);
        current.is_some_and(|cells| high.any(|line| line.columns_of(&cells, usize::MAX).is_some()))
    }

    pub fn visible_text(&self) -> VisibleText {
        let lines = self.viewport.lines();
        let cursor = self.viewport.cursor().map(|(line, column)| {
            let before = lines[line].cells.cells().take_while(|cell| cell.column < column);
            let characters: usize = before.map(|cell| cell.text.chars().count()).sum();
            (line, characters + column.saturating_sub(lines[line].cells.width()))
        });
        let mut lines: Vec<_> = lines.iter().map(|line| line.cells.text()).collect();
        if let Some((line, characters)) = cursor.filter(|_| !self.preedit.is_empty()) {
            let (before, after): (String, String) = {
                let mut all = lines[line].chars();
                (all.by_ref().take(characters).collect(), all.collect())
            };
            lines[line] = format!("{before:characters$}{}{after}", self.preedit);
        }
        lines.resize(lines.len().max(1), String::new());
        VisibleText { lines, cursor }
    }

    /// Which blink this is, while the cursor blinks. It is off in the odd ones.
    pub fn blink(&self, now: Instant) -> Option<u32> {
        let since = now.duration_since(self.typed_at?);
        let phase = since.div_duration_f64(BLINK_PHASE) as u32;
        (self.focused && self.screen().cursor.blinking && phase < BLINK_PHASES).then_some(phase)
    }

    fn caret(&self, blinked_off: bool) -> Option<Caret> {
        let cursor = self.screen().cursor;
        let (line, column) = self.viewport.cursor()?;
        let mut cells = self.viewport.lines()[line].cells.cells();
        let under = cells.find(|cell| (cell.column..cell.column + cell.width).contains(&column));
        let (column, cells) = under.map_or((column, 1), |cell| (cell.column, cell.width));
        let shape = if self.focused { cursor.shape } else { CursorShape::Block };
        let shown = cursor.visible && self.is_running() && self.preedit.is_empty() && !blinked_off;
        shown.then_some(Caret { line, column, cells, shape })
    }

    /// The ranges of the session that are highlighted, apart from the selection.
    fn highlights(&self) -> Vec<(Range<Position>, Mark)> {
        let transcript = self.viewport.transcript();
        let mut highlights = Vec::new();
        if let Some((find, regex)) = self.find.as_ref().and_then(|find| Some((find, find.regex()?)))
        {
            let all = search::matches(transcript, regex, self.viewport.rows());
            highlights.extend(all.into_iter().map(|cells| (cells, Mark::Match)));
            highlights.extend(find.current(transcript).map(|cells| (cells, Mark::CurrentMatch)));
        }
        highlights.extend(self.pointer.link.iter().map(|link| (link.cells.clone(), Mark::Link)));
        highlights
    }

    pub fn compose(
        &self,
        scene: &mut Scene,
        typeface: &mut Typeface,
        palette: &mut Palette<'_>,
        blinked_off: bool,
    ) {
        scene.clear();
        let columns = self.viewport.transcript().columns();
        let highlights = self.highlights();
        let is_block =
            |caret: &Caret| matches!(caret.shape, CursorShape::Block | CursorShape::Default);
        let mut caret = self.caret(blinked_off);
        let filled = caret.take_if(|caret| is_block(caret) && self.focused && self.takes_input());
        let composing = self.viewport.cursor().filter(|_| !self.preedit.is_empty());
        let mut marks = Vec::new();
        for (index, line) in self.viewport.lines().iter().enumerate() {
            marks.clear();
            let in_line = |(cells, mark): &(Range<Position>, Mark)| {
                Some((line.columns_of(cells, columns)?, *mark))
            };
            marks.extend(highlights.iter().filter_map(in_line));
            let selected =
                self.selection.as_ref().and_then(|selection| selection.columns(line, columns));
            marks.extend(selected.map(|selected| (selected, Mark::Selection)));
            let cursor = filled.filter(|caret| caret.line == index);
            marks.extend(cursor.map(|at| (at.column..at.column + at.cells, Mark::BlockCursor)));
            match composing.filter(|&(line, _)| line == index) {
                None => scene.add_line((index, &line.cells, columns), &marks, typeface, palette),
                Some((_, column)) => {
                    let (row, end) = with_preedit(&line.cells, &self.preedit, column, columns);
                    scene.add_line((index, &row, columns), &marks, typeface, palette);
                    caret = Some(Caret {
                        line: index,
                        column: end,
                        cells: 1,
                        shape: CursorShape::Beam,
                    });
                }
            }
        }
        if let Some(caret) = caret {
            let color = if self.selected { palette.theme.cursor } else { palette.theme.ansi[8] };
            scene.add_caret(caret, typeface, color);
        }
    }
}

/// A row with the composition laid over it at the cursor, and the column where that ends.
fn with_preedit(row: &Row, preedit: &str, cursor: usize, columns: usize) -> (Row, usize) {
    let underlined =
        Style { attributes: lumbridge_screen::Attributes::UNDERLINE, ..Style::default() };
    let composed = Row::styled(preedit, &underlined).fold(columns).pop().unwrap_or_default();
    let start = cursor.min(columns.saturating_sub(composed.width()));
    let end = start + composed.width();
    let mut result = Row::default();
    let pad = |result: &mut Row, column: usize| {
        result.push(
            &" ".repeat(column.saturating_sub(result.width())),
            false,
            false,
            &Style::default(),
        );
    };
    row.cells()
        .take_while(|cell| cell.column + cell.width <= start)
        .for_each(|cell| result.push_cell(cell));
    pad(&mut result, start);
    composed.cells().for_each(|cell| result.push_cell(cell));
    let mut rest = row.cells().skip_while(|cell| cell.column < end).peekable();
    pad(&mut result, rest.peek().map_or(end, |cell| cell.column));
    rest.for_each(|cell| result.push_cell(cell));
    (result, end)
}

#[cfg(test)]
mod tests {
    use lumbridge_screen::ModeFlags;

    use super::super::model::fixtures::{row, screen};
    use super::*;

    fn showing(screen: Screen) -> attachment::View {
        attachment::View { link: Link::Live, screen: Some(Arc::new(screen)), ..Default::default() }
    }

    #[test]
    fn a_composition_covers_the_cells_at_the_cursor_and_stays_in_the_panel() {
        let composed = |cursor| {
            let (row, end) = with_preedit(&row("a日本cd"), "に", cursor, 10);
            (row.text(), end)
        };
        assert_eq!(composed(0), ("に 本cd".into(), 2));
        assert_eq!(composed(9), ("a日本cd に".into(), 10));
    }

    #[test]
    fn a_screen_reader_finds_the_cursor_after_wide_text_and_a_space() {
        let mut prompt = (*screen(0, 120, &["日本$"])).clone();
        prompt.cursor.column = 6;
        let mut state = State::default();
        state.receive(showing(prompt));
        let expected = VisibleText { lines: vec!["日本$".into()], cursor: Some((0, 4)) };
        assert_eq!(state.visible_text(), expected);
    }

    #[test]
    fn a_selection_outlasts_output_but_not_a_change_of_screen() {
        let mut state = State::default();
        state.receive(showing((*screen(0, 120, &["a"])).clone()));
        state.selection = Some(Selection::all(state.viewport.transcript()));
        let mut next = (*screen(0, 120, &["ab"])).clone();
        state.receive(showing(next.clone()));
        assert!(state.selection.is_some());
        next.modes.flags = ModeFlags::ALTERNATE_SCREEN;
        state.receive(showing(next));
        assert!(state.selection.is_none());
    }

    #[test]
    fn a_late_echo_is_drawn_at_once_and_what_follows_it_waits() {
        let typed = Instant::now();
        let mut state = State { typed_at: Some(typed), awaits_echo: true, ..State::default() };
        let (view, late) = (showing(Screen::blank(Size::DEFAULT)), typed + ECHO_TIME * 3);
        assert_eq!([late, late, typed].map(|now| state.is_echo(&view, now)), [true, false, true]);
    }

    #[test]
    fn each_clipboard_request_is_honoured_once() {
        let mut state = State::default();
        let view = attachment::View { clipboard: Some("text".into()), ..Default::default() };
        assert!(state.receive(view.clone()).is_some());
        assert!(state.receive(view.clone()).is_none());
        assert!(
            state.receive(attachment::View { clipboard: Some("text".into()), ..view }).is_some()
        );
    }

    #[test]
    fn the_cursor_stops_blinking_soon_after_the_last_key() {
        let mut blinking = Screen::blank(Size::DEFAULT);
        blinking.cursor.blinking = true;
        let now = Instant::now();
        let mut state = State { focused: true, typed_at: Some(now), ..State::default() };
        state.receive(showing(blinking));
        assert_eq!(state.blink(now + BLINK_PHASE.mul_f32(1.5)), Some(1));
        assert_eq!(state.blink(now + BLINK_PHASE * (BLINK_PHASES + 1)), None);
    }
}
