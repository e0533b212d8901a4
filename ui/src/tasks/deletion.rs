//! Dialogs that say exactly what would go before a task or its files do.

use std::rc::Rc;

use bytesize::ByteSize;
use floem::reactive::SignalWith;
use futures_util::future::try_join;
use lumbridge_api::v1;
use lumbridge_client::{git_env, request_id};
use lumbridge_core::Problem;
use lumbridge_core::text::count;

use super::Task;
use crate::app::{Notice, State};
use crate::bridge::call;
use crate::dialog::{self, Confirmation, Preview};
use crate::form::{self, Content, Control, Field, Options};
use crate::hosts::short_path_on;
use crate::widgets::{Text, Tone, sentence};

fn risk_lines(risks: &[v1::WorkspaceRisk]) -> Vec<Text> {
    let mut lines = Vec::new();
    for risk in risks {
        lines.push(Text::verbatim(&risk.summary).tone(Tone::Warning));
        lines.extend(risk.items.iter().map(|item| Text::verbatim(&format!("  {item}"))));
        let more = (risk.count as usize).saturating_sub(risk.items.len());
        lines.extend((more > 0).then(|| Text::verbatim(&format!("  and {more} more")).muted()));
    }
    lines
}

pub(super) fn removal(task: &str) -> v1::RemoveTaskRequest {
    v1::RemoveTaskRequest {
        request_id: request_id(),
        task: task.into(),
        caller_env: git_env(),
        ..Default::default()
    }
}

pub(super) fn confirm(
    title: String,
    body: String,
    accept: &'static str,
    then: impl Fn() + 'static,
) {
    let confirmation =
        Confirmation { title, body, preview: Preview::default(), accept, dangerous: true };
    dialog::confirm(confirmation, then);
}

impl State {
    /// A sentence that ends in a space, or nothing.
    fn sessions_that_end(&self, task: &Task) -> String {
        let running = self.summaries.with_untracked(|all| {
            all.iter().filter(|one| one.is_in(task) && one.status.is_running()).count()
        });
        match running {
            0 => String::new(),
            1 => "Its running session ends. ".into(),
            _ => format!("Its {running} running sessions end. "),
        }
    }

    pub(super) fn confirm_archive(&'static self, task: &Task) {
        let (id, ending) = (task.record.id.clone(), self.sessions_that_end(task));
        let body = format!("{ending}Its files stay, and “Restore a task” brings it back.");
        confirm(format!("Archive “{}”?", task.record.name), body, "Archive", move || {
            let (request_id, task, caller_env) = (request_id(), id.clone(), git_env());
            let request = v1::ArchiveTaskRequest { request_id, task, caller_env };
            self.mutate(call!(self, tasks.archive, request));
        });
    }

    pub(super) fn confirm_forget(&'static self, task: &Task) {
        let id = task.record.id.clone();
        // A deletion that is stuck has moved the files aside.
        let around = task.record.path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let body = format!(
            "Whatever is left of its files stays in {}.",
            short_path_on(&task.record.host_id, around)
        );
        confirm(format!("Forget “{}”?", task.record.name), body, "Forget", move || {
            let request = v1::RemoveTaskRequest { untrack: true, ..removal(&id) };
            self.mutate(call!(self, tasks.remove, request));
        });
    }

    pub(super) fn confirm_purge(&'static self, task: &Task) {
        let (id, host) = (task.record.id.clone(), self.on(&task.record.host_id));
        let body = match task.record.has_saved_work {
            true => "The work that was saved from it is destroyed. This cannot be undone.",
            false => "It can no longer be restored.",
        };
        confirm(format!("Purge “{}”?", task.record.name), body.into(), "Purge", move || {
            let request = v1::PurgeTaskRequest { request_id: request_id(), task: id.clone() };
            self.request(call!(host, tasks.purge, request), |_| self.load_deleted_tasks());
        });
    }

    pub(super) fn ask_to_delete(&'static self, task: Rc<Task>) {
        let workspace = task.record.workspace_id.clone();
        let sharers = self.lists.tasks.with_untracked(|all| {
            all.iter().filter(|other| other.workspace_id == workspace).count()
        });
        if !task.workspace.owned || sharers > 1 {
            let id = task.record.id.clone();
            let body = format!(
                "Its folder, {}, stays as it is.",
                short_path_on(&task.record.host_id, &task.record.path)
            );
            return confirm(
                format!("Delete “{}”?", task.record.name),
                body,
                "Delete",
                move || {
                    self.mutate(call!(self, tasks.remove, removal(&id)));
                },
            );
        }
        let risks = |delete_branch| {
            let workspace = workspace.clone();
            call!(
                self,
                workspaces.list_risks,
                v1::ListWorkspaceRisksRequest { workspace, delete_branch }
            )
        };
        self.request(try_join(risks(false), risks(true)), move |(keeping, deleting)| {
            form::open(|_| self.deletion_form(&task, [keeping.risks, deleting.risks]));
        });
    }

