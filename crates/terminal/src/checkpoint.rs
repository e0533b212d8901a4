//! The whole terminal as JSON, in terms that do not depend on the emulator's version.

mod checks;

use alacritty_terminal::grid::{self, Dimensions, Grid};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::{Cell, Flags, Hyperlink};
use alacritty_terminal::vte::ansi::{CharsetIndex, StandardCharset};
pub use checks::MAX_COUNT;
use lumbridge_screen::{Color, Size};
use serde::{Deserialize, Serialize};

use crate::emulator::state::State;
use crate::emulator::{Emulator, Grids, blank_grid};
use crate::scanner::Scanner;
use crate::{cells, reflow};

/// A cell's flags are its attributes, and above them these.
const LAYOUT_BITS: [(Flags, u32); 5] = [
    (Flags::WRAPLINE, 1 << 16),
    (Flags::WIDE_CHAR, 1 << 17),
    (Flags::WIDE_CHAR_SPACER, 1 << 18),
    (Flags::LEADING_WIDE_CHAR_SPACER, 1 << 19),
    (cells::PROMPT, 1 << 20),
];

const CHARSETS: [CharsetIndex; 4] =
    [CharsetIndex::G0, CharsetIndex::G1, CharsetIndex::G2, CharsetIndex::G3];

#[derive(Debug, thiserror::Error)]
pub enum BadCheckpoint {
    #[error("the checkpoint cannot be read: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error("the checkpoint has an impossible {0}")]
    Impossible(&'static str),
}

/// Rises when the same bytes would give other rows or other replies.
pub const REVISION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    revision: u32,
    sequence: u64,
    size: Size,
    scanner: Scanner,
    state: State,
    shown: SavedGrid,
    hidden: Option<SavedGrid>,
    overflow: Vec<Vec<Run>>,
}

#[derive(Serialize, Deserialize)]
struct SavedGrid {
    rows: Vec<Vec<Run>>,
    cursor: SavedCursor,
    saved_cursor: SavedCursor,
}

#[derive(Serialize, Deserialize)]
struct SavedCursor {
    row: usize,
    column: usize,
    wrap_pending: bool,
    pen: Run,
    /// Which of G0 to G3 hold the line-drawing set.
    line_drawing: [bool; 4],
}

/// Cells that differ only in their character.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Run {
    text: String,
    #[serde(skip_serializing_if = "is_default")]
    foreground: Color,
    #[serde(skip_serializing_if = "is_default")]
    background: Color,
    #[serde(skip_serializing_if = "is_default")]
    underline_color: Color,
    #[serde(skip_serializing_if = "is_default")]
    flags: u32,
    #[serde(skip_serializing_if = "is_default")]
    marks: String,
    #[serde(skip_serializing_if = "is_default")]
    link: Option<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn flag_bits() -> impl Iterator<Item = (Flags, u32)> {
    let attributes = cells::ATTRIBUTES.map(|(flag, attribute)| (flag, attribute.bits().into()));
    attributes.into_iter().chain(LAYOUT_BITS)
}

impl Run {
    fn save(cell: &Cell) -> Self {
        Self {
            text: String::new(),
            foreground: cells::color(cell.fg),
            background: cells::color(cell.bg),
            underline_color: cell.underline_color().map_or(Color::Default, cells::color),
            flags: flag_bits()
                .filter(|(flag, _)| cell.flags.contains(*flag))
                .map(|pair| pair.1)
                .sum(),
            marks: cell.zerowidth().unwrap_or_default().iter().collect(),
            link: cell.hyperlink().map(|link| link.uri().to_owned()),
        }
    }

    /// The cell with a space for its character.
    fn restore(&self) -> Cell {
        let mut cell = Cell::default();
        cell.fg = cells::emulator_color(self.foreground).unwrap_or(cell.fg);
        cell.bg = cells::emulator_color(self.background).unwrap_or(cell.bg);
        cell.flags =
            flag_bits().filter(|(_, bit)| self.flags & bit != 0).map(|pair| pair.0).collect();
        cell.set_underline_color(cells::emulator_color(self.underline_color));
        cell.set_hyperlink(self.link.clone().map(|link| Hyperlink::new(Some(""), link)));
        self.marks.chars().for_each(|mark| cell.push_zerowidth(mark));
        cell
    }
}

