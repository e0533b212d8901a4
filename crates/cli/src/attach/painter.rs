//! Writes what turns the user's terminal from one picture into the next. Does no I/O.

use std::fmt::Write;
use std::sync::Arc;

use lumbridge_screen::{
    Cell, Cursor, CursorShape, ModeFlags, Modes, Row, Screen, Size, Style, ansi,
};

/// The session's modes that the user's terminal must share, so that its keys can pass unchanged.
const MIRRORED_MODES: [(ModeFlags, u16); 8] = [
    (ModeFlags::APPLICATION_CURSOR, 1),
    (ModeFlags::MOUSE_CLICKS, 1000),
    (ModeFlags::MOUSE_DRAGS, 1002),
    (ModeFlags::MOUSE_MOTION, 1003),
    (ModeFlags::FOCUS_EVENTS, 1004),
    (ModeFlags::UTF8_MOUSE, 1005),
    (ModeFlags::SGR_MOUSE, 1006),
    (ModeFlags::BRACKETED_PASTE, 2004),
];

#[derive(Clone, Debug, Default)]
pub struct Picture {
    pub rows: Vec<Arc<Row>>,
    /// The number of the first row. A rise is drawn by scrolling.
    pub top_row: u64,
    pub cursor: Cursor,
    pub modes: Modes,
    pub title: String,
}

impl Picture {
    /// A screen that is taller than the terminal is cut so that the cursor shows.
    pub fn of(screen: &Screen, size: Size) -> Self {
        let hidden = (screen.cursor.row + 1).saturating_sub(size.rows());
        let mut rows: Vec<Arc<Row>> = screen.rows[hidden..].to_vec();
        rows.resize(size.rows(), Arc::default());
        let visible = screen.cursor.visible && screen.cursor.column < size.columns();
        Self {
            rows,
            top_row: screen.top_row + hidden as u64,
            cursor: Cursor { row: screen.cursor.row - hidden, visible, ..screen.cursor },
            modes: screen.modes,
            title: screen.title.clone(),
        }
    }
}

/// What puts a terminal back in order after it has been given a session's raw output.
pub fn undo_modes(screen: &Screen) -> String {
    let shown = Picture { modes: screen.modes, cursor: screen.cursor, ..Picture::default() };
    let mut painter = Painter { shown, out: String::new(), ..Painter::new(screen.size) };
    painter.set_modes(Modes::default());
    painter.set_cursor_style(Cursor::default());
    painter.show_cursor(true);
    let alternate = screen.modes.flags.contains(ModeFlags::ALTERNATE_SCREEN);
    painter.out + if alternate { "\x1b[?1049l\x1b[m" } else { "\x1b[m" }
}

pub struct Painter {
    size: Size,
    shown: Picture,
    /// Where the terminal's cursor is, if that is certain.
    position: Option<(usize, usize)>,
    pen: Style,
    out: String,
}

impl Painter {
    /// The alternate screen; no wrapping, so that the last cell never scrolls; the title saved;
    /// and a question about the terminal's colours.
    pub const ENTER: &str = "\x1b[?1049h\x1b[?7l\x1b[22;0t\x1b]10;?\x1b\\\x1b]11;?\x1b\\";

