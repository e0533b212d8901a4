//! `config.toml`. Every key is optional.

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
use std::path::PathBuf;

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
    pub keys: BTreeMap<String, Shortcuts>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Sessions {
    /// Instead of the user's login shell.
    pub shell: Option<PathBuf>,
    /// Lets programs set the clipboard with OSC 52.
    pub clipboard_writes: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Agents {
    /// In seconds.
    start_timeout: Option<std::num::NonZeroU16>,
}

impl Agents {
    /// How long a chat agent has to open its session.
    pub fn start_timeout(&self) -> std::time::Duration {
        std::time::Duration::from_secs(
            self.start_timeout.map_or(90, |seconds| seconds.get().into()),
        )
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Gates {
    /// The Chromium that takes screenshots, instead of the first on PATH.
    pub browser: Option<PathBuf>,
}

/// How much compressed output is kept. The oldest goes first.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct History {
    #[serde(deserialize_with = "retention")]
    pub session_limit: ByteSize,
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
