//! The kinds of field that a form has, and what keys do in each.

use std::rc::Rc;

use floem::event::Event;
use floem::keyboard::{Key, KeyEvent, NamedKey};
use floem::reactive::{
    Memo, RwSignal, Scope, SignalGet, SignalUpdate, SignalWith, create_memo, untrack,
};

use super::Picker;
use crate::surface_action::SurfaceAction;
use crate::widgets::{Text, TextField};

/// No more completions than this are offered at once.
const MOST_SUGGESTIONS: usize = 5;

pub struct Field {
    pub label: &'static str,
    pub control: Control,
    pub is_shown: Rc<dyn Fn() -> bool>,
    /// A line under the control, unless it is empty.
    pub note: Rc<dyn Fn() -> Text>,
}

impl Field {
    pub fn new(label: &'static str, control: Control) -> Self {
        Self { label, control, is_shown: Rc::new(|| true), note: Rc::new(Text::default) }
    }

    /// Something that is only read, and may change.
    pub fn fact(label: &'static str, text: impl Fn() -> Text + 'static) -> Self {
        Self::new(label, Control::Fact(Rc::new(move || vec![text()])))
    }

    pub fn picture(
        label: &'static str,
        view: impl Fn() -> floem::AnyView + 'static,
        words: impl Fn() -> Vec<String> + 'static,
    ) -> Self {
        Self::new(label, Control::Picture(Rc::new(view), Rc::new(words)))
    }

    pub fn shown_if(self, is_shown: impl Fn() -> bool + 'static) -> Self {
        Self { is_shown: Rc::new(is_shown), ..self }
    }

    pub fn noting(self, note: impl Fn() -> Text + 'static) -> Self {
        Self { note: Rc::new(note), ..self }
    }
}

#[derive(Clone)]
pub enum Control {
    Line(Typing),
    Options(Options),
    Listing(Listing),
    Picker(Picker),
    /// Paragraphs that never take the keys.
    Fact(Rc<dyn Fn() -> Vec<Text>>),
    /// A view that never takes the keys, and the same in words for a screen reader.
    Picture(Rc<dyn Fn() -> floem::AnyView>, Rc<dyn Fn() -> Vec<String>>),
    /// Arrows go to one, and Space or a click calls the function with its id.
    Buttons(Options, Rc<dyn Fn(&str)>),
}

/// Text that is read, not edited. None of it is left out.
#[derive(Clone)]
pub struct Listing {
    pub lines: Rc<Vec<Text>>,
    /// The first row in view, and the greatest that it can be. The view keeps the second.
    pub(super) first: RwSignal<usize>,
    pub(super) last_first: RwSignal<usize>,
    /// How many rows fit.
    pub(super) page: RwSignal<usize>,
}

impl Listing {
    pub fn new(lines: Vec<Text>) -> Self {
        let [first, last_first, page] = [0, 0, 1].map(RwSignal::new);
        Self { lines: Rc::new(lines), first, last_first, page }
    }

    /// Returns whether it moved.
    pub(super) fn scroll_by(&self, rows: isize) -> bool {
        let from = self.first.get_untracked().min(self.last_first.get_untracked());
        let to = from.saturating_add_signed(rows).min(self.last_first.get_untracked());
        self.first.set(to);
        to != from
    }

    /// Tracked.
    pub fn has_more(&self) -> bool {
        self.first.get() < self.last_first.get()
    }

    /// Returns whether there was another page.
    pub fn turn_page(&self) -> bool {
        self.scroll_by(self.page.get_untracked() as isize)
    }
}

/// One line of text, with completions that Down and Up go through.
#[derive(Clone, Copy)]
pub struct Typing {
    pub field: TextField,
    pub placeholder: Memo<String>,
    pub suggestions: Memo<Vec<String>>,
    /// The suggestion that was taken, and what had been typed before it.
    taken: RwSignal<Option<(String, String)>>,
}

