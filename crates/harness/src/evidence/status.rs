//! OSC 7501, by which a program states what it is doing.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use lumbridge_core::text::one_line;
use serde::{Deserialize, Serialize};

use crate::manifest::DialogKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StatusState {
    Idle,
    Working,
    Blocked(DialogKind),
    Done,
    Error,
    /// The program withdraws what it said.
    Clear,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub state: StatusState,
    pub message: String,
    /// Set for a record about a part of the program.
    pub part: Option<String>,
    /// Such as `state=blocked:kind=permission`.
    pub summary: String,
}

impl Status {
    /// Nothing for a query, or for a state that is not known here.
    pub fn parse(body: &str) -> Option<Self> {
        let field = |name| {
            let mut pairs = body.split(':').filter_map(|pair| pair.split_once('='));
            pairs.rfind(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
        };
        let (word, kind) = (field("state")?, field("kind"));
        let state = match (word, kind) {
            ("idle", _) => StatusState::Idle,
            ("working", _) => StatusState::Working,
            ("blocked", Some("permission")) => StatusState::Blocked(DialogKind::Approval),
            ("blocked", Some("auth")) => StatusState::Blocked(DialogKind::Login),
            ("blocked", _) => StatusState::Blocked(DialogKind::Question),
            ("done", _) => StatusState::Done,
            ("error", _) => StatusState::Error,
            ("clear", _) => StatusState::Clear,
            _ => return None,
        };
        let message =
            STANDARD_NO_PAD.decode(field("msg").unwrap_or_default().trim_end_matches('='));
        let kind = kind.map(|kind| format!(":kind={}", one_line(kind))).unwrap_or_default();
        Some(Self {
            state,
            message: one_line(&String::from_utf8_lossy(&message.unwrap_or_default())),
            part: field("id").filter(|id| !id.is_empty()).map(str::to_owned),
            summary: format!("state={word}{kind}"),
        })
    }
}
