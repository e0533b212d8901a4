//! Notes on a project or one of its jobs. Every member reads them, and only a person deletes one.

use lumbridge_api::v1;
use lumbridge_core::access::Principal;
use lumbridge_core::{NoteId, Problem, ProblemKind, lookup};

use super::Teams;
use crate::clock;
use crate::store::{Receipt, problem};

/// On one job, or on the project itself. More are refused.
const MAX_NOTES: u32 = 200;
const MAX_IN_PROJECT: u32 = 50_000;
const MAX_JOB_ID_BYTES: usize = 32;

#[derive(Clone, sqlx::FromRow)]
struct Note {
    id: String,
    job_id: String,
    author: String,
    text: String,
    at: i64,
}

impl From<Note> for v1::Note {
    fn from(Note { id, job_id, author, text, at }: Note) -> Self {
        Self { id, job_id, author, text, at }
    }
}

impl lookup::Named for Note {
    const KIND: &'static str = "note";
    const LIST_COMMAND: &'static str = "lumbridge note ls";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.author
    }
}

impl Teams {
    pub(super) async fn add_note(
        self,
        principal: Principal,
        request: v1::AddNoteRequest,
        receipt: Receipt,
    ) -> Result<v1::Note, Problem> {
        let caller = self.caller(&principal, &request.project)?;
        let text = self.clean(&caller, "note", &request.text)?;
        let job = &request.job;
        if job.len() > MAX_JOB_ID_BYTES || !job.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(Problem::invalid("that is not a job's id").hint("give its whole id"));
        }
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        let counts = sqlx::query_as(
            "SELECT count(*), count(*) FILTER (WHERE job_id = ?) FROM notes WHERE project_id = ?",
        );
        let counts = counts.bind(job).bind(&caller.project.id).fetch_one(&mut *transaction);
        let (all, beside): (u32, u32) = counts.await.map_err(problem)?;
        if beside >= MAX_NOTES || all >= MAX_IN_PROJECT {
            let message = format!(
                "there is room for {MAX_NOTES} notes on a job or a project, and {MAX_IN_PROJECT} in all"
            );
            return Err(Problem::new(ProblemKind::Exhausted, message)
                .hint("the user can delete some with `lumbridge note rm`"));
        }
        let note: Note = sqlx::query_as("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?) RETURNING *")
            .bind(NoteId::generate().to_string())
            .bind(&caller.project.id)
            .bind(job)
            .bind(&caller.mailbox.name)
            .bind(text)
            .bind(clock::now_millis())
            .fetch_one(&mut *transaction)
            .await
            .map_err(problem)?;
        let note = v1::Note::from(note);
        receipt.record(&mut transaction, &note).await?;
        transaction.commit().await.map_err(problem)?;
        Ok(note)
    }

    pub(super) async fn list_notes(
        &self,
        principal: &Principal,
        request: &v1::ListNotesRequest,
    ) -> Result<v1::NoteList, Problem> {
        let caller = self.caller(principal, &request.project)?;
        let query = sqlx::query_as(
            "SELECT * FROM notes WHERE project_id = ?1 AND ?2 IN ('', job_id) ORDER BY rowid DESC LIMIT ?3",
        );
        let query = query.bind(&caller.project.id).bind(&request.job).bind(MAX_NOTES);
        let latest: Vec<Note> = query.fetch_all(self.store.pool()).await.map_err(problem)?;
        Ok(v1::NoteList { notes: latest.into_iter().rev().map(Into::into).collect() })
    }

    pub(super) async fn remove_note(
        self,
        principal: Principal,
        request: v1::RemoveNoteRequest,
        receipt: Receipt,
    ) -> Result<v1::RemoveNoteResponse, Problem> {
        let caller = self.caller(&principal, &request.project)?;
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        let query = sqlx::query_as(
            "SELECT * FROM notes WHERE project_id = ?1 AND id >= ?2 AND id < ?2 || '~' LIMIT 20",
        );
        let query = query.bind(&caller.project.id).bind(&request.note);
        let candidates: Vec<Note> = query.fetch_all(&mut *transaction).await.map_err(problem)?;
        let delete = sqlx::query("DELETE FROM notes WHERE id = ?");
        let delete = delete.bind(&lookup::find(candidates.iter(), &request.note)?.id);
        delete.execute(&mut *transaction).await.map_err(problem)?;
        receipt.record(&mut transaction, &v1::RemoveNoteResponse {}).await?;
        transaction.commit().await.map_err(problem)?;
        Ok(v1::RemoveNoteResponse {})
    }
}
