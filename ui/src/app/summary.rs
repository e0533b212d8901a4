//! One description of each panel and detached session, for every place that lists them.

use std::path::Path;
use std::rc::Rc;

use lumbridge_api::v1;
use lumbridge_core::{ConversationId, SessionId};
use lumbridge_layout::{Layout, Panel};

use super::Lists;
use super::marks::Marks;
use super::status::{Doing, Status};
use super::wording::as_words;
use crate::hosts::{Peer, short_path_on};
use crate::tasks::Task;
use crate::text::joined;

#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub panel: Panel,
    /// The session that it shows, or that carries its chat.
    pub session: Option<SessionId>,
    pub name: String,
    /// An agent's step, or the title that the program set unless that repeats the folder, or `program`.
    pub step: String,
    /// What runs in the foreground, unless that is what the session started or is named for.
    pub program: String,
    pub folder: String,
    pub host: String,
    pub host_id: String,
    /// When its host last answered, while that is away.
    pub stale_since: Option<i64>,
    pub status: Status,
    pub attached: bool,
    /// When it came into this state, in seconds since the Unix epoch.
    pub since: Option<i64>,
    /// Why its output is not being stored.
    pub storage_error: String,
    pub task: Option<Rc<Task>>,
    pub agent: Option<Rc<v1::Conversation>>,
    /// The workspace's id and the script's name, for a session that runs one.
    pub script: Option<(String, String)>,
    pub sandbox: Option<v1::Sandbox>,
    /// Empty for a panel that runs nothing.
    pub sandbox_mode: &'static str,
    /// The dispatcher drives its agent, which takes no prompts and cannot be resumed.
    pub is_unattended: bool,
}

/// What summaries are made from.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub sessions: &'a [v1::Session],
    pub conversations: &'a [v1::Conversation],
    pub tasks: &'a [Rc<Task>],
    pub marks: &'a Marks,
    pub projects: &'a [v1::Project],
    pub dispatchers: &'a [v1::Dispatcher],
    pub peers: &'a [Peer],
}

impl Summary {
    /// All that the layout alone says.
    pub fn bare(panel: Panel) -> Self {
        let (name, folder, status) = match &panel {
            Panel::Terminal(_) | Panel::Chat(_) => ("", "", Status::Starting),
            Panel::Plan { .. } => ("Plan", "", Status::Plan),
            Panel::Review { .. } => ("Review", "", Status::Review),
            Panel::Markdown { path, .. } => {
                let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
                (name, if folder.is_empty() { "/" } else { folder }, Status::Document)
            }
        };
        Self {
            name: name.into(),
            folder: folder.into(),
            status,
            session: panel.session().cloned(),
            host_id: match &panel {
                Panel::Markdown { host, .. } => host.to_string(),
                _ => String::new(),
            },
            stale_since: None,
            panel,
            step: String::new(),
            program: String::new(),
            host: String::new(),
            attached: true,
            since: None,
            storage_error: String::new(),
            task: None,
            agent: None,
            script: None,
            sandbox: None,
            sandbox_mode: "",
            is_unattended: false,
        }
    }

    fn of_session(session: &v1::Session, marks: &Marks) -> Self {
        let status = match (session.state(), session.signal) {
            (v1::SessionState::Running, _) if marks.has_bell(session) => Status::Bell,
            (v1::SessionState::Running, _) if marks.has_unseen(session) => Status::Unseen,
            (v1::SessionState::Running, _) => Status::Running,
            (v1::SessionState::Exited, Some(signal)) => Status::Signalled(signal),
            (v1::SessionState::Exited, None) => Status::Exited(session.exit_code()),
            (v1::SessionState::Lost | v1::SessionState::Unspecified, _) => Status::Lost,
        };
        let title = session.title.trim();
        let repeats = title == session.name
            || title.ends_with(&session.cwd)
            || title.ends_with(&short_path_on(&session.host_id, &session.cwd));
        let started = session.command.first().and_then(|path| path.rsplit('/').next());
        let is_news = session.is_running()
            && started != Some(&session.program)
            && session.name != session.program;
        let program = if is_news { session.program.clone() } else { String::new() };
        let script = session.owner.strip_prefix("script:");
        Self {
            name: session.name.clone(),
            step: if repeats || title.is_empty() { program.clone() } else { title.into() },
            program,
            folder: session.cwd.clone(),
            host: session.host.clone(),
            host_id: session.host_id.clone(),
            status,
            since: Some(session.ended_at.unwrap_or(session.created_at)),
            storage_error: session.storage_error.clone(),
            sandbox: session.sandbox.clone(),
            sandbox_mode: session.sandbox_mode(),
            script: script.map(|script| (session.workspace_id.clone(), script.into())),
            ..Self::bare(Panel::Terminal(SessionId::stored(&session.id)))
        }
    }

