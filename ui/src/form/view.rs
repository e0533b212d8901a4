//! Draws the form.

use std::rc::Rc;

use floem::event::EventListener;
use floem::reactive::{Memo, SignalGet, SignalWith, create_effect, create_memo};
use floem::style::{CursorStyle, FlexWrap, Style};
use floem::views::{
    Decorators, dyn_container, empty, h_stack_from_iter, scroll, v_stack_from_iter,
};
use floem::{AnyView, IntoView, View};

use super::{Control, Field, Form, Options, Typing, cancel, current};
use crate::app::App;
use crate::theme::{self, Theme};
use crate::widgets::{
    ButtonKind, Icon, Text, Themed, Tone, button, column, explain, icon, label, overlay, paragraph,
    row, shown_if, text_area, text_field,
};

/// In ems.
const WIDTH: f64 = 44.0;
const LABEL_WIDTH: f64 = 6.0;
const MOST_LINES: usize = 8;

pub fn view(app: App) -> impl IntoView {
    let content = dyn_container(current, move |form| match form {
        Some(form) => content(app, form),
        None => empty().into_any(),
    })
    .style(|style| style.min_height(0));
    // A stray click must not throw away what was typed.
    overlay(content, || current().is_some(), || WIDTH, || None, || {})
}

fn content(app: App, form: Rc<Form>) -> AnyView {
    let (title, body) = (form.content.title.clone(), form.content.body.clone());
    let (problem, progress, focus) = (form.problem, form.progress, form.focus);
    let (has_body, dismiss) = (!body.is_empty(), form.content.dismiss);
    let kind = if form.content.dangerous { ButtonKind::Danger } else { ButtonKind::Primary };
    let fields: Vec<_> =
        (0..form.content.fields.len()).map(|index| field(app, &form, index)).collect();
    let ids: Vec<_> = fields.iter().map(View::id).collect();
    let body =
        paragraph(move || Text::new(&body).muted()).style(move |style| shown_if(style, has_body));
    let fields =
        v_stack_from_iter([body.into_any()].into_iter().chain(fields)).themed(|style, theme| {
            style
                .width_full()
                .min_width(0)
                .gap(theme.spacing.medium)
                .padding_right(theme.spacing.medium)
        });
    let fields = scroll(fields)
        .scroll_to_view(move || ids.get(focus.get()).copied())
        .scroll_style(|style| {
            let theme = theme::current();
            style
                .handle_background(theme.colors.scrollbar)
                .handle_thickness(theme.spacing.scrollbar_width)
        })
        // The bar lies in the card's margin.
        .themed(|style, theme| style.min_height(0).margin_right(-theme.spacing.medium));
    let titled = form.clone();
    let verb = create_memo(move |_| (titled.content.accept)());
    let accept = move |verb| {
        let form = form.clone();
        button(verb, || "Enter".into(), kind, move || form.accept())
    };
    column((
        label(move || Text::new(&title).large().bold()),
        fields,
        paragraph(move || {
            Text::new(problem.get().as_ref().map(explain).unwrap_or_default()).tone(Tone::Danger)
        })
        .style(move |style| shown_if(style, problem.with(Option::is_some))),
        row((
            row((label(move || Text::new(progress.get().unwrap_or_default()).muted()),))
                .style(|style| style.flex_grow(1.0).flex_basis(0)),
            button(dismiss, || "Esc".into(), ButtonKind::Plain, cancel)
                .style(move |style| shown_if(style, progress.with(Option::is_none))),
            button("Hide", || "Esc".into(), ButtonKind::Plain, cancel)
                .style(move |style| shown_if(style, progress.with(Option::is_some))),
            dyn_container(move || verb.get(), accept)
                .style(move |style| shown_if(style, progress.with(Option::is_none))),
        ))
        .themed(|style, theme| {
            style.flex_shrink(0.0).gap(theme.spacing.small).padding_top(theme.spacing.tiny)
        }),
    ))
    .themed(|style, theme| {
        style.width_full().padding(theme.spacing.large).gap(theme.spacing.medium)
    })
    .into_any()
}

