//! Landings: one queue for each project, which merges work onto its base, tests the result, and only
//! then moves the base. Knows a job only by its id.
//!
//! Each stage is committed before it is carried out, and reads from git how far it had got. So after
//! a crash the same stage is simply taken again.

mod attention;
mod patch;
mod push;
mod record;
mod requests;
mod resolving;
mod restored;
mod service;
mod steps;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_core::{Problem, lookup};
use lumbridge_landing::{Landed, Strategy};
use record::{Record, Stage, Test};
pub use requests::NewLanding;
pub use restored::hold_restored;
use tokio::sync::{Mutex, RwLock, watch};

use crate::checks::Checks;
use crate::clock;
use crate::conversations::Conversations;
use crate::projects::Projects;
use crate::sessions::CallerEnv;
use crate::store::{NO_RECEIPT, Receipt, Store, problem};
use crate::tasks::Tasks;
use crate::watch::Watch;
use crate::workspaces::Workspaces;

/// How many of a project's ended landings are listed. Older ones are still found by their id.
const LISTED_ENDED: usize = 200;
/// As long as a request's receipt, or for as long as its task is there.
const KEPT_SECONDS: i64 = 30 * 24 * 60 * 60;
/// After a stage could not be stored, as on a full disk.
const STORAGE_PAUSE: Duration = Duration::from_secs(5);

#[derive(Default)]
struct State {
    /// Oldest first, which is each queue's order.
    records: Vec<Record>,
    started: bool,
    halted: bool,
    /// The projects whose queue is being worked through.
    working: HashSet<String>,
    /// What git needs to sign and push as whoever asked, by landing. It is never stored.
    callers: HashMap<String, CallerEnv>,
}

impl State {
    fn get(&self, id: &str) -> Option<&Record> {
        self.records.iter().rfind(|record| record.id == id)
    }
}

/// Clones share everything.
#[derive(Clone)]
pub struct Landings {
    store: Store,
    workspaces: Workspaces,
    projects: Projects,
    tasks: Tasks,
    conversations: Conversations,
    checks: Checks,
    state: watch::Sender<State>,
    /// Held from reading a record to publishing its change.
    changing: Arc<Mutex<()>>,
    /// Read while a test command or a push may be running, so that `halt` can wait for all of them.
    running: Arc<RwLock<()>>,
    list: Watch<v1::Landing>,
}

impl Landings {
    /// Nothing runs until `start`.
    pub async fn load(
        store: Store,
        (workspaces, projects, tasks): (Workspaces, Projects, Tasks),
        conversations: Conversations,
        checks: Checks,
    ) -> Result<Self, Problem> {
        let mut records: Vec<Record> = store.load().await?;
        let present: HashSet<String> = tasks.list().into_iter().map(|task| task.id).collect();
        let has_expired = |record: &mut Record| {
            record.ended_at.is_some_and(|at| at < clock::now() - KEPT_SECONDS)
                && !present.contains(&record.task_id)
        };
        for record in records.extract_if(.., has_expired).collect::<Vec<_>>() {
            let _ = store.delete::<Record>(&record.id, NO_RECEIPT).await;
        }
        let landings = Self {
            store,
            workspaces,
            projects,
            tasks,
            conversations,
            checks,
            state: watch::Sender::new(State { records, ..State::default() }),
            changing: Arc::default(),
            running: Arc::default(),
            list: Watch::default(),
        };
        landings.update(|_| {});
        Ok(landings)
    }

    /// Clears away what a crash has left, and takes up the queues.
    pub fn start(&self) {
        let landings = self.clone();
        tokio::spawn(async move {
            let (mut kept, mut left) = (HashSet::new(), Vec::new());
            for record in &landings.state.borrow().records {
                match (record.stage, record.test()) {
                    (Stage::Testing, Some(test)) => _ = kept.insert(test.checkout()),
                    (_, test) => left.extend(test.map(|test| test.session.clone())),
                }
            }
            for session in left.iter().filter(|session| landings.checks.has(session)) {
                landings.checks.forget(session).await;
            }
            landings.checks.sweep(Test::CHECKOUT_PREFIX, &kept).await;
            landings.update(|state| state.started = true);
        });
    }

    /// While halted no queue moves. Returns once every test command and push has ended; they run
    /// again later.
    pub async fn halt(&self, halted: bool) {
        self.update(|state| state.halted = halted);
        if !halted {
            return;
        }
        let _none_running = self.running.write().await;
        // Those of an earlier runtime, which nothing has taken up.
        let is_testing = |record: &&Record| record.stage == Stage::Testing;
        let tests: Vec<Test> = (self.state.borrow().records.iter().filter(is_testing))
            .filter_map(|record| record.test().cloned())
            .collect();
        let ends = tests.iter().map(|test| self.checks.forget(&test.session));
        futures_util::future::join_all(ends).await;
    }

