//! A panel's name, state, step, folder and host, with the few buttons that act on it.

use floem::IntoView;
use floem::event::{Event, EventListener};
use floem::reactive::{SignalGet, SignalWith, create_memo};
use floem::views::{Decorators, empty};
use lumbridge_layout::Side;

use super::{BAND_PARTS, Facts};
use crate::actions::{Action, action_icon};
use crate::app::{Link, Status, short_path};
use crate::theme::{self, Theme, line_height};
use crate::widgets::{Icon, Text, Themed, Tone, column, icon, label, row, shown_if};

/// Narrower than this, in ems, a panel leaves splitting and zooming to its menu.
const ROOMY: f64 = 22.0;

pub(super) fn one_line(theme: &Theme) -> f64 {
    theme.row_height() + theme.spacing.tiny * 2.0
}

/// The shortest panel whose bands keep to their share of it.
pub fn least_height(theme: &Theme) -> f64 {
    one_line(theme) * BAND_PARTS
}

/// The second line goes when the band would take more than a fifth of the panel.
pub fn band_height(panel_height: f64, theme: &Theme) -> f64 {
    let two_lines = one_line(theme) + f64::from(line_height(theme.typography.small_size()));
    if two_lines * BAND_PARTS <= panel_height { two_lines } else { one_line(theme) }
}

pub fn view(facts: Facts, grip: impl Fn() + 'static) -> impl IntoView {
    let Facts { app, is_selected, .. } = facts;
    let height = create_memo(move |_| band_height(facts.size().height, &theme::current()));
    let selection_line = empty().themed(move |style, theme| {
        let color = if app.window_focused.get() { theme.colors.accent } else { theme.colors.muted };
        shown_if(style, is_selected.get())
            .absolute()
            .inset_left(0.0)
            .inset_right(0.0)
            .inset_top(0.0)
            .height(theme.spacing.hairline * 2.0)
            .background(color)
    });
    let second = second_line(facts)
        .themed(move |style, theme| shown_if(style, height.get() > one_line(theme)));
    column((first_line(facts), second, selection_line))
        .on_event_stop(EventListener::PointerDown, move |event| {
            let Event::PointerDown(press) = event else { return };
            if press.button.is_secondary() {
                return facts.perform(Action::PanelMenu);
            }
            if press.count == 2 {
                return facts.perform(Action::Rename);
            }
            app.show(facts.summary.get_untracked().panel);
            if press.button.is_primary() {
                grip();
            }
        })
        .themed(move |style, theme| {
            let colors = &theme.colors;
            style
                .height(height.get())
                .flex_shrink(0.0)
                .justify_center()
                .padding_left(theme.spacing.terminal_padding)
                .padding_right(theme.spacing.small)
                .background(if is_selected.get() { colors.raised } else { colors.chrome })
                .border_bottom(theme.spacing.hairline)
                .border_color(colors.border)
        })
}

fn first_line(facts: Facts) -> impl IntoView {
    let Facts { app, summary, is_selected, .. } = facts;
    let is_zoomed = create_memo(move |_| app.layout.get().is_zoomed());
    let is_roomy = move |theme: &Theme| facts.size().width >= theme.ems(ROOMY);
    let target = || Some(summary.get_untracked().panel);
    let zoom = move || if is_zoomed.get() { Icon::Shrink } else { Icon::Expand };
    let buttons = row((
        row((
            action_icon(app, || Icon::SplitDown, Action::Split(Side::Below), target()),
            action_icon(app, zoom, Action::Zoom, target()),
        ))
        .themed(move |style, theme| shown_if(style, is_selected.get() && is_roomy(theme))),
        action_icon(app, || Icon::More, Action::PanelMenu, target()),
        action_icon(app, || Icon::Cross, Action::Detach, target()),
    ))
    .style(|style| style.flex_shrink(0.0));
    row((
        icon(move || match summary.get().status.mark() {
            mark if app.link.with(|link| *link == Link::Live) => mark,
            (shape, _) => (shape, Tone::Muted),
        }),
        label(move || match Text::new(summary.get().name).bold() {
            name if is_selected.get() => name,
            name => name.muted(),
        }),
        row((label(move || Text::new(summary.get().step).muted()),))
            .style(|style| style.flex_grow(1.0).flex_basis(0)),
        buttons,
    ))
    .themed(|style, theme| style.gap(theme.spacing.small))
}

fn second_line(facts: Facts) -> impl Decorators {
    let Facts { app, summary, .. } = facts;
    let state = move || match summary.get().status {
        // Whether it still runs cannot be known from here.
        _ if app.link.with(|link| *link != Link::Live) => Text::new("Stale").muted(),
        Status::Running | Status::Document => Text::new(summary.get().status.word()).muted(),
        status => Text::new(status.word()).tone(status.mark().1),
    };
    let host = move || summary.get().host;
    row((
        row((label(move || {
            Text::new(short_path(&summary.get().folder)).small().muted().keep_end()
        }),))
        .style(|style| style.flex_grow(1.0).flex_basis(0)),
        label(move || Text::new(host()).small().muted()).themed(move |style, theme| {
            shown_if(style, !host().is_empty() && facts.size().width >= theme.ems(ROOMY))
        }),
        label(move || state().small()).style(|style| style.flex_shrink(0.0)),
    ))
    .themed(|style, theme| {
        let indent = theme.typography.icon_size() + theme.spacing.small;
        style.gap(theme.spacing.medium).padding_left(indent).padding_right(theme.spacing.small)
    })
}
