//! Small line drawings. They are drawn, not typed, so that they look the same with any font.

use floem::context::PaintCx;
use floem::kurbo::{Cap, Line, Point, Rect, Stroke};
use floem::peniko::Color;
use floem::reactive::{Memo, SignalGet, SignalTrack, create_memo, create_updater};
use floem::{IntoView, View, ViewId};
use floem_renderer::Renderer;

use super::{Themed, Tone};
use crate::theme::{self, Theme};

/// The side of the square that the drawings are described in.
const GRID: f64 = 14.0;
const PEN: f64 = 1.25;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Icon {
    #[default]
    Blank,
    Ring,
    Dot,
    Alert,
    Check,
    Cross,
    Failure,
    Stop,
    Dashes,
    Document,
    Changes,
    HalfDot,
    Plus,
    Search,
    Expand,
    Shrink,
    SplitRight,
    SplitDown,
    Play,
    Pencil,
    Bin,
    Sliders,
    Command,
    More,
    Sidebar,
    Box,
    Branch,
    Graph,
    Collision,
    Folder,
    Spark,
    Question,
    Refresh,
    Server,
    Bars,
    Key,
    Forward,
    Left,
    Right,
    Up,
    Down,
}

enum Mark {
    Path(&'static [(f64, f64)]),
    /// A rectangle's corners, and their radius.
    Outline([f64; 4], f64),
    Solid([f64; 4], f64),
}

impl Icon {
    fn marks(self) -> &'static [Mark] {
        use Mark::{Outline, Path, Solid};
        match self {
            Self::Blank => &[],
            Self::Key => &[
                Outline([1.5, 4.5, 6.5, 9.5], 2.5),
                Path(&[(6.5, 7.0), (12.5, 7.0), (12.5, 9.5)]),
                Path(&[(9.5, 7.0), (9.5, 9.5)]),
            ],
            Self::Ring => &[Outline([3.5, 3.5, 10.5, 10.5], 3.5)],
            Self::Dot => &[Solid([3.0, 3.0, 11.0, 11.0], 4.0)],
            Self::Alert => &[Solid([5.8, 2.0, 8.2, 8.6], 1.2), Solid([5.7, 9.8, 8.3, 12.4], 1.3)],
            Self::Check => &[Path(&[(3.0, 7.5), (5.8, 10.3), (11.0, 4.0)])],
            Self::Cross => &[Path(&[(3.5, 3.5), (10.5, 10.5)]), Path(&[(10.5, 3.5), (3.5, 10.5)])],
            Self::Failure => &[
                Outline([1.5, 1.5, 12.5, 12.5], 5.5),
                Path(&[(5.0, 5.0), (9.0, 9.0)]),
                Path(&[(9.0, 5.0), (5.0, 9.0)]),
            ],
            Self::Stop => &[Solid([3.5, 3.5, 10.5, 10.5], 1.0)],
            Self::Dashes => &[Path(&[(2.5, 7.5), (5.5, 7.5)]), Path(&[(8.5, 7.5), (11.5, 7.5)])],
            Self::Document => &[
                Outline([2.5, 1.5, 11.5, 12.5], 1.5),
                Path(&[(5.0, 5.5), (9.0, 5.5)]),
                Path(&[(5.0, 8.5), (8.0, 8.5)]),
            ],
            Self::HalfDot => {
                &[Outline([3.5, 3.5, 10.5, 10.5], 3.5), Solid([3.6, 6.8, 10.4, 10.6], 1.9)]
            }
            Self::Changes => &[
                Path(&[(7.0, 2.0), (7.0, 8.0)]),
                Path(&[(4.0, 5.0), (10.0, 5.0)]),
                Path(&[(4.0, 11.5), (10.0, 11.5)]),
            ],
            Self::Plus => &[Path(&[(7.0, 3.0), (7.0, 11.0)]), Path(&[(3.0, 7.0), (11.0, 7.0)])],
            Self::Search => {
                &[Outline([2.0, 2.0, 10.0, 10.0], 4.0), Path(&[(9.0, 9.0), (12.0, 12.0)])]
            }
            Self::Expand => &[
                Path(&[(7.5, 2.5), (11.5, 2.5), (11.5, 6.5)]),
                Path(&[(2.5, 7.5), (2.5, 11.5), (6.5, 11.5)]),
            ],
            Self::Shrink => &[
                Path(&[(8.5, 1.5), (8.5, 5.5), (12.5, 5.5)]),
                Path(&[(1.5, 8.5), (5.5, 8.5), (5.5, 12.5)]),
            ],
            Self::SplitDown => {
                &[Outline([2.5, 2.5, 11.5, 12.5], 1.5), Path(&[(2.5, 7.5), (11.5, 7.5)])]
            }
            Self::SplitRight => {
                &[Outline([2.5, 2.5, 12.5, 11.5], 1.5), Path(&[(7.5, 2.5), (7.5, 11.5)])]
            }
            Self::Play => &[Path(&[(4.5, 3.0), (11.0, 7.0), (4.5, 11.0), (4.5, 3.0)])],
            Self::Pencil => &[Path(&[
                (2.5, 11.5),
                (3.0, 8.5),
                (9.5, 2.0),
                (12.0, 4.5),
                (5.5, 11.0),
                (2.5, 11.5),
            ])],
            Self::Bin => &[
                Path(&[(2.5, 3.5), (11.5, 3.5)]),
                Path(&[(5.5, 1.5), (8.5, 1.5)]),
                Path(&[(3.5, 3.5), (4.2, 12.5), (9.8, 12.5), (10.5, 3.5)]),
            ],
            Self::Sliders => &[
                Path(&[(2.0, 4.5), (12.0, 4.5)]),
                Path(&[(2.0, 9.5), (12.0, 9.5)]),
                Solid([3.0, 2.5, 7.0, 6.5], 2.0),
                Solid([7.0, 7.5, 11.0, 11.5], 2.0),
            ],
            Self::Command => {
                &[Path(&[(2.5, 4.0), (5.5, 7.0), (2.5, 10.0)]), Path(&[(7.5, 10.5), (11.5, 10.5)])]
            }
            Self::More => &[
                Solid([2.0, 6.0, 4.0, 8.0], 1.0),
                Solid([6.0, 6.0, 8.0, 8.0], 1.0),
                Solid([10.0, 6.0, 12.0, 8.0], 1.0),
            ],
            Self::Sidebar => {
                &[Outline([1.5, 2.5, 12.5, 11.5], 1.5), Path(&[(5.5, 2.5), (5.5, 11.5)])]
            }
            Self::Bars => &[
                Solid([2.0, 7.5, 4.4, 12.0], 0.6),
                Solid([5.8, 2.0, 8.2, 12.0], 0.6),
                Solid([9.6, 5.0, 12.0, 12.0], 0.6),
            ],
            Self::Server => &[
                Outline([1.5, 2.5, 12.5, 11.5], 1.5),
                Path(&[(1.5, 7.0), (12.5, 7.0)]),
                Solid([3.4, 4.0, 5.0, 5.6], 0.8),
                Solid([3.4, 8.4, 5.0, 10.0], 0.8),
            ],
            Self::Forward => {
                &[Path(&[(3.5, 10.5), (10.5, 3.5)]), Path(&[(5.5, 3.5), (10.5, 3.5), (10.5, 8.5)])]
            }
            Self::Box => &[Outline([2.5, 2.5, 11.5, 11.5], 1.5)],
            Self::Branch => &[
                Path(&[(4.0, 2.0), (4.0, 9.0)]),
                Outline([2.3, 9.0, 5.7, 12.4], 1.7),
                Outline([8.8, 2.3, 12.2, 5.7], 1.7),
                Path(&[(10.3, 5.8), (9.3, 7.6), (4.2, 8.4)]),
            ],
            Self::Folder => &[Path(&[
                (1.5, 3.5),
                (5.5, 3.5),
                (6.8, 4.8),
                (12.5, 4.8),
                (12.5, 11.5),
                (1.5, 11.5),
                (1.5, 3.5),
            ])],
            Self::Graph => &[
                Solid([2.0, 1.5, 6.0, 5.5], 2.0),
                Path(&[(4.0, 5.0), (4.0, 9.0)]),
                Path(&[(4.0, 5.0), (6.0, 7.0), (9.0, 7.0)]),
                Solid([8.5, 5.0, 12.5, 9.0], 2.0),
                Solid([2.0, 8.5, 6.0, 12.5], 2.0),
            ],
            Self::Collision => &[
                Path(&[(2.0, 3.5), (5.5, 7.0), (2.0, 10.5)]),
                Path(&[(12.0, 3.5), (8.5, 7.0), (12.0, 10.5)]),
            ],
            Self::Spark => &[
                Path(&[(7.0, 2.2), (7.0, 11.8)]),
                Path(&[(2.8, 4.6), (11.2, 9.4)]),
                Path(&[(11.2, 4.6), (2.8, 9.4)]),
            ],
            Self::Question => &[
                Path(&[(4.4, 4.6), (5.4, 2.7), (8.4, 2.5), (9.6, 4.6), (7.0, 7.0), (7.0, 8.4)]),
                Solid([6.0, 10.2, 8.0, 12.2], 1.0),
            ],
            Self::Refresh => &[
                Path(&[(11.2, 5.0), (9.4, 2.9), (5.4, 2.7), (2.6, 5.6), (2.8, 9.0)]),
                Path(&[(2.8, 9.0), (5.4, 11.4), (9.0, 11.2), (11.0, 9.0)]),
                Path(&[(11.5, 2.0), (11.5, 5.3), (8.4, 5.3)]),
            ],
            Self::Left => &[Path(&[(8.5, 3.5), (5.0, 7.0), (8.5, 10.5)])],
            Self::Right => &[Path(&[(5.5, 3.5), (9.0, 7.0), (5.5, 10.5)])],
            Self::Up => &[Path(&[(3.5, 8.5), (7.0, 5.0), (10.5, 8.5)])],
            Self::Down => &[Path(&[(3.5, 5.5), (7.0, 9.0), (10.5, 5.5)])],
        }
    }
}

