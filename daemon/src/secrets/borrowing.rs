//! What other hosts have lent this one. Names are stored, and values are only in memory.

use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_secrets::{Secret, names};

use super::Secrets;
use super::audit::event;
use super::grant::MAX_GRANTS;
use super::granting::too_many;
use super::registry::{Change, Known};
use super::vault::Place;
use crate::clock;
use crate::store::NO_RECEIPT;

/// A launch can come over a new link ahead of the values.
const LENDER_PATIENCE: Duration = Duration::from_secs(8);

impl Secrets {
    pub(super) async fn borrowed(&self, name: &str) -> Result<Secret, Problem> {
        let mut borrowed = self.borrowed.subscribe();
        let is_settled = |values: &std::collections::HashMap<String, Secret>| {
            values.contains_key(name) || self.known(name).is_none()
        };
        drop(tokio::time::timeout(LENDER_PATIENCE, borrowed.wait_for(is_settled)).await);
        let value = self.borrowed.borrow().get(name).cloned();
        value.ok_or_else(|| self.missing(name))
    }

    pub(super) async fn borrow(
        self,
        request: v1::LendSecretsRequest,
    ) -> Result<v1::LendSecretsResponse, Problem> {
        let v1::LendSecretsRequest { lender_id: lender, secrets } = request;
        if secrets.len() > MAX_GRANTS {
            return Err(too_many());
        }
        let _changing = self.changing.lock().await;
        let mut dropped: Vec<String> = (self.state().known.values())
            .filter(|known| known.store == Place::Lent && known.lender == lender)
            .filter(|known| secrets.iter().all(|secret| secret.name != known.name))
            .map(|known| known.name.clone())
            .collect();
        let returned = |name: &String| {
            let note = event(name, "returned", format!("to host {lender}"));
            [Change::Forget(name.clone()), Change::Note(note)]
        };
        let mut changes: Vec<Change> = dropped.iter().flat_map(returned).collect();
        let (mut response, mut taken) = (v1::LendSecretsResponse::default(), Vec::new());
        for v1::LentSecret { name, version, value } in secrets {
            names::check_name(&name)?;
            let value = value.map(|value| Secret::parse(&value.text)).transpose()?;
            let old = self.known(&name);
            if old.as_ref().is_some_and(|old| old.store != Place::Lent) {
                response.shadowed.push(name);
                continue;
            }
            let same = old.filter(|old| old.version == version && old.lender == lender);
            let known = Known {
                name: name.clone(),
                store: Place::Lent,
                lender: lender.clone(),
                version,
                masked: (value.as_ref().map(Secret::can_be_masked))
                    .unwrap_or(same.as_ref().is_none_or(|same| same.masked)),
                changed_at: same.as_ref().map_or_else(clock::now, |same| same.changed_at),
            };
            changes.extend((same.as_ref() != Some(&known)).then_some(Change::Put(known)));
            match value {
                Some(value) if self.borrowed.borrow().get(&name) != Some(&value) => {
                    let detail = format!("version {version}, from host {lender}");
                    changes.push(Change::Note(event(&name, "borrowed", detail)));
                    response.taken.push(name.clone());
                    taken.push((name, value));
                }
                None if same.is_none() => dropped.push(name),
                _ => {}
            }
        }
        // What is withdrawn goes even if that cannot be stored.
        let stored = self.commit(changes, NO_RECEIPT).await;
        self.borrowed.send_modify(|values| {
            values.retain(|name, _| !dropped.contains(name));
            values.extend(taken.into_iter().filter(|_| stored.is_ok()));
        });
        stored.map(|()| response)
    }
}
