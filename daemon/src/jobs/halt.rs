//! STOP: no dispatch, gate or landing, and no unattended process, until it is cleared.
//!
//! It is a file and not a row, so that it holds when the database cannot be written. Nothing that
//! ends a process waits for a write.

use std::io;
use std::time::{Duration, UNIX_EPOCH};

use futures_util::future::join_all;
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::access::Role;
use lumbridge_core::{Problem, text};
use lumbridge_home::private_file;
use lumbridge_jobs::{Graph, Kind, Lane, Stage};
use tokio::task::block_in_place;
use tokio::time::{Instant, timeout_at};

use super::Jobs;
use super::runner::sentence;
use crate::clock;

/// Of the five seconds that a user is promised, the rest is for the way here and back.
const PATIENCE: Duration = Duration::from_secs(4);

impl Jobs {
    /// Finishes a halt that a crash cut short, before anything can start.
    pub(super) async fn recall_halt(&self) {
        let written = std::fs::metadata(self.home.halt_marker()).and_then(|it| it.modified()).ok();
        self.show_halt(
            written.map(|it| it.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64),
        );
        if written.is_some() {
            self.end_all().await;
        } else {
            self.workspaces.release_scripts().await;
        }
    }

    fn show_halt(&self, since: Option<i64>) {
        self.memory().halted = since.is_some();
        self.0.changed.send_replace(());
        let id = self.store.host_id().to_string();
        let (halted, since) = (since.is_some(), since.unwrap_or_default());
        let halt = v1::Halt {
            id: id.clone(),
            host_id: id.clone(),
            host: LOCAL_HOST.into(),
            halted,
            since,
        };
        self.0.halts.put(&id, halt);
    }

    fn store_halt(&self, halted: bool) -> Result<(), Problem> {
        let path = self.home.halt_marker();
        let write = || {
            match if halted { private_file(&path).map(drop) } else { std::fs::remove_file(&path) } {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
            lumbridge_home::durable::sync_entry(&path)
        };
        block_in_place(write)
            .map_err(|error| Problem::io(format!("change {}", path.display()), &error))
    }

    pub(super) async fn set_halt(&self, halted: bool) -> Result<v1::SetHaltResponse, Problem> {
        let deadline = Instant::now() + PATIENCE;
        let _halting = self.0.halting.lock().await;
        let mut response = v1::SetHaltResponse::default();
        if halted {
            if !self.is_halted() {
                self.show_halt(Some(clock::now_millis()));
            }
            response.ended = self.conversations.live_unattended().len() as u32;
            let jobs = self.clone();
            let ending = tokio::spawn(async move { jobs.end_all().await });
            if let Err(problem) = self.store_halt(true) {
                response
                    .warnings
                    .push(format!("the halt will not outlast the runtime: {}", sentence(&problem)));
            }
            if timeout_at(deadline, ending).await.is_err() {
                let seconds = text::count(PATIENCE.as_secs() as usize, "second");
                response.warnings.push(format!(
                    "some processes had not gone after {seconds}; `lumbridge ls` shows them"
                ));
            }
            let _ = timeout_at(deadline, self.cut_runs()).await;
        } else {
            self.store_halt(false)?;
            tokio::join!(self.gates.halt(false), self.landings.halt(false));
            self.workspaces.release_scripts().await;
            self.show_halt(None);
        }
        if let Ok(graphs) = timeout_at(deadline, self.0.graphs.lock()).await {
            let alerting = graphs.values().flat_map(Graph::alerting);
            response.interrupted = alerting.filter(|job| job.was_halted()).count() as u32;
        }
        Ok(response)
    }

    async fn end_all(&self) {
        let end = async |only: Option<Role>| {
            let mut agents = self.conversations.live_unattended();
            agents.retain(|agent| only.is_none_or(|role| agent.read(|it| it.agent.role == role)));
            let ended =
                join_all(agents.iter().map(|agent| self.conversations.end_agent(agent))).await;
            for problem in ended.into_iter().filter_map(Result::err) {
                tracing::warn!("cannot end an unattended agent: {problem}");
            }
        };
        // A gate is told first, or it would take its reviewer's end for a verdict.
        let gates = async {
            self.gates.halt(true).await;
            end(None).await;
        };
        tokio::join!(end(Some(Role::Lane)), gates, self.landings.halt(true), self.hold_scripts());
    }

    /// The scripts of an unattended lane's task, such as its dev server, are unattended too.
    async fn hold_scripts(&self) {
        let mut workspaces = Vec::new();
        for graph in self.0.graphs.lock().await.values() {
            let lanes = graph.lanes().filter(|lane| lane.kind == Kind::Unattended);
            workspaces
                .extend(lanes.filter_map(|it| Some(self.usable_task(&it.task)?.workspace_id)));
        }
        join_all(workspaces.iter().map(|id| self.workspaces.hold_scripts(id))).await;
    }

    /// For a lane whose task was still being made at the halt.
    pub(super) async fn hold_late_scripts(self) {
        let _halting = self.0.halting.lock().await;
        if self.is_halted() {
            self.hold_scripts().await;
        }
    }

    /// Returns once each run that had an agent has closed.
    async fn cut_runs(&self) {
        let projects: Vec<String> = self.0.graphs.lock().await.keys().cloned().collect();
        for project in projects {
            let (jobs, id) = (self.clone(), project.clone());
            let _ = tokio::spawn(async move { jobs.record(&id, Graph::halt).await }).await;
            let is_open = |lane: &Lane| {
                let is_live =
                    self.conversations.get(&lane.conversation).is_some_and(|it| it.is_live());
                lane.run
                    .as_ref()
                    .is_some_and(|it| it.stage == Stage::Closing && (it.has_begun || is_live))
            };
            self.until(&project, |graph| (!graph.lanes().any(is_open)).then_some(())).await;
        }
    }
}
