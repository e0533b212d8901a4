//! Stores line comments, and sends them to the task's agent.

use lumbridge_api::v1::change_review_comment_request::Change;
use lumbridge_api::v1::{self, ReviewScope};
use lumbridge_core::access::Principal;
use lumbridge_core::text::{count, is_unsafe, one_line};
use lumbridge_core::{CommentId, Problem, ProblemKind, lookup};
use lumbridge_diff::{quote_path, split_lines, without_ending};
use sqlx::SqlitePool;

use super::reviews::Checkout;
use super::{Reviews, following};
use crate::store::{Receipt, problem};

const MAX_TEXT_BYTES: usize = 16 << 10;
const MAX_COMMENTS: i64 = 500;

#[derive(Clone, sqlx::FromRow)]
pub struct Stored {
    pub id: String,
    pub path: Vec<u8>,
    pub former_path: Vec<u8>,
    pub on_old_side: bool,
    /// From 1, in the text that has this hash.
    pub line: u32,
    pub hash: Vec<u8>,
    pub quote: String,
    pub text: String,
    pub created_at: i64,
    sending: Option<Vec<u8>>,
    pub sent_at: Option<i64>,
}

pub async fn load(pool: &SqlitePool, task: &str) -> Result<Vec<Stored>, Problem> {
    let query = sqlx::query_as(
        "SELECT * FROM review_comments WHERE task_id = ? ORDER BY path, hash, rowid",
    );
    query.bind(task).fetch_all(pool).await.map_err(problem)
}

/// A task's files as they were when they were commented on.
pub struct Texts {
    pool: SqlitePool,
    task: String,
}

impl Texts {
    pub fn of(pool: &SqlitePool, task: &str) -> Self {
        Self { pool: pool.clone(), task: task.to_owned() }
    }

    /// Blocks. `None` if its last comment has just been removed.
    pub fn read(&self, hash: &[u8]) -> Result<Option<Vec<u8>>, Problem> {
        let query =
            sqlx::query_scalar("SELECT content FROM review_texts WHERE task_id = ? AND hash = ?");
        let read = query.bind(&self.task).bind(hash).fetch_optional(&self.pool);
        tokio::runtime::Handle::current().block_on(read).map_err(problem)
    }
}

fn checked_text(text: &str) -> Result<String, Problem> {
    let is_kept = |character: &char| matches!(character, '\n' | '\t') || !is_unsafe(*character);
    let text: String = text.trim().chars().filter(is_kept).collect();
    if text.is_empty() || text.len() > MAX_TEXT_BYTES {
        return Err(Problem::invalid("a comment needs some text, of at most 16 KiB")
            .hint("say what should change"));
    }
    Ok(text)
}

/// Finds the line that is meant, and gives the file too.
fn anchor(
    checkout: &Checkout,
    request: &v1::AddReviewCommentRequest,
) -> Result<(Stored, Vec<u8>), Problem> {
    let text = checked_text(&request.text)?;
    let changes = checkout.changes(request.scope(), std::slice::from_ref(&request.path))?;
    let file = changes.file(&request.path).filter(|_| !request.path.is_empty());
    let (path, name) = (file.map_or(&request.path, |file| &file.path), quote_path(&request.path));
    let content = following::content(&changes, path, request.on_old_side).ok_or_else(|| {
        Problem::not_found(format!("{name} is not a text file in the task, of at most 4 MiB"))
            .hint("give its path from the top of the worktree; a removed line is on the old side")
    })?;
    let lines = split_lines(&content);
    let is_meant = |(text, number): &(&&[u8], u32)| match &request.seen {
        Some(seen) => without_ending(text) == without_ending(seen),
        None => *number == request.line,
    };
    let meant = lines.iter().zip(1..).filter(is_meant).map(|(_, number)| number);
    let line =
        meant.min_by_key(|number| number.abs_diff(request.line)).ok_or_else(|| {
            match request.seen {
                Some(_) => Problem::refused(format!("that line is no longer in {name}"))
                    .hint("choose another"),
                None => Problem::not_found(format!("{name} has no line {}", request.line))
                    .hint(format!("it has {}", count(lines.len(), "line"))),
            }
        })?;
    let stored = Stored {
        id: CommentId::generate().to_string(),
        path: path.to_vec(),
        former_path: file.map_or(&path[..], |file| file.former_path()).to_vec(),
        on_old_side: request.on_old_side,
        line,
        hash: following::hash(&content),
        quote: following::quote(lines[line as usize - 1]),
        text,
        created_at: crate::clock::now(),
        sending: None,
        sent_at: None,
    };
    Ok((stored, content))
}

fn prompt(comments: &[v1::ReviewComment]) -> String {
    let mut text = String::from("Please address these review comments on your changes.");
    for comment in comments {
        let (path, quote) = (quote_path(&comment.path), one_line(&comment.quote));
        let place = match comment.place() {
            v1::ReviewCommentPlace::Same if !comment.on_old_side => {
                format!("{path}:{}", comment.line)
            }
            _ => format!("{path} ({})", comment.whereabouts()),
        };
        text += &format!("\n\n{place}\n> {}\n{}", quote.trim(), comment.text);
    }
    text
}

