//! Each account's most pressing figure, in the status bar.

use floem::IntoView;
use floem::reactive::{SignalGet, SignalWith, create_memo};
use floem::style::CursorStyle;
use floem::views::{Decorators, dyn_container, h_stack_from_iter};
use lumbridge_usage::report::{Account, Clock};

use super::tone_of;
use crate::app::App;
use crate::theme;
use crate::widgets::{Icon, Text, Themed, Tone, icon, label, row, shown_if};

/// In ems: what the rest of the bar needs, and about what one character of it takes.
const OTHERS: f64 = 26.0;
const CHARACTER: f64 = 0.45;

#[derive(Clone, Default, PartialEq)]
struct Item {
    key: String,
    title: String,
    figure: String,
    /// Set if it needs attention.
    alarm: Option<Tone>,
    /// Nothing is known of it.
    is_blank: bool,
}

impl Item {
    fn of(account: &Account, clock: &Clock, is_brief: bool) -> Self {
        let tones =
            account.windows.iter().map(tone_of).chain(account.limit.as_ref().map(|_| Tone::Danger));
        let alarm =
            tones.filter(|&tone| tone != Tone::Accent).max_by_key(|&tone| tone == Tone::Danger);
        let summary = account.summary(clock);
        let figure =
            if is_brief { summary.split(',').next().unwrap_or_default().into() } else { summary };
        let is_blank = alarm.is_none()
            && account.windows.is_empty()
            && account.totals(clock.start_of_last(None)).tokens.is_none();
        Self { key: super::view::key(account), title: account.title(), figure, alarm, is_blank }
    }
}

/// With less room it drops the resets, then the accounts with no figure, and then those that need
/// no attention, last first.
fn fitting(accounts: &[Account], clock: &Clock, room: f64) -> Vec<Item> {
    let all =
        |is_brief| accounts.iter().map(|it| Item::of(it, clock, is_brief)).collect::<Vec<_>>();
    let fits = |items: &[Item]| {
        items
            .iter()
            .map(|it| (it.title.len() + it.figure.len()) as f64 * CHARACTER + 2.0)
            .sum::<f64>()
            <= room
    };
    let mut items = Some(all(false)).filter(|items| fits(items)).unwrap_or_else(|| all(true));
    while let Some(quiet) = (items.iter().rposition(|it| it.is_blank))
        .or_else(|| items.iter().rposition(|it| it.alarm.is_none()))
        .filter(|_| !fits(&items))
    {
        items.remove(quiet);
    }
    items
}

pub fn footer(app: App) -> impl IntoView {
    let items = create_memo(move |_| {
        let (accounts, clock) = &*app.lists.usage.report.get();
        fitting(accounts, clock, app.window_size.get().width / theme::current().ems(1.0) - OTHERS)
    });
    let one = move |index: usize| {
        let item = move || items.with(|all| all.get(index).cloned().unwrap_or_default());
        row((
            row((icon(move || (Icon::Alert, item().alarm.unwrap_or(Tone::Muted))),))
                .style(move |style| shown_if(style, item().alarm.is_some())),
            label(move || Text::new(item().title).small().muted()),
            label(move || {
                Text::new(item().figure).small().tone(item().alarm.unwrap_or(Tone::Plain))
            }),
        ))
        .on_click_stop(move |_| app.show_usage(&item().key))
        .themed(|style, theme| {
            style
                .padding_horiz(theme.spacing.small)
                .padding_vert(theme.spacing.tiny)
                .gap(theme.spacing.tiny * 2.0)
                .border_radius(theme.spacing.radius)
                .cursor(CursorStyle::Pointer)
                .hover(|style| style.background(theme.colors.hover))
        })
    };
    let count = create_memo(move |_| items.with(Vec::len));
    let all = move |count| {
        h_stack_from_iter((0..count).map(one))
            .themed(|style, theme| style.min_width(0).gap(theme.spacing.small))
    };
    dyn_container(move || count.get(), all).style(|style| style.min_width(0))
}
