//! Replaces a damaged database, before the runtime opens it, with one that has every table that
//! could still be read. Sessions are then found from their folders and their keepers.

use std::path::Path;

use lumbridge_core::Problem;
use lumbridge_home::{Home, durable, private_folder};
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use super::swap::{self, Incoming, UNSEEN};
use crate::store::{self, Store, problem};

/// A larger one is checked at a start only once it is suspected, so recovery stays quick.
const ALWAYS_CHECKED_BYTES: u64 = 32 << 20;

/// Less than the tables take with no rows. A young database may still have them all in its log.
const SCHEMA_BYTES: u64 = 128 << 10;

/// Has the next runtime check the database in full.
pub fn suspect(home: &Home) {
    let _ = lumbridge_home::private_file(&home.suspect_marker());
}

fn is_missing(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
}

/// SQLite must not open such a file, since it would delete its log.
fn has_no_length(path: &Path) -> bool {
    is_missing(path) || path.metadata().is_ok_and(|it| it.len() == 0)
}

async fn is_blank(path: &Path) -> bool {
    if has_no_length(path) {
        return true;
    }
    let Ok(mut connection) = store::open_apart(path, true).await else { return false };
    let tables = sqlx::query_scalar("SELECT count(*) FROM sqlite_schema");
    let tables: Result<i64, _> = tables.fetch_one(&mut connection).await;
    let _ = connection.close().await;
    tables.is_ok_and(|count| count == 0)
}

async fn fault(home: &Home) -> Option<String> {
    let (path, is_suspected) = (home.database(), home.suspect_marker().exists());
    if is_missing(&path) {
        return home.host_id_file().exists().then(|| "it is missing".into());
    }
    let bytes = path.metadata().ok()?.len();
    if bytes > ALWAYS_CHECKED_BYTES && !is_suspected {
        return None;
    }
    // SQLite takes an empty file for a new one, but the id's file is written after the tables.
    if bytes < SCHEMA_BYTES && home.host_id_file().exists() && is_blank(&path).await {
        return Some("it is empty".into());
    }
    // A full disk or a lack of descriptors says nothing of the file.
    store::first_fault(&path, is_suspected).await.ok()?
}

/// First finishes a restore that was cut short.
pub async fn if_damaged(home: &Home) -> Result<(), Problem> {
    swap::finish(home)?;
    if let Some(fault) = fault(home).await {
        if !has_no_length(&home.database()) {
            store::refuse_if_newer(&home.database()).await?;
        }
        rescue(home, &fault).await?;
    }
    let _ = std::fs::remove_file(home.suspect_marker());
    Ok(())
}

async fn rescue(home: &Home, fault: &str) -> Result<(), Problem> {
    let incoming = Incoming::begin(home, "damaged")?;
    let failed = |error| Problem::io(format!("write in {}", incoming.folder.display()), &error);
    let store = Store::open_file(&incoming.folder, store::remembered_host_id(home)).await?;
    let mut connection = store.pool().acquire().await.map_err(problem)?;
    let salvaged = salvage(&mut connection, &home.database()).await;
    drop(connection);
    store.close().await;
    let (read, mut lost) = salvaged?;
    if lost.iter().any(|table| table == "workspaces") {
        // They are nothing without their workspaces, and the runtime drops them.
        lost.extend(["projects", "tasks"].map(String::from));
        lost.sort();
        lost.dedup();
    }

    // The runtime deletes evidence and baselines whose records are gone.
    if lost.iter().any(|table| table == "projects" || table == "verifications") {
        let keep = |name: &&str| private_folder(&incoming.folder.join(name));
        ["evidence", "baselines"].iter().try_for_each(keep).map_err(failed)?;
    }
    let outcome = match (read, &lost[..]) {
        (0, _) => "None of it could be read, so only sessions are back".to_owned(),
        (_, []) => "All of its tables could be read, and are in a new one".to_owned(),
        _ => format!("A new one has all of its tables but {}", lost.join(", ")),
    };
    let notice = format!(
        "The database was damaged, and is set aside in {}\n{outcome}. Running sessions go on. \
         `lumbridge restore --replace FILE` goes back to a backup. The fault: {fault}\n",
        incoming.aside.display()
    );
    tracing::error!("{}", notice.trim_end().replace('\n', ". "));
    durable::write(&incoming.folder.join(UNSEEN), notice.as_bytes()).map_err(failed)?;
    incoming.commit()
}

/// Copies each table whole or not at all. Gives how many it read, and the names of the others.
async fn salvage(new: &mut SqliteConnection, old: &Path) -> Result<(usize, Vec<String>), Problem> {
    // In the order of their making, so a row comes after the one that it refers to.
    let tables = sqlx::query_scalar(
        r"SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'host'
          AND name NOT LIKE 'sqlite\_%' ESCAPE '\' AND name NOT LIKE '\_%' ESCAPE '\' ORDER BY rowid",
    );
    let tables: Vec<String> = tables.fetch_all(&mut *new).await.map_err(problem)?;
    if has_no_length(old) {
        return Ok((0, tables));
    }
    // Without this, SQLite reads nothing of a file that is shorter than its header says.
    sqlx::query("PRAGMA writable_schema = ON").execute(&mut *new).await.map_err(problem)?;
    let attach = sqlx::query("ATTACH ? AS old").bind(format!("{}?mode=ro", store::uri(old)));
    if let Err(error) = attach.execute(&mut *new).await {
        return if is_passing(&error) { Err(problem(error)) } else { Ok((0, tables)) };
    }
    let _ =
        sqlx::query("UPDATE main.host SET id = (SELECT id FROM old.host)").execute(&mut *new).await;
    let (mut read, mut lost) = (0, Vec::new());
    for table in tables {
        // The condition keeps SQLite from copying the pages of a damaged index as they are.
        let copy =
            format!("INSERT INTO main.{table} SELECT * FROM old.{table} NOT INDEXED WHERE 1");
        match sqlx::query(AssertSqlSafe(copy)).execute(&mut *new).await {
            Ok(_) => read += 1,
            Err(error) if is_passing(&error) => return Err(problem(error)),
            Err(_) => lost.push(table),
        }
    }
    let _ = sqlx::query("DETACH old").execute(new).await;
    Ok((read, lost))
}

/// Whether a table that could not be copied now might be later, so that it must not be given up.
fn is_passing(error: &sqlx::Error) -> bool {
    /// SQLite's codes for a busy file, no memory, a full disk, and a file that it cannot open.
    const PASSING: [i32; 4] = [5, 7, 13, 14];
    store::code(error).is_none_or(|code| PASSING.contains(&code))
}