    fn with_agent(self, agent: &v1::Conversation) -> Self {
        let status = match Doing::of(agent) {
            _ if self.status.has_ended() => self.status,
            // A bell is all the evidence that there is.
            Some(Doing::Unknown) if self.status == Status::Bell => Status::Bell,
            Some(doing) => Status::Agent(doing),
            None if agent.lost => Status::Lost,
            None if self.session.is_none() => Status::Gone,
            None => self.status,
        };
        let asked = agent.questions.first().map(|question| &question.title);
        let parked = crate::usage::parked(agent).unwrap_or_default();
        let said = [asked.unwrap_or(&agent.trouble), &agent.step, &parked];
        let step = said.into_iter().find(|text| !text.is_empty()).cloned().unwrap_or_default();
        Self {
            panel: match agent.chat {
                true => Panel::Chat(ConversationId::stored(&agent.id)),
                false => self.panel,
            },
            name: if self.name.is_empty() { agent.name.clone() } else { self.name },
            folder: if self.folder.is_empty() { agent.cwd.clone() } else { self.folder },
            host: agent.host.clone(),
            host_id: agent.host_id.clone(),
            status,
            step,
            program: String::new(),
            since: Some(agent.state_since / 1000),
            agent: Some(Rc::new(agent.clone())),
            ..self
        }
    }

    /// How an agent asks for approval, as it calls that. Empty if it has not said.
    pub fn mode(&self) -> String {
        let Some(modes) = self.agent.as_ref().and_then(|agent| agent.modes.as_ref()) else {
            return String::new();
        };
        let offer = modes.offers.iter().find(|offer| offer.id == modes.current);
        offer.map_or_else(|| as_words(&modes.current), |offer| offer.label.clone())
    }

    /// Of its task's workspace, or else of the one that it is in. Empty outside any.
    pub fn trust(&self, lists: &Lists) -> &'static str {
        use floem::reactive::SignalWith;
        if let Some(task) = &self.task {
            return task.workspace.trust_mode();
        }
        lists.workspaces.with(|all| {
            let is_here = |one: &&v1::Workspace| {
                one.host_id == self.host_id && Path::new(&self.folder).starts_with(&one.path)
            };
            let holder = all.iter().filter(is_here).max_by_key(|one| one.path.len());
            holder.map_or("", v1::Workspace::trust_mode)
        })
    }

    /// What its upper band says, in words.
    pub fn describe(&self, lists: &Lists) -> String {
        let harness = self.agent.as_ref().map(|agent| lists.harness_title(&agent.harness));
        let place = match &self.task {
            Some(task) => {
                let changes = task.changes().map(|changes| changes.to_string());
                joined([task.record.name.clone(), task.branch(), changes.unwrap_or_default()], ", ")
            }
            None => self.short_folder(),
        };
        let parts = [
            self.stale_since.map_or_else(|| self.status.word(), |since| lists.stale(since)),
            self.step.clone(),
            harness.unwrap_or_default(),
            place,
            lists.hosts.name(&self.host_id),
            self.mode(),
            self.trust(lists).into(),
            self.sandbox_mode.into(),
        ];
        joined(parts, ", ")
    }

    pub fn short_folder(&self) -> String {
        short_path_on(&self.host_id, &self.folder)
    }

    /// What running it again is called.
    pub fn restart_word(&self) -> &'static str {
        match (&self.agent, &self.script) {
            (Some(_), _) => "Resume",
            (_, Some(_)) => "Run again",
            _ => "Restart",
        }
    }

    pub fn is_in(&self, task: &Task) -> bool {
        self.task.as_ref().is_some_and(|own| own.record.id == task.record.id)
    }
}

