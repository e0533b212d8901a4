//! Strings of a manifest that are checked as they are read.

use std::sync::OnceLock;

use lumbridge_core::MAX_PATTERN_BYTES;
use lumbridge_screen::keys::Chord;
use regex::{Regex, RegexBuilder};
use serde::Deserialize;

/// A regular expression in which `^` and `$` match at every line.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    source: String,
    /// Built again at its first use, so that agents that never run hold no memory.
    regex: OnceLock<Regex>,
}

fn compile(source: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(source).multi_line(true).build()
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        if source.len() > MAX_PATTERN_BYTES {
            return Err(format!(
                "a regular expression has at most {} KiB",
                MAX_PATTERN_BYTES >> 10
            ));
        }
        match compile(&source) {
            Ok(_) => Ok(Self { source, regex: OnceLock::new() }),
            Err(error) => {
                let text = error.to_string();
                let reason = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Err(format!("not a regular expression: {reason}"))
            }
        }
    }
}

impl std::ops::Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        self.regex.get_or_init(|| compile(&self.source).expect("it compiled when it was read"))
    }
}

/// A key, named as `lumbridge send --key` names it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Key(String);

impl Key {
    pub(super) fn named(name: &str) -> Vec<Self> {
        vec![Self(name.to_owned())]
    }

    pub fn names(keys: &[Self]) -> Vec<String> {
        keys.iter().map(|key| key.0.clone()).collect()
    }
}

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse::<Chord>().map_err(|error| error.to_string())?;
        Ok(Self(name))
    }
}

/// Text with `{{placeholders}}`. What is filled in is never read again.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Template(String);

const PLACEHOLDERS: [&str; 9] =
    ["id", "short_id", "folder", "folder_url", "name", "command", "args", "argv", "env"];

impl Template {
    /// Each piece of plain text, and the placeholder that follows it.
    fn pieces(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let mut rest = Some(self.0.as_str());
        std::iter::from_fn(move || {
            let text = rest.take()?;
            let found = text.match_indices("}}").find_map(|(end, _)| {
                let (before, name) = text[..end].rsplit_once("{{")?;
                let is_word = name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
                (is_word && !name.is_empty()).then(|| (before, name, &text[end + 2..]))
            });
            let Some((before, name, after)) = found else { return Some((text, None)) };
            rest = Some(after);
            Some((before, Some(name)))
        })
    }

    pub fn uses(&self, placeholder: &str) -> bool {
        self.pieces().any(|(_, name)| name == Some(placeholder))
    }

    pub fn fill(&self, values: &[(&str, &str)]) -> String {
        let value = |name| values.iter().find(|(known, _)| Some(*known) == name).map(|pair| pair.1);
        self.pieces().flat_map(|(text, name)| [text, value(name).unwrap_or_default()]).collect()
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let template = Self(text);
        let unknown =
            template.pieces().filter_map(|piece| piece.1).find(|name| !PLACEHOLDERS.contains(name));
        match unknown {
            Some(name) => Err(format!("{{{{{name}}}}} is not one of {}", PLACEHOLDERS.join(", "))),
            None => Ok(template),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_leaves_other_braces_and_what_it_fills_in_alone() {
        let template = Template::try_from(r#"{"a":{"{{name}}":{{{args}}}}}"#.to_owned()).unwrap();
        let filled = template.fill(&[("name", "{{args}}"), ("args", "1")]);
        assert_eq!(filled, r#"{"a":{"{{args}}":{1}}}"#);
    }
}
