//! Draws what the band asks, with its buttons.

use floem::IntoView;
use floem::reactive::{Memo, SignalGet, SignalWith, create_memo};
use floem::style::CursorStyle;
use floem::views::{Decorators, dyn_container, h_stack_from_iter, v_stack_from_iter};
use lumbridge_api::v1::AgentChoiceKind;
use lumbridge_api::v1::answer_waiting_request::Answer;

use super::Composer;
use super::room::Parts;
use super::view::line_of;
use crate::widgets::{
    ButtonKind, Icon, Text, Themed, Tone, button, column, icon, label, row, shown_if, spacer,
};

pub const MOST_DETAIL_LINES: usize = 4;
/// One for each of Alt+1 to 9. `lumbridge answer` reaches any more.
const MOST_BUTTONS: usize = 9;
/// Longer labels give way when the buttons do not fit.
const SHORT_LABEL_CHARS: usize = 10;

pub fn question(composer: Composer, parts: Memo<Parts>, is_selected: Memo<bool>) -> impl IntoView {
    let is_asked = create_memo(move |_| composer.ask.with(Option::is_some));
    let ask = create_memo(move |_| composer.ask.get().unwrap_or_default());
    let more = move || match ask.with(|ask| (ask.more, ask.lines().len() > parts.get().detail)) {
        (more @ 1.., _) => format!("{more} more waiting"),
        (_, true) if is_selected.get() => "More  Alt+0".to_owned(),
        (_, true) => "More".to_owned(),
        _ => String::new(),
    };
    let title = row((
        icon(move || (ask.get().icon, Tone::Warning)),
        label(move || Text::new(ask.get().title).bold()),
        spacer(),
        label(move || Text::new(more()).small().muted()).style(|style| style.flex_shrink(0.0)),
    ))
    .themed(|style, theme| {
        line_of(style, theme, true).height(theme.row_height() - theme.spacing.small)
    });
    let detail = move |slot: usize| {
        let text = move || {
            ask.with(|ask| {
                let line = ask.lines().get(slot).copied().unwrap_or_default();
                if ask.icon == Icon::Alert {
                    Text::new(line).mono()
                } else {
                    Text::new(line).small()
                }
            })
        };
        row((label(move || text().muted()),)).themed(move |style, theme| {
            shown_if(style, slot < parts.get().detail).height(theme.typography.line())
        })
    };
    let words = column((title, v_stack_from_iter((0..MOST_DETAIL_LINES).map(detail))))
        .on_click_stop(move |_| composer.show_whole(&ask.get_untracked()))
        .style(|style| style.cursor(CursorStyle::Pointer));
    // Made afresh for each question, so that a click that began on one cannot answer the next.
    let buttons = dyn_container(
        move || ask.get(),
        move |ask| {
            let choices = ask.choices.clone().into_iter().enumerate().take(MOST_BUTTONS);
            h_stack_from_iter(choices.map(|(index, choice)| {
                let key = move || {
                    if is_selected.get() { format!("Alt+{}", index + 1) } else { String::new() }
                };
                let is_main = choice.kind() == AgentChoiceKind::Allow;
                let kind = if is_main { ButtonKind::Primary } else { ButtonKind::Plain };
                let gives_way =
                    choice.label.chars().count() > SHORT_LABEL_CHARS || ask.choices.len() > 3;
                let (ask, id) = (ask.clone(), choice.id);
                button(choice.label, key, kind, move || {
                    composer.answer(&ask, Answer::Option(id.clone()))
                })
                .style(move |style| style.apply_if(gives_way, |style| style.flex_shrink(1.0)))
            }))
            .themed(|style, theme| line_of(style, theme, true).min_width(0))
        },
    )
    .themed(move |style, theme| {
        shown_if(style, ask.with(|ask| !ask.choices.is_empty()))
            .width_full()
            .margin_vert(theme.spacing.small / 2.0)
    });
    column((words, buttons)).style(move |style| shown_if(style, is_asked.get()))
}
