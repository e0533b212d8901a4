//! Resolves a cell's colours against the theme.

use floem::peniko::Color;
use lumbridge_screen::{self as screen, Attributes, Rgb, Screen, Style};

use crate::theme::TerminalColors;

/// How much of its own colour dim text keeps, out of 255.
const DIM: u16 = 160;

pub struct Palette<'a> {
    pub theme: &'a TerminalColors,
    pub foreground: Color,
    pub background: Color,
}

impl<'a> Palette<'a> {
    /// The program's default colours come before the theme's.
    pub fn new(theme: &'a TerminalColors, screen: &Screen) -> Self {
        let plain = Self { theme, foreground: theme.foreground, background: theme.background };
        Self {
            foreground: plain.resolve(screen.foreground, theme.foreground),
            background: plain.resolve(screen.background, theme.background),
            theme,
        }
    }

    pub fn resolve(&self, color: screen::Color, default: Color) -> Color {
        let Rgb(red, green, blue) = match color {
            screen::Color::Default => return default,
            screen::Color::Indexed(index @ 0..16) => return self.theme.ansi[usize::from(index)],
            screen::Color::Indexed(index) => Rgb::standard(index),
            screen::Color::Rgb(rgb) => rgb,
        };
        Color::rgb8(red, green, blue)
    }

    /// The colours of the text and of what is behind it.
    pub fn colors(&self, style: &Style) -> (Color, Color) {
        let mut text = self.resolve(style.foreground, self.foreground);
        let mut behind = self.resolve(style.background, self.background);
        if style.attributes.contains(Attributes::INVERSE) {
            std::mem::swap(&mut text, &mut behind);
        }
        if style.attributes.contains(Attributes::DIM) {
            let mix = |own: u8, other: u8| {
                ((u16::from(own) * DIM + u16::from(other) * (255 - DIM)) / 255) as u8
            };
            text = Color::rgb8(mix(text.r, behind.r), mix(text.g, behind.g), mix(text.b, behind.b));
        }
        (text, behind)
    }
}
