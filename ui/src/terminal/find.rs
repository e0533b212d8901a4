//! The find bar's search: matches nearby are found here, and distant ones by the runtime.

use std::ops::Range;

use floem::keyboard::KeyEvent;
use floem::reactive::Scope;
use lumbridge_api::v1::find_request::Target;
use lumbridge_screen::keys::{Key, Modifiers};
use regex::Regex;

use super::Terminal;
use super::connection::find_row;
use super::count::{self, Count};
use super::model::{Position, Transcript, search};
use crate::keyboard;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    #[default]
    Quiet,
    Searching,
    NoMatches,
    BadPattern,
}

impl Outcome {
    pub fn complaint(self) -> Option<&'static str> {
        match self {
            Self::NoMatches => Some("No matches"),
            Self::BadPattern => Some("Not a regex"),
            Self::Quiet | Self::Searching => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FindStatus {
    pub is_regex: bool,
    pub outcome: Outcome,
    pub count: Option<Count>,
}

#[derive(Default)]
pub struct Find {
    query: String,
    is_regex: bool,
    regex: Option<Regex>,
    /// A row, and which of its matches. Beyond the last means the last: the row may not be here yet.
    current: Option<(u64, usize)>,
    outcome: Outcome,
    /// Owns the request under way.
    request: Option<Scope>,
    count: Option<Count>,
    counting: Option<Scope>,
}

impl Find {
    pub fn status(&self) -> FindStatus {
        FindStatus { is_regex: self.is_regex, outcome: self.outcome, count: self.count }
    }

    pub fn regex(&self) -> Option<&Regex> {
        self.regex.as_ref()
    }

    pub fn current(&self, transcript: &Transcript) -> Option<Range<Position>> {
        let (row, index) = self.current?;
        let matches = search::matches_in(transcript, self.regex()?, row);
        matches.get(index).or(matches.last()).cloned()
    }

    fn compile(&mut self) {
        let compiled = Regex::new(&search::pattern(&self.query, self.is_regex));
        self.outcome = if compiled.is_ok() { Outcome::Quiet } else { Outcome::BadPattern };
        self.regex = compiled.ok().filter(|_| !self.query.is_empty());
        (self.current, self.count) = (None, None);
    }

    /// Moves to the neighbouring match in the same row, if there is one.
    fn step_within_row(&mut self, transcript: &Transcript, backward: bool) -> Option<()> {
        let (row, index) = self.current?;
        let count = search::matches_in(transcript, self.regex()?, row).len();
        let index = index.min(count.checked_sub(1)?);
        let next = if backward { index.checked_sub(1)? } else { index + 1 };
        (next < count).then(|| self.current = Some((row, next)))
    }
}

impl Terminal {
    pub(super) fn follow_query(&self) {
        let (query, terminal) = (self.0.query, self.clone());
        self.0.scope.create_updater(
            move || query.text(),
            move |text| {
                let differs = |find: &Find| find.query != text;
                if terminal.read(|state| state.find.as_ref().is_some_and(differs)) {
                    terminal.search_afresh(|find| find.query = text);
                }
            },
        );
    }

    pub(super) fn open_find(&self) {
        if self.read(|state| state.find.is_none()) {
            let query = floem::reactive::untrack(|| self.0.query.text());
            self.note(|state| state.find = Some(Find::default()));
            self.search_afresh(|find| find.query = query);
        }
        self.0.query.select_all();
    }

    /// The view stays where the search left it.
    pub(super) fn close_find(&self) {
        self.cancel_search();
        self.cancel_count();
        self.change(|state| state.find = None);
    }

    pub(super) fn toggle_regex(&self) {
        self.search_afresh(|find| find.is_regex = !find.is_regex);
    }

    pub(super) fn find_key(&self, event: &KeyEvent) {
        let Some(chord) = keyboard::chord(event).filter(|_| event.key.state.is_pressed()) else {
            self.0.query.key(event);
            return;
        };
        let shift = chord.modifiers.contains(Modifiers::SHIFT);
        match chord.key {
            Key::Escape => self.close_find(),
            Key::Enter | Key::Function(3) => self.step_find(!shift),
            Key::Up => self.step_find(true),
            Key::Down => self.step_find(false),
            Key::Character('r') if chord.modifiers == Modifiers::ALT => self.toggle_regex(),
            _ => drop(self.0.query.key(event)),
        }
    }

    fn search_afresh(&self, edit: impl FnOnce(&mut Find)) {
        self.note(|state| {
            if let Some(find) = &mut state.find {
                edit(find);
                find.compile();
            }
        });
        self.cancel_count();
        self.step_find(true);
    }

    fn cancel_count(&self) {
        self.note(|state| state.find.as_mut()?.counting.take())
            .into_iter()
            .for_each(|one| one.dispose());
    }

    /// After each step, so that the count takes in new output.
    fn count_matches(&self) {
        let regex = self.read(|state| {
            state.find.as_ref().filter(|find| find.counting.is_none())?.regex.clone()
        });
        let Some(regex) = regex else { return };
        let (scope, terminal) = (self.0.scope.create_child(), self.clone());
        self.note(|state| state.find.iter_mut().for_each(|find| find.counting = Some(scope)));
        let counted = count::matches(self.0.bridge.client(), self.0.session.clone(), regex);
        self.0.bridge.run(scope, counted, move |count| {
            terminal.note(|state| state.find.iter_mut().for_each(|find| find.count = count));
            terminal.cancel_count();
            terminal.publish();
        });
    }

    fn cancel_search(&self) {
        if let Some(request) = self.note(|state| state.find.as_mut()?.request.take()) {
            request.dispose();
        }
    }

    pub(super) fn step_find(&self, backward: bool) {
        if self.read(|state| state.find.is_none()) {
            return self.open_find();
        }
        self.cancel_search();
        let request = self.0.scope.create_child();
        let wanted = self.change(|state| {
            let find = state.find.as_mut()?;
            find.request = Some(request);
            let pattern = find.regex()?.as_str().to_owned();
            if find.step_within_row(state.viewport.transcript(), backward).is_some() {
                state.viewport.reveal(find.current?.0);
                return None;
            }
            find.outcome = Outcome::Searching;
            let rows = state.viewport.rows();
            let from_view = if backward { rows.end } else { rows.start };
            Some((pattern, find.current.map_or(from_view, |(row, _)| row + u64::from(!backward))))
        });
        let Some((pattern, from_row)) = wanted else { return };
        let (client, session) = (self.0.bridge.client(), self.0.session.clone());
        let search = async move {
            let from =
                |row| find_row(&client, &session, Target::Pattern(pattern.clone()), row, backward);
            match from(from_row).await {
                // Round to the other end.
                Ok(None) => from(if backward { u64::MAX } else { 0 }).await,
                found => found,
            }
        };
        let terminal = self.clone();
        self.0.bridge.run(request, search, move |found| {
            terminal.show_match(found.as_ref().ok().copied(), backward);
            if let Ok(Some(_)) = found {
                terminal.count_matches();
            }
            if let Err(problem) = found {
                terminal.warn(format!("Cannot search: {problem}"));
            }
        });
    }

    /// With no answer, the search failed.
    fn show_match(&self, answer: Option<Option<u64>>, backward: bool) {
        self.change(|state| {
            let Some(find) = &mut state.find else { return };
            find.outcome = if answer == Some(None) { Outcome::NoMatches } else { Outcome::Quiet };
            find.current = answer.flatten().map(|row| (row, if backward { usize::MAX } else { 0 }));
            if let Some((row, _)) = find.current {
                state.viewport.reveal(row);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::super::model::fixtures::viewport;
    use super::*;

    fn searching(query: &str, is_regex: bool) -> Find {
        let mut find = Find { query: query.into(), is_regex, ..Find::default() };
        find.compile();
        find
    }

    #[test]
    fn each_match_of_a_row_is_visited_before_the_runtime_is_asked() {
        let viewport = viewport(20, &[], &["ab ab ab"]);
        let mut find = Find { current: Some((0, usize::MAX)), ..searching("ab", false) };
        let mut columns = vec![find.current(viewport.transcript()).unwrap().start.column];
        while find.step_within_row(viewport.transcript(), true).is_some() {
            columns.push(find.current(viewport.transcript()).unwrap().start.column);
        }
        assert_eq!(columns, [6, 3, 0]);
    }

    #[test]
    fn a_broken_regex_is_said_to_be_broken_and_is_fine_as_text() {
        assert_eq!(searching("a(", true).outcome, Outcome::BadPattern);
        assert!(searching("a(", false).regex().is_some());
        assert!(searching("", false).regex().is_none());
    }
}
