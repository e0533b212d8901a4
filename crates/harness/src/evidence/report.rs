//! What an agent says of itself in JSON, through a hook or in its log.

use std::sync::LazyLock;

use lumbridge_conversation::ToolUpdate;
use serde::Deserialize;
use serde_json::Value;

use super::tool;
use crate::manifest::{Meaning, Pattern, ReportRule};

#[derive(Clone, Debug)]
pub struct Report {
    pub means: Meaning,
    /// The agent's own word for the event.
    pub event: String,
    pub id: String,
    pub text: String,
    /// Set if the rule names a tool.
    pub tool: Option<ToolUpdate>,
}

/// The meaning of the hooks that most agents have.
pub fn usual_rules() -> &'static [ReportRule] {
    #[derive(Deserialize)]
    struct File {
        rules: Vec<ReportRule>,
    }
    static FILE: LazyLock<File> = LazyLock::new(|| {
        toml::from_str(include_str!("../../manifests/usual-hooks.toml")).expect("a test reads it")
    });
    &FILE.rules
}

fn field<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    let step = |value: &'a Value, name: &str| match value {
        Value::Array(items) => items.get(name.parse::<usize>().ok()?),
        _ => value.get(name),
    };
    path.split('.').try_fold(value, step).filter(|value| !value.is_null())
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// One for each rule that applies. Paths inside `cwd` are shortened.
pub fn reports(rules: &[ReportRule], whole: &Value, cwd: &str) -> Vec<Report> {
    let mut reports = Vec::new();
    for rule in rules {
        let parts = match &rule.each {
            Some(list) => {
                field(whole, list).and_then(Value::as_array).map_or(&[][..], Vec::as_slice)
            }
            None => std::slice::from_ref(whole),
        };
        for part in parts {
            let matches = |(path, pattern): (&String, &Pattern)| {
                field(part, path).is_some_and(|value| pattern.is_match(&text(value)))
            };
            if !rule.when.iter().all(matches) || rule.unless.iter().any(matches) {
                continue;
            }
            let get = |path: &Option<String>| field(part, path.as_ref()?);
            let input = get(&rule.input).unwrap_or(&Value::Null);
            let event = rule.when.keys().filter_map(|path| field(part, path)?.as_str());
            reports.push(Report {
                means: rule.means,
                event: event
                    .min_by_key(|word| word.len())
                    .unwrap_or_default()
                    .chars()
                    .take(40)
                    .collect(),
                id: get(&rule.id).map(text).unwrap_or_default(),
                text: get(&rule.text).map(text).unwrap_or_default(),
                tool: get(&rule.name).map(|name| tool::describe(&text(name), input, cwd)),
            });
        }
    }
    reports
}
