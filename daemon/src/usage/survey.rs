//! Which agents this host has, and where each of their accounts keeps its transcripts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lumbridge_harness::launch::Variables;
use lumbridge_harness::{BUILT_IN, Manifest, TranscriptFormat};
use lumbridge_usage::{Amount, Format, Millis, Observation, Provenance};

use crate::harnesses::find_program;
use crate::profiles::{Profile, Profiles};
use crate::rpc::blocking;
use crate::sessions::CallerEnv;

/// Whose an observation is.
#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    pub harness: String,
    pub profile: String,
    pub provider: String,
}

impl Owner {
    /// The collector gives it its era.
    pub fn observes(&self, amount: Amount, provenance: Provenance, at: Millis) -> Observation {
        let Self { harness, profile, provider } = self.clone();
        let (model, thread) = Default::default();
        Observation {
            at,
            profile,
            provider,
            harness,
            model,
            thread,
            amount,
            provenance,
            era: 0,
            rolled: None,
        }
    }
}

/// A folder of transcripts. They are the owner's unless a conversation says otherwise.
#[derive(Clone, Debug, PartialEq)]
pub struct Root {
    pub format: Format,
    pub owner: Owner,
}

#[derive(Clone, Default)]
pub struct Survey {
    pub manifests: BTreeMap<String, Arc<Manifest>>,
    /// The profiles that are listed even with nothing to show, by harness and name.
    pub listed: BTreeSet<(String, String)>,
    pub roots: BTreeMap<PathBuf, Root>,
}

/// A profile whose agent can be asked for its rate limits.
pub struct Probe {
    pub owner: Owner,
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub env: Variables,
}

impl Survey {
    pub async fn manifests(profiles: &Profiles) -> BTreeMap<String, Arc<Manifest>> {
        profiles.harnesses.all().await.into_iter().map(|it| (it.name.clone(), it)).collect()
    }

    pub async fn take(profiles: &Profiles, caller: &CallerEnv) -> (Self, Vec<Probe>) {
        let (mut all, manifests) = (profiles.all().await, Self::manifests(profiles).await);
        let user = profiles.harnesses.user_variables(caller).await;
        // A folder that several share is taken to be the first one's.
        all.sort_by_key(|profile| BUILT_IN.iter().all(|(name, _)| *name != profile.name));
        let surveyed = blocking(move || {
            let mut survey = Self { manifests, ..Self::default() };
            let probes =
                all.iter().filter_map(|profile| survey.add(profile, user.clone())).collect();
            (survey, probes)
        });
        surveyed.await.unwrap_or_default()
    }

    fn add(&mut self, profile: &Profile, mut user: Variables) -> Option<Probe> {
        let manifest = self.manifests.get(&profile.harness)?.clone();
        let program = find_program(&manifest.command, &user, Path::new("/"));
        if program.is_some() || !profile.is_built_in() {
            self.listed.insert((profile.harness.clone(), profile.name.clone()));
        }
        user.extend(profile.variables(&manifest));
        let (owner, folder) =
            (self.owner(&profile.harness, &profile.name), manifest.account.folder(&user)?);
        let (path, root) = self.root(&owner, &folder)?;
        // An API key's profile shares the folder of a login, whose quota is not its own.
        let has_folder = *self.roots.entry(path).or_insert(root.clone()) == root;
        let arguments = manifest.account.probe_args.clone();
        let mut env = lumbridge_harness::launch::allowed(&manifest, &user, |_| None);
        env.extend(user.into_iter().filter(|(name, _)| ["HOME", "PATH"].contains(&name.as_str())));
        profile.apply(&manifest, &mut env);
        let can_ask = has_folder && !arguments.is_empty() && Path::new(&folder).is_dir();
        can_ask.then_some(Probe { owner, program: program?, arguments, env })
    }

    pub fn owner(&self, harness: &str, profile: &str) -> Owner {
        let provider = self.manifests.get(harness).map(|it| it.provider.clone());
        Owner {
            harness: harness.into(),
            profile: profile.into(),
            provider: provider.unwrap_or_default(),
        }
    }

    /// The transcripts inside an account's folder.
    pub fn root(&self, owner: &Owner, folder: &str) -> Option<(PathBuf, Root)> {
        let transcripts = self.manifests.get(&owner.harness)?.account.transcripts.as_ref()?;
        let format = match transcripts.format {
            TranscriptFormat::Claude => Format::Claude,
            TranscriptFormat::Codex => Format::Codex,
        };
        Some((Path::new(folder).join(&transcripts.folder), Root { format, owner: owner.clone() }))
    }
}
