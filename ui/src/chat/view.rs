//! Draws a chat panel: the transcript, the plan, and a foot with the mode, the model and the usage.

use floem::IntoView;
use floem::event::EventListener;
use floem::reactive::{Memo, RwSignal, SignalGet, SignalUpdate, SignalWith, create_memo};
use floem::style::{CursorStyle, Style};
use floem::views::{Decorators, Stack, stack};
use lumbridge_api::v1::{self, AgentProgress};

use super::entries::Fold;
use super::{AgentSetting, Chat, ChatAction, standing};
use crate::actions::Action;
use crate::theme::Theme;
use crate::widgets::{
    Icon, Text, Themed, Tone, card, column, icon, label, list, paragraph, row, shown_if, spacer,
};

/// An open plan takes at most one part in this many of the panel's height.
const PLAN_PARTS: f64 = 3.0;
/// In ems.
const NOTE_WIDTH: f64 = 26.0;

pub fn view(chat: &Chat) -> impl IntoView + use<> {
    let (linked, stale) = (chat.clone(), chat.clone());
    let sheet = chat.0.sheet.view(move |link| linked.follow_link(link), move || stale.is_stale());
    let (target, latest) = chips(chat);
    let transcript = stack((sheet, note(chat), target, latest))
        .style(|style| style.width_full().flex_grow(1.0).flex_basis(0).min_width(0).min_height(0));
    let height = RwSignal::new(0.0);
    column((transcript, plan(chat, height), foot(chat)))
        .on_resize(move |area| height.set(area.height()))
        .style(|style| style.size_full().flex_grow(1.0))
}

/// Something of the agent's that a view depends on.
fn about<T: Default + PartialEq + 'static>(
    chat: &Chat,
    fact: impl Fn(&v1::Conversation) -> T + 'static,
) -> Memo<T> {
    let agent = chat.0.agent;
    create_memo(move |_| agent.try_get().flatten().map(|agent| fact(&agent)).unwrap_or_default())
}

fn performer(chat: &Chat, action: ChatAction) -> impl Fn(&floem::event::Event) + use<> {
    let (app, panel) = (chat.0.app, chat.0.panel.clone());
    move |_| app.perform_on(Action::InChat(action), Some(panel.clone()))
}

fn clickable(style: Style, theme: &Theme) -> Style {
    style.cursor(CursorStyle::Pointer).hover(|style| style.background(theme.colors.hover))
}

fn note(chat: &Chat) -> impl IntoView + use<> {
    let chat = chat.clone();
    let shown = create_memo(move |_| chat.note());
    let note = move || shown.get().unwrap_or_default();
    let words = column((
        icon(move || note().mark),
        paragraph(move || Text::new(note().title).large()),
        paragraph(move || Text::new(note().detail).muted()),
    ))
    .themed(|style, theme| {
        style.width(theme.ems(NOTE_WIDTH)).max_width_full().gap(theme.spacing.small)
    });
    row((words,)).pointer_events(|| false).themed(move |style, theme| {
        shown_if(style, shown.get().is_some())
            .absolute()
            .size_full()
            .background(theme.colors.surface)
            .justify_center()
            .padding(theme.spacing.large)
    })
}

/// Where a link under the pointer leads, and the way back to the end.
fn chips(chat: &Chat) -> (Stack, Stack) {
    let (sheet, hovered) = (chat.0.sheet.clone(), chat.0.sheet.hovered_link);
    let link = move || hovered.try_get().flatten().filter(|link| Fold::from_link(link).is_none());
    let chip = |style, theme: &Theme| {
        let spacing = theme.spacing;
        card(style, theme)
            .absolute()
            .inset_bottom(spacing.medium)
            .padding_horiz(spacing.medium)
            .padding_vert(spacing.row_padding)
    };
    let target = row((label(move || Text::new(link().unwrap_or_default()).tone(Tone::Accent)),))
        .pointer_events(|| false)
        .themed(move |style, theme| {
            shown_if(chip(style, theme), link().is_some())
                .inset_left(theme.spacing.large)
                .max_width_pct(70.0)
        });
    let scrolled = sheet.clone();
    let is_away = create_memo(move |_| scrolled.look(|reader| reader.has_left_end()));
    let latest = row((icon(|| (Icon::Down, Tone::Muted)), label(|| Text::new("Latest").small())))
        .on_event_stop(EventListener::PointerDown, move |_| sheet.scroll_to_end())
        .themed(move |style, theme| {
            let style = clickable(shown_if(chip(style, theme), is_away.get()), theme);
            style.inset_right(theme.spacing.large).gap(theme.spacing.tiny)
        });
    (target, latest)
}

