//! What ssh asks through `SSH_ASKPASS`.
//!
//! The asking program connects to the socket that `SOCKET_VARIABLE` names, and writes the value of
//! `SSH_ASKPASS_PROMPT`, a newline, the prompt and a zero byte. It reads `ANSWERED` and the answer,
//! or nothing if there is none.

use lumbridge_core::text::one_line;

/// `lumbridge` asks when it is run by this name, since ssh gives it no argument but the prompt.
pub const PROGRAM: &str = "lumbridge-askpass";
pub const SOCKET_VARIABLE: &str = "LUMBRIDGE_ASKPASS";
pub const ANSWERED: u8 = b'+';

pub const MAX_QUESTION_BYTES: u64 = 4096;
/// ssh reads no more.
pub const MAX_ANSWER_BYTES: usize = 1022;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Secret,
    Confirm,
    Notice,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    pub kind: Kind,
    pub text: String,
}

impl Question {
    pub fn parse(bytes: &[u8]) -> Self {
        let message = String::from_utf8_lossy(bytes);
        let (style, prompt) = message.split_once('\n').unwrap_or(("", &message));
        let text = prompt.lines().map(one_line).collect::<Vec<_>>().join("\n").trim().to_owned();
        let kind = match style {
            "none" => Kind::Notice,
            "confirm" => Kind::Confirm,
            // ssh puts "(user@host)" before whatever the server wrote, which must not pass for its own.
            _ if text.contains("(yes/no") && !text.starts_with('(') => Kind::Confirm,
            _ => Kind::Secret,
        };
        Self { kind, text }
    }

    /// With no answer ssh would send the server an empty one, which counts as a failed login.
    pub fn is_from_server(&self) -> bool {
        const LOCAL: [&str; 2] = ["Enter passphrase for ", "Enter PIN for "];
        self.kind == Kind::Secret && !LOCAL.iter().any(|start| self.text.starts_with(start))
    }
}
