//! The field that asks for a sandbox.

use floem::reactive::{Memo, SignalGet, create_effect, create_memo, untrack};

use crate::form::{Control, Field, Options};
use crate::widgets::Text;

#[derive(Clone, Copy)]
pub struct SandboxChoice {
    options: Options,
    usual: Memo<Option<bool>>,
}

impl SandboxChoice {
    /// `usual` is what the task or project says, if that is known. The field follows it.
    pub fn new(usual: impl Fn() -> Option<bool> + 'static) -> Self {
        let options = Options::fixed(&[("off", "Off"), ("on", "On")]);
        let usual = create_memo(move |_| usual());
        let is_usual = create_memo(move |_| usual.get() == Some(true));
        create_effect(move |_| {
            let index = usize::from(is_usual.get());
            untrack(|| options.press(index));
        });
        Self { options, usual }
    }

    fn is_on(&self) -> bool {
        self.options.value() == "on"
    }

    pub fn field(self) -> Field {
        let note = move || match self.is_on() {
            true => "It can write only its worktree, and cannot read your keys.",
            false => "",
        };
        Field::new("Sandbox", Control::Options(self.options))
            .noting(move || Text::new(note()).muted())
    }

    /// Off is said only against a default that the user has seen, so that it lifts no other.
    pub fn request(&self) -> Option<bool> {
        (self.is_on() || self.usual.get() == Some(true)).then(|| self.is_on())
    }
}
