//! Starting and resuming agents, and the fields that choose one and its prompt.

use std::rc::Rc;

use floem::reactive::{
    Memo, RwSignal, Scope, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo, untrack,
};
use lumbridge_api::v1;
use lumbridge_client::{agent_env, request_id};
use lumbridge_core::{ConversationId, Problem, SessionId};
use lumbridge_layout::Panel;

use super::Task;
use crate::app::{App, Notice, Placement, State};
use crate::bridge::call;
use crate::form::{self, Content, Control, Field, Options, Typing};
use crate::hosts::{HostChoice, short_path_on};
use crate::palette::current_folder;
use crate::usage::ProfileChoice;
use crate::widgets::{Text, Tone};

#[derive(Clone, Copy)]
pub struct AgentChoice {
    app: App,
    prompt: Typing,
    /// Those that are installed.
    found: Memo<Vec<v1::Harness>>,
    harnesses: Options,
    interface: Options,
    profile: ProfileChoice,
}

/// The harnesses of whichever other host is chosen. Empty until it has answered.
fn far_harnesses(app: App, scope: Scope, host: HostChoice) -> RwSignal<Rc<Vec<v1::Harness>>> {
    let listed = RwSignal::new(Rc::default());
    create_effect(move |before: Option<(String, Scope)>| {
        let (host_id, asking) = (host.id.get(), scope.create_child());
        // A break in the link must not change what the form asks for.
        if let Some((earlier, asking)) = before {
            asking.dispose();
            if earlier != host_id {
                listed.set(Rc::default());
            }
        }
        if !host_id.is_empty() && app.lists.hosts.away_since(&host_id).is_none() {
            let list = call!(app.on(&host_id), harnesses.list, v1::ListHarnessesRequest::default());
            untrack(|| {
                app.bridge.run(asking, list, move |list| match list {
                    Ok(list) => listed.set(Rc::new(list.harnesses)),
                    Err(problem) => app.report(&problem),
                })
            });
        }
        (host_id, asking)
    });
    listed
}

impl AgentChoice {
    /// Begins with the harness and interface that were used last.
    pub fn new(app: App, scope: Scope, host: HostChoice, several: bool) -> Self {
        app.load_harnesses();
        let far = far_harnesses(app, scope, host);
        let found = create_memo(move |_| {
            (if host.id.with(String::is_empty) { app.lists.harnesses } else { far })
                .get()
                .iter()
                .filter(|one| one.terminal || one.chat)
                .cloned()
                .collect::<Vec<_>>()
        });
        let all = move || {
            let titled = |one: v1::Harness| {
                let title = if one.label.is_empty() { one.name.clone() } else { one.label };
                (one.name, title)
            };
            found.get().into_iter().map(titled).collect()
        };
        let harnesses = Options { is_multiple: several, ..Options::any(all, Vec::new()) };
        let last = app.lists.conversations.get().iter().rfind(|one| !one.by_hand).cloned();
        let interface = Options::fixed(&[("terminal", "Terminal"), ("chat", "Chat")]);
        interface.press(usize::from(last.as_ref().is_some_and(|last| last.chat)));
        create_effect(move |has_chosen: Option<bool>| {
            // Not the memo that these come from, which changes before they can be pressed.
            let found = harnesses.all.get();
            let is_last =
                |one: &(String, String)| last.as_ref().is_some_and(|last| last.harness == one.0);
            // What was chosen may not be on the host that is chosen now.
            let is_found = |name: &String| found.iter().any(|one| one.0 == *name);
            let is_lost = !found.is_empty()
                && !harnesses.chosen.with_untracked(|all| all.iter().all(is_found));
            if is_lost {
                harnesses.chosen.set(Vec::new());
            }
            if has_chosen != Some(true) || is_lost {
                harnesses.press(found.iter().position(is_last).unwrap_or(0));
            }
            has_chosen == Some(true) || !found.is_empty()
        });
        let prompt = Typing::lines(|| "What should the agent do?".into());
        let only =
            move || harnesses.chosen.with(|all| all.first().filter(|_| all.len() == 1).cloned());
        let profile = ProfileChoice::new(app, move || (host.id.get(), only()));
        Self { app, prompt, found, harnesses, interface, profile }
    }

    /// Tracked.
    pub fn is_any(&self) -> bool {
        !self.found.with(Vec::is_empty)
    }

    pub fn prompt(&self) -> String {
        self.prompt.text()
    }

    fn chosen(&self) -> Vec<v1::Harness> {
        let chosen = self.harnesses.chosen.get();
        self.found.get().into_iter().filter(|one| chosen.contains(&one.name)).collect()
    }

    /// The prompt's comes first.
    pub fn fields(self) -> Vec<Field> {
        let is_any = move || self.is_any();
        let note = move || match self.chosen().len() {
            0 => "With none, the task opens in a terminal.".into(),
            1 => String::new(),
            several => format!("Each of the {several} gets a task and a worktree of its own."),
        };
        vec![
            Field::new("Prompt", Control::Line(self.prompt)).shown_if(is_any),
            Field::new("Agent", Control::Options(self.harnesses))
                .shown_if(is_any)
                .noting(move || Text::new(note()).muted()),
            self.profile.field(self.app),
            Field::new("Shown as", Control::Options(self.interface))
                .shown_if(move || self.chosen().iter().any(|one| one.terminal && one.chat)),
        ]
    }

