//! Activate and deactivate, and the placing of sessions in workspaces.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use lumbridge_core::{Problem, environment};
use lumbridge_git::worktrees;
use lumbridge_workspace::activation::{Script, State};
use lumbridge_workspace::settings::Key;
use tokio::task::block_in_place;

use super::entry::{Entry, Progress};
use super::record::{Kind, Link, Record};
use super::{Workspaces, scripts, variables, view};
use crate::sessions::{CallerEnv, LaunchSpec, Placement};

impl Workspaces {
    /// Starts its scripts, and does not wait for them. If it is active, starts only those that were lost.
    pub async fn activate(
        &self,
        entry: &Arc<Entry>,
        request_id: &str,
        caller: &CallerEnv,
    ) -> Result<(), Problem> {
        let _turn = self.take_turn(entry).await?;
        self.resume_creation(entry, request_id, caller).await?;
        self.settle_one(entry).await?;
        self.relink(entry, caller).await?;
        if entry.read(|record| record.activation.closing) {
            self.close(entry, &entry.progress(request_id), caller).await?;
        }
        let settings = self.settings(entry).await?;
        entry.update(|state| state.live.caller_env.clone_from(caller));
        // A script may have outlived its keeper, and must not run beside itself.
        let lost =
            entry.record().activation.runs.into_values().filter(|run| run.state == State::Lost);
        for session in lost.filter_map(|run| self.sessions.get(run.session.as_str())) {
            self.sessions.end(&session).await?;
        }
        let mut allotted = Ok(());
        self.commit(entry, |record| {
            if record.port.is_none() {
                let taken =
                    self.all().iter().filter_map(|other| other.read(|other| other.port)).collect();
                allotted = variables::free_ports(&taken).map(|port| record.port = Some(port));
            }
            if allotted.is_ok() {
                record.activation.activate(|script| settings.has(Key::Script(script)));
            }
        })
        .await?;
        self.advance(entry).await;
        allotted
    }

    /// Activates it if need be, and waits until `prepare` lets sessions start. Gives what `instead`
    /// does, if that comes first.
    pub async fn until_prepared<T>(
        &self,
        id: &str,
        caller: &CallerEnv,
        instead: impl Future<Output = T>,
    ) -> Result<Option<T>, Problem> {
        let entry = self.find(id)?;
        if entry.read(|record| !record.activation.active || record.activation.closing) {
            self.activate(&entry, "", caller).await?;
        }
        Ok(tokio::select! {
            biased;
            () = entry.until(|record| !record.activation.holds_sessions()) => None,
            other = instead => Some(other),
        })
    }

    /// As a user's `kill` would. Its session stays, with its output.
    pub async fn end_script(&self, id: &str, script: Script) -> Result<(), Problem> {
        let run = self.record_of(id).and_then(|mut record| record.activation.runs.remove(&script));
        match run
            .filter(|run| run.is_live())
            .and_then(|run| self.sessions.get(run.session.as_str()))
        {
            Some(session) => self.sessions.end(&session).await,
            None => Ok(()),
        }
    }

    /// Gives a worktree that git has forgotten a git folder again.
    pub(super) async fn relink(
        &self,
        entry: &Arc<Entry>,
        caller: &CallerEnv,
    ) -> Result<(), Problem> {
        let (record, repository) = (entry.record(), self.root_of(entry));
        if record.kind != Kind::Worktree || block_in_place(|| record.link()) != Link::Forgotten {
            return Ok(());
        }
        self.settle_one(&repository).await?;
        let git = self.git(caller).await?.at(&repository.record().path);
        let _listing = repository.repository.lock().await;
        let (seen, start) =
            (record.observation.as_ref(), record.origin.as_ref().map(|origin| &origin.start));
        let commit = seen
            .map(|seen| &seen.head)
            .or(start.map(|start| &start.commit))
            .map_or("HEAD", String::as_str);
        let branch = format!("{}{}", lumbridge_git::refs::HEADS, record.branch());
        block_in_place(|| {
            git.relink(&record.path, Some(&*branch).filter(|_| !record.branch().is_empty()), commit)
        })
        .map_err(|problem| {
            Problem::refused(format!(
                "its repository has forgotten it, and it cannot be linked again: {problem}"
            ))
            .hint("`lumbridge task rm --untrack` forgets it, and leaves its files")
        })?;
        self.commit(entry, |record| {
            record.git_dir = worktrees::git_dir_of(&record.path).unwrap_or_default();
            record.stamp = worktrees::stamp(&record.git_dir).unwrap_or_default();
        })
        .await?;
        entry.files.wake();
        Ok(())
    }

    pub async fn deactivate(
        &self,
        entry: &Arc<Entry>,
        request_id: &str,
        caller: &CallerEnv,
    ) -> Result<Vec<String>, Problem> {
        let _turn = self.take_turn(entry).await?;
        self.close(entry, &entry.progress(request_id), caller).await
    }

    /// Gives what went wrong with the teardown, which stops nothing.
    pub(super) async fn close(
        &self,
        entry: &Arc<Entry>,
        progress: &Progress<'_>,
        caller: &CallerEnv,
    ) -> Result<Vec<String>, Problem> {
        self.begin_closing(entry, progress).await?;
        self.finish_closing(entry, progress, caller).await
    }

