//! Fits a grid to a new size.
//!
//! The emulator's own reflow pushes rows into a history that it would have to own, even when the
//! screen has room for them. Here rows leave only when they must, and are handed to the caller.

use alacritty_terminal::grid::{Dimensions, Grid};
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::cell::{Cell, Flags};
use lumbridge_screen::Size;

use crate::cells;

/// Wraps the lines again, those `above` the grid included. Returns the new grid and the rows that
/// do not fit above it.
///
/// A line editor that is `editing` will erase as many rows as it drew and draw its line again, so
/// that line keeps its rows. If it lost some, the editor would erase output instead.
pub fn rewrap(
    old: &Grid<Cell>,
    above: &[Vec<Cell>],
    size: Size,
    editing: bool,
) -> (Grid<Cell>, Vec<Vec<Cell>>) {
    let cursor_row = above.len() + old.cursor.point.line.0 as usize;
    let cursor_column = old.cursor.point.column.0 + usize::from(old.cursor.input_needs_wrap);
    let count = (above.len() + cells::used_rows(old)).max(cursor_row + 1);
    let on_screen = (0..old.screen_lines()).map(|index| cells::line(old, index));
    let source: Vec<&[Cell]> =
        above.iter().map(Vec::as_slice).chain(on_screen).take(count).collect();

    let mut wrapper = Wrapper { columns: size.columns(), rows: Vec::new(), cursor: (0, 0) };
    let mut index = 0;
    for line in source.split_inclusive(|row| !cells::is_wrapped(row)) {
        let edited = editing && (index..index + line.len()).contains(&cursor_row);
        for (offset, row) in line.iter().enumerate() {
            if offset == 0 || edited {
                wrapper.rows.push(Vec::new());
            }
            let mut content = cells::content(row);
            if edited && content.len() > size.columns() {
                let straddles = cells::is_wide(content, size.columns() - 1);
                content = &content[..size.columns() - usize::from(straddles)];
            }
            wrapper.add(content, (index + offset == cursor_row).then_some(cursor_column));
        }
        index += line.len();
    }
    let Wrapper { mut rows, cursor: (row, column), .. } = wrapper;
    // The cursor stays on the screen, so what cannot fit below it is cut off.
    let leaving = rows.len().saturating_sub(size.rows()).min(row);
    let staying = rows.split_off(leaving);
    rows.iter_mut().for_each(|row| row.resize(size.columns(), Cell::default()));
    let mut grid = fill(old, size, staying.iter().map(Vec::as_slice));
    grid.cursor.point = point(row - leaving, column, size);
    grid.cursor.input_needs_wrap = column >= size.columns();
    (grid, rows)
}

/// Cuts or pads, for the alternate screen, whose program draws it again.
pub fn crop(old: &Grid<Cell>, size: Size) -> Grid<Cell> {
    fill(old, size, (0..old.screen_lines()).map(|index| cells::line(old, index)))
}

pub fn point(row: usize, column: usize, size: Size) -> Point {
    Point::new(Line(row.min(size.rows() - 1) as i32), Column(column.min(size.columns() - 1)))
}

fn fill<'a>(old: &Grid<Cell>, size: Size, rows: impl Iterator<Item = &'a [Cell]>) -> Grid<Cell> {
    let mut grid = Grid::<Cell>::new(size.rows(), size.columns(), 0);
    for (index, row) in rows.take(size.rows()).enumerate() {
        let width = row.len().min(size.columns());
        grid[Line(index as i32)][..][..width].clone_from_slice(&row[..width]);
    }
    (grid.cursor, grid.saved_cursor) = (old.cursor.clone(), old.saved_cursor.clone());
    for cursor in [&mut grid.cursor, &mut grid.saved_cursor] {
        cursor.point = point(cursor.point.line.0 as usize, cursor.point.column.0, size);
        cursor.input_needs_wrap = false;
    }
    grid
}

struct Wrapper {
    columns: usize,
    rows: Vec<Vec<Cell>>,
    /// Row and column. The column is one past the last when the next character wraps.
    cursor: (usize, usize),
}

impl Wrapper {
    /// Adds cells to the present line. `cursor` counts from the first of them.
    fn add(&mut self, source: &[Cell], cursor: Option<usize>) {
        let mut column = 0;
        while column < source.len() {
            let width = 1 + usize::from(cells::is_wide(source, column));
            if self.end().1 + width > self.columns {
                self.wrap();
            }
            if cursor.is_some_and(|cursor| (column..column + width).contains(&cursor)) {
                self.cursor = self.end();
            }
            let moved = source[column..column + width].iter().cloned().map(|mut cell| {
                cell.flags.remove(Flags::WRAPLINE | Flags::LEADING_WIDE_CHAR_SPACER);
                cell
            });
            if let Some(row) = self.rows.last_mut() {
                row.extend(moved);
            }
            column += width;
        }
        if let Some(beyond) = cursor.and_then(|cursor| cursor.checked_sub(source.len())) {
            let (row, column) = self.end();
            self.cursor = (row, (column + beyond).min(self.columns));
        }
    }

    fn end(&self) -> (usize, usize) {
        (self.rows.len() - 1, self.rows.last().map_or(0, Vec::len))
    }

    fn wrap(&mut self) {
        if let Some(row) = self.rows.last_mut() {
            let filler = Cell { flags: Flags::LEADING_WIDE_CHAR_SPACER, ..Cell::default() };
            row.resize(self.columns, filler);
            row[self.columns - 1].flags.insert(Flags::WRAPLINE);
        }
        self.rows.push(Vec::new());
    }
}
