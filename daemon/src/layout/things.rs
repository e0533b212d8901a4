//! What panels can show: this host's sessions, conversations and tasks, the mirror's, and files.

use std::collections::HashSet;
use std::path::Path;

use futures_util::stream::select_all;
use futures_util::{Stream, StreamExt};
use lumbridge_api::v1::panel::Shows;
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::access::Principal;
use lumbridge_core::lookup::{self, Named};
use lumbridge_core::{ConversationId, HostId, Problem, ProblemKind, SessionId};
use lumbridge_layout::{Layout, Panel};

use crate::conversations::Conversations;
use crate::hosts::Hosts;
use crate::mirror::Mirror;
use crate::projects::Projects;
use crate::sessions::{OWNED_BY_AGENT, Sessions};
use crate::tasks::Tasks;
use crate::watch::Changes;

const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone)]
pub struct Things {
    pub host_id: HostId,
    pub sessions: Sessions,
    pub conversations: Conversations,
    pub tasks: Tasks,
    pub projects: Projects,
    pub hosts: Hosts,
    pub mirror: Mirror,
}

struct Candidate {
    id: String,
    name: String,
    panel: Panel,
    is_far: bool,
}

impl Named for Candidate {
    const KIND: &'static str = "panel";
    const LIST_COMMAND: &'static str = "lumbridge ls";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.name
    }
}

fn has_removals<T>(changes: Changes<T>) -> bool {
    changes.snapshot || !changes.removed_ids.is_empty()
}

fn chat(agent: &v1::Conversation) -> Panel {
    Panel::Chat(ConversationId::stored(&agent.id))
}

impl Things {
    /// Yields at every change, whether it may have taken something away.
    pub fn changes(&self) -> impl Stream<Item = bool> + use<> {
        select_all([
            self.sessions.watch().subscribe().map(has_removals).boxed(),
            self.conversations.watch().subscribe().map(has_removals).boxed(),
            self.tasks.watch().subscribe().map(has_removals).boxed(),
            self.mirror.sessions.subscribe().map(has_removals).boxed(),
            self.mirror.conversations.subscribe().map(has_removals).boxed(),
            self.mirror.tasks.subscribe().map(has_removals).boxed(),
            self.projects.watch().subscribe().map(has_removals).boxed(),
            self.mirror.projects.subscribe().map(has_removals).boxed(),
            self.hosts.watch().subscribe().map(has_removals).boxed(),
        ])
    }

    /// A host that is away keeps its panels, since the mirror keeps its rows.
    pub fn existing(&self, layout: &Layout) -> Layout {
        let conversations = self.conversations.visible(&Principal::OWNER);
        let mut far: HashSet<_> =
            self.mirror.sessions.items().into_iter().map(|one| one.id).collect();
        far.extend(self.mirror.conversations.items().into_iter().map(|one| one.id));
        far.extend(self.mirror.tasks.items().into_iter().map(|one| one.id));
        far.extend(self.mirror.projects.items().into_iter().map(|one| one.id));
        layout.retaining(|panel| match panel {
            Panel::Plan { project } => far.contains(project) || self.projects.find(project).is_ok(),
            Panel::Terminal(id) => {
                far.contains(id.as_str()) || self.sessions.get(id.as_str()).is_some()
            }
            Panel::Chat(id) => {
                far.contains(id.as_str()) || conversations.iter().any(|agent| agent.id == *id)
            }
            Panel::Review { task } => far.contains(task) || self.tasks.find(task).is_ok(),
            Panel::Markdown { host, .. } => self.host(host.as_str()).is_ok(),
        })
    }

    /// Names on all hosts compete, as they do in any other call.
    pub fn resolve(&self, shows: Shows) -> Result<Panel, Problem> {
        let (name, candidates) = match &shows {
            Shows::Session(name) => (name, self.terminals()),
            Shows::Chat(name) => (name, self.agents(chat)),
            Shows::Review(name) => (name, self.reviews()),
            Shows::Plan(name) => (name, self.plans()),
            _ => return self.resolve_here(shows),
        };
        match lookup::find(candidates.iter(), name) {
            Ok(found) if found.is_far => Ok(found.panel.clone()),
            Err(problem) if problem.kind != ProblemKind::NotFound => Err(problem),
            _ => self
                .resolve_here(shows.clone())
                .or_else(|problem| self.far_agent(&shows).ok_or(problem)),
        }
    }

