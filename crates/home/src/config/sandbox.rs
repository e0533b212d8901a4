//! The `[sandbox]` section.

use std::num::NonZeroU32;

use bytesize::ByteSize;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

const DEFAULT_MEMORY: &str = "75%";
const DEFAULT_PROCESSES: u32 = 4096;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Sandbox {
    /// [Sandbox](sandbox.md) agents and worktrees' sessions, where the project and the task do not say.
    /// Default: `false`.
    pub default: bool,
    /// With `false`, a sandbox has only a loopback of its own. Default: `true`.
    pub network: bool,
    /// More paths that a sandbox can write, from `/` or `~/`. One that does not exist is passed over.
    /// Default: `[]`.
    #[serde(deserialize_with = "paths")]
    pub writable: Vec<String>,
    /// Hidden credentials and sockets that it is shown after all. Default: `[]`.
    #[serde(deserialize_with = "paths")]
    pub readable: Vec<String>,
    /// More paths that it cannot read. Default: `[]`.
    #[serde(deserialize_with = "paths")]
    pub hidden: Vec<String>,
    /// A limit for each sandboxed session, as in `"8 GiB"`. It needs a systemd user manager; `modes`
    /// shows whether it holds. Default: 75% of the machine's.
    #[serde(deserialize_with = "memory")]
    memory: Option<ByteSize>,
    /// The same for its processes. Default: 4,096.
    processes: Option<NonZeroU32>,
    /// Before Linux 6.12, a sandbox with the network can reach abstract sockets. If a display or bus
    /// has one, it is refused unless this is set. Default: `false`.
    pub allow_abstract_sockets: bool,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self {
            default: false,
            network: true,
            writable: Vec::new(),
            readable: Vec::new(),
            hidden: Vec::new(),
            memory: None,
            processes: None,
            allow_abstract_sockets: false,
        }
    }
}

impl Sandbox {
    pub const PATH_RULE: &str = "give a list of paths that start with / or ~/, with no * in them";

    pub fn is_path(text: &str) -> bool {
        (text.starts_with('/') || text.starts_with("~/") || text == "~")
            && !text.contains(['\0', '*'])
    }

    pub fn memory_for_systemd(&self) -> String {
        self.memory.map_or(DEFAULT_MEMORY.into(), |size| size.as_u64().to_string())
    }

    pub fn processes(&self) -> u32 {
        self.processes.map_or(DEFAULT_PROCESSES, NonZeroU32::get)
    }

    pub fn has_own_limits(&self) -> bool {
        self.memory.is_some() || self.processes.is_some()
    }

    /// For people.
    pub fn limits(&self) -> String {
        let memory = self.memory.map_or(DEFAULT_MEMORY.into(), |size| size.to_string());
        format!("{memory} of memory, {} processes", self.processes())
    }
}

fn paths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let paths = Vec::<String>::deserialize(deserializer).ok();
    let paths = paths.filter(|paths| paths.iter().all(|path| Sandbox::is_path(path)));
    paths.ok_or_else(|| Error::custom(Sandbox::PATH_RULE))
}

/// A bare `4096` would mean bytes, and nothing would start.
fn memory<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<ByteSize>, D::Error> {
    let size = ByteSize::deserialize(deserializer).ok().filter(|&size| size >= ByteSize::mb(16));
    size.map(Some).ok_or_else(|| Error::custom("give at least 16 MB, with a unit, as in \"8 GiB\""))
}
