//! `session/update`: what the agent says and does, as events.

use agent_client_protocol_schema::v1::{
    AvailableCommand, AvailableCommandInput, ContentBlock, ContentChunk, EmbeddedResourceResource,
    NoticeSeverity, PlanEntry, PlanEntryStatus, SessionUpdate,
};
use lumbridge_conversation::{Cost, Event, Offer, PlanItem, Progress, Usage, Voice};
use serde_json::Value;

use crate::client::{Client, Phase, excerpt};
use crate::tools;

impl Client {
    /// A kind of update that is not known is ignored, as the protocol asks.
    pub(crate) fn update(&mut self, mut params: Value) {
        let Some(update) = params.get_mut("update").map(Value::take) else { return };
        // A new session's first updates can come before its id.
        if self.phase == Phase::Open && params["sessionId"] != self.session {
            return;
        } else if update["sessionUpdate"] == "config_option_update" {
            return drop(self.take_options(&update["configOptions"]));
        }
        // Codex gives a model's error as a message and ends the turn as usual. Only this tells.
        if let Some((status, turn)) =
            update["_meta"]["codex"]["threadStatus"]["type"].as_str().zip(self.turn.as_mut())
        {
            turn.failed = status == "systemError";
        }
        if let Some(limits) = update["_meta"].get("_claude/rateLimit") {
            lumbridge_usage::claude::rate_limit_events(limits)
                .into_iter()
                .for_each(|it| self.emit(it));
        }
        let Ok(update) = serde_json::from_value(update) else { return };
        let event = match update {
            SessionUpdate::AvailableCommandsUpdate(update) => {
                Event::Commands(update.available_commands.into_iter().map(command).collect())
            }
            SessionUpdate::CurrentModeUpdate(update) => {
                return self.report(Event::Mode(update.current_mode_id.to_string()));
            }
            SessionUpdate::UsageUpdate(usage) => Event::Usage(Usage {
                context_used: Some(usage.used),
                context_size: Some(usage.size),
                cost: usage.cost.map(|cost| Cost { amount: cost.amount, currency: cost.currency }),
                ..Usage::default()
            }),
            SessionUpdate::Notice(notice) => {
                let text = match notice.description {
                    Some(description) => {
                        format!("{}: {description}", notice.title.trim_end_matches(':'))
                    }
                    None => notice.title,
                };
                if let (NoticeSeverity::Warning | NoticeSeverity::Error, Some(turn)) =
                    (notice.severity, &mut self.turn)
                {
                    turn.warning = Some(excerpt(&text));
                }
                Event::Notice(text)
            }
            _ if self.replaying && self.setup.has_transcript => return,
            other => return self.transcribe(other),
        };
        self.emit(event);
    }

    fn transcribe(&mut self, update: SessionUpdate) {
        let event = match update {
            // Otherwise it is the echo of a prompt that the transcript has.
            SessionUpdate::UserMessageChunk(chunk) if self.replaying => {
                self.chunk(Voice::User, chunk)
            }
            SessionUpdate::AgentMessageChunk(chunk) => self.chunk(Voice::Agent, chunk),
            SessionUpdate::AgentThoughtChunk(chunk) => self.chunk(Voice::Thought, chunk),
            SessionUpdate::ToolCall(call) => Event::Tool(tools::changed(call.into())),
            SessionUpdate::ToolCallUpdate(update) => Event::Tool(tools::changed(update)),
            SessionUpdate::Plan(plan) => Event::Plan(plan.entries.into_iter().map(item).collect()),
            _ => return,
        };
        if let Event::Tool(update) = &event {
            self.tools.note(update, &self.setup.cwd);
        }
        self.confirm("session/update");
        self.emit(event);
    }

    fn chunk(&mut self, voice: Voice, chunk: ContentChunk) -> Event {
        let id = chunk.message_id.map(|id| excerpt(&id.to_string()));
        if id.is_some() && std::mem::replace(&mut self.message, id.clone()) != id {
            self.emit(Event::Break);
        }
        Event::Chunk(voice, as_text(chunk.content))
    }
}

/// What is not text is named, and not shown.
pub fn as_text(block: ContentBlock) -> String {
    match block {
        ContentBlock::Text(text) => text.text,
        ContentBlock::Image(image) => format!("(an image, {})", excerpt(&image.mime_type)),
        ContentBlock::Audio(audio) => format!("(audio, {})", excerpt(&audio.mime_type)),
        ContentBlock::ResourceLink(link) => format!("[{}](<{}>)", link.name, link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            EmbeddedResourceResource::TextResourceContents(file) => file.text,
            _ => "(a binary file)".into(),
        },
        _ => String::new(),
    }
}

fn item(entry: PlanEntry) -> PlanItem {
    let progress = match entry.status {
        PlanEntryStatus::InProgress => Progress::Running,
        PlanEntryStatus::Completed => Progress::Completed,
        _ => Progress::Pending,
    };
    PlanItem { text: entry.content, progress }
}

fn command(command: AvailableCommand) -> Offer {
    let label = match command.input {
        Some(AvailableCommandInput::Unstructured(input)) => input.hint,
        _ => String::new(),
    };
    Offer { id: command.name, label, description: command.description }
}
