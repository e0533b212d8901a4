//! Stores transcripts, and reads them to clients a page at a time.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, TryStreamExt};
use lumbridge_api::v1;
use lumbridge_conversation::{Change, Effect, Effects, Entry, Prompt};
use lumbridge_core::{ConversationId, Problem};
use lumbridge_secrets::Mask;
use sqlx::{SqliteConnection, SqlitePool};

use super::record::encode;
use super::{Agent, describe};
use crate::store::problem;

/// A page ends with the entry that takes it past this.
const PAGE_BYTES: usize = 512 * 1024;

/// A growing message is sent whole, so a follower gets it at most this often.
const FOLLOW_PAUSE: Duration = Duration::from_millis(16);

/// One that is damaged costs only itself.
fn decode(json: &[u8]) -> Entry {
    serde_json::from_slice(json)
        .unwrap_or_else(|_| Entry::Notice("This entry cannot be read.".into()))
}

async fn load(
    connection: &mut SqliteConnection,
    id: &ConversationId,
    number: u64,
) -> Result<Entry, Problem> {
    let query = sqlx::query_scalar(
        "SELECT CAST(entry AS BLOB) FROM transcript_entries WHERE conversation_id = ? AND number = ?",
    );
    let query = query.bind(id.as_str()).bind(number as i64);
    let json: Option<Vec<u8>> = query.fetch_optional(connection).await.map_err(problem)?;
    Ok(decode(&json.unwrap_or_default()))
}

/// What a dispatched attempt sent, if its entry can be read.
pub async fn sent(
    pool: &SqlitePool,
    id: &ConversationId,
    number: u64,
) -> Result<Option<Prompt>, Problem> {
    Ok(match load(&mut *pool.acquire().await.map_err(problem)?, id, number).await? {
        Entry::Message { text, attachments, .. } => Some(Prompt { text, attachments }),
        _ => None,
    })
}

/// An entry is masked whole, since it may have been put together from pieces, or be the user's own.
fn encode_masked(entry: &Entry, mask: &Mask) -> Result<String, Problem> {
    if mask.is_empty() {
        return encode(entry);
    }
    let mut value = serde_json::to_value(entry).map_err(Problem::internal)?;
    mask.json(&mut value);
    encode(&value)
}

/// Each entry is written once, however many of the effects change it.
pub async fn write(
    transaction: &mut SqliteConnection,
    id: &ConversationId,
    revision: u64,
    effects: &Effects,
    mask: &Mask,
) -> Result<(), Problem> {
    let mut changed = BTreeMap::new();
    for effect in &effects.list {
        let Effect::Transcript(number, change) = effect else { continue };
        match (changed.entry(*number), change.clone()) {
            (Slot::Vacant(slot), Change::Put(entry)) => _ = slot.insert(entry),
            (Slot::Vacant(slot), change) => {
                slot.insert(load(transaction, id, *number).await?).apply(change);
            }
            (Slot::Occupied(slot), change) => slot.into_mut().apply(change),
        }
    }
    for (number, entry) in changed {
        sqlx::query(
            "INSERT INTO transcript_entries VALUES (?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET revision = excluded.revision, entry = excluded.entry",
        )
        .bind(id.as_str())
        .bind(number as i64)
        .bind(revision as i64)
        .bind(effects.now)
        .bind(encode_masked(&entry, mask)?)
        .execute(&mut *transaction)
        .await
        .map_err(problem)?;
    }
    Ok(())
}

/// Returns the entries, and whether there may be more.
async fn page(
    pool: &SqlitePool,
    id: &ConversationId,
    (first, after_revision): (u64, u64),
) -> Result<(Vec<v1::TranscriptEntry>, bool), Problem> {
    // Everything is read in the order of the primary key, and a few changes are found by revision.
    let query = sqlx::query_as(if after_revision == 0 {
        "SELECT number, at, CAST(entry AS BLOB) FROM transcript_entries
         WHERE conversation_id = ? AND number >= ? AND +revision > ? ORDER BY number"
    } else {
        "SELECT number, at, CAST(entry AS BLOB) FROM transcript_entries
         INDEXED BY transcript_entries_by_revision
         WHERE conversation_id = ? AND number >= ? AND revision > ? ORDER BY number"
    });
    let bounded = |number: u64| i64::try_from(number).unwrap_or(i64::MAX);
    let query = query.bind(id.as_str()).bind(bounded(first)).bind(bounded(after_revision));
    let (mut rows, mut entries, mut bytes) = (query.fetch(pool), Vec::new(), 0);
    while bytes < PAGE_BYTES {
        let row: Option<(u64, i64, Vec<u8>)> = rows.try_next().await.map_err(problem)?;
        let Some((number, at, json)) = row else { return Ok((entries, false)) };
        bytes += json.len();
        entries.push(describe::entry(number, at, decode(&json)));
    }
    Ok((entries, true))
}

/// It reads from the database, so a slow client holds nothing but its place.
pub fn read(
    pool: SqlitePool,
    agent: Arc<Agent>,
    request: v1::ReadTranscriptRequest,
) -> impl Stream<Item = Result<v1::TranscriptPage, Problem>> {
    async_stream::try_stream! {
        let mut records = agent.record.subscribe();
        let length = agent.read(|record| record.conversation.entries);
        let tail = (request.last > 0).then(|| (length + 1).saturating_sub(request.last.into()));
        let first = request.first_index.max(tail.unwrap_or(0));
        let mut seen = request.after_revision;
        loop {
            // What changes during the pass is read again in the next.
            let revision = agent.read(|record| record.revision);
            let mut next = first;
            loop {
                let (entries, more) = page(&pool, &agent.id, (next, seen)).await?;
                next = entries.last().map_or(next, |entry| entry.index + 1);
                let revision = if more { seen } else { revision };
                yield v1::TranscriptPage { entries, current: !more, revision };
                if !more {
                    break;
                }
            }
            seen = revision;
            if !request.follow {
                break;
            }
            tokio::time::sleep(FOLLOW_PAUSE).await;
            let _ = records.wait_for(|record| record.revision > seen || record.removed).await;
            if agent.read(|record| record.removed) {
                Err(agent.removed())?;
            }
        }
    }
}
