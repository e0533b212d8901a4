//! `lumbridge agent transcript`: a conversation as text or JSON, once or as it goes on.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use lumbridge_api::v1::transcript_entry::Content;
use lumbridge_api::v1::{self, AgentProgress};
use lumbridge_client::Connection;
use lumbridge_core::text::is_unsafe;
use serde_json::{Value, json};

use super::Target;
use crate::commands::prompt::{evidence_json, evidence_text};
use crate::commands::waiting::option_json;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, present};

#[derive(clap::Args)]
pub struct Transcript {
    #[command(flatten)]
    target: Target,
    /// Go on until the agent has ended; with --json, an entry comes again whenever it changes
    #[arg(long, short)]
    follow: bool,
}

fn progress(progress: AgentProgress) -> &'static str {
    match progress {
        AgentProgress::Pending => "pending",
        AgentProgress::Running => "running",
        AgentProgress::Completed => "completed",
        AgentProgress::Failed => "failed",
    }
}

fn to_json(entry: &v1::TranscriptEntry) -> Value {
    let message = |kind, it: &v1::TranscriptMessage| {
        let files: Vec<&str> = it.attachments.iter().map(|file| file.path.as_str()).collect();
        json!({ "kind": kind, "text": it.text, "attachments": files, "attempt": present(&it.attempt_id) })
    };
    let diff = |it: &v1::AgentFileEdit| json!({ "path": it.path, "old_text": it.old_text, "new_text": it.new_text });
    let mut value = match &entry.content {
        Some(Content::User(it)) => message("user", it),
        Some(Content::Agent(it)) => message("agent", it),
        Some(Content::Thought(it)) => message("thought", it),
        Some(Content::ToolCall(it)) => json!({
            "kind": "tool_call", "id": it.id, "title": it.title, "tool": it.kind,
            "status": progress(it.progress()), "input": it.input, "output": it.output,
            "paths": it.paths, "diffs": it.diffs.iter().map(diff).collect::<Value>(),
        }),
        Some(Content::Question(it)) => json!({
            "kind": if it.approval { "approval" } else { "question" }, "id": it.id, "title": it.title,
            "detail": it.detail, "options": it.choices.iter().map(option_json).collect::<Value>(),
            "outcome": present(&it.outcome),
        }),
        Some(Content::TurnEnd(it)) => json!({
            "kind": "turn_end", "outcome": it.outcome().word(), "evidence": evidence_json(&it.evidence),
        }),
        Some(Content::Notice(text)) => json!({ "kind": "notice", "text": text }),
        None => json!({ "kind": "unknown" }),
    };
    (value["index"], value["at"]) = (entry.index.into(), (entry.at / 1000).into());
    value
}

fn indented(prefix: &str, text: &str) -> String {
    text.lines().map(|line| format!("\n{prefix}{line}")).collect()
}

fn tool_text(call: &v1::AgentToolCall) -> String {
    let mut text = format!("[tool] {} ({})", call.title, progress(call.progress()));
    for edit in &call.diffs {
        let old = edit.old_text.as_deref().unwrap_or_default();
        let diff = similar::TextDiff::configure()
            .timeout(std::time::Duration::from_secs(1))
            .diff_lines(old, &edit.new_text)
            .unified_diff()
            .missing_newline_hint(false)
            .to_string();
        text += &indented("    ", &format!("{}\n{diff}", edit.path));
    }
    text += &indented("    ", &call.output);
    text.retain(|character| matches!(character, '\n' | '\t') || !is_unsafe(character));
    text
}

/// A message's text comes last, so that what is streamed only adds to the end.
fn to_text(entry: &v1::TranscriptEntry) -> String {
    match &entry.content {
        Some(Content::User(it)) => {
            let files: String =
                it.attachments.iter().map(|file| format!(" ({})", file.name)).collect();
            format!("[you]{files} {}", it.text)
        }
        Some(Content::Agent(it)) => format!("[agent] {}", it.text),
        Some(Content::Thought(it)) => format!("[thought] {}", it.text),
        Some(Content::ToolCall(call)) => tool_text(call),
        Some(Content::Question(it)) => {
            let outcome = match present(&it.outcome) {
                Some(outcome) => outcome.to_owned(),
                None if it.choices.is_empty() && !it.takes_text => {
                    "answer it in `lumbridge attach`".into()
                }
                None => format!("`lumbridge answer {}`", it.id),
            };
            format!(
                "[{}] {}: {outcome}",
                if it.approval { "approval" } else { "question" },
                it.title
            )
        }
        Some(Content::TurnEnd(it)) => {
            let is_plain = it.outcome() == v1::PromptState::Completed
                && !it.evidence.as_ref().is_some_and(|evidence| evidence.inferred);
            let reason =
                if is_plain { String::new() } else { format!(" {}", evidence_text(&it.evidence)) };
            format!("[{}]{reason}\n", it.outcome().word())
        }
        Some(Content::Notice(text)) => format!("[notice] {text}"),
        None => "[an entry that needs a newer release]".to_owned(),
    }
}

