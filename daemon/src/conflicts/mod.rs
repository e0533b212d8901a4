//! Conflict warnings: after each scan of a task's workspace, trial merges say what it collides with.
//! The result is shown on the task, and never stored. Knows nothing of jobs.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_home::private_folder;
use lumbridge_landing::{Collision, Subject, Trials};
use tokio::sync::watch;

use crate::checks::Checks;
use crate::landings::Landings;
use crate::rpc::blocking;
use crate::sessions::CallerEnv;
use crate::tasks::Tasks;
use crate::workspaces::Workspaces;

/// Among the throw-away checkouts.
const FOLDER: &str = "trials";
const LISTED_FILES: usize = 50;
/// While edits keep coming it rests as long as it works, up to this.
const MAX_REST: Duration = Duration::from_millis(300);

/// All that one project's result depends on.
#[derive(Clone, Default, PartialEq)]
struct Scene {
    root: PathBuf,
    common_dir: PathBuf,
    /// One for each workspace.
    subjects: Vec<Subject>,
    /// Each task's id, name and workspace.
    tasks: Vec<(String, String, String)>,
}

#[derive(Clone)]
pub struct Conflicts {
    pub workspaces: Workspaces,
    pub tasks: Tasks,
    pub landings: Landings,
    pub checks: Checks,
}

impl Conflicts {
    /// Each project has its own follower, so that a slow repository costs only itself.
    pub async fn follow(self) {
        self.checks.remove(FOLDER).await;
        let changes = futures_util::stream::select(
            self.tasks.watch().subscribe().map(drop),
            self.workspaces.watch().subscribe().map(drop),
        );
        let mut changes = std::pin::pin!(changes.ready_chunks(1024));
        let mut followers: HashMap<String, watch::Sender<Scene>> = HashMap::new();
        while changes.next().await.is_some() {
            let scenes = self.scenes();
            followers.retain(|project_id, _| scenes.contains_key(project_id));
            for (project_id, scene) in scenes {
                let follower = followers.entry(project_id.clone()).or_insert_with(|| {
                    let (sender, scenes) = watch::channel(Scene::default());
                    tokio::spawn(self.clone().follow_project(project_id, scenes));
                    sender
                });
                follower.send_if_modified(|known| std::mem::replace(known, scene) != *known);
            }
        }
    }

    fn scenes(&self) -> HashMap<String, Scene> {
        let mut scenes: HashMap<String, Scene> = HashMap::new();
        for task in self.tasks.watch().items() {
            let Some(entry) = self.workspaces.get(&task.workspace_id) else { continue };
            let (workspace, scene) = (entry.describe(), scenes.entry(task.project_id).or_default());
            let is_idle = task.archived
                || task.base_ref.is_empty()
                || entry.read(|record| record.missing || record.is_in_flux() || record.is_bare());
            let Some(seen) = workspace.observation.filter(|seen| !is_idle && !seen.head.is_empty())
            else {
                continue;
            };
            (scene.root, scene.common_dir) = (self.workspaces.root_of(&entry))
                .read(|root| (root.path.clone(), root.common_dir.clone()));
            scene.tasks.push((task.id, task.name, task.workspace_id));
            if scene.subjects.iter().all(|subject| subject.id != workspace.id) {
                scene.subjects.push(Subject {
                    id: workspace.id,
                    path: workspace.path.into(),
                    base_ref: task.base_ref,
                    head: seen.head,
                    uncommitted: entry.uncommitted(),
                    version: workspace.scans,
                });
            }
        }
        scenes
    }

    async fn follow_project(self, project_id: String, mut scenes: watch::Receiver<Scene>) {
        let (mut trials, mut shown) = (None, HashSet::new());
        while scenes.changed().await.is_ok() {
            let (scene, started) = (scenes.borrow_and_update().clone(), Instant::now());
            let found = self.try_all(&project_id, &scene, &mut trials).await.unwrap_or_else(|it| {
                tracing::warn!(project = project_id, "cannot look for conflicts: {it}");
                HashMap::new()
            });
            let mut by_task = by_task(&scene, &found);
            for gone in std::mem::replace(&mut shown, by_task.keys().cloned().collect()) {
                by_task.entry(gone).or_default();
            }
            self.tasks.set_conflicts(by_task);
            tokio::time::sleep(started.elapsed().min(MAX_REST)).await;
        }
        self.tasks.set_conflicts(shown.into_iter().map(|id| (id, Vec::new())).collect());
        let _ = blocking(move || drop(trials)).await;
    }

    /// After an error the next try starts afresh.
    async fn try_all(
        &self,
        project_id: &str,
        scene: &Scene,
        trials: &mut Option<Trials>,
    ) -> Result<HashMap<String, Vec<Collision>>, Problem> {
        if scene.subjects.is_empty() {
            return Ok(HashMap::new());
        }
        let git = self.workspaces.git(&CallerEnv::new()).await?.at(&scene.root);
        let (scene, known, place) = (scene.clone(), trials.take(), self.checks.folder(FOLDER));
        let landed = self.landings.rewritten(project_id);
        let run = move || {
            let mut trials = match known.filter(|trials| !trials.is_spent(&scene.common_dir)) {
                Some(trials) => trials,
                None => {
                    let failed = |error| Problem::io(format!("make {}", place.display()), &error);
                    private_folder(&place).map_err(failed)?;
                    Trials::new(&scene.common_dir, &place)?
                }
            };
            let failed = |subject: &Subject, problem| {
                tracing::warn!(workspace = subject.id, "cannot look for conflicts: {problem}");
            };
            trials.run(&git, &scene.subjects, &landed, failed).map(|found| (trials, found))
        };
        let (kept, found) = blocking(run).await??;
        *trials = Some(kept);
        Ok(found)
    }
}

/// Tasks that share a workspace share its collisions.
fn by_task(
    scene: &Scene,
    found: &HashMap<String, Vec<Collision>>,
) -> HashMap<String, Vec<v1::TaskConflict>> {
    let conflict = |task_id: &str, name: &str, files: &[String]| v1::TaskConflict {
        task_id: task_id.into(),
        name: name.into(),
        files: files.iter().take(LISTED_FILES).cloned().collect(),
        file_count: files.len() as u32,
    };
    let conflicts = |collision: &Collision| match collision {
        Collision::Base { name, files } => vec![conflict("", name, files)],
        Collision::Other { id, files } => (scene.tasks.iter())
            .filter(|(.., workspace)| workspace == id)
            .map(|(task_id, name, _)| conflict(task_id, name, files))
            .collect(),
    };
    let of_task = |(id, _, workspace): &(String, String, String)| {
        (id.clone(), found.get(workspace).into_iter().flatten().flat_map(conflicts).collect())
    };
    scene.tasks.iter().map(of_task).collect()
}