    /// Each lacks only its task or folder.
    pub fn requests(&self, request_id: &str) -> Result<Vec<v1::StartAgentRequest>, Problem> {
        let chosen = self.chosen();
        if chosen.is_empty() && !self.prompt().is_empty() {
            return Err(Problem::invalid("there is a prompt, and no agent to run it")
                .hint("choose an agent, or clear the prompt"));
        }
        let request = |harness: v1::Harness| v1::StartAgentRequest {
            request_id: format!("{request_id}#{}", harness.name),
            chat: harness.chat && (self.interface.value() == "chat" || !harness.terminal),
            harness: harness.name,
            prompt: self.prompt(),
            profile: self.profile.name(),
            size: self.app.size_when_placed(Placement::Column).map(Into::into),
            caller_env: agent_env(),
            ..Default::default()
        };
        Ok(chosen.into_iter().map(request).collect())
    }
}

impl State {
    pub(super) fn show_agent(&'static self, chat: bool, conversation: String, session: String) {
        self.show(match chat {
            true => Panel::Chat(ConversationId::stored(conversation)),
            false => Panel::Terminal(SessionId::stored(session)),
        });
    }

    /// With no task, in the selected panel's folder.
    pub fn ask_for_agent(&'static self, task: Option<Rc<Task>>) {
        if self.require_link() {
            form::open(|scope| self.agent_form(scope, task));
        }
    }

    fn agent_form(&'static self, scope: Scope, task: Option<Rc<Task>>) -> Content {
        let host =
            task.as_ref().map_or_else(|| self.on_selected(), |task| self.on(&task.record.host_id));
        let agents = AgentChoice::new(self, scope, HostChoice::new(self, &host.host_id), false);
        let folder = current_folder(self);
        let usual = task.as_ref().map(|task| task.record.sandbox);
        let (host_id, here) = (host.host_id.clone(), folder.clone());
        let sandbox = super::sandbox::SandboxChoice::new(move || {
            usual.or_else(|| self.usual_sandbox(&host_id, &here))
        });
        let (task, cwd, place) = match task {
            Some(task) => {
                (task.record.id.clone(), String::new(), format!("“{}”", task.record.name))
            }
            None => (String::new(), folder.clone(), short_path_on(&host.host_id, &folder)),
        };
        let place = crate::text::joined([place, self.lists.hosts.name(&host.host_id)], " on ");
        let missing = move || {
            let titles = self.lists.harnesses.get();
            let titles: Vec<_> =
                titles.iter().map(|one| self.lists.harness_title(&one.name)).collect();
            Problem::not_found("no agent is installed")
                .hint(format!("install one of {}, and open this again", titles.join(", ")))
        };
        let mut fields = agents.fields();
        fields.push(sandbox.field().shown_if(move || !agents.found.with(Vec::is_empty)));
        let role = Options::fixed(&[("lane", "Lane"), ("planner", "Planner")]);
        let is_planner = move || role.value() == "planner";
        let note = move || {
            let note = "It proposes jobs for this project, which run once you accept them.";
            Text::new(if is_planner() { note } else { "" }).muted()
        };
        fields.push(
            Field::new("Role", Control::Options(role))
                .shown_if(move || !agents.found.with(Vec::is_empty))
                .noting(note),
        );
        let advice = Field::new("", Control::Options(Options::any(Vec::new, Vec::new())));
        fields.push(
            advice
                .shown_if(move || agents.found.with(Vec::is_empty))
                .noting(move || Text::new(crate::widgets::explain(&missing())).tone(Tone::Warning)),
        );
        Content::new(&format!("Start an agent in {place}"), fields, "Start", move |form| {
            let request = agents.requests(&form.request_id());
            let request = request.and_then(|mut all| all.pop().ok_or_else(missing));
            let request = match request {
                Ok(request) => v1::StartAgentRequest {
                    task: task.clone(),
                    cwd: cwd.clone(),
                    sandbox: sandbox.request(),
                    planner: is_planner(),
                    ..request
                },
                Err(problem) => return self.refuse(&form, problem),
            };
            let chat = request.chat;
            self.submit(
                form,
                "Starting…",
                call!(host, conversations.start, request),
                move |started| {
                    self.show_agent(chat, started.conversation_id, started.session_id);
                },
            );
        })
    }

    pub(super) fn resumption(
        &self,
        conversation: &str,
    ) -> impl Future<Output = Result<v1::ResumeAgentResponse, Problem>> + use<> {
        let (request_id, conversation, caller_env) =
            (request_id(), conversation.into(), agent_env());
        call!(
            self,
            conversations.resume,
            v1::ResumeAgentRequest { request_id, conversation, caller_env }
        )
    }

    /// Says whether the agent remembers the conversation. No prompt runs again.
    pub fn resume(&'static self, id: &str) {
        let conversations = self.lists.conversations.get_untracked();
        let Some(agent) = conversations.iter().find(|one| one.id == id).cloned() else { return };
        let again = agent.id.clone();
        self.request_with_secrets(
            self.resumption(id),
            move || self.resume(&again),
            move |resumed| {
                let (hint, tone) = match &resumed.continuity[..] {
                    "restored" => ("It remembers the conversation.", Tone::Muted),
                    "fresh" => ("It starts afresh.", Tone::Muted),
                    "unavailable" => ("It could not load the conversation.", Tone::Warning),
                    _ => ("It has not said whether it remembers the conversation.", Tone::Warning),
                };
                let name = self
                    .lists
                    .task(&agent.task_id)
                    .map_or(agent.name.clone(), |task| task.record.name.clone());
                self.tell(Notice {
                    message: format!("Resumed “{name}”"), hint: hint.into(), tone
                });
                let has_panel = self.summaries.with_untracked(|all| {
                    all.iter().any(|one| {
                        one.attached && one.agent.as_ref().is_some_and(|own| own.id == agent.id)
                    })
                });
                if !has_panel {
                    self.show_agent(agent.chat, resumed.conversation_id, resumed.session_id);
                }
            },
        );
    }
}
