//! The scrollbar of a surface that scrolls itself, as a terminal and a document do.

use floem::context::PaintCx;
use floem::kurbo::{Rect, Size};
use floem_renderer::Renderer;

use crate::theme::Theme;

/// However long the content, the thumb can be taken hold of.
const MIN_THUMB_PIXELS: f64 = 28.0;

/// The strip at a surface's right edge. It is wider than the thumb, for an easier aim.
pub fn track(surface: Size, theme: &Theme) -> Rect {
    let spacing = theme.spacing;
    let width = spacing.scrollbar_width + 2.0 * spacing.tiny;
    Rect::new(surface.width - width, spacing.tiny, surface.width, surface.height - spacing.tiny)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thumb {
    track: Rect,
    top: f64,
    length: f64,
}

impl Thumb {
    /// From how far down the view is and how much of the whole it shows, each from 0 to 1.
    pub fn new(progress: f64, share: f64, track: Rect) -> Self {
        let length = (share * track.height()).max(MIN_THUMB_PIXELS).min(track.height() * 0.95);
        Self { track, top: track.y0 + progress * (track.height() - length), length }
    }

    pub fn contains(&self, y: f64) -> bool {
        (self.top..self.top + self.length).contains(&y)
    }

    /// How far down the thumb a press takes it. A press beside it takes its middle.
    pub fn grip(&self, y: f64) -> f64 {
        if self.contains(y) { y - self.top } else { self.length / 2.0 }
    }

    pub fn progress_at(&self, y: f64, grip: f64) -> f64 {
        ((y - grip - self.track.y0) / (self.track.height() - self.length).max(1.0)).clamp(0.0, 1.0)
    }

    /// It is thin unless it is in use.
    pub fn paint(&self, cx: &mut PaintCx, in_use: bool, clip: Rect, theme: &Theme) {
        let width = theme.spacing.scrollbar_width * if in_use { 1.0 } else { 0.5 };
        let right = self.track.x1 - theme.spacing.tiny;
        let thumb = Rect::new(right - width, self.top, right, self.top + self.length)
            .round()
            .intersect(clip);
        if !thumb.is_zero_area() {
            cx.fill(&thumb.to_rounded_rect(width / 2.0), theme.colors.scrollbar, 0.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn taking_the_thumb_does_not_move_it_and_dragging_reaches_both_ends() {
        let thumb = Thumb::new(0.25, 1e-6, Rect::new(0.0, 0.0, 10.0, 428.0));
        let grip = thumb.grip(110.0);
        assert_eq!([110.0, -50.0, 900.0].map(|y| thumb.progress_at(y, grip)), [0.25, 0.0, 1.0]);
    }
}
