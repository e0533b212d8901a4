//! Removes from outside text what would crash the shaper or disguise the text.

use std::borrow::Cow;

use lumbridge_core::text::is_unsafe;

/// No label is this wide, and shaping takes time for each character.
const MAX_LINE_CHARS: usize = 512;

/// Text of any number of lines, in which only `\n` ends a line and only `\t` is a control.
///
/// The shaper panics on any other paragraph separator between text of two directions.
pub fn safe(text: &str) -> Cow<'_, str> {
    let is_kept = |character: char| matches!(character, '\n' | '\t') || !is_unsafe(character);
    if text.chars().all(is_kept) {
        return Cow::Borrowed(text);
    }
    let unified = text.replace("\r\n", "\n");
    let replace = |character| match character {
        '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => '\n',
        kept if is_kept(kept) => kept,
        _ => char::REPLACEMENT_CHARACTER,
    };
    Cow::Owned(unified.chars().map(replace).collect())
}

/// One short line, for a title or a label.
pub fn line(text: &str) -> String {
    match text.char_indices().nth(MAX_LINE_CHARS) {
        Some((end, _)) => lumbridge_core::text::one_line(&text[..end]) + "…",
        None => lumbridge_core::text::one_line(text),
    }
}

#[cfg(test)]
mod tests {
    use floem::text::{Attrs, AttrsList, TextLayout};

    use super::*;

    #[test]
    fn no_separator_between_two_directions_crashes_the_shaper() {
        crate::text::load_fonts();
        let separators = ('\0'..='\u{a0}').chain('\u{2028}'..='\u{202f}');
        for separator in separators.chain('\u{2066}'..='\u{2069}') {
            let text = format!("abc{separator}שלום{separator}def");
            for cleaned in [safe(&text).into_owned(), line(&text)] {
                let mut layout = TextLayout::new();
                layout.set_text(&cleaned, AttrsList::new(Attrs::new()));
                assert!(layout.size().width > 0.0, "{separator:?}");
            }
        }
    }

    #[test]
    fn line_ends_are_unified_and_other_controls_show() {
        assert_eq!(safe("a\r\nb\rc\u{2029}d\te\x1b\u{202e}"), "a\nb\nc\nd\te\u{fffd}\u{fffd}");
    }

    #[test]
    fn a_huge_title_is_cut() {
        assert_eq!(line(&"é".repeat(1_000_000)).chars().count(), MAX_LINE_CHARS + 1);
    }
}
