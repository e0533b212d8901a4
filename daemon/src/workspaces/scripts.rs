//! Runs a workspace's scripts as sessions. A run is committed with its session's id before that
//! session starts, so a crash runs no script twice.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::join_all;
use lumbridge_api::v1;
use lumbridge_core::{Problem, SessionId};
use lumbridge_screen::Size;
use lumbridge_workspace::activation::{Run, Script, State};
use lumbridge_workspace::settings::{Key, Settings};

use super::entry::Entry;
use super::record::Record;
use super::{Workspaces, variables, view};
use crate::clock;
use crate::sessions::{CallerEnv, LaunchSpec, NewSession};
use crate::store::Receipt;

pub const OWNER_PREFIX: &str = "script:";

/// One shell, so that the script has the prelude's functions too. The prelude may fail, since it may
/// need what the script is about to make.
const AFTER_PRELUDE: &str =
    "prelude() { command eval \"$1\"; }; prelude \"$1\"; eval \"set --\n$2\"";

/// Nothing if the script is not set, or not trusted.
pub(super) fn new_run(settings: &Settings, script: Script) -> Option<Run> {
    let (text, prelude) =
        (settings.get(Key::Script(script))?, settings.get(Key::ShellSetup).unwrap_or_default());
    Some(Run {
        session: SessionId::generate(),
        state: State::Starting { text, prelude },
        at: clock::now(),
    })
}

fn state_of(session: &v1::Session) -> State {
    match (session.state(), session.exit_code, session.signal) {
        (v1::SessionState::Running, ..) => State::Running,
        (_, None, _) => State::Lost,
        (_, Some(0), _) => State::Succeeded,
        // Killed or interrupted: a shell reports that as a status of its own.
        (_, Some(129 | 130 | 143), _) => State::Stopped,
        (_, _, Some(signal)) => State::Failed(format!("was ended by signal {signal}")),
        (_, Some(code), _) => State::Failed(format!("exited with status {code}")),
    }
}

impl Workspaces {
    /// Moves each workspace on when one of its scripts starts or ends.
    pub(super) async fn follow_scripts(self) {
        let mut changes = std::pin::pin!(self.sessions.watch().subscribe());
        while let Some(changes) = changes.next().await {
            let scripts: Vec<&v1::Session> = changes
                .changed
                .iter()
                .filter(|session| session.owner.starts_with(OWNER_PREFIX))
                .collect();
            if !changes.snapshot && scripts.is_empty() {
                continue;
            }
            let is_behind = |run: &Run| {
                scripts.iter().any(|session| {
                    session.id == run.session.as_str() && state_of(session) != run.state
                })
            };
            let concerned = |record: &Record| {
                changes.snapshot || record.activation.runs.values().any(is_behind)
            };
            for entry in self.those(concerned) {
                let workspaces = self.clone();
                tokio::spawn(async move { workspaces.advance(&entry).await });
            }
        }
    }

    /// Records how its scripts stand, and starts those whose turn has come.
    pub(super) async fn advance(&self, entry: &Arc<Entry>) {
        let _scripts = entry.scripts.lock().await;
        if let Err(problem) = self.take_steps(entry).await {
            tracing::warn!(workspace = entry.id, "its scripts cannot go on: {problem}");
        }
    }

    /// Starts, in the repository and its worktrees, where active, the scripts that have not run there.
    pub async fn run_new_scripts(&self, repository: &Arc<Entry>) -> Result<(), Problem> {
        for entry in self.worktrees_of(repository).into_iter().chain([repository.clone()]) {
            if entry.read(|record| record.activation.active && record.require_usable().is_ok()) {
                self.commit(&entry, |record| record.activation.take_up_new()).await?;
                self.advance(&entry).await;
            }
        }
        Ok(())
    }

    /// For STOP: ends its scripts, and starts none until `release_scripts`.
    pub async fn hold_scripts(&self, id: &str) {
        let Some(entry) = self.get(id) else { return };
        let _scripts = entry.scripts.lock().await;
        let runs = entry.record().activation.runs.into_values().filter(Run::is_live);
        let live: Vec<_> = runs.filter_map(|run| self.sessions.get(run.session.as_str())).collect();
        let ended = join_all(live.iter().map(|session| self.sessions.end(session))).await;
        let held = self.commit(&entry, |record| record.activation.hold()).await;
        for problem in ended.into_iter().filter_map(Result::err).chain(held.err()) {
            tracing::warn!(workspace = id, "cannot hold its scripts: {problem}");
        }
    }

    pub async fn release_scripts(&self) {
        for entry in self.those(|record| record.activation.held) {
            match self.commit(&entry, |record| record.activation.held = false).await {
                Ok(()) => self.advance(&entry).await,
                Err(problem) => {
                    tracing::warn!(workspace = entry.id, "its scripts stay held: {problem}");
                }
            }
        }
    }

