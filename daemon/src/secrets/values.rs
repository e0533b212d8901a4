//! Sets, reads and removes values.

use std::collections::{BTreeMap, BTreeSet};

use lumbridge_api::v1;
use lumbridge_api::v1::Finding;
use lumbridge_core::{Problem, ProblemKind, text};
use lumbridge_secrets::{MIN_MASKED_BYTES, Secret, names};

use super::Secrets;
use super::audit::event;
use super::grant::Holder;
use super::registry::{Change, Known};
use super::vault::Place;
use crate::clock;
use crate::sessions::CallerEnv;
use crate::store::Receipt;

const PROBE_PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);

const MAX_SECRETS: usize = 1000;

/// A warning names this many sessions.
const NAMED_SESSIONS: usize = 5;

impl Secrets {
    /// All of them, or the error for the first that is missing.
    pub(super) async fn values(
        &self,
        names: BTreeSet<String>,
        caller: &CallerEnv,
    ) -> Result<BTreeMap<String, Secret>, Problem> {
        let (mut values, mut own) = (BTreeMap::new(), Vec::new());
        for name in names {
            match self.known(&name).map(|known| known.store) {
                Some(Place::Lent) => _ = values.insert(name.clone(), self.borrowed(&name).await?),
                Some(place) if place == self.vault.chosen() => own.push(name),
                _ => return Err(self.missing(&name)),
            }
        }
        let stored = self.vault.read(own.clone(), caller).await?;
        if !own.is_empty() {
            self.lend_what_is_owed();
        }
        for (name, value) in own.into_iter().zip(stored) {
            values.insert(name.clone(), value.ok_or_else(|| self.missing(&name))?);
        }
        Ok(values)
    }

    pub(super) async fn value(&self, name: &str, caller: &CallerEnv) -> Result<Secret, Problem> {
        let mut values = self.values([name.to_owned()].into(), caller).await?;
        values.remove(name).ok_or_else(|| self.missing(name))
    }

    /// The store is written first. After a crash in between, the repeated request writes it again.
    pub(super) async fn set(
        self,
        request: v1::SetSecretRequest,
        value: Secret,
        receipt: Receipt,
    ) -> Result<v1::SecretChanged, Problem> {
        let (name, changing) = (&request.name, self.changing.lock().await);
        let old = self.known(name).filter(|known| known.store != Place::Lent);
        if old.is_none() && request.rotate {
            return Err(self.missing(name));
        } else if old.is_none() && self.state().known.len() >= MAX_SECRETS {
            let message = format!("a host can have at most {MAX_SECRETS} secrets");
            return Err(Problem::new(ProblemKind::Exhausted, message)
                .hint("remove some with `lumbridge secret rm`"));
        }
        self.store.require_space()?;
        let (store, masked) = (self.vault.chosen(), value.can_be_masked());
        self.vault.write(store, name, Some(value), &request.caller_env).await?;

        let version = old.as_ref().map_or(1, |old| old.version + 1);
        let mut response = v1::SecretChanged { version, warnings: Vec::new() };
        response.warnings.extend((!masked).then(|| {
            format!(
                "\"{name}\" is too short to mask, so it will show wherever it is printed: \
                 masking needs {MIN_MASKED_BYTES} bytes"
            )
        }));
        if let Some(old) = &old {
            response.warnings.extend(self.still_held(name, "the old value", |_| true));
            response.warnings.extend(
                (old.store != store)
                    .then(|| format!("its old value is still in the {}", old.store.name())),
            );
        }
        let (lender, changed_at) = (String::new(), clock::now());
        let known = Known { name: name.clone(), store, lender, version, masked, changed_at };
        let action = if old.is_some() { "rotated" } else { "set" };
        let note = event(name, action, format!("version {version}, in the {}", store.name()));
        self.commit(vec![Change::Put(known), Change::Note(note)], Some((&receipt, &response)))
            .await?;
        self.borrowed.send_modify(|borrowed| drop(borrowed.remove(name)));
        drop(changing);
        self.lend_what_is_owed();
        response.warnings.extend(self.tell_hosts(&self.grants(|it| it.secret == *name)).await);
        Ok(response)
    }

