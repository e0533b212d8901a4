//! The Gates service.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_core::text::one_line;
use lumbridge_gates::shorten;
use tonic::Request;

use super::record::{self, Record};
use super::{Gates, Verify, evidence};
use crate::rpc::{Replies, Reply, blocking, replies, reply};
use crate::sessions::CallerEnv;
use crate::store::Receipt;

/// Of the commit messages that stand for a job's prompt when gates are run by hand.
const MAX_LOG_BYTES: usize = 8 << 10;

impl Gates {
    /// The id of the job or the task that a request names.
    fn subject_id(&self, job: &str, task: &str) -> Result<String, Problem> {
        if job.is_empty() { Ok(self.tasks.find(task)?.id) } else { Ok(job.to_owned()) }
    }

    async fn verifications(&self, id: &str) -> Result<v1::VerificationList, Problem> {
        let records = record::of(&self.store, id).await?;
        let verifications = records.iter().map(|it| it.describe(self.is_halted())).collect();
        Ok(v1::VerificationList { verifications })
    }

    /// The one that is named, or else the latest that suits, or else the latest.
    async fn pick(
        &self,
        (job, task, prefix): (&str, &str, &str),
        suits: impl Fn(&Record) -> bool,
    ) -> Result<Record, Problem> {
        let mut records = record::of(&self.store, &self.subject_id(job, task)?).await?;
        records.retain(|record| record.subject.id.starts_with(prefix));
        let shown = one_line(prefix);
        match (records.iter().rposition(suits), records.len()) {
            (_, 0) if prefix.is_empty() => {
                Err(Problem::not_found("it has not been to its gates yet"))
            }
            (_, 0) => Err(Problem::not_found(format!("it has no verification \"{shown}\""))),
            (_, 2..) if !prefix.is_empty() => {
                Err(Problem::invalid(format!("\"{shown}\" is ambiguous")))
            }
            (found, count) => Ok(records.swap_remove(found.unwrap_or(count - 1))),
        }
        .map_err(|problem| problem.hint("`lumbridge gate show` lists its verifications"))
    }

    async fn run_by_hand(
        self,
        request: v1::RunGatesRequest,
        caller_env: CallerEnv,
        receipt: Receipt,
    ) -> Result<v1::Verification, Problem> {
        let task = self.tasks.find(&request.task)?;
        // The same for a repeat of the request, so that one after a crash starts nothing more.
        let id = format!("v{}", &hex::encode(receipt.fingerprint())[..15]);
        let is_other = |it: &Verify| it.task_id == task.id && it.job_id.is_empty() && it.id != id;
        // One that is decided stays live for a moment after its verdict is shown.
        let is_in_the_way = |it: &Record| it.verdict.is_none() && is_other(&it.subject);
        if self.is_halted() {
            return Err(Problem::refused("gates are halted")
                .hint("`lumbridge stop --clear` lifts the halt"));
        } else if self.live().values().any(|live| is_in_the_way(&live.record.borrow())) {
            return Err(Problem::refused(format!(
                "task \"{}\" is at its gates already",
                task.name
            ))
            .hint(format!("`lumbridge gate show {}` says how far it is", task.id)));
        }
        self.check_names(&task.project_id, &request.gates).await?;
        let git = self.workspaces.git(&CallerEnv::new()).await?.at(task.path.as_ref());
        let base_ref = task.base_ref.clone();
        let (commit, base_commit, log) = blocking(move || {
            let head = git.commit_of("HEAD")?.ok_or_else(lumbridge_git::refs::no_commits)?;
            let fork = git.base(&base_ref)?.map(|base| git.fork_point(&head, &base)).transpose()?;
            let fork = fork.flatten().unwrap_or(head.clone());
            let log = git.call([
                "log",
                "--max-count=50",
                "--format=%B",
                &format!("{fork}..{head}"),
                "--",
            ]);
            Ok::<_, Problem>((head, fork, log.text()?))
        })
        .await??;
        let agents = self.conversations.watch().items();
        let author = agents.into_iter().rfind(|agent| agent.task_id == task.id);
        let only_named = !request.gates.is_empty();
        let subject = Verify {
            id,
            project_id: task.project_id,
            task_id: task.id,
            title: task.name,
            summary: shorten(&log, MAX_LOG_BYTES),
            commit,
            base_commit,
            gates: request.gates,
            author: author.map(|agent| agent.harness).unwrap_or_default(),
            caller_env,
            ..Verify::default()
        };
        let begun = self.clone().begin(subject, only_named).await?.record.borrow().describe(false);
        Ok(self.store.record_after(&receipt, begun).await)
    }

