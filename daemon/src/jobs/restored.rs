//! Jobs in a database that is being restored from a backup.

use lumbridge_core::Problem;

use super::records;
use crate::clock;
use crate::store::{NO_RECEIPT, Store};

/// Gives how many dispatchers it paused, and how many jobs it blocked.
pub async fn hold_restored(store: &Store, why: &str) -> Result<(usize, usize), Problem> {
    let (mut dispatchers, mut jobs) = (0, 0);
    for graph in records::load(store).await?.values_mut() {
        dispatchers += usize::from(graph.settings().running);
        jobs += graph.at(clock::now_millis()).hold_all(why);
        records::save(store, &graph.unsaved(), NO_RECEIPT).await?;
    }
    Ok((dispatchers, jobs))
}
