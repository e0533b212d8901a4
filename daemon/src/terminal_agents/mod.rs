//! Terminal agents: an agent's own interface in a session, followed through what it shows and
//! reports. Knows nothing of jobs.

mod by_hand;
mod follower;
mod inbox;
mod log;
mod plan;
mod reader;
mod suspension;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::BoxFuture;
use lumbridge_core::{Problem, SessionId};
use lumbridge_harness::Memory;
use lumbridge_home::Home;
use serde::{Deserialize, Serialize};

use crate::conversations::{AgentDriver, LaunchPlan, Launching, Link};
use crate::harnesses::Harnesses;
use crate::sessions::Sessions;

/// In an agent's folder: the manifest that it was launched with, whatever becomes of the file.
const MANIFEST_FILE: &str = ".manifest.toml";

/// Clones share everything.
#[derive(Clone)]
pub struct TerminalAgents {
    home: Home,
    sessions: Sessions,
    harnesses: Harnesses,
    doorbell: Arc<inbox::Doorbell>,
    /// For each shell, a sequence from before the program that is now in its foreground.
    before_agent: Arc<Mutex<HashMap<String, u64>>>,
}

/// Committed with the events that it led to, so that no evidence is missed or counted twice.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Cursor {
    memory: Memory,
    place: reader::Place,
}

impl Cursor {
    fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }
}

impl TerminalAgents {
    pub fn new(home: Home, sessions: Sessions, harnesses: Harnesses) -> Self {
        // What a launch that failed left behind.
        for folder in std::fs::read_dir(home.agents()).into_iter().flatten().flatten() {
            if !home.sessions().join(folder.file_name()).exists() {
                let _ = std::fs::remove_dir_all(folder.path());
            }
        }
        Self { home, sessions, harnesses, doorbell: Arc::default(), before_agent: Arc::default() }
    }

    fn folder(&self, session: &SessionId) -> PathBuf {
        self.home.agents().join(session.as_str())
    }

    fn before_agent(&self) -> MutexGuard<'_, HashMap<String, u64>> {
        self.before_agent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl AgentDriver for TerminalAgents {
    fn plan<'a>(&'a self, launching: &'a Launching) -> BoxFuture<'a, Result<LaunchPlan, Problem>> {
        Box::pin(self.plan_launch(launching))
    }

    fn run(&self, link: Link) -> BoxFuture<'static, Option<Problem>> {
        let agents = self.clone();
        Box::pin(async move {
            let (folder, session) =
                (agents.folder(&link.session), agents.sessions.get(link.session.as_str()));
            let shell = session.filter(|_| link.by_hand);
            let trouble = follower::follow(&agents, link).await.unwrap_or_else(Some);
            if let Some(shell) = shell {
                // The same command may be run again before the shell is next looked at.
                agents.before_agent().insert(shell.id.to_string(), *shell.sequence.borrow());
            }
            if !agents.sessions.is_stopping() {
                let _ = tokio::fs::remove_dir_all(folder).await;
            }
            trouble
        })
    }
}
