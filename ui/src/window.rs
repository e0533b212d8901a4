//! The window's root view: the frame that every surface slots into.

use std::time::Duration;

use floem::action::{exec_after, set_window_title};
use floem::context::PaintCx;
use floem::event::{Event, EventListener};
use floem::kurbo::{Point, Size};
use floem::reactive::{RwSignal, SignalGet, SignalUpdate, create_effect, create_memo};
use floem::views::Decorators;
use floem::window::WindowId;
use floem::{IntoView, View, ViewId};

use crate::app::{App, State};
use crate::bridge::Bridge;
use crate::signal::set_if_changed;
use crate::widgets::{column, row};
use crate::{dialog, form, input, keyboard, notices, palette, sidebar, status_bar, text};

pub const NAME: &str = "Lumbridge";

pub fn title(app: App) -> String {
    match app.selected_summary().filter(|summary| !summary.name.is_empty()) {
        Some(summary) => format!("{} - {NAME}", text::line(&summary.name)),
        None => NAME.into(),
    }
}

/// Connects after the first frame, so that a window that cannot draw starts nothing.
struct Connector {
    id: ViewId,
    app: Option<App>,
}

impl View for Connector {
    fn id(&self) -> ViewId {
        self.id
    }

    fn paint(&mut self, cx: &mut PaintCx) {
        // Floem drops a resize that comes before its renderer is ready, as a tiling desktop's does.
        let (id, scale) = (self.id, cx.scale());
        let wanted = (id.parent_size().unwrap_or_default() * scale).round();
        if (wanted - cx.size()).to_vec2().length() > 2.0 * scale && wanted.min_side() > 0.0 {
            cx.resize(scale, wanted);
            exec_after(Duration::ZERO, move |_| id.request_paint());
        }
        if let Some(app) = self.app.take() {
            exec_after(Duration::ZERO, move |_| app.connect());
        }
    }
}

pub fn view(bridge: Bridge, window: WindowId, size: Size) -> impl IntoView {
    let app = State::start(bridge, size);
    app.palette.follow(app);
    input::start(app);
    crate::prompt::start(app);
    let position = RwSignal::new(Point::ZERO);
    #[cfg(not(target_os = "macos"))]
    crate::accessibility::publish(app, window, position);
    #[cfg(target_os = "macos")]
    let _ = window;
    let title = create_memo(move |_| title(app));
    create_effect(move |_| set_window_title(title.get()));
    keyboard::ime::start();

    let work = row((sidebar::view(app), crate::row::view(app)))
        .style(|style| style.width_full().min_height(0).flex_grow(1.0).flex_basis(0));
    let mut root = column((
        Connector { id: ViewId::new(), app: Some(app) },
        work,
        status_bar::view(app),
        notices::view(app),
        palette::view(app),
        form::view(app),
        dialog::view(),
    ))
    .style(|style| style.size_full())
    .on_resize(move |bounds| set_if_changed(app.window_size, bounds.size()))
    .on_event_cont(EventListener::WindowGotFocus, move |_| {
        set_if_changed(app.window_focused, true);
        app.check_link();
    })
    .on_event_cont(EventListener::PointerMove, move |event| {
        input::point_at(event.point());
        app.check_link();
    })
    .on_event_cont(EventListener::WindowLostFocus, move |_| {
        set_if_changed(app.window_focused, false)
    })
    .on_event_cont(EventListener::WindowMoved, move |event| {
        if let Event::WindowMoved(point) = event {
            position.set(*point);
        }
    })
    .on_event_cont(EventListener::ThemeChanged, move |event| {
        if let Event::ThemeChanged(scheme) = event {
            set_if_changed(app.desktop_is_dark, *scheme == floem::window::Theme::Dark);
        }
    });
    use EventListener::{ImeCommit, ImeDisabled, ImeEnabled, ImePreedit, KeyDown, KeyUp};
    for listener in [KeyDown, KeyUp, ImeEnabled, ImePreedit, ImeCommit, ImeDisabled] {
        root = root.on_event_stop(listener, move |event| input::route(app, event));
    }
    root
}
