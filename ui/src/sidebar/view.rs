//! Draws the sidebar.

use floem::IntoView;
use floem::reactive::{Memo, SignalGet, SignalWith, create_memo};
use floem::style::CursorStyle;
use floem::views::Decorators;

use super::Line;
use crate::actions::Action;
use crate::app::{App, Link, Summary, short_path};
use crate::widgets::{Icon, Text, Themed, Tone, column, icon, label, list, row, shown_if, spacer};

/// In ems.
const WIDTH: f64 = 17.0;

pub fn view(app: App) -> impl IntoView {
    let lines = create_memo(move |_| app.summaries.with(|all| app.sidebar.lines(all)));
    let selected = move || lines.with(|lines| lines.iter().position(|line| is_selected(app, line)));
    let list = list(lines, selected, move |entry| line(app, entry))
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
    matches!(line, Line::Entry(summary) if app.selected.with(|one| one.as_ref() == Some(&summary.panel)))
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

/// A line's mark, its text, and the note at its right.
fn looks(app: App, line: Line) -> ((Icon, Tone), Text, Text) {
    let note = |text: &str| Text::new(text).small().muted();
    match line {
        Line::Blank => Default::default(),
        Line::Heading { section, count, is_open } => (
            (if is_open { Icon::Down } else { Icon::Right }, Tone::Muted),
            note(section.title()).bold(),
            note(&if count > 0 { count.to_string() } else { String::new() }),
        ),
        Line::NewTerminal => {
            ((Icon::Plus, Tone::Muted), Text::new("New terminal").muted(), Text::default())
        }
        Line::NothingDetached => {
            (Default::default(), note("Closed panels run on here"), Text::default())
        }
        Line::Entry(summary) => {
            let Summary { panel, name, folder, status, program, .. } = *summary;
            let in_view = app.arrangement.with(|arrangement| arrangement.frame(&panel).is_some());
            let (shape, tone) = status.mark();
            let tone = if app.link.with(|link| *link == Link::Live) { tone } else { Tone::Muted };
            let folder = short_path(&folder);
            let note = match folder.rsplit('/').find(|part| !part.is_empty()) {
                _ if status.is_notable() => note(&status.word()).tone(tone),
                _ if !program.is_empty() => note(&program),
                last => note(last.unwrap_or("/")),
            };
            let name = Text::new(name).tone(if in_view { Tone::Plain } else { Tone::Muted });
            ((shape, tone), name, note)
        }
    }
}

fn line(app: App, entry: Memo<(usize, Line)>) -> impl IntoView {
    let looks = create_memo(move |_| looks(app, entry.get().1));
    let is_selected = create_memo(move |_| is_selected(app, &entry.get().1));
    let is_inert =
        create_memo(move |_| matches!(entry.get().1, Line::Blank | Line::NothingDetached));
    row((
        icon(move || looks.get().0),
        row((label(move || looks.get().1),)).style(|style| style.flex_grow(1.0).flex_basis(0)),
        label(move || looks.get().2).style(|style| style.max_width_pct(40.0)),
    ))
    .on_click_stop(move |_| entry.get_untracked().1.activate(app))
    .on_secondary_click_stop(move |_| {
        if let Line::Entry(summary) = entry.get_untracked().1 {
            app.perform_on(Action::PanelMenu, Some(summary.panel));
        }
    })
    .themed(move |style, theme| {
        let style = style
            .width_full()
            .padding_horiz(theme.spacing.small)
            .gap(theme.spacing.small)
            .border_radius(theme.spacing.radius);
        match (is_selected.get(), is_inert.get()) {
            (true, _) => style.background(theme.colors.selected),
            (_, true) => style,
            _ => style
                .cursor(CursorStyle::Pointer)
                .hover(|style| style.background(theme.colors.hover)),
        }
    })
}
