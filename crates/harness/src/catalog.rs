//! The manifests that ship with Lumbridge, and the reading of a user's own.

use lumbridge_core::Problem;
use lumbridge_core::text::one_line;
use lumbridge_home::config::parse_toml;
use toml::{Table, Value};

use crate::manifest::{Manifest, VERSION};

pub const BUILT_IN: [(&str, &str); 4] = [
    ("claude", include_str!("../manifests/claude.toml")),
    ("codex", include_str!("../manifests/codex.toml")),
    ("gemini", include_str!("../manifests/gemini.toml")),
    ("opencode", include_str!("../manifests/opencode.toml")),
];

fn built_in_text(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

pub fn built_in(name: &str) -> Option<Manifest> {
    parse(name, name, built_in_text(name)?).ok()
}

/// Each may be a regular expression, which is compiled as it is read.
const MAX_VALUES: usize = 1000;

/// `file` is for messages. A manifest that has a built-in's name, or `extends` one, changes only
/// the keys that it gives.
pub fn parse(name: &str, file: &str, text: &str) -> Result<Manifest, Problem> {
    let bad = |key: &str, reason: &str| {
        Problem::invalid(format!("{file}: `{}`: {}", one_line(key), one_line(reason)))
            .hint("correct or remove this key; docs/harnesses.md describes the format")
    };
    let mut own = table(file, text)?;
    if own.values().map(count).sum::<usize>() > MAX_VALUES {
        return Err(Problem::invalid(format!("{file} has over {MAX_VALUES} values"))
            .hint("join some of its rules"));
    }
    match own.remove("version") {
        Some(Value::Integer(VERSION)) => {}
        Some(Value::Integer(later)) if later > VERSION => {
            let reason = format!("it is {later}, and this release reads {VERSION}");
            return Err(bad("version", &reason).hint("upgrade Lumbridge"));
        }
        _ => {
            let hint = format!("begin the file with `version = {VERSION}`");
            return Err(bad("version", &format!("it must be {VERSION}")).hint(hint));
        }
    }
    let base = match own.remove("extends") {
        None => built_in_text(name),
        Some(base) => Some(base.as_str().and_then(built_in_text).ok_or_else(|| {
            let names = BUILT_IN.map(|(name, _)| name).join(", ");
            bad("extends", &format!("it must be one of {names}"))
        })?),
    };
    let mut merged = table(file, base.unwrap_or_default())?;
    merged.remove("version");
    merge(&mut merged, own);
    let resolved = format!("version = {VERSION}\n{merged}");
    let mut manifest: Manifest = merged.try_into().map_err(|error: toml::de::Error| {
        let shown = error.to_string();
        let parent =
            shown.trim_end().rsplit_once("\nin `").map(|(_, key)| key.trim_end_matches('`'));
        let message = error.message();
        let field = (message.starts_with("unknown field") || message.starts_with("missing field"))
            .then(|| message.split('`').nth(1));
        bad(&parent.into_iter().chain(field.flatten()).collect::<Vec<_>>().join("."), message)
    })?;
    if let Some((key, reason)) = fault(&manifest) {
        return Err(bad(key, reason).hint("docs/harnesses.md describes the format"));
    }
    (manifest.name, manifest.resolved) = (name.to_owned(), resolved);
    manifest.label = one_line(if manifest.label.is_empty() { name } else { &manifest.label });
    Ok(manifest)
}

fn count(value: &Value) -> usize {
    1 + match value {
        Value::Array(values) => values.iter().map(count).sum(),
        Value::Table(values) => values.values().map(count).sum(),
        _ => 0,
    }
}

fn table(file: &str, text: &str) -> Result<Table, Problem> {
    parse_toml(text, file.as_ref()).map(|(table, _)| table)
}

/// Tables are merged. Anything else, a list too, is replaced.
fn merge(base: &mut Table, own: Table) {
    for (key, value) in own {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(own)) => merge(base, own),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

fn fault(manifest: &Manifest) -> Option<(&'static str, &'static str)> {
    let is_word = |name: &String| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    if manifest.command.trim().is_empty() {
        return Some(("command", "it must name the agent's program"));
    } else if manifest.terminal.is_none() && manifest.chat.is_none() && manifest.headless.is_none()
    {
        return Some((
            "terminal",
            "a manifest needs a [terminal] table, a [chat] table or a [headless] one",
        ));
    } else if !manifest.mcp_servers.keys().all(is_word) {
        return Some(("mcp_servers", "a server's name has only letters, digits, - and _"));
    }
    let headless = manifest.headless.iter().flat_map(|it| [&it.sandboxed, &it.unsandboxed]);
    if headless.into_iter().any(|addition| !addition.files.is_empty()) {
        return Some(("headless", "its additions take args and set_env, and no files"));
    }
    let terminal = manifest.terminal.as_ref()?;
    let additions = [&terminal.hooks, &terminal.mcp, &terminal.own_mcp];
    let mut files = additions.into_iter().flat_map(|addition| addition.files.keys());
    if files.any(|name| name.is_empty() || name.starts_with('.') || name.contains(['/', '\0'])) {
        return Some(("terminal.hooks.files", "a file's name has no slash and no leading dot"));
    } else if terminal.input.submit.is_empty() {
        return Some(("terminal.input.submit", "it needs at least one key"));
    }
    let resumes = &terminal.resume_args;
    (!resumes.is_empty() && !resumes.iter().any(|argument| argument.uses("id")))
        .then_some(("terminal.resume_args", "one of them must hold {{id}}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_manifests_read_and_bypass_no_approval_outside_a_sandbox() {
        for (name, text) in BUILT_IN {
            let manifest = parse(name, name, text).unwrap();
            assert!(manifest.terminal.is_some() && manifest.chat.is_some());
            let mut unconfined = table(name, &manifest.resolved).unwrap();
            if let Some(Value::Table(headless)) = unconfined.get_mut("headless") {
                headless.remove("sandboxed");
            }
            for word in ["danger", "bypass", "yolo", "--auto", "skip-"] {
                assert!(!unconfined.to_string().contains(word), "{name}: {word}");
            }
            assert_eq!(parse("copy", "", &manifest.resolved).unwrap().resolved, manifest.resolved);
        }
    }

    #[test]
    fn an_override_changes_only_what_it_gives() {
        let text = "\u{feff}version = 1\r\ncommand = '/opt/claude'\r\n[terminal]\r\nargs = ['-x']";
        let manifest = parse("claude", "claude.toml", text).unwrap();
        let terminal = manifest.terminal.unwrap();
        assert_eq!((manifest.command.as_str(), terminal.args.len()), ("/opt/claude", 1));
        assert!(!terminal.screen.is_empty());
        assert_eq!(parse("work", "", "version = 1\nextends = 'codex'").unwrap().command, "codex");
    }

    #[test]
    fn a_fault_names_its_file_and_key() {
        for (text, key) in [
            ("comand = 'x'", "comand"),
            ("[terminal]", "command"),
            ("extends = 'nobody'", "extends"),
            ("env = 'PATH'", "env"),
            ("[terminal.input]\nsubmit = ['entre']", "terminal.input.submit"),
            ("[terminal]\nargs = ['{{idd}}']", "terminal.args"),
            ("[[terminal.title]]\npattern = '('\nstate = 'idle'", "terminal.title.pattern"),
            ("[[terminal.title]]\npattern = 'a'", "terminal.title.state"),
            ("command = 'x'\n[terminal.hooks.files]\n'../x' = ''", "terminal.hooks.files"),
        ] {
            let message =
                parse("a", "a.toml", &format!("version = 1\n{text}")).unwrap_err().message;
            assert!(message.starts_with(&format!("a.toml: `{key}`: ")), "{message}");
        }
        assert!(parse("a", "a.toml", "version = 2").unwrap_err().message.contains("`version`"));
        assert!(parse("a", "a.toml", "\n[oops").unwrap_err().message.starts_with("a.toml:2: "));
    }
}
