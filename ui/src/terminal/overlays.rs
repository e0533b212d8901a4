//! What floats over a terminal's cells: the find bar, notices, and the offer to take the input.

use std::time::Duration;

use floem::IntoView;
use floem::action::exec_after;
use floem::reactive::{RwSignal, SignalGet, SignalUpdate};
use floem::style::{CursorStyle, FlexWrap, Style};
use floem::views::{Decorators, stack};
use lumbridge_client::attachment::Link;
use lumbridge_core::ProblemKind;

use super::Terminal;
use super::find::Outcome;
use super::grid::grid;
use super::state::Status;
use crate::surface_action::SurfaceAction;
use crate::theme::Theme;
use crate::widgets::{
    ButtonKind, Icon, Text, Themed, Tone, button, card, column, icon, icon_button, label,
    paragraph, row, shown_if, text_field,
};

pub const HELD_ELSEWHERE: &str = "Another viewer holds the input";

/// A screen nearly always comes sooner, and the word would only flicker.
const LOADING_SHOWN_AFTER: Duration = Duration::from_millis(500);

/// In multiples of the interface's text size.
const FIND_BAR_WIDTH: f64 = 29.0;

pub fn view(terminal: &Terminal) -> impl IntoView + use<> {
    stack((grid(terminal), find_bar(terminal), foot(terminal)))
        .style(|style| style.size_full().flex_grow(1.0).min_width(0).min_height(0))
}

fn floating(style: Style, theme: &Theme) -> Style {
    card(style, theme)
        .max_width_full()
        .gap(theme.spacing.small)
        .padding_horiz(theme.spacing.medium)
        .padding_vert(theme.spacing.row_padding)
        .cursor(CursorStyle::Default)
}

/// A closure over the terminal's status, for a label or a style.
fn reading<T>(terminal: &Terminal, read: fn(Status) -> T) -> impl Fn() -> T + Clone + use<T> {
    let terminal = terminal.clone();
    move || read(terminal.status())
}

fn doing(terminal: &Terminal, act: fn(&Terminal)) -> impl Fn() + use<> {
    let terminal = terminal.clone();
    move || act(&terminal)
}

fn find_bar(terminal: &Terminal) -> impl IntoView + use<> {
    let find = reading(terminal, |status| status.find);
    let is_regex = reading(terminal, |status| status.find.is_some_and(|find| find.is_regex));
    let outcome = reading(terminal, |status| {
        let Some(find) = status.find else { return Text::default() };
        match (find.outcome.complaint(), find.count) {
            (Some(complaint), _) => Text::new(complaint).small().tone(Tone::Danger),
            (None, Some(count)) => Text::new(count.to_string()).small().muted(),
            _ if find.outcome == Outcome::Searching => Text::new("…").small().muted(),
            _ => Text::default(),
        }
    });
    let (pressed, toggle) = (is_regex.clone(), doing(terminal, Terminal::toggle_regex));
    let tone = move || if is_regex() { Tone::Accent } else { Tone::Muted };
    let regex = row((label(move || Text::new(".*").bold().tone(tone())),))
        .on_click_stop(move |_| toggle())
        .themed(move |style, theme| {
            style
                .flex_shrink(0.0)
                .padding_horiz(theme.spacing.small)
                .border_radius(theme.spacing.radius)
                .cursor(CursorStyle::Pointer)
                .apply_if(pressed(), |style| style.background(theme.colors.selected))
        });
    let bar = row((
        icon(|| (Icon::Search, Tone::Muted)),
        text_field(terminal.0.query, || "Find in history".to_owned()),
        label(outcome).style(|style| style.flex_shrink(0.0)),
        regex,
        icon_button(|| Icon::Up, doing(terminal, |terminal| terminal.step_find(true))),
        icon_button(|| Icon::Down, doing(terminal, |terminal| terminal.step_find(false))),
        icon_button(|| Icon::Cross, doing(terminal, Terminal::close_find)),
    ))
    .themed(|style, theme| floating(style, theme).width_full().padding_right(theme.spacing.small));
    let is_at_foot = reading(terminal, |status| status.match_is_high);
    row((bar,)).themed(move |style, theme| {
        let gap = theme.spacing.small;
        let style = if is_at_foot() { style.inset_bottom(gap) } else { style.inset_top(gap) };
        shown_if(style, find().is_some())
            .absolute()
            .inset_right(0)
            .padding_horiz(theme.spacing.large)
            .width(
                FIND_BAR_WIDTH * f64::from(theme.typography.interface_size)
                    + 2.0 * theme.spacing.large,
            )
            .max_width_full()
    })
}