struct IconView {
    id: ViewId,
    wanted: Memo<(Icon, Tone)>,
}

pub fn icon(wanted: impl Fn() -> (Icon, Tone) + 'static) -> impl IntoView {
    let id = ViewId::new();
    let wanted = create_memo(move |_| wanted());
    create_updater(move || wanted.track(), move |()| id.request_paint());
    IconView { id, wanted }.themed(|style, theme| {
        let side = theme.typography.icon_size();
        style.size(side, side).flex_shrink(0.0)
    })
}

impl View for IconView {
    fn id(&self) -> ViewId {
        self.id
    }

    fn paint(&mut self, cx: &mut PaintCx) {
        let theme = theme::untracked();
        let (icon, tone) = self.wanted.get_untracked();
        icon.paint(cx, Point::ZERO, tone.color(&theme), &theme);
    }
}

impl Icon {
    /// For a view that paints its own rows.
    pub fn paint(self, cx: &mut PaintCx, corner: Point, color: Color, theme: &Theme) {
        let scale = theme.typography.icon_size() / GRID;
        let pen = Stroke::new(PEN * scale).with_caps(Cap::Round);
        let point = |(x, y): (f64, f64)| Point::new(corner.x + x * scale, corner.y + y * scale);
        let rounded = |[x0, y0, x1, y1]: [f64; 4], radius: f64| {
            Rect::from_points(point((x0, y0)), point((x1, y1))).to_rounded_rect(radius * scale)
        };
        // Lines and rounded rectangles only: the GPU renderer panics on a stroked cubic.
        for mark in self.marks() {
            match *mark {
                Mark::Path(points) => {
                    for pair in points.windows(2) {
                        cx.stroke(&Line::new(point(pair[0]), point(pair[1])), color, &pen);
                    }
                }
                Mark::Outline(corners, radius) => cx.stroke(&rounded(corners, radius), color, &pen),
                Mark::Solid(corners, radius) => cx.fill(&rounded(corners, radius), color, 0.0),
            }
        }
    }
}