    fn terminals(&self) -> Vec<Candidate> {
        let agents = self.mirror.conversations.items();
        let candidate = |session: v1::Session| {
            let agent = agents.iter().find(|agent| agent.chat && agent.session_id == session.id);
            let panel = agent.map_or_else(|| Panel::Terminal(SessionId::stored(&session.id)), chat);
            Candidate {
                is_far: self.is_far(&session.host_id),
                id: session.id,
                name: session.name,
                panel,
            }
        };
        // Until its conversation has come too, an agent's session may or may not be a chat.
        let is_known = |session: &v1::Session| {
            let owner = session.owner.strip_prefix(OWNED_BY_AGENT);
            !session.is_running()
                || owner.is_none_or(|id| agents.iter().any(|agent| agent.id == id))
        };
        let far = self.mirror.sessions.items().into_iter().filter(is_known);
        let all = self.sessions.watch().items().into_iter().chain(far);
        all.map(candidate).collect()
    }

    fn agents(&self, panel: fn(&v1::Conversation) -> Panel) -> Vec<Candidate> {
        let candidate = |agent: v1::Conversation| Candidate {
            panel: panel(&agent),
            is_far: self.is_far(&agent.host_id),
            id: agent.id,
            name: agent.name,
        };
        let own = self.conversations.watch().items().into_iter();
        own.chain(self.mirror.conversations.items()).map(candidate).collect()
    }

    fn reviews(&self) -> Vec<Candidate> {
        let candidate = |task: v1::Task| Candidate {
            panel: Panel::Review { task: task.id.clone() },
            is_far: self.is_far(&task.host_id),
            id: task.id,
            name: task.name,
        };
        self.tasks.list().into_iter().chain(self.mirror.tasks.items()).map(candidate).collect()
    }

    fn plans(&self) -> Vec<Candidate> {
        let candidate = |project: v1::Project| Candidate {
            panel: Panel::Plan { project: project.id.clone() },
            is_far: self.is_far(&project.host_id),
            id: project.id,
            name: project.name,
        };
        self.projects
            .list()
            .into_iter()
            .chain(self.mirror.projects.items())
            .map(candidate)
            .collect()
    }

    fn is_far(&self, host_id: &str) -> bool {
        host_id != self.host_id.as_str()
    }

    /// Another host's conversation or task, where it stands for its agent.
    fn far_agent(&self, shows: &Shows) -> Option<Panel> {
        let own = |agent: &v1::Conversation| match agent.chat {
            true => chat(agent),
            false => Panel::Terminal(SessionId::stored(&agent.session_id)),
        };
        let (name, panel): (_, fn(&v1::Conversation) -> Panel) = match shows {
            Shows::Session(name) => (name, own),
            Shows::Chat(name) => (name, chat),
            _ => return None,
        };
        let (agents, tasks) = (self.agents(panel), self.mirror.tasks.items());
        let named = lookup::find(agents.iter(), name).ok().filter(|found| found.is_far);
        named.map(|found| found.panel.clone()).or_else(|| {
            let task = lookup::find(tasks.iter(), name).ok()?;
            self.mirror
                .conversations
                .items()
                .iter()
                .rfind(|agent| agent.task_id == task.id)
                .map(panel)
        })
    }

    fn resolve_here(&self, shows: Shows) -> Result<Panel, Problem> {
        match shows {
            Shows::Session(name) => {
                let session = self.sessions.find(&Principal::OWNER, &name)?.snapshot();
                Ok(match session.launch.owner.strip_prefix(OWNED_BY_AGENT) {
                    Some(id) if session.launch.pipes => {
                        return self.resolve_here(Shows::Chat(id.into()));
                    }
                    _ => Panel::Terminal(SessionId::stored(session.id)),
                })
            }
            Shows::Chat(name) => {
                Ok(Panel::Chat(self.conversations.find(&Principal::OWNER, &name)?.id.clone()))
            }
            Shows::Plan(project) => Ok(Panel::Plan { project: self.projects.find(&project)?.id }),
            Shows::Review(task) => Ok(Panel::Review { task: self.tasks.find(&task)?.id }),
            Shows::Markdown(file) => Ok(Panel::Markdown {
                host: self.host(&file.host_id)?,
                path: plain_path(&file.path)?,
            }),
        }
    }

    fn host(&self, name: &str) -> Result<HostId, Problem> {
        if ["", LOCAL_HOST, self.host_id.as_str()].contains(&name) {
            return Ok(self.host_id.clone());
        }
        match self.hosts.find(name)? {
            host if host.host_id.is_empty() => Err(crate::hosts::away(&host)),
            host => Ok(HostId::stored(host.host_id)),
        }
    }
}

/// One spelling for each path, so that a file gets one panel. The disk is not asked.
fn plain_path(path: &str) -> Result<String, Problem> {
    if !path.starts_with('/') || path.len() > MAX_PATH_BYTES || path.contains('\0') {
        return Err(Problem::invalid("a Markdown panel needs the absolute path of a file")
            .hint(format!("start it with /, and keep it within {MAX_PATH_BYTES} bytes")));
    }
    Ok(lumbridge_core::path::plain(Path::new(path)).to_string_lossy().into_owned())
}
