//! The ledger's SQL. A round's observations are committed with the places that they were read from.

use std::collections::HashMap;

use lumbridge_core::Problem;
use lumbridge_usage::{Millis, Observation, Seen, Tokens};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sqlx::{SqliteConnection, SqlitePool};

use crate::rpc::blocking;
use crate::store::problem;

/// How many responses are remembered. Anything older than those is taken to have been counted.
const KEPT_SEEN: i64 = 500_000;

#[derive(Clone, Copy)]
pub enum Kind {
    File,
    Conversation,
    Thread,
    Ledger,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Conversation => "conversation",
            Self::Thread => "thread",
            Self::Ledger => "ledger",
        }
    }
}

/// One transaction.
#[derive(Default)]
pub struct Batch {
    pub observations: Vec<Observation>,
    pub seen: Vec<(i64, Millis, Tokens)>,
    notes: Vec<Value>,
}

fn encode(value: &impl Serialize) -> Result<String, Problem> {
    serde_json::to_string(value).map_err(Problem::internal)
}

/// Each statement takes its rows as one JSON list, which is far quicker than a statement for each.
async fn execute(
    transaction: &mut SqliteConnection,
    sql: &'static str,
    rows: String,
) -> Result<(), Problem> {
    sqlx::query(sql).bind(rows).execute(transaction).await.map(drop).map_err(problem)
}

impl Batch {
    /// With nothing, the note is deleted.
    pub fn note(&mut self, kind: Kind, id: &str, note: Option<&impl Serialize>) {
        self.notes.push(json!([kind.name(), id, note]));
    }

    pub fn is_empty(&self) -> bool {
        self.observations.is_empty() && self.seen.is_empty() && self.notes.is_empty()
    }

    async fn write_notes(&self, transaction: &mut SqliteConnection) -> Result<(), Problem> {
        const PUT: &str = "INSERT OR REPLACE INTO usage_notes
            SELECT value ->> 0, value ->> 1, value -> 2 FROM json_each(?) WHERE value -> 2 != 'null'";
        const DELETE: &str = "DELETE FROM usage_notes WHERE (kind, id) IN
            (SELECT value ->> 0, value ->> 1 FROM json_each(?) WHERE value -> 2 = 'null')";
        execute(transaction, PUT, encode(&self.notes)?).await?;
        execute(transaction, DELETE, encode(&self.notes)?).await
    }

    pub async fn append(&self, pool: &SqlitePool) -> Result<(), Problem> {
        const APPEND: &str =
            "INSERT INTO usage_ledger (observation) SELECT value FROM json_each(?)";
        const SEEN: &str = "INSERT OR REPLACE INTO usage_seen
            SELECT value ->> 0, value ->> 1, value -> 2 FROM json_each(?)";
        let mut transaction = pool.begin().await.map_err(problem)?;
        execute(&mut transaction, APPEND, encode(&self.observations)?).await?;
        execute(&mut transaction, SEEN, encode(&self.seen)?).await?;
        self.write_notes(&mut transaction).await?;
        transaction.commit().await.map_err(problem)
    }

    /// Puts `sums`, a JSON list, in the place of the rows up to `last`, of which there are at least
    /// as many. Forgets the responses up to `horizon`.
    pub async fn replace(
        &self,
        pool: &SqlitePool,
        last: i64,
        sums: String,
        horizon: Millis,
    ) -> Result<(), Problem> {
        let mut transaction = pool.begin().await.map_err(problem)?;
        let old = sqlx::query("DELETE FROM usage_ledger WHERE id <= ?").bind(last);
        old.execute(&mut *transaction).await.map_err(problem)?;
        execute(
            &mut transaction,
            "INSERT INTO usage_ledger SELECT key + 1, value FROM json_each(?)",
            sums,
        )
        .await?;
        let forgotten = sqlx::query("DELETE FROM usage_seen WHERE at <= ?").bind(horizon);
        forgotten.execute(&mut *transaction).await.map_err(problem)?;
        self.write_notes(&mut transaction).await?;
        transaction.commit().await.map_err(problem)
    }
}

/// The last so many, oldest first, each with its row. One that cannot be read is left out.
pub async fn observations(
    pool: &SqlitePool,
    last: i64,
) -> Result<Vec<(i64, Observation)>, Problem> {
    let query = sqlx::query_as("SELECT id, observation FROM usage_ledger ORDER BY id DESC LIMIT ?");
    let rows: Vec<(i64, String)> = query.bind(last).fetch_all(pool).await.map_err(problem)?;
    let read = |(id, json): (i64, String)| Some((id, serde_json::from_str(&json).ok()?));
    blocking(move || rows.into_iter().rev().filter_map(read).collect()).await
}

pub async fn notes<T: DeserializeOwned>(
    pool: &SqlitePool,
    kind: Kind,
) -> Result<HashMap<String, T>, Problem> {
    let query = sqlx::query_as("SELECT id, note FROM usage_notes WHERE kind = ?").bind(kind.name());
    let rows: Vec<(String, String)> = query.fetch_all(pool).await.map_err(problem)?;
    Ok(rows
        .into_iter()
        .filter_map(|(id, json)| Some((id, serde_json::from_str(&json).ok()?)))
        .collect())
}

pub async fn seen(pool: &SqlitePool, keys: &[i64]) -> Result<Seen, Problem> {
    if keys.is_empty() {
        return Ok(Seen::new());
    }
    let query = sqlx::query_as(
        "SELECT key, tokens FROM usage_seen WHERE key IN (SELECT value FROM json_each(?))",
    );
    let rows: Vec<(i64, String)> =
        query.bind(encode(&keys)?).fetch_all(pool).await.map_err(problem)?;
    Ok(rows
        .into_iter()
        .filter_map(|(key, json)| Some((key, serde_json::from_str(&json).ok()?)))
        .collect())
}

/// The time of the newest response that there is no room to remember.
pub async fn horizon(pool: &SqlitePool) -> Result<Option<Millis>, Problem> {
    let query = sqlx::query_scalar("SELECT at FROM usage_seen ORDER BY at DESC LIMIT 1 OFFSET ?");
    query.bind(KEPT_SEEN).fetch_optional(pool).await.map_err(problem)
}
