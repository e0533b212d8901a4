//! The panel's parts, put together: its tabs, its rows or a page, and the foot.

use floem::IntoView;
use floem::event::EventListener;
use floem::reactive::{Memo, SignalGet, SignalWith, create_memo};
use floem::style::{CursorStyle, Style};
use floem::views::{Decorators, Stack, h_stack_from_iter};
use lumbridge_layout::Panel;

use super::gutter::{Piece, gutter};
use super::{Plan, PlanAction, Tab, footer};
use crate::actions::{Action, action_icon};
use crate::signal::set_if_changed;
use crate::theme::{self, Theme};
use crate::widgets::{
    ButtonKind, Icon, Text, Themed, Tone, column, explanation, icon, icon_button, label, list,
    list_spaced, row, shown_if, spacer, tab,
};

/// In ems.
const SHORT: f64 = 26.0;

pub fn view(plan: &Plan) -> impl IntoView + use<> {
    let (own, sized, pages) = (plan.clone(), plan.clone(), plan.pages);
    let is_short = plan.is_short;
    let is_reading = create_memo(move |_| pages.title().is_some());
    let filling = move |style: Style, shown| shown_if(style, shown).size_full();
    let body = column((
        rows(plan).style(move |style| filling(style, !is_reading.get())),
        page(plan).style(move |style| filling(style, is_reading.get())),
        explanation(move || own.explanation().map(|(cause, step)| (cause, step.into()))),
    ))
    .on_resize(move |bounds| {
        let theme = theme::untracked();
        let margins = theme.typography.icon_size() + 2.0 * theme.spacing.large;
        sized.fitting.set((bounds.height() / theme.row_height()).max(1.0) as usize);
        if !bounds.is_zero_area() && pages.columns.try_get_untracked().is_some() {
            set_if_changed(
                pages.columns,
                ((bounds.width() - margins) / theme.mono_advance()) as usize,
            );
        }
    })
    .style(|style| style.width_full().flex_grow(1.0).flex_basis(0));
    column((toolbar(plan), second_bar(plan), body, footer::view(plan)))
        .on_resize(move |bounds| {
            if !bounds.is_zero_area() && is_short.try_get_untracked().is_some() {
                set_if_changed(is_short, bounds.height() < theme::untracked().ems(SHORT));
            }
        })
        .style(Style::size_full)
}

fn bar(style: Style, theme: &Theme) -> Style {
    style
        .width_full()
        .height(theme.row_height() + theme.spacing.medium)
        .flex_shrink(0.0)
        .padding_horiz(theme.spacing.small)
        .gap(theme.spacing.small)
        .border_bottom(theme.spacing.hairline)
        .border_color(theme.colors.border)
}

fn toolbar(plan: &Plan) -> impl IntoView + use<> {
    let one = |which: Tab| {
        let [titled, compared, pressed] = [(); 3].map(|()| plan.clone());
        let press = move || pressed.perform(PlanAction::Show(which));
        tab(move || titled.tab_title(which), move || compared.tab() == which, press)
    };
    let (own, app, panel) = (plan.clone(), plan.app, Panel::Plan { project: plan.project.clone() });
    let tool = |shape, action| {
        action_icon(app, move || shape, Action::InPlan(action), Some(panel.clone()))
    };
    let tools = (tool(Icon::Plus, PlanAction::Add), tool(Icon::Search, PlanAction::Find));
    let commands = icon_button(
        || Icon::Command,
        move || {
            app.show(panel.clone());
            own.show_commands();
        },
    );
    let tools = row((tools.0, tools.1, commands)).style(|style| style.flex_shrink(0.0));
    row((h_stack_from_iter(Tab::ALL.map(one)).style(|style| style.min_width(0)), spacer(), tools))
        .themed(|style, theme| bar(style, theme).height(theme.row_height() + theme.spacing.small))
}

