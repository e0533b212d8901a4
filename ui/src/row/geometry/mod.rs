//! Turns a layout into rectangles. Knows no view.

use std::ops::Range;

use floem::kurbo::{Point, Rect, Size};
use lumbridge_layout::{Command, Layout, Panel, Plan, Share, Side};

use crate::{panel, settings, theme};

/// Window widths from which the row holds three and five columns.
const THREE_COLUMNS_FROM: f64 = 1200.0;
const FIVE_COLUMNS_FROM: f64 = 2800.0;

const LEAST_WIDTH: f64 = 160.0;

/// The line between two panels.
const GAP: f64 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Room {
    pub size: Size,
    /// How many columns of standard width fill it.
    pub columns: u32,
    /// A panel that would be smaller than this slides out of view instead.
    least: Size,
}

impl Room {
    pub fn new(window_width: f64, size: Size) -> Self {
        let by_width = match window_width {
            FIVE_COLUMNS_FROM.. => 5,
            THREE_COLUMNS_FROM.. => 3,
            _ => 1,
        };
        let columns = settings::current().appearance.columns.unwrap_or(by_width);
        Self {
            size,
            columns,
            least: Size::new(LEAST_WIDTH, panel::least_height(&theme::current())),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Axis {
    /// Between columns.
    Across,
    /// Between the panels of one column.
    Down,
}

impl Axis {
    fn span(self, rect: Rect) -> (f64, f64) {
        match self {
            Self::Across => (rect.x0, rect.x1),
            Self::Down => (rect.y0, rect.y1),
        }
    }

    fn share(self, layout: &Layout, panel: &Panel) -> Option<u32> {
        let position = layout.position(panel)?;
        let column = &layout.columns()[position.column];
        Some(match self {
            Self::Across => column.width.thousandths(),
            Self::Down => column.tiles[position.tile].height.thousandths(),
        })
    }
}

/// The line between two panels, or between their columns.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Divider {
    pub axis: Axis,
    pub before: Panel,
    pub after: Panel,
}

impl Divider {
    /// Divides the two sides' joint share anew, so that no other panel moves.
    fn redivide(&self, layout: &Layout, share_before: impl Fn(f64, f64) -> f64) -> Option<Plan> {
        let before = self.axis.share(layout, &self.before)?;
        let joint = before + self.axis.share(layout, &self.after)?;
        let most = (joint - Share::MIN.thousandths()).min(Share::MAX.thousandths());
        let before =
            (share_before(before.into(), joint.into()).round() as u32).clamp(joint - most, most);
        let resize = |panel: &Panel, share| {
            let share = |axis| (self.axis == axis).then(|| Share::nearest(share));
            let (width, height) = (share(Axis::Across), share(Axis::Down));
            Command::Resize { panel: Some(panel.clone()), width, height }
        };
        Some(vec![resize(&self.before, before), resize(&self.after, joint - before)])
    }

    pub fn centred(&self, layout: &Layout) -> Plan {
        self.redivide(layout, |_, joint| joint / 2.0).unwrap_or_default()
    }
}

/// The panels in view, in the row's coordinates.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arrangement {
    pub frames: Vec<(Panel, Rect)>,
    pub dividers: Vec<(Divider, Rect)>,
    pub first_column: usize,
    /// How many panels are out of view before and after the selected one.
    pub hidden: (usize, usize),
    least: Size,
}

/// The run of items to show: as many as fit, with `selected`, starting as near `first` as may be.
fn slide(
    count: usize,
    first: usize,
    selected: usize,
    fits: impl Fn(Range<usize>) -> bool,
) -> Range<usize> {
    let (mut start, mut end) = (first.min(selected), selected + 1);
    while start < selected && !fits(start..end) {
        start += 1;
    }
    while end < count && fits(start..end + 1) {
        end += 1;
    }
    while start > 0 && fits(start - 1..end) {
        start -= 1;
    }
    start..end
}

/// Whole-pixel spans that fill `length` in proportion to `shares`, none under `least` if that can be.
fn divide(length: f64, shares: &[u32], least: f64) -> Vec<(f64, f64)> {
    let mut room = length - GAP * (shares.len() - 1) as f64;
    let least = least.min(room / shares.len() as f64).max(0.0);
    let mut total: f64 = shares.iter().copied().map(f64::from).sum();
    let mut sizes = vec![0.0; shares.len()];
    let mut smallest_first: Vec<usize> = (0..shares.len()).collect();
    smallest_first.sort_by_key(|&index| shares[index]);
    for index in smallest_first {
        sizes[index] = (room * f64::from(shares[index]) / total).max(least);
        room -= sizes[index];
        total -= f64::from(shares[index]);
    }
    let mut start = 0.0_f64;
    let span = |size: f64| {
        let span = (start.round(), (start + size).round());
        start += size + GAP;
        span
    };
    sizes.into_iter().map(span).collect()
}

fn holds(length: f64, count: usize, least: f64) -> bool {
    count as f64 * (least + GAP) - GAP <= length
}

/// `first_column` is that of the arrangement before, so that the row slides only when it must.
pub fn arrange(layout: &Layout, room: Room, first_column: usize) -> Arrangement {
    let mut arranged = Arrangement { first_column, least: room.least, ..Arrangement::default() };
    let Some((selected, at)) = layout.selected().and_then(|one| Some((one, layout.position(one)?)))
    else {
        return arranged;
    };
    if layout.is_zoomed() {
        arranged.frames.push((selected.clone(), room.size.to_rect()));
    } else {
        let widths: Vec<u32> = layout.columns().iter().map(|one| one.width.thousandths()).collect();
        let shown = slide(widths.len(), first_column, at.column, |run| {
            holds(room.size.width, run.len(), room.least.width)
                && widths[run].iter().sum::<u32>() <= room.columns * Share::STANDARD.thousandths()
        });
        arranged.first_column = shown.start;
        let spans = divide(room.size.width, &widths[shown.clone()], room.least.width);
        for (index, (left, right)) in shown.zip(spans) {
            let selected_tile = if index == at.column { at.tile } else { 0 };
            let area = Rect::new(left, 0.0, right, room.size.height);
            arranged.add_column(&layout.columns()[index].tiles, selected_tile, area);
        }
    }
    let is_hidden = |panel: &&Panel| arranged.frame(panel).is_none();
    let before = layout.panels().take_while(|panel| *panel != selected).filter(is_hidden).count();
    arranged.hidden = (before, layout.panels().filter(is_hidden).count() - before);
    arranged
}

impl Arrangement {
    fn add_column(&mut self, tiles: &[lumbridge_layout::Tile], selected: usize, area: Rect) {
        let fits = |run: Range<usize>| holds(area.height(), run.len(), self.least.height);
        let tiles = &tiles[slide(tiles.len(), 0, selected, fits)];
        let heights: Vec<u32> = tiles.iter().map(|tile| tile.height.thousandths()).collect();
        for (tile, (top, bottom)) in
            tiles.iter().zip(divide(area.height(), &heights, self.least.height))
        {
            if let Some((before, _)) = self.frames.last() {
                let (axis, line) = if top > 0.0 {
                    (Axis::Down, Rect::new(area.x0, top - GAP, area.x1, top))
                } else {
                    (Axis::Across, Rect { x0: area.x0 - GAP, x1: area.x0, ..area })
                };
                let divider = Divider { axis, before: before.clone(), after: tile.panel.clone() };
                self.dividers.push((divider, line));
            }
            self.frames.push((tile.panel.clone(), Rect { y0: top, y1: bottom, ..area }));
        }
    }

