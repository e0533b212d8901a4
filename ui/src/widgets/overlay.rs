//! A card over a dimmed window, for the palette and the dialog.

use floem::IntoView;
use floem::event::EventListener;
use floem::reactive::{RwSignal, SignalGet, SignalUpdate};
use floem::views::{Decorators, Stack};

use super::{Themed, card, column, shown_if};
use crate::theme::Theme;

/// A tall window has the card a little way down, and a short one gives it all the room.
pub fn overlay_top(window_height: f64, theme: &Theme) -> f64 {
    ((window_height - theme.ems(24.0)) / 4.0).clamp(theme.spacing.medium, theme.ems(12.0)).round()
}

/// `ems` is the card's width. A press outside it calls `dismiss`.
pub fn overlay(
    content: impl IntoView + 'static,
    shown: impl Fn() -> bool + 'static,
    ems: impl Fn() -> f64 + 'static,
    dismiss: impl Fn() + 'static,
) -> Stack {
    let height = RwSignal::new(0.0);
    let content = column((content,))
        .on_event_stop(EventListener::PointerDown, |_| {})
        .themed(move |style, theme| card(style, theme).width(theme.ems(ems())).max_width_full());
    column((content,))
        .on_resize(move |rect| height.set(rect.height()))
        .on_event_stop(EventListener::PointerDown, move |_| dismiss())
        .themed(move |style, theme| {
            shown_if(style, shown())
                .absolute()
                .size_full()
                .items_center()
                .padding_horiz(theme.spacing.medium)
                .padding_top(overlay_top(height.get(), theme))
                .background(theme.colors.scrim)
        })
}
