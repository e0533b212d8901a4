//! The fields of New task that say which project it is in, and what it starts from.

use std::rc::Rc;

use floem::reactive::{
    Memo, RwSignal, Scope, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo, untrack,
};
use lumbridge_api::v1::list_project_branches_response::Branch;
use lumbridge_api::v1::{self, worktree_start};
use lumbridge_core::Problem;
use lumbridge_core::text::{count, slug};

use crate::app::App;
use crate::bridge::call;
use crate::form::{Control, Field, Options, Typing};
use crate::hosts::{HostChoice, short_path_on};
use crate::palette::current_folder;
use crate::widgets::{Text, Tone};

const KINDS: &[(&str, &str)] = &[
    ("base", "New branch"),
    ("checkout", "Branch"),
    ("pull", "Pull request"),
    ("folder", "Workspace"),
];

#[derive(Clone, Copy)]
pub struct Origin {
    app: App,
    pub host: HostChoice,
    /// A project's name, or the path of a repository.
    project: Typing,
    pub known: Memo<Option<v1::Project>>,
    branches: RwSignal<Rc<v1::ListProjectBranchesResponse>>,
    kind: Options,
    base: Typing,
    freshness: Options,
    checkout: Typing,
    pull: Typing,
    folder: Typing,
    branch: Typing,
}

impl Origin {
    /// `name` is the task's, for the default branch name.
    pub fn new(
        app: App,
        scope: Scope,
        host: HostChoice,
        given: Option<v1::Project>,
        name: Memo<String>,
    ) -> Self {
        let projects = create_memo(move |_| {
            let all = app.lists.projects.get();
            all.iter().filter(|one| host.has(&one.host_id)).cloned().collect::<Vec<_>>()
        });
        let project = Typing::new(
            || "A project, or the path of a repository".into(),
            move |_| {
                projects
                    .get()
                    .into_iter()
                    .map(|one| one.name)
                    .chain(app.loose_folders(host))
                    .collect()
            },
        );
        // Each host has projects of its own.
        create_effect(move |_| {
            let host_id = host.id.get();
            untrack(|| {
                let here = short_path_on(&host_id, &current_folder(app));
                let near = given
                    .iter()
                    .cloned()
                    .chain(app.project_in_view())
                    .find(|one| host.has(&one.host_id));
                let first = near
                    .map(|one| one.name)
                    .or(app.loose_folders(host).contains(&here).then_some(here));
                let newest = projects.get().pop().map(|one| one.name);
                project.field.set_text(&first.or(newest).unwrap_or_default());
                project.field.select_all();
            });
        });
        let known = create_memo(move |_| {
            let typed = project.text();
            let is_meant = |one: &&v1::Project| {
                one.name == typed || short_path_on(&one.host_id, &one.path) == typed
            };
            projects.get().iter().find(is_meant).cloned()
        });
        let branches = RwSignal::new(Rc::<v1::ListProjectBranchesResponse>::default());
        create_effect(move |before: Option<Scope>| {
            let known = known.get();
            before.into_iter().for_each(|asking| asking.dispose());
            let asking = scope.create_child();
            let project = known.map(|project| project.id);
            let listed = project.map(|project| {
                call!(app, projects.list_branches, v1::ListProjectBranchesRequest { project })
            });
            // With no list the fields only lack their suggestions, and creating says what is wrong.
            let listed = async move { listed?.await.ok() };
            untrack(|| {
                app.bridge
                    .run(asking, listed, move |all| branches.set(Rc::new(all.unwrap_or_default())))
            });
            asking
        });
        let names = move |test: fn(&Branch) -> bool| {
            move |_: &str| {
                branches
                    .get()
                    .branches
                    .iter()
                    .filter(|one| test(one))
                    .map(|one| one.name.clone())
                    .collect()
            }
        };
        let default_base = move || match branches.get().default_base.clone() {
            base if base.is_empty() => "The default branch".into(),
            base => base,
        };
        let folders = move |_: &str| {
            let repository = known.get().map(|project| project.workspace_id).unwrap_or_default();
            let all = app.lists.workspaces.get();
            let own = all.iter().filter(|one| [&one.id, &one.repository_id].contains(&&repository));
            own.filter(|one| !one.missing)
                .map(|one| short_path_on(&one.host_id, &one.path))
                .collect()
        };
        let kind = Options::fixed(KINDS);
        Self {
            app,
            host,
            project,
            known,
            branches,
            kind,
            base: Typing::new(default_base, names(|_| true)),
            freshness: Options::fixed(&[("local", "As it is here"), ("fetch", "Fetch first")]),
            checkout: Typing::new(
                || "A branch, here or on a remote".into(),
                names(|one| one.checked_out_at.is_empty()),
            ),
            pull: Typing::plain(|| "Its number or address".into()),
            folder: Typing::new(|| "A folder to work in as it is".into(), folders),
            branch: Typing::plain(move || match name.get() {
                name if name.is_empty() || kind.value() == "pull" => "Named for you".into(),
                name => format!("{}{}", branches.get().branch_prefix, slug(&name)),
            }),
        }
    }