    pub fn frame(&self, panel: &Panel) -> Option<Rect> {
        self.frames.iter().find(|(shown, _)| shown == panel).map(|(_, frame)| *frame)
    }

    /// Puts a divider under the pointer, as far as the panels' least size allows.
    pub fn drag(&self, layout: &Layout, divider: &Divider, pointer: Point) -> Option<Plan> {
        let (start, _) = divider.axis.span(self.frame(&divider.before)?);
        let (_, end) = divider.axis.span(self.frame(&divider.after)?);
        let (wanted, least) = match divider.axis {
            Axis::Across => (pointer.x, self.least.width),
            Axis::Down => (pointer.y, self.least.height),
        };
        let length = end - start - GAP;
        let size = (wanted - start).min(length - least).max(least);
        divider.redivide(layout, |_, joint| joint * size / length)
    }

    /// Takes `step` thousandths from the next panel in view, or else from the one before.
    pub fn grow(&self, layout: &Layout, panel: &Panel, axis: Axis, step: i32) -> Plan {
        let span = |panel| self.frame(panel).map(|frame| axis.span(frame));
        let is_level =
            |other| other == panel || (axis == Axis::Across && span(other) == span(panel));
        let dividers = || self.dividers.iter().map(|pair| &pair.0).filter(|one| one.axis == axis);
        let next = dividers().find(|divider| is_level(&divider.before)).map(|one| (one, step));
        let previous = dividers().find(|divider| is_level(&divider.after)).map(|one| (one, -step));
        (next.or(previous))
            .and_then(|(divider, step)| {
                divider.redivide(layout, |share, _| share + f64::from(step))
            })
            .unwrap_or_default()
    }

    /// Where a panel that is let go at `pointer` lands, and the area that shows it.
    pub fn landing(&self, dragged: &Panel, pointer: Point) -> Option<(Panel, Side, Rect)> {
        let is_under =
            |(panel, frame): &&(Panel, Rect)| panel != dragged && frame.contains(pointer);
        let (panel, frame) = self.frames.iter().find(is_under)?;
        let across = (pointer.x - frame.x0) / frame.width();
        let down = (pointer.y - frame.y0) / frame.height();
        let middle = frame.center();
        // Bands are dragged along the top, so up there only left and right are meant.
        let is_central = (0.25..0.75).contains(&across) && down > 0.12;
        let (side, area) = match (is_central, across < 0.5, down < 0.5) {
            (true, _, true) => (Side::Above, Rect { y1: middle.y, ..*frame }),
            (true, _, false) => (Side::Below, Rect { y0: middle.y, ..*frame }),
            (false, true, _) => (Side::Left, Rect { x1: middle.x, ..*frame }),
            (false, false, _) => (Side::Right, Rect { x0: middle.x, ..*frame }),
        };
        Some((panel.clone(), side, area.round()))
    }
}

#[cfg(test)]
mod tests;
