//! A panel's name, state, step, place and host, with the few buttons that act on it.

use floem::IntoView;
use floem::event::{Event, EventListener};
use floem::reactive::{Memo, SignalGet, SignalWith, create_memo};
use floem::style::{CursorStyle, Style};
use floem::views::{Decorators, empty};
use lumbridge_api::LOCAL_HOST;
use lumbridge_layout::Side;

use super::{BAND_PARTS, Facts};
use crate::actions::{Action, action_icon};
use crate::app::{Link, Status, Summary};
use crate::tasks::{TaskAction, changes_view};
use crate::text::joined;
use crate::theme::{self, Theme, line_height};
use crate::widgets::{Icon, Label, Text, Themed, Tone, column, icon, label, row, shown_if};

/// Narrower than this, in ems, a panel leaves splitting and zooming to its menu.
const ROOMY: f64 = 22.0;

pub(super) fn one_line(theme: &Theme) -> f64 {
    theme.row_height() + theme.spacing.tiny * 2.0
}

/// The shortest panel whose bands keep to their share of it.
pub fn least_height(theme: &Theme) -> f64 {
    one_line(theme) * BAND_PARTS
}

fn height_of(lines: usize, theme: &Theme) -> f64 {
    one_line(theme) + (lines - 1) as f64 * f64::from(line_height(theme.typography.small_size()))
}

/// An agent needs a third line, and then all panels have one, so that their edges line up. Lines go
/// when the band would take more than a fifth of the panel.
fn lines(has_agents: bool, panel_height: f64, theme: &Theme) -> usize {
    let wanted = if has_agents { 3 } else { 2 };
    (2..=wanted).rfind(|&lines| height_of(lines, theme) * BAND_PARTS <= panel_height).unwrap_or(1)
}

pub fn band_height(has_agents: bool, panel_height: f64, theme: &Theme) -> f64 {
    height_of(lines(has_agents, panel_height, theme), theme)
}

pub fn view(facts: Facts, grip: impl Fn() + 'static) -> impl IntoView {
    let Facts { app, is_selected, .. } = facts;
    let lines =
        create_memo(move |_| lines(app.has_agents.get(), facts.size().height, &theme::current()));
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
    let second = second_line(facts, lines).style(move |style| shown_if(style, lines.get() > 1));
    let third = third_line(facts).style(move |style| shown_if(style, lines.get() > 2));
    column((first_line(facts, lines), second, third, selection_line))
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
                .height(height_of(lines.get(), theme))
                .flex_shrink(0.0)
                .justify_center()
                .padding_left(theme.spacing.terminal_padding)
                .padding_right(theme.spacing.small)
                .background(if is_selected.get() { colors.raised } else { colors.chrome })
                .border_bottom(theme.spacing.hairline)
                .border_color(colors.border)
        })
}

fn first_line(facts: Facts, lines: Memo<usize>) -> impl IntoView {
    let Facts { app, summary, is_selected, .. } = facts;
    let is_zoomed = create_memo(move |_| app.layout.get().is_zoomed());
    let is_roomy = move |theme: &Theme| facts.size().width >= theme.ems(ROOMY);
    let target = || Some(summary.get_untracked().panel);
    let zoom = move || if is_zoomed.get() { Icon::Shrink } else { Icon::Expand };
    let beside = move || {
        let Summary { agent, step, .. } = summary.get();
        let harness = agent.map(|agent| app.lists.harness_title(&agent.harness));
        joined(
            [harness.unwrap_or_default(), if lines.get() > 2 { String::new() } else { step }],
            " · ",
        )
    };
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
            mark if app.link.with(|link| *link == Link::Live)
                && summary.with(|one| one.stale_since.is_none()) =>
            {
                mark
            }
            (shape, _) => (shape, Tone::Muted),
        }),
        label(move || match Text::new(summary.get().name).bold() {
            name if is_selected.get() => name,
            name => name.muted(),
        }),
        row((label(move || Text::new(beside()).muted()),))
            .style(|style| style.flex_grow(1.0).flex_basis(0)),
        buttons,
    ))
    .themed(|style, theme| style.gap(theme.spacing.small))
}

