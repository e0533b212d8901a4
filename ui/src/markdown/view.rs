//! A Markdown panel's view, and what is shown in place of its text or over it.

use floem::IntoView;
use floem::reactive::SignalGet;
use floem::views::{Decorators, stack};
use lumbridge_core::ProblemKind;

use super::block;
use super::panel::{Condition, Markdown};
use super::sheet::MAX_TEXT_WIDTH;
use crate::widgets::{Text, Themed, Tone, card, column, label, paragraph, row, sentence, shown_if};

pub fn view(panel: &Markdown) -> impl IntoView + use<> {
    let (linked, stale) = (panel.clone(), panel.clone());
    let sheet = panel.0.sheet.view(
        move |link| linked.follow_link(link),
        move || matches!(stale.condition(), Condition::Failed(_)),
    );
    stack((sheet, explanation(panel), foot(panel)))
        .style(|style| style.size_full().flex_grow(1.0).min_width(0).min_height(0))
}

/// Why there is no text, or why it is stale, and what to do about it.
fn explanation(panel: &Markdown) -> impl IntoView + use<> {
    let panel = panel.clone();
    let words = move || match panel.condition() {
        Condition::Loading | Condition::Shown => None,
        Condition::Empty => Some((
            "This file is empty".to_owned(),
            "What is written to it will show here.".to_owned(),
        )),
        Condition::Failed(_) if panel.0.is_connected.try_get() != Some(true) => None,
        Condition::Failed(problem)
            if matches!(problem.kind, ProblemKind::Unreachable | ProblemKind::HostAway) =>
        {
            None
        }
        Condition::Failed(problem) => {
            Some((sentence(&problem.message), sentence(&problem.hint.unwrap_or_default())))
        }
    };
    let (cause, step, shown) = (words.clone(), words.clone(), words);
    let note = column((
        paragraph(move || Text::new(cause().unwrap_or_default().0)),
        paragraph(move || Text::new(step().unwrap_or_default().1).muted()),
    ))
    .themed(|style, theme| {
        let width = block::em(theme) * MAX_TEXT_WIDTH / 2.0;
        card(style, theme)
            .width(width)
            .max_width_full()
            .gap(theme.spacing.small)
            .padding(theme.spacing.large)
    });
    row((note,)).pointer_events(|| false).themed(move |style, theme| {
        shown_if(style, shown().is_some())
            .absolute()
            .size_full()
            .justify_center()
            .padding(theme.spacing.large)
    })
}

fn foot(panel: &Markdown) -> impl IntoView + use<> {
    let panel = panel.clone();
    let message = move || {
        let link = panel
            .0
            .sheet
            .hovered_link
            .try_get()
            .flatten()
            .map(|link| (link.to_string(), Tone::Accent));
        let notice = panel.0.notice.try_get().flatten().map(|text| (text, Tone::Plain));
        notice.or(link)
    };
    let shown = message.clone();
    let chip = row((label(move || {
        let (text, tone) = message().unwrap_or_default();
        Text::new(text).tone(tone)
    }),))
    .themed(|style, theme| {
        card(style, theme)
            .padding_horiz(theme.spacing.medium)
            .padding_vert(theme.spacing.row_padding)
    });
    row((chip,)).pointer_events(|| false).themed(move |style, theme| {
        shown_if(style, shown().is_some())
            .absolute()
            .inset_bottom(theme.spacing.medium)
            .width_full()
            .padding_horiz(theme.spacing.large)
            .justify_center()
    })
}
