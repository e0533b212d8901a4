//! Deleting a task while its host is away, when nobody can say what would be lost.

use lumbridge_api::v1;

use super::Task;
use super::deletion::removal;
use crate::app::State;
use crate::bridge::call;
use crate::form::{self, Content, Control, Field, Options};
use crate::widgets::Text;

impl State {
    pub(super) fn ask_to_delete_later(&'static self, task: &Task) {
        let v1::Task { id, name, host, branch, .. } = task.record.clone();
        form::open(|_| {
            let work =
                Options::fixed(&[("stop", "Stops the deletion"), ("discard", "Is discarded")]);
            let fate = Options::fixed(&[("keep", "Keep"), ("delete", "Delete")]);
            let discards = move || work.value() == "discard";
            let note = move || match discards() {
                true => "That work is saved first, and “Restore a task” brings it back.",
                false => "If it has unsaved work, the task stays and you are told under Waiting.",
            };
            let fields = vec![
                Field::new("Unsaved", Control::Options(work))
                    .noting(move || Text::new(note()).muted()),
                Field::new("Branch", Control::Options(fate)).shown_if(move || !branch.is_empty()),
            ];
            let (title, body) = (
                format!("Delete “{name}”?"),
                format!(
                    "{host} is away. When it is back, the task's sessions end and its worktree is removed."
                ),
            );
            let content = Content::new(&title, fields, "Delete later", move |form| {
                let (discard, delete_branch) = (discards(), fate.value() == "delete");
                let request = v1::RemoveTaskRequest { discard, delete_branch, ..removal(&id) };
                let name = name.clone();
                self.submit(
                    form,
                    "Deleting…",
                    call!(self, tasks.remove, request),
                    move |deletion| {
                        self.tell_of_deletion(&name, &deletion);
                    },
                );
            });
            Content { body, dangerous: true, ..content }
        });
    }
}
