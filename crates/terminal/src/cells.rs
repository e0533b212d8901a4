//! Converts the emulator's cells to ours and back.

use std::collections::BTreeMap;

use alacritty_terminal::grid::{Dimensions, Grid};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::{Cell, Flags, Hyperlink};
use alacritty_terminal::vte::ansi;
use lumbridge_screen::{Attributes, Color, Rgb, Row, Style};

use crate::Transcript;

/// Marks the first cell of a shell prompt, in the one bit that the emulator leaves free. There it
/// scrolls and reflows with its text.
pub const PROMPT: Flags = Flags::from_bits_retain(1 << 15);
const _: () = assert!(!Flags::all().intersects(PROMPT));

/// Colours that a program has redefined, by the emulator's index.
pub type Palette = BTreeMap<usize, Rgb>;

pub const ATTRIBUTES: [(Flags, Attributes); 11] = [
    (Flags::BOLD, Attributes::BOLD),
    (Flags::DIM, Attributes::DIM),
    (Flags::ITALIC, Attributes::ITALIC),
    (Flags::INVERSE, Attributes::INVERSE),
    (Flags::HIDDEN, Attributes::HIDDEN),
    (Flags::STRIKEOUT, Attributes::STRIKETHROUGH),
    (Flags::UNDERLINE, Attributes::UNDERLINE),
    (Flags::DOUBLE_UNDERLINE, Attributes::DOUBLE_UNDERLINE),
    (Flags::UNDERCURL, Attributes::CURLY_UNDERLINE),
    (Flags::DOTTED_UNDERLINE, Attributes::DOTTED_UNDERLINE),
    (Flags::DASHED_UNDERLINE, Attributes::DASHED_UNDERLINE),
];

pub fn color(color: ansi::Color) -> Color {
    match color {
        ansi::Color::Named(named) => {
            u8::try_from(named as usize).map_or(Color::Default, Color::Indexed)
        }
        ansi::Color::Indexed(index) => Color::Indexed(index),
        ansi::Color::Spec(rgb) => Color::Rgb(Rgb(rgb.r, rgb.g, rgb.b)),
    }
}

pub fn emulator_color(color: Color) -> Option<ansi::Color> {
    match color {
        Color::Default => None,
        Color::Indexed(index) => Some(ansi::Color::Indexed(index)),
        Color::Rgb(Rgb(r, g, b)) => Some(ansi::Color::Spec(ansi::Rgb { r, g, b })),
    }
}

pub fn style(cell: &Cell, palette: &Palette) -> Style {
    let shown = |given| match color(given) {
        Color::Indexed(index) => {
            palette.get(&index.into()).map_or(Color::Indexed(index), |&rgb| Color::Rgb(rgb))
        }
        other => other,
    };
    let held = ATTRIBUTES.iter().filter(|(flag, _)| cell.flags.contains(*flag));
    Style {
        foreground: shown(cell.fg),
        background: shown(cell.bg),
        underline_color: cell.underline_color().map_or(Color::Default, shown),
        attributes: held.map(|(_, attribute)| *attribute).collect(),
        link: cell.hyperlink().map(|link| link.uri().into()),
    }
}

/// Whether two cells differ only in their character.
pub fn look_alike(one: &Cell, other: &Cell) -> bool {
    one.flags == other.flags
        && (color(one.fg), color(one.bg)) == (color(other.fg), color(other.bg))
        && (one.extra == other.extra || extras(one) == extras(other))
}

/// The emulator has several ways to store the same extras, such as an empty set and none.
fn extras(cell: &Cell) -> (&[char], Option<Color>, Option<Hyperlink>) {
    (cell.zerowidth().unwrap_or_default(), cell.underline_color().map(color), cell.hyperlink())
}

/// Whether the cell at `column` starts a whole wide character. Erasing can leave half of one.
pub fn is_wide(cells: &[Cell], column: usize) -> bool {
    cells[column].flags.contains(Flags::WIDE_CHAR)
        && cells.get(column + 1).is_some_and(|next| next.flags.contains(Flags::WIDE_CHAR_SPACER))
}

pub fn is_wrapped(cells: &[Cell]) -> bool {
    cells.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE))
}

/// A row's cells without the blanks after its line, or the filler before a wrapped wide character.
pub fn content(cells: &[Cell]) -> &[Cell] {
    let blank = Cell::default();
    let shows = |cell: &Cell| *cell != blank && (cell.c != ' ' || !look_alike(cell, &blank));
    match cells {
        [rest @ .., last]
            if last.flags.contains(Flags::WRAPLINE | Flags::LEADING_WIDE_CHAR_SPACER) =>
        {
            rest
        }
        _ => &cells[..cells.iter().rposition(shows).map_or(0, |last| last + 1)],
    }
}

pub fn line(grid: &Grid<Cell>, index: usize) -> &[Cell] {
    &grid[Line(index as i32)][..]
}

/// How many rows there are down to the last that shows text.
pub fn used_rows(grid: &Grid<Cell>) -> usize {
    let shows_text = |&index: &usize| line(grid, index).iter().any(|cell| cell.c != ' ');
    (0..grid.screen_lines()).rfind(shows_text).map_or(0, |last| last + 1)
}

pub fn row(cells: &[Cell], palette: &Palette) -> Row {
    let mut row = Row { wrapped: is_wrapped(cells), ..Row::default() };
    let (mut rest, mut text) = (content(cells), String::new());
    while let Some(cell) = rest.first() {
        let (wide, marks) = (is_wide(rest, 0), cell.zerowidth().unwrap_or_default());
        let half = cell.flags.contains(Flags::WIDE_CHAR) && !wide;
        text.clear();
        let used = if half {
            text.push(' ');
            1
        } else if wide || !marks.is_empty() {
            text.extend([cell.c].iter().chain(marks));
            1 + usize::from(wide)
        } else {
            // Most of a row is a few long runs, each converted at once.
            let same = |other: &&Cell| {
                (other.fg, other.bg, other.flags, &other.extra)
                    == (cell.fg, cell.bg, cell.flags, &cell.extra)
            };
            rest.iter().take_while(same).map(|cell| text.push(cell.c)).count()
        };
        row.prompt |= cell.flags.contains(PROMPT);
        row.push(&text, wide, !half && !marks.is_empty(), &style(cell, palette));
        rest = &rest[used..];
    }
    if !row.wrapped {
        row.trim();
    }
    row
}

/// Adds the text and the prompt mark that `row` would find in these cells, and leaves the row open.
pub fn transcribe(mut cells: &[Cell], transcript: &mut Transcript) {
    let mut prompt = false;
    while let Some(cell) = cells.first() {
        let wide = is_wide(cells, 0);
        if cell.flags.contains(Flags::WIDE_CHAR) && !wide {
            transcript.text.push(' ');
        } else {
            transcript.text.push(cell.c);
            if let Some(marks) = cell.zerowidth() {
                transcript.text.extend(marks);
            }
        }
        prompt |= cell.flags.contains(PROMPT);
        cells = &cells[1 + usize::from(wide)..];
    }
    transcript.prompts.extend(prompt.then_some(transcript.rows.end));
}
