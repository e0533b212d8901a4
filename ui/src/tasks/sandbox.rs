//! Asking for a sandbox, and trusting what one has written.

use std::path::Path;

use floem::reactive::{Memo, SignalGet, create_effect, create_memo, untrack};
use lumbridge_api::v1;
use lumbridge_client::request_id;

use super::Task;
use super::deletion::confirm;
use crate::app::{Notice, State};
use crate::bridge::call;
use crate::form::{Control, Field, Options};
use crate::settings;
use crate::widgets::{Text, Tone};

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
    /// Whether an agent in this folder is sandboxed unasked. Another host's own default is unknown.
    pub(super) fn usual_sandbox(&'static self, host_id: &str, folder: &str) -> Option<bool> {
        let workspaces = self.lists.workspaces.get();
        let holders = workspaces.iter().filter(|one| {
            self.on(&one.host_id).host_id == host_id && Path::new(folder).starts_with(&one.path)
        });
        let of_holder = holders.max_by_key(|one| one.path.len()).and_then(|holder| {
            let (tasks, projects) = (self.lists.tasks.get(), self.lists.projects.get());
            let task = tasks.iter().find(|task| task.workspace_id == holder.id);
            let roots = [&holder.id, &holder.repository_id];
            let project = projects.iter().find(|project| roots.contains(&&project.workspace_id));
            task.map(|task| task.sandbox).or(project.map(|project| project.sandbox))
        });
        of_holder.or_else(|| host_id.is_empty().then(|| settings::current().sandbox.default))
    }

    pub(super) fn confirm_vouch(&'static self, task: &Task) {
        let title = format!("Trust what the sandbox wrote in “{}”?", task.record.name);
        let body =
            "Git hooks will run there again, as you, and may run its files. Review them first.";
        let id = task.record.workspace_id.clone();
        confirm(title, body.into(), "Trust", move || {
            let request =
                v1::TrustWorkspaceRequest { request_id: request_id(), workspace: id.clone() };
            self.request(call!(self, workspaces.trust, request), move |trusted| {
                let message = format!("Trusted “{}”", trusted.name);
                let hint = "It is guarded again when a sandbox next starts there.".into();
                self.tell(Notice { message, hint, tone: Tone::Muted });
            });
        });
    }
}
