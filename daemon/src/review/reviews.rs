//! Puts a review together from the repository and the database, and follows it.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use lumbridge_api::v1::{self, ReviewScope};
use lumbridge_core::Problem;
use lumbridge_core::access::{Capability, Principal};
use lumbridge_diff::quote_path;
use lumbridge_git::Git;
use lumbridge_git::refs::{HEADS, short_name};
use tokio::sync::broadcast;
use tokio_stream::wrappers::BroadcastStream;

use super::changes::{Changes, content_version};
use super::sides::Sides;
use super::{comments, discards, following, records};
use crate::conversations::Conversations;
use crate::rpc::blocking;
use crate::store::Store;
use crate::tasks::Tasks;
use crate::workspaces::Workspaces;

/// A watcher further behind reads its review again, whichever task's has changed.
const BACKLOG: usize = 256;

#[derive(Clone)]
pub struct Reviews {
    pub(super) store: Store,
    pub(super) conversations: Conversations,
    tasks: Tasks,
    workspaces: Workspaces,
    /// The ids of tasks whose reviews have changed in a way that no scan would tell.
    changed: broadcast::Sender<String>,
}

/// A task, and git in its worktree.
#[derive(Clone)]
pub struct Checkout {
    pub task: v1::Task,
    pub git: Git,
    first_branch: String,
    /// If a sandbox has written it, the branches that the sandbox may not move.
    protected: Vec<String>,
}

impl Checkout {
    /// A sandbox can put HEAD on the base, for a commit made outside to move it.
    pub fn require_own_branch(&self) -> Result<(), Problem> {
        let head = if self.protected.is_empty() { None } else { self.git.head_ref()? };
        let head = head.filter(|head| self.protected.contains(head));
        let branch = head.as_deref().and_then(|head| head.strip_prefix(HEADS));
        let Some(branch) = branch.filter(|&branch| branch != self.first_branch) else {
            return Ok(());
        };
        Err(Problem::refused(format!("this sandboxed task is on {branch}, which is protected"))
            .hint("switch it to a branch of its own; `lumbridge workspace trust` lifts the guard"))
    }

    /// The pull request that the task started from, while it is on the branch that was made for that.
    pub fn pull_request(&self) -> Result<Option<u32>, Problem> {
        let is_on_it = self.git.head_ref()? == Some(format!("{HEADS}{}", self.first_branch));
        Ok(self.task.pull_request.filter(|_| is_on_it))
    }

    /// Git whose objects and refs survive a power cut.
    pub fn durable(&self) -> Self {
        Self { git: self.git.durable(), ..self.clone() }
    }

    pub fn changes(&self, scope: ReviewScope, wanted: &[Bytes]) -> Result<Changes, Problem> {
        wanted.iter().try_for_each(|path| require_plain(path))?;
        Changes::read(&self.git, &self.task.base_ref, scope, wanted)
    }

    pub fn changes_in(
        &self,
        scope: ReviewScope,
        selections: &[v1::ReviewSelection],
    ) -> Result<Changes, Problem> {
        let paths: Vec<Bytes> = selections.iter().map(|one| one.path.clone()).collect();
        let is_repeated = |(index, one): (usize, &v1::ReviewSelection)| {
            !one.hunks.is_empty()
                && paths.iter().enumerate().any(|(at, path)| at != index && *path == one.path)
        };
        if paths.is_empty() || selections.iter().enumerate().any(is_repeated) {
            return Err(Problem::invalid("name the changes, with all of a file's hunks together")
                .hint("an empty path names everything"));
        }
        self.changes(scope, &paths)
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let checkout = self.clone();
        blocking(move || work(&checkout)).await?
    }
}

/// Keeps a request that comes late from acting on commits that its maker never saw.
pub fn require_head(git: &Git, expected: &str) -> Result<(), Problem> {
    if expected.is_empty() || git.commit_of("HEAD")?.is_some_and(|head| head.starts_with(expected))
    {
        return Ok(());
    }
    Err(Problem::refused(
        "the task's last commit is not the one that was seen, so nothing was done",
    )
    .hint("look at its changes, and try again"))
}

fn require_plain(path: &[u8]) -> Result<(), Problem> {
    let mut parts = path.split(|&byte| byte == b'/');
    if path.contains(&0)
        || !path.is_empty() && parts.any(|part| matches!(part, b"" | b"." | b".." | b".git"))
    {
        return Err(Problem::invalid(format!("{} is not a path in the task", quote_path(path)))
            .hint("give it from the top of the worktree, as `lumbridge task diff` prints it"));
    }
    Ok(())
}

impl Reviews {
    pub fn new(
        store: Store,
        tasks: Tasks,
        workspaces: Workspaces,
        conversations: Conversations,
    ) -> Self {
        Self { store, conversations, tasks, workspaces, changed: broadcast::Sender::new(BACKLOG) }
    }

    pub(super) fn task(&self, query: &str) -> Result<v1::Task, Problem> {
        self.tasks.find(query)
    }

