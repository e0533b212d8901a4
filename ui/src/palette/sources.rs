//! What the palette can find.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use floem::reactive::{SignalGet, SignalWith};
use lumbridge_layout::{Panel, Side};

use super::rank::{FIRST, NEAR, Ranker, SELDOM};
use super::settings::{appearance, fonts};
use super::{Choice, Entry, Files, Mode};
use crate::actions::{Action, DEFINITIONS, Definition};
use crate::app::{App, Summary, age, short_path};
use crate::clock::cpu_time;
use crate::terminal::TerminalAction;
use crate::widgets::{Icon, Tone};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Commands,
    Sessions,
    Settings,
    Files,
}

const KEYWORDS: [(Source, &str, &str); 4] = [
    (Source::Commands, "@commands", "Everything that the window can do"),
    (Source::Sessions, "@sessions", "Panels and detached sessions"),
    (Source::Settings, "@settings", "Colours, density and fonts"),
    (Source::Files, "@files", "Markdown files near this folder"),
];

/// A keyword, or any start of one that is no other's, and then a space.
pub fn split_keyword(query: &str) -> (Option<Source>, &str) {
    if let Some(rest) = query.strip_prefix('>') {
        return (Some(Source::Commands), rest.trim());
    }
    let (word, rest) = query.split_once(' ').unwrap_or_default();
    let mut named = KEYWORDS.iter().filter(|keyword| keyword.1.starts_with(word));
    match (named.next(), named.next()) {
        (Some(keyword), None) => (Some(keyword.0), rest.trim()),
        _ => (None, query.trim()),
    }
}

pub fn search(app: App, mode: &Mode, query: &str) -> Vec<Entry> {
    let picks = if *mode == Mode::Everything { app.palette.picks.get() } else { Vec::new() };
    let (only, query) =
        if *mode == Mode::Everything { split_keyword(query) } else { (None, query) };
    let mut ranker = Ranker::new(query, &picks);
    // The window's own short lists always count. Those that can grow are held to the budget.
    let mut add = |entries: &mut dyn Iterator<Item = Entry>, is_timed: bool| {
        // This thread's own time, so that a busy machine does not make entries come and go.
        let began = cpu_time();
        ranker.add(entries, || if is_timed { cpu_time() - began } else { Default::default() });
    };
    let wants = |source| only.is_none_or(|only| only == source);
    match mode {
        Mode::Overview => add(&mut overview(app).into_iter(), false),
        Mode::Menu(panel) => add(&mut menu(app, panel).into_iter(), false),
        Mode::Everything if only.is_none() && query.starts_with('@') => add(&mut keywords(), false),
        Mode::Everything => {
            if wants(Source::Commands) {
                add(&mut commands(app).into_iter(), false);
            }
            if wants(Source::Sessions) {
                add(&mut sessions(app), true);
            }
            if wants(Source::Settings) {
                add(&mut appearance().into_iter(), false);
            }
            if wants(Source::Settings) && (only.is_some() || query.contains("font")) {
                add(&mut fonts().into_iter(), true);
            }
            if wants(Source::Files) {
                add(&mut typed_path(app, query).into_iter(), false);
                // A file that has a panel is among the sessions already.
                let layout = app.layout.get();
                let is_listed = |entry: &Entry| {
                    only.is_none()
                        && matches!(&entry.choice, Choice::Show(panel) if layout.contains(panel))
                };
                add(&mut files(app).filter(|entry| !is_listed(entry)), true);
            }
        }
    }
    ranker.finish()
}

fn keywords() -> impl Iterator<Item = Entry> {
    KEYWORDS.iter().map(|&(_, keyword, detail)| Entry {
        key: keyword.into(),
        mark: (Icon::Search, Tone::Muted),
        title: keyword.into(),
        detail: detail.into(),
        choice: Choice::Narrow(keyword),
        ..Entry::default()
    })
}

