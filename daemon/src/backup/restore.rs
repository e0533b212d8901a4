//! `lumbridge-runtime --restore`, which `lumbridge restore` runs. It prints a `Result` as JSON.
//!
//! The world has gone on since the backup, so whatever was waiting in it may have been done. All of
//! that is held for the user before the database reaches its place, and no runtime sees it otherwise.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use lumbridge_backup::{CONFIG, Contents, DATABASE, HALTED, STORES, Unpack};
use lumbridge_core::{HostId, Problem, ProblemKind, text};
use lumbridge_home::{Home, durable, private_folder};
use lumbridge_workspace::files;
use serde::Serialize;
use sqlx::AssertSqlSafe;

use super::swap::{self, Incoming};
use crate::store::{self, Store, problem};
use crate::{conversations, gates, jobs, landings, startup, tombstones, workspaces};

const WHY: &str = "it was restored from a backup, and may have been carried out since";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Step {
    /// Read the file.
    Check,
    /// Also refuse what `Apply` would, while the runtime still runs.
    Plan,
    Apply,
}

#[derive(clap::Args)]
pub struct Restoring {
    #[arg(long, hide = true)]
    pub restore: Option<PathBuf>,
    #[arg(long, hide = true, default_value = "check")]
    step: Step,
    #[arg(long, hide = true)]
    replace: bool,
    #[arg(long, hide = true)]
    keep_host_id: bool,
}

#[derive(Default, Serialize)]
struct Report {
    restored: bool,
    format: u32,
    version: String,
    created_at: i64,
    backup_host_id: String,
    host_id: Option<String>,
    files: u64,
    unpacked_bytes: u64,
    sessions: u32,
    secrets: u32,
    held: Held,
    set_aside: Option<String>,
    kept_config: Vec<String>,
    /// The original's data folder, if that is still on this machine.
    shares_worktrees_with: Option<String>,
}

#[derive(Default, Serialize)]
struct Held {
    prompts: usize,
    dispatchers: usize,
    jobs: usize,
    landings: usize,
    deletions: usize,
}

pub fn main(home: &Home, file: &Path, arguments: &Restoring) -> Result<(), Problem> {
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let executor = executor.map_err(|error| Problem::io("start", &error))?;
    let report = match arguments.step {
        Step::Apply => executor.block_on(apply(home, file, arguments)),
        _ => executor.block_on(rehearse(home, file, arguments)),
    };
    serde_json::to_writer(std::io::stdout(), &report).map_err(Problem::internal)
}

/// Does all but the swap, with the database alone and outside the home.
async fn rehearse(home: &Home, file: &Path, arguments: &Restoring) -> Result<Report, Problem> {
    let folder = tempfile::Builder::new().prefix("lumbridge-restore-").tempdir();
    let folder = folder.map_err(|error| Problem::io("make a temporary folder", &error))?;
    let mut room = u64::MAX;
    if arguments.step == Step::Plan {
        require_free(home, arguments.replace)?;
        room = free_bytes(home.data());
    }
    let unpack = Unpack { into: folder.path(), only_database: true, room };
    let contents = lumbridge_backup::read(file, &unpack)?;
    prepare(file, folder.path(), contents, home, None).await
}

async fn apply(home: &Home, file: &Path, arguments: &Restoring) -> Result<Report, Problem> {
    home.prepare()?;
    let _lock = startup::lock(home)?.ok_or_else(|| {
        Problem::refused("another command has started the runtime again")
            .hint("nothing was changed; try again")
    })?;
    require_free(home, arguments.replace)?;
    let incoming = Incoming::begin(home, "replaced")?;
    let unpack =
        Unpack { into: &incoming.folder, only_database: false, room: free_bytes(home.data()) };
    let contents = lumbridge_backup::read(file, &unpack)?;
    let host_id = match arguments.keep_host_id {
        true => HostId::stored(&contents.header.host_id),
        false => store::remembered_host_id(home).unwrap_or_else(HostId::generate),
    };
    let mut report = prepare(file, &incoming.folder, contents, home, Some(host_id)).await?;

    let failed = |error| Problem::io(format!("write in {}", incoming.folder.display()), &error);
    // A store that the backup lacks is replaced too, with an empty one.
    STORES.iter().try_for_each(|it| private_folder(&incoming.folder.join(it))).map_err(failed)?;
    if home.halt_marker().exists() {
        files::remove(&incoming.folder.join(HALTED))?;
    }
    report.kept_config = add_configuration(home, &incoming.folder.join(CONFIG))?;
    let aside = incoming.aside.clone();
    incoming.commit()?;
    report.set_aside = aside.exists().then(|| aside.to_string_lossy().into_owned());
    Ok(Report { restored: true, ..report })
}

fn free_bytes(folder: &Path) -> u64 {
    let disk = folder.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok());
    disk.map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

fn require_free(home: &Home, replace: bool) -> Result<(), Problem> {
    let has_files =
        |name| home.data().join(name).read_dir().is_ok_and(|mut it| it.next().is_some());
    let is_used =
        home.database().exists() || STORES.into_iter().any(has_files) || swap::is_unfinished(home);
    if is_used && !replace {
        return Err(Problem::refused(format!("{} already has data", home.data().display())).hint(
            "--replace sets that aside and deletes nothing; or set LUMBRIDGE_HOME to a new folder",
        ));
    }
    let is_held = |lock: &PathBuf| {
        let held = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        lock.extension().is_some_and(|it| it == "keeper") && File::open(lock).is_ok_and(held)
    };
    let locks = home.run().read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    match locks.filter(is_held).count() {
        0 => Ok(()),
        running => Err(Problem::refused(format!(
            "a restore would strand {}",
            text::count(running, "running session")
        ))
        .hint("nothing was changed; `lumbridge runtime stop --kill-sessions` ends them")),
    }
}

