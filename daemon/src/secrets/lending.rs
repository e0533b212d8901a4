//! Tells each host all that it is granted: on every new link, and after every change.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::join_all;
use lumbridge_api::{status, v1};
use lumbridge_core::{Problem, ProblemKind};

use super::Secrets;
use super::audit::event;
use super::grant::{Grant, Holder};
use super::registry::Change;
use crate::hosts::Link;
use crate::sessions::CallerEnv;
use crate::store::NO_RECEIPT;

const PATIENCE: Duration = Duration::from_secs(10);

impl Secrets {
    pub(super) async fn lend_on_each_link(self) {
        let (mut links, mut told) = (self.hosts.links(), HashSet::new());
        loop {
            let live = links.borrow_and_update().clone();
            let identity = |link: &Link| (link.host_id.clone(), link.generation);
            for link in live.iter().filter(|link| !told.contains(&identity(link))).cloned() {
                let secrets = self.clone();
                tokio::spawn(async move {
                    if let Err(problem) = secrets.lend(&link).await {
                        tracing::warn!("host {} lacks its secrets: {problem}", link.name);
                    }
                });
            }
            told = live.iter().map(identity).collect();
            tokio::select! {
                changed = links.changed() => if changed.is_err() { return },
                () = self.lend_again.notified() => told.clear(),
            }
        }
    }

    /// Called when the store has just worked, since it may have been locked when a link came up.
    pub(super) fn lend_what_is_owed(&self) {
        if self.owes.swap(false, Ordering::Relaxed) {
            self.lend_again.notify_one();
        }
    }

    /// Brings the hosts among these grants' holders up to date. Returns what is left undone.
    pub(super) async fn tell_hosts(&self, grants: &[Grant]) -> Vec<String> {
        let hosts = grants.iter().filter(|grant| matches!(grant.holder, Holder::Host(_)));
        join_all(hosts.map(|grant| self.tell_host(grant))).await.into_iter().flatten().collect()
    }

    /// Takes back all that a host was lent. One that is away keeps it until its runtime ends.
    pub(super) async fn withdraw(self, host_id: String) {
        let holder = Holder::Host(host_id);
        let ended = self.grants(|grant| grant.holder == holder);
        let Some(any) = ended.first() else { return };
        let undone = match self.commit(self.revocations(&ended), NO_RECEIPT).await {
            Ok(()) => self.tell_host(any).await,
            Err(problem) => Some(problem.message),
        };
        if let Some(undone) = undone {
            tracing::warn!("a host that is forgotten keeps its secrets: {undone}");
        }
    }

    async fn tell_host(&self, grant: &Grant) -> Option<String> {
        let host = self.describe(grant);
        let Some(link) = self.hosts.link(grant.holder.id()) else {
            return Some(format!(
                "{host} is away, and keeps what it has until it is next connected"
            ));
        };
        match self.lend(&link).await {
            Ok(shadowed) => (shadowed.contains(&grant.secret))
                .then(|| format!("{host} uses a secret of its own with that name")),
            Err(problem) => Some(format!("{host} has not been told yet: {problem}")),
        }
    }

    /// Returns the names that the host has secrets of its own for.
    async fn lend(&self, link: &Link) -> Result<Vec<String>, Problem> {
        let turn = self.state().lending.entry(link.host_id.clone()).or_default().clone();
        let _turn = turn.lock().await;
        let lent = self.try_lending(link).await;
        self.owes.fetch_or(lent.is_err(), Ordering::Relaxed);
        lent
    }

    async fn try_lending(&self, link: &Link) -> Result<Vec<String>, Problem> {
        let holder = Holder::Host(link.host_id.clone());
        let grants = self.grants(|grant| grant.holder == holder);
        let mut secrets: Vec<v1::LentSecret> = (grants.iter())
            .filter_map(|grant| self.known(&grant.secret))
            .map(|known| v1::LentSecret { name: known.name, version: known.version, value: None })
            .collect();
        // The names go by themselves first: what was revoked must not wait for a locked keyring, and
        // a launch there can wait for a value that it knows to be on its way.
        match self.send(link, secrets.clone()).await {
            Err(problem) if problem.kind == ProblemKind::Incompatible && secrets.is_empty() => {}
            sent => drop(sent?),
        }
        if secrets.is_empty() {
            return Ok(Vec::new());
        }
        let names = secrets.iter().map(|secret| secret.name.clone()).collect();
        let values = self.vault.read(names, &CallerEnv::new()).await?;
        for (secret, value) in secrets.iter_mut().zip(values) {
            secret.value = value.map(|it| v1::SecretValue { text: it.expose().to_owned().into() });
        }
        let grants = self.grants(|grant| grant.holder == holder);
        secrets.retain(|secret| grants.iter().any(|grant| grant.secret == secret.name));
        let v1::LendSecretsResponse { taken, shadowed } = self.send(link, secrets).await?;
        let taken = grants.iter().filter(|grant| taken.contains(&grant.secret));
        let note = |grant: &Grant| {
            Change::Note(event(&grant.secret, "lent", format!("to {}", self.describe(grant))))
        };
        let notes = taken.map(note).collect();
        self.commit(notes, NO_RECEIPT).await.map(|()| shadowed)
    }

    async fn send(
        &self,
        link: &Link,
        secrets: Vec<v1::LentSecret>,
    ) -> Result<v1::LendSecretsResponse, Problem> {
        let mut far = v1::secrets_client::SecretsClient::new(link.channel.clone());
        let lender_id = self.store.host_id().to_string();
        let sent = far.lend(v1::LendSecretsRequest { lender_id, secrets });
        let sent = tokio::time::timeout(PATIENCE, sent).await;
        let sent = sent.map_err(|_| Problem::refused("it has not answered for 10 s"))?;
        sent.map(tonic::Response::into_inner).map_err(status::to_problem)
    }
}
