//! What each escape sequence does. Editing cells is left to the emulator; where it strays from
//! xterm, or keeps what a checkpoint needs, the work is done here.

use alacritty_terminal::index::Line;
use alacritty_terminal::vte::ansi::{
    self, Attr, CharsetIndex, ClearMode, CursorStyle, Handler, KeyboardModes,
    KeyboardModesApplyBehavior, LineClearMode, Mode, ModifyOtherKeys, NamedMode, PrivateMode,
    StandardCharset, TabulationClearMode,
};
use lumbridge_screen::{CursorShape, Rgb};

use super::{Emulator, Grids, modes};

/// Pushing more drops the oldest.
const MAX_STACK_DEPTH: usize = 16;

fn push<T>(stack: &mut Vec<T>, value: T) {
    if stack.len() >= MAX_STACK_DEPTH {
        stack.remove(0);
    }
    stack.push(value);
}

/// Methods that the emulator gets as they are, after `$touch` has noted which rows may change.
macro_rules! delegate {
    ($($name:ident($($argument:ident: $type:ty),*) $(after $touch:ident)?;)*) => {$(
        fn $name(&mut self, $($argument: $type),*) {
            $(self.$touch();)?
            self.term.$name($($argument),*);
        }
    )*};
}

impl Handler for Emulator {
    delegate! {
        move_forward(columns: usize);
        move_backward(columns: usize);
        backspace();
        carriage_return();
        save_cursor_position();
        restore_cursor_position();
        terminal_attribute(attribute: Attr);
        configure_charset(index: CharsetIndex, charset: StandardCharset);
        insert_blank(count: usize) after touch_cursor_row;
        erase_chars(count: usize) after touch_cursor_row;
        clear_line(mode: LineClearMode) after touch_cursor_row;
        scroll_down(rows: usize) after touch_all;
        insert_blank_lines(rows: usize) after touch_all;
        delete_lines(rows: usize) after touch_all;
        reverse_index() after touch_all;
        decaln() after touch_all;
    }

    fn goto(&mut self, row: i32, column: usize) {
        let region = &self.state.scroll_region;
        let row = row.max(0) as usize;
        let origin = self.has_mode(modes::ORIGIN);
        self.place_cursor(
            if origin { (region.start + row).min(region.end - 1) } else { row },
            column,
        );
    }

    fn goto_line(&mut self, row: i32) {
        self.goto(row, self.cursor().1);
    }

    fn goto_col(&mut self, column: usize) {
        self.place_cursor(self.cursor().0, column);
    }

    fn move_up(&mut self, rows: usize) {
        let ((row, column), top) = (self.cursor(), self.state.scroll_region.start);
        self.place_cursor(row.saturating_sub(rows).max(if row >= top { top } else { 0 }), column);
    }

    fn move_down(&mut self, rows: usize) {
        let ((row, column), bottom) = (self.cursor(), self.state.scroll_region.end - 1);
        self.place_cursor(
            if row <= bottom { (row + rows).min(bottom) } else { row + rows },
            column,
        );
    }

    fn move_up_and_cr(&mut self, rows: usize) {
        self.move_up(rows);
        self.carriage_return();
    }

    fn move_down_and_cr(&mut self, rows: usize) {
        self.move_down(rows);
        self.carriage_return();
    }

    fn linefeed(&mut self) {
        let (row, column) = self.cursor();
        let scrolls = row + 1 == self.state.scroll_region.end;
        if scrolls {
            self.scroll_up(1);
        }
        self.place_cursor(row + usize::from(!scrolls), column);
    }

    fn scroll_up(&mut self, rows: usize) {
        if self.state.scroll_region.start == 0 {
            self.retire_rows(rows.min(self.state.scroll_region.end));
        }
        self.touch_all();
        self.term.scroll_up(rows);
    }

    fn delete_chars(&mut self, count: usize) {
        self.touch_cursor_row();
        // Given more than there are, the emulator erases to the left of the cursor too.
        self.term.delete_chars(count.min(self.size.columns() - self.cursor().1));
    }

    fn clear_screen(&mut self, mode: ClearMode) {
        self.touch_all();
        match (mode, self.cursor()) {
            (ClearMode::All, _) | (ClearMode::Below, (0, 0)) => self.clear_all(),
            // A program may not erase history.
            (ClearMode::Saved, _) => {}
            (ClearMode::Above, (1, _)) => {
                // From the second row, the emulator forgets the first.
                self.term.grid_mut().reset_region(..Line(1));
                self.term.clear_screen(ClearMode::Above);
            }
            (mode, _) => self.term.clear_screen(mode),
        }
    }

    fn set_scrolling_region(&mut self, top: usize, bottom: Option<usize>) {
        let bottom = bottom.unwrap_or(usize::MAX).min(self.size.rows());
        if (1..bottom).contains(&top) {
            self.state.scroll_region = top - 1..bottom;
            self.term.set_scrolling_region(top, Some(bottom));
            self.goto(0, 0);
        }
    }

    fn reset_state(&mut self) {
        self.show_alternate_screen(false);
        self.clear_all();
        self.state = self.state.after_reset(self.size);
        self.rebuild(self.size, Grids::blank(self.size));
    }

    fn move_forward_tabs(&mut self, count: u16) {
        let (row, column) = self.cursor();
        if column + 1 < self.size.columns() {
            let stop = self.state.tab_stops.range(column + 1..).nth(usize::from(count.max(1) - 1));
            self.place_cursor(row, stop.copied().unwrap_or(usize::MAX));
        }
    }

