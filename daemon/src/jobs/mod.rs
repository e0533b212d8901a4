//! Jobs: each project's graph, the lanes that work through it, and the halt. Knows nothing of other
//! hosts.
//!
//! `crates/jobs` decides. Here its changes are committed, and a task for each run and each check
//! does what the stored state says is next. So starting after a crash is no different from going on.

mod agents;
mod alerts;
mod checks;
mod control;
mod describe;
mod dispatcher;
mod halt;
mod records;
mod requests;
mod restored;
mod runner;
mod service;
mod submodules;
mod tree;

pub use restored::hold_restored;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_core::{Problem, RequestId, lookup};
use lumbridge_home::Home;
use lumbridge_jobs::{Graph, Job, Settings};
use prost::Message;
use tokio::sync::watch;

use crate::clock;
use crate::conversations::Conversations;
use crate::gates::Gates;
use crate::harnesses::Harnesses;
use crate::landings::Landings;
use crate::sandbox::Sandboxes;
use crate::sessions::CallerEnv;
use crate::store::{Receipt, Store};
use crate::tasks::Tasks;
use crate::usage::Usage;
use crate::watch::Watch;
use crate::workspaces::Workspaces;

/// Between tries of a write that failed, as on a full disk.
const STORAGE_PAUSE: Duration = Duration::from_secs(1);

/// What jobs are built on.
pub struct Parts {
    pub home: Home,
    pub store: Store,
    pub workspaces: Workspaces,
    pub tasks: Tasks,
    pub harnesses: Harnesses,
    pub conversations: Conversations,
    pub sandboxes: Sandboxes,
    pub usage: Usage,
    pub gates: Gates,
    pub landings: Landings,
}

/// By project.
type Graphs = BTreeMap<String, Graph>;

struct Shared {
    parts: Parts,
    /// Held from a change to its commit, so that nothing uncommitted is ever read.
    graphs: tokio::sync::Mutex<Graphs>,
    /// Rings after each commit, and when the halt changes.
    changed: watch::Sender<()>,
    memory: Mutex<Memory>,
    /// Held while a check is begun, decided or called off, so that those do not cross.
    checking: tokio::sync::Mutex<()>,
    halting: tokio::sync::Mutex<()>,
    list: Watch<v1::Job>,
    dispatchers: Watch<v1::Dispatcher>,
    halts: Watch<v1::Halt>,
    /// By job.
    alerts: Watch<v1::WaitingItem>,
}

/// What is not stored.
#[derive(Default)]
struct Memory {
    halted: bool,
    /// The runs and checks that have a task.
    followed: HashSet<String>,
    /// By project: the variables of whoever ran its dispatcher.
    variables: HashMap<String, CallerEnv>,
    /// Harnesses that have only a terminal form.
    terminal_only: HashSet<String>,
}

/// Clones share everything.
#[derive(Clone)]
pub struct Jobs(Arc<Shared>);

impl std::ops::Deref for Jobs {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0.parts
    }
}

fn new_id() -> String {
    RequestId::generate().to_string()
}

/// A job, and the query that may be its plan's name for it.
struct Candidate<'a, 'b>(&'a Job, &'b str);

impl lookup::Named for Candidate<'_, '_> {
    const KIND: &'static str = "job";
    const LIST_COMMAND: &'static str = "lumbridge job ls";

    fn id(&self) -> &str {
        &self.0.id
    }

    fn name(&self) -> &str {
        if self.0.name == self.1 { self.1 } else { &self.0.title }
    }
}

/// Among all projects, or within one.
fn find<'a>(graphs: &'a Graphs, project: Option<&str>, query: &str) -> Result<&'a Job, Problem> {
    let graphs = graphs.iter().filter(|(id, _)| project.is_none_or(|only| only == *id));
    let ranks: Vec<[Vec<&Job>; 3]> = graphs.map(|(_, graph)| graph.candidates(query)).collect();
    let rank = |index: usize| ranks.iter().flat_map(|it| it[index].clone()).collect::<Vec<_>>();
    let found = (0..3).map(rank).find(|found| !found.is_empty()).unwrap_or_default();
    let found: Vec<Candidate> = found.into_iter().map(|job| Candidate(job, query)).collect();
    lookup::find(found.iter(), query).map(|candidate| candidate.0)
}