/// What has just happened comes before what is merely so.
fn message(status: Status) -> Option<(String, Tone)> {
    let state = match status.link {
        Link::Closed(problem) => Some((problem.message, Tone::Danger)),
        Link::Away(why) if !status.has_screen && why.kind == ProblemKind::HostAway => {
            Some(("It will show when its host is back".into(), Tone::Muted))
        }
        Link::Away(_) if !status.has_screen => {
            Some(("It will show when the runtime is back".into(), Tone::Muted))
        }
        Link::Connecting | Link::Live | Link::Away(_) => None,
    };
    let tone = |failed| if failed { Tone::Warning } else { Tone::Plain };
    let notice = status.notice.map(|notice| (notice.text, tone(notice.is_failure)));
    notice.or(status.hovered_link.map(|link| (link, Tone::Accent))).or(state)
}

fn foot(terminal: &Terminal) -> impl IntoView + use<> {
    let (is_slow, shown) = (RwSignal::new(false), terminal.clone());
    exec_after(LOADING_SHOWN_AFTER, move |_| _ = is_slow.try_update(|is_slow| *is_slow = true));
    let told = move || {
        let status = shown.status();
        let is_loading = !status.has_screen && is_slow.try_get().unwrap_or_default();
        message(status).or(is_loading.then(|| ("Loading…".into(), Tone::Muted)))
    };
    let text = told.clone();
    let notice = row((label(move || {
        let (text, tone) = text().unwrap_or_default();
        Text::new(text).tone(tone)
    }),))
    .themed(move |style, theme| shown_if(floating(style, theme), told().is_some()));

    let held_elsewhere = reading(terminal, |status| status.held_elsewhere);
    let take = doing(terminal, |terminal| terminal.perform(SurfaceAction::TakeOver));
    let take_over = row((
        paragraph(|| Text::new(HELD_ELSEWHERE)),
        button("Take over", String::new, ButtonKind::Primary, take),
    ))
    .themed(move |style, theme| {
        shown_if(floating(style, theme), held_elsewhere())
            .flex_wrap(FlexWrap::Wrap)
            .justify_center()
            .padding_right(theme.spacing.row_padding)
    });

    let has_output_below =
        reading(terminal, |status| status.has_output_below && status.find.is_none());
    let follow = doing(terminal, |terminal| terminal.perform(SurfaceAction::ScrollToBottom));
    let new_output = row((icon(|| (Icon::Down, Tone::Accent)), label(|| Text::new("New output"))))
        .on_click_stop(move |_| follow())
        .themed(move |style, theme| {
            shown_if(floating(style, theme), has_output_below()).cursor(CursorStyle::Pointer)
        });

    // It lets the pointer through unless there is something to press.
    let pressable = reading(terminal, |status| {
        status.held_elsewhere || status.has_output_below && status.find.is_none()
    });
    column((notice, new_output, take_over)).pointer_events(pressable).themed(|style, theme| {
        style
            .absolute()
            .inset_bottom(theme.spacing.medium)
            .inset_left(theme.spacing.medium)
            .inset_right(theme.spacing.large)
            .items_center()
            .gap(theme.spacing.small)
    })
}