impl SavedCursor {
    fn save(cursor: &grid::Cursor<Cell>) -> Self {
        Self {
            row: cursor.point.line.0 as usize,
            column: cursor.point.column.0,
            wrap_pending: cursor.input_needs_wrap,
            pen: Run::save(&cursor.template),
            line_drawing: CHARSETS.map(|index| cursor.charsets[index] != StandardCharset::Ascii),
        }
    }

    fn restore(&self, size: Size) -> grid::Cursor<Cell> {
        let mut cursor = grid::Cursor {
            point: reflow::point(self.row, self.column, size),
            template: self.pen.restore(),
            input_needs_wrap: self.wrap_pending,
            charsets: Default::default(),
        };
        for (index, _) in CHARSETS.into_iter().zip(self.line_drawing).filter(|pair| pair.1) {
            cursor.charsets[index] = StandardCharset::SpecialCharacterAndLineDrawing;
        }
        cursor
    }
}

fn save_row(line: &[Cell]) -> Vec<Run> {
    let line = if cells::is_wrapped(line) { line } else { cells::content(line) };
    let save =
        |run: &[Cell]| Run { text: run.iter().map(|cell| cell.c).collect(), ..Run::save(&run[0]) };
    line.chunk_by(cells::look_alike).map(save).collect()
}

fn restore_row(runs: &[Run], size: Size) -> Vec<Cell> {
    let saved = runs.iter().flat_map(|run| {
        let cell = run.restore();
        run.text.chars().map(move |c| Cell { c, ..cell.clone() })
    });
    saved.chain(std::iter::repeat_with(Cell::default)).take(size.columns()).collect()
}

impl SavedGrid {
    fn save(grid: &Grid<Cell>) -> Self {
        Self {
            rows: (0..grid.screen_lines())
                .map(|index| save_row(cells::line(grid, index)))
                .collect(),
            cursor: SavedCursor::save(&grid.cursor),
            saved_cursor: SavedCursor::save(&grid.saved_cursor),
        }
    }

    fn restore(&self, size: Size) -> Grid<Cell> {
        let mut grid = blank_grid(size);
        for (index, runs) in self.rows.iter().take(size.rows()).enumerate() {
            grid[Line(index as i32)][..].swap_with_slice(&mut restore_row(runs, size));
        }
        grid.cursor = self.cursor.restore(size);
        grid.saved_cursor = self.saved_cursor.restore(size);
        grid
    }
}

pub fn save(emulator: &Emulator, scanner: &Scanner) -> Vec<u8> {
    let checkpoint = Checkpoint {
        revision: REVISION,
        sequence: emulator.sequence,
        size: emulator.size(),
        scanner: scanner.clone(),
        state: emulator.state.clone(),
        shown: SavedGrid::save(emulator.grid()),
        hidden: emulator.hidden_grid().map(SavedGrid::save),
        overflow: emulator.overflow().iter().map(|row| save_row(row)).collect(),
    };
    // Only a map with keys that are not strings or numbers could fail, and there is none.
    serde_json::to_vec(&checkpoint).unwrap_or_default()
}

/// The flag says whether this revision of the emulator wrote it.
pub fn restore(bytes: &[u8]) -> Result<(Emulator, Scanner, bool), BadCheckpoint> {
    let checkpoint: Checkpoint = serde_json::from_slice(bytes)?;
    checkpoint.check()?;
    let Checkpoint { revision, sequence, size, scanner, state, shown, hidden, overflow } =
        checkpoint;
    let grids = Grids {
        shown: shown.restore(size),
        hidden: hidden.map(|grid| grid.restore(size)),
        overflow: overflow.iter().map(|runs| restore_row(runs, size)).collect(),
    };
    let mut emulator = Emulator::new(size, grids, state);
    emulator.sequence = sequence;
    Ok((emulator, scanner, revision == REVISION))
}
