//! The panel's parts, put together: a toolbar, the files, their changes, and the foot.

use floem::IntoView;
use floem::reactive::{SignalGet, create_memo};
use floem::style::FlexDirection;
use floem::views::{Decorators, stack};
use lumbridge_api::v1::ReviewScope;
use lumbridge_core::text::count;
use lumbridge_layout::Panel;

use super::{Review, ReviewAction, files, footer, sheet};
use crate::actions::{Action, action_icon};
use crate::signal::set_if_changed;
use crate::widgets::{
    Icon, Text, Themed, Tone, column, explanation, icon_button, label, row, shown_if, tab,
};

pub fn view(review: &Review) -> impl IntoView + use<> {
    let (own, size) = (review.clone(), review.size);
    let explained = review.clone();
    let changes = stack((sheet::view(review), explanation(move || explained.explanation())))
        .style(|style| style.flex_grow(1.0).flex_basis(0).min_width(0).min_height(0));
    let body = stack((files::view(review), changes)).style(move |style| {
        let direction = if own.is_wide() { FlexDirection::Row } else { FlexDirection::Column };
        style.flex_direction(direction).width_full().flex_grow(1.0).flex_basis(0).min_height(0)
    });
    column((toolbar(review), body, footer::view(review)))
        .on_resize(move |bounds| {
            if !bounds.is_zero_area() && size.try_get_untracked().is_some() {
                set_if_changed(size, bounds.size());
            }
        })
        .style(|style| style.size_full())
}

fn toolbar(review: &Review) -> impl IntoView + use<> {
    let [counted, split, menu] = [(); 3].map(|()| review.clone());
    let totals = create_memo(move |_| {
        counted.with(|review| {
            let files = review.files.iter().filter(|file| !file.version.is_empty());
            files.fold([0; 4], |[files, viewed, added, removed], file| {
                [
                    files + 1,
                    viewed + u32::from(file.viewed),
                    added + file.added,
                    removed + file.removed,
                ]
            })
        })
    });
    let files = move || match totals.get() {
        [0, ..] => String::new(),
        [files, 0, ..] => count(files as usize, "file"),
        [files, viewed, ..] => format!("{viewed} of {files} viewed"),
    };
    let lines = move |index: usize, sign: char, tone| {
        label(move || Text::new(format!("{sign}{}", totals.get()[index])).small().tone(tone))
            .style(move |style| shown_if(style, totals.get()[index] > 0).flex_shrink(0.0))
    };
    let (app, panel) = (review.app, Panel::Review { task: review.task.clone() });
    let shape = move || if split.is_side_by_side() { Icon::SplitDown } else { Icon::SplitRight };
    row((
        row((
            scope_tab(review, "All", ReviewScope::All),
            scope_tab(review, "Uncommitted", ReviewScope::Uncommitted),
        ))
        .style(|style| style.flex_shrink(0.0)),
        row((
            lines(2, '+', Tone::Success),
            lines(3, '−', Tone::Danger),
            label(move || Text::new(files()).small().muted()),
        ))
        .themed(|style, theme| style.flex_grow(1.0).flex_basis(0).gap(theme.spacing.small)),
        row((
            action_icon(
                app,
                || Icon::Sidebar,
                Action::InReview(ReviewAction::FileList),
                Some(panel.clone()),
            ),
            action_icon(
                app,
                shape,
                Action::InReview(ReviewAction::SideBySide),
                Some(panel.clone()),
            ),
            icon_button(
                || Icon::Command,
                move || {
                    app.show(panel.clone());
                    menu.show_commands();
                },
            ),
        ))
        .style(|style| style.flex_shrink(0.0)),
    ))
    .themed(|style, theme| {
        style
            .width_full()
            .height(theme.row_height() + theme.spacing.small)
            .flex_shrink(0.0)
            .padding_left(theme.spacing.tiny * 2.0)
            .padding_right(theme.spacing.small)
            .gap(theme.spacing.medium)
            .border_bottom(theme.spacing.hairline)
            .border_color(theme.colors.border)
    })
}

fn scope_tab(review: &Review, title: &'static str, scope: ReviewScope) -> impl IntoView + use<> {
    let (own, compared) = (review.clone(), review.compared);
    tab(move || title.into(), move || compared.try_get() == Some(scope), move || own.compare(scope))
}