/// Turns versions of entries into text that only grows.
#[derive(Default)]
struct Printer {
    /// The entry that the output ends in, and its text so far.
    last: Option<(u64, String)>,
    /// A hash of each entry as it was printed, since a reconnection brings some again.
    printed: HashMap<u64, u64>,
}

impl Printer {
    fn is_new(&mut self, index: u64, text: &str) -> bool {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(text);
        self.printed.insert(index, hash) != Some(hash)
    }

    fn more(&mut self, entry: &v1::TranscriptEntry) -> String {
        let text = to_text(entry);
        if !self.is_new(entry.index, &text) {
            return String::new();
        }
        match self.last.replace((entry.index, text.clone())) {
            Some((index, before)) if index == entry.index && text.starts_with(&before) => {
                text[before.len()..].to_owned()
            }
            Some(_) => format!("\n{text}"),
            None => text,
        }
    }

    fn end(&self) -> &'static str {
        if self.last.as_ref().is_some_and(|(_, text)| !text.ends_with('\n')) { "\n" } else { "" }
    }
}

/// With `follow`, until the agent has ended. Goes on across restarts of the runtime.
async fn read(
    context: &Context,
    id: &str,
    follow: bool,
    each: impl FnMut(&[v1::TranscriptEntry]) -> Outcome,
) -> Outcome {
    let (revision, each) = (&Cell::new(0), &RefCell::new(each));
    let pass = |follow: bool| {
        move |api: Connection| async move {
            let (conversation, after_revision) = (id.to_owned(), revision.get());
            let request = v1::ReadTranscriptRequest {
                conversation,
                after_revision,
                follow,
                ..Default::default()
            };
            let mut pages = api.conversations().read_transcript(request).await?.into_inner();
            while let Some(page) = pages.message().await? {
                if let Err(failure) = each.borrow_mut()(&page.entries) {
                    return Ok(Err(failure));
                }
                revision.set(page.revision);
            }
            Ok(Ok(()))
        }
    };
    if follow {
        tokio::select! {
            outcome = context.client.enduring(pass(true)) => outcome??,
            ended = super::until(context, id, &[v1::AgentState::Ended]) => drop(ended?),
        }
    }
    context.client.retrying(pass(false)).await?
}

pub async fn copy_text(
    context: &Context,
    id: &str,
    follow: bool,
    mut write: impl FnMut(&[u8]) -> Outcome,
) -> Outcome {
    let mut printer = Printer::default();
    let print = |entries: &[v1::TranscriptEntry]| {
        write(entries.iter().map(|entry| printer.more(entry)).collect::<String>().as_bytes())
    };
    read(context, id, follow, print).await?;
    write(printer.end().as_bytes())
}

pub async fn follow(context: &Context, id: &str) -> Outcome {
    if !context.json {
        return copy_text(context, id, true, output::bytes).await;
    }
    let mut printer = Printer::default();
    let print = |entries: &[v1::TranscriptEntry]| {
        let lines = entries.iter().map(|entry| (entry.index, to_json(entry).to_string()));
        lines
            .filter(|(index, line)| printer.is_new(*index, line))
            .try_for_each(|(_, line)| output::line(&line))
    };
    read(context, id, true, print).await
}

impl Transcript {
    pub async fn run(self, context: &Context) -> Outcome {
        let id = super::find(context, &self.target.conversation).await?.id;
        if self.follow {
            return follow(context, &id).await;
        } else if !context.json {
            return copy_text(context, &id, false, output::bytes).await;
        }
        let mut values = std::collections::BTreeMap::new();
        let collect = |entries: &[v1::TranscriptEntry]| {
            values.extend(entries.iter().map(|entry| (entry.index, to_json(entry))));
            Ok(())
        };
        read(context, &id, false, collect).await?;
        output::json(&values.into_values().collect())
    }
}