    pub fn watch(&self) -> &Watch<v1::Landing> {
        &self.list
    }

    /// Waits until it has ended. By its whole id.
    pub async fn outcome(&self, id: &str) -> Result<v1::Landing, Problem> {
        let has_ended = |state: &State| state.get(id).is_none_or(|record| !record.is_open());
        // This holds the sender, so the wait cannot fail.
        let _ = self.state.subscribe().wait_for(has_ended).await;
        self.with_output(self.find("", id)?).await
    }

    /// The work that has reached a project's branches as other commits than its own.
    pub fn rewritten(&self, project_id: &str) -> Vec<Landed> {
        let landed = |record: &Record| {
            let round = record.winning_round().filter(|it| it.strategy != Strategy::Merge)?;
            Some(Landed { commit: record.commit.clone(), result: round.result.clone() })
        };
        let state = self.state.borrow();
        state.records.iter().filter(|it| it.project_id == project_id).filter_map(landed).collect()
    }

    /// By its id, or else the task's latest.
    fn find(&self, task: &str, landing: &str) -> Result<v1::Landing, Problem> {
        let task = landing.is_empty().then(|| self.tasks.find(task)).transpose()?;
        let state = self.state.borrow();
        let describe = |record: &Record| record.describe(state.halted);
        if let Some(task) = task {
            let latest = state.records.iter().rfind(|record| record.task_id == task.id);
            return latest.map(describe).ok_or_else(|| {
                Problem::not_found(format!("task \"{}\" has had no landing", task.name))
                    .hint("`lumbridge task land TASK` lands it")
            });
        }
        let candidates = state.records.iter().filter(|record| record.id.starts_with(landing));
        lookup::find(candidates.map(describe).collect::<Vec<_>>().iter(), landing).cloned()
    }

    async fn with_output(&self, landing: v1::Landing) -> Result<v1::Landing, Problem> {
        let query = sqlx::query_scalar("SELECT output FROM landing_outputs WHERE id = ?");
        let output = query.bind(&landing.id).fetch_optional(self.store.pool());
        Ok(v1::Landing { output: output.await.map_err(problem)?.unwrap_or_default(), ..landing })
    }

    /// Changes what is in memory, tells everyone, and sets to work on any queue that waits.
    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut idle = Vec::new();
        self.state.send_modify(|state| {
            change(state);
            for record in state.records.iter().filter(|record| state.started && record.is_open()) {
                if state.working.insert(record.project_id.clone()) {
                    idle.push(record.project_id.clone());
                }
            }
        });
        self.list.replace(|| {
            let (state, mut ended) = (self.state.borrow(), HashMap::<String, usize>::new());
            let is_listed = |record: &&Record| {
                let count = ended.entry(record.project_id.clone()).or_default();
                *count += usize::from(!record.is_open());
                record.is_open() || *count <= LISTED_ENDED
            };
            let row = |record: &Record| (record.id.clone(), record.describe(state.halted));
            let mut rows: Vec<_> = state.records.iter().rev().filter(is_listed).map(row).collect();
            rows.reverse();
            rows
        });
        for project_id in idle {
            tokio::spawn(self.clone().work_through(project_id));
        }
    }

    /// The caller holds `changing`.
    async fn put(
        &self,
        mut record: Record,
        receipt: Option<&Receipt>,
    ) -> Result<v1::Landing, Problem> {
        if !record.is_open() {
            record.ended_at.get_or_insert_with(clock::now);
        }
        let landing = record.describe(self.state.borrow().halted);
        let write = || self.store.put(&record, receipt.map(|receipt| (receipt, &landing)));
        match record.stage {
            Stage::Queued | Stage::Testing => write().await?,
            _ => self.store.essential(write).await?,
        }
        self.update(|state| {
            if !record.is_open() {
                state.callers.remove(&record.id);
            }
            match state.records.iter_mut().rfind(|known| known.id == record.id) {
                Some(known) => *known = record,
                None => state.records.push(record),
            }
        });
        Ok(landing)
    }

    async fn work_through(self, project_id: String) {
        loop {
            let (mut next, mut changes) = (None, self.state.subscribe());
            self.state.send_if_modified(|state| {
                let is_next =
                    |record: &&Record| record.project_id == project_id && record.is_open();
                next = state.records.iter().find(is_next).map(|it| (it.clone(), state.halted));
                if next.is_none() {
                    state.working.remove(&project_id);
                }
                false
            });
            match next {
                None => return,
                // Half a move would leave the user's checkout ahead of its branch.
                Some((record, true)) if record.stage != Stage::Moving => {
                    _ = changes.changed().await
                }
                Some((record, _)) => {
                    if let Err(problem) = self.step(&record).await {
                        tracing::warn!(landing = record.id, "it cannot go on: {problem}");
                        tokio::time::sleep(STORAGE_PAUSE).await;
                    }
                }
            }
        }
    }
}
