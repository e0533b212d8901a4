//! What is stored of a conversation, and its rows.

use lumbridge_conversation::{Attempt, Conversation, Millis, Prompt};
use lumbridge_core::{AttemptId, ConversationId, HostId, Problem, SessionId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sqlx::{SqliteConnection, SqlitePool};

use super::AgentSpec;
use crate::store::problem;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    /// Both are empty outside a task.
    pub task_id: String,
    pub project_id: String,
    pub agent: AgentSpec,
    pub created_at: Millis,
    pub run: Run,
    /// Rises with each commit that changes the transcript.
    pub revision: u64,
    pub conversation: Conversation,
    /// Its job has the outcome of this turn, so the turn's end stays off the waiting list.
    #[serde(default)]
    pub hushed: bool,
    #[serde(skip)]
    pub removed: bool,
}

/// The latest generation's launch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub session: SessionId,
    pub by_hand: bool,
    /// The provider's id that it was asked to resume.
    pub resume: Option<String>,

    pub first_sequence: u64,
    /// It ended with its keeper.
    pub lost: bool,
    /// Set from the commit until the program is known to have started.
    pub unconfirmed: Option<Unconfirmed>,
}

/// What it takes to find out whether a launch happened, and to withdraw one that did not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unconfirmed {
    pub request_id: String,
    /// How often the session had run before.
    pub runs: u32,
    /// Nothing for a conversation's first launch.
    pub previous: Option<Box<Run>>,
}

impl Run {
    pub fn in_session(session: SessionId) -> Self {
        Self {
            session,
            by_hand: false,
            resume: None,

            first_sequence: 0,
            lost: false,
            unconfirmed: None,
        }
    }
}

pub fn encode(value: &impl Serialize) -> Result<String, Problem> {
    serde_json::to_string(value).map_err(Problem::internal)
}

pub fn decode<T: DeserializeOwned>(json: &str) -> Result<T, Problem> {
    serde_json::from_str(json)
        .map_err(|error| Problem::internal(format!("its record cannot be read: {error}")))
}

impl Record {
    /// Until its first program has started, a conversation may yet turn out never to have been.
    pub fn is_visible(&self) -> bool {
        !self.removed && self.run.unconfirmed.as_ref().is_none_or(|it| it.previous.is_some())
    }

    /// Oldest first, each with its name.
    pub async fn load_all(
        pool: &SqlitePool,
    ) -> Result<Vec<(ConversationId, String, Result<Self, Problem>)>, Problem> {
        let query = sqlx::query_as("SELECT id, name, record FROM conversations ORDER BY rowid");
        let rows: Vec<(String, String, String)> = query.fetch_all(pool).await.map_err(problem)?;
        let parse =
            |(id, name, json): (_, _, String)| (ConversationId::stored(id), name, decode(&json));
        Ok(rows.into_iter().map(parse).collect())
    }

    pub async fn save(
        &self,
        transaction: &mut SqliteConnection,
        id: &ConversationId,
        host: &HostId,
    ) -> Result<(), Problem> {
        sqlx::query(
            "INSERT INTO conversations (id, host_id, name, record) VALUES (?, ?, ?, ?)
             ON CONFLICT (id) DO UPDATE SET name = excluded.name, record = excluded.record",
        )
        .bind(id.as_str())
        .bind(host.as_str())
        .bind(&self.name)
        .bind(encode(self)?)
        .execute(transaction)
        .await
        .map(drop)
        .map_err(problem)
    }
}

/// With its attempts and transcript.
pub async fn delete(transaction: &mut SqliteConnection, id: &str) -> Result<(), Problem> {
    let query = sqlx::query("DELETE FROM conversations WHERE id = ?").bind(id);
    query.execute(transaction).await.map(drop).map_err(problem)
}

