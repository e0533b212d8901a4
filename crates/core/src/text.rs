//! Keeps outside text from acting as anything but text.

use unicode_segmentation::UnicodeSegmentation;

use crate::Problem;

/// As people count them: an accented letter or a flag is one.
pub const MAX_NAME_CHARS: usize = 256;
/// One character can be any number of combining marks.
const MAX_NAME_BYTES: usize = 16 * 1024;
const MAX_SLUG_BYTES: usize = 48;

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
    let rule = if !(1..=MAX_NAME_CHARS).contains(&name.graphemes(true).count()) {
        format!("a name must have 1 to {MAX_NAME_CHARS} characters")
    } else if name.len() > MAX_NAME_BYTES {
        format!("a name must fit in {} KiB", MAX_NAME_BYTES >> 10)
    } else {
        return Ok(name);
    };
    Err(Problem::invalid(rule).hint("choose a short name on one line"))
}

/// A name as a branch or folder can have it: a few lower-case words in ASCII, joined by dashes.
pub fn slug(name: &str) -> String {
    let ascii = deunicode::deunicode_with_tofu(name, " ").to_ascii_lowercase().replace('\'', "");
    let words = ascii.split(|character: char| !character.is_ascii_alphanumeric());
    let mut slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if slug.len() > MAX_SLUG_BYTES {
        slug.truncate(slug[..=MAX_SLUG_BYTES].rfind('-').unwrap_or(MAX_SLUG_BYTES));
    }
    // Where file names ignore case, git takes "head" for HEAD.
    if matches!(&slug[..], "" | "head") { "task".into() } else { slug }
}

/// "1 file", or "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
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
    fn any_name_has_a_safe_slug() {
        assert_eq!(slug("--Fix ../the user's café.lock"), "fix-the-users-cafe-lock");
        assert_eq!(slug("Исправить вход"), "ispravit-vkhod");
        assert_eq!(slug("?!"), "task");
        assert_eq!(slug(&"word ".repeat(50)).len(), 44);
        assert_eq!(slug(&"x".repeat(256)).len(), 48);
    }

    #[test]
    fn taken_names_get_a_number() {
        assert_eq!(free_name("sh", |name| ["sh", "sh-2"].contains(&name)), "sh-3");
    }
}
