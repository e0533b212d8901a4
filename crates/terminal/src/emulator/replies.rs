//! Answers to a program's queries. None repeats text that the program chose, such as its title,
//! because a reply arrives as if it were typed.

use std::fmt::Arguments;

use alacritty_terminal::vte::ansi::NamedColor;
use lumbridge_screen::Rgb;

use super::{Emulator, modes};
use crate::Event;

/// Viewers differ, so programs that ask are told of a common cell.
const CELL_PIXELS: (usize, usize) = (16, 8);

impl Emulator {
    pub(super) fn reply(&mut self, text: Arguments<'_>) {
        match self.events.last_mut() {
            // One sequence can ask several things.
            Some(Event::Reply(reply)) if reply.sequence == self.sequence => {
                reply.text.push_str(&text.to_string());
            }
            _ => self.events.push(Event::Reply(crate::Reply {
                sequence: self.sequence,
                text: text.to_string(),
            })),
        }
    }

    pub(super) fn report_identity(&mut self, intermediate: Option<char>) {
        match intermediate {
            // A VT220 with colour.
            None => self.reply(format_args!("\x1b[?62;22c")),
            Some('>') => self.reply(format_args!("\x1b[>1;10;0c")),
            Some(_) => {}
        }
    }

    pub(super) fn report_cursor(&mut self, marker: &str) {
        let (row, column) = self.cursor();
        let top = if self.has_mode(modes::ORIGIN) { self.state.scroll_region.start } else { 0 };
        self.reply(format_args!("\x1b[{marker}{};{}R", row.saturating_sub(top) + 1, column + 1));
    }

    pub(super) fn report_mode_state(&mut self, marker: &str, mode: u16, state: Option<bool>) {
        let state = state.map_or(0, |on| if on { 1 } else { 2 });
        self.reply(format_args!("\x1b[{marker}{mode};{state}$y"));
    }

    pub(super) fn report_color(&mut self, prefix: &str, index: usize, terminator: &str) {
        let default = match u8::try_from(index) {
            Ok(index) => Rgb::standard(index),
            Err(_) if index == NamedColor::Background as usize => self.default_colors.1,
            Err(_) => self.default_colors.0,
        };
        let Rgb(red, green, blue) = self.state.palette.get(&index).copied().unwrap_or(default);
        let [red, green, blue] = [red, green, blue].map(|level| u16::from(level) * 0x101);
        self.reply(format_args!("\x1b]{prefix};rgb:{red:04x}/{green:04x}/{blue:04x}{terminator}"));
    }

    pub(super) fn report_pixels(&mut self, code: u8, rows: usize, columns: usize) {
        let (height, width) = (rows * CELL_PIXELS.0, columns * CELL_PIXELS.1);
        self.reply(format_args!("\x1b[{code};{height};{width}t"));
    }

    /// XTGETTCAP and DECRQSS get "unknown", so that the program need not wait for a time-out.
    pub fn device_control(&mut self, body: &[u8]) {
        if let [kind @ (b'+' | b'$'), b'q', ..] = body {
            self.reply(format_args!("\x1bP0{}r\x1b\\", char::from(*kind)));
        }
    }
}
