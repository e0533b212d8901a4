//! The transcript's entries, and the ways that one changes.

use lumbridge_core::AttemptId;
use serde::{Deserialize, Serialize};

use crate::{
    Attachment, Evidence, FileEdit, Outcome, Question, ToolCall, ToolUpdate, Voice, clean,
};

/// A longer message goes on in the next entry.
pub(crate) const MESSAGE_BYTES: usize = 256 * 1024;
/// A tool's input or output is cut here.
const TOOL_TEXT_BYTES: usize = 64 * 1024;
/// For all of one call's diffs. A file that does not fit is only named.
const DIFF_BYTES: usize = 1024 * 1024;
const TOOL_PATHS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Message {
        voice: Voice,
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Attachment>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        attempt: Option<AttemptId>,
    },
    Tool(ToolCall),
    Question {
        id: String,
        question: Question,
        /// How it was closed. Empty while it is open.
        outcome: String,
    },
    TurnEnd(Outcome, Evidence),
    Notice(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Put(Entry),
    Extend(String),
    UpdateTool(ToolUpdate),
}

impl Entry {
    pub fn apply(&mut self, change: Change) {
        match (self, change) {
            (entry, Change::Put(new)) => *entry = new,
            (Self::Message { text, .. }, Change::Extend(more)) => text.push_str(&more),
            (Self::Tool(call), Change::UpdateTool(update)) => call.update(update),
            // What could not be read back is shown as a notice, and stays one.
            _ => {}
        }
    }
}

impl ToolCall {
    pub(crate) fn update(&mut self, update: ToolUpdate) {
        let block = |text: String| clean::block(&text, TOOL_TEXT_BYTES);
        set(&mut self.title, update.title.as_deref().map(clean::summary));
        set(&mut self.kind, update.kind.as_deref().map(clean::summary));
        set(&mut self.progress, update.progress);
        set(&mut self.input, update.input.map(block));
        set(&mut self.output, update.output.map(block));
        set(&mut self.paths, update.paths.map(|paths| paths.iter().map(|it| path(it)).collect()));
        if let Some(diffs) = update.diffs {
            self.keep_diffs(diffs);
        }
        self.paths.truncate(TOOL_PATHS);
    }

    /// Their text is kept exactly, since a changed control character is a change.
    fn keep_diffs(&mut self, diffs: Vec<FileEdit>) {
        let mut room = DIFF_BYTES;
        self.diffs.clear();
        for edit in diffs.into_iter().take(TOOL_PATHS) {
            let bytes = edit.new_text.len() + edit.old_text.as_ref().map_or(0, String::len);
            let path = path(&edit.path);
            if bytes <= room {
                room -= bytes;
                self.diffs.push(FileEdit { path, ..edit });
            } else if !self.paths.contains(&path) {
                self.paths.push(path);
            }
        }
    }
}

fn path(text: &str) -> String {
    lumbridge_core::text::one_line(&text[..text.floor_char_boundary(4096)])
}

fn set<T>(field: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *field = value;
    }
}
