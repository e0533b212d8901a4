//! The `[tasks]` and `[git]` sections.

use std::num::NonZeroU32;
use std::path::PathBuf;

use lumbridge_core::Problem;
use serde::{Deserialize, Deserializer};

use crate::{Home, user};

const MINUTE: NonZeroU32 = NonZeroU32::new(60).expect("it is not zero");
const HALF_MINUTE: NonZeroU32 = NonZeroU32::new(30).expect("it is not zero");

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Tasks {
    /// Holds a folder of worktrees for each repository.
    #[serde(deserialize_with = "folder")]
    folder: Option<PathBuf>,
    pub branch_prefix: String,
    /// How long a new task waits to hear from the remote if its base has moved. With 0 it does not ask.
    pub remote_wait_ms: u32,
    /// In seconds.
    pub teardown_timeout: NonZeroU32,
}

impl Default for Tasks {
    fn default() -> Self {
        Self {
            folder: None,
            branch_prefix: String::new(),
            remote_wait_ms: 1000,
            teardown_timeout: HALF_MINUTE,
        }
    }
}

impl Tasks {
    pub fn folder(&self, home: &Home) -> Result<PathBuf, Problem> {
        let Some(folder) = &self.folder else { return Ok(home.worktrees()) };
        folder
            .strip_prefix("~")
            .map_or(Ok(folder.clone()), |rest| Ok(user::home_folder()?.join(rest)))
    }
}

fn folder<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<PathBuf>, D::Error> {
    let folder = PathBuf::deserialize(deserializer)?;
    match folder.is_absolute() || folder.starts_with("~") {
        true => Ok(Some(folder)),
        false => Err(serde::de::Error::custom("give a path that starts with / or ~/")),
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Git {
    /// How many seconds git, or a hook, may stay silent.
    pub timeout: NonZeroU32,
}

impl Default for Git {
    fn default() -> Self {
        Self { timeout: MINUTE }
    }
}
