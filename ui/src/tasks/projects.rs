//! Adding a project, and what its menu offers.

use std::path::Path;

use floem::reactive::{SignalGet, SignalWith};
use lumbridge_api::v1;
use lumbridge_client::{git_env, request_id};
use lumbridge_core::Problem;

use crate::app::{Launch, State};
use crate::bridge::call;
use crate::dialog::{self, Confirmation, Preview};
use crate::form::{self, Content, Control, Field, Typing};
use crate::hosts::{FolderChoice, HostChoice, home_of, short_path_on};
use crate::palette::{Mode, absolute, current_folder};
use crate::widgets::Icon;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProjectAction {
    Menu,
    NewTask,
    Plan,
    Terminal,
    Trust,
    GitCredentials,
    Prune,
    Rename,
    Remove,
}

impl ProjectAction {
    pub const LISTED: [(Self, Icon, &'static str); 8] = [
        (Self::NewTask, Icon::Plus, "New task"),
        (Self::Plan, Icon::Graph, "Show the plan"),
        (Self::Terminal, Icon::Command, "Open a terminal in the repository"),
        (Self::Trust, Icon::Check, "Review and trust scripts"),
        (Self::GitCredentials, Icon::Key, "Choose git credentials"),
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
                self.launch(Launch {
                    folder: project.path,
                    host: Some(project.host_id),
                    ..Launch::default()
                });
            }
            ProjectAction::Plan => self.show(lumbridge_layout::Panel::Plan { project: id }),
            ProjectAction::Trust => self.ask_for_trust(id),
            ProjectAction::GitCredentials => self.ask_for_git_credentials(project),
            ProjectAction::Prune => self.ask_to_prune(id),
            ProjectAction::Rename => {
                self.ask_to_rename("Rename project", &project.name, move |request_id, name| {
                    let project = id.clone();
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
    pub(super) fn loose_folders(&self, host: HostChoice) -> Vec<String> {
        let projects = self.lists.projects.get();
        let is_known = |folder: &str| {
            projects
                .iter()
                .any(|one| host.has(&one.host_id) && Path::new(folder).starts_with(&one.path))
        };
        let mut folders: Vec<_> = self.summaries.with(|all| {
            let loose = all.iter().filter(|one| {
                host.has(&one.host_id) && one.task.is_none() && !is_known(&one.folder)
            });
            loose.map(|one| one.short_folder()).filter(|one| one.len() > 1).collect()
        });
        folders.sort();
        folders.dedup();
        folders
    }

    /// The absolute path that the user means on a host, from the selected panel's folder if it is there.
    pub fn typed_folder(&'static self, host_id: &str, typed: &str) -> Result<String, Problem> {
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
        let home = home_of(host_id).unwrap_or("/".into());
        let is_near = self.on_selected().host_id == host_id;
        absolute(&whole, &if is_near { current_folder(self) } else { home.clone() }, home.as_ref())
            .ok_or_else(|| {
                Problem::invalid(format!("{typed} is not a path")).hint("start it with / or ~/")
            })
    }

    pub fn ask_for_project(&'static self, host_id: String) {
        form::open(|scope| {
            let host = HostChoice::new(self, &host_id);
            let browser = FolderChoice::new(self, scope, host, move || self.loose_folders(host));
            let (folder, here) =
                (browser.picker.typing, short_path_on(&host_id, &current_folder(self)));
            if self.loose_folders(host).contains(&here) {
                folder.field.set_text(&here);
                folder.field.select_all();
            }
            let name = Typing::plain(|| "The repository's folder name".into());
            let fields =
                vec![browser.field(), host.field(), Field::new("Name", Control::Line(name))];
            Content::new("Add project", fields, "Add", move |form| {
                let path = match self.typed_folder(&host.id.get(), &folder.text()) {
                    Ok(path) => path,
                    Err(problem) => return self.refuse(&form, problem),
                };
                let (request_id, name, caller_env) = (form.request_id(), name.text(), git_env());
                let request = v1::AddProjectRequest { request_id, path, name, caller_env };
                self.submit(
                    form,
                    "Adding…",
                    call!(self.on(&host.id.get()), projects.add, request),
                    |project| {
                        if !self.sidebar.is_shown.with_untracked(|shown| *shown) {
                            self.remark(&format!("Added “{}”", project.name));
                        }
                    },
                );
            })
        });
    }
}
