//! Conversations in a database that is being restored from a backup.

use std::collections::HashMap;

use lumbridge_conversation::{Effect, Effects, Evidence, Source};
use lumbridge_core::Problem;
use lumbridge_secrets::Mask;

use super::record::{self, Record};
use super::transcript;
use crate::clock;
use crate::store::{Store, problem};

/// Ends each as a reboot would, and abandons its queue. Gives how many prompts were queued.
pub async fn hold_restored(store: &Store, why: &str) -> Result<usize, Problem> {
    let mut held = 0;
    for (id, _, record) in Record::load_all(store.pool()).await? {
        let is_open = |it: &Record| it.conversation.live || !it.conversation.queue.is_empty();
        let Some(mut record) = record.ok().filter(is_open) else { continue };
        let mut payloads = HashMap::new();
        for attempt in &record.conversation.queue {
            let payload = record::load_payload(store.pool(), &attempt.id).await?;
            payloads.extend(payload.map(|prompt| (attempt.id.clone(), prompt)));
        }
        held += record.conversation.queue.len();
        record.run.lost |= record.conversation.live && !record.agent.unattended;
        (record.run.unconfirmed, record.revision) = (None, record.revision + 1);
        let mut effects = Effects::at(clock::now_millis());
        let ended = Evidence::new(Source::Process, "it was restored from a backup");
        record.conversation.end(ended, None, &mut effects);
        record.conversation.abandon_queue(|attempt| payloads.remove(attempt), why, &mut effects);

        let mut transaction = store.pool().begin().await.map_err(problem)?;
        record.save(&mut transaction, &id, store.host_id()).await?;
        transcript::write(&mut transaction, &id, record.revision, &effects, &Mask::default())
            .await?;
        for effect in &effects.list {
            match effect {
                Effect::Attempt(it) => record::save_attempt(&mut transaction, &id, it).await?,
                Effect::DropPayload(it) => record::save_payload(&mut transaction, it, None).await?,
                _ => {}
            }
        }
        transaction.commit().await.map_err(problem)?;
    }
    Ok(held)
}
