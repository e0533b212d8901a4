//! What a manifest says. `docs/harnesses.md` is the reference.

mod account;
mod rules;
mod sandbox;
mod values;

use std::collections::BTreeMap;
use std::path::Path;

pub use account::{Account, TranscriptFormat};
use lumbridge_core::Problem;
pub use rules::{
    DialogKind, Ending, Meaning, ReportRule, ScreenRule, Shows, TitleRule, TitleState,
};
pub use sandbox::Sandbox;
use serde::Deserialize;
pub use values::{Key, Pattern, Template};

/// The format that this release reads.
pub const VERSION: i64 = 1;

/// The name under which an agent is given `lumbridge mcp`.
pub const OWN_MCP_SERVER: &str = "lumbridge";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    /// The file's name, without `.toml`.
    #[serde(skip)]
    pub name: String,
    /// The whole manifest as TOML, with what it extends filled in.
    #[serde(skip)]
    pub resolved: String,
    /// The name that people know it by.
    pub label: String,
    /// Whose models it runs, so that another's can review its work. Default: its name.
    pub provider: String,
    /// A name to find on PATH, or a path.
    pub command: String,
    pub version_args: Option<Vec<String>>,
    /// Hints, for when the program is missing or logged out.
    pub install: String,
    pub login: String,
    /// The user's variables that the agent gets. `*` stands for any text, and `!` excludes.
    pub env: Vec<String>,
    /// The first group of each match names one more.
    pub env_named_in: Vec<SettingsFile>,
    /// If one of these matches, the user has chosen an approval mode, and ours is not set.
    pub mode_chosen_in: Vec<SettingsFile>,
    /// Set for both forms of the agent.
    pub set_env: BTreeMap<String, String>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    pub sandbox: Sandbox,
    pub account: Account,
    pub terminal: Option<Terminal>,
    pub chat: Option<Chat>,
    pub headless: Option<Headless>,
}

/// One of the agent's own settings files, and what to look for in it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SettingsFile {
    pub file: String,
    pub pattern: Pattern,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpServer {
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    /// Those of the agent's variables that it needs. Some agents pass on only what is named.
    #[serde(skip)]
    pub env: Vec<&'static str>,
}

/// How to run the agent as an ACP server.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Chat {
    /// An adapter. Without one, the agent's own command.
    pub command: Option<String>,
    pub args: Vec<String>,
    pub install: Option<String>,
    /// The id of the mode that a new conversation starts in, if not the agent's own choice.
    pub mode: Option<String>,
    pub set_env: BTreeMap<String, String>,
}

/// How to run the agent on one prompt, which it reads from its standard input.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Headless {
    pub args: Vec<Template>,
    pub output: Output,
    /// Added in a sandbox, which is what makes it safe for the agent to ask nobody.
    pub sandboxed: Addition,
    /// Added outside one.
    pub unsandboxed: Addition,
}

/// What a headless agent prints.
#[derive(Clone, Copy, Debug, Default, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    /// Its answer. Its exit status says how the turn ended.
    #[default]
    Text,
    /// The lines of `claude -p --output-format stream-json`.
    Claude,
    /// The lines of `codex exec --json`.
    Codex,
}

/// How to run the agent's own interface, and how to read it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Terminal {
    pub args: Vec<Template>,
    /// Come first in a new conversation.
    pub start_args: Vec<Template>,
    /// Come first in a resumed one. With none, it cannot be resumed.
    pub resume_args: Vec<Template>,
    /// Make the agent ask, for one whose own default is to approve by itself.
    pub mode_args: Vec<Template>,
    /// An argument of the user's that chooses a mode.
    pub mode_chosen_by: Option<Pattern>,
    /// What the agent says when it does not know the id.
    pub resume_failure: Option<Pattern>,
    pub hooks: Addition,
    /// Added once for each of `mcp_servers`.
    pub mcp: Addition,
    /// Added with `lumbridge mcp`, so that its tools need no approval: the runtime checks each call.
    pub own_mcp: Addition,
    pub input: Input,
    pub log: Option<Log>,
    /// What its hooks mean, if they are not the usual ones.
    pub hook_rules: Option<Vec<ReportRule>>,
    /// Even an interrupted one, so the display need not be asked.
    pub hooks_end_every_turn: bool,
    pub title: Vec<TitleRule>,
    pub screen: Vec<ScreenRule>,
}

/// Something given to one launch alone.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Addition {
    pub args: Vec<Template>,
    /// A JSON object is merged into the one that the variable already holds.
    pub set_env: BTreeMap<String, Template>,
    /// Written to `{{folder}}`, by name.
    pub files: BTreeMap<String, Template>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Input {
    /// Whether to wait for bracketed paste. Without it, a prompt is typed as one line.
    pub paste: bool,
    /// Between the paste and each key.
    pub pause_ms: u16,
    /// How long the empty input is watched before the first prompt, for a dialog that opens late.
    pub first_pause_ms: u16,
    /// The agent draws its input before it has loaded, and sends its first status once it has.
    pub after_status: bool,
    /// On a resume it draws its input before it remembers, and reports its session once it does.
    pub after_resume: bool,
    pub submit: Vec<Key>,
    pub interrupt: Vec<Key>,
    /// Empties the input, for an agent that puts an interrupted prompt back there.
    pub clear: Vec<Key>,
}

impl Default for Input {
    fn default() -> Self {
        Self {
            paste: true,
            pause_ms: 150,
            first_pause_ms: 1000,
            after_status: false,
            after_resume: false,
            submit: Key::named("enter"),
            interrupt: Key::named("escape"),
            clear: Vec::new(),
        }
    }
}

/// A file of JSON lines that the agent keeps by itself.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Log {
    /// The first that matches a file is used. `*` stands for any part of a name.
    pub paths: Vec<Template>,
    pub rules: Vec<ReportRule>,
}

impl Manifest {
    /// For a program that has no manifest.
    pub fn bare(command: &str) -> Self {
        let name = file_name(command).to_owned();
        Self { label: name.clone(), name, command: command.to_owned(), ..Self::default() }
    }

    /// For one launch. These replace the manifest's own servers of the same names.
    #[must_use]
    pub fn with_servers(&self, servers: &BTreeMap<String, McpServer>) -> Self {
        let mut manifest = self.clone();
        manifest.mcp_servers.extend(servers.clone());
        manifest
    }

    /// Whether a process with these arguments is this agent.
    pub fn recognises(&self, arguments: &[String]) -> bool {
        let mut words = arguments.iter().filter(|word| !word.starts_with('-'));
        let Some(first) = words.next().map(|word| file_name(word)) else { return false };
        let interprets =
            ["node", "bun", "sh", "bash"].contains(&first) || first.starts_with("python");
        let program =
            if interprets { words.next().map_or("", |word| file_name(word)) } else { first };
        self.terminal.is_some() && program == file_name(&self.command)
    }

    pub fn logged_out(&self) -> Problem {
        let problem = Problem::refused(format!("{} is not logged in", self.label));
        problem.hint(if self.login.is_empty() {
            "log in from its own interface"
        } else {
            &self.login
        })
    }
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}
