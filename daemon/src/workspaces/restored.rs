//! Workspaces in a database that is being restored from a backup.

use lumbridge_core::Problem;
use lumbridge_workspace::activation::State;

use super::record::Record;
use crate::clock;
use crate::store::{NO_RECEIPT, Store};

/// Calls off deletions and deactivations, and leaves no script about to start. Gives the number of
/// deletions.
pub async fn hold_restored(store: &Store, why: &str) -> Result<usize, Problem> {
    let mut deletions = 0;
    for before in store.load::<Record>().await? {
        let mut record = before.clone();
        if let Some(tombstone) = record.tombstone.take_if(|tombstone| !tombstone.finished) {
            deletions += 1;
            let saved = tombstone.saved.map(|it| it.recovery_ref).filter(|it| !it.is_empty());
            let saved = saved.map(|name| format!("; its work was saved as {name}"));
            let remark = Problem::refused(format!("its deletion is called off: {why}"))
                .hint(format!("delete it again if it should go{}", saved.unwrap_or_default()));
            record.remarks.push((remark, clock::now()));
        }
        let activation = &mut record.activation;
        activation.abandon_closing();
        activation.pending.clear();
        activation.awaiting_trust = false;
        let live = activation.runs.values_mut().filter(|run| run.is_live());
        live.for_each(|run| run.state = State::Lost);
        if record != before {
            store.put(&record, NO_RECEIPT).await?;
        }
    }
    Ok(deletions)
}
