//! Deletions that their hosts refused, in the waiting list.

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use lumbridge_api::v1;
use lumbridge_core::{Problem, RequestId};
use tokio_stream::wrappers::WatchStream;

use super::record::Fate;
use super::{Deletion, Tombstone, Tombstones};
use crate::store::Receipt;
use crate::waiting::{Answer, Source, options};

const RETRY: &str = "retry";
const UNTRACK: &str = "untrack";
const KEEP: &str = "keep";

#[tonic::async_trait]
impl Source for Tombstones {
    fn items(&self) -> Vec<v1::WaitingItem> {
        let item = |tombstone: &Tombstone| {
            let Fate::Stuck { refusal, item, at } = &tombstone.fate else { return None };
            let is_task = matches!(tombstone.deletion, Deletion::Task { .. });
            let id_if = |wanted| if wanted { tombstone.id.clone() } else { String::new() };
            Some(v1::WaitingItem {
                id: item.clone(),
                kind: v1::WaitingKind::DeletionFailed.into(),
                title: format!("Not deleted: {refusal}"),
                detail: refusal.hint.clone().unwrap_or_default(),
                host_id: tombstone.host_id.clone(),
                host: self.hosts.find(&tombstone.host_id).ok()?.name,
                source: tombstone.name.clone(),
                task_id: id_if(is_task),
                workspace_id: id_if(!is_task),
                at: *at,
                options: options(&[(RETRY, "Retry"), (UNTRACK, "Untrack"), (KEEP, "Keep it")]),
                ..Default::default()
            })
        };
        self.all.borrow().values().filter_map(item).collect()
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        WatchStream::new(self.all.subscribe()).map(drop).boxed()
    }

    async fn answer(
        &self,
        asked: &v1::WaitingItem,
        answer: Answer,
        receipt: &Receipt,
    ) -> Result<bool, Problem> {
        let _changing = self.changing.lock().await;
        let is_it =
            |it: &&Tombstone| matches!(&it.fate, Fate::Stuck { item, .. } if *item == asked.id);
        let found = self.all.borrow().values().find(is_it).cloned();
        let (Some(tombstone), Answer::Option(option)) = (found, answer) else { return Ok(false) };
        let fate = match option.as_str() {
            KEEP => return self.remove(&tombstone.id, Some(receipt)).await.map(|()| true),
            UNTRACK => Fate::Untracked,
            _ => Fate::Pending,
        };
        let request_id = RequestId::generate().to_string();
        let anew =
            Tombstone { fate, request_id, first_request_id: None, was_sent: false, ..tombstone };
        self.save(anew, Some((receipt, &()))).await.map(|()| true)
    }
}
