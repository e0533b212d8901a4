//! Under the changes: what just happened, the pull request, the next steps, and the fields.

use floem::event::EventListener;
use floem::kurbo::Size;
use floem::reactive::{Memo, RwSignal, SignalGet, SignalUpdate, SignalWith, create_memo};
use floem::style::{CursorStyle, FlexWrap, Style};
use floem::views::{Decorators, h_stack_from_iter, v_stack_from_iter};
use floem::{AnyView, IntoView};
use lumbridge_api::v1;

use super::composer::Subject;
use super::controls::{STEPS, check_mark, when};
use super::document::name_and_folder;
use super::{Review, ReviewAction};
use crate::actions::Action;
use crate::theme::{self, Theme};
use crate::widgets::{
    ButtonKind, Icon, Text, TextField, Themed, Tone, button, column, icon, icon_button, label,
    paragraph, row, shown_if, text_area, titled_button,
};

/// Checks that have not passed are named, up to this many.
const NAMED_CHECKS: usize = 3;
/// A field grows to this many rows, and then scrolls.
const FIELD_ROWS: usize = 6;
/// Shorter than this, in ems, a panel leaves its steps to their keys and the palette.
const SHORT: f64 = 26.0;

fn is_short(size: RwSignal<Size>) -> bool {
    size.try_get().unwrap_or_default().height < theme::current().ems(SHORT)
}

pub fn view(review: &Review) -> impl IntoView + use<> {
    let (own, size) = (review.clone(), review.size);
    let has_any = create_memo(move |_| {
        own.news().is_some()
            || own.conflicts().is_some()
            || own.field().is_some()
            || own.step(ReviewAction::Commit).is_some()
            || !own.buttons().is_empty() && !is_short(size)
            || own.pull_request_words().is_some()
    });
    column((
        news(review),
        conflicts(review),
        pull_request(review),
        steps(review),
        comment(review),
        commit(review),
    ))
    .themed(move |style, theme| {
        shown_if(style, has_any.get())
            .width_full()
            .flex_shrink(0.0)
            .padding_horiz(theme.spacing.terminal_padding)
            .padding_vert(theme.spacing.small)
            .gap(theme.spacing.small)
            .background(theme.colors.chrome)
            .border_top(theme.spacing.hairline)
            .border_color(theme.colors.border)
    })
}

fn news(review: &Review) -> AnyView {
    let (own, outcome) = (review.clone(), review.outcome);
    let news = create_memo(move |_| own.news());
    let part = move || news.get().unwrap_or_default();
    let mark = move || match part().0 {
        Tone::Muted => (Icon::Ring, Tone::Muted),
        Tone::Success => (Icon::Check, Tone::Success),
        tone => (Icon::Alert, tone),
    };
    row((
        row((icon(mark),))
            .themed(|style, theme| style.height(theme.typography.line()).flex_shrink(0.0)),
        column((
            paragraph(move || Text::new(part().1)),
            paragraph(move || Text::new(part().2).small().muted())
                .style(move |style| shown_if(style, !part().2.is_empty())),
        ))
        .style(|style| style.flex_grow(1.0).flex_basis(0)),
        icon_button(|| Icon::Cross, move || outcome.set(None)).themed(move |style, theme| {
            shown_if(style, matches!(part().0, Tone::Success | Tone::Danger))
                .margin(-theme.spacing.tiny)
        }),
    ))
    .themed(move |style, theme| {
        shown_if(style, news.with(Option::is_some)).items_start().gap(theme.spacing.small)
    })
    .into_any()
}

fn conflicts(review: &Review) -> AnyView {
    let own = review.clone();
    let words = create_memo(move |_| own.conflicts());
    row((
        row((icon(|| (Icon::Collision, Tone::Warning)),))
            .themed(|style, theme| style.height(theme.typography.line()).flex_shrink(0.0)),
        column((paragraph(move || Text::new(words.get().unwrap_or_default())),))
            .style(|style| style.flex_grow(1.0).flex_basis(0)),
    ))
    .themed(move |style, theme| {
        shown_if(style, words.with(Option::is_some)).items_start().gap(theme.spacing.small)
    })
    .into_any()
}

