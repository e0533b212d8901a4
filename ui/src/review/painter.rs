//! Paints the rows that are in view, and notes where their buttons are.

use floem::context::PaintCx;
use floem::kurbo::{Point, Rect, Stroke};
use floem::peniko::Color;
use floem_renderer::Renderer;
use lumbridge_api::v1::{ReviewChange, ReviewProgress};
use lumbridge_diff::Sign;

use super::ReviewAction;
use super::document::name_and_folder;
use super::geometry::remark;
use super::reader::{Item, Reader, Row, sign};
use super::shaping::{Shapes, backgrounds};
use crate::pixels;
use crate::theme::Theme;
use crate::widgets::{Icon, Text, Tone, sentence};

/// Narrower than this, in ems, a file's header has no room for words.
const ROOMY: f64 = 40.0;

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

pub fn change_mark(change: ReviewChange) -> (&'static str, Tone) {
    match change {
        ReviewChange::None => ("·", Tone::Muted),
        ReviewChange::Added => ("A", Tone::Success),
        ReviewChange::Modified => ("M", Tone::Warning),
        ReviewChange::Deleted => ("D", Tone::Danger),
        ReviewChange::Renamed => ("R", Tone::Accent),
    }
}

/// States differ in shape, not only in colour.
pub fn progress_mark(progress: ReviewProgress) -> (Icon, Tone) {
    match progress {
        ReviewProgress::Committed => (Icon::Blank, Tone::Muted),
        ReviewProgress::Staged => (Icon::Dot, Tone::Success),
        ReviewProgress::PartlyStaged => (Icon::HalfDot, Tone::Success),
        ReviewProgress::Unstaged => (Icon::Ring, Tone::Muted),
        ReviewProgress::Conflicted => (Icon::Alert, Tone::Danger),
    }
}

fn stage_word(progress: ReviewProgress) -> Option<&'static str> {
    match progress {
        ReviewProgress::Committed => None,
        ReviewProgress::Staged => Some("Unstage"),
        _ => Some("Stage"),
    }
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

    fn header(&mut self, index: usize, area: Rect, mut room: Rect) {
        let (reader, theme) = (self.reader, self.theme);
        let (file, hairline) = (reader.file(reader.rows[index].file), theme.spacing.hairline);
        let (is_viewed, is_roomy) = (reader.is_viewed(file), area.width() >= theme.ems(ROOMY));
        self.fill(Rect { y0: area.y0 - hairline, ..area }, theme.colors.border);
        self.fill(Rect { y1: area.y1 - hairline, ..area }, theme.colors.raised);
        self.zones.push(Zone { area, row: index, action: ReviewAction::Fold });
        self.icon(
            (if reader.is_folded(file) { Icon::Right } else { Icon::Down }, Tone::Muted),
            &mut room,
            false,
        );
        let (letter, tone) = change_mark(file.change());
        let mut cell = room;
        self.text(Text::new(letter).small().bold().tone(tone), &mut cell, false);
        room.x0 += theme.typography.icon_size() + theme.spacing.tiny;

        if !file.version.is_empty() {
            let right = room.x1;
            if is_roomy {
                self.text(Text::new("Viewed").small().muted(), &mut room, true);
            }
            let mark =
                if is_viewed { (Icon::Check, Tone::Accent) } else { (Icon::Blank, Tone::Muted) };
            let frame = self.icon(mark, &mut room, true);
            let zone =
                Rect { x0: frame.x0 - theme.spacing.tiny, x1: right + theme.spacing.tiny, ..area };
            let edge = if is_viewed || self.is_pointed_at(zone) {
                theme.colors.accent
            } else {
                theme.colors.muted
            };
            let outline = frame.inset(-hairline / 2.0).to_rounded_rect(theme.spacing.radius / 2.0);
            self.cx.stroke(&outline, edge, &Stroke::new(hairline));
            self.zones.push(Zone { area: zone, row: index, action: ReviewAction::Viewed });
            room.x1 -= theme.spacing.small;
        }
        if self.is_pointed_at(area) && !file.version.is_empty() {
            self.button("Discard", index, ReviewAction::Discard, &mut room);
            stage_word(file.progress())
                .into_iter()
                .for_each(|word| self.button(word, index, ReviewAction::Stage, &mut room));
        } else {
            for (count, sign, tone) in
                [(file.removed, '−', Tone::Danger), (file.added, '+', Tone::Success)]
            {
                if count > 0 {
                    self.text(
                        Text::new(format!("{sign}{count}")).small().tone(tone),
                        &mut room,
                        true,
                    );
                }
            }
            self.progress(file.progress(), is_roomy, &mut room);
        }
        let (name, folder) = name_and_folder(&file.path);
        self.text(
            Text::new(name).tone(if is_viewed { Tone::Muted } else { Tone::Plain }),
            &mut room,
            false,
        );
        let from = (!file.old_path.is_empty())
            .then(|| format!("from {}", String::from_utf8_lossy(&file.old_path)));
        let detail: Vec<String> =
            Some(folder).filter(|folder| !folder.is_empty()).into_iter().chain(from).collect();
        self.text(Text::new(detail.join(", ")).small().muted().keep_end(), &mut room, false);
    }

    fn progress(&mut self, progress: ReviewProgress, with_word: bool, room: &mut Rect) {
        if progress == ReviewProgress::Committed {
            return;
        }
        let mark = progress_mark(progress);
        if with_word {
            self.text(Text::new(sentence(progress.word())).small().tone(mark.1), room, true);
            room.x1 += self.theme.spacing.small - self.theme.spacing.tiny;
        }
        self.icon(mark, room, true);
    }

    fn hunk(&mut self, index: usize, number: usize, area: Rect, mut room: Rect) {
        let reader = self.reader;
        let own = reader.rows[index].file;
        let hunk = &reader.file(own).hunks[number];
        self.fill(area, self.theme.colors.chrome);
        let pointed = self
            .pointer
            .and_then(|pointer| reader.rows.get(reader.row_at(pointer.y + reader.scroll)));
        let is_here = |row: &Row| (row.file, row.hunk()) == (own, Some(number));
        if pointed
            .copied()
            .or(reader.row().filter(|_| self.is_focused))
            .as_ref()
            .is_some_and(is_here)
        {
            self.button("Discard", index, ReviewAction::Discard, &mut room);
            stage_word(hunk.progress())
                .into_iter()
                .for_each(|word| self.button(word, index, ReviewAction::Stage, &mut room));
        }
        self.progress(hunk.progress(), true, &mut room);
        self.text(Text::new(format!("Line {}", hunk.new_start)).small().muted(), &mut room, false);
        room.x0 += self.theme.spacing.small;
        self.text(Text::new(&hunk.heading).small().muted(), &mut room, false);
    }

    /// `on_left` is `None` in the unified view.
    fn code(&mut self, index: usize, line: Option<usize>, area: Rect, on_left: Option<bool>) {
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

    fn comment(&mut self, index: usize, number: usize, area: Rect) {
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