    /// A receipt holds no hash of the value, which could be guessed against. So a repeat is compared
    /// with the store, for as long as that has the first request's version.
    pub(super) async fn check_repeat(
        &self,
        request: &v1::SetSecretRequest,
        value: &Secret,
        version: u64,
    ) -> Result<(), Problem> {
        if self.known(&request.name).is_some_and(|known| known.version == version)
            && self.value(&request.name, &request.caller_env).await.is_ok_and(|it| it != *value)
        {
            let id = &request.request_id;
            let message = format!("request id {id:?} conflicts with an earlier, different request");
            return Err(Problem::new(ProblemKind::Conflict, message).hint("use a new request id"));
        }
        Ok(())
    }

    pub(super) async fn remove(
        self,
        request: v1::RemoveSecretRequest,
        receipt: Receipt,
    ) -> Result<v1::SecretChanged, Problem> {
        let (name, changing) = (&request.name, self.changing.lock().await);
        names::check_name(name)?;
        let known = self.known(name).ok_or_else(|| {
            Problem::not_found(format!("no secret is called \"{name}\""))
                .hint("`lumbridge secret ls` lists them")
        })?;
        let mut response = v1::SecretChanged::default();
        if known.store == Place::Lent {
            response.warnings.push("its lender sends it again unless it is revoked there".into());
        } else if let Err(problem) =
            self.vault.write(known.store, name, None, &request.caller_env).await
        {
            // A store that the user has left may be gone for good.
            if known.store == self.vault.chosen() {
                return Err(problem);
            }
            let store = known.store.name();
            response.warnings.push(format!("its value may still be in the {store}: {problem}"));
        }
        response.warnings.extend(self.still_held(name, "it", |_| true));
        let ended =
            self.grants(|it| it.secret == *name && !matches!(it.holder, Holder::Session(_)));
        let mut changes = self.revocations(&ended);
        changes.extend([Change::Forget(name.clone()), Change::Note(event(name, "removed", ""))]);
        self.commit(changes, Some((&receipt, &response))).await?;
        self.borrowed.send_modify(|borrowed| drop(borrowed.remove(name)));
        drop(changing);
        response.warnings.extend(self.tell_hosts(&ended).await);
        Ok(response)
    }

    /// Nothing can take a variable back from a process.
    pub(super) fn still_held(
        &self,
        name: &str,
        what: &str,
        counts: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let mut holders = self.sessions.holding(name);
        holders.retain(|session| counts(&session.id));
        let named: Vec<&str> = holders.iter().take(NAMED_SESSIONS).map(|it| &*it.id).collect();
        let more = if holders.len() > named.len() { ", …" } else { "" };
        let sessions = text::count(holders.len(), "running session");
        (!holders.is_empty()).then(|| {
            format!(
                "{what} stays in {sessions} until killed or restarted: {}{more}",
                named.join(", ")
            )
        })
    }

    /// For `doctor`. With no secret stored, nothing is asked of the keyring.
    pub async fn check(&self) -> Result<String, Problem> {
        let mut known: Vec<Known> = self.state().known.values().cloned().collect();
        let lent = known.extract_if(.., |known| known.store == Place::Lent).count();
        let names = known.into_iter().map(|known| known.name).collect();
        let count = self.values(names, &CallerEnv::new()).await?.len();
        let lent = if lent > 0 { format!(", and {lent} lent by other hosts") } else { "".into() };
        Ok(format!("{count} in the {}{lent}", self.vault.chosen().name()))
    }

    /// Whether a first secret would have a keyring to go to.
    pub async fn keyring_finding(&self) -> Option<Finding> {
        if !self.state().known.is_empty() || self.vault.chosen() != Place::Keyring {
            return None;
        }
        // No secret has a name with a space, so nothing is unlocked to read it.
        let caller = CallerEnv::new();
        let read = self.vault.read(vec!["no secret".into()], &caller);
        let outcome = tokio::time::timeout(PROBE_PATIENCE, read).await.ok()?;
        Some(Finding::optional("keyring", outcome.map(|_| "it answers".into())))
    }
}
