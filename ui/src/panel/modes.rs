//! A panel's trust and sandbox modes. A click says what they mean.

use floem::event::EventListener;
use floem::reactive::{SignalGet, SignalWith, create_memo};
use floem::style::CursorStyle;
use floem::views::Decorators;
use lumbridge_api::v1;

use super::Facts;
use crate::app::Notice;
use crate::text::joined;
use crate::widgets::{Text, Themed, Tone, label, row, sentence, shown_if};

pub fn view(Facts { app, summary, .. }: Facts) -> impl Decorators {
    let trust = create_memo(move |_| summary.with(|summary| summary.trust(&app.lists)));
    let sandbox = create_memo(move |_| summary.with(|summary| summary.sandbox_mode));
    let is_sandboxed = create_memo(move |_| summary.with(|summary| summary.sandbox.is_some()));
    let word = |word: &str, tone| Text::new(sentence(word)).small().tone(tone);
    let trust_tone = move || if trust.get() == "untrusted" { Tone::Warning } else { Tone::Muted };
    let sandbox_tone = move || if is_sandboxed.get() { Tone::Success } else { Tone::Muted };
    row((
        label(move || word(trust.get(), trust_tone()))
            .style(move |style| shown_if(style, !trust.get().is_empty())),
        label(move || word(sandbox.get(), sandbox_tone()))
            .style(move |style| shown_if(style, !sandbox.get().is_empty()).flex_shrink(0.0)),
    ))
    .on_event_stop(EventListener::PointerDown, |_| {})
    .on_click_stop(move |_| {
        let (trust, summary) = (trust.get_untracked(), summary.get_untracked());
        let message = sentence(&joined([summary.sandbox_mode, trust], ", "));
        let confinement = Some(summary.sandbox).filter(|_| !summary.sandbox_mode.is_empty());
        let hint = joined([&confinement.map(explain).unwrap_or_default(), meaning(trust)], " ");
        app.tell(Notice { message, hint, tone: Tone::Muted });
    })
    .themed(move |style, theme| {
        shown_if(style, !(trust.get().is_empty() && sandbox.get().is_empty()))
            .gap(theme.spacing.medium)
            .cursor(CursorStyle::Pointer)
    })
}

fn explain(sandbox: Option<v1::Sandbox>) -> String {
    let Some(sandbox) = sandbox else { return "It can reach all that you can.".into() };
    let writes = (!sandbox.worktree.is_empty())
        .then(|| format!("it writes {}, and cannot read your keys", sandbox.worktree));
    let limits = (!sandbox.limits.is_empty()).then(|| format!("it gets {}", sandbox.limits));
    let parts = writes.into_iter().chain(limits).chain(sandbox.notes);
    parts.map(|part| sentence(&part) + ".").collect::<Vec<_>>().join(" ")
}

fn meaning(trust: &str) -> &'static str {
    match trust {
        "trusted" => "You have let the repository’s scripts run.",
        "untrusted" => "The repository’s scripts wait for your trust.",
        "guarded" => {
            "A sandbox has written this folder, so Lumbridge runs no git hook here. \
             The task’s menu, or `lumbridge workspace trust`, lifts that."
        }
        "" => "",
        _ => "The repository has no scripts to trust.",
    }
}
