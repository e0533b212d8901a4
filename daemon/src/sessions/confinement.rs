//! What sessions need to know of the sandbox.

use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::{Problem, SessionId};
use lumbridge_keeper::protocol::Launch;
use serde::{Deserialize, Serialize};

use super::{CallerEnv, LaunchSpec, Sessions};

/// Asks for a sandbox, and keeps what it got.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sandboxed {
    /// Absolute paths, besides those that the settings allow.
    pub readable: Vec<String>,
    pub writable: Vec<String>,
    /// No network, whatever the settings say.
    pub offline: bool,
    /// Whose manifest declares its state. Default: the one that recognises the command.
    pub harness: String,
    /// The id of the workspace whose settings apply. Default: the one that it works in.
    pub repository: String,
    /// Filled in at each launch.
    pub granted: Granted,
}

/// As `Sandbox` in the API.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Granted {
    pub network: bool,
    pub worktree: String,
    pub limits: String,
    pub notes: Vec<String>,
}

impl From<&Sandboxed> for v1::Sandbox {
    fn from(sandboxed: &Sandboxed) -> Self {
        let Granted { network, worktree, limits, notes } = sandboxed.granted.clone();
        Self { network, worktree, limits, notes }
    }
}

/// Knows workspaces, harnesses and tokens, which sessions do not.
#[tonic::async_trait]
pub trait Confiner: Send + Sync {
    /// Fails if this system gives no sandbox.
    async fn check(&self, caller: &CallerEnv) -> Result<(), Problem>;

    /// The same launch inside a sandbox, or why there can be none.
    async fn confine(
        &self,
        id: &SessionId,
        spec: (&LaunchSpec, &Sandboxed),
        caller: &CallerEnv,
        launch: Launch,
    ) -> Result<(Launch, Granted), Problem>;
}

impl Sessions {
    pub fn confine_with(&self, confiner: Arc<dyn Confiner>) {
        let _ = self.confiner.set(confiner);
    }

    pub async fn require_sandbox(&self, caller: &CallerEnv) -> Result<(), Problem> {
        self.confiner.wait().await.check(caller).await
    }

    /// The last step of every launch.
    pub(super) async fn confine(
        &self,
        id: &SessionId,
        spec: &mut LaunchSpec,
        caller: &CallerEnv,
        launch: Launch,
    ) -> Result<Launch, Problem> {
        let Some(asked) = spec.sandbox.clone() else { return Ok(launch) };
        let confiner = self.confiner.wait().await;
        let (launch, granted) = confiner.confine(id, (spec, &asked), caller, launch).await?;
        spec.sandbox = Some(Sandboxed { granted, ..asked });
        Ok(launch)
    }
}