    pub(super) async fn checkout(
        &self,
        caller: &Principal,
        query: &str,
        caller_env: &BTreeMap<String, String>,
    ) -> Result<Checkout, Problem> {
        // A PATH or a git setting can name any program.
        let may_execute = caller.capability == Capability::Execute;
        let caller_env = if may_execute { caller_env } else { &BTreeMap::new() };
        if may_execute {
            self.workspaces.mend(&self.task(query)?.workspace_id).await?;
        }
        let task = self.task(query)?;
        let folder = std::path::Path::new(&task.path);
        if !folder.is_dir() {
            let message = format!("the task's folder, {}, is missing", task.path);
            return Err(Problem::not_found(message)
                .hint("put it back, or remove the task with `lumbridge task rm`"));
        }
        let record = self.workspaces.record_of(&task.workspace_id);
        let guarded = record.as_ref().filter(|record| record.sandbox.guarded);
        let protected =
            guarded.map(|it| self.workspaces.protected_branches(it)).unwrap_or_default();
        let origin = record.and_then(|record| record.origin);
        let first_branch = origin.map(|origin| origin.start.branch).unwrap_or_default();
        let git = self.workspaces.git(caller_env).await?.at(folder);
        Ok(Checkout { git, task, first_branch, protected })
    }

    /// Runs work that changes the worktree, one at a time, and then has it looked at again.
    pub(super) async fn exclusively<T>(
        &self,
        task: &v1::Task,
        work: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        let guard = self.workspaces.lock(&task.workspace_id).await?;
        let outcome = work.await;
        drop(guard);
        self.announce(task);
        let (workspaces, id) = (self.workspaces.clone(), task.workspace_id.clone());
        tokio::spawn(async move { _ = workspaces.refresh(&id).await });
        outcome
    }

    pub(super) fn announce(&self, task: &v1::Task) {
        // It fails only when nobody is watching.
        let _ = self.changed.send(task.id.clone());
    }

    pub(super) async fn review(
        &self,
        caller: &Principal,
        request: &v1::GetReviewRequest,
    ) -> Result<v1::Review, Problem> {
        let checkout = self.checkout(caller, &request.task, &request.caller_env).await?;
        let (task, pool) = (&checkout.task, self.store.pool());
        let (stored, marks) =
            (comments::load(pool, &task.id).await?, records::marks(pool, &task.id).await?);
        let (scope, wanted) = (request.scope(), request.paths.clone());
        let texts = comments::Texts::of(pool, &task.id);
        let read = checkout.run(move |checkout| {
            let changes = checkout.changes(scope, &wanted)?;
            let comments = following::place(&changes, &stored, &wanted, &texts)?;
            let count = |is: fn(&Sides) -> bool| {
                changes.sides.values().filter(|one| is(one)).count() as u32
            };
            // Deleting its files need not hold the answer back.
            let scratch = changes.scratch;
            tokio::task::spawn_blocking(move || drop(scratch));
            Ok(v1::Review {
                staged_files: count(Sides::is_staged),
                uncommitted_files: count(Sides::is_uncommitted),
                files_left_out: changes.left_out as u32,
                branch: changes.branch,
                from: changes.history.from,
                head: changes.history.head,
                ahead: changes.history.ahead,
                behind: changes.history.behind,
                unpushed: changes.history.unpushed,
                warning: changes.history.warning,
                files: changes.files,
                comments,
                ..Default::default()
            })
        });
        let mut review = read.await?;
        for file in &mut review.files {
            file.viewed =
                marks.get(&file.path[..]).is_some_and(|mark| mark == content_version(file));
        }
        for comment in &review.comments {
            if let Err(at) = review.files.binary_search_by(|file| file.path.cmp(&comment.path)) {
                review.files.insert(
                    at,
                    v1::ReviewFile { path: comment.path.clone(), ..Default::default() },
                );
            }
        }
        Ok(v1::Review {
            task_id: task.id.clone(),
            task_name: task.name.clone(),
            host_id: task.host_id.clone(),
            host: task.host.clone(),
            path: task.path.clone(),
            base: short_name(&task.base_ref).to_owned(),
            scope: request.scope,
            discards: discards::list(pool, &task.id).await?,
            pull_request: records::pull_request(pool, &task.id).await?,
            ..review
        })
    }

    /// Ends only when the task does. A review that cannot be read comes empty, with a warning.
    pub(super) fn follow(
        self,
        caller: Principal,
        mut request: v1::GetReviewRequest,
    ) -> Result<impl Stream<Item = Result<v1::Review, Problem>> + use<>, Problem> {
        let task = self.task(&request.task)?;
        request.task = task.id.clone();
        let (own, id, workspace) = (task.id.clone(), task.id.clone(), task.workspace_id.clone());
        let announced = BroadcastStream::new(self.changed.subscribe())
            .map(move |changed| changed.ok().is_none_or(|changed| changed == own));
        let tasks = self.tasks.watch().subscribe().map(move |list| {
            list.snapshot
                || list.removed_ids.contains(&id)
                || list.changed.iter().any(|one| one.id == id)
        });
        let scans = (self.workspaces.watch().subscribe())
            .map(move |list| list.snapshot || list.changed.iter().any(|one| one.id == workspace));
        // All that happened during one reading costs one more.
        let causes =
            stream::select(announced, stream::select(tasks, scans)).ready_chunks(4 * BACKLOG);
        Ok(async_stream::try_stream! {
            let (mut causes, mut last) = (Box::pin(causes), None::<v1::Review>);
            while let Some(causes) = causes.next().await {
                if !causes.contains(&true) {
                    continue;
                }
                let task = self.task(&request.task)?;
                let review = self.review(&caller, &request).await.unwrap_or_else(|problem| v1::Review {
                    task_id: task.id,
                    task_name: task.name,
                    scope: request.scope,
                    warning: problem.message,
                    ..Default::default()
                });
                match last.replace(review.clone()) {
                    Some(last) if last == review => {}
                    Some(last) => yield review.since(&last),
                    None => yield review,
                }
            }
        })
    }
}