fn field(app: App, form: &Rc<Form>, index: usize) -> AnyView {
    let Field { label: name, control, is_shown, note } = &form.content.fields[index];
    let (name, is_shown, note, focus) = (*name, is_shown.clone(), note.clone(), form.focus);
    let is_focused = create_memo(move |_| focus.get() == index);
    let note = create_memo(move |_| note());
    let has_label = !matches!(control, Control::Listing(..));
    let is_fact = matches!(control, Control::Fact(_) | Control::Picture(..));
    // A choice takes the keys on release. On the press, the suggestions above it would close, and it
    // would move from under the pointer.
    let is_choice = matches!(control, Control::Options(_) | Control::Buttons(..));
    let form = form.clone();
    let take_keys: Rc<dyn Fn()> = Rc::new(move || form.focus_on(index));
    let control = match control.clone() {
        Control::Line(typing) if typing.field.has_lines() => lines(typing, is_focused).into_any(),
        Control::Line(typing) => line(typing, is_focused).into_any(),
        Control::Options(all) => options(all, is_focused, take_keys.clone()).into_any(),
        Control::Picker(picker) => {
            column((line(picker.typing, is_focused), super::picker::steps(picker)))
                .themed(|style, theme| style.gap(theme.spacing.tiny))
                .into_any()
        }
        Control::Picture(view, _) => view(),
        Control::Fact(lines) => fact(lines).into_any(),
        Control::Buttons(all, press) => {
            let take_keys = take_keys.clone();
            let press = move |id: &str| {
                take_keys();
                press(id);
            };
            buttons(all, Rc::new(press), is_focused).into_any()
        }
        Control::Listing(listing) => super::listing::view(app, listing).into_any(),
    };
    row((
        row((label(move || Text::new(name).muted()),)).themed(move |style, theme| {
            let height = if is_fact { theme.typography.line() } else { control_height(theme) };
            let style = style.width(theme.ems(LABEL_WIDTH)).height(height);
            shown_if(style, has_label).flex_shrink(0.0)
        }),
        column((
            control,
            paragraph(move || note.get().small())
                .style(move |style| shown_if(style, !note.with(Text::is_empty))),
        ))
        .themed(|style, theme| style.flex_grow(1.0).flex_basis(0).gap(theme.spacing.tiny * 2.0)),
    ))
    .on_event_cont(EventListener::PointerDown, move |_| {
        if !is_fact && !is_choice {
            take_keys();
        }
    })
    .style(move |style| shown_if(style, is_shown()).items_start().width_full())
    .into_any()
}

fn fact(lines: Rc<dyn Fn() -> Vec<Text>>) -> impl IntoView {
    let lines = create_memo(move |_| lines());
    let count = create_memo(move |_| lines.with(Vec::len));
    let line = move |index: usize| {
        paragraph(move || lines.with(|all| all.get(index).cloned().unwrap_or_default()))
    };
    let all = move |count| {
        v_stack_from_iter((0..count).map(line)).style(|style| style.width_full().min_width(0))
    };
    dyn_container(move || count.get(), all).style(|style| style.width_full())
}

fn buttons(buttons: Options, press: Rc<dyn Fn(&str)>, is_focused: Memo<bool>) -> impl IntoView {
    let one = move |(index, (id, title)): (usize, (String, String))| {
        let press = press.clone();
        button(title, String::new, ButtonKind::Plain, move || press(&id)).themed(
            move |style, theme| {
                let is_current = is_focused.get() && buttons.cursor.get() == index;
                style.apply_if(is_current, |style| style.border_color(theme.colors.accent))
            },
        )
    };
    let all = move |all: Vec<(String, String)>| {
        h_stack_from_iter(all.into_iter().enumerate().map(&one)).themed(|style, theme| {
            style.width_full().flex_wrap(FlexWrap::Wrap).gap(theme.spacing.tiny * 2.0)
        })
    };
    dyn_container(move || buttons.all.get(), all).style(|style| style.width_full())
}

