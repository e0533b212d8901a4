//! Tells the sweep what the mirror knows, and carries out what it decides.

use std::sync::PoisonError;
use std::time::Duration;

use futures_util::StreamExt;
use lumbridge_api::{status, v1};
use lumbridge_core::{Problem, ProblemKind, RequestId};
use lumbridge_remote::sweep::{Effect, Event, Outcome};

use super::record::Fate;
use super::{Deletion, Tombstone, Tombstones};
use crate::clock;
use crate::hosts::Link;
use crate::store::NO_RECEIPT;

impl Tombstones {
    pub(super) fn step(&self, event: Event) {
        self.step_knowing(event, None);
    }

    /// `refusal` is why the host would not delete, if the event says that.
    fn step_knowing(&self, event: Event, refusal: Option<Problem>) {
        let now = self.started.elapsed().as_secs();
        let effects = self.sweep.lock().unwrap_or_else(PoisonError::into_inner).step(event, now);
        for effect in effects {
            let (Effect::Send { id, .. } | Effect::Stick(id) | Effect::Drop(id)) = &effect;
            let Some(tombstone) = self.all.borrow().get(id).cloned() else { continue };
            let (this, refusal) = (self.clone(), refusal.clone());
            tokio::spawn(async move {
                let changed = match effect {
                    Effect::Send { sending, .. } => return this.send(tombstone, sending).await,
                    Effect::Stick(_) => this.stick(tombstone, refusal).await,
                    Effect::Drop(id) => this.drop_one(&id).await,
                };
                if let Err(problem) = changed {
                    tracing::warn!("cannot change a tombstone: {problem}");
                }
            });
        }
    }

    pub(super) async fn keep_sweeping(self) {
        let (mut all, mut news, mut links) =
            (self.all.subscribe(), self.mirror.news(), self.hosts.links());
        let mut hosts = std::pin::pin!(self.hosts.watch().subscribe());
        loop {
            let tombstones: Vec<Tombstone> = all.borrow_and_update().values().cloned().collect();
            for tombstone in &tombstones {
                self.observe(tombstone).await;
            }
            let due = self.sweep.lock().unwrap_or_else(PoisonError::into_inner).due();
            let due_at = self.started + Duration::from_secs(due.unwrap_or_default());
            tokio::select! {
                _ = all.changed() => {}
                _ = links.changed() => {}
                _ = hosts.next() => {}
                _ = news.changed(), if !tombstones.is_empty() => {}
                () = tokio::time::sleep_until(due_at), if due.is_some() => self.step(Event::Due),
            }
        }
    }

    async fn observe(&self, tombstone: &Tombstone) {
        let Tombstone { id, host_id, .. } = tombstone;
        let Some(list) = self.mirror.list(tombstone.list()) else { return };
        let is_current = self.hosts.link(host_id).is_some_and(|it| list.revision(&it).is_some());
        let is_absent = is_current && !list.is_listed(host_id, id);
        let is_forgotten = self.hosts.find(host_id).is_err();
        if is_forgotten || (is_absent && matches!(tombstone.fate, Fate::Untracked)) {
            if let Err(problem) = self.drop_one(id).await {
                tracing::warn!("cannot remove a tombstone: {problem}");
            }
        } else if is_absent {
            self.step(Event::Absent(id.clone()));
        } else if is_current {
            self.step(Event::Reached(host_id.clone()));
        } else {
            self.step(Event::Away(host_id.clone()));
        }
    }

    async fn send(&self, tombstone: Tombstone, sending: u64) {
        let deleted = match self.hosts.link(&tombstone.host_id) {
            Some(link) if self.note_sent(&tombstone).await => self.delete(&link, &tombstone).await,
            Some(_) => return,
            None => Err(Problem::new(ProblemKind::Unreachable, "the link ended")),
        };
        let outcome = match deleted.as_ref().map_err(|problem| problem.kind) {
            Ok(()) | Err(ProblemKind::NotFound) => Outcome::Deleted,
            Err(ProblemKind::Unreachable) => {
                // The next link then counts as a reconnection, however soon it comes.
                self.step(Event::Away(tombstone.host_id.clone()));
                Outcome::Passing
            }
            Err(ProblemKind::Exhausted) => Outcome::Passing,
            Err(_) => Outcome::Refused,
        };
        self.step_knowing(Event::Answered { id: tombstone.id, sending, outcome }, deleted.err());
    }

    /// The user may have decided something else since the sweep chose it.
    fn is_still_pending(&self, chosen: &Tombstone) -> bool {
        self.all.borrow().get(&chosen.id).is_some_and(|now| {
            now.request_id == chosen.request_id && matches!(now.fate, Fate::Pending)
        })
    }

    /// Returns whether it is still to be sent.
    async fn note_sent(&self, chosen: &Tombstone) -> bool {
        let _changing = self.changing.lock().await;
        let is_pending = self.is_still_pending(chosen);
        if is_pending && !chosen.was_sent {
            let sent = Tombstone { was_sent: true, ..chosen.clone() };
            // A full disk here must not stop work on another host.
            if let Err(problem) = self.store.essential(|| self.store.put(&sent, NO_RECEIPT)).await {
                tracing::warn!("cannot note that a deletion was sent: {problem}");
            }
            self.all.send_modify(|all| _ = all.insert(sent.id.clone(), sent));
        }
        is_pending
    }

    async fn delete(&self, link: &Link, tombstone: &Tombstone) -> Result<(), Problem> {
        if let Some(first) = &tombstone.first_request_id
            && self.deliveries.took_effect(link, first).await?
        {
            return Ok(());
        }
        let (request_id, id) = (tombstone.request_id.clone(), tombstone.id.clone());
        let mut tasks = v1::tasks_client::TasksClient::new(link.channel.clone());
        let mut workspaces = v1::workspaces_client::WorkspacesClient::new(link.channel.clone());
        let deleted = match tombstone.deletion {
            Deletion::Task { discard, delete_branch, .. } => {
                let options =
                    v1::RemoveTaskRequest { discard, delete_branch, ..Default::default() };
                tasks.remove(v1::RemoveTaskRequest { request_id, task: id, ..options }).await
            }
            Deletion::Worktree { discard, delete_branch } => {
                let options =
                    v1::DeleteWorktreeRequest { discard, delete_branch, ..Default::default() };
                let request = v1::DeleteWorktreeRequest { request_id, workspace: id, ..options };
                workspaces.delete_worktree(request).await
            }
            Deletion::Workspace => {
                let request =
                    v1::DeleteWorkspaceRequest { request_id, workspace: id, ..Default::default() };
                workspaces.delete(request).await
            }
        };
        deleted.map(drop).map_err(status::to_problem)
    }

    async fn stick(&self, sent: Tombstone, refusal: Option<Problem>) -> Result<(), Problem> {
        let _changing = self.changing.lock().await;
        if !self.is_still_pending(&sent) {
            return Ok(());
        }
        let refusal = refusal
            .unwrap_or_else(|| Problem::refused("it was deleted, and has been restored since"));
        let (item, at) = (RequestId::generate().to_string(), clock::now_millis());
        self.save(Tombstone { fate: Fate::Stuck { refusal, item, at }, ..sent }, NO_RECEIPT).await
    }
}
