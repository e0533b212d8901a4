//! A dialog of several fields. It stays open until its work is done, so a refusal loses nothing.
//! Knows nothing of what it asks for.

mod field;
mod listing;
mod picker;
mod view;

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::time::Duration;

pub use field::{Control, Field, Listing, Options, Typing};
use floem::action::exec_after;
use floem::event::Event;
use floem::keyboard::{Key, KeyEvent, NamedKey};
use floem::reactive::{RwSignal, Scope, SignalGet, SignalUpdate, untrack, with_scope};
use lumbridge_core::Problem;
pub use picker::{Picker, Step};
pub use view::view;

use crate::signal::set_if_changed;

/// What a form asks, and what its main button does.
pub struct Content {
    pub title: String,
    pub body: String,
    pub fields: Vec<Field>,
    pub accept: Box<dyn Fn() -> &'static str>,
    /// What the button for Escape says.
    pub dismiss: &'static str,
    pub dangerous: bool,
    pub on_accept: Box<dyn Fn(Rc<Form>)>,
}

impl Content {
    pub fn new(
        title: &str,
        fields: Vec<Field>,
        accept: &'static str,
        on_accept: impl Fn(Rc<Form>) + 'static,
    ) -> Self {
        let (accept, on_accept) = (Box::new(move || accept), Box::new(on_accept));
        Self {
            title: title.into(),
            body: String::new(),
            fields,
            accept,
            dismiss: "Cancel",
            dangerous: false,
            on_accept,
        }
    }
}

pub struct Form {
    pub content: Content,
    /// An index into the fields.
    pub focus: RwSignal<usize>,
    /// Why the last try was refused.
    pub problem: RwSignal<Option<Problem>>,
    /// What is being done since it was accepted.
    pub progress: RwSignal<Option<String>>,
    /// What it has been accepted with, and under which request id.
    tries: RefCell<Vec<(Answers, String)>>,
    hasher: RandomState,
}

/// For each field that is shown, a hash, since it may hold a secret.
type Answers = Vec<Option<u64>>;

thread_local! {
    /// With the scope that owns its signals.
    static CURRENT: RwSignal<Option<(Rc<Form>, Scope)>> = Scope::new().create_rw_signal(None);
    /// The form that comes back when the present one closes.
    static COVERED: Cell<Option<(Rc<Form>, Scope)>> = const { Cell::new(None) };
}

/// Tracked.
pub fn current() -> Option<Rc<Form>> {
    CURRENT.with(SignalGet::get).map(|(form, _)| form)
}

fn show(form: Option<(Rc<Form>, Scope)>) {
    let before = CURRENT.with(SignalGet::get_untracked);
    CURRENT.with(|current| current.set(form));
    for (_, scope) in before.into_iter().chain(COVERED.take()) {
        // Later, because its view reads it until Floem has removed the view.
        exec_after(Duration::from_secs(1), move |_| scope.dispose());
    }
}

/// Replaces any form that is open. What `build` creates lives as long as the form.
pub fn open(build: impl FnOnce(Scope) -> Content) {
    let scope = Scope::new();
    let form = untrack(|| {
        with_scope(scope, || Form {
            content: build(scope),
            focus: RwSignal::new(0),
            problem: RwSignal::new(None),
            progress: RwSignal::new(None),
            tries: RefCell::default(),
            hasher: RandomState::new(),
        })
    });
    untrack(|| form.focus_on(form.reachable().first().copied().unwrap_or(0)));
    let form = Rc::new(form);
    // A field can give way to others once an answer has come, and must not keep the keys.
    let watched = Rc::downgrade(&form);
    scope.create_effect(move |_| {
        let Some(form) = watched.upgrade() else { return };
        let reachable = form.reachable();
        if !reachable.contains(&form.focus.get_untracked())
            && let Some(&first) = reachable.first()
        {
            untrack(|| form.focus_on(first));
        }
    });
    show(Some((form, scope)));
}

/// As `open`, but a form that is open comes back afterwards, with all that was typed in it.
pub fn open_over(build: impl FnOnce(Scope) -> Content) {
    let covered = CURRENT.with(|current| current.try_update(Option::take)).flatten();
    open(build);
    COVERED.set(covered);
}