fn control_height(theme: &Theme) -> f64 {
    theme.row_height() + theme.spacing.tiny * 2.0
}

pub(super) fn boxed(style: Style, theme: &Theme, is_focused: bool) -> Style {
    style
        .min_height(control_height(theme))
        .padding_horiz(theme.spacing.small)
        .background(theme.colors.surface)
        .border(theme.spacing.hairline)
        .border_color(if is_focused { theme.colors.accent } else { theme.colors.strong_border })
        .border_radius(theme.spacing.radius)
}

fn line(typing: Typing, is_focused: Memo<bool>) -> impl IntoView {
    let field = text_field(typing.field, move || typing.placeholder.get_untracked()).into_view();
    let id = field.id();
    create_effect(move |_| typing.placeholder.with(|_| id.request_paint()));
    let suggestions = dyn_container(
        move || typing.suggestions.get(),
        move |all| {
            v_stack_from_iter(all.into_iter().map(move |one| suggestion(typing, one)))
                .style(|style| style.width_full().min_width(0))
        },
    )
    .style(move |style| {
        shown_if(style, is_focused.get() && !typing.suggestions.with(Vec::is_empty)).width_full()
    });
    let field = row((field,)).themed(move |style, theme| boxed(style, theme, is_focused.get()));
    column((field, suggestions)).themed(|style, theme| style.gap(theme.spacing.tiny))
}

fn lines(typing: Typing, is_focused: Memo<bool>) -> impl IntoView {
    row((text_area(typing.field, move || typing.placeholder.get(), || MOST_LINES),)).themed(
        move |style, theme| {
            boxed(style, theme, is_focused.get()).padding_vert(theme.spacing.row_padding)
        },
    )
}

fn suggestion(typing: Typing, text: String) -> impl IntoView {
    let (shown, taken) = (text.clone(), text.clone());
    row((label(move || Text::new(&shown).keep_end()),))
        .on_click_stop(move |_| typing.take(&taken))
        .themed(move |style, theme| {
            style
                .height(theme.row_height())
                .padding_horiz(theme.spacing.small + theme.spacing.hairline)
                .border_radius(theme.spacing.radius)
                .cursor(CursorStyle::Pointer)
                .hover(|style| style.background(theme.colors.hover))
                .apply_if(typing.text() == text, |style| style.background(theme.colors.selected))
        })
}

fn options(options: Options, is_focused: Memo<bool>, take_keys: Rc<dyn Fn()>) -> impl IntoView {
    let option = move |(index, (id, title)): (usize, (String, String))| {
        let is_chosen = create_memo(move |_| options.chosen.with(|chosen| chosen.contains(&id)));
        let take_keys = take_keys.clone();
        let tone = move || if is_chosen.get() { Tone::Plain } else { Tone::Muted };
        let mark = move || match is_chosen.get() {
            true => (Icon::Check, Tone::Accent),
            false => (Icon::Box, Tone::Muted),
        };
        row((
            row((icon(mark),)).style(move |style| shown_if(style, options.is_multiple)),
            label(move || Text::new(&title).tone(tone())),
        ))
        .on_click_stop(move |_| {
            take_keys();
            options.press(index);
        })
        .themed(move |style, theme| {
            boxed(style, theme, is_focused.get() && options.cursor.get() == index)
                .padding_horiz(theme.spacing.small + theme.spacing.tiny)
                .gap(theme.spacing.tiny * 2.0)
                .cursor(CursorStyle::Pointer)
                .apply_if(is_chosen.get(), |style| style.background(theme.colors.selected))
        })
    };
    dyn_container(
        move || options.all.get(),
        move |all| {
            h_stack_from_iter(all.into_iter().enumerate().map(&option)).themed(|style, theme| {
                style.width_full().flex_wrap(FlexWrap::Wrap).gap(theme.spacing.tiny * 2.0)
            })
        },
    )
    .style(|style| style.width_full())
}