fn pull_request(review: &Review) -> AnyView {
    let (own, size) = (review.clone(), review.size);
    let seen = create_memo(move |_| own.with(|review| review.pull_request.clone()));
    let get = move || seen.get().unwrap_or_default();
    let worst = move || {
        ["failed", "pending", "passed"]
            .into_iter()
            .find(|state| get().checks_that(state).count() > 0)
    };
    let link = |url: Box<dyn Fn() -> String>| {
        let own = review.clone();
        move |_: &floem::event::Event| own.open_url(&url())
    };
    let head = row((
        icon(move || check_mark(worst().unwrap_or_default())),
        label(move || Text::new(get().words()).tone(Tone::Accent)),
        row((label(move || Text::new(get().tally()).small().muted()),))
            .style(|style| style.flex_grow(1.0).flex_basis(0)),
        label(move || Text::new(when(get().observed_at)).small().muted())
            .style(|style| style.flex_shrink(0.0)),
    ))
    .on_click_stop(link(Box::new(move || get().url)))
    .themed(|style, theme| style.gap(theme.spacing.small).cursor(CursorStyle::Pointer));
    let check = |slot: usize| {
        let check: Memo<Option<v1::PullRequestCheck>> = create_memo(move |_| {
            let seen = get();
            seen.checks_that("failed").chain(seen.checks_that("pending")).nth(slot).cloned()
        });
        let get = move || check.get().unwrap_or_default();
        row((
            icon(move || check_mark(&get().state)),
            label(move || Text::new(get().name).small().muted()),
        ))
        .on_click_stop(link(Box::new(move || get().url)))
        .themed(move |style, theme| {
            let indent = theme.typography.icon_size() + theme.spacing.small;
            shown_if(style, check.with(Option::is_some) && !is_short(size))
                .padding_left(indent)
                .gap(theme.spacing.small)
                .cursor(CursorStyle::Pointer)
        })
    };
    column((head, v_stack_from_iter((0..NAMED_CHECKS).map(check))))
        .style(move |style| shown_if(style, seen.with(Option::is_some)))
        .into_any()
}

fn title_of(review: &Review, action: ReviewAction) -> Memo<Option<String>> {
    let own = review.clone();
    create_memo(move |_| own.step(action))
}

fn steps(review: &Review) -> AnyView {
    let (titles, size) = (STEPS.map(|action| title_of(review, action)), review.size);
    let step = |(action, title): (ReviewAction, Memo<Option<String>>)| {
        let (own, wide) = (review.clone(), review.clone());
        let key = move || {
            if wide.is_wide() { wide.app.shortcut(Action::InReview(action)) } else { String::new() }
        };
        titled_button(
            move || title.get().unwrap_or_default(),
            key,
            ButtonKind::Plain,
            move || own.perform(action),
        )
        .style(move |style| shown_if(style, title.with(Option::is_some)))
    };
    h_stack_from_iter(STEPS.into_iter().zip(titles).map(step))
        .themed(move |style, theme| {
            let has_any = titles.iter().any(|title| title.with(Option::is_some));
            shown_if(style, has_any && !is_short(size))
                .flex_wrap(FlexWrap::Wrap)
                .gap(theme.spacing.small)
        })
        .into_any()
}

fn boxed(
    size: RwSignal<Size>,
    field: TextField,
    hint: impl Fn() -> String + 'static,
    is_active: impl Fn() -> bool + 'static,
) -> floem::views::Stack {
    row((text_area(field, hint, move || if is_short(size) { 2 } else { FIELD_ROWS }),)).themed(
        move |style: Style, theme: &Theme| {
            style
                .flex_grow(1.0)
                .flex_basis(0)
                .padding_horiz(theme.spacing.small)
                .padding_vert(theme.spacing.row_padding - theme.spacing.hairline)
                .background(theme.colors.surface)
                .border(theme.spacing.hairline)
                .border_color(if is_active() { theme.colors.accent } else { theme.colors.border })
                .border_radius(theme.spacing.radius)
        },
    )
}

fn comment(review: &Review) -> AnyView {
    let (composer, own) = (review.composer, review.clone());
    let subject = move || composer.subject.try_get().flatten();
    let heading = move || match subject() {
        Some(Subject::Line(place)) => {
            let side = if place.on_old_side { "removed line" } else { "line" };
            format!("Comment on {side} {} of {}", place.line, name_and_folder(&place.path).0)
        }
        _ => "Edit the comment".into(),
    };
    column((
        label(move || Text::new(heading()).small().muted()),
        row((
            boxed(review.size, composer.comment, || "What should change?".into(), || true),
            button("Save", || "Enter".into(), ButtonKind::Primary, move || own.submit()),
        ))
        .themed(|style, theme| style.items_end().gap(theme.spacing.small)),
    ))
    .themed(move |style, theme| shown_if(style, subject().is_some()).gap(theme.spacing.tiny))
    .into_any()
}

fn commit(review: &Review) -> AnyView {
    let (composer, app, own) = (review.composer, review.app, review.clone());
    let title = title_of(review, ReviewAction::Commit);
    let is_active = move || composer.is_in_message.try_get().unwrap_or_default();
    let key = app.shortcut(Action::InReview(ReviewAction::Commit));
    row((
        boxed(review.size, composer.message, move || format!("Commit message ({key})"), is_active)
            .on_event_cont(EventListener::PointerDown, move |_| composer.turn_to(true, None)),
        titled_button(
            move || title.get().unwrap_or("Commit".into()),
            String::new,
            ButtonKind::Primary,
            move || own.submit(),
        ),
    ))
    .themed(move |style, theme| {
        let is_commenting = composer.subject.try_get().flatten().is_some();
        shown_if(style, !is_commenting && (title.with(Option::is_some) || is_active()))
            .items_end()
            .gap(theme.spacing.small)
    })
    .into_any()
}
