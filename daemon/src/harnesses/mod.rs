//! Harnesses: the manifests of agent programs, and finding and preparing those programs. Knows
//! nothing of conversations.

mod files;
mod programs;
mod service;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use lumbridge_core::{HostId, Problem};
use lumbridge_harness::Manifest;
use lumbridge_home::Home;
pub use programs::{Form, find as find_program};

use crate::access::LaunchTokens;
use crate::rpc::blocking;
use crate::sessions::Sessions;

/// Clones share everything.
#[derive(Clone)]
pub struct Harnesses {
    host_id: HostId,
    sessions: Sessions,
    tokens: LaunchTokens,
    files: Arc<files::Files>,
    /// By the program's real path and the time that it was written.
    versions: Arc<Mutex<HashMap<(PathBuf, SystemTime), String>>>,
}

impl Harnesses {
    pub fn new(home: &Home, host_id: HostId, sessions: Sessions, tokens: LaunchTokens) -> Self {
        let files = Arc::new(files::Files::new(home.harnesses()));
        Self { host_id, sessions, tokens, files, versions: Arc::default() }
    }

    async fn entries(&self) -> Vec<files::Entry> {
        let files = self.files.clone();
        blocking(move || files.entries()).await.unwrap_or_default()
    }

    /// The secret that the session's latest run was given, while it lasts.
    pub fn launch_token(&self, session: &lumbridge_core::SessionId) -> Option<String> {
        self.tokens.secret_for(session)
    }

    /// Those that can be read.
    pub async fn all(&self) -> Vec<Arc<Manifest>> {
        self.entries().await.into_iter().filter_map(|entry| entry.manifest.ok()).collect()
    }

    pub async fn get(&self, name: &str) -> Result<Arc<Manifest>, Problem> {
        let entries = self.entries().await;
        if let Some(entry) = entries.iter().find(|entry| entry.name == name) {
            return entry.manifest.clone();
        }
        let names: Vec<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
        Err(Problem::not_found(format!("no harness is called {name:?}")).hint(format!(
            "choose one of {}, or add a manifest in {}",
            names.join(", "),
            self.files.folder.display()
        )))
    }
}
