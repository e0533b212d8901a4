//! The names and grants, in memory and in the database, and the one way that they change.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_core::{MissingSecret, Problem};
use lumbridge_home::Home;
use lumbridge_secrets::Secret;
use sqlx::SqliteConnection;
use tokio::sync::{Notify, watch};

use super::audit;
use super::grant::{Grant, Holder};
use super::vault::{Place, Vault};
use crate::hosts::Hosts;
use crate::profiles::Profiles;
use crate::projects::Projects;
use crate::sessions::Sessions;
use crate::settings::Settings;
use crate::store::{NO_RECEIPT, Receipt, Store, problem};
use crate::watch::Watch;
use crate::workspaces::Workspaces;

/// What is known of a secret without its value.
#[derive(Clone, Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct Known {
    pub name: String,
    pub store: Place,
    pub lender: String,
    pub version: u64,
    pub masked: bool,
    pub changed_at: i64,
}

#[derive(Default)]
pub struct State {
    pub known: BTreeMap<String, Known>,
    pub grants: Vec<Grant>,
    /// By session: how many of its refused requests for a git credential were recorded.
    pub refusals: HashMap<String, u32>,
    /// By host: held while it is told what it has, so that an older list cannot follow a newer.
    pub lending: HashMap<String, Arc<tokio::sync::Mutex<()>>>,
}

pub enum Change {
    Put(Known),
    Forget(String),
    Grant(Grant),
    Revoke(String),
    Note(v1::SecretEvent),
}

pub struct Shared {
    pub(super) store: Store,
    pub(super) vault: Vault,
    pub(super) sessions: Sessions,
    pub(super) workspaces: Workspaces,
    pub(super) projects: Projects,
    pub(super) hosts: Hosts,
    pub(super) profiles: OnceLock<Profiles>,
    /// What other hosts have lent this one. It is never written anywhere.
    pub(super) borrowed: watch::Sender<HashMap<String, Secret>>,
    /// Held by whatever changes a value. Launches and revocations never wait for it, since a keyring
    /// may keep it for as long as its dialog is open.
    pub(super) changing: tokio::sync::Mutex<()>,
    /// Some host lacks what it was granted.
    pub(super) owes: AtomicBool,
    pub(super) lend_again: Notify,
    pub(super) list: Watch<v1::Secret>,
    state: Mutex<State>,
}

/// Clones share everything.
#[derive(Clone)]
pub struct Secrets(Arc<Shared>);

impl std::ops::Deref for Secrets {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Secrets {
    /// No session starts until this has run.
    pub async fn start(
        (home, store, settings): (Home, Store, Settings),
        sessions: Sessions,
        (workspaces, projects): (Workspaces, Projects),
        hosts: Hosts,
    ) -> Result<Self, Problem> {
        let known: Vec<Known> = sqlx::query_as("SELECT * FROM secrets")
            .fetch_all(store.pool())
            .await
            .map_err(problem)?;
        let known = known.into_iter().map(|known| (known.name.clone(), known)).collect();
        let state = State { known, grants: store.load().await?, ..State::default() };
        let secrets = Self(Arc::new(Shared {
            vault: Vault {
                home,
                host_id: store.host_id().to_string(),
                settings,
                sessions: sessions.clone(),
                file: Arc::default(),
                keyring_turn: Default::default(),
            },
            store,
            sessions,
            workspaces,
            projects,
            hosts,
            profiles: OnceLock::new(),
            borrowed: watch::Sender::default(),
            changing: Default::default(),
            owes: AtomicBool::default(),
            lend_again: Notify::new(),
            list: Watch::default(),
            state: Mutex::new(state),
        }));
        secrets.sweep(|id| !secrets.sessions.exists(id)).await;
        secrets.sessions.know_giver(Arc::new(secrets.clone()));
        tokio::spawn(secrets.clone().follow_holders());
        tokio::spawn(secrets.clone().lend_on_each_link());
        let lender = secrets.clone();
        secrets.hosts.before_forgetting(Box::new(move |id| Box::pin(lender.clone().withdraw(id))));
        Ok(secrets)
    }

