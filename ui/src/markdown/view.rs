//! The view that paints a Markdown panel's page, and what is shown in its place or over it.

use floem::context::{ComputeLayoutCx, EventCx, PaintCx};
use floem::event::{Event, EventPropagation};
use floem::kurbo::{Point, Rect, Size};
use floem::pointer::PointerInputEvent;
use floem::reactive::{Scope, SignalGet, SignalUpdate, SignalWith};
use floem::style::CursorStyle;
use floem::views::{Decorators, stack};
use floem::{IntoView, View, ViewId};
use floem_renderer::Renderer;
use lumbridge_core::ProblemKind;

use super::block;
use super::panel::{Condition, Markdown};
use crate::clipboard::{self, Which};
use crate::scrollbar::{self, Thumb};
use crate::theme::{self, Theme};
use crate::widgets::{Text, Themed, Tone, card, column, label, paragraph, row, sentence, shown_if};

/// Longer lines are hard to read. In multiples of the text's size.
const MAX_TEXT_WIDTH: f64 = 56.0;

pub fn view(panel: &Markdown) -> impl IntoView + use<> {
    let (id, drawing, hovered) = (ViewId::new(), panel.0.drawing, panel.0.hovered_link);
    let redrawn = move || (theme::current(), drawing.try_with(|_| ()));
    Scope::current().create_updater(redrawn, move |_| id.request_paint());
    let sheet =
        Sheet { id, panel: panel.clone(), uncovered: Rect::ZERO, drag: None }.style(move |style| {
            let on_link = hovered.try_get().flatten().is_some();
            style.absolute().size_full().cursor(if on_link {
                CursorStyle::Pointer
            } else {
                CursorStyle::Text
            })
        });
    stack((sheet, explanation(panel), foot(panel)))
        .style(|style| style.size_full().flex_grow(1.0).min_width(0).min_height(0))
}

/// Why there is no text, or why it is stale, and what to do about it.
fn explanation(panel: &Markdown) -> impl IntoView + use<> {
    let panel = panel.clone();
    let words = move || match panel.condition() {
        Condition::Loading | Condition::Shown => None,
        Condition::Empty => Some((
            "This file is empty".to_owned(),
            "What is written to it will show here.".to_owned(),
        )),
        Condition::Failed(_) if panel.0.is_connected.try_get() != Some(true) => None,
        Condition::Failed(problem) if problem.kind == ProblemKind::Unreachable => None,
        Condition::Failed(problem) => {
            Some((sentence(&problem.message), sentence(&problem.hint.unwrap_or_default())))
        }
    };
    let (cause, step, shown) = (words.clone(), words.clone(), words);
    let note = column((
        paragraph(move || Text::new(cause().unwrap_or_default().0)),
        paragraph(move || Text::new(step().unwrap_or_default().1).muted()),
    ))
    .themed(|style, theme| {
        let width = block::em(theme) * MAX_TEXT_WIDTH / 2.0;
        card(style, theme)
            .width(width)
            .max_width_full()
            .gap(theme.spacing.small)
            .padding(theme.spacing.large)
    });
    row((note,)).pointer_events(|| false).themed(move |style, theme| {
        shown_if(style, shown().is_some())
            .absolute()
            .size_full()
            .justify_center()
            .padding(theme.spacing.large)
    })
}

fn foot(panel: &Markdown) -> impl IntoView + use<> {
    let panel = panel.clone();
    let message = move || {
        let link =
            panel.0.hovered_link.try_get().flatten().map(|link| (link.to_string(), Tone::Accent));
        let notice = panel.0.notice.try_get().flatten().map(|text| (text, Tone::Plain));
        notice.or(link)
    };
    let shown = message.clone();
    let chip = row((label(move || {
        let (text, tone) = message().unwrap_or_default();
        Text::new(text).tone(tone)
    }),))
    .themed(|style, theme| {
        card(style, theme)
            .padding_horiz(theme.spacing.medium)
            .padding_vert(theme.spacing.row_padding)
    });
    row((chip,)).pointer_events(|| false).themed(move |style, theme| {
        shown_if(style, shown().is_some())
            .absolute()
            .inset_bottom(theme.spacing.medium)
            .width_full()
            .padding_horiz(theme.spacing.large)
            .justify_center()
    })
}

#[derive(Clone, Copy)]
enum Drag {
    Selecting,
    /// With how far down the thumb it was taken.
    Scrollbar(f64),
}

struct Sheet {
    id: ViewId,
    panel: Markdown,
    /// The part of the view that is not scrolled or cut off.
    uncovered: Rect,
    drag: Option<Drag>,
}

impl Sheet {
    fn size(&self) -> Size {
        self.id.get_size().unwrap_or_default()
    }

    fn text_area(&self, theme: &Theme) -> Rect {
        let (size, margin) = (self.size(), theme.spacing.large);
        let width =
            (size.width - 2.5 * margin).clamp(1.0, block::em(theme) * MAX_TEXT_WIDTH).floor();
        let corner = (((size.width - width) / 2.0).floor(), margin);
        Rect::from_origin_size(corner, (width, (size.height - 2.0 * margin).max(1.0)))
    }

