//! Mutations whose answers were lost, in the waiting list: first as unknown, then as settled.

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use lumbridge_api::agents::DISMISS;
use lumbridge_api::v1;
use lumbridge_core::Problem;

use super::Deliveries;
use super::ledger::{Entry, State};
use crate::store::Receipt;
use crate::waiting::{Answer, Source, id_for, options};

/// A new one for the outcome, so that it is announced.
fn item_id(entry: &Entry) -> String {
    let occasion = format!("{} {} {:?}", entry.request_id, entry.sending, entry.state);
    id_for('d', &occasion)
}

#[tonic::async_trait]
impl Source for Deliveries {
    fn items(&self) -> Vec<v1::WaitingItem> {
        let item = |entry: Entry| {
            let host = self.hosts.find(&entry.host_id).ok()?.name;
            let (word, detail) = match entry.state {
                State::Done => ("Carried out", "The host has its receipt."),
                State::NotDone => ("Not carried out", "The host has no receipt. Do it again."),
                State::Unproven => (
                    "No receipt",
                    "The host's runtime has restarted, or it was long ago, so it may have been done \
                     in whole or in part. Look there before you do it again.",
                ),
                _ => ("Delivery unknown", "The link broke. The host is asked when it is back."),
            };
            Some(v1::WaitingItem {
                id: item_id(&entry),
                kind: v1::WaitingKind::Delivery.into(),
                title: format!("{word}: {}", entry.summary),
                detail: format!("{detail} Its request id is {}.", entry.request_id),
                source: host.clone(),
                host,
                host_id: entry.host_id,
                at: entry.sending / 1000,
                options: options(&[(DISMISS, "Dismiss")]),
                ..Default::default()
            })
        };
        self.open.items().into_iter().filter_map(item).collect()
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        self.open.subscribe().map(drop).boxed()
    }

    async fn answer(
        &self,
        item: &v1::WaitingItem,
        _: Answer,
        receipt: &Receipt,
    ) -> Result<bool, Problem> {
        let Some(entry) = self.open.items().into_iter().find(|it| item_id(it) == item.id) else {
            return Ok(false);
        };
        self.change(Entry { state: State::Closed, ..entry }).await;
        self.store.record_after(receipt, v1::AnswerWaitingResponse {}).await;
        Ok(true)
    }
}
