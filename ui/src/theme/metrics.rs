//! Density and typography. Every length is in logical pixels.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spacing {
    pub tiny: f64,
    pub small: f64,
    pub medium: f64,
    pub large: f64,
    /// Above and below the text of a list row or a button.
    pub row_padding: f64,
    /// Between a terminal's cells and the edge of its panel.
    pub terminal_padding: f64,
    pub hairline: f64,
    pub radius: f64,
    pub scrollbar_width: f64,
}

impl Spacing {
    pub const COMFORTABLE: Self = Self {
        tiny: 2.0,
        small: 6.0,
        medium: 10.0,
        large: 16.0,
        row_padding: 4.0,
        terminal_padding: 8.0,
        hairline: 1.0,
        radius: 5.0,
        scrollbar_width: 6.0,
    };

    pub const COMPACT: Self = Self {
        tiny: 1.0,
        small: 4.0,
        medium: 7.0,
        large: 12.0,
        row_padding: 2.0,
        terminal_padding: 4.0,
        radius: 4.0,
        ..Self::COMFORTABLE
    };
}

#[derive(Clone, Debug, PartialEq)]
pub struct Typography {
    /// As configured. `None`, or a family that is not installed, means the bundled one.
    pub interface_family: Option<String>,
    pub interface_size: f32,
    /// As configured. `None`, or a family that is not installed, means the bundled one.
    pub terminal_family: Option<String>,
    /// With the zoom keys applied.
    pub terminal_size: f32,
    /// A terminal row's height as a multiple of `terminal_size`.
    pub terminal_line_height: f32,
}

impl Default for Typography {
    fn default() -> Self {
        Self {
            interface_family: None,
            interface_size: 13.0,
            terminal_family: None,
            terminal_size: 13.0,
            terminal_line_height: 1.3,
        }
    }
}

impl Typography {
    /// Details under a name, section headings and shortcuts.
    pub fn small_size(&self) -> f32 {
        (self.interface_size * 0.88).round()
    }

    /// The heading of a dialog or an empty state.
    pub fn large_size(&self) -> f32 {
        (self.interface_size * 1.2).round()
    }

    /// The height of one line of interface text.
    pub fn line(&self) -> f64 {
        line_height(self.interface_size).into()
    }

    /// Even, so that an icon centres on whole pixels.
    pub fn icon_size(&self) -> f64 {
        (f64::from(self.interface_size) / 2.0).ceil() * 2.0
    }
}

/// The height of a line of interface text of any size.
pub fn line_height(size: f32) -> f32 {
    (size * 1.4).round()
}
