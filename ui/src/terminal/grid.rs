//! The view that paints a terminal's cells and scrollbar, and takes its pointer events.

use std::cell::RefCell;
use std::time::Instant;

use floem::context::{ComputeLayoutCx, EventCx, PaintCx};
use floem::event::{Event, EventPropagation};
use floem::kurbo::{self, Point, Rect, Vec2};
use floem::reactive::{Scope, SignalWith, untrack};
use floem::style::CursorStyle;
use floem::views::Decorators;
use floem::{IntoView, View, ViewId};
use floem_renderer::Renderer;
use lumbridge_client::attachment::Link;
use lumbridge_screen::Size;

use super::Terminal;
use super::draw::{self, Palette, Scene, Typeface};
use super::pointer::{Hit, PointerShape};
use super::state::BLINK_PHASE;
use crate::clock::cpu_time;
use crate::pace;
use crate::scrollbar::{self, Thumb};
use crate::theme::{self, Theme};
use crate::{keyboard, settings};

thread_local! {
    static TYPEFACE: RefCell<Option<Typeface>> = const { RefCell::new(None) };
}

/// With no scale, that of the last frame.
fn with_typeface<T>(theme: &Theme, scale: Option<f64>, work: impl FnOnce(&mut Typeface) -> T) -> T {
    TYPEFACE.with_borrow_mut(|typeface| {
        let scale = scale.or(typeface.as_ref().map(|typeface| typeface.scale)).unwrap_or(1.0);
        typeface.take_if(|typeface| !typeface.is_for(&theme.typography, scale));
        work(typeface.get_or_insert_with(|| Typeface::new(&theme.typography, scale)))
    })
}

/// The cells that fit a terminal's view of this size.
pub fn size_for(area: kurbo::Size) -> Size {
    let theme = theme::untracked();
    with_typeface(&theme, None, |typeface| Geometry::new(area, Point::ZERO, &theme, typeface).size)
}

/// Where the cells are within the view, in logical pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Geometry {
    /// On a device pixel.
    origin: Point,
    cell: kurbo::Size,
    size: Size,
    scale: f64,
    track: Rect,
}

impl Geometry {
    fn new(area: kurbo::Size, in_window: Point, theme: &Theme, typeface: &Typeface) -> Self {
        let (padding, scale) = (theme.spacing.terminal_padding, typeface.scale);
        let cell =
            kurbo::Size::new(typeface.cell.width.into(), typeface.cell.height.into()) / scale;
        let inset = Vec2::new(padding, padding / 2.0);
        let corner = ((in_window.to_vec2() + inset) * scale).round() / scale;
        let track = scrollbar::track(area, theme);
        let room = area - kurbo::Size::new(padding + padding.max(track.width()), padding);
        Self {
            origin: (corner - in_window.to_vec2()).to_point(),
            cell,
            size: Size::nearest(
                (room.width / cell.width) as u32,
                (room.height / cell.height) as u32,
            ),
            scale,
            track,
        }
    }
}

struct Grid {
    id: ViewId,
    terminal: Terminal,
    in_window: Point,
    /// The part of the view that is not scrolled or cut off.
    uncovered: Rect,
    geometry: Option<Geometry>,
    scene: Scene,
    /// The revision, blink and scale that the scene shows.
    composed: Option<(u64, Option<u32>, f64)>,
    ime_area: Option<Point>,
}

pub fn grid(terminal: &Terminal) -> impl IntoView + use<> {
    let (id, drawing) = (ViewId::new(), terminal.0.drawing);
    Scope::current().create_updater(move || drawing.try_with(|_| ()), move |()| id.request_paint());
    let pointed = terminal.clone();
    let grid = Grid {
        id,
        terminal: terminal.clone(),
        in_window: Point::ZERO,
        uncovered: Rect::ZERO,
        geometry: None,
        scene: Scene::default(),
        composed: None,
        ime_area: None,
    };
    grid.style(move |style| {
        style.absolute().size_full().cursor(match pointed.status().pointer {
            PointerShape::Text => CursorStyle::Text,
            PointerShape::Arrow => CursorStyle::Default,
            PointerShape::Hand => CursorStyle::Pointer,
        })
    })
}

impl Grid {
    /// Brings the geometry and the scene up to date.
    fn compose(&mut self, theme: &Theme, typeface: &mut Typeface) -> Geometry {
        let area = self.id.get_size().unwrap_or_default();
        let geometry = *self.geometry.insert(Geometry::new(area, self.in_window, theme, typeface));
        if self.terminal.read(|state| state.size != Some(geometry.size)) {
            self.terminal.resize(geometry.size);
        }
        let state = self.terminal.0.state.borrow();
        let blink = state.blink(Instant::now());
        let before = self.composed.replace((state.revision, blink, typeface.scale));
        if before != self.composed {
            let contrast = untrack(settings::current).terminal.minimum_contrast;
            let mut palette = Palette::new(&theme.colors.terminal, state.screen(), contrast);
            let blinked_off = blink.is_some_and(|phase| phase % 2 == 1);
            state.compose(&mut self.scene, typeface, &mut palette, blinked_off);
        }
        geometry
    }

    /// Sets one timer for the cursor's next blink.
    fn keep_blinking(&self) {
        let Some((_, Some(phase), _)) = self.composed else { return };
        let next = self.terminal.note(|state| {
            let next = state.typed_at? + BLINK_PHASE * (phase + 1);
            (!std::mem::replace(&mut state.blink_is_timed, true)).then_some(next)
        });
        if let Some(next) = next {
            let wait = next.duration_since(Instant::now());
            self.terminal
                .after(wait, |terminal| terminal.change(|state| state.blink_is_timed = false));
        }
    }

