//! Claude Code's counters: in its transcripts, its status line's input and its rate limit events.

use lumbridge_conversation::{Cost, Event, Refusal, Usage};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::follow::key;
use crate::observation::{from_seconds, from_text, identifier, window};
use crate::{Amount, QuotaWindow, Reading, Tokens};

/// Has the user's own status line command, for `lumbridge status-line` to run.
pub const OWN_STATUS_LINE: &str = "LUMBRIDGE_STATUS_LINE";

/// What a status line's report is called among an agent's hooks.
const STATUS_EVENT: &str = "StatusLine";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    r#type: String,
    timestamp: Option<String>,
    session_id: Option<String>,
    request_id: Option<String>,
    cwd: Option<String>,
    message: Message,
    quota_limits: Option<RateLimit>,
}

#[derive(Deserialize)]
struct Message {
    id: String,
    model: Option<String>,
    usage: Counts,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RateLimit {
    status: Option<String>,
    resets_at: Option<f64>,
    rate_limit_type: Option<String>,
    utilization: Option<f64>,
    is_using_overage: Option<bool>,
}

impl RateLimit {
    fn is_refusal(&self) -> bool {
        self.status.as_deref() == Some("rejected") && self.is_using_overage != Some(true)
    }

    fn window(&self) -> Option<QuotaWindow> {
        let used = if self.is_refusal() { Some(1.0) } else { self.utilization };
        named(self.rate_limit_type.as_ref()?, Some(used? * 100.0), self.resets_at)
    }
}

/// `seven_day_opus` is called `7d opus`.
fn named(kind: &str, used_percent: Option<f64>, reset: Option<f64>) -> Option<QuotaWindow> {
    let kind = identifier(kind);
    let (name, minutes) = match (kind.strip_prefix("five_hour"), kind.strip_prefix("seven_day")) {
        (Some(scope), _) => (format!("5h{scope}"), 5 * 60),
        (_, Some(scope)) => (format!("7d{scope}"), 7 * 24 * 60),
        _ => (kind, 0),
    };
    window(name.replace('_', " "), minutes, used_percent, reset)
}

pub(crate) fn transcript_line(line: &[u8]) -> Option<Reading> {
    // Most bytes of a transcript are in lines that have no counts.
    memchr::memmem::find(line, b"\"usage\"")?;
    let line: Line =
        serde_json::from_slice(line).ok().filter(|it: &Line| it.r#type == "assistant")?;
    let Message { id, model, usage } = line.message;
    let amount = match line.quota_limits.filter(RateLimit::is_refusal) {
        Some(limit) => Amount::Share(limit.window()?),
        None => Amount::Tokens(Tokens {
            input: usage.input_tokens.unwrap_or(0),
            output: usage.output_tokens.unwrap_or(0),
            cache_read: usage.cache_read_input_tokens.unwrap_or(0),
            cache_write: usage.cache_creation_input_tokens.unwrap_or(0),
        }),
    };
    Some(Reading {
        key: key(format!("claude/{id}/{}", line.request_id.unwrap_or_default())),
        at: from_text(line.timestamp.as_deref()),
        thread: identifier(&line.session_id.unwrap_or_default()),
        cwd: line.cwd.unwrap_or_default(),
        model: identifier(&model.unwrap_or_default()),
        amount,
    })
}

/// For a `rate_limit_info`, which its ACP adapter and its headless form both pass on.
pub fn rate_limit_events(info: &Value) -> Vec<Event> {
    let Ok(limit) = RateLimit::deserialize(info) else { return Vec::new() };
    let unified = info["unifiedWindows"].as_object().into_iter().flatten();
    let mut windows: Vec<QuotaWindow> = unified
        .filter_map(|(kind, it)| {
            named(
                kind,
                it["utilization"].as_f64().map(|used| used * 100.0),
                it["resetsAt"].as_f64(),
            )
        })
        .collect();
    windows.extend(limit.window().filter(|own| windows.iter().all(|it| it.name != own.name)));
    let mut events = vec![Event::Usage(Usage { windows, ..Usage::default() })];
    if limit.is_refusal() {
        events.push(Event::Limit(Refusal { resets_at: limit.resets_at.and_then(from_seconds) }));
    }
    events
}

/// The counters in a status line's input, as a report for the runtime.
pub fn status_report(input: &Value) -> Value {
    let limits = input["rate_limits"].as_object().into_iter().flatten();
    let windows: Vec<QuotaWindow> = limits
        .filter_map(|(kind, it)| {
            named(kind, it["used_percentage"].as_f64(), it["resets_at"].as_f64())
        })
        .collect();
    let (context, cost) = (&input["context_window"], input["cost"]["total_cost_usd"].as_f64());
    let last = ["input", "cache_creation_input", "cache_read_input", "output"]
        .map(|kind| context["current_usage"][format!("{kind}_tokens")].as_u64());
    let usage = Usage {
        context_used: last.into_iter().flatten().reduce(u64::saturating_add),
        context_size: context["context_window_size"].as_u64(),
        cost: cost.filter(|&cost| cost > 0.0).map(|amount| Cost { amount, currency: "USD".into() }),
        windows,
        ..Usage::default()
    };
    json!({ "hook_event_name": STATUS_EVENT, "usage": usage })
}

/// Nothing if it is some other report.
pub fn status_event(report: &Value) -> Option<Event> {
    let told = Usage::deserialize(&report["usage"]).ok();
    let told = told.filter(|_| report["hook_event_name"] == STATUS_EVENT)?;
    let Usage { context_used, context_size, cost, windows, .. } = told;
    // The agent can write a report itself, so it is checked as the status line's input was.
    let checked = |it: QuotaWindow| {
        let reset = it.resets_at.map(|at| (at / 1000) as f64);
        window(identifier(&it.name), it.minutes, it.used_percent, reset)
    };
    let windows = windows.into_iter().filter_map(checked).collect();
    let cost = (cost.filter(|cost| cost.amount > 0.0))
        .map(|cost| Cost { currency: identifier(&cost.currency), ..cost });
    Some(Event::Usage(Usage { context_used, context_size, cost, windows, ..Usage::default() }))
}
