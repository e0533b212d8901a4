//! What people and jobs ask of a queue: to join it, and to leave it.

use lumbridge_api::v1::{self, LandingStrategy};
use lumbridge_core::text::{count, one_line};
use lumbridge_core::{Problem, ProblemKind, SessionId};
use lumbridge_git::Git;
use lumbridge_git::refs::{HEADS, short_name};
use lumbridge_landing::{Strategy, contains, landing_branch};

use super::Landings;
use super::record::{Record, Stage};
use crate::clock;
use crate::rpc::blocking;
use crate::sessions::CallerEnv;
use crate::store::Receipt;

/// For each project. More are refused.
const MAX_QUEUED: usize = 1000;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

pub struct NewLanding {
    /// Stored by the caller first.
    pub id: String,
    pub task_id: String,
    pub job_id: String,
    pub commit: String,
    /// A local branch, or a remote one for the local branch of its name.
    pub base_ref: String,
    /// What its commit's message calls the work.
    pub title: String,
}

impl Landings {
    /// Does nothing if this id is known.
    pub async fn enqueue(&self, new: NewLanding) -> Result<(), Problem> {
        let _changing = self.changing.lock().await;
        if self.state.borrow().get(&new.id).is_some() {
            return Ok(());
        }
        let record = self.new_record(&self.tasks.find(&new.task_id)?, new)?;
        self.put(record, None).await.map(drop)
    }

    /// With the project's settings.
    fn new_record(&self, task: &v1::Task, new: NewLanding) -> Result<Record, Problem> {
        let is_ahead = |record: &&Record| record.project_id == task.project_id && record.is_open();
        if self.state.borrow().records.iter().filter(is_ahead).count() >= MAX_QUEUED {
            let message = format!("a project's queue holds at most {MAX_QUEUED} landings");
            return Err(Problem::new(ProblemKind::Exhausted, message)
                .hint("wait, or cancel some with `lumbridge landing cancel`"));
        }
        self.store.require_space()?;
        let repository = self.projects.repository(&self.projects.find(&task.project_id)?)?;
        let choices = repository.read(|root| root.choices.clone());
        let NewLanding { id, task_id, job_id, commit, base_ref, title } = new;
        Ok(Record {
            id,
            host_id: task.host_id.clone(),
            project_id: task.project_id.clone(),
            task_id,
            task_name: task.name.clone(),
            job_id,
            commit,
            base_ref,
            strategy: choices
                .land_strategy()
                .and_then(|it| Strategy::parse(&it))
                .unwrap_or_default(),
            push: choices.land_push(),
            title: one_line(&title),
            created_at: clock::now(),
            ..Record::default()
        })
    }

    pub(super) async fn queue_task(
        &self,
        request: v1::LandTaskRequest,
        caller: CallerEnv,
        receipt: Option<&Receipt>,
    ) -> Result<v1::Landing, Problem> {
        let task = self.tasks.find(&request.task)?;
        if self.state.borrow().halted {
            return Err(Problem::refused("STOP has halted all landing")
                .hint("lift it with `lumbridge stop --clear`"));
        } else if request.message.len() > MAX_MESSAGE_BYTES || request.message.contains('\0') {
            return Err(
                Problem::invalid("a message must be text of at most 64 KiB").hint("shorten it")
            );
        }
        let has_landed = |it: &Record| it.task_id == task.id && it.winning_round().is_some();
        let has_landed = self.state.borrow().records.iter().any(has_landed);
        let turn = self.workspaces.lock(&task.workspace_id).await?;
        let git = self.workspaces.git(&caller).await?.at(task.path.as_ref());
        let (its, asked) = (task.clone(), request.clone());
        let (commit, base_ref) =
            blocking(move || examine(&git, &its, &asked, has_landed)).await??;
        drop(turn);

        let _changing = self.changing.lock().await;
        let is_same = |it: &&Record| {
            it.is_open()
                && (&it.task_id, &it.commit, &it.base_ref) == (&task.id, &commit, &base_ref)
        };
        let same = self.state.borrow().records.iter().find(is_same).cloned();
        if let Some(record) = same {
            return self.put(record, receipt).await;
        }
        let new = NewLanding {
            id: SessionId::generate().to_string(),
            task_id: task.id.clone(),
            job_id: String::new(),
            commit,
            base_ref,
            title: task.name.clone(),
        };
        let mut record = self.new_record(&task, new)?;
        record.strategy = match request.strategy() {
            LandingStrategy::Unspecified => record.strategy,
            LandingStrategy::Merge => Strategy::Merge,
            LandingStrategy::Squash => Strategy::Squash,
            LandingStrategy::Rebase => Strategy::Rebase,
        };
        record.push = request.push.unwrap_or(record.push);
        record.committed_only = request.committed_only;
        record.message = request.message.trim().into();
        let id = record.id.clone();
        self.update(|state| _ = state.callers.insert(id.clone(), caller));
        let landing = self.put(record, receipt).await;
        landing.inspect_err(|_| self.update(|state| _ = state.callers.remove(&id)))
    }

