//! The size of a cell and the places of its lines, in whole device pixels.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellMetrics {
    pub width: i32,
    pub height: i32,
    /// From the top of the cell.
    pub baseline: i32,
    /// Of underlines and light box lines.
    pub stroke: i32,
}

impl CellMetrics {
    /// From a font's size, advance, ascent and descent in device pixels.
    pub fn new(size: f32, advance: f32, (ascent, descent): (f32, f32), line_height: f32) -> Self {
        let height = (size * line_height).round().max(2.0);
        Self {
            width: advance.round().max(1.0) as i32,
            height: height as i32,
            baseline: ((height - ascent - descent) / 2.0 + ascent).round() as i32,
            stroke: (size / 14.0).round().max(1.0) as i32,
        }
    }

    pub fn underline_top(&self) -> i32 {
        let below = self.height - self.baseline;
        (self.baseline + (below / 3).max(1)).min(self.height - self.stroke)
    }

    /// Through the middle of lower-case letters.
    pub fn strikethrough_top(&self) -> i32 {
        self.baseline - (self.baseline as f32 * 0.3).round() as i32 - self.stroke / 2
    }
}
