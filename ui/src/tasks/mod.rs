//! Projects, tasks and their agents: what can be done to them, and the dialogs that ask first.
//! Opens no repository.

mod agents;
mod deletion;
mod landing;
mod lost;
mod new_task;
mod origin;
mod postponed;
mod projects;
mod sandbox;
mod task;
mod trust;

use std::rc::Rc;

use floem::reactive::{SignalGet, SignalWith};
use lumbridge_api::v1::workspace_notice::Kind;
use lumbridge_api::v1::{self, WorkspacePhase};
use lumbridge_client::{git_env, request_id};
use lumbridge_core::Problem;
use lumbridge_layout::Panel;
pub use projects::ProjectAction;
pub use task::{Changes, Task, changes_view};

use crate::actions::Action;
use crate::app::{Launch, State, Summary};
use crate::bridge::call;
use crate::dialog::{self, Confirmation, Preview};
use crate::form::{self, Control, Field, Form, Typing};
use crate::palette::Mode;
use crate::plan::{PlanAction, Tab};
use crate::widgets::{Icon, sentence};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskAction {
    /// Goes to its agent or its terminal, opening a terminal if it has neither.
    Open,
    Menu,
    Terminal,
    Review,
    Agent,
    Land,
    /// Asks its agent to resolve its conflicts.
    Resolve,
    /// Shows its project's landing queue.
    Queue,
    RunAgain,
    Trust,
    /// Trusts what sandboxes have written in it.
    Vouch,
    Finish,
    Refresh,
    /// Brings its port from its host to this machine.
    Forward,
    Rename,
    Clean,
    Archive,
    Delete,
    Forget,
    Restore,
    Purge,
    /// Shows its workspace's notice of this kind in full.
    Explain(Kind),
}

impl TaskAction {
    /// In the order of a task's menu.
    pub const LISTED: [Self; 19] = [
        Self::Restore,
        Self::RunAgain,
        Self::Trust,
        Self::Finish,
        Self::Terminal,
        Self::Review,
        Self::Agent,
        Self::Resolve,
        Self::Land,
        Self::Queue,
        Self::Forward,
        Self::Refresh,
        Self::Rename,
        Self::Vouch,
        Self::Clean,
        Self::Archive,
        Self::Delete,
        Self::Forget,
        Self::Purge,
    ];

    pub fn icon(self) -> Icon {
        match self {
            Self::Terminal => Icon::Command,
            Self::Review => Icon::Changes,
            Self::Agent => Icon::Spark,
            Self::Land => Icon::Branch,
            Self::Resolve => Icon::Collision,
            Self::Queue => Icon::Graph,
            Self::RunAgain | Self::Finish => Icon::Play,
            Self::Trust | Self::Vouch => Icon::Check,
            Self::Refresh | Self::Restore => Icon::Refresh,
            Self::Forward => Icon::Forward,
            Self::Rename => Icon::Pencil,
            Self::Archive => Icon::Box,
            Self::Clean | Self::Delete | Self::Purge => Icon::Bin,
            Self::Forget => Icon::Cross,
            Self::Open | Self::Menu | Self::Explain(_) => Icon::More,
        }
    }

    pub fn suits(self, task: &Task) -> bool {
        let has = |kind| task.notice(kind).is_some();
        match self {
            Self::Open | Self::Menu => true,
            Self::Terminal | Self::Review | Self::Agent | Self::Clean => task.is_usable(),
            Self::Land => {
                let seen = task.workspace.observation.as_ref();
                task.is_usable() && seen.is_some_and(|seen| seen.ahead_of_base > 0)
            }
            Self::Resolve => {
                task.is_usable() && !task.is_unattended && !task.record.conflicts.is_empty()
            }
            Self::Queue => task.is_usable(),
            Self::RunAgain => has(Kind::ScriptFailed),
            Self::Trust => has(Kind::Untrusted),
            Self::Vouch => task.is_usable() && task.workspace.guarded,
            Self::Finish => task.workspace.phase() == WorkspacePhase::Interrupted,
            Self::Refresh => task.is_usable() || task.workspace.missing,
            Self::Archive => !task.is_put_away() && !task.record.deleting,
            Self::Rename | Self::Delete => !task.record.deleted && !task.awaits_deletion(),
            Self::Forward => task.is_usable() && task.record.host != lumbridge_api::LOCAL_HOST,
            Self::Forget => has(Kind::DeletionFailed) || task.awaits_deletion(),
            Self::Restore => task.is_put_away() || task.awaits_deletion(),
            Self::Purge => task.record.deleted,
            Self::Explain(kind) => has(kind),
        }
    }

