//! Tool calls, as the transcript keeps them.

use std::collections::VecDeque;

use agent_client_protocol_schema::v1::{ToolCallContent, ToolCallStatus, ToolCallUpdate, ToolKind};
use lumbridge_conversation::{FileEdit, Progress, ToolUpdate};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::client::excerpt;
use crate::updates::as_text;
use crate::without_escapes;

/// The oldest is forgotten first.
const MAX_RECENT: usize = 16;

pub fn changed(update: ToolCallUpdate) -> ToolUpdate {
    let fields = update.fields;
    let (mut texts, mut diffs) = (Vec::new(), Vec::new());
    for content in fields.content.into_iter().flatten() {
        match content {
            ToolCallContent::Content(content) => {
                texts.push(unfenced(&as_text(content.content)).to_owned())
            }
            ToolCallContent::Diff(diff) => diffs.push(FileEdit {
                path: diff.path.to_string_lossy().into_owned(),
                old_text: diff.old_text,
                new_text: diff.new_text,
            }),
            _ => {}
        }
    }
    let paths = fields.locations.map(|places| {
        places.iter().map(|place| place.path.to_string_lossy().into_owned()).collect()
    });
    ToolUpdate {
        id: update.tool_call_id.to_string(),
        title: fields.title,
        kind: fields.kind.map(|kind| name(kind).into()),
        progress: fields.status.map(|status| match status {
            ToolCallStatus::InProgress => Progress::Running,
            ToolCallStatus::Completed => Progress::Completed,
            ToolCallStatus::Failed => Progress::Failed,
            _ => Progress::Pending,
        }),
        input: fields.raw_input.as_ref().and_then(input),
        output: match texts.is_empty() {
            true => fields.raw_output.as_ref().and_then(output).map(without_escapes),
            false => Some(without_escapes(&texts.join("\n"))),
        },
        // Agents replace a diff with a line that says it was applied, and the diff says more.
        diffs: (!diffs.is_empty()).then_some(diffs),
        paths,
    }
}

fn name(kind: ToolKind) -> &'static str {
    match kind {
        ToolKind::Read => "read",
        ToolKind::Edit => "edit",
        ToolKind::Delete => "delete",
        ToolKind::Move => "move",
        ToolKind::Search => "search",
        ToolKind::Execute => "execute",
        ToolKind::Think => "think",
        ToolKind::Fetch => "fetch",
        ToolKind::SwitchMode => "switch_mode",
        _ => "other",
    }
}

/// A command as it would be typed, or else each argument on a line.
fn input(raw: &Value) -> Option<String> {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let text = match (&raw["command"], raw) {
        (Value::String(command), _) | (_, Value::String(command)) => command.clone(),
        (Value::Array(words), _) => shell_words::join(words.iter().map(plain)),
        (_, Value::Object(arguments)) => {
            let line = |(name, value)| format!("{name}: {}", plain(value));
            arguments.iter().map(line).collect::<Vec<_>>().join("\n")
        }
        _ => return None,
    };
    Some(text).filter(|text| !text.is_empty())
}

fn output(raw: &Value) -> Option<&str> {
    let named = ["formatted_output", "aggregated_output", "output", "stdout"].map(|key| &raw[key]);
    std::iter::once(raw).chain(named).find_map(Value::as_str)
}

/// Output is shown as it is, so a fence that was put round all of it for Markdown's sake goes.
fn unfenced(text: &str) -> &str {
    let inside = || {
        let (opening, rest) = text.trim_end().split_once('\n')?;
        let (inside, closing) = rest.rsplit_once('\n')?;
        let is_fence = closing.len() >= 3 && closing.bytes().all(|byte| byte == b'`');
        (is_fence && opening.starts_with(closing) && inside.lines().all(|line| line != closing))
            .then_some(inside)
    };
    inside().unwrap_or(text)
}

/// Calls that have not ended, because a request for permission may give no more than an id.
#[derive(Default, Serialize, Deserialize)]
pub struct Recent(VecDeque<Known>);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Known {
    id: String,
    title: String,
    input: String,
    paths: String,
    edits: bool,
}

impl Recent {
    /// Returns the call's title, and what it acts on. Paths in `folder` are given from there.
    pub fn note(&mut self, update: &ToolUpdate, folder: &str) -> (String, String) {
        let short =
            |path: &String| match path.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/'))
            {
                Some(inside) => inside.to_owned(),
                None => path.clone(),
            };
        let id = excerpt(&update.id);
        let at = self.0.iter().position(|known| known.id == id);
        let mut known =
            at.and_then(|at| self.0.remove(at)).unwrap_or(Known { id, ..Known::default() });
        update.title.iter().for_each(|title| known.title = excerpt(&short(title)));
        update.input.iter().for_each(|input| known.input = excerpt(input));
        update.paths.iter().for_each(|paths| {
            known.paths = excerpt(&paths.iter().map(short).collect::<Vec<_>>().join(", "))
        });
        known.edits |= update.diffs.is_some() || update.kind.as_deref() == Some("edit");
        let detail = match known.edits && !known.paths.is_empty() || known.input.is_empty() {
            true => known.paths.clone(),
            false => update.input.clone().unwrap_or_else(|| known.input.clone()),
        };
        let title = known.title.clone();
        let detail =
            if title.ends_with(&detail) && !detail.contains('\n') { String::new() } else { detail };
        if !matches!(update.progress, Some(Progress::Completed | Progress::Failed)) {
            self.0.push_back(known);
            self.0.drain(..self.0.len().saturating_sub(MAX_RECENT));
        }
        (title, detail)
    }
}
