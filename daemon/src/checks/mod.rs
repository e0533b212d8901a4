//! Checks: a command that runs, sandboxed and with a time limit, on one commit in a throw-away
//! checkout. Landings and gates decide what to run and store what came of it. Knows nothing of jobs.

mod checkouts;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use lumbridge_api::landings::tail;
use lumbridge_core::{Problem, ProblemKind, SessionId};
use lumbridge_home::Home;
use lumbridge_screen::Size;
use lumbridge_workspace::settings::Key;
use tokio::sync::RwLock;

use crate::clock;
use crate::sessions::{LaunchSpec, NewSession, Sandboxed, Session, Sessions};
use crate::workspaces::{Entry, Workspaces};

/// Only the end of the output is kept.
const OUTPUT_BYTES: usize = 64 << 10;

/// Nobody is there to answer, so a test runner must not wait for keys or watch files.
const UNATTENDED: [(&str, &str); 4] =
    [("CI", "true"), ("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_TERMINAL_PROMPT", "0")];

/// One shell, so that the command has the prelude's functions too. The prelude may read a file of
/// the commit, and an `exit 0` there must not pass for the command's.
const WRAPPER: &str = "exec </dev/null; prelude() { command eval \"$1\"; }; lumbridge_began=; \
    trap '[ \"$lumbridge_began\" ] || { echo shell_setup exited before the command; exit 1; }' EXIT; \
    prelude \"$1\"; lumbridge_began=1; eval \"set --\n$2\"";

pub struct Check {
    /// Stored by the caller first. However often a check is run, each id's command starts once.
    pub session: SessionId,
    pub name: String,
    pub repository: Arc<Entry>,
    pub folder: PathBuf,
    /// Shell text.
    pub command: String,
    pub env: BTreeMap<String, String>,
    /// From the session's start, whatever becomes of the runtime.
    pub limit: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Passed,
    Failed(i32),
    TimedOut,
    /// Its session was lost or removed, so its result is unknown.
    Lost,
}

impl Ending {
    /// Completes "the command …".
    pub fn describe(self, limit: Duration) -> String {
        match self {
            Self::Passed => "passed".into(),
            Self::Failed(code) => format!("exited with status {code}"),
            Self::TimedOut => format!("did not end within {} s", limit.as_secs()),
            Self::Lost => "was lost before it ended".into(),
        }
    }
}

pub struct Outcome {
    pub ending: Ending,
    pub output: String,
}

/// Clones share everything.
#[derive(Clone)]
pub struct Checks {
    home: Home,
    sessions: Sessions,
    workspaces: Workspaces,
    /// Read while a session starts, so that `forget` cannot pass one by.
    starting: Arc<RwLock<()>>,
}

impl Checks {
    pub fn new(home: Home, sessions: Sessions, workspaces: Workspaces) -> Self {
        Self { home, sessions, workspaces, starting: Arc::default() }
    }

    /// Starts the check, or takes up the one that has this session. An error means that nothing ran.
    /// Dropping the call leaves it running.
    pub async fn run(&self, check: &Check) -> Result<Outcome, Problem> {
        let session = match self.sessions.get(check.session.as_str()) {
            Some(session) => session,
            None => match self.start(check).await {
                // It has started before, and someone has removed it.
                Err(problem)
                    if problem.message.contains(check.session.as_str())
                        && problem.kind == ProblemKind::NotFound =>
                {
                    return Ok(Outcome { ending: Ending::Lost, output: String::new() });
                }
                started => started?,
            },
        };
        // Its start is known only to the second.
        let age = (clock::now() - session.snapshot().created_at - 1).max(0).unsigned_abs();
        let left = check.limit.saturating_sub(Duration::from_secs(age));
        let in_time = tokio::time::timeout(left, session.ended()).await.is_ok();
        let ending = match session.snapshot().exit_code {
            _ if !in_time => Ending::TimedOut,
            Some(0) => Ending::Passed,
            Some(code) => Ending::Failed(code),
            None => Ending::Lost,
        };
        if !in_time && let Err(problem) = self.sessions.end(&session).await {
            tracing::warn!(session = %session.id, "a check outlives its limit: {problem}");
        }
        let output = self.sessions.last_words(&session, OUTPUT_BYTES).await;
        Ok(Outcome { ending, output: output.unwrap_or_else(|problem| problem.message) })
    }

    /// Whether its session is there to be taken up.
    pub fn has(&self, session: &SessionId) -> bool {
        self.sessions.get(session.as_str()).is_some()
    }

    async fn start(&self, check: &Check) -> Result<Arc<Session>, Problem> {
        // The repository's own settings: the work that is being checked has no say in them.
        let prelude = self.workspaces.settings(&check.repository).await?.get(Key::ShellSetup);
        let root = check.repository.record();
        let mut env: BTreeMap<String, String> =
            UNATTENDED.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        env.insert("LUMBRIDGE_ROOT_PATH".into(), root.path_text());
        env.extend(check.env.clone());
        let words = ["/bin/sh", "-c", WRAPPER, "sh", &prelude.unwrap_or_default(), &check.command];
        let readable = vec![root.common_dir.join("objects").to_string_lossy().into()];
        let spec = LaunchSpec {
            command: words.map(Into::into).into(),
            cwd: check.folder.to_string_lossy().into(),
            env,
            owner: "check".into(),
            sandbox: Some(Sandboxed { readable, repository: root.id, ..Sandboxed::default() }),
            ..LaunchSpec::default()
        };
        let new = NewSession {
            id: check.session.clone(),
            name: check.name.chars().take(100).collect(),
            spec,
            size: Size::DEFAULT,
            caller_env: Default::default(),
            private_env: Default::default(),
        };
        let (sessions, starting) =
            (self.sessions.clone(), self.starting.clone().read_owned().await);
        let start = async move { (sessions.start(new).await, starting).0 };
        tokio::spawn(start).await.map_err(Problem::internal)?
    }

    /// Ends the check's process tree, and removes its session.
    pub async fn forget(&self, session: &SessionId) {
        drop(self.starting.write().await);
        if let Some(found) = self.sessions.get(session.as_str())
            && let Err(problem) = self.sessions.dispose_of(found).await
        {
            tracing::warn!(%session, "cannot remove a check's session: {problem}");
        }
    }
}
