//! Tasks: named pieces of work, each with its workspace. Knows nothing of conversations.
//!
//! A task's record is written before its workspace is made, and says little: whether the task is
//! there, being deleted or deleted is read from the workspace. So no crash can set the two at odds.

mod create;
mod prune;
mod service;
mod verbs;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::{Problem, lookup};
use serde::{Deserialize, Serialize};
pub use service::TaskService;

use crate::projects::Projects;
use crate::store::{NO_RECEIPT, Receipt, Store, Stored};
use crate::watch::Watch;
use crate::workspaces::{self, Entry, Purpose, Workspaces};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    id: String,
    host_id: String,
    name: String,
    project_id: String,
    workspace_id: String,
    /// Of the request that made it, so that a repeat after a crash finds it.
    request_id: String,
    archived: bool,
    created_at: i64,
}

impl Stored for Record {
    const TABLE: &'static str = "tasks";

    fn key(&self) -> &str {
        &self.id
    }
}

impl Record {
    fn purpose(&self) -> Purpose {
        Purpose { task_id: self.id.clone(), name: self.name.clone() }
    }
}

/// Clones share everything.
#[derive(Clone)]
pub struct Tasks {
    store: Store,
    workspaces: Workspaces,
    projects: Projects,
    /// Oldest first.
    records: Arc<Mutex<Vec<Record>>>,
    /// Held from reading a record to publishing its change.
    changing: Arc<tokio::sync::Mutex<()>>,
    list: Watch<v1::Task>,
    /// By task. Worked out by the conflicts capability, and never stored.
    conflicts: tokio::sync::watch::Sender<HashMap<String, Vec<v1::TaskConflict>>>,
}

impl Tasks {
    pub async fn load(
        store: Store,
        workspaces: Workspaces,
        projects: Projects,
    ) -> Result<Self, Problem> {
        let records: Vec<Record> = store.load().await?;
        let (kept, hollow) = records
            .into_iter()
            .partition(|record| workspaces.record_of(&record.workspace_id).is_some());
        let records = Arc::new(Mutex::new(kept));
        let tasks = Self {
            store,
            workspaces,
            projects,
            records,
            changing: Arc::default(),
            list: Watch::default(),
            conflicts: Default::default(),
        };
        for record in hollow {
            if !tasks.store.has::<workspaces::Record>(&record.workspace_id).await? {
                let _ = tasks.store.delete::<Record>(&record.id, NO_RECEIPT).await;
            }
        }
        for entry in tasks.workspaces.all() {
            let _ = tasks.name_workspace(&entry).await;
        }
        tasks.publish();
        let (for_workspaces, for_projects) = (tasks.clone(), tasks.clone());
        tasks.workspaces.watch().on_change(move || for_workspaces.publish());
        tasks.projects.watch().on_change(move || for_projects.publish());
        Ok(tasks)
    }

