//! `config.toml`. Every key is optional.
//!
//! The comment on each key is its row in `docs/configuration.md`, and ends with its default.

mod agents;
mod appearance;
mod edit;
mod load;
mod sandbox;
mod secrets;
mod shortcuts;
mod tables;
mod tasks;
mod terminal;

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

pub use agents::{Prompts, Waiting};
pub use appearance::{Appearance, ColorScheme, Density};
use bytesize::ByteSize;
pub use edit::Value;
pub use load::{Loaded, decode, parse_toml, text_of};
use lumbridge_screen::keys::{Chord, Key, Modifiers};
pub use sandbox::Sandbox;
pub use secrets::{SecretBackend, Secrets};
use serde::{Deserialize, Deserializer};
pub use shortcuts::Shortcuts;
pub use tables::check_tables;
pub use tasks::{Git, Tasks};
pub use terminal::Terminal;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Config {
    pub sessions: Sessions,
    pub agents: Agents,
    pub tasks: Tasks,
    pub git: Git,
    pub gates: Gates,
    pub sandbox: Sandbox,
    pub secrets: Secrets,
    pub history: History,
    pub attach: Attach,
    pub prompts: Prompts,
    pub waiting: Waiting,
    pub appearance: Appearance,
    pub terminal: Terminal,
    /// A key or a list of keys for one of [the window's actions](window.md#keys). Default: as listed
    /// there.
    pub keys: BTreeMap<String, Shortcuts>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Sessions {
    /// The shell for new sessions. Default: your login shell.
    pub shell: Option<PathBuf>,
    /// Programs may set the clipboard of the viewer that holds the input (OSC 52). Default: `false`.
    pub clipboard_writes: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Agents {
    /// Seconds that a [chat agent](chat-agents.md) has to open its session before it is ended.
    /// Default: `90`.
    start_timeout: NonZeroU16,
}

impl Default for Agents {
    fn default() -> Self {
        Self { start_timeout: const { NonZeroU16::new(90).expect("it is not zero") } }
    }
}

impl Agents {
    pub fn start_timeout(&self) -> Duration {
        Duration::from_secs(self.start_timeout.get().into())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Gates {
    /// The program that takes [screenshots](gates.md#screenshots). Default: the first Chromium or
    /// Chrome on PATH.
    pub browser: Option<PathBuf>,
}

/// How much compressed output is kept. The oldest goes first.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct History {
    /// Compressed output that is [kept](data.md#retention) for each session. At least 1 MB. Default:
    /// `"256 MiB"`.
    #[serde(deserialize_with = "retention")]
    pub session_limit: ByteSize,
    /// The same for all sessions together. Default: `"4 GiB"`.
    #[serde(deserialize_with = "retention")]
    pub total_limit: ByteSize,
}

impl Default for History {
    fn default() -> Self {
        Self { session_limit: ByteSize::mib(256), total_limit: ByteSize::gib(4) }
    }
}

/// A bare `256` would mean bytes, and delete history that the user meant to keep.
fn retention<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ByteSize, D::Error> {
    let size = ByteSize::deserialize(deserializer).ok().filter(|&size| size >= ByteSize::mb(1));
    size.ok_or_else(|| {
        serde::de::Error::custom("give at least 1 MB, with a unit, as in \"256 MiB\"")
    })
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Attach {
    /// The key before `attach`'s commands: Ctrl with one other. Default: `'ctrl-\'`.
    #[serde(deserialize_with = "prefix")]
    pub prefix: Chord,
}

impl Default for Attach {
    fn default() -> Self {
        Self { prefix: Chord::new(Key::Character('\\'), Modifiers::CTRL) }
    }
}

/// Only a control character is the same single byte in every terminal.
fn prefix<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Chord, D::Error> {
    let chord = Chord::deserialize(deserializer)?;
    match lumbridge_screen::keys::encode(chord.into(), Default::default())[..] {
        [0..=8 | 11 | 12 | 14..=26 | 28..=31] if chord.modifiers == Modifiers::CTRL => Ok(chord),
        _ => Err(serde::de::Error::custom(
            r"give Ctrl with Space, \, ], ^, _ or a letter other than i, j and m, as in 'ctrl-a'",
        )),
    }
}
