//! A short summary of a tool call, from the names that agents commonly give tools and arguments.

use lumbridge_conversation::ToolUpdate;
use serde_json::Value;

use super::report::text;

const PATHS: [&str; 5] = ["file_path", "filePath", "notebook_path", "path", "dir_path"];
const SUBJECTS: [&str; 6] = ["command", "cmd", "pattern", "url", "query", "description"];

const KINDS: [(&str, &[&str]); 5] = [
    ("edit", &["write", "edit", "patch", "replace"]),
    ("execute", &["bash", "shell", "exec"]),
    ("search", &["grep", "glob", "search"]),
    ("read", &["read", "list"]),
    ("fetch", &["fetch"]),
];

/// An approval must not look as if this line were all.
fn first_line(text: &str) -> String {
    let mut lines = text.trim().lines();
    let first = lines.next().unwrap_or_default();
    match lines.count() {
        0 => first.to_owned(),
        more => format!("{first} … (+{})", lumbridge_core::text::count(more, "line")),
    }
}

/// A line for each argument, in place of JSON with its escapes.
fn as_lines(input: &Value) -> String {
    let Some(arguments) = input.as_object() else { return text(input) };
    let line = |(name, value)| format!("{name}: {}", text(value).trim_end().replace('\n', "\n  "));
    arguments.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn describe(name: &str, input: &Value, cwd: &str) -> ToolUpdate {
    let first = |keys: &[&str]| keys.iter().find_map(|key| input.get(key)?.as_str());
    let subject = first(&SUBJECTS);
    let patched: Vec<&str> = (subject.filter(|text| text.starts_with("*** Begin Patch")))
        .into_iter()
        .flat_map(str::lines)
        .filter_map(|line| Some(line.strip_prefix("*** ")?.split_once(" File: ")?.1))
        .collect();
    let paths: Vec<&str> = first(&PATHS).into_iter().chain(patched.iter().copied()).collect();
    let near = |path: &&str| {
        path.strip_prefix(cwd).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path).to_owned()
    };
    let about = match subject {
        Some(subject) if patched.is_empty() => first_line(subject),
        _ => paths.iter().map(near).collect::<Vec<_>>().join(", "),
    };
    let lower = name.to_lowercase();
    let kind = KINDS.iter().find(|(_, words)| words.iter().any(|word| lower.contains(word)));
    let command = input.get("command").filter(|command| command.is_string());
    ToolUpdate {
        title: Some(format!("{name} {about}").trim_end().to_owned()),
        kind: Some(kind.map_or("other", |kind| kind.0).to_owned()),
        input: (!input.is_null()).then(|| command.map_or_else(|| as_lines(input), text)),
        paths: Some(paths.into_iter().map(str::to_owned).collect()),
        ..ToolUpdate::default()
    }
}
