//! Keeps outside text from acting as anything but text.

use crate::Problem;

pub const MAX_NAME_CHARS: usize = 256;

/// Controls, line separators and direction overrides: what could move a cursor or forge a line.
pub fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text as one harmless line.
pub fn one_line(text: &str) -> String {
    text.chars()
        .map(|character| if matches!(character, '\t' | '\n') { ' ' } else { character })
        .filter(|&character| !is_unsafe(character))
        .collect()
}

/// Checks a name that a user gave.
pub fn name(text: &str) -> Result<String, Problem> {
    let name = one_line(text).trim().to_owned();
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARS {
        return Err(Problem::invalid(format!("a name must have 1 to {MAX_NAME_CHARS} characters"))
            .hint("choose a short name on one line"));
    }
    Ok(name)
}

/// `base`, or `base-2`, `base-3` and so on, whichever is free first.
pub fn free_name(base: &str, is_taken: impl Fn(&str) -> bool) -> String {
    std::iter::once(base.to_owned())
        .chain((2u64..).map(|number| format!("{base}-{number}")))
        .find(|name| !is_taken(name))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_controls_and_keep_other_scripts() {
        assert_eq!(name(" a\x1b[31m\u{202e}\n日本 ").unwrap(), "a[31m 日本");
        assert!(name("\x07").is_err());
        assert!(name(&"é".repeat(257)).is_err());
    }

    #[test]
    fn taken_names_get_a_number() {
        assert_eq!(free_name("sh", |name| ["sh", "sh-2"].contains(&name)), "sh-3");
    }
}
