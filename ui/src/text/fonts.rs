//! The bundled fonts, and questions about the installed ones.

use std::sync::{Arc, Once};

use floem::text::fontdb::{FaceInfo, Source};
use floem::text::{FONT_SYSTEM, Stretch, Style, Weight};

pub const SANS: &str = "Noto Sans";
pub const MONO: &str = "DejaVu Sans Mono";

const EMOJI_FAMILIES: [&str; 3] = ["Apple Color Emoji", "Noto Color Emoji", "Twemoji"];

/// How many trims a shaped word outlives without being used.
const SHAPED_WORD_AGES: u64 = 2;

/// Call before any text is laid out: the shaper panics when it has no face in the style asked for.
pub fn load_fonts() {
    static LOADED: Once = Once::new();
    LOADED.call_once(|| {
        let faces: [&'static [u8]; 10] = [
            notosans::REGULAR_TTF,
            notosans::BOLD_TTF,
            notosans::ITALIC_TTF,
            notosans::BOLD_ITALIC_TTF,
            dejavu::sans_mono::regular(),
            dejavu::sans_mono::bold(),
            dejavu::sans_mono::oblique(),
            dejavu::sans_mono::bold_oblique(),
            // Symbols, Hebrew and Arabic, which the others lack.
            dejavu::sans::regular(),
            dejavu::sans::bold(),
        ];
        let mut fonts = FONT_SYSTEM.lock();
        let database = fonts.db_mut();
        for face in faces {
            database.load_font_source(Source::Binary(Arc::new(face)));
        }
        database.set_sans_serif_family(SANS);
        database.set_monospace_family(MONO);
    });
}

fn any_face(family: &str, test: impl Fn(&FaceInfo) -> bool) -> bool {
    let named = |face: &FaceInfo| face.families.iter().any(|(name, _)| name == family);
    FONT_SYSTEM.lock().db().faces().any(|face| named(face) && test(face))
}

/// Whether text can be set in this family.
pub fn installed(family: &str) -> bool {
    has_face(family, Weight::NORMAL, Style::Normal)
}

/// The configured family if it is installed, or else the bundled one.
pub fn family_or<'a>(configured: Option<&'a str>, bundled: &'a str) -> &'a str {
    configured.filter(|family| installed(family)).unwrap_or(bundled)
}

/// The shaper changes family unless a face matches exactly.
pub fn has_face(family: &str, weight: Weight, style: Style) -> bool {
    any_face(family, |face| {
        face.weight == weight && face.style == style && face.stretch == Stretch::Normal
    })
}

/// The shaper's own fallback finds monochrome emoji first, so this family must be asked for.
pub fn emoji_family() -> Option<&'static str> {
    EMOJI_FAMILIES.into_iter().find(|family| any_face(family, |_| true))
}

/// Whether a character with its marks is to be drawn in colour.
pub fn is_emoji(cluster: &str, is_wide: bool) -> bool {
    let pictographic = |first| matches!(first, '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}');
    cluster.contains('\u{fe0f}') || is_wide && cluster.starts_with(pictographic)
}

/// The shaper keeps every word that it has seen. Call this after shaping a screenful of new text.
pub fn trim_cache() {
    FONT_SYSTEM.lock().shape_run_cache.trim(SHAPED_WORD_AGES);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_bundled_families_have_all_four_faces() {
        load_fonts();
        for family in [SANS, MONO] {
            for weight in [Weight::NORMAL, Weight::BOLD] {
                assert!(has_face(family, weight, Style::Normal), "{family} {weight:?}");
                assert!(has_face(family, weight, Style::Italic), "{family} {weight:?} italic");
            }
        }
        assert!(!installed("No Such Family"));
    }
}
