//! What goes into a backup, and in which order.
//!
//! The database is copied first, in one transaction. Every file is written before the row that names
//! it, so files that are read afterwards are never behind the copy.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use lumbridge_api::v1;
use lumbridge_backup::{CONFIG, DATABASE, FORMAT, HALTED, Header, SESSIONS, STORES, Writer};
use lumbridge_core::{Problem, VERSION};
use lumbridge_home::{Home, private_folder};
use lumbridge_journal::Soundness;
use sqlx::{Connection, SqliteConnection};
use walkdir::WalkDir;

use super::scrub;
use crate::clock;
use crate::store::{self, problem};

pub struct Snapshot {
    home: Home,
    header: Header,
    /// Has the copy of the database, and goes with this.
    folder: tempfile::TempDir,
    sessions: Vec<String>,
    secrets: u32,
    halted: bool,
}

/// The user's own files, which may be outside the data folder.
pub fn configuration(home: &Home) -> [(&'static str, PathBuf); 3] {
    let file = home.config_file().to_owned();
    [("config.toml", file), ("harnesses", home.harnesses()), ("packs", home.packs())]
}

/// Only live rows reach the copy, so nothing that was deleted lingers in a free page.
async fn copy(mut from: SqliteConnection, to: &Path) -> Result<(), Problem> {
    let query = sqlx::query("VACUUM INTO ?").bind(store::uri(to));
    let copied = query.execute(&mut from).await.map(drop);
    copied.and(from.close().await).map_err(problem)
}

impl Snapshot {
    pub fn scratch(home: &Home) -> PathBuf {
        home.scratch().join("backups")
    }

    /// It has a connection of its own, so no writer waits for it.
    pub async fn take(home: Home) -> Result<Self, Problem> {
        let (scratch, created_at) = (Self::scratch(&home), clock::now());
        let folder = (private_folder(&scratch).and_then(|()| tempfile::tempdir_in(&scratch)))
            .map_err(|error| Problem::io(format!("write in {}", scratch.display()), &error))?;
        let unscrubbed = folder.path().join("unscrubbed.db");
        copy(store::open_apart(&home.database(), true).await.map_err(problem)?, &unscrubbed)
            .await?;
        let halted = home.halt_marker().exists();

        let mut database = store::open_apart(&unscrubbed, false).await.map_err(problem)?;
        scrub::scrub(&mut database).await?;
        let sessions = sqlx::query_scalar("SELECT id FROM sessions WHERE NOT removing");
        let sessions: Vec<String> = sessions.fetch_all(&mut database).await.map_err(problem)?;
        let facts = sqlx::query_as("SELECT id, (SELECT count(*) FROM secrets) FROM host");
        let (host_id, secrets): (String, u32) =
            facts.fetch_one(&mut database).await.map_err(problem)?;
        copy(database, &folder.path().join(DATABASE)).await?;
        let _ = std::fs::remove_file(unscrubbed);

        let (version, data) = (VERSION.into(), home.data().to_string_lossy().into_owned());
        let header = Header { format: FORMAT, version, host_id, created_at, folder: data };
        Ok(Self { home, header, folder, sessions, secrets, halted })
    }

    /// Each name in the backup, and its source, but for sessions.
    fn trees(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        let stores = STORES.into_iter().filter(|name| *name != SESSIONS);
        let config =
            configuration(&self.home).map(|(name, path)| (Path::new(CONFIG).join(name), path));
        stores.map(|name| (name.into(), self.home.data().join(name))).chain(config)
    }

    /// About how much `write` will read.
    pub fn size(&self) -> u64 {
        let sources = self.trees().map(|(_, path)| path);
        let sources = sources.chain([self.folder.path().to_owned(), self.home.sessions()]);
        let files = sources.flat_map(WalkDir::new).flatten().filter(|it| it.file_type().is_file());
        files.filter_map(|file| Some(file.metadata().ok()?.len())).sum()
    }

    pub fn write(
        self,
        out: impl Write,
        progress: impl FnMut(u64) + 'static,
    ) -> io::Result<v1::BackupSummary> {
        let mut writer = Writer::new(out, &self.header, progress)?;
        writer.file(DATABASE.as_ref(), &self.folder.path().join(DATABASE))?;
        if self.halted {
            writer.bytes(HALTED.as_ref(), &[], None)?;
        }
        for (name, path) in self.trees() {
            writer.tree(&name, &path)?;
        }
        let mut damaged = 0;
        for id in &self.sessions {
            let (name, folder) = (Path::new(SESSIONS).join(id), self.home.sessions().join(id));
            damaged += session(&mut writer, &name, &folder).map_err(|error| {
                io::Error::new(error.kind(), format!("{}: {error}", folder.display()))
            })?;
        }
        let (mut out, files) = writer.finish()?;
        out.flush()?;
        Ok(v1::BackupSummary {
            host_id: self.header.host_id,
            created_at: self.header.created_at,
            bytes: 0,
            files,
            sessions: self.sessions.len() as u32,
            secrets: self.secrets,
            damaged,
        })
    }
}

/// A segment is listed only once those before it are finished, so the copy is a prefix of the output.
/// Returns how many were damaged.
fn session(writer: &mut Writer<impl Write>, name: &Path, folder: &Path) -> io::Result<u32> {
    let mut damaged = 0;
    writer.folder(name)?;
    for segment in lumbridge_journal::segments(folder)? {
        if let Some((segment, bytes)) = segment.copy(folder)? {
            damaged += u32::from(segment.soundness_of(&bytes) == Soundness::Damaged);
            let metadata = segment.path(folder).metadata().ok();
            writer.bytes(&segment.path(name), &bytes, metadata.as_ref())?;
        }
    }
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(b"errors-") {
            writer.tree(&name.join(entry.file_name()), &entry.path())?;
        }
    }
    Ok(damaged)
}
