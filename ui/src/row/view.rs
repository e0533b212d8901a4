//! Places the panels that are in view. One that is not has no view, and so costs nothing to draw.

use floem::event::{Event, EventListener};
use floem::kurbo::Rect;
use floem::reactive::{SignalGet, SignalUpdate, SignalWith, create_memo};
use floem::style::{CursorStyle, Style};
use floem::views::{Decorators, dyn_stack, empty};
use floem::{AnyView, IntoView, View};
use lumbridge_layout::Panel;

use super::drag::{Drag, Grip};
use super::geometry::{Axis, Divider};
use crate::app::App;
use crate::panel;
use crate::signal::set_if_changed;
use crate::widgets::{Themed, row, shown_if};

/// In the order that they are stacked.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Piece {
    Panel(Panel),
    Divider(Divider),
    Landing,
    Empty,
}

fn placed(style: Style, rect: Option<Rect>) -> Style {
    let Some(rect) = rect else { return style.hide() };
    style.absolute().inset_left(rect.x0).inset_top(rect.y0).size(rect.width(), rect.height())
}

pub fn view(app: App) -> impl IntoView {
    let drag = Drag::new(app);
    let pieces = create_memo(move |_| {
        let arrangement = app.arrangement.get();
        let last = if arrangement.frames.is_empty() { Piece::Empty } else { Piece::Landing };
        let panels = arrangement.frames.into_iter().map(|(panel, _)| Piece::Panel(panel));
        let dividers = arrangement.dividers.into_iter().map(|(divider, _)| Piece::Divider(divider));
        let mut pieces: Vec<Piece> = panels.chain(dividers).chain([last]).collect();
        pieces.sort();
        pieces
    });
    let view = dyn_stack(move || pieces.get(), Piece::clone, move |one| piece(app, drag, one));
    drag.row.set(Some(view.id()));
    view.on_resize(move |bounds| set_if_changed(app.row_bounds, bounds))
        .on_event_cont(EventListener::PointerMove, move |event| {
            event.point().into_iter().for_each(|pointer| drag.follow(pointer));
        })
        .on_event_cont(EventListener::PointerUp, move |_| drag.end())
        .style(|style| style.flex_grow(1.0).flex_basis(0).min_width(0).height_full())
}

fn piece(app: App, drag: Drag, piece: Piece) -> AnyView {
    match piece {
        Piece::Panel(panel) => {
            let (placed_panel, gripped) = (panel.clone(), panel.clone());
            let frame = create_memo(move |_| app.arrangement.with(|all| all.frame(&placed_panel)));
            panel::view(app, panel, frame, move || drag.begin(Grip::Band(gripped.clone())))
                .style(move |style| placed(style, frame.get()))
                .into_any()
        }
        Piece::Divider(one) => divider(app, drag, one).into_any(),
        Piece::Landing => empty()
            .pointer_events(|| false)
            .themed(move |style, theme| {
                placed(style, drag.landing_area())
                    .background(theme.colors.drop_target)
                    .border(theme.spacing.hairline)
                    .border_color(theme.colors.accent)
            })
            .into_any(),
        Piece::Empty => super::empty::view(app).into_any(),
    }
}

/// A hairline inside a wider area for the pointer to catch.
fn divider(app: App, drag: Drag, divider: Divider) -> impl IntoView {
    let (axis, grip, own) = (divider.axis, Grip::Divider(divider.clone()), divider.clone());
    let line = create_memo(move |_| {
        app.arrangement
            .with(|all| all.dividers.iter().find(|pair| pair.0 == own).map(|pair| pair.1))
    });
    let held = grip.clone();
    let is_held = create_memo(move |_| drag.grip.with(|grip| grip.as_ref() == Some(&held)));
    let hairline = empty().themed(move |style, theme| {
        let size = line.get().unwrap_or_default().size();
        let color = if is_held.get() { theme.colors.accent } else { theme.colors.border };
        shown_if(style, line.get().is_some()).size(size.width, size.height).background(color)
    });
    row((hairline,))
        .on_event_stop(EventListener::PointerDown, move |event| match event {
            Event::PointerDown(press) if press.count == 2 => {
                app.arrange(divider.centred(&app.layout.get_untracked()));
            }
            Event::PointerDown(press) if press.button.is_primary() => drag.begin(grip.clone()),
            _ => {}
        })
        .themed(move |style, theme| {
            let reach = theme.spacing.scrollbar_width / 2.0;
            let (area, cursor) = match axis {
                Axis::Across => {
                    (line.get().map(|line| line.inflate(reach, 0.0)), CursorStyle::ColResize)
                }
                Axis::Down => {
                    (line.get().map(|line| line.inflate(0.0, reach)), CursorStyle::RowResize)
                }
            };
            placed(style, area)
                .justify_center()
                .cursor(cursor)
                .hover(|style| style.background(theme.colors.drop_target))
        })
}
