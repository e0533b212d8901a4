//! Backups, restores and damaged stores.

mod damage;
mod once;
mod restoring;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::TestHome;

impl TestHome {
    /// Gives the file's path.
    #[track_caller]
    fn back_up(&self) -> String {
        self.json(&["backup", "backup.tar.zst"])["file"].as_str().unwrap().to_owned()
    }

    /// Ends everything, and goes back to the backup.
    #[track_caller]
    fn go_back_to(&self, file: &str) -> Value {
        self.ok(&["runtime", "stop", "--kill-sessions"]);
        self.json(&["restore", file, "--replace"])
    }

    #[track_caller]
    fn host_id(&self) -> Value {
        self.ok(&["runtime", "start"]);
        self.json(&["runtime", "status"])["host_id"].clone()
    }

    #[track_caller]
    fn listed(&self, list: &[&str], field: &str) -> Vec<String> {
        self.rows(list).iter().map(|row| row[field].as_str().unwrap().to_owned()).collect()
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}
