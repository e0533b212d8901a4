//! Buttons. None takes the keyboard: each has a shortcut or a palette entry instead.

use floem::event::EventListener;
use floem::style::CursorStyle;
use floem::views::{Decorators, Stack};

use super::{Icon, Text, Themed, Tone, icon, label, row, shown_if};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ButtonKind {
    Plain,
    /// What the user most likely came for.
    Primary,
    /// Ends or deletes something.
    Danger,
}

/// `shortcut` is shown after the title, unless it is empty.
pub fn button(
    title: impl AsRef<str> + 'static,
    shortcut: impl Fn() -> String + Clone + 'static,
    kind: ButtonKind,
    action: impl Fn() + 'static,
) -> Stack {
    titled_button(move || title.as_ref().into(), shortcut, kind, action)
}

/// A button whose title changes.
pub fn titled_button(
    title: impl Fn() -> String + 'static,
    shortcut: impl Fn() -> String + Clone + 'static,
    kind: ButtonKind,
    action: impl Fn() + 'static,
) -> Stack {
    let (tone, quiet) = match kind {
        ButtonKind::Plain => (Tone::Plain, Tone::Muted),
        ButtonKind::Primary | ButtonKind::Danger => (Tone::OnAccent, Tone::OnAccent),
    };
    let shown = shortcut.clone();
    row((
        label(move || Text::new(title()).tone(tone)),
        label(move || Text::new(shortcut()).small().tone(quiet))
            .style(move |style| shown_if(style, !shown().is_empty()).flex_shrink(0.0)),
    ))
    .on_click_stop(move |_| action())
    .themed(move |style, theme| {
        let (colors, spacing) = (&theme.colors, theme.spacing);
        let (fill, edge) = match kind {
            ButtonKind::Plain => (colors.hover, colors.strong_border),
            ButtonKind::Primary => (colors.accent, colors.accent),
            ButtonKind::Danger => (colors.danger, colors.danger),
        };
        style
            .flex_shrink(0.0)
            .height(theme.row_height())
            .padding_horiz(spacing.medium)
            .gap(spacing.small)
            .background(fill)
            .border(spacing.hairline)
            .border_color(edge)
            .border_radius(spacing.radius)
            .cursor(CursorStyle::Pointer)
            .hover(|style| style.border_color(tone.color(theme)))
    })
}

pub fn icon_button(shape: impl Fn() -> Icon + 'static, action: impl Fn() + 'static) -> Stack {
    row((icon(move || (shape(), Tone::Muted)),))
        // A press here is not also a press on the row or band around it.
        .on_event_stop(EventListener::PointerDown, |_| {})
        .on_click_stop(move |_| action())
        .themed(|style, theme| {
            let side = theme.typography.line() + theme.spacing.tiny * 2.0;
            style
                .flex_shrink(0.0)
                .size(side, side)
                .justify_center()
                .border_radius(theme.spacing.radius)
                .cursor(CursorStyle::Pointer)
                .hover(|style| style.background(theme.colors.border))
        })
}