/// What the dispatcher is doing, or else the page's title.
fn second_bar(plan: &Plan) -> impl IntoView + use<> {
    let (own, pages) = (plan.clone(), plan.pages);
    let words = move || match (pages.title(), own.standing()) {
        (Some(title), _) => Text::new(title).bold(),
        (None, (tone, words)) => Text::new(words).small().tone(tone),
    };
    let step = |action| footer::step(plan, action, ButtonKind::Plain);
    let running =
        row((step(PlanAction::AcceptAll), step(PlanAction::Run))).themed(move |style, theme| {
            shown_if(style, pages.title().is_none()).flex_shrink(0.0).gap(theme.spacing.small)
        });
    let words = row((label(words),)).style(|style| style.flex_grow(1.0).flex_basis(0));
    row((words, running, step(PlanAction::Back)))
        .themed(|style, theme| bar(style, theme).padding_left(theme.spacing.medium))
}

/// The list is given only their number, so that each change costs the rows in sight and no others.
fn rows(plan: &Plan) -> Stack {
    let [counted, chosen, own] = [(); 3].map(|()| plan.clone());
    let places = create_memo(move |_| vec![(); counted.count()]);
    let cursor = create_memo(move |_| chosen.cursor());
    list(places, move || cursor.get(), move |entry| one_row(&own, entry, cursor))
}

fn one_row(plan: &Plan, entry: Memo<(usize, ())>, cursor: Memo<Option<usize>>) -> Stack {
    let [own, pressed, opened] = [(); 3].map(|()| plan.clone());
    let shown = create_memo(move |_| own.row(entry.get().0));
    let is_chosen = create_memo(move |_| cursor.get() == Some(entry.get().0));
    let state = move || {
        shown.with(|it| {
            let is_quiet = it.mark.0 == Icon::Check;
            Text::new(it.state).small().tone(if is_quiet { Tone::Muted } else { it.mark.1 })
        })
    };
    row((
        gutter(move || {
            shown.with(|it| Piece { mark: it.mark, rails: it.rails, columns: it.columns })
        }),
        row((label(move || Text::new(shown.get().title)),))
            .style(|style| style.flex_grow(1.0).flex_basis(0)),
        row((label(move || Text::new(shown.get().aside).small().muted()),))
            .style(|style| style.max_width_pct(35.0)),
        label(state).style(|style| style.flex_shrink(0.0)),
    ))
    .on_event_cont(EventListener::PointerDown, move |_| pressed.go_to(entry.get_untracked().0))
    .on_double_click_stop(move |_| opened.enter())
    .themed(move |style, theme| {
        let style = style
            .width_full()
            .padding_left(theme.spacing.small)
            .padding_right(theme.spacing.medium)
            .gap(theme.spacing.small);
        match is_chosen.get() {
            true => style.background(theme.colors.selected),
            false => style.hover(|style| style.background(theme.colors.hover)),
        }
    })
}

fn page(plan: &Plan) -> Stack {
    let (plan, pages) = (plan.clone(), plan.pages);
    let places = create_memo(move |_| vec![(); pages.lines.with(|all| all.len())]);
    let cursor = create_memo(move |_| pages.cursor());
    let one_line = move |entry: Memo<(usize, ())>| {
        let line = create_memo(move |_| {
            pages.lines.with(|all| all.get(entry.get().0).cloned().unwrap_or_default())
        });
        let is_chosen = create_memo(move |_| cursor.get() == Some(entry.get().0));
        let own = plan.clone();
        row((icon(move || line.with(|it| it.mark)), label(move || line.get().text)))
            .on_click_stop(move |_| {
                pages.go_to(entry.get_untracked().0);
                own.enter();
            })
            .themed(move |style, theme| {
                let (is_added, is_link) = line.with(|it| (it.is_added, it.link.is_some()));
                let shade = match is_added {
                    _ if is_chosen.get() => theme.colors.selected,
                    Some(true) => theme.colors.diff.added,
                    Some(false) => theme.colors.diff.removed,
                    None => theme.colors.surface,
                };
                style
                    .width_full()
                    .padding_left(theme.spacing.terminal_padding)
                    .gap(theme.spacing.small)
                    .background(shade)
                    .apply_if(is_link, |style| style.cursor(CursorStyle::Pointer))
            })
    };
    list_spaced(|theme| theme.typography.line(), places, move || cursor.get(), one_line)
}
