//! How a cell looks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rgb(pub u8, pub u8, pub u8);

impl Rgb {
    /// From `0xRRGGBB`.
    pub const fn from_bits(bits: u32) -> Self {
        let [_, red, green, blue] = bits.to_be_bytes();
        Self(red, green, blue)
    }

    pub const fn bits(self) -> u32 {
        u32::from_be_bytes([0, self.0, self.1, self.2])
    }

    /// An entry of xterm's 256-colour palette.
    pub fn standard(index: u8) -> Self {
        const BASE: [u32; 16] = [
            0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
            0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
        ];
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        match index {
            0..=15 => Self::from_bits(BASE[usize::from(index)]),
            16..=231 => {
                let cube = index - 16;
                Self(level(cube / 36), level(cube / 6 % 6), level(cube % 6))
            }
            _ => {
                let grey = 8 + 10 * (index - 232);
                Self(grey, grey, grey)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "u32", into = "u32")]
pub enum Color {
    #[default]
    Default,
    Indexed(u8),
    Rgb(Rgb),
}

/// The API and checkpoints both keep a colour as one number: a kind in the top byte, then a value.
impl From<Color> for u32 {
    fn from(color: Color) -> Self {
        match color {
            Color::Default => 0,
            Color::Indexed(index) => 1 << 24 | u32::from(index),
            Color::Rgb(rgb) => 2 << 24 | rgb.bits(),
        }
    }
}

impl From<u32> for Color {
    fn from(bits: u32) -> Self {
        match bits >> 24 {
            1 => Self::Indexed(bits as u8),
            2 => Self::Rgb(Rgb::from_bits(bits)),
            _ => Self::Default,
        }
    }
}

bitflags::bitflags! {
    /// The bit values are part of the API and of checkpoints.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Attributes: u16 {
        const BOLD = 1;
        const DIM = 1 << 1;
        const ITALIC = 1 << 2;
        const INVERSE = 1 << 3;
        const HIDDEN = 1 << 4;
        const STRIKETHROUGH = 1 << 5;
        const UNDERLINE = 1 << 6;
        const DOUBLE_UNDERLINE = 1 << 7;
        const CURLY_UNDERLINE = 1 << 8;
        const DOTTED_UNDERLINE = 1 << 9;
        const DASHED_UNDERLINE = 1 << 10;
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Style {
    pub foreground: Color,
    pub background: Color,
    pub underline_color: Color,
    pub attributes: Attributes,
    /// The target of an OSC 8 link.
    pub link: Option<Arc<str>>,
}
