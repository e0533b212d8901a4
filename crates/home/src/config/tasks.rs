//! The `[tasks]` and `[git]` sections.

use std::num::NonZeroU32;
use std::path::PathBuf;

use lumbridge_core::Problem;
use serde::{Deserialize, Deserializer};

use crate::{Home, user};

pub(super) const MINUTE: NonZeroU32 = NonZeroU32::new(60).expect("it is not zero");
const HALF_MINUTE: NonZeroU32 = NonZeroU32::new(30).expect("it is not zero");

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Tasks {
    /// Where [tasks'](tasks.md) worktrees go: an absolute path, or one from `~/`. Default: `worktrees`
    /// in the data folder.
    #[serde(deserialize_with = "folder")]
    folder: Option<PathBuf>,
    /// Goes before the branch names that are made from tasks' names, as in `"me/"`. Default: `""`.
    pub branch_prefix: String,
    /// How long a new task waits to hear if its base has moved on the remote. With `0` the remote is
    /// not asked. Default: `1000`.
    pub remote_wait_ms: u32,
    /// Seconds that a [teardown script](project-settings.md#scripts) may run. Default: `30`.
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
    /// Seconds that git, or a hook, may stay silent before it is stopped. Default: `60`.
    pub timeout: NonZeroU32,
}

impl Default for Git {
    fn default() -> Self {
        Self { timeout: MINUTE }
    }
}
