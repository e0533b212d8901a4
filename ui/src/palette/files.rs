//! The palette's files. A Markdown file opens in a panel, and any other in the user's editor.

use std::path::Path;
use std::rc::Rc;

use floem::reactive::{
    Scope, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo, untrack,
};
use lumbridge_api::v1;
use lumbridge_core::HostId;
use lumbridge_layout::Panel;

use super::rank::{FIRST, NEAR, SELDOM};
use super::sources::{Source, split_keyword};
use super::{Choice, Entry, Mode, Palette};
use crate::app::App;
use crate::bridge::call;
use crate::hosts::{home_of, short_path_on};
use crate::markdown::{EXTENSIONS, is_markdown};
use crate::widgets::{Icon, Tone};

/// The files around the selected panel's folder, nearest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Files {
    #[default]
    Loading,
    Found(Rc<Vec<String>>),
    Failed(String),
}

/// The selected panel's folder, or else the user's home.
pub fn current_folder(app: App) -> String {
    let selected =
        app.selected_summary().map(|summary| summary.folder).filter(|one| !one.is_empty());
    selected.unwrap_or_else(|| {
        lumbridge_home::user::home_folder().unwrap_or("/".into()).display().to_string()
    })
}

impl Palette {
    /// Asks once for all the files. Where there are too many for that, asks again for each query.
    pub(super) fn follow_files(&'static self, app: App) {
        let is_partial = floem::reactive::RwSignal::new(false);
        let wanted = create_memo(move |_| {
            self.mode.get().filter(|mode| *mode == Mode::Everything)?;
            let text = self.field.text();
            let (source, query) = split_keyword(&text);
            let query = if is_partial.get() { query } else { "" };
            Some((source == Some(Source::Markdown), query.to_owned()))
        });
        create_effect(move |before: Option<Scope>| {
            let wanted = wanted.get();
            before.into_iter().for_each(|search| search.dispose());
            let search = app.scope.create_child();
            let Some((only_markdown, query)) = wanted else {
                floem::action::exec_after(std::time::Duration::ZERO, move |_| {
                    if self.mode.get_untracked().is_none() {
                        self.files.set(Files::Loading);
                        is_partial.set(false);
                    }
                });
                return search;
            };
            let is_whole = query.is_empty() && !only_markdown;
            let extensions = EXTENSIONS.iter().filter(|_| only_markdown).map(|&one| one.into());
            untrack(|| {
                let (folder, extensions) = (current_folder(app), extensions.collect());
                let request = v1::FindFilesRequest { folder, extensions, limit: 0, query };
                app.bridge.run(
                    search,
                    call!(app.on_selected(), files.find, request),
                    move |found| {
                        let is_cut = found.as_ref().is_ok_and(|found| found.truncated);
                        self.files.set(match found {
                            Ok(found) => Files::Found(Rc::new(found.paths)),
                            Err(problem) => Files::Failed(problem.message),
                        });
                        if is_whole || is_cut {
                            is_partial.set(is_cut);
                        }
                    },
                );
            });
            search
        });
    }
}

/// The selected panel's host, or else this machine.
fn current_host(app: App) -> HostId {
    match app.on_selected().host_id {
        far if !far.is_empty() => HostId::stored(far),
        _ => app.host.get(),
    }
}

fn file(host: &HostId, path: &str, here: &str) -> Entry {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (detail, bias) = match Path::new(folder).strip_prefix(here) {
        Ok(below) => (below.display().to_string(), -(below.components().count() as i32).min(NEAR)),
        Err(_) => (short_path_on(host.as_str(), folder), SELDOM),
    };
    Entry {
        key: format!("file:{path}"),
        mark: (Icon::Document, Tone::Muted),
        // Matches are marked by their bytes, so they must be found in the text as it is drawn.
        title: crate::text::line(name),
        detail,
        bias,
        choice: match is_markdown(path) {
            true => Choice::Show(Panel::Markdown { host: host.clone(), path: path.into() }),
            false => Choice::Edit(path.into()),
        },
        ..Entry::default()
    }
}

pub fn files(app: App, only_markdown: bool) -> impl Iterator<Item = Entry> {
    let (host, here) = (current_host(app), current_folder(app));
    let paths = app.palette.files.with(|files| match files {
        Files::Found(paths) => paths.clone(),
        _ => Default::default(),
    });
    let wanted = paths.clone();
    (0..paths.len())
        .filter(move |&index| !only_markdown || is_markdown(&wanted[index]))
        .map(move |index| file(&host, &paths[index], &here))
}

/// A path that is typed out opens whether or not the search found it.
pub fn typed_path(app: App, query: &str) -> Option<Entry> {
    let (host, here) = (current_host(app), current_folder(app));
    let path = absolute(query, &here, home_of(host.as_str())?.as_ref())?;
    let (entry, detail) = (file(&host, &path, &here), short_path_on(host.as_str(), &path));
    Some(Entry { title: format!("Open {query}"), detail, bias: FIRST, ..entry })
}

pub fn absolute(typed: &str, here: &str, home: &Path) -> Option<String> {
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
    fn a_typed_path_starts_from_the_panels_folder() {
        let resolve = |typed| absolute(typed, "/srv/shop", Path::new("/home/me"));
        assert_eq!(resolve("../notes/./a.md").as_deref(), Some("/srv/notes/a.md"));
        assert_eq!(resolve("~/a.md").as_deref(), Some("/home/me/a.md"));
        assert_eq!((resolve("a.md"), resolve("/srv/")), (None, None));
    }
}
