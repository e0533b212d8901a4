//! A terminal's size, always within what the emulator can hold.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// A wide character needs two columns; with one, the emulator allocates until it aborts.
const COLUMNS: RangeInclusive<u32> = 2..=1000;
const ROWS: RangeInclusive<u32> = 1..=500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "(u32, u32)", into = "(u32, u32)")]
pub struct Size {
    columns: u16,
    rows: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("\"{0}\" is not a terminal size")]
pub struct BadSize(String);

impl BadSize {
    pub const HINT: &str =
        "give COLSxROWS with 2 to 1000 columns and 1 to 500 rows, such as 120x40";
}

impl Size {
    pub const DEFAULT: Self = Self { columns: 120, rows: 40 };

    pub fn new(columns: u32, rows: u32) -> Result<Self, BadSize> {
        if COLUMNS.contains(&columns) && ROWS.contains(&rows) {
            Ok(Self::nearest(columns, rows))
        } else {
            Err(BadSize(format!("{columns}x{rows}")))
        }
    }

    /// For a window, whose size is not the user's mistake.
    pub fn nearest(columns: u32, rows: u32) -> Self {
        Self {
            columns: columns.clamp(*COLUMNS.start(), *COLUMNS.end()) as u16,
            rows: rows.clamp(*ROWS.start(), *ROWS.end()) as u16,
        }
    }

    pub fn columns(self) -> usize {
        self.columns.into()
    }

    pub fn rows(self) -> usize {
        self.rows.into()
    }
}

impl TryFrom<(u32, u32)> for Size {
    type Error = BadSize;

    fn try_from((columns, rows): (u32, u32)) -> Result<Self, BadSize> {
        Self::new(columns, rows)
    }
}

impl From<Size> for (u32, u32) {
    fn from(size: Size) -> Self {
        (size.columns.into(), size.rows.into())
    }
}

impl std::str::FromStr for Size {
    type Err = BadSize;

    fn from_str(text: &str) -> Result<Self, BadSize> {
        let numbers = text.split_once(['x', 'X']).and_then(|(columns, rows)| {
            Some((columns.trim().parse().ok()?, rows.trim().parse().ok()?))
        });
        numbers.ok_or_else(|| BadSize(text.escape_debug().to_string()))?.try_into()
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}x{}", self.columns, self.rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absurd_sizes_are_refused() {
        assert_eq!("120x40".parse(), Ok(Size::DEFAULT));
        for text in ["1x40", "80x0", "1001x40", "80x501", "80", "-3x4", "99999999999x2"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }
}
