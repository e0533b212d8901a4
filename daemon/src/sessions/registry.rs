//! All of the host's sessions, and what their tasks share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use lumbridge_api::v1;
use lumbridge_core::access::Principal;
use lumbridge_core::{Problem, ProblemKind, SessionId, lookup};
use lumbridge_home::Home;

use lumbridge_screen::Rgb;
use tokio::sync::{OwnedRwLockWriteGuard, RwLock, Semaphore, watch};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::archivist::Archivist;
use super::history_memory::HistoryMemory;
use super::keeper_link::{Presence, presence};
use super::login::Logins;
use super::record::Record;
use super::session::Session;
use crate::settings::Settings;
use crate::store::Store;
use crate::watch::Watch;

/// Clients are served after this even if a keeper has not answered, as a frozen one never will.
const ADOPTION_PATIENCE: Duration = Duration::from_millis(1200);
/// The same for sessions whose keeper has gone, which are listed as running until they are settled.
const LOSS_PATIENCE: Duration = Duration::from_secs(5);
const LAUNCH_PATIENCE: Duration = Duration::from_secs(5);
const STOP_PATIENCE: Duration = Duration::from_secs(2);

/// A longer list is described after other tasks have moved to another thread.
const INLINE_SESSIONS: usize = 50;

#[derive(Default)]
struct Entries {
    /// Oldest first.
    in_order: Vec<Arc<Session>>,
    by_id: HashMap<String, Arc<Session>>,
}

pub struct Shared {
    pub(super) home: Home,
    pub(super) store: Store,
    pub(super) settings: Settings,
    pub(super) archivist: Archivist,
    pub(super) logins: Logins,
    pub(super) agents: std::sync::OnceLock<Arc<dyn super::Agents>>,
    pub(super) confiner: tokio::sync::SetOnce<Arc<dyn super::Confiner>>,
    /// Launches wait for it, since recovery starts scripts before the runtime is wired together.
    pub(super) giver: tokio::sync::SetOnce<Arc<dyn super::Giver>>,
    pub(super) typist: super::driver::Typist,
    pub(super) history_memory: HistoryMemory,
    pub(super) open_file_limit: u64,
    /// The default foreground and background of the viewer that last said.
    pub(super) colors: watch::Sender<Option<(Rgb, Rgb)>>,
    pub(super) stopping: CancellationToken,
    /// A launch shares it from its record until its program has started.
    pub(super) gate: Arc<RwLock<()>>,
    pub(super) drivers: TaskTracker,
    /// Journals that are being replayed. Each takes a thread, so the rest wait their turn.
    pub(super) replays: Semaphore,
    list: Watch<v1::Session>,
    sessions: Mutex<Entries>,
}

/// Clones share everything.
#[derive(Clone)]
pub struct Sessions(Arc<Shared>);

impl std::ops::Deref for Sessions {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Sessions {
    /// Loads the records and adopts the keepers that are alive. Runs nothing again.
    pub async fn recover(
        home: Home,
        store: Store,
        settings: Settings,
        open_file_limit: u64,
    ) -> Result<Self, Problem> {
        let mut records = Record::load_all(store.pool()).await?;
        records.extend(super::orphans::find(&home, store.host_id(), &records));
        let folders = records.iter().map(|record| home.session(&SessionId::stored(&record.id)));
        let history_memory = HistoryMemory::start();
        let sessions = Self(Arc::new(Shared {
            archivist: Archivist::start(
                settings.clone(),
                history_memory.clone(),
                folders.collect(),
            ),
            home,
            store,
            settings,
            logins: Logins::default(),
            agents: Default::default(),
            confiner: Default::default(),
            giver: Default::default(),
            typist: Default::default(),
            history_memory,
            open_file_limit,
            colors: watch::Sender::default(),
            stopping: CancellationToken::new(),
            gate: Arc::default(),
            drivers: TaskTracker::new(),
            replays: Semaphore::new(
                2 * std::thread::available_parallelism().map_or(1, usize::from),
            ),
            list: Watch::default(),
            sessions: Mutex::default(),
        }));
        let adopt = |record: Record| {
            let is_lost = record.is_running()
                && matches!(
                    presence(&sessions.home, &SessionId::stored(&record.id)),
                    Ok(Presence::Gone { .. })
                );
            let patience = if is_lost { LOSS_PATIENCE } else { ADOPTION_PATIENCE };
            tokio::time::timeout(patience, sessions.adopt(sessions.insert(|_| record)))
        };
        join_all(records.into_iter().map(adopt).collect::<Vec<_>>()).await;
        Ok(sessions)
    }

