//! The short way for common output: runs of text go straight into cells, and colours and cursor
//! movements skip the parser. The result is exactly that of the scanner, the parser and `print`.

use alacritty_terminal::index::Column;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{
    Attr, Color, Handler, LineClearMode, NamedColor, Rgb, StandardCharset,
};

use super::{Emulator, active_charset};
use crate::lexer::{self, Csi};

/// An endless line pauses this often, so that it can be fast-forwarded. A prime, so that the pauses
/// do not all fall at the edge of the screen.
const RUN_BYTES: usize = 1021;

/// Writing over half of a wide character has to mend the other half.
const HALVES: Flags = Flags::WIDE_CHAR.union(Flags::WIDE_CHAR_SPACER);

const NAMED: [NamedColor; 16] = {
    use NamedColor::*;
    [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        White,
        BrightBlack,
        BrightRed,
        BrightGreen,
        BrightYellow,
        BrightBlue,
        BrightMagenta,
        BrightCyan,
        BrightWhite,
    ]
};

impl Emulator {
    /// Applies tokens up to the first uncommon one, and returns how many bytes they took. From the
    /// offset `pause_from` on, it also stops once a row has gone to history.
    pub fn draw(&mut self, bytes: &[u8], pause_from: usize) -> usize {
        let (start, top_row, mut at) = (self.sequence, self.state.top_row, 0);
        while at < bytes.len() && (at < pause_from || self.state.top_row == top_row) {
            let rest = &bytes[at..];
            // The sequence moves first, so that a panic steps over its token.
            match rest[0] {
                0x20..=0x7e => {
                    let run = lexer::printable(rest, RUN_BYTES);
                    self.sequence += run.len() as u64;
                    self.print_ascii(run.as_bytes());
                }
                0x1b => {
                    let Some(csi) = Csi::read(rest) else { break };
                    self.sequence += csi.length as u64;
                    if !self.common_sequence(&csi) {
                        self.sequence -= csi.length as u64;
                        break;
                    }
                }
                0x80.. => {
                    let Some((character, width)) = lexer::character(rest) else { break };
                    self.sequence += character.len_utf8() as u64;
                    self.print_measured(character, width);
                }
                control => {
                    self.sequence += 1;
                    self.character(control.into());
                }
            }
            at = (self.sequence - start) as usize;
        }
        at
    }

    /// Whether printing does no more than fill cells and wrap.
    pub fn prints_plainly(&self) -> bool {
        self.autowrap
            && !(self.state.insert || self.state.prompt_pending)
            && self.grid().cursor.charsets[active_charset(&self.state)] == StandardCharset::Ascii
    }

    fn print_ascii(&mut self, mut run: &[u8]) {
        while let Some(&first) = run.first() {
            let filled = if self.prints_plainly() { self.fill(run) } else { 0 };
            if filled == 0 {
                self.print(first.into());
            }
            run = &run[filled.max(1)..];
        }
    }

    /// Writes up to the edge or to a wide character, and returns how many cells that was.
    fn fill(&mut self, run: &[u8]) -> usize {
        let columns = self.size.columns();
        let grid = self.term.grid_mut();
        if grid.cursor.input_needs_wrap {
            return 0;
        }
        let (point, pen) = (grid.cursor.point, grid.cursor.template.clone());
        let end = Column(columns.min(point.column.0 + run.len()));
        let mut filled = 0;
        for (cell, &byte) in grid[point.line][point.column..end].iter_mut().zip(run) {
            if cell.flags.intersects(HALVES) {
                break;
            }
            write(cell, byte.into(), &pen, Flags::empty());
            filled += 1;
        }
        if filled > 0 {
            self.advance(filled, run[filled - 1].into());
        }
        filled
    }

