//! Merges the sources into one list, keeps it current, and knows what clients have in view.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::StreamExt;
use lumbridge_api::v1::{self, WaitingKind};
use lumbridge_conversation::AgentState;
use lumbridge_core::Problem;
use lumbridge_core::access::Principal;
use tokio::sync::watch;

use super::announce::Announcer;
use super::{Source, items};
use crate::conversations::{Conversations, Record};
use crate::store::{Store, problem};
use crate::watch::Watch;

/// As long as a request's receipt is kept.
const REMEMBERED_SECONDS: i64 = 30 * 24 * 60 * 60;

#[derive(Default)]
pub(super) struct Attention {
    /// Each open Look stream's number and report.
    pub views: Vec<(u64, v1::InView)>,
    pub looks: u64,
    pub latest: v1::InView,
    /// Failed scripts stay among their workspace's notices, so these are left out.
    pub dismissed: HashSet<String>,
    pub sources: Vec<Arc<dyn Source>>,
}

/// Clones share everything.
#[derive(Clone)]
pub struct Waiting {
    pub(super) store: Store,
    pub(super) conversations: Conversations,
    workspaces: Watch<v1::Workspace>,
    pub(super) attention: Arc<watch::Sender<Attention>>,
    pub(super) published: Arc<watch::Sender<v1::WaitingList>>,
}

impl Waiting {
    pub async fn start(
        store: Store,
        conversations: Conversations,
        workspaces: Watch<v1::Workspace>,
    ) -> Result<Self, Problem> {
        let forget = sqlx::query("DELETE FROM waiting_items WHERE closed_at < unixepoch() - ?");
        // On a full disk they are forgotten another day.
        let _ = forget.bind(REMEMBERED_SECONDS).execute(store.pool()).await;
        let dismissed = sqlx::query_scalar("SELECT id FROM waiting_items WHERE outcome = ?");
        let dismissed = dismissed.bind(super::answer::SCRIPT_DISMISSED).fetch_all(store.pool());
        let dismissed = dismissed.await.map_err(problem)?.into_iter().collect();
        let attention =
            Arc::new(watch::Sender::new(Attention { dismissed, ..Attention::default() }));
        let waiting =
            Self { store, conversations, workspaces, attention, published: Arc::default() };
        waiting.published.send_replace(waiting.list());
        tokio::spawn(waiting.clone().keep_current());
        Ok(waiting)
    }

    /// Adds the items of another capability.
    pub fn add_source(&self, source: Arc<dyn Source>) {
        let (mut changes, attention) = (source.changes(), self.attention.clone());
        attention.send_modify(|it| it.sources.push(source));
        tokio::spawn(async move {
            while changes.next().await.is_some() {
                attention.send_modify(|_| {});
            }
        });
    }

    pub(super) fn sources(&self) -> Vec<Arc<dyn Source>> {
        self.attention.borrow().sources.clone()
    }

    fn is_in_focus(&self, item: &v1::WaitingItem) -> bool {
        self.attention.borrow().views.iter().any(|(_, view)| {
            let shown = &view.conversation_id;
            view.focused
                && !shown.is_empty()
                && [&item.conversation_id, &item.session_id].contains(&shown)
        })
    }

    /// With finished turns that are in focus, and so about to be marked as seen.
    fn gather(&self) -> v1::WaitingList {
        let tasks = self.conversations.tasks().items();
        let agents = self.conversations.visible(&Principal::OWNER);
        let host_id = self.store.host_id().as_str();
        let mut items: Vec<_> =
            agents.iter().flat_map(|agent| items::of_agent(agent, &tasks, host_id)).collect();
        items.extend(self.workspaces.items().iter().flat_map(|it| items::of_workspace(it, &tasks)));
        items.retain(|item| !self.attention.borrow().dismissed.contains(&item.id));
        let sources = self.sources();
        items.extend(sources.iter().flat_map(|source| source.items()));
        let urgency = |item: &v1::WaitingItem| match item.kind() {
            WaitingKind::Approval | WaitingKind::Question => 0,
            WaitingKind::OutcomeUnknown | WaitingKind::PayloadUnavailable => 1,
            _ => 2,
        };
        items.sort_by_key(|item| (urgency(item), item.at));

        let damaged = self.conversations.unreadable().into_iter().map(|(id, name)| {
            format!(
                "The record of agent \"{name}\" is damaged; `lumbridge agent rm {id}` forgets it."
            )
        });
        let is_silent =
            |it: &Record| it.conversation.live && it.conversation.state == AgentState::Unknown;
        let silent = (agents.iter().filter(|agent| agent.read(is_silent)))
            .map(|agent| format!("The state of {} is unknown, so it may need you.", agent.label()));
        let others = sources.iter().flat_map(|source| source.unreadable());
        v1::WaitingList { items, unreadable: damaged.chain(silent).chain(others).collect() }
    }

    fn is_seen(&self, item: &v1::WaitingItem) -> bool {
        item.kind() == WaitingKind::Finished && self.is_in_focus(item)
    }

    pub(super) fn list(&self) -> v1::WaitingList {
        let mut list = self.gather();
        list.items.retain(|item| !self.is_seen(item));
        list
    }

    /// The host's id of each item whose own id starts so.
    pub fn hosts_of(&self, prefix: &str) -> Vec<String> {
        let items = self.list().items.into_iter();
        items.filter(|item| item.id.starts_with(prefix)).map(|item| item.host_id).collect()
    }

    async fn keep_current(self) {
        let mut announcer = Announcer::start(self.store.clone(), self.conversations.clone());
        let mut attention = self.attention.subscribe();
        let changes = futures_util::stream::select(
            self.conversations.watch().subscribe().map(drop),
            futures_util::stream::select(
                self.conversations.tasks().subscribe().map(drop),
                self.workspaces.subscribe().map(drop),
            ),
        );
        // A burst of changes is one pass.
        let mut changes = std::pin::pin!(changes.ready_chunks(1024));
        loop {
            tokio::select! {
                _ = changes.next() => {}
                _ = attention.changed() => {}
            }
            let mut list = self.gather();
            let seen: Vec<_> = list.items.extract_if(.., |item| self.is_seen(item)).collect();
            announcer.offer(&list.items, |item| self.is_in_focus(item));
            self.published
                .send_if_modified(|published| std::mem::replace(published, list) != *published);
            // Another host marks its own, since a client's report reaches it too.
            for item in seen.into_iter().filter(|item| item.host == lumbridge_api::LOCAL_HOST) {
                if let Err(problem) = self.mark_seen(&item).await {
                    tracing::warn!("cannot note that a turn was seen: {problem}");
                }
            }
        }
    }

    async fn mark_seen(&self, item: &v1::WaitingItem) -> Result<(), Problem> {
        let agent = self.conversations.find(&Principal::OWNER, &item.conversation_id)?;
        let mut edit = self.conversations.edit(&agent).await?;
        edit.apply(|conversation, effects| {
            conversation.mark_seen(&item.id, "it was seen", effects)
        });
        edit.commit().await
    }
}
