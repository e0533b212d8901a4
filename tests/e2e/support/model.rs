//! A scripted model on loopback, which speaks the Anthropic, OpenAI Responses and Gemini APIs.
//!
//! The last marker in a request's history decides the reply, since agents also send requests of
//! their own that quote the prompt:
//!
//! - `SAY-word` is answered with `answer(word)`.
//! - `WRITE-word` calls the agent's tool to write `word.txt`, and is then answered.
//! - `HOLD-word` is answered once the test releases it.
//! - `LIMIT-word` is refused at the usage limit, until the reset that `set_quota` gave.
//! - `FAIL-word` gets an error that agents do not retry.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::block_on;

/// How many seconds after the short window the long one resets.
pub const REST_OF_WEEK: u64 = 200_000;
pub const WRITTEN: &str = "written by the agent\n";

/// It ends in the words of a dialog, which must not be taken for one.
pub fn answer(word: &str) -> String {
    format!("The answer is {word}. Do you want to proceed?")
}

#[derive(Default)]
struct Seen {
    /// The word and the history of each request that began a turn.
    turns: Vec<(String, String)>,
    released: Vec<String>,
    /// When the short window resets.
    reset: Option<u64>,
    plays: Vec<(String, Vec<Value>)>,
}

pub struct ModelServer {
    pub url: String,
    seen: Arc<watch::Sender<Seen>>,
    _executor: tokio::runtime::Runtime,
}

impl ModelServer {
    pub fn start() -> Self {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let executor = builder.worker_threads(1).enable_all().build().unwrap();
        let listener = executor.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::new(watch::Sender::default());
        let router = Router::new().fallback(respond).layer(DefaultBodyLimit::disable());
        executor.spawn(axum::serve(listener, router.with_state(seen.clone())).into_future());
        Self { url, seen, _executor: executor }
    }

    /// Waits for the turn with this word, and returns the history that came with it.
    pub fn wait_for(&self, word: &str) -> String {
        let find = |seen: &Seen| seen.turns.iter().find(|turn| turn.0 == word).cloned();
        let mut seen = self.seen.subscribe();
        block_on(async { find(&seen.wait_for(|seen| find(seen).is_some()).await.unwrap()) })
            .unwrap()
            .1
    }

    /// Answers a prompt with one step for each request: text, `[TOOL, INPUT]`, and after the last, nothing.
    pub fn play(&self, prompt: &str, steps: Vec<Value>) {
        self.seen.send_modify(|seen| seen.plays.push((prompt.to_owned(), steps)));
    }

    /// From now on, says that 42% of five hours is used until `reset`, and 13% of a week.
    pub fn set_quota(&self, reset: u64) {
        self.seen.send_modify(|seen| seen.reset = Some(reset));
    }

    pub fn release(&self, word: &str) {
        self.seen.send_modify(|seen| seen.released.push(word.to_owned()));
    }

    /// The words of the turns so far, in order.
    pub fn turns(&self) -> Vec<String> {
        self.seen.borrow().turns.iter().map(|turn| turn.0.clone()).collect()
    }
}

