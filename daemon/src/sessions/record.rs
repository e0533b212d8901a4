//! What is known of a session, and its row in the database.

use std::collections::BTreeMap;

use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::Problem;
use lumbridge_screen::Size;
use serde::{Deserialize, Serialize};
use sqlx::{SqliteConnection, SqlitePool};

use super::Given;
use crate::clock::now;
use crate::store::problem;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, sqlx::Type)]
#[sqlx(rename_all = "lowercase")]
pub enum State {
    /// The first run is not yet confirmed. Clients never see it.
    #[default]
    New,
    Running,
    Exited,
    Lost,
}

/// What each run starts with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LaunchSpec {
    pub command: Vec<String>,
    /// The command is the user's shell, to be run as a login shell.
    pub login: bool,
    pub cwd: String,
    pub env: BTreeMap<String, String>,
    /// Shell text that runs first, in the shell that then becomes the command.
    pub prelude: String,
    /// On pipes, and not in a terminal.
    pub pipes: bool,
    pub workspace_id: String,
    /// As `owner` in the API.
    pub owner: String,
    /// The harness profile that it runs under, whose secrets it gets.
    pub profile: String,
    /// Secrets to grant a new session, by variable. From then on its grants say what it gets.
    #[serde(skip)]
    pub secrets: BTreeMap<String, String>,
    /// Its latest run was given something to mask.
    pub masked: bool,
    pub sandbox: Option<super::Sandboxed>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct LaunchRecord {
    name: String,
    launch: LaunchSpec,
    created_at: i64,
    given: Given,
}

impl TryFrom<String> for LaunchSpec {
    type Error = serde_json::Error;

    fn try_from(json: String) -> Result<Self, Self::Error> {
        serde_json::from_str(&json)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, sqlx::FromRow)]
pub struct Record {
    pub id: String,
    pub host_id: String,
    pub name: String,
    #[sqlx(try_from = "String")]
    pub launch: LaunchSpec,
    pub state: State,
    pub launch_request: Option<String>,
    pub removing: bool,
    pub run: u32,
    pub pid: Option<u32>,
    pub keeper_pid: Option<u32>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub cwd: String,
    pub title: String,
    pub columns: u32,
    pub rows: u32,
    pub sequence: u64,
    pub bells: u64,
    pub created_at: i64,
    pub ended_at: Option<i64>,
    /// The shell reports its folder, so the system need not be asked.
    #[sqlx(skip)]
    pub cwd_reported: bool,
    #[sqlx(skip)]
    pub storage_error: Option<String>,
    #[sqlx(skip)]
    pub program: String,
}

impl Record {
    pub fn is_visible(&self) -> bool {
        self.state != State::New && !self.removing
    }

    pub fn is_running(&self) -> bool {
        self.state == State::Running
    }

    pub fn size(&self) -> Size {
        Size::nearest(self.columns, self.rows)
    }

    /// The committed launch has happened.
    pub fn begin_run(&mut self) {
        if self.launch_request.take().is_some() {
            (self.state, self.run) = (State::Running, self.run + 1);
            (self.exit_code, self.signal, self.ended_at) = (None, None, None);
            self.cwd.clone_from(&self.launch.cwd);
        }
    }

    pub fn end_run(&mut self, state: State) {
        (self.state, self.pid, self.keeper_pid) = (state, None, None);
        self.program.clear();
        self.ended_at.get_or_insert_with(now);
    }

    /// Asks the system what has the terminal, and where the session is unless its shell says.
    pub fn observe_process(&mut self) {
        let program = self.pid.and_then(lumbridge_keeper::tree::foreground_program);
        self.program = lumbridge_core::text::one_line(&program.unwrap_or_default());
        let pid = self.pid.filter(|_| !self.cwd_reported);
        let pid = if self.launch.sandbox.is_some() {
            pid.map(lumbridge_sandbox::inside::command_pid)
        } else {
            pid
        };
        let folder = pid.and_then(lumbridge_keeper::tree::working_folder);
        if let Some(folder) = folder.and_then(|folder| folder.into_os_string().into_string().ok()) {
            self.cwd = folder;
        }
    }

