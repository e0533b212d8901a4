//! Draws the band. Its rows are made once and then hidden, never removed.

use floem::IntoView;
use floem::event::{Event, EventListener};
use floem::reactive::{Memo, SignalGet, SignalUpdate, SignalWith, create_memo};
use floem::style::{CursorStyle, Style};

use floem::views::{Decorators, dyn_container, empty, h_stack_from_iter, v_stack_from_iter};
use lumbridge_conversation::MAX_ATTACHMENTS;

use super::ask_view::{MOST_DETAIL_LINES, question};
use super::room::{self, Parts, Sizes};
use super::suggest::MOST_SHOWN;
use super::{Composer, standing};
use crate::app::{App, Summary};
use crate::theme::{self, Theme};
use crate::widgets::{
    Icon, Text, Themed, Tone, card, column, icon, icon_button, label, row, shown_if, spacer,
    text_area,
};

const MOST_QUEUE_ROWS: usize = 4;

/// `height` is the most that it should take.
pub fn view(
    app: App,
    summary: Memo<Summary>,
    height: impl Fn() -> f64 + Copy + 'static,
) -> impl IntoView {
    of_agent(app, summary, move |it| band(it, summary, height))
        .style(|style| style.width_full().flex_shrink(0.0))
}

/// For the foot of the work area. There they resize no terminal and cover no button, and Floem
/// gives no click to a view that is outside its parent.
pub fn suggestions_view(app: App, summary: Memo<Summary>) -> impl IntoView {
    of_agent(app, summary, suggestions).themed(|style, theme| {
        let inset = theme.spacing.terminal_padding;
        style.absolute().inset_bottom(theme.spacing.tiny).inset_left(inset).inset_right(inset)
    })
}

fn of_agent<V: IntoView + 'static>(
    app: App,
    summary: Memo<Summary>,
    view: impl Fn(Composer) -> V + 'static,
) -> impl IntoView {
    let composer = create_memo(move |_| summary.with(|summary| super::composer(app, summary)));
    dyn_container(
        move || composer.get(),
        move |composer| composer.map_or_else(|| empty().into_any(), |it| view(it).into_any()),
    )
}

fn editor_height(theme: &Theme) -> f64 {
    theme.row_height() + theme.spacing.tiny
}

fn band(
    composer: Composer,
    summary: Memo<Summary>,
    height: impl Fn() -> f64 + 'static,
) -> impl IntoView {
    let (app, ask) = (composer.app, composer.ask);
    let is_selected =
        create_memo(move |_| summary.with(|it| app.selected.get().as_ref() == Some(&it.panel)));
    let parts = create_memo(move |_| {
        let (theme, agent, ask) = (theme::current(), composer.agent.get(), ask.get());
        let has_files = !composer.attachments.with(Vec::is_empty) || composer.uploading.get() > 0;
        let is_editing = composer.editing.with(Option::is_some);
        let asked = ask.as_ref().map_or(0, |ask| 1 + usize::from(!ask.choices.is_empty()));
        let wanted = Parts {
            fixed: asked + usize::from(has_files),
            editor: composer.field.rows(),
            standing: usize::from(is_editing || standing(&agent).is_some()),
            detail: ask.map_or(0, |ask| ask.lines().len().min(MOST_DETAIL_LINES)),
            queue: agent.queue.len().min(MOST_QUEUE_ROWS),
        };
        let sizes = Sizes {
            available: height() - 2.0 * theme.spacing.small - theme.spacing.hairline,
            line: theme.typography.line(),
            row: theme.row_height(),
            editor: editor_height(&theme) + theme.spacing.tiny * 2.0,
        };
        let is_called = composer.has_keys.get() && !agent.chat;
        room::share(sizes, wanted, is_called || has_files || !composer.field.is_empty())
    });
    let typing = column((
        standing_row(composer, parts),
        v_stack_from_iter((0..MOST_QUEUE_ROWS).map(|slot| queue_row(composer, parts, slot))),
        attachments(composer),
        editor(composer, parts),
    ))
    .on_event_cont(EventListener::PointerDown, move |_| composer.take_keys());
    column((question(composer, parts, is_selected), typing))
        .on_event_stop(EventListener::DroppedFile, move |event| {
            if let Event::DroppedFile(dropped) = event {
                composer.attach(dropped.path.clone());
            }
        })
        .themed(|style, theme| {
            style
                .width_full()
                .padding_vert(theme.spacing.small)
                .padding_horiz(theme.spacing.terminal_padding)
                .background(theme.colors.chrome)
                .border_top(theme.spacing.hairline)
                .border_color(theme.colors.border)
        })
}

