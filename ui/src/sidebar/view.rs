//! Draws the sidebar.

use floem::IntoView;
use floem::event::EventListener;
use floem::reactive::{Memo, RwSignal, SignalGet, SignalWith, create_effect, create_memo};
use floem::style::CursorStyle;
use floem::views::Decorators;

use super::{Kind, Line, lines};
use crate::actions::Action;
use crate::app::App;
use crate::palette::Choice;
use crate::signal::set_if_changed;
use crate::tasks::changes_view;
use crate::widgets::{
    Icon, Text, Themed, Tone, column, icon, icon_button, label, list, row, shown_if, spacer,
};

/// In ems.
const WIDTH: f64 = 18.0;

pub fn view(app: App) -> impl IntoView {
    let lines = create_memo(move |_| lines(app));
    let selected = move || lines.with(|lines| lines.iter().position(|line| is_selected(app, line)));
    // By its key, so that what the status bar says of it goes when it does.
    let pointed_at = RwSignal::new(None::<String>);
    create_effect(move |_| {
        let key = pointed_at.get().filter(|_| !app.has_overlay());
        let description = key.and_then(|key| {
            lines.with(|all| Some(all.iter().find(|line| line.key == key)?.description.clone()))
        });
        set_if_changed(app.pointed_text, description.unwrap_or_default());
    });
    let list = list(lines, selected, move |entry| line(app, entry, pointed_at))
        .on_event_cont(EventListener::PointerLeave, move |_| set_if_changed(pointed_at, None))
        .style(move |style| shown_if(style, app.loaded.get()).flex_grow(1.0).flex_basis(0));
    column((search(app), list)).themed(move |style, theme| {
        shown_if(style, app.sidebar.is_shown.get())
            .width(theme.ems(WIDTH))
            .max_width_pct(45.0)
            .height_full()
            .flex_shrink(0.0)
            .padding(theme.spacing.small)
            .gap(theme.spacing.small)
            .background(theme.colors.chrome)
            .border_right(theme.spacing.hairline)
            .border_color(theme.colors.border)
    })
}

fn is_selected(app: App, line: &Line) -> bool {
    line.panel.is_some() && app.selected.with(|selected| *selected == line.panel)
}

fn search(app: App) -> impl IntoView {
    row((
        icon(|| (Icon::Search, Tone::Muted)),
        label(|| Text::new("Search").muted()).style(|style| style.flex_shrink(0.0)),
        spacer(),
        label(move || Text::new(app.shortcut(Action::Palette)).small().muted()),
    ))
    .on_click_stop(move |_| app.perform(Action::Palette))
    .themed(|style, theme| {
        style
            .height(theme.row_height() + theme.spacing.tiny * 2.0)
            .flex_shrink(0.0)
            .padding_horiz(theme.spacing.small - theme.spacing.hairline)
            .gap(theme.spacing.small)
            .background(theme.colors.surface)
            .border(theme.spacing.hairline)
            .border_color(theme.colors.border)
            .border_radius(theme.spacing.radius)
            .cursor(CursorStyle::Pointer)
            .hover(|style| style.border_color(theme.colors.strong_border))
    })
}

fn line(
    app: App,
    entry: Memo<(usize, Line)>,
    pointed_at: RwSignal<Option<String>>,
) -> impl IntoView {
    let line = create_memo(move |_| entry.get().1);
    let is_selected = create_memo(move |_| line.with(|line| is_selected(app, line)));
    let has = move |pick: fn(&Line) -> &Choice| line.with(|line| *pick(line) != Choice::Nothing);
    let take = move |pick: fn(Line) -> Choice| pick(line.get_untracked()).take(app);
    let is_pointed_at = move || line.with(|line| pointed_at.get().as_ref() == Some(&line.key));
    let shows_menu = create_memo(move |_| is_pointed_at() && has(|line| &line.menu));
    let point = move |is_over: bool| {
        if is_over || is_pointed_at() {
            set_if_changed(pointed_at, is_over.then(|| line.get_untracked().key));
        }
    };
    let note = row((label(move || line.get().note),))
        .on_click_stop(move |_| match has(|line| &line.remedy) {
            true => take(|line| line.remedy),
            false => take(|line| line.click),
        })
        .on_secondary_click_stop(move |_| take(|line| line.menu))
        .style(move |style| {
            let is_shown = !shows_menu.get() && !line.with(|line| line.note.is_empty());
            shown_if(style, is_shown).max_width_pct(45.0).height_full()
        });
    row((
        icon(move || line.get().mark),
        row((label(move || line.get().text),)).style(|style| style.flex_grow(1.0).flex_basis(0)),
        changes_view(move || line.get().changes),
        note,
        icon_button(|| Icon::More, move || take(|line| line.menu)).themed(move |style, theme| {
            shown_if(style, shows_menu.get()).margin_right(theme.spacing.tiny - theme.spacing.small)
        }),
    ))
    .on_click_stop(move |_| take(|line| line.click))
    .on_secondary_click_stop(move |_| take(|line| line.menu))
    .on_event_cont(EventListener::PointerMove, move |_| point(true))
    .on_event_cont(EventListener::PointerLeave, move |_| point(false))
    .themed(move |style, theme| {
        let is_part = line.with(|line| line.kind == Kind::Part);
        let indent = if is_part { theme.typography.icon_size() } else { 0.0 };
        let style = style
            .width_full()
            .padding_left(theme.spacing.small + indent)
            .padding_right(theme.spacing.small)
            .gap(theme.spacing.small)
            .border_radius(theme.spacing.radius);
        match (is_selected.get(), has(|line| &line.click)) {
            (true, _) => style.background(theme.colors.selected),
            (_, false) => style,
            _ => style
                .cursor(CursorStyle::Pointer)
                .hover(|style| style.background(theme.colors.hover)),
        }
    })
}