    fn print_measured(&mut self, character: char, width: usize) {
        let cursor = &self.grid().cursor;
        let (point, end) = (cursor.point, cursor.point.column + width);
        if cursor.input_needs_wrap || end.0 > self.size.columns() || !self.prints_plainly() {
            return self.print(character);
        }
        let pen = cursor.template.clone();
        match &mut self.term.grid_mut()[point.line][point.column..end] {
            [cell] if !cell.flags.intersects(HALVES) => {
                write(cell, character, &pen, Flags::empty())
            }
            [cell, spacer] if !(cell.flags | spacer.flags).intersects(HALVES) => {
                write(cell, character, &pen, Flags::WIDE_CHAR);
                write(spacer, ' ', &pen, Flags::WIDE_CHAR_SPACER);
            }
            _ => return self.print(character),
        }
        self.advance(width, character);
    }

    /// Moves past cells that have been written.
    fn advance(&mut self, cells: usize, last: char) {
        self.touch_cursor_row();
        self.state.last_character = Some(last);
        let (columns, cursor) = (self.size.columns(), &mut self.term.grid_mut().cursor);
        let end = cursor.point.column.0 + cells;
        (cursor.point.column, cursor.input_needs_wrap) =
            (Column(end.min(columns - 1)), end == columns);
    }

    /// Returns false if the parser must have the sequence.
    pub fn common_sequence(&mut self, csi: &Csi) -> bool {
        match (csi.action, csi.numbers()) {
            (b'm', numbers) => return self.common_attributes(numbers),
            (b'A', _) => self.move_up(csi.ordinal(0)),
            (b'B', _) => self.move_down(csi.ordinal(0)),
            (b'C', _) => self.move_forward(csi.ordinal(0)),
            (b'D', _) => self.move_backward(csi.ordinal(0)),
            (b'G', _) => self.goto_col(csi.ordinal(0) - 1),
            (b'H', _) => self.goto(csi.ordinal(0) as i32 - 1, csi.ordinal(1) - 1),
            (b'K', [0]) => self.clear_line(LineClearMode::Right),
            (b'K', [2]) => self.clear_line(LineClearMode::All),
            _ => return false,
        }
        true
    }

    /// Stops at an uncommon attribute. Each only sets or clears, so the parser may begin again.
    fn common_attributes(&mut self, mut numbers: &[u16]) -> bool {
        while let Some((&number, rest)) = numbers.split_first() {
            let named = |base: u16| Color::Named(NAMED[usize::from(number - base)]);
            numbers = rest;
            match number {
                0 => self.terminal_attribute(Attr::Reset),
                1 => self.pen().flags.insert(Flags::BOLD),
                2 => self.pen().flags.insert(Flags::DIM),
                7 => self.pen().flags.insert(Flags::INVERSE),
                22 => self.pen().flags.remove(Flags::BOLD | Flags::DIM),
                27 => self.pen().flags.remove(Flags::INVERSE),
                30..=37 => self.pen().fg = named(30),
                39 => self.pen().fg = Color::Named(NamedColor::Foreground),
                40..=47 => self.pen().bg = named(40),
                49 => self.pen().bg = Color::Named(NamedColor::Background),
                90..=97 => self.pen().fg = named(82),
                100..=107 => self.pen().bg = named(92),
                38 | 48 => {
                    let color;
                    (color, numbers) = match *rest {
                        [5, index @ ..256, ..] => (Color::Indexed(index as u8), &rest[2..]),
                        [2, r @ ..256, g @ ..256, b @ ..256, ..] => {
                            (Color::Spec(Rgb { r: r as u8, g: g as u8, b: b as u8 }), &rest[4..])
                        }
                        _ => return false,
                    };
                    let pen = self.pen();
                    *(if number == 38 { &mut pen.fg } else { &mut pen.bg }) = color;
                }
                _ => return false,
            }
        }
        true
    }
}

#[inline]
fn write(cell: &mut Cell, character: char, pen: &Cell, layout: Flags) {
    (cell.c, cell.fg, cell.bg, cell.flags) = (character, pen.fg, pen.bg, pen.flags | layout);
    if cell.extra.is_some() || pen.extra.is_some() {
        cell.extra.clone_from(&pen.extra);
    }
}
