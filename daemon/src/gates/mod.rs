//! Gates: takes one commit through its checks, and keeps their evidence. Knows a job only by its id.
//!
//! A run is committed before its process starts, and its result before its session is removed. So a
//! new runtime takes up what is running, and repeats only a gate whose process was lost.

mod command;
mod definitions;
mod evidence;
mod record;
mod restored;
mod review;
mod screenshot;
mod service;
mod worker;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lumbridge_core::Problem;
use lumbridge_gates::Gate;
use lumbridge_git::Git;
use lumbridge_git::status::entries;
use lumbridge_home::Home;
use record::Record;
pub use record::{Verdict, Verify};
pub use restored::hold_restored;
use tokio::sync::{RwLock, watch};
use tokio_util::sync::CancellationToken;

use crate::checks::Checks;
use crate::conversations::Conversations;
use crate::harnesses::Harnesses;
use crate::rpc::blocking;
use crate::sessions::CallerEnv;
use crate::settings::Settings;
use crate::store::Store;
use crate::tasks::Tasks;
use crate::usage::Usage;
use crate::workspaces::{Entry, Workspaces};

/// A verification that has not finished.
struct Live {
    record: watch::Sender<Record>,
    cancelled: CancellationToken,
}

impl Live {
    async fn finished(&self) -> Verdict {
        // This holds the sender, so the wait cannot fail.
        drop(self.record.subscribe().wait_for(|record| record.finished).await);
        self.record.borrow().verdict.clone().unwrap_or(Verdict::Cancelled)
    }
}

/// What gates are made of.
pub struct Parts {
    pub home: Home,
    pub store: Store,
    pub settings: Settings,
    pub workspaces: Workspaces,
    pub tasks: Tasks,
    pub harnesses: Harnesses,
    pub conversations: Conversations,
    pub checks: Checks,
    pub usage: Usage,
}

#[derive(Default)]
struct State {
    live: Mutex<HashMap<String, Arc<Live>>>,
    /// Held from looking for a verification to making it.
    beginning: tokio::sync::Mutex<()>,
    started: CancellationToken,
    /// What a crash left has been removed, so a new checkout cannot be taken for it.
    swept: CancellationToken,
    halted: watch::Sender<bool>,
    /// Read by each worker while its gate may have a process, so that a halt can wait for all.
    working: RwLock<()>,
    changed: watch::Sender<()>,
    /// Held while a baseline is read or replaced.
    baselines: tokio::sync::Mutex<()>,
}

/// Clones share everything.
#[derive(Clone)]
pub struct Gates {
    parts: Arc<Parts>,
    state: Arc<State>,
}

impl std::ops::Deref for Gates {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl Gates {
    /// No gate starts until `start`.
    pub async fn load(parts: Parts) -> Result<Self, Problem> {
        let gates = Self { parts: Arc::new(parts), state: Arc::default() };
        gates.conversations.outfit_with(Arc::new(gates.clone()));
        let unfinished = record::unfinished(&gates.store).await?;
        let runs = unfinished.iter().filter_map(|record| record.run.as_ref());
        let keep = runs.map(|run| run.checkout()).collect();
        for record in unfinished {
            gates.take_up(record);
        }
        let sweeper = gates.clone();
        tokio::spawn(async move {
            sweeper.tidy().await;
            sweeper.checks.sweep(record::CHECKOUT_PREFIX, &keep).await;
            sweeper.state.swept.cancel();
        });
        let follower = gates.clone();
        gates.tasks.projects().watch().on_change(move || {
            let gates = follower.clone();
            tokio::spawn(async move { gates.tidy().await });
        });
        Ok(gates)
    }

    /// Call it once any stored halt has been passed on.
    pub fn start(&self) {
        self.state.started.cancel();
    }