/// Work that the form began goes on.
pub fn cancel() {
    show(COVERED.take());
}

impl Form {
    pub fn is_open(&self) -> bool {
        untrack(current).is_some_and(|open| std::ptr::eq(&*open, self))
    }

    pub fn accept(self: &Rc<Self>) {
        if self.progress.get_untracked().is_none() {
            self.problem.set(None);
            untrack(|| (self.content.on_accept)(self.clone()));
        }
    }

    /// The same for the same answers, so that trying again after a lost reply does nothing twice.
    pub fn request_id(&self) -> String {
        let hash = |field: &Field| {
            (field.is_shown)().then(|| self.hasher.hash_one(field.control.answer()))
        };
        let answers: Answers = untrack(|| self.content.fields.iter().map(hash).collect());
        // A field can fill itself in, or appear, when its host comes back.
        let is_same = |(before, now): (&Option<u64>, &Option<u64>)| {
            before.is_none() || now.is_none() || before == now
        };
        let mut tries = self.tries.borrow_mut();
        let earlier = tries.iter().position(|(before, _)| before.iter().zip(&answers).all(is_same));
        let id = earlier.map_or_else(lumbridge_client::request_id, |at| tries.remove(at).1);
        tries.push((answers, id.clone()));
        id
    }

    /// Says what is under way. The form cannot be accepted again until it has ended.
    pub fn begin(&self, progress: impl Into<String>) {
        if self.is_open() {
            self.progress.set(Some(progress.into()));
        }
    }

    pub fn close(&self) {
        if self.is_open() {
            cancel();
        }
    }

    /// Shows the problem and takes answers again. Gives it back if the form has been closed.
    pub fn refuse(&self, problem: Problem) -> Option<Problem> {
        if !self.is_open() {
            return Some(problem);
        }
        self.progress.set(None);
        self.problem.set(Some(problem));
        None
    }

    fn reachable(&self) -> Vec<usize> {
        let fields = self.content.fields.iter().enumerate();
        let takes_keys = |field: &Field| {
            (field.is_shown)() && !matches!(field.control, Control::Fact(_) | Control::Picture(..))
        };
        fields.filter(|(_, field)| takes_keys(field)).map(|(index, _)| index).collect()
    }

    pub fn focus_on(&self, index: usize) {
        set_if_changed(self.focus, index);
        for (other, field) in self.content.fields.iter().enumerate() {
            field.control.set_active(other == index);
        }
    }

    fn step(&self, by: isize) {
        let reachable = self.reachable();
        let at = reachable.iter().position(|&index| index == self.focus.get_untracked());
        let to = (at.unwrap_or(0) as isize + by).rem_euclid(reachable.len().max(1) as isize);
        if let Some(&index) = reachable.get(to as usize) {
            self.focus_on(index);
        }
    }

    pub fn focused(&self) -> Option<&Control> {
        self.content.fields.get(self.focus.get_untracked()).map(|field| &field.control)
    }

    pub fn input(self: &Rc<Self>, event: &Event) {
        match event {
            Event::KeyDown(key) => self.key(key),
            _ => self.focused().into_iter().for_each(|control| control.ime(event)),
        }
    }

    fn key(self: &Rc<Self>, event: &KeyEvent) {
        let shift = event.modifiers.shift();
        match event.key.logical_key {
            Key::Named(NamedKey::Escape) => cancel(),
            // The Enter that opened this form may still be held down.
            Key::Named(NamedKey::Enter) if event.key.repeat => {}
            Key::Named(NamedKey::Enter) if self.focused().is_some_and(Control::takes_enter) => {}
            Key::Named(NamedKey::Enter) if !shift => self.accept(),
            Key::Named(NamedKey::Tab) => self.step(if shift { -1 } else { 1 }),
            _ if self.focused().is_some_and(|control| control.key(event)) => {}
            Key::Named(NamedKey::ArrowDown) => self.step(1),
            Key::Named(NamedKey::ArrowUp) => self.step(-1),
            _ => {}
        }
    }
}
