//! Everything that a terminal draws in one frame, kept until something changes.

use std::ops::Range;
use std::rc::Rc;

use floem::context::PaintCx;
use floem::kurbo::{Point, Rect};
use floem::peniko::Color;
use floem_renderer::Renderer;
use lumbridge_screen::{Attributes, Cell, CursorShape, Row};

use super::glyphs::{Glyph, Look};
use super::palette::CellColors;
use super::sprites::{self, Patch};
use super::{Palette, Typeface};
use crate::pixels;

const UNDERLINES: Attributes = Attributes::UNDERLINE
    .union(Attributes::DOUBLE_UNDERLINE)
    .union(Attributes::CURLY_UNDERLINE)
    .union(Attributes::DOTTED_UNDERLINE)
    .union(Attributes::DASHED_UNDERLINE);

/// Columns of a line that are drawn differently. A later mark wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Match,
    CurrentMatch,
    Selection,
    /// The link under the pointer.
    Link,
    BlockCursor,
}

/// A cursor that is drawn over its cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caret {
    pub line: usize,
    pub column: usize,
    pub cells: usize,
    /// A block is only outlined.
    pub shape: CursorShape,
}

/// Rectangles in device pixels from the grid's corner.
#[derive(Default)]
struct Fills(Vec<(Patch, Color)>);

impl Fills {
    fn push(&mut self, patch: Patch, (x, y): (i32, i32), color: Color) {
        let Patch { left, top, right, bottom, alpha } = patch;
        let patch =
            Patch { left: left + x, top: top + y, right: right + x, bottom: bottom + y, alpha };
        // A run of backgrounds or of `─` becomes one rectangle.
        let joins = |last: &Patch| {
            (last.top, last.bottom, last.alpha, last.right)
                == (patch.top, patch.bottom, alpha, patch.left)
        };
        match self.0.last_mut() {
            Some((last, before)) if *before == color && joins(last) => last.right = patch.right,
            _ => self.0.push((patch, color)),
        }
    }
}

#[derive(Default)]
pub struct Scene {
    backgrounds: Fills,
    glyphs: Vec<(Point, Rc<Glyph>)>,
    strokes: Fills,
    /// The patches of each underline style that was used.
    underlines: Vec<(Attributes, Vec<Patch>)>,
}

impl Scene {
    pub fn clear(&mut self) {
        self.backgrounds.0.clear();
        self.glyphs.clear();
        self.strokes.0.clear();
        self.underlines.clear();
    }

    /// Adds a line's cells, as far as `columns`.
    pub fn add_line(
        &mut self,
        (line, row, columns): (usize, &Row, usize),
        marks: &[(Range<usize>, Mark)],
        typeface: &mut Typeface,
        palette: &mut Palette<'_>,
    ) {
        let size = typeface.cell;
        let top = line as i32 * size.height;
        let span = |cells: usize| Patch::solid(0, 0, cells as i32 * size.width, size.height);
        let mut cells =
            row.cells().take_while(|cell| cell.column + cell.width <= columns).peekable();
        let mut colored: Option<(&lumbridge_screen::Style, _)> = None;
        let mut joined = String::new();
        let mut end = 0;
        while let Some(mut cell) = cells.next() {
            joined.clear();
            while let Some(next) = cells.next_if(|next| {
                continues_emoji(if joined.is_empty() { cell.text } else { &joined }, next.text)
            }) {
                if joined.is_empty() {
                    joined.push_str(cell.text);
                }
                joined.push_str(next.text);
                cell.width += next.width;
            }
            let own = match colored {
                Some((style, colors)) if std::ptr::eq(style, cell.style) => colors,
                _ => colored.insert((cell.style, palette.colors(cell.style))).1,
            };
            end = cell.column + cell.width;
            let (colors, linked) = apply_marks(marks, cell.column..end, own, palette);
            let corner = (cell.column as i32 * size.width, top);
            if colors.behind != palette.background {
                self.backgrounds.push(span(cell.width), corner, colors.behind);
            }
            if !cell.style.attributes.contains(Attributes::HIDDEN) {
                let next_is_blank = cells.peek().map_or(end < columns, |next| next.text == " ");
                let cell =
                    Cell { text: if joined.is_empty() { cell.text } else { &joined }, ..cell };
                self.add_text(cell, next_is_blank, corner, colors, typeface);
                let underline = palette.resolve(cell.style.underline_color, colors.text);
                self.add_decorations(cell, linked, corner, (colors.text, underline), typeface);
            }
        }
        let plain = palette.colors(&lumbridge_screen::Style::default());
        for mark in marks.iter().filter(|(marked, _)| marked.end > end) {
            let blank = mark.0.start.max(end)..mark.0.end.min(columns);
            let (CellColors { behind, .. }, _) =
                apply_marks(std::slice::from_ref(mark), blank.clone(), plain, palette);
            self.backgrounds.push(
                span(blank.len()),
                (blank.start as i32 * size.width, top),
                behind,
            );
        }
    }

