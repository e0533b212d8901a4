//! Says that a panel's host is away. It floats, so that no terminal is resized.

use floem::IntoView;
use floem::reactive::{SignalGet, SignalWith, create_memo};
use floem::views::Decorators;

use super::Facts;
use crate::app::{App, Summary};
use crate::hosts::{HostAction, looks};
use crate::widgets::{
    ButtonKind, Icon, Text, Themed, Tone, icon, label, row, shown_if, titled_button,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Away {
    mark: (Icon, Tone),
    pub message: String,
    /// The host's profile, and what the button does to it.
    host: String,
    remedy: Option<(HostAction, &'static str)>,
}

impl Away {
    /// Tracked.
    pub fn of(app: App, summary: &Summary) -> Option<Self> {
        let age = app.lists.age(summary.stale_since?);
        let host = app.lists.hosts.find(&summary.host_id)?;
        let (mark, word) = looks(&host);
        let message = format!("{}: {}. This is {age} old.", host.name, word.to_lowercase());
        Some(Self { mark, message, remedy: HostAction::remedy(&host), host: host.id })
    }
}

pub fn view(Facts { app, summary, .. }: Facts) -> impl IntoView {
    let away = create_memo(move |_| summary.with(|summary| Away::of(app, summary)));
    let shown = move || away.get().unwrap_or_default();
    let remedy = move || shown().remedy.unwrap_or((HostAction::Show, "Details"));
    let press = move || app.perform_on_host(remedy().0, &shown().host);
    row((
        icon(move || shown().mark),
        row((label(move || Text::new(shown().message).small()),))
            .style(|style| style.flex_grow(1.0).flex_basis(0)),
        titled_button(move || remedy().1.into(), String::new, ButtonKind::Plain, press),
    ))
    .themed(move |style, theme| {
        crate::widgets::card(shown_if(style, away.with(Option::is_some)), theme)
            .absolute()
            // Clear of the first lines, the last lines and the notices.
            .inset_top_pct(45.0)
            .inset_left(theme.spacing.small)
            .inset_right(theme.spacing.small)
            .gap(theme.spacing.small)
            .padding_left(theme.spacing.small)
            .padding_right(theme.spacing.row_padding)
            .padding_vert(theme.spacing.row_padding)
    })
}