impl Jobs {
    /// Nothing moves until `start`.
    pub async fn load(parts: Parts) -> Result<Self, Problem> {
        let mut graphs = records::load(&parts.store).await?;
        graphs.retain(|project, _| parts.tasks.projects().name_of(project).is_some());
        let jobs = Self(Arc::new(Shared {
            parts,
            graphs: tokio::sync::Mutex::new(graphs),
            changed: Default::default(),
            memory: Default::default(),
            checking: Default::default(),
            halting: Default::default(),
            list: Watch::default(),
            dispatchers: Watch::default(),
            halts: Watch::default(),
            alerts: Watch::default(),
        }));
        jobs.recall_halt().await;
        for graph in jobs.0.graphs.lock().await.values() {
            jobs.publish(graph, graph.jobs().map(|job| (&*job.id, Some(job))).collect());
        }
        Ok(jobs)
    }

    pub fn start(&self) {
        tokio::spawn(self.clone().dispatch());
    }

    pub fn watch(&self) -> &Watch<v1::Job> {
        &self.0.list
    }

    pub fn dispatchers(&self) -> &Watch<v1::Dispatcher> {
        &self.0.dispatchers
    }

    pub fn halts(&self) -> &Watch<v1::Halt> {
        &self.0.halts
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.0.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_halted(&self) -> bool {
        self.memory().halted
    }

    async fn read<T>(&self, project: &str, read: impl FnOnce(&Graph) -> T) -> T {
        read(self.0.graphs.lock().await.get(project).unwrap_or(&Graph::default()))
    }

    /// Returns what `read` gives, once it gives something.
    async fn until<T>(&self, project: &str, read: impl Fn(&Graph) -> Option<T>) -> T {
        let mut changed = self.0.changed.subscribe();
        loop {
            if let Some(found) = self.read(project, &read).await {
                return found;
            }
            // This holds the sender, so the wait cannot fail.
            let _ = changed.changed().await;
        }
    }

    /// The one way that a graph changes. It must not be cut short, so call it only in the work of
    /// `Store::once`, or in a task of its own.
    async fn edit<T: Message>(
        &self,
        project: &str,
        receipt: Option<&Receipt>,
        change: impl FnOnce(&mut Graph) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let mut graphs = self.0.graphs.lock().await;
        let graph = graphs.entry(project.to_owned()).or_insert_with(|| {
            let settings = Settings { project: project.to_owned(), ..Settings::default() };
            Graph::load(settings, Vec::new(), Vec::new())
        });
        let mut result = change(graph.at(clock::now_millis()));
        let unsaved = graph.unsaved();
        if let Ok(response) = &result
            && (receipt.is_some() || !unsaved.is_empty())
        {
            let save = || records::save(&self.store, &unsaved, receipt.map(|it| (it, response)));
            let saved =
                if self.is_halted() { self.store.essential(save).await } else { save().await };
            result = saved.and(result);
        }
        if result.is_err() {
            graph.roll_back();
        } else if !unsaved.is_empty() {
            self.publish(graph, unsaved.jobs);
            graph.saved();
            self.0.changed.send_replace(());
        }
        result
    }

    /// For something that has happened. It is tried until the database takes it.
    async fn record(&self, project: &str, event: impl Fn(&mut Graph)) {
        let change = |graph: &mut Graph| {
            event(graph);
            Ok(())
        };
        let mut last = None;
        while let Err(problem) = self.edit(project, None, &change).await {
            if last.as_ref() != Some(&problem) {
                tracing::error!(
                    project,
                    "cannot store a change to its jobs: {}",
                    last.insert(problem)
                );
            }
            tokio::time::sleep(STORAGE_PAUSE).await;
        }
    }

    fn publish(&self, graph: &Graph, jobs: Vec<(&str, Option<&Job>)>) {
        self.0.list.put_all(jobs.iter().map(|&(id, job)| (id, job.map(|job| self.describe(job)))));
        self.0
            .alerts
            .put_all(jobs.iter().map(|&(id, job)| (id, job.and_then(|it| self.alert(it)))));
        self.publish_dispatcher(graph);
    }

    fn publish_dispatcher(&self, graph: &Graph) {
        self.0.dispatchers.put(&graph.settings().project, self.describe_dispatcher(graph));
    }

    /// What a project's agents and git are run with.
    fn variables(&self, settings: &Settings) -> CallerEnv {
        let known = self.memory().variables.get(&settings.project).cloned();
        let path = Some(settings.path.clone()).filter(|path| !path.is_empty());
        known.unwrap_or_else(|| path.map(|path| ("PATH".to_owned(), path)).into_iter().collect())
    }

    /// Unless it is deleted, or about to be, or archived.
    fn usable_task(&self, id: &str) -> Option<v1::Task> {
        let task =
            self.tasks.watch().read(|tasks| tasks.filter(|task| task.id == id).last().cloned());
        task.filter(|task| !task.deleting && !task.archived)
    }
}