    /// Ends its sessions, and returns whether any was running.
    pub(super) async fn begin_closing(
        &self,
        entry: &Arc<Entry>,
        progress: &Progress<'_>,
    ) -> Result<bool, Problem> {
        progress.say("Ending sessions");
        if entry.read(|record| record.activation.active) {
            // No script is between its commit and its start.
            let _scripts = entry.scripts.lock().await;
            self.commit(entry, |record| record.activation.begin_closing()).await?;
        }
        let teardown = entry.read(|record| {
            record.activation.runs.get(&Script::Teardown).map(|run| run.session.to_string())
        });
        self.end_sessions(entry, teardown.as_deref()).await
    }

    pub(super) async fn finish_closing(
        &self,
        entry: &Arc<Entry>,
        progress: &Progress<'_>,
        caller: &CallerEnv,
    ) -> Result<Vec<String>, Problem> {
        if !entry.read(|record| record.activation.closing) {
            return Ok(Vec::new());
        }
        let settings = self.settings(entry).await?;
        let teardown =
            || entry.read(|record| record.activation.runs.get(&Script::Teardown).cloned());
        let (mut warnings, present) = (Vec::new(), block_in_place(|| entry.record().path.is_dir()));
        match scripts::new_run(&settings, Script::Teardown).filter(|_| present) {
            _ if teardown().is_some() => {}
            Some(run) => {
                entry.update(|state| state.live.caller_env.extend(caller.clone()));
                self.commit(entry, |record| record.activation.begin(Script::Teardown, run)).await?;
            }
            None if !settings.has(Key::Script(Script::Teardown)) => {}
            None if present => {
                warnings.push("the teardown script is not trusted, so it did not run".into())
            }
            None => {
                warnings.push("the folder is missing, so the teardown script did not run".into())
            }
        }
        if teardown().is_some() {
            progress.say("Running teardown");
            self.advance(entry).await;
            let limit = self.config.load().config.tasks.teardown_timeout.get();
            let ended = entry.until(|record| !record.activation.is_live(Script::Teardown));
            let in_time =
                tokio::time::timeout(Duration::from_secs(limit.into()), ended).await.is_ok();
            self.end_sessions(entry, None).await?;
            self.advance(entry).await;
            let late = State::Failed(format!("timed out after {limit} s, and was stopped"));
            let run = teardown().map(|run| {
                if in_time {
                    run
                } else {
                    lumbridge_workspace::activation::Run { state: late, ..run }
                }
            });
            warnings.extend(run.and_then(|run| view::script_failure(Script::Teardown, &run)));
        }
        self.commit(entry, |record| {
            record.activation.finish_closing();
            record.remarks.clear();
        })
        .await?;
        Ok(warnings)
    }

    /// Whether anything runs in it but its scripts, and shells and agents at their prompts.
    pub fn is_busy(&self, entry: &Entry) -> bool {
        self.sessions.list_in(&entry.id).iter().any(|session| {
            let is_idle_shell = session.command.len() == 1
                && session.program.ends_with("sh")
                && session.command[0].ends_with(&session.program);
            session.is_running()
                && !session.owner.starts_with(scripts::OWNER_PREFIX)
                && !is_idle_shell
                && !self.sessions.carries_resting_agent(session)
        })
    }

    /// With what their ended ones left in the background. Returns whether any was running.
    pub(super) async fn end_sessions(
        &self,
        entry: &Entry,
        spare: Option<&str>,
    ) -> Result<bool, Problem> {
        let mut listed = self.sessions.list_in(&entry.id);
        listed.retain(|session| Some(&*session.id) != spare);
        let sessions: Vec<_> =
            listed.iter().filter_map(|session| self.sessions.get(&session.id)).collect();
        try_join_all(sessions.iter().map(|session| self.sessions.end(session))).await?;
        Ok(!sessions.is_empty())
    }
}

#[tonic::async_trait]
impl Placement for Workspaces {
    fn sandboxes(&self, spec: &LaunchSpec) -> bool {
        self.wants_sandbox(spec)
    }

    async fn place(
        &self,
        workspace: &str,
        spec: &mut LaunchSpec,
        caller: &CallerEnv,
    ) -> Result<(), Problem> {
        let takes_sessions = |record: &Record| {
            record.activation.active || (record.kind == Kind::Worktree && !record.is_unfinished())
        };
        let entry = match workspace {
            "" => self.holding(spec.cwd.as_ref()).filter(|entry| entry.read(takes_sessions)),
            named => Some(self.find(named)?),
        };
        let Some(entry) = entry else { return Ok(()) };
        // A script that starts a session would otherwise wait for itself.
        let is_own_script = |record: &Record| {
            let mut runs = record.activation.runs.values();
            runs.any(|run| {
                caller.get(environment::SESSION).is_some_and(|id| id == run.session.as_str())
            })
        };
        let is_idle = |record: &Record| !record.activation.active || record.activation.closing;
        if !workspace.is_empty() && entry.read(|record| is_idle(record) && !is_own_script(record)) {
            self.activate(&entry, "", caller).await?;
        }
        entry
            .until(|record| {
                is_own_script(record)
                    || !(record.activation.holds_sessions() || record.activation.closing)
            })
            .await;
        self.settle_one(&entry).await?;
        let (record, settings) = (entry.record(), self.settings(&entry).await?);
        if spec.cwd.is_empty() {
            spec.cwd = record.path_text();
        }
        let given = std::mem::take(&mut spec.env);
        spec.env = variables::variables(&record, &self.root_of(&entry).record(), settings.emdash);
        spec.env.extend(given);
        (spec.workspace_id, spec.prelude) =
            (record.id, settings.get(Key::ShellSetup).unwrap_or_default());
        Ok(())
    }
}
