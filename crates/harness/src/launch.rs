//! From a manifest to the arguments, variables and files of one launch.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::manifest::{Addition, Headless, Manifest, OWN_MCP_SERVER, Template, Terminal};

pub type Variables = BTreeMap<String, String>;

/// What any program needs to reach a network.
const NETWORK: [&str; 8] = [
    "*_PROXY",
    "*_proxy",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "XDG_CACHE_HOME",
    "XDG_STATE_HOME",
];

/// Whether `text` fits a pattern in which `*` stands for anything.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(head).is_some_and(|text| {
        (0..=text.len()).filter_map(|at| text.get(at..)).any(|tail| fits(rest, tail))
    })
}

/// The user's variables that the agent may have. `read` gives the text of a settings file.
pub fn allowed(
    manifest: &Manifest,
    user: &Variables,
    read: impl Fn(&str) -> Option<String>,
) -> Variables {
    let mut named = Vec::new();
    for naming in &manifest.env_named_in {
        let text = expand(&naming.file, user).and_then(|path| read(&path)).unwrap_or_default();
        let names = naming.pattern.captures_iter(&text).filter_map(|found| found.get(1));
        named.extend(names.map(|name| name.as_str().to_owned()));
    }
    let (excluded, listed): (Vec<&str>, _) =
        manifest.env.iter().map(String::as_str).partition(|pattern| pattern.starts_with('!'));
    let passes = |name: &String| {
        (named.contains(name) || listed.iter().chain(&NETWORK).any(|pattern| fits(pattern, name)))
            && !excluded.iter().any(|pattern| fits(&pattern[1..], name))
            // The session sets these itself, and another session's must not replace them.
            && !["LUMBRIDGE_*", "TERM", "TERM_*", "PWD"].iter().any(|own| fits(own, name))
    };
    let mut variables = user.clone();
    variables.retain(|name, value| passes(name) && !value.contains('\0'));
    variables.extend(manifest.set_env.clone());
    variables
}

/// Whether the user's settings choose an approval mode.
pub fn is_mode_chosen(
    manifest: &Manifest,
    user: &Variables,
    read: impl Fn(&str) -> Option<String>,
) -> bool {
    manifest.mode_chosen_in.iter().any(|settings| {
        let text = expand(&settings.file, user).and_then(|path| read(&path));
        text.is_some_and(|text| settings.pattern.is_match(&text))
    })
}

/// Expands a leading `~` or `$NAME`. Gives nothing if that variable is not set.
pub fn expand(path: &str, user: &Variables) -> Option<String> {
    let (first, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    let name = if first == "~" { Some("HOME") } else { first.strip_prefix('$') };
    let Some(name) = name else { return Some(path.to_owned()) };
    user.get(name).filter(|value| !value.is_empty()).map(|value| format!("{value}{rest}"))
}

/// What differs from one launch to the next.
pub struct Occasion<'a> {
    /// The provider's id: the one to resume, or a new one.
    pub id: &'a str,
    pub resume: bool,
    pub is_mode_chosen: bool,
    /// Where the launch's files will be.
    pub folder: &'a str,
    /// The user's own, which come last.
    pub arguments: &'a [String],
}

#[derive(Debug, Default)]
pub struct Launch {
    pub arguments: Vec<String>,
    pub variables: Variables,
    pub files: BTreeMap<String, String>,
    /// Where the agent's log may appear.
    pub log_paths: Vec<String>,
}

/// `variables` are the allowed ones, and `user` all of them.
pub fn terminal(
    manifest: &Manifest,
    terminal: &Terminal,
    occasion: &Occasion,
    variables: Variables,
    user: &Variables,
) -> Launch {
    let url = file_url(occasion.folder);
    let short_id: String = occasion.id.chars().take(8).collect();
    let values = [
        ("id", occasion.id),
        ("short_id", &short_id),
        ("folder", occasion.folder),
        ("folder_url", &url),
    ];
    let fill = |template: &Template| template.fill(&values);
    let first = if occasion.resume { &terminal.resume_args } else { &terminal.start_args };
    let log_paths = terminal.log.iter().flat_map(|log| &log.paths);
    let mut launch = Launch {
        arguments: first.iter().chain(&terminal.args).map(fill).collect(),
        variables,
        files: BTreeMap::new(),
        log_paths: log_paths.filter_map(|path| expand(&fill(path), user)).collect(),
    };
    let chooses =
        |argument: &String| terminal.mode_chosen_by.iter().any(|it| it.is_match(argument));
    if !occasion.is_mode_chosen && !occasion.arguments.iter().any(chooses) {
        launch.arguments.extend(terminal.mode_args.iter().map(fill));
    }
    launch.add(&terminal.hooks, &values);
    launch.add_servers(manifest, &values);
    launch.arguments.extend_from_slice(occasion.arguments);
    launch
}

/// `variables` are the allowed ones, and `folder` is where the launch's files will be.
pub fn headless(
    manifest: &Manifest,
    headless: &Headless,
    is_sandboxed: bool,
    folder: &str,
    variables: Variables,
) -> Launch {
    let url = file_url(folder);
    let values = [("folder", folder), ("folder_url", &*url)];
    let arguments = headless.args.iter().map(|argument| argument.fill(&values)).collect();
    let mut launch = Launch { arguments, variables, ..Launch::default() };
    launch.add(if is_sandboxed { &headless.sandboxed } else { &headless.unsandboxed }, &values);
    launch.add_servers(manifest, &values);
    launch
}

