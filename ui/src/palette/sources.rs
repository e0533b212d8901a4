//! Chooses the sources that a query asks for, and gives each its time.

use floem::reactive::SignalGet;

use super::rank::Ranker;
use super::settings::{appearance, fonts};
use super::{Choice, Entry, Mode, commands, files, hosts, work};
use crate::app::App;
use crate::clock::cpu_time;
use crate::widgets::{Icon, Tone};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Commands,
    Tasks,
    Projects,
    Hosts,
    Agents,
    Sessions,
    Files,
    Markdown,
    Restorable,
    Secrets,
    Settings,
}

const KEYWORDS: [(Source, &str, &str); 11] = [
    (Source::Commands, "@commands", "Everything that the window can do"),
    (Source::Tasks, "@tasks", "Tasks in every project"),
    (Source::Projects, "@projects", "Repositories that you have added"),
    (Source::Hosts, "@hosts", "Other hosts, and their forwarded ports"),
    (Source::Agents, "@conversations", "Agents, running or ready to resume"),
    (Source::Sessions, "@sessions", "Panels and detached sessions"),
    (Source::Files, "@files", "Files near this folder"),
    (Source::Markdown, "@markdown", "Markdown files near this folder"),
    (Source::Restorable, "@restore", "Archived and deleted tasks"),
    (Source::Secrets, "@secrets", "Secrets, and who is granted them"),
    (Source::Settings, "@settings", "Colours, density and fonts"),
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
        Mode::Overview => add(&mut work::overview(app).into_iter(), false),
        Mode::Offers(panel, setting) => add(&mut setting.entries(app, panel).into_iter(), false),
        Mode::Menu(panel) => add(&mut commands::panel_menu(app, panel).into_iter(), false),
        Mode::TaskMenu(task) => add(&mut commands::task_menu(app, task).into_iter(), false),
        Mode::SecretMenu(name) => add(&mut super::secrets::menu(app, name).into_iter(), false),
        Mode::HostMenu(host) => add(&mut hosts::menu(app, host).into_iter(), false),
        Mode::ProjectMenu(project) => add(&mut commands::project_menu(project), false),
        Mode::Everything if only.is_none() && query.starts_with('@') => add(&mut keywords(), false),
        Mode::Everything => {
            if wants(Source::Commands) {
                add(&mut commands::commands(app).into_iter(), false);
            }
            if wants(Source::Tasks) {
                add(&mut work::tasks(app), true);
            }
            if wants(Source::Sessions) || wants(Source::Agents) {
                add(&mut work::sessions(app, only == Some(Source::Agents)), true);
            }
            if wants(Source::Agents) {
                add(&mut work::past_conversations(app).into_iter(), true);
            }
            if wants(Source::Projects) {
                add(&mut work::projects(app).into_iter(), true);
            }
            if wants(Source::Hosts) {
                add(&mut hosts::hosts(app).into_iter(), true);
            }
            if wants(Source::Secrets) {
                add(&mut super::secrets::secrets(app).into_iter(), true);
            }
            if only == Some(Source::Restorable) {
                add(&mut work::restorable_tasks(app).into_iter(), true);
            }
            if wants(Source::Settings) {
                add(&mut appearance().into_iter(), false);
            }
            if wants(Source::Settings) && (only.is_some() || query.contains("font")) {
                add(&mut fonts().into_iter(), true);
            }
            if wants(Source::Files) || wants(Source::Markdown) {
                add(&mut files::typed_path(app, query).into_iter(), false);
                // A file that has a panel is among the sessions already.
                let layout = app.layout.get();
                let is_listed = |entry: &Entry| {
                    only.is_none()
                        && matches!(&entry.choice, Choice::Show(panel) if layout.contains(panel))
                };
                let found = files::files(app, only == Some(Source::Markdown));
                add(&mut found.filter(|entry| !is_listed(entry)), true);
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
}
