//! The dark and light colour schemes.

use floem::peniko::Color;

const fn rgb(bits: u32) -> Color {
    let [_, red, green, blue] = bits.to_be_bytes();
    Color::rgb8(red, green, blue)
}

const fn rgba(bits: u32) -> Color {
    let [red, green, blue, alpha] = bits.to_be_bytes();
    Color::rgba8(red, green, blue, alpha)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Colors {
    pub is_dark: bool,
    /// Behind a panel's work: a terminal or a document.
    pub surface: Color,
    /// The sidebar, the status bar and the bands of panels that are not selected.
    pub chrome: Color,
    /// What floats or stands out: the palette, dialogs, code blocks, the selected panel's band.
    pub raised: Color,
    /// A row or button under the pointer.
    pub hover: Color,
    /// The selected row of a list.
    pub selected: Color,
    pub border: Color,
    /// Around what floats, and around buttons.
    pub strong_border: Color,
    pub text: Color,
    pub muted: Color,
    /// Focus, links and the main button.
    pub accent: Color,
    /// Text on `accent` or `danger`.
    pub on_accent: Color,
    pub success: Color,
    pub warning: Color,
    pub danger: Color,
    /// Translucent, over the window behind a dialog.
    pub scrim: Color,
    /// Translucent, over a screen that is no longer live.
    pub veil: Color,
    /// Translucent.
    pub scrollbar: Color,
    /// Translucent, where a dragged panel would land.
    pub drop_target: Color,
    pub terminal: TerminalColors,
    pub syntax: SyntaxColors,
    pub diff: DiffColors,
}

/// Behind changed lines, and behind the words that changed in them.
#[derive(Clone, Debug, PartialEq)]
pub struct DiffColors {
    pub added: Color,
    pub added_word: Color,
    pub removed: Color,
    pub removed_word: Color,
    /// Translucent, over the row that the cursor is on.
    pub cursor: Color,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TerminalColors {
    pub foreground: Color,
    pub background: Color,
    pub cursor: Color,
    /// The character under a block cursor.
    pub cursor_text: Color,
    /// Behind selected text.
    pub selection: Color,
    /// Behind each match of a search.
    pub matched: Color,
    /// Behind the match that the search is at.
    pub current_match: Color,
    /// Text on `current_match`.
    pub current_match_text: Color,
    /// Black, red, green, yellow, blue, magenta, cyan and white, then their bright forms.
    pub ansi: [Color; 16],
}

#[derive(Clone, Debug, PartialEq)]
pub struct SyntaxColors {
    pub comment: Color,
    pub keyword: Color,
    pub string: Color,
    pub constant: Color,
    pub function: Color,
    pub type_name: Color,
    pub inserted: Color,
    pub deleted: Color,
}

impl Colors {
    pub const DARK: Self = Self {
        is_dark: true,
        surface: rgb(0x14161b),
        chrome: rgb(0x1a1d23),
        raised: rgb(0x22262e),
        hover: rgb(0x282d36),
        selected: rgb(0x2b3546),
        border: rgb(0x2f343e),
        strong_border: rgb(0x414856),
        text: rgb(0xdde1e8),
        muted: rgb(0x9aa3b2),
        accent: rgb(0x7aaef7),
        on_accent: rgb(0x0f1319),
        success: rgb(0x83c98c),
        warning: rgb(0xe6bb6c),
        danger: rgb(0xf58a8a),
        scrim: rgba(0x07080b99),
        veil: rgba(0x14161b8c),
        scrollbar: rgba(0x9aa3b266),
        drop_target: rgba(0x7aaef738),
        terminal: TerminalColors {
            foreground: rgb(0xd5dae2),
            background: rgb(0x14161b),
            cursor: rgb(0x7aaef7),
            cursor_text: rgb(0x14161b),
            selection: rgb(0x30466a),
            matched: rgb(0x54461f),
            current_match: rgb(0xe6bb6c),
            current_match_text: rgb(0x14161b),
            ansi: [
                rgb(0x272b34),
                rgb(0xef7b7f),
                rgb(0x83c98c),
                rgb(0xe0b869),
                rgb(0x6fa6f2),
                rgb(0xc594e8),
                rgb(0x62c3cc),
                rgb(0xc3c9d3),
                rgb(0x7f8899),
                rgb(0xff9b9b),
                rgb(0xa1e0a6),
                rgb(0xf3d18c),
                rgb(0x96c1ff),
                rgb(0xdbb2f7),
                rgb(0x8adde3),
                rgb(0xf3f5f8),
            ],
        },
        syntax: SyntaxColors {
            comment: rgb(0x8c96a7),
            keyword: rgb(0xc594e8),
            string: rgb(0x83c98c),
            constant: rgb(0xe8a672),
            function: rgb(0x7aaef7),
            type_name: rgb(0x62c3cc),
            inserted: rgb(0x83c98c),
            deleted: rgb(0xf58a8a),
        },
        diff: DiffColors {
            added: rgb(0x17281f),
            added_word: rgb(0x1f4830),
            removed: rgb(0x2d1b20),
            removed_word: rgb(0x5c2830),
            cursor: rgba(0x7aaef714),
        },
    };

    pub const LIGHT: Self = Self {
        is_dark: false,
        surface: rgb(0xfdfdfc),
        chrome: rgb(0xf1f2f4),
        raised: rgb(0xf8f9fa),
        hover: rgb(0xe5e7eb),
        selected: rgb(0xdbe6f7),
        border: rgb(0xd5d9df),
        strong_border: rgb(0xbcc2cc),
        text: rgb(0x20242c),
        muted: rgb(0x59616e),
        accent: rgb(0x1d5dc0),
        on_accent: rgb(0xffffff),
        success: rgb(0x1c7034),
        warning: rgb(0x855800),
        danger: rgb(0xb92832),
        scrim: rgba(0x20242c47),
        veil: rgba(0xfdfdfc8c),
        scrollbar: rgba(0x59616e66),
        drop_target: rgba(0x1d5dc02e),
        terminal: TerminalColors {
            foreground: rgb(0x262a33),
            background: rgb(0xfdfdfc),
            cursor: rgb(0x1d5dc0),
            cursor_text: rgb(0xfdfdfc),
            selection: rgb(0xc6daf8),
            matched: rgb(0xfaeab0),
            current_match: rgb(0xf3b94d),
            current_match_text: rgb(0x20242c),
            ansi: [
                rgb(0x262a33),
                rgb(0xbf2c36),
                rgb(0x22793a),
                rgb(0x8d6200),
                rgb(0x1d5dc0),
                rgb(0x8a3fb8),
                rgb(0x0d7480),
                rgb(0xb9bec7),
                rgb(0x676f7c),
                rgb(0xd23741),
                rgb(0x26853f),
                rgb(0x9a6c00),
                rgb(0x2c6fd6),
                rgb(0x9b50ca),
                rgb(0x0f808d),
                rgb(0xe9ebee),
            ],
        },
        syntax: SyntaxColors {
            comment: rgb(0x636b78),
            keyword: rgb(0x8a3fb8),
            string: rgb(0x1c7034),
            constant: rgb(0xa34d0c),
            function: rgb(0x1d5dc0),
            type_name: rgb(0x0b6d78),
            inserted: rgb(0x1c7034),
            deleted: rgb(0xb92832),
        },
        diff: DiffColors {
            added: rgb(0xe6f6ea),
            added_word: rgb(0xb5e8c1),
            removed: rgb(0xfdecec),
            removed_word: rgb(0xf9c6c8),
            cursor: rgba(0x1d5dc010),
        },
    };
}

/// The contrast ratio of two opaque colours, from 1 to 21, as WCAG 2 defines it.
pub fn contrast(first: Color, second: Color) -> f64 {
    let luminance = |color: Color| {
        let linear = |channel: u8| match f64::from(channel) / 255.0 {
            value if value <= 0.04045 => value / 12.92,
            value => ((value + 0.055) / 1.055).powf(2.4),
        };
        0.2126 * linear(color.r) + 0.7152 * linear(color.g) + 0.0722 * linear(color.b) + 0.05
    };
    let (first, second) = (luminance(first), luminance(second));
    first.max(second) / first.min(second)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_readable(texts: &[Color], backgrounds: &[Color]) {
        for &text in texts {
            for &background in backgrounds {
                let ratio = contrast(text, background);
                assert!(ratio >= 4.5, "{text:x?} on {background:x?} is {ratio:.2}:1");
            }
        }
    }

    #[test]
    fn interface_text_is_readable_on_every_background() {
        for scheme in [Colors::DARK, Colors::LIGHT] {
            let Colors { text, muted, accent, success, warning, danger, .. } = scheme;
            assert_readable(
                &[text, muted, accent, success, warning, danger],
                &[scheme.surface, scheme.chrome, scheme.raised, scheme.hover, scheme.selected],
            );
            assert_readable(&[scheme.on_accent], &[accent, danger]);
        }
    }

    #[test]
    fn code_is_readable() {
        for scheme in [Colors::DARK, Colors::LIGHT] {
            let SyntaxColors { comment, keyword, string, constant, function, type_name, .. } =
                scheme.syntax;
            let diff = &scheme.diff;
            assert_readable(
                &[comment, keyword, string, constant, function, type_name],
                &[scheme.surface, scheme.chrome, scheme.raised, diff.added, diff.removed],
            );
            assert_readable(&[scheme.muted], &[diff.added, diff.removed]);
            assert_readable(&[scheme.text], &[diff.added_word, diff.removed_word]);
        }
    }

    #[test]
    fn terminal_text_is_readable() {
        for Colors { terminal, .. } in [Colors::DARK, Colors::LIGHT] {
            // Black and the whites are left out: one end of the scale serves as a background.
            assert_readable(&terminal.ansi[1..7], &[terminal.background]);
            assert_readable(&terminal.ansi[8..15], &[terminal.background]);
            assert_readable(
                &[terminal.foreground],
                &[terminal.background, terminal.selection, terminal.matched],
            );
            assert_readable(&[terminal.cursor_text], &[terminal.cursor]);
            assert_readable(&[terminal.current_match_text], &[terminal.current_match]);
        }
    }
}
