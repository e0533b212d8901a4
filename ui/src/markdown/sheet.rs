//! A document that can be scrolled, selected and clicked, for any panel to show.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use floem::action::exec_after;
use floem::context::{ComputeLayoutCx, EventCx, PaintCx};
use floem::event::{Event, EventPropagation};
use floem::keyboard::KeyEvent;
use floem::kurbo::{Point, Rect, Size};
use floem::pointer::PointerInputEvent;
use floem::reactive::{Memo, RwSignal, Scope, SignalGet, SignalUpdate, SignalWith};
use floem::style::CursorStyle;
use floem::views::Decorators;
use floem::{IntoView, View, ViewId};
use floem_renderer::Renderer;
use lumbridge_screen::keys::{Key, Modifiers};

use super::block;
use super::reader::Reader;
use crate::clipboard::{self, Which};
use crate::clock::cpu_time;
use crate::keyboard;
use crate::pace;
use crate::scrollbar::{self, Thumb};
use crate::theme::{self, Theme};

/// Longer lines are hard to read. In multiples of the text's size.
pub const MAX_TEXT_WIDTH: f64 = 56.0;
/// How far an arrow key scrolls, in multiples of the text's size.
const STEP: f64 = 3.0;

/// Clones share everything.
#[derive(Clone)]
pub struct Sheet {
    /// Never borrowed while a signal is set.
    reader: Rc<RefCell<Reader>>,
    /// Notifies when what is drawn has changed.
    drawing: RwSignal<()>,
    pub hovered_link: RwSignal<Option<Arc<str>>>,
}

impl Sheet {
    pub fn new(scope: Scope) -> Self {
        let (drawing, hovered_link) = (scope.create_rw_signal(()), scope.create_rw_signal(None));
        Self { reader: Rc::default(), drawing, hovered_link }
    }

    /// A stale document is dimmed.
    pub fn view<Follow: Fn(&str) + 'static, Stale: Fn() -> bool + 'static>(
        &self,
        follow_link: Follow,
        is_stale: Stale,
    ) -> impl IntoView + use<Follow, Stale> {
        let (id, drawing, hovered) = (ViewId::new(), self.drawing, self.hovered_link);
        let stale = Scope::current().create_memo(move |_| is_stale());
        let redrawn = move || (theme::current(), drawing.try_with(|_| ()), stale.get());
        Scope::current().create_updater(redrawn, move |_| id.request_paint());
        let (sheet, follow_link) = (self.clone(), Box::new(follow_link));
        SheetView { id, sheet, follow_link, stale, uncovered: Rect::ZERO, drag: None }.style(
            move |style| {
                let on_link = hovered.try_get().flatten().is_some();
                style.absolute().size_full().cursor(if on_link {
                    CursorStyle::Pointer
                } else {
                    CursorStyle::Text
                })
            },
        )
    }

    /// An effect that calls this runs again when the text or the place in it changes.
    pub fn look<T>(&self, look: impl FnOnce(&mut Reader) -> T) -> T {
        self.drawing.try_with(|_| ());
        look(&mut self.reader.borrow_mut())
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Reader) -> T) -> T {
        let result = change(&mut self.reader.borrow_mut());
        self.drawing.try_update(|_| ());
        result
    }

    pub fn scroll_lines(&self, count: f64) {
        self.change(|reader| reader.scroll(count * STEP * block::em(&theme::untracked())));
    }

    pub fn scroll_pages(&self, count: f64) {
        let step = STEP * block::em(&theme::untracked());
        self.change(|reader| reader.scroll(count * (reader.height - step).max(step)));
    }

    pub fn scroll_to_end(&self) {
        self.change(|reader| reader.scroll_to(reader.document.blocks.len()));
    }

    pub fn select_all(&self) {
        self.change(|reader| reader.selection = reader.document.whole());
    }

    /// Returns whether anything was selected.
    pub fn copy(&self) -> bool {
        let text = self.reader.borrow().selected_text();
        let copied = !text.is_empty();
        clipboard::write(Which::Clipboard, text);
        copied
    }

    /// The keys that scroll. Takes presses only.
    pub fn key(&self, event: &KeyEvent) {
        let Some(chord) = keyboard::chord(event) else { return };
        match chord.key {
            Key::Up | Key::Character('k') => self.scroll_lines(-1.0),
            Key::Down | Key::Character('j') => self.scroll_lines(1.0),
            Key::PageUp => self.scroll_pages(-1.0),
            Key::Character(' ') if chord.modifiers == Modifiers::SHIFT => self.scroll_pages(-1.0),
            Key::PageDown | Key::Character(' ') => self.scroll_pages(1.0),
            Key::Home => self.change(|reader| reader.scroll_to(0)),
            Key::End => self.scroll_to_end(),
            _ => {}
        }
    }
}