    async fn adopt_baseline(
        self,
        request: v1::SetBaselineRequest,
        receipt: Receipt,
    ) -> Result<v1::ProjectGates, Problem> {
        let has_pictures = |record: &Record| evidence::screenshots(record).next().is_some();
        let record =
            self.pick((&request.job, &request.task, &request.verification), has_pictures).await?;
        if !has_pictures(&record) {
            return Err(Problem::refused("it has no screenshots")
                .hint("take some with `lumbridge gate run T --gate screenshot`"));
        }
        let project = &record.subject.project_id;
        self.replace_baseline(project, Some(&record)).await?;
        Ok(self.store.record_after(&receipt, self.describe(project).await?).await)
    }
}

#[tonic::async_trait]
impl v1::gates_server::Gates for Gates {
    type WatchStream = Replies<v1::VerificationList>;

    async fn describe(
        &self,
        request: Request<v1::DescribeGatesRequest>,
    ) -> Reply<v1::ProjectGates> {
        reply(self.describe(&request.into_inner().project).await)
    }

    async fn define(&self, request: Request<v1::DefineGateRequest>) -> Reply<v1::ProjectGates> {
        let (request, gates) = (request.into_inner(), self.clone());
        let own = request.clone();
        reply(self.store.once(&request.request_id, &request, |it| gates.define(own, it)).await)
    }

    async fn undefine(&self, request: Request<v1::UndefineGateRequest>) -> Reply<v1::ProjectGates> {
        let (request, gates) = (request.into_inner(), self.clone());
        let own = request.clone();
        reply(self.store.once(&request.request_id, &request, |it| gates.undefine(own, it)).await)
    }

    async fn run(&self, request: Request<v1::RunGatesRequest>) -> Reply<v1::Verification> {
        let (mut request, gates) = (request.into_inner(), self.clone());
        let caller_env = std::mem::take(&mut request.caller_env);
        let own = request.clone();
        let work = |receipt| gates.run_by_hand(own, caller_env, receipt);
        reply(self.store.once(&request.request_id, &request, work).await)
    }

    async fn list(
        &self,
        request: Request<v1::ListVerificationsRequest>,
    ) -> Reply<v1::VerificationList> {
        let v1::ListVerificationsRequest { job, task } = request.into_inner();
        reply(async { self.verifications(&self.subject_id(&job, &task)?).await }.await)
    }

    async fn watch(
        &self,
        request: Request<v1::ListVerificationsRequest>,
    ) -> Reply<Self::WatchStream> {
        let (v1::ListVerificationsRequest { job, task }, gates) =
            (request.into_inner(), self.clone());
        replies(self.subject_id(&job, &task).map(|id| {
            async_stream::try_stream! {
                let (mut changes, mut last) = (gates.state.changed.subscribe(), None);
                loop {
                    let list = gates.verifications(&id).await?;
                    if last.replace(list.clone()).as_ref() != Some(&list) {
                        yield list;
                    }
                    // These gates hold the sender.
                    let _ = changes.changed().await;
                }
            }
        }))
    }

    async fn read_evidence(
        &self,
        request: Request<v1::ReadEvidenceRequest>,
    ) -> Reply<v1::ReadEvidenceResponse> {
        let v1::ReadEvidenceRequest { job, task, verification, name } = request.into_inner();
        let has_it = |record: &Record| record.evidence().any(|(known, _)| *known == name);
        let read = async {
            self.read_evidence(&self.pick((&job, &task, &verification), has_it).await?, &name).await
        };
        reply(read.await)
    }

    async fn set_baseline(
        &self,
        request: Request<v1::SetBaselineRequest>,
    ) -> Reply<v1::ProjectGates> {
        let (request, gates) = (request.into_inner(), self.clone());
        let own = request.clone();
        reply(
            self.store
                .once(&request.request_id, &request, |it| gates.adopt_baseline(own, it))
                .await,
        )
    }

    async fn clear_baseline(
        &self,
        request: Request<v1::ClearBaselineRequest>,
    ) -> Reply<v1::ProjectGates> {
        let (request, gates) = (request.into_inner(), self.clone());
        let project = request.project.clone();
        let work = async move |receipt: Receipt| {
            let id = gates.tasks.projects().find(&project)?.id;
            gates.replace_baseline(&id, None).await?;
            Ok(gates.store.record_after(&receipt, gates.describe(&id).await?).await)
        };
        reply(self.store.once(&request.request_id, &request, work).await)
    }
}
