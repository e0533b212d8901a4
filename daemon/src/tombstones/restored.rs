//! Tombstones in a database that is being restored from a backup.

use lumbridge_core::{Problem, RequestId};

use super::record::{Fate, Tombstone};
use crate::clock;
use crate::store::{NO_RECEIPT, Store};

/// Each that waited for its host waits for the user instead, who may have brought its target back.
/// Gives their number.
pub async fn hold_restored(store: &Store, why: &str) -> Result<usize, Problem> {
    let mut tombstones: Vec<Tombstone> = store.load().await?;
    tombstones.retain(|tombstone| matches!(tombstone.fate, Fate::Pending));
    for tombstone in &mut tombstones {
        let refusal = Problem::refused(why).hint("retry it if it should still go");
        let (item, at) = (RequestId::generate().to_string(), clock::now_millis());
        tombstone.fate = Fate::Stuck { refusal, item, at };
        store.put(&*tombstone, NO_RECEIPT).await?;
    }
    Ok(tombstones.len())
}
