//! What the user has typed and not yet sent, and what they sent before.

use lumbridge_conversation::{MAX_PROMPT_BYTES, Prompt};
use lumbridge_core::{ConversationId, Problem};
use sqlx::{SqliteConnection, SqlitePool};

use super::record::{self, encode};
use crate::store::problem;

/// Above a prompt's limit, so that text that is too long to send can be cut down after a crash.
pub const MAX_DRAFT_BYTES: usize = 8 * MAX_PROMPT_BYTES;
const HISTORY_PROMPTS: u32 = 100;

pub fn draft_is_too_long() -> Problem {
    Problem::invalid(format!(
        "the draft is too long to keep: the limit is {} MiB",
        MAX_DRAFT_BYTES >> 20
    ))
    .hint("put the text in a file, and name or attach that")
}

pub async fn save(pool: &SqlitePool, id: &ConversationId, draft: &Prompt) -> Result<(), Problem> {
    let json = encode(draft)?;
    if draft.text.len() > MAX_DRAFT_BYTES || json.len() > 8 * MAX_DRAFT_BYTES {
        return Err(draft_is_too_long());
    } else if *draft == Prompt::default() {
        return clear(&mut *pool.acquire().await.map_err(problem)?, id).await;
    }
    let query = sqlx::query("INSERT OR REPLACE INTO drafts VALUES (?, ?)");
    query.bind(id.as_str()).bind(json).execute(pool).await.map(drop).map_err(problem)
}

pub async fn clear(transaction: &mut SqliteConnection, id: &ConversationId) -> Result<(), Problem> {
    let query = sqlx::query("DELETE FROM drafts WHERE conversation_id = ?").bind(id.as_str());
    query.execute(transaction).await.map(drop).map_err(problem)
}

pub async fn load(pool: &SqlitePool, id: &ConversationId) -> Result<Prompt, Problem> {
    let query = sqlx::query_scalar("SELECT prompt FROM drafts WHERE conversation_id = ?");
    let json: Option<String> =
        query.bind(id.as_str()).fetch_optional(pool).await.map_err(problem)?;
    Ok(json.and_then(|json| record::decode(&json).ok()).unwrap_or_default())
}

/// The texts of the latest attempts that are queued or were dispatched, newest first.
pub async fn history(pool: &SqlitePool, id: &ConversationId) -> Result<Vec<String>, Problem> {
    let query = sqlx::query_scalar(
        "SELECT CASE WHEN json_valid(prompt) THEN prompt ->> '$.text'
                     WHEN json_valid(entry) THEN entry ->> '$.message.text' END
         FROM prompt_attempts AS attempts
         LEFT JOIN prompt_payloads ON attempt_id = attempts.id
         LEFT JOIN transcript_entries AS entries
             ON entries.conversation_id = ?1 AND entries.number = attempt ->> '$.entry'
         WHERE attempts.conversation_id = ?1 ORDER BY attempts.number DESC LIMIT ?2",
    );
    let query = query.bind(id.as_str()).bind(HISTORY_PROMPTS);
    let texts: Vec<Option<String>> = query.fetch_all(pool).await.map_err(problem)?;
    let mut texts: Vec<String> = texts.into_iter().flatten().filter(|it| !it.is_empty()).collect();
    texts.dedup();
    Ok(texts)
}
