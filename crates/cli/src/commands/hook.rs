//! `lumbridge hook`: an agent's report of itself, left in a folder that the runtime watches.
//!
//! The agent waits for it and obeys it, so it speaks to no runtime, prints nothing and never fails.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use lumbridge_core::{SessionId, environment};
use lumbridge_home::{Home, private_file};
use lumbridge_secrets::{Mask, Secret};
use serde_json::Value;

/// For a caller that leaves standard input open.
const PATIENCE: Duration = Duration::from_secs(2);
/// More for a busy disk, since a lost report can lose a turn's outcome.
const WRITING_PATIENCE: Duration = Duration::from_secs(6);
const MAX_INPUT_BYTES: u64 = 64 * 1024 * 1024;

/// A report keeps this much of each text, and this much text in all.
const MAX_TEXT_BYTES: usize = 256 * 1024;
const MAX_REPORT_BYTES: usize = 1024 * 1024;
const MAX_LIST_ITEMS: usize = 256;
/// Names and ids are kept whatever came before them.
const SHORT_TEXT_BYTES: usize = 128;

/// While this many are unread, newer reports are dropped.
const MAX_UNREAD: usize = 4096;

pub fn run() {
    static HAS_REPORT: AtomicBool = AtomicBool::new(false);
    std::thread::spawn(|| {
        std::thread::sleep(PATIENCE);
        if HAS_REPORT.load(Ordering::Relaxed) {
            std::thread::sleep(WRITING_PATIENCE);
        }
        std::process::exit(0);
    });
    let began = SystemTime::now();
    let mut input = io::stdin().lock().take(MAX_INPUT_BYTES);
    let report = serde_json::Deserializer::from_reader(&mut input).into_iter::<Value>().next();
    let Some(Ok(mut report)) = report else {
        // The agent's write would fail if nobody read it.
        return drop(io::copy(&mut input, &mut io::sink()));
    };
    HAS_REPORT.store(true, Ordering::Relaxed);
    if let Some(folder) = reports() {
        session_mask().json(&mut report);
        shorten(&mut report, &mut { MAX_REPORT_BYTES });
        let _ = leave(&folder, &report, began);
    }
}

/// The folder for this session's reports.
pub fn reports() -> Option<std::path::PathBuf> {
    let session = std::env::var(environment::SESSION).ok();
    let session = session.filter(|id| id.bytes().all(|byte| byte.is_ascii_alphanumeric()))?;
    Some(Home::from_env().ok()?.hook_reports(&SessionId::stored(&session)))
}

/// A report is a plain file, and may quote a command's output.
pub fn session_mask() -> Mask {
    let variables = std::env::var(environment::MASKED).unwrap_or_default();
    let variables = variables.split(',').chain([environment::GIT_CHANNEL]);
    let values = variables.filter_map(|name| std::env::var(name).ok()).map(Secret::new);
    Mask::new(&values.collect::<Vec<_>>())
}

fn shorten(value: &mut Value, room: &mut usize) {
    match value {
        Value::String(text) => {
            text.truncate(
                text.floor_char_boundary((*room).clamp(SHORT_TEXT_BYTES, MAX_TEXT_BYTES)),
            );
            *room = room.saturating_sub(text.len());
        }
        Value::Array(items) => {
            items.truncate(if *room == 0 { 1 } else { MAX_LIST_ITEMS });
            items.iter_mut().for_each(|item| shorten(item, room));
        }
        Value::Object(fields) => fields.values_mut().for_each(|field| shorten(field, room)),
        _ => {}
    }
}

/// The folder exists only while an agent is followed in this session.
pub fn leave(folder: &Path, report: &Value, began: SystemTime) -> io::Result<()> {
    if std::fs::read_dir(folder)?.nth(MAX_UNREAD - 1).is_some() {
        return Ok(());
    }
    let nanoseconds = began.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    let unfinished = folder.join(format!("{nanoseconds:020}-{}", std::process::id()));
    private_file(&unfinished)?
        .write_all(report.to_string().as_bytes())
        .and_then(|()| std::fs::rename(&unfinished, unfinished.with_extension("json")))
        .inspect_err(|_| drop(std::fs::remove_file(&unfinished)))
}