fn plan(chat: &Chat, panel_height: RwSignal<f64>) -> impl IntoView + use<> {
    let (items, is_open) = (about(chat, |agent| agent.plan.clone()), chat.0.plan_is_open);
    let is_open = move || is_open.try_get() == Some(true);
    let progress = create_memo(move |_| items.with(|items| standing::progress(items)));
    let padded = |style: Style, theme: &Theme| {
        style.padding_horiz(theme.spacing.terminal_padding).gap(theme.spacing.small)
    };
    let head = row((
        icon(move || (if is_open() { Icon::Down } else { Icon::Right }, Tone::Muted)),
        label(|| Text::new("Plan").small().bold()).style(|style| style.flex_shrink(0.0)),
        row((label(move || {
            Text::new(if is_open() { String::new() } else { progress.get().1 }).small().muted()
        }),))
        .style(|style| style.flex_grow(1.0).flex_basis(0)),
        label(move || Text::new(progress.get().0).small().muted())
            .style(|style| style.flex_shrink(0.0)),
    ))
    .on_click_stop(performer(chat, ChatAction::Plan))
    .themed(move |style, theme| clickable(padded(style, theme), theme).height(theme.row_height()));
    let current = move || {
        items.with(|items| items.iter().position(|it| it.progress() == AgentProgress::Running))
    };
    let rows = list(items, current, move |item| {
        let look = move || match item.get().1.progress() {
            AgentProgress::Completed => ((Icon::Check, Tone::Success), Tone::Muted),
            AgentProgress::Running => ((Icon::Dot, Tone::Accent), Tone::Plain),
            AgentProgress::Failed => ((Icon::Failure, Tone::Danger), Tone::Plain),
            AgentProgress::Pending => ((Icon::Ring, Tone::Muted), Tone::Plain),
        };
        row((icon(move || look().0), label(move || Text::new(item.get().1.text).tone(look().1))))
            .themed(padded)
    })
    .themed(move |style, theme| {
        let most = (panel_height.get() / PLAN_PARTS / theme.row_height()).floor().max(1.0);
        shown_if(style, is_open())
            .height(theme.row_height() * most.min(items.with(Vec::len) as f64))
    });
    column((head, rows)).themed(move |style, theme| {
        shown_if(style, items.with(|items| !items.is_empty()))
            .flex_shrink(0.0)
            .border_top(theme.spacing.hairline)
            .border_color(theme.colors.border)
    })
}

fn foot(chat: &Chat) -> impl IntoView + use<> {
    let usage = about(chat, |agent| agent.usage.as_ref().map(standing::usage).unwrap_or_default());
    let has_settings = about(chat, |agent| {
        AgentSetting::ALL.iter().any(|it| !standing::chosen(it.of(agent)).is_empty())
    });
    row((
        chooser(chat, AgentSetting::Mode),
        chooser(chat, AgentSetting::Model),
        chooser(chat, AgentSetting::Effort),
        spacer(),
        label(move || Text::new(usage.get()).small().muted()),
    ))
    .themed(move |style, theme| {
        shown_if(style, has_settings.get() || !usage.get().is_empty())
            .flex_shrink(0.0)
            .height(theme.row_height() + theme.spacing.tiny * 2.0)
            .gap(theme.spacing.tiny)
            .padding_left(theme.spacing.tiny)
            .padding_right(theme.spacing.terminal_padding)
            .border_top(theme.spacing.hairline)
            .border_color(theme.colors.border)
    })
}

fn chooser(chat: &Chat, setting: AgentSetting) -> Stack {
    let name = about(chat, move |agent| standing::chosen(setting.of(agent)));
    let can_change = about(chat, move |agent| setting.can_change(agent));
    let (app, action) = (chat.0.app, ChatAction::Choose(setting));
    row((
        label(move || Text::new(name.get()).small().muted()),
        icon(move || (if can_change.get() { Icon::Down } else { Icon::Blank }, Tone::Muted)),
    ))
    .on_click_stop(performer(chat, action))
    .on_event_cont(EventListener::PointerEnter, move |_| {
        app.pointed_at.set(Some(Action::InChat(action)))
    })
    .on_event_cont(EventListener::PointerLeave, move |_| app.pointed_at.set(None))
    .themed(move |style, theme| {
        shown_if(style, !name.get().is_empty())
            .apply_if(can_change.get(), |style| clickable(style, theme))
            .gap(theme.spacing.tiny)
            .padding_horiz(theme.spacing.small)
            .padding_vert(theme.spacing.tiny)
            .border_radius(theme.spacing.radius)
    })
}