    /// What puts a notice right, and its button's title.
    pub fn remedy(kind: Kind) -> Option<(Self, &'static str)> {
        match kind {
            Kind::ScriptFailed => Some((Self::RunAgain, "Run again")),
            Kind::Untrusted => Some((Self::Trust, "Review")),
            Kind::Interrupted => Some((Self::Finish, "Finish")),
            Kind::DeletionFailed => Some((Self::Delete, "Try again")),
            _ => None,
        }
    }
}

impl Task {
    pub fn notice(&self, kind: Kind) -> Option<&v1::WorkspaceNotice> {
        self.workspace.notices.iter().find(|notice| notice.kind() == kind)
    }
}

impl State {
    pub fn perform_on_task(&'static self, action: TaskAction, id: &str) {
        let Some(task) = self.lists.task(id).filter(|task| action.suits(task)) else { return };
        let (id, workspace) = (id.to_owned(), task.record.workspace_id.clone());
        let (request_id, caller_env) = (request_id(), git_env());
        match action {
            TaskAction::Open => self.open_task(&task),
            TaskAction::Menu => self.palette.open(self, Mode::TaskMenu(id), ""),
            TaskAction::Terminal => self.open_terminal_in(&task.record),
            TaskAction::Review => self.show(Panel::Review { task: id }),
            TaskAction::Agent => self.ask_for_agent(Some(task)),
            TaskAction::Land => {
                let seen = task.workspace.observation.as_ref();
                let left_out = seen.map_or(0, |seen| seen.uncommitted_files);
                self.ask_to_land(task, left_out);
            }
            TaskAction::Resolve => self.confirm_resolve(&task),
            TaskAction::Queue => {
                let panel = Panel::Plan { project: task.record.project_id.clone() };
                self.show(panel.clone());
                self.perform_on(Action::InPlan(PlanAction::Show(Tab::Landings)), Some(panel));
            }
            TaskAction::RunAgain => {
                let failed = task.notice(Kind::ScriptFailed);
                self.run_script(
                    workspace,
                    failed.map(|one| one.script.clone()).unwrap_or_default(),
                );
            }
            TaskAction::Trust => self.ask_for_trust(task.record.project_id.clone()),
            TaskAction::Vouch => self.confirm_vouch(&task),
            TaskAction::Finish => {
                let request = v1::ActivateWorkspaceRequest { request_id, workspace, caller_env };
                self.mutate(call!(self, workspaces.activate, request));
            }
            TaskAction::Refresh => {
                let request = v1::GetWorkspaceRequest { workspace, refresh: true };
                self.mutate(call!(self, workspaces.get, request));
            }
            TaskAction::Rename => {
                self.ask_to_rename("Rename task", &task.record.name, move |request_id, name| {
                    call!(
                        self,
                        tasks.rename,
                        v1::RenameTaskRequest { request_id, task: id.clone(), name }
                    )
                })
            }
            TaskAction::Clean => self.ask_to_clean(&task),
            TaskAction::Archive => self.confirm_archive(&task),
            TaskAction::Forward => self.ask_to_forward(task.record.host_id.clone(), Some(task)),
            TaskAction::Delete if task.away_since.is_some() => self.ask_to_delete_later(&task),
            TaskAction::Delete => self.ask_to_delete(task),
            TaskAction::Forget => self.confirm_forget(&task),
            TaskAction::Restore => {
                let request = v1::RestoreTaskRequest { request_id, task: id, caller_env };
                self.request(
                    call!(self.on(&task.record.host_id), tasks.restore, request),
                    |task| {
                        self.remark(&format!("Restored “{}”", task.name));
                        self.load_deleted_tasks();
                    },
                );
            }
            TaskAction::Purge => self.confirm_purge(&task),
            TaskAction::Explain(kind) => self.explain_notice(&task, kind),
        }
    }

