//! Completions for `@file` and `/command`.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use floem::reactive::{
    Memo, RwSignal, Scope, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo, untrack,
};
use lumbridge_api::v1;

use crate::app::App;
use crate::bridge::call;
use crate::signal::set_if_changed;
use crate::widgets::TextField;

pub const MOST_SHOWN: usize = 6;
/// The best of so many files are shown.
const FILES_ASKED: u32 = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Suggestion {
    /// With its `@` or `/`.
    pub text: String,
    pub detail: String,
}

/// The word that ends at the cursor, if it is one to complete.
fn word(text: &str, cursor: usize) -> Option<(Range<usize>, String)> {
    let word = text[..cursor].rsplit(char::is_whitespace).next()?;
    let start = cursor - word.len();
    let is_command = start == 0 && word.strip_prefix('/').is_some_and(|rest| !rest.contains('/'));
    (word.starts_with('@') || is_command).then(|| (start..cursor, word.to_owned()))
}

fn commands(offers: &[v1::AgentOffer], typed: &str) -> Vec<Suggestion> {
    let typed = typed.to_lowercase();
    let place = |offer: &v1::AgentOffer| offer.id.to_lowercase().find(&typed);
    let mut found: Vec<_> = offers.iter().filter(|offer| place(offer).is_some()).collect();
    found.sort_by_key(|offer| (offer.id != typed, place(offer) != Some(0)));
    let suggest = |offer: &v1::AgentOffer| Suggestion {
        text: format!("/{}", offer.id),
        detail: crate::text::joined([&offer.label, &offer.description], "  "),
    };
    found.into_iter().take(MOST_SHOWN).map(suggest).collect()
}

/// Names that start with what was typed come first, then short paths.
fn files(paths: &[String], folder: &str, typed: &str) -> Vec<Suggestion> {
    let typed = typed.to_lowercase();
    let relative = |path: &String| {
        Path::new(path).strip_prefix(folder).map_or(path.clone(), |it| it.display().to_string())
    };
    let mut paths: Vec<String> = paths.iter().map(relative).collect();
    paths.sort_by_cached_key(|path| {
        let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
        (!name.starts_with(&typed), !name.contains(&typed), path.len())
    });
    let suggest = |path: String| Suggestion {
        text: if path.contains(char::is_whitespace) {
            format!("@\"{path}\"")
        } else {
            format!("@{path}")
        },
        detail: String::new(),
    };
    paths.into_iter().take(MOST_SHOWN).map(suggest).collect()
}

#[derive(Clone, Copy)]
pub struct Suggestions {
    pub shown: Memo<Vec<Suggestion>>,
    pub current: RwSignal<usize>,
    field: TextField,
    word: Memo<Option<(Range<usize>, String)>>,
    /// The text in which they were closed. They come back once it changes.
    dismissed: RwSignal<Option<String>>,
}

impl Suggestions {
    pub fn new(
        app: App,
        scope: Scope,
        field: TextField,
        agent: Memo<Rc<v1::Conversation>>,
    ) -> Self {
        let (found, current, dismissed) =
            (RwSignal::new(Vec::new()), RwSignal::new(0), RwSignal::new(None));
        let word = create_memo(move |_| {
            let text = field.text();
            word(&text, field.cursor()).filter(|_| dismissed.with(|it| it.as_ref() != Some(&text)))
        });
        create_effect(move |before: Option<Scope>| {
            let word = word.get();
            untrack(|| {
                // An answer for an earlier word must not arrive after this one's.
                before.into_iter().for_each(|search| search.dispose());
                let (search, folder) = (scope.create_child(), agent.get().cwd.clone());
                set_if_changed(current, 0);
                match word.as_ref().and_then(|(_, word)| word.strip_prefix('@')).map(str::to_owned)
                {
                    Some(query) => {
                        let (limit, extensions) = (FILES_ASKED, Vec::new());
                        let request = v1::FindFilesRequest {
                            folder: folder.clone(),
                            extensions,
                            limit,
                            query: query.clone(),
                        };
                        let host = app.on(&agent.get().host_id);
                        app.bridge.run(search, call!(host, files.find, request), move |answer| {
                            found.set(files(&answer.unwrap_or_default().paths, &folder, &query));
                        });
                    }
                    None => set_if_changed(found, Vec::new()),
                }
                search
            })
        });
        let shown = create_memo(move |_| match word.get() {
            Some((_, word)) if word.starts_with('/') => {
                agent.with(|it| commands(&it.commands, &word[1..]))
            }
            Some(_) => found.get(),
            None => Vec::new(),
        });
        Self { shown, current, field, word, dismissed }
    }

    pub fn step(&self, by: isize) {
        let count = self.shown.with_untracked(Vec::len).max(1) as isize;
        self.current
            .update(|current| *current = (*current as isize + by).rem_euclid(count) as usize);
    }

    /// Whether the current one is what has been typed, so that there is nothing to complete.
    pub fn is_typed(&self) -> bool {
        let typed = self.word.get_untracked().map(|(_, word)| word);
        let current = self.shown.get_untracked().into_iter().nth(self.current.get_untracked());
        current.map(|suggestion| suggestion.text) == typed
    }

    pub fn take(&self, index: usize) {
        let chosen = self.shown.get_untracked().into_iter().nth(index);
        if let Some((suggestion, (range, _))) = chosen.zip(self.word.get_untracked()) {
            self.field.replace(range, &format!("{} ", suggestion.text));
        }
    }

    pub fn dismiss(&self) {
        self.dismissed.set(Some(untrack(|| self.field.text())));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mention_or_a_leading_command_is_completed() {
        let at_end = |text: &str| word(text, text.len()).map(|(_, word)| word);
        assert_eq!(at_end("see\n@src/é").as_deref(), Some("@src/é"));
        assert_eq!(at_end("/re").as_deref(), Some("/re"));
        for text in ["a@b.example", "run /re", "/usr/bin", "@done ", ""] {
            assert_eq!(at_end(text), None, "{text}");
        }
    }

    #[test]
    fn files_are_relative_and_ranked_by_name() {
        let paths = ["/p/auth/x.rs", "/p/src/oauth.rs", "/p/my docs/auth.md"].map(String::from);
        let texts: Vec<_> = files(&paths, "/p", "Auth").into_iter().map(|it| it.text).collect();
        assert_eq!(texts, ["@\"my docs/auth.md\"", "@src/oauth.rs", "@auth/x.rs"]);
    }
}
