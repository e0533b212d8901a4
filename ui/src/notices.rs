//! Cards at the window's upper right, clear of prompts. They float, so that no terminal is resized.

use std::time::Duration;

use floem::action::exec_after;
use floem::reactive::{
    Memo, RwSignal, SignalGet, SignalUpdate, SignalWith, Trigger, create_effect, create_memo,
};
use floem::views::{Decorators, empty};
use floem::{AnyView, IntoView};

use crate::actions::{Action, action_button};
use crate::app::{App, Link, Notice, age};
use crate::panel::band_height;
use crate::widgets::{
    ButtonKind, Icon, Text, Themed, Tone, card, column, icon, icon_button, paragraph, row, shown_if,
};

/// In ems.
const WIDTH: f64 = 28.0;

/// What to say about a runtime that is away.
pub fn link_notice(app: App) -> Option<Notice> {
    let link = app.link.get();
    let stale = age(link.away_since()?.elapsed().as_secs());
    let screens = match app.selected.with(Option::is_some) {
        true => format!(" These screens are {stale} old."),
        false => String::new(),
    };
    let any_runs = app.summaries.with(|all| all.iter().any(|one| one.status.is_running()));
    let running = if any_runs { "Your sessions keep running." } else { "No session was running." };
    let away = |message: &str| Notice {
        message: message.into(),
        hint: format!("{running}{screens}"),
        tone: Tone::Warning,
    };
    Some(match link {
        Link::Failed { problem, .. } => Notice::new(&problem, Tone::Danger),
        Link::Stopped { .. } => away("The runtime is stopped"),
        _ => away("Reconnecting to the runtime…"),
    })
}

/// Fires when the age of a stale screen next changes, and never while the runtime is there.
fn age_clock(app: App) -> Trigger {
    let clock = Trigger::new();
    create_effect(move |timer: Option<Option<floem::action::TimerToken>>| {
        clock.track();
        timer.flatten().into_iter().for_each(|timer| timer.cancel());
        let elapsed = app.link.with(Link::away_since)?.elapsed();
        let pause = if elapsed.as_secs() < 60 { 1 } else { 60 };
        Some(exec_after(Duration::from_secs(pause), move |_| clock.notify()))
    });
    clock
}

pub fn view(app: App) -> impl IntoView {
    let clock = age_clock(app);
    let link = create_memo(move |_| {
        clock.track();
        link_notice(app)
    });
    let offer = move |title, test: fn(&Link) -> bool| {
        action_button(app, title, Action::StartRuntime, ButtonKind::Primary).themed(
            move |style, theme| {
                shown_if(style, app.link.with(test)).margin_top(theme.spacing.small)
            },
        )
    };
    let start = row((
        offer("Start the runtime", |link| matches!(link, Link::Stopped { .. })),
        offer("Try again", |link| matches!(link, Link::Failed { .. })),
    ));
    let dismissed = RwSignal::new(None);
    let config = create_memo(move |_| {
        let shown = app.config_notice.get();
        shown.filter(|notice| dismissed.with(|dismissed| dismissed.as_ref() != Some(notice)))
    });
    let edit = row((action_button(app, "Edit settings", Action::EditSettings, ButtonKind::Plain),))
        .themed(|style, theme| style.margin_top(theme.spacing.small));
    let close = |action: Box<dyn Fn()>| icon_button(|| Icon::Cross, action).into_any();
    // What lasts comes first, so that a passing notice moves no button.
    column((
        notice(link, start.into_any(), empty().into_any()),
        notice(
            config,
            edit.into_any(),
            close(Box::new(move || dismissed.set(config.get_untracked()))),
        ),
        notice(
            create_memo(move |_| app.notice.get()),
            empty().into_any(),
            close(Box::new(move || app.notice.set(None))),
        ),
    ))
    .themed(move |style, theme| {
        let (margin, window) = (theme.spacing.medium, app.window_size.get().width);
        let width = theme.ems(WIDTH).min(window - 2.0 * margin);
        style
            .absolute()
            .inset_right(window - right_edge(app, width + 2.0 * margin) + margin)
            .inset_top(band_height(app.row_bounds.get().height(), theme) + margin)
            .width(width)
            .gap(theme.spacing.small)
    })
}

/// The window's, unless cards there would lie mostly on the selected panel and there is room to its left.
fn right_edge(app: App, needed: f64) -> f64 {
    let (window, row) = (app.window_size.get().width, app.row_bounds.get());
    let selected =
        app.selected.get().and_then(|panel| app.arrangement.with(|all| all.frame(&panel)));
    (selected.map(|frame| frame + row.origin().to_vec2()))
        .filter(|frame| frame.x1 > window - needed / 2.0 && frame.x0 >= needed)
        .map_or(window, |frame| frame.x0)
}

fn notice(content: Memo<Option<Notice>>, action: AnyView, corner: AnyView) -> impl IntoView {
    let part = move |pick: fn(Notice) -> String| content.get().map(pick).unwrap_or_default();
    let mark = move || match content.get().map(|notice| notice.tone).unwrap_or_default() {
        Tone::Muted => (Icon::Check, Tone::Muted),
        tone => (Icon::Alert, tone),
    };
    row((
        row((icon(mark),))
            .themed(|style, theme| style.height(theme.typography.line()).flex_shrink(0.0)),
        column((
            paragraph(move || Text::new(part(|notice| notice.message))),
            paragraph(move || Text::new(part(|notice| notice.hint)).small().muted())
                .style(move |style| shown_if(style, !part(|notice| notice.hint).is_empty())),
            action,
        ))
        .style(|style| style.flex_grow(1.0).flex_basis(0)),
        corner.themed(|style, theme| style.margin(-theme.spacing.tiny)),
    ))
    .themed(move |style, theme| {
        shown_if(card(style, theme), content.with(Option::is_some))
            .items_start()
            .padding(theme.spacing.medium)
            .gap(theme.spacing.small)
    })
}