fn command_icon(action: Action) -> Icon {
    use TerminalAction::{Find, FindNext, FindPrevious};
    match action {
        Action::NewTerminal => Icon::Plus,
        Action::Split(side) if side.is_vertical() => Icon::SplitDown,
        Action::Split(_) => Icon::SplitRight,
        Action::OpenMarkdown => Icon::Document,
        Action::Select(side) | Action::Move(side) => match side {
            Side::Left => Icon::Left,
            Side::Right => Icon::Right,
            Side::Above => Icon::Up,
            Side::Below => Icon::Down,
        },
        Action::NextWaiting => Icon::Alert,
        Action::Zoom => Icon::Expand,
        Action::Detach | Action::Quit => Icon::Cross,
        Action::Rename => Icon::Pencil,
        Action::Restart | Action::StartRuntime => Icon::Play,
        Action::End => Icon::Stop,
        Action::Remove | Action::RemoveEnded => Icon::Bin,
        Action::Surface(Find | FindNext | FindPrevious) => Icon::Search,
        Action::Sidebar | Action::Reattach => Icon::Sidebar,
        Action::EditSettings | Action::ZoomFont(_) => Icon::Sliders,
        Action::PanelMenu | Action::Overview => Icon::More,
        _ => Icon::Command,
    }
}

fn synonyms(action: Action) -> &'static str {
    match action {
        Action::NewTerminal => "tab shell open",
        Action::Split(_) => "pane vertical horizontal",
        Action::Detach => "close hide tab pane",
        Action::End => "kill stop terminate",
        Action::Remove | Action::RemoveEnded => "delete",
        Action::Zoom => "maximize maximise fullscreen",
        Action::Surface(TerminalAction::Find) => "search",
        Action::ZoomFont(_) => "font size",
        Action::EditSettings => "preferences options keys shortcuts",
        Action::Quit => "quit exit",
        _ => "",
    }
}

fn command(
    app: App,
    Definition(action, name, title, _): &Definition,
    target: Option<&Summary>,
) -> Entry {
    let is_zoomed = *action == Action::Zoom && app.layout.get().is_zoomed();
    Entry {
        key: format!("command:{name}"),
        mark: (command_icon(*action), Tone::Muted),
        title: if is_zoomed { "Unzoom panel" } else { title }.into(),
        synonyms: synonyms(*action),
        shortcut: app.shortcut(*action),
        bias: match action {
            Action::StartRuntime => FIRST,
            Action::Jump(_) | Action::Quit => SELDOM,
            _ => NEAR,
        },
        choice: Choice::Perform(*action, target.map(|target| target.panel.clone())),
        ..Entry::default()
    }
}

fn commands(app: App) -> Vec<Entry> {
    let target = app.selected_summary();
    let offered = DEFINITIONS.iter().filter(|one| app.offers(one.0, target.as_ref()));
    offered.map(|definition| command(app, definition, target.as_ref())).collect()
}

fn menu(app: App, panel: &Panel) -> Vec<Entry> {
    use Action::*;
    let target = app.summary(panel);
    let actions = [
        Reattach,
        Restart,
        Rename,
        Zoom,
        Split(Side::Right),
        Split(Side::Below),
        Detach,
        End,
        Remove,
    ];
    (actions.into_iter())
        .filter(|action| app.offers(*action, target.as_ref()))
        .filter_map(|action| DEFINITIONS.iter().find(|definition| definition.0 == action))
        .map(|definition| command(app, definition, target.as_ref()))
        .collect()
}

fn session(summary: Summary) -> Entry {
    let folder = short_path(&summary.folder);
    let state = match summary.attached {
        false if !summary.status.is_notable() => "Detached".into(),
        _ => summary.status.word(),
    };
    Entry {
        key: key_of(&summary.panel),
        mark: summary.status.mark(),
        title: summary.name,
        detail: if summary.step.is_empty() {
            folder
        } else {
            format!("{} · {folder}", summary.step)
        },
        note: state,
        choice: Choice::Show(summary.panel),
        ..Entry::default()
    }
}

fn key_of(panel: &Panel) -> String {
    match panel {
        Panel::Terminal(session) => format!("session:{session}"),
        Panel::Chat(conversation) => format!("conversation:{conversation}"),
        Panel::Markdown { path, .. } => format!("file:{path}"),
        Panel::Review { task } => format!("review:{task}"),
    }
}

