//! The view of an input of several lines. It grows with its text, and then scrolls by rows.

use std::cell::RefCell;
use std::rc::Rc;

use floem::context::{EventCx, PaintCx};
use floem::event::{Event, EventPropagation};
use floem::kurbo::{Point, Rect, Size};
use floem::reactive::{
    RwSignal, Scope, SignalGet, SignalTrack, SignalUpdate, SignalWith, create_memo, untrack,
};
use floem::style::CursorStyle;
use floem::views::Decorators;
use floem::{IntoView, View, ViewId};
use floem_renderer::Renderer;

use super::wrapped::Wrapped;
use super::{Text, TextField, Themed, label, row, shown_if};
use crate::signal::set_if_changed;
use crate::theme;

/// What a field of several lines has besides.
#[derive(Clone, Copy)]
pub(super) struct Area {
    width: RwSignal<f64>,
    /// A cache, which nothing tracks.
    wrapped: RwSignal<Rc<RefCell<Wrapped>>>,
    /// Where Up or Down left the cursor, and how far along it would like to be.
    goal: RwSignal<Option<(usize, f64)>>,
}

impl Area {
    pub fn new(scope: Scope) -> Self {
        Self {
            width: scope.create_rw_signal(0.0),
            wrapped: scope.create_rw_signal(Rc::default()),
            goal: scope.create_rw_signal(None),
        }
    }
}

impl TextField {
    /// The text as it is shown, with what an input method is composing. Tracked.
    fn wrapped<T>(&self, read: impl FnOnce(&Wrapped) -> T) -> Option<T> {
        let area = self.area?;
        let (mut shown, cursor) = (self.text(), self.cursor());
        self.preedit.with(|preedit| shown.insert_str(cursor, preedit));
        let wrapped = area.wrapped.get_untracked();
        wrapped.borrow_mut().set(&shown, area.width.get(), theme::current());
        Some(read(&wrapped.borrow()))
    }

    /// How many rows the whole text takes. Tracked.
    pub fn rows(&self) -> usize {
        self.wrapped(Wrapped::rows).unwrap_or(1)
    }

    /// Returns false if there is no such row.
    pub(super) fn step_row(&self, by: isize, selecting: bool) -> bool {
        let (Some(area), cursor) = (self.area, untrack(|| self.cursor())) else { return false };
        let step = |wrapped: &Wrapped| {
            let (row, x) = wrapped.place(cursor);
            let x = area.goal.get().filter(|goal| goal.0 == cursor).map_or(x, |goal| goal.1);
            let row = row.checked_add_signed(by).filter(|&row| row < wrapped.rows())?;
            Some((wrapped.offset(row, x), x))
        };
        let Some((offset, x)) = untrack(|| self.wrapped(step)).flatten() else { return false };
        area.goal.set(Some((offset, x)));
        self.editor.update(|editor| editor.place(offset, selecting));
        true
    }
}

struct AreaView {
    id: ViewId,
    field: TextField,
    /// The first row in view, with the fraction that a touchpad has moved.
    top: f64,
    /// The cursor and the number of rows when the cursor was last brought into view.
    revealed: Option<(usize, usize, usize)>,
    is_selecting: bool,
    caret: Option<Point>,
}

/// The bare text and cursor, at most `most_rows` high. The caller draws any box around it.
pub fn text_area(
    field: TextField,
    placeholder: impl Fn() -> String + 'static,
    most_rows: impl Fn() -> usize + 'static,
) -> impl IntoView {
    let id = ViewId::new();
    let track = move || (field.editor.track(), field.preedit.track(), field.active.track());
    Scope::current().create_updater(track, move |_| id.request_paint());
    let rows = create_memo(move |_| field.rows().min(most_rows()).max(1));
    let is_blank = create_memo(move |_| field.is_empty() && field.preedit.with(String::is_empty));
    let hint = label(move || Text::new(placeholder()).muted()).themed(move |style, theme| {
        shown_if(style, is_blank.get()).absolute().inset_left(3.0 * theme.spacing.hairline)
    });
    let text = AreaView { id, field, top: 0.0, revealed: None, is_selecting: false, caret: None }
        .on_resize(move |bounds| {
            // With room for a cursor after the last letter.
            field
                .area
                .into_iter()
                .for_each(|area| set_if_changed(area.width, bounds.width() - 2.0));
        })
        .themed(move |style, theme| {
            let height = rows.get() as f64 * theme.typography.line();
            style.height(height).width_full().cursor(CursorStyle::Text)
        });
    row((hint, text)).style(|style| style.flex_grow(1.0).flex_basis(0))
}