#[derive(Clone, Copy)]
enum Drag {
    Selecting,
    /// With how far down the thumb it was taken.
    Scrollbar(f64),
}

struct SheetView {
    id: ViewId,
    sheet: Sheet,
    follow_link: Box<dyn Fn(&str)>,
    stale: Memo<bool>,
    /// The part of the view that is not scrolled or cut off.
    uncovered: Rect,
    drag: Option<Drag>,
}

impl SheetView {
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
        let reader = &mut *self.sheet.reader.borrow_mut();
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
        self.sheet.change(|reader| match reader.hit(point) {
            Some((at, _)) if press.modifiers.shift() => reader.extend_selection(at),
            Some((at, _)) => reader.begin_selection(at, press.count),
            None => {}
        });
    }

    fn moved(&self, to: Point, theme: &Theme) {
        let area = self.text_area(theme);
        let hit = self.sheet.reader.borrow_mut().hit(to - area.origin().to_vec2());
        match (self.drag, hit) {
            (Some(Drag::Scrollbar(grip)), _) => {
                let thumb = self.thumb(scrollbar::track(self.size(), theme));
                self.sheet.change(|reader| {
                    if let (Some(thumb), Some(page)) = (thumb, &mut reader.page) {
                        reader.anchor =
                            page.anchor_at(thumb.progress_at(to.y, grip), reader.height);
                        reader.scroll(0.0);
                    }
                });
            }
            (Some(Drag::Selecting), Some((at, _))) => self.sheet.change(|reader| {
                reader.extend_selection(at);
                reader.scroll((to.y - to.y.clamp(0.0, area.y1 + area.y0)) / 2.0);
            }),
            (_, hit) => self.hover(hit.and_then(|(_, link)| link)),
        }
    }

    fn hover(&self, link: Option<Arc<str>>) {
        let hovered = self.sheet.hovered_link;
        if hovered.try_get_untracked().is_some_and(|before| before != link) {
            hovered.set(link);
        }
    }

    /// A press and release that selected nothing follows a link.
    fn release(&mut self, at: Point, theme: &Theme) {
        if !matches!(self.drag.take(), Some(Drag::Selecting)) {
            return;
        }
        let selected = self.sheet.reader.borrow().selected_text();
        let hit = self.sheet.reader.borrow_mut().hit(at - self.text_area(theme).origin().to_vec2());
        match hit.and_then(|(_, link)| link).filter(|_| selected.is_empty()) {
            Some(link) => (self.follow_link)(&link),
            None => clipboard::write(Which::Primary, selected),
        }
    }
}

impl View for SheetView {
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
        let (area, began) = (self.text_area(&theme), (Instant::now(), cpu_time()));
        {
            let reader = &mut *self.sheet.reader.borrow_mut();
            if reader.fit(area.size(), theme.clone()) {
                // A screen reader may have been told what is in view before there was a size.
                let drawing = self.sheet.drawing;
                exec_after(Duration::ZERO, move |_| _ = drawing.try_update(|_| ()));
            }
            if let Some(page) = &mut reader.page {
                page.paint(cx, reader.anchor, area.origin(), self.uncovered, &reader.selection);
            }
            let has_text = !reader.document.blocks.is_empty();
            pace::painted(began, cpu_time().saturating_sub(began.1), Duration::ZERO, has_text);
        }
        if self.stale.try_get_untracked() == Some(true) {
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
                self.sheet.change(|reader| reader.scroll(wheel.delta.y));
                return EventPropagation::Stop;
            }
            _ => {}
        }
        EventPropagation::Continue
    }
}
