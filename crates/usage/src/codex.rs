//! Codex's counters: in its session files, and in its app-server's rate limits.

use serde::{Deserialize, Serialize};

use crate::follow::key;
use crate::observation::{from_text, identifier, window};
use crate::{Amount, QuotaWindow, Reading, Tokens};

/// A line without one of these is not worth parsing.
const MARKS: [&[u8]; 3] = [b"\"token_", b"\"session_meta\"", b"\"turn_context\""];

#[derive(Deserialize)]
struct Line {
    r#type: String,
    timestamp: Option<String>,
    payload: Payload,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    r#type: Option<String>,
    id: Option<String>,
    session_id: Option<String>,
    thread_id: Option<String>,
    response_id: Option<String>,
    cwd: Option<String>,
    model: Option<String>,
    usage: Option<Counts>,
    thread_token_usage: Option<Counts>,
    info: Option<Info>,
    rate_limits: Option<Snapshot>,
}

#[derive(Deserialize)]
struct Info {
    total_token_usage: Counts,
    last_token_usage: Option<Counts>,
}

/// Its input includes what was cached, and its output what was thought.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Counts {
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_input_tokens: u64,
    output_tokens: u64,
}

impl From<Counts> for Tokens {
    fn from(it: Counts) -> Self {
        let (cache_read, cache_write) = (it.cached_input_tokens, it.cache_write_input_tokens);
        let input = it.input_tokens.saturating_sub(cache_read).saturating_sub(cache_write);
        Self { input, output: it.output_tokens, cache_read, cache_write }
    }
}

/// Session files spell it one way, and the app-server another.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Snapshot {
    #[serde(alias = "limitId")]
    limit_id: Option<String>,
    #[serde(alias = "limitName")]
    limit_name: Option<String>,
    primary: Option<Share>,
    secondary: Option<Share>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Share {
    #[serde(alias = "usedPercent")]
    used_percent: Option<f64>,
    #[serde(alias = "windowDurationMins")]
    window_minutes: Option<u32>,
    #[serde(alias = "resetsAt")]
    resets_at: Option<f64>,
}

impl Snapshot {
    pub(crate) fn windows(self) -> impl Iterator<Item = QuotaWindow> {
        let scope = self.limit_id.filter(|id| id != "codex");
        let scope = scope.map(|id| format!(" {}", identifier(&self.limit_name.unwrap_or(id))));
        let both = [("primary", self.primary), ("secondary", self.secondary)];
        both.into_iter().filter_map(move |(place, share)| {
            let share = share?;
            let minutes = share.window_minutes.unwrap_or(0);
            let length = match minutes {
                0 => place.to_owned(),
                _ if minutes.is_multiple_of(24 * 60) => format!("{}d", minutes / (24 * 60)),
                _ if minutes.is_multiple_of(60) => format!("{}h", minutes / 60),
                _ => format!("{minutes}m"),
            };
            let name = length + scope.as_deref().unwrap_or_default();
            window(name, minutes, share.used_percent, share.resets_at)
        })
    }
}

/// What earlier lines have said of those to come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Context {
    thread: String,
    /// A subagent's own id, where `thread` is that of the conversation that it works for.
    own_id: String,
    cwd: String,
    model: String,
    /// The last running total. A count that repeats it tells of no new response.
    total: Tokens,
    /// Newer releases give each response a record of its own, just before its count.
    is_recorded: bool,
}

impl Context {
    pub(crate) fn session_line(&mut self, line: &[u8]) -> Vec<Reading> {
        let is_marked = MARKS.iter().any(|mark| memchr::memmem::find(line, mark).is_some());
        let parsed = is_marked.then(|| serde_json::from_slice::<Line>(line).ok()).flatten();
        let Some(Line { r#type: kind, timestamp, payload }) = parsed else { return Vec::new() };
        let mut found = Vec::new();
        match (kind.as_str(), payload.r#type.as_deref()) {
            ("session_meta", _) => {
                self.own_id = identifier(&payload.id.unwrap_or_default());
                self.thread = payload.session_id.map_or(self.own_id.clone(), |id| identifier(&id));
                self.cwd = payload.cwd.unwrap_or_default();
            }
            ("turn_context", _) => self.model = identifier(&payload.model.unwrap_or_default()),
            ("token_usage_record", _) => {
                if let Some((usage, response)) = payload.usage.zip(payload.response_id) {
                    let total = payload.thread_token_usage.map(|it| Tokens::from(it).total());
                    let name = format!("{response}/{:?}/{total:?}", payload.thread_id);
                    found.push((name, Amount::Tokens(usage.into())));
                    self.is_recorded = true;
                }
            }
            ("event_msg", Some("token_count")) => {
                found.extend(payload.info.and_then(|info| self.count(info)));
                for window in payload.rate_limits.into_iter().flat_map(Snapshot::windows) {
                    let name = format!("{}/{timestamp:?}/{window:?}", self.own_id);
                    found.push((name, Amount::Share(window)));
                }
            }
            _ => {}
        }
        let reading = |(name, amount): (String, Amount)| Reading {
            key: key(format!("codex/{name}")),
            at: from_text(timestamp.as_deref()),
            thread: self.thread.clone(),
            cwd: self.cwd.clone(),
            model: self.model.clone(),
            amount,
        };
        found.into_iter().map(reading).collect()
    }

    fn count(&mut self, info: Info) -> Option<(String, Amount)> {
        let total = Tokens::from(info.total_token_usage);
        let before = std::mem::replace(&mut self.total, total);
        if total == before || std::mem::take(&mut self.is_recorded) {
            return None;
        }
        let tokens = info.last_token_usage.map_or(total.beyond(before), Tokens::from);
        Some((
            format!("{}/{}/{}", self.own_id, total.total(), total.output),
            Amount::Tokens(tokens),
        ))
    }
}