impl Typing {
    /// `candidates` is given what has been typed. Those that contain it are suggested.
    pub fn new(
        placeholder: impl Fn() -> String + 'static,
        candidates: impl Fn(&str) -> Vec<String> + 'static,
    ) -> Self {
        let (field, taken) = (TextField::new(Scope::current()), RwSignal::new(None));
        let typed = create_memo(move |_| match (field.text(), taken.get()) {
            (text, Some((suggestion, before))) if text == suggestion => before,
            (text, _) => text,
        });
        let suggestions = create_memo(move |_| {
            let typed = typed.get();
            let fits = |one: &String| one.to_lowercase().contains(&typed.to_lowercase());
            let mut all: Vec<_> = candidates(&typed).into_iter().filter(fits).collect();
            all.truncate(if all == [typed] { 0 } else { MOST_SUGGESTIONS });
            all
        });
        Self { field, placeholder: create_memo(move |_| placeholder()), suggestions, taken }
    }

    /// Shift+Enter starts another.
    pub fn lines(placeholder: impl Fn() -> String + 'static) -> Self {
        Self { field: TextField::lines(Scope::current()), ..Self::plain(placeholder) }
    }

    /// For a passphrase or a secret.
    pub fn hidden(placeholder: impl Fn() -> String + 'static) -> Self {
        Self { field: TextField::hidden(Scope::current()), ..Self::plain(placeholder) }
    }

    pub fn plain(placeholder: impl Fn() -> String + 'static) -> Self {
        Self::new(placeholder, |_| Vec::new())
    }

    /// Tracked.
    pub fn text(&self) -> String {
        self.field.text().trim().to_owned()
    }

    pub fn take(&self, suggestion: &str) {
        let before = match (untrack(|| self.field.text()), self.taken.get_untracked()) {
            (text, Some((taken, before))) if text == taken => before,
            (text, _) => text,
        };
        floem::reactive::batch(|| {
            self.taken.set(Some((suggestion.into(), before)));
            self.field.set_text(suggestion);
        });
    }

    fn step(&self, by: isize) -> bool {
        let (all, text) = (self.suggestions.get_untracked(), untrack(|| self.field.text()));
        let to = match all.iter().position(|one| *one == text) {
            Some(at) => (at as isize + by).rem_euclid(all.len() as isize) as usize,
            None if by > 0 => 0,
            None => return false,
        };
        all.get(to).map(|suggestion| self.take(suggestion)).is_some()
    }
}

/// A row of choices, by id and label. Arrows choose one, or with `is_multiple` Space toggles each.
#[derive(Clone, Copy)]
pub struct Options {
    pub all: Memo<Vec<(String, String)>>,
    pub chosen: RwSignal<Vec<String>>,
    pub cursor: RwSignal<usize>,
    pub is_multiple: bool,
}

impl Options {
    pub fn any(all: impl Fn() -> Vec<(String, String)> + 'static, chosen: Vec<String>) -> Self {
        let all = create_memo(move |_| all());
        let cursor = all.with_untracked(|all| all.iter().position(|one| chosen.contains(&one.0)));
        let (chosen, cursor) = (RwSignal::new(chosen), RwSignal::new(cursor.unwrap_or(0)));
        Self { all, chosen, cursor, is_multiple: true }
    }

    pub fn one(all: impl Fn() -> Vec<(String, String)> + 'static, chosen: &str) -> Self {
        Self { is_multiple: false, ..Self::any(all, vec![chosen.into()]) }
    }

    /// The first choice is chosen.
    pub fn fixed(all: &'static [(&str, &str)]) -> Self {
        Self::one(|| all.iter().map(|&(id, label)| (id.into(), label.into())).collect(), all[0].0)
    }

    /// The first id that is chosen, or nothing. Tracked.
    pub fn value(&self) -> String {
        self.chosen.with(|chosen| chosen.first().cloned().unwrap_or_default())
    }

