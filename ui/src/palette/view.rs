//! Draws the palette.

use floem::IntoView;
use floem::reactive::{Memo, SignalGet, SignalWith, create_memo};
use floem::style::CursorStyle;
use floem::views::Decorators;

use super::{Entry, Mode};
use crate::app::App;
use crate::tasks::changes_view;
use crate::theme::{self, Theme};
use crate::widgets::{
    Icon, Text, Themed, Tone, column, icon, label, list, overlay, overlay_top, row, shown_if,
    spacer, text_field,
};

const MOST_ROWS: usize = 14;

/// Narrower than this, in ems, a line has no room for both its note and its shortcut.
const ROOMY: f64 = 46.0;

impl Mode {
    pub fn is_menu(&self) -> bool {
        !matches!(self, Self::Everything | Self::Overview)
    }

    /// In ems.
    fn width(&self) -> f64 {
        match self {
            Self::Everything => 46.0,
            Self::Overview => 72.0,
            Self::Offers(..) | Self::SecretMenu(_) => 40.0,
            _ => 26.0,
        }
    }

    pub fn title(&self, app: App) -> String {
        let name = match self {
            Self::Everything => return "Search commands, tasks, agents and files".into(),
            Self::Overview => return "Search all agents and sessions".into(),
            Self::Offers(_, setting) => return format!("Choose the agent's {}", setting.word()),
            Self::Menu(panel) => app.summary(panel).map(|summary| summary.name),
            Self::TaskMenu(task) => app.lists.task(task).map(|task| task.record.name.clone()),
            Self::SecretMenu(name) => Some(name.clone()),
            Self::HostMenu(host) => app.lists.hosts.find(host).map(|host| host.name),
            Self::ProjectMenu(project) => app.lists.project(project).map(|project| project.name),
        };
        crate::text::line(&format!("Actions for {}", name.unwrap_or_default()))
    }
}

pub fn view(app: App) -> impl IntoView {
    let palette = &app.palette;
    let mode = create_memo(move |_| palette.mode.get().unwrap_or(Mode::Everything));
    let is_open = move || palette.mode.with(Option::is_some);
    overlay(
        content(app, mode),
        is_open,
        move || mode.get().width(),
        move || palette.anchor.get(),
        move || palette.close(),
    )
}

fn field_height(theme: &Theme) -> f64 {
    theme.typography.line() + theme.spacing.medium * 2.0
}

fn content(app: App, mode: Memo<Mode>) -> impl IntoView {
    let palette = &app.palette;
    let results = create_memo(move |_| palette.results.get());
    let is_overview = create_memo(move |_| mode.get() == Mode::Overview);
    let hint = move || match mode.get() {
        Mode::Everything => "@ to filter",
        Mode::Overview => "Tab for actions",
        _ => "",
    };
    let field = row((
        icon(|| (Icon::Search, Tone::Muted)),
        text_field(palette.field, move || mode.get_untracked().title(app)),
        label(move || Text::new(hint()).small().muted()).style(|style| style.flex_shrink(0.0)),
    ))
    .themed(|style, theme| {
        style
            .height(field_height(theme))
            .padding_horiz(theme.spacing.small * 2.0)
            .gap(theme.spacing.small)
            .border_bottom(theme.spacing.hairline)
            .border_color(theme.colors.border)
    });
    let rows = create_memo(move |_| {
        let (theme, window) = (theme::current(), app.window_size.get().height);
        let taken = overlay_top(window, &theme) + field_height(&theme) + theme.spacing.large * 2.0;
        let fitting = ((window - taken) / theme.row_height()) as usize;
        results.with(Vec::len).min(MOST_ROWS).min(fitting.max(1))
    });
    let lines = list(
        results,
        move || Some(palette.current.get()),
        move |entry| line(app, entry, is_overview),
    )
    .themed(move |style, theme| style.height(rows.get() as f64 * theme.row_height()));
    let nothing = row((label(move || Text::new(palette.empty_message()).muted()),)).themed(
        move |style, theme| {
            let indent = theme.spacing.small * 2.0 + theme.typography.icon_size();
            shown_if(style, rows.get() == 0).height(theme.row_height()).padding_left(indent)
        },
    );
    column((
        field,
        column((lines, nothing)).themed(|style, theme| style.padding(theme.spacing.small)),
    ))
    .style(|style| style.width_full())
}

fn line(app: App, entry: Memo<(usize, Entry)>, is_overview: Memo<bool>) -> impl IntoView {
    let part = move |pick: fn(Entry) -> String| pick(entry.get().1);
    let is_current = create_memo(move |_| app.palette.current.get() == entry.get().0);
    let is_roomy = move |theme: &Theme| app.window_size.get().width >= theme.ems(ROOMY);
    // The overview is a table, so its cells keep their widths.
    let cell = move |style: floem::style::Style, theme: &Theme, ems| {
        style.apply_if(is_overview.get() && is_roomy(theme), |style| {
            style.width(theme.ems(ems)).flex_shrink(0.0)
        })
    };
    let title = label(move || {
        let Entry { title, matched, .. } = entry.get().1;
        Text::new(title).highlight(matched)
    });
    row((
        icon(move || entry.get().1.mark),
        row((title,)).themed(move |style, theme| cell(style, theme, 14.0)),
        row((label(move || Text::new(part(|entry| entry.detail)).small().muted()),)).themed(
            |style, theme| style.flex_grow(1.0).flex_basis(0).padding_left(theme.spacing.tiny),
        ),
        changes_view(move || entry.get().1.changes),
        row((spacer(), label(move || Text::new(part(|entry| entry.note)).small().muted()))).themed(
            move |style, theme| {
                let style = shown_if(style, !part(|entry| entry.note).is_empty());
                cell(style, theme, 12.0).flex_shrink(0.0)
            },
        ),
        row((spacer(), label(move || Text::new(part(|entry| entry.shortcut)).small().muted())))
            .themed(move |style, theme| {
                let is_shown = if is_overview.get() {
                    is_roomy(theme)
                } else {
                    !part(|entry| entry.shortcut).is_empty()
                };
                cell(shown_if(style, is_shown), theme, 6.5).flex_shrink(0.0)
            }),
    ))
    .on_click_stop(move |_| app.palette.choose(app, entry.get_untracked().0))
    .themed(move |style, theme| {
        let style = style
            .width_full()
            .padding_horiz(theme.spacing.small)
            .gap(theme.spacing.small)
            .border_radius(theme.spacing.radius)
            .cursor(CursorStyle::Pointer);
        match is_current.get() {
            true => style.background(theme.colors.selected),
            false => style.hover(|style| style.background(theme.colors.hover)),
        }
    })
}
