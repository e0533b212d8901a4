//! alacritty's emulator, with the state that it hides, the history that it would hold and the
//! limits that it lacks.

pub mod capture;
mod commands;
mod draw;
mod handler;
pub mod modes;
mod replies;
pub mod state;

use std::ops::Range;

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::Grid;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::Config;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{CharsetIndex, Handler, NamedMode};
use capture::Capture;
use lumbridge_screen::{Rgb, Size};
use state::State;
use unicode_width::UnicodeWidthChar;

use crate::{Event, cells, reflow};

/// Enough for any real script or emoji sequence.
pub const MAX_COMBINING_MARKS: usize = 16;

/// With more, they all become history for good.
pub const MAX_OVERFLOW_ROWS: usize = 200;

/// The two screens' cells and cursors.
pub struct Grids {
    pub shown: Grid<Cell>,
    /// The primary screen, while the alternate one shows.
    pub hidden: Option<Grid<Cell>>,
    /// Rows that have left the primary screen since it shrank. They show as history, but come back
    /// if it grows.
    pub overflow: Vec<Vec<Cell>>,
}

impl Grids {
    pub fn blank(size: Size) -> Self {
        Self { shown: blank_grid(size), hidden: None, overflow: Vec::new() }
    }
}

/// History lives on disk, so no grid keeps any.
pub fn blank_grid(size: Size) -> Grid<Cell> {
    Grid::new(size.rows(), size.columns(), 0)
}

pub struct Emulator {
    term: Term<VoidListener>,
    hidden: Option<Grid<Cell>>,
    overflow: Vec<Vec<Cell>>,
    size: Size,
    pub state: State,
    /// A copy of that mode, which every character asks for.
    autowrap: bool,
    /// The end of the token that is being applied.
    pub sequence: u64,
    pub events: Vec<Event>,
    pub capture: Capture,
    /// Rows at the top that have gone to history already; see `fast_forward`.
    pub stale_rows: usize,
    /// The rows that may have changed since the last screen was taken.
    pub dirty: Range<usize>,
    /// The foreground and background that a query is told.
    pub default_colors: (Rgb, Rgb),
}

impl Emulator {
    pub fn new(size: Size, grids: Grids, state: State) -> Self {
        Self {
            term: build_term(grids.shown, &state),
            hidden: grids.hidden,
            overflow: grids.overflow,
            size,
            autowrap: state.modes.contains(&modes::AUTOWRAP),
            state,
            sequence: 0,
            events: Vec::new(),
            capture: Capture::Nothing,
            stale_rows: 0,
            dirty: 0..size.rows(),
            default_colors: (Rgb::from_bits(0xd8dee9), Rgb::from_bits(0x14161b)),
        }
    }

