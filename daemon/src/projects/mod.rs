//! Projects: the user's names for repositories, and their settings and trust. Knows tasks only as
//! their workspaces.

mod branches;
mod service;
mod settings;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::{Problem, ProjectId, lookup, text};
use serde::{Deserialize, Serialize};
pub use service::ProjectService;

use crate::clock;
use crate::sessions::CallerEnv;
use crate::store::{NO_RECEIPT, Receipt, Store, Stored};
use crate::watch::Watch;
use crate::workspaces::{Entry, Workspaces};

/// A project exists for as long as its repository's workspace does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    id: String,
    host_id: String,
    name: String,
    workspace_id: String,
    created_at: i64,
}

impl Stored for Record {
    const TABLE: &'static str = "projects";

    fn key(&self) -> &str {
        &self.id
    }
}

/// Clones share everything.
#[derive(Clone)]
pub struct Projects {
    store: Store,
    workspaces: Workspaces,
    /// Oldest first.
    records: Arc<Mutex<Vec<Record>>>,
    /// Held by each change, from reading the records to publishing them.
    changing: Arc<tokio::sync::Mutex<()>>,
    list: Watch<v1::Project>,
}

impl Projects {
    pub async fn load(store: Store, workspaces: Workspaces) -> Result<Self, Problem> {
        let records = Arc::new(Mutex::new(store.load().await?));
        let projects =
            Self { store, workspaces, records, changing: Arc::default(), list: Watch::default() };
        let follower = projects.clone();
        projects.publish();
        projects.workspaces.watch().on_change(move || follower.publish());
        Ok(projects)
    }

    fn records(&self) -> MutexGuard<'_, Vec<Record>> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn describe(&self, record: &Record) -> Option<v1::Project> {
        let Record { id, host_id, name, workspace_id, created_at } = record.clone();
        let (path, missing) = self
            .workspaces
            .get(&workspace_id)?
            .read(|workspace| (workspace.path_text(), workspace.missing));
        let repository = self.workspaces.record_of(&workspace_id)?;
        let sandbox = self.workspaces.sandboxes_by_default(&repository);
        Some(v1::Project {
            id,
            host_id,
            host: LOCAL_HOST.into(),
            name,
            workspace_id,
            path,
            missing,
            created_at,
            sandbox,
        })
    }

    fn publish(&self) {
        self.list.replace(|| {
            self.list().into_iter().map(|project| (project.id.clone(), project)).collect()
        });
    }

    pub fn list(&self) -> Vec<v1::Project> {
        // Tasks read these under a workspace's lock, so that is not taken under this one.
        let records = self.records().clone();
        records.iter().filter_map(|record| self.describe(record)).collect()
    }

    pub fn watch(&self) -> &Watch<v1::Project> {
        &self.list
    }

    /// By its whole id.
    pub fn name_of(&self, id: &str) -> Option<String> {
        self.records().iter().find(|record| record.id == id).map(|record| record.name.clone())
    }

    /// By id, name, id prefix, or the absolute path of anything in its repository or worktrees.
    pub fn find(&self, query: &str) -> Result<v1::Project, Problem> {
        let projects = self.list();
        lookup::find(projects.iter(), query).cloned().or_else(|problem| {
            if !query.starts_with('/') {
                return Err(problem);
            }
            let repository = self
                .workspaces
                .holding(query.as_ref())
                .map(|entry| self.workspaces.root_of(&entry));
            repository.and_then(|repository| self.of(&repository)).ok_or_else(|| {
                Problem::not_found(format!("{query:?} is in no project"))
                    .hint("name a project; `lumbridge project add PATH` adds one")
            })
        })
    }

    fn of(&self, repository: &Entry) -> Option<v1::Project> {
        self.list().into_iter().find(|project| project.workspace_id == repository.id)
    }

    pub fn repository(&self, project: &v1::Project) -> Result<Arc<Entry>, Problem> {
        self.workspaces.find(&project.workspace_id)
    }

    /// A name finds a project. A path adds its repository if that is new.
    pub async fn find_or_add(
        &self,
        query: &str,
        caller: &CallerEnv,
    ) -> Result<v1::Project, Problem> {
        match lookup::find(self.list().iter(), query) {
            Err(_) if query.starts_with('/') => {
                self.ensure(&*self.workspaces.register_repository(query, caller).await?, None).await
            }
            found => found.cloned(),
        }
    }

    /// The repository's project, made if it has none.
    pub async fn ensure(
        &self,
        repository: &Entry,
        name: Option<String>,
    ) -> Result<v1::Project, Problem> {
        let _changing = self.changing.lock().await;
        if let Some(project) = self.of(repository) {
            return Ok(project);
        }
        let others = self.list();
        let is_taken = |name: &str| others.iter().any(|other| other.name == name);
        let record = Record {
            id: ProjectId::generate().to_string(),
            host_id: self.store.host_id().to_string(),
            name: name.unwrap_or_else(|| {
                text::free_name(&repository.read(|record| record.folder_name()), is_taken)
            }),
            workspace_id: repository.id.clone(),
            created_at: clock::now(),
        };
        self.store.put(&record, NO_RECEIPT).await?;
        self.records().push(record.clone());
        self.publish();
        self.find(&record.id)
    }

    async fn rename(
        &self,
        query: &str,
        name: &str,
        receipt: &Receipt,
    ) -> Result<v1::Project, Problem> {
        let _changing = self.changing.lock().await;
        let project = v1::Project { name: text::name(name)?, ..self.find(query)? };
        let v1::Project { id, host_id, name, workspace_id, created_at, .. } = project.clone();
        let record = Record { id, host_id, name, workspace_id, created_at };
        self.store.put(&record, Some((receipt, &project))).await?;
        self.records()
            .iter_mut()
            .filter(|known| known.id == record.id)
            .for_each(|known| known.clone_from(&record));
        self.publish();
        Ok(project)
    }

    /// Its settings and trust go with it. The repository stays in the registry.
    async fn remove(
        &self,
        query: &str,
        receipt: &Receipt,
    ) -> Result<v1::RemoveProjectResponse, Problem> {
        let _changing = self.changing.lock().await;
        let project = self.find(query)?;
        let repository = self.repository(&project)?;
        let members =
            self.workspaces.worktrees_of(&repository).into_iter().chain([repository.clone()]);
        let tasks: Vec<String> = members
            .filter_map(|entry| entry.read(|record| Some(record.purpose.clone()?.name)))
            .collect();
        if let Some(first) = tasks.first() {
            let message = format!(
                "project \"{}\" has {}, such as \"{first}\"",
                project.name,
                text::count(tasks.len(), "task")
            );
            return Err(Problem::refused(message)
                .hint("delete them with `lumbridge task rm`; --untrack leaves their files"));
        }
        self.workspaces.choose(&repository, |choices| *choices = Default::default()).await?;
        let response = v1::RemoveProjectResponse {};
        self.store.delete::<Record>(&project.id, Some((receipt, &response))).await?;
        self.records().retain(|record| record.id != project.id);
        self.publish();
        Ok(response)
    }
}