    /// A profile that is removed takes its grants along, or a later one of its name would have them.
    /// A harness's own stays, since it is also missing while its manifest is being edited.
    pub fn know_profiles(&self, profiles: Profiles) {
        let (secrets, changes) = (self.clone(), profiles.watch().subscribe());
        let _ = self.profiles.set(profiles);
        tokio::spawn(async move {
            let (mut changes, mut added) = (std::pin::pin!(changes), HashMap::new());
            while let Some(changes) = changes.next().await {
                let own = changes.changed.into_iter().filter(|profile| !profile.built_in);
                added.extend(own.map(|profile| (profile.id, Holder::Profile(profile.name))));
                for gone in changes.removed_ids.iter().filter_map(|id| added.remove(id)) {
                    secrets.drop_grants(secrets.grants(|grant| grant.holder == gone)).await;
                }
            }
        });
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn known(&self, name: &str) -> Option<Known> {
        self.state().known.get(name).cloned()
    }

    pub(super) fn grants(&self, wanted: impl Fn(&Grant) -> bool) -> Vec<Grant> {
        let all = self.state().grants.clone();
        all.into_iter().filter(wanted).collect()
    }

    /// The one shape of this error, wherever it comes from.
    pub(super) fn missing(&self, name: &str) -> Problem {
        let hint = match self.known(name).map(|known| known.store) {
            Some(Place::Lent) => {
                format!(
                    "`lumbridge secret grant {name} --host H`, where it is kept, lends it again"
                )
            }
            Some(place) if place != self.vault.chosen() => format!(
                "it is in the {}: set secrets.backend back, or `lumbridge secret set {name}` again",
                place.name()
            ),
            None if !self.grants(|grant| grant.secret == name).is_empty() => format!(
                "`lumbridge secret set {name}` stores it again, and another host needs it granted; \
                 `lumbridge secret revoke {name} --all` lets its sessions go without"
            ),
            _ => format!(
                "`lumbridge secret set {name}` stores it; another host also needs \
                 `lumbridge secret grant {name} --host H`"
            ),
        };
        let missing =
            MissingSecret { name: name.to_owned(), host_id: self.store.host_id().to_string() };
        let problem = Problem::not_found(format!("the secret \"{name}\" is missing")).hint(hint);
        Problem { missing: Some(Box::new(missing)), ..problem }
    }

    /// Nothing if it no longer exists, or is a session that has yet to start.
    fn holder_name(&self, holder: &Holder) -> Option<String> {
        match holder {
            Holder::Session(id) => self.sessions.name_of(id),
            Holder::Profile(name) => Some(name.clone()),
            Holder::Script { project, .. } | Holder::Git { project, .. } => {
                self.projects.name_of(project)
            }
            Holder::Host(id) => self.hosts.find(id).ok().map(|host| host.name),
        }
    }

    pub(super) fn describe(&self, grant: &Grant) -> String {
        let id = grant.holder.id();
        let name = self.holder_name(&grant.holder).map_or(id.into(), |name| format!("\"{name}\""));
        let variable = &grant.variable;
        match &grant.holder {
            Holder::Session(_) => format!("session {name} as {variable}"),
            Holder::Profile(_) => format!("profile {name} as {variable}"),
            Holder::Script { script, .. } => format!("the {script} script of {name} as {variable}"),
            Holder::Git { authority, .. } => format!("git in {name} for {authority}"),
            Holder::Host(_) => format!("host {name}"),
        }
    }

    pub(super) fn publish(&self) {
        self.list.replace(|| {
            let grants = self.grants(|grant| self.holder_name(&grant.holder).is_some());
            let known: Vec<Known> = self.state().known.values().cloned().collect();
            let grant = |grant: &Grant| v1::SecretGrant {
                id: grant.id.clone(),
                kind: grant.holder.kind().into(),
                holder: grant.holder.id().to_owned(),
                variable: grant.variable.clone(),
                description: self.describe(grant),
            };
            let secret = |Known { name, store, version, masked, changed_at, .. }| {
                let grants = grants.iter().filter(|it| it.secret == name).map(grant).collect();
                let store = store.name().to_owned();
                (name.clone(), v1::Secret { name, store, version, changed_at, masked, grants })
            };
            known.into_iter().map(secret).collect()
        });
    }

    /// Stores the changes together, and only then shows them.
    pub(super) async fn commit(
        &self,
        changes: Vec<Change>,
        receipt: Option<(&Receipt, &impl prost::Message)>,
    ) -> Result<(), Problem> {
        let write = || async {
            let mut transaction = self.store.pool().begin().await.map_err(problem)?;
            for change in &changes {
                change.write(&mut transaction).await?;
            }
            if let Some((receipt, response)) = receipt {
                receipt.record(&mut transaction, response).await?;
            }
            transaction.commit().await.map_err(problem)
        };
        if changes.iter().any(|change| matches!(change, Change::Revoke(_) | Change::Forget(_))) {
            self.store.essential(write).await?;
        } else if !changes.is_empty() || receipt.is_some() {
            write().await?;
        }
        changes.into_iter().for_each(|change| change.apply(&mut self.state()));
        self.publish();
        Ok(())
    }

    /// Grants end with their holders, and show their holders' present names.
    async fn follow_holders(self) {
        let mut sessions = std::pin::pin!(self.sessions.watch().subscribe());
        let mut projects = std::pin::pin!(self.projects.watch().subscribe());
        let mut hosts = std::pin::pin!(self.hosts.watch().subscribe());
        loop {
            let removed = tokio::select! {
                Some(changes) = sessions.next() => changes.removed_ids,
                _ = projects.next() => Vec::new(),
                _ = hosts.next() => Vec::new(),
            };
            self.state().refusals.retain(|id, _| !removed.contains(id));
            if !self.state().grants.is_empty() {
                self.sweep(|id| removed.iter().any(|gone| gone == id)).await;
            }
        }
    }

    /// A session is granted its secrets before it exists, so `is_gone` must say which never will.
    async fn sweep(&self, is_gone: impl Fn(&str) -> bool) {
        let over = self.grants(|grant| match &grant.holder {
            Holder::Session(id) => is_gone(id),
            holder => self.holder_name(holder).is_none(),
        });
        self.drop_grants(over).await;
    }

    async fn drop_grants(&self, over: Vec<Grant>) {
        let changes = over.into_iter().map(|grant| Change::Revoke(grant.id)).collect();
        if let Err(problem) = self.commit(changes, NO_RECEIPT).await {
            tracing::warn!("cannot forget the grants of what was removed: {problem}");
        }
    }
}

impl Change {
    async fn write(&self, transaction: &mut SqliteConnection) -> Result<(), Problem> {
        let query = match self {
            Self::Put(known) => {
                sqlx::query("INSERT OR REPLACE INTO secrets VALUES (?, ?, ?, ?, ?, ?)")
                    .bind(&known.name)
                    .bind(known.store)
                    .bind(&known.lender)
                    .bind(known.version as i64)
                    .bind(known.masked)
                    .bind(known.changed_at)
            }
            Self::Forget(name) => sqlx::query("DELETE FROM secrets WHERE name = ?").bind(name),
            Self::Grant(grant) => sqlx::query("INSERT OR REPLACE INTO secret_grants VALUES (?, ?)")
                .bind(&grant.id)
                .bind(serde_json::to_string(grant).map_err(Problem::internal)?),
            Self::Revoke(id) => sqlx::query("DELETE FROM secret_grants WHERE id = ?").bind(id),
            Self::Note(event) => return audit::append(transaction, event).await,
        };
        query.execute(transaction).await.map(drop).map_err(problem)
    }

    fn apply(self, state: &mut State) {
        match self {
            Self::Put(known) => _ = state.known.insert(known.name.clone(), known),
            Self::Forget(name) => _ = state.known.remove(&name),
            Self::Grant(grant) => {
                state.grants.retain(|other| other.id != grant.id);
                state.grants.push(grant);
            }
            Self::Revoke(id) => state.grants.retain(|grant| grant.id != id),
            Self::Note(_) => {}
        }
    }
}