    /// Waits for launches that are under way, unless one hangs. New ones wait until this is dropped.
    pub async fn hold_launches(&self) -> Option<OwnedRwLockWriteGuard<()>> {
        tokio::time::timeout(LAUNCH_PATIENCE, self.gate.clone().write_owned()).await.ok()
    }

    /// Syncs the journals and leaves the keepers to themselves.
    pub async fn let_go(&self) {
        self.stopping.cancel();
        self.drivers.close();
        let _ = tokio::time::timeout(STOP_PATIENCE, self.drivers.wait()).await;
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `record` is shown the other sessions, so that it can choose a name that none has.
    pub(super) fn insert(&self, record: impl FnOnce(&[Arc<Session>]) -> Record) -> Arc<Session> {
        let mut entries = self.entries();
        let record = record(&entries.in_order);
        let folder = self.home.session(&SessionId::stored(&record.id));
        let session = Arc::new(Session::new(record, folder, self.list.clone()));
        session.update(|_| {});
        entries.in_order.push(session.clone());
        entries.by_id.insert(session.id.to_string(), session.clone());
        session
    }

    pub(super) fn forget(&self, session: &Session) {
        session.update(|record| record.removing = true);
        let mut entries = self.entries();
        entries.in_order.retain(|other| other.id != session.id);
        entries.by_id.remove(session.id.as_str());
    }

    /// By its whole id.
    pub fn get(&self, id: &str) -> Option<Arc<Session>> {
        let session = self.entries().by_id.get(id).cloned();
        session.filter(|session| session.record.borrow().is_visible())
    }

    /// With those that clients cannot see yet.
    pub(super) fn all(&self) -> Vec<Arc<Session>> {
        self.entries().in_order.clone()
    }

    pub(super) fn visible(&self, caller: &Principal) -> Vec<Arc<Session>> {
        let mut sessions = self.all();
        sessions.retain(|session| {
            caller.sees(session.id.as_str()) && session.record.borrow().is_visible()
        });
        sessions
    }

    /// By id, name or id prefix, among the sessions that the caller can see. A task or a
    /// conversation stands for its agent's session.
    pub fn find(&self, caller: &Principal, query: &str) -> Result<Arc<Session>, Problem> {
        if let Some(session) = self.get(query).filter(|_| caller.sees(query)) {
            return Ok(session);
        }
        let named = |session: Arc<Session>| Candidate {
            name: session.clone().record.borrow().name.clone(),
            session,
        };
        let may_be_meant = |session: &Arc<Session>| {
            session.id.as_str().starts_with(query) || session.record.borrow().name == query
        };
        let candidates: Vec<Candidate> =
            self.visible(caller).into_iter().filter(may_be_meant).map(named).collect();
        let found = lookup::find(candidates.iter(), query).map(|found| found.session.clone());
        let is_exact =
            candidates.iter().any(|it| it.name == query || it.session.id.as_str() == query);
        let is_missing = found.as_ref().is_err_and(|it| it.kind == ProblemKind::NotFound);
        let agent = |exact| self.agents.get()?.session_of(caller, query, exact);
        let agent =
            (!is_exact).then(|| agent(true).or_else(|| agent(false).filter(|_| is_missing)));
        let Some(id) = agent.flatten() else { return found };
        self.get(id?.as_str()).ok_or_else(|| {
            Problem::not_found("the agent's session was removed").hint(
                "`lumbridge agent transcript` still shows it, and `agent resume` starts another",
            )
        })
    }

    pub fn list(&self, caller: &Principal) -> Vec<v1::Session> {
        let sessions = self.visible(caller);
        let describe = || sessions.iter().map(|session| session.describe()).collect();
        if sessions.len() <= INLINE_SESSIONS { describe() } else { block_in_place(describe) }
    }

    /// Those of one workspace. The system is asked about no other.
    pub fn list_in(&self, workspace_id: &str) -> Vec<v1::Session> {
        let mut sessions = self.visible(&Principal::OWNER);
        sessions.retain(|session| session.record.borrow().launch.workspace_id == workspace_id);
        sessions.iter().map(|session| session.describe()).collect()
    }

    /// The list that `Watch` calls follow, for other capabilities too.
    pub fn watch(&self) -> &Watch<v1::Session> {
        &self.list
    }
}

struct Candidate {
    session: Arc<Session>,
    name: String,
}

impl lookup::Named for Candidate {
    const KIND: &'static str = v1::Session::KIND;
    const LIST_COMMAND: &'static str = v1::Session::LIST_COMMAND;

    fn id(&self) -> &str {
        self.session.id.as_str()
    }

    fn name(&self) -> &str {
        &self.name
    }
}