fn sessions(app: App) -> impl Iterator<Item = Entry> {
    let here = PathBuf::from(current_folder(app));
    app.summaries.get().into_iter().map(move |summary| {
        let folder = Path::new(&summary.folder);
        let is_near = folder.starts_with(&here) || here.starts_with(folder);
        Entry { bias: if is_near { NEAR } else { 0 }, ..session(summary) }
    })
}

fn overview(app: App) -> Vec<Entry> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let entry = |(summary, number): (Summary, usize)| {
        let age = summary.since.map(|since| age(now.saturating_sub(since.max(0) as u64)));
        let host = summary.host.clone();
        let entry = session(summary);
        let parts = [entry.note.clone(), host, age.unwrap_or_default()];
        let note =
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ");
        Entry { note, shortcut: app.shortcut(Action::Jump(number)), ..entry }
    };
    app.overview().into_iter().zip(1..).map(entry).collect()
}

/// The selected panel's folder, or else the user's home.
pub fn current_folder(app: App) -> String {
    let selected =
        app.selected_summary().map(|summary| summary.folder).filter(|one| !one.is_empty());
    selected.unwrap_or_else(|| {
        lumbridge_home::user::home_folder().unwrap_or("/".into()).display().to_string()
    })
}

fn file(app: App, path: String, here: &str) -> Entry {
    let panel = Panel::Markdown { host: app.host.get(), path };
    let Summary { name, folder, .. } = Summary::bare(panel.clone());
    let (detail, bias) = match Path::new(&folder).strip_prefix(here) {
        Ok(below) => (below.display().to_string(), -(below.components().count() as i32).min(NEAR)),
        Err(_) => (short_path(&folder), SELDOM),
    };
    let mark = (Icon::Document, Tone::Muted);
    Entry {
        key: key_of(&panel),
        mark,
        // Matches are marked by their bytes, so they must be found in the text as it is drawn.
        title: crate::text::line(&name),
        detail,
        bias,
        choice: Choice::Show(panel),
        ..Entry::default()
    }
}

fn files(app: App) -> impl Iterator<Item = Entry> {
    let here = current_folder(app);
    let paths = app.palette.files.with(|files| match files {
        Files::Found(paths) => paths.clone(),
        _ => Default::default(),
    });
    (0..paths.len()).map(move |index| file(app, paths[index].clone(), &here))
}

/// A path that is typed out opens whether or not the search found it.
fn typed_path(app: App, query: &str) -> Option<Entry> {
    let here = current_folder(app);
    let path = absolute(query, &here, &lumbridge_home::user::home_folder().ok()?)?;
    let entry = file(app, path.clone(), &here);
    Some(Entry { title: format!("Open {query}"), detail: short_path(&path), bias: FIRST, ..entry })
}

fn absolute(typed: &str, here: &str, home: &Path) -> Option<String> {
    let joined = match typed.strip_prefix("~/") {
        Some(rest) => home.join(rest),
        None if ["/", "./", "../"].iter().any(|start| typed.starts_with(start)) => {
            Path::new(here).join(typed)
        }
        None => return None,
    };
    let path = lumbridge_core::path::plain(&joined);
    path.to_str().map(Into::into).filter(|_| !typed.ends_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keyword_may_be_cut_short_while_it_is_unique() {
        assert_eq!(split_keyword("@f read me"), (Some(Source::Files), "read me"));
        assert_eq!(split_keyword("@set "), (Some(Source::Settings), ""));
        assert_eq!(split_keyword(">zoom"), (Some(Source::Commands), "zoom"));
        assert_eq!(split_keyword("@se x"), (None, "@se x"));
        assert_eq!(split_keyword("new terminal"), (None, "new terminal"));
    }

    #[test]
    fn a_typed_path_starts_from_the_panels_folder() {
        let resolve = |typed| absolute(typed, "/srv/shop", Path::new("/home/me"));
        assert_eq!(resolve("../notes/./a.md").as_deref(), Some("/srv/notes/a.md"));
        assert_eq!(resolve("~/a.md").as_deref(), Some("/home/me/a.md"));
        assert_eq!((resolve("a.md"), resolve("/srv/")), (None, None));
    }
}