    fn move_backward_tabs(&mut self, count: u16) {
        let (row, column) = self.cursor();
        let stop = self.state.tab_stops.range(..column).nth_back(usize::from(count.max(1) - 1));
        self.place_cursor(row, stop.copied().unwrap_or(0));
    }

    fn set_horizontal_tabstop(&mut self) {
        self.state.tab_stops.insert(self.cursor().1);
    }

    fn set_tabs(&mut self, interval: u16) {
        self.state.tab_stops = (0..self.size.columns()).step_by(interval.max(1).into()).collect();
    }

    fn clear_tabs(&mut self, mode: TabulationClearMode) {
        let column = self.cursor().1;
        let all = matches!(mode, TabulationClearMode::All);
        self.state.tab_stops.retain(|&stop| !all && stop != column);
    }

    fn set_mode(&mut self, mode: Mode) {
        self.state.insert |= mode == NamedMode::Insert.into();
        self.state.line_feed_returns |= mode == NamedMode::LineFeedNewLine.into();
        self.term.set_mode(mode);
    }

    fn unset_mode(&mut self, mode: Mode) {
        self.state.insert &= mode != NamedMode::Insert.into();
        self.state.line_feed_returns &= mode != NamedMode::LineFeedNewLine.into();
        self.term.unset_mode(mode);
    }

    fn set_private_mode(&mut self, mode: PrivateMode) {
        self.switch_mode(mode.raw(), true);
    }

    fn unset_private_mode(&mut self, mode: PrivateMode) {
        self.switch_mode(mode.raw(), false);
    }

    fn set_keypad_application_mode(&mut self) {
        self.state.application_keypad = true;
    }

    fn unset_keypad_application_mode(&mut self) {
        self.state.application_keypad = false;
    }

    fn set_modify_other_keys(&mut self, mode: ModifyOtherKeys) {
        self.state.modify_other_keys = mode as u8;
    }

    fn push_keyboard_mode(&mut self, mode: KeyboardModes) {
        push(&mut self.state.kitty_keyboard, mode.bits());
    }

    fn pop_keyboard_modes(&mut self, count: u16) {
        let stack = &mut self.state.kitty_keyboard;
        stack.truncate(stack.len().saturating_sub(count.into()));
    }

    fn set_keyboard_mode(&mut self, mode: KeyboardModes, behavior: KeyboardModesApplyBehavior) {
        let flags = self.state.kitty_keyboard.pop().unwrap_or(0);
        self.state.kitty_keyboard.push(match behavior {
            KeyboardModesApplyBehavior::Replace => mode.bits(),
            KeyboardModesApplyBehavior::Union => flags | mode.bits(),
            KeyboardModesApplyBehavior::Difference => flags & !mode.bits(),
        });
    }

    fn set_cursor_style(&mut self, style: Option<CursorStyle>) {
        self.switch_mode(modes::BLINKING_CURSOR, style.is_some_and(|style| style.blinking));
        self.state.cursor_shape = match style.map(|style| style.shape) {
            None => CursorShape::Default,
            Some(ansi::CursorShape::Underline) => CursorShape::Underline,
            Some(ansi::CursorShape::Beam) => CursorShape::Beam,
            Some(_) => CursorShape::Block,
        };
    }

    fn push_title(&mut self) {
        push(&mut self.state.title_stack, self.state.title.clone());
    }

    fn pop_title(&mut self) {
        if let Some(title) = self.state.title_stack.pop() {
            self.state.title = title;
        }
    }

    fn set_color(&mut self, index: usize, color: ansi::Rgb) {
        self.state.palette.insert(index, Rgb(color.r, color.g, color.b));
        self.touch_all();
    }

    fn reset_color(&mut self, index: usize) {
        self.state.palette.remove(&index);
        self.touch_all();
    }

    fn identify_terminal(&mut self, intermediate: Option<char>) {
        self.report_identity(intermediate);
    }

    fn device_status(&mut self, question: usize) {
        match question {
            5 => self.reply(format_args!("\x1b[0n")),
            6 => self.report_cursor(""),
            _ => {}
        }
    }

    fn report_mode(&mut self, mode: Mode) {
        let state = match mode {
            Mode::Named(NamedMode::Insert) => Some(self.state.insert),
            Mode::Named(NamedMode::LineFeedNewLine) => Some(self.state.line_feed_returns),
            Mode::Unknown(_) => None,
        };
        self.report_mode_state("", mode.raw(), state);
    }

    fn report_private_mode(&mut self, mode: PrivateMode) {
        self.report_mode_state("?", mode.raw(), self.mode_state(mode.raw()));
    }

    fn report_keyboard_mode(&mut self) {
        let flags = self.input_modes().kitty_keyboard;
        self.reply(format_args!("\x1b[?{flags}u"));
    }

    fn report_modify_other_keys(&mut self) {
        let level = self.state.modify_other_keys;
        self.reply(format_args!("\x1b[>4;{level}m"));
    }

    fn dynamic_color_sequence(&mut self, prefix: String, index: usize, terminator: &str) {
        self.report_color(&prefix, index, terminator);
    }

    fn text_area_size_pixels(&mut self) {
        self.report_pixels(4, self.size.rows(), self.size.columns());
    }

    fn text_area_size_chars(&mut self) {
        let size = self.size;
        self.reply(format_args!("\x1b[8;{};{}t", size.rows(), size.columns()));
    }
}
