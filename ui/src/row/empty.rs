//! What the row shows when it has no panels.

use floem::IntoView;
use floem::reactive::{SignalGet, SignalWith};
use floem::views::Decorators;

use crate::actions::{Action, action_button};
use crate::app::{App, Link};
use crate::widgets::{ButtonKind, Text, Themed, column, label, paragraph, row, shown_if};

pub fn view(app: App) -> impl IntoView {
    let is_busy = move || !app.loaded.get() || app.launching.get() > 0;
    let is_away = move || app.link.with(|link| link.away_since().is_some());
    let detached = move || app.summaries.with(Vec::len);
    let heading = move || match app.link.get() {
        _ if is_away() => "Not connected",
        Link::Live if app.launching.get() > 0 => "Starting a shell…",
        _ if is_busy() => "Connecting…",
        _ => "No panels open",
    };
    let detail = move || match detached() {
        0 => "What you start here keeps running when the window closes.".into(),
        1 => "1 session is detached.".into(),
        count => format!("{count} sessions are detached."),
    };
    let offer = column((
        paragraph(move || Text::new(detail()).muted()),
        row((
            action_button(app, "New task", Action::NewTask, ButtonKind::Primary),
            action_button(app, "New terminal", Action::NewTerminal, ButtonKind::Plain),
            action_button(app, "Overview", Action::Overview, ButtonKind::Plain)
                .style(move |style| shown_if(style, detached() > 0)),
        ))
        .themed(|style, theme| {
            let style = style.flex_wrap(floem::style::FlexWrap::Wrap).justify_center();
            style.max_width_full().gap(theme.spacing.small)
        }),
    ))
    .themed(move |style, theme| {
        let style = shown_if(style, !is_busy() && !is_away());
        style.width_full().items_center().gap(theme.spacing.large)
    });
    let heading = label(move || match Text::new(heading()).large() {
        text if is_busy() || is_away() => text.muted(),
        text => text.bold(),
    });
    column((heading, offer)).themed(|style, theme| {
        let style = style.absolute().size_full().items_center().justify_center();
        style.padding(theme.spacing.large).gap(theme.spacing.small).background(theme.colors.surface)
    })
}
