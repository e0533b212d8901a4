//! The New task dialog. It makes one task, or one for each agent that is to run the prompt.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use floem::reactive::{
    RwSignal, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo, untrack,
};
use lumbridge_api::v1;
use lumbridge_client::git_env;
use lumbridge_core::Problem;
use lumbridge_core::text::{free_name, one_line, slug};

use super::agents::AgentChoice;
use super::origin::Origin;
use super::sandbox::SandboxChoice;
use crate::app::{App, Notice, State};
use crate::bridge::call;
use crate::form::{self, Content, Control, Field, Form, Typing};
use crate::hosts::HostChoice;
use crate::widgets::{Tone, sentence};

const TITLE: &str = "New task";
/// A name that is made from a prompt has about this many characters.
const NAME_CHARS: usize = 32;
const JOINERS: [&str; 14] =
    ["a", "an", "and", "at", "for", "from", "in", "of", "on", "that", "the", "to", "when", "with"];

fn name_from(prompt: &str) -> String {
    let line = one_line(prompt.lines().find(|line| !line.trim().is_empty()).unwrap_or_default());
    let mut name = String::new();
    for word in line.split_whitespace() {
        if !name.is_empty() && name.chars().count() + word.chars().count() >= NAME_CHARS {
            // A name that is cut short should not end on "the".
            while let Some((rest, _)) =
                name.rsplit_once(' ').filter(|(_, last)| JOINERS.contains(last))
            {
                name.truncate(rest.len());
            }
            break;
        }
        name = format!("{name} {word}").trim().chars().take(2 * NAME_CHARS).collect();
    }
    name.trim_end_matches(['.', ',', ':', ';']).into()
}

/// One task to make, and the agent to start in it.
struct Errand {
    host_id: String,
    task: v1::CreateTaskRequest,
    agent: Option<v1::StartAgentRequest>,
}

/// What the dialog has done so far, so that trying again after a failure does nothing twice.
#[derive(Default)]
struct Done {
    /// A task that was made, and whose agent did not start.
    idle_task: Option<v1::Task>,
    /// The harnesses that are running the prompt.
    harnesses: Vec<String>,
    warnings: Vec<String>,
    /// Each request as it was first sent. A made-up name or a panel's size may have changed since.
    tasks: HashMap<String, v1::CreateTaskRequest>,
    agents: HashMap<String, v1::StartAgentRequest>,
}

#[derive(Clone)]
struct Maker {
    app: App,
    done: Rc<RefCell<Done>>,
    /// The id of the creation under way.
    request: RwSignal<String>,
}

impl State {
    /// In the project in view, if none is given.
    pub fn ask_for_task(&'static self, project: Option<v1::Project>) {
        let host_id = project.as_ref().map(|project| project.host_id.clone());
        self.ask_for_task_on(host_id.unwrap_or_else(|| self.on_selected().host_id), project);
    }

    pub fn ask_for_task_on(&'static self, host_id: String, project: Option<v1::Project>) {
        if !self.require_link() {
            return;
        }
        form::open(|scope| {
            let host = HostChoice::new(self, &host_id);
            let agents = AgentChoice::new(self, scope, host, true);
            let fallback = RwSignal::new(String::new());
            let name = Typing::plain(move || fallback.get());
            let wanted = create_memo(move |_| match name.text() {
                typed if typed.is_empty() => name_from(&agents.prompt()),
                typed => typed,
            });
            let origin = Origin::new(self, scope, host, project, wanted);
            let final_name =
                move || Some(wanted.get()).filter(|name| !name.is_empty()).unwrap_or(origin.name());
            create_effect(move |_| fallback.set(final_name()));
            let maker =
                Maker { app: self, done: Rc::default(), request: RwSignal::new(String::new()) };
            maker.follow_progress();
            // Another host's agents, and so the prompt, come after the form has opened.
            create_effect(move |had_any: Option<bool>| {
                let is_any = agents.is_any();
                untrack(|| {
                    if let Some(form) = form::current().filter(|_| is_any && had_any == Some(false))
                        && form.content.title == TITLE
                        && form.focus.get() == 1
                        && name.text().is_empty()
                    {
                        form.focus_on(0);
                    }
                });
                is_any
            });
            let mut fields = agents.fields();
            fields.insert(1, Field::new("Name", Control::Line(name)));
            fields.extend(origin.fields());
            let sandbox = SandboxChoice::new(move || {
                let is_local = origin.host.id.get().is_empty();
                let configured = is_local.then(|| crate::settings::current().sandbox.default);
                origin.known.get().map(|it| it.sandbox).or(configured)
            });
            fields.push(sandbox.field());
            Content::new(TITLE, fields, "Create", move |form| {
                let id = form.request_id();
                match maker.plan(&id, final_name(), name.text().is_empty(), origin, agents) {
                    Ok(mut errands) => {
                        errands
                            .iter_mut()
                            .for_each(|errand| errand.task.sandbox = sandbox.request());
                        maker.clone().run(form, errands)
                    }
                    Err(problem) => self.refuse(&form, problem),
                }
            })
        });
    }
}

impl Maker {
    fn follow_progress(&self) {
        let (app, request) = (self.app, self.request);
        create_effect(move |_| {
            let (id, workspaces) = (request.get(), app.lists.workspaces.get());
            let ours =
                workspaces.iter().find(|one| !id.is_empty() && one.progress_request_id == id);
            if let Some((workspace, form)) = ours.zip(untrack(form::current))
                && !workspace.progress.is_empty()
            {
                form.begin(format!("{}…", workspace.progress));
            }
        });
    }