    /// What a keeper holds for the next runtime: the secrets to mask, and the rest in case the
    /// database is lost.
    pub fn for_keeper(&self, given: &Given) -> Vec<u8> {
        let (name, launch, given) = (self.name.clone(), self.launch.clone(), given.clone());
        serde_json::to_vec(&LaunchRecord { name, launch, created_at: self.created_at, given })
            .unwrap_or_default()
    }

    /// Read apart from the rest, which another release may have written differently.
    pub fn given_from_keeper(bytes: &[u8]) -> Given {
        #[derive(Deserialize)]
        struct Part {
            given: Given,
        }
        serde_json::from_slice(bytes).map(|Part { given }| given).unwrap_or_default()
    }

    /// Fills in a record that was made from the disk alone.
    pub fn restore_from_keeper(&mut self, bytes: &[u8]) {
        if let Ok(LaunchRecord { name, launch, created_at, .. }) = serde_json::from_slice(bytes) {
            (self.name, self.launch, self.created_at) = (name, launch, created_at);
        }
    }

    /// Oldest first.
    pub async fn load_all(pool: &SqlitePool) -> Result<Vec<Self>, Problem> {
        sqlx::query_as("SELECT * FROM sessions ORDER BY rowid")
            .fetch_all(pool)
            .await
            .map_err(problem)
    }

    pub async fn save(&self, transaction: &mut SqliteConnection) -> Result<(), Problem> {
        // Replacing keeps the rowid, which is the order of creation.
        sqlx::query(
            "INSERT OR REPLACE INTO sessions (
                 rowid, id, host_id, name, launch, state, launch_request, removing, run, pid, keeper_pid,
                 exit_code, signal, cwd, title, columns, rows, sequence, bells, created_at, ended_at)
             VALUES ((SELECT rowid FROM sessions WHERE id = ?1), ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10,
                 ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20)",
        )
        .bind(&self.id)
        .bind(&self.host_id)
        .bind(&self.name)
        .bind(serde_json::to_string(&self.launch).map_err(Problem::internal)?)
        .bind(self.state)
        .bind(&self.launch_request)
        .bind(self.removing)
        .bind(self.run)
        .bind(self.pid)
        .bind(self.keeper_pid)
        .bind(self.exit_code)
        .bind(self.signal)
        .bind(&self.cwd)
        .bind(&self.title)
        .bind(self.columns)
        .bind(self.rows)
        .bind(self.sequence as i64)
        .bind(self.bells as i64)
        .bind(self.created_at)
        .bind(self.ended_at)
        .execute(transaction)
        .await
        .map(drop)
        .map_err(problem)
    }

    pub async fn delete(&self, transaction: &mut SqliteConnection) -> Result<(), Problem> {
        let query = sqlx::query("DELETE FROM sessions WHERE id = ?").bind(&self.id);
        query.execute(transaction).await.map(drop).map_err(problem)
    }
}

impl From<&Record> for v1::Session {
    fn from(record: &Record) -> Self {
        let state = match record.state {
            State::New => v1::SessionState::Unspecified,
            State::Running => v1::SessionState::Running,
            State::Exited => v1::SessionState::Exited,
            State::Lost => v1::SessionState::Lost,
        };
        Self {
            id: record.id.clone(),
            name: record.name.clone(),
            host_id: record.host_id.clone(),
            host: LOCAL_HOST.to_owned(),
            state: state.into(),
            pid: record.pid,
            keeper_pid: record.keeper_pid,
            exit_code: record.exit_code,
            signal: record.signal,
            cwd: record.cwd.clone(),
            sequence: record.sequence,
            command: record.launch.command.clone(),
            size: Some(record.size().into()),
            title: record.title.clone(),
            run: record.run,
            created_at: record.created_at,
            ended_at: record.ended_at,
            bells: record.bells,
            program: record.program.clone(),
            workspace_id: record.launch.workspace_id.clone(),
            owner: record.launch.owner.clone(),
            sandbox: record.launch.sandbox.as_ref().map(Into::into),
            storage_error: record.storage_error.clone().unwrap_or_default(),
        }
    }
}
