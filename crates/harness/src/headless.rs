//! What an agent prints when it runs one prompt with no interface, as events.

use lumbridge_conversation::{
    Cost, Event, Evidence, Outcome, Progress, Source, ToolUpdate, Usage, Voice,
};
use lumbridge_core::AttemptId;
use lumbridge_core::json;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::manifest::Output;

/// It is stored between lines.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reader {
    pub output: Output,
    /// From the prompt's handing over to the end of its turn.
    pub attempt: Option<AttemptId>,
    /// Claude Code repeats a message's usage with each of its blocks.
    message: String,
    /// The tokens that were reported before the turn's own total.
    counted: [u64; 3],
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text).collect::<Vec<_>>().join("\n"),
        other => other["text"].as_str().map_or_else(|| other.to_string(), str::to_owned),
    }
}

fn usage([input_tokens, output_tokens, cached_tokens]: [u64; 3]) -> Usage {
    Usage { input_tokens, output_tokens, cached_tokens, ..Usage::default() }
}

fn claude_tokens(usage: &Value) -> [u64; 3] {
    let count = |name: &str| usage[name].as_u64().unwrap_or(0);
    let cached =
        count("cache_creation_input_tokens").saturating_add(count("cache_read_input_tokens"));
    [count("input_tokens"), count("output_tokens"), cached]
}

impl Reader {
    pub fn new(output: Output) -> Self {
        Self { output, ..Self::default() }
    }

    /// Lines of kinds that it does not know are skipped. Returns what the line says of Claude's
    /// rate limits, if anything.
    pub fn line(&mut self, line: &[u8], events: &mut Vec<Event>) -> Option<Value> {
        if matches!(self.output, Output::Text) {
            events.push(Event::Chunk(Voice::Agent, String::from_utf8_lossy(line).into_owned()));
            return None;
        } else if json::has_too_many_values(line) {
            let limit = json::MAX_VALUES;
            events.push(Event::Notice(format!("a line of over {limit} values was skipped")));
            return None;
        }
        match (self.output, serde_json::from_slice::<Value>(line)) {
            (Output::Claude, Ok(line)) if line["type"] == "rate_limit_event" => {
                return line.get("rate_limit_info").cloned();
            }
            (Output::Claude, Ok(line)) => self.claude(&line, events),
            (Output::Codex, Ok(line)) => self.codex(&line, events),
            _ => {}
        }
        None
    }

    pub fn end(&mut self, outcome: Outcome, evidence: Evidence) -> Option<Event> {
        Some(Event::TurnEnded { attempt: Some(self.attempt.take()?), outcome, evidence })
    }

    fn began(&self, id: &Value, events: &mut Vec<Event>) {
        events.push(Event::ProviderSession(text(id)));
        let evidence = Evidence::new(Source::Protocol, "it has begun");
        events.extend(self.attempt.clone().map(|attempt| Event::Submitted(attempt, evidence)));
    }

    fn claude(&mut self, line: &Value, events: &mut Vec<Event>) {
        let message = &line["message"];
        let blocks = message["content"].as_array().into_iter().flatten();
        match line["type"].as_str().unwrap_or_default() {
            "system" if line["subtype"] == "init" => self.began(&line["session_id"], events),
            "assistant" | "user" => {
                events.extend(blocks.filter_map(|block| claude_block(block, &line["type"])));
                let id = text(&message["id"]);
                if message["usage"].is_object() && id != self.message {
                    let tokens = claude_tokens(&message["usage"]);
                    self.counted = [0, 1, 2].map(|it| self.counted[it].saturating_add(tokens[it]));
                    self.message = id;
                    events.push(Event::Usage(usage(tokens)));
                }
            }
            "rate_limit_event" => {
                events.extend(lumbridge_usage::claude::rate_limit_events(&line["rate_limit_info"]));
            }
            "result" => {
                let total = claude_tokens(&line["usage"]);
                let rest = usage([0, 1, 2].map(|it| total[it].saturating_sub(self.counted[it])));
                let cost = line["total_cost_usd"].as_f64();
                let cost = cost.map(|amount| Cost { amount, currency: "USD".into() });
                events.push(Event::Usage(Usage { cost, ..rest }));
                let said = [&line["result"], &line["errors"], &line["subtype"]].map(text);
                let (outcome, detail) = match line["is_error"] == true {
                    true => (Outcome::Failed, said.into_iter().find(|it| !it.is_empty())),
                    false => (Outcome::Completed, Some("result".into())),
                };
                events.extend(
                    self.end(outcome, Evidence::new(Source::Protocol, detail.unwrap_or_default())),
                );
            }
            _ => {}
        }
    }