    /// Tells an input method where to put its candidates.
    fn place_ime(&mut self, geometry: Geometry) {
        let cursor = self.terminal.read(|state| {
            state.viewport.cursor().filter(|_| state.focused && state.find.is_none())
        });
        let area = cursor.map(|(line, column)| {
            // X11 takes the point for the foot of the text, and ignores the size.
            let line = line + usize::from(cfg!(target_os = "linux"));
            let cell =
                Vec2::new(column as f64 * geometry.cell.width, line as f64 * geometry.cell.height);
            self.in_window + geometry.origin.to_vec2() + cell
        });
        if std::mem::replace(&mut self.ime_area, area) != area
            && let Some(area) = area
        {
            crate::keyboard::ime::place(area, geometry.cell);
        }
    }

    fn thumb(&self, geometry: Geometry) -> Option<Thumb> {
        let (progress, share) = self.terminal.read(|state| state.viewport.scrollbar())?;
        Some(Thumb::new(progress, share, geometry.track))
    }

    fn hit(&self, point: Point, geometry: Geometry) -> Hit {
        Hit {
            column: (point.x - geometry.origin.x) / geometry.cell.width,
            line: (point.y - geometry.origin.y) / geometry.cell.height,
            y: point.y,
            thumb: self.thumb(geometry),
            over_scrollbar: point.x >= geometry.track.x0,
        }
    }
}

impl View for Grid {
    fn id(&self) -> ViewId {
        self.id
    }

    fn compute_layout(&mut self, cx: &mut ComputeLayoutCx) -> Option<Rect> {
        (self.in_window, self.uncovered) = (cx.window_origin(), cx.current_viewport());
        None
    }

    fn paint(&mut self, cx: &mut PaintCx) {
        if self.uncovered.is_zero_area() || !self.terminal.read(|state| state.visible) {
            return;
        }
        let began = (Instant::now(), cpu_time());
        let theme = theme::untracked();
        let geometry =
            with_typeface(&theme, Some(cx.scale()), |typeface| self.compose(&theme, typeface));
        self.keep_blinking();
        self.place_ime(geometry);
        let (background, is_live, has_screen) = self.terminal.read(|state| {
            let background = draw::background(&theme.colors.terminal, state.screen());
            (background, state.view.link == Link::Live, state.view.screen.is_some())
        });

        let composed = cpu_time();
        cx.fill(&self.uncovered, background, 0.0);
        self.scene.paint(cx, geometry.origin, geometry.scale, self.uncovered);
        if has_screen && !is_live {
            cx.fill(&self.uncovered, theme.colors.veil, 0.0);
        }
        if let Some(thumb) = self.thumb(geometry) {
            let in_use = self
                .terminal
                .read(|state| state.pointer.on_scrollbar || !state.viewport.is_following());
            thumb.paint(cx, in_use, self.uncovered, &theme);
        }
        pace::painted(began, composed - began.1, cpu_time() - composed, has_screen);
    }

    /// Presses go on to the panel, which selects itself.
    fn event_before_children(&mut self, _: &mut EventCx, event: &Event) -> EventPropagation {
        let (Some(geometry), terminal) = (self.geometry, &self.terminal) else {
            return EventPropagation::Continue;
        };
        let hit = |point| self.hit(point, geometry);
        match event {
            Event::PointerDown(press) if terminal.pointer_down(press, hit(press.pos)) => {
                self.id.request_active();
            }
            Event::PointerMove(moved) => {
                terminal.pointer_move(hit(moved.pos), keyboard::modifiers(moved.modifiers));
            }
            Event::PointerUp(release) => {
                terminal.pointer_up(hit(release.pos), keyboard::modifiers(release.modifiers));
            }
            Event::PointerWheel(wheel) => {
                let modifiers = keyboard::modifiers(wheel.modifiers);
                if terminal.wheel(wheel.delta, hit(wheel.pos), modifiers) {
                    return EventPropagation::Stop;
                }
            }
            Event::PointerLeave => terminal.pointer_leave(),
            Event::DroppedFile(dropped) => terminal.drop_file(&dropped.path),
            _ => {}
        }
        EventPropagation::Continue
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grid_starts_on_a_device_pixel_wherever_its_panel_is() {
        crate::text::load_fonts();
        let theme = Theme::default();
        for scale in [1.0, 1.25, 1.5, 2.0] {
            let in_window = Point::new(201.0, 33.0);
            let typeface = Typeface::new(&theme.typography, scale);
            let geometry =
                Geometry::new(kurbo::Size::new(500.0, 300.0), in_window, &theme, &typeface);
            let cells = Vec2::new(geometry.cell.width, geometry.cell.height) * 7.0;
            let pixel = (in_window.to_vec2() + geometry.origin.to_vec2() + cells) * scale;
            assert!((pixel - pixel.round()).length() < 1e-6, "{pixel:?} at {scale}");
            let right = geometry.origin.x + geometry.size.columns() as f64 * geometry.cell.width;
            assert!(right <= geometry.track.x0 + 0.5);
        }
    }

    #[test]
    fn a_panel_with_no_room_still_has_a_size() {
        crate::text::load_fonts();
        assert_eq!(size_for(kurbo::Size::ZERO), Size::nearest(2, 1));
    }
}
