//! Sends each call to its host, and makes lists cover all hosts. It reads requests through the
//! API's descriptors, so that no capability needs code of its own for other hosts.
//! Knows nothing of how a call is carried out.

mod deletions;
mod drafts;
mod forward;
mod layer;
mod lists;
mod locate;
mod looks;
mod methods;
mod naming;
mod wire;

use std::sync::{Arc, Mutex};

use lru::LruCache;
use lumbridge_core::Problem;

use crate::deliveries::Deliveries;
use crate::hosts::Hosts;
use crate::mirror::{FarWaiting, Mirror};
use crate::store::Store;
use crate::tombstones::Tombstones;
use crate::waiting::Waiting;

/// The layer. Clones share everything.
#[derive(Clone)]
pub struct Router(Arc<Parts>);

pub struct Parts {
    store: Store,
    hosts: Hosts,
    mirror: Mirror,
    deliveries: Deliveries,
    tombstones: Tombstones,
    waiting: Waiting,
    /// The hosts of things that may since have left the mirror, by what they were called.
    located: Mutex<LruCache<String, String>>,
}

impl Router {
    /// What it has for the user goes into `waiting`.
    pub async fn start(
        store: Store,
        hosts: Hosts,
        mirror: Mirror,
        waiting: &Waiting,
    ) -> Result<Self, Problem> {
        let deliveries = Deliveries::start(store.clone(), hosts.clone()).await?;
        let tombstones =
            Tombstones::start(store.clone(), hosts.clone(), mirror.clone(), deliveries.clone())
                .await?;
        waiting.add_source(Arc::new(FarWaiting(mirror.clone())));
        waiting.add_source(Arc::new(deliveries.clone()));
        waiting.add_source(Arc::new(tombstones.clone()));
        let located = Mutex::new(LruCache::new(locate::REMEMBERED));
        let waiting = waiting.clone();
        Ok(Self(Arc::new(Parts { store, hosts, mirror, deliveries, tombstones, waiting, located })))
    }
}

impl std::ops::Deref for Router {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}
