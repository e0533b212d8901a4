//! The trail of what was done with each secret.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use sqlx::{SqliteConnection, SqlitePool};

use crate::clock;
use crate::store::problem;

/// The oldest go first.
const KEPT_EVENTS: u32 = 20_000;

pub fn event(name: &str, action: &str, detail: impl Into<String>) -> v1::SecretEvent {
    v1::SecretEvent {
        at: clock::now(),
        name: name.to_owned(),
        action: action.to_owned(),
        detail: detail.into(),
    }
}

pub async fn append(
    transaction: &mut SqliteConnection,
    event: &v1::SecretEvent,
) -> Result<(), Problem> {
    let added = sqlx::query("INSERT INTO secret_events VALUES (NULL, ?, ?, ?, ?)")
        .bind(event.at)
        .bind(&event.name)
        .bind(&event.action)
        .bind(&event.detail)
        .execute(&mut *transaction)
        .await
        .map_err(problem)?;
    sqlx::query("DELETE FROM secret_events WHERE number <= ?")
        .bind(added.last_insert_rowid() - i64::from(KEPT_EVENTS))
        .execute(transaction)
        .await
        .map(drop)
        .map_err(problem)
}

pub async fn read(
    pool: &SqlitePool,
    request: v1::AuditSecretsRequest,
) -> Result<v1::AuditSecretsResponse, Problem> {
    let rows: Vec<(i64, String, String, String)> = sqlx::query_as(
        "SELECT at, name, action, detail FROM secret_events
         WHERE ?1 IN ('', name) ORDER BY number DESC LIMIT ?2",
    )
    .bind(&request.name)
    .bind(if request.last == 0 { KEPT_EVENTS } else { request.last })
    .fetch_all(pool)
    .await
    .map_err(problem)?;
    let event = |(at, name, action, detail)| v1::SecretEvent { at, name, action, detail };
    Ok(v1::AuditSecretsResponse { events: rows.into_iter().rev().map(event).collect() })
}