    fn add_text(
        &mut self,
        cell: Cell<'_>,
        next_is_blank: bool,
        corner: (i32, i32),
        colors: CellColors,
        typeface: &mut Typeface,
    ) {
        let Some(first) = cell.text.chars().next().filter(|_| cell.text != " ") else { return };
        if let Some(patches) = typeface.sprite(first) {
            return patches
                .iter()
                .for_each(|&patch| self.strokes.push(patch, corner, colors.shape));
        }
        let look = Look {
            color: colors.text,
            bold: cell.style.attributes.contains(Attributes::BOLD),
            italic: cell.style.attributes.contains(Attributes::ITALIC),
            cells: cell.width.min(2) as u8,
            room: next_is_blank && cell.width == 1 && cell.text.len() > 1,
        };
        let glyph = typeface.glyph(cell.text, look);
        let at = Point::new(f64::from(corner.0), f64::from(corner.1)).to_vec2() / typeface.scale;
        self.glyphs.push(((at + glyph.offset).to_point(), glyph));
    }

    fn add_decorations(
        &mut self,
        cell: Cell<'_>,
        linked: bool,
        (x, y): (i32, i32),
        (color, underline_color): (Color, Color),
        typeface: &Typeface,
    ) {
        let size = typeface.cell;
        let style = if linked { Attributes::UNDERLINE } else { cell.style.attributes & UNDERLINES };
        if !style.is_empty() {
            let known = self.underlines.iter().position(|(known, _)| *known == style);
            let index = known.unwrap_or_else(|| {
                self.underlines.push((style, sprites::underline(style, size)));
                self.underlines.len() - 1
            });
            for offset in 0..cell.width as i32 {
                for &patch in &self.underlines[index].1 {
                    self.strokes.push(patch, (x + offset * size.width, y), underline_color);
                }
            }
        }
        if cell.style.attributes.contains(Attributes::STRIKETHROUGH) {
            let top = size.strikethrough_top();
            let bar = Patch::solid(0, top, cell.width as i32 * size.width, top + size.stroke);
            self.strokes.push(bar, (x, y), color);
        }
    }

    pub fn add_caret(&mut self, caret: Caret, typeface: &Typeface, color: Color) {
        let size = typeface.cell;
        let whole = Patch::solid(0, 0, caret.cells as i32 * size.width, size.height);
        let (thin, thick) = (size.stroke, size.stroke + 1);
        let patches = match caret.shape {
            CursorShape::Beam => vec![Patch { right: thick, ..whole }],
            CursorShape::Underline => vec![Patch { top: whole.bottom - thick, ..whole }],
            CursorShape::Block | CursorShape::Default => vec![
                Patch { bottom: thin, ..whole },
                Patch { top: whole.bottom - thin, ..whole },
                Patch { right: thin, ..whole },
                Patch { left: whole.right - thin, ..whole },
            ],
        };
        let corner = (caret.column as i32 * size.width, caret.line as i32 * size.height);
        patches.into_iter().for_each(|patch| self.strokes.push(patch, corner, color));
    }

    /// `origin` must be on a device pixel.
    pub fn paint(&self, cx: &mut PaintCx, origin: Point, scale: f64, clip: Rect) {
        let fill = |cx: &mut PaintCx, fills: &Fills| {
            for &(Patch { left, top, right, bottom, alpha }, color) in &fills.0 {
                let area = Rect::new(left.into(), top.into(), right.into(), bottom.into());
                let area = area.scale_from_origin(1.0 / scale) + origin.to_vec2();
                pixels::fill(cx, area, Color { a: alpha, ..color }, clip);
            }
        };
        fill(cx, &self.backgrounds);
        for (at, glyph) in &self.glyphs {
            let at = *at + origin.to_vec2();
            cx.draw_text(&glyph.layout, at);
            glyph.marks.iter().for_each(|(offset, mark)| cx.draw_text(mark, at + *offset));
        }
        fill(cx, &self.strokes);
    }
}

