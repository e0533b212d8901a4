//! How a session ended, with Restart; or why its output is not being stored.

use floem::IntoView;
use floem::reactive::{SignalGet, create_memo};
use floem::views::Decorators;

use super::upper_band::one_line;
use super::{BAND_PARTS, Facts};
use crate::actions::Action;
use crate::theme::{Theme, line_height};
use crate::widgets::{
    ButtonKind, Icon, Text, Themed, Tone, button, column, icon, label, row, shown_if, titled_button,
};

/// Widths, in ems, from which the band has room for Remove, and for Restart's key.
const WITH_REMOVE: f64 = 30.0;
const WITH_KEY: f64 = 38.0;

pub const NOT_STORED: &str = "Output is not stored: check the disk";

pub fn full_height(theme: &Theme) -> f64 {
    theme.row_height() + theme.spacing.small * 2.0
}

pub fn view(facts: Facts) -> impl IntoView {
    let Facts { app, summary, is_selected, .. } = facts;
    let message = create_memo(move |_| {
        let summary = summary.get();
        match summary.status.ending() {
            Some(ending) => Some((summary.status.mark(), ending)),
            None if summary.storage_error.is_empty() => None,
            None => Some(((Icon::Alert, Tone::Warning), NOT_STORED.into())),
        }
    });
    let has_ended = create_memo(move |_| summary.get().status.has_ended());
    let can_restart = create_memo(move |_| has_ended.get() && !summary.get().is_unattended);
    let is_wider = move |ems| facts.size().width >= crate::theme::current().ems(ems);
    let key = move || {
        let is_useful = is_selected.get() && is_wider(WITH_KEY);
        if is_useful { app.shortcut(Action::Restart) } else { String::new() }
    };
    let height = move |theme: &Theme| {
        let most = (facts.size().height / BAND_PARTS).floor().max(one_line(theme));
        most.min(full_height(theme))
    };
    let cause = label(move || Text::new(summary.get().storage_error).small().muted()).themed(
        move |style, theme| {
            let needed =
                theme.typography.line() + f64::from(line_height(theme.typography.small_size()));
            shown_if(style, !has_ended.get() && needed < height(theme))
        },
    );
    row((
        icon(move || message.get().unwrap_or_default().0),
        column((label(move || Text::new(message.get().unwrap_or_default().1)), cause))
            .style(|style| style.flex_grow(1.0).flex_basis(0)),
        button("Remove", String::new, ButtonKind::Plain, move || facts.perform(Action::Remove))
            .style(move |style| shown_if(style, has_ended.get() && is_wider(WITH_REMOVE))),
        titled_button(
            move || summary.get().restart_word().into(),
            key,
            ButtonKind::Primary,
            move || facts.perform(Action::Restart),
        )
        .style(move |style| shown_if(style, can_restart.get())),
    ))
    .themed(move |style, theme| {
        shown_if(style, message.get().is_some())
            .flex_shrink(0.0)
            .height(height(theme))
            .gap(theme.spacing.small)
            .padding_left(theme.spacing.terminal_padding)
            .padding_right(theme.spacing.small)
            .background(theme.colors.chrome)
            .border_top(theme.spacing.hairline)
            .border_color(theme.colors.border)
    })
}
