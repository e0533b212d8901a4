//! Remembers what was chosen in the palette. The window decides what that is worth.

use lumbridge_api::v1;
use lumbridge_core::Problem;

use crate::store::{Receipt, Store, problem};

/// The entry that was picked longest ago makes room.
const KEPT: u32 = 500;
const MAX_TEXT_BYTES: usize = 4096;

pub async fn list(store: &Store) -> Result<v1::ListPicksResponse, Problem> {
    let query = sqlx::query_as("SELECT entry, count, query FROM picks ORDER BY turn DESC");
    let rows: Vec<(String, u32, String)> = query.fetch_all(store.pool()).await.map_err(problem)?;
    let picks = rows.into_iter().map(|(entry, count, query)| v1::Pick { entry, count, query });
    Ok(v1::ListPicksResponse { picks: picks.collect() })
}

pub async fn record(
    store: Store,
    request: v1::RecordPickRequest,
    receipt: Receipt,
) -> Result<v1::RecordPickResponse, Problem> {
    if request.entry.is_empty() || request.entry.len().max(request.query.len()) > MAX_TEXT_BYTES {
        return Err(Problem::invalid("a pick needs an entry")
            .hint(format!("keep it and its query within {MAX_TEXT_BYTES} bytes each")));
    }
    let mut transaction = store.pool().begin().await.map_err(problem)?;
    sqlx::query(
        "INSERT INTO picks (entry, count, query, turn)
         VALUES (?, 1, ?, (SELECT coalesce(max(turn), 0) + 1 FROM picks))
         ON CONFLICT DO UPDATE SET count = count + 1, query = excluded.query, turn = excluded.turn",
    )
    .bind(request.entry)
    .bind(request.query)
    .execute(&mut *transaction)
    .await
    .map_err(problem)?;
    sqlx::query(
        "DELETE FROM picks WHERE turn NOT IN (SELECT turn FROM picks ORDER BY turn DESC LIMIT ?)",
    )
    .bind(KEPT)
    .execute(&mut *transaction)
    .await
    .map_err(problem)?;
    receipt.record(&mut transaction, &v1::RecordPickResponse {}).await?;
    transaction.commit().await.map_err(problem)?;
    Ok(v1::RecordPickResponse {})
}
