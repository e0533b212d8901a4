//! Verifications in a database that is being restored from a backup.

use lumbridge_core::Problem;

use super::record::{self, Verdict};
use crate::store::Store;

/// Cancels those that were under way, so that no gate starts by itself.
pub async fn hold_restored(store: &Store) -> Result<(), Problem> {
    for mut record in record::unfinished(store).await? {
        record.decide(Verdict::Cancelled);
        record.run.iter_mut().for_each(|run| run.is_over = true);
        record.save(store).await?;
    }
    Ok(())
}