/// Its state by word. Whether it still runs cannot be known while the runtime or its host is away.
fn state(Facts { app, summary, .. }: Facts) -> Text {
    let (status, stale_since) = summary.with(|summary| (summary.status, summary.stale_since));
    let text = match status {
        _ if stale_since.is_some() => Text::new(app.lists.stale(stale_since.unwrap_or(0))).muted(),
        _ if app.link.with(|link| *link != Link::Live) => Text::new("Stale").muted(),
        Status::Running => Text::new(status.word()).muted(),
        _ => Text::new(status.word()).tone(status.mark().1),
    };
    text.small()
}

fn detail(text: impl Fn() -> String + 'static) -> Label {
    let text = create_memo(move |_| text());
    label(move || Text::new(text.get()).small().muted())
        .style(move |style| shown_if(style, !text.with(String::is_empty)))
}

/// An agent that has not said how it asks goes by its own settings.
fn approval(Facts { summary, .. }: Facts) -> String {
    summary.with(|summary| match summary.mode() {
        mode if mode.is_empty() && summary.agent.is_some() => "Own approvals".into(),
        mode => mode,
    })
}

fn indented(style: Style, theme: &Theme) -> Style {
    let indent = theme.typography.icon_size() + theme.spacing.small;
    style.gap(theme.spacing.medium).padding_left(indent).padding_right(theme.spacing.small)
}

/// Where it is: its task, branch and changes, or else its folder, and its host.
fn second_line(facts: Facts, lines: Memo<usize>) -> impl Decorators {
    let summary = facts.summary;
    let place = move || {
        summary.with(|summary| match &summary.task {
            Some(task) if summary.name.contains(&task.record.name) => Text::new(task.branch()),
            Some(task) => Text::new(joined([&task.record.name, &task.branch()], " · ")),
            None => Text::new(summary.short_folder()).keep_end(),
        })
    };
    let changes = move || summary.with(|summary| summary.task.as_ref()?.changes());
    let counts = row((changes_view(changes),))
        .on_event_stop(EventListener::PointerDown, |_| {})
        .on_click_stop(move |_| facts.perform(Action::Task(TaskAction::Review)))
        .style(|style| style.flex_shrink(0.0).cursor(CursorStyle::Pointer));
    let host = move || {
        let is_roomy = lines.get() > 2 || facts.size().width >= theme::current().ems(ROOMY);
        Some(summary.get().host).filter(|host| is_roomy || host != LOCAL_HOST).unwrap_or_default()
    };
    row((
        row((label(move || place().small().muted()), counts))
            .themed(|style, theme| style.flex_grow(1.0).flex_basis(0).gap(theme.spacing.small)),
        detail(move || if lines.get() == 2 { approval(facts) } else { String::new() }),
        super::modes::view(facts).style(|style| style.max_width_pct(55.0)),
        detail(host).style(|style| style.flex_shrink(0.0)),
        label(move || state(facts))
            .style(move |style| shown_if(style, lines.get() == 2).flex_shrink(0.0)),
    ))
    .themed(indented)
}

/// What it is doing: its state and step, an agent's approval mode, and for how long.
fn third_line(facts: Facts) -> impl Decorators {
    let Facts { app, summary, .. } = facts;
    let mode = move || approval(facts);
    let age = move || {
        let since = summary.with(|summary| summary.agent.as_ref().and(summary.since));
        since.map(|since| app.lists.age(since)).unwrap_or_default()
    };
    row((
        row((
            label(move || state(facts)).style(move |style| {
                // Its name says that it is a review or a plan.
                shown_if(
                    style,
                    summary.with(|one| !matches!(one.status, Status::Review | Status::Plan)),
                )
                .flex_shrink(0.0)
            }),
            detail(move || summary.get().step),
        ))
        .themed(|style, theme| style.flex_grow(1.0).flex_basis(0).gap(theme.spacing.small)),
        detail(mode).style(|style| style.max_width_pct(30.0)),
        detail(age).style(|style| style.flex_shrink(0.0)),
    ))
    .themed(indented)
}
