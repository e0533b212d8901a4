//! A card over the window, for the palette and the dialog.

use floem::IntoView;
use floem::event::EventListener;
use floem::kurbo::{Point, Size};
use floem::reactive::{RwSignal, SignalGet, SignalUpdate};
use floem::views::{Decorators, Stack};

use super::{Themed, card, column, shown_if};
use crate::theme::Theme;

/// A tall window has the card a little way down, and a short one gives it all the room.
pub fn overlay_top(window_height: f64, theme: &Theme) -> f64 {
    ((window_height - theme.ems(24.0)) / 4.0).clamp(theme.spacing.medium, theme.ems(12.0)).round()
}

/// `ems` is the card's width. A press outside it calls `dismiss`.
///
/// With an `anchor` the card is a menu: it opens at that point, and the window is not dimmed.
pub fn overlay(
    content: impl IntoView + 'static,
    shown: impl Fn() -> bool + 'static,
    ems: impl Fn() -> f64 + 'static,
    anchor: impl Fn() -> Option<Point> + Copy + 'static,
    dismiss: impl Fn() + 'static,
) -> Stack {
    let (window, own) = (RwSignal::new(Size::ZERO), RwSignal::new(Size::ZERO));
    let content = column((content,))
        .on_resize(move |rect| own.set(rect.size()))
        .on_event_stop(EventListener::PointerDown, |_| {})
        .themed(move |style, theme| {
            let style = card(style, theme).width(theme.ems(ems())).max_width_full();
            let style = style.max_height_full();
            let Some(anchor) = anchor() else { return style };
            let room = window.get() - own.get();
            let within = |at: f64, room: f64| at.min(room - theme.spacing.small).max(0.0).round();
            let (left, top) = (within(anchor.x, room.width), within(anchor.y, room.height));
            style.absolute().inset_left(left).inset_top(top)
        });
    column((content,))
        .on_resize(move |rect| window.set(rect.size()))
        .on_event_stop(EventListener::PointerDown, move |_| dismiss())
        .themed(move |style, theme| {
            let style = shown_if(style, shown()).absolute().size_full();
            let margin = theme.spacing.medium;
            // A tall card gives up the room above it first.
            let spare = (window.get().height - own.get().height) / 2.0;
            let top = overlay_top(window.get().height, theme).min(spare).max(margin).round();
            style.apply_if(anchor().is_none(), |style| {
                style.items_center().padding(margin).padding_top(top).background(theme.colors.scrim)
            })
        })
}
