//! The Usage service, and the line of `lumbridge doctor`.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use lumbridge_api::v1;
use lumbridge_api::v1::usage_record::Content;
use lumbridge_core::{Problem, text};
use tokio::time::{sleep, timeout};
use tonic::Request;

use super::survey::Survey;
use super::{PATIENCE, Usage, ledger, lock};
use crate::clock;
use crate::rpc::{Replies, Reply, open, replies, reply};
use crate::watch::Changes;

/// Agents write their transcript and their status line up to this long after a turn has ended.
const LATE_WRITES_MILLIS: i64 = 1000;
const MAX_OBSERVATIONS: u32 = 10_000;

impl Usage {
    async fn refreshed(&self, request: v1::RefreshUsageRequest) {
        let (survey, probes) = Survey::take(&self.profiles, &request.caller_env).await;
        lock(&self.asked).survey = Some(survey);
        self.ask();
        let probes =
            probes.into_iter().map(|it| tokio::spawn(self.clone().probe(it, request.force)));
        // A slow probe goes on, and its answer reaches those who watch.
        let patience = if request.force { PATIENCE * 5 } else { PATIENCE };
        let _ = timeout(patience, join_all(probes.collect::<Vec<_>>())).await;
        let changed = self.conversations.watch().read(|all| all.map(|it| it.state_since).max());
        let left = changed.unwrap_or(0) + LATE_WRITES_MILLIS - clock::now_millis();
        sleep(Duration::from_millis(left.clamp(0, LATE_WRITES_MILLIS) as u64)).await;
        self.settle().await;
    }

    pub fn finding(&self) -> v1::Finding {
        let quotas = self.list.items().into_iter().filter_map(|record| match record.content {
            Some(Content::Quota(quota)) => Some(quota),
            _ => None,
        });
        let quotas: Vec<v1::UsageQuota> = quotas.collect();
        let outcome = match quotas.iter().find(|quota| !quota.trouble.is_empty()) {
            Some(quota) => Err(Problem::refused(&quota.trouble)
                .hint("once that is mended, `lumbridge usage --refresh` reads it again")),
            None => Ok(format!("{} followed", text::count(quotas.len(), "profile"))),
        };
        v1::Finding::new("usage", outcome)
    }
}

#[tonic::async_trait]
impl v1::usage_server::Usage for Usage {
    type WatchStream = Replies<v1::UsageChanges>;

    async fn list(&self, _: Request<v1::ListUsageRequest>) -> Reply<v1::ListUsageResponse> {
        self.settle().await;
        reply(Ok(v1::ListUsageResponse { records: self.list.items() }))
    }

    async fn watch(&self, _: Request<v1::WatchUsageRequest>) -> Reply<Self::WatchStream> {
        self.ask();
        replies(Ok(self.list.subscribe().map(
            |Changes { revision, snapshot, changed, removed_ids }| {
                Ok(v1::UsageChanges { revision, snapshot, changed, removed_ids })
            },
        )))
    }

    async fn refresh(
        &self,
        request: Request<v1::RefreshUsageRequest>,
    ) -> Reply<v1::ListUsageResponse> {
        self.refreshed(request.into_inner()).await;
        reply(Ok(v1::ListUsageResponse { records: self.list.items() }))
    }

    async fn read_ledger(
        &self,
        request: Request<v1::ReadLedgerRequest>,
    ) -> Reply<v1::ReadLedgerResponse> {
        let last = request.into_inner().last;
        if !(1..=MAX_OBSERVATIONS).contains(&last) {
            let problem = Problem::invalid(format!("cannot read {last} observations"));
            return reply(Err(problem.hint(format!("ask for 1 to {MAX_OBSERVATIONS}"))));
        }
        self.settle().await;
        reply(ledger::observations(self.store.pool(), last.into()).await.map(|rows| {
            v1::ReadLedgerResponse {
                observations: rows.into_iter().map(|(_, it)| it.into()).collect(),
            }
        }))
    }

    async fn park(&self, request: Request<v1::ParkRequest>) -> Reply<v1::ParkResponse> {
        let (caller, request) = open(request)?;
        let (conversations, asked) = (self.conversations.clone(), request.clone());
        let work = async move |receipt| {
            let agent = conversations.find(&caller, &asked.conversation)?;
            conversations.park(agent, asked, receipt).await
        };
        reply(self.store.once(&request.request_id, &request, work).await)
    }
}
