//! The window's one dialog: a confirmation, or a question with a one-line answer. Knows no surface.

mod view;

use std::rc::Rc;

use floem::keyboard::{Key, KeyEvent, NamedKey};
use floem::reactive::{RwSignal, Scope, SignalGet, SignalUpdate, untrack};
use lumbridge_core::Problem;
pub use view::view;

use crate::widgets::TextField;

/// Few enough that the buttons stay inside the smallest window.
const PREVIEW_LINES: usize = 4;

/// The first lines of what is being agreed to, and how many follow.
#[derive(Clone, Debug, Default)]
pub struct Preview {
    pub lines: Vec<String>,
    pub more: usize,
}

impl Preview {
    pub fn of<'a>(mut all: impl Iterator<Item = &'a str>) -> Self {
        let mut lines: Vec<_> = all.by_ref().take(PREVIEW_LINES).map(crate::text::line).collect();
        let more = match all.count() {
            0 => 0,
            // The count takes the place of the last line.
            rest => rest + usize::from(lines.pop().is_some()),
        };
        Self { lines, more }
    }
}

#[derive(Clone, Debug)]
pub struct Confirmation {
    pub title: String,
    pub body: String,
    pub preview: Preview,
    pub accept: &'static str,
    pub dangerous: bool,
}

pub struct Question {
    pub title: String,
    /// What the field starts with.
    pub answer: String,
    /// Why the last answer was refused.
    pub problem: Option<Problem>,
    pub accept: &'static str,
}

pub struct Dialog {
    pub content: Confirmation,
    pub field: Option<TextField>,
    pub problem: Option<Problem>,
    on_accept: Box<dyn Fn(String)>,
}

thread_local! {
    static CURRENT: RwSignal<Option<Rc<Dialog>>> = Scope::new().create_rw_signal(None);
    static FIELD: TextField = TextField::new(Scope::new());
}

/// Tracked.
pub fn current() -> Option<Rc<Dialog>> {
    CURRENT.with(SignalGet::get)
}

fn show(dialog: Option<Dialog>) {
    CURRENT.with(|current| current.set(dialog.map(Rc::new)));
}

/// Replaces any dialog that is open, as if that had been cancelled.
pub fn confirm(content: Confirmation, on_accept: impl Fn() + 'static) {
    let on_accept = Box::new(move |_| on_accept());
    show(Some(Dialog { content, field: None, problem: None, on_accept }));
}

pub fn ask(question: Question, on_accept: impl Fn(String) + 'static) {
    let Question { title, answer, problem, accept } = question;
    let field = FIELD.with(|field| *field);
    field.set_text(&answer);
    field.select_all();
    let content = Confirmation {
        title,
        body: String::new(),
        preview: Preview::default(),
        accept,
        dangerous: false,
    };
    show(Some(Dialog { content, field: Some(field), problem, on_accept: Box::new(on_accept) }));
}

pub fn cancel() {
    show(None);
}

pub fn accept() {
    if let Some(dialog) = untrack(current) {
        show(None);
        (dialog.on_accept)(dialog.field.map(|field| untrack(|| field.text())).unwrap_or_default());
    }
}

impl Dialog {
    pub fn key(&self, event: &KeyEvent) {
        match event.key.logical_key {
            // The Enter that opened this dialog may still be held down.
            Key::Named(NamedKey::Enter) if event.key.repeat => {}
            Key::Named(NamedKey::Enter) => accept(),
            Key::Named(NamedKey::Escape) => cancel(),
            _ => drop(self.field.map(|field| field.key(event))),
        }
    }
}