enum Reply {
    Text(String),
    /// The tool's name and the file's.
    Write(&'static str, String),
    /// Any tool's name and input.
    Call(Value, Value),
}

async fn respond(
    State(seen): State<Arc<watch::Sender<Seen>>>,
    uri: Uri,
    Json(request): Json<Value>,
) -> Response {
    let history = ["messages", "input", "contents"].map(|key| request[key].to_string()).concat();
    // Codex offers a tool even when it asks for a title, which must come as JSON.
    let tools = if request["text"]["format"].is_null() {
        request["tools"].to_string()
    } else {
        String::new()
    };
    let tool = ["Write", "write", "write_file", "apply_patch"]
        .into_iter()
        .find(|name| tools.contains(&format!(r#""name":"{name}""#)));
    let reset = seen.borrow().reset;
    let markers = ["SAY-", "WRITE-", "HOLD-", "FAIL-", "LIMIT-"];
    let last =
        markers.into_iter().filter_map(|marker| Some((history.rfind(marker)?, marker))).max();
    let mut reply = Reply::Text("A title".to_owned());
    if let (Some(tool), Some((at, marker))) = (tool, last) {
        let rest = &history[at + marker.len()..];
        let word: String = rest.chars().take_while(char::is_ascii_alphanumeric).collect();
        reply = Reply::Text(answer(&word));
        if !["tool_result", "call_output", "functionResponse"].iter().any(|key| rest.contains(key))
        {
            seen.send_modify(|seen| seen.turns.push((word.clone(), history.clone())));
            match marker {
                "WRITE-" => reply = Reply::Write(tool, format!("{word}.txt")),
                "HOLD-" => {
                    drop(seen.subscribe().wait_for(|seen| seen.released.contains(&word)).await)
                }
                "LIMIT-"
                    if reset > std::time::UNIX_EPOCH.elapsed().ok().map(|now| now.as_secs()) =>
                {
                    let kind = if uri.path() == "/v1/messages" {
                        "rate_limit_error"
                    } else {
                        "usage_limit_reached"
                    };
                    let error =
                        json!({ "type": kind, "message": "scripted limit", "resets_at": reset });
                    let body = Json(json!({ "type": "error", "error": error }));
                    return (StatusCode::TOO_MANY_REQUESTS, quota(reset, 100), body)
                        .into_response();
                }
                "FAIL-" => {
                    let error = json!({ "type": "invalid_request_error", "message": "scripted failure", "code": 400 });
                    return (
                        StatusCode::BAD_REQUEST,
                        Json(json!({ "type": "error", "error": error })),
                    )
                        .into_response();
                }
                _ => {}
            }
        }
    }
    let play = seen.borrow().plays.iter().find(|play| history.contains(&play.0)).cloned();
    if let (Some(_), Some((_, steps))) = (tool, play) {
        let count = |kind: &str| history.matches(&format!(r#""type":"{kind}""#)).count();
        let results = count("tool_result")
            + count("function_call_output")
            + history.matches(r#""functionResponse""#).count();
        reply = match steps.get(results) {
            Some(Value::String(text)) => Reply::Text(text.clone()),
            Some(call) => Reply::Call(call[0].clone(), call[1].clone()),
            None => std::future::pending().await,
        };
    }
    let id = format!("id{}", fastrand::u64(..));
    let body = match uri.path() {
        "/v1/messages" => frames(anthropic(reply, &id, &request["model"])),
        "/v1/responses" => frames(openai(reply, &id)),
        path if path.ends_with(":streamGenerateContent") => format!("data: {}\n\n", gemini(reply)),
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    ([(header::CONTENT_TYPE, "text/event-stream")], quota(reset, 42), body).into_response()
}

/// The headers in which Anthropic and OpenAI tell a subscription's windows.
fn quota(reset: Option<u64>, percent: u8) -> header::HeaderMap {
    let Some(reset) = reset else { return header::HeaderMap::new() };
    let unified = |name: &str| format!("anthropic-ratelimit-unified-{name}");
    let mut all = vec![
        (unified("status"), if percent < 100 { "allowed" } else { "rejected" }.to_owned()),
        (unified("representative-claim"), "five_hour".to_owned()),
        (unified("reset"), reset.to_string()),
    ];
    for (name, place, minutes, percent, reset) in [
        ("5h", "primary", 300, percent, reset),
        ("7d", "secondary", 10_080, 13, reset + REST_OF_WEEK),
    ] {
        all.extend([
            (unified(&format!("{name}-utilization")), (f64::from(percent) / 100.0).to_string()),
            (unified(&format!("{name}-reset")), reset.to_string()),
            (format!("x-codex-{place}-used-percent"), percent.to_string()),
            (format!("x-codex-{place}-window-minutes"), minutes.to_string()),
            (format!("x-codex-{place}-reset-at"), reset.to_string()),
        ]);
    }
    all.into_iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
}

fn frames(events: Vec<Value>) -> String {
    let frame =
        |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    events.iter().map(frame).collect()
}

fn anthropic(reply: Reply, id: &str, model: &Value) -> Vec<Value> {
    let (block, delta, stop) = match reply {
        Reply::Text(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        Reply::Call(name, input) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        Reply::Write(name, file) => {
            let path = if name == "Write" { "file_path" } else { "filePath" };
            let input = json!({ path: file, "content": WRITTEN }).to_string();
            (
                json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
                json!({ "type": "input_json_delta", "partial_json": input }),
                "tool_use",
            )
        }
    };
    let message = json!({
        "id": id, "type": "message", "role": "assistant", "model": model, "content": [],
        "stop_reason": null, "usage": { "input_tokens": 10, "output_tokens": 1 },
    });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": 5 } }),
        json!({ "type": "message_stop" }),
    ]
}

fn openai(reply: Reply, id: &str) -> Vec<Value> {
    let mut events = vec![json!({ "type": "response.created", "response": { "id": id } })];
    let item = match reply {
        Reply::Text(text) => {
            let message = |content| json!({ "type": "message", "role": "assistant", "id": id, "content": content });
            events
                .push(json!({ "type": "response.output_item.added", "item": message(json!([])) }));
            events.push(json!({ "type": "response.output_text.delta", "delta": text }));
            message(json!([{ "type": "output_text", "text": text }]))
        }
        Reply::Call(name, input) => {
            // Codex names an MCP server apart from its tool.
            let name = name.as_str().unwrap();
            let (server, name) =
                name.rsplit_once("__").map_or((None, name), |(server, name)| (Some(server), name));
            json!({ "type": "function_call", "call_id": id, "namespace": server, "name": name, "arguments": input.to_string() })
        }
        Reply::Write(name, file) => {
            let patch = format!("*** Begin Patch\n*** Add File: {file}\n+{WRITTEN}*** End Patch\n");
            json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": patch })
        }
    };
    let usage = json!({
        "input_tokens": 10, "input_tokens_details": { "cached_tokens": 0 },
        "output_tokens": 5, "output_tokens_details": { "reasoning_tokens": 0 }, "total_tokens": 15,
    });
    events.push(json!({ "type": "response.output_item.done", "item": item }));
    events.push(json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }));
    events
}

fn gemini(reply: Reply) -> Value {
    let part = match reply {
        Reply::Text(text) => json!({ "text": text }),
        Reply::Call(name, args) => json!({ "functionCall": { "name": name, "args": args } }),
        Reply::Write(name, file) => {
            json!({ "functionCall": { "name": name, "args": { "file_path": file, "content": WRITTEN } } })
        }
    };
    json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15 },
    })
}
