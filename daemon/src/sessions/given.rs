//! The secrets that one run was given. They are only in memory: here, and in its keeper's record.

use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::{Problem, SessionId};
use lumbridge_secrets::{Exposed, Mask, Secret};
use serde::{Deserialize, Serialize};

use super::driver::Command;
use super::{CallerEnv, LaunchSpec, Session, Sessions, Variables};

/// Knows the secrets and their grants, which sessions do not.
#[tonic::async_trait]
pub trait Giver: Send + Sync {
    /// Adds to a launch's variables.
    async fn give(
        &self,
        id: &SessionId,
        spec: &LaunchSpec,
        caller: &CallerEnv,
        variables: &mut Variables,
    ) -> Result<Given, Problem>;
}

#[derive(Clone, Serialize, Deserialize)]
pub struct GitChannel {
    pub key: Exposed,
    pub project: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Given {
    pub git: Option<GitChannel>,
    /// With each one's name. A git credential that was rotated is here twice.
    values: Vec<(String, Exposed)>,
    #[serde(skip)]
    mask: Mask,
}

impl Given {
    /// Also builds the mask, which one that was just deserialised lacks.
    pub fn with(mut self, more: impl IntoIterator<Item = (String, Secret)>) -> Self {
        self.values.extend(more.into_iter().map(|(name, value)| (name, Exposed(value))));
        let values = self.values.iter().map(|(_, value)| &value.0);
        self.mask = Mask::new(values.chain(self.git.iter().map(|channel| &channel.key.0)));
        self
    }

    pub fn has(&self, name: &str, value: &Secret) -> bool {
        self.values.iter().any(|(known, given)| known == name && given.0 == *value)
    }

    pub fn mask(&self) -> Mask {
        self.mask.clone()
    }
}

impl Session {
    /// Of its latest run, also after that has ended. Nothing until its keeper has answered.
    pub fn given(&self) -> Arc<Given> {
        self.given.borrow().clone().unwrap_or_default()
    }

    pub async fn given_once_known(&self) -> Arc<Given> {
        // This holds the sender, so the wait cannot fail.
        let _ = self.given.subscribe().wait_for(Option::is_some).await;
        self.given()
    }

    /// A new runtime must first hear from the keeper. Gives nothing if the run had secrets, and its
    /// keeper has gone with them.
    pub async fn mask_once_known(&self) -> Option<Mask> {
        if !self.record.borrow().launch.masked {
            return Some(self.given().mask());
        }
        tokio::select! {
            _ = self.given_once_known() => {}
            () = self.keeper_gone() => {}
        }
        self.given.borrow().as_ref().map(|given| given.mask())
    }

    /// Masks one more value from now on. Gives nothing if the session has ended.
    pub async fn hide(&self, name: String, value: Secret) -> Option<()> {
        self.ask(|done| Command::Hide(name, value, done)).await
    }
}

impl Sessions {
    pub fn know_giver(&self, giver: Arc<dyn Giver>) {
        let _ = self.giver.set(giver);
    }

    /// For text from a session that comes by another road than its output.
    pub fn mask_of(&self, id: &str) -> Mask {
        self.get(id).map(|session| session.given().mask()).unwrap_or_default()
    }

    /// The running sessions that were given a secret.
    pub fn holding(&self, name: &str) -> Vec<v1::Session> {
        let holds = |session: &Arc<Session>| {
            session.record.borrow().is_running()
                && session.given().values.iter().any(|(known, _)| known == name)
        };
        self.all().into_iter().filter(holds).map(|session| session.describe()).collect()
    }

    /// Also if clients cannot see it yet.
    pub fn exists(&self, id: &str) -> bool {
        self.all().iter().any(|session| session.id.as_str() == id)
    }
}