    pub fn press(&self, index: usize) {
        let Some((id, _)) = self.all.with_untracked(|all| all.get(index).cloned()) else { return };
        self.cursor.set(index);
        self.chosen.update(|chosen| match chosen.iter().position(|other| *other == id) {
            _ if !self.is_multiple => *chosen = vec![id],
            Some(at) => drop(chosen.remove(at)),
            None => chosen.push(id),
        });
    }

    fn step(&self, by: isize) {
        let count = self.all.with_untracked(Vec::len).max(1) as isize;
        let to = (self.cursor.get_untracked() as isize + by).rem_euclid(count) as usize;
        if self.is_multiple { self.cursor.set(to) } else { self.press(to) }
    }
}

impl Control {
    pub fn listing(lines: Vec<Text>) -> Self {
        Self::Listing(Listing::new(lines))
    }

    fn typing(&self) -> Option<&Typing> {
        match self {
            Self::Line(typing) | Self::Picker(Picker { typing, .. }) => Some(typing),
            _ => None,
        }
    }

    /// What has been typed or chosen.
    pub(super) fn answer(&self) -> Vec<String> {
        match self {
            Self::Options(options) => options.chosen.get(),
            _ => self.typing().map(|typing| typing.field.text()).into_iter().collect(),
        }
    }

    /// Acts on Enter, if that is not meant for the form.
    pub(super) fn takes_enter(&self) -> bool {
        matches!(self, Self::Picker(picker) if picker.take(picker.cursor.get_untracked()))
    }

    pub(super) fn set_active(&self, active: bool) {
        if let Some(typing) = self.typing() {
            typing.field.set_active(active);
        }
    }

    /// Returns whether the key was this control's.
    pub(super) fn key(&self, event: &KeyEvent) -> bool {
        let named = match event.key.logical_key {
            Key::Named(named) => Some(named),
            _ => None,
        };
        match (self, named) {
            (Self::Line(typing), _) if typing.field.has_lines() => return typing.field.key(event),
            (Self::Line(typing), Some(NamedKey::ArrowDown)) => return typing.step(1),
            (Self::Line(typing), Some(NamedKey::ArrowUp)) => return typing.step(-1),
            (Self::Line(typing), _) => return typing.field.key(event),
            (Self::Picker(picker), Some(NamedKey::ArrowDown)) => return picker.step(1),
            (Self::Picker(picker), Some(NamedKey::ArrowUp)) => return picker.step(-1),
            (Self::Picker(picker), _) => return picker.typing.field.key(event),
            (Self::Options(all) | Self::Buttons(all, _), Some(NamedKey::ArrowLeft)) => all.step(-1),
            (Self::Options(all) | Self::Buttons(all, _), Some(NamedKey::ArrowRight)) => all.step(1),
            (Self::Buttons(buttons, press), Some(NamedKey::Space)) => {
                let all = buttons.all.get_untracked();
                all.get(buttons.cursor.get_untracked()).into_iter().for_each(|(id, _)| press(id));
            }
            (Self::Options(options), Some(NamedKey::Space)) => {
                options.press(options.cursor.get_untracked());
            }
            (Self::Listing(listing), Some(key)) => {
                let page = listing.page.get_untracked() as isize;
                let by = match key {
                    NamedKey::ArrowUp => -1,
                    NamedKey::ArrowDown => 1,
                    NamedKey::PageUp => -page,
                    NamedKey::PageDown => page,
                    _ => return false,
                };
                listing.scroll_by(by);
            }
            _ => return false,
        }
        true
    }

    pub(super) fn ime(&self, event: &Event) {
        if let Some(typing) = self.typing() {
            typing.field.ime(event);
        }
    }

    /// The window's copy, paste and select-all keys. Returns whether the action was one of them.
    pub fn edit(&self, action: SurfaceAction) -> bool {
        match (self.typing(), action) {
            (Some(typing), SurfaceAction::Copy) => typing.field.copy(),
            (Some(typing), SurfaceAction::Paste) => typing.field.paste(),
            (Some(typing), SurfaceAction::SelectAll) => typing.field.select_all(),
            _ => return false,
        }
        true
    }
}
