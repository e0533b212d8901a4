//! The rules that say what an agent's reports, title and screen mean.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Key, Pattern};

/// Reads one JSON object from a hook or a log. Fields are named by paths such as `content.0.text`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReportRule {
    /// The rule is applied to each element of this list, instead of to the whole.
    pub each: Option<String>,
    /// These fields must be there, and match.
    pub when: BTreeMap<String, Pattern>,
    /// These must not.
    #[serde(default)]
    pub unless: BTreeMap<String, Pattern>,
    pub means: Meaning,
    pub text: Option<String>,
    pub id: Option<String>,
    /// A tool's name and its arguments.
    pub name: Option<String>,
    pub input: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    /// `id` is the provider's for the conversation.
    Session,
    /// `text` is the approval mode.
    Mode,
    Prompt,
    Reply,
    Tool,
    ToolDone,
    ToolFailed,
    Approval,
    Question,
    Answered,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TitleRule {
    pub pattern: Pattern,
    pub state: TitleState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TitleState {
    Idle,
    Working,
    Blocked,
}

/// The first rule that matches the screen decides.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScreenRule {
    /// For `agent explain`.
    pub name: String,
    pub shows: Shows,
    /// Its groups `title` and `detail` describe a dialog.
    pub pattern: Pattern,
    /// Must match the cursor's row, up to the cursor.
    pub before_cursor: Option<Pattern>,
    /// Faint text is read as blank, as a placeholder in the input should be.
    #[serde(default)]
    pub skip_faint: bool,
    /// How the last turn ended, if this is on the screen afterwards.
    pub ended: Option<Ending>,
    #[serde(default)]
    pub allow: Vec<Key>,
    #[serde(default)]
    pub deny: Vec<Key>,
    /// Closes a dialog about a usage limit, and chooses nothing. A parked queue presses these itself.
    #[serde(default)]
    pub wait: Vec<Key>,
    /// Finds more choices in the match: its groups are `key` and `label`.
    pub options: Option<Pattern>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shows {
    /// An empty input.
    Ready,
    /// An input with text in it.
    Draft,
    Working,
    Approval,
    Question,
    Login,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Cancelled,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DialogKind {
    Approval,
    Question,
    Login,
}

impl Shows {
    pub fn dialog(self) -> Option<DialogKind> {
        match self {
            Self::Ready | Self::Draft | Self::Working => None,
            Self::Approval => Some(DialogKind::Approval),
            Self::Question => Some(DialogKind::Question),
            Self::Login => Some(DialogKind::Login),
        }
    }
}
