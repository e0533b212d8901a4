//! The one notice in view, clear of prompts. It floats, so that no terminal is resized.
//!
//! It is a card at the upper right, or in a small window a strip over the panel's upper band.

use std::time::Duration;

use floem::IntoView;
use floem::action::exec_after;
use floem::reactive::{
    RwSignal, SignalGet, SignalUpdate, SignalWith, Trigger, create_effect, create_memo,
};
use floem::views::Decorators;

use crate::actions::Action;
use crate::app::{App, Link, Notice, age};
use crate::panel::band_height;
use crate::signal::set_if_changed;
use crate::theme;
use crate::widgets::{
    ButtonKind, Icon, Text, Themed, Tone, button, card, column, icon, icon_button, label,
    paragraph, row, shown_if,
};

/// In ems.
const WIDTH: f64 = 28.0;
/// In a window that is narrower or shorter than this, in ems, a card would hide much of the work.
const ROOMY: (f64, f64) = (52.0, 32.0);

/// In the order in which they come first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Subject {
    #[default]
    Passing,
    Link,
    Config,
    Lost,
}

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
        Link::Silent { .. } => Notice {
            hint: format!("If it stays so, end lumbridge-runtime with kill -9. {running}"),
            ..away("The runtime is not answering")
        },
        _ => away("Reconnecting to the runtime…"),
    })
}

/// A single one has the button on its own panel.
pub fn lost_notice(count: usize, dismissed: usize) -> Option<Notice> {
    (count > dismissed.max(1)).then(|| Notice {
        message: format!("{count} sessions were lost, as by a reboot"),
        hint: "Agents, shells and scripts can start again. No prompt runs twice.".into(),
        tone: Tone::Warning,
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
    let (clock, dismissed) = (age_clock(app), RwSignal::new(None));
    let (lost, lost_when_dismissed) = (create_memo(move |_| app.lost().count()), RwSignal::new(0));
    // So that a later, smaller loss is told of too.
    create_effect(move |_| {
        set_if_changed(lost_when_dismissed, lost.get().min(lost_when_dismissed.get_untracked()));
    });
    let shown = create_memo(move |_| {
        clock.track();
        let config = app.config_notice.get().filter(|one| dismissed.get().as_ref() != Some(one));
        (app.notice.get().map(|notice| (Subject::Passing, notice)))
            .or(link_notice(app).map(|notice| (Subject::Link, notice)))
            .or(config.map(|notice| (Subject::Config, notice)))
            .or(lost_notice(lost.get(), lost_when_dismissed.get()).map(|it| (Subject::Lost, it)))
    });
    let subject = create_memo(move |_| shown.get().map(|shown| shown.0).unwrap_or_default());
    let is_small = create_memo(move |_| {
        let (window, theme) = (app.window_size.get(), theme::current());
        window.width < theme.ems(ROOMY.0) || window.height < theme.ems(ROOMY.1)
    });
    let part = move |pick: fn(Notice) -> String| {
        shown.get().map(|shown| pick(shown.1)).unwrap_or_default()
    };
    let message = move || Text::new(part(|notice| notice.message));
    let hint = move || Text::new(part(|notice| notice.hint)).small().muted();
    let has_hint = move || !part(|notice| notice.hint).is_empty();
    // What lasts is kept to two lines there. What passes is worth reading whole.
    let is_cut = move || is_small.get() && subject.get() != Subject::Passing;
    let mark = move || match shown.get().map(|shown| shown.1.tone).unwrap_or_default() {
        Tone::Muted => (Icon::Check, Tone::Muted),
        tone => (Icon::Alert, tone),
    };
    let offers = move |short: bool| {
        let offer =
            move |titles: [&'static str; 2], action, is_apt: fn(Subject, &Link) -> bool| {
                let kind = match action {
                    Action::StartRuntime | Action::ResumeAll => ButtonKind::Primary,
                    _ => ButtonKind::Plain,
                };
                button(titles[usize::from(short)], String::new, kind, move || app.perform(action))
                    .themed(move |style, theme| {
                        shown_if(style, is_apt(subject.get(), &app.link.get()))
                            .margin_top(if short { 0.0 } else { theme.spacing.small })
                    })
            };
        row((
            offer(["Start the runtime", "Start"], Action::StartRuntime, |subject, link| {
                subject == Subject::Link && matches!(link, Link::Stopped { .. })
            }),
            offer(["Try again", "Retry"], Action::StartRuntime, |subject, link| {
                subject == Subject::Link && matches!(link, Link::Failed { .. })
            }),
            offer(["Edit settings", "Edit"], Action::EditSettings, |subject, _| {
                subject == Subject::Config
            }),
            offer(["Resume all", "Resume"], Action::ResumeAll, |subject, _| {
                subject == Subject::Lost
            }),
        ))
        .style(move |style| shown_if(style, is_small.get() == short).flex_shrink(0.0))
    };
    let close = move || match subject.get_untracked() {
        Subject::Config => dismissed.set(app.config_notice.get_untracked()),
        Subject::Lost => lost_when_dismissed.set(lost.get_untracked()),
        _ => app.notice.set(None),
    };
    row((
        row((icon(mark),))
            .themed(|style, theme| style.height(theme.typography.line()).flex_shrink(0.0)),
        column((
            paragraph(message).style(move |style| shown_if(style, !is_cut())),
            paragraph(hint).style(move |style| shown_if(style, has_hint() && !is_cut())),
            label(message).style(move |style| shown_if(style, is_cut())),
            label(hint).style(move |style| shown_if(style, has_hint() && is_cut())),
            offers(false),
        ))
        .style(|style| style.flex_grow(1.0).flex_basis(0)),
        offers(true),
        icon_button(|| Icon::Cross, close).themed(move |style, theme| {
            shown_if(style, subject.get() != Subject::Link).margin(-theme.spacing.tiny)
        }),
    ))
    .themed(move |style, theme| {
        let (margin, window) = (theme.spacing.medium, app.window_size.get().width);
        let band = band_height(app.has_agents.get(), app.row_bounds.get().height(), theme);
        let style = shown_if(style, shown.with(Option::is_some)).absolute();
        let style = style.gap(theme.spacing.small).padding_horiz(margin);
        if is_small.get() {
            return style
                .width(window)
                .min_height(band)
                .padding_vert(theme.spacing.row_padding)
                .background(theme.colors.raised)
                .border_bottom(theme.spacing.hairline)
                .border_color(theme.colors.strong_border);
        }
        let width = theme.ems(WIDTH);
        card(style, theme)
            .items_start()
            .padding_vert(margin)
            .inset_right(window - right_edge(app, width + 2.0 * margin) + margin)
            .inset_top(band + margin)
            .width(width)
    })
}

/// The window's, unless a card there would lie mostly on the selected panel and there is room to its left.
fn right_edge(app: App, needed: f64) -> f64 {
    let (window, row) = (app.window_size.get().width, app.row_bounds.get());
    let selected =
        app.selected.get().and_then(|panel| app.arrangement.with(|all| all.frame(&panel)));
    (selected.map(|frame| frame + row.origin().to_vec2()))
        .filter(|frame| frame.x1 > window - needed / 2.0 && frame.x0 >= needed)
        .map_or(window, |frame| frame.x0)
}
