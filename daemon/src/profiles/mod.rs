//! Profiles: the accounts and API keys that agents run under. Each harness has its own, with its
//! name, which is the agent as it runs without Lumbridge. Knows nothing of conversations.

mod service;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::{Problem, text};
use lumbridge_harness::Manifest;
use lumbridge_harness::launch::Variables;
use serde::{Deserialize, Serialize};

use crate::harnesses::Harnesses;
use crate::sessions::CallerEnv;
use crate::store::{Store, Stored};
use crate::watch::Watch;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub name: String,
    pub harness: String,
    /// Absolute. Empty for the agent's usual one.
    pub folder: String,
    pub env: Variables,
    pub account: String,
    /// Of a harness's profiles, the one with the highest is preferred.
    preference: u64,
}

impl Stored for Profile {
    const TABLE: &'static str = "profiles";

    fn key(&self) -> &str {
        &self.name
    }
}

impl Profile {
    fn built_in(harness: &str) -> Self {
        Self { name: harness.to_owned(), harness: harness.to_owned(), ..Self::default() }
    }

    pub fn is_built_in(&self) -> bool {
        self.name == self.harness
    }

    /// What it sets, above the user's own variables.
    pub fn variables(&self, manifest: &Manifest) -> Variables {
        let moved = manifest.account.folder_variable.clone().filter(|_| !self.folder.is_empty());
        self.env.clone().into_iter().chain(moved.map(|name| (name, self.folder.clone()))).collect()
    }

    /// Makes an agent's variables this profile's. A key that the user happens to have exported
    /// would log the agent in to another account.
    pub fn apply(&self, manifest: &Manifest, env: &mut Variables) {
        env.retain(|name, _| self.is_built_in() || !manifest.account.is_key(name));
        env.extend(self.variables(manifest));
    }
}

/// Clones share everything.
#[derive(Clone)]
pub struct Profiles {
    store: Store,
    pub harnesses: Harnesses,
    /// By name. A harness's own is here only once it has been changed.
    stored: Arc<Mutex<BTreeMap<String, Profile>>>,
    changing: Arc<tokio::sync::Mutex<()>>,
    list: Watch<v1::Profile>,
}

impl Profiles {
    pub async fn load(store: Store, harnesses: Harnesses) -> Result<Self, Problem> {
        let stored = store.load::<Profile>().await?.into_iter().map(|it| (it.name.clone(), it));
        let stored = Arc::new(Mutex::new(stored.collect()));
        let profiles =
            Self { store, harnesses, stored, changing: Arc::default(), list: Watch::default() };
        let publisher = profiles.clone();
        tokio::spawn(async move { publisher.all().await });
        Ok(profiles)
    }

    fn stored(&self) -> MutexGuard<'_, BTreeMap<String, Profile>> {
        self.stored.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn watch(&self) -> &Watch<v1::Profile> {
        &self.list
    }

    /// With the harnesses' own first. It reads the manifests, and so also brings the list up to date.
    pub async fn all(&self) -> Vec<Profile> {
        let manifests = self.harnesses.all().await;
        let mut added = self.stored().clone();
        let own = |manifest: &Arc<Manifest>| {
            added.remove(&manifest.name).unwrap_or_else(|| Profile::built_in(&manifest.name))
        };
        let mut all: Vec<Profile> = manifests.iter().map(own).collect();
        all.extend(added.into_values());
        self.list.replace(|| {
            all.iter().map(|it| self.describe(it)).map(|it| (it.id.clone(), it)).collect()
        });
        all
    }

    fn describe(&self, profile: &Profile) -> v1::Profile {
        let (host_id, it) = (self.store.host_id().to_string(), profile.clone());
        v1::Profile {
            id: format!("{host_id}/{}", it.name),
            host_id,
            host: LOCAL_HOST.to_owned(),
            preferred: self.preferred(&it.harness) == it.name,
            built_in: it.is_built_in(),
            name: it.name,
            harness: it.harness,
            folder: it.folder,
            env: it.env,
            account: it.account,
        }
    }

    pub async fn get(&self, name: &str) -> Result<Profile, Problem> {
        self.all().await.into_iter().find(|profile| profile.name == name).ok_or_else(|| {
            Problem::not_found(format!("no profile is called \"{}\"", text::one_line(name)))
                .hint("`lumbridge profile ls` lists them, and `lumbridge profile add` adds one")
        })
    }

    /// The name of the one that the harness's agents start with.
    pub fn preferred(&self, harness: &str) -> String {
        let stored = self.stored();
        let chosen = stored.values().filter(|it| it.harness == harness && it.preference > 0);
        chosen.max_by_key(|it| it.preference).map_or(harness, |it| &it.name).to_owned()
    }

    pub fn folders(&self) -> Vec<std::path::PathBuf> {
        let stored = self.stored();
        stored.values().filter(|it| !it.folder.is_empty()).map(|it| (&it.folder).into()).collect()
    }

    /// What the user has called its account. Empty if nothing.
    pub fn account_of(&self, name: &str) -> String {
        self.stored().get(name).map(|profile| profile.account.clone()).unwrap_or_default()
    }

    /// The profile for a launch, with its harness's manifest and the folder that the agent will use.
    pub async fn for_launch(
        &self,
        harness: &str,
        name: &str,
        caller: &CallerEnv,
    ) -> Result<(Profile, Arc<Manifest>, Option<String>), Problem> {
        let manifest = self.harnesses.get(harness).await?;
        let profile =
            if name == harness { Profile::built_in(name) } else { self.get(name).await? };
        if profile.harness != harness {
            let message = format!("profile \"{name}\" is for {}, not {harness}", profile.harness);
            return Err(Problem::invalid(message).hint("`lumbridge profile ls` lists the others"));
        }
        let mut user = self.harnesses.user_variables(caller).await;
        user.extend(profile.variables(&manifest));
        let folder = manifest.account.folder(&user);
        Ok((profile, manifest, folder))
    }
}
