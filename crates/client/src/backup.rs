//! Fetches a backup from a runtime, and puts it in a file that is whole or not there.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use lumbridge_api::{status, v1};
use lumbridge_core::Problem;
use lumbridge_home::durable;

use crate::{Client, Connection};

const BEFORE_DAMAGE: &str = "before-damage";

/// One try. `each` is given every piece, and its error ends the backup.
pub async fn fetch<E>(
    api: &Connection,
    mut each: impl FnMut(&v1::BackupPiece) -> Result<(), E>,
) -> Result<Result<v1::BackupSummary, E>, tonic::Status> {
    let mut backups = v1::backups_client::BackupsClient::new(api.transport());
    let mut pieces = backups.take(v1::TakeBackupRequest {}).await?.into_inner();
    let mut bytes = 0;
    while let Some(piece) = pieces.message().await? {
        bytes += piece.data.len() as u64;
        if let Err(error) = each(&piece) {
            return Ok(Err(error));
        } else if let Some(summary) = piece.summary.filter(|summary| summary.bytes == bytes) {
            return Ok(Ok(summary));
        }
    }
    Err(status::from_problem(Problem::internal("the backup ended before it was whole")))
}

/// An earlier backup at `path` is replaced once the new one is on the disk. If the runtime goes away
/// meanwhile, it starts again. `progress` hears how much is read, and of how much.
pub async fn save(
    client: &Client,
    path: &Path,
    progress: impl Fn(u64, u64),
) -> Result<v1::BackupSummary, Problem> {
    let failed = |error| Problem::io(format!("write {}", path.display()), &error);
    let target = replaceable(path)?;
    let (folder, progress) = (target.parent().unwrap_or(Path::new("/")), &progress);
    let attempt = |api: Connection| async move {
        let made = tempfile::Builder::new().prefix(".lumbridge-backup-").tempfile_in(folder);
        let mut file = match made {
            Ok(file) => file,
            // Its own message would name the temporary file.
            Err(error) => return Ok(Err(folder.read_dir().err().unwrap_or(error.kind().into()))),
        };
        let write = |piece: &v1::BackupPiece| {
            progress(piece.read_bytes, piece.total_bytes);
            file.as_file_mut().write_all(&piece.data)
        };
        let fetched = fetch(&api, write).await?;
        Ok(fetched.map(|summary| (summary, file)))
    };
    let (summary, file) = client.retrying(attempt).await?.map_err(failed)?;
    let is_damaged = summary.damaged > 0;
    let keep = move || {
        file.as_file().sync_all()?;
        // The earlier one may have the only good copy.
        let earlier = target.with_added_extension(BEFORE_DAMAGE);
        if is_damaged && target.exists() && !earlier.exists() {
            std::fs::rename(&target, earlier)?;
        }
        file.persist(&target)?;
        durable::sync_entry(&target)
    };
    tokio::task::spawn_blocking(keep).await.map_err(Problem::internal)?.map_err(failed)?;
    Ok(summary)
}

/// What the user must be told of it.
pub fn warning(summary: &v1::BackupSummary) -> Option<String> {
    (summary.damaged > 0).then(|| {
        format!(
            "it has {}, which `lumbridge doctor` names; a backup that it replaces is kept as \
             .{BEFORE_DAMAGE}, unless one is there",
            lumbridge_core::text::count(summary.damaged as usize, "damaged history file")
        )
    })
}

/// Follows a link, and refuses what could not be an earlier backup.
fn replaceable(path: &Path) -> Result<PathBuf, Problem> {
    let failed = |error| Problem::io(format!("write {}", path.display()), &error);
    let Ok(target) = path.canonicalize() else { return std::path::absolute(path).map_err(failed) };
    if !target.is_file() {
        return Err(Problem::invalid(format!("{} is not a file", path.display()))
            .hint("name a file, such as lumbridge.tar.zst"));
    }
    let file = File::open(&target).map_err(failed)?;
    if file.metadata().map_err(failed)?.len() > 0 && !lumbridge_backup::begins_like_one(file) {
        return Err(Problem::refused(format!("{} exists, and is not a backup", path.display()))
            .hint("name another file, or remove that one"));
    }
    Ok(target)
}
