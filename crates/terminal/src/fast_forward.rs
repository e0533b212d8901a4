//! Skips drawing log lines that would scroll off the screen in the same read.
//!
//! The screen's rows go to history first, then the skipped lines. The last screenful is drawn as
//! usual, and the rows that it pushes off are not recorded a second time. The screen, the history
//! and every later checkpoint are exactly what full emulation gives.

use alacritty_terminal::index::Line;
use alacritty_terminal::vte::ansi::{CharsetIndex, StandardCharset};
use lumbridge_screen::Row;

use crate::cells;
use crate::emulator::{Emulator, modes};
use crate::parser::Parser;
use crate::scanner::whole_csi;

/// Printable ASCII and colour changes, ended by CR LF.
struct PlainLine<'a> {
    bytes: &'a [u8],
    styled: bool,
}

pub struct Outcome {
    pub skipped: usize,
    /// Trying again before this offset would find the same lines.
    pub examined: usize,
}

/// Cheap enough to ask after every line.
pub fn is_possible(emulator: &Emulator) -> bool {
    let (rows, state, grid) = (emulator.size().rows(), &emulator.state, emulator.grid());
    emulator.cursor() == (rows - 1, 0)
        && state.scroll_region == (0..rows)
        && emulator.hidden_grid().is_none()
        && !(state.overflowing || state.insert || state.shifted_out || state.prompt_pending)
        && emulator.has_mode(modes::AUTOWRAP)
        && grid.cursor.charsets[CharsetIndex::G0] == StandardCharset::Ascii
        && cells::has_default_background(&grid.cursor.template)
}

pub fn skip(emulator: &mut Emulator, input: &[u8], parser: &mut Parser) -> Outcome {
    let mut lines = Vec::new();
    let mut examined = 0;
    while let Some(line) = plain_line(&input[examined..]) {
        examined += line.bytes.len() + 2;
        lines.push(line);
    }
    let above = emulator.size().rows() - 1;
    let mut outcome = Outcome { skipped: 0, examined };
    if lines.len() <= above || !cells::content(&emulator.grid()[Line(above as i32)][..]).is_empty()
    {
        return outcome;
    }
    emulator.retire_rows(above);
    emulator.stale_rows = above;
    for line in &lines[..lines.len() - above] {
        if !retire_line(emulator, line, parser) {
            break;
        }
        outcome.skipped += line.bytes.len() + 2;
    }
    outcome
}

fn printable_prefix(bytes: &[u8]) -> usize {
    let printable = |byte: &u8| byte.wrapping_sub(0x20) < 0x5f;
    // With no early exit inside a block, the compiler checks the whole block at once.
    let blocks = bytes.as_chunks::<16>().0.iter();
    let whole = 16
        * blocks.take_while(|block| block.iter().fold(true, |all, b| all & printable(b))).count();
    whole + bytes[whole..].iter().take_while(|byte| printable(byte)).count()
}

fn sgr_length(bytes: &[u8]) -> Option<usize> {
    whole_csi(bytes).filter(|&length| {
        bytes[length - 1] == b'm' && bytes[2..length - 1].iter().all(|b| matches!(b, b'0'..=b';'))
    })
}

fn plain_line(input: &[u8]) -> Option<PlainLine<'_>> {
    let (mut at, mut styled) = (0, false);
    loop {
        at += printable_prefix(&input[at..]);
        if input[at..].starts_with(b"\r\n") {
            return Some(PlainLine { bytes: &input[..at], styled });
        }
        at += sgr_length(&input[at..])?;
        styled = true;
    }
}

/// Sends one line straight to history. Returns false, with nothing changed, if it would scroll
/// with a background colour, which fills the new row.
fn retire_line(emulator: &mut Emulator, line: &PlainLine<'_>, parser: &mut Parser) -> bool {
    let columns = emulator.size().columns();
    let pen_before = line.styled.then(|| emulator.pen().clone());
    let mut rows = emulator.captured.is_some().then(|| vec![Row::default()]);
    let (mut rest, mut width, mut last, mut filled) = (line.bytes, 0, None, false);
    while !rest.is_empty() {
        let text;
        (text, rest) = rest.split_at(if line.styled { printable_prefix(rest) } else { rest.len() });
        let row_count = |width: usize| width.div_ceil(columns).max(1);
        let wraps = row_count(width + text.len()) > row_count(width);
        filled |= wraps && !cells::has_default_background(emulator.pen());
        if let Some(rows) = &mut rows {
            lay_out(emulator, rows, width, text);
        }
        width += text.len();
        last = text.last().copied().or(last);
        if let Some(length) = sgr_length(rest) {
            parser.advance(emulator, &rest[..length]);
            rest = &rest[length..];
        }
    }
    if let Some(pen) = pen_before
        && (filled || !cells::has_default_background(emulator.pen()))
    {
        *emulator.pen() = pen;
        return false;
    }
    emulator.state.top_row += width.div_ceil(columns).max(1) as u64;
    emulator.state.last_character = last.map(char::from).or(emulator.state.last_character);
    if let (Some(captured), Some(mut rows)) = (&mut emulator.captured, rows) {
        rows.last_mut().into_iter().for_each(Row::trim);
        captured.append(&mut rows);
    }
    true
}

/// Adds text to a line that is `width` columns long so far.
fn lay_out(emulator: &Emulator, rows: &mut Vec<Row>, mut width: usize, text: &[u8]) {
    let columns = emulator.size().columns();
    let style = cells::style(&emulator.grid().cursor.template, &emulator.state.palette);
    let mut text = str::from_utf8(text).unwrap_or_default();
    while !text.is_empty() {
        let room = rows.len() * columns - width;
        let Some(row) = rows.last_mut() else { return };
        if room == 0 {
            row.wrapped = true;
            rows.push(Row::default());
            continue;
        }
        let piece;
        (piece, text) = text.split_at(room.min(text.len()));
        row.push(piece, false, false, &style);
        width += piece.len();
    }
}