    fn open_task(&'static self, task: &Task) {
        let waiting = self.waiting.get_untracked();
        let is_place =
            |one: &&Summary| one.is_in(task) && (one.attached || one.status.is_running());
        let best = self.summaries.with_untracked(|all| {
            let places = all.iter().filter(is_place).filter(|one| one.script.is_none());
            let best = places.min_by_key(|one| {
                let waits = waiting.iter().any(|wait| wait.is_in(&one.panel));
                (!waits, one.agent.is_none(), !one.status.is_running(), !one.attached)
            });
            best.map(|summary| summary.panel.clone())
        });
        match best {
            Some(panel) => self.show(panel),
            None if task.is_usable() => self.open_terminal_in(&task.record),
            None => self.perform_on_task(TaskAction::Menu, &task.record.id),
        }
    }

    fn open_terminal_in(&'static self, task: &v1::Task) {
        let (workspace, folder) = (task.workspace_id.clone(), task.path.clone());
        self.launch(Launch {
            workspace,
            folder,
            host: Some(task.host_id.clone()),
            ..Launch::default()
        });
    }

    pub fn run_script(&'static self, workspace: String, script: String) {
        let (request_id, caller_env) = (request_id(), git_env());
        let was_shown = self
            .selected_summary()
            .is_some_and(|selected| selected.script == Some((workspace.clone(), script.clone())));
        let before = self.selected.get_untracked().filter(|_| was_shown);
        let again = (workspace.clone(), script.clone());
        let again = move || self.run_script(again.0.clone(), again.1.clone());
        let request = v1::RunWorkspaceScriptRequest {
            request_id,
            workspace,
            script: script.clone(),
            caller_env,
        };
        self.request_with_secrets(
            call!(self, workspaces.run_script, request),
            again,
            move |workspace| {
                // Whoever was reading the last run's output reads this one's.
                let run = workspace.scripts.into_iter().find(|run| run.script == script);
                if let Some((run, before)) = run.zip(before) {
                    self.replace(
                        before,
                        Panel::Terminal(lumbridge_core::SessionId::stored(run.session_id)),
                    );
                }
            },
        );
    }

    fn explain_notice(&'static self, task: &Task, kind: Kind) {
        let Some(notice) = task.notice(kind) else { return };
        let (remedy, accept) = TaskAction::remedy(kind).unwrap_or((TaskAction::Refresh, "Refresh"));
        let body = [&notice.message, &notice.hint].into_iter().filter(|part| !part.is_empty());
        let confirmation = Confirmation {
            title: task.record.name.clone(),
            body: body.map(|part| sentence(part) + ".").collect::<Vec<_>>().join(" "),
            preview: Preview::default(),
            accept,
            dangerous: false,
        };
        let id = task.record.id.clone();
        dialog::confirm(confirmation, move || self.perform_on_task(remedy, &id));
    }

    /// Does a form's work. The form closes when that has succeeded, and shows why if it has not.
    pub fn submit<T: Send + 'static>(
        &'static self,
        form: Rc<Form>,
        progress: &str,
        work: impl Future<Output = Result<T, Problem>> + Send + 'static,
        done: impl FnOnce(T) + 'static,
    ) {
        if !self.is_live() {
            return self.refuse(&form, Problem::refused("not done: the runtime is away"));
        }
        form.begin(progress);
        self.bridge.run(self.scope, work, move |result| match result {
            Ok(value) => {
                form.close();
                done(value);
            }
            Err(problem) => self.refuse(&form, problem),
        });
    }

    pub fn refuse(&'static self, form: &Form, problem: Problem) {
        if let Some(problem) = form.refuse(problem.clone()) {
            self.report(&problem);
        } else if problem.missing.is_some() {
            self.report_or_ask(&problem, || form::current().iter().for_each(Form::accept));
        }
    }

    /// `rename` takes a request id and the name.
    fn ask_to_rename<T: Send + 'static, Renamed>(
        &'static self,
        title: &str,
        name: &str,
        rename: impl Fn(String, String) -> Renamed + 'static,
    ) where
        Renamed: Future<Output = Result<T, Problem>> + Send + 'static,
    {
        form::open(|_| {
            let typing = Typing::plain(String::new);
            typing.field.set_text(name);
            typing.field.select_all();
            let fields = vec![Field::new("Name", Control::Line(typing))];
            form::Content::new(title, fields, "Rename", move |form| {
                let renamed = rename(form.request_id(), typing.text());
                self.submit(form, "Renaming…", renamed, drop);
            })
        });
    }
}