impl Reviews {
    pub(super) async fn add(
        self,
        checkout: Checkout,
        request: v1::AddReviewCommentRequest,
        receipt: Receipt,
    ) -> Result<v1::ReviewComment, Problem> {
        self.store.require_space()?;
        let (stored, content) = checkout.run(move |checkout| anchor(checkout, &request)).await?;
        let comment = following::unmoved(&stored);
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        let keep = sqlx::query(
            "INSERT OR IGNORE INTO review_texts (task_id, hash, content) VALUES (?, ?, ?)",
        );
        let keep = keep.bind(&checkout.task.id).bind(&stored.hash).bind(content);
        keep.execute(&mut *transaction).await.map_err(problem)?;
        let added = sqlx::query(
            "INSERT INTO review_comments (id, task_id, path, former_path, on_old_side, line, hash, quote, text)
             SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9
             WHERE (SELECT count(*) FROM review_comments WHERE task_id = ?2) < ?10",
        );
        let added = added.bind(stored.id).bind(&checkout.task.id).bind(stored.path);
        let added = added.bind(stored.former_path).bind(stored.on_old_side).bind(stored.line);
        let added = added.bind(stored.hash).bind(stored.quote).bind(stored.text).bind(MAX_COMMENTS);
        if added.execute(&mut *transaction).await.map_err(problem)?.rows_affected() == 0 {
            let message = format!("a task holds at most {MAX_COMMENTS} comments");
            return Err(
                Problem::new(ProblemKind::Exhausted, message).hint("remove some that are done")
            );
        }
        receipt.record(&mut transaction, &comment).await?;
        transaction.commit().await.map_err(problem)?;
        self.announce(&checkout.task);
        Ok(comment)
    }

    pub(super) async fn change(
        self,
        request: v1::ChangeReviewCommentRequest,
        receipt: Receipt,
    ) -> Result<v1::ChangeReviewCommentResponse, Problem> {
        let task = self.task(&request.task)?;
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        let ids =
            sqlx::query_scalar("SELECT id FROM review_comments WHERE task_id = ?").bind(&task.id);
        let ids = ids.fetch_all(&mut *transaction).await.map_err(problem)?;
        let all: Vec<_> =
            ids.into_iter().map(|id| v1::ReviewComment { id, ..Default::default() }).collect();
        let query = match request.change {
            Some(Change::Text(text)) => sqlx::query(
                "UPDATE review_comments SET text = ?, sending = NULL, sent_at = NULL WHERE id = ?",
            )
            .bind(checked_text(&text)?),
            Some(Change::Remove(true)) => sqlx::query("DELETE FROM review_comments WHERE id = ?"),
            _ => {
                return Err(
                    Problem::invalid("no change is named").hint("give new text, or remove it")
                );
            }
        };
        let id = &lookup::find(all.iter(), &request.comment)?.id;
        query.bind(id).execute(&mut *transaction).await.map_err(problem)?;
        let unused = sqlx::query(
            "DELETE FROM review_texts WHERE task_id = ?1
             AND hash NOT IN (SELECT hash FROM review_comments WHERE task_id = ?1)",
        );
        unused.bind(&task.id).execute(&mut *transaction).await.map_err(problem)?;
        receipt.record(&mut transaction, &()).await?;
        transaction.commit().await.map_err(problem)?;
        self.announce(&task);
        Ok(v1::ChangeReviewCommentResponse {})
    }

    pub(super) async fn send(
        &self,
        checkout: &Checkout,
        request: v1::SendReviewCommentsRequest,
        receipt: Receipt,
    ) -> Result<v1::SendReviewCommentsResponse, Problem> {
        let (task, pool, claim) = (&checkout.task, self.store.pool(), receipt.fingerprint());
        let agent =
            match &request.conversation[..] {
                "" => self.conversations.find(&Principal::OWNER, &task.id).map_err(|problem| {
                    match problem.kind {
                        ProblemKind::NotFound => {
                            Problem::not_found(format!("task \"{}\" has no agent", task.name))
                                .hint("start one with `lumbridge agent start HARNESS --task TASK`")
                        }
                        _ => problem,
                    }
                }),
                named => self.conversations.find(&Principal::OWNER, named),
            }?;
        // A repeat after a crash finds its claim, and takes no comment that came later.
        let take = sqlx::query(
            "UPDATE review_comments SET sending = ?1 WHERE task_id = ?2 AND sent_at IS NULL
             AND NOT EXISTS (SELECT 1 FROM review_comments WHERE sending = ?1)",
        );
        take.bind(&claim[..]).bind(&task.id).execute(pool).await.map_err(problem)?;
        let mut claimed = load(pool, &task.id).await?;
        claimed.retain(|comment| comment.sending.as_deref() == Some(&claim[..]));
        if claimed.is_empty() {
            return Err(Problem::refused("there are no comments that have not been sent")
                .hint("add one with `lumbridge task comment add TASK FILE:LINE TEXT`"));
        }
        let texts = Texts::of(pool, &task.id);
        let placed = checkout.run(move |checkout| {
            following::place(&checkout.changes(ReviewScope::All, &[])?, &claimed, &[], &texts)
        });
        let placed = placed.await?;
        let content = Some(v1::PromptContent { text: prompt(&placed), ..Default::default() });
        let conversations = self.conversations.clone();
        let queue = async move |receipt| {
            conversations
                .send(agent, v1::SendPromptRequest { content, ..Default::default() }, receipt)
                .await
        };
        let accepted =
            self.store.once(&format!("review-{}", hex::encode(claim)), &request, queue).await?;

        let (attempt_id, held) = (accepted.attempt_id, accepted.held);
        let sent =
            v1::SendReviewCommentsResponse { attempt_id, comments: placed.len() as u32, held };
        let mut transaction = pool.begin().await.map_err(problem)?;
        let mark = sqlx::query(
            "UPDATE review_comments SET sending = NULL, sent_at = unixepoch() WHERE sending = ?",
        );
        mark.bind(&claim[..]).execute(&mut *transaction).await.map_err(problem)?;
        receipt.record(&mut transaction, &sent).await?;
        transaction.commit().await.map_err(problem)?;
        Ok(sent)
    }
}