    fn thumb(&self, track: Rect) -> Option<Thumb> {
        let reader = &mut *self.panel.0.reader.borrow_mut();
        let (progress, share) = reader.page.as_mut()?.scrollbar(reader.anchor, reader.height)?;
        Some(Thumb::new(progress, share, track))
    }

    fn press(&mut self, press: &PointerInputEvent, theme: &Theme) {
        let track = scrollbar::track(self.size(), theme);
        if let Some(thumb) = self.thumb(track).filter(|_| press.pos.x >= track.x0) {
            self.drag = Some(Drag::Scrollbar(thumb.grip(press.pos.y)));
            return self.moved(press.pos, theme);
        }
        let point = press.pos - self.text_area(theme).origin().to_vec2();
        self.drag = Some(Drag::Selecting);
        self.panel.change(|reader| match reader.hit(point) {
            Some((at, _)) if press.modifiers.shift() => reader.extend_selection(at),
            Some((at, _)) => reader.begin_selection(at, press.count),
            None => {}
        });
    }

    fn moved(&self, to: Point, theme: &Theme) {
        let area = self.text_area(theme);
        let hit = self.panel.0.reader.borrow_mut().hit(to - area.origin().to_vec2());
        match (self.drag, hit) {
            (Some(Drag::Scrollbar(grip)), _) => {
                let thumb = self.thumb(scrollbar::track(self.size(), theme));
                self.panel.change(|reader| {
                    if let (Some(thumb), Some(page)) = (thumb, &mut reader.page) {
                        reader.anchor =
                            page.anchor_at(thumb.progress_at(to.y, grip), reader.height);
                    }
                });
            }
            (Some(Drag::Selecting), Some((at, _))) => self.panel.change(|reader| {
                reader.extend_selection(at);
                reader.scroll((to.y - to.y.clamp(0.0, area.y1 + area.y0)) / 2.0);
            }),
            (_, hit) => self.hover(hit.and_then(|(_, link)| link)),
        }
    }

    fn hover(&self, link: Option<std::sync::Arc<str>>) {
        let hovered = self.panel.0.hovered_link;
        if hovered.try_get_untracked().is_some_and(|before| before != link) {
            hovered.set(link);
        }
    }

    /// A press and release that selected nothing follows a link.
    fn release(&mut self, at: Point, theme: &Theme) {
        if !matches!(self.drag.take(), Some(Drag::Selecting)) {
            return;
        }
        let selected = self.panel.0.reader.borrow().selected_text();
        let hit =
            self.panel.0.reader.borrow_mut().hit(at - self.text_area(theme).origin().to_vec2());
        match hit.and_then(|(_, link)| link).filter(|_| selected.is_empty()) {
            Some(link) => self.panel.follow_link(&link),
            None => clipboard::write(Which::Primary, selected),
        }
    }
}

impl View for Sheet {
    fn id(&self) -> ViewId {
        self.id
    }

    fn compute_layout(&mut self, cx: &mut ComputeLayoutCx) -> Option<Rect> {
        self.uncovered = cx.current_viewport();
        None
    }

    fn paint(&mut self, cx: &mut PaintCx) {
        if self.uncovered.is_zero_area() {
            return;
        }
        let theme = theme::untracked();
        let area = self.text_area(&theme);
        {
            let reader = &mut *self.panel.0.reader.borrow_mut();
            reader.fit(area.size(), theme.clone());
            if let Some(page) = &mut reader.page {
                page.paint(cx, reader.anchor, area.origin(), self.uncovered, &reader.selection);
            }
        }
        if matches!(self.panel.0.condition.try_get_untracked(), Some(Condition::Failed(_))) {
            cx.fill(&self.uncovered, theme.colors.veil, 0.0);
        }
        if let Some(thumb) = self.thumb(scrollbar::track(self.size(), &theme)) {
            thumb.paint(cx, matches!(self.drag, Some(Drag::Scrollbar(_))), self.uncovered, &theme);
        }
    }

    /// Presses go on to the panel, which selects itself.
    fn event_before_children(&mut self, _: &mut EventCx, event: &Event) -> EventPropagation {
        let theme = theme::untracked();
        match event {
            Event::PointerDown(press) if press.button.is_primary() => {
                self.press(press, &theme);
                self.id.request_active();
            }
            Event::PointerMove(moved) => self.moved(moved.pos, &theme),
            Event::PointerUp(release) => self.release(release.pos, &theme),
            Event::PointerLeave => self.hover(None),
            Event::PointerWheel(wheel) if wheel.delta.y.abs() >= wheel.delta.x.abs() => {
                self.panel.change(|reader| reader.scroll(wheel.delta.y));
                return EventPropagation::Stop;
            }
            _ => {}
        }
        EventPropagation::Continue
    }
}
