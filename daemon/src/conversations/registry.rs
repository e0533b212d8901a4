//! All of the host's conversations, and finding one by any of the names that stand for it.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use lumbridge_api::v1;
use lumbridge_core::access::{Principal, Scope};
use lumbridge_core::{ConversationId, Problem, SessionId, text};
use lumbridge_home::Home;

use super::record::{self, Record};
use super::{Agent, AgentDriver, AgentDrivers, AgentSpec};
use crate::sessions::{Placement, Sessions};
use crate::settings::Settings;
use crate::store::{Receipt, Store, problem};
use crate::tasks::Tasks;
use crate::watch::Watch;

pub struct Shared {
    pub(super) home: Home,
    pub(super) store: Store,
    pub settings: Settings,
    pub sessions: Sessions,
    pub(super) placement: Arc<dyn Placement>,
    pub(super) drivers: OnceLock<AgentDrivers>,
    pub(super) outfitter: OnceLock<Arc<dyn super::Outfitter>>,
    /// Held while an agent in a shell becomes a conversation, so that it becomes only one.
    pub(super) adopting: tokio::sync::Mutex<()>,
    pub(super) tasks: Tasks,
    pub(super) profiles: crate::profiles::Profiles,
    list: Watch<v1::Conversation>,
    /// Oldest first.
    agents: Mutex<Vec<Arc<Agent>>>,
    /// The id and name of each whose record is damaged.
    unreadable: Mutex<Vec<(String, String)>>,
}

/// Clones share everything.
#[derive(Clone)]
pub struct Conversations(Arc<Shared>);

impl std::ops::Deref for Conversations {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Conversations {
    /// Nothing moves until `drive_with`.
    pub async fn load(
        (home, store, settings): (Home, Store, Settings),
        sessions: Sessions,
        placement: Arc<dyn Placement>,
        tasks: Tasks,
        profiles: crate::profiles::Profiles,
    ) -> Result<Self, Problem> {
        let records = Record::load_all(store.pool()).await?;
        let conversations = Self(Arc::new(Shared {
            home,
            store,
            settings,
            sessions,
            placement,
            drivers: OnceLock::new(),
            outfitter: OnceLock::new(),
            adopting: Default::default(),
            tasks,
            profiles,
            list: Watch::default(),
            agents: Mutex::default(),
            unreadable: Mutex::default(),
        }));
        for (id, name, record) in records {
            match record {
                Ok(record) => conversations.insert(id, record, false).publish(),
                Err(problem) => {
                    tracing::error!(conversation = %id, "{problem}");
                    lock(&conversations.unreadable).push((id.to_string(), name));
                }
            }
        }
        conversations.sessions.know_agents(Arc::new(conversations.clone()));
        Ok(conversations)
    }

    pub(super) fn drivers(&self) -> Result<&AgentDrivers, Problem> {
        self.drivers.get().ok_or_else(|| Problem::internal("no agent can run yet"))
    }

    pub(super) fn driver(&self, agent: &AgentSpec) -> Result<Arc<dyn AgentDriver>, Problem> {
        let drivers = self.drivers()?;
        Ok(match agent {
            AgentSpec { chat: true, .. } => drivers.chat.clone(),
            AgentSpec { unattended: true, .. } => drivers.headless.clone(),
            _ => drivers.terminal.clone(),
        })
    }

    /// With `number_name`, it gets a number if another conversation has its name.
    pub(super) fn insert(
        &self,
        id: ConversationId,
        mut record: Record,
        number_name: bool,
    ) -> Arc<Agent> {
        let mut agents = lock(&self.agents);
        if number_name {
            let is_taken = |name: &str| agents.iter().any(|it| it.read(|other| other.name == name));
            record.name = text::free_name(&record.name, is_taken);
        }
        let host = self.store.host_id().clone();
        let agent = Arc::new(Agent::new(id, record, host, self.list.clone()));
        agents.push(agent.clone());
        agent
    }

    pub(super) fn forget(&self, agent: &Agent) {
        lock(&self.agents).retain(|other| other.id != agent.id);
    }

    /// With those that clients cannot see yet.
    pub(super) fn all(&self) -> Vec<Arc<Agent>> {
        lock(&self.agents).clone()
    }

    pub fn visible(&self, caller: &Principal) -> Vec<Arc<Agent>> {
        let sees =
            |record: &Record| record.is_visible() && caller.sees(record.run.session.as_str());
        self.all().into_iter().filter(|agent| agent.read(sees)).collect()
    }

