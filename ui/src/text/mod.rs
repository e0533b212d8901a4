//! Fonts, and the care that outside text needs before it is shaped. Knows no surface.

mod fonts;
mod safety;

pub use fonts::{
    MONO, SANS, emoji_family, family_or, has_face, installed, is_emoji, load_fonts, trim_cache,
};
pub use safety::{line, safe};

/// The parts that are not empty.
pub fn joined(parts: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> String {
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.as_ref().is_empty()).collect();
    parts.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(separator)
}

/// What a surface shows, for a screen reader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VisibleText {
    /// Never empty: a screen reader takes a node that starts with no line to have no text for good.
    pub lines: Vec<String>,
    /// A line, and a count of characters into it, which may be past its end.
    pub cursor: Option<(usize, usize)>,
}