    pub fn new(size: Size) -> Self {
        let shown =
            Picture { cursor: Cursor { visible: true, ..Cursor::default() }, ..Picture::default() };
        let mut painter =
            Self { size, shown, position: None, pen: Style::default(), out: String::new() };
        painter.invalidate(size);
        painter
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn invalidate(&mut self, size: Size) {
        self.out.push_str("\x1b[m\x1b[r\x1b[2J");
        (self.size, self.position) = (size, None);
        self.shown.rows = vec![Arc::default(); size.rows()];
    }

    /// Undoes everything that `ENTER` and `paint` did.
    pub fn leave(&mut self) -> String {
        self.set_modes(Modes::default());
        self.set_cursor_style(Cursor::default());
        std::mem::take(&mut self.out) + "\x1b[m\x1b[?7h\x1b[?25h\x1b[?1049l\x1b[23;0t"
    }

    pub fn paint(&mut self, picture: &Picture) -> String {
        let blank = Arc::default();
        let wanted = |index| picture.rows.get(index).unwrap_or(&blank);
        let changed = |shown: &[Arc<Row>]| {
            shown.iter().enumerate().filter(|(index, row)| *row != wanted(*index)).count()
        };
        // More than a row is drawn as one update, with no cursor flying about.
        let large = changed(&self.shown.rows) > 1;
        if large {
            self.out.push_str("\x1b[?2026h");
            self.show_cursor(false);
            let rise =
                picture.top_row.saturating_sub(self.shown.top_row).min(self.size.rows() as u64)
                    as usize;
            if changed(&self.shown.rows[rise..]) + rise < changed(&self.shown.rows) {
                self.scroll(rise);
            }
        }
        for index in 0..self.size.rows() {
            let old = std::mem::replace(&mut self.shown.rows[index], wanted(index).clone());
            if old != *wanted(index) {
                self.draw_row(index, &old, wanted(index));
            }
        }
        self.shown.top_row = picture.top_row;
        self.set_modes(picture.modes);
        if picture.title != self.shown.title {
            self.shown.title.clone_from(&picture.title);
            let _ =
                write!(self.out, "\x1b]2;{}\x1b\\", lumbridge_core::text::one_line(&picture.title));
        }
        self.move_to(picture.cursor.row, picture.cursor.column);
        self.set_cursor_style(picture.cursor);
        self.show_cursor(picture.cursor.visible);
        self.out.push_str(if large { "\x1b[?2026l" } else { "" });
        std::mem::take(&mut self.out)
    }

    fn scroll(&mut self, rows: usize) {
        self.move_to(self.size.rows() - 1, 0);
        self.out.push_str(&"\n".repeat(rows));
        self.shown.rows.drain(..rows);
        self.shown.rows.resize(self.size.rows(), Arc::default());
    }

    /// Draws from the first cell that differs to the last.
    fn draw_row(&mut self, index: usize, old: &Row, new: &Row) {
        let columns = self.size.columns();
        let fits = |cell: &Cell<'_>| cell.column + cell.width <= columns;
        let (old, new): (Vec<_>, Vec<_>) =
            (old.cells().take_while(fits).collect(), new.cells().take_while(fits).collect());
        let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let same_end = old[start..]
            .iter()
            .rev()
            .zip(new[start..].iter().rev())
            .take_while(|(old, new)| old == new)
            .count();
        for cell in &new[start..new.len() - same_end] {
            self.move_to(index, cell.column);
            self.set_pen(cell.style);
            self.out.push_str(cell.text);
            // Terminals disagree on the width of emoji and marks, so the next cell is placed anew.
            let certain = cell.text.chars().all(|c| match c {
                ..'\u{300}' | '\u{2500}'..'\u{25a0}' => cell.width == 1,
                // Kana, ideographs and Hangul syllables are wide everywhere.
                'ぁ'..='ん' | 'ァ'..='ン' | '一'..='龥' | '가'..='힣' => cell.width == 2,
                _ => false,
            });
            let next = cell.column + cell.width;
            self.position = (certain && next < columns).then_some((index, next));
        }
        self.set_pen(&Style::default());
        let end = |cells: &[Cell<'_>]| cells.last().map_or(0, |cell| cell.column + cell.width);
        if end(&old) > end(&new) {
            self.move_to(index, end(&new));
            self.out.push_str("\x1b[K");
        }
    }

    fn set_pen(&mut self, style: &Style) {
        if self.pen != *style {
            ansi::change_style(&mut self.out, &self.pen, style);
            self.pen = style.clone();
        }
    }

    fn move_to(&mut self, row: usize, column: usize) {
        if self.position.replace((row, column)) != Some((row, column)) {
            let _ = write!(self.out, "\x1b[{};{}H", row + 1, column + 1);
        }
    }

    fn show_cursor(&mut self, visible: bool) {
        if std::mem::replace(&mut self.shown.cursor.visible, visible) != visible {
            self.out.push_str(if visible { "\x1b[?25h" } else { "\x1b[?25l" });
        }
    }

    fn set_cursor_style(&mut self, cursor: Cursor) {
        let code = |cursor: Cursor| match cursor.shape {
            CursorShape::Default => 0,
            CursorShape::Block => 2 - u8::from(cursor.blinking),
            CursorShape::Underline => 4 - u8::from(cursor.blinking),
            CursorShape::Beam => 6 - u8::from(cursor.blinking),
        };
        if code(cursor) != code(self.shown.cursor) {
            let _ = write!(self.out, "\x1b[{} q", code(cursor));
        }
        (self.shown.cursor.shape, self.shown.cursor.blinking) = (cursor.shape, cursor.blinking);
    }

    fn set_modes(&mut self, new: Modes) {
        let old = std::mem::replace(&mut self.shown.modes, new);
        // Off first: switching one mouse mode off switches them all off.
        for (changed, letter) in [(old.flags - new.flags, 'l'), (new.flags - old.flags, 'h')] {
            for (_, number) in MIRRORED_MODES.iter().filter(|(flag, _)| changed.contains(*flag)) {
                let _ = write!(self.out, "\x1b[?{number}{letter}");
            }
            if changed.contains(ModeFlags::APPLICATION_KEYPAD) {
                self.out.push_str(if letter == 'h' { "\x1b=" } else { "\x1b>" });
            }
        }
        if old.kitty_keyboard != new.kitty_keyboard {
            self.out.push_str(if old.kitty_keyboard != 0 { "\x1b[<u" } else { "" });
            if new.kitty_keyboard != 0 {
                let _ = write!(self.out, "\x1b[>{}u", new.kitty_keyboard);
            }
        }
        if old.modify_other_keys != new.modify_other_keys {
            let _ = write!(self.out, "\x1b[>4;{}m", new.modify_other_keys);
        }
    }
}

#[cfg(test)]
mod tests {
    use lumbridge_screen::Color;

    use super::*;

    fn picture(top_row: u64, lines: &[String]) -> Picture {
        let style = |line: &String| Style {
            foreground: Color::Indexed(line.len() as u8 % 3),
            ..Style::default()
        };
        let rows = lines.iter().map(|line| Arc::new(Row::styled(line, &style(line)))).collect();
        Picture {
            rows,
            top_row,
            cursor: Cursor { visible: true, ..Cursor::default() },
            ..Picture::default()
        }
    }

    #[test]
    fn another_emulator_ends_up_showing_each_picture() {
        let mut rng = fastrand::Rng::with_seed(7);
        let (mut painter, mut terminal) =
            (Painter::new(Size::nearest(80, 24)), vt100::Parser::default());
        let (mut lines, mut top_row) = (vec![String::new(); 24], 0);
        for step in 0..500 {
            let rise = rng.usize(0..4).saturating_sub(1);
            lines.rotate_left(rise);
            top_row += rise as u64;
            for _ in 0..rng.usize(0..4) {
                let words = (0..rng.usize(0..20))
                    .map(|_| rng.choice(["ab", "a.", "日", "é─", "xyzw"]).unwrap());
                let line = words.collect();
                lines[rng.usize(0..24)] = line;
            }
            terminal.process(painter.paint(&picture(top_row, &lines)).as_bytes());
            assert_eq!(
                terminal.screen().contents().trim_end(),
                lines.join("\n").trim_end(),
                "step {step}"
            );
        }
    }

    #[test]
    fn an_echo_is_just_its_character() {
        let typed = |text: &str| Picture {
            rows: vec![Arc::new(Row::styled(text, &Style::default()))],
            cursor: Cursor { column: text.len(), visible: true, ..Cursor::default() },
            ..Picture::default()
        };
        let mut painter = Painter::new(Size::DEFAULT);
        painter.paint(&typed("$ l"));
        assert_eq!(painter.paint(&typed("$ ls")), "s");
    }
}
