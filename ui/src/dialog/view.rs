//! Draws the dialog.

use floem::views::{Decorators, dyn_container, empty, v_stack_from_iter};
use floem::{AnyView, IntoView};

use super::{Dialog, Preview, accept, cancel, current};
use crate::widgets::{
    ButtonKind, Text, Themed, Tone, button, column, explain, label, overlay, paragraph, row,
    shown_if, spacer, text_field,
};

pub fn view() -> impl IntoView {
    let content = dyn_container(current, |dialog| match dialog {
        Some(dialog) => content(&dialog),
        None => empty().into_any(),
    });
    overlay(content, || current().is_some(), || 32.0, || None, cancel)
}

fn content(dialog: &Dialog) -> AnyView {
    let super::Confirmation { title, body, accept: verb, dangerous, .. } = dialog.content.clone();
    let has_body = !body.is_empty();
    let kind = if dangerous { ButtonKind::Danger } else { ButtonKind::Primary };
    let field = match dialog.field {
        Some(field) => row((text_field(field, String::new),))
            .themed(|style, theme| {
                style
                    .padding(theme.spacing.small)
                    .background(theme.colors.surface)
                    .border(theme.spacing.hairline)
                    .border_color(theme.colors.accent)
                    .border_radius(theme.spacing.radius)
            })
            .into_any(),
        None => empty().style(|style| style.hide()).into_any(),
    };
    let has_problem = dialog.problem.is_some();
    let problem = dialog.problem.as_ref().map(explain);
    column((
        label(move || Text::new(&title).large().bold()),
        paragraph(move || Text::new(&body).muted()).style(move |style| shown_if(style, has_body)),
        preview(&dialog.content.preview),
        field,
        paragraph(move || Text::new(problem.as_deref().unwrap_or("")).small().tone(Tone::Danger))
            .style(move |style| shown_if(style, has_problem)),
        row((
            spacer(),
            button("Cancel", || "Esc".into(), ButtonKind::Plain, cancel),
            button(verb, || "Enter".into(), kind, accept),
        ))
        .themed(|style, theme| style.gap(theme.spacing.small).margin_top(theme.spacing.tiny)),
    ))
    .themed(|style, theme| {
        style.width_full().padding(theme.spacing.large).gap(theme.spacing.medium)
    })
    .into_any()
}

fn preview(Preview { lines, more }: &Preview) -> impl IntoView + use<> {
    let is_shown = !lines.is_empty();
    let mut texts: Vec<Text> = lines.iter().map(|line| Text::new(line).small()).collect();
    texts.extend((*more > 0).then(|| Text::new(format!("and {more} more")).small().muted()));
    v_stack_from_iter(texts.into_iter().map(|text| label(move || text.clone()))).themed(
        move |style, theme| {
            shown_if(style, is_shown)
                .padding(theme.spacing.small)
                .background(theme.colors.surface)
                .border_radius(theme.spacing.radius)
        },
    )
}
