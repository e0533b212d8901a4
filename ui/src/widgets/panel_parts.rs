//! What panels that show rows have in common.

use floem::event::EventListener;
use floem::reactive::{SignalGet, SignalWith, create_memo};
use floem::style::CursorStyle;
use floem::views::{Decorators, Stack};

use super::{Text, Themed, Tone, column, label, paragraph, row, sentence, shown_if};

pub fn tab(
    title: impl Fn() -> String + 'static,
    is_chosen: impl Fn() -> bool + 'static,
    choose: impl Fn() + 'static,
) -> Stack {
    let is_chosen = create_memo(move |_| is_chosen());
    row((label(move || {
        Text::new(title()).small().tone(if is_chosen.get() { Tone::Plain } else { Tone::Muted })
    }),))
    .on_event_cont(EventListener::PointerDown, move |_| choose())
    .themed(move |style, theme| {
        let style = style
            .height(theme.typography.line() + theme.spacing.tiny * 2.0)
            .padding_horiz(theme.spacing.terminal_padding)
            .border_radius(theme.spacing.radius)
            .cursor(CursorStyle::Pointer);
        match is_chosen.get() {
            true => style.background(theme.colors.selected),
            false => style.hover(|style| style.background(theme.colors.hover)),
        }
    })
}

/// Covers the rows while there is a reason why there are none, and something to do about it.
pub fn explanation(words: impl Fn() -> Option<(String, String)> + 'static) -> Stack {
    let words = create_memo(move |_| words());
    let part = move || words.get().unwrap_or_default();
    column((
        paragraph(move || Text::new(sentence(&part().0))),
        paragraph(move || Text::new(sentence(&part().1)).small().muted()),
    ))
    .themed(move |style, theme| {
        shown_if(style, words.with(Option::is_some))
            .absolute()
            .size_full()
            .items_center()
            .justify_center()
            .gap(theme.spacing.tiny)
            .padding(theme.spacing.large)
            .background(theme.colors.surface)
    })
}