    /// `risks` are those with the branch kept, and with it deleted.
    fn deletion_form(&'static self, task: &Task, risks: [Vec<v1::WorkspaceRisk>; 2]) -> Content {
        let fate = Options::fixed(&[("keep", "Keep"), ("delete", "Delete")]);
        let deletes_branch = move || fate.value() == "delete";
        let is_risky = [!risks[0].is_empty(), !risks[1].is_empty()];
        let discards = move || is_risky[usize::from(deletes_branch())];
        let listing = |with_branch: bool| {
            let saved =
                "This work is discarded. It is saved first, and “Restore a task” brings it back.";
            let lines = risk_lines(&risks[usize::from(with_branch)]);
            Field::new("Would be lost", Control::listing(lines))
                .shown_if(move || discards() && deletes_branch() == with_branch)
                .noting(move || Text::new(saved).muted())
        };
        let (branch, has_branch) = (task.record.branch.clone(), !task.record.branch.is_empty());
        let branch = Field::new("Branch", Control::Options(fate))
            .shown_if(move || has_branch)
            .noting(move || {
                let fate = if deletes_branch() { "is deleted" } else { "stays" };
                let safe = if discards() { "" } else { " No work is lost." };
                Text::new(format!("{branch} {fate}.{safe}")).muted()
            });
        let (id, name) = (task.record.id.clone(), task.record.name.clone());
        let title = format!("Delete “{name}”?");
        let fields = vec![listing(false), listing(true), branch];
        let content = Content::new(&title, fields, "Delete", move |form| {
            let (discard, delete_branch, name) = (discards(), deletes_branch(), name.clone());
            let request = v1::RemoveTaskRequest {
                request_id: form.request_id(),
                discard,
                delete_branch,
                ..removal(&id)
            };
            self.submit(form, "Deleting…", call!(self, tasks.remove, request), move |deletion| {
                self.tell_of_deletion(&name, &deletion);
            });
        });
        let folder = short_path_on(&task.record.host_id, &task.record.path);
        Content {
            body: format!("{}The folder {folder} is removed.", self.sessions_that_end(task)),
            accept: Box::new(move || if discards() { "Discard and delete" } else { "Delete" }),
            dangerous: true,
            ..content
        }
    }

    pub(super) fn tell_of_deletion(&self, name: &str, deletion: &v1::WorkspaceDeletion) {
        if !deletion.waits_for_host.is_empty() {
            return self
                .remark(&format!("“{name}” is deleted when {} is back", deletion.waits_for_host));
        }
        let branch = match (&deletion.branch[..], deletion.branch_deleted) {
            ("", _) => None,
            (branch, true) => Some(format!("The branch {branch} is deleted")),
            (branch, false) => Some(format!("The branch {branch} stays")),
        };
        let saved = (!deletion.recovery_ref.is_empty() || !deletion.saved_paths.is_empty())
            .then(|| "“Restore a task” brings back its work".to_owned());
        let parts = deletion.warnings.iter().map(|one| sentence(one)).chain(branch).chain(saved);
        self.tell(Notice {
            message: format!("Deleted “{name}”"),
            hint: parts.map(|part| part + ".").collect::<Vec<_>>().join(" "),
            tone: if deletion.warnings.is_empty() { Tone::Muted } else { Tone::Warning },
        });
    }

    /// With no project, in all of them.
    pub fn ask_to_prune(&'static self, project: String) {
        let listed = call!(self, tasks.list_prunable, v1::ListPrunableTasksRequest { project });
        self.request(listed, |listed| {
            let found =
                listed.candidates.into_iter().filter_map(|one| Some((one.task?, one.reason)));
            let found: Vec<_> = found.collect();
            match found.is_empty() {
                true => self.remark("No task is merged or finished"),
                false => form::open(|_| self.pruning_form(found)),
            }
        });
    }

    fn pruning_form(&'static self, found: Vec<(v1::Task, String)>) -> Content {
        let describe = |(task, reason): &(v1::Task, String)| {
            (task.id.clone(), format!("{}: {reason}", task.name))
        };
        let all: Vec<_> = found.iter().map(describe).collect();
        let ids = all.iter().map(|(id, _)| id.clone()).collect();
        let tasks = Options::any(move || all.clone(), ids);
        let fields = vec![Field::new("Tasks", Control::Options(tasks))];
        let content = Content::new("Prune tasks", fields, "Delete", move |form| {
            let is_there =
                |id: &&String| self.lists.tasks.with(|all| all.iter().any(|one| one.id == **id));
            let removals: Vec<_> = tasks.chosen.with(|ids| {
                ids.iter()
                    .filter(is_there)
                    .map(|id| call!(self, tasks.remove, removal(id)))
                    .collect()
            });
            let done = format!("Deleted {}", count(removals.len(), "task"));
            let all = async move {
                for removal in removals {
                    removal.await?;
                }
                Ok::<_, Problem>(())
            };
            self.submit(form, "Deleting…", all, move |()| self.remark(&done));
        });
        let body = "Their folders are removed and their sessions end. Their branches stay.";
        Content { body: body.into(), dangerous: true, ..content }
    }

    pub(super) fn ask_to_clean(&'static self, task: &Task) {
        let (workspace, name) = (task.record.workspace_id.clone(), task.record.name.clone());
        let clean = move |dry_run| {
            let (request_id, workspace) = (request_id(), workspace.clone());
            call!(
                self,
                workspaces.clean,
                v1::CleanWorkspaceRequest { request_id, workspace, dry_run }
            )
        };
        self.request(clean(true), move |found| {
            if found.artifacts.is_empty() {
                return self.remark("It has no ignored files to free");
            }
            let artifacts = found.artifacts.iter();
            let going = artifacts
                .map(|one| Text::verbatim(&format!("{:>9}  {}", ByteSize(one.bytes), one.path)));
            let spared = found.spared.iter();
            let spared = spared.map(|path| Text::verbatim(&format!("    stays  {path}")).muted());
            form::open(|_| {
                let fields =
                    vec![Field::new("Files", Control::listing(going.chain(spared).collect()))];
                let title = format!("Free {} in “{name}”?", ByteSize(found.total_bytes));
                let content = Content::new(&title, fields, "Remove", move |form| {
                    self.submit(form, "Removing…", clean(false), |freed| {
                        self.remark(&format!("Freed {}", ByteSize(freed.total_bytes)));
                    });
                });
                let body = "Git ignores these files. Removing them cannot be undone.";
                Content { body: body.into(), dangerous: true, ..content }
            });
        });
    }
}