impl Sources<'_> {
    fn session(&self, session: &v1::Session) -> Summary {
        // A shell is a shell again once the agent that was started in it has ended.
        let is_carried = |agent: &&v1::Conversation| {
            agent.session_id == session.id
                && !(agent.by_hand && agent.state() == v1::AgentState::Ended)
        };
        let summary = Summary::of_session(session, self.marks);
        match self.conversations.iter().rfind(is_carried) {
            Some(agent) => self.placed(summary.with_agent(agent), &session.workspace_id),
            None => self.placed(summary, &session.workspace_id),
        }
    }

    fn panel(&self, panel: &Panel) -> Summary {
        let bare = Summary::bare(panel.clone());
        match panel {
            Panel::Chat(id) => match self.conversations.iter().find(|one| one.id == id.as_str()) {
                Some(agent) => self.placed(bare.with_agent(agent), ""),
                None => bare,
            },
            Panel::Plan { project } => match self.projects.iter().find(|one| one.id == *project) {
                Some(project) => Summary {
                    name: format!("Plan: {}", project.name),
                    step: (self.dispatchers.iter().find(|one| one.id == project.id))
                        .map(crate::plan::tally)
                        .unwrap_or_default(),
                    folder: project.path.clone(),
                    host: project.host.clone(),
                    host_id: project.host_id.clone(),
                    ..bare
                },
                None => bare,
            },
            Panel::Review { task } => match self.tasks.iter().find(|one| one.record.id == *task) {
                Some(task) => Summary {
                    name: format!("Review: {}", task.record.name),
                    step: task.progress_so_far(),
                    folder: task.record.path.clone(),
                    host: task.record.host.clone(),
                    host_id: task.record.host_id.clone(),
                    task: Some(task.clone()),
                    ..bare
                },
                None => bare,
            },
            _ => self.placed(bare, ""),
        }
    }

    /// Its agent's task, or else its workspace's, or else the one whose folder it is in.
    fn placed(&self, summary: Summary, workspace_id: &str) -> Summary {
        let newest = |test: &dyn Fn(&v1::Task) -> bool| {
            let matching = self
                .tasks
                .iter()
                .filter(|task| task.record.host_id == summary.host_id && test(&task.record));
            matching.max_by_key(|task| (!task.record.archived, task.record.path.len())).cloned()
        };
        let task =
            (summary.agent.as_ref().and_then(|agent| newest(&|one| one.id == agent.task_id)))
                .or_else(|| newest(&|one| one.workspace_id == workspace_id))
                .or_else(|| newest(&|one| Path::new(&summary.folder).starts_with(&one.path)));
        // An agent that was given no name of its own goes by its task's.
        let is_unnamed = |agent: &Rc<v1::Conversation>| {
            let rest = summary.name.strip_prefix(&agent.harness);
            rest.is_some_and(|rest| rest.chars().all(|one| one == '-' || one.is_ascii_digit()))
        };
        let name = match &task {
            Some(task) if summary.agent.as_ref().is_some_and(is_unnamed) => {
                task.record.name.clone()
            }
            _ => summary.name.clone(),
        };
        let is_unattended = summary.agent.as_ref().is_some_and(|agent| {
            let mut lanes = self.dispatchers.iter().flat_map(|one| &one.lanes);
            lanes.any(|lane| lane.kind == "unattended" && lane.conversation_id == agent.id)
        });
        Summary { task, name, is_unattended, ..summary }
    }
}

