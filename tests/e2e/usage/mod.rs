//! Usage, profiles and parked queues, with the scripted agents.

mod limits;
mod profiles;
mod sources;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::TestHome;

pub fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

/// A line of Claude Code's transcript, with 115 tokens.
pub fn response(session: &str, id: impl ToString, at: u64, cwd: &Path) -> String {
    let usage = json!({ "input_tokens": 10, "output_tokens": 5, "cache_read_input_tokens": 100 });
    let content = json!([{ "type": "text", "text": "WORDS-OF-THE-CONVERSATION" }]);
    let message =
        json!({ "id": id.to_string(), "model": "opus", "content": content, "usage": usage });
    let time = jiff::Timestamp::from_second(at as i64).unwrap().to_string();
    format!(
        "{}\n",
        json!({ "type": "assistant", "sessionId": session, "cwd": cwd, "timestamp": time, "message": message })
    )
}

impl TestHome {
    /// A profile's only row, once its transcripts have been read.
    #[track_caller]
    pub fn usage(&self, profile: &str) -> Value {
        // Each call waits for the reading, for a few seconds.
        let rows = (0..20).map(|_| self.rows(&["usage", "--profile", profile]));
        let mut rows =
            rows.into_iter().find(|rows| rows[0]["reading"] == false).expect("timed out");
        assert_eq!(rows.len(), 1, "{rows:?}");
        rows.remove(0)
    }

    /// The scripted chat agent as the harness `chatty`, with this `[account]` table.
    pub fn add_chatty(&self, account: &str) {
        let program = env!("CARGO_BIN_EXE_scripted-chat-agent");
        let head =
            format!("version = 1\nlabel = 'Chatty'\ncommand = '{program}'\nenv = ['CHATTY_*']");
        self.add_harness("chatty", &format!("{head}\n[chat]\n[account]\n{account}"));
    }
}

/// The fields that every window has.
pub fn windows(row: &Value) -> Value {
    let fields =
        |it: &Value| json!([it["name"], it["used_percent"], it["resets_at"], it["provenance"]]);
    row["windows"].as_array().unwrap().iter().map(fields).collect()
}
