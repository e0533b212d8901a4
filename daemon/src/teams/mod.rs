//! A project's team: what its agents and their user tell each other, and what the agents may see.
//! Knows nothing of other hosts.

mod messages;
mod notes;
mod proposals;
mod service;
mod view;
mod waiting;

use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::access::{Principal, Role};
use lumbridge_core::{Problem, ProblemKind, text};
use tokio::sync::{Mutex, watch};

use crate::conversations::{Conversations, Member};
use crate::gates::Gates;
use crate::layout::Layouts;
use crate::store::{Store, problem};
use crate::tasks::Tasks;

const MAX_TEXT_BYTES: usize = 16 << 10;

/// Mailboxes that are no task's. No id is so short.
const USER: &str = "user";
const PLANNER: &str = "planner";
const ALL: &str = "all";

/// Clones share everything.
#[derive(Clone)]
pub struct Teams {
    store: Store,
    conversations: Conversations,
    tasks: Tasks,
    layouts: Layouts,
    gates: Gates,
    /// Held from reading a proposal to committing what becomes of it.
    proposing: Arc<Mutex<()>>,
    /// What waits on the user. The lock keeps an older reading from replacing a newer one.
    items: Arc<(Mutex<()>, watch::Sender<Vec<v1::WaitingItem>>)>,
}

/// A lane's is its task's, so that it outlasts each of that lane's agents.
#[derive(Clone, Debug)]
struct Mailbox {
    key: String,
    name: String,
}

impl Mailbox {
    fn fixed(name: &str) -> Self {
        Self { key: name.to_owned(), name: name.to_owned() }
    }

    /// A task's name must not pass for the user or the planner.
    fn of_task(task: &v1::Task) -> Self {
        let is_taken = [USER, PLANNER, ALL].iter().any(|it| task.name.eq_ignore_ascii_case(it));
        let name = if is_taken { format!("task {}", task.name) } else { task.name.clone() };
        Self { key: task.id.clone(), name }
    }
}

struct Caller {
    project: v1::Project,
    mailbox: Mailbox,
    /// Nothing for a person.
    member: Option<Member>,
    session: String,
}

impl Caller {
    fn require_member(&self) -> Result<&Member, Problem> {
        self.member.as_ref().ok_or_else(not_an_agent)
    }
}

fn not_an_agent() -> Problem {
    Problem::new(ProblemKind::Denied, "this needs an agent's launch token")
        .hint("these tools are for agents that Lumbridge started in a project")
}

impl Teams {
    pub async fn load(
        store: Store,
        (conversations, tasks): (Conversations, Tasks),
        layouts: Layouts,
        gates: Gates,
    ) -> Self {
        let (proposing, items) = Default::default();
        let teams = Self { store, conversations, tasks, layouts, gates, proposing, items };
        teams.tidy().await;
        let follower = teams.clone();
        teams.tasks.projects().watch().on_change(move || {
            let teams = follower.clone();
            tokio::spawn(async move { teams.tidy().await });
        });
        teams
    }

    /// Forgets what belonged to projects and conversations that are gone.
    async fn tidy(&self) {
        let sql = "DELETE FROM messages WHERE project_id NOT IN (SELECT id FROM projects);
            DELETE FROM broadcasts_read WHERE project_id NOT IN (SELECT id FROM projects);
            DELETE FROM notes WHERE project_id NOT IN (SELECT id FROM projects);
            DELETE FROM layout_proposals WHERE id NOT IN (SELECT id FROM conversations)";
        if let Err(error) = sqlx::raw_sql(sql).execute(self.store.pool()).await {
            tracing::warn!("cannot forget old messages: {}", problem(error));
        }
        self.publish().await;
    }

    /// An agent's project is its own, whatever the request names.
    fn caller(&self, principal: &Principal, project: &str) -> Result<Caller, Problem> {
        let member = self.conversations.member(principal)?;
        let project = member.as_ref().map_or(project, |member| &member.project_id);
        let mailbox = match &member {
            None => Mailbox::fixed(USER),
            Some(member) if member.role == Role::Planner => Mailbox::fixed(PLANNER),
            Some(member) => Mailbox::of_task(&self.tasks.find(&member.task_id)?),
        };
        let session = principal.agent_session().map(ToString::to_string).unwrap_or_default();
        Ok(Caller { project: self.tasks.projects().find(project)?, mailbox, member, session })
    }

    async fn identify(&self, principal: &Principal) -> Result<v1::TeamMember, Problem> {
        principal.agent_session().ok_or_else(not_an_agent)?;
        let caller = self.caller(principal, "")?;
        let role = caller.require_member()?.role;
        // A lane's comes with each job.
        let role_prompt = match role {
            Role::Planner => self.gates.role_prompt(&caller.project.id, role).await,
            _ => String::new(),
        };
        let mut connection = self.store.pool().acquire().await.map_err(problem)?;
        Ok(v1::TeamMember {
            unread: messages::unread(&mut connection, &caller).await?,
            role: role.to_string(),
            name: caller.mailbox.name,
            project_id: caller.project.id,
            project_name: caller.project.name,
            role_prompt,
        })
    }

    /// A message or a note as it is stored: with no controls, and none of its author's secrets.
    fn clean(&self, caller: &Caller, what: &str, given: &str) -> Result<String, Problem> {
        if given.len() > MAX_TEXT_BYTES {
            return Err(Problem::invalid(format!("a {what} has at most 16 KiB"))
                .hint("put the rest in a file, and say where it is"));
        }
        let is_kept = |it: &char| matches!(it, '\n' | '\t') || !text::is_unsafe(*it);
        let plain: String = given.chars().filter(is_kept).collect();
        if plain.trim().is_empty() {
            return Err(Problem::invalid(format!("the {what} is empty")).hint("give some text"));
        }
        self.store.require_space()?;
        Ok(self.conversations.sessions.mask_of(&caller.session).text(plain.trim_end()))
    }
}