pub async fn save_cursor(
    transaction: &mut SqliteConnection,
    id: &ConversationId,
    cursor: &[u8],
) -> Result<(), Problem> {
    let query = sqlx::query("INSERT OR REPLACE INTO driver_cursors VALUES (?, ?)");
    query.bind(id.as_str()).bind(cursor).execute(transaction).await.map(drop).map_err(problem)
}

pub async fn load_cursor(pool: &SqlitePool, id: &ConversationId) -> Result<Vec<u8>, Problem> {
    let query = sqlx::query_scalar("SELECT cursor FROM driver_cursors WHERE conversation_id = ?");
    Ok(query.bind(id.as_str()).fetch_optional(pool).await.map_err(problem)?.unwrap_or_default())
}

pub async fn save_attempt(
    transaction: &mut SqliteConnection,
    conversation: &ConversationId,
    attempt: &Attempt,
) -> Result<(), Problem> {
    sqlx::query(
        "INSERT INTO prompt_attempts (id, conversation_id, number, attempt) VALUES (?, ?, ?, ?)
         ON CONFLICT (id) DO UPDATE SET attempt = excluded.attempt",
    )
    .bind(attempt.id.as_str())
    .bind(conversation.as_str())
    .bind(attempt.number as i64)
    .bind(encode(attempt)?)
    .execute(transaction)
    .await
    .map(drop)
    .map_err(problem)
}

/// In acceptance order.
pub async fn load_attempts(
    pool: &SqlitePool,
    id: &ConversationId,
) -> Result<Vec<Attempt>, Problem> {
    let query = sqlx::query_scalar(
        "SELECT attempt FROM prompt_attempts WHERE conversation_id = ? ORDER BY number",
    );
    let rows: Vec<String> = query.bind(id.as_str()).fetch_all(pool).await.map_err(problem)?;
    rows.iter().map(|json| decode(json)).collect()
}

/// A few of those whose ids start so, each with its conversation's id.
pub async fn attempts_with_prefix(
    pool: &SqlitePool,
    prefix: &str,
) -> Result<Vec<(String, Attempt)>, Problem> {
    let query = sqlx::query_as(
        "SELECT conversation_id, attempt FROM prompt_attempts
         WHERE id >= ?1 AND id < ?1 || '~' LIMIT 100",
    );
    let rows: Vec<(String, String)> = query.bind(prefix).fetch_all(pool).await.map_err(problem)?;
    rows.into_iter().map(|(conversation, json)| Ok((conversation, decode(&json)?))).collect()
}

/// With no prompt, deletes it.
pub async fn save_payload(
    transaction: &mut SqliteConnection,
    id: &AttemptId,
    prompt: Option<&Prompt>,
) -> Result<(), Problem> {
    let query = match prompt {
        Some(prompt) => {
            sqlx::query("INSERT INTO prompt_payloads (prompt, attempt_id) VALUES (?, ?)")
                .bind(encode(prompt)?)
        }
        None => sqlx::query("DELETE FROM prompt_payloads WHERE attempt_id = ?"),
    };
    query.bind(id.as_str()).execute(transaction).await.map(drop).map_err(problem)
}

/// Nothing if it is missing or damaged.
pub async fn load_payload(pool: &SqlitePool, id: &AttemptId) -> Result<Option<Prompt>, Problem> {
    let query =
        sqlx::query_scalar("SELECT CAST(prompt AS BLOB) FROM prompt_payloads WHERE attempt_id = ?");
    let json: Option<Vec<u8>> =
        query.bind(id.as_str()).fetch_optional(pool).await.map_err(problem)?;
    Ok(json.and_then(|json| serde_json::from_slice(&json).ok()))
}

/// Notes how a waiting item left the list, for an answer that comes late.
pub async fn close_item(
    transaction: &mut SqliteConnection,
    id: &str,
    outcome: &str,
) -> Result<(), Problem> {
    let query = sqlx::query("INSERT OR REPLACE INTO waiting_items VALUES (?, ?, unixepoch())");
    query.bind(id).bind(outcome).execute(transaction).await.map(drop).map_err(problem)
}