    /// The last errand is the first to do.
    fn plan(
        &self,
        request_id: &str,
        name: String,
        is_made_up: bool,
        origin: Origin,
        agents: AgentChoice,
    ) -> Result<Vec<Errand>, Problem> {
        if name.is_empty() {
            return Err(Problem::invalid("the task has no name").hint("type one"));
        }
        let (base, starts) = (origin.request()?, agents.requests(request_id)?);
        let is_several = starts.len() > 1;
        if is_several && !origin.makes_branches() {
            return Err(Problem::invalid("several agents need a new branch each")
                .hint("start from a new branch, or choose one agent"));
        }
        let is_taken =
            |name: &str| self.app.lists.tasks.with(|all| all.iter().any(|task| task.name == name));
        let errand = |agent: Option<v1::StartAgentRequest>| {
            let mut task = v1::CreateTaskRequest { name: name.clone(), ..base.clone() };
            if let Some(agent) = agent.as_ref().filter(|_| is_several) {
                task.name = format!("{name} ({})", agent.harness);
                let named = task.start.iter_mut().filter(|start| !start.branch.is_empty());
                named.for_each(|start| start.branch += &format!("-{}", slug(&agent.harness)));
            }
            if is_made_up {
                task.name = free_name(&task.name, is_taken);
            }
            let after = agent.as_ref().map_or(request_id, |agent| &agent.request_id);
            let task = v1::CreateTaskRequest {
                request_id: format!("{after}#task"),
                caller_env: git_env(),
                ..task
            };
            Errand { host_id: origin.host.id.get(), task, agent }
        };
        let done = self.done.borrow();
        if starts.is_empty() {
            return Ok(vec![errand(None)]);
        }
        let left = starts.into_iter().filter(|start| !done.harnesses.contains(&start.harness));
        Ok(left.rev().map(Some).map(errand).collect())
    }

    fn run(self, form: Rc<Form>, mut errands: Vec<Errand>) {
        let app = self.app;
        let Some(Errand { host_id, task, agent }) = errands.pop() else {
            return self.finish(&form);
        };
        let idle_task = self.done.borrow_mut().idle_task.take();
        if let Some(task) = idle_task {
            return self.start(form, task, agent, errands);
        }
        let id = task.request_id.clone();
        let task = self.done.borrow_mut().tasks.entry(id).or_insert(task).clone();
        form.begin(format!("Creating “{}”…", task.name));
        self.request.try_update(|id| id.clone_from(&task.request_id));
        app.bridge.run(app.scope, call!(app.on(&host_id), tasks.create, task), move |created| {
            self.request.try_update(String::clear);
            match created {
                Ok(created) => {
                    self.done.borrow_mut().warnings.extend(created.warnings);
                    self.start(form, created.task.unwrap_or_default(), agent, errands);
                }
                Err(problem) => app.refuse(&form, problem),
            }
        });
    }

    fn start(
        self,
        form: Rc<Form>,
        task: v1::Task,
        agent: Option<v1::StartAgentRequest>,
        errands: Vec<Errand>,
    ) {
        let app = self.app;
        let Some(agent) = agent else {
            // Whoever hid the dialog is typing somewhere else by now.
            if form.is_open() {
                app.open_terminal_in(&task);
            }
            return self.run(form, errands);
        };
        form.begin(format!("Starting {}…", app.lists.harness_title(&agent.harness)));
        let (harness, chat) = (agent.harness.clone(), agent.chat);
        let request = v1::StartAgentRequest { task: task.id.clone(), ..agent };
        let id = request.request_id.clone();
        let request = self.done.borrow_mut().agents.entry(id).or_insert(request).clone();
        app.bridge.run(
            app.scope,
            call!(app.on(&task.host_id), conversations.start, request),
            move |started| match started {
                Ok(started) => {
                    self.done.borrow_mut().harnesses.push(harness);
                    if form.is_open() {
                        app.show_agent(chat, started.conversation_id, started.session_id);
                    }
                    self.run(form, errands);
                }
                Err(problem) => {
                    let message = format!("“{}” is ready, but {}", task.name, problem.message);
                    self.done.borrow_mut().idle_task = Some(task);
                    app.refuse(&form, Problem { message, ..problem });
                }
            },
        );
    }

    fn finish(&self, form: &Form) {
        let mut warnings = std::mem::take(&mut self.done.borrow_mut().warnings);
        warnings.dedup();
        let hint = warnings.iter().map(|one| sentence(one) + ".").collect::<Vec<_>>().join(" ");
        if !hint.is_empty() || !form.is_open() {
            let tone = if hint.is_empty() { Tone::Muted } else { Tone::Warning };
            self.app.tell(Notice { message: "The task is made".into(), hint, tone });
        }
        form.close();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_gives_a_short_name() {
        assert_eq!(name_from("\n Fix the login.\nThen test it."), "Fix the login");
        assert_eq!(
            name_from("Retry failed payments, with a longer pause each time"),
            "Retry failed payments"
        );
        assert_eq!(name_from(&"é".repeat(999)).chars().count(), 2 * NAME_CHARS);
    }
}