/// Checks and upgrades the unpacked database, and makes it safe to start from.
async fn prepare(
    file: &Path,
    folder: &Path,
    Contents { header, files, bytes }: Contents,
    home: &Home,
    host_id: Option<HostId>,
) -> Result<Report, Problem> {
    let fault = store::first_fault(&folder.join(DATABASE), true).await.map_err(problem)?;
    if let Some(fault) = fault {
        let message = format!("the database in {} is damaged: {fault}", file.display());
        return Err(Problem::refused(message).hint("nothing was changed; use an earlier backup"));
    }
    let store = Store::open_file(folder, None).await.map_err(|problem| match problem.kind {
        ProblemKind::Incompatible => {
            let (file, version) = (file.display(), text::one_line(&header.version));
            let message = format!("{file} was written by a newer release of Lumbridge, {version}");
            Problem::new(problem.kind, message).hint("upgrade Lumbridge; nothing was changed")
        }
        _ => problem,
    })?;
    let work = async {
        let held = hold(&store).await?;
        follow_move(&store, &header.folder, home).await?;
        if let Some(host_id) = &host_id {
            rename_host(&store, host_id).await?;
        }
        let counts = sqlx::query_as(
            "SELECT count(*), (SELECT count(*) FROM secrets) FROM sessions WHERE NOT removing",
        );
        let counts: (u32, u32) = counts.fetch_one(store.pool()).await.map_err(problem)?;
        Ok::<_, Problem>((held, counts))
    };
    let worked = work.await;
    store.close().await;
    let (held, (sessions, secrets)) = worked?;
    let original = Home::at(header.folder.clone().into());
    let is_beside = store::remembered_host_id(&original)
        .is_some_and(|it| it.as_str() == header.host_id)
        && original.data().canonicalize().ok() != home.data().canonicalize().ok();
    Ok(Report {
        shares_worktrees_with: is_beside.then_some(header.folder),
        format: header.format,
        version: header.version,
        created_at: header.created_at,
        backup_host_id: header.host_id,
        host_id: host_id.map(|id| id.to_string()),
        files,
        unpacked_bytes: bytes,
        sessions,
        secrets,
        held,
        ..Report::default()
    })
}

async fn hold(store: &Store) -> Result<Held, Problem> {
    // With no keeper's lock to say otherwise, a launch that was not confirmed would be taken for one
    // that never ran. As running, it is found lost.
    let launched = sqlx::query(
        "UPDATE sessions SET state = 'running', launch_request = NULL, run = run + 1,
             exit_code = NULL, signal = NULL, ended_at = NULL
         WHERE launch_request IS NOT NULL",
    );
    launched.execute(store.pool()).await.map_err(problem)?;
    gates::hold_restored(store).await?;
    let (dispatchers, jobs) = jobs::hold_restored(store, WHY).await?;
    Ok(Held {
        prompts: conversations::hold_restored(store, WHY).await?,
        dispatchers,
        jobs,
        landings: landings::hold_restored(store, WHY).await?,
        deletions: workspaces::hold_restored(store, WHY).await?
            + tombstones::hold_restored(store, WHY).await?,
    })
}

async fn replace(
    store: &Store,
    (table, column): (&str, &str),
    (old, new): (&str, &str),
) -> Result<(), Problem> {
    let [table, column] = [table, column].map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
    let sql = format!(
        "UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE instr({column}, ?1)"
    );
    let query = sqlx::query(AssertSqlSafe(sql)).bind(old).bind(new);
    query.execute(store.pool()).await.map(drop).map_err(problem)
}

/// Prompts name their attachments by absolute paths.
async fn follow_move(store: &Store, old_folder: &str, home: &Home) -> Result<(), Problem> {
    let field = |folder: &Path| {
        let quoted = serde_json::json!(folder.join("attachments/").to_string_lossy()).to_string();
        format!("\"path\":{}", quoted.strip_suffix('"').unwrap_or(&quoted))
    };
    let (old, new) = (field(old_folder.as_ref()), field(home.data()));
    if old != new {
        replace(store, ("transcript_entries", "entry"), (&old, &new)).await?;
        replace(store, ("drafts", "prompt"), (&old, &new)).await?;
    }
    Ok(())
}

/// An id is 80 random bits, so wherever a record has it, it means this host.
async fn rename_host(store: &Store, new: &HostId) -> Result<(), Problem> {
    if new == store.host_id() {
        return Ok(());
    }
    let columns = sqlx::query_as(
        "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
         WHERE t.type = 'table' AND c.type = 'TEXT'
             AND (t.name = 'host' OR c.name IN ('host_id', 'record'))",
    );
    let columns: Vec<(String, String)> = columns.fetch_all(store.pool()).await.map_err(problem)?;
    for (table, column) in &columns {
        replace(store, (table, column), (store.host_id().as_str(), new.as_str())).await?;
    }
    Ok(())
}

/// Adds what the home lacks, and replaces nothing. Gives what the home had already.
fn add_configuration(home: &Home, unpacked: &Path) -> Result<Vec<String>, Problem> {
    let mut kept = Vec::new();
    for (name, path) in super::take::configuration(home) {
        if !files::exists(&unpacked.join(name)) {
            continue;
        } else if files::exists(&path) {
            kept.push(path.to_string_lossy().into_owned());
            continue;
        }
        let failed = |error| Problem::io(format!("write {}", path.display()), &error);
        let folder = path.parent().unwrap_or(home.data());
        durable::folder(folder).map_err(failed)?;
        files::copy_tree(unpacked, name.as_ref(), folder)?;
        files::sync_tree(&path).map_err(failed)?;
    }
    files::remove(unpacked).map(|()| kept)
}
