//! The view that paints a review's rows, and takes the pointer over them.

use floem::context::{ComputeLayoutCx, EventCx, PaintCx};
use floem::event::{Event, EventPropagation};
use floem::kurbo::{Point, Rect};
use floem::pointer::PointerInputEvent;
use floem::reactive::{Scope, SignalGet, SignalWith};
use floem::views::Decorators;
use floem::{IntoView, View, ViewId};
use floem_renderer::Renderer;

use super::painter::{Painter, Zone};
use super::shaping::Shapes;
use super::{Review, ReviewAction};
use crate::app::Link;
use crate::frame_log;
use crate::scrollbar::{self, Thumb};
use crate::signal::set_if_changed;
use crate::theme;

#[derive(Clone, Copy)]
enum Drag {
    Selecting,
    /// With how far down the thumb it was taken.
    Scrollbar(f64),
}

struct Sheet {
    id: ViewId,
    review: Review,
    /// The part of the view that is not scrolled or cut off.
    uncovered: Rect,
    shapes: Shapes,
    /// As last painted.
    zones: Vec<Zone>,
    pointer: Option<Point>,
    drag: Option<Drag>,
}

pub fn view(review: &Review) -> impl IntoView + use<> {
    let (id, app, drawing, is_focused) =
        (ViewId::new(), review.app, review.drawing, review.is_focused);
    let redrawn = move || {
        (
            drawing.try_with(|_| ()),
            is_focused.try_get(),
            app.link.with(|_| ()),
            app.lists.hosts.peers.with(|_| ()),
        )
    };
    Scope::current().create_updater(redrawn, move |_| id.request_paint());
    let (size, (uncovered, shapes, zones, pointer, drag)) = (review.sheet_size, Default::default());
    Sheet { id, review: review.clone(), uncovered, shapes, zones, pointer, drag }
        .on_resize(move |bounds| {
            // A panel that slides out of view keeps its place.
            if !bounds.is_zero_area() && size.try_get_untracked().is_some() {
                set_if_changed(size, bounds.size());
            }
        })
        .style(|style| style.absolute().size_full())
}

impl Sheet {
    fn thumb(&self) -> Option<(Thumb, Rect)> {
        let reader = self.review.reader.borrow();
        let (size, most) = (reader.geometry.size, reader.most_scroll());
        let track = scrollbar::track(size, &reader.geometry.theme);
        (most > 0.0).then(|| {
            (Thumb::new(reader.scroll / most, size.height / reader.height(), track), track)
        })
    }

    fn zone_at(&self, point: Point) -> Option<Zone> {
        self.zones.iter().rfind(|zone| zone.area.contains(point)).copied()
    }

    fn press(&mut self, press: &PointerInputEvent) {
        if let Some((thumb, _)) = self.thumb().filter(|(_, track)| press.pos.x >= track.x0) {
            self.drag = Some(Drag::Scrollbar(thumb.grip(press.pos.y)));
            return self.moved(press.pos);
        }
        let zone = self.zone_at(press.pos);
        self.review.composer.turn_to(false, None);
        self.review.change(|reader| {
            reader.on_left = press.pos.x < reader.geometry.size.width / 2.0;
            match zone {
                Some(zone) => (reader.cursor, reader.anchor) = (zone.row, None),
                None => {
                    reader.go(reader.row_at(press.pos.y + reader.scroll), press.modifiers.shift())
                }
            }
        });
        match zone {
            Some(zone) => self.review.perform(zone.action),
            None if press.count == 2 => self.review.perform(ReviewAction::Comment),
            None => self.drag = Some(Drag::Selecting),
        }
    }

    fn moved(&mut self, to: Point) {
        match (self.drag, self.thumb()) {
            (Some(Drag::Scrollbar(grip)), Some((thumb, _))) => self.review.change(|reader| {
                reader.scroll_to(thumb.progress_at(to.y, grip) * reader.most_scroll());
            }),
            (Some(Drag::Selecting), _) => self.review.change(|reader| {
                let row = reader.row_at(to.y + reader.scroll);
                if row != reader.cursor {
                    reader.go(row, true);
                }
            }),
            _ => self.point_at(Some(to)),
        }
    }

    /// A repaint costs the whole window, so only a move to another row or button makes one.
    fn point_at(&mut self, pointer: Option<Point>) {
        let reader = self.review.reader.borrow();
        let place = |point: Point| {
            let is_left = point.x < reader.geometry.size.width / 2.0;
            (reader.row_at(point.y + reader.scroll), is_left, self.zone_at(point))
        };
        if self.pointer.map(place) != pointer.map(place) {
            self.id.request_paint();
        }
        self.pointer = pointer;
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
        let clip = self.uncovered.intersect(self.id.get_size().unwrap_or_default().to_rect());
        self.zones.clear();
        if clip.is_zero_area() {
            return;
        }
        let reader = &*self.review.reader.borrow();
        let theme = &reader.geometry.theme;
        let is_focused = self.review.is_focused.try_get_untracked().unwrap_or_default();
        let (shapes, pointer) = (&mut self.shapes, self.pointer.filter(|_| self.drag.is_none()));
        shapes.begin_frame(theme);
        cx.save();
        cx.clip(&clip);
        let mut painter =
            Painter { cx, reader, theme, shapes, clip, pointer, is_focused, zones: Vec::new() };
        painter.paint();
        self.zones = painter.zones;
        cx.restore();
        frame_log::note(format_args!("review {}", reader.rows.len()));
        let task = floem::reactive::untrack(|| self.review.app.lists.task(&self.review.task));
        let is_away = task.is_some_and(|task| task.away_since.is_some());
        if is_away || self.review.app.link.with_untracked(|link| *link != Link::Live) {
            cx.fill(&clip, theme.colors.veil, 0.0);
        }
        if let Some((thumb, _)) = self.thumb() {
            thumb.paint(
                cx,
                matches!(self.drag, Some(Drag::Scrollbar(_))),
                clip,
                &theme::untracked(),
            );
        }
    }

    /// Presses go on to the panel, which selects itself.
    fn event_before_children(&mut self, _: &mut EventCx, event: &Event) -> EventPropagation {
        match event {
            Event::PointerDown(press) if press.button.is_primary() => {
                let count = self.review.reader.borrow().rows.len();
                self.zones.retain(|zone| zone.row < count);
                self.press(press);
                self.id.request_active();
            }
            Event::PointerMove(moved) => self.moved(moved.pos),
            Event::PointerUp(_) => self.drag = None,
            Event::PointerLeave => self.point_at(None),
            Event::PointerWheel(wheel) if wheel.delta.y.abs() >= wheel.delta.x.abs() => {
                self.review.change(|reader| reader.scroll_to(reader.scroll + wheel.delta.y));
                return EventPropagation::Stop;
            }
            _ => {}
        }
        EventPropagation::Continue
    }
}
