//! The Profiles service, and the checks on what a profile may hold.

use std::path::Path;

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_core::{Problem, text};
use lumbridge_harness::Manifest;
use lumbridge_harness::launch::expand;
use lumbridge_home::private_folder;
use tonic::Request;

use super::{Profile, Profiles};
use crate::rpc::{Replies, Reply, blocking, replies, reply};
use crate::store::Receipt;
use crate::watch::Changes;

const MAX_PROFILES: usize = 64;
const MAX_VARIABLES: usize = 32;
const MAX_VALUE_BYTES: usize = 4096;

fn check_variable(
    name: &str,
    value: &str,
    profile: &str,
    manifest: &Manifest,
) -> Result<(), Problem> {
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let refuse = |reason: &str| Problem::invalid(format!("cannot set {name:?}: {reason}"));
    if manifest.account.is_key(name) {
        Err(refuse("it is a key, and a profile is stored as plain text").hint(format!(
            "`lumbridge secret grant NAME --profile {profile} --as {name}` gives it one"
        )))
    } else if manifest.account.folder_variable.as_deref() == Some(name) {
        Err(refuse("it names the account's folder").hint("give that with --folder"))
    } else if !is_name || name.starts_with("LUMBRIDGE_") || ["HOME", "PATH"].contains(&name) {
        Err(refuse("it is no variable's name, or one that Lumbridge sets")
            .hint("give a variable of the agent's, as in ANTHROPIC_BASE_URL=URL"))
    } else if value.contains('\0') || value.len() > MAX_VALUE_BYTES {
        Err(refuse("its value is not a short text")
            .hint(format!("give at most {MAX_VALUE_BYTES} bytes")))
    } else {
        Ok(())
    }
}

impl Profiles {
    async fn new_profile(&self, name: &str, harness: &str) -> Result<Profile, Problem> {
        let (name, all) = (text::name(name)?, self.all().await);
        if all.iter().any(|profile| profile.name == name) {
            return Err(Problem::refused(format!("a profile is already called \"{name}\""))
                .hint("choose another name, or change that one with `lumbridge profile set`"));
        } else if self.stored().len() >= MAX_PROFILES {
            return Err(Problem::refused(format!("there are already {MAX_PROFILES} profiles"))
                .hint("remove one with `lumbridge profile rm`"));
        }
        Ok(Profile { name, harness: harness.to_owned(), ..Profile::default() })
    }

    /// Makes it, since an agent may refuse a folder that is not there.
    async fn folder(&self, given: &str, manifest: &Manifest) -> Result<String, Problem> {
        if given.is_empty() {
            return Ok(String::new());
        } else if manifest.account.folder_variable.is_none() {
            return Err(Problem::invalid(format!(
                "{} cannot be given another folder",
                manifest.label
            ))
            .hint(
                "leave out --folder, and grant the profile a key with `lumbridge secret grant`",
            ));
        }
        let user = self.harnesses.user_variables(&Default::default()).await;
        let is_usable = |path: &String| path.starts_with('/') && !path.contains(text::is_unsafe);
        let folder = expand(given, &user).filter(is_usable).ok_or_else(|| {
            Problem::invalid(format!("{given:?} is not a folder's full path"))
                .hint("begin it with / or ~/")
        })?;
        blocking(move || match private_folder(Path::new(&folder)) {
            Ok(()) => Ok(folder),
            Err(error) => Err(Problem::io(format!("make {folder}"), &error)),
        })
        .await?
    }

    async fn change(
        self,
        asked: v1::SetProfileRequest,
        receipt: Receipt,
    ) -> Result<v1::Profile, Problem> {
        let _changing = self.changing.lock().await;
        let mut profile = match asked.harness.as_str() {
            "" => self.get(&asked.name).await?,
            harness => self.new_profile(&asked.name, harness).await?,
        };
        let manifest = self.harnesses.get(&profile.harness).await?;
        if profile.is_built_in() && (asked.folder.is_some() || !asked.env.is_empty()) {
            let name = &profile.name;
            return Err(Problem::refused(format!(
                "\"{name}\" is the agent as it runs without Lumbridge"
            ))
            .hint(format!("add another: `lumbridge profile add NAME --harness {name}`")));
        }
        for (name, value) in asked.env {
            if value.is_empty() {
                profile.env.remove(&name);
                continue;
            }
            check_variable(&name, &value, &profile.name, &manifest)?;
            profile.env.insert(name, value);
        }
        if profile.env.len() > MAX_VARIABLES {
            return Err(Problem::invalid(format!(
                "a profile sets {MAX_VARIABLES} variables at most"
            ))
            .hint("put the rest in the agent's own settings"));
        }
        if let Some(account) = asked.account {
            profile.account = if account.is_empty() { account } else { text::name(&account)? };
        }
        if let Some(folder) = asked.folder {
            profile.folder = self.folder(&folder, &manifest).await?;
        }
        if asked.prefer {
            profile.preference =
                self.stored().values().map(|it| it.preference).max().unwrap_or(0) + 1;
        }
        let mut described = self.describe(&profile);
        described.preferred |= asked.prefer;
        self.store.put(&profile, Some((&receipt, &described))).await?;
        self.stored().insert(profile.name.clone(), profile);
        self.all().await;
        Ok(described)
    }

    async fn forget(
        self,
        name: String,
        receipt: Receipt,
    ) -> Result<v1::RemoveProfileResponse, Problem> {
        let _changing = self.changing.lock().await;
        if self.get(&name).await?.is_built_in() && self.harnesses.get(&name).await.is_ok() {
            return Err(Problem::refused(format!("\"{name}\" is its harness's own profile"))
                .hint("`lumbridge profile set OTHER --prefer` makes agents start with another"));
        }
        let response = v1::RemoveProfileResponse {};
        self.store.delete::<Profile>(&name, Some((&receipt, &response))).await?;
        self.stored().remove(&name);
        self.all().await;
        Ok(response)
    }
}

#[tonic::async_trait]
impl v1::profiles_server::Profiles for Profiles {
    type WatchStream = Replies<v1::ProfileChanges>;

    async fn list(&self, _: Request<v1::ListProfilesRequest>) -> Reply<v1::ListProfilesResponse> {
        self.all().await;
        reply(Ok(v1::ListProfilesResponse { profiles: self.list.items() }))
    }

    async fn watch(&self, _: Request<v1::WatchProfilesRequest>) -> Reply<Self::WatchStream> {
        self.all().await;
        replies(Ok(self.list.subscribe().map(
            |Changes { revision, snapshot, changed, removed_ids }| {
                Ok(v1::ProfileChanges { revision, snapshot, changed, removed_ids })
            },
        )))
    }

    async fn set(&self, request: Request<v1::SetProfileRequest>) -> Reply<v1::Profile> {
        let request = request.into_inner();
        let (profiles, asked) = (self.clone(), request.clone());
        let work = move |receipt| profiles.change(asked, receipt);
        reply(self.store.once(&request.request_id, &request, work).await)
    }

    async fn remove(
        &self,
        request: Request<v1::RemoveProfileRequest>,
    ) -> Reply<v1::RemoveProfileResponse> {
        let request = request.into_inner();
        let (profiles, name) = (self.clone(), request.name.clone());
        let work = move |receipt| profiles.forget(name, receipt);
        reply(self.store.once(&request.request_id, &request, work).await)
    }
}