    fn codex(&mut self, line: &Value, events: &mut Vec<Event>) {
        match line["type"].as_str().unwrap_or_default() {
            "thread.started" => self.began(&line["thread_id"], events),
            "item.started" => events.extend(codex_item(&line["item"], false)),
            "item.completed" => events.extend(codex_item(&line["item"], true)),
            "error" => events.push(Event::Notice(text(&line["message"]))),
            "turn.completed" => {
                let count = |name: &str| line["usage"][name].as_u64().unwrap_or(0);
                let cached = count("cached_input_tokens");
                let fresh = count("input_tokens").saturating_sub(cached);
                events.push(Event::Usage(usage([fresh, count("output_tokens"), cached])));
                events.extend(
                    self.end(Outcome::Completed, Evidence::new(Source::Protocol, "turn.completed")),
                );
            }
            "turn.failed" => {
                let evidence = Evidence::new(Source::Protocol, text(&line["error"]["message"]));
                events.extend(self.end(Outcome::Failed, evidence));
            }
            _ => {}
        }
    }
}

fn claude_block(block: &Value, speaker: &Value) -> Option<Event> {
    Some(match block["type"].as_str()? {
        "text" if speaker == "assistant" => Event::Message(Voice::Agent, text(block)),
        "thinking" => Event::Message(Voice::Thought, text(&block["thinking"])),
        "tool_use" => {
            let (name, input) = (text(&block["name"]), &block["input"]);
            let subject =
                ["command", "file_path", "pattern", "url"].iter().find_map(|it| input[it].as_str());
            Event::Tool(ToolUpdate {
                id: text(&block["id"]),
                title: Some(
                    format!("{name} {}", subject.unwrap_or_default()).trim_end().to_owned(),
                ),
                progress: Some(Progress::Running),
                input: Some(input.to_string()),
                ..ToolUpdate::default()
            })
        }
        "tool_result" => Event::Tool(ToolUpdate {
            id: text(&block["tool_use_id"]),
            progress: Some(if block["is_error"] == true {
                Progress::Failed
            } else {
                Progress::Completed
            }),
            output: Some(text(&block["content"])),
            ..ToolUpdate::default()
        }),
        _ => return None,
    })
}

fn codex_item(item: &Value, is_over: bool) -> Option<Event> {
    let changes = item["changes"].as_array().into_iter().flatten();
    let paths: Vec<String> = changes.map(|change| text(&change["path"])).collect();
    let (kind, title, output) = match item["type"].as_str()? {
        "agent_message" if is_over => return Some(Event::Message(Voice::Agent, text(item))),
        "reasoning" if is_over => return Some(Event::Message(Voice::Thought, text(item))),
        "error" => return Some(Event::Notice(text(&item["message"]))),
        "command_execution" => {
            ("execute", text(&item["command"]), text(&item["aggregated_output"]))
        }
        "file_change" => ("edit", format!("Edit {}", paths.join(", ")), String::new()),
        "web_search" => ("fetch", format!("Search {}", text(&item["query"])), String::new()),
        "mcp_tool_call" => {
            let output = text(&item["result"]["content"]) + &text(&item["error"]["message"]);
            ("other", format!("{} {}", text(&item["server"]), text(&item["tool"])), output)
        }
        _ => return None,
    };
    let progress = match item["status"].as_str() {
        Some("failed" | "declined") => Progress::Failed,
        _ if is_over => Progress::Completed,
        _ => Progress::Running,
    };
    Some(Event::Tool(ToolUpdate {
        id: text(&item["id"]),
        title: Some(title),
        kind: Some(kind.into()),
        progress: Some(progress),
        output: Some(output),
        paths: Some(paths),
        ..ToolUpdate::default()
    }))
}
