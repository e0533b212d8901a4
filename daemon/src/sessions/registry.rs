//! All of the host's sessions, and what their tasks share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use lumbridge_api::v1;
use lumbridge_core::access::Principal;
use lumbridge_core::{Problem, ProblemKind, SessionId, lookup};
use lumbridge_home::Home;

use lumbridge_screen::Rgb;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::archivist::Archivist;
use super::history_memory::HistoryMemory;
use super::login::Logins;
use super::record::Record;
use super::session::Session;
use crate::settings::Settings;
use crate::store::Store;
use crate::watch::Watch;

/// Clients are served after this even if a keeper has not answered, as a frozen one never will.
const ADOPTION_PATIENCE: Duration = Duration::from_millis(1200);
const STOP_PATIENCE: Duration = Duration::from_secs(2);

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
    pub(super) drivers: TaskTracker,
    list: Watch<v1::Session>,
    /// Oldest first.
    sessions: Mutex<Vec<Arc<Session>>>,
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
        let sessions = Self(Arc::new(Shared {
            archivist: Archivist::start(settings.clone(), folders.collect()),
            home,
            store,
            settings,
            logins: Logins::default(),
            agents: Default::default(),
            confiner: Default::default(),
            giver: Default::default(),
            typist: Default::default(),
            history_memory: HistoryMemory::start(),
            open_file_limit,
            colors: watch::Sender::default(),
            stopping: CancellationToken::new(),
            drivers: TaskTracker::new(),
            list: Watch::default(),
            sessions: Mutex::default(),
        }));
        let adoptions =
            records.into_iter().map(|record| sessions.adopt(sessions.insert(|_| record)));
        let _ =
            tokio::time::timeout(ADOPTION_PATIENCE, join_all(adoptions.collect::<Vec<_>>())).await;
        Ok(sessions)
    }

    /// Syncs the journals and leaves the keepers to themselves.
    pub async fn let_go(&self) {
        self.stopping.cancel();
        self.drivers.close();
        let _ = tokio::time::timeout(STOP_PATIENCE, self.drivers.wait()).await;
    }

    fn entries(&self) -> MutexGuard<'_, Vec<Arc<Session>>> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `record` is shown the other sessions, so that it can choose a name that none has.
    pub(super) fn insert(&self, record: impl FnOnce(&[Arc<Session>]) -> Record) -> Arc<Session> {
        let mut entries = self.entries();
        let record = record(&entries);
        let folder = self.home.session(&SessionId::stored(&record.id));
        let session = Arc::new(Session::new(record, folder, self.list.clone()));
        session.update(|_| {});
        entries.push(session.clone());
        session
    }

    pub(super) fn forget(&self, session: &Session) {
        session.update(|record| record.removing = true);
        self.entries().retain(|other| other.id != session.id);
    }

    /// With those that clients cannot see yet.
    pub(super) fn all(&self) -> Vec<Arc<Session>> {
        self.entries().clone()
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
        let named = |session: Arc<Session>| Candidate {
            name: session.clone().record.borrow().name.clone(),
            session,
        };
        let candidates: Vec<Candidate> = self.visible(caller).into_iter().map(named).collect();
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
        self.visible(caller).iter().map(|session| session.describe()).collect()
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
