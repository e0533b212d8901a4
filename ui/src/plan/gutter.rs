//! Draws one row's part of the graph: its job's mark, and the rails beside it.

use floem::context::PaintCx;
use floem::kurbo::{Line, Point, Rect, Stroke};
use floem::reactive::{Memo, SignalGet, SignalTrack, create_memo, create_updater};
use floem::{IntoView, View, ViewId};
use floem_renderer::Renderer;

use super::graph::{RAILS, Rails};
use crate::theme::{self, Theme};
use crate::widgets::{Icon, Themed, Tone};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Piece {
    pub mark: (Icon, Tone),
    pub rails: Rails,
    pub columns: u8,
}

struct Gutter {
    id: ViewId,
    piece: Memo<Piece>,
}

fn pitch(theme: &Theme) -> f64 {
    theme.typography.icon_size() + theme.spacing.tiny * 2.0
}

pub fn gutter(piece: impl Fn() -> Piece + 'static) -> impl IntoView {
    let (id, piece) = (ViewId::new(), create_memo(move |_| piece()));
    create_updater(move || piece.track(), move |()| id.request_paint());
    let columns = create_memo(move |_| piece.get().columns);
    Gutter { id, piece }.themed(move |style, theme| {
        style.width(pitch(theme) * f64::from(columns.get())).height_full().flex_shrink(0.0)
    })
}

impl View for Gutter {
    fn id(&self) -> ViewId {
        self.id
    }

    fn paint(&mut self, cx: &mut PaintCx) {
        let Some(Piece { mark, rails, .. }) = self.piece.try_get_untracked() else { return };
        let (theme, height) = (theme::untracked(), self.id.get_size().unwrap_or_default().height);
        let (color, width) = (theme.colors.muted.multiply_alpha(0.7), theme.spacing.hairline);
        let (side, pitch) = (theme.typography.icon_size(), pitch(&theme));
        // The middle of a pixel, so that a rail is sharp.
        let across = |rail: u8| (pitch * (f64::from(rail) + 0.5)).floor() + width / 2.0;
        let (own, level, bend) =
            (across(rails.column), (height / 2.0).floor() + width / 2.0, side / 3.0);
        let upright = |cx: &mut PaintCx, x: f64, top: f64, bottom: f64| {
            cx.fill(&Rect::new(x - width / 2.0, top, x + width / 2.0, bottom), color, 0.0);
        };
        // Each side's links share one level stroke.
        let mut reach = (own, own);
        for rail in 0..RAILS as u8 {
            let (x, joins, passes) =
                (across(rail), rails.joins >> rail & 1, rails.through >> rail & 1);
            match (joins, passes) {
                (_, 1) => upright(cx, x, 0.0, height),
                (1, _) if rail == rails.column => upright(cx, x, 0.0, level - side / 2.0),
                (1, _) => upright(cx, x, 0.0, level - bend),
                _ => {}
            }
            if joins == 1 && rail != rails.column {
                let end = x + bend.copysign(own - x);
                cx.stroke(&Line::new((x, level - bend), (end, level)), color, &Stroke::new(width));
                reach = (reach.0.min(end), reach.1.max(end));
            }
        }
        for (from, to) in [(reach.0, own - side / 2.0), (own + side / 2.0, reach.1)] {
            if from < to {
                cx.fill(&Rect::new(from, level - width / 2.0, to, level + width / 2.0), color, 0.0);
            }
        }
        if rails.leads {
            upright(cx, own, level + side / 2.0, height);
        }
        if rails.has_hidden && rails.joins >> rails.column & 1 == 0 {
            upright(cx, own, level - side / 2.0 - 3.0 * width, level - side / 2.0);
        }
        let corner = Point::new((own - side / 2.0).floor(), (level - side / 2.0).floor());
        mark.0.paint(cx, corner, mark.1.color(&theme), &theme);
    }
}
