//! Shows the book to clients, and to the queues of the accounts that it finds spent.

use std::collections::{BTreeSet, HashMap};

use lumbridge_api::v1::usage_record::Content;
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::access::Principal;
use lumbridge_usage::Book;

use super::collector::Collector;
use super::files::Files;
use super::lock;

impl Collector {
    /// With `is_new_book`, threads that it does not have leave the list.
    pub(super) fn publish(&self, is_new_book: bool) {
        let (usage, mut book) = (&self.usage, lock(&self.usage.book));
        let mut records = self.quotas(&book);
        records.extend(book.take_changed());
        drop(book);
        let host_id = usage.store.host_id().to_string();
        for record in &mut records {
            let kind =
                if matches!(record.content, Some(Content::Quota(_))) { "quota" } else { "thread" };
            record.id = format!("{host_id}/{kind}/{}", record.id);
            (record.host_id, record.host) = (host_id.clone(), LOCAL_HOST.to_owned());
        }
        let present: BTreeSet<&str> = records.iter().map(|record| record.id.as_str()).collect();
        let gone: Vec<String> = usage.list.read(|listed| {
            let is_replaced = |it: &&v1::UsageRecord| {
                is_new_book || matches!(it.content, Some(Content::Quota(_)))
            };
            listed
                .filter(is_replaced)
                .filter(|it| !present.contains(it.id.as_str()))
                .map(|it| it.id.clone())
                .collect()
        });
        let before = usage.list.revision();
        let put = records.iter().map(|record| (record.id.as_str(), Some(record.clone())));
        usage.list.put_all(put.chain(gone.iter().map(|id| (id.as_str(), None))));
        usage.changed.send_if_modified(|()| usage.list.revision() != before);
    }

    fn quotas(&self, book: &Book) -> Vec<v1::UsageRecord> {
        let (usage, files) = (&self.usage, self.files.as_ref());
        let behind = files.map(Files::behind).unwrap_or_default();
        let running: Vec<(String, String)> = usage.conversations.watch().read(|all| {
            let running = all.filter(|it| it.state() != v1::AgentState::Ended);
            running.map(|it| (it.harness.clone(), it.profile.clone())).collect()
        });
        let mut profiles = book.profiles();
        profiles.extend(
            self.survey.listed.iter().chain(&running).map(|(harness, name)| (&**harness, &**name)),
        );
        let record = |(harness, profile): (&str, &str)| {
            let manifest = self.survey.manifests.get(harness);
            let unread = files.and_then(|files| files.troubles.get(harness)).cloned();
            let unasked = lock(&usage.probes).get(profile).map(|(_, trouble)| trouble.clone());
            let quota = v1::UsageQuota {
                label: manifest.map_or(harness, |it| &it.label).to_owned(),
                provider: self.survey.owner(harness, profile).provider,
                account: usage.profiles.account_of(profile),
                windows: book.windows(harness, profile),
                reading: behind.contains(harness),
                clock_jumped_at: self.note.era.jumped_at,
                limit: usage.refusal(harness, profile),
                trouble: unread.or(unasked).unwrap_or_default(),
            };
            v1::UsageRecord {
                id: format!("{harness}/{profile}"),
                harness: harness.to_owned(),
                profile: profile.to_owned(),
                content: Some(Content::Quota(quota)),
                ..Default::default()
            }
        };
        profiles.into_iter().map(record).collect()
    }

    /// A full window parks every queue of its account, whichever agent reported it.
    pub(super) async fn park_the_spent(&self) {
        let (usage, mut latest) = (&self.usage, HashMap::new());
        // The last window of a half-read backlog may be old news.
        let behind = self.files.as_ref().map(Files::behind).unwrap_or_default();
        for agent in usage.conversations.visible(&Principal::OWNER) {
            let owner = agent.read(|it| (it.agent.harness.clone(), it.agent.profile().to_owned()));
            if !agent.is_live() || behind.contains(&owner.0) {
                continue;
            }
            let windows = latest.entry(owner).or_insert_with_key(|(harness, profile)| {
                lock(&usage.book).latest(harness, profile)
            });
            if let Err(problem) = usage.conversations.heed(&agent, windows).await {
                tracing::warn!(conversation = %agent.id, "cannot park its queue: {problem}");
            }
        }
    }
}
