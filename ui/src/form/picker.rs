//! A line of text above a list of where it can go next, as when browsing folders.

use floem::IntoView;
use floem::event::{Event, EventListener};
use floem::reactive::{
    Memo, RwSignal, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo,
};
use floem::style::CursorStyle;
use floem::views::{Decorators, v_stack_from_iter};

use super::Typing;
use crate::signal::set_if_changed;
use crate::widgets::{Icon, Text, Themed, Tone, column, icon, label, row, shown_if};

const ROWS: usize = 7;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    pub mark: (Icon, Tone),
    pub title: String,
    pub note: &'static str,
    /// What the line holds once this step is taken.
    pub text: String,
}

/// Down and Up go through the steps, and Enter or a click takes one.
#[derive(Clone, Copy)]
pub struct Picker {
    pub typing: Typing,
    pub steps: Memo<Vec<Step>>,
    pub cursor: RwSignal<Option<usize>>,
    /// The first step in view.
    first: RwSignal<usize>,
}

impl Picker {
    pub fn new(typing: Typing, steps: impl Fn() -> Vec<Step> + 'static) -> Self {
        let steps = create_memo(move |_| steps());
        let (cursor, first) = (RwSignal::new(None), RwSignal::new(0));
        create_effect(move |_| {
            steps.with(|_| ());
            set_if_changed(cursor, None);
            set_if_changed(first, 0);
        });
        Self { typing, steps, cursor, first }
    }

    /// Returns whether there was such a step.
    pub fn take(&self, index: Option<usize>) -> bool {
        let step = self.steps.with_untracked(|all| all.get(index?).cloned());
        self.cursor.set(None);
        step.map(|step| self.typing.field.set_text(&step.text)).is_some()
    }

    /// Returns whether the key was used. Past either end it goes to another field.
    pub(super) fn step(&self, by: isize) -> bool {
        let (from, count) = (self.cursor.get_untracked(), self.steps.with_untracked(Vec::len));
        let to = from.map_or((by > 0).then_some(0), |from| from.checked_add_signed(by));
        let to = to.filter(|&to| to < count);
        self.cursor.set(to);
        if let Some(to) = to {
            self.first.update(|first| *first = (*first).clamp((to + 1).saturating_sub(ROWS), to));
        }
        to.is_some() || from.is_some() && by < 0
    }

    fn last_first(&self) -> usize {
        self.steps.with(Vec::len).saturating_sub(ROWS)
    }
}

/// Always as tall, so that the form does not jump as folders are entered.
pub(super) fn steps(picker: Picker) -> impl IntoView {
    let slot = move |slot: usize| {
        let index = move || picker.first.get() + slot;
        let step = create_memo(move |_| picker.steps.with(|all| all.get(index()).cloned()));
        let shown = move || step.get().unwrap_or_default();
        row((
            icon(move || shown().mark),
            row((label(move || Text::new(shown().title)),))
                .style(|style| style.flex_grow(1.0).flex_basis(0)),
            label(move || Text::new(shown().note).small().muted()),
        ))
        .on_click_stop(move |_| _ = picker.take(Some(index())))
        .themed(move |style, theme| {
            shown_if(style, step.with(Option::is_some))
                .height(theme.row_height())
                .padding_horiz(theme.spacing.small + theme.spacing.hairline)
                .gap(theme.spacing.small)
                .border_radius(theme.spacing.radius)
                .cursor(CursorStyle::Pointer)
                .hover(|style| style.background(theme.colors.hover))
                .apply_if(picker.cursor.get() == Some(index()), |style| {
                    style.background(theme.colors.selected)
                })
        })
    };
    let rows =
        v_stack_from_iter((0..ROWS).map(slot)).style(|style| style.width_full().min_width(0));
    let more = label(move || match picker.last_first().saturating_sub(picker.first.get()) {
        0 => Text::default(),
        below => Text::new(format!("{below} more below")).small().muted(),
    })
    .themed(|style, theme| style.margin_left(theme.spacing.small));
    column((rows, more))
        .on_event_stop(EventListener::PointerWheel, move |event| {
            if let Event::PointerWheel(wheel) = event {
                let to = picker.first.get().saturating_add_signed(wheel.delta.y.signum() as isize);
                set_if_changed(picker.first, to.min(picker.last_first()));
            }
        })
        .themed(|style, theme| {
            style.height(theme.row_height() * ROWS as f64 + theme.typography.line())
        })
}