    /// The base, if it lacks commits that its upstream has.
    fn behind(&self) -> Option<Branch> {
        let (branches, typed) = (self.branches.get(), self.base.text());
        let name = if typed.is_empty() { &branches.default_base } else { &typed };
        branches.branches.iter().find(|one| one.name == *name && one.behind > 0).cloned()
    }

    pub fn fields(self) -> Vec<Field> {
        let is = move |kind: &'static str| move || self.kind.value() == kind;
        let line = |label, typing| Field::new(label, Control::Line(typing));
        vec![
            self.host.field(),
            line("Project", self.project).noting(move || {
                let is_new = self.known.with(Option::is_none) && !self.project.text().is_empty();
                Text::new(if is_new { "This repository is added as a project." } else { "" })
                    .muted()
            }),
            Field::new("From", Control::Options(self.kind)),
            line("Base", self.base).shown_if(is("base")).noting(move || {
                let Some(Branch { name, upstream, behind, .. }) = self.behind() else {
                    return Text::default();
                };
                let commits = count(behind as usize, "commit");
                Text::new(format!("{name} is {commits} behind {upstream}.")).tone(Tone::Warning)
            }),
            Field::new("Use it", Control::Options(self.freshness))
                .shown_if(move || is("base")() && self.behind().is_some()),
            line("Check out", self.checkout).shown_if(is("checkout")),
            line("Number", self.pull).shown_if(is("pull")),
            line("Folder", self.folder).shown_if(is("folder")),
            line("Branch", self.branch).shown_if(move || is("base")() || is("pull")()),
        ]
    }

    /// Whether several tasks can start from here, each on a branch of its own.
    pub fn makes_branches(&self) -> bool {
        self.kind.value() == "base"
    }

    /// A name for a task that was given none.
    pub fn name(&self) -> String {
        match &self.kind.value()[..] {
            "checkout" => self.checkout.text(),
            "pull" => pull_number(&self.pull.text())
                .map(|number| format!("PR {number}"))
                .unwrap_or_default(),
            "folder" => self.folder.text().rsplit('/').next().unwrap_or_default().into(),
            _ => self.branch.text(),
        }
    }

    /// A request that lacks only its id, name and environment.
    pub fn request(&self) -> Result<v1::CreateTaskRequest, Problem> {
        let project = match self.known.get() {
            Some(project) => project.id,
            None => self.app.typed_folder(&self.host.id.get(), &self.project.text())?,
        };
        let mut start = v1::WorktreeStart { branch: self.branch.text(), ..Default::default() };
        match &self.kind.value()[..] {
            "folder" => {
                let workspace = self.app.typed_folder(&self.host.id.get(), &self.folder.text())?;
                return Ok(v1::CreateTaskRequest { project, workspace, ..Default::default() });
            }
            "checkout" if self.checkout.text().is_empty() => {
                return Err(Problem::invalid("no branch is given").hint("choose one to check out"));
            }
            "checkout" => {
                start.branch.clear();
                start.from = Some(worktree_start::From::Checkout(self.checkout.text()));
            }
            "pull" => {
                let number = pull_number(&self.pull.text()).ok_or_else(|| {
                    Problem::invalid("that is not a pull request")
                        .hint("give its number, such as 42")
                })?;
                start.from = Some(worktree_start::From::PullRequest(number));
            }
            _ => {
                let base = Some(self.base.text()).filter(|base| !base.is_empty());
                start.from = base.map(worktree_start::From::Base);
                start.fetch = self.behind().is_some() && self.freshness.value() == "fetch";
            }
        }
        Ok(v1::CreateTaskRequest { project, start: Some(start), ..Default::default() })
    }
}

/// From `42`, `#42` or an address with `/pull/42` in it.
fn pull_number(typed: &str) -> Option<u32> {
    let rest = typed.split_once("/pull/").map_or(typed.trim_start_matches('#'), |(_, rest)| rest);
    rest.split(['/', '#', '?']).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pull_request_is_named_by_number_or_address() {
        for typed in ["42", "#42", "https://example.com/o/r/pull/42/files"] {
            assert_eq!(pull_number(typed), Some(42), "{typed}");
        }
        assert_eq!((pull_number(""), pull_number("4x")), (None, None));
    }
}
