//! Lines of code, and the comments on them.

use floem::kurbo::Rect;
use floem_renderer::Renderer;
use lumbridge_diff::Sign;

use super::{Painter, Zone};
use crate::review::ReviewAction;
use crate::review::reader::sign;
use crate::review::shaping::backgrounds;
use crate::widgets::{Icon, Text, Tone, sentence};

impl Painter<'_, '_> {
    /// `on_left` is `None` in the unified view.
    pub(super) fn code(
        &mut self,
        index: usize,
        line: Option<usize>,
        area: Rect,
        on_left: Option<bool>,
    ) {
        let (reader, theme, geometry) = (self.reader, self.theme, &self.reader.geometry);
        let row = reader.rows[index];
        let Some((at, hunk)) = line.zip(row.hunk()) else {
            return self.fill(area, theme.colors.chrome);
        };
        let (file, code) = (reader.file(row.file), reader.code(row.file, hunk));
        let (line, gutter) = (&code.lines[at], geometry.gutter(file, &reader.document, row.file));
        let (behind, behind_words) = backgrounds(line.sign, theme);
        if line.sign != Sign::Context {
            self.fill(area, behind);
        }
        let old = (line.sign != Sign::Added).then_some(line.old);
        let new = (line.sign != Sign::Removed).then_some(line.new);
        let numbers = match on_left {
            None if geometry.has_both_numbers(file) => vec![new, old],
            Some(true) => vec![old],
            _ => vec![new.or(old)],
        };
        let sign_left = area.x0 + gutter - 2.0 * geometry.advance;
        let pitch = (sign_left - area.x0 - theme.spacing.small) / numbers.len() as f64;
        for (number, place) in numbers.into_iter().zip([0.0, pitch]) {
            if let Some(number) = number {
                let layout = self.shapes.mono(geometry, number.to_string(), theme.colors.muted);
                self.cx.draw_text(
                    &layout,
                    ((sign_left - place - geometry.advance - layout.size().width).round(), area.y0),
                );
            }
        }
        let margin = Rect::new(area.x0, area.y0, area.x0 + gutter, area.y1);
        if self.is_pointed_at(area) {
            let mut cell = Rect::new(
                sign_left - geometry.advance / 2.0,
                area.y0,
                margin.x1,
                area.y0 + geometry.line_height,
            )
            .round();
            let ground = Rect { x1: cell.x0 + theme.typography.icon_size(), ..cell }
                .inflate(theme.spacing.hairline, -theme.spacing.hairline);
            self.cx.fill(
                &ground.to_rounded_rect(theme.spacing.radius / 2.0),
                theme.colors.accent,
                0.0,
            );
            self.icon((Icon::Plus, Tone::OnAccent), &mut cell, false);
            self.zones.push(Zone {
                area: Rect { x0: ground.x0, ..margin },
                row: index,
                action: ReviewAction::Comment,
            });
        } else if line.sign != Sign::Context {
            let color =
                if line.sign == Sign::Added { theme.colors.success } else { theme.colors.danger };
            let layout = self.shapes.mono(geometry, sign(line.sign).into(), color);
            self.cx.draw_text(&layout, (sign_left.round(), area.y0));
        }
        let shaped = self.shapes.line(geometry, code, at, geometry.columns(file, gutter));
        for (piece, number) in shaped.1.iter().zip(0..) {
            let top = area.y0 + f64::from(number) * geometry.line_height;
            let left = margin.x1 + piece.indent;
            for mark in &piece.marks {
                let marked =
                    Rect::new(left + mark.start, top, left + mark.end, top + geometry.line_height);
                self.fill(marked.abs().intersect(area), behind_words);
            }
            self.cx.draw_text(&piece.layout, (left, top));
        }
    }

    pub(super) fn comment(&mut self, index: usize, number: usize, area: Rect) {
        let (theme, geometry) = (self.theme, &self.reader.geometry);
        let (comment, spacing) = (&self.reader.document.review.comments[number], theme.spacing);
        let (left, width) = geometry.card();
        let card =
            Rect::new(left, area.y0 + spacing.small, left + width, area.y1 - spacing.small).round();
        self.cx.fill(&card.to_rounded_rect(spacing.radius), theme.colors.strong_border, 0.0);
        self.cx.fill(
            &card.inset(-spacing.hairline).to_rounded_rect(spacing.radius - spacing.hairline),
            theme.colors.raised,
            0.0,
        );
        let inner = card.inflate(-spacing.medium, 0.0);
        let mut room = Rect { y1: card.y0 + theme.row_height(), ..inner };
        let mut quote = Rect { y0: room.y1, y1: room.y1 + geometry.line_height, ..inner };
        if self.is_pointed_at(card) {
            self.button("Remove", index, ReviewAction::Discard, &mut room);
            self.button("Edit", index, ReviewAction::Comment, &mut room);
        } else if comment.sent_at.is_some() {
            self.text(Text::new("Sent").small().muted(), &mut room, true);
        } else {
            self.text(Text::new("Not sent").small().tone(Tone::Accent), &mut room, true);
        }
        self.text(Text::new(sentence(&comment.whereabouts())).small().muted(), &mut room, false);
        let text = self.shapes.comment(geometry, comment);
        let top = (card.y1 - spacing.small - text.size().height).round();
        // The row has room for a quote only if it needs one.
        if top > quote.center().y {
            self.fill(
                Rect { x1: quote.x0 + 2.0 * spacing.hairline, ..quote.inflate(0.0, -spacing.tiny) },
                theme.colors.strong_border,
            );
            quote.x0 += spacing.medium;
            self.text(Text::new(comment.quote.trim()).small().muted(), &mut quote, false);
        }
        self.cx.draw_text(&text, (inner.x0, top));
    }
}