pub fn summarize(layout: &Layout, sources: Sources<'_>) -> Vec<Summary> {
    let mut detached: Vec<_> =
        sources.sessions.iter().rev().map(|one| sources.session(one)).collect();
    let mut summarize_panel =
        |panel: &Panel| match detached.iter().position(|summary| summary.panel == *panel) {
            Some(index) => detached.remove(index),
            None => sources.panel(panel),
        };
    let mut all: Vec<Summary> = layout.panels().map(&mut summarize_panel).collect();
    detached.sort_by_key(|summary| !summary.status.is_running());
    all.extend(detached.into_iter().map(|summary| Summary { attached: false, ..summary }));
    for summary in &mut all {
        if let Some(peer) = Peer::find(sources.peers, &summary.host_id) {
            (summary.host, summary.stale_since) = (peer.name.clone(), peer.away_since);
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use lumbridge_layout::Command;

    use super::*;

    fn session(name: &str, state: v1::SessionState, title: &str) -> v1::Session {
        v1::Session {
            id: name.into(),
            name: name.into(),
            state: state.into(),
            cwd: "/srv/shop".into(),
            title: title.into(),
            exit_code: Some(3),
            ..Default::default()
        }
    }

    #[test]
    fn panels_come_first_and_ended_sessions_last() {
        let sessions = [
            session("old", v1::SessionState::Running, "me@box: /srv/shop"),
            session("shown", v1::SessionState::Running, "Editing auth.rs"),
            session("failed", v1::SessionState::Exited, ""),
        ];
        let open = Command::Open { panel: Panel::Terminal(SessionId::stored("shown")) };
        let layout = Layout::default().after(&[open]).unwrap();
        let all = summarize(
            &layout,
            Sources {
                sessions: &sessions,
                conversations: &[],
                tasks: &[],
                marks: &Marks::default(),
                peers: &[],
                projects: &[],
                dispatchers: &[],
            },
        );
        let seen: Vec<_> = all
            .iter()
            .map(|one| (&one.name[..], &one.step[..], one.status, one.attached))
            .collect();
        assert_eq!(
            seen,
            [
                ("shown", "Editing auth.rs", Status::Running, true),
                ("old", "", Status::Running, false),
                ("failed", "", Status::Exited(3), false),
            ]
        );
    }

    #[test]
    fn a_chat_stands_for_its_session_and_a_shell_outlives_its_agent() {
        let sessions = ["shell", "pipes"].map(|name| session(name, v1::SessionState::Running, ""));
        let agent = |session: &str, state: v1::AgentState| v1::Conversation {
            id: format!("in-{session}"),
            session_id: session.into(),
            state: state.into(),
            ..Default::default()
        };
        let conversations = &[
            v1::Conversation { by_hand: true, ..agent("shell", v1::AgentState::Ended) },
            v1::Conversation { chat: true, ..agent("pipes", v1::AgentState::Working) },
        ];
        let record =
            v1::Task { path: "/srv".into(), workspace_id: "w".into(), ..Default::default() };
        let (tasks, marks) = (&[Rc::new(Task::new(&record, &[]))], &Marks::default());
        let sources = Sources {
            sessions: &sessions,
            conversations,
            tasks,
            marks,
            peers: &[],
            projects: &[],
            dispatchers: &[],
        };
        let [chat, shell] = &summarize(&Layout::default(), sources)[..] else { panic!("two") };
        assert_eq!(chat.panel, Panel::Chat(ConversationId::stored("in-pipes")));
        assert_eq!((chat.status, shell.status), (Status::Agent(Doing::Working), Status::Running));
        assert!(shell.agent.is_none() && shell.is_in(&tasks[0]));
    }

    #[test]
    fn a_shell_names_the_program_that_it_is_running() {
        let step = |program: &str| {
            let shell = session("work", v1::SessionState::Running, "me@box: /srv/shop");
            let shell =
                v1::Session { command: vec!["/bin/bash".into()], program: program.into(), ..shell };
            Summary::of_session(&shell, &Marks::default()).step
        };
        assert_eq!([step("bash"), step("htop")], ["", "htop"]);
    }
}
