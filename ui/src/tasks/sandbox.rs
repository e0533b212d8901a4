//! Asking for a sandbox, and trusting what one has written.

use floem::reactive::{Memo, SignalGet, create_effect, create_memo, untrack};
use lumbridge_api::v1;
use lumbridge_client::request_id;

use super::Task;
use super::deletion::confirm;
use crate::app::State;
use crate::bridge::call;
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

impl State {
    pub(super) fn confirm_vouch(&'static self, task: &Task) {
        let title = format!("Trust what the sandbox wrote in “{}”?", task.record.name);
        let body =
            "Git hooks will run there again, as you, and may run its files. Review them first.";
        let id = task.record.workspace_id.clone();
        confirm(title, body.into(), "Trust", move || {
            let request =
                v1::TrustWorkspaceRequest { request_id: request_id(), workspace: id.clone() };
            self.mutate(call!(self, workspaces.trust, request));
        });
    }
}
