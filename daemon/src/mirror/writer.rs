//! Keeps the mirror on disk, a little behind. Each host has the truth, so only a stop waits for this.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lumbridge_core::Problem;
use tokio::sync::Notify;

use super::{Row, lock};
use crate::store::{Store, problem};

/// A busy session changes twice a second. Rows that come or go do not wait this long.
const GATHERING: Duration = Duration::from_secs(2);

/// A host's id, a row's id and the row.
pub type StoredRow = (String, String, Vec<u8>);

/// A list, a host's id and a row's id.
type Key = (&'static str, String, String);

/// Each with its place in the order of arrival. None removes the row.
type Changes = HashMap<Key, (usize, Option<Vec<u8>>)>;

struct Pending {
    /// Locked for the whole of a write, so that an older one cannot come after a newer one.
    store: tokio::sync::Mutex<Store>,
    rows: Mutex<Changes>,
    changed: Notify,
    urgent: Notify,
}

#[derive(Clone)]
pub struct Writer(Arc<Pending>);

impl Writer {
    pub fn start(store: Store) -> Self {
        let writer = Self(Arc::new(Pending {
            store: store.into(),
            rows: Mutex::default(),
            changed: Notify::new(),
            urgent: Notify::new(),
        }));
        let own = writer.clone();
        tokio::spawn(async move {
            loop {
                own.0.changed.notified().await;
                let _ = tokio::time::timeout(GATHERING, own.0.urgent.notified()).await;
                own.flush().await;
            }
        });
        writer
    }

    pub async fn flush(&self) {
        let store = self.0.store.lock().await;
        let rows = std::mem::take(&mut *lock(&self.0.rows));
        if !rows.is_empty()
            && let Err(problem) = write(&store, &rows).await
        {
            tracing::warn!("the mirror of other hosts was not stored: {problem}");
            // They go with the next change.
            let mut newer = lock(&self.0.rows);
            rows.into_iter().for_each(|(key, row)| _ = newer.entry(key).or_insert(row));
        }
    }

    pub fn put<T: Row>(&self, row: &T, is_new: bool) {
        let key = (T::SERVICE, row.host_id().to_owned(), row.id().to_owned());
        self.note(key, Some(row.encode_to_vec()), is_new);
    }

    pub fn remove(&self, list: &'static str, host_id: &str, id: &str) {
        self.note((list, host_id.to_owned(), id.to_owned()), None, true);
    }

    fn note(&self, key: Key, row: Option<Vec<u8>>, is_urgent: bool) {
        let mut rows = lock(&self.0.rows);
        let place = rows.len();
        rows.entry(key).or_insert((place, None)).1 = row;
        self.0.changed.notify_one();
        if is_urgent {
            self.0.urgent.notify_one();
        }
    }
}

async fn write(store: &Store, rows: &Changes) -> Result<(), Problem> {
    let mut rows: Vec<_> = rows.iter().collect();
    rows.sort_by_key(|(_, (place, _))| *place);
    let mut transaction = store.pool().begin().await.map_err(problem)?;
    for ((list, host_id, id), (_, row)) in rows {
        let query = sqlx::query(match row {
            Some(_) => {
                "INSERT INTO mirror_rows VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET row = ?4"
            }
            None => "DELETE FROM mirror_rows WHERE list = ? AND host_id = ? AND id = ?",
        });
        let query = query.bind(*list).bind(host_id).bind(id);
        let query = if let Some(row) = row { query.bind(row) } else { query };
        query.execute(&mut *transaction).await.map_err(problem)?;
    }
    transaction.commit().await.map_err(problem)
}

pub async fn load(store: &Store, list: &str) -> Result<Vec<StoredRow>, Problem> {
    let query =
        sqlx::query_as("SELECT host_id, id, row FROM mirror_rows WHERE list = ? ORDER BY rowid");
    query.bind(list).fetch_all(store.pool()).await.map_err(problem)
}