    pub fn watch(&self) -> &Watch<v1::Conversation> {
        &self.list
    }

    pub fn tasks(&self) -> &Watch<v1::Task> {
        self.tasks.watch()
    }

    /// The id and name of each conversation whose record cannot be read.
    pub fn unreadable(&self) -> Vec<(String, String)> {
        lock(&self.unreadable).clone()
    }

    /// Returns false if no damaged conversation has this id.
    pub(super) async fn remove_unreadable(
        &self,
        id: &str,
        receipt: &Receipt,
    ) -> Result<bool, Problem> {
        if !self.unreadable().iter().any(|(damaged, _)| damaged == id) {
            return Ok(false);
        }
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        record::delete(&mut transaction, id).await?;
        receipt.record(&mut transaction, &()).await?;
        transaction.commit().await.map_err(problem)?;
        lock(&self.unreadable).retain(|(damaged, _)| damaged != id);
        Ok(true)
    }

    /// The conversation whose agent runs in this session now.
    pub fn live_in(&self, session: &SessionId) -> Option<ConversationId> {
        let is_there = |record: &Record| record.conversation.live && record.run.session == *session;
        self.all().into_iter().find(|agent| agent.read(is_there)).map(|agent| agent.id.clone())
    }

    /// By the id or name of the conversation, its task or its session, and then by a prefix of
    /// one of those ids.
    pub fn find(&self, caller: &Principal, query: &str) -> Result<Arc<Agent>, Problem> {
        let found = self.search(caller, query, true).or_else(|| self.search(caller, query, false));
        found.unwrap_or_else(|| {
            Err(Problem::not_found(format!("no agent is called \"{}\"", text::one_line(query)))
                .hint("`lumbridge agent ls` lists them"))
        })
    }

    pub(super) fn search(
        &self,
        caller: &Principal,
        query: &str,
        exact: bool,
    ) -> Option<Result<Arc<Agent>, Problem>> {
        let matches = |id: &str, name: &str| match exact {
            true => id == query || name == query,
            false => !query.is_empty() && id.starts_with(query),
        };
        let agents = self.visible(caller);
        let those = |keep: &dyn Fn(&Agent, &Record) -> bool| -> Vec<Arc<Agent>> {
            agents.iter().filter(|it| it.read(|record| keep(it, record))).cloned().collect()
        };
        let named = those(&|agent, record| matches(agent.id.as_str(), &record.name));
        if !named.is_empty() {
            return Some(only_live_or_last(named, query, false));
        }
        let mut tasks = self.tasks.list();
        tasks.retain(|task| matches(&task.id, &task.name));
        let working = those(&|_, record| tasks.iter().any(|task| task.id == record.task_id));
        if !working.is_empty() {
            return Some(only_live_or_last(working, query, tasks.len() == 1));
        } else if let Some(task) =
            tasks.first().filter(|_| exact && !matches!(caller.scope, Scope::Session(_)))
        {
            return Some(Err(Problem::not_found(format!("task \"{}\" has no agent", task.name))
                .hint(format!("`lumbridge agent start HARNESS --task {}` starts one, and `lumbridge ls` lists its other sessions", task.id))));
        }
        let carried = those(&|_, record| {
            let id = record.run.session.as_str();
            matches(id, &self.sessions.name_of(id).unwrap_or(id.to_owned()))
        });
        (!carried.is_empty()).then(|| only_live_or_last(carried, query, exact))
    }
}

/// The one that is live. With none live, the newest if they all have `one_place`, a task or a shell.
fn only_live_or_last(
    mut agents: Vec<Arc<Agent>>,
    query: &str,
    one_place: bool,
) -> Result<Arc<Agent>, Problem> {
    let is_named = |agent: &Arc<Agent>| agent.read(|record| record.name == query);
    if one_place || agents.iter().all(is_named) {
        if agents.iter().any(|agent| agent.is_live()) {
            agents.retain(|agent| agent.is_live());
        } else {
            agents.drain(..agents.len().saturating_sub(1));
        }
    }
    if let [agent] = &agents[..] {
        return Ok(agent.clone());
    }
    let named = |agent: &Arc<Agent>| format!("{} ({})", agent.id, agent.read(|it| it.name.clone()));
    let list: Vec<String> = agents.iter().take(10).map(named).collect();
    Err(Problem::invalid(format!(
        "\"{}\" is ambiguous: {}",
        text::one_line(query),
        list.join(", ")
    ))
    .hint("name the conversation by its id"))
}
