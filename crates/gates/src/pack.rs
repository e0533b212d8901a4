//! A pack: one file that bundles role prompts, MCP servers and gates. `docs/gates.md` is the
//! reference.

use std::collections::BTreeMap;
use std::path::Path;

use lumbridge_core::Problem;
use lumbridge_core::access::Role;
use lumbridge_core::text::one_line;
use lumbridge_home::config::parse_toml;
use serde::Deserialize;

use crate::gate::{self, REVIEWER, SCREENSHOT, SECURITY_REVIEW, TESTS};

pub const BUILT_IN: [(&str, &str); 1] = [("coding", include_str!("../packs/coding.toml"))];

/// The format that this release reads.
const VERSION: i64 = 1;
const MAX_PROMPT_BYTES: usize = 8 << 10;
const MAX_GATES: usize = 32;
const MAX_SERVERS: usize = 32;
const MAX_PATHS: usize = 10;

/// An unknown key is refused: a gate with a misspelt key would not be the gate that was meant.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pack {
    #[serde(skip)]
    pub name: String,
    version: Option<i64>,
    pub description: String,
    pub roles: Roles,
    #[serde(alias = "mcp-servers", alias = "mcpServers")]
    pub mcp_servers: BTreeMap<String, Server>,
    pub gates: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Roles {
    lane: String,
    planner: String,
    reviewer: String,
}

impl Roles {
    /// Empty if the pack says nothing to it.
    pub fn prompt(&self, role: Role) -> &str {
        match role {
            Role::Lane => &self.lane,
            Role::Planner => &self.planner,
            Role::Reviewer => &self.reviewer,
        }
        .trim()
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Server {
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default = "lanes_and_planners")]
    pub roles: Vec<Role>,
}

fn lanes_and_planners() -> Vec<Role> {
    vec![Role::Lane, Role::Planner]
}

/// A new gate, or what the pack changes in one that is built in.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    pub command: Option<String>,
    pub prompt: Option<String>,
    pub paths: Option<Vec<String>>,
    pub tolerance: Option<f64>,
    pub timeout: Option<u32>,
    /// It runs only for jobs that name it, or where rigour calls for it.
    #[serde(alias = "on-request")]
    pub on_request: bool,
}

/// `file` is for messages.
pub fn parse(name: &str, file: &Path, text: &str) -> Result<Pack, Problem> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<i64>,
    }
    let at = |key: &str, problem: Problem| Problem {
        message: format!("{}: `{}`: {}", file.display(), one_line(key), problem.message),
        ..problem
    };
    // First, since a later format's keys would be reported as mistakes.
    let version = parse_toml::<Versioned>(text, file)?.0.version.unwrap_or(VERSION);
    if version != VERSION {
        let problem =
            Problem::invalid(format!("it is {version}, and this release reads {VERSION}"));
        return Err(at("version", problem.hint("upgrade Lumbridge, or correct it")));
    }
    let pack = Pack { name: name.to_owned(), ..parse_toml(text, file)?.0 };
    // As a failed save leaves one, which must not pass for a pack with no gates.
    if pack.gates.is_empty() && pack.mcp_servers.is_empty() && pack.roles == Roles::default() {
        let message = format!("{} has no roles, servers or gates", file.display());
        return Err(Problem::invalid(message).hint("docs/gates.md describes the format"));
    } else if pack.gates.len() > MAX_GATES {
        let problem = Problem::invalid(format!("a pack has at most {MAX_GATES} gates"));
        return Err(at("gates", problem.hint("join some commands with &&")));
    } else if pack.mcp_servers.len() > MAX_SERVERS {
        let problem = Problem::invalid(format!("a pack has at most {MAX_SERVERS} servers"));
        return Err(at("mcp_servers", problem.hint("every agent starts each one, so give fewer")));
    }
    for role in [Role::Lane, Role::Planner, Role::Reviewer] {
        check_prompt(pack.roles.prompt(role)).map_err(|it| at(&format!("roles.{role}"), it))?;
    }
    for (name, server) in &pack.mcp_servers {
        server.check(name).map_err(|it| at(&format!("mcp_servers.{name}"), it))?;
    }
    for (name, entry) in &pack.gates {
        entry.check(name).map_err(|it| at(&format!("gates.{name}"), it))?;
    }
    Ok(pack)
}

fn check_prompt(prompt: &str) -> Result<(), Problem> {
    if prompt.len() > MAX_PROMPT_BYTES {
        return Err(Problem::invalid("a prompt has at most 8 KiB")
            .hint("put the rest in a file of the repository, and name that"));
    }
    Ok(())
}