    /// Replaces the grids, and tells a fresh emulator what `state` says.
    fn rebuild(&mut self, size: Size, grids: Grids) {
        (self.term, self.hidden) = (build_term(grids.shown, &self.state), grids.hidden);
        (self.size, self.overflow) = (size, grids.overflow);
        self.autowrap = self.has_mode(modes::AUTOWRAP);
        self.touch_all();
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn grid(&self) -> &Grid<Cell> {
        self.term.grid()
    }

    pub fn grid_mut(&mut self) -> &mut Grid<Cell> {
        self.touch_all();
        self.term.grid_mut()
    }

    pub fn hidden_grid(&self) -> Option<&Grid<Cell>> {
        self.hidden.as_ref()
    }

    pub fn overflow(&self) -> &[Vec<Cell>] {
        &self.overflow
    }

    pub fn pen(&mut self) -> &mut Cell {
        &mut self.term.grid_mut().cursor.template
    }

    /// Row and column.
    pub fn cursor(&self) -> (usize, usize) {
        let point = self.grid().cursor.point;
        (point.line.0 as usize, point.column.0)
    }

    fn place_cursor(&mut self, row: usize, column: usize) {
        let cursor = &mut self.term.grid_mut().cursor;
        cursor.point = reflow::point(row, column, self.size);
        cursor.input_needs_wrap = false;
    }

    /// Writing can also mend a wide character's filler in the row above.
    fn touch_cursor_row(&mut self) {
        let row = self.cursor().0;
        self.dirty = self.dirty.start.min(row.saturating_sub(1))..self.dirty.end.max(row + 1);
    }

    fn touch_all(&mut self) {
        self.dirty = 0..self.size.rows();
    }

    pub fn text(&mut self, text: &str) {
        text.chars().for_each(|character| self.character(character));
    }

    fn character(&mut self, character: char) {
        match character {
            '\t' => self.move_forward_tabs(1),
            '\n' | '\x0b' | '\x0c' => {
                self.linefeed();
                if self.state.line_feed_returns {
                    self.carriage_return();
                }
            }
            '\r' => self.carriage_return(),
            '\x07' => self.state.bells += 1,
            '\x08' => self.backspace(),
            '\x0e' | '\x0f' => {
                self.state.shifted_out = character == '\x0e';
                self.term.set_active_charset(active_charset(&self.state));
            }
            _ => self.print(character),
        }
    }

    #[inline]
    fn print(&mut self, character: char) {
        #[cfg(test)]
        assert_ne!(character, crate::tests::FAULT, "deliberate fault");
        let Some(width) = character.width() else { return };
        if width == 0 {
            return self.combine(character);
        }
        let cursor = &self.grid().cursor;
        let straddles = width > 1 && cursor.point.column.0 + 1 == self.size.columns();
        if (cursor.input_needs_wrap || straddles) && self.autowrap {
            self.wrap();
        }
        let point = self.grid().cursor.point;
        self.touch_cursor_row();
        self.term.input(character);
        self.state.last_character = Some(character);
        if std::mem::take(&mut self.state.prompt_pending) {
            self.term.grid_mut()[point].flags.insert(cells::PROMPT);
            self.state.prompts_marked = true;
        }
    }

    fn combine(&mut self, mark: char) {
        // Direction overrides would reorder the text around them in whatever shows it next.
        if lumbridge_core::text::is_unsafe(mark) {
            return;
        }
        let (row, column) = self.cursor();
        let line = cells::line(self.grid(), row);
        let mut base = column.saturating_sub(usize::from(!self.grid().cursor.input_needs_wrap));
        base = base.saturating_sub(usize::from(line[base].flags.contains(Flags::WIDE_CHAR_SPACER)));
        if line[base].zerowidth().unwrap_or_default().len() < MAX_COMBINING_MARKS {
            self.touch_cursor_row();
            self.term.input(mark);
        }
    }

    /// Wraps before the emulator would, so that a row that scrolls off is seen leaving.
    fn wrap(&mut self) {
        let mut flags = Flags::WRAPLINE;
        if !self.grid().cursor.input_needs_wrap {
            self.term.input(' ');
            flags |= Flags::LEADING_WIDE_CHAR_SPACER;
        }
        self.touch_cursor_row();
        let (row, last) = (Line(self.cursor().0 as i32), Column(self.size.columns() - 1));
        self.term.grid_mut()[row][last].flags.insert(flags);
        self.linefeed();
        self.carriage_return();
    }

    /// Sends the top rows of the primary screen to history. The caller then removes them.
    pub fn retire_rows(&mut self, count: usize) {
        if self.hidden.is_some() {
            return;
        }
        if self.state.overflowing {
            self.overflow
                .extend((0..count).map(|index| cells::line(self.term.grid(), index).to_vec()));
            return self.limit_overflow();
        }
        let stale = self.stale_rows.min(count);
        self.stale_rows -= stale;
        for index in stale..count {
            let line = cells::line(self.term.grid(), index);
            self.capture.keep(self.state.top_row, line, &self.state.palette);
            self.state.top_row += 1;
        }
    }

    fn limit_overflow(&mut self) {
        if self.overflow.len() > MAX_OVERFLOW_ROWS {
            self.end_overflow();
        }
    }

    fn end_overflow(&mut self) {
        self.state.overflowing = false;
        for line in std::mem::take(&mut self.overflow) {
            self.capture.keep(self.state.top_row, &line, &self.state.palette);
            self.state.top_row += 1;
        }
    }

    /// What was on the primary screen is kept in history.
    fn clear_all(&mut self) {
        if self.hidden.is_none() {
            self.end_overflow();
        }
        self.retire_rows(cells::used_rows(self.grid()));
        self.term.grid_mut().reset_region(..);
        self.touch_all();
    }

    fn show_alternate_screen(&mut self, show: bool) {
        if show == self.hidden.is_some() {
            return;
        }
        let mut next = self.hidden.take().unwrap_or_else(|| blank_grid(self.size));
        next.cursor = self.grid().cursor.clone();
        let previous = std::mem::replace(self.term.grid_mut(), next);
        self.hidden = show.then_some(previous);
        let stack = std::mem::take(&mut self.state.hidden_kitty_keyboard);
        let previous = std::mem::replace(&mut self.state.kitty_keyboard, stack);
        if show {
            self.state.hidden_kitty_keyboard = previous;
            self.term.grid_mut().reset_region(..);
        }
        self.touch_all();
    }

    pub fn resize(&mut self, size: Size) {
        if size == self.size {
            return;
        }
        // Shells ask for bracketed paste exactly while they edit a line.
        let editing = self.hidden.is_none() && self.has_mode(modes::BRACKETED_PASTE);
        let old = self.hidden.as_ref().unwrap_or(self.grid());
        let (mut primary, overflow) = reflow::rewrap(old, &self.overflow, size, editing);
        let grids = if self.hidden.is_some() {
            // Leaving the alternate screen restores this cursor, which must have moved with its text.
            primary.saved_cursor = primary.cursor.clone();
            Grids { shown: reflow::crop(self.grid(), size), hidden: Some(primary), overflow }
        } else {
            Grids { shown: primary, hidden: None, overflow }
        };
        // Even if nothing has left yet: a shell that draws its line again may push rows off.
        self.state.overflowing |=
            size.columns() < self.size.columns() || size.rows() < self.size.rows();
        self.state.overflowing |= !grids.overflow.is_empty();
        self.state.fit(self.size.columns(), size);
        self.rebuild(size, grids);
        self.limit_overflow();
    }

    /// Readies the terminal for a new program, on the line below what the last one left.
    pub fn start_over(&mut self) {
        self.show_alternate_screen(false);
        self.end_overflow();
        let mut shown = self.grid().clone();
        (shown.cursor, shown.saved_cursor) = Default::default();
        let used = cells::used_rows(&shown);
        self.state = State { folder: None, ..self.state.after_reset(self.size) };
        self.rebuild(self.size, Grids { shown, hidden: None, overflow: Vec::new() });
        if let Some(last) = used.checked_sub(1) {
            self.place_cursor(last, 0);
            self.linefeed();
        }
    }

    /// After a panic the cells cannot be trusted. The modes stay, so the program can draw again.
    pub fn discard_cells(&mut self) {
        let hidden = self.hidden.as_ref().map(|_| blank_grid(self.size));
        self.stale_rows = 0;
        self.rebuild(self.size, Grids { hidden, ..Grids::blank(self.size) });
    }
}

fn active_charset(state: &State) -> CharsetIndex {
    if state.shifted_out { CharsetIndex::G1 } else { CharsetIndex::G0 }
}

/// An emulator that shows `grid` and has been told the little of `state` that it acts on.
fn build_term(grid: Grid<Cell>, state: &State) -> Term<VoidListener> {
    let mut term =
        Term::new(Config { scrolling_history: 0, ..Config::default() }, &grid, VoidListener);
    // Its own alternate grid is never used; the smallest one saves a screenful of memory.
    term.swap_alt();
    *term.grid_mut() = Grid::new(1, 2, 0);
    term.swap_alt();
    term.set_scrolling_region(state.scroll_region.start + 1, Some(state.scroll_region.end));
    term.set_active_charset(active_charset(state));
    modes::tell_autowrap(&mut term, state.modes.contains(&modes::AUTOWRAP));
    if state.insert {
        term.set_mode(NamedMode::Insert.into());
    }
    *term.grid_mut() = grid;
    term
}
