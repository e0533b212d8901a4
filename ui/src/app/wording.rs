//! Ages and ids as people read them.

use crate::widgets::sentence;

/// An id such as `acceptEdits` or `on-request`, as a label.
pub fn as_words(id: &str) -> String {
    let spell = |character: char| match character {
        '-' | '_' => " ".into(),
        'A'..='Z' => format!(" {}", character.to_ascii_lowercase()),
        _ => character.to_string(),
    };
    sentence(id.chars().map(spell).collect::<String>().trim())
}

/// A length of time in its largest unit.
pub fn age(seconds: u64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m", seconds / 60),
        3600..86_400 => format!("{}h", seconds / 3600),
        _ => format!("{}d", seconds / 86_400),
    }
}