impl AreaView {
    fn offset_at(&self, point: Point) -> usize {
        let row = (self.top.floor() + point.y / theme::untracked().typography.line()).max(0.0);
        untrack(|| self.field.wrapped(|wrapped| wrapped.offset(row as usize, point.x))).unwrap_or(0)
    }

    fn paint_rows(&mut self, cx: &mut PaintCx, wrapped: &Wrapped) {
        let (theme, size) = (theme::untracked(), self.id.get_size().unwrap_or_default());
        let (line, pen) = (theme.typography.line(), theme.spacing.hairline);
        let (cursor, selection) = self.field.editor.with(|it| (it.cursor(), it.selection()));
        let composed = cursor..cursor + self.field.preedit.with(String::len);
        let (caret_row, caret_x) = wrapped.place(composed.end);
        let fitting = ((size.height / line).round() as usize).max(1);
        if self.revealed.replace((composed.end, caret_row, fitting)) != self.revealed {
            self.top =
                self.top.clamp((caret_row + 1).saturating_sub(fitting) as f64, caret_row as f64);
        }
        self.top = self.top.clamp(0.0, wrapped.rows().saturating_sub(fitting) as f64);
        let rows = self.top as usize..self.top as usize + fitting;
        let y = |row: usize| (row as f64 - rows.start as f64) * line;
        // The software renderer does not clip rectangles.
        let mut fill = |area: Rect, color| cx.fill(&area.intersect(size.to_rect()), color, 0.0);
        for area in wrapped.cover(&composed, &rows) {
            fill(Rect { y0: area.y1 - pen, ..area }, theme.colors.text);
        }
        for area in wrapped.cover(&selection, &rows).into_iter().filter(|_| composed.is_empty()) {
            fill(area, theme.colors.terminal.selection);
        }
        if wrapped.rows() > fitting {
            let part = size.height / wrapped.rows() as f64;
            let top = (rows.start as f64 * part).min(size.height - 4.0 * pen);
            let bottom = (rows.end as f64 * part).max(top + 4.0 * pen);
            fill(
                Rect::new(size.width - 2.0 * pen, top, size.width, bottom),
                theme.colors.scrollbar,
            );
        }
        if self.field.active.get() && rows.contains(&caret_row) {
            let corner = Point::new(caret_x.round().min(size.width - 2.0 * pen), y(caret_row));
            fill(Rect::from_origin_size(corner, (2.0 * pen, line)), theme.colors.accent);
            let caret = self.id.layout_rect().origin() + corner.to_vec2();
            if self.caret.replace(caret) != Some(caret) {
                crate::keyboard::ime::place(caret, Size::new(pen, line));
            }
        } else {
            self.caret = None;
        }
        // A clip costs the software renderer a mask of the whole window.
        cx.save();
        if wrapped.rows() > fitting {
            cx.clip(&size.to_rect());
        }
        for piece in &wrapped.pieces {
            if piece.rows.start < rows.end && rows.start < piece.rows.end {
                cx.draw_text(&piece.layout, (0.0, y(piece.rows.start)));
            }
        }
        cx.restore();
    }
}

impl View for AreaView {
    fn id(&self) -> ViewId {
        self.id
    }

    fn event_before_children(&mut self, _cx: &mut EventCx, event: &Event) -> EventPropagation {
        match event {
            Event::PointerDown(press) if press.button.is_primary() => {
                let offset = self.offset_at(press.pos);
                self.field.editor.update(|editor| match press.count {
                    0 | 1 => editor.place(offset, press.modifiers.shift()),
                    2 => editor.select_word(offset),
                    _ => editor.select_all(),
                });
                self.is_selecting = press.count <= 1;
                self.id.request_active();
            }
            Event::PointerMove(moved) if self.is_selecting => {
                let offset = self.offset_at(moved.pos);
                self.field.editor.update(|editor| editor.place(offset, true));
            }
            Event::PointerUp(_) => self.is_selecting = false,
            Event::PointerWheel(wheel) => {
                self.top += wheel.delta.y / theme::untracked().row_height() / 2.0;
                self.id.request_paint();
            }
            _ => {}
        }
        EventPropagation::Continue
    }

    fn paint(&mut self, cx: &mut PaintCx) {
        let field = self.field;
        untrack(|| field.wrapped(|wrapped| self.paint_rows(cx, wrapped)));
    }
}
