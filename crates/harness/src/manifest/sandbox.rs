//! What an agent keeps outside its worktree, and so must write even in a sandbox.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer};

use crate::launch::{Variables, expand};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    /// Folders that it writes. Of several spellings between bars, the first whose variable is set.
    #[serde(deserialize_with = "places")]
    state: Vec<String>,
    /// Names in those folders that stay read-only, since they make the agent run things.
    protected: Vec<String>,
    /// Files that it writes and that could do the same. It gets copies, which are then thrown away.
    #[serde(deserialize_with = "places")]
    copied: Vec<String>,
}

fn places<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let places = Vec::<String>::deserialize(deserializer)?;
    let is_narrow = |path: &str| {
        path.starts_with('$')
            || path.trim_start_matches('~').strip_prefix('/').is_some_and(|rest| !rest.is_empty())
    };
    match places.iter().flat_map(|place| place.split('|')).find(|path| !is_narrow(path.trim())) {
        Some(path) => Err(serde::de::Error::custom(format!(
            "{path:?} is not a path below /, ~/ or $VARIABLE"
        ))),
        None => Ok(places),
    }
}

fn find(places: &[String], variables: &Variables) -> Vec<PathBuf> {
    let home = variables.get("HOME").map(PathBuf::from).unwrap_or_default();
    let first = |place: &String| place.split('|').find_map(|path| expand(path.trim(), variables));
    let found = places.iter().filter_map(first).map(PathBuf::from);
    found.filter(|path| path.is_absolute() && !home.starts_with(path)).collect()
}

impl Sandbox {
    pub fn state(&self, variables: &Variables) -> Vec<PathBuf> {
        find(&self.state, variables)
    }

    pub fn protected(&self, variables: &Variables) -> Vec<PathBuf> {
        let folders = self.state(variables);
        folders
            .iter()
            .flat_map(|folder| self.protected.iter().map(|name| folder.join(name)))
            .collect()
    }

    pub fn copied(&self, variables: &Variables) -> Vec<PathBuf> {
        find(&self.copied, variables)
    }
}
