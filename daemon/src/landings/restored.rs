//! Landings in a database that is being restored from a backup.

use lumbridge_core::Problem;

use super::record::{Fault, Record, Stage};
use crate::clock;
use crate::store::{NO_RECEIPT, Store};

/// Fails those that were open, and gives their number. Work that was squashed or rebased since could
/// not be told from work that has not landed.
pub async fn hold_restored(store: &Store, why: &str) -> Result<usize, Problem> {
    let mut records: Vec<Record> = store.load().await?;
    records.retain(Record::is_open);
    for record in &mut records {
        let problem = Problem::refused(why).hint("if the base lacks this work, land it again");
        (record.stage, record.fault) = (Stage::Failed, Some(Fault::Setup(problem)));
        record.ended_at = Some(clock::now());
        store.put(&*record, NO_RECEIPT).await?;
    }
    Ok(records.len())
}