pub(super) fn line_of(style: Style, theme: &Theme, is_shown: bool) -> Style {
    shown_if(style, is_shown)
        .width_full()
        .height(theme.row_height())
        .flex_shrink(0.0)
        .gap(theme.spacing.small)
}

fn standing_row(composer: Composer, parts: Memo<Parts>) -> impl IntoView {
    let said = move || match composer.editing.with(Option::is_some) {
        true => ("Editing a queued prompt".to_owned(), Tone::Accent),
        false => standing(&composer.agent.get()).unwrap_or_default(),
    };
    let keys = move || match (composer.editing.with(Option::is_some), composer.chosen_index()) {
        _ if !composer.has_keys.get() => "",
        (true, _) => "Enter saves · Esc leaves it",
        (_, Some(_)) => "Enter edits · Shift+Up moves · Del withdraws",
        _ if composer.agent.with(|agent| agent.queue.is_empty()) => "",
        _ => "Alt+Up to change",
    };
    row((
        label(move || Text::new(said().0).small().tone(said().1))
            .style(|style| style.flex_shrink(0.0)),
        label(|| Text::new("Go on now").small().tone(Tone::Accent))
            .on_click_stop(move |_| composer.app.unpark(&composer.agent.get_untracked().id))
            .themed(move |style, theme| {
                let is_parked =
                    composer.agent.with(|it| it.limit.is_some() && !it.queue.is_empty());
                let style =
                    shown_if(style, is_parked).flex_shrink(0.0).cursor(CursorStyle::Pointer);
                style.margin_horiz(theme.spacing.small)
            }),
        spacer(),
        label(move || Text::new(keys()).small().muted()),
    ))
    .themed(move |style, theme| line_of(style, theme, parts.get().standing > 0))
}

fn queue_row(composer: Composer, parts: Memo<Parts>, slot: usize) -> impl IntoView {
    let attempt = create_memo(move |_| {
        let rows = parts.get().queue;
        let first = composer.chosen_index().map_or(0, |chosen| (chosen + 1).saturating_sub(rows));
        composer.agent.with(|agent| agent.queue.get(first + slot).cloned()).filter(|_| slot < rows)
    });
    let it = move || attempt.get().unwrap_or_default();
    let is_chosen = move || {
        let edited = composer.editing.with(|editing| editing.as_ref().map(|(id, _)| id.clone()));
        edited.or(composer.chosen.get()) == Some(it().id)
    };
    let is_last = move || it().position as usize == composer.agent.with(|agent| agent.queue.len());
    row((
        label(move || Text::new(it().position.to_string()).small().muted())
            .style(|style| style.flex_shrink(0.0)),
        label(move || Text::new(it().summary)),
        spacer(),
        row((
            icon_button(|| Icon::Up, move || composer.shift(&it(), -1))
                .style(move |style| shown_if(style, it().position > 1)),
            icon_button(|| Icon::Down, move || composer.shift(&it(), 1))
                .style(move |style| shown_if(style, !is_last())),
            icon_button(|| Icon::Pencil, move || composer.edit(&it().id)),
            icon_button(|| Icon::Cross, move || composer.withdraw(&it().id)),
        ))
        .style(|style| style.flex_shrink(0.0)),
    ))
    .on_click_stop(move |_| composer.chosen.set(attempt.get_untracked().map(|attempt| attempt.id)))
    .themed(move |style, theme| {
        line_of(style, theme, attempt.with(Option::is_some))
            .padding_left(theme.spacing.small)
            .border_radius(theme.spacing.radius)
            .apply_if(is_chosen(), |style| style.background(theme.colors.selected))
    })
}

