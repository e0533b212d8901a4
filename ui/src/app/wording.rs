//! Paths, ages and ids as people read them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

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

/// The path with `~` for the user's home.
pub fn short_path(path: &str) -> String {
    static HOME: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| lumbridge_home::user::home_folder().ok());
    under_home(HOME.as_deref(), path)
}

pub fn under_home(home: Option<&Path>, path: &str) -> String {
    match home
        .filter(|home| home.parent().is_some())
        .and_then(|home| Path::new(path).strip_prefix(home).ok())
    {
        Some(rest) if rest.as_os_str().is_empty() => "~".into(),
        Some(rest) => format!("~/{}", rest.display()),
        None => path.into(),
    }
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
