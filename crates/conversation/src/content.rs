//! What a conversation is made of, whichever kind of agent it is with.

use serde::{Deserialize, Serialize};

/// The most text in one prompt. It fits one frame of a keeper's input.
pub const MAX_PROMPT_BYTES: usize = 128 * 1024;
pub const MAX_ATTACHMENT_BYTES: usize = 10 * 1024 * 1024;
pub const MAX_ATTACHMENTS: usize = 16;

/// What the user asked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prompt {
    /// Has no control characters but newlines and tabs.
    pub text: String,
    pub attachments: Vec<Attachment>,
}

/// A file as it was when the user attached it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    /// Such as `image/png` or `text/plain`.
    pub media_type: String,
    /// The runtime's own copy, which never changes.
    pub path: String,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Voice {
    User,
    Agent,
    /// The agent's reasoning.
    Thought,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    #[default]
    Pending,
    Running,
    Completed,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    /// The provider's, unique within a generation.
    pub id: String,
    pub title: String,
    /// One of read, edit, delete, move, search, execute, think, fetch, switch_mode and other.
    pub kind: String,
    pub progress: Progress,
    /// The command or arguments, as text.
    pub input: String,
    pub output: String,
    pub diffs: Vec<FileEdit>,
    pub paths: Vec<String>,
}

/// Creates the call, or replaces those of its fields that are set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolUpdate {
    pub id: String,
    pub title: Option<String>,
    pub kind: Option<String>,
    pub progress: Option<Progress>,
    pub input: Option<String>,
    pub output: Option<String>,
    pub diffs: Option<Vec<FileEdit>>,
    pub paths: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEdit {
    pub path: String,
    /// Nothing for a new file.
    pub old_text: Option<String>,
    pub new_text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanItem {
    pub text: String,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    /// May the agent do this?
    #[default]
    Approval,
    Question,
}

/// Something that the agent cannot go on without.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    /// The driver's name for it. Asking again under an open key updates that question.
    pub key: String,
    pub kind: QuestionKind,
    pub title: String,
    pub detail: String,
    pub tool_call: Option<String>,
    /// With none, and without `takes_text`, it is answered in the agent's own terminal.
    pub choices: Vec<Choice>,
    pub takes_text: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub id: String,
    pub label: String,
    pub kind: ChoiceKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChoiceKind {
    Allow,
    AllowAlways,
    Deny,
    DenyAlways,
    #[default]
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// The id of one of the question's choices.
    Choice(String),
    Text(String),
}

/// A mode, a model or a slash command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    /// For a command, its name without the slash.
    pub id: String,
    /// For a command, what it takes after its name.
    pub label: String,
    pub description: String,
}

/// The modes or models that an agent has, and the one in use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selector {
    pub current: String,
    /// Empty if it cannot be changed from outside.
    pub offers: Vec<Offer>,
}

/// What the provider has reported. Nothing is estimated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// In an event, these four are added to the conversation's totals.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cached_tokens: u64,
    /// The part of `cached_tokens` that was written to the cache.
    pub cache_write_tokens: u64,
    /// In an event, these replace the last values if they are set.
    pub context_used: Option<u64>,
    pub context_size: Option<u64>,
    pub cost: Option<Cost>,
    /// In an event, these replace the last ones unless there are none.
    pub windows: Vec<QuotaWindow>,
    /// When they last changed, since an idle agent repeats what it last heard. Unused in an event.
    pub windows_at: crate::Millis,
}

/// How much of one of the provider's quotas is used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QuotaWindow {
    /// Such as `5h`, or `7d opus` for one model's.
    pub name: String,
    /// 0 if unknown.
    pub minutes: u32,
    /// Nothing if the provider names no ceiling.
    pub used_percent: Option<f64>,
    pub resets_at: Option<crate::Millis>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub amount: f64,
    pub currency: String,
}