    /// By its whole id. One that has gone too far, or is unknown, is left alone.
    pub async fn cancel(&self, id: &str) {
        if let Err(problem) = self.call_off(id, None).await {
            tracing::info!(landing = id, "it was not cancelled: {problem}");
        }
    }

    pub(super) async fn call_off(
        &self,
        id: &str,
        receipt: Option<&Receipt>,
    ) -> Result<v1::Landing, Problem> {
        let changing = self.changing.lock().await;
        let record = self.state.borrow().get(id).cloned();
        let record = record.ok_or_else(|| Problem::not_found("there is no such landing"))?;
        if !matches!(record.stage, Stage::Queued | Stage::Testing | Stage::Cancelled) {
            let summary = record.describe(false).summary;
            return Err(Problem::refused(format!("it is too late to cancel: {summary}"))
                .hint("`lumbridge landing ls` shows the queue"));
        }
        let landing =
            self.put(Record { stage: Stage::Cancelled, ..record.clone() }, receipt).await?;
        drop(changing);
        self.clear_away(&record).await;
        Ok(landing)
    }
}

/// The commit to land and the branch to land it on, unless something is plainly wrong.
fn examine(
    git: &Git,
    task: &v1::Task,
    request: &v1::LandTaskRequest,
    has_landed: bool,
) -> Result<(String, String), Problem> {
    let cannot = |problem: Problem| Problem {
        message: format!("task \"{}\" cannot land: {problem}", task.name),
        ..problem
    };
    let wanted = match request.onto.strip_prefix(HEADS).unwrap_or(&request.onto) {
        "" => task.base_ref.clone(),
        name => git.check_branch_name(name).map(|()| format!("{HEADS}{name}"))?,
    };
    let base_ref = landing_branch(git, &wanted).map_err(cannot)?;
    let base = short_name(&base_ref);
    if git.head_ref()?.as_ref() == Some(&base_ref) {
        return Err(cannot(Problem::refused(format!("it is on {base} itself")))
            .hint("its commits are there already"));
    }
    let commit = git.commit_of("HEAD")?.ok_or_else(lumbridge_git::refs::no_commits)?;
    let status = git.without_lfs_copies().and_then(|(git, _copies)| git.status())?;
    let uncommitted = status.changed.len() + status.untracked.len();
    if uncommitted > 0 && !request.committed_only {
        let files = count(uncommitted, "uncommitted file");
        return Err(cannot(Problem::refused(format!("it has {files}")))
            .hint("commit with `lumbridge task commit`, or pass --committed to leave them out"));
    } else if !has_landed && contains(git, &base_ref, &commit)? {
        return Err(cannot(Problem::refused(format!("it has no commit that {base} lacks")))
            .hint("commit its work first"));
    }
    Ok((commit, base_ref))
}