impl Server {
    fn check(&self, name: &str) -> Result<(), Problem> {
        gate::check_name(name)?;
        let (reason, hint) = if name == "lumbridge" {
            ("every agent is given this server already", "remove it, or give yours another name")
        } else if self.command.trim().is_empty() {
            ("it names no program", "set `command`")
        } else if self.roles.contains(&Role::Reviewer) {
            ("a reviewer is given no servers", "keep `roles` to \"lane\" and \"planner\"")
        } else {
            return Ok(());
        };
        Err(Problem::invalid(reason).hint(hint))
    }
}

impl Entry {
    fn check(&self, name: &str) -> Result<(), Problem> {
        gate::check_name(name)?;
        gate::check_timeout(self.timeout)?;
        self.command.as_deref().map_or(Ok(()), gate::check_command)?;
        check_prompt(self.prompt.as_deref().unwrap_or_default())?;
        let is_path = |path: &String| path.starts_with('/') && !path.contains(char::is_control);
        let are_paths = |paths: &Vec<String>| {
            (1..=MAX_PATHS).contains(&paths.len()) && paths.iter().all(is_path)
        };
        let (reason, hint) = match (name, &self.command, &self.prompt) {
            (TESTS, Some(_), _) => (
                "it runs the project's own command",
                "set that with `lumbridge project set P test-command CMD`, or rename this gate",
            ),
            (SCREENSHOT | REVIEWER | SECURITY_REVIEW, Some(_), _) => {
                ("this gate is built in, and takes no command", "give yours another name")
            }
            (TESTS | SCREENSHOT, _, Some(_)) => ("this gate takes no prompt", "remove `prompt`"),
            (_, Some(_), Some(_)) => ("it has a command and a prompt", "make two gates of it"),
            (_, None, None) if !gate::BUILT_IN.contains(&name) => (
                "it has neither a command nor a prompt",
                "give it one, or name tests, screenshot, reviewer or security-review",
            ),
            _ if name != SCREENSHOT && (self.paths.is_some() || self.tolerance.is_some()) => {
                ("only screenshot takes paths and a tolerance", "move them to [gates.screenshot]")
            }
            _ if !self.paths.as_ref().is_none_or(are_paths) => {
                ("it takes 1 to 10 paths", "start each with /, as in [\"/\", \"/cart\"]")
            }
            _ if !self.tolerance.is_none_or(|percent| (0.0..=100.0).contains(&percent)) => {
                ("the tolerance is a percentage", "give 0 to 100")
            }
            _ => return Ok(()),
        };
        Err(Problem::invalid(reason).hint(hint))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<Pack, Problem> {
        parse("web", "web.toml".as_ref(), text)
    }

    #[test]
    fn the_coding_pack_speaks_to_every_role() {
        let pack = parsed(BUILT_IN[0].1).unwrap();
        for role in [Role::Lane, Role::Planner, Role::Reviewer] {
            assert!(!pack.roles.prompt(role).is_empty(), "{role}");
        }
        assert_eq!(pack.gates.keys().collect::<Vec<_>>(), [REVIEWER, TESTS]);
    }

    #[test]
    fn a_fault_names_its_line_or_key() {
        for (text, start) in [
            ("\n[gates.lint]\ncomand = 'x'", "web.toml:3: unknown field `comand`"),
            ("[roles]\ntester = 'x'", "web.toml:2: unknown field `tester`"),
            ("version = 2\nlater = 1", "web.toml: `version`: it is 2"),
            ("", "web.toml has no roles"),
            ("[gates.lint]", "web.toml: `gates.lint`: it has neither"),
            ("[gates.tests]\ncommand = 'true'", "web.toml: `gates.tests`: it runs the project's"),
            ("[gates.'../x']\ncommand = 'true'", "web.toml: `gates.../x`: \"../x\" is not"),
            ("[gates.screenshot]\npaths = ['cart']", "web.toml: `gates.screenshot`: it takes 1"),
            ("[gates.reviewer]\ntimeout = 0", "web.toml: `gates.reviewer`: a timeout"),
            ("[mcp_servers.lumbridge]\ncommand = 'x'", "web.toml: `mcp_servers.lumbridge`: every"),
        ] {
            let problem = parsed(text).unwrap_err();
            assert!(problem.message.starts_with(start) && problem.hint.is_some(), "{problem:?}");
        }
    }
}
