//! Lays out one block at a width, as fills and pieces of text.

use floem::kurbo::{Point, Rect, Vec2};
use floem::peniko::Color;
use floem::text::TextLayout;

use super::document::{Alignment, Block, Gap, Inline, Kind, Marker, Nest, Table};
use super::shaping::{self, Families, Setting};
use crate::theme::Theme;
use crate::widgets::{Icon, Tone};

/// Sizes and spaces are in multiples of the text's size, so that they follow the zoom keys.
const HEADING_SIZES: [f32; 6] = [1.7, 1.35, 1.15, 1.0, 1.0, 0.9];
const LINE_HEIGHT: f32 = 1.55;
const TIGHT_LINE_HEIGHT: f32 = 1.35;
const INSET: f64 = 0.8;
const CODE_PADDING: f64 = 0.2;
const BULLETS: [&str; 3] = ["•", "◦", "▪"];

pub struct Fill {
    pub area: Rect,
    pub color: Color,
    pub radius: f64,
}

/// Positions are from the block's corner. The space above it is its own.
#[derive(Default)]
pub struct Laid {
    pub height: f64,
    pub behind: Vec<Fill>,
    /// Over what any block has behind it.
    pub tints: Vec<Fill>,
    pub icons: Vec<(Point, (Icon, Tone))>,
    /// One for each of the block's cells.
    pub cells: Vec<(Point, TextLayout)>,
    pub marker: Option<(Point, TextLayout)>,
    pub over: Vec<Fill>,
}

pub struct Typesetter<'a> {
    pub theme: &'a Theme,
    pub families: &'a Families,
    pub width: f64,
}

/// The size of a document's text.
pub fn em(theme: &Theme) -> f64 {
    f64::from(theme.typography.terminal_size * 1.08).round()
}

