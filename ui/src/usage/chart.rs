//! A chart of rectangles, which is all that bars, meters and steps need.

use floem::context::PaintCx;
use floem::kurbo::Rect;
use floem::reactive::{Memo, SignalTrack, SignalWith, create_effect, create_memo};
use floem::{IntoView, View, ViewId};
use floem_renderer::Renderer;

use crate::theme;
use crate::widgets::{Themed, Tone};

/// The chart is the unit square, with its origin at the lower left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Block {
    pub area: Rect,
    pub tone: Tone,
    pub is_faint: bool,
}

impl Block {
    /// From the foot up.
    pub fn bar(from: f64, to: f64, height: f64, tone: Tone) -> Self {
        Self { area: Rect::new(from, 0.0, to, height), tone, is_faint: false }
    }
}

struct Chart {
    id: ViewId,
    blocks: Memo<Vec<Block>>,
}

/// `ems` is its height.
pub fn chart(ems: f64, blocks: impl Fn() -> Vec<Block> + 'static) -> impl IntoView {
    let (id, blocks) = (ViewId::new(), create_memo(move |_| blocks()));
    create_effect(move |_| {
        blocks.track();
        theme::current();
        id.request_paint();
    });
    Chart { id, blocks }.themed(move |style, theme| {
        style.width_full().height(theme.ems(ems).round()).flex_shrink(0.0)
    })
}

impl View for Chart {
    fn id(&self) -> ViewId {
        self.id
    }

    fn paint(&mut self, cx: &mut PaintCx) {
        let (theme, size) = (theme::untracked(), self.id.get_size().unwrap_or_default());
        cx.fill(&size.to_rect(), theme.colors.hover, 0.0);
        self.blocks.with_untracked(|blocks| {
            for Block { area, tone, is_faint } in blocks {
                // Whatever is there shows, however little, but faint blocks must not overlap.
                let least = if *is_faint { 0.0 } else { theme.spacing.tiny };
                let x = |at: f64| (at.clamp(0.0, 1.0) * size.width).round();
                let y = |at: f64| ((1.0 - at.clamp(0.0, 1.0)) * size.height).round();
                let (left, top) =
                    (x(area.x0).min(size.width - least), y(area.y1).min(size.height - least));
                let shape =
                    Rect::new(left, top, x(area.x1).max(left + least), y(area.y0).max(top + least));
                let color = tone.color(&theme);
                cx.fill(&shape, if *is_faint { color.multiply_alpha(0.25) } else { color }, 0.0);
            }
        });
    }
}