impl Launch {
    /// Gives the agent's own program each of the manifest's MCP servers.
    pub fn add_servers(&mut self, manifest: &Manifest, values: &[(&str, &str)]) {
        let Some(terminal) = &manifest.terminal else { return };
        for (name, server) in &manifest.mcp_servers {
            let argv: Vec<_> = [&server.command].into_iter().chain(&server.args).collect();
            let [command, args, argv, env] =
                [json!(server.command), json!(server.args), json!(argv), json!(server.env)]
                    .map(|value| value.to_string());
            let own = [
                ("name", &**name),
                ("command", &command),
                ("args", &args),
                ("argv", &argv),
                ("env", &env),
            ];
            let values = [values, &own].concat();
            self.add(&terminal.mcp, &values);
            if name == OWN_MCP_SERVER {
                self.add(&terminal.own_mcp, &values);
            }
        }
    }

    fn add(&mut self, addition: &Addition, values: &[(&str, &str)]) {
        self.arguments.extend(addition.args.iter().map(|argument| argument.fill(values)));
        for (name, template) in &addition.set_env {
            add_to(self.variables.entry(name.clone()).or_default(), template.fill(values));
        }
        for (name, template) in &addition.files {
            add_to(self.files.entry(name.clone()).or_default(), template.fill(values));
        }
    }
}

/// Merges two JSON objects. An object that cannot be read, as with comments, is the user's and stays.
fn add_to(text: &mut String, more: String) {
    let object = |text: &str| serde_json::from_str(text).ok().filter(Value::is_object);
    match (object(text), object(&more)) {
        (Some(mut base), Some(more)) => {
            merge(&mut base, more);
            *text = base.to_string();
        }
        (None, Some(_)) if !text.is_empty() => {}
        _ => *text = more,
    }
}

fn merge(base: &mut Value, more: Value) {
    match (base, more) {
        (Value::Object(base), Value::Object(more)) => {
            for (key, value) in more {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(more)) => base.extend(more),
        (base, more) => *base = more,
    }
}

/// It holds nothing that JSON would need escaped.
fn file_url(path: &str) -> String {
    const KEPT: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    format!("file://{}", percent_encoding::utf8_percent_encode(path, KEPT))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{built_in, parse};

    fn variables(pairs: &[(&str, &str)]) -> Variables {
        pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    #[test]
    fn an_agent_gets_its_own_variables_and_those_that_its_settings_name() {
        let names =
            ["HOME", "ANTHROPIC_API_KEY", "CLAUDE_CODE_ENTRYPOINT", "MY_KEY", "https_proxy"];
        let user = variables(&names.map(|name| (name, "/home")));
        let read = |path: &str| {
            (path == "/home/.codex/config.toml").then(|| "env_key = \"MY_KEY\"".into())
        };
        let given = |name| -> Vec<_> {
            allowed(&built_in(name).unwrap(), &user, read).into_keys().collect()
        };
        assert_eq!(given("claude"), ["ANTHROPIC_API_KEY", "https_proxy"]);
        assert_eq!(given("codex"), ["MY_KEY", "https_proxy"]);
    }

    #[test]
    fn claude_code_is_made_to_ask_unless_the_user_has_chosen_a_mode() {
        let (manifest, user) = (built_in("claude").unwrap(), variables(&[("HOME", "/home")]));
        let asks = |settings: &str, arguments: &[String]| {
            let is_mode_chosen = is_mode_chosen(&manifest, &user, |_| Some(settings.to_owned()));
            let occasion =
                Occasion { id: "", resume: false, is_mode_chosen, folder: "", arguments };
            let own = manifest.terminal.as_ref().unwrap();
            let launch = terminal(&manifest, own, &occasion, Variables::new(), &user);
            launch.arguments.contains(&"--permission-mode=manual".to_owned())
        };
        assert!(asks("{}", &["--model=opus".into()]));
        assert!(!asks(r#"{"permissions": {"defaultMode": "plan"}}"#, &[]));
        assert!(!asks("{}", &["--permission-mode".into(), "plan".into()]));
    }

    #[test]
    fn hooks_and_servers_join_the_users_own_configuration() {
        let text = "version = 1\n[mcp_servers.notes]\ncommand = 'a \"b\"'\nargs = ['c']";
        let manifest = parse("opencode", "", text).unwrap();
        let own = variables(&[("OPENCODE_CONFIG_CONTENT", r#"{"plugin":["mine"],"model":"m"}"#)]);
        let occasion = Occasion {
            id: "s1",
            resume: true,
            is_mode_chosen: false,
            folder: "/a b",
            arguments: &["-x".into()],
        };
        let launch =
            terminal(&manifest, manifest.terminal.as_ref().unwrap(), &occasion, own.clone(), &own);
        assert_eq!(launch.arguments, ["--session=s1", "-x"]);
        let config: Value = launch.variables["OPENCODE_CONFIG_CONTENT"].parse().unwrap();
        let expected = json!({
            "plugin": ["mine", "file:///a%20b/lumbridge.js"],
            "model": "m",
            "mcp": { "notes": { "type": "local", "command": ["a \"b\"", "c"] } },
        });
        assert_eq!(config, expected);
    }
}
