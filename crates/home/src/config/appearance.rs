//! `[appearance]`: how the window looks.

use std::ops::RangeInclusive;

use serde::{Deserialize, Deserializer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColorScheme {
    /// As the desktop prefers, and dark where it cannot be asked.
    #[default]
    System,
    Dark,
    Light,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Density {
    #[default]
    Comfortable,
    Compact,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Appearance {
    /// `"dark"`, `"light"`, or as the desktop prefers, and dark where it cannot be asked. Default:
    /// `"system"`.
    pub color_scheme: ColorScheme,
    /// `"comfortable"` or `"compact"`. Default: `"comfortable"`.
    pub density: Density,
    /// An installed family. Default: Noto Sans, which is bundled.
    pub interface_font: Option<String>,
    /// In pixels, from 9 to 24. Default: `13`.
    #[serde(deserialize_with = "interface_font_size")]
    pub interface_font_size: f32,
    /// An installed family. Default: DejaVu Sans Mono, which is bundled.
    pub terminal_font: Option<String>,
    /// In pixels, from 6 to 48. Default: `13`.
    #[serde(deserialize_with = "terminal_font_size")]
    pub terminal_font_size: f32,
    /// Pixels added to the terminal's font size. The zoom keys set it. Default: `0`.
    #[serde(deserialize_with = "zoom")]
    pub terminal_zoom: i32,
    /// A row's height as a multiple of the font size, from 1 to 2. Default: `1.3`.
    #[serde(deserialize_with = "line_height")]
    pub terminal_line_height: f32,
    /// How many standard columns fill the row, from 1 to 9. Default: 1, 3 or 5, by the window's width.
    #[serde(deserialize_with = "columns")]
    pub columns: Option<u32>,
    /// A window of 700 px or more shows its sidebar. The sidebar key sets it. Default: `true`.
    pub sidebar: bool,
}

impl Appearance {
    pub const INTERFACE_FONT_SIZES: RangeInclusive<f32> = 9.0..=24.0;
    pub const TERMINAL_FONT_SIZES: RangeInclusive<f32> = 6.0..=48.0;
}

impl Default for Appearance {
    fn default() -> Self {
        Self {
            color_scheme: ColorScheme::default(),
            density: Density::default(),
            interface_font: None,
            interface_font_size: 13.0,
            terminal_font: None,
            terminal_font_size: 13.0,
            terminal_zoom: 0,
            terminal_line_height: 1.3,
            columns: None,
            sidebar: true,
        }
    }
}

fn within<'de, D, T>(deserializer: D, range: RangeInclusive<T>) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + PartialOrd + std::fmt::Display,
{
    let value = T::deserialize(deserializer)?;
    if !range.contains(&value) {
        let message = format!("give a number from {} to {}", range.start(), range.end());
        return Err(serde::de::Error::custom(message));
    }
    Ok(value)
}

fn interface_font_size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f32, D::Error> {
    within(deserializer, Appearance::INTERFACE_FONT_SIZES)
}

fn terminal_font_size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f32, D::Error> {
    within(deserializer, Appearance::TERMINAL_FONT_SIZES)
}

fn zoom<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i32, D::Error> {
    within(deserializer, -42..=42)
}

fn line_height<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f32, D::Error> {
    within(deserializer, 1.0..=2.0)
}

fn columns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    within(deserializer, 1..=9).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_may_be_whole_and_must_be_sensible() {
        let parse = toml::from_str::<Appearance>;
        assert_eq!(parse("terminal_font_size = 15").unwrap().terminal_font_size, 15.0);
        for text in ["terminal_font_size = 0", "interface_font_size = nan", "columns = 0"] {
            assert!(
                parse(text).unwrap_err().message().starts_with("give a number from "),
                "{text}"
            );
        }
    }
}