impl Typesetter<'_> {
    pub(super) fn ems(&self, count: f64) -> f64 {
        (em(self.theme) * count).round()
    }

    pub(super) fn setting(&self, block: &Block) -> Setting {
        let colors = &self.theme.colors;
        let (scale, line_height) = match block.kind {
            Kind::Heading(level) => (HEADING_SIZES[usize::from(level - 1)], TIGHT_LINE_HEIGHT),
            Kind::Code { .. } | Kind::Row { .. } | Kind::Change(_) => (1.0, TIGHT_LINE_HEIGHT),
            Kind::Caption(_) => (0.93, TIGHT_LINE_HEIGHT),
            Kind::Paragraph | Kind::Rule | Kind::Bubble { .. } => (1.0, LINE_HEIGHT),
        };
        let size = (em(self.theme) as f32 * scale).round();
        Setting {
            size,
            line_height: (size * line_height).round(),
            color: if block.nests.contains(&Nest::Quote) { colors.muted } else { colors.text },
            bold: matches!(block.kind, Kind::Heading(_)),
            code: matches!(block.kind, Kind::Code { .. } | Kind::Change(_)),
        }
    }

    fn space_above(&self, block: &Block, before: Option<&Block>) -> f64 {
        match (before.map(|before| &before.kind), block.gap, &block.kind) {
            (None, ..) | (_, Gap::Continues | Gap::None, _) => 0.0,
            (Some(Kind::Caption(_)), _, Kind::Caption(_)) => self.ems(0.1),
            (_, _, Kind::Bubble { .. }) => self.ems(1.5),
            (Some(Kind::Heading(_)), ..) => self.ems(0.6),
            (_, _, Kind::Heading(_)) => self.ems(1.5),
            (_, Gap::Tight, _) => self.ems(0.25),
            (_, Gap::Normal, _) => self.ems(0.85),
        }
    }

    /// A guess that needs no shaping, for the scrollbar.
    pub fn estimate(&self, block: &Block) -> f64 {
        let per_line = (self.width / self.ems(0.5)).max(1.0);
        let bytes: usize = block.cells.iter().map(|cell| cell.text.len()).sum();
        let lines = (bytes as f64 / per_line).floor() + 1.0;
        lines * f64::from(self.setting(block).line_height) + self.space_above(block, Some(block))
    }

    pub fn lay(&self, block: &Block, before: Option<&Block>) -> Laid {
        let (colors, hairline) = (&self.theme.colors, self.theme.spacing.hairline);
        let (setting, top) = (self.setting(block), self.space_above(block, before));
        let mut edges = vec![0.0];
        for nest in &block.nests {
            let step = match *nest {
                Nest::Quote | Nest::Alert(_) => 1.1,
                Nest::List(digits) => 1.6 + 0.6 * f64::from(digits.saturating_sub(1)),
            };
            edges.push((edges[edges.len() - 1] + self.ems(step)).min((self.width / 2.0).round()));
        }
        let area = Rect::new(edges[edges.len() - 1], top, self.width, top);
        let mut laid = Laid::default();
        let rule = |y: f64| Fill {
            area: Rect::new(area.x0, y, area.x1, y + hairline),
            color: colors.border,
            radius: 0.0,
        };
        laid.height = match &block.kind {
            Kind::Rule => {
                laid.over.push(rule(top + self.ems(0.5)));
                top + self.ems(1.0)
            }
            Kind::Heading(1 | 2) => {
                let bottom =
                    self.add_cell(&mut laid, &block.cells[0], setting, area) + self.ems(0.35);
                laid.over.push(rule(bottom));
                bottom + hairline
            }
            Kind::Heading(_) | Kind::Paragraph => {
                self.add_cell(&mut laid, &block.cells[0], setting, area)
            }
            &Kind::Code { first, last } => self.add_boxed(
                &mut laid,
                block,
                area,
                (first, last),
                (self.ems(INSET), colors.chrome),
            ),
            &Kind::Bubble { first, last } => self.add_bubble(&mut laid, block, area, (first, last)),
            Kind::Caption(caption) => self.add_caption(&mut laid, block, area, caption),
            Kind::Change(change) => self.add_change(&mut laid, block, area, change),
            Kind::Row { table, header } => self.add_row(&mut laid, block, area, table, *header),
        };
        for (depth, nest) in block.nests.iter().enumerate() {
            let color = match *nest {
                Nest::Quote => colors.strong_border,
                Nest::Alert(alert) => super::shaping::alert_color(alert, self.theme),
                Nest::List(_) => continue,
            };
            let continued = before
                .is_some_and(|before| before.nests.get(..=depth) == block.nests.get(..=depth));
            let bar = Rect::new(
                edges[depth],
                if continued { 0.0 } else { top },
                edges[depth] + 3.0 * hairline,
                laid.height,
            );
            laid.behind.push(Fill { area: bar, color, radius: 0.0 });
        }
        if let Some(marker) = block.marker {
            let list = block.nests.iter().rposition(|nest| matches!(nest, Nest::List(_)));
            self.add_marker(
                &mut laid,
                block,
                marker,
                Point::new(edges[list.map_or(0, |at| at + 1)], top),
            );
        }
        laid
    }

    /// Sets text from the top of an area, and returns where it ends.
    pub(super) fn add_cell(
        &self,
        laid: &mut Laid,
        inline: &Inline,
        setting: Setting,
        area: Rect,
    ) -> f64 {
        let layout = shaping::shape(inline, setting, area.width(), self.families, self.theme);
        let (colors, spacing) = (&self.theme.colors, self.theme.spacing);
        for (bytes, format) in inline.runs.iter().filter(|(_, format)| format.code || format.struck)
        {
            for part in shaping::areas(&layout, bytes) {
                let part = part + area.origin().to_vec2();
                let middle = part.center().y.round();
                if format.code {
                    let half = (f64::from(setting.size) * 0.62).round();
                    // It must not run under a comma or a bracket.
                    let is_tight =
                        |neighbor: Option<char>| neighbor.is_some_and(|it| !it.is_whitespace());
                    let (before, after) = (&inline.text[..bytes.start], &inline.text[bytes.end..]);
                    let [left, right] =
                        [before.chars().next_back(), after.chars().next()].map(|neighbor| {
                            if is_tight(neighbor) {
                                spacing.hairline
                            } else {
                                self.ems(CODE_PADDING)
                            }
                        });
                    let pill = Rect::new(
                        part.x0 - left,
                        middle - half,
                        part.x1 + right,
                        middle + half + spacing.hairline,
                    );
                    laid.behind.push(Fill {
                        area: pill.round(),
                        color: colors.hover,
                        radius: spacing.radius / 2.0,
                    });
                }
                if format.struck {
                    let line =
                        Rect::new(part.x0, middle + 1.0, part.x1, middle + 1.0 + spacing.hairline);
                    laid.over.push(Fill { area: line, color: setting.color, radius: 0.0 });
                }
            }
        }
        let bottom = area.y0 + layout.size().height.ceil();
        laid.cells.push((area.origin(), layout));
        bottom
    }

    /// One line in a box that it shares with its neighbours, `indent` from the box's left edge.
    pub(super) fn add_boxed(
        &self,
        laid: &mut Laid,
        block: &Block,
        area: Rect,
        (first, last): (bool, bool),
        (indent, color): (f64, Color),
    ) -> f64 {
        let (inset, radius) = (self.ems(INSET), self.theme.spacing.radius);
        let padding = |is_end: bool| if is_end { self.ems(0.65) } else { 0.0 };
        let inside = Rect { x0: area.x0 + indent, x1: area.x1 - inset, ..area }
            + Vec2::new(0.0, padding(first));
        let bottom =
            self.add_cell(laid, &block.cells[0], self.setting(block), inside) + padding(last);
        // Lines overlap their neighbours, so that only the block's own corners are round.
        let overlap = |is_end: bool| if is_end { 0.0 } else { radius };
        let area = Rect::new(area.x0, area.y0 - overlap(first), area.x1, bottom + overlap(last));
        let radius = if first || last { radius } else { 0.0 };
        laid.behind.push(Fill { area, color, radius });
        bottom
    }

    fn add_row(
        &self,
        laid: &mut Laid,
        block: &Block,
        area: Rect,
        table: &Table,
        header: bool,
    ) -> f64 {
        let (colors, hairline) = (&self.theme.colors, self.theme.spacing.hairline);
        let setting = self.setting(block);
        let inset = self.ems(INSET).min((area.width() / table.samples.len() as f64 / 8.0).floor());
        let unwrapped = |cell: &Inline| {
            shaping::shape(cell, setting, f64::from(f32::MAX), self.families, self.theme)
                .size()
                .width
        };
        // The longest cell in bytes need not be the widest, so there is a little to spare.
        let natural = |samples: &Vec<Inline>| {
            (samples.iter().map(unwrapped).fold(0.0, f64::max) * 1.04).ceil() + 2.0 * inset + 1.0
        };
        let widths = share(table.samples.iter().map(natural).collect(), area.width());
        let (mut left, mut bottom) = (area.x0, area.y0);
        for ((cell, width), alignment) in block.cells.iter().zip(&widths).zip(&table.alignments) {
            let inside =
                Rect::new(left + inset, area.y0 + self.ems(0.4), left + width - inset, 0.0);
            let spare = || {
                let layout =
                    shaping::shape(cell, setting, inside.width(), self.families, self.theme);
                (inside.width() - layout.size().width - 1.0).max(0.0)
            };
            let shift = match alignment {
                Alignment::Center => spare() / 2.0,
                Alignment::Right => spare(),
                Alignment::Left | Alignment::None => 0.0,
            };
            let inside = Rect { x0: inside.x0 + shift.floor(), y1: inside.y0, ..inside };
            bottom = bottom.max(self.add_cell(laid, cell, setting, inside) + self.ems(0.4));
            left += width;
        }
        let whole = Rect::new(area.x0, area.y0, left, bottom + hairline);
        if header {
            laid.behind.insert(0, Fill { area: whole, color: colors.chrome, radius: 0.0 });
        }
        laid.over.push(Fill {
            area: Rect { y0: bottom, ..whole },
            color: colors.border,
            radius: 0.0,
        });
        whole.y1
    }

    /// `at` is where the item's text starts.
    fn add_marker(&self, laid: &mut Laid, block: &Block, marker: Marker, at: Point) {
        let colors = &self.theme.colors;
        let lists = block.nests.iter().filter(|nest| matches!(nest, Nest::List(_))).count();
        let (text, color) = match marker {
            Marker::Bullet => {
                (BULLETS[lists.saturating_sub(1) % BULLETS.len()].to_owned(), colors.muted)
            }
            Marker::Number(number) => (format!("{number}."), colors.muted),
            Marker::Task(true) => ("☑".to_owned(), colors.success),
            Marker::Task(false) => ("☐".to_owned(), colors.muted),
        };
        let inline = Inline::plain(text);
        let setting = Setting { color, bold: false, code: false, ..self.setting(block) };
        let layout = shaping::shape(&inline, setting, self.width, self.families, self.theme);
        let space = self.ems(if marker == Marker::Bullet { 0.6 } else { 0.4 });
        laid.marker = Some((at - Vec2::new((layout.size().width + space).round(), 0.0), layout));
    }
}

/// Narrow columns keep their natural width, and the others share the rest equally.
fn share(natural: Vec<f64>, available: f64) -> Vec<f64> {
    let mut sorted = natural.clone();
    sorted.sort_by(f64::total_cmp);
    let (mut left, mut limit) = (available, f64::INFINITY);
    for (index, width) in sorted.iter().enumerate() {
        let fair = (left / (sorted.len() - index) as f64).floor();
        if *width > fair {
            limit = fair;
            break;
        }
        left -= width;
    }
    natural.into_iter().map(|width| width.min(limit)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_wide_columns_of_a_table_give_way() {
        assert_eq!(share(vec![50.0, 100.0], 400.0), [50.0, 100.0]);
        assert_eq!(share(vec![900.0, 40.0, 500.0], 400.0), [180.0, 40.0, 180.0]);
    }
}
