//! Paints the rows that are in view, and notes where their buttons are.

mod headers;
mod lines;

use floem::context::PaintCx;
use floem::kurbo::{Point, Rect};
use floem::peniko::Color;
use floem_renderer::Renderer;
pub use headers::{change_mark, progress_mark};

use super::ReviewAction;
use super::geometry::remark;
use super::reader::{Item, Reader};
use super::shaping::Shapes;
use crate::pixels;
use crate::theme::Theme;
use crate::widgets::{Icon, Text, Tone};

/// A place that does something to a row when it is clicked. The last one under the pointer counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Zone {
    pub area: Rect,
    pub row: usize,
    pub action: ReviewAction,
}

pub struct Painter<'a, 'b> {
    pub cx: &'a mut PaintCx<'b>,
    pub reader: &'a Reader,
    pub theme: &'a Theme,
    pub shapes: &'a mut Shapes,
    pub clip: Rect,
    pub pointer: Option<Point>,
    pub is_focused: bool,
    pub zones: Vec<Zone>,
}

impl Painter<'_, '_> {
    pub fn paint(&mut self) {
        let (reader, width) = (self.reader, self.reader.geometry.size.width);
        let visible = reader.visible();
        for index in visible.clone() {
            let row = reader.rows[index];
            self.row(
                index,
                Rect::from_origin_size((0.0, row.top - reader.scroll), (width, row.height)),
            );
        }
        // The name of the file at the top stays there until the next pushes it out.
        if let Some(first) = reader.rows.get(visible.start).filter(|_| reader.scroll > 0.0) {
            let (height, next) =
                (reader.geometry.file_height, reader.rows.get(reader.header_of(first.file + 1)));
            let top = next.map_or(0.0, |next| (next.top - reader.scroll - height).min(0.0));
            self.row(reader.header_of(first.file), Rect::new(0.0, top, width, top + height));
        }
    }

    fn fill(&mut self, area: Rect, color: Color) {
        pixels::fill(self.cx, area, color, self.clip);
    }

    /// Draws at the left of `room` or at its right, and takes what it used out of it.
    fn text(&mut self, text: Text, room: &mut Rect, at_right: bool) -> Rect {
        let layout = self.shapes.label(text, room.width().max(0.0));
        let (size, gap) = (layout.size(), self.theme.spacing.small);
        let left = if at_right { room.x1 - size.width.ceil() } else { room.x0 };
        let used = Rect::new(left, room.y0, left + size.width.ceil(), room.y1);
        self.cx.draw_text(&layout, (left, (room.center().y - size.height / 2.0).round()));
        if at_right {
            room.x1 = used.x0 - gap
        } else {
            room.x0 = used.x1 + gap
        }
        used
    }

    fn icon(&mut self, (icon, tone): (Icon, Tone), room: &mut Rect, at_right: bool) -> Rect {
        let (side, gap) = (self.theme.typography.icon_size(), self.theme.spacing.small);
        let left = if at_right { room.x1 - side } else { room.x0 };
        let corner = Point::new(left, (room.center().y - side / 2.0).round());
        icon.paint(self.cx, corner, tone.color(self.theme), self.theme);
        if at_right {
            room.x1 -= side + gap
        } else {
            room.x0 += side + gap
        }
        Rect::from_origin_size(corner, (side, side))
    }

    fn is_pointed_at(&self, area: Rect) -> bool {
        self.pointer.is_some_and(|pointer| area.contains(pointer))
    }

    fn button(&mut self, title: &str, row: usize, action: ReviewAction, room: &mut Rect) {
        let (spacing, colors) = (self.theme.spacing, &self.theme.colors);
        let text = Text::new(title).small();
        let width = self.shapes.label(text.clone(), f64::from(u16::MAX)).size().width.ceil();
        let half = (self.theme.typography.line() / 2.0).ceil() + spacing.hairline;
        let middle = room.center().y.round();
        let area =
            Rect::new(room.x1 - width - 2.0 * spacing.small, middle - half, room.x1, middle + half);
        let ground = if self.is_pointed_at(area) { colors.border } else { colors.hover };
        self.cx.fill(&area.to_rounded_rect(spacing.radius), ground, 0.0);
        self.text(text, &mut Rect { x0: area.x0 + spacing.small, ..area }, false);
        self.zones.push(Zone { area, row, action });
        room.x1 = area.x0 - spacing.small;
    }

    fn row(&mut self, index: usize, area: Rect) {
        let (reader, theme) = (self.reader, self.theme);
        let (row, colors) = (reader.rows[index], &theme.colors);
        let mut room =
            Rect { x0: theme.spacing.terminal_padding, x1: area.x1 - theme.spacing.large, ..area };
        let mut marked = area;
        match row.item {
            Item::File => self.header(index, area, room),
            Item::Remark => {
                let file = reader.file(row.file);
                room.x0 += theme.typography.icon_size() + theme.spacing.small;
                self.text(
                    Text::new(remark(file, reader.is_folded(file)).unwrap_or_default())
                        .small()
                        .muted(),
                    &mut room,
                    false,
                );
                self.zones.extend(reader.is_folded(file).then_some(Zone {
                    area,
                    row: index,
                    action: ReviewAction::Fold,
                }));
            }
            Item::Hunk(hunk) => self.hunk(index, hunk, area, room),
            Item::Code { left, right, .. } if reader.geometry.is_split(reader.file(row.file)) => {
                let middle = reader.geometry.side_width(reader.file(row.file));
                let (first, second) = (Rect { x1: middle, ..area }, Rect { x0: middle, ..area });
                self.code(index, left, first, Some(true));
                self.code(index, right, second, Some(false));
                self.fill(Rect { x0: middle - theme.spacing.hairline, ..first }, colors.border);
                marked = if right.is_none() || reader.on_left && left.is_some() {
                    first
                } else {
                    second
                };
            }
            Item::Code { right, .. } => self.code(index, right, area, None),
            Item::Comment(comment) => self.comment(index, comment, area),
        }
        if reader.anchor.is_some() && reader.selection().contains(&index) {
            self.fill(marked, colors.drop_target);
        } else if index == reader.cursor && self.is_focused {
            self.fill(marked, colors.diff.cursor);
        }
        if index == reader.cursor {
            let color = if self.is_focused { colors.accent } else { colors.strong_border };
            self.fill(Rect { x1: marked.x0 + 2.0 * theme.spacing.hairline, ..marked }, color);
        }
    }
}