/// The emulator gives each part of a flag, a family or a skin tone a cell of its own.
fn continues_emoji(text: &str, next: &str) -> bool {
    let is_flag_letter = |character| matches!(character, '\u{1f1e6}'..='\u{1f1ff}');
    let is_skin_tone = |character| matches!(character, '\u{1f3fb}'..='\u{1f3ff}');
    // Every emoji that can start a sequence takes three bytes or more.
    text.len() >= 3
        && text.len() < 40
        && text.starts_with(
            |first| matches!(first, '\u{2600}'..='\u{27bf}' | '\u{1f000}'..='\u{1faff}'),
        )
        && (text.ends_with('\u{200d}') && !next.is_ascii()
            || next.starts_with(is_skin_tone)
            || text.len() == 4
                && text.starts_with(is_flag_letter)
                && next.starts_with(is_flag_letter))
}

/// The colours of some columns under their marks, and whether they are the hovered link.
fn apply_marks(
    marks: &[(Range<usize>, Mark)],
    columns: Range<usize>,
    mut colors: CellColors,
    palette: &mut Palette<'_>,
) -> (CellColors, bool) {
    let theme = palette.theme;
    let mut linked = false;
    for (_, mark) in marks.iter().filter(|(at, _)| at.start < columns.end && columns.start < at.end)
    {
        let (color, behind) = match mark {
            Mark::Match => (colors.text, theme.matched),
            Mark::CurrentMatch => (theme.current_match_text, theme.current_match),
            Mark::Selection => (colors.text, theme.selection),
            Mark::BlockCursor => (theme.cursor_text, theme.cursor),
            Mark::Link => {
                linked = true;
                continue;
            }
        };
        colors = CellColors { shape: color, text: palette.legible(color, behind), behind };
    }
    (colors, linked)
}

#[cfg(test)]
mod tests {
    use lumbridge_screen::{Screen, Size, Style};

    use super::*;
    use crate::theme::{Colors, Typography};

    fn scene(row: &Row, marks: &[(Range<usize>, Mark)]) -> Scene {
        crate::text::load_fonts();
        let mut typeface = Typeface::new(&Typography::default(), 1.0);
        let mut palette = Palette::new(&Colors::DARK.terminal, &Screen::blank(Size::DEFAULT), 1.0);
        let mut scene = Scene::default();
        scene.add_line((0, row, 20), marks, &mut typeface, &mut palette);
        scene
    }

    fn columns(scene: &Scene) -> Vec<f64> {
        scene.glyphs.iter().map(|(at, glyph)| (at.x - glyph.offset.x) / 8.0).collect()
    }

    #[test]
    fn text_of_any_width_or_direction_stays_on_its_columns() {
        let scene = scene(&Row::styled("a日 של->b", &Style::default()), &[]);
        assert_eq!(columns(&scene), [0.0, 1.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    }

    #[test]
    fn the_parts_of_one_emoji_are_drawn_as_one() {
        let scene = scene(&Row::styled("🇯🇵🇫🇷👍🏽a", &Style::default()), &[]);
        assert_eq!(columns(&scene), [0.0, 2.0, 4.0, 8.0]);
    }

    #[test]
    fn a_rule_is_one_rectangle_and_hidden_text_is_nothing() {
        assert_eq!(scene(&Row::styled("────", &Style::default()), &[]).strokes.0.len(), 1);
        let hidden = Style { attributes: Attributes::HIDDEN, ..Style::default() };
        assert!(scene(&Row::styled("secret", &hidden), &[]).glyphs.is_empty());
    }

    #[test]
    fn a_selection_goes_on_past_the_text() {
        let scene = scene(&Row::styled("ab", &Style::default()), &[(1..20, Mark::Selection)]);
        let selection = Colors::DARK.terminal.selection;
        assert_eq!(scene.backgrounds.0, [(Patch::solid(8, 0, 160, 17), selection)]);
    }
}
