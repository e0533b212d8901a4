//! The bar at the window's foot: what is out of view, usage, what waits, and the connection.

use floem::IntoView;
use floem::reactive::{SignalGet, SignalWith, create_effect, create_memo};
use floem::style::CursorStyle;
use floem::views::Decorators;
use lumbridge_api::v1::{self, HostState};

use crate::actions::{Action, action_icon};
use crate::app::{App, Link, Status};
use crate::signal::set_if_changed;
use crate::widgets::{Icon, Text, Themed, Tone, icon, label, row, shown_if};

/// In a narrower window, in ems, the bar leaves out what does not need the user.
const ROOMY: f64 = 48.0;

type Item = Option<(Icon, Tone, String)>;

pub fn view(app: App) -> impl IntoView {
    let count = move |test: fn(Status) -> bool| {
        app.summaries.with(|all| all.iter().filter(|summary| test(summary.status)).count())
    };
    let is_live = move || app.link.with(|link| *link == Link::Live);
    let is_roomy = move || app.window_size.get().width >= crate::theme::current().ems(ROOMY);
    let counted = |count: usize, shape, tone, word: &str| -> Item {
        (count > 0).then(|| (shape, tone, format!("{count} {word}").trim().into()))
    };
    let word = move |word| if is_roomy() { word } else { "" };
    let is_zoomed = move || app.layout.get().is_zoomed();
    let hidden = move || if is_zoomed() { (0, 0) } else { app.arrangement.with(|all| all.hidden) };
    row((
        action_icon(app, || Icon::Sidebar, Action::Sidebar, None),
        crate::halt::sign(app),
        item(
            move || is_zoomed().then(|| (Icon::Shrink, Tone::Accent, "Zoomed".into())),
            move || app.perform(Action::Zoom),
        ),
        item(
            move || counted(hidden().0, Icon::Left, Tone::Muted, word("more")),
            move || show_hidden(app, false),
        ),
        item(
            move || counted(hidden().1, Icon::Right, Tone::Muted, word("more")),
            move || show_hidden(app, true),
        ),
        crate::usage::footer(app),
        pointed_at(app),
        item(
            move || {
                app.config_notice.get().map(|notice| (Icon::Alert, notice.tone, "Settings".into()))
            },
            move || app.perform(Action::EditSettings),
        ),
        item(
            move || counted(app.waiting.with(Vec::len), Icon::Alert, Tone::Warning, "waiting"),
            move || app.perform(Action::NextWaiting),
        ),
        item(
            move || {
                let running =
                    counted(count(Status::is_running), Icon::Ring, Tone::Muted, "running");
                running.filter(|_| is_roomy() && is_live())
            },
            move || app.perform(Action::Overview),
        ),
        item(
            move || {
                let is_lost = |host: &&v1::Host| {
                    matches!(host.state(), HostState::Recovering | HostState::Blocked)
                };
                let away = app.lists.hosts.all.with(|all| all.iter().filter(is_lost).count());
                counted(away, Icon::Server, Tone::Warning, "away")
            },
            move || app.perform(Action::Hosts),
        ),
        connection(app, is_roomy),
    ))
    .themed(|style, theme| {
        style
            .height(theme.row_height() + theme.spacing.hairline)
            .flex_shrink(0.0)
            .padding_left(theme.spacing.small + theme.spacing.tiny)
            .padding_right(theme.spacing.medium)
            .gap(theme.spacing.tiny)
            .background(theme.colors.chrome)
            .border_top(theme.spacing.hairline)
            .border_color(theme.colors.border)
    })
}

/// Selects the nearest panel that is out of view on one side.
fn show_hidden(app: App, after: bool) {
    let (layout, arrangement) = (app.layout.get_untracked(), app.arrangement.get_untracked());
    let hidden = layout.panels().filter(|panel| arrangement.frame(panel).is_none());
    let index = if after { arrangement.hidden.0 } else { arrangement.hidden.0.saturating_sub(1) };
    hidden.skip(index).take(1).for_each(|panel| app.show(panel.clone()));
}

fn item(content: impl Fn() -> Item + 'static, click: impl Fn() + 'static) -> impl IntoView {
    let content = create_memo(move |_| content());
    let part = move || content.get().unwrap_or_default();
    row((
        icon(move || (part().0, part().1)),
        label(move || Text::new(part().2).small().tone(part().1)),
    ))
    .on_click_stop(move |_| click())
    .themed(move |style, theme| {
        shown_if(style, content.with(Option::is_some))
            .padding_horiz(theme.spacing.small)
            .padding_vert(theme.spacing.tiny)
            .gap(theme.spacing.tiny * 2.0)
            .border_radius(theme.spacing.radius)
            .cursor(CursorStyle::Pointer)
            .hover(|style| style.background(theme.colors.hover))
    })
}

/// Names the icon or describes the line under the pointer, in the room that the rest leaves.
fn pointed_at(app: App) -> impl IntoView {
    // An icon that goes with its panel never hears the pointer leave.
    create_effect(move |_| {
        app.arrangement.with(|_| ());
        set_if_changed(app.pointed_at, None);
    });
    let describe = move |action: Action| format!("{}   {}", action.title(), app.shortcut(action));
    let text = move || app.pointed_at.get().map(describe).unwrap_or_else(|| app.pointed_text.get());
    row((label(move || Text::new(text()).small().muted()),))
        .themed(|style, theme| style.flex_grow(1.0).flex_basis(0).padding_left(theme.spacing.small))
}

fn connection(app: App, is_roomy: impl Fn() -> bool + 'static) -> impl IntoView {
    row((
        icon(move || match app.link.get() {
            Link::Live => (Icon::Check, Tone::Success),
            Link::Connecting => (Icon::Dashes, Tone::Muted),
            Link::Silent { .. } | Link::Reconnecting { .. } => (Icon::Dashes, Tone::Warning),
            Link::Stopped { .. } => (Icon::Stop, Tone::Warning),
            Link::Failed { .. } => (Icon::Failure, Tone::Danger),
        }),
        label(move || Text::new(app.link.with(Link::word)).small().muted())
            .style(move |style| shown_if(style, is_roomy() || app.link.get() != Link::Live)),
    ))
    .themed(|style, theme| {
        style.flex_shrink(0.0).padding_left(theme.spacing.small).gap(theme.spacing.tiny * 2.0)
    })
}
