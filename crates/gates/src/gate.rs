//! One gate.

use std::time::Duration;

use lumbridge_core::Problem;
use lumbridge_core::text::one_line;
use serde::{Deserialize, Serialize};

pub const TESTS: &str = "tests";
pub const SCREENSHOT: &str = "screenshot";
pub const REVIEWER: &str = "reviewer";
pub const SECURITY_REVIEW: &str = "security-review";
pub const BUILT_IN: [&str; 4] = [TESTS, SCREENSHOT, REVIEWER, SECURITY_REVIEW];

pub const DEFAULT_TIMEOUT_SECONDS: u32 = 10 * 60;
const MAX_TIMEOUT_SECONDS: u32 = 24 * 60 * 60;
const MAX_NAME_BYTES: usize = 40;
const MAX_COMMAND_BYTES: usize = 64 << 10;

/// It is stored with each verification, so a later change of settings does not reach one under way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub name: String,
    pub check: Check,
    pub runs: Runs,
    pub timeout_seconds: u32,
    /// "built in", "project" or "pack NAME".
    pub source: String,
}

/// In the order that they run: the cheapest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Check {
    /// Shell text. Empty for `tests` in a project that has no test command.
    Command { text: String },
    Screenshot {
        paths: Vec<String>,
        /// The percentage of pixels that may differ from the baseline.
        tolerance: f64,
    },
    /// What the reviewer is to look for.
    Review { focus: String },
}

impl Check {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Command { .. } => "command",
            Self::Screenshot { .. } => "screenshot",
            Self::Review { .. } => "review",
        }
    }

    pub(crate) fn cost(&self) -> u8 {
        match self {
            Self::Command { .. } => 0,
            Self::Screenshot { .. } => 1,
            Self::Review { .. } => 2,
        }
    }
}

/// When a gate runs for a job that does not name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runs {
    Never,
    /// When the change touches a sensitive file.
    Sensitive,
    Always,
}

impl Runs {
    pub fn when(always: bool) -> Self {
        if always { Self::Always } else { Self::Never }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Never => "never",
            Self::Sensitive => "sensitive",
            Self::Always => "always",
        }
    }
}

impl Gate {
    /// One of a project's own. A timeout of 0 is the default.
    pub fn command(name: &str, text: &str, timeout: u32, runs: Runs) -> Result<Self, Problem> {
        check_name(name)?;
        if BUILT_IN.contains(&name) {
            return Err(Problem::invalid(format!("the gate {name} is built in")).hint(
                "choose another name; `lumbridge project set P test-command CMD` sets what tests runs",
            ));
        }
        check_command(text)?;
        Ok(Self {
            name: name.to_owned(),
            check: Check::Command { text: text.to_owned() },
            runs,
            timeout_seconds: check_timeout(Some(timeout).filter(|&seconds| seconds > 0))?
                .unwrap_or(DEFAULT_TIMEOUT_SECONDS),
            source: "project".into(),
        })
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.into())
    }
}

/// A name is also a folder's, among the evidence.
pub(crate) fn check_name(name: &str) -> Result<(), Problem> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphanumeric());
    if starts_well && name.len() <= MAX_NAME_BYTES && name.bytes().all(is_allowed) {
        return Ok(());
    }
    Err(Problem::invalid(format!("\"{}\" is not a usable name", shorten(&one_line(name), 60)))
        .hint(format!("use up to {MAX_NAME_BYTES} letters, digits, - and _")))
}

pub(crate) fn check_command(text: &str) -> Result<(), Problem> {
    if text.trim().is_empty() || text.len() > MAX_COMMAND_BYTES || text.contains('\0') {
        return Err(Problem::invalid("a gate's command must be shell text of 1 byte to 64 KiB")
            .hint("move a long script to a file"));
    }
    Ok(())
}

pub(crate) fn check_timeout(seconds: Option<u32>) -> Result<Option<u32>, Problem> {
    match seconds {
        Some(1..=MAX_TIMEOUT_SECONDS) | None => Ok(seconds),
        Some(_) => {
            Err(Problem::invalid(format!("a timeout must be 1 to {MAX_TIMEOUT_SECONDS} seconds"))
                .hint("leave it out for the default"))
        }
    }
}

/// At most `bytes` of the text, and a mark if that is not all.
pub fn shorten(text: &str, bytes: usize) -> String {
    let end = text.floor_char_boundary(bytes);
    format!("{}{}", &text[..end], if end < text.len() { "…" } else { "" })
}