    async fn take_steps(&self, entry: &Arc<Entry>) -> Result<(), Problem> {
        loop {
            for (script, run) in entry.record().activation.runs {
                let state = match (self.sessions.get(run.session.as_str()), &run.state) {
                    (Some(session), _) => state_of(&session.describe()),
                    (None, State::Starting { .. }) => self.start_script(entry, script, &run).await,
                    (None, State::Running) => State::Stopped,
                    (None, _) => continue,
                };
                // Deactivation may have dropped it meanwhile.
                let note = |record: &mut Record| {
                    let known = record
                        .activation
                        .runs
                        .get_mut(&script)
                        .filter(|known| known.session == run.session);
                    known
                        .into_iter()
                        .for_each(|known| (known.state, known.at) = (state.clone(), clock::now()));
                };
                if state != run.state {
                    self.commit(entry, note).await?;
                }
            }
            if !entry.read(|record| record.activation.active && record.require_usable().is_ok()) {
                return Ok(());
            }
            let settings = self.settings(entry).await?;
            let Some(script) = entry.read(|record| record.activation.next()) else { return Ok(()) };
            let (run, is_set) = (new_run(&settings, script), settings.has(Key::Script(script)));
            let waits = run.is_none() && is_set;
            self.commit(entry, |record| match run {
                _ if record.activation.next() != Some(script) => {}
                Some(run) => record.activation.begin(script, run),
                None if is_set => record.activation.awaiting_trust = true,
                None => record.activation.pending.retain(|&pending| pending != script),
            })
            .await?;
            if waits {
                return Ok(());
            }
        }
    }

    async fn start_script(&self, entry: &Arc<Entry>, script: Script, run: &Run) -> State {
        let started = async {
            let State::Starting { text, prelude } = run.state.clone() else { return Ok(None) };
            let (record, emdash) = (entry.record(), self.settings(entry).await?.emdash);
            if record.activation.closing && script != Script::Teardown {
                return Ok(None);
            }
            let words = if prelude.is_empty() {
                vec![&*text]
            } else {
                vec![AFTER_PRELUDE, "sh", &prelude, &text]
            };
            let spec = LaunchSpec {
                command: ["/bin/sh", "-c", "--"].into_iter().chain(words).map(Into::into).collect(),
                cwd: record.path_text(),
                env: variables::variables(&record, &self.root_of(entry).record(), emdash),
                workspace_id: record.id.clone(),
                owner: format!("{OWNER_PREFIX}{}", script.name()),
                sandbox: self.sandbox_for_scripts(&record),
                ..LaunchSpec::default()
            };
            let caller_env = entry.state.borrow().live.caller_env.clone();
            let name = format!(
                "{}: {}",
                record.name().chars().take(80).collect::<String>(),
                script.name()
            );
            let new = NewSession {
                id: run.session.clone(),
                name,
                spec,
                size: Size::DEFAULT,
                caller_env,
                private_env: Default::default(),
            };
            self.sessions.start(new).await.map(Some)
        };
        match started.await {
            Ok(Some(session)) => state_of(&session.describe()),
            Ok(None) => State::Stopped,
            Err(problem) => {
                let lacking = problem.missing.is_some().then(|| problem.clone());
                entry.update(|state| state.live.lacking = lacking);
                State::NotStarted(problem.message)
            }
        }
    }

    /// Run again.
    pub(super) async fn run_script(
        &self,
        entry: &Arc<Entry>,
        script: Script,
        caller: &CallerEnv,
        receipt: &Receipt,
    ) -> Result<(), Problem> {
        let _turn = self.take_turn(entry).await?;
        self.settle_one(entry).await?;
        let (record, name, settings) = (entry.record(), script.name(), self.settings(entry).await?);
        let run = new_run(&settings, script).ok_or_else(|| {
            match &entry.state.borrow().live.untrusted {
                Some(file) if settings.has(Key::Script(script)) => view::untrusted(file),
                _ => Problem::refused(format!("{} has no {name} script", record.label())).hint(
                    "set one under [scripts] in .lumbridge.toml, or with `lumbridge project set`",
                ),
            }
        })?;
        self.advance(entry).await;
        if let Some(live) = entry
            .read(|record| record.activation.runs.get(&script).filter(|run| run.is_live()).cloned())
        {
            return Err(Problem::refused(format!("the {name} script is still running"))
                .hint(format!("end it first with `lumbridge kill {}`", live.session)));
        } else if !record.activation.active && script != Script::Teardown {
            let hint = format!("`lumbridge workspace activate {}` runs its scripts", record.id);
            return Err(Problem::refused(format!("{} is not active", record.label())).hint(hint));
        }
        entry.update(|state| (state.live.caller_env, state.live.lacking) = (caller.clone(), None));
        self.commit_for(entry, |record| record.activation.begin(script, run), Some(receipt))
            .await?;
        self.advance(entry).await;
        entry.state.borrow().live.lacking.clone().map_or(Ok(()), Err)
    }
}
