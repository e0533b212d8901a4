//! Resolves a cell's colours against the theme, and keeps its text legible.

use floem::peniko::Color;
use lumbridge_screen::{self as screen, Attributes, Rgb, Screen, Style};
use rustc_hash::FxHashMap;

use crate::theme::{TerminalColors, contrast};

/// How much of its own colour dim text keeps.
const DIM: f64 = 0.62;
/// In how many steps a faint colour moves toward black or white.
const STEPS: u8 = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellColors {
    /// For lines and blocks, which are often meant to be faint.
    pub shape: Color,
    pub text: Color,
    pub behind: Color,
}

pub struct Palette<'a> {
    pub theme: &'a TerminalColors,
    pub foreground: Color,
    pub background: Color,
    minimum_contrast: f64,
    legible: FxHashMap<(Color, Color), Color>,
}

fn mix(own: Color, other: Color, share: f64) -> Color {
    let mix =
        |own, other| (f64::from(own) * share + f64::from(other) * (1.0 - share)).round() as u8;
    Color::rgb8(mix(own.r, other.r), mix(own.g, other.g), mix(own.b, other.b))
}

fn resolve(theme: &TerminalColors, color: screen::Color, default: Color) -> Color {
    let Rgb(red, green, blue) = match color {
        screen::Color::Default => return default,
        screen::Color::Indexed(index @ 0..16) => return theme.ansi[usize::from(index)],
        screen::Color::Indexed(index) => Rgb::standard(index),
        screen::Color::Rgb(rgb) => rgb,
    };
    Color::rgb8(red, green, blue)
}

/// The program's default background comes before the theme's.
pub fn background(theme: &TerminalColors, screen: &Screen) -> Color {
    resolve(theme, screen.background, theme.background)
}

impl<'a> Palette<'a> {
    pub fn new(theme: &'a TerminalColors, screen: &Screen, minimum_contrast: f64) -> Self {
        Self {
            theme,
            foreground: resolve(theme, screen.foreground, theme.foreground),
            background: background(theme, screen),
            minimum_contrast,
            legible: FxHashMap::default(),
        }
    }

    pub fn resolve(&self, color: screen::Color, default: Color) -> Color {
        resolve(self.theme, color, default)
    }

    pub fn colors(&mut self, style: &Style) -> CellColors {
        let mut shape = self.resolve(style.foreground, self.foreground);
        let mut behind = self.resolve(style.background, self.background);
        if style.attributes.contains(Attributes::INVERSE) {
            std::mem::swap(&mut shape, &mut behind);
        }
        // A program that chose both colours exactly knows how they look together.
        let is_exact =
            |color| matches!(color, screen::Color::Rgb(_) | screen::Color::Indexed(16..));
        let mut text = match is_exact(style.foreground) && is_exact(style.background) {
            true => shape,
            false => self.legible(shape, behind),
        };
        if style.attributes.contains(Attributes::DIM) {
            (shape, text) = (mix(shape, behind, DIM), mix(text, behind, DIM));
        }
        CellColors { shape, text, behind }
    }

    /// The colour, moved toward black or white until it can be read on another.
    pub fn legible(&mut self, color: Color, behind: Color) -> Color {
        let minimum = self.minimum_contrast;
        *self.legible.entry((color, behind)).or_insert_with(|| {
            let on_light = contrast(Color::BLACK, behind) > contrast(Color::WHITE, behind);
            let limit = if on_light { Color::BLACK } else { Color::WHITE };
            let mut steps =
                (0..STEPS).map(|step| mix(limit, color, f64::from(step) / f64::from(STEPS)));
            steps.find(|&moved| contrast(moved, behind) >= minimum).unwrap_or(limit)
        })
    }
}

#[cfg(test)]
mod tests {
    use lumbridge_screen::Size;

    use super::*;
    use crate::theme::Colors;

    fn colors(theme: &Colors, pair: [screen::Color; 2], minimum: f64) -> CellColors {
        let style = Style { foreground: pair[0], background: pair[1], ..Style::default() };
        Palette::new(&theme.terminal, &Screen::blank(Size::DEFAULT), minimum).colors(&style)
    }

    #[test]
    fn any_text_on_one_of_the_schemes_colours_is_legible() {
        let backgrounds = (0..16).map(screen::Color::Indexed).chain([screen::Color::Default]);
        for (theme, behind) in
            backgrounds.flat_map(|it| [(&Colors::DARK, it), (&Colors::LIGHT, it)])
        {
            for text in (0..=255).map(screen::Color::Indexed) {
                let cell = colors(theme, [text, behind], 4.5);
                assert!(contrast(cell.text, cell.behind) >= 4.5, "{text:?} on {behind:?}");
            }
        }
    }

    #[test]
    fn exact_pairs_and_legible_colours_are_left_alone() {
        let grey = |level| screen::Color::Rgb(Rgb(level, level, level));
        let default = screen::Color::Default;
        for (pair, minimum) in
            [([grey(40), grey(30)], 4.5), ([grey(200), default], 4.5), ([grey(40), default], 1.0)]
        {
            let cell = colors(&Colors::DARK, pair, minimum);
            assert_eq!(cell.text, cell.shape, "{pair:?}");
        }
    }
}