    fn live(&self) -> MutexGuard<'_, HashMap<String, Arc<Live>>> {
        self.state.live.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_up(&self, record: Record) -> Arc<Live> {
        let id = record.subject.id.clone();
        let live =
            Arc::new(Live { record: watch::Sender::new(record), cancelled: Default::default() });
        self.live().insert(id, live.clone());
        tokio::spawn(self.clone().work(live.clone()));
        live
    }

    /// Resolves when it is decided. However often it is called with one id, and across restarts, the
    /// commit is verified once. Dropping the call stops nothing.
    pub async fn verify(&self, subject: Verify) -> Result<Verdict, Problem> {
        let begun = tokio::spawn(self.clone().begin(subject, false));
        Ok(begun.await.map_err(Problem::internal)??.finished().await)
    }

    /// With `only_named`, the project's defaults are left out.
    async fn begin(self, subject: Verify, only_named: bool) -> Result<Arc<Live>, Problem> {
        let _beginning = self.state.beginning.lock().await;
        let live = self.live().get(&subject.id).cloned();
        if let Some(live) = live {
            // A new runtime has not had these.
            live.record.send_modify(|record| record.subject.caller_env = subject.caller_env);
            return Ok(live);
        } else if let Some(record) = record::get(&self.store, &subject.id).await? {
            // Its end could not be stored.
            if !record.finished {
                return Ok(self.take_up(record));
            }
            return Ok(Arc::new(Live {
                record: watch::Sender::new(record),
                cancelled: Default::default(),
            }));
        }
        let gates = self.choose(&subject, only_named).await;
        let record = Record::new(subject, gates);
        record.save(&self.store).await?;
        self.state.changed.send_replace(());
        Ok(self.take_up(record))
    }

    async fn choose(&self, subject: &Verify, only_named: bool) -> Result<Vec<Gate>, Problem> {
        let catalog = self.catalog(&subject.project_id).await?;
        if only_named {
            return catalog.only(&subject.gates);
        }
        let names = ["diff-tree", "-r", "-z", "--name-only", "--no-renames"];
        let names = self.git(&subject.project_id).await?.call(names).args(subject.range());
        let names = blocking(move || names.run()).await??;
        let paths: Vec<String> =
            entries(&names).map(|it| String::from_utf8_lossy(it).into()).collect();
        catalog.for_change(&subject.gates, &paths)
    }

    /// Returns once its process is gone. One that is decided stays as it is.
    pub async fn cancel(&self, id: &str) {
        let live = {
            let _beginning = self.state.beginning.lock().await;
            self.live().get(id).cloned()
        };
        if let Some(live) = live {
            live.cancelled.cancel();
            if self.state.started.is_cancelled() {
                live.finished().await;
            }
        }
    }

    /// A halt returns once every gate's processes are gone. Those gates run again when it is lifted.
    pub async fn halt(&self, halted: bool) {
        self.state.halted.send_replace(halted);
        self.state.changed.send_replace(());
        if halted {
            let mut lifted = self.state.halted.subscribe();
            tokio::select! {
                _ = self.state.working.write() => {}
                _ = lifted.wait_for(|halted| !halted) => {}
            }
        }
    }

    fn is_halted(&self) -> bool {
        *self.state.halted.borrow()
    }

    fn repository(&self, project: &str) -> Result<Arc<Entry>, Problem> {
        let projects = self.tasks.projects();
        projects.repository(&projects.find(project)?)
    }

    /// How a command in a hint names the project.
    fn project_word(&self, id: &str) -> String {
        let name = self.tasks.projects().name_of(id).filter(|name| !name.starts_with('-'));
        shell_words::quote(name.as_deref().unwrap_or(id)).into_owned()
    }

    /// In the repository's own checkout, where nothing that is being checked has a say.
    async fn git(&self, project: &str) -> Result<Git, Problem> {
        let path = self.repository(project)?.read(|record| record.path.clone());
        Ok(self.workspaces.git(&CallerEnv::new()).await?.at(&path))
    }
}
