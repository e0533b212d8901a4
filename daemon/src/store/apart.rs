//! Connections beside the runtime's own, for long reads that no writer should wait for.

use std::fmt::Write;
use std::path::Path;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, SqliteConnection};

use super::{CORRUPT, NOT_A_DATABASE, code};

pub async fn open_apart(path: &Path, read_only: bool) -> Result<SqliteConnection, sqlx::Error> {
    let options = SqliteConnectOptions::new().filename(path).read_only(read_only);
    options.disable_statement_logging().connect().await
}

/// How a statement names a file, whatever bytes its absolute path has.
pub fn uri(path: &Path) -> String {
    path.as_os_str().as_encoded_bytes().iter().fold("file://".to_owned(), |mut uri, &byte| {
        let _ = if byte == b'/' { write!(uri, "/") } else { write!(uri, "%{byte:02x}") };
        uri
    })
}

/// What SQLite's own check finds. `thorough` compares indexes with their tables too. An error is one
/// that says nothing about the file.
pub async fn first_fault(path: &Path, thorough: bool) -> Result<Option<String>, sqlx::Error> {
    let check = async {
        let mut connection = open_apart(path, true).await?;
        let sql = if thorough { "PRAGMA integrity_check(1)" } else { "PRAGMA quick_check(1)" };
        let said: Result<String, _> = sqlx::query_scalar(sql).fetch_one(&mut connection).await;
        let _ = connection.close().await;
        said
    };
    let said = match check.await {
        Ok(said) => said,
        Err(error) if matches!(code(&error), Some(CORRUPT | NOT_A_DATABASE)) => {
            error.as_database_error().map(|it| it.message().to_owned()).unwrap_or_default()
        }
        Err(error) => return Err(error),
    };
    // Its first line may only name the schema.
    Ok((said != "ok").then(|| lumbridge_core::text::one_line(said.lines().last().unwrap_or(""))))
}