    fn records(&self) -> MutexGuard<'_, Vec<Record>> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn those(&self, wanted: impl Fn(&Record) -> bool) -> Vec<Record> {
        self.records().iter().filter(|record| wanted(record)).cloned().collect()
    }

    fn describe(&self, record: &Record, workspace: &workspaces::Record) -> v1::Task {
        v1::Task {
            id: record.id.clone(),
            host_id: record.host_id.clone(),
            host: LOCAL_HOST.into(),
            name: record.name.clone(),
            project_id: record.project_id.clone(),
            project_name: self.projects.name_of(&record.project_id).unwrap_or_default(),
            workspace_id: record.workspace_id.clone(),
            path: workspace.path_text(),
            branch: workspace.branch().into(),
            base_ref: workspace.base.clone().unwrap_or_default(),
            deleting: workspace.tombstone.is_some() && !workspace.is_deleted(),
            archived: record.archived,
            sandbox: self.workspaces.sandboxes_by_default(workspace),
            deleted: workspace.is_deleted(),
            has_saved_work: workspace.has_saved_work(),
            pull_request: workspace.origin.as_ref().and_then(|origin| origin.start.pull_request),
            created_at: record.created_at,
            conflicts: self.conflicts.borrow().get(&record.id).cloned().unwrap_or_default(),
        }
    }

    fn publish(&self) {
        self.list.replace(|| self.list().into_iter().map(|task| (task.id.clone(), task)).collect());
    }

    /// Oldest first, with the archived ones.
    pub fn list(&self) -> Vec<v1::Task> {
        let describe = |record: &Record| {
            Some(
                self.workspaces
                    .get(&record.workspace_id)?
                    .read(|workspace| self.describe(record, workspace)),
            )
        };
        self.those(|_| true).iter().filter_map(describe).collect()
    }

    /// In the order that they were deleted.
    fn deleted(&self) -> Vec<v1::Task> {
        let deleted = |record: &Record| {
            let workspace = self
                .workspaces
                .record_of(&record.workspace_id)
                .filter(workspaces::Record::is_deleted)?;
            Some((workspace.tombstone.as_ref()?.at, self.describe(record, &workspace)))
        };
        let mut tasks: Vec<(i64, v1::Task)> =
            self.those(|_| true).iter().filter_map(deleted).collect();
        tasks.sort_by_key(|(at, _)| *at);
        tasks.into_iter().map(|(_, task)| task).collect()
    }

    pub fn projects(&self) -> &Projects {
        &self.projects
    }

    pub fn watch(&self) -> &Watch<v1::Task> {
        &self.list
    }

    /// Replaces the conflicts of these tasks.
    pub fn set_conflicts(&self, found: HashMap<String, Vec<v1::TaskConflict>>) {
        self.conflicts.send_modify(|conflicts| {
            conflicts.extend(found);
            conflicts.retain(|_, its| !its.is_empty());
        });
        self.publish();
    }

    /// The first of its ports, once it has any.
    pub fn port_of(&self, task: &v1::Task) -> Option<u16> {
        self.workspaces.get(&task.workspace_id)?.read(|record| record.port)
    }

    /// By id, name, id prefix, or the absolute path of anything in its workspace.
    pub fn find(&self, query: &str) -> Result<v1::Task, Problem> {
        let tasks = self.list();
        lookup::find(tasks.iter(), query).cloned().or_else(|problem| {
            if !query.starts_with('/') {
                return Err(problem);
            }
            let holder = self.workspaces.holding(query.as_ref()).map(|entry| entry.id.clone());
            tasks.into_iter().find(|task| Some(&task.workspace_id) == holder.as_ref()).ok_or_else(
                || {
                    Problem::not_found(format!("{query:?} is in no task"))
                        .hint("name a task; `lumbridge task ls` lists them")
                },
            )
        })
    }

    /// Stores a new task, or a change to one.
    async fn put(
        &self,
        record: Record,
        receipt: Option<(&Receipt, &v1::Task)>,
    ) -> Result<(), Problem> {
        self.store.put(&record, receipt).await?;
        let mut records = self.records();
        match records.iter_mut().find(|known| known.id == record.id) {
            Some(known) => *known = record,
            None => records.push(record),
        }
        drop(records);
        self.publish();
        Ok(())
    }

    /// Changes a task whose workspace is there, with the receipt of the request if that ends it.
    async fn change(
        &self,
        id: &str,
        change: impl FnOnce(&mut Record),
        receipt: Option<&Receipt>,
    ) -> Result<v1::Task, Problem> {
        let _changing = self.changing.lock().await;
        let entry = self.workspaces.find(&self.find(id)?.workspace_id)?;
        let mut record = self.those(|record| record.id == id).pop().unwrap_or_default();
        change(&mut record);
        let task = entry.read(|workspace| self.describe(&record, workspace));
        self.put(record, receipt.map(|receipt| (receipt, &task))).await?;
        self.name_workspace(&entry).await.map(|()| task)
    }

    async fn forget(
        &self,
        id: &str,
        receipt: Option<(&Receipt, &impl prost::Message)>,
    ) -> Result<(), Problem> {
        self.store.essential(|| self.store.delete::<Record>(id, receipt)).await?;
        self.records().retain(|record| record.id != id);
        self.publish();
        Ok(())
    }

    /// A workspace goes by the name of its oldest task.
    async fn name_workspace(&self, entry: &Entry) -> Result<(), Problem> {
        let purpose =
            self.those(|record| record.workspace_id == entry.id).first().map(Record::purpose);
        if entry.read(|workspace| workspace.purpose == purpose) {
            return Ok(());
        }
        self.workspaces.assign(entry, purpose).await
    }
}
