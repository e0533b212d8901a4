//! Adding a project, and what its menu offers.

use std::path::Path;

use floem::reactive::SignalWith;
use lumbridge_api::v1;
use lumbridge_client::{git_env, request_id};
use lumbridge_core::Problem;

use crate::app::{Launch, State, short_path};
use crate::bridge::call;
use crate::dialog::{self, Confirmation, Preview};
use crate::form::{self, Content, Control, Field, Typing};
use crate::palette::{Mode, absolute, current_folder};
use crate::widgets::{Icon, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProjectAction {
    Menu,
    NewTask,
    Terminal,
    Trust,
    Prune,
    Rename,
    Remove,
}

impl ProjectAction {
    pub const LISTED: [(Self, Icon, &'static str); 6] = [
        (Self::NewTask, Icon::Plus, "New task"),
        (Self::Terminal, Icon::Command, "Open a terminal in the repository"),
        (Self::Trust, Icon::Check, "Review and trust scripts"),
        (Self::Prune, Icon::Bin, "Prune merged and finished tasks"),
        (Self::Rename, Icon::Pencil, "Rename project"),
        (Self::Remove, Icon::Cross, "Remove project"),
    ];
}

impl State {
    pub fn perform_on_project(&'static self, action: ProjectAction, id: &str) {
        let Some(project) = self.lists.project(id) else { return };
        let id = id.to_owned();
        match action {
            ProjectAction::Menu => self.palette.open(self, Mode::ProjectMenu(id), ""),
            ProjectAction::NewTask => self.ask_for_task(Some(project)),
            ProjectAction::Terminal => {
                self.launch(Launch { folder: project.path, ..Launch::default() });
            }
            ProjectAction::Trust => self.ask_for_trust(id),
            ProjectAction::Prune => self.ask_to_prune(id),
            ProjectAction::Rename => {
                self.ask_to_rename("Rename project", &project.name, move |name| {
                    let (request_id, project) = (request_id(), id.clone());
                    call!(
                        self,
                        projects.rename,
                        v1::RenameProjectRequest { request_id, project, name }
                    )
                })
            }
            ProjectAction::Remove => {
                let confirmation = Confirmation {
                    title: format!("Remove “{}”?", project.name),
                    body: "It leaves the sidebar. No file or session is touched.".into(),
                    preview: Preview::default(),
                    accept: "Remove",
                    dangerous: true,
                };
                dialog::confirm(confirmation, move || {
                    let request =
                        v1::RemoveProjectRequest { request_id: request_id(), project: id.clone() };
                    self.mutate(call!(self, projects.remove, request));
                });
            }
        }
    }

    /// The folders that sessions are in outside any project, to choose a new one from.
    pub(super) fn loose_folders(&self) -> Vec<String> {
        let is_known = |folder: &str| {
            self.lists
                .projects
                .with(|all| all.iter().any(|one| Path::new(folder).starts_with(&one.path)))
        };
        let mut folders: Vec<_> = self.summaries.with(|all| {
            let loose = all.iter().filter(|one| one.task.is_none() && !is_known(&one.folder));
            loose.map(|one| short_path(&one.folder)).filter(|one| one.len() > 1).collect()
        });
        folders.sort();
        folders.dedup();
        folders
    }

    /// The absolute path that the user means, from the selected panel's folder.
    pub(super) fn typed_folder(&'static self, typed: &str) -> Result<String, Problem> {
        if typed.is_empty() {
            return Err(
                Problem::invalid("no folder is given").hint("type the path of a git repository")
            );
        }
        let whole = if typed.starts_with(['/', '~']) {
            format!("{typed}/.")
        } else {
            format!("./{typed}/.")
        };
        let home = lumbridge_home::user::home_folder().unwrap_or("/".into());
        absolute(&whole, &current_folder(self), &home).ok_or_else(|| {
            Problem::invalid(format!("{typed} is not a path")).hint("start it with / or ~/")
        })
    }

    pub fn ask_for_project(&'static self) {
        form::open(|_| {
            let folder = Typing::new(|| "~/src/project".into(), |_| self.loose_folders());
            let here = short_path(&current_folder(self));
            if self.loose_folders().contains(&here) {
                folder.field.set_text(&here);
                folder.field.select_all();
            }
            let name = Typing::plain(|| "The repository's folder name".into());
            let fields = vec![
                Field::new("Folder", Control::Line(folder))
                    .noting(|| Text::new("Any folder in a git repository.").muted()),
                Field::new("Name", Control::Line(name)),
            ];
            Content::new("Add project", fields, "Add", move |form| {
                let path = match self.typed_folder(&folder.text()) {
                    Ok(path) => path,
                    Err(problem) => return self.refuse(&form, problem),
                };
                let (request_id, name, caller_env) = (request_id(), name.text(), git_env());
                let request = v1::AddProjectRequest { request_id, path, name, caller_env };
                self.submit(form, "Adding…", call!(self, projects.add, request), |project| {
                    if !self.sidebar.is_shown.with_untracked(|shown| *shown) {
                        self.remark(&format!("Added “{}”", project.name));
                    }
                });
            })
        });
    }
}
