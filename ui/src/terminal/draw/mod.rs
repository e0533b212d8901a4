//! Turns lines of cells into rectangles and glyphs on a grid of whole device pixels.

mod boxes;
mod glyphs;
mod metrics;
mod palette;
mod scene;
mod sprites;

pub use glyphs::Typeface;
pub use metrics::CellMetrics;
pub use palette::{Palette, background};
pub use scene::{Caret, Mark, Scene};