fn attachments(composer: Composer) -> impl IntoView {
    let chip = move |slot: usize| {
        let file = create_memo(move |_| composer.attachments.with(|all| all.get(slot).cloned()));
        row((
            icon(|| (Icon::Document, Tone::Muted)),
            label(move || Text::new(file.get().unwrap_or_default().name).small().keep_end()),
            icon_button(
                || Icon::Cross,
                move || composer.detach(&file.get_untracked().unwrap_or_default()),
            ),
        ))
        .themed(move |style, theme| {
            shown_if(style, file.with(Option::is_some))
                .padding_left(theme.spacing.small)
                .gap(theme.spacing.tiny)
                .background(theme.colors.hover)
                .border_radius(theme.spacing.radius)
        })
    };
    let is_uploading = move || composer.uploading.get() > 0;
    row((
        h_stack_from_iter((0..MAX_ATTACHMENTS).map(chip))
            .themed(|style, theme| style.min_width(0).gap(theme.spacing.small)),
        label(|| Text::new("Attaching…").small().muted())
            .style(move |style| shown_if(style, is_uploading())),
    ))
    .themed(move |style, theme| {
        line_of(style, theme, is_uploading() || !composer.attachments.with(Vec::is_empty))
    })
}

fn editor(composer: Composer, parts: Memo<Parts>) -> impl IntoView {
    let has_text = create_memo(move |_| {
        !composer.field.is_empty() || !composer.attachments.with(Vec::is_empty)
    });
    let can_stop = create_memo(move |_| composer.can_stop());
    let is_alone = create_memo(move |_| parts.with(|it| it.fixed + it.standing + it.queue == 0));
    // One place for both, so that the text does not wrap again as they change.
    let control = row((
        icon_button(|| Icon::Play, move || composer.submit())
            .style(move |style| shown_if(style, has_text.get())),
        icon_button(|| Icon::Stop, move || composer.stop())
            .style(move |style| shown_if(style, can_stop.get() && !has_text.get())),
    ))
    .themed(|style, theme| {
        let side = theme.typography.line() + theme.spacing.tiny * 2.0;
        style.flex_shrink(0.0).size(side, theme.typography.line())
    });
    row((
        text_area(composer.field, move || composer.placeholder(), move || parts.get().editor),
        control,
    ))
    .on_event_cont(EventListener::PointerDown, move |_| {
        crate::signal::set_if_changed(composer.chosen, None)
    })
    .themed(move |style, theme| {
        let inset = (editor_height(theme) - theme.typography.line()) / 2.0 - theme.spacing.hairline;
        let has_keys = composer.has_keys.get();
        shown_if(style, parts.get().editor > 0)
            .items_end()
            .width_full()
            .margin_top(if is_alone.get() { 0.0 } else { theme.spacing.tiny * 2.0 })
            .padding_vert(inset)
            .padding_left(theme.spacing.small)
            .padding_right(theme.spacing.tiny)
            .background(theme.colors.surface)
            .border(theme.spacing.hairline)
            .border_color(if has_keys { theme.colors.accent } else { theme.colors.border })
            .border_radius(theme.spacing.radius)
    })
}

fn suggestions(composer: Composer) -> impl IntoView {
    let suggestions = composer.suggestions;
    let entry = move |slot: usize| {
        let it = create_memo(move |_| suggestions.shown.with(|all| all.get(slot).cloned()));
        row((
            label(move || Text::new(it.get().unwrap_or_default().text).keep_end()),
            row((label(move || Text::new(it.get().unwrap_or_default().detail).small().muted()),))
                .style(|style| style.flex_grow(1.0).flex_basis(0)),
        ))
        .on_event_stop(EventListener::PointerDown, move |_| suggestions.take(slot))
        .themed(move |style, theme| {
            line_of(style, theme, it.with(Option::is_some))
                .padding_horiz(theme.spacing.small)
                .border_radius(theme.spacing.radius)
                .cursor(CursorStyle::Pointer)
                .apply_if(suggestions.current.get() == slot, |style| {
                    style.background(theme.colors.selected)
                })
        })
    };
    v_stack_from_iter((0..MOST_SHOWN).map(entry)).themed(move |style, theme| {
        let is_shown = composer.has_keys.get() && !suggestions.shown.with(Vec::is_empty);
        shown_if(card(style, theme), is_shown).width_full().padding(theme.spacing.tiny)
    })
}
