//! Fills rectangles exactly, on both of Floem's renderers.

use floem::context::PaintCx;
use floem::kurbo::Rect;
use floem::peniko::Color;
use floem_renderer::Renderer;

/// The GPU renderer fades a plain rectangle's outermost pixels, which shows as a seam between
/// neighbours. It draws a blurred one by other means, and this blur is too slight to reach a pixel.
const HARD_EDGE: f64 = 0.01;

/// The software renderer does not clip rectangles itself.
pub fn fill(cx: &mut PaintCx, area: Rect, color: Color, clip: Rect) {
    let area = area.intersect(clip);
    if !area.is_zero_area() {
        cx.fill(&area, color, HARD_EDGE);
    }
}
