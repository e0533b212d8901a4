//! The database, and the receipts that make mutations safe to repeat. Each capability has its own SQL.
//! Knows none of them.

mod apart;
mod receipts;
mod records;
mod reserve;

use std::path::Path;

pub use apart::{first_fault, open_apart, uri};
use lumbridge_core::{HostId, Problem, ProblemKind};
use lumbridge_home::{Home, durable};
pub use receipts::Receipt;
pub use records::{NO_RECEIPT, Stored};
use reserve::Reserve;
use sqlx::migrate::Migrator;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, SqlitePool};

static MIGRATOR: Migrator = sqlx::migrate!("../migrations");

/// SQLite's primary result codes.
const IO_ERROR: i32 = 10;
const CORRUPT: i32 = 11;
const FULL: i32 = 13;
const NOT_A_DATABASE: i32 = 26;

const DAMAGED: &str = "the database is damaged";

/// SQLite's primary result code.
pub fn code(error: &sqlx::Error) -> Option<i32> {
    Some(error.as_database_error()?.code()?.parse::<i32>().ok()? & 0xff)
}

pub fn is_damage(problem: &Problem) -> bool {
    problem.message.starts_with(DAMAGED)
}

/// Turns a database error into one for users: `.map_err(store::problem)`.
pub fn problem(error: sqlx::Error) -> Problem {
    let reason =
        error.as_database_error().map_or(error.to_string(), |error| error.message().to_owned());
    match code(&error) {
        Some(FULL | IO_ERROR) => Problem::disk_full(format!("cannot write the database: {reason}")),
        Some(CORRUPT | NOT_A_DATABASE) => Problem::refused(format!("{DAMAGED}: {reason}"))
            .hint("run `lumbridge doctor`, which says how to keep what can be read"),
        _ => Problem::internal(format!("the database failed: {reason}")),
    }
}

/// Clones share one connection, so do not use `pool` while holding a transaction.
#[derive(Clone)]
pub struct Store {
    pool: SqlitePool,
    host_id: HostId,
    reserve: Reserve,
    in_flight: receipts::InFlight,
}

impl Store {
    pub async fn open(home: &Home) -> Result<Self, Problem> {
        let reserve = Reserve::new(home.reserve());
        let (path, remembered) = (home.database(), remembered_host_id(home));
        let (pool, host_id) = reserve.spend_on(|| connect(&path, remembered.clone())).await?;
        if remembered.as_ref() != Some(&host_id)
            && let Err(error) = durable::write(&home.host_id_file(), host_id.as_str().as_bytes())
        {
            tracing::warn!("cannot keep a copy of the host's id: {error}");
        }
        reserve.refill();
        Ok(Self { pool, host_id, reserve, in_flight: Default::default() })
    }

    /// The database in a folder that is not yet a home. It writes no other file there.
    pub async fn open_file(folder: &Path, if_new: Option<HostId>) -> Result<Self, Problem> {
        let home = Home::at(folder.to_owned());
        let (pool, host_id) = connect(&home.database(), if_new).await?;
        let reserve = Reserve::new(home.reserve());
        Ok(Self { pool, host_id, reserve, in_flight: Default::default() })
    }

    /// Leaves the database as one file.
    pub async fn close(&self) {
        self.pool.close().await;
    }

    pub fn pool(&self) -> &SqlitePool {
        &self.pool
    }

    pub fn host_id(&self) -> &HostId {
        &self.host_id
    }

    /// For a write that stops work or frees space. On a full disk it is tried again with space
    /// from the reserve.
    pub async fn essential<T, Write>(&self, write: impl Fn() -> Write) -> Result<T, Problem>
    where
        Write: Future<Output = Result<T, Problem>>,
    {
        self.reserve.spend_on(write).await
    }

    /// Refuses new work while the disk is too full to set the reserve aside.
    pub fn require_space(&self) -> Result<(), Problem> {
        if self.reserve.refill() { Ok(()) } else { Err(Problem::disk_full("the disk is full")) }
    }
}

/// The keyring's entries and other hosts know this one by its id, so that outlasts a database.
pub fn remembered_host_id(home: &Home) -> Option<HostId> {
    let id = std::fs::read_to_string(home.host_id_file()).ok()?;
    let is_id = (1..=64).contains(&id.len()) && id.bytes().all(|it| it.is_ascii_alphanumeric());
    is_id.then(|| HostId::stored(id))
}

async fn connect(path: &Path, if_new: Option<HostId>) -> Result<(SqlitePool, HostId), Problem> {
    refuse_if_newer(path).await?;
    // SQLite gives its other files the mode of this one.
    lumbridge_home::private_file(path)
        .map_err(|error| Problem::io(format!("open {}", path.display()), &error))?;
    let options = SqliteConnectOptions::new()
        .filename(path)
        .journal_mode(SqliteJournalMode::Wal)
        // What a caller was told is accepted must survive a power cut.
        .synchronous(SqliteSynchronous::Full)
        // On macOS, a plain fsync stops at the drive's cache.
        .pragma("fullfsync", "ON")
        .disable_statement_logging();
    // With no time limits the pool sets no timer, so an idle runtime never wakes.
    let pool = SqlitePoolOptions::new()
        .max_connections(1)
        .idle_timeout(None)
        .max_lifetime(None)
        .test_before_acquire(false)
        .connect_with(options)
        .await
        .map_err(problem)?;
    MIGRATOR.run(&pool).await.map_err(|error| match error {
        sqlx::migrate::MigrateError::Execute(error)
        | sqlx::migrate::MigrateError::ExecuteMigration(error, _) => problem(error),
        other => Problem::refused(format!("cannot upgrade {}: {other}", path.display()))
            .hint("run the release of Lumbridge that wrote it"),
    })?;
    sqlx::query("INSERT INTO host (id) SELECT ? WHERE NOT EXISTS (SELECT 1 FROM host)")
        .bind(if_new.unwrap_or_else(HostId::generate).as_str())
        .execute(&pool)
        .await
        .map_err(problem)?;
    let id: String =
        sqlx::query_scalar("SELECT id FROM host").fetch_one(&pool).await.map_err(problem)?;
    Ok((pool, HostId::stored(id)))
}

/// Looks without writing, since even closing a writable connection changes the file.
pub async fn refuse_if_newer(path: &Path) -> Result<(), Problem> {
    let options =
        SqliteConnectOptions::new().filename(path).read_only(true).disable_statement_logging();
    let Ok(mut connection) = options.connect().await else { return Ok(()) };
    let query = sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations");
    let found: Option<i64> = query.fetch_one(&mut connection).await.unwrap_or_default();
    let _ = connection.close().await;
    if found > MIGRATOR.iter().map(|migration| migration.version).max() {
        let message = format!("{} was written by a newer release of Lumbridge", path.display());
        return Err(Problem::new(ProblemKind::Incompatible, message).hint(
            "upgrade Lumbridge, or set LUMBRIDGE_HOME to another folder; nothing was changed",
        ));
    }
    Ok(())
}
