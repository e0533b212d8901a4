//! Asks Codex's app-server for the account's rate limits. It has no way to ask anything else, and
//! refuses whatever it is asked, so no credential passes through it.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::QuotaWindow;
use crate::codex::Snapshot;

const HELLO: i64 = 1;
const LIMITS: i64 = 2;
const NO_SUCH_METHOD: i64 = -32601;

#[derive(Debug, PartialEq)]
pub enum Step {
    /// Lines to write. It may be none.
    Write(String),
    Answered(Vec<QuotaWindow>),
    /// As it does for an API key, which has no quota to tell.
    Declined,
}

/// The first line to write.
pub fn opening() -> String {
    let client = json!({ "name": "lumbridge", "version": env!("CARGO_PKG_VERSION") });
    format!(
        "{}\n",
        json!({ "id": HELLO, "method": "initialize", "params": { "clientInfo": client } })
    )
}

/// What to do about a line that the server wrote.
pub fn step(line: &[u8]) -> Step {
    let message: Value = serde_json::from_slice(line).unwrap_or_default();
    let (id, result) = (&message["id"], &message["result"]);
    match id.as_i64() {
        _ if id.is_null() => Step::Write(String::new()),
        _ if message["method"].is_string() => {
            let error = json!({ "code": NO_SUCH_METHOD, "message": "Method not found" });
            Step::Write(format!("{}\n", json!({ "id": id, "error": error })))
        }
        Some(HELLO | LIMITS) if result.is_null() => Step::Declined,
        Some(HELLO) => {
            let question = json!({ "id": LIMITS, "method": "account/rateLimits/read" });
            Step::Write(format!("{}\n{question}\n", json!({ "method": "initialized" })))
        }
        Some(LIMITS) => {
            let by_id =
                result["rateLimitsByLimitId"].as_object().into_iter().flat_map(|it| it.values());
            let snapshots = [&result["rateLimits"]].into_iter().chain(by_id);
            let mut windows: Vec<QuotaWindow> = Vec::new();
            for window in snapshots.flat_map(Snapshot::deserialize).flat_map(Snapshot::windows) {
                if windows.iter().all(|known| known.name != window.name) {
                    windows.push(window);
                }
            }
            Step::Answered(windows)
        }
        _ => Step::Write(String::new()),
    }
}
